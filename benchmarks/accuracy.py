"""Test scores at the defaults, the peers, the ablation and the calibration figure."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from statistics import mean, stdev
from typing import Any

from benchmarks import peers
from benchmarks.calibration import draw_calibration, share_right
from benchmarks.corpora import load_corpus
from benchmarks.workspace import Workspace, print_table
from bothways import defaults
from bothways.data.inputs import Input
from bothways.data.scores import score_spans
from bothways.lm.states import Tap
from bothways.tasks.settings import Settings
from bothways.tasks.training import fit_tagger

SEEDS = (0, 1, 2)
CORPORA = ("ai", "politics", "wikigold", "wnut17", "ncbi", "ewt")
CROSSNER = CORPORA[:2]

Result = dict[str, Any]


@dataclass(frozen=True)
class Arm:
    """One way to make features."""

    backward: str = "auto"
    model: str = defaults.MODEL
    forward: bool = True
    dtype: str = "auto"


ARMS = {
    "default": Arm(),
    "forward-only": Arm("none"),
    "backward-only": Arm(forward=False),
    "echo": Arm("echo"),
    "small-backward": Arm("small"),
    "360M": Arm(model="HuggingFaceTB/SmolLM2-360M"),
    "float32": Arm(dtype="float32"),
}


def measure(work: Workspace, name: str, arm: Arm, seed: int) -> Result:
    """Train on the training split alone, and test."""
    corpus, backward = load_corpus(work.data, name), arm.backward
    if backward == "small":
        backward = work.backward_lm("small", ["wikipedia", "wikinews"], size=2, tokens=2_000_000)
    featurizer = work.featurizer(arm.model, backward, dtype=arm.dtype)
    if not arm.forward:
        embeddings = Tap(0, "mean")  # The word itself, which the forward states would have given.
        featurizer = replace(
            featurizer, taps=(), context_taps=(embeddings, *featurizer.context_taps)
        )
    settings = Settings(shots=4 if name == "wikigold" else None, seed=seed)
    tagger = fit_tagger(featurizer, corpus.train, None, settings)
    gold = corpus.test.examples
    found = [one.spans for one in tagger.stream(map(Input.of_example, gold))]
    scored, places, recalled = [], Counter[str](), Counter[str]()
    for example, spans in zip(gold, found, strict=True):
        right = {span[:3] for span in spans} & {span[:3] for span in example.spans}
        scored += [(round(span.score, 4), span[:3] in right) for span in spans]
        for span in example.spans:
            kinds = ["first"] * (span.start == 0) + ["and"] * example.text.startswith(
                " and ", span.end
            )
            places.update(kinds)
            recalled.update(kinds * (span[:3] in right))
    return {
        "f1": score_spans(zip(gold, found, strict=True), tagger.task).f1,
        "scored": scored,
        "places": places,
        "recalled": recalled,
    }


def runs(work: Workspace, name: str, arm: str) -> list[Result]:
    jobs = {f"{arm}-{name}-{seed}": partial(measure, work, name, ARMS[arm], seed) for seed in SEEDS}
    return [result for job in jobs.items() if (result := work.result(*job))]


def f1(results: list[Result]) -> str:
    values = [100 * result["f1"] for result in results]
    if len(values) < len(SEEDS):
        return f"{mean(values):.1f} (n={len(values)})" if values else ""
    return f"{mean(values):.1f} ± {stdev(values):.1f}"


def recall(results: list[Result], place: str) -> str:
    found, gold = (sum(one[key].get(place, 0) for one in results) for key in ("recalled", "places"))
    return f"{100 * found / gold:.1f}" if gold else ""


def peer_rows(work: Workspace) -> list[list[str]]:
    """BERT's learning rate is the best on the AI dev split. Each peer runs with one seed."""

    def bert(name: str, rate: float) -> Result:
        corpus = load_corpus(work.data, name)
        model = peers.Bert(corpus.train, rate, seed=0)
        return {"dev": model.f1(corpus.dev) if name == "ai" else None, "f1": model.f1(corpus.test)}

    def bert_runs(name: str, rate: float) -> list[Result]:
        return [*filter(None, [work.result(f"bert-{name}-{rate}", partial(bert, name, rate))])]

    def spacy_runs(name: str) -> list[Result]:
        job = partial(peers.train_spacy, load_corpus(work.data, name), seed=0)
        return [*filter(None, [work.result(f"spacy-{name}", job)])]

    rate = max(peers.BERT_RATES, key=lambda rate: [one["dev"] for one in bert_runs("ai", rate)])
    return [
        [f"BERT, learning rate {rate}", *(f1(bert_runs(name, rate)) for name in CROSSNER)],
        ["spaCy", *(f1(spacy_runs(name)) for name in CROSSNER)],
    ]


def main() -> None:
    work = Workspace.from_command_line(__doc__)
    default = {name: results for name in CORPORA if (results := runs(work, name, "default"))}
    scored = {name: [pair for one in default[name] for pair in one["scored"]] for name in default}
    print_table(
        ["", "test", "right of those scored 0.85 to 0.95"],
        [
            [name, f1(default[name]), f"{share_right(scored[name], 0.85, 0.95):.0%}"]
            for name in default
        ],
    )
    rows = []
    for arm in ARMS:
        ai, politics = (runs(work, name, arm) for name in CROSSNER)
        rows.append(
            [arm, f1(ai), f1(politics), *(recall(ai + politics, p) for p in ("first", "and"))]
        )
    print_table(["", *CROSSNER, "recall, first in sentence", 'recall, before "and"'], rows)
    print_table(["", *CROSSNER], peer_rows(work))
    if scored:
        draw_calibration(scored, work.folder / "calibration.png")


if __name__ == "__main__":
    main()
