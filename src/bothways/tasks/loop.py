"""The one training loop."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch

from bothways.errors import BothwaysError
from bothways.lm.batching import batches_by_length
from bothways.lm.team import ALONE, Team
from bothways.reporting import Progress
from bothways.tasks.adamw import AdamW
from bothways.tasks.checkpoints import Checkpoint
from bothways.tasks.labeller import Labeller
from bothways.tasks.recipes import Schedule
from bothways.tasks.store import Features, LiveFeatures, Stored

_BATCHES_SORTED_TOGETHER = 4
_FEWEST_SORTED_TOGETHER = 32
_TUNED_WORDS_AT_ONCE = 1024


@dataclass(frozen=True)
class Run:
    """How one stage of training goes."""

    schedule: Schedule
    seed: int
    progress: Progress
    checkpoint: Checkpoint | None = None
    team: Team = ALONE


def run_epochs(
    labeller: Labeller, features: Features, epochs: Sequence[Sequence[Stored]], run: Run
) -> Iterator[int]:
    """Train on each epoch's sentences. After each, yield how many are done, ready to predict.

    Epochs that a checkpoint has left behind are passed over.
    """
    head, schedule, shuffler = labeller.head, run.schedule, random.Random(run.seed)
    tuned = list(features.featurizer.backbone.trained.values())
    groups = [(list(head.parameters()), schedule.learning_rate), (tuned, schedule.tuning_rate)]
    optimizers = [
        (AdamW(parameters), parameters, rate) for parameters, rate in groups if parameters
    ]
    state = [*head.buffers(), *(one for optimizer, *_ in optimizers for one in optimizer.state())]
    done = run.checkpoint.restore(state) if run.checkpoint else 0
    run.team.copy_from_leader(state)
    if not run.team.leads:  # Dropout must differ between the shares of a batch.
        torch.manual_seed(hash((run.seed, run.team.rank, done)))
    steps = sum(math.ceil(len(epoch) / schedule.batch_sentences) for epoch in epochs)
    rising = schedule.warm_up * steps
    step = 0
    for number, epoch in enumerate(epochs, 1):
        head.train()
        for batch in _batches(epoch, schedule, shuffler):
            factor = min((step + 1) / max(rising, 1), (steps - step) / (steps - rising))
            step += 1
            if step <= done:
                continue
            _add_gradients(labeller, features, batch, run.team)
            for optimizer, parameters, rate in optimizers:
                run.team.add_gradients(parameters)
                if schedule.gradient_limit:
                    torch.nn.utils.clip_grad_norm_(parameters, schedule.gradient_limit)
                optimizer.step(rate * factor)
            if run.checkpoint and run.team.leads:
                run.checkpoint.keep(state, step)
            run.progress("Tuning" if tuned else "Training the head", step / steps)
        head.eval()
        if step >= done:
            yield number


@torch.enable_grad()
def _add_gradients(labeller: Labeller, features: Features, batch: list[Stored], team: Team) -> None:
    """A tuned LM keeps every layer's states for the way back, so it takes long batches in parts."""
    parts = [batch]
    if isinstance(features, LiveFeatures):
        own = team.share(batch)
        indices = batches_by_length([*map(len, own)], _TUNED_WORDS_AT_ONCE)
        parts = [[own[index] for index in part] for part in indices]
    size: Callable[[Stored], int] = (lambda _: 1) if features.featurizer.texts else len
    for part in parts:
        scores = labeller.scores(features.read(part), [*map(len, part)])
        loss = labeller.decoder.loss(scores, [stored.sentence for stored in part])
        if not loss.isfinite():
            raise BothwaysError("The loss is no longer finite. Lower --learning-rate.")
        torch.autograd.backward(loss * (sum(map(size, part)) / sum(map(size, batch))))


def _batches(
    sentences: Sequence[Stored], schedule: Schedule, shuffler: random.Random
) -> list[list[Stored]]:
    order, size = shuffler.sample(sentences, len(sentences)), schedule.batch_sentences
    if schedule.like_lengths:  # Less padding, in batches that still change from epoch to epoch.
        pool = size * max(_BATCHES_SORTED_TOGETHER, _FEWEST_SORTED_TOGETHER // size)
        pools = (sorted(order[i : i + pool], key=len) for i in range(0, len(order), pool))
        order = [stored for sentences in pools for stored in sentences]
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    return shuffler.sample(batches, len(batches))
