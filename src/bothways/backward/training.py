"""Train a backward LM within a budget, with checkpoints."""

import math
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch

from bothways import defaults
from bothways.backward.corpus import Corpus, Position
from bothways.backward.losses import Perplexity, measure_perplexity, sampled_loss
from bothways.backward.network import BackwardNetwork, Shape
from bothways.backward.optimizer import Optimizer
from bothways.backward.saved import CHECKPOINT, BackwardLM
from bothways.data.files import STDIN, PathLike, list_files, read_lines
from bothways.errors import BothwaysError
from bothways.folders import BACKWARD_LM, check_destination, is_saved_folder, recover
from bothways.lm.backbone import load_backbone
from bothways.lm.hardware import Hardware, choose_hardware
from bothways.lm.sources import locate
from bothways.lm.subwords import Subwords
from bothways.lm.team import Team, join_team
from bothways.lm.weights import load_tensors
from bothways.reporting import Progress, log, no_progress

_CHECKPOINT_SECONDS = 60.0
_CHECKPOINTS_PER_REPORT = 5
_WARM_UP_STEPS = 10
_DECAY_SHARE = 0.7
_MAX_SIZE = 24


@dataclass
class Run:
    """A run's budget (minutes or tokens), its input (files by name and bytes), and its progress."""

    minutes: float | None
    tokens: int | None
    seed: int
    files: list[list[str | int]]
    seconds_spent: float = 0.0
    tokens_seen: int = 0
    steps: int = 0
    position: Position = field(default_factory=Position)

    @property
    def done(self) -> float:
        """The fraction of the budget that is spent."""
        if self.tokens is not None:
            return self.tokens_seen / self.tokens
        return self.seconds_spent / (60 * (self.minutes or defaults.BACKWARD_MINUTES))


def train_backward(
    text: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    model: PathLike = defaults.MODEL,
    minutes: float | None = None,
    tokens: int | None = None,
    size: int = defaults.BACKWARD_SIZE,
    resume: bool = False,
    seed: int = 0,
    encoding: str = "utf-8",
    device: str = "auto",
    dtype: str = "auto",
    progress: Progress = no_progress,
) -> Perplexity:
    """Train a backward LM for `model`'s vocabulary on text files, and save it to `out`.

    The budget is `minutes` or `tokens` (10 minutes if neither is given). With `resume`, a run that
    was stopped goes on from its last checkpoint. Returns the perplexity on held-out sentences.
    """
    _check_options(minutes, tokens, size)
    files, folder = list_files(text), Path(out)
    _check_files(files, encoding)
    team = join_team(device)
    recover(folder)
    check_destination(folder, BACKWARD_LM)
    if (folder / CHECKPOINT).exists() and not resume:
        raise BothwaysError(f"{folder} holds an unfinished run. Pass --resume, or delete it.")
    hardware = choose_hardware(team.device, dtype)
    source = locate(str(model))
    subwords = Subwords(source)
    shape = Shape.of_size(size, subwords.size)
    corpus = Corpus(files, encoding, subwords, shape.context, seed)
    run = Run(minutes, tokens, seed, [[file.name, file.stat().st_size] for file in files])

    if resume and is_saved_folder(folder):
        lm = BackwardLM.load(folder)
        run = _resumed_run(run, lm, shape, subwords.fingerprint, folder)
        log.info("Resuming after %s tokens.", f"{run.tokens_seen:,}")
    else:
        if resume:
            log.info("%s has no checkpoint, so training starts from the beginning.", folder)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            lm = BackwardLM(BackwardNetwork(shape), source, subwords.fingerprint)
            lm.network.start_from(load_backbone(source, hardware).model.embeddings)
    lm.network.to(hardware.device)
    parameters = sum(parameter.numel() for parameter in lm.network.parameters())
    log.info("Backward LM: %d x %d, %.1fM parameters.", size, shape.width, parameters / 1e6)

    _spend_budget(lm, run, corpus, hardware, team, folder, progress)
    with hardware.autocast():
        held_out = measure_perplexity(lm.network, corpus.held_out)
    lm.training = asdict(run) | {"held_out": asdict(held_out)}
    if team.leads:
        lm.save(folder)
    team.wait()
    log.info(
        "Trained on %s tokens in %.1f minutes.", f"{run.tokens_seen:,}", run.seconds_spent / 60
    )
    return held_out


