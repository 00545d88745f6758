"""Records that hold whole texts: which fields are the text, its pair, and its class or value."""

import math
import re
from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import Any

from bothways.data.examples import TEXT_TASKS
from bothways.data.formats.columns import LABEL_NAMES, column_position, plain_name
from bothways.data.formats.fields import BadRecord, is_list
from bothways.data.records import Reading, Record, shorten
from bothways.data.segmentation import split_words
from bothways.errors import BothwaysError

Fields = Mapping[str, Any]

# In order of preference, as `plain_name` spells them.
_PAIRS = (
    *((f"{n}{a}", f"{n}{b}") for n in ("sentence", "text", "question") for a, b in ("12", "ab")),
    *(("text", "textpair"), ("premise", "hypothesis"), ("question", "sentence")),
    ("1string", "2string"),
)
_TEXTS = (
    *("text", "sentence", "content", "review", "tweet", "utterance", "query", "question"),
    *("message", "comment", "body", "document"),
)
_PLAINEST_LABELS = ("label", "goldlabel", "labels")
_LABELS = (
    *("class", "category", "intent", "sentiment", "topic", "target", "score", "rating", "value"),
    *("similarity", "isduplicate", "quality", "relatednessscore", "entailmentjudgment"),
)
KNOWN_NAMES = {*_TEXTS, *(name for pair in _PAIRS for name in pair), *_PLAINEST_LABELS}

_LISTED = ("tokens", "words", "spans", "entities", "ents", "annotations", *LABEL_NAMES)
_ID = re.compile(r"(^|[\W_])(id|idx|index)$|^$|^Unnamed", re.IGNORECASE)
_NUMBERED = re.compile(r"\w+:? \d+")  # "Sentence: 1"
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_SAMPLE = 200


def holds_whole_texts(fields: Mapping[Any, Any], reading: Reading) -> bool:
    """Whether a JSON or Python record is a text with one label, and not words or spans."""
    if reading.task or not reading.needs_labels:
        return reading.task in TEXT_TASKS
    asked = (reading.options.text_column, reading.options.label_column)
    names = {*_LISTED, *(plain_name(str(name)) for name in asked if name)}
    by_position = any(str(name).isdecimal() for name in asked)
    for key, value in fields.items():
        name = plain_name(str(key))
        if is_list(value) and (name in names or by_position):
            # Doccano writes a text's classes as a list of names.
            classes = name in ("label", "labels") and all(isinstance(x, str) for x in value)
            if not classes or not len(value):
                return False
    return True


def read_row(fields: Mapping[Any, Any], record: Record, reading: Reading) -> None:
    """Keep the fields. Labelled data has its columns chosen later, from all of its records."""
    record.fields = {str(key): value for key, value in fields.items()}
    record.is_row = True
    if not reading.needs_labels:
        if "text" not in reading.columns:
            choose_texts([record.fields], record.source, reading)
        record.text, record.pair = texts_of(record.fields, reading)


def texts_of(fields: Fields, reading: Reading) -> tuple[str, str | None]:
    """A record's text, and its pair if the data has pairs."""
    keys = [str(reading.columns[role]) for role in ("text", "pair") if role in reading.columns]
    for key in keys:
        if not isinstance(fields.get(key), str):
            raise BadRecord(f"its {key} is {shorten(fields.get(key))}. Give it a string.")
    return fields[keys[0]], fields[keys[1]] if keys[1:] else None


def number_in(cell: str) -> float | None:
    """A finite number, whose decimal mark may be a comma."""
    number = float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else math.nan
    return number if math.isfinite(number) else None


