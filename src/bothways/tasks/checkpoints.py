"""A tuning run's state on disk, so that it goes on after a kill."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bothways.errors import BothwaysError
from bothways.folders import (
    CHECKPOINT,
    check_destination,
    is_saved_folder,
    read_manifest,
    recover,
    write_folder,
)
from bothways.lm.weights import fill_tensors, load_tensors, save_tensors
from bothways.reporting import log

SECONDS_BETWEEN = 60.0

_STATE = "state.safetensors"
_GREATEST_SHARE = 0.05
"""Of the run's time, for writing checkpoints."""


class Checkpoint:
    """`run` stands for the data and the settings. `notes` is JSON that is kept with the state."""

    def __init__(self, folder: Path, run: str, *, resume: bool) -> None:
        self._folder, self._run, self._due = folder, run, 0.0
        self.notes: dict[str, Any] = {}
        self.earlier_seconds, self._started = 0.0, 0.0
        recover(folder)
        check_destination(folder, CHECKPOINT)
        if not is_saved_folder(folder):
            if resume:
                log.info("%s has no checkpoint, so training starts from the beginning.", folder)
            return
        if not resume:
            raise BothwaysError(f"{folder} holds an unfinished run. Pass --resume, or delete it.")
        with read_manifest(folder, CHECKPOINT) as saved:
            if saved["run"] != run:
                raise BothwaysError(
                    f"--resume needs the data and options of the run in {folder}. To start "
                    "again, delete that folder."
                )

    def restore(self, state: Sequence[Tensor]) -> int:
        """Fill `state` if there is a checkpoint, and give the number of steps that are done."""
        self._started = time.monotonic()
        self._due = self._started + SECONDS_BETWEEN
        if not is_saved_folder(self._folder):
            return 0
        with read_manifest(self._folder, CHECKPOINT) as saved:
            tensors, path = _named(state), self._folder / _STATE
            fill_tensors(tensors, load_tensors(path), path)
            torch.set_rng_state(tensors["random"])
            self.notes, self.earlier_seconds = saved["notes"], saved["seconds"]
            log.info("Resuming after %s steps.", f"{saved['step']:,}")
            return int(saved["step"])

    def keep(self, state: Sequence[Tensor], step: int) -> None:
        """Write the state, if it is time to."""
        started = time.monotonic()
        if started >= self._due:
            spent = self.earlier_seconds + started - self._started
            fields = {"run": self._run, "step": step, "seconds": spent, "notes": self.notes}
            with write_folder(self._folder, CHECKPOINT, fields) as staged:
                save_tensors(_named(state), staged / _STATE)
            seconds = time.monotonic() - started
            self._due = started + max(SECONDS_BETWEEN, seconds / _GREATEST_SHARE)

    def remove(self) -> None:
        """Delete the folder."""
        if is_saved_folder(self._folder):
            check_destination(self._folder, CHECKPOINT)
            shutil.rmtree(self._folder)


def _named(state: Sequence[Tensor]) -> dict[str, Tensor]:
    return {str(n): tensor for n, tensor in enumerate(state)} | {"random": torch.get_rng_state()}
