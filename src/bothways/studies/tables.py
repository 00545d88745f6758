"""A study's results as rows of text, for the terminal and the report alike."""

from typing import Any

Results = dict[str, Any]

METRIC_NAMES = {"f1": "F1", "accuracy": "accuracy", "pearson": "Pearson's r"}

NO_TIME = "The time ran out first."

_COSTS = ("train_seconds", "words_per_second", "trained_parameters", "megabytes")


def arm_name(arm: Results) -> str:
    """With its shots, if it has any."""
    return str(arm["name"]) + f", {arm['shots']}-shot" * bool(arm["shots"])


def comparison_table(results: Results) -> list[list[str]]:
    """The header, then the arms that have a score. A star marks those as good as the best."""
    rows = [["", "seeds", "dev", "test", "95% interval", "training, s", "words/s", "trained", "MB"]]
    for arm in (arm for arm in results["arms"] if arm["seeds"]):
        dev, test = f"{'*' * arm['as_good']}{arm['dev']['score']:.3f}", arm["test"]
        scores = [dev, f"{test['score']:.3f}", f"{test['low']:.3f} to {test['high']:.3f}"]
        rows.append(
            [arm_name(arm), str(arm["seeds"]), *scores, *(f"{arm[c]:,.0f}" for c in _COSTS)]
        )
    return rows


def comparison_notes(results: Results) -> list[str]:
    """How to read the table, and what is missing from it."""
    counts = "{train:,} examples to train on, {dev:,} for dev and {test:,} for test."
    rivals = " with as many shots" * any(arm["shots"] for arm in results["arms"])
    notes = [
        f"Scores are {METRIC_NAMES[results['metric']]}, as a mean over seeds. "
        f"{counts.format_map(results['examples'])} * Dev data cannot tell it from the best{rivals}."
    ]
    notes += [
        f"{arm_name(arm)} {'has not run' if arm['error'] == NO_TIME else 'failed'}: {arm['error']}"
        for arm in results["arms"]
        if arm["error"]
    ]
    if not results["complete"]:
        notes.append(
            "The time ran out. Run the same command again for the remaining runs, with more "
            "--minutes if none was finished."
        )
    return notes


def recommendation(results: Results) -> str:
    """In a sentence, which its command follows."""
    scored, arms = sum(bool(arm["seeds"]) for arm in results["arms"]), len(results["arms"])
    opening = (
        "Use" if scored == arms else f"Only {scored} of {arms} arms have a score. Of those, use"
    )
    return (
        f"{opening} {arm_name(results['recommended'])}: of the arms that dev data cannot tell from "
        "the best, it is the quickest to train."
    )


def probe_table(results: Results) -> list[list[str]]:
    """The header, then each layer. Layer 0 is the embeddings."""
    rows = [
        [str(one["layer"]), f"{one['dev']:.3f}", f"{one['test']:.3f}"] for one in results["layers"]
    ]
    return [["layer", "dev", "test"], *rows]


def probe_verdict(results: Results) -> str:
    """The layer to use."""
    layer, metric = results["best_layer"], METRIC_NAMES[results["metric"]]
    return (
        f"Layer {layer} has the best {metric} on dev data, leaving aside the embeddings (layer 0), "
        f"which are always read. To read it, train with --layer {layer}."
    )
