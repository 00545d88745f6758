"""Predictions as JSON Lines, CoNLL, a web page or Label Studio tasks, written as they come."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TextIO

from bothways.data.examples import TEXT_TASKS
from bothways.data.formats.label_studio import is_task
from bothways.data.page import html_page
from bothways.data.predictions import Prediction
from bothways.data.records import shorten
from bothways.data.results import beside_input, json_line, record_of
from bothways.errors import BothwaysError, require_choice


def write_predictions(
    predictions: Iterable[Prediction], file: TextIO, format: str = "jsonl"
) -> None:
    """Write to an open text file, as `jsonl`, `conll`, `html` or `label-studio`."""
    require_choice("--format", format, WRITERS)
    for piece in WRITERS[format](predictions):
        file.write(piece)


def _of_taggers(predictions: Iterable[Prediction], format: str) -> Iterator[Prediction]:
    for prediction in predictions:
        if prediction.task in TEXT_TASKS:
            raise BothwaysError(f"--format {format} is for taggers. Use jsonl or html.")
        yield prediction


def _json_lines(predictions: Iterable[Prediction]) -> Iterator[str]:
    return (json_line(record_of(prediction)) + "\n" for prediction in predictions)


def _conll(predictions: Iterable[Prediction]) -> Iterator[str]:
    for prediction in _of_taggers(predictions, "conll"):
        rows = zip(prediction.words, prediction.tags, strict=True)
        for sentence in prediction.sentences:
            yield "".join(_conll_row(word, tag) for word, tag in islice(rows, len(sentence))) + "\n"


def _conll_row(word: str, tag: str) -> str:
    if any(character in word + tag for character in "\t\r\n"):
        raise BothwaysError(
            f"CoNLL cannot hold the tab or newline in {shorten((word, tag))}. Use --format jsonl."
        )
    return f"{word}\t{tag}\n"


def _label_studio(predictions: Iterable[Prediction]) -> Iterator[str]:
    """The names `label` and `text` are those of Label Studio's own template for entities."""
    yield "["
    for number, prediction in enumerate(_of_taggers(predictions, "label-studio")):
        fields = prediction.fields["data"] if is_task(prediction.fields) else prediction.fields
        regions = [
            {
                "id": f"span{index}",
                "from_name": "label",
                "to_name": "text",
                "type": "labels",
                "value": {"start": start, "end": end, "text": text, "labels": [label]},
                "score": round(score, 4),
            }
            for index, (start, end, label, text, score) in enumerate(prediction.spans)
        ]
        # Sorting tasks by their weakest span puts first what most needs a person's eye.
        weakest = round(min((span.score for span in prediction.spans), default=1.0), 4)
        task = {
            "data": prediction.origin | beside_input(fields, {"text": prediction.text}),
            "predictions": [{"model_version": "bothways", "score": weakest, "result": regions}],
        }
        yield f"{',' if number else ''}\n{json_line(task)}"
    yield "\n]\n"


WRITERS: dict[str, Callable[[Iterable[Prediction]], Iterator[str]]] = {
    "jsonl": _json_lines,
    "conll": _conll,
    "html": html_page,
    "label-studio": _label_studio,
}
