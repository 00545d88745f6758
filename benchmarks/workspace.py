"""What a benchmark keeps on disk, so that it resumes after a kill and reads no sentence twice."""

import argparse
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bothways.backward.context import choose_context
from bothways.backward.saved import CHECKPOINT
from bothways.backward.training import train_backward
from bothways.data.files import write_whole
from bothways.lm.backbone import load_backbone
from bothways.lm.hardware import choose_hardware
from bothways.lm.sources import locate
from bothways.studies.kept_states import KeptStates
from bothways.tasks.features import Featurizer


class Workspace:
    """A benchmark's folders, and the parts of it that were asked for."""

    def __init__(self, data: Path, folder: Path, only: Sequence[str] = ()) -> None:
        self.data, self.folder, self._only = data, folder, only
        (folder / "results").mkdir(parents=True, exist_ok=True)
        self._states = KeptStates(folder / "states.sqlite")

    @classmethod
    def from_command_line(cls, description: str | None) -> "Workspace":
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="the folder of public data sets")
        parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
        parser.add_argument(
            "--only", nargs="+", default=[], help="run what has one of these in its name"
        )
        arguments = parser.parse_args()
        return cls(arguments.data, arguments.work, arguments.only)

    def featurizer(
        self, model: str, backward: str, recipe: str = "default", dtype: str = "auto"
    ) -> Featurizer:
        """What `train` would use, computing each sentence's states only once."""
        backbone = load_backbone(locate(model), choose_hardware(dtype=dtype))
        plain = Featurizer.for_recipe(recipe, backbone, choose_context(backward, backbone))
        return replace(plain, kept=self._states)

    def backward_lm(self, name: str, texts: Sequence[str], **options: Any) -> str:
        """The folder of a backward LM, trained now unless it is on disk."""
        folder, files = self.folder / f"backward-{name}", [f"text/{text}.txt.gz" for text in texts]
        if not folder.exists() or (folder / CHECKPOINT).exists():
            train_backward([self.data / file for file in files], folder, resume=True, **options)
        return str(folder)

    def result(self, name: str, measure: Callable[[], dict[str, Any]]) -> dict[str, Any] | None:
        """Measured now, unless it is on disk. None for one that `--only` leaves out."""
        path = self.folder / "results" / f"{name}.json"
        if not path.exists() and any(part in name for part in self._only or [""]):
            print("Measuring", name, flush=True)
            write_whole(path, json.dumps(measure()))
        return json.loads(path.read_text()) if path.exists() else None


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """In Markdown, as docs/ has it."""
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")
    print()
