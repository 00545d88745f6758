"""A study as one web page that needs no other file and runs no script."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from matplotlib.figure import Figure

from bothways.studies import tables
from bothways.studies.tables import METRIC_NAMES, Results

_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62em; margin: 2em auto; padding: 0 1em; }
div, pre { overflow-x: auto; }
pre { background: #f2f2f2; padding: .8em; white-space: pre-wrap; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25em .6em; text-align: right; border-bottom: 1px solid #ddd;
  white-space: nowrap; }
th:first-child, td:first-child { text-align: left; white-space: normal; }
img { display: block; max-width: 100%; margin: 1.5em 0; }
</style>
"""


def comparison_page(results: Results) -> str:
    """The recommendation, the table, each score against its cost, and any learning curves."""
    parts, metric = [], f"test {METRIC_NAMES[results['metric']]}"
    scored = [arm for arm in results["arms"] if arm["seeds"]]
    if chosen := results["recommended"]:
        parts += [_tag("p", tables.recommendation(results)), _tag("pre", chosen["command"])]
    parts.append(_table(tables.comparison_table(results)))
    parts += [_tag("p", note) for note in tables.comparison_notes(results)]
    if len({arm["shots"] for arm in scored}) > 1:
        parts.append(_learning_curves(scored, metric))
    if chosen:
        parts += _costs([arm for arm in scored if arm["shots"] == chosen["shots"]], metric)
    return _page("To tune or not to tune", parts)


def probe_page(results: Results) -> str:
    """The score at each layer, drawn and listed."""
    axes = _axes("layer", METRIC_NAMES[results["metric"]])
    for split in ("dev", "test"):
        axes.plot([layer[split] for layer in results["layers"]], "o-", label=split)
    axes.axvline(results["best_layer"], color="grey", linestyle=":")
    axes.xaxis.get_major_locator().set_params(integer=True)
    parts = [_tag("p", tables.probe_verdict(results)), _image(axes, "The score at each layer")]
    return _page(f"The layers of {results['model']}", [*parts, _table(tables.probe_table(results))])


def _costs(arms: Sequence[Results], metric: str) -> Iterator[str]:
    for key, name in (
        ("train_seconds", "seconds to train"),
        ("words_per_second", "words per second"),
    ):
        axes = _axes(name, metric)
        for arm in arms:
            _points(axes, [arm[key]], [arm], "o")
        axes.set_xlim(0, 1.1 * max(arm[key] for arm in arms))
        yield _image(axes, f"Scores with their intervals, against {name}")


def _learning_curves(arms: Sequence[Results], metric: str) -> str:
    axes = _axes("sentences for each label", metric)
    sizes = list(dict.fromkeys(sorted((arm["shots"] for arm in arms), key=lambda k: (not k, k))))
    for name in dict.fromkeys(arm["name"] for arm in arms):
        curve = [arm for arm in arms if arm["name"] == name]
        _points(axes, [sizes.index(arm["shots"]) for arm in curve], curve, "o-")
    axes.set_xticks(range(len(sizes)), [str(size or "all") for size in sizes])
    return _image(axes, "Learning curves")


def _points(axes: Any, places: Sequence[float], arms: Sequence[Results], style: str) -> None:
    label = " " + arms[0]["name"].replace("$", r"\$")  # A leading _ would hide it, and $ is maths.
    (line,) = axes.plot(places, [arm["test"]["score"] for arm in arms], style, label=label)
    ends = ([arm["test"][end] for arm in arms] for end in ("low", "high"))
    axes.vlines(places, *ends, color=line.get_color(), alpha=0.5)


def _axes(across: str, up: str) -> Any:
    axes = Figure(figsize=(9, 4.6), layout="constrained").subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _image(axes: Any, description: str) -> str:
    picture = io.BytesIO()
    axes.figure.legend(frameon=False, loc="outside lower left", ncols=2, fontsize="small")
    with warnings.catch_warnings(action="ignore"):  # The table spells what the font cannot.
        axes.figure.savefig(picture, format="svg", metadata={"Date": None})
    encoded = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{encoded}">'


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def _table(rows: Sequence[Sequence[str]]) -> str:
    lines = (
        "<tr>" + "".join(_tag("td" if number else "th", cell) for cell in row) + "</tr>\n"
        for number, row in enumerate(rows)
    )
    return f"<div><table>\n{''.join(lines)}</table></div>"


def _page(title: str, parts: Sequence[str]) -> str:
    return "\n".join([_HEAD + _tag("title", title), _tag("h1", title), *parts, "</html>\n"])