def words_in(cells: Sequence[Any]) -> int:
    """The median number of words in some cells. Two or more make a column prose."""

    def count(cell: str) -> int:
        if _NUMBERED.fullmatch(cell):
            return 1
        return max(len(cell.split()), 0 if cell.isascii() else len(split_words(cell)) // 3)

    filled = [cell[:200] for cell in cells[:_SAMPLE] if isinstance(cell, str) and cell.strip()]
    return median_low(map(count, filled)) if filled else 0


def choose_texts(rows: Sequence[Fields], source: str, reading: Reading) -> None:
    """Set the `text` and any `pair` of `reading.columns`."""
    options, keys = reading.options, _keys(rows)
    trained = [options.trained_columns.get(role) for role in ("text", "pair")]
    wanted = len([*filter(None, trained)]) or (None if reading.needs_labels else 1)
    by_name = {plain_name(key): key for key in reversed(keys)}
    prose = _prose_columns(rows, keys)
    usual = [names for names in (*_PAIRS, *zip(_TEXTS)) if wanted in (None, len(names))]
    # Beside other prose, a name such as body or question does not say that it is all there is.
    usual = [names for names in usual if names[1:] or names == ("text",) or not prose[1:]]
    if any(trained):
        usual.insert(0, tuple(plain_name(str(name)) for name in trained if name))
    named = [names for names in usual if set(names) <= by_name.keys()]
    if options.text_column is not None:
        asked = [name for name in (options.text_column, options.pair_column) if name is not None]
        chosen = [keys[column_position("--text-column", n, keys, len(keys), source)] for n in asked]
    elif named:
        chosen = [by_name[name] for name in named[0]]
        if unread := [key for key in prose if key not in chosen and not any(trained)]:
            reading.note(f"{', '.join(unread)} is not read. To read it, pass --text-column.")
    else:
        chosen = prose if len(prose) == (wanted or 1) else []
    if not chosen or len(chosen) != (wanted or len(chosen)):
        which = {1: "once", 2: "twice, as the model reads pairs", None: "twice for a pair"}[wanted]
        raise BothwaysError(
            f"{source}: name the column of texts with --text-column ({which}). "
            f"Its columns are: {', '.join(keys)}."
        )
    reading.columns.update(zip(("text", "pair"), chosen, strict=False))


def choose_label(rows: Sequence[Fields], source: str, reading: Reading) -> str:
    """Set the `label` of `reading.columns`, and give it."""
    keys, asked = _keys(rows), reading.options.label_column
    free = [key for key in keys if key not in reading.columns.values()]
    cells = {key: _filled_cells(rows, key) for key in free}
    filled = [key for key in free if cells[key]]
    fitting = [key for key in filled if _suits(reading.task, cells[key])]
    trained = reading.options.trained_columns.get("label")
    groups = [
        [key for key in free if trained and plain_name(key) == plain_name(str(trained))],
        *([key for key in filled if plain_name(key) == name] for name in _PLAINEST_LABELS),
        [key for key in fitting if plain_name(key) in _LABELS],
        [key for key in fitting if not _ID.search(key)],
    ]
    chosen = next(filter(None, groups), [])
    if asked is not None:
        chosen = [keys[column_position("--label-column", asked, keys, len(keys), source)]]
    if len(chosen) != 1 or chosen[0] not in free:
        cause = f"{' or '.join(chosen)} could hold the labels" if chosen[1:] else "it has no labels"
        raise BothwaysError(
            f"{source}: {cause}. Name their column with --label-column. Its columns are: "
            f"{', '.join(keys)}."
        )
    reading.columns["label"] = chosen[0]
    return chosen[0]


def _prose_columns(rows: Sequence[Fields], keys: Sequence[str]) -> list[str]:
    """Names and labels have spaces too, so short cells count only where none are long."""
    lengths = {
        key: words_in([row.get(key) for row in rows[:_SAMPLE]])
        for key in keys
        if plain_name(key) not in (*_PLAINEST_LABELS, *_LABELS)
    }
    long, short = ([key for key in lengths if lengths[key] >= least] for least in (4, 2))
    return long or short


def _keys(rows: Sequence[Fields]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def _filled_cells(rows: Sequence[Fields], key: str) -> list[str]:
    cells = (str(row[key]).strip() for row in rows if row.get(key) is not None)
    return [cell for cell in cells if cell]


def _suits(task: str | None, cells: Sequence[str]) -> bool:
    if task is None:
        return True
    numbers = [number for number in map(number_in, cells) if number is not None]
    numeric = 2 * len(numbers) > len(cells)
    if task == "regression":
        return numeric
    return not numeric or all(map(float.is_integer, numbers))
