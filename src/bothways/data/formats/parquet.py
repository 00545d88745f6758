"""A Parquet file as a stream of records."""

from collections.abc import Iterator
from pathlib import Path

from bothways.data import files
from bothways.data.formats.objects import read_object
from bothways.data.records import Reading, ReadOptions, Record
from bothways.errors import BothwaysError, import_extra

_ROWS_AT_ONCE = 1024


def is_parquet(path: Path, options: ReadOptions) -> bool:
    """By the option, or else by the file's ending."""
    kind = options.input_format
    return kind == "parquet" or (kind == "auto" and files.suffix(path) in (".parquet", ".pq"))


def read_parquet(path: Path, reading: Reading) -> Iterator[Record]:
    """Each row is read as the JSON object with the same fields would be."""
    arrow, parquet = (import_extra(name, "parquet") for name in ("pyarrow", "pyarrow.parquet"))
    try:
        with parquet.ParquetFile(path) as file:
            rows = (row for batch in file.iter_batches(_ROWS_AT_ONCE) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield from read_object(row, Record(str(path), number, "row"), "parquet", reading)
    except (arrow.ArrowException, OSError, UnicodeError) as error:
        raise BothwaysError(
            f"Cannot read {files.source_name(path)} as Parquet ({error}). Copy or write it again."
        ) from error
