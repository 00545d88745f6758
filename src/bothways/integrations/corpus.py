"""Tagging many files into a folder, in this process or on Ray, and going on after a kill."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from bothways import defaults
from bothways.data.files import STDIN, UNFINISHED, PathLike, write_whole
from bothways.data.formats.parquet import is_parquet
from bothways.data.inputs import Input, input_files
from bothways.data.records import ReadKeywords, ReadOptions, Rejected
from bothways.data.results import with_input
from bothways.errors import BothwaysError, require_choice
from bothways.folders import FORMAT_VERSION, MANIFEST
from bothways.hub import find_folder
from bothways.integrations.batches import BatchTagger
from bothways.integrations.jobs import Job, Outcome
from bothways.integrations.parts import Source, in_parts, in_shards, part_size, size_of
from bothways.integrations.ray_data import import_ray, run_on_ray
from bothways.reporting import Progress, log, no_progress

if TYPE_CHECKING:
    from bothways.integrations.arrow import Columns

_CLAIM = ".bothways-job.json"
_SURVEYED_AT_ONCE = 1_000_000
_MOST_LISTED = 100


@dataclass
class Totals:
    """Every record is one of these. `earlier` ones were written by a run that was stopped."""

    tagged: int = 0
    rejected: int = 0
    earlier: int = 0


def predict_to_folder(
    model: PathLike,
    paths: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    workers: int | None = None,
    ray_address: str | None = None,
    format: str | None = None,
    documents: bool = False,
    min_score: float = 0.0,
    others: Mapping[str, PathLike] | None = None,
    device: str = "auto",
    dtype: str = "auto",
    progress: Progress = no_progress,
    **reading: Unpack[ReadKeywords],
) -> Totals:
    """Write a record for each one in `paths` to numbered files in `out`, as `jsonl` or `parquet`.

    Ray is used if there are `workers` or a `ray_address`. A bad record gets an `error` in place of
    a result. Files that an earlier call has written are not written again.
    """
    on_ray, folder = workers is not None or bool(ray_address), Path(out).expanduser().resolve()
    named = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    _check_options(named, folder, workers, format)
    if on_ray:
        import_ray()
    files = input_files(named, documents=documents)
    models = {name: _from_anywhere(one) for name, one in (others or {}).items()}
    options: dict[str, Any] = {"model": _from_anywhere(model), "others": models}
    options |= {"min_score": min_score, "device": device, "dtype": dtype}
    # Loaded here too, so that a fault shows at once and the base model is downloaded only once.
    here: dict[str, Any] = {"device": "cpu"} if on_ray else {}
    tagger = BatchTagger(**options | here)
    read = ReadOptions.of(reading, tagger.tagger.training.get("columns"))
    as_parquet = format == "parquet" if format else any(is_parquet(file, read) for file in files)
    source = Source(read, tagger.tagger.task, documents, whole_characters=as_parquet)
    digest = _digest([options["model"], *models.values()], files, source, [*models], min_score)
    _check_folder(folder, digest)
    columns = _columns(tagger) if as_parquet else None
    records, sizes = _survey(source, files, columns, progress)
    size = part_size(sum(sizes))
    job = Job(source, in_shards(files, sizes, size), size, folder, columns)
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / _CLAIM, json.dumps({"format_version": FORMAT_VERSION, "job": digest}))
    outcomes = run_on_ray(job, options, workers, ray_address) if on_ray else _run_here(job, tagger)
    del tagger
    totals = _add_up(outcomes, records, progress)
    for leftover in folder.glob(f".*{UNFINISHED}"):
        leftover.unlink()
    return totals


def _check_options(
    named: list[PathLike], folder: Path, workers: int | None, format: str | None
) -> None:
    require_choice("With --out, --format", format or "jsonl", defaults.FOLDER_FORMATS)
    if workers is not None and workers < 1:
        raise BothwaysError(f"--workers must be over 0, not {workers}.")
    for path in map(Path, named or [STDIN]):
        if path == STDIN or path.is_fifo():
            raise BothwaysError("--out reads its input more than once. Give files, not a pipe.")
        if folder.is_relative_to(path.resolve()):
            raise BothwaysError(f"--out is inside the input {path}. Choose a folder outside it.")


def _from_anywhere(model: PathLike) -> PathLike:
    """A worker has a current folder of its own. A hub id stays as it is."""
    path = Path(model).expanduser()
    return path.resolve() if path.exists() else model


def _digest(models: list[PathLike], files: list[Path], *settings: object) -> str:
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    manifests = [(find_folder(model) / MANIFEST).read_bytes() for model in models]
    return hashlib.sha256(ascii((manifests, stamps, settings)).encode()).hexdigest()


def _check_folder(folder: Path, digest: str) -> None:
    if not folder.exists() or (folder.is_dir() and all(_CLAIM in f.name for f in folder.iterdir())):
        return
    if not (folder / _CLAIM).is_file():
        raise BothwaysError(f"{folder} exists and is not from `predict`. Choose another --out.")
    if digest not in (folder / _CLAIM).read_text():
        raise BothwaysError(
            f"{folder} holds the results of another job: the model, an option, an input file or "
            "the path that names it has changed. Delete those results, or choose another --out."
        )


def _columns(tagger: BatchTagger) -> "Columns":
    from bothways.integrations import arrow  # An optional extra.

    return arrow.Columns(arrow.result_types(tagger.tagger.task, tagger.other_tasks))


def _survey(
    source: Source, files: list[Path], columns: "Columns | None", progress: Progress
) -> tuple[int, list[int]]:
    """The number of records, and each file's size. What would stop the job shows now."""
    records, sizes = 0, list[int]()
    first_bad: Rejected | None = None
    any_good = False
    for file in files:
        progress("Checking the input", len(sizes) / len(files))
        sizes.append(0)
        for part in in_parts(source.items(file), _SURVEYED_AT_ONCE):
            records += len(part)
            sizes[-1] += sum(map(size_of, part))
            good = [one for one in part if isinstance(one, Input)]
            if columns:
                stated = file if is_parquet(file, source.options) else None
                columns.learn([with_input(one, {}) for one in good], stated)
            any_good = any_good or bool(good)
            first_bad = first_bad or next((one for one in part if isinstance(one, Rejected)), None)
    if not any_good:
        raise BothwaysError(f"No record can be tagged: {first_bad or 'the input is empty.'}")
    if columns:
        columns.settle()
    return records, sizes


def _run_here(job: Job, tagger: BatchTagger) -> Iterator[Outcome]:
    return (job.do(part, tagger) for shard in range(len(job.shards)) for part in job.parts(shard))


def _add_up(outcomes: Iterable[Outcome], records: int, progress: Progress) -> Totals:
    totals = Totals()
    for outcome in outcomes:
        for rejection in outcome.rejections[: max(_MOST_LISTED - totals.rejected, 0)]:
            log.warning("Not tagged: %s", rejection)
        totals.rejected += len(outcome.rejections)
        if outcome.was_done:
            totals.earlier += outcome.records
        else:
            totals.tagged += outcome.records - len(outcome.rejections)
        progress("Tagging", sum(vars(totals).values()) / records)
    return totals
