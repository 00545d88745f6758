"""What comes back from a tagger."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from bothways.data.examples import Span, Task, WordSpan
from bothways.data.highlighting import STYLE, Highlighter
from bothways.data.inputs import Input
from bothways.data.schemes import to_iob2
from bothways.data.segmentation import Offsets

_MOST_DISPLAYED = 100


@dataclass(frozen=True, kw_only=True)
class Prediction(Input):
    """The untouched text and the spans found in it. `others` holds further taggers' spans.

    A model of whole texts gives `label` and `score`, or `value`, and one span over all the text.
    """

    spans: list[Span]
    task: Task = field(repr=False)
    sentences: list[list[Offsets]] = field(repr=False)
    others: dict[str, list[Span]] = field(default_factory=dict, repr=False)
    other_tasks: dict[str, Task] = field(default_factory=dict, repr=False)

    @property
    def label(self) -> str | None:
        """The text's class. None for a blank text, and for other tasks."""
        return self.spans[0].label if self.spans and self.task == "classes" else None

    @property
    def score(self) -> float | None:
        """The chance that `label` is right."""
        return None if self.label is None else self.spans[0].score

    @property
    def value(self) -> float | None:
        """The text's value. None for a blank text, and for other tasks."""
        return float(self.spans[0].label) if self.spans and self.task == "regression" else None

    @property
    def words(self) -> list[str]:
        """The words that were given, or else those that the text was split into."""
        return [self.text[start:end] for start, end in chain.from_iterable(self.sentences)]

    @property
    def tags(self) -> list[str]:
        """A tag for each of `words`: IOB2 for spans, or else the word's label."""
        words = list(chain.from_iterable(self.sentences))
        starts, ends = [start for start, _ in words], [end for _, end in words]
        if self.task == "words":
            labels = {span.start: span.label for span in self.spans}
            return [labels.get(start, "_") for start in starts]
        return to_iob2(
            (
                WordSpan(
                    bisect_left(starts, span.start), bisect_left(ends, span.end) + 1, span.label
                )
                for span in self.spans
            ),
            len(words),
        )

    def _repr_html_(self) -> str:
        return _for_a_notebook([self])


class Predictions(list[Prediction]):
    """A list that a notebook displays highlighted."""

    def _repr_html_(self) -> str:
        return _for_a_notebook(self)


def _for_a_notebook(predictions: Sequence[Prediction]) -> str:
    highlighter, shown = Highlighter(), predictions[:_MOST_DISPLAYED]
    paragraphs = [highlighter.paragraph(one.text, one.pair, one.spans, one.task) for one in shown]
    if len(shown) < len(predictions):
        paragraphs.append(f"<p>The first {len(shown)} of {len(predictions):,} texts.</p>")
    return f"<style>{STYLE}</style>{''.join(paragraphs)}"
