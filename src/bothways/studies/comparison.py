"""Which way of adapting pays on some data: every arm over seeds, within a budget of time."""

import logging
import math
import os
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from bothways import defaults
from bothways.data.examples import Task
from bothways.data.files import PathLike, write_whole
from bothways.data.records import ReadKeywords
from bothways.data.scores import METRICS
from bothways.data.sources import Data
from bothways.errors import BothwaysError, require_choice
from bothways.lm.hardware import choose_hardware
from bothways.reporting import Progress, log, no_progress
from bothways.studies.arms import Arm, Bench, Result
from bothways.studies.bootstrap import interval, resampled
from bothways.studies.kept_states import KeptStates
from bothways.studies.reports import comparison_page
from bothways.studies.study import REPORT, Splits, claim_folder, write_results
from bothways.studies.tables import NO_TIME, arm_name

_KIND = "compare"
_USUAL_ARMS = (("none", "frozen"), ("auto", "frozen"), ("auto", "lora"), ("auto", "full"))


class _OutOfTime(Exception):  # noqa: N818 (a signal, not an error)
    """Ends the run that is going on."""


def compare(
    data: Data,
    *,
    test: Data,
    out: PathLike,
    dev: Data | None = None,
    models: Sequence[PathLike] = (defaults.MODEL,),
    backward: Sequence[PathLike] = (),
    adapt: Sequence[str] = (),
    shots: Sequence[int | None] = (),
    protocol: str = "default",
    seeds: int = defaults.COMPARE_SEEDS,
    minutes: float = defaults.COMPARE_MINUTES,
    task: str | None = None,
    device: str = "auto",
    dtype: str = "auto",
    progress: Progress = no_progress,
    **reading: Unpack[ReadKeywords],
) -> dict[str, Any]:
    """Train every combination of `models`, `backward`, `adapt` and `shots` (None is all the data).

    Writes report.html and results.json to `out`, and returns the results. Runs that `out` already
    holds are not repeated.
    """
    deadline, folder = time.monotonic() + 60 * minutes, Path(out).expanduser()
    arms = _arms(models, backward, adapt, shots, protocol)
    if seeds < 1 or not minutes > 0:
        raise BothwaysError("--seeds and --minutes must be over 0.")
    hardware, splits = choose_hardware(device, dtype), Splits.read(data, dev, test, reading, task)
    if any(shots) and splits.train.task == "regression":
        raise BothwaysError("--shots draws examples of each label, and a regression has none.")
    claim_folder(folder, _KIND)
    with closing(KeptStates()) as kept:
        bench = Bench(splits, hardware, folder / "runs", kept)
        runs, errors = _run_all(bench, arms, seeds, deadline, progress)
    options = {"task": task, "device": device, "dtype": dtype, **reading}
    rows = _rows(runs, errors, splits.train.task)
    for arm, row in zip(runs, rows, strict=True):
        row["command"] = _command(data, arm, options)
    results = {
        "task": splits.train.task,
        "metric": METRICS[splits.train.task],
        "examples": splits.counts(),
        "complete": all(len(runs[arm]) == seeds or arm in errors for arm in runs),
        "arms": rows,
        "recommended": _recommended(rows),
    }
    write_whole(folder / REPORT, comparison_page(results))
    return write_results(folder, _KIND, results)


def _arms(
    models: Sequence[PathLike],
    backward: Sequence[PathLike],
    adapt: Sequence[str],
    shots: Sequence[int | None],
    protocol: str,
) -> list[Arm]:
    """The cheapest first, so that a short budget is not spent on one."""
    require_choice("--protocol", protocol, ("default", "paper"))
    if any(isinstance(one, str | os.PathLike) for one in (models, backward, adapt)):
        raise BothwaysError("Give models, backward and adapt as lists.")
    for name in adapt:
        require_choice("--adapt", name, defaults.ADAPTATIONS)
    if any(count is not None and count < 1 for count in shots):
        raise BothwaysError("--shots must be over 0.")
    if protocol == "paper" and not (shots and all(shots)):
        raise BothwaysError("--protocol paper is for a few examples. Give --shots, such as 4,16.")
    ways = [*product(map(str, backward or ["auto"]), adapt or ["frozen"])]
    arms = [
        Arm(str(model), context, how, protocol if how == "frozen" else "default", count)
        for count in sorted(shots or [None], key=lambda count: count or math.inf)
        for model in models
        for context, how in (ways if backward or adapt else _USUAL_ARMS)
    ]
    return sorted(arms, key=lambda arm: arm.adapt != "frozen")


