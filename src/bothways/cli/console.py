"""Results go to stdout; progress and notices go to stderr."""

import json
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import rich.progress
from rich.console import Console

from bothways.reporting import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that it cannot steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def console(*, stderr: bool = False) -> Console:
    """A console on which square brackets and colons in users' text mean nothing."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def is_leader() -> bool:
    """False in all but one of the processes that have trained together."""
    from torch import distributed  # Training has imported it by now.

    return not distributed.is_initialized() or distributed.get_rank() == 0


def print_json(value: dict[str, Any]) -> None:
    """One JSON object on one line."""
    print(json.dumps(value, ensure_ascii=False))


class NoticeHandler(logging.Handler):
    """Prints the library's notices, above the progress bar if one is showing."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar that follows each stage in turn, on a terminal only."""
    bar = rich.progress.Progress(
        *rich.progress.Progress.get_default_columns(),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty() or os.environ.get("LOCAL_RANK", "0") != "0",
    )
    task = bar.add_task("Loading", total=None)

    def report(stage: str, done: float) -> None:
        if stage != bar.tasks[task].description:
            bar.reset(task, description=stage, total=1.0)
        bar.update(task, completed=done)

    with bar:
        yield report
