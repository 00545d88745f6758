"""CSV and TSV with a word on each row, as spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from bothways.data.formats.columns import LABEL_NAMES, WORD_NAMES, choose_columns, plain_name
from bothways.data.formats.rows import (
    Row,
    gather_sentences,
    look_ahead,
    sample_size,
    spreadsheet_quoted,
)
from bothways.data.records import Reading, ReadOptions, Record, shorten
from bothways.errors import BothwaysError

_DELIMITERS = "\t,;|"
_MOST_TITLE_LINES = 20
_LONGEST_HEADER = 10_000
_ID_NAME = re.compile(r"(sentence|sent)(id|idx|index|no|nr|num|number)?")


@dataclass(frozen=True)
class Header:
    """The header's line (from 1), its delimiter and its names."""

    line: int
    delimiter: str
    names: list[str]


def find_header(lines: Sequence[str], options: ReadOptions) -> Header | None:
    """The first line that names a column of words, and one of labels or sentence ids."""
    given = (options.text_column, options.label_column, options.sentence_column)
    asked = {plain_name(str(name)) for name in given if name and not str(name).isdecimal()}
    for number, line in enumerate(lines[:_MOST_TITLE_LINES], 1):
        for delimiter in _DELIMITERS if len(line) < _LONGEST_HEADER else "":
            names = [name.strip() for name in next(csv.reader([line], delimiter=delimiter), [])]
            plain = set(map(plain_name, names))
            telling = {n for n in plain if n in LABEL_NAMES or _ID_NAME.fullmatch(n)}
            is_named = plain & set(WORD_NAMES) and telling
            if len(names) > 1 and (is_named or (asked and asked <= plain)):
                return Header(number, delimiter, names)
    return None


def read_table(lines: Iterable[str], source: str, reading: Reading) -> Iterator[Record]:
    """Sentences from a table, with a header or without."""
    sample, lines = look_ahead(lines, sample_size(reading))
    header = find_header(sample, reading.options)
    delimiter = header.delimiter if header else _steadiest_delimiter(sample)
    skipped = header.line if header else 0
    reading.formats["tsv" if delimiter == "\t" else "csv"] = None
    if header and any(line.strip(f" \r\n{delimiter}") for line in sample[: skipped - 1]):
        reading.note(f"{source}: the header is line {skipped}; what is above it is not read.")
    quoted = _is_quoted(sample, delimiter)
    rows = _parse(islice(lines, skipped, None), delimiter, quoted, skipped, source)
    head, rows = look_ahead(rows, sample_size(reading))
    widths = Counter(len(cells) for _, cells in head if cells)
    if not widths:
        return
    names = list(header.names) if header else None
    while names and not names[-1]:
        names.pop()
    width = len(names) if names else widths.most_common(1)[0][0]
    head, rows = look_ahead(_fit(rows, width, names, source, reading), sample_size(reading))
    word_rows = [cells for _, cells in head if cells]
    if not word_rows:
        return
    columns = choose_columns(word_rows, names, source, reading)
    if 2 * sum(" " in cells[columns.word] for cells in word_rows) > len(word_rows):
        raise BothwaysError(
            f"{source}: column {columns.word + 1} holds whole texts, and a tagger's table needs "
            "one word on each row. For a class for each text, pass --task classes; for spans in "
            "whole texts, use JSON Lines."
        )
    if not header:
        reading.note(f"{source}: no header was recognised, so the first row is read as data.")
    yield from gather_sentences(rows, columns, source, reading)


def _steadiest_delimiter(lines: Sequence[str]) -> str:
    """The one that most lines hold, or else a comma."""
    best = max(_DELIMITERS, key=lambda delimiter: sum(delimiter in line for line in lines))
    return best if any(best in line for line in lines) else ","


def _is_quoted(lines: Sequence[str], delimiter: str) -> bool:
    """Programs write TSV with bare quotation marks, and spreadsheets write it quoted."""
    cells = (cell for line in lines for cell in line.rstrip("\r\n").split("\t"))
    return delimiter != "\t" or spreadsheet_quoted(cells)


def _parse(
    lines: Iterable[str], delimiter: str, quoted: bool, skipped: int, source: str
) -> Iterator[Row]:
    """Rows without their empty last cells, which spreadsheets add and drop freely."""
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True)
    fix = 'Write a quotation mark as """" in a CSV file, and keep each word on one line.'
    number = skipped + 1
    try:
        for row in reader:
            cells = [cell.strip(" \t\u00a0") for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if any(delimiter in cell and ("\n" in cell or "\r" in cell) for cell in cells):
                raise csv.Error("a quotation mark opens a cell that swallows the next rows")
            yield number, cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise BothwaysError(f"{source}, line {number}: {error}. {fix}") from error


def _fit(
    rows: Iterable[Row], width: int, names: list[str] | None, source: str, reading: Reading
) -> Iterator[Row]:
    for number, cells in rows:
        if len(cells) > width:
            reading.fail(
                f"{source}, line {number}",
                "ragged row",
                f"{shorten(cells)} has {len(cells)} cells where the table has {width} columns. "
                "Put a word that holds the delimiter in quotation marks.",
            )
        elif cells == names:
            reading.note(f"{source}: the header is repeated further down, and skipped there.")
        else:
            yield number, (cells + [""] * (width - len(cells)) if cells else [])
