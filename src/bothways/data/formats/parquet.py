"""A Parquet file as a stream of records."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from bothways.data import files
from bothways.data.formats.objects import read_object
from bothways.data.records import Reading, ReadOptions, Record
from bothways.errors import BothwaysError, import_extra

_ROWS_AT_ONCE = 1024
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def is_parquet(path: Path, options: ReadOptions) -> bool:
    """By the option, or else by the file's ending."""
    kind = options.input_format
    return kind == "parquet" or (kind == "auto" and files.suffix(path) in (".parquet", ".pq"))


def read_parquet(path: Path, reading: Reading) -> Iterator[Record]:
    """Each row is read as the JSON object with the same fields would be."""
    arrow, parquet = (import_extra(name, "parquet") for name in ("pyarrow", "pyarrow.parquet"))
    partition = _partition(path)
    try:
        with parquet.ParquetFile(path) as file:
            rows = (row for batch in file.iter_batches(_ROWS_AT_ONCE) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                fields = row | {name: value for name, value in partition.items() if name not in row}
                yield from read_object(fields, Record(str(path), number, "row"), "parquet", reading)
    except (arrow.ArrowException, OSError, UnicodeError) as error:
        raise BothwaysError(
            f"Cannot read {files.source_name(path)} as Parquet ({error}). Copy or write it again."
        ) from error


def without_markers(paths: list[Path]) -> list[Path]:
    """Spark and its like leave files such as _SUCCESS in and above their folders of Parquet."""
    folders = {folder for path in paths if path.suffix == ".parquet" for folder in path.parents}
    return [p for p in paths if p.suffix or not (p.name.startswith("_") and p.parent in folders)]


def _partition(path: Path) -> dict[str, str | None]:
    """The columns that a partitioned table keeps in the names of its folders, as in lang=en."""
    pairs = (folder.split("=", 1) for folder in path.parent.parts if "=" in folder)
    return {name: None if value == _NO_VALUE else unquote(value) for name, value in pairs}
