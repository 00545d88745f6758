"""One record from JSON or Python: words and tags, or a text and its character spans."""

from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any

from bothways.data.formats import label_studio
from bothways.data.formats.columns import LABEL_NAMES
from bothways.data.formats.fields import BadRecord, find_keys, is_list, parse_spans
from bothways.data.formats.text_fields import holds_whole_texts, read_row
from bothways.data.records import Reading, Record, shorten
from bothways.errors import BothwaysError

_TEXT_NAMES = ("text", "data", "content", "sentence")
_WORDS_NAMES = ("tokens", "words")
_SPANS_NAMES = ("spans", "entities", "ents", "label", "labels", "annotations", "ner")


def read_object(value: Any, record: Record, container: str, reading: Reading) -> Iterator[Record]:
    """Fill in `record` and yield it, unless it is rejected or broken, which is reported."""
    flavour = container
    if value is None and reading.needs_labels:  # NER Annotator's mark for a skipped text.
        reading.warn(record.where(), "unlabelled", "it is null, and is skipped.")
        return
    if isinstance(value, list) and value and all(map(_is_word_and_tag, value)):
        value = {"tokens": [word for word, _ in value], "tags": [tag for _, tag in value]}
    elif is_labelled_text(value):
        value = dict(zip(("text", "text_pair"), value[:-1], strict=False)) | {"label": value[-1]}
    elif is_list(value) and len(value) == 2:
        first, second = value
        if isinstance(first, str):
            flavour = "spacy" if isinstance(second, Mapping) else container
            value = {
                **(second if isinstance(second, Mapping) else {"spans": second}),
                "text": first,
            }
        elif is_list(first):
            value = {"tokens": first, "tags": second}
    elif isinstance(value, str) and not reading.needs_labels:
        value = {"text": value}
    try:
        if not isinstance(value, Mapping):
            raise BadRecord(
                f"{shorten(value)} is not a record. Give tokens and tags, or text and spans."
            )
        flavour = _flavour(value) or flavour
        if reading.needs_labels and value.get("answer") in ("reject", "ignore"):
            message = f'its answer is "{value["answer"]}", so it is skipped.'
            reading.warn(record.where(), "not accepted", message)
            return
        if label_studio.is_task(value):
            label_studio.read_task(value, record, reading)
        elif _is_row(value, flavour, reading):
            read_row(value, record, reading)
        else:
            _read_flat(value, record, flavour, reading)
    except BadRecord as error:
        reading.fail(record.where(), "bad record", str(error), value)
        return
    except BothwaysError as error:  # The columns cannot be told from this record. The next may do.
        if reading.rejected is None:
            raise
        reading.fail(record.where(), "bad record", str(error).partition(": ")[2], value)
        return
    reading.formats[flavour] = None
    record.utf16_tool = "doccano" in (flavour, reading.options.input_format)
    if "annotation_id" in value and "id" in value:
        record.annotation_of = (str(value["id"]), str(value.get("updated_at")))
    record.document = record.where() if record.text is not None else record.source
    if not reading.needs_labels:
        record.fields = dict(value)
    yield record


def is_labelled_text(value: Any) -> bool:
    """`(text, label)` or `(text, text, label)`."""
    if not isinstance(value, list | tuple) or len(value) not in (2, 3):
        return False
    return all(isinstance(text, str) for text in value[:-1]) and isinstance(value[-1], str | Real)


def _is_row(value: Mapping[Any, Any], flavour: str, reading: Reading) -> bool:
    # These tools leave the list out of a record with no spans, which then looks like a row.
    if flavour in ("prodigy", "label-studio") and not reading.task:
        return False
    return holds_whole_texts(value, reading)


