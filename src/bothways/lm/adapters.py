"""The ways to make a model trainable: a prefix, LoRA, or all of its weights."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import nn

from bothways import defaults
from bothways.errors import BothwaysError, require_choice
from bothways.lm.stack import Stack

_ATTENTION = re.compile("attn|attention", re.IGNORECASE)
_GREATEST_RANK = 4096


@dataclass(frozen=True)
class Adaptation:
    """`rank`, `alpha` and `target_modules` are LoRA's, and `prefix_length` is the prefix's.

    `attention` is a decoder's. A saved adapter that does not name it is causal.
    """

    kind: str
    rank: int = defaults.LORA_RANK
    alpha: float = 2.0 * defaults.LORA_RANK
    target_modules: Sequence[str] = ()
    prefix_length: int = defaults.PREFIX_LENGTH
    attention: str = "causal"

    @classmethod
    def of_options(
        cls,
        adapt: str,
        rank: int | None = None,
        alpha: float | None = None,
        target_modules: str | Sequence[str] | None = None,
        prefix_length: int | None = None,
        attention: str = "auto",
    ) -> "Adaptation | None":
        """None for `frozen`. An option that would do nothing is refused."""
        require_choice("--adapt", adapt, defaults.ADAPTATIONS)
        require_choice("--attention", attention, defaults.ATTENTIONS)
        if adapt == "frozen" and attention != "auto":
            raise BothwaysError("--attention needs --adapt prefix, lora or full.")
        if adapt != "lora" and (rank, alpha, target_modules) != (None, None, None):
            raise BothwaysError("--rank, --alpha and --target-modules need --adapt lora.")
        if adapt != "prefix" and prefix_length is not None:
            raise BothwaysError("--prefix-length needs --adapt prefix.")
        rank = defaults.LORA_RANK if rank is None else rank
        alpha = 2.0 * rank if alpha is None else alpha
        length = defaults.PREFIX_LENGTH if prefix_length is None else prefix_length
        if not (1 <= rank <= _GREATEST_RANK and 0 < alpha < math.inf and length >= 1):
            raise BothwaysError(
                f"--rank must be from 1 to {_GREATEST_RANK}; --alpha and --prefix-length, over 0."
            )
        names = target_modules.split(",") if isinstance(target_modules, str) else target_modules
        targets = tuple(name.strip() for name in names or [defaults.LORA_TARGETS])
        return None if adapt == "frozen" else cls(adapt, rank, alpha, targets, length, attention)


def adapt(stack: Stack, adaptation: Adaptation, depth: int) -> None:
    """Fill `stack.trained` for the first `depth` layers. No gradient could reach the rest."""
    if stack.hardware.device.type == "cpu":
        stack.use_attention("eager")  # The fused kernel's gradient is several times as slow there.
    if adaptation.kind == "prefix":
        from bothways.lm.prefix import add_prefix  # It imports transformers, which takes seconds.

        add_prefix(stack, adaptation.prefix_length, depth)
    elif adaptation.kind == "lora":
        _add_lora(stack, adaptation, depth)
    else:
        _unfreeze(stack, depth)
    stack.trained = {n: one for n, one in stack.module.named_parameters() if one.requires_grad}
    for parameter in stack.trained.values():
        parameter.data = parameter.data.float()


def _add_lora(stack: Stack, adaptation: Adaptation, depth: int) -> None:
    import peft
    from transformers.pytorch_utils import Conv1D

    used = set(stack.blocks[:depth].modules())
    matrices = {
        name: module
        for name, module in stack.module.named_modules()
        if module in used and isinstance(module, nn.Linear | Conv1D)
    }
    groups = {"all-linear": [*matrices], "attention": [*filter(_ATTENTION.search, matrices)]}
    chosen: list[str] = []
    # A saved adapter that names no matrices has those of attention.
    for target in adaptation.target_modules or ["attention"]:
        matching = groups.get(target) or [n for n in matrices if n.endswith(f".{target}")]
        if not matching:
            names = dict.fromkeys(re.split(r"\.\d+\.", name)[-1] for name in matrices)
            choices = ", ".join([*groups, *names])
            raise BothwaysError(f"--target-modules has {target!r}, and must be among: {choices}.")
        chosen += matching
    config = peft.LoraConfig(
        r=adaptation.rank,
        lora_alpha=adaptation.alpha,  # type: ignore[arg-type,unused-ignore]
        target_modules=chosen,
        fan_in_fan_out=isinstance(matrices[chosen[0]], Conv1D),
    )
    try:
        peft.inject_adapter_in_model(config, stack.module)
    except ValueError as error:
        raise BothwaysError(f"{error} Choose other --target-modules.") from error
    stack.module.eval()


@torch.enable_grad()
def _unfreeze(stack: Stack, depth: int) -> None:
    """The used layers, and whatever else a gradient reaches, such as the embeddings."""
    stack.module.requires_grad_(True)
    stack.hidden_states(torch.tensor([[1, 2]]), [depth])[0].sum().backward()  # type: ignore[no-untyped-call,unused-ignore]
    for parameter in stack.module.parameters():
        parameter.requires_grad_(parameter.grad is not None)
        parameter.grad = None
    stack.blocks[:depth].requires_grad_(True)
