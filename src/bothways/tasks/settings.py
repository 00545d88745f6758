"""What a training run is asked to do, beside its data and its models."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from bothways.errors import BothwaysError, require_choice
from bothways.lm.adapters import Adaptation
from bothways.tasks import recipes
from bothways.tasks.recipes import Schedule

_TRIAL_BATCH = 4


class Trial(NamedTuple):
    """One draw in the few-shot search of Goto et al. (2024). `seed` is the head's alone."""

    seed: int
    dropout: float


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`epochs` and `learning_rate` are those of tuning or, under a frozen LM, of the head."""

    recipe: str = "default"
    shots: int | None = None
    seed: int = 0
    adaptation: Adaptation | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    trial: Trial | None = None

    def __post_init__(self) -> None:
        require_choice("--recipe", self.recipe, recipes.RECIPES)
        numbers = {"shots": self.shots, "epochs": self.epochs, "learning-rate": self.learning_rate}
        for option, number in numbers.items():
            if number is not None and not 0 < number < math.inf:
                raise BothwaysError(f"--{option} must be over 0, not {number}.")
        if self.recipe == "paper" and self.adaptation:
            raise BothwaysError("--recipe paper keeps the LM frozen. Leave out --adapt.")

    def head_schedule(self, sentences: int, *, texts: bool) -> Schedule:
        """For the head on frozen features."""
        usual = (
            recipes.text_schedule(sentences) if texts else recipes.schedule(self.recipe, sentences)
        )
        if self.adaptation:
            share = recipes.TUNING[self.adaptation.kind].head_start
            return replace(usual, epochs=math.ceil(usual.epochs * share))
        return replace(
            usual,
            epochs=self.epochs or usual.epochs,
            learning_rate=self.learning_rate or usual.learning_rate,
            batch_sentences=_TRIAL_BATCH if self.trial else usual.batch_sentences,
        )

    def tuning_schedule(self, kind: str, sentences: int) -> Schedule:
        """For the head and the LM together."""
        usual = recipes.tuning_schedule(kind, sentences)
        rate = self.learning_rate or usual.tuning_rate
        return replace(usual, epochs=self.epochs or usual.epochs, tuning_rate=rate)
