"""What the format readers are told, and what they hand back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from bothways.data.examples import Problem, Task
from bothways.data.files import read_lines
from bothways.errors import BothwaysError, require_choice

INPUT_FORMATS = (
    "auto",
    "conll",
    "conllu",
    "csv",
    "tsv",
    "json",
    "jsonl",
    "parquet",
    "brat",
    "text",
)
JSON_FLAVOURS = ("doccano", "prodigy", "label-studio", "spacy")

_ID_NAMES = ("id", "idx", "uid", "uuid", "docid")


class ReadKeywords(TypedDict, total=False):
    """`ReadOptions` as the keyword arguments of the public functions."""

    input_format: str
    encoding: str
    text_column: str | int | Sequence[str | int] | None
    label_column: str | int | None
    sentence_column: str | int | None
    label_names: list[str] | None
    offsets: str


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read data, where its content does not say. Columns are names or positions from 1.

    `trained_columns` are those of a model's training data, which are looked for first.
    """

    input_format: str = "auto"
    encoding: str = "utf-8"
    text_column: str | int | None = None
    pair_column: str | int | None = None
    label_column: str | int | None = None
    sentence_column: str | int | None = None
    label_names: list[str] | None = None
    offsets: str = "auto"
    trained_columns: Mapping[str, str | int] = field(default_factory=dict)

    @classmethod
    def of(
        cls, keywords: ReadKeywords, trained_columns: Mapping[str, str | int] | None = None
    ) -> "ReadOptions":
        """From keywords, in which two text columns make a pair."""
        options: dict[str, Any] = dict(keywords)
        if isinstance(columns := options.get("text_column"), list | tuple):
            if len(columns) > 2:
                raise BothwaysError("Give --text-column once, or twice for a pair of texts.")
            options["text_column"], options["pair_column"] = [*columns, None, None][:2]
        return cls(**options, trained_columns=trained_columns or {})

    def __post_init__(self) -> None:
        require_choice("--input-format", self.input_format, INPUT_FORMATS + JSON_FLAVOURS)
        require_choice("--offsets", self.offsets, ("auto", "code-points", "utf-16"))


class RawSpan(NamedTuple):
    """A span as its file gives it. `quote` is the file's own copy of the span's text."""

    start: int
    end: int
    label: str
    quote: str | None = None


@dataclass
class Record:
    """A sentence or document: `words` with `tags`, or `text` with `spans`, or either unlabelled."""

    source: str
    number: int
    unit: str = "line"
    text: str | None = None
    spans: list[RawSpan] | None = None
    words: list[str] | None = None
    tags: list[str] | None = None
    word_lines: list[int] | None = None
    document: str = ""
    utf16_tool: bool = False
    annotation_of: tuple[str, str] | None = None
    """The task's id and the time of labelling, where each annotator's work is a record."""
    fields: dict[str, Any] = field(default_factory=dict)
    is_row: bool = False
    """Whether `fields` hold whole texts, with at most one label for them."""
    pair: str | None = None
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def where(self, word: int = 0) -> str:
        """The place to name in a message."""
        if self.unit == "file":
            return self.source
        number = self.word_lines[word] if self.word_lines else self.number
        return f"{self.source}, {self.unit} {number}"


@dataclass(frozen=True)
class Rejected:
    """A record that cannot be tagged: a message that starts with its place, and its fields."""

    error: str
    fields: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        names = [
            name
            for name, value in self.fields.items()
            if str(name).lower().split("_")[-1] in _ID_NAMES and value is not None
        ]
        return "".join(f"{name} {shorten(self.fields[name])}, " for name in names[:1]) + self.error


@dataclass
class Reading:
    """One pass over some input: its options, and what the readers have found out so far.

    Without `needs_labels` the input is text to tag: labels are ignored, layouts are judged from
    the first lines, and a fatal problem is raised at once, since output is already flowing.
    Where there is a list of `rejected` records, it goes there instead.
    """

    options: ReadOptions
    needs_labels: bool = True
    task: Task | None = None
    formats: dict[str, None] = field(default_factory=dict)
    columns: dict[str, str | int] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    rejected: list[Rejected] | None = None

    def lines(self, path: Path, limit: int) -> Iterator[str]:
        """Whoever keeps a list of rejected records checks each record for bad bytes."""
        return read_lines(path, self.options.encoding, limit=limit, checked=self.rejected is None)

    def note(self, message: str) -> None:
        """Record a decision that the user should know of, once."""
        self.notes[message] = None

    def warn(self, where: str, kind: str, message: str) -> None:
        """Record a problem that reading can go on from."""
        if self.needs_labels:
            self.problems.append(Problem(where, kind, message))

    def fail(self, where: str, kind: str, message: str, record: object = None) -> None:
        """Record a problem that makes the data unfit for use."""
        problem = Problem(where, kind, message, fatal=True)
        if self.needs_labels:
            self.problems.append(problem)
        elif self.rejected is None:
            raise BothwaysError(str(problem))
        else:
            fields = dict(record) if isinstance(record, Mapping) else {}
            self.rejected.append(Rejected(str(problem), fields))


def shorten(value: object, length: int = 60) -> str:
    """A value quoted for a message."""
    text = repr(value)
    return text if len(text) <= length else f"{text[:length]}..."
