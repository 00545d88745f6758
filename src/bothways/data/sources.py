"""From files, folders and Python objects to records: choosing the reader."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from bothways.data import files
from bothways.data.files import PathLike
from bothways.data.formats.brat import read_brat, text_file
from bothways.data.formats.conll import looks_like_conll, read_conll
from bothways.data.formats.json_values import looks_like_json, read_json
from bothways.data.formats.objects import read_object
from bothways.data.formats.parquet import is_parquet, read_parquet, without_markers
from bothways.data.formats.rows import look_ahead
from bothways.data.formats.tables import find_header, read_table
from bothways.data.formats.text_tables import holds_texts, read_texts
from bothways.data.records import JSON_FLAVOURS, Reading, Record
from bothways.errors import BothwaysError

Data = PathLike | Iterable[Any]
"""A file, a folder, a list of them, a list of records, or a `datasets.Dataset`."""

_SNIFFED_LINES = 200
_NOT_DATA = ("readme", "license", "licence", "copying")


def read_records(data: Data, reading: Reading) -> Iterator[Record]:
    """Every record of labelled data, in order."""
    if isinstance(data, Mapping) or hasattr(data, "iloc") or not _is_data(data):
        raise BothwaysError(
            f"Data must be a path, a list of records or one datasets.Dataset, not a "
            f"{type(data).__name__}. Pick a split, or use DataFrame.to_dict('records')."
        )
    items = [data] if isinstance(data, str | os.PathLike) else list(data)
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        for path in items:
            yield from _read_path(Path(path), reading)
        return
    names = _class_label_names(getattr(data, "features", None) or {})
    for number, item in enumerate(items, 1):
        for record in read_object(item, Record("data", number, "record"), "python", reading):
            record.class_names = names
            if record.tags and (listed := names.get(str(reading.columns["label"]))):
                known = {str(number): name for number, name in enumerate(listed)}
                record.tags = [known.get(tag, tag) for tag in record.tags]
            yield record


def _is_data(data: object) -> bool:
    return isinstance(data, os.PathLike | Iterable)


def _class_label_names(features: Mapping[str, Any]) -> dict[str, list[str]]:
    """For each column of a `datasets.Dataset` that holds or lists a ClassLabel, its names."""
    inner = {key: getattr(feature, "feature", feature) for key, feature in features.items()}
    return {key: feature.names for key, feature in inner.items() if hasattr(feature, "names")}


def _read_path(path: Path, reading: Reading) -> Iterator[Record]:
    paths = without_markers(files.list_files(path))
    if not path.is_dir():
        is_brat_text = path.suffix == ".txt" and path.with_suffix(".ann").is_file()
        paths = [path.with_suffix(".ann")] if is_brat_text else paths
    elif annotations := [file for file in paths if files.suffix(file) == ".ann"]:
        texts = {file for file in paths if files.suffix(file) == ".txt"}
        for file in sorted(texts - set(map(text_file, annotations))):
            reading.warn(str(file), "unlabelled", "it has no .ann file, and is skipped.")
        paths = annotations
    else:
        for file in [file for file in paths if file.name.lower().startswith(_NOT_DATA)]:
            reading.note(f"{file} is not read.")
            paths.remove(file)
    for file in paths:
        yield from read_file(file, reading)


def read_file(path: Path, reading: Reading) -> Iterator[Record]:
    """The records of one file. In plain text, each line that is not blank is one."""
    kind, source, ending = reading.options.input_format, files.source_name(path), files.suffix(path)
    if kind == "brat" or (kind == "auto" and ending == ".ann"):
        yield from read_brat(path, reading)
        return
    if is_parquet(path, reading.options):
        yield from read_parquet(path, reading)
        return
    limit = files.MAX_JSON_CHARACTERS if ending == ".json" else files.MAX_LINE_CHARACTERS
    head, lines = look_ahead(reading.lines(path, limit), _SNIFFED_LINES)
    is_table = kind in ("csv", "tsv") or ending in (".csv", ".tsv")
    may_be_table = kind in ("auto", "csv", "tsv")
    if kind == "auto":
        kind = _sniff(head, ending, reading)
    if kind in ("json", "jsonl", *JSON_FLAVOURS):
        yield from read_json(lines, source, reading)
    elif may_be_table and holds_texts(head, is_table, reading):
        yield from read_texts(lines, source, reading)
    elif kind in ("csv", "tsv"):
        yield from read_table(lines, source, reading)
    elif kind in ("conll", "conllu"):
        yield from read_conll(lines, source, reading)
    elif reading.needs_labels:
        raise BothwaysError(
            f"{source} reads as plain text, with no labels. Labelled data is CoNLL columns, a "
            "table, JSON or brat; if it is one of these, name it with --input-format."
        )
    else:
        numbered = enumerate((line.rstrip("\r\n") for line in lines), 1)
        yield from (Record(source, number, text=text) for number, text in numbered if text.strip())


def _sniff(head: list[str], ending: str, reading: Reading) -> str:
    filled = [line for line in head if line.strip()]
    if not filled or looks_like_json(filled[0]) or ending in (".json", ".jsonl", ".ndjson"):
        return "json" if filled or reading.needs_labels else "text"
    header = find_header(head, reading.options)
    is_conll = looks_like_conll(head)
    # Among word labels, a row such as "word<tab>POS" further down is data, not a header.
    if ending == ".csv" or (header and (header.line == 1 or not is_conll or ending == ".tsv")):
        return "csv"
    if is_conll or ending in (".conll", ".conllu", ".iob", ".iob2", ".bio"):
        return "conll"
    is_prose = 2 * sum(len(line.split()) > 5 and "\t" not in line for line in filled) > len(filled)
    return "conll" if reading.needs_labels and not is_prose else "text"
