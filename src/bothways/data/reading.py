"""Labelled data of any kind to a `Dataset`, with every problem on the way recorded."""

import os
import re
import unicodedata
from collections import Counter
from dataclasses import replace
from typing import cast

from bothways.data.examples import TASKS, TEXT_TASKS, Dataset, Example, Task
from bothways.data.labelled_texts import labelled_texts
from bothways.data.offsets import checked_spans
from bothways.data.records import Reading, ReadOptions, Record, shorten
from bothways.data.schemes import Scheme, judge_scheme
from bothways.data.segmentation import locate_words
from bothways.data.sources import Data, read_records
from bothways.errors import BothwaysError, require_choice

_LISTED_PROBLEMS = 5
_LONGEST_USUAL_SENTENCE = 2000
_INTEGER = re.compile(r"-?\d+")


def read_dataset(
    data: Data | Dataset, options: ReadOptions | None = None, task: str | None = None
) -> Dataset:
    """Read data that is to be used. A fatal problem, or no example at all, is an error."""
    dataset = data if isinstance(data, Dataset) else survey_dataset(data, options, task)
    fatal = [str(problem) for problem in dataset.problems if problem.fatal]
    if len(fatal) > _LISTED_PROBLEMS:
        more = f"... and {len(fatal) - _LISTED_PROBLEMS} more, which `bothways inspect` lists."
        fatal = [*fatal[:_LISTED_PROBLEMS], more]
    if fatal:
        raise BothwaysError("\n".join(fatal))
    return dataset


def survey_dataset(
    data: Data, options: ReadOptions | None = None, task: str | None = None
) -> Dataset:
    """Read as much as can be read, leaving fatal problems for the caller to judge."""
    if task is not None:
        require_choice("--task", task, TASKS)
    name = str(data) if isinstance(data, str | os.PathLike) else "The data"
    reading = Reading(options or ReadOptions(), task=cast(Task | None, task))
    records = list(read_records(data, reading))
    if records and all(record.is_row for record in records):
        examples, judged = labelled_texts(records, name, reading)
        scheme = Scheme(judged, None, {})
    elif records and task in TEXT_TASKS:
        raise BothwaysError(
            f"{name} has labels on words or spans, and --task {task} needs one for each text: a "
            "table or JSON Lines, with a column of texts and one of labels."
        )
    else:
        examples, scheme = _tagged_examples(records, name, reading)
    if not any(problem.fatal for problem in reading.problems) and not any(
        example.text.strip() or example.pair for example in examples
    ):
        raise BothwaysError(f"{name} has no examples.")
    _report_near_duplicate_labels(examples, reading)
    formats = [kind for kind in reading.formats if kind not in ("json", "jsonl")] or reading.formats
    return Dataset(
        examples,
        scheme.task,
        ", ".join(formats),
        scheme.name,
        reading.columns,
        list(reading.notes),
        reading.problems,
    )


def _tagged_examples(
    records: list[Record], name: str, reading: Reading
) -> tuple[list[Example], Scheme]:
    if reading.options.pair_column is not None:
        raise BothwaysError(f"{name} has labels on words or spans, so give --text-column once.")
    records = _latest_annotations(_labelled(records, name, reading), reading)
    _name_integer_tags(records, reading)
    tagged = [record.tags for record in records if record.tags]
    scheme = judge_scheme(tagged, reading.task)
    examples = [_example(record, scheme, reading) for record in records]
    if not tagged:
        scheme = Scheme(reading.task or _judge_character_spans(examples), None, {})
    if scheme.task == "words":
        examples = [_with_labelled_words(example, reading) for example in examples]
        if "_" in scheme.meanings:
            reading.note("The tag _ often marks a word with no label. It is read as a label.")
    _report_unknown_header(records, scheme, reading)
    return examples, scheme


def _labelled(records: list[Record], name: str, reading: Reading) -> list[Record]:
    unlabelled = [record for record in records if record.tags is None and record.spans is None]
    if unlabelled and len(unlabelled) == len(records):
        raise BothwaysError(
            f"{name} has no labels. A record needs tokens with tags, or a text with a list of "
            "spans; if the field has another name, give it with --label-column."
        )
    for record in unlabelled:
        reading.warn(record.where(), "unlabelled", "it has not been labelled, and is skipped.")
    return [record for record in records if record.tags is not None or record.spans is not None]


def _latest_annotations(records: list[Record], reading: Reading) -> list[Record]:
    latest: dict[object, Record] = {}
    for number, record in enumerate(records):
        key = (
            (record.source, record.annotation_of[0], record.text)
            if record.annotation_of
            else number
        )
        if key in latest:
            message = "its task has another annotation; the latest is used."
            reading.warn(record.where(), "several annotations", message)
        latest[key] = max(record, latest.get(key, record), key=lambda one: one.annotation_of or ())
    return list(latest.values())


