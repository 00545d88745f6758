"""Any transformers model that is a stack of layers: the general path."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from bothways.errors import BothwaysError
from bothways.lm.batching import LONGEST_WINDOW, PADDING
from bothways.lm.hardware import Hardware
from bothways.lm.sources import ModelSource

_REQUEST: ContextVar[tuple[Sequence[int], dict[int, Tensor]]] = ContextVar("request")
"""The layers that this thread wants, and their states so far. All threads share the hooks."""


class _DeepEnough(Exception):  # noqa: N818 (a signal, not an error)
    """Ends a forward pass once the deepest wanted layer has run."""


class Stack:
    """A model without its head. `trained` holds what an adapter has made trainable, by name."""

    def __init__(self, module: Any, source: ModelSource, hardware: Hardware) -> None:
        self.module, self.hardware = module, hardware
        config = module.config.get_text_config()
        self.depth: int = config.num_hidden_layers
        self.width: int = config.hidden_size
        self.positions: int = getattr(config, "max_position_embeddings", None) or LONGEST_WINDOW
        self.trained: dict[str, nn.Parameter] = {}
        self.blocks = _find_blocks(module, self.depth, source)
        for layer, block in enumerate(self.blocks):
            block.register_forward_pre_hook(partial(_record, layer), with_kwargs=True)

    @property
    def context(self) -> int:
        """The most tokens that are read at once."""
        return min(self.positions, LONGEST_WINDOW)

    @property
    def embeddings(self) -> Tensor:
        """The (vocabulary, width) table of input embeddings."""
        weight: Tensor = self.module.get_input_embeddings().weight
        return weight

    def use_attention(self, name: str) -> None:
        """Switch to one of the attention functions that transformers knows."""
        for module in self.module.modules():
            if hasattr(module, "config"):
                module.config._attn_implementation = name

    def inputs(self, ids: Tensor) -> dict[str, Any]:
        """The module's arguments for (batch, tokens) padded ids."""
        raise NotImplementedError

    def hidden_states(self, ids: Tensor, layers: Sequence[int]) -> list[Tensor]:
        """transformers' `hidden_states[layer]` for each of `layers`, running no deeper block."""
        states: dict[int, Tensor] = {}
        tokens = ids.shape[1]
        # In bfloat16, oneDNN compiles kernels for each new shape, so only a few lengths may occur.
        if self.hardware.dtype == torch.bfloat16:
            spare = max(min(-tokens % (4 if tokens < 64 else 16), self.context - tokens), 0)
            ids = nn.functional.pad(ids, (0, spare), value=PADDING)
        request = _REQUEST.set((layers, states))
        # Trained weights are kept in float32, whatever precision they multiply at.
        precision: AbstractContextManager[Any] = (
            self.hardware.autocast() if self.trained else nullcontext()
        )
        try:
            with precision:
                output = self.module(**self.inputs(ids.to(self.hardware.device)))
            states[self.depth] = output.last_hidden_state
        except _DeepEnough:
            pass
        finally:
            _REQUEST.reset(request)
        return [states[layer][:, :tokens].to(self.hardware.dtype) for layer in layers]


def _record(layer: int, block: nn.Module, args: Any, kwargs: Any) -> None:
    layers, states = _REQUEST.get(((), {}))
    if layer in layers:
        states[layer] = args[0] if args else kwargs["hidden_states"]
        if layer == max(layers):
            raise _DeepEnough


def is_encoder(source: ModelSource) -> bool:
    """Whether the model, or the half of it that is used, reads both ways."""
    with source.through_transformers() as (transformers, options):
        config = transformers.AutoConfig.from_pretrained(source.id, **options)
    masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    return bool(config.is_encoder_decoder or masked or config.model_type.endswith("t5"))


def load_module(
    source: ModelSource, hardware: Hardware, auto_class: str, unused: tuple[str, ...] = ()
) -> Any:
    """The frozen module that an `AutoModel` class gives. Only the `unused` parts may be missing."""
    with source.through_transformers() as (transformers, options):
        module, report = getattr(transformers, auto_class).from_pretrained(
            source.id, dtype=hardware.dtype, output_loading_info=True, **options
        )
    if missing := [name for name in report["missing_keys"] if not name.startswith(unused)]:
        raise BothwaysError(f"{source.id} lacks the tensor {min(missing)}.")
    return module.to(hardware.device).eval().requires_grad_(False)


def _find_blocks(module: nn.Module, depth: int, source: ModelSource) -> nn.ModuleList:
    for child in module.modules():
        if isinstance(child, nn.ModuleList) and len(child) == depth:
            return child
    raise BothwaysError(f"{source.id} has no stack of {depth} layers to read states from.")
