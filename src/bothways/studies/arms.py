"""One way to train, and what one run of it scores and costs."""

import json
import math
import random
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from bothways.backward.context import choose_context
from bothways.data.examples import Dataset
from bothways.data.files import write_whole
from bothways.data.inputs import Input
from bothways.data.scores import METRICS
from bothways.data.segmentation import split_words
from bothways.lm.adapters import Adaptation
from bothways.lm.backbone import load_backbone
from bothways.lm.hardware import Hardware
from bothways.lm.sources import locate
from bothways.reporting import Progress
from bothways.studies.bootstrap import tally
from bothways.studies.kept_states import KeptStates
from bothways.studies.study import Splits
from bothways.tasks.checkpoints import Checkpoint
from bothways.tasks.features import Featurizer
from bothways.tasks.settings import Settings, Trial
from bothways.tasks.tagger import Tagger, load_parts
from bothways.tasks.training import fingerprint, fit_tagger

PAPER_TRIALS = 20

_PAPER_BEST = 3
_PAPER_RATES = (1e-4, 9e-3)
_PAPER_DROPOUT = 0.3
_TIMED_WORDS = 2500

Result = dict[str, Any]


@dataclass(frozen=True)
class Arm:
    """Its fields are options of `train`."""

    model: str
    backward: str
    adapt: str
    recipe: str = "default"
    shots: int | None = None

    @property
    def name(self) -> str:
        """In a few words, without its shots."""
        context = {"none": "", "auto": " + backward LM"}.get(self.backward)
        context = f" + {Path(self.backward).name}" if context is None else context
        head = ", the paper's head" * (self.recipe == "paper")
        return f"{Path(self.model).name}{context}, {self.adapt}{head}"


class Bench:
    """Runs arms on one data set. A run that has ended is kept in `folder`, and never repeated."""

    def __init__(self, splits: Splits, hardware: Hardware, folder: Path, kept: KeptStates) -> None:
        self._splits, self._hardware, self._folder, self._kept = splits, hardware, folder, kept
        self._data = fingerprint(vars(splits).values(), hardware)
        self._featurizers: dict[tuple[str, str, str], Featurizer] = {}
        folder.mkdir(exist_ok=True)

    def resolved(self, arm: Arm) -> Arm:
        """With `none` for a right context that this model does not get."""
        return arm if self._featurizer(arm).context else replace(arm, backward="none")

    def result(self, arm: Arm, seed: int, progress: Progress) -> Result:
        """`dev` and `test` hold (taggers, examples, terms) tallies. Seed 0 also has `cost`."""
        features = self._featurizer(arm)
        weights = features.context and features.context.reader((), features.backbone.subwords.frame)
        context = None if arm.backward == "echo" else weights and weights.weights
        how = Adaptation.of_options(arm.adapt)
        run = fingerprint([], self._data, features.backbone.source, context, arm, how, seed)
        path = self._folder / f"{run[:24]}.json"
        if not path.exists():
            progress("Starting", 0.0)
            checkpoint = Checkpoint(path.with_suffix(".checkpoint"), run, resume=True)
            write_whole(path, json.dumps(self._measure(arm, seed, checkpoint, progress)))
        return dict(json.loads(path.read_bytes()))

    def _featurizer(self, arm: Arm) -> Featurizer:
        key = (arm.model, arm.backward, arm.recipe)
        if key not in self._featurizers:
            backbone = load_backbone(locate(arm.model), self._hardware)
            context = None if backbone.is_encoder else choose_context(arm.backward, backbone)
            plain = Featurizer.for_recipe(arm.recipe, backbone, context, self._splits.train.texts)
            self._featurizers[key] = replace(plain, kept=self._kept)
        return self._featurizers[key]

    def _measure(self, arm: Arm, seed: int, checkpoint: Checkpoint, progress: Progress) -> Result:
        splits, adaptation = self._splits, Adaptation.of_options(arm.adapt)
        settings = Settings(recipe=arm.recipe, shots=arm.shots, seed=seed, adaptation=adaptation)

        def fit(settings: Settings) -> Tagger:
            dev, kept = splits.dev if settings.trial else None, checkpoint if adaptation else None
            return fit_tagger(self._featurizer(arm), splits.train, dev, settings, progress, kept)

        # The first seed is the one that is timed, so it reads its training data as `train` would.
        started, self._kept.reusing = time.monotonic(), seed > 0 or arm.recipe == "paper"
        try:
            taggers = _search(fit, settings) if arm.recipe == "paper" else [fit(settings)]
        finally:
            seconds, self._kept.reusing = time.monotonic() - started, True
        result: Result = {
            name: [_tallies(tagger, split, progress) for tagger in taggers]
            for name, split in (("dev", splits.dev), ("test", splits.test))
        }
        if seed == 0:
            seconds += checkpoint.earlier_seconds
            result["cost"] = {"train_seconds": seconds, **self._cost(taggers[0])}
        return result

    def _cost(self, tagger: Tagger) -> Result:
        """Of the saved folder, and of the tagger that is loaded from it."""
        with tempfile.TemporaryDirectory() as scratch:
            tagger.save(scratch)
            size = sum(file.stat().st_size for file in Path(scratch).rglob("*") if file.is_file())
            loaded = Tagger(*load_parts(Path(scratch), self._hardware))
        examples = self._splits.test.examples[:_TIMED_WORDS]
        words = [*accumulate(len(split_words(f"{one.text} {one.pair or ''}")) for one in examples)]
        count = max(sum(total <= _TIMED_WORDS for total in words), 1)
        inputs = [*map(Input.of_example, examples[:count])]
        list(loaded.stream(inputs[:5]))
        started = time.perf_counter()
        list(loaded.stream(inputs))
        return {
            "words_per_second": words[count - 1] / (time.perf_counter() - started),
            "trained_parameters": tagger.training["trained_parameters"],
            "megabytes": size / 1e6,
        }


def _search(fit: Callable[[Settings], Tagger], settings: Settings) -> list[Tagger]:
    """The paper's random search over learning rate, dropout and seed: the best few on dev."""
    chooser, taggers = random.Random(settings.seed), []
    for _ in range(PAPER_TRIALS):
        rate = math.exp(chooser.uniform(*map(math.log, _PAPER_RATES)))
        trial = Trial(chooser.getrandbits(32), chooser.uniform(0, _PAPER_DROPOUT))
        taggers.append(fit(replace(settings, learning_rate=rate, trial=trial)))
    taggers.sort(key=lambda one: one.training["scores"][METRICS[one.task]])
    return taggers[-_PAPER_BEST:]


def _tallies(tagger: Tagger, gold: Dataset, progress: Progress) -> list[list[float]]:
    tallies: list[list[float]] = []
    predictions = tagger.stream(map(Input.of_example, gold.examples))
    for example, prediction in zip(gold.examples, predictions, strict=True):
        tallies.append(tally(example, prediction.spans, gold.task))
        progress("Scoring", len(tallies) / len(gold.examples))
    return tallies
