"""Which layers are read, and how a head is trained. Every number was chosen on dev data."""

import math
from dataclasses import dataclass

from bothways.data.examples import Task
from bothways.data.passages import View
from bothways.lm.states import Tap

RECIPES = ("default", "paper")
INNER_WIDTH = 256


@dataclass(frozen=True)
class Tuning:
    """`head_start` is the share of its usual epochs that a head first trains on frozen features."""

    rate: float
    head_rate: float
    head_start: float
    feature_dropout: float


# A head that already fits the training data leaves the LM no errors to learn from, so its start is
# short. A prefix changes the features little, and leaves most of the work to the head.
TUNING = {
    "prefix": Tuning(3e-2, head_rate=5e-4, head_start=0.5, feature_dropout=0.6),
    "lora": Tuning(7e-4, head_rate=1e-3, head_start=0.1, feature_dropout=0.3),
    "full": Tuning(1e-4, head_rate=1e-3, head_start=0.1, feature_dropout=0.3),
}


@dataclass(frozen=True)
class Schedule:
    """One run of AdamW: a linear rise over the `warm_up` share of its steps, then a linear fall."""

    epochs: int
    batch_sentences: int
    learning_rate: float
    warm_up: float = 0.0
    gradient_limit: float | None = None
    like_lengths: bool = False
    tuning_rate: float = 0.0
    """The learning rate of the forward LM's trained parameters."""


def view(recipe: str, task: Task, texts: int) -> View:
    """For spans, given words are cut as raw text would be, so that the two look alike."""
    return View(texts, cut_words=recipe == "default" and task == "spans")


def top_layer(recipe: str, depth: int, texts: int, *, encoder: bool) -> int:
    """The deepest layer of the forward LM that is read."""
    if recipe == "paper" or encoder:
        return depth
    # The upper half of a decoder turns from the word that it has read to the one that comes next.
    return math.ceil(depth * 2 / 3) if texts == 2 else math.ceil(depth / 2)


def forward_taps(recipe: str, top: int) -> tuple[Tap, ...]:
    """The states to take from the forward LM."""
    if recipe == "paper":
        return (Tap(top, "first"),)
    return (Tap(0, "mean"), Tap(math.ceil(top / 2), "mean"), Tap(top, "mean"), Tap(top, "last"))


def context_taps(recipe: str, depth: int, *, echo: bool) -> tuple[Tap, ...]:
    """The states to take from the source of right context. Echo's `depth` is the top layer."""
    if recipe == "paper":
        return (Tap(depth, "first"),)
    if echo:
        return (Tap(depth, "mean"),)
    upper = math.ceil(depth * 3 / 4)
    return (Tap(math.ceil(depth / 4), "mean"), Tap(upper, "mean"), Tap(upper, "first"))


def schedule(recipe: str, sentences: int) -> Schedule:
    """How to train on this many sentences."""
    if recipe == "paper":
        return Schedule(epochs=20, batch_sentences=32, learning_rate=1e-3)
    batch = min(max(sentences // 50, 8), 32)
    easing = min(200 / sentences, 1) ** 0.25  # More data wants fewer passes, in smaller steps.
    epochs = max(round(25 * easing), 5)
    epochs = max(epochs, math.ceil(150 / math.ceil(sentences / batch)))
    rate = 2e-3 * max(easing, 0.4)
    return Schedule(epochs, batch, rate, warm_up=0.1, gradient_limit=1.0, like_lengths=True)


def text_schedule(texts: int) -> Schedule:
    """How to train a head on this many pooled texts."""
    batch = min(max(texts // 50, 8), 128)
    epochs = max(15, math.ceil(300 / math.ceil(texts / batch)))
    return Schedule(epochs, batch, 1e-3, warm_up=0.1, gradient_limit=1.0)


def tuning_schedule(kind: str, sentences: int) -> Schedule:
    """How to go on from a head that was trained on frozen features."""
    batch = min(max(sentences // 100, 4), 32)
    epochs = min(max(round(8 * (100 / sentences) ** 0.35), 2), 12)
    return Schedule(epochs, batch, TUNING[kind].head_rate, 0.1, 1.0, True, TUNING[kind].rate)
