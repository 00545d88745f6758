"""How each recipe fits a head, and what it does with the sentences that are held out."""

import copy
import math
from dataclasses import astuple
from typing import Any

from bothways.data.scores import Scores
from bothways.tasks import closed_form
from bothways.tasks.checks import Check
from bothways.tasks.confidence import Calibration
from bothways.tasks.heads import RecurrentHead, TextHead
from bothways.tasks.labeller import Labeller
from bothways.tasks.loop import Run, run_epochs
from bothways.tasks.recipes import Tuning
from bothways.tasks.store import Features, FeatureStore, Stored

_LATE_SHARPENING = 1.15
"""How much a head's log-odds grow in the second half of training, after it was calibrated."""


def scale_head(labeller: Labeller, store: FeatureStore, sentences: list[Stored]) -> None:
    """Standardise what the default heads take in and, for a regression, what they give."""
    if isinstance(labeller.head, RecurrentHead | TextHead):
        closed_form.standardise(labeller.head, store, sentences)
    if isinstance(labeller.head, TextHead) and labeller.task == "regression":
        closed_form.scale_values(labeller.head, sentences)


def start_head(
    labeller: Labeller, store: FeatureStore, kept: list[Stored], run: Run, tuning: Tuning
) -> None:
    """Train on frozen features, so that tuning begins from a working head."""
    list(run_epochs(labeller, store, [kept] * run.schedule.epochs, run))
    if isinstance(labeller.head, RecurrentHead | TextHead):
        labeller.head.feature_dropout = min(labeller.head.feature_dropout, tuning.feature_dropout)


def fit_default(
    labeller: Labeller,
    features: Features,
    kept: list[Stored],
    held: list[Stored],
    check: Check | None,
    run: Run,
) -> dict[str, Any] | None:
    """Held-out sentences are scored half-way. Then they join in, twice an epoch to catch up."""
    head = labeller.head

    def fit_votes(sentences: list[Stored]) -> None:
        if isinstance(head, RecurrentHead) and labeller.task == "spans":
            closed_form.fit_votes(head, features, sentences, labeller.labels)

    epochs = max(run.schedule.epochs, 2 if held else 1)
    apart = math.ceil(epochs / 2) if held else epochs
    plan = [kept] * apart + [kept + held * 2] * (epochs - apart)
    notes: dict[str, Any] = {}
    for epoch in run_epochs(labeller, features, plan, run):
        notes = run.checkpoint.notes if run.checkpoint else notes
        if epoch == apart:
            fit_votes(kept)
        if epoch == apart and check:
            scores = check.score(labeller).as_dict()
            check.calibrate(labeller)
            notes.update(scores=scores, calibration=astuple(labeller.calibration))
    if held:
        fit_votes(kept + held)
        slope, shift = notes["calibration"]
        labeller.calibration = Calibration(slope / _LATE_SHARPENING, shift)
    return notes.get("scores")


def fit_paper(
    labeller: Labeller, store: FeatureStore, kept: list[Stored], check: Check | None, run: Run
) -> dict[str, Any] | None:
    """The epoch that scores best is kept, so held-out sentences stay out to the end."""
    best: Scores | None = None
    weights = {}
    for _ in run_epochs(labeller, store, [kept] * run.schedule.epochs, run):
        scores = check.score(labeller) if check else None
        if scores and (best is None or scores.f1 > best.f1):
            best, weights = scores, copy.deepcopy(labeller.head.state_dict())
    if check:
        labeller.head.load_state_dict(weights)
        check.calibrate(labeller)
    return best.as_dict() if best else None