def _name_integer_tags(records: list[Record], reading: Reading) -> None:
    names = reading.options.label_names
    tagged = [record for record in records if record.tags]
    distinct = {tag for record in tagged for tag in record.tags or ()}
    if not distinct or not all(map(_INTEGER.fullmatch, distinct)):
        return
    by_number = {str(number): name for number, name in enumerate(names or ())}
    for record in tagged:
        tags = record.tags or []
        if unnamed := [index for index, tag in enumerate(tags) if tag not in by_number]:
            raise BothwaysError(
                f"{record.where(unnamed[0])}: the tag {tags[unnamed[0]]} is a number with no name. "
                "Give all names in order from 0, as in --label-names O,B-PER,I-PER."
            )
        record.tags = [by_number[tag] for tag in tags]


def _example(record: Record, scheme: Scheme, reading: Reading) -> Example:
    if record.text is not None:
        words = None if record.words is None else locate_words(record.words, record.text)
        spans = checked_spans(record, record.text, words, reading)
        return Example(record.text, spans, words, record.where(), record.document)
    tags = record.tags or []
    decoded = scheme.decode(tags)
    if not scheme.meanings.keys() >= set(tags):
        for index in (index for index, tag in enumerate(tags) if tag not in scheme.meanings):
            message = (
                f"the tag {shorten(tags[index])} does not fit the {scheme.name} scheme of the "
                "others. Write O, or a prefix and a label as in B-PER."
            )
            reading.fail(record.where(index), "bad tag", message)
    for span in decoded if scheme.name not in (None, "IO", "IOB1") else ():
        if scheme.meanings[tags[span.start]][0] in "IE":
            message = f"{tags[span.start]} continues no span, so it opens one."
            reading.warn(record.where(span.start), "stray tag", message)
    if len(tags) > _LONGEST_USUAL_SENTENCE:
        message = f"a sentence of {len(tags):,} words. Are blank lines or sentence ids missing?"
        reading.warn(record.where(), "long sentence", message)
    return Example.from_words(record.words or [], decoded, record.where(), record.document)


def _judge_character_spans(examples: list[Example]) -> Task:
    """Spans that label every word by itself are word labels, as a word tagger writes them."""
    if all(len(example.spans) < 2 for example in examples):
        return "spans"
    for example in examples:
        if example.words is not None:
            if example.words != [(span.start, span.end) for span in example.spans]:
                return "spans"
        elif any(" " in span.text for span in example.spans) or _has_unlabelled_text(example):
            return "spans"
    return "words"


def _has_unlabelled_text(example: Example) -> bool:
    starts = [0, *(span.end for span in example.spans)]
    ends = [*(span.start for span in example.spans), len(example.text)]
    gaps = "".join(example.text[start:end] for start, end in zip(starts, ends, strict=True))
    return any(character.isprintable() for character in "".join(gaps.split()))


def _with_labelled_words(example: Example, reading: Reading) -> Example:
    if example.words is not None and len(example.words) == len(example.spans):
        return example
    if _has_unlabelled_text(example):
        message = "a word has no label, which --task words needs. Use --task spans."
        reading.fail(example.where, "missing label", message)
    return replace(example, words=[(span.start, span.end) for span in example.spans])


def _report_near_duplicate_labels(examples: list[Example], reading: Reading) -> None:
    counts = Counter(span.label for example in examples for span in example.spans)
    folded = {label: unicodedata.normalize("NFKC", label).casefold() for label in counts}
    usual: dict[str, str] = {}
    for label, _ in counts.most_common():
        usual.setdefault(folded[label], label)
    odd = set(counts) - set(usual.values())
    for example in examples if odd else ():
        for label in sorted(odd & {span.label for span in example.spans}):
            message = (
                f"the labels {label!r} and {usual[folded[label]]!r} differ only in case or Unicode "
                "form, and are kept apart."
            )
            reading.warn(example.where, "label case", message)


def _report_unknown_header(records: list[Record], scheme: Scheme, reading: Reading) -> None:
    """Tags without prefixes can be any word, so a column's name passes for one."""
    counts = Counter(tag for record in records for tag in record.tags or ())
    for record in records if scheme.name in (None, "IO") else ():
        if record.tags and record.word_lines and record.word_lines[0] == 1:
            tag = record.tags[0]
            if counts[tag] == 1 and not tag.isupper():
                message = (
                    f"only this row has the label {tag!r}. If it is a header, remove it or, where "
                    "each row is a whole text, pass --task classes."
                )
                reading.warn(record.where(), "possible header", message)
