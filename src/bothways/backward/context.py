"""Where a tagger's right context comes from: what `--backward` names, and how a tagger keeps it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bothways.backward.saved import BackwardLM
from bothways.errors import BothwaysError
from bothways.folders import is_saved_folder
from bothways.hub import find_folder
from bothways.lm.backbone import Backbone
from bothways.lm.decoder import Decoder
from bothways.lm.sources import ModelSource, locate
from bothways.lm.states import Reader, Tap
from bothways.lm.subwords import Frame, Subwords, has_tokenizer
from bothways.reporting import log

SHIPPED = Path(__file__).parent / "smollm2"

_COPY = "backward"
_SPARE_EMBEDDINGS = 128  # Tables are often padded to a round size.


@dataclass(frozen=True)
class Echo:
    """The forward LM reads each sentence twice, and has seen its end when it starts again."""

    backbone: Backbone

    @property
    def depth(self) -> int:
        """The number of layers."""
        return self.backbone.model.depth

    def reader(self, taps: tuple[Tap, ...], frame: Frame) -> Reader:
        """Reads these states."""
        return Reader(self.backbone.model, self.backbone, "echo", taps, frame)

    def save(self, tagger_folder: Path) -> dict[str, Any]:
        """Write what a tagger must keep, and give the fields that `load_context` needs."""
        return {"kind": "echo"}


@dataclass(frozen=True)
class OwnLM:
    """A backward LM from `backward train`."""

    lm: BackwardLM

    @property
    def depth(self) -> int:
        """The number of layers."""
        return self.lm.network.depth

    def reader(self, taps: tuple[Tap, ...], frame: Frame) -> Reader:
        """Reads these states."""
        return Reader(self.lm.network, self.lm.checksum, "backward", taps, frame)

    def save(self, tagger_folder: Path) -> dict[str, Any]:
        """Write what a tagger must keep, and give the fields that `load_context` needs."""
        self.lm.save(tagger_folder / _COPY)
        return {"kind": "bothways"}


@dataclass(frozen=True)
class TransformersLM:
    """Any causal LM that was trained on reversed token sequences."""

    source: ModelSource
    decoder: Decoder

    @property
    def depth(self) -> int:
        """The number of layers."""
        return self.decoder.depth

    def reader(self, taps: tuple[Tap, ...], frame: Frame) -> Reader:
        """Reads these states."""
        return Reader(self.decoder, self.source, "backward", taps, frame)

    def save(self, tagger_folder: Path) -> dict[str, Any]:
        """Write what a tagger must keep, and give the fields that `load_context` needs."""
        if self.source.revision:
            return {"kind": "hub", "source": asdict(self.source)}
        with self.source.through_transformers():
            self.decoder.module.save_pretrained(tagger_folder / _COPY)
        return {"kind": "transformers"}


RightContext = Echo | OwnLM | TransformersLM


def choose_context(name: str, backbone: Backbone) -> RightContext | None:
    """What `--backward` names, checked against the forward LM's vocabulary."""
    if name == "none" or (name == "auto" and backbone.is_encoder):
        return None
    if backbone.is_encoder:
        raise BothwaysError(f"{backbone.source.id} reads both ways itself. Leave out --backward.")
    if name == "echo":
        return Echo(backbone)
    if name == "auto":
        return _shipped(backbone)
    try:
        folder = find_folder(name)
    except BothwaysError:  # It may yet be a transformers model on the hub.
        folder = Path(name)
    if is_saved_folder(folder):
        return _own(BackwardLM.load(folder), folder, backbone)
    if folder.is_dir() and not (folder / "config.json").is_file():
        raise BothwaysError(f"{name} holds neither a backward LM nor a transformers model.")
    source = locate(name)
    if source == backbone.source:
        raise BothwaysError(f"{name} is the forward model. For its right context, use echo.")
    context = TransformersLM(source, Decoder(source, backbone.hardware))
    _check_foreign_vocabulary(context, backbone)
    return context


def load_context(fields: dict[str, Any], tagger_folder: Path, backbone: Backbone) -> RightContext:
    """What `save` kept."""
    copy = tagger_folder / _COPY
    if fields["kind"] == "echo":
        return Echo(backbone)
    if fields["kind"] == "bothways":
        return _own(BackwardLM.load(copy), copy, backbone)
    source = (
        locate(str(copy)) if fields["kind"] == "transformers" else ModelSource(**fields["source"])
    )
    return TransformersLM(source, Decoder(source, backbone.hardware))


def _shipped(backbone: Backbone) -> OwnLM | None:
    if is_saved_folder(SHIPPED):
        lm = BackwardLM.load(SHIPPED)
        if lm.vocabulary == backbone.subwords.fingerprint:
            return _own(lm, SHIPPED, backbone)
    log.info(
        "No backward LM ships for this vocabulary, so none is used. To make one, run `bothways "
        "backward train TEXT --model %s --out DIR` and pass --backward DIR.",
        backbone.source.id,
    )
    return None


def _own(lm: BackwardLM, folder: Path, backbone: Backbone) -> OwnLM:
    backbone.subwords.require_vocabulary(lm.vocabulary, f"The backward LM {folder}")
    # A checkpoint is in float32. Rounded now, it gives the same states as the tagger's copy will.
    for parameter in lm.network.requires_grad_(False).parameters():
        parameter.data = parameter.bfloat16().to(backbone.hardware.dtype)
    lm.network.to(backbone.hardware.device)
    return OwnLM(lm)


def _check_foreign_vocabulary(context: TransformersLM, backbone: Backbone) -> None:
    ours, name = backbone.subwords, context.source.id
    if has_tokenizer(context.source):
        matches = ours.vocabulary.items() <= Subwords(context.source).vocabulary.items()
    else:
        matches = 0 <= len(context.decoder.embeddings) - ours.size <= _SPARE_EMBEDDINGS
        if matches:
            log.warning("%s has no tokenizer, so only its vocabulary's size was checked.", name)
    if not matches:
        raise BothwaysError(
            f"The backward LM {name} has another vocabulary than {backbone.source.id}. Use the "
            "model that it was made for."
        )
