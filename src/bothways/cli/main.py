"""The `bothways` command."""

import io
import logging
import os
import sys
from typing import Annotated

from typer import Exit, Option, Typer

from bothways.cli import backward, bias, data, predicting, studies, tagging
from bothways.cli.console import NoticeHandler, printable
from bothways.errors import BothwaysError
from bothways.reporting import log

# Rich help loads a Markdown parser and a highlighter, which every `--help` would wait for.
app = Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    *(tagging.train, predicting.predict, tagging.evaluate, data.inspect, data.score),
    *(studies.compare, studies.probe),
):
    app.command(no_args_is_help=True)(command)
app.add_typer(backward.app, name="backward")
app.add_typer(bias.app, name="bias")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # Slow to import, and only wanted here.

        print(f"bothways {version('bothways')}")
        raise Exit


@app.callback()
def _root(
    show_version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Turn a frozen language model into a tagger for your own labels."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake exits with status 2 and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # What `predict` writes is read back as UTF-8, whatever the locale says.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    handler = NoticeHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="bothways")
    except (BothwaysError, OSError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    finally:
        log.removeHandler(handler)
