"""A forward LM with its tokenizer. A frozen one is loaded once, however many taggers use it."""

from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakValueDictionary

import torch
from torch import nn

from bothways.errors import BothwaysError
from bothways.lm import llama
from bothways.lm.adapters import Adaptation, adapt
from bothways.lm.decoder import Decoder
from bothways.lm.encoder import Encoder
from bothways.lm.hardware import Hardware
from bothways.lm.sources import ModelSource
from bothways.lm.stack import Stack, is_encoder
from bothways.lm.subwords import Subwords


@dataclass(frozen=True, eq=False)
class Backbone:
    """Equal only to itself."""

    source: ModelSource
    hardware: Hardware
    subwords: Subwords
    model: Stack | llama.Llama
    adaptation: Adaptation | None = None

    @property
    def is_encoder(self) -> bool:
        """Whether the model reads both ways."""
        return isinstance(self.model, Encoder)

    @property
    def trained(self) -> dict[str, nn.Parameter]:
        """What tuning changes, by name. A frozen model has none."""
        return self.model.trained if isinstance(self.model, Stack) else {}

    def adapted(self, adaptation: Adaptation, depth: int) -> "Backbone":
        """A copy of its own, whose first `depth` layers can be tuned."""
        wanted = adaptation.attention
        if wanted == "causal" and self.is_encoder:
            raise BothwaysError(
                f"{self.source.id} is an encoder, which reads both ways. Leave out --attention."
            )
        exact = self.hardware
        if adaptation.kind == "full":  # Rounding would take more than tuning gives.
            exact = replace(exact, dtype=torch.float32)
        model = _general(self.source, exact, self.subwords, self.is_encoder)
        adapt(model, adaptation, depth)
        model.hardware = self.hardware
        lifted = wanted != "causal" and isinstance(model, Decoder) and model.lift_causal_mask(depth)
        if wanted == "bidirectional" and not (lifted or self.is_encoder):
            raise BothwaysError(
                f"The causal mask of {self.source.id} cannot be lifted. Use --attention causal."
            )
        attention = "bidirectional" if lifted or self.is_encoder else "causal"
        return replace(self, model=model, adaptation=replace(adaptation, attention=attention))


_in_use: WeakValueDictionary[object, Backbone] = WeakValueDictionary()


def load_backbone(source: ModelSource, hardware: Hardware) -> Backbone:
    """The frozen model on its fastest path."""
    # A folder's files, unlike a commit's, may be replaced while an older tagger is still open.
    files = [] if source.revision else sorted(Path(source.id).glob("*.*"))
    key = (source, hardware, *(file.stat().st_mtime_ns for file in files))
    if backbone := _in_use.get(key):
        return backbone
    fast = llama.fits(source, hardware)
    encoder = not fast and is_encoder(source)
    subwords = Subwords(source, encoder=encoder)
    model = llama.Llama(source, hardware) if fast else _general(source, hardware, subwords, encoder)
    if len(model.embeddings) < subwords.size:
        raise BothwaysError(
            f"{source.id} has {len(model.embeddings):,} embeddings, and its tokenizer "
            f"{subwords.size:,} tokens. Save the model's own tokenizer beside it."
        )
    backbone = _in_use[key] = Backbone(source, hardware, subwords, model)
    return backbone


def _general(source: ModelSource, hardware: Hardware, subwords: Subwords, encoder: bool) -> Stack:
    return Encoder(source, hardware, subwords.separator) if encoder else Decoder(source, hardware)
