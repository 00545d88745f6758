"""A saved folder by its path, or by its id on the Hugging Face Hub."""

import os
import re
from pathlib import Path

from bothways.errors import BothwaysError
from bothways.folders import MANIFEST, parse_manifest, recover

_HUB_ID = re.compile(r"(?P<id>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(@(?P<revision>[\w./-]+))?", re.ASCII)


def find_folder(name: str | os.PathLike[str]) -> Path:
    """`owner/name` or `owner/name@revision` is downloaded, unless a folder `owner` is here."""
    path = Path(name).expanduser()
    recover(path)
    match = _HUB_ID.fullmatch(name) if isinstance(name, str) else None
    # A mistyped path must not fetch a stranger's model.
    if not match or Path(match["owner"]).exists():
        return path
    import huggingface_hub as hub  # Work on data alone should not wait for it.

    try:
        manifest = Path(hub.hf_hub_download(match["id"], MANIFEST, revision=match["revision"]))
        for file in parse_manifest(manifest.parent)["files"]:
            if file.endswith((".json", ".safetensors")):
                hub.hf_hub_download(match["id"], file, revision=manifest.parent.name)
    except BothwaysError:
        raise
    except (OSError, ValueError, hub.errors.EntryNotFoundError) as error:
        raise BothwaysError(
            f"There is no folder {name}, and the hub did not serve a bothways model of that name. "
            "Check the name, any revision and the network. If it is private, run `hf auth login`."
        ) from error
    return manifest.parent
