"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bothways.data.examples import TASKS
from bothways.data.records import INPUT_FORMATS, JSON_FLAVOURS

Labelled = Annotated[Path, Argument(help="Labelled data: a file, or a folder of files.")]
SavedTagger = Annotated[str, Argument(metavar="DIR", help="A folder from `train`, or a hub id.")]
Gold = Annotated[Path, Argument(help="The right labels: a file, or a folder of files.")]
TextFiles = Annotated[
    list[Path], Argument(help="Text files, plain or gzipped, or folders of them.")
]
Model = Annotated[str, Option(metavar="ID|DIR", help="A decoder LM: a hub id or a folder.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="Seeds every random choice.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Errors = Annotated[bool, Option("--errors", help="List each mistake in its context.")]
TaskName = Annotated[
    str | None,
    Option(
        metavar="|".join(TASKS),
        help="Spans, a label on every word, or a class or a value for each text.",
        show_default="judged from the labels",
    ),
]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Dtype = Annotated[str, Option(help="auto (the fastest, partly 8-bit), float32 or bfloat16.")]
Encoding = Annotated[str, Option(help="The files' text encoding.")]

_FORMATS = ", ".join(INPUT_FORMATS + JSON_FLAVOURS)
_TEXT_OPTIONS = {
    "input_format": ("auto", f"One of {_FORMATS}."),
    "encoding": ("utf-8", "The files' text encoding."),
    "text_column": (
        None,
        "The column or field of words or text: a name, or a position from 1. Twice for a pair.",
    ),
    "sentence_column": (None, "The column of sentence ids in a table."),
}
_LABEL_OPTIONS = {
    "label_column": (None, "The column or field of labels: a name, or a position from 1."),
    "label_names": (None, "The names of integer labels, from 0, with commas between."),
    "offsets": ("auto", "What character offsets count: auto, code-points or utf-16."),
}
_TYPES = {"text_column": list[str] | None}

Command = Callable[..., None]


def reads_files(*, labelled: bool) -> Callable[[Command], Command]:
    """Give a command the reading options, which it takes as `**reading` and hands on."""
    options = _TEXT_OPTIONS | (_LABEL_OPTIONS if labelled else {})

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            if names := arguments.get("label_names"):
                arguments["label_names"] = [name.strip() for name in names.split(",")]
            command(**arguments)

        *own, _ = inspect.signature(command).parameters.values()
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=default,
                annotation=Annotated[_TYPES.get(name, str | None), Option(help=text)],
            )
            for name, (default, text) in options.items()
        ]
        run.__dict__["__signature__"] = inspect.Signature([*own, *added])
        return run

    return decorate
