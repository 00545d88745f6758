"""Text with its spans marked, as HTML. Labels are drawn by the style, so copied text is clean."""

from collections.abc import Sequence
from html import escape

from bothways.data.examples import Span, Task

STYLE = """.bothways { margin: 0; line-height: 2; white-space: pre-wrap; overflow-wrap: anywhere; }
.bothways mark { background: hsl(var(--hue) 85% 84%); color: #111; border-radius: .3em;
  padding: .15em .3em; -webkit-box-decoration-break: clone; box-decoration-break: clone; }
.bothways mark::after { content: attr(data-label); font-size: .65em; font-weight: 700;
  white-space: nowrap; margin-inline-start: .5em; unicode-bidi: isolate; }
"""

_GOLDEN_ANGLE = 137.5  # Each new hue lands as far as it can from those before.
# A notebook would otherwise set whatever stands between two dollar signs as mathematics.
_OPENING = '<p class="bothways tex2jax_ignore mathjax_ignore" dir="auto">'


class Highlighter:
    """Gives a label the same colour in every paragraph."""

    def __init__(self) -> None:
        self._hues: dict[str, int] = {}

    def paragraph(self, text: str, pair: str | None, spans: Sequence[Span], task: Task) -> str:
        """One element, which needs `STYLE`."""
        pieces, position = [_OPENING], 0
        for span in spans:
            kind = "" if task == "regression" else span.label
            hue = self._hues.setdefault(kind, round(45 + _GOLDEN_ANGLE * len(self._hues)) % 360)
            label = escape(span.label)
            pieces.append(
                f'{escape(text[position : span.start])}<mark style="--hue:{hue}" data-label='
                f'"{label}" title="{label}, score {span.score:.2f}">{escape(span.text)}</mark>'
            )
            position = span.end
        rest = text[position:] + ("" if pair is None else f"\n{pair}")
        return f"{''.join(pieces)}{escape(rest)}</p>"
