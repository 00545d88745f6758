"""How well a backward network predicts text: sampled for training, exact for perplexity."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional

from bothways.backward.corpus import Row
from bothways.backward.network import BackwardNetwork
from bothways.errors import BothwaysError
from bothways.lm.batching import PADDING, batches_by_length, pad_right
from bothways.lm.team import ALONE, Team

_UNIFORM_CANDIDATES = 256
_EXACT_BATCH_TOKENS = 256  # Each token costs a row of logits as long as the vocabulary.
_SORTED_ROWS = 2000


@dataclass(frozen=True)
class Perplexity:
    """Per-token perplexity of a backward LM, beside that of its training text's token counts."""

    perplexity: float
    unigram_perplexity: float
    tokens: int


def _predict(network: BackwardNetwork, rows: Sequence[Row]) -> tuple[Tensor, Tensor]:
    """(tokens, embedding width) predictions and the (tokens,) ids that they should predict."""
    ids = pad_right(rows).to(network.embeddings.device)
    real = ids[:, 1:] != PADDING
    return network.predictions(ids[:, :-1])[real], ids[:, 1:][real]


def sampled_loss(
    network: BackwardNetwork, rows: Sequence[Row], seed: int, team: Team = ALONE
) -> Tensor:
    """Count the batch's tokens, and give this process's part of its sampled cross-entropy.

    The full softmax would cost several times the rest of the network. The candidates are the
    batch's own tokens and a few drawn uniformly, each corrected for its chance of being there.
    """
    own = team.share(rows)
    # A process that is left without a row still runs one, at a weight of nothing.
    predictions, own_targets = _predict(network, own or rows[:1])
    targets = own_targets.new_tensor([token for row in rows for token in row[1:]])
    size = network.shape.vocabulary_size
    network.token_counts += torch.bincount(targets, minlength=size)
    generator = torch.Generator().manual_seed(seed)
    uniform = torch.randint(size, (_UNIFORM_CANDIDATES,), generator=generator).to(targets.device)
    candidates = torch.cat([targets, uniform]).unique()
    log_unigram = network.log_unigram()[candidates]
    expected_draws = len(targets) * log_unigram.exp() + _UNIFORM_CANDIDATES / size
    bias = log_unigram - (-torch.expm1(-expected_draws)).log()
    table = functional.embedding(candidates, network.embeddings)
    logits = functional.linear(predictions, table, bias - bias.median())
    loss = functional.cross_entropy(logits, torch.searchsorted(candidates, own_targets))
    return loss * (bool(own) * len(own_targets) / len(targets))


@torch.no_grad()
def measure_perplexity(network: BackwardNetwork, rows: Iterable[Row]) -> Perplexity:
    """Exact perplexity over a stream of rows, in constant memory."""
    log_unigram = network.log_unigram()
    loss = unigram_loss = 0.0
    tokens = 0
    stream = iter(rows)
    while chunk := list(islice(stream, _SORTED_ROWS)):
        for batch in batches_by_length([len(row) for row in chunk], _EXACT_BATCH_TOKENS):
            predictions, targets = _predict(network, [chunk[index] for index in batch])
            logits = functional.linear(predictions, network.embeddings).float().add_(log_unigram)
            loss += functional.cross_entropy(logits, targets, reduction="sum").item()
            unigram_loss -= log_unigram[targets].sum().item()
            tokens += len(targets)
    if not tokens:
        raise BothwaysError("The text is empty, so it has no perplexity.")
    return Perplexity(math.exp(loss / tokens), math.exp(unigram_loss / tokens), tokens)