def _run_all(
    bench: Bench, asked: list[Arm], seeds: int, deadline: float, progress: Progress
) -> tuple[dict[Arm, list[Result]], dict[Arm, str]]:
    """Every arm gets its first seed before any gets a second."""
    errors: dict[Arm, str] = {}

    @contextmanager
    def going_on(arm: Arm) -> Iterator[None]:
        level = log.level
        log.setLevel(logging.ERROR)  # Each run would repeat the notices of the first.
        try:
            yield
        except _OutOfTime:
            pass
        except Exception as error:  # Even a lack of memory should not cost the other arms.
            errors[arm] = str(error) if isinstance(error, BothwaysError) else repr(error)
        finally:
            log.setLevel(level)

    def report(run: str, stage: str, done: float) -> None:
        if time.monotonic() > deadline:
            raise _OutOfTime
        progress(f"{run}: {stage}", done)

    runs: dict[Arm, list[Result]] = {}
    for arm in asked:
        with going_on(arm):
            arm = bench.resolved(arm)
        runs[arm] = []
    for seed, arm in product(range(seeds), runs):
        if arm not in errors and len(runs[arm]) == seed:
            run = f"{arm_name({'name': arm.name, 'shots': arm.shots})}, seed {seed}"
            with going_on(arm):
                runs[arm].append(bench.result(arm, seed, partial(report, run)))
            if len(runs[arm]) > seed:
                log.info("Done: %s.", run)
    return runs, errors


def _rows(runs: dict[Arm, list[Result]], errors: dict[Arm, str], task: Task) -> list[Result]:
    """`as_good` is whether dev data cannot tell an arm from the best with as many shots."""
    scores = {
        (arm, split): resampled(np.array([t for one in results for t in one[split]], float), task)
        for arm, results in runs.items()
        for split in ("dev", "test")
        if results
    }
    rows = []
    for arm, results in runs.items():
        error = errors.get(arm) or (None if results else NO_TIME)
        row = {"name": arm.name, **asdict(arm), "seeds": len(results), "error": error}
        if results:
            rivals = [scores[one, "dev"] for one in runs if one.shots == arm.shots and runs[one]]
            lead = max(rivals, key=lambda resamples: resamples[0]) - scores[arm, "dev"]
            row |= {split: asdict(interval(scores[arm, split])) for split in ("dev", "test")}
            row |= results[0]["cost"] | {"as_good": interval(lead).low <= 0}
        rows.append(row)
    return rows


def _recommended(rows: list[Result]) -> Result | None:
    """Of the arms with the most data that are as good as the best, the quickest to train."""
    good = [row for row in rows if row.get("as_good")]
    return min(
        good, key=lambda row: (-(row["shots"] or math.inf), row["train_seconds"]), default=None
    )


def _command(data: Data, arm: Arm, options: dict[str, Any]) -> str:
    path = os.fspath(data) if isinstance(data, str | os.PathLike) else "DATA"
    words = [
        "bothways",
        "train",
        f"./{path}" if path.startswith("-") else path,
        "--out",
        "my-model",
    ]
    usual = {"model": defaults.MODEL, "recipe": "default", "adapt": "frozen", "encoding": "utf-8"}
    for name, value in (asdict(arm) | options).items():
        if value and value not in ("auto", usual.get(name)):
            values = [",".join(value)] if name == "label_names" else value
            for one in values if isinstance(values, list | tuple) else [values]:
                words += [f"--{name.replace('_', '-')}", str(one)]
    return shlex.join(words)
