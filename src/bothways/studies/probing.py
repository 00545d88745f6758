"""Which layer holds what a task needs: a linear probe on each, from one pass of the model."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, Unpack

import torch
from torch import Tensor

from bothways import defaults
from bothways.data.examples import Dataset, Span
from bothways.data.files import PathLike, write_whole
from bothways.data.passages import View
from bothways.data.records import ReadKeywords
from bothways.data.scores import METRICS, score_spans
from bothways.data.sentences import Sentence
from bothways.data.sources import Data
from bothways.folders import is_saved_folder
from bothways.lm.backbone import Backbone, load_backbone
from bothways.lm.batching import batches_by_length
from bothways.lm.hardware import Hardware, choose_hardware
from bothways.lm.lanes import side_by_side
from bothways.lm.sources import locate
from bothways.lm.states import Reader, Tap
from bothways.reporting import Progress, no_progress
from bothways.studies.linear import LinearProbes
from bothways.studies.reports import probe_page
from bothways.studies.study import REPORT, Splits, claim_folder, write_results
from bothways.tasks.decoding import ArgmaxDecoder
from bothways.tasks.tagger import load_parts
from bothways.tasks.text_decoding import ClassDecoder

_KIND = "probe"
_BATCH_WORDS = 1024


def probe(
    data: Data,
    *,
    test: Data,
    out: PathLike,
    dev: Data | None = None,
    model: PathLike = defaults.MODEL,
    task: str | None = None,
    device: str = "auto",
    dtype: str = "auto",
    progress: Progress = no_progress,
    **reading: Unpack[ReadKeywords],
) -> dict[str, Any]:
    """Score a linear probe on each layer of a base model, or of a folder from `train`.

    Writes report.html and results.json to `out`, and returns the results.
    """
    hardware, folder = choose_hardware(device, dtype), Path(out).expanduser()
    splits = Splits.read(data, dev, test, reading, task)
    backbone = _backbone(model, hardware)
    claim_folder(folder, _KIND)
    prober = _Prober(backbone, splits.train, progress)
    scores = zip(prober.scores(splits.dev), prober.scores(splits.test), strict=True)
    layers = [{"layer": n, "dev": dev, "test": test} for n, (dev, test) in enumerate(scores)]
    results = {
        "task": splits.train.task,
        "metric": METRICS[splits.train.task],
        "model": str(model),
        "examples": splits.counts(),
        "layers": layers,
        # The embeddings are always read, so they are no choice.
        "best_layer": max(layers[1:], key=lambda one: one["dev"])["layer"],
    }
    write_whole(folder / REPORT, probe_page(results))
    return write_results(folder, _KIND, results)


def _backbone(model: PathLike, hardware: Hardware) -> Backbone:
    if is_saved_folder(folder := Path(model).expanduser()):
        return load_parts(folder, hardware)[0].backbone
    return load_backbone(locate(str(model)), hardware)


class _Prober:
    """A word is the mean of its tokens' states, and a text the mean of its words'."""

    def __init__(self, backbone: Backbone, train: Dataset, progress: Progress) -> None:
        self._backbone, self._progress, self._task = backbone, progress, train.task
        self._view, self._layers = View(train.texts, cut_words=False), backbone.model.depth + 1
        self._decoder: ArgmaxDecoder | ClassDecoder = (
            ClassDecoder(train.labels)
            if train.texts
            else ArgmaxDecoder(train.labels, spans=train.task == "spans")
        )
        self._probes = LinearProbes(self._layers, backbone.model.width, len(self._decoder.tags))
        sentences = [*chain.from_iterable(map(self._view.labelled, train.examples))]
        for batch, states in self._states(sentences, "Reading the training data"):
            gold = [target for index in batch for target in self._targets(sentences[index])]
            self._probes.add(torch.cat(states, 1), torch.tensor(gold))
        self._probes.solve()

    def scores(self, gold: Dataset) -> list[float]:
        """The task's main score at each layer."""
        split = [self._view.sentences(one, one.words) for one in gold.examples]
        sentences = [*chain.from_iterable(split)]
        found: dict[int, list[list[Span]]] = {}
        for batch, states in self._states(sentences, "Scoring"):
            for index, rows in zip(batch, states, strict=True):
                found[index] = self._spans(self._probes(rows), sentences[index])
        results = []
        for layer in range(self._layers):
            each = (found[index][layer] for index in range(len(sentences)))
            spans = [[*chain.from_iterable(islice(each, len(group)))] for group in split]
            scores = score_spans(zip(gold.examples, spans, strict=True), self._task)
            results.append(getattr(scores, METRICS[self._task]))
        return results

    def _targets(self, sentence: Sentence) -> Sequence[float]:
        if self._task == "regression":
            return [float(sentence.spans[0].label)]
        return self._decoder.gold(sentence)

    def _spans(self, scores: Tensor, sentence: Sentence) -> list[list[Span]]:
        """From (layers, rows, outputs) scores, each layer's spans."""
        if self._task == "regression":
            whole = sentence.characters(0, 0)
            return [[Span(*whole, repr(value), "")] for value in scores.flatten().tolist()]
        return [
            [Span(*sentence.characters(first, stop), label, "") for (first, stop, label), _ in row]
            for row in self._decoder.decode(scores, [sentence] * len(scores))
        ]

    def _states(
        self, sentences: Sequence[Sentence], stage: str
    ) -> Iterator[tuple[list[int], list[Tensor]]]:
        """Batches of indices, with (layers, rows, width) states for each."""
        backbone, taps = self._backbone, tuple(Tap(layer, "mean") for layer in range(self._layers))
        reader = Reader(backbone.model, backbone, "forward", taps, backbone.subwords.frame)

        def read(batch: list[int]) -> list[Tensor]:
            encoded = [backbone.subwords.encode(sentences[index].pieces) for index in batch]
            words = dict(reader.word_states(encoded))
            rows = [words[n].float().unflatten(1, (len(taps), -1)) for n in range(len(batch))]
            return [(r.mean(0, True) if self._view.texts else r).transpose(0, 1) for r in rows]

        batches = batches_by_length([len(one.offsets) for one in sentences], _BATCH_WORDS)
        for number, states in enumerate(side_by_side(read, batches, backbone.hardware.device)):
            self._progress(stage, (number + 1) / len(batches))
            yield batches[number], states
