"""Any transformers decoder."""

from typing import Any

import torch
from torch import Tensor

from bothways.errors import BothwaysError
from bothways.lm.batching import PADDING
from bothways.lm.hardware import Hardware
from bothways.lm.sources import ModelSource
from bothways.lm.stack import Stack, is_encoder, load_module

_OVER_ROUNDING = 4
"""How many times greater than rounding's effect a change of state must be, to count as one."""


class Decoder(Stack):
    """A decoder without its LM head."""

    def __init__(self, source: ModelSource, hardware: Hardware) -> None:
        super().__init__(load_decoder(source, hardware, "AutoModel"), source, hardware)
        self._bidirectional = False

    def inputs(self, ids: Tensor) -> dict[str, Any]:
        """Padding comes after every real token, so a causal model needs no mask."""
        inputs = {"input_ids": ids.clamp(min=0), "use_cache": False}
        if self._bidirectional:
            unseen = (ids == PADDING)[:, None, None, :].repeat(1, 1, ids.shape[1], 1)
            # Heads rest their attention on the start token, and expect its state never to change.
            unseen[:, :, 0, 1:] = True
            lowest = torch.finfo(self.hardware.dtype).min
            inputs["attention_mask"] = unseen.to(self.hardware.dtype) * lowest
        return inputs

    @torch.no_grad()
    def lift_causal_mask(self, depth: int) -> bool:
        """Let each token see those after it. False, with no change, if the model does not allow it.

        Some models ignore a mask of ours, and some derive positions from it, so it is tried out:
        a token must notice a word after it, and must not notice padding.
        """
        ids = torch.tensor([[0, 1, PADDING], [0, 1, 2]])
        (causal,) = self.hidden_states(ids, [depth])
        self._bidirectional = True
        try:
            (lifted,) = self.hidden_states(ids, [depth])
            by_padding, by_word = (lifted - causal)[:, 1].float().norm(dim=1).tolist()
            self._bidirectional = by_word > _OVER_ROUNDING * by_padding
        except (RuntimeError, ValueError, IndexError):
            self._bidirectional = False
        return self._bidirectional


def load_decoder(source: ModelSource, hardware: Hardware, auto_class: str) -> Any:
    """The frozen module that one of transformers' `AutoModel` classes gives."""
    if is_encoder(source):
        raise BothwaysError(
            f"{source.id} is a {source.settings()['model_type']} model, not a decoder. Choose a "
            "causal LM, such as HuggingFaceTB/SmolLM2-135M."
        )
    return load_module(source, hardware, auto_class)
