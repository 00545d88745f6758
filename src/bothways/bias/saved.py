"""A fitted bias: measure it, use it, save it and load it."""

import math
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from bothways.bias.export import Export, as_request, exportable
from bothways.bias.perplexity import Effect, Losses, count_forecasts, read_all
from bothways.bias.ratios import Ratios
from bothways.bias.vocabulary import Files, Vocabulary
from bothways.data.files import PathLike
from bothways.errors import BothwaysError
from bothways.folders import BIAS, read_manifest, write_folder
from bothways.hub import find_folder
from bothways.lm.hardware import Hardware, choose_hardware
from bothways.lm.predictor import Predictor
from bothways.lm.sources import locate
from bothways.lm.weights import load_tensors, save_tensors
from bothways.reporting import Progress, log, no_progress

if TYPE_CHECKING:
    from bothways.bias.generation import BiasProcessor

MAX_STRENGTH = 10

_RATIOS = "ratios.safetensors"
_GRID_BOUNDS = (1.5, 2.0, 5.0, 10.0, 100.0, None)
_GRID_MIN_COUNTS = (0, 1, 2, 5, 10, 50)
_HISTOGRAM_EDGES = (-4.0, -3.0, -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0, 4.0)


class Entry(NamedTuple):
    """A token and what is added to its logit."""

    id: int
    token: str
    value: float


@dataclass(frozen=True)
class Grid:
    """`perplexities` has a row for each bound (None is no bound), and a column for each count.

    `histogram` counts the log ratios that are not zero: under, between and over the `edges`.
    """

    fitted: Effect
    bounds: list[float | None]
    min_counts: list[int]
    perplexities: list[list[float]]
    edges: list[float]
    histogram: list[int]


