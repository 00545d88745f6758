"""Predictions as one web page that needs no other file and runs no script."""

from collections.abc import Iterable, Iterator
from html import escape

from bothways.data.highlighting import STYLE, Highlighter
from bothways.data.predictions import Prediction

_HEAD = """<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tagged text</title>
<style>
:root { color-scheme: light dark; }
body { font: 17px/2 system-ui, sans-serif; max-width: 52em; margin: 2em auto; padding: 0 1em; }
article { border-top: 1px solid #8884; padding: .6em 0; }
header { font-size: .7em; opacity: .65; overflow-wrap: anywhere; }
"""


def html_page(predictions: Iterable[Prediction]) -> Iterator[str]:
    """The page in pieces."""
    yield f"{_HEAD}{STYLE}</style>\n</head>\n<body>\n"
    highlighter = Highlighter()
    for one in predictions:
        paragraph = highlighter.paragraph(one.text, one.pair, one.spans, one.task)
        yield f"<article><header>{escape(one.where)}</header>{paragraph}</article>\n"
    yield "</body>\n</html>\n"
