"""A tagger as a function of batches of columns, which no bad record can stop."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from bothways.data.examples import Task
from bothways.data.files import PathLike
from bothways.data.inputs import Input, as_input
from bothways.data.predictions import Prediction
from bothways.data.records import Rejected, shorten
from bothways.data.results import found_in, spare_name
from bothways.errors import BothwaysError
from bothways.reporting import log
from bothways.tasks.tagger import load


class BatchTagger:
    """For Ray Data's `map_batches`, which makes one in each worker, and so loads the model once.

    A batch is a dict of columns, a DataFrame or an Arrow table. It comes back with `spans` (or
    `label` and `score`, or `value`) and `error`. `others` are further models for the same pass.
    """

    def __init__(
        self,
        model: PathLike,
        *,
        text_column: str | Sequence[str] = "text",
        min_score: float = 0.0,
        others: Mapping[str, PathLike] | None = None,
        device: str = "auto",
        dtype: str = "auto",
    ) -> None:
        _keep_to_assigned_cores()
        self.tagger = load(model, device=device, dtype=dtype)
        self._others = {n: load(m, device=device, dtype=dtype) for n, m in (others or {}).items()}
        self._columns = [text_column] if isinstance(text_column, str) else list(text_column)
        self._min_score = min_score
        self.tagger.stream([], min_score=min_score, others=self._others)  # It checks the options.

    @property
    def other_tasks(self) -> dict[str, Task]:
        """The task of each further model."""
        return {name: other.task for name, other in self._others.items()}

    def __call__(self, batch: Any) -> Any:
        """An Arrow table for a table, and otherwise a dict of columns."""
        from bothways.integrations.arrow import pyarrow, result_types  # An optional extra.

        is_table = isinstance(batch, pyarrow.Table | pyarrow.RecordBatch)
        columns = {name: batch[name] for name in (batch.column_names if is_table else batch)}
        results = self.tag(self._inputs(columns))
        found = []
        for row, result in enumerate(results):
            if isinstance(result, Rejected):
                ids = {name: _cells(column, row)[0] for name, column in columns.items()}
                log.warning("Not tagged: %s", Rejected(result.error, ids))
            found.append(
                {"error": result.error} if isinstance(result, Rejected) else found_in(result)
            )
        for name, kind in result_types(self.tagger.task, self.other_tasks).items():
            if name in columns:
                columns[spare_name(name, columns)] = columns.pop(name)
            columns[name] = pyarrow.array([one.get(name) for one in found], kind)
        return pyarrow.table(columns) if is_table else columns

    def tag(self, items: Sequence[Input | Rejected]) -> list[Prediction | Rejected]:
        """One result for each item, in order."""
        inputs = [one for one in items if isinstance(one, Input)]
        results = iter(self._tag_or_halve(inputs))
        return [next(results) if isinstance(one, Input) else one for one in items]

    def _tag_or_halve(self, inputs: list[Input]) -> list[Prediction | Rejected]:
        try:
            return [*self.tagger.stream(inputs, min_score=self._min_score, others=self._others)]
        except BothwaysError as error:
            if len(inputs) == 1:
                return [Rejected(str(error), inputs[0].fields)]
        half = len(inputs) // 2
        return self._tag_or_halve(inputs[:half]) + self._tag_or_halve(inputs[half:])

    def _inputs(self, columns: Mapping[str, Any]) -> list[Input | Rejected]:
        wanted = 1 + self.tagger.reads_pairs
        if len(self._columns) != wanted or not set(self._columns) <= columns.keys():
            which = "two, as the model reads pairs," if wanted == 2 else "one"
            raise BothwaysError(
                f"text_column is {self._columns}, and must name {which} of the batch's columns: "
                f"{', '.join(columns)}."
            )
        rows = zip(*(_cells(columns[name]) for name in self._columns), strict=True)
        return [self._input(row) for row in rows]

    def _input(self, cells: tuple[Any, ...]) -> Input | Rejected:
        item = cells if cells[1:] else cells[0]
        try:
            return as_input(item, pairs=self.tagger.reads_pairs)
        except BothwaysError:
            return Rejected(f"its {' or '.join(self._columns)} is {shorten(item)}, not a text.")


def _cells(column: Any, only: int | None = None) -> list[Any]:
    """Python's own values, from a list or from a column of Arrow, NumPy or pandas."""
    column = column if only is None else column[only : only + 1]
    cells = column.to_pylist() if hasattr(column, "to_pylist") else column
    return [cell.tolist() if hasattr(cell, "tolist") else cell for cell in cells]


def _keep_to_assigned_cores() -> None:
    """Ray counts a worker's CPUs, but leaves it free to start a thread on every core."""
    ray = sys.modules.get("ray")
    if ray and ray.is_initialized() and (context := ray.get_runtime_context()).get_actor_id():
        torch.set_num_threads(max(int(context.get_assigned_resources().get("CPU", 1)), 1))
