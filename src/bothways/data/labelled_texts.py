"""Rows of whole texts, each with a class or a value, to examples."""

import math
from collections.abc import Sequence
from typing import Any

from bothways.data.examples import Example, Task
from bothways.data.formats.fields import BadRecord, is_list
from bothways.data.formats.text_fields import choose_label, choose_texts, number_in, texts_of
from bothways.data.records import Reading, Record, shorten
from bothways.errors import BothwaysError

_MOST_USUAL_NUMBERED_CLASSES = 4


def labelled_texts(
    records: Sequence[Record], name: str, reading: Reading
) -> tuple[list[Example], Task]:
    """Whole-number labels are classes and fractional ones values, unless a task was asked for."""
    rows = [record.fields for record in records]
    choose_texts(rows, name, reading)
    key = choose_label(rows, name, reading)
    found: list[tuple[Record, str, str | None, str]] = []
    for record in records:
        try:
            label = _label(record.fields.get(key), record.class_names.get(key), reading)
            text, pair = texts_of(record.fields, reading)
        except BadRecord as error:
            reading.fail(record.where(), "bad record", str(error))
            continue
        if not label:
            reading.warn(record.where(), "unlabelled", f"it has no {key}, and is skipped.")
        elif not (text + (pair or "")).strip():
            reading.warn(record.where(), "empty text", "its text is empty, and it is skipped.")
        else:
            if pair is not None and not (text.strip() and pair.strip()):
                reading.warn(record.where(), "half a pair", "one of its two texts is empty.")
            found.append((record, text, pair, label))
    task = reading.task or _judge([label for *_, label in found], name, reading)
    examples = []
    for record, text, pair, label in found:
        number = number_in(label)
        if task == "regression" and number is None:
            message = f"{shorten(label)} is not a number. Mend it, or pass --task classes."
            reading.fail(record.where(), "bad value", message)
            continue
        if task == "regression":
            label = repr(number)
        elif number is not None and "." in label and number.is_integer():
            label = str(int(number))  # pandas writes 1.0 in a column that has an empty cell.
        examples.append(Example.whole(text, pair, label, record.where()))
    return examples, task


def _label(value: Any, class_names: Sequence[str] | None, reading: Reading) -> str:
    """Empty where there is none."""
    if is_list(value) and len(value) <= 1:
        value = value[0] if len(value) else None
    if is_list(value) or isinstance(value, dict):
        raise BadRecord(f"its label is {shorten(value)}. Give each text one class or one number.")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    label, names = str(value).strip(), class_names or reading.options.label_names
    if not names or not label.removeprefix("-").isdecimal():
        return label
    if not -1 <= int(label) < len(names):
        raise BadRecord(f"the label {label} has no name. Give all from 0 with --label-names.")
    return "" if label == "-1" else names[int(label)]  # `datasets` hides a test label as -1.


def _judge(labels: Sequence[str], name: str, reading: Reading) -> Task:
    numbers = [number for number in map(number_in, labels) if number is not None]
    if 2 * len(numbers) <= len(labels):
        return "classes"
    if comma := next((label for label in labels if "," in label), None):
        raise BothwaysError(
            f"{name}: the label {shorten(comma)} could be a number or a class. Pass --task "
            "regression to read its comma as a decimal mark, or --task classes."
        )
    if not all(map(float.is_integer, numbers)):
        return "regression"
    if len(set(numbers)) > _MOST_USUAL_NUMBERED_CLASSES:
        reading.note("Whole numbers are read as classes. For amounts, pass --task regression.")
    if min(numbers) == -1 and max(numbers) > 1:
        reading.note("-1 is read as a class. If it marks an unlabelled text, pass --label-names.")
    return "classes"
