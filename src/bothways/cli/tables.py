"""Scores, summaries and predictions, laid out for people."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

from rich import box
from rich.table import Column, Table
from rich.text import Text

from bothways.cli.console import console, print_json, printable
from bothways.data.examples import TEXT_TASKS, Span, Task
from bothways.data.predictions import Prediction
from bothways.data.scores import LabelScores, Scores
from bothways.data.summary import Summary

_COLOURS = ("yellow", "cyan", "magenta", "green", "blue", "red")
_LEAST_WIDTH = 120
_HEADLINES = {
    "spans": "F1 {f1:.4f} (precision {precision:.4f}, recall {recall:.4f}) on {support:,} spans",
    "words": "Accuracy {accuracy:.4f} on {support:,} words",
    "classes": "Accuracy {accuracy:.4f} on {support:,} labels",
    "regression": "Pearson {pearson:.4f} (Spearman {spearman:.4f}, mean error {mean_error:.4g}) "
    "on {support:,} values",
}


def _table(*numbers: str) -> Table:
    columns = (Column(name, justify="right") for name in numbers)
    return Table(Column("label", overflow="fold"), *columns, box=box.SIMPLE_HEAD)


def headline(scores: dict[str, Any]) -> str:
    """The overall score of `Scores.as_dict` in a few words."""
    return _HEADLINES[scores["task"]].format_map(scores)


def print_rows(rows: list[list[str]]) -> None:
    """A header and its rows. Only the first column wraps."""
    numbers = (Column(name, justify="right", no_wrap=True) for name in rows[0][1:])
    table = Table(Column(rows[0][0], overflow="fold", min_width=5), *numbers, box=box.SIMPLE_HEAD)
    for row in rows[1:]:
        table.add_row(*map(printable, row))
    screen = console()
    screen.width = max(screen.width, _LEAST_WIDTH)
    screen.print(table)


def print_scores(scores: Scores, *, errors: bool, json: bool) -> None:
    """Any mistakes first, so that the table and the overall score stay on the screen."""
    if json:
        print_json(scores.as_dict(errors=errors))
        return
    for mistake in scores.errors if errors else ():
        sides = (("gold", mistake.gold), ("predicted", mistake.predicted))
        quoted = scores.task not in TEXT_TASKS  # A whole text is its own context.
        spans = ", ".join(
            f"{side} {span.label}" + f" {span.text!r}" * quoted for side, span in sides if span
        )
        print(printable(f"{mistake.where}: {mistake.kind}: {spans}\n    {mistake.context}"))
    table = _table("precision", "recall", "f1", "support")
    for label, one in scores.per_label.items():
        table.add_row(printable(label), *_cells(one))
    if scores.per_label:
        console().print(table)
    print(f"{headline(scores.as_dict())}.")


def _cells(scores: LabelScores) -> list[str]:
    fractions = (scores.precision, scores.recall, scores.f1)
    return [*(f"{fraction:.4f}" for fraction in fractions), f"{scores.support:,}"]


def print_summary(summary: Summary) -> None:
    """What was understood, the labels, and every problem."""
    print(printable("\n".join(summary.lines())))
    table = _table("examples" if summary.task == "classes" else summary.task)
    for label, count in summary.labels.items():
        table.add_row(printable(label), f"{count:,}")
    if summary.labels:
        console().print(table)
    for problem in summary.problems:
        print(printable(f"{'Error' if problem.fatal else 'Warning'}: {problem}"))
    fatal = sum(problem.fatal for problem in summary.problems)
    print(f"Errors: {fatal:,}. Warnings: {len(summary.problems) - fatal:,}.")


def print_highlighted(predictions: Iterable[Prediction]) -> None:
    """Each text with its spans in brackets and in colour, once for each tagger."""
    screen, palette = console(), cycle(_COLOURS)
    colours: dict[str, str] = {}

    def highlighted(text: str, spans: list[Span], task: Task) -> Text:
        line, position = Text(), 0
        for span in spans:
            if span.label not in colours:
                colours[span.label] = next(palette)
            line.append(printable(text[position : span.start]))
            line.append(printable(f"[{span.text}"), f"bold {colours[span.label]}")
            score = f" {span.score:.2f}" * (task != "regression")
            line.append(printable(f" {span.label}{score}]"), colours[span.label])
            position = span.end
        return line.append(printable(text[position:]))

    for prediction in predictions:
        text = prediction.text + ("" if prediction.pair is None else f" | {prediction.pair}")
        screen.print(highlighted(text, prediction.spans, prediction.task))
        for name, spans in prediction.others.items():
            screen.print(highlighted(text, spans, prediction.other_tasks[name]))