def _check_options(minutes: float | None, tokens: int | None, size: int) -> None:
    if minutes is not None and tokens is not None:
        raise BothwaysError("Give --minutes or --tokens, not both.")
    for option, value in (("--minutes", minutes), ("--tokens", tokens)):
        if value is not None and not 0 < value < math.inf:
            raise BothwaysError(f"{option} must be above 0, not {value}.")
    if not 1 <= size <= _MAX_SIZE:
        raise BothwaysError(f"--size must be from 1 to {_MAX_SIZE}, not {size}.")


def _check_files(files: list[Path], encoding: str) -> None:
    for file in files:
        if file == STDIN or not file.is_file():
            raise BothwaysError("Training reads its text more than once. Give files, not a pipe.")
        next(read_lines(file, encoding), None)  # A file that is not text fails now, not an hour in.


def _resumed_run(asked: Run, lm: BackwardLM, shape: Shape, vocabulary: str, folder: Path) -> Run:
    fields = {name: value for name, value in lm.training.items() if name != "held_out"}
    fields["position"] = Position(**fields["position"])
    saved = Run(**fields)
    for what, matches in (
        ("--model", lm.vocabulary == vocabulary),
        (f"--size ({lm.network.depth})", lm.network.shape == shape),
        (f"--seed ({saved.seed})", saved.seed == asked.seed),
        ("text", saved.files == asked.files),
    ):
        if not matches:
            raise BothwaysError(f"--resume needs the same {what} as the run in {folder}.")
    if asked.minutes is not None or asked.tokens is not None:
        saved.minutes, saved.tokens = asked.minutes, asked.tokens
    return saved


def _spend_budget(
    lm: BackwardLM,
    run: Run,
    corpus: Corpus,
    hardware: Hardware,
    team: Team,
    folder: Path,
    progress: Progress,
) -> None:
    optimizer = Optimizer(lm.network, hardware.dtype)
    if (folder / CHECKPOINT).exists():
        optimizer.restore(load_tensors(folder / CHECKPOINT))
    parameters = list(lm.network.parameters())
    team.copy_from_leader(parameters)
    team.wait()  # All have read the folder before it is written again.
    batches = corpus.batches(run.position)
    started = time.monotonic() - run.seconds_spent
    last_checkpoint, checkpoints = run.seconds_spent, 0
    while run.done < 1:
        rows = next(batches)
        run.steps += 1
        with hardware.autocast():
            loss = sampled_loss(lm.network, rows, run.seed + run.steps, team)
        torch.autograd.backward(loss)
        team.add_gradients(parameters)
        optimizer.step(min(run.steps / _WARM_UP_STEPS, 1.0, (1 - run.done) / _DECAY_SHARE))
        run.tokens_seen += sum(len(row) - 1 for row in rows)
        run.seconds_spent = team.leaders(time.monotonic() - started)
        if (
            team.leads
            and run.seconds_spent - last_checkpoint >= _CHECKPOINT_SECONDS
            and run.done < 1
        ):
            last_checkpoint, checkpoints = run.seconds_spent, checkpoints + 1
            lm.training = asdict(run)
            lm.save(folder, optimizer.state())
            if checkpoints % _CHECKPOINTS_PER_REPORT == 0:
                with hardware.autocast():
                    perplexity = measure_perplexity(lm.network, corpus.held_out).perplexity
                log.info("%s tokens: held-out perplexity %.1f", f"{run.tokens_seen:,}", perplexity)
        progress("Training the backward LM", min(run.done, 1.0))
