"""Text on its way to a tagger, from Python or from files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from bothways.data import files
from bothways.data.examples import Example, Task
from bothways.data.files import PathLike
from bothways.data.formats.parquet import without_markers
from bothways.data.records import Reading, ReadOptions, shorten
from bothways.data.segmentation import Offsets, locate_words
from bothways.data.sources import read_file
from bothways.errors import BothwaysError
from bothways.reporting import log

MAX_DOCUMENT_CHARACTERS = 100_000_000

_CHUNK_CHARACTERS = 100_000
_CHUNK_TEXTS = 2000


@dataclass(frozen=True)
class Input:
    """A text to tag. `given_words` is set where it came split into words, which are then kept.

    `origin` names the file and line; `fields` is the JSON record that held the text.
    """

    text: str
    given_words: list[Offsets] | None = field(default=None, repr=False)
    origin: dict[str, str | int] = field(default_factory=dict, repr=False)
    fields: dict[str, Any] = field(default_factory=dict, repr=False)
    pair: str | None = field(default=None, repr=False)

    @classmethod
    def of_example(cls, example: Example) -> "Input":
        """The example without its labels."""
        return cls(example.text, example.words, {"source": example.where}, pair=example.pair)

    @property
    def where(self) -> str:
        """The origin in words."""
        parts = (str(v) if name == "source" else f"{name} {v}" for name, v in self.origin.items())
        return ", ".join(parts)


def as_input(item: str | Sequence[str] | Input, *, pairs: bool = False) -> Input:
    """A text, or one sentence as a list of words or, with `pairs`, two texts."""
    if isinstance(item, Input):
        return item
    if isinstance(item, str):
        return Input(item)
    if not isinstance(item, list | tuple) or not all(isinstance(word, str) for word in item):
        raise BothwaysError(f"Cannot tag {shorten(item)}. Give a string, or a list of words.")
    if pairs and len(item) == 2:
        return Input(item[0], pair=item[1])
    example = Example.from_words(item)
    return Input(example.text, example.words)


def in_chunks(inputs: Iterable[Input]) -> Iterator[list[Input]]:
    """Enough texts at a time to batch well. Those before a bad one come out ahead of its error."""
    chunk: list[Input] = []
    size = 0
    try:
        for one in inputs:
            chunk.append(one)
            size += len(one.text) + len(one.pair or "") + 1
            if size >= _CHUNK_CHARACTERS or len(chunk) >= _CHUNK_TEXTS:
                yield chunk
                chunk, size = [], 0
    except BothwaysError:
        yield chunk
        raise
    yield chunk


def read_inputs(
    paths: PathLike | Iterable[PathLike],
    options: ReadOptions,
    *,
    documents: bool = False,
    task: Task | None = None,
) -> Iterator[Input]:
    """Stream the texts in files. That the files exist is checked at once."""
    return chain.from_iterable(
        file_inputs(path, Reading(options, needs_labels=False, task=task), documents=documents)
        for path in input_files(paths, documents=documents)
    )


def file_inputs(path: Path, reading: Reading, *, documents: bool) -> Iterator[Input]:
    """Each line or record of a file or, with `documents`, all of it."""
    if documents:
        yield _document(path, reading)
    else:
        yield from _records(path, reading)


def input_files(named: PathLike | Iterable[PathLike], *, documents: bool) -> list[Path]:
    """A brat document comes once: through its .ann file or, with `documents`, its .txt file."""
    paths = without_markers(files.list_files(named))
    annotations = {path for path in paths if path.suffix == ".ann"}
    texts = {path.with_suffix(".txt") for path in annotations}
    folders = {path.parent for path in annotations}
    settings = {path for path in paths if path.suffix == ".conf" and path.parent in folders}
    unwanted = settings | (annotations if documents and texts <= set(paths) else texts)
    return [path for path in paths if path not in unwanted]


def _document(path: Path, reading: Reading) -> Input:
    name, lines, size = files.source_name(path), [], 0
    for line in reading.lines(path, MAX_DOCUMENT_CHARACTERS):
        lines.append(line)
        size += len(line)
        if size > MAX_DOCUMENT_CHARACTERS:
            raise BothwaysError(
                f"{name}: longer than {MAX_DOCUMENT_CHARACTERS:,} characters. Split the file, or "
                "leave out --documents."
            )
    return Input("".join(lines), origin={"source": name})


def _records(path: Path, reading: Reading) -> Iterator[Input]:
    for number, record in enumerate(read_file(path, reading)):
        if number == 0 and record.is_row:
            for note in reading.notes:
                log.info("%s", note)
        elif number == 0 and reading.formats.keys() & {"conll", "csv", "tsv"}:
            log.info(
                "%s has a word on each row, in column %s. For prose, pass --input-format text.",
                record.source,
                reading.columns["text"],
            )
        origin: dict[str, str | int] = {"source": record.source}
        if record.unit != "file":
            origin[record.unit] = record.number
        if record.text is None:
            joined = Example.from_words(record.words or [])
            yield Input(joined.text, joined.words, origin, record.fields)
        else:
            words = None if record.words is None else locate_words(record.words, record.text)
            yield Input(record.text, words, origin, record.fields, record.pair)
