"""The part of a model that always trains: from features to a score for each tag or class."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from bothways.lm.batching import usual_size
from bothways.tasks.features import SHAPE_WIDTH

_INNER_DROPOUT = 0.2


class RecurrentHead(nn.Module):
    """Standardised features, a projection and a BiLSTM.

    With `spans`, a tag's score is that of its role in a span plus that of its label, so that every
    label's examples teach where spans begin and end. After the tags' scores then come the word's
    votes, one for each label, which `closed_form` fits.
    """

    mean: Tensor
    scale: Tensor
    vote_weight: Tensor
    vote_bias: Tensor
    feature_dropout = 0.6

    def __init__(self, width: int, inner_width: int, labels: int, *, spans: bool) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self.project = nn.Linear(width, inner_width)
        # Two one-way LSTMs over padded rows are several times as fast as one over packed rows.
        self.rightward = nn.LSTM(inner_width, inner_width // 2, batch_first=True)
        self.leftward = nn.LSTM(inner_width, inner_width // 2, batch_first=True)
        self.labels = nn.Linear(inner_width, labels)
        self.roles = nn.Linear(inner_width, 5) if spans else None
        if spans:
            self.register_buffer("vote_weight", torch.zeros(labels, width))
            self.register_buffer("vote_bias", torch.zeros(labels))

    def forward(self, features: Tensor, lengths: Sequence[int]) -> Tensor:
        """Sentences' (words, width) features, end to end, to (sentences, longest, tags) scores."""
        # The wide products are most of the work, so they run at the features' own precision.
        words = len(features)
        features = nn.functional.pad(features, (0, 0, 0, usual_size(words) - words))
        features.sub_(self.mean.to(features)).mul_(self.scale.to(features))
        dropped = _drop(self, features, self.feature_dropout)
        projected = _linear(dropped, self.project.weight, self.project.bias)[:words]
        rows = _pad(_drop(self, projected, _INNER_DROPOUT), lengths)
        places = torch.arange(rows.shape[1], device=rows.device)
        mirrored = (places.new_tensor(lengths)[:, None] - 1 - places) % rows.shape[1]
        mirror = (torch.arange(len(rows), device=rows.device)[:, None], mirrored)
        both = [self.rightward(rows)[0], self.leftward(rows[mirror])[0][mirror]]
        states = _drop(self, torch.cat(both, dim=2), _INNER_DROPOUT)
        labels: Tensor = self.labels(states)
        if self.roles is None:
            return labels
        roles = self.roles(states)
        inside = roles[:, :, 1:, None] + labels[:, :, None, :]
        votes = _pad(_linear(features, self.vote_weight, self.vote_bias)[:words], lengths)
        return torch.cat([roles[:, :, :1], inside.flatten(2), votes], dim=2)


class TextHead(nn.Module):
    """Standardised features of whole texts, under one hidden layer.

    A regression's output is in standard deviations: `value_scale` holds the mean and the spread.
    """

    mean: Tensor
    scale: Tensor
    value_scale: Tensor
    feature_dropout = 0.5

    def __init__(self, width: int, inner_width: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self.register_buffer("value_scale", torch.tensor([0.0, 1.0]))
        self.project = nn.Linear(width, inner_width)
        self.out = nn.Linear(inner_width, outputs)

    def forward(self, features: Tensor, lengths: Sequence[int]) -> Tensor:
        """(texts, width) features to (texts, 1, outputs) scores."""
        features = (features - self.mean.to(features)) * self.scale.to(features)
        dropped = _drop(self, features, self.feature_dropout)
        hidden = nn.functional.gelu(_linear(dropped, self.project.weight, self.project.bias))
        scores: Tensor = self.out(_drop(self, hidden, _INNER_DROPOUT))
        return scores[:, None]


class PaperHead(nn.Module):
    """The head of Goto et al. (2024), which sees one word at a time and only the LMs' states."""

    def __init__(self, width: int, tags: int) -> None:
        super().__init__()
        width -= SHAPE_WIDTH
        self.layers = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, tags)
        )

    def forward(self, features: Tensor, lengths: Sequence[int]) -> Tensor:
        """Sentences' (words, width) features, end to end, to (sentences, longest, tags) scores."""
        return _pad(self.layers(features[:, :-SHAPE_WIDTH].float()), lengths)


def _drop(head: nn.Module, values: Tensor, rate: float) -> Tensor:
    """Dropout from random bytes. torch's own draws a number for each value, at a high cost."""
    if not head.training:
        return values
    noise = torch.empty(values.numel() // 8 + 1, dtype=torch.int64, device=values.device)
    octets = noise.random_(-(2**63), None).view(torch.uint8)[: values.numel()]
    dropped = round(256 * rate)
    mask = (octets >= dropped).view(values.shape).to(values.dtype)
    return values * mask.mul_(256 / (256 - dropped))


def _linear(features: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Multiplies at the precision of `features`, and gives that of `bias`."""
    return nn.functional.linear(features, weight.to(features)) + bias


def _pad(words: Tensor, lengths: Sequence[int]) -> Tensor:
    return pad_sequence(list(words.split(list(lengths))), batch_first=True)
