"""A saved folder by its path, or by its id on the Hugging Face Hub."""

import os
import re
from pathlib import Path

from bothways.errors import BothwaysError
from bothways.folders import MANIFEST, recover

_HUB_ID = re.compile(r"(?P<id>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(@(?P<revision>[\w./-]+))?", re.ASCII)
_OUR_FILES = ["*.json", "*.safetensors"]


def find_folder(name: str | os.PathLike[str]) -> Path:
    """`owner/name` or `owner/name@revision` is downloaded, unless a folder `owner` is here."""
    path = Path(name).expanduser()
    recover(path)
    match = _HUB_ID.fullmatch(name) if isinstance(name, str) else None
    # A mistyped path must not fetch a stranger's model.
    if not match or Path(match["owner"]).exists():
        return path
    import huggingface_hub  # Work on data alone should not wait for it.

    try:
        # The manifest comes first, so that the weights of some other model are not fetched.
        manifest = huggingface_hub.hf_hub_download(
            match["id"], MANIFEST, revision=match["revision"]
        )
        commit = Path(manifest).parent.name
        return Path(
            huggingface_hub.snapshot_download(
                match["id"], revision=commit, allow_patterns=_OUR_FILES
            )
        )
    except (OSError, ValueError, huggingface_hub.errors.EntryNotFoundError) as error:
        raise BothwaysError(
            f"{name} is neither a folder, nor saved by bothways to a repository on huggingface.co "
            "that could be read. Check the name and the network; for a private repository, run "
            "`hf auth login`."
        ) from error
