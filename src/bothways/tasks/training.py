"""From labelled data to a tagger, a classifier or a regressor."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import torch
from torch import Tensor, nn

from bothways import defaults
from bothways.backward.context import choose_context
from bothways.data.examples import Dataset, Example
from bothways.data.files import PathLike
from bothways.data.passages import View
from bothways.data.records import ReadKeywords
from bothways.data.sampling import draw_shots, hold_out
from bothways.data.sentences import Sentence
from bothways.data.sources import Data
from bothways.data.splits import read_splits
from bothways.errors import BothwaysError
from bothways.lm.adapters import Adaptation
from bothways.lm.backbone import load_backbone
from bothways.lm.hardware import choose_hardware
from bothways.lm.sources import locate
from bothways.lm.team import ALONE, Team, join_team
from bothways.reporting import Progress, log, no_progress
from bothways.tasks import recipes
from bothways.tasks.checkpoints import Checkpoint
from bothways.tasks.checks import Check
from bothways.tasks.features import Featurizer
from bothways.tasks.fitting import fit_default, fit_paper, scale_head, start_head
from bothways.tasks.labeller import Labeller
from bothways.tasks.loop import Run
from bothways.tasks.settings import Settings
from bothways.tasks.store import LiveFeatures, feature_store
from bothways.tasks.tagger import Tagger

MAX_TUNED_WORDS = 4000
"""In one text or pair. Tuning keeps about a megabyte for each."""


def train(
    data: Data,
    *,
    dev: Data | None = None,
    model: PathLike = defaults.MODEL,
    backward: PathLike = "auto",
    recipe: str = "default",
    shots: int | None = None,
    seed: int = 0,
    task: str | None = None,
    layer: int | None = None,
    adapt: str = "frozen",
    rank: int | None = None,
    alpha: float | None = None,
    target_modules: str | Sequence[str] | None = None,
    prefix_length: int | None = None,
    attention: str = "auto",
    epochs: int | None = None,
    learning_rate: float | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    device: str = "auto",
    dtype: str = "auto",
    progress: Progress = no_progress,
    **reading: Unpack[ReadKeywords],
) -> Tagger:
    """Train on a file, a folder, a list of records or a `datasets.Dataset`.

    `backward` is `auto`, `none`, `echo`, or a backward LM's folder or hub id. With `shots`, only
    that many sentences for each label are used. `adapt` is `frozen`, `prefix`, `lora` or `full`;
    tuning keeps its state in the folder `checkpoint` until it ends, and `resume` goes on from
    there. The result's `training["scores"]` is measured on `dev`, or else on sentences that were
    held out, and is None where there were too few for that.
    """
    settings = Settings(
        recipe=recipe,
        shots=shots,
        seed=seed,
        adaptation=Adaptation.of_options(
            adapt, rank, alpha, target_modules, prefix_length, attention
        ),
        epochs=epochs,
        learning_rate=learning_rate,
    )
    if resume and not (checkpoint and settings.adaptation):
        raise BothwaysError("--resume needs a checkpoint, which only a run with --adapt has.")
    team = join_team(device)
    if team.size > 1 and not settings.adaptation:
        raise BothwaysError("Only tuning runs across processes. Add --adapt, or use one process.")
    hardware = choose_hardware(team.device, dtype)
    dataset, (dev_set,) = read_splits(data, [dev], reading, task)
    backbone = load_backbone(locate(str(model)), hardware)
    context = choose_context(str(backward), backbone)
    featurizer = Featurizer.for_recipe(recipe, backbone, context, dataset.texts, layer)
    kept = None
    if checkpoint and settings.adaptation:
        run = fingerprint([dataset, dev_set], settings, backbone.source, str(backward), layer)
        kept = Checkpoint(Path(checkpoint).expanduser(), run, resume=resume)
    return fit_tagger(featurizer, dataset, dev_set, settings, progress, kept, team)


def fingerprint(datasets: Iterable[Dataset | None], *settings: object) -> str:
    """A digest that changes with the texts, their labels or the settings, and with nothing else."""
    digest = hashlib.sha256(ascii(settings).encode())
    for dataset in datasets:
        digest.update(ascii(dataset and (dataset.task, len(dataset.examples))).encode())
        for one in dataset.examples if dataset else ():
            digest.update(ascii((one.text, one.pair, one.words, one.spans)).encode())
    return digest.hexdigest()


def fit_tagger(
    featurizer: Featurizer,
    dataset: Dataset,
    dev: Dataset | None,
    settings: Settings,
    progress: Progress = no_progress,
    checkpoint: Checkpoint | None = None,
    team: Team = ALONE,
) -> Tagger:
    """What `train` does once the data is read and the LMs are loaded."""
    recipe, seed, adaptation = settings.recipe, settings.seed, settings.adaptation
    view = recipes.view(recipe, dataset.task, dataset.texts)
    sources, sentences = _training_sentences(dataset, view, settings)
    held = set() if dev or settings.shots else hold_out(sentences, seed)
    device = featurizer.backbone.hardware.device
    accelerators = [] if device.type == "cpu" else [device.index or 0]
    with feature_store(featurizer) as store, torch.random.fork_rng(accelerators):
        torch.manual_seed(settings.trial.seed if settings.trial else seed)
        final = featurizer.adapted(adaptation) if adaptation else featurizer
        labeller = _new_labeller(featurizer, dataset, settings)
        counts = _count(labeller.head.parameters()), _count(final.backbone.trained.values())
        if adaptation:
            message = "Training %s parameters of the head, and %s for --adapt %s."
            log.info(message, *(f"{count:,}" for count in counts), adaptation.kind)
        stored = store.add(sentences, progress)
        check = Check.of_dev(dev.examples, store, view, progress) if dev else None
        if held:
            check = Check.of_held_out([(sources[i], stored[i]) for i in sorted(held)], store)
        kept = [one for index, one in enumerate(stored) if index not in held]
        late = [stored[index] for index in sorted(held)]
        run = Run(settings.head_schedule(len(stored), texts=bool(view.texts)), seed, progress)
        scale_head(labeller, store, kept)
        if recipe == "paper":
            scores = fit_paper(labeller, store, kept, check, run)
        elif adaptation:
            start_head(labeller, store, kept, run, recipes.TUNING[adaptation.kind])
            live = LiveFeatures(final)
            check = replace(check, store=live) if check else None
            schedule = settings.tuning_schedule(adaptation.kind, len(stored))
            run = Run(schedule, seed, progress, checkpoint, team)
            scores = fit_default(labeller, live, kept, late, check, run)
        else:
            scores = fit_default(labeller, store, kept, late, check, run)
    if checkpoint and team.leads:
        checkpoint.remove()
    record = {
        "sentences": len(kept if recipe == "paper" else stored),
        "seed": seed,
        "shots": settings.shots,
        "adapt": adaptation.kind if adaptation else "frozen",
        "trained_parameters": sum(counts),
        "adapter_parameters": counts[1],
        "columns": dataset.columns if view.texts else {},
        "scored_on": check.name if check else None,
        "scores": scores,
    }
    return Tagger(final, labeller, record)


def _count(parameters: Iterable[Tensor]) -> int:
    return sum(parameter.numel() for parameter in parameters)


def _new_labeller(featurizer: Featurizer, dataset: Dataset, settings: Settings) -> Labeller:
    labeller = Labeller(
        settings.recipe, dataset.task, dataset.labels, featurizer.width, recipes.INNER_WIDTH
    )
    for module in labeller.head.to(featurizer.backbone.hardware.device).modules():
        if settings.trial and isinstance(module, nn.Dropout):
            module.p = settings.trial.dropout
    return labeller


def _training_sentences(
    dataset: Dataset, view: View, settings: Settings
) -> tuple[list[Example], list[Sentence]]:
    """The sentences to train on, after the example that each came from."""
    if view.texts and settings.recipe == "paper":
        raise BothwaysError("--recipe paper is for taggers, and this data labels whole texts.")
    if settings.shots and dataset.task == "regression":
        raise BothwaysError("--shots draws examples of each label, and a regression has none.")
    pairs = [(example, one) for example in dataset.examples for one in view.labelled(example)]
    if settings.shots:
        drawn = draw_shots([sentence for _, sentence in pairs], settings.shots, settings.seed)
        log.info("Training on %d of %s sentences.", len(drawn), f"{len(pairs):,}")
        pairs = [pairs[index] for index in drawn]
    if not any(sentence.spans for _, sentence in pairs):
        raise BothwaysError("No span covers a word, so there is nothing to learn.")
    for example, sentence in pairs if settings.adaptation else ():
        if len(sentence.offsets) > MAX_TUNED_WORDS:
            raise BothwaysError(
                f"{example.where}: {len(sentence.offsets):,} words, and tuning takes at most "
                f"{MAX_TUNED_WORDS:,} in one text. Shorten it, or leave out --adapt."
            )
    return [example for example, _ in pairs], [sentence for _, sentence in pairs]
