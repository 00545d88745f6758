"""A JSON or JSON Lines file as a stream of records."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from bothways.data.formats.objects import is_labelled_text, read_object
from bothways.data.formats.rows import look_ahead
from bothways.data.records import Reading, Record
from bothways.errors import BothwaysError

MAX_NESTING = 100

_OPENING = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*([\[{\]]|$|".*[\[{]))')
_WHOLE_OBJECT = re.compile(r"\{.*\}\s*")
_BLANKS = re.compile(r"\s*")
_TOO_DEEP = f"JSON is nested more than {MAX_NESTING} levels deep. Flatten it"


def looks_like_json(first_line: str) -> bool:
    """Whether a file's first non-blank line opens JSON, and not prose or a row such as `[ O`."""
    return bool(_OPENING.match(first_line[:100_000]))


def read_json(lines: Iterable[str], source: str, reading: Reading) -> Iterator[Record]:
    """Records from JSON Lines, which stream, or from a JSON document, which is read whole."""
    for line, value in _values(lines, source, reading):
        if isinstance(value, dict) and not {"text", "tokens", "words"} & value.keys():
            wrapped = [value.get(key) for key in ("annotations", "data", "examples", "records")]
            if not isinstance(value.get("data"), dict | str):
                value = next((inner for inner in wrapped if isinstance(inner, list)), value)
        if (
            isinstance(value, list)
            and not _is_pair(value)
            and not (reading.needs_labels and is_labelled_text(value))
        ):
            for number, item in enumerate(value, 1):
                yield from read_object(item, Record(source, number, "record"), "json", reading)
        else:
            yield from read_object(value, Record(source, line), "jsonl", reading)


def _is_pair(value: list[Any]) -> bool:
    """`[text, spans]` or `[words, tags]`, as against a list of two records."""
    if len(value) != 2 or isinstance(value[0], dict):
        return False
    return not isinstance(value[0], list) or all(isinstance(word, str) for word in value[0])


def _values(lines: Iterable[str], source: str, reading: Reading) -> Iterator[tuple[int, Any]]:
    head, rest = look_ahead(lines, 5)
    # Where a job goes on past bad records, a broken first line must not pass for a document.
    one_per_line = reading.rejected is not None and any(map(_WHOLE_OBJECT.fullmatch, head))
    one_per_line = one_per_line and not "".join(head).lstrip().startswith("[")
    for number, line in enumerate(rest, 1):
        if not line.strip():
            continue
        try:
            value = _checked(json.loads(line.lstrip("\ufeff")))
        except (ValueError, RecursionError) as error:
            if not one_per_line and isinstance(error, json.JSONDecodeError):
                yield from _document("".join(chain([line], rest)), number, source)
                return
            reading.fail(f"{source}, line {number}", "bad JSON", _explain(error))
        else:
            one_per_line = True
            yield number, value


def _document(text: str, line: int, source: str) -> Iterator[tuple[int, Any]]:
    """Values that run over several lines, one after another."""
    first_line, position = line, 0
    while (blanks := _BLANKS.match(text, position)) and blanks.end() < len(text):
        line += blanks[0].count("\n")
        try:
            value, position = json.JSONDecoder().raw_decode(text, blanks.end())
            yield line, _checked(value)
        except (ValueError, RecursionError) as error:
            if isinstance(error, json.JSONDecodeError):
                line = first_line + error.lineno - 1
            raise BothwaysError(f"{source}, line {line}: {_explain(error)}") from error
        line += text.count("\n", blanks.end(), position)


def _checked(value: Any) -> Any:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return value
        level = [*chain.from_iterable(c.values() if isinstance(c, dict) else c for c in containers)]
    raise RecursionError


def _explain(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg}: column {error.colno}). Mend it, or export again."
    return f"{_TOO_DEEP if isinstance(error, RecursionError) else error}."
