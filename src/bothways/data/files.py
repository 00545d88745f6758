"""Files and standard input as lines of text, within stated limits, and files written whole."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from bothways.errors import BothwaysError

PathLike = str | os.PathLike[str]

STDIN = Path("-")
UNFINISHED = ".unfinished"
MAX_LINE_CHARACTERS = 10_000_000
MAX_JSON_CHARACTERS = 1_000_000_000
"""Tools export a whole project as one line of JSON, so such a line gets more room."""

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


def source_name(path: Path) -> str:
    """What messages and results call a file."""
    return "<stdin>" if path == STDIN else str(path)


def suffix(path: Path) -> str:
    """The lower-case file ending, looking past `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def require_path(path: Path, advice: str = "") -> None:
    """Refuse a name that is no file or folder."""
    if path != STDIN and not os.access(path, os.F_OK):  # `exists` raises for a long name.
        raise BothwaysError(f"{str(path)[:500]}: no such file or folder. {advice}".rstrip())


def list_files(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """The named files, with each folder replaced by its visible files in name order."""
    files: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        require_path(path)
        if path.is_dir():
            inside = [
                file
                for file in sorted(path.rglob("*"))
                if file.is_file()
                and not any(part.startswith(".") for part in file.relative_to(path).parts)
            ]
            if not inside:
                raise BothwaysError(f"{path} is a folder with no files in it.")
            files += inside
        else:
            files.append(path)
    return files


def read_lines(
    path: Path, encoding: str = "utf-8", *, limit: int = MAX_LINE_CHARACTERS, checked: bool = True
) -> Iterator[str]:
    """Stream a plain or gzipped file's lines, each with its own line ending.

    A caller that turns `checked` off must pass what it reads to `check_text`.
    """
    name = source_name(path)
    try:
        with ExitStack() as stack:
            raw: IO[bytes] | Any = sys.stdin.buffer
            if path != STDIN:
                opener = gzip.open if path.suffix.lower() == ".gz" else open
                raw = stack.enter_context(opener(path, "rb"))
            # Escaping bad bytes, not raising, is what lets the message give their line.
            text = io.TextIOWrapper(raw, encoding, errors="surrogateescape", newline="")
            stack.callback(text.detach)
            for number, line in enumerate(iter(lambda: text.readline(limit + 1), ""), 1):
                if checked and ("\0" in line or not line.isascii()):
                    check_text(line, f"{name}, line {number}", encoding)
                if len(line) > limit:
                    raise BothwaysError(
                        f"{name}, line {number}: longer than {limit:,} characters. Split the line."
                    )
                yield line.removeprefix("\ufeff") if number == 1 else line
    except LookupError as error:
        raise BothwaysError(f"--encoding {encoding} is not a known text encoding.") from error
    except UnicodeError as error:
        raise BothwaysError(f"{name} is not {encoding} ({error}). Check --encoding.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise BothwaysError(f"Cannot read {name}: {error}.") from error


def check_text(line: str, where: str, encoding: str) -> None:
    """Refuse what was not text in this encoding."""
    if "\0" in line:
        raise BothwaysError(
            f"{where}: a NUL byte, so this is not {encoding} text. For UTF-16 (Windows calls it "
            "Unicode) pass --encoding utf-16. Save a workbook as CSV; name a gzipped file *.gz; "
            "move any other such file out of the folder."
        )
    if bad := _UNDECODED_BYTE.search(line):
        raise BothwaysError(
            f"{where}: byte 0x{ord(bad[0]) - 0xDC00:02x} is not {encoding}. Save the file as "
            "UTF-8, or name its encoding, such as --encoding cp1252."
        )


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a hidden file to fill, which then becomes `path`. A kill never leaves half of one."""
    unfinished = path.with_name(f".{path.name}.{uuid4().hex}{UNFINISHED}")
    try:
        yield unfinished
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_whole(path: Path, text: str) -> None:
    """`written_whole`, for a text."""
    with written_whole(path) as unfinished:
        unfinished.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
