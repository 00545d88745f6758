import json

import pytest

from tests import toys

TEXTS = [" ".join(words) for words, _ in toys.sentences(1500, seed=7)]


@pytest.fixture
def records_file(write):
    records = ({"id": n, "text": text, "meta": {"odd": n % 2}} for n, text in enumerate(TEXTS))
    return write("".join(json.dumps(record) + "\n" for record in records), "records.jsonl")


def written(folder):
    files = sorted(folder.glob("*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def without_scores(records):
    """Another batch rounds a score differently in its last place."""
    return [r | {"spans": [s | {"score": None} for s in r["spans"]]} for r in records]


@pytest.fixture
def streamed(run, tagger_folder):
    """What one process prints."""

    def stream(*arguments):
        out = run("predict", tagger_folder, *arguments, "--dtype", "float32").out
        return without_scores(map(json.loads, out.splitlines()))

    return stream