def _is_word_and_tag(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and all(isinstance(x, str) for x in item)


def _flavour(value: Mapping[Any, Any]) -> str | None:
    if label_studio.is_task(value) or "annotation_id" in value:
        return "label-studio"
    if "_input_hash" in value or value.get("answer") in ("accept", "reject", "ignore"):
        return "prodigy"
    for key in ("label", "labels", "entities") if "spans" not in value else ():
        for span in value[key][:1] if isinstance(value.get(key), list) else ():
            if isinstance(span, Mapping) and "labels" in span:
                return "label-studio"
            if (isinstance(span, Mapping) and "start_offset" in span) or (
                is_list(span) and key != "entities"
            ):
                return "doccano"
    return "doccano" if "Comments" in value and "spans" not in value else None


def _read_flat(value: Mapping[Any, Any], record: Record, flavour: str, reading: Reading) -> None:
    asked = reading.options.text_column
    text_keys = [k for k in find_keys(value, asked, _TEXT_NAMES) if isinstance(value[k], str)]
    word_keys = [k for k in find_keys(value, asked, _WORDS_NAMES) if is_list(value[k])]
    # Prodigy's tokens are objects that repeat the text, and its spans give characters as well.
    if text_keys:
        word_keys = [k for k in word_keys if all(isinstance(word, str) for word in value[k])]
    if word_keys:
        record.words = [_word(word) for word in value[word_keys[0]]]
    if reading.needs_labels:
        _read_labels(value, record, bool(text_keys) or not word_keys, flavour, reading)
    if record.tags is not None or (word_keys and not text_keys):
        reading.columns["text"] = word_keys[0]
    elif text_keys:
        record.text, reading.columns["text"] = value[text_keys[0]], text_keys[0]
    elif flavour == "label-studio":
        record.text = value[label_studio.text_key(value, record.spans or [], reading)]
    elif wrong := find_keys(value, asked, ["text"]):
        raise BadRecord(f"its {wrong[0]} is {shorten(value[wrong[0]])}. Give it a string.")
    else:
        raise BadRecord(
            f"no {asked or 'text or tokens'} among its fields {shorten(list(value))}. Name the "
            "field with --text-column."
        )


def _read_labels(
    value: Mapping[Any, Any], record: Record, has_text: bool, flavour: str, reading: Reading
) -> None:
    asked = reading.options.label_column
    span_keys = find_keys(value, asked, _SPANS_NAMES) if has_text else []
    tag_keys = find_keys(value, asked, LABEL_NAMES) if record.words is not None else []
    if not has_text and set(tag_keys) <= {"spans"} and is_list(value.get("spans")):
        raise BadRecord("spans need a text, and offsets in characters. With tokens, give tags.")
    if flavour == "label-studio" and asked is None:  # The key is whatever the project calls it.
        span_keys += [key for key, items in value.items() if _are_regions(items)]
    span_keys = [
        key
        for key in span_keys
        if is_list(value[key]) and not any(isinstance(item, str | Integral) for item in value[key])
    ]
    tag_keys = [key for key in tag_keys if is_list(value[key]) and key not in span_keys]
    if span_keys and (span_keys[0] == "spans" or not tag_keys):
        record.spans = parse_spans(value[span_keys[0]])
        _name_choice(list(dict.fromkeys(span_keys + tag_keys)), record, reading)
    elif tag_keys and record.words is not None:
        record.tags = [_tag(tag) for tag in value[tag_keys[0]]]
        _name_choice(tag_keys, record, reading)
        if len(record.tags) != len(record.words):
            raise BadRecord(
                f"{len(record.words)} words but {len(record.tags)} tags. Give each word one tag."
            )
    elif flavour == "prodigy" or value.get("annotation_id"):
        record.spans = []  # Both tools leave the field out of a finished record with no spans.
    if value.get("_view_id") == "ner":
        reading.note("Prodigy's yes-or-no answers are read as if they marked every span.")


def _are_regions(items: Any) -> bool:
    return is_list(items) and any(isinstance(i, Mapping) and "labels" in i for i in items)


def _name_choice(keys: list[Any], record: Record, reading: Reading) -> None:
    if (before := reading.columns.get("label", keys[0])) != keys[0]:
        message = f"its labels are read from {keys[0]}, and those before it from {before}."
        reading.warn(record.where(), "mixed fields", f"{message} Choose with --label-column.")
    reading.columns["label"] = keys[0]
    if keys[1:]:
        others = " or ".join(map(str, keys[1:]))
        reading.note(f"Labels are read from {keys[0]}; for {others}, pass --label-column.")


def _word(word: Any) -> str:
    if isinstance(word, str | Integral):
        return str(word)
    raise BadRecord(f"the word {shorten(word)} is not a string. Give one sentence in each record.")


def _tag(tag: Any) -> str:
    if isinstance(tag, str | Integral) and str(tag).strip():
        return str(tag).strip()
    raise BadRecord(f"{shorten(tag)} is not a tag. Give each word one, such as O.")
