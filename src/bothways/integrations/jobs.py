"""A job's two steps: reading a shard in parts, and tagging a part into a file of its own.

A part's file has a fixed name and appears whole, so doing a part twice does no harm.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from bothways.data.files import write_whole, written_whole
from bothways.data.predictions import Prediction
from bothways.data.records import Rejected
from bothways.data.results import (
    Fields,
    beside_input,
    json_line,
    nothing_found,
    record_of,
    spare_name,
)
from bothways.integrations.parts import Item, Source, in_parts

if TYPE_CHECKING:  # Only Parquet output needs Arrow, and a process that reads needs no torch.
    from bothways.integrations.arrow import Columns
    from bothways.integrations.batches import BatchTagger


@dataclass(frozen=True)
class Part:
    """`items` is empty if an earlier run has written `file`."""

    file: Path
    records: int
    items: list[Item]


@dataclass(frozen=True)
class Outcome:
    """Of one part."""

    records: int
    was_done: bool
    rejections: list[str]


@dataclass(frozen=True)
class Job:
    """All that a worker needs but the model. The output is Parquet if there are `columns`."""

    source: Source
    shards: list[list[Path]]
    part_size: int
    out: Path
    columns: "Columns | None"

    def parts(self, shard: int) -> Iterator[Part]:
        """Their files' names sort in the order of the input."""
        items = chain.from_iterable(map(self.source.items, self.shards[shard]))
        for number, part in enumerate(in_parts(items, self.part_size)):
            ending = "parquet" if self.columns else "jsonl"
            file = self.out / f"part-{shard:06}-{number:06}.{ending}"
            yield Part(file, len(part), [] if file.exists() else part)

    def do(self, part: Part, tagger: "BatchTagger") -> Outcome:
        """Tag a part, and write its file."""
        if not part.items:
            return Outcome(part.records, True, [])
        results = tagger.tag(part.items)
        if self.columns:
            with written_whole(part.file) as unfinished:
                self.columns.write(results, unfinished)
        else:
            blank = nothing_found(tagger.tagger.task)
            write_whole(part.file, "".join(f"{json_line(_record(r, blank))}\n" for r in results))
        rejections = [str(one) for one in results if isinstance(one, Rejected)]
        return Outcome(part.records, False, rejections)


def _record(result: Prediction | Rejected, blank: Fields) -> Fields:
    """No field of the input may pass for a result, or for an error."""
    if isinstance(result, Rejected):
        return beside_input(result.fields, blank | {"error": result.error})
    record = record_of(result)
    if record.get("error") is not None:
        record[spare_name("error", record)] = record.pop("error")
    return record
