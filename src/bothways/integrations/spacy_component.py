"""The `bothways` component of a spaCy pipeline. spaCy imports this file whenever it starts."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.tokens import Doc, Span, SpanGroup, Token
from spacy.util import minibatch

from bothways.data import examples
from bothways.data.inputs import Input
from bothways.data.predictions import Prediction
from bothways.data.segmentation import split_sentences
from bothways.errors import BothwaysError

if TYPE_CHECKING:
    from bothways.tasks.tagger import Tagger

_CONFIG = {"min_score": 0.0, "device": "auto", "dtype": "auto"}


@Language.factory("bothways", default_config=_CONFIG)  # type: ignore[untyped-decorator]
def make_component(
    nlp: Language, name: str, model: str, min_score: float, device: str, dtype: str
) -> "Component":
    """`model` is a saved folder or a hub id."""
    return Component(name, model, min_score, {"device": device, "dtype": dtype})


class Component:
    """Sets entities or tags on spaCy's own tokens or, for a model of whole texts, `doc.cats`."""

    def __init__(self, name: str, model: str, min_score: float, hardware: dict[str, str]) -> None:
        self.name, self._model, self._min_score, self._hardware = name, model, min_score, hardware

    @cached_property
    def tagger(self) -> "Tagger":
        """Loaded at first use, since `from_disk` may yet name the pipeline's own copy."""
        from bothways.tasks.tagger import load  # Not at every start of spaCy.

        tagger = load(self._model, **self._hardware)
        if tagger.reads_pairs:
            raise BothwaysError(f"{self._model} reads pairs of texts, and a spaCy Doc is one text.")
        return tagger

    def __call__(self, doc: Doc) -> Doc:
        """Annotate one document."""
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        """Annotate many, in batches."""
        tagger = self.tagger
        for batch in minibatch(docs, batch_size):
            if tagger.task in ("classes", "regression"):
                found = tagger.predict([doc.text for doc in batch], min_score=self._min_score)
                yield from map(_with_category, batch, found)
                continue
            split = [_sentences(doc) for doc in batch]
            inputs = (_input(tokens) for sentences in split for tokens in sentences)
            predictions = tagger.stream(inputs, min_score=self._min_score)
            for doc, sentences in zip(batch, split, strict=True):
                spans = [
                    (_located(doc, tokens[0].idx, span), span.score)
                    for tokens, one in zip(
                        sentences, islice(predictions, len(sentences)), strict=True
                    )
                    for span in one.spans
                ]
                if tagger.task == "spans":
                    self._set_entities(doc, spans)
                else:
                    self._set_tags(spans)
                yield doc

    def _set_entities(self, doc: Doc, scored: list[tuple[Span, float]]) -> None:
        """Entities that are already set stay, as they do under spaCy's own recogniser."""
        spans = [span for span, _ in scored]
        scores = {"scores": [score for _, score in scored]}
        doc.spans[self.name] = SpanGroup(doc, name=self.name, spans=spans, attrs=scores)
        free = [span for span in spans if not any(token.ent_type for token in span)]
        doc.set_ents([*doc.ents, *free])

    def _set_tags(self, scored: list[tuple[Span, float]]) -> None:
        universal = set(self.tagger.labels) <= UNIVERSAL_TAGS.keys()
        for span, _ in scored:
            span[0].tag_ = span.label_
            if universal:
                span[0].pos_ = span.label_

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """The pipeline keeps its own copy of the tagger."""
        self.tagger.save(path)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "Component":
        """Use that copy."""
        self._model = str(Path(path).resolve())
        vars(self).pop("tagger", None)
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Each process of `nlp.pipe(n_process=...)` loads the model for itself."""
        return {name: value for name, value in vars(self).items() if name != "tagger"}


def _sentences(doc: Doc) -> list[list[Token]]:
    """The pipeline's sentences if it has any, or else ours. White space is not tagged."""
    if doc.has_annotation("SENT_START"):
        starts = [sentence.start_char for sentence in doc.sents]
    else:
        starts = [words[0][0] for words in split_sentences(doc.text)]
    tokens = (token for token in doc if not token.is_space)
    return [list(group) for _, group in groupby(tokens, lambda one: bisect_right(starts, one.idx))]


def _input(tokens: list[Token]) -> Input:
    sentence = tokens[0].doc[tokens[0].i : tokens[-1].i + 1]
    starts = [token.idx - sentence.start_char for token in tokens]
    words = [(start, start + len(token)) for start, token in zip(starts, tokens, strict=True)]
    return Input(sentence.text, words)


def _located(doc: Doc, shift: int, span: examples.Span) -> Span:
    return doc.char_span(shift + span.start, shift + span.end, span.label)


def _with_category(doc: Doc, prediction: Prediction) -> Doc:
    if prediction.value is not None:
        doc.cats["value"] = prediction.value
    elif prediction.label is not None:
        doc.cats[prediction.label] = prediction.spans[0].score
    return doc
