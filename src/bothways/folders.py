"""The saved-folder format: a versioned JSON manifest beside safetensors files."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bothways import cards
from bothways.errors import BothwaysError

FORMAT_VERSION = 1
MANIFEST, CARD = "bothways.json", "README.md"
TAGGER, BACKWARD_LM, BIAS, CHECKPOINT = "tagger", "backward LM", "bias", "checkpoint"
"""The kinds of folder."""

_CARDS = {TAGGER: cards.tagger_card, BACKWARD_LM: cards.backward_card, BIAS: cards.bias_card}


def is_saved_folder(folder: Path) -> bool:
    """Whether `folder` claims to have been written by bothways."""
    return (folder / MANIFEST).is_file()


def check_destination(folder: Path, kind: str) -> None:
    """Refuse a destination that cannot be written, or whose content would be lost."""
    folder = folder.resolve()
    parent = next(parent for parent in [*folder.parents, folder] if parent.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise BothwaysError(f"Cannot write {folder}: {parent} is not a writable folder.")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not is_saved_folder(folder) or parse_manifest(folder)["kind"] != kind:
        raise BothwaysError(
            f"{folder} exists and is not a bothways {kind}, so it will not be overwritten. "
            "Choose another folder."
        )
    saved = parse_manifest(folder)["files"]
    ours = {MANIFEST, *saved}
    if (folder / CARD).is_file() and _checksum(folder / CARD) != saved.get(CARD):
        ours.discard(CARD)  # Someone has written their own words in it.
    # File browsers leave these behind in any folder that is opened.
    foreign = sorted(set(_file_names(folder)) - ours - {".DS_Store", "Thumbs.db"})
    if foreign:
        raise BothwaysError(
            f"{folder} holds {foreign[0]}, which is not as bothways wrote it, and which replacing "
            "the folder would delete. Move that file, or choose another folder."
        )


@contextmanager
def write_folder(folder: Path, kind: str, fields: Mapping[str, Any]) -> Iterator[Path]:
    """Yield an empty folder to fill; on success it takes the place of `folder`, whole.

    `fields` go into the manifest as they stand at the end.
    """
    folder = folder.resolve()
    check_destination(folder, kind)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        staged = Path(scratch) / "new"
        staged.mkdir()
        yield staged
        if kind in _CARDS:
            card = _CARDS[kind]({"kind": kind, **fields})
            (staged / CARD).write_text(card, encoding="utf-8", newline="\n")
        files = {name: _checksum(staged / name) for name in _file_names(staged)}
        manifest = {"format_version": FORMAT_VERSION, "kind": kind, **fields, "files": files}
        (staged / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        # No portable call swaps two folders. A kill between these two renames leaves the old one
        # whole under a known name, where `read_manifest` finds it.
        previous = _previous(folder)
        if folder.exists():
            shutil.rmtree(previous, ignore_errors=True)
            folder.rename(previous)
        staged.rename(folder)
        shutil.rmtree(previous, ignore_errors=True)


def recover(folder: Path) -> None:
    """Put back the old folder if a save was killed just as it swapped the new one in."""
    folder = folder.resolve()
    if not folder.exists() and is_saved_folder(_previous(folder)):
        _previous(folder).rename(folder)


@contextmanager
def read_manifest(folder: Path, kind: str) -> Iterator[dict[str, Any]]:
    """Check a saved folder and yield its manifest. A field that the body misses is a refusal."""
    recover(folder)
    if not is_saved_folder(folder):
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise BothwaysError(f"{folder} is not a saved {kind}: {cause}.")
    manifest = parse_manifest(folder)
    if manifest["kind"] != kind:
        raise BothwaysError(f"{folder} holds a {manifest['kind']}, not a {kind}.")
    for name in manifest["files"]:
        if not name.endswith(CARD) and not (folder / name).is_file():
            raise BothwaysError(f"{folder / name} is missing. Copy the whole folder again.")
    try:
        yield manifest
    except (KeyError, TypeError) as error:
        raise BothwaysError(f"{folder / MANIFEST} has a missing or bad field: {error}.") from error
    # Last, because loading names a lost tensor, which says more than a checksum can.
    for name, checksum in manifest["files"].items():
        if name.endswith(".safetensors") and _checksum(folder / name) != checksum:
            raise BothwaysError(f"{folder / name} has changed since it was saved. Copy it again.")


def parse_manifest(folder: Path) -> dict[str, Any]:
    """The manifest alone, with no check of the files that it lists."""
    path = folder / MANIFEST
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        version = manifest["format_version"]
        if version == FORMAT_VERSION:
            manifest.update(kind=str(manifest["kind"]), files=dict(manifest["files"]))
    except (ValueError, KeyError, TypeError) as error:
        raise BothwaysError(f"{path} is cut off or damaged ({error}). Copy it again.") from error
    if version != FORMAT_VERSION:
        raise BothwaysError(
            f"{folder} has format version {version}, and this release reads version "
            f"{FORMAT_VERSION}. Upgrade bothways."
        )
    return manifest


def _previous(folder: Path) -> Path:
    return folder.parent / f".{folder.name}.bothways-previous"


def _file_names(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
