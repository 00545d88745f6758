import shutil

import pytest
import spacy

import bothways
from tests import toys
from tests.conftest import ON_CPU

TEXT = "Ask Ada Okafor, please.\n\n  Noor  left New Delhi today."


def pipeline(folder, *before):
    """The factory is found by its entry point: nothing here imports it."""
    nlp = spacy.blank("en")
    for name in before:
        nlp.add_pipe(name)
    nlp.add_pipe("bothways", config={"model": str(folder), **ON_CPU})
    return nlp


def entities(doc):
    return [(one.text, one.label_) for one in doc.ents]


@pytest.mark.parametrize("before", [(), ("sentencizer",)])
def test_entities_are_set_on_spacy_s_tokens(tagger_folder, before):
    blank, doc, empty = pipeline(tagger_folder, *before).pipe([" \n", TEXT, ""])
    assert entities(doc) == [("Ada Okafor", "PER"), ("Noor", "PER"), ("New Delhi", "LOC")]
    assert [token.text for token in doc] == [token.text for token in spacy.blank("en")(TEXT)]
    assert len(doc.spans["bothways"].attrs["scores"]) == 3
    assert blank.ents == empty.ents == ()


def test_earlier_entities_stay(tagger_folder):
    nlp = pipeline(tagger_folder)
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "CITY", "pattern": "Delhi"}])
    assert entities(nlp(TEXT)) == [("Ada Okafor", "PER"), ("Noor", "PER"), ("Delhi", "CITY")]


def test_a_saved_pipeline_carries_its_tagger(tagger_folder, tmp_path):
    nlp = pipeline(shutil.copytree(tagger_folder, tmp_path / "tagger"))
    nlp.to_disk(tmp_path / "pipeline")
    shutil.rmtree(tmp_path / "tagger")
    assert entities(spacy.load(tmp_path / "pipeline")(TEXT)) == entities(nlp(TEXT)) != []


def test_word_labels_become_tags(model, tmp_path):
    universal = {"NAME": "PROPN", "OTHER": "X"}
    data = [(words, [*map(universal.get, tags)]) for words, tags in toys.labelled("words", 60)]
    bothways.train(data, model=model, **ON_CPU).save(tmp_path)
    doc = pipeline(tmp_path)("Noor left\nLima today.")
    expected = ["PROPN", "X", "", "PROPN", "X", "X"]
    assert [token.tag_ for token in doc] == [token.pos_ for token in doc] == expected


def test_a_class_becomes_a_category(model, tmp_path):
    classifier = bothways.train(toys.labelled("classes", 40), model=model, epochs=3, **ON_CPU)
    classifier.save(tmp_path)
    expected = classifier.predict(TEXT)
    assert pipeline(tmp_path)(TEXT).cats == {expected.label: pytest.approx(expected.score)}
