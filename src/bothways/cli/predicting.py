"""`bothways predict`"""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import bothways
from bothways import defaults
from bothways.cli import options
from bothways.cli.console import printable, progress_bar
from bothways.cli.tables import print_highlighted
from bothways.data.files import STDIN, list_files, require_path
from bothways.data.writers import WRITERS
from bothways.errors import BothwaysError, require_choice

_FORMATS = [*dict.fromkeys([*WRITERS, *defaults.FOLDER_FORMATS])]


@options.reads_files(labelled=False)
def predict(
    folder: options.SavedTagger,
    files: Annotated[
        list[Path] | None, Argument(help="Text, JSON Lines, Parquet, CSV or CoNLL; - is a pipe.")
    ] = None,
    text: Annotated[
        list[str] | None, Option(help="A text, in place of files. Twice for a pair.")
    ] = None,
    others: Annotated[
        list[str] | None,
        Option("--with", metavar="DIR", help="Another tagger for the same pass. Repeat for more."),
    ] = None,
    format: Annotated[
        str | None,
        Option(
            help=f"One of {', '.join(_FORMATS)}.", show_default="colours on a terminal, else jsonl"
        ),
    ] = None,
    documents: Annotated[
        bool, Option("--documents", help="Take each file as one text, not each line.")
    ] = False,
    min_score: Annotated[float, Option(help="Leave out spans that score less than this.")] = 0.0,
    out: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Write numbered files here, and go on past bad records."),
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Tag in this many processes, on Ray.")
    ] = None,
    ray_address: Annotated[
        str | None, Option(metavar="auto|HOST:PORT", help="Join this Ray cluster.")
    ] = None,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    **reading: Any,
) -> None:
    """Tag text. Offsets are code points of the untouched text."""
    _check_predict_options(files or [], text or [], others or [], format)
    if out:
        if not files:
            raise BothwaysError("--out needs files to tag.")
        with progress_bar() as progress:
            totals = bothways.predict_to_folder(
                folder,
                files,
                out,
                workers=workers,
                ray_address=ray_address,
                format=format,
                documents=documents,
                min_score=min_score,
                others={_name(path): path for path in others or []},
                device=device,
                dtype=dtype,
                progress=progress,
                **reading,
            )
        _print_totals(totals.tagged, totals.rejected, totals.earlier, out)
        return
    if workers is not None or ray_address or format == "parquet":
        raise BothwaysError("--workers, --ray-address and --format parquet need --out FOLDER.")
    tagger = bothways.load(folder, device=device, dtype=dtype)
    named = {_name(path): bothways.load(path, device=device, dtype=dtype) for path in others or []}
    if text:
        texts = _in_pairs(text) if tagger.reads_pairs else text
        predictions = tagger.stream(texts, min_score=min_score, others=named)
    else:
        predictions = tagger.predict_files(
            files or [STDIN], documents=documents, min_score=min_score, others=named, **reading
        )
    if format is None and sys.stdout.isatty():
        print_highlighted(predictions)
    else:
        bothways.write_predictions(predictions, sys.stdout, format or "jsonl")


def _print_totals(tagged: int, rejected: int, earlier: int, out: Path) -> None:
    if tagged or rejected:
        print(printable(f"Tagged {tagged:,} record{'s' * (tagged != 1)} into {out}."))
    if earlier:
        print(f"An earlier run had written {earlier:,}, counting any with an `error`.")
    if rejected:
        print(f"Could not tag {rejected:,}: each is there too, with the cause under `error`.")


def _in_pairs(texts: list[str]) -> list[tuple[str, str]]:
    if len(texts) % 2:
        raise BothwaysError("This model reads pairs of texts, so give --text twice.")
    return list(zip(texts[::2], texts[1::2], strict=True))


def _name(folder: str) -> str:
    return Path(folder).absolute().name


def _check_predict_options(
    files: list[Path], text: list[str], others: list[str], format: str | None
) -> None:
    require_choice("--format", format or "jsonl", _FORMATS)
    if len(files) == 1 and " " in str(files[0]):
        require_path(files[0], "To tag these words, use --text.")
    list_files(files)
    if files and text:
        raise BothwaysError("Give files or --text, not both.")
    if not files and not text and sys.stdin.isatty():
        raise BothwaysError("There is nothing to tag. Give files, --text, or text on a pipe.")
    if others and format not in (None, *defaults.FOLDER_FORMATS):
        raise BothwaysError(f"--format {format} shows one tagger. Use jsonl with --with.")
    if len(set(map(_name, others))) < len(others):
        raise BothwaysError("Results go under each --with folder's name, so the names must differ.")
