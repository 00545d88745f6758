"""The parts of the default head that are worked out from the features, with no gradient steps."""

import random
from collections.abc import Sequence
from statistics import fmean, pstdev

import torch
from torch import Tensor

from bothways.tasks.features import SHAPE_WIDTH
from bothways.tasks.heads import RecurrentHead, TextHead
from bothways.tasks.store import Features, FeatureStore, Stored

_STANDARDISING_SENTENCES = 400
_SHAPE_WEIGHT = 3.0
_VOTING_SENTENCES = 5000
_READ_TOGETHER = 16
_RIDGE = 0.5


def standardise(
    head: RecurrentHead | TextHead, store: FeatureStore, sentences: Sequence[Stored]
) -> None:
    """Give each feature a mean of 0 and a spread of 1."""
    features = store.read(_sample(sentences, _STANDARDISING_SENTENCES)).float()
    spread, mean = torch.std_mean(features, dim=0, correction=0)
    # A feature that barely varies in the sample must not explode on other text.
    scale = 1 / spread.clamp(min=max(0.01 * float(spread.median()), 1e-6))
    if isinstance(head, RecurrentHead):
        scale[-SHAPE_WIDTH:] = _SHAPE_WEIGHT
    head.mean.copy_(mean)
    head.scale.copy_(scale)


def scale_values(head: TextHead, sentences: Sequence[Stored]) -> None:
    """Give a regression's targets a mean of 0 and a spread of 1."""
    values = [float(stored.sentence.spans[0].label) for stored in sentences]
    head.value_scale.copy_(torch.tensor([fmean(values), pstdev(values) or 1.0]))


@torch.no_grad()
def fit_votes(
    head: RecurrentHead, store: Features, sentences: Sequence[Stored], labels: Sequence[str]
) -> None:
    """Ridge regression from a span's mean features to its label.

    It is linear, so a span's result is the mean of its words' results: their votes.
    """
    means: list[Tensor] = []
    numbers: list[int] = []
    sample = _sample([one for one in sentences if one.sentence.spans], _VOTING_SENTENCES)
    sample.sort(key=len)  # An LM that is being tuned reads them anew, and padding costs it time.
    for start in range(0, len(sample), _READ_TOGETHER):
        batch = sample[start : start + _READ_TOGETHER]
        for stored, rows in zip(batch, store.read(batch).split([*map(len, batch)]), strict=True):
            means += [rows[first:end].float().mean(0) for first, end, _ in stored.sentence.spans]
            numbers += [labels.index(span.label) for span in stored.sentence.spans]
    if not means:
        return
    inputs = (torch.stack(means) - head.mean.cpu()) * head.scale.cpu()
    targets = torch.eye(len(labels))[numbers]
    centre = inputs.mean(0)
    gram = (inputs - centre).T @ (inputs - centre)
    gram.diagonal().add_(_RIDGE * gram.trace() / len(inputs) + 1e-3)
    weight = torch.cholesky_solve((inputs - centre).T @ targets, torch.linalg.cholesky(gram))
    head.vote_weight.copy_(weight.T)
    head.vote_bias.copy_(targets.mean(0) - centre @ weight)


def _sample(sentences: Sequence[Stored], most: int) -> list[Stored]:
    return random.Random(0).sample(sentences, min(len(sentences), most))
