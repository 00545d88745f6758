"""Frozen against tuned, a decoder against an encoder, and few examples against more."""

import random
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import bothways
from benchmarks.corpora import load_corpus
from benchmarks.curves import draw_curves
from benchmarks.processes import run, run_json
from benchmarks.workspace import Workspace, print_table
from bothways import defaults
from bothways.data.examples import Dataset
from bothways.studies.tables import comparison_table

MODELS = (defaults.MODEL, "google-bert/bert-base-cased")
TASKS = ("ai", "banking77", "sick")
SHOTS = (1, 4, 16, 64)

_SAMPLES = {
    "ncbi": {"data": 1000},
    "banking77": {"data": 500, "dev": 500, "test": 1000},
    "sick": {"data": 500, "test": 1000},
}
_SICK = ("sick/SICK_train.txt", "sick/SICK_test_annotated.txt", "--label-column")
_WHOLE = {
    "banking77": ("banking77/train.csv", "banking77/test.csv"),
    "sick": (*_SICK, "entailment_judgment"),
    "sick-relatedness": (*_SICK, "relatedness_score"),
}
_NO_BUDGET = 24 * 60

Results = dict[str, Any]


def splits(data: Path, name: str) -> dict[str, Dataset]:
    """Training, dev and test data, as keywords of `compare`. Samples are drawn at random."""
    corpus = load_corpus(data, name)
    whole = {"data": corpus.train, "dev": corpus.dev, "test": corpus.test}
    sizes = _SAMPLES.get(name, {})
    return whole | {
        key: replace(whole[key], examples=random.Random(0).sample(whole[key].examples, size))
        for key, size in sizes.items()
    }


def compared(work: Workspace, part: str, **arms: Any) -> Results | None:
    """What `compare` finds on the corpus that `part` ends with. Parts on one corpus share runs."""
    name = part.split("-")[-1]
    options = {"models": MODELS, "seeds": 1, "minutes": _NO_BUDGET, **splits(work.data, name)}
    out = work.folder / f"scores-{name}"
    return work.result(part, partial(bothways.compare, out=out, **options | arms))


def at_the_defaults(work: Workspace, name: str) -> Results:
    """`train` on all the training data, then `evaluate`."""
    train, test, *options = _WHOLE[name]
    folder = work.folder / f"model-{name}"
    run(work.folder / "output", "bothways", "train", work.data / train, "--out", folder, *options)
    return run_json(work.folder, "bothways", "evaluate", folder, work.data / test, "--json")


def lora_cost(work: Workspace) -> Results:
    data, folder = work.data / "crossner/ai/train.txt", work.folder / "model-lora"
    return run(work.folder / "output", "bothways", "train", data, "--out", folder, "--adapt=lora")


def main() -> None:
    work = Workspace.from_command_line(__doc__)
    every_way = {"models": MODELS[:1], "adapt": defaults.ADAPTATIONS}
    frozen = {"backward": ["none", "auto"]}
    studies = [
        *(compared(work, f"ways-{name}", **every_way) for name in ("ai", "ncbi")),
        *(compared(work, f"models-{name}", adapt=["frozen", "lora"]) for name in TASKS),
        compared(work, "frozen-wikigold", shots=SHOTS, seeds=3, **frozen),
        compared(work, "tuned-wikigold", shots=SHOTS, models=MODELS[1:], adapt=["full"]),
        compared(work, "paper-wikigold", shots=SHOTS[:3], protocol="paper", **frozen),
    ]
    for results in filter(None, studies):
        header, *rows = comparison_table(results)
        print_table(header, rows)
    if all(studies[-3:]):
        default, tuned, paper = (results["arms"] for results in studies[-3:])
        panels = {"The default head": default + tuned, "The paper's head and protocol": paper}
        draw_curves(panels, work.folder / "few-shots.png")
    parts = {f"defaults-{n}": partial(at_the_defaults, work, n) for n in _WHOLE}
    for name, measure in (parts | {"lora-cost": partial(lora_cost, work)}).items():
        if result := work.result(name, measure):
            print(name, {key: round(n, 3) for key, n in result.items() if isinstance(n, float)})


if __name__ == "__main__":
    main()
