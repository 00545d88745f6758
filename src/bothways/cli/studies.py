"""The commands that help to choose: `compare` and `probe`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

import bothways
from bothways import defaults
from bothways.cli import options
from bothways.cli.console import print_json, printable, progress_bar
from bothways.cli.tables import print_rows
from bothways.data.files import list_files
from bothways.errors import BothwaysError
from bothways.studies import tables

Test = Annotated[Path, Option(metavar="FILE", help="Labelled data to report on.")]
Dev = Annotated[
    Path | None,
    Option(metavar="FILE", help="Labelled data to choose on.", show_default="a fifth of DATA"),
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for report.html and results.json.")]


def _several(metavar: str, text: str, default: str) -> Any:
    return Option(metavar=metavar, help=f"{text} Repeat it, or use commas.", show_default=default)


def _split(values: list[str] | None) -> list[str]:
    """A folder's name may hold a comma."""
    parts = ([value] if Path(value).exists() else value.split(",") for value in values or ())
    return [part.strip() for group in parts for part in group if part.strip()]


@options.reads_files(labelled=True)
def compare(
    data: options.Labelled,
    test: Test,
    out: Out,
    dev: Dev = None,
    model: Annotated[list[str] | None, _several("ID|DIR", "Base models.", defaults.MODEL)] = None,
    backward: Annotated[
        list[str] | None, _several("auto|none|echo|ID|DIR", "Right contexts.", "auto")
    ] = None,
    adapt: Annotated[
        list[str] | None,
        _several(
            "|".join(defaults.ADAPTATIONS),
            "Ways to adapt.",
            "frozen without and with a backward LM, lora, full",
        ),
    ] = None,
    shots: Annotated[
        list[str] | None, _several("K|all", "Sentences for each label, as in 4,16,64.", "all")
    ] = None,
    protocol: Annotated[
        str,
        Option(
            metavar="default|paper", help="`paper` is the few-shot search of Goto et al. (2024)."
        ),
    ] = "default",
    seeds: Annotated[int, Option(help="Runs of each arm.")] = defaults.COMPARE_SEEDS,
    minutes: Annotated[
        float, Option(help="Stop after this long. The same command goes on from there.")
    ] = defaults.COMPARE_MINUTES,
    task: options.TaskName = None,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    json: options.Json = False,
    **reading: Any,
) -> None:
    """Find out which model and adaptation pays on your data."""
    list_files([data, test, *filter(None, [dev])])
    counts = _split(shots)
    if not all(count.isdecimal() or count == "all" for count in counts):
        raise BothwaysError("--shots takes whole numbers or all, as in 4,16,all.")
    with progress_bar() as progress:
        results = bothways.compare(
            data,
            test=test,
            out=out,
            dev=dev,
            models=_split(model) or [defaults.MODEL],
            backward=_split(backward),
            adapt=_split(adapt),
            shots=[None if count == "all" else int(count) for count in counts],
            protocol=protocol,
            seeds=seeds,
            minutes=minutes,
            task=task,
            device=device,
            dtype=dtype,
            progress=progress,
            **reading,
        )
    if json:
        print_json(results)
    else:
        print_rows(tables.comparison_table(results))
        lines = [*tables.comparison_notes(results), f"The report is {out / 'report.html'}."]
        if results["recommended"]:
            lines += ["", tables.recommendation(results), results["recommended"]["command"]]
        print(printable("\n".join(lines)))
    if not results["recommended"]:
        raise Exit(2)


@options.reads_files(labelled=True)
def probe(
    data: options.Labelled,
    test: Test,
    out: Out,
    dev: Dev = None,
    model: Annotated[
        str, Option(metavar="ID|DIR", help="A base model, or a folder from `train --adapt`.")
    ] = defaults.MODEL,
    task: options.TaskName = None,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    json: options.Json = False,
    **reading: Any,
) -> None:
    """Probe each layer of a model, and name the one to use."""
    list_files([data, test, *filter(None, [dev])])
    with progress_bar() as progress:
        results = bothways.probe(
            data,
            test=test,
            out=out,
            dev=dev,
            model=model,
            task=task,
            device=device,
            dtype=dtype,
            progress=progress,
            **reading,
        )
    if json:
        print_json(results)
        return
    print_rows(tables.probe_table(results))
    print(printable(f"The report is {out / 'report.html'}.\n{tables.probe_verdict(results)}"))
