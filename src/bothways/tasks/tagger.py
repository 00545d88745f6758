"""A trained model: tag or classify text, score it, save it and load it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import Any, Unpack, overload

import torch

from bothways.backward.context import load_context
from bothways.data.examples import Span, Task
from bothways.data.files import PathLike
from bothways.data.inputs import Input, as_input, in_chunks, read_inputs
from bothways.data.passages import View
from bothways.data.predictions import Prediction, Predictions
from bothways.data.reading import read_dataset
from bothways.data.records import ReadKeywords, ReadOptions
from bothways.data.scores import Scores, score_spans
from bothways.data.sentences import Sentence
from bothways.data.sources import Data
from bothways.data.summary import log_problems, log_unknown_labels
from bothways.errors import BothwaysError
from bothways.folders import TAGGER, read_manifest, write_folder
from bothways.hub import find_folder
from bothways.lm.adapters import Adaptation
from bothways.lm.backbone import load_backbone
from bothways.lm.hardware import Hardware, choose_hardware
from bothways.lm.sources import locate
from bothways.lm.states import Tap
from bothways.lm.weights import fill_tensors, load_tensors, load_weights, save_tensors
from bothways.reporting import Progress, no_progress
from bothways.tasks import recipes
from bothways.tasks.confidence import Calibration
from bothways.tasks.features import Featurizer
from bothways.tasks.inference import find_spans
from bothways.tasks.labeller import Labeller

_HEAD, _ADAPTER = "head.safetensors", "adapter.safetensors"

Text = str | Sequence[str]
"""Raw text, or one sentence as a list of words, or the two texts of a pair."""


class Tagger:
    """Made by `train` or `load`. `training` records how it was trained and what it scored."""

    def __init__(
        self, featurizer: Featurizer, labeller: Labeller, training: dict[str, Any]
    ) -> None:
        self._featurizer, self._labeller, self.training = featurizer, labeller, training
        self._view = recipes.view(labeller.recipe, labeller.task, featurizer.texts)

    @property
    def task(self) -> Task:
        """`spans`, `words` for a label on every word, or `classes` or `regression` for texts."""
        return self._labeller.task

    @property
    def reads_pairs(self) -> bool:
        """Whether each input is two texts."""
        return self._view.texts == 2

    @property
    def labels(self) -> list[str]:
        """The labels that it can give."""
        return list(self._labeller.labels)

    def __repr__(self) -> str:
        model = self._featurizer.backbone.source.id
        return f"Tagger(task={self.task!r}, labels={self.labels!r}, model={model!r})"

    @overload
    def predict(self, texts: str, *, min_score: float = 0.0) -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, texts: Iterable[Text], *, min_score: float = 0.0) -> list[Prediction]: ...
    def predict(
        self, texts: str | Iterable[Text], *, min_score: float = 0.0
    ) -> Prediction | list[Prediction]:
        """Tag one text, or each of a list. An item that is a list of words keeps those words."""
        predictions = Predictions(self.stream(texts, min_score=min_score))
        return predictions[0] if isinstance(texts, str) else predictions

    def stream(
        self,
        texts: Iterable[Text | Input],
        *,
        min_score: float = 0.0,
        others: Mapping[str, "Tagger"] | None = None,
    ) -> Iterator[Prediction]:
        """Tag any number of texts in constant memory, with `others` in the same pass."""
        if not 0 <= min_score <= 1:
            raise BothwaysError(f"--min-score must be from 0 to 1, not {min_score}.")
        if isinstance(texts, Mapping) or not isinstance(texts, Iterable):
            raise BothwaysError(f"Cannot tag a {type(texts).__name__}. Give a string or a list.")
        if any(other.reads_pairs != self.reads_pairs for other in (others or {}).values()):
            raise BothwaysError("Models in one pass must all read pairs of texts, or none of them.")
        items = [texts] if isinstance(texts, str) else texts
        chunks = in_chunks(as_input(item, pairs=self.reads_pairs) for item in items)
        return chain.from_iterable(self._tag(chunk, min_score, others or {}) for chunk in chunks)

    def predict_files(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        documents: bool = False,
        min_score: float = 0.0,
        others: Mapping[str, "Tagger"] | None = None,
        **reading: Unpack[ReadKeywords],
    ) -> Iterator[Prediction]:
        """Stream each line or record of some files or, with `documents`, each whole file."""
        inputs = read_inputs(paths, self._options(reading), documents=documents, task=self.task)
        return self.stream(inputs, min_score=min_score, others=others)

    def evaluate(
        self, gold: Data, *, progress: Progress = no_progress, **reading: Unpack[ReadKeywords]
    ) -> Scores:
        """Score this tagger on labelled data."""
        dataset = read_dataset(gold, self._options(reading), self.task)
        log_problems(dataset)
        log_unknown_labels(dataset, self.labels)
        found: list[list[Span]] = []
        for prediction in self.stream(map(Input.of_example, dataset.examples)):
            found.append(prediction.spans)
            progress("Tagging", len(found) / len(dataset.examples))
        return score_spans(zip(dataset.examples, found, strict=True), self.task)

    def save(self, folder: PathLike) -> None:
        """Write what was trained, and a copy of the backward LM. An older tagger is replaced."""
        features, labeller = self._featurizer, self._labeller
        adaptation = features.backbone.adaptation
        fields = {
            "base_model": asdict(features.backbone.source),
            "vocabulary": features.backbone.subwords.fingerprint,
            "task": labeller.task,
            "labels": labeller.labels,
            "recipe": labeller.recipe,
            "inner_width": labeller.inner_width,
            "taps": [*map(asdict, features.taps)],
            "context": None,
            "context_taps": [*map(asdict, features.context_taps)],
            "texts": features.texts,
            "adaptation": asdict(adaptation) if adaptation else None,
            "calibration": asdict(labeller.calibration),
            "training": self.training,
        }
        with write_folder(Path(folder).expanduser(), TAGGER, fields) as staged:
            save_tensors(labeller.head.state_dict(), staged / _HEAD)
            if adaptation:
                save_tensors(features.backbone.trained, staged / _ADAPTER)
            if features.context:
                fields["context"] = features.context.save(staged)

    def _options(self, reading: ReadKeywords) -> ReadOptions:
        return ReadOptions.of(reading, self.training.get("columns"))

    def _tag(
        self, inputs: list[Input], min_score: float, others: Mapping[str, "Tagger"]
    ) -> Iterator[Prediction]:
        taggers = [self, *others.values()]
        splits: dict[View, list[list[Sentence]]] = {}
        found: dict[Tagger, Iterator[list[Span]]] = {}
        for view in {tagger._view for tagger in taggers}:
            splits[view] = [view.sentences(one, one.given_words) for one in inputs]
            alike = [tagger for tagger in dict.fromkeys(taggers) if tagger._view == view]
            models = [(tagger._featurizer, tagger._labeller) for tagger in alike]
            spans = find_spans(models, list(chain.from_iterable(splits[view])))
            found.update(zip(alike, map(iter, spans), strict=True))
        for number, one in enumerate(inputs):
            kept = {}
            for tagger, rest in found.items():
                rows = islice(rest, len(splits[tagger._view][number]))
                kept[tagger] = [span for row in rows for span in row if span.score >= min_score]
            sentences = [] if self._view.texts else splits[self._view][number]
            yield Prediction(
                one.text,
                one.given_words,
                one.origin,
                one.fields,
                one.pair,
                spans=kept[self],
                task=self.task,
                sentences=[sentence.words for sentence in sentences],
                others={name: kept[tagger] for name, tagger in others.items()},
                other_tasks={name: tagger.task for name, tagger in others.items()},
            )


def load(folder: PathLike, *, device: str = "auto", dtype: str = "auto") -> Tagger:
    """Open a folder or a hub id, with the very revision of the base model it was trained on."""
    return Tagger(*load_parts(find_folder(folder), choose_hardware(device, dtype)))


def load_parts(path: Path, hardware: Hardware) -> tuple[Featurizer, Labeller, dict[str, Any]]:
    """What a `Tagger` is made of."""
    with read_manifest(path, TAGGER) as saved, torch.random.fork_rng(devices=[]):
        source = locate(saved["base_model"]["id"], saved["base_model"]["revision"])
        backbone = load_backbone(source, hardware)
        backbone.subwords.require_vocabulary(saved["vocabulary"], f"The tagger {path}")
        featurizer = Featurizer(
            backbone,
            tuple(Tap(**tap) for tap in saved["taps"]),
            load_context(saved["context"], path, backbone) if saved["context"] else None,
            tuple(Tap(**tap) for tap in saved["context_taps"]),
            saved.get("texts", 0),
        )
        if saved.get("adaptation"):
            featurizer = featurizer.adapted(Adaptation(**saved["adaptation"]))
            adapter = path / _ADAPTER
            fill_tensors(featurizer.backbone.trained, load_tensors(adapter), adapter)
        labeller = Labeller(
            saved["recipe"], saved["task"], saved["labels"], featurizer.width, saved["inner_width"]
        )
        labeller.calibration = Calibration(**saved["calibration"])
        load_weights(labeller.head, path / _HEAD)
        labeller.head.to(hardware.device)
        return featurizer, labeller, saved["training"]
