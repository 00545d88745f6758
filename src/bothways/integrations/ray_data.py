"""A job on Ray Data: tasks read its parts, and a pool of actors tags them."""

import logging
import math
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any
from unittest.mock import patch

from bothways.errors import BothwaysError, import_extra
from bothways.integrations.jobs import Job, Outcome
from bothways.reporting import log

_READERS_PER_WORKER = 1 / 8
_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}


def import_ray() -> Any:
    """Ray, with Ray Data."""
    import_extra("ray.data", "ray")
    return import_extra("ray", "ray")


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """Yield Ray: as the caller has set it up, or on `address`, or started for this job alone."""
    ray = import_ray()
    if ray.is_initialized():
        yield ray
        return
    try:
        # Ray's core otherwise prints an alarming, harmless note on each actor of Ray Data.
        with patch.dict(os.environ, {"RAY_BACKEND_LOG_LEVEL": "fatal"} | os.environ):
            if address:
                _join(ray, address)
            else:
                _start(ray)
        yield ray
    finally:
        ray.shutdown()


def _join(ray: Any, address: str) -> None:
    try:
        ray.init(address, **_QUIET)
    except (ConnectionError, ValueError) as error:
        raise BothwaysError(f"Cannot join Ray at {address}: {error}") from error


def _start(ray: Any) -> None:
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        patch.dict(os.environ, settings),
        # The second setting keeps Ray to the loopback interface, but this process has read it.
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Without the dashboard Ray still starts its server, for the usage report. Even with the
        # report off, that server asks the clouds' metadata addresses where it is running.
        patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init("local", include_dashboard=False, **_QUIET)


def run_on_ray(
    job: Job, tagger_options: Mapping[str, Any], workers: int | None, address: str | None
) -> Iterator[Outcome]:
    """Each part's outcome, as it is done. Ray restarts a worker that dies, and repeats its part."""
    with connected(address) as ray, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="ray")  # Its advice is on options that we set.
        data, resources = ray.data, ray.cluster_resources()
        workers, cores = _share_out(int(resources.get("CPU", 1)), workers, local=not address)
        gpus = 0 if tagger_options["device"] == "cpu" else resources.get("GPU", 0)
        log.info("Ray workers: %d. Cores for each: %d.", workers, cores)
        dataset = data.from_items([*range(len(job.shards))], override_num_blocks=len(job.shards))
        _configure(dataset.context)
        readers = data.TaskPoolStrategy(size=math.ceil(workers * _READERS_PER_WORKER))
        # Readers reserve no core. They mostly wait, and would otherwise take one from a worker.
        dataset = dataset.map_batches(
            _read, fn_args=[job, Path.cwd()], batch_size=1, num_cpus=0, compute=readers
        )
        dataset = dataset.map_batches(
            _Worker,
            fn_constructor_args=[job, tagger_options],
            batch_size=1,
            num_cpus=cores,
            num_gpus=gpus and 1 / math.ceil(workers / gpus),
            compute=data.ActorPoolStrategy(size=workers),
        )
        try:
            for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
                yield from (Outcome(**row) for row in batch.to_pylist())
        except ray.exceptions.RayError as error:
            raise BothwaysError(
                f"A worker failed: {str(error).strip().splitlines()[-1]} Every node needs "
                "bothways, and the model, the input and --out at the same paths. The same command "
                "goes on from the parts that are done."
            ) from error


def _share_out(cpus: int, asked: int | None, *, local: bool) -> tuple[int, int]:
    """Workers, and the cores of each. A cluster may grow, and may have others to serve."""
    if not local:
        return asked or max(cpus, 1), 1
    if asked and asked > cpus:
        log.warning("There are %d cores, so %d workers run in place of %d.", cpus, cpus, asked)
    workers = min(asked or cpus, cpus)
    return workers, cpus // workers


def _configure(context: Any) -> None:
    context.target_max_block_size = 1  # Each part travels alone, to whichever worker is free.
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)


def _read(batch: Mapping[str, Any], job: Job, folder: Path) -> Iterator[dict[str, Any]]:
    # Results name a file as it was given, which may be relative to the caller's folder.
    if not all(path.is_absolute() for path in job.shards[batch["item"][0]]):
        os.chdir(folder)
    for part in job.parts(batch["item"][0]):
        yield {"part": [part]}


class _Worker:
    def __init__(self, job: Job, tagger_options: Mapping[str, Any]) -> None:
        from bothways.integrations.batches import BatchTagger  # Readers do without torch.

        self._job, self._tagger = job, BatchTagger(**tagger_options)

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, list[Any]]:
        outcome = self._job.do(batch["part"][0], self._tagger)
        return {name: [value] for name, value in asdict(outcome).items()}
