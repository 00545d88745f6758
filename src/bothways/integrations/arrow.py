"""Results as Arrow columns, under one schema for all the files of a job."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from bothways.data.examples import Task
from bothways.data.predictions import Prediction
from bothways.data.records import Rejected
from bothways.data.results import Fields, found_in, json_line, spare_name, with_input
from bothways.errors import import_extra
from bothways.reporting import log

pyarrow = import_extra("pyarrow", "parquet")
parquet = import_extra("pyarrow.parquet", "parquet")

_TEXT, _OFFSET, _NUMBER = pyarrow.string(), pyarrow.int64(), pyarrow.float64()
_SPAN = {"start": _OFFSET, "end": _OFFSET, "label": _TEXT, "text": _TEXT, "score": _NUMBER}
_UNFIT = (pyarrow.ArrowException, OverflowError, UnicodeError)


def result_types(task: Task, others: Mapping[str, Task]) -> dict[str, Any]:
    """The columns that models fill, and `error`."""
    shared = pyarrow.struct({name: pyarrow.struct(_types(one)) for name, one in others.items()})
    return _types(task) | ({"with": shared} if others else {}) | {"error": _TEXT}


def _types(task: Task) -> dict[str, Any]:
    if task == "classes":
        return {"label": _TEXT, "score": _NUMBER}
    if task == "regression":
        return {"value": _NUMBER}
    return {"spans": pyarrow.list_(pyarrow.struct(_SPAN))}


class Columns:
    """The types of the input's columns, learned from all of it before any file is written."""

    def __init__(self, results: Mapping[str, Any]) -> None:
        self._results = results
        self._types: dict[str, Any] = {}
        self._as_json: set[str] = set()

    def learn(self, records: Sequence[Fields], parquet_file: Path | None) -> None:
        """Widen the types to hold these records. A Parquet file says what its own are."""
        stated = {f.name: f.type for f in parquet.read_schema(parquet_file)} if parquet_file else {}
        stated.pop("text", None)  # Ours stands there, which is always a string.
        for name in dict.fromkeys(name for record in records for name in record):
            try:
                kind = stated.get(name) or pyarrow.array([r.get(name) for r in records]).type
                known = self._types.setdefault(name, kind)
                both = [pyarrow.schema({name: one}) for one in (known, kind)]
                self._types[name] = pyarrow.unify_schemas(both, promote_options="permissive")[
                    0
                ].type
            except _UNFIT:
                self._as_json.add(name)

    def settle(self) -> None:
        """End the learning."""
        self._as_json |= {name for name, kind in self._types.items() if not _is_writable(kind)}
        for name in sorted(self._as_json):
            log.warning("No Parquet type holds all the values of %s, so it is JSON text.", name)
            self._types[name] = _TEXT

    def write(self, results: Sequence[Prediction | Rejected], path: Path) -> None:
        """One Parquet file. A rejected record keeps the values that fit their columns."""
        records = [
            self._fitting(one.fields) if isinstance(one, Rejected) else with_input(one, {})
            for one in results
        ]
        columns: dict[str, Any] = {}
        for name, kind in self._types.items():
            cells = [record.get(name) for record in records]
            if name in self._as_json:
                cells = [None if cell is None else _storable(json_line(cell)) for cell in cells]
            free = spare_name(name, self._types) if name in self._results else name
            columns[free] = pyarrow.array(cells, kind)
        found = [
            {"error": _storable(one.error)} if isinstance(one, Rejected) else found_in(one)
            for one in results
        ]
        for name, kind in self._results.items():
            columns[name] = pyarrow.array([one.get(name) for one in found], kind)
        parquet.write_table(pyarrow.table(columns), path)

    def _fitting(self, fields: Fields) -> Fields:
        names: Collection[str] = fields.keys() & self._types.keys()
        return {
            n: fields[n] for n in names if n in self._as_json or _fits(fields[n], self._types[n])
        }


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _fits(value: Any, kind: Any) -> bool:
    try:
        return bool(pyarrow.array([value], kind).to_pylist() == [value])
    except _UNFIT:
        return False


def _is_writable(kind: Any) -> bool:
    """Parquet has no type for an object that is always empty."""
    try:
        parquet.write_table(
            pyarrow.schema({"column": kind}).empty_table(), pyarrow.BufferOutputStream()
        )
    except _UNFIT:
        return False
    return True
