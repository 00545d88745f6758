"""The processes of one `accelerate launch`, which train one model together."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, distributed

from bothways.lm.hardware import choose_hardware
from bothways.reporting import log

_Item = TypeVar("_Item")
_LAUNCHED_BY = ("LOCAL_RANK", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE")


@dataclass(frozen=True)
class Team:
    """This process's place. Every process must call the methods in the same order."""

    device: str = "auto"
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the one process that writes and reports."""
        return self.rank == 0

    def share(self, items: Sequence[_Item]) -> Sequence[_Item]:
        """This process's part of a batch. It may be empty."""
        return items[self.rank :: self.size]

    def add_gradients(self, parameters: Sequence[Tensor]) -> None:
        """Give each parameter the sum of its gradients in all the processes."""
        if self.size > 1:
            own = [torch.zeros_like(one) if one.grad is None else one.grad for one in parameters]
            total = torch.cat([gradient.flatten() for gradient in own])
            distributed.all_reduce(total)
            parts = total.split([parameter.numel() for parameter in parameters])
            for parameter, part in zip(parameters, parts, strict=True):
                parameter.grad = part.view_as(parameter)

    def copy_from_leader(self, tensors: Sequence[Tensor]) -> None:
        """Overwrite these with the leader's."""
        for tensor in tensors if self.size > 1 else ():
            distributed.broadcast(tensor.detach(), src=0)

    def leaders(self, number: float) -> float:
        """The leader's value of something that differs, such as the time."""
        if self.size == 1:
            return number
        tensor = torch.tensor(number, dtype=torch.float64, device=self.device)
        self.copy_from_leader([tensor])
        return float(tensor)

    def wait(self) -> None:
        """Go on only when all have come this far."""
        if self.size > 1:
            distributed.barrier()


ALONE = Team()


def join_team(device: str) -> Team:
    """The launch that this process is part of, if any. Only its leader gives notices."""
    if "ACCELERATE_MIXED_PRECISION" not in os.environ:  # Every launch sets it.
        return Team(device)
    if not any(name in os.environ for name in _LAUNCHED_BY):
        log.warning("accelerate has started one process. For more, even on CPUs, add --multi_gpu.")
        return Team(device)
    from accelerate import PartialState  # It takes a second to import.

    state = PartialState(cpu=choose_hardware(device).device.type != "cuda")
    if not state.is_main_process:
        log.setLevel(logging.ERROR)
    log.info("Training in %d processes.", state.num_processes)
    own = "cpu" if state.device.type == "cpu" else str(state.device)
    return Team(own, state.process_index, state.num_processes)
