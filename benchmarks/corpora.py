"""The public data sets, and how each is split."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from bothways.data.examples import Dataset, Example
from bothways.data.reading import read_dataset
from bothways.data.records import ReadOptions

_FILES = {
    "ai": ("crossner/ai", "train.txt", "dev.txt", "test.txt"),
    "politics": ("crossner/politics", "train.txt", "dev.txt", "test.txt"),
    "wnut17": ("wnut17", "wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"),
    "ncbi": ("ncbi_disease", "train.tsv", "devel.tsv", "test.tsv"),
    "ewt": (
        "ud_en_ewt",
        "en_ewt-ud-train.conllu.gz",
        "en_ewt-ud-dev.conllu",
        "en_ewt-ud-test.conllu",
    ),
}
_ADDED_SPACE = re.compile(r" (?=[,.;:!?%)\]]|'s\b|n't\b)|(?<=[(\[$]) ")


@dataclass(frozen=True)
class Corpus:
    """Settings are chosen on `dev`. `test` is only ever reported."""

    train: Dataset
    dev: Dataset
    test: Dataset


@cache
def load_corpus(data: Path, name: str) -> Corpus:
    """One of `_FILES`, `wikigold`, `fewnerd`, `banking77` or `sick`."""
    if name == "sick":
        entailment = ReadOptions(label_column="entailment_judgment")
        files = (data / f"sick/SICK_{part}.txt" for part in ("train", "trial", "test_annotated"))
        return Corpus(*(read_dataset(file, entailment) for file in files))
    if name == "wikigold":
        whole = read_dataset(data / "wikigold/wikigold.conll.txt")
        documents = list(dict.fromkeys(example.document for example in whole.examples))
        parts = [set(documents[0::4]), set(documents[2::4]), set(documents[1::2])]
        groups = [[one for one in whole.examples if one.document in part] for part in parts]
        return Corpus(*(replace(whole, examples=group) for group in groups))
    if ending := {"fewnerd": "txt", "banking77": "csv"}.get(name):
        whole, test = (read_dataset(data / name / f"{part}.{ending}") for part in ("train", "test"))
        train = [example for number, example in enumerate(whole.examples) if number % 10]
        dev = replace(whole, examples=whole.examples[::10])
        return Corpus(replace(whole, examples=train), dev, test)
    folder, *names = _FILES[name]
    return Corpus(*(read_dataset(data / folder / file) for file in names))


def raw_lines(examples: Iterable[Example]) -> list[str]:
    """Each example's text, without the spaces that splitting it into words put in."""
    return [_ADDED_SPACE.sub("", example.text) + "\n" for example in examples]
