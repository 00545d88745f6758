"""A job's input, in parts that are the same on every reading. A bad record keeps its place."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bothways.data.examples import Task
from bothways.data.files import check_text
from bothways.data.inputs import Input, file_inputs
from bothways.data.records import Reading, ReadOptions, Rejected
from bothways.data.results import json_line
from bothways.errors import BothwaysError

Item = Input | Rejected

_USUAL_PARTS = 256
_LEAST_PART, _GREATEST_PART = 20_000, 5_000_000
_RECORD_OVERHEAD = 20
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Source:
    """How the files are read. `whole_characters` rejects what only JSON can hold."""

    options: ReadOptions
    task: Task
    documents: bool
    whole_characters: bool

    def items(self, path: Path) -> Iterator[Item]:
        """Every record of a file, in order."""
        rejected: list[Rejected] = []
        reading = Reading(self.options, needs_labels=False, task=self.task, rejected=rejected)
        for one in file_inputs(path, reading, documents=self.documents):
            yield from rejected
            rejected.clear()
            yield self._checked(one)
        yield from rejected

    def _checked(self, one: Input) -> Item:
        content = json_line(one.fields) if one.fields else one.text
        try:
            check_text(content, one.where, self.options.encoding)
        except BothwaysError as error:
            return Rejected(str(error), one.fields)
        if self.whole_characters and _HALF_CHARACTER.search(content):
            message = "half of a character, which Parquet cannot hold. Mend it, or write jsonl."
            return Rejected(f"{one.where}: {message}", one.fields)
        return one


def size_of(item: Item) -> int:
    """Roughly, the characters that it holds."""
    text = len(item.text) if isinstance(item, Input) else 0
    return max(text, len(str(item.fields))) + _RECORD_OVERHEAD


def part_size(total: int) -> int:
    """Small enough to share out evenly and to repeat after a kill; large enough to batch well."""
    return min(max(total // _USUAL_PARTS, _LEAST_PART), _GREATEST_PART)


def in_shards(files: Sequence[Path], sizes: Sequence[int], size: int) -> list[list[Path]]:
    """Runs of files that each fill a part at least, and can be read apart from the others."""
    shards: list[list[Path]] = []
    filled = size
    for file, characters in zip(files, sizes, strict=True):
        if filled >= size:
            shards.append([])
            filled = 0
        shards[-1].append(file)
        filled += characters
    return shards


def in_parts(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Runs of about `size` characters."""
    part: list[Item] = []
    filled = 0
    for item in items:
        part.append(item)
        filled += size_of(item)
        if filled >= size:
            yield part
            part, filled = [], 0
    if part:
        yield part