class Bias:
    """Made by `fit_bias` or `load_bias`. `fitting` records its settings."""

    def __init__(
        self,
        ratios: Ratios,
        fitting: dict[str, Any],
        vocabulary: Vocabulary,
        hardware: Hardware,
        predictor: Predictor | None = None,
    ) -> None:
        self.fitting = fitting
        self.values = ratios.bias(fitting["bound"], fitting["min_count"])
        """What is added to each logit."""
        self.held_out = Effect(**fitting["held_out"]) if fitting["held_out"] else None
        self._ratios, self._vocabulary = ratios, vocabulary
        self._hardware, self._predictor = hardware, predictor

    @property
    def model(self) -> str:
        """The id or folder of the model that it is used with."""
        return self._vocabulary.source.id

    def __repr__(self) -> str:
        return f"Bias(model={self.model!r}, against={self.fitting['against']!r})"

    def top(self, count: int = 15) -> tuple[list[Entry], list[Entry]]:
        """The most raised tokens, and the most lowered. Among equals, those that matter most."""
        order = self._ratios.benefits(self.values).argsort(descending=True, stable=True)
        decode = self._vocabulary.subwords.tokenizer.decode

        def side(values: Tensor) -> list[Entry]:
            ids = order[values[order].argsort(descending=True, stable=True)[:count]].tolist()
            return [Entry(i, decode([i]), float(self.values[i])) for i in ids if values[i] > 0]

        return side(self.values), side(-self.values)

    def evaluate(
        self,
        text: Files,
        *,
        window: int | None = None,
        strength: float = 1.0,
        encoding: str = "utf-8",
        progress: Progress = no_progress,
    ) -> Effect:
        """Perplexity on text files with and without the bias, by default in the fit's windows."""
        return self._measure([self._scaled(strength)], text, window, encoding, progress)[0]

    def grid(
        self,
        text: Files,
        *,
        window: int | None = None,
        strength: float = 1.0,
        encoding: str = "utf-8",
        progress: Progress = no_progress,
    ) -> Grid:
        """`evaluate` for many bounds and minimum counts, in one pass of the model."""
        cells = product(_GRID_BOUNDS, _GRID_MIN_COUNTS)
        biases = [strength * self._ratios.bias(bound or math.inf, least) for bound, least in cells]
        fitted, *rest = self._measure(
            [self._scaled(strength), *biases], text, window, encoding, progress
        )
        table = torch.tensor([effect.perplexity for effect in rest], dtype=torch.float64)
        logs = self._ratios.logs
        bins = torch.bucketize(logs[logs != 0], torch.tensor(_HISTOGRAM_EDGES))
        return Grid(
            fitted,
            list(_GRID_BOUNDS),
            list(_GRID_MIN_COUNTS),
            table.view(len(_GRID_BOUNDS), -1).tolist(),
            list(_HISTOGRAM_EDGES),
            bins.bincount(minlength=len(_HISTOGRAM_EDGES) + 1).tolist(),
        )

    def logits_processor(self, strength: float = 1.0) -> "BiasProcessor":
        """For `model.generate(..., logits_processor=[bias.logits_processor()])`."""
        from bothways.bias.generation import BiasProcessor  # transformers takes seconds.

        return BiasProcessor(self._scaled(strength), self._vocabulary.subwords.size)

    def generate(
        self,
        prompt: str,
        *,
        strength: float = 1.0,
        max_tokens: int = 50,
        temperature: float = 1.0,
        seed: int = 0,
    ) -> str:
        """The prompt and its continuation. At temperature 0, each token is the likeliest."""
        from bothways.bias import generation

        ids = generation.prompt_ids(self._vocabulary, prompt, max_tokens, temperature)
        processor = self.logits_processor(strength)
        ids = generation.continue_ids(
            self._load(), processor, ids, max_tokens=max_tokens, temperature=temperature, seed=seed
        )
        text: str = self._vocabulary.subwords.tokenizer.decode(ids)
        return text

    def export(
        self,
        format: str,
        *,
        max_entries: int | None = None,
        strength: float = 1.0,
        measure: Files | None = None,
        encoding: str = "utf-8",
        progress: Progress = no_progress,
    ) -> Export:
        """`logit_bias` for `openai`, `vllm` or `llama.cpp`, perhaps measured on some text."""
        whole = self._scaled(strength)
        part = exportable(self._ratios, whole, format, max_entries, strength)
        if self.held_out and not self.held_out.helps:
            log.warning("This bias did not help on held-out text when it was fitted.")
        if whole.any() and not part.any():
            log.warning("Every value rounds to 0 for %s. Raise --strength.", format)
        if measure is None:
            gains = [float(self._ratios.benefits(bias).sum()) for bias in (part, whole)]
        else:
            effects = self._measure([part, whole], measure, None, encoding, progress)
            gains = [math.log(one.base_perplexity / one.perplexity) for one in effects]
        share = gains[0] / gains[1] if gains[1] > 0 else None
        return Export(as_request(part, format), share, measured=measure is not None)

    def save(self, folder: PathLike) -> None:
        """Write the folder. It holds counts of tokens, and no text. An older bias is replaced."""
        fields = {
            "base_model": asdict(self._vocabulary.source),
            "vocabulary": self._vocabulary.subwords.fingerprint,
            "fitting": self.fitting,
        }
        with write_folder(Path(folder).expanduser(), BIAS, fields) as staged:
            save_tensors(vars(self._ratios), staged / _RATIOS)

    def _scaled(self, strength: float) -> Tensor:
        if not abs(strength) <= MAX_STRENGTH:
            raise BothwaysError(
                f"--strength must be from -{MAX_STRENGTH} to {MAX_STRENGTH}, not {strength}."
            )
        return strength * self.values

    def _load(self) -> Predictor:
        self._predictor = self._predictor or Predictor(self._vocabulary.source, self._hardware)
        return self._predictor

    def _measure(
        self,
        biases: list[Tensor],
        files: Files,
        window: int | None,
        encoding: str,
        progress: Progress,
    ) -> list[Effect]:
        if window is None:
            window = min(self.fitting["window"], self._vocabulary.context)
        text, losses = self._vocabulary.text(files, encoding, window), Losses(len(biases))
        total = count_forecasts(text)
        if total != 0:
            losses.add(read_all(self._load(), text, total, progress), torch.stack(biases))
        return losses.effects()


def load_bias(
    folder: PathLike, *, model: PathLike | None = None, device: str = "auto", dtype: str = "auto"
) -> Bias:
    """Open a saved bias, for the model that it was fitted to or another with that vocabulary."""
    path, hardware = find_folder(folder), choose_hardware(device, dtype)
    with read_manifest(path, BIAS) as saved:
        base = saved["base_model"]
        vocabulary = Vocabulary(
            locate(str(model)) if model else locate(base["id"], base["revision"])
        )
        vocabulary.subwords.require_vocabulary(saved["vocabulary"], f"The bias {path}")
        vectors = {
            name: functional.pad(vector, (0, vocabulary.width - len(vector)))
            for name, vector in load_tensors(path / _RATIOS).items()
        }
        return Bias(Ratios(**vectors), saved["fitting"], vocabulary, hardware)
