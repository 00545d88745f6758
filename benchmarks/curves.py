"""The few-shot figure of the guide to tuning."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def draw_curves(panels: Mapping[str, Sequence[Mapping[str, Any]]], path: Path) -> None:
    """A panel for each list of `compare`'s arms. An arm has one colour in all of them."""
    figure, colours = Figure(figsize=(9, 4), layout="constrained"), dict[str, str]()
    for axes, (title, arms) in zip(
        figure.subplots(1, len(panels), sharey=True), panels.items(), strict=True
    ):
        for name in dict.fromkeys(arm["name"] for arm in arms):
            curve = [arm for arm in arms if arm["name"] == name]
            label = name.removesuffix(", the paper's head")
            axes.plot(
                [str(arm["shots"]) for arm in curve],
                [100 * arm["test"]["score"] for arm in curve],
                "o-",
                label=None if label in colours else label,
                color=colours.setdefault(label, f"C{len(colours)}"),
            )
        axes.set(title=title, xlabel="sentences for each label", ylabel="test F1")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside lower center", ncols=2)
    figure.savefig(path, dpi=90)
