"""A saved folder's model card, from its manifest. The Hub shows it, and reads its front matter."""

import json
import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

Manifest = Mapping[str, Any]

_TASKS = {
    "spans": "marks labelled spans in text",
    "words": "gives each word a label",
    "classes": "gives a class to each text",
    "regression": "gives a value to each text",
}
_SCORES = {
    "spans": ("precision", "recall", "f1", "support"),
    "words": ("accuracy", "support"),
    "classes": ("accuracy", "support"),
    "regression": ("pearson", "spearman", "support"),
}


def tagger_card(saved: Manifest) -> str:
    """Its labels, its scores and how it was trained. It quotes none of the training text."""
    training, task = saved["training"], saved["task"]
    pairs = " pair" * (saved["texts"] == 2)
    context = saved["context"] and saved["context"]["kind"]
    right = {None: "none", "echo": "echo"}.get(context, "a backward LM")
    tuned = saved.get("adaptation")
    attention = f", with {tuned.get('attention', 'causal')} attention" if tuned else ""
    return _card(
        saved,
        "text-classification" if saved["texts"] else "token-classification",
        f"This model {_TASKS[task]}{pairs}.",
        'model = bothways.load("FOLDER OR HUB ID")\n'
        + (
            'model.predict([("One text.", "Another.")])' if pairs else 'model.predict("Some text.")'
        ),
        {
            "labels": ", ".join(map(_code, saved["labels"])) or "none",
            "right context": right,
            "adaptation": training.get("adapt", "frozen") + attention,
            "training examples": f"{training['sentences']:,}",
        },
        _scores(training, task),
    )


def backward_card(saved: Manifest) -> str:
    """Its shape and its perplexity."""
    shape, training = saved["shape"], saved["training"]
    facts = {
        "network": f"depth {shape['depth']}, width {shape['width']}",
        "training tokens": f"{training.get('tokens_seen', 0):,}",
    }
    if held_out := training.get("held_out"):
        facts["held-out perplexity"] = f"{held_out['perplexity']:.1f}"
    summary = "This LM reads sentences from their end, and gives a tagger its right context."
    use = 'bothways.train("train.conll", backward="FOLDER OR HUB ID")'
    return _card(saved, "feature-extraction", summary, use, facts)


def bias_card(saved: Manifest) -> str:
    """Its effect on held-out text."""
    facts = {}
    if effect := saved["fitting"]["held_out"]:
        change = f"from {effect['base_perplexity']:.1f} to {effect['perplexity']:.1f}"
        facts["held-out perplexity"] = change
    summary = "This bias is added to an LM's logits, and moves it towards a domain."
    use = 'bothways.load_bias("FOLDER OR HUB ID").generate("Some text")'
    return _card(saved, "text-generation", summary, use, facts)


def _card(
    saved: Manifest, pipeline: str, summary: str, use: str, facts: Mapping[str, str], rest: str = ""
) -> str:
    model, revision = saved["base_model"]["id"], saved["base_model"]["revision"]
    front = {"library_name": "bothways", "pipeline_tag": pipeline}
    base = f"the local folder {_code(PurePath(model).name)}"
    if revision:
        front["base_model"], base = model, f"{_code(model)}, revision {_code(revision)}"
    blocks = [
        "\n".join(["---", *(f"{key}: {json.dumps(front[key])}" for key in front), "---"]),
        f"# A bothways {'model of whole texts' if saved.get('texts') else saved['kind']}",
        summary,
        f"```python\nimport bothways\n\n{use}\n```",
        "\n".join(f"- {name}: {fact}" for name, fact in {"base model": base, **facts}.items()),
        rest,
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _scores(training: Manifest, task: str) -> str:
    scores = training["scores"]
    if not scores:
        return "## Scores\n\nNone: no labels were held out."
    rows = [["", *_SCORES[task]], ["---"] * (len(_SCORES[task]) + 1)]
    labels = scores["per_label"] if task == "spans" else {}
    named = {_code(label).replace("|", "\\|"): one for label, one in labels.items()}
    for name, one in {"all": scores, **named}.items():
        rows.append(
            [name, *(f"{one[n]:{',' if n == 'support' else '.3f'}}" for n in _SCORES[task])]
        )
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"## Scores\n\nOn {training['scored_on']}, during training.\n\n{table}"


def _code(text: str) -> str:
    """A code span, in which nothing is Markdown or HTML."""
    text = text if text.isprintable() else repr(text)[1:-1]
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    space = " " * ("`" in text)
    return f"{fence}{space}{text}{space}{fence}"
