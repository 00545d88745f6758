"""A prediction as a record: the fields that came in, and ours beside them."""

import base64
import json
from collections.abc import Container
from datetime import date, time
from typing import Any

from bothways.data.examples import Span, Task
from bothways.data.inputs import Input
from bothways.data.predictions import Prediction

Fields = dict[str, Any]


def record_of(prediction: Prediction) -> Fields:
    """What JSON Lines holds."""
    return with_input(prediction, found_in(prediction))


def found_in(prediction: Prediction) -> Fields:
    """The fields that the models fill."""
    found = _result(prediction.spans, prediction.task)
    if prediction.others:
        tasks = prediction.other_tasks
        found["with"] = {name: _result(prediction.others[name], tasks[name]) for name in tasks}
    return found


def nothing_found(task: Task) -> Fields:
    """A model's own fields, each null."""
    return dict.fromkeys(_result([], task))


def with_input(one: Input, found: Fields) -> Fields:
    """`found`, with the input's own fields, the text that offsets refer to, and its origin."""
    ours: Fields = {"text": one.text}
    if one.pair is not None:
        ours["text_pair"] = one.pair
    ours |= found
    if one.given_words is not None:
        ours["tokens"] = [one.text[start:end] for start, end in one.given_words]
    record = beside_input(one.fields, ours)
    return record | {name: value for name, value in one.origin.items() if name not in record}


def beside_input(fields: Fields, ours: Fields) -> Fields:
    """The input's fields and ours. One that we need the name of stays, under a spare name."""
    record = dict(fields)
    for name, value in ours.items():
        if name in fields and fields[name] != value:
            record[spare_name(name, record)] = fields[name]
        record[name] = value
    return record


def spare_name(name: str, taken: Container[str]) -> str:
    """`input_<name>`, or the same again until it is free."""
    spare = f"input_{name}"
    return spare_name(spare, taken) if spare in taken else spare


def json_line(value: Any) -> str:
    """Readable JSON that is still one line to programs that also break at Unicode's separators."""
    text = json.dumps(value, ensure_ascii=False, default=_as_text)
    if "NaN" in text or "Infinity" in text:  # Python writes these, and JSON does not have them.
        finite = json.loads(text, parse_constant=lambda name: None if name == "NaN" else name)
        text = json.dumps(finite, ensure_ascii=False)
    for separator in "\x85\u2028\u2029":
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text


def _as_text(value: object) -> str:
    """Parquet has types that JSON lacks."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _result(spans: list[Span], task: Task) -> Fields:
    records = [span._asdict() | {"score": round(span.score, 4)} for span in spans]
    if task == "classes":
        return {name: records[0][name] if spans else None for name in ("label", "score")}
    if task == "regression":
        return {"value": float(spans[0].label) if spans else None}
    return {"spans": records}
