"""CSV and TSV with a whole text, or a pair of texts, on each row."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest

from bothways.data.examples import TEXT_TASKS
from bothways.data.formats.columns import WORD_NAMES, plain_name
from bothways.data.formats.conll import looks_like_conll
from bothways.data.formats.rows import Row, look_ahead, sample_size, spreadsheet_quoted
from bothways.data.formats.tables import find_header
from bothways.data.formats.text_fields import KNOWN_NAMES, NUMBER, choose_texts, read_row, words_in
from bothways.data.records import Reading, Record
from bothways.errors import BothwaysError

_SAMPLE_LINES = 200
_MOST_TITLE_ROWS = 20
_LONGEST_NAME_WORDS = 4


class _Layout:
    """What a table's first lines say of it. `header` is a line number, or 0 for none."""

    def __init__(self, head: Sequence[str], reading: Reading) -> None:
        samples = {mark: _sample(head, mark) for mark in "\t,;|"}
        steadiest = max(samples, key=lambda mark: _regular_rows(samples[mark]))
        self.delimiter = steadiest if _regular_rows(samples[steadiest]) else ","
        rows = samples[self.delimiter]
        self.regular = 5 * _regular_rows(rows) >= 4 * max(len(rows), 1)
        options = reading.options
        asked = (options.text_column, options.label_column, *options.trained_columns.values())
        known = KNOWN_NAMES | {plain_name(str(n)) for n in asked if n and not str(n).isdecimal()}
        named = [
            place
            for place, (_, cells) in enumerate(rows[:_MOST_TITLE_ROWS])
            if known & set(map(plain_name, cells))
            and _could_name(rows[place:])
            and all(sum(map(bool, title)) == 1 < len(cells) for _, title in rows[:place])
        ]
        self.named = bool(named)
        has_header = self.named or _unusual_header(rows)
        rows = rows[named[0] :] if named else rows
        self.header, names = rows.pop(0) if has_header else (0, [])
        self.columns = list(zip_longest(*(cells for _, cells in rows), fillvalue=""))
        width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0] if rows else 0
        names = [name.strip() for name in names] or [""] * width
        self.keys = [
            n if n and names.count(n) == 1 else f"column_{c}" for c, n in enumerate(names, 1)
        ]


def holds_texts(head: Sequence[str], is_table: bool, reading: Reading) -> bool:
    """Whether these first lines have a text on each row. `is_table` is what the file claims."""
    if reading.needs_labels and reading.task in ("spans", "words"):
        return False
    layout = _Layout(head, reading)
    labelled_tabs = reading.needs_labels and layout.delimiter == "\t"
    if not is_table and not (layout.regular and (layout.named or labelled_tabs)):
        return False
    if reading.task in TEXT_TASKS:
        return True
    columns = zip(layout.keys, layout.columns, strict=False)
    prose = {plain_name(key): words_in(cells) > 1 for key, cells in columns}
    has_words = any(prose.get(name) is False for name in WORD_NAMES)
    if (has_words and find_header(head, reading.options)) or looks_like_conll(head):
        return False
    return any(prose.values()) or (not reading.needs_labels and "text" in prose)


def read_texts(lines: Iterable[str], source: str, reading: Reading) -> Iterator[Record]:
    """A record for each row under the header, with its cells as fields."""
    head, lines = look_ahead(lines, sample_size(reading))
    layout = _Layout(head[:_SAMPLE_LINES], reading)
    delimiter, keys = layout.delimiter, layout.keys
    reading.formats["tsv" if delimiter == "\t" else "csv"] = None
    if not layout.header:
        reading.note(f"{source}: no header was recognised, so the first row is read as data.")
    elif not layout.named or any(line.strip() for line in head[: layout.header - 1]):
        reading.note(f"{source}: line {layout.header} is the header, and rows start below it.")
    if not reading.needs_labels:
        sample = [dict(zip(keys, row, strict=False)) for row in zip(*layout.columns, strict=True)]
        choose_texts(sample or [dict.fromkeys(keys, "")], source, reading)
    for number, cells in _rows(lines, delimiter, _is_quoted(head, delimiter), source):
        record = Record(source, number)
        if number <= layout.header:
            continue
        if any(cells[len(keys) :]):
            message = (
                f"{len(cells)} cells where the table has {len(keys)} columns. Put a text that "
                "holds the delimiter in quotation marks."
            )
            reading.fail(
                record.where(), "ragged row", message, dict(zip(keys, cells, strict=False))
            )
        elif cells == keys:
            reading.note(f"{source}: the header is repeated further down, and skipped there.")
        else:
            read_row(dict(zip_longest(keys, cells[: len(keys)], fillvalue="")), record, reading)
            yield record


def _is_quoted(lines: Sequence[str], delimiter: str) -> bool:
    """GLUE's TSV has bare quotation marks. A spreadsheet's wrap whole cells, and line breaks."""
    if delimiter != "\t":
        return True
    rows = [line.rstrip("\r\n").split("\t") for line in lines if line.strip()]
    marked = [cell for cells in rows for cell in cells if '"' in cell]
    return bool(marked) and (spreadsheet_quoted(marked) or len({*map(len, rows)}) > 1)


def _sample(head: Sequence[str], delimiter: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(BothwaysError):  # The sample may end inside a cell, or the delimiter be wrong.
        for row in _rows(head, delimiter, _is_quoted(head, delimiter), ""):
            rows.append(row)
    return rows


def _regular_rows(rows: Sequence[Row]) -> int:
    widths = Counter(len(cells) for _, cells in rows).most_common(1)
    return widths[0][1] if widths and widths[0][0] > 1 else 0


def _could_name(rows: Sequence[Row]) -> bool:
    """Whether the first row is short words that do not come again as labels would."""
    first, rest = rows[0][1], [cells for _, cells in rows[1:] if cells != rows[0][1]]
    return not any(
        words_in([cell]) > _LONGEST_NAME_WORDS
        or NUMBER.fullmatch(cell.strip())
        or any(cells[column : column + 1] == [cell] for cells in rest)
        for column, cell in enumerate(first)
        if cell
    )


def _unusual_header(rows: Sequence[Row]) -> bool:
    """Names that we do not know still stand out above prose, numbers or a few classes."""
    if len(rows) < 2 or not _could_name(rows):
        return False
    columns = zip(*(cells for _, cells in rows), strict=False)
    return any(
        words_in([name]) < 2 <= words_in(cells)
        or all(map(NUMBER.fullmatch, cells))
        or 2 * len(set(cells)) <= len(cells)
        for name, *cells in columns
    )


def _rows(lines: Iterable[str], delimiter: str, quoted: bool, source: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, quotechar='"' if quoted else None, strict=True)
    number = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise BothwaysError(
            f"{source}, line {number}: {error}. Check its quotation marks, or use JSON Lines."
        ) from error
