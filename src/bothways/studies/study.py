"""What `compare` and `probe` share: their data, and their folder."""

import json
import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bothways.data.examples import Dataset
from bothways.data.files import write_whole
from bothways.data.records import ReadKeywords
from bothways.data.sources import Data
from bothways.data.splits import read_splits
from bothways.errors import BothwaysError
from bothways.folders import FORMAT_VERSION
from bothways.reporting import log

RESULTS, REPORT = "results.json", "report.html"

_DEV_SHARE = 0.2
_MOST_DEV = 1000
_LEAST_EXAMPLES = 5
_USUAL_OVERLAP = 0.1


@dataclass(frozen=True)
class Splits:
    """Choices are made on `dev`. `test` is only reported."""

    train: Dataset
    dev: Dataset
    test: Dataset

    @classmethod
    def read(
        cls, data: Data, dev: Data | None, test: Data, reading: ReadKeywords, task: str | None
    ) -> "Splits":
        """Without `dev`, a fifth of `data` stands in, with every copy of its texts."""
        train, (dev_set, test_set) = read_splits(data, [dev, test], reading, task)
        if test_set is None:
            raise BothwaysError("Give the data to report on with --test.")
        seen = {(one.text, one.pair) for one in train.examples}
        repeats = sum((one.text, one.pair) in seen for one in test_set.examples)
        if repeats > _USUAL_OVERLAP * len(test_set.examples):
            log.warning(
                "%d test texts are in the training data too, which flatters scores.", repeats
            )
        if dev_set:
            return cls(train, dev_set, test_set)
        texts = list(dict.fromkeys((one.text, one.pair) for one in train.examples))
        if len(texts) < _LEAST_EXAMPLES:
            raise BothwaysError(f"{len(texts)} different texts are too few to split. Give --dev.")
        count = min(round(_DEV_SHARE * len(texts)), _MOST_DEV)
        held = set(random.Random(0).sample(texts, count))
        log.info("There is no --dev, so %d of the texts are set aside to choose on.", count)
        kept = [one for one in train.examples if (one.text, one.pair) not in held]
        aside = [one for one in train.examples if (one.text, one.pair) in held]
        return cls(replace(train, examples=kept), replace(train, examples=aside), test_set)

    def counts(self) -> dict[str, int]:
        """The number of examples in each."""
        return {name: len(split.examples) for name, split in vars(self).items()}


def claim_folder(folder: Path, kind: str) -> None:
    """Make `folder` this kind of study's own, unless it holds something else."""
    if not (folder.exists() and any(folder.iterdir())):
        folder.mkdir(parents=True, exist_ok=True)
        write_results(folder, kind, {})
    try:
        ours = json.loads((folder / RESULTS).read_bytes())["kind"] == kind
    except (OSError, ValueError, KeyError, TypeError):
        ours = False
    if not ours:
        raise BothwaysError(
            f"{folder} exists and is not from `bothways {kind}`, so it will not be written to. "
            "Choose another folder."
        )


def write_results(folder: Path, kind: str, results: dict[str, Any]) -> dict[str, Any]:
    """Write results.json, and give what it holds."""
    whole = {"format_version": FORMAT_VERSION, "kind": kind, **results}
    write_whole(folder / RESULTS, json.dumps(whole, indent=2) + "\n")
    return whole
