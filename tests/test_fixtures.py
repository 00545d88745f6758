"""Folders of every format version still open, and give what they gave when they were saved."""

import json
from pathlib import Path

import pytest

import bothways
from bothways.folders import FORMAT_VERSION
from tests.conftest import ON_CPU

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def version(request, monkeypatch):
    monkeypatch.chdir(FIXTURES)  # The fixtures name their base model by a relative path.
    return Path(f"v{request.param}")


@pytest.fixture
def expected(version):
    return json.loads((version / "expected.json").read_bytes())


@pytest.mark.parametrize(
    "name", ["spans", "words", "paper", "prefix", "lora", "full", "bidirectional"]
)
def test_an_old_tagger_gives_its_old_spans(version, expected, name):
    spans = bothways.load(version / name, **ON_CPU).predict(expected["text"]).spans
    old = expected["taggers"][name]
    assert [[span.start, span.end, span.label] for span in spans] == [span[:3] for span in old]
    assert [span.score for span in spans] == pytest.approx([span[3] for span in old], abs=1e-3)


def test_an_old_backward_lm_gives_its_old_perplexity(version, expected, write):
    result = bothways.evaluate_backward(
        version / "spans/backward", write(expected["text"]), **ON_CPU
    )
    assert result.perplexity == pytest.approx(expected["backward_perplexity"], rel=1e-3)


@pytest.mark.parametrize("name", ["classes", "regression", "pairs"])
def test_an_old_model_of_texts_gives_its_old_answer(version, expected, name):
    text = (expected["text"],) * 2 if name == "pairs" else expected["text"]
    (found,) = bothways.load(version / name, **ON_CPU).predict([text])
    old = pytest.approx(expected["texts"][name], abs=1e-3)
    assert [found.label, found.score, found.value] == old


def test_an_old_bias_has_its_old_values(version, expected):
    values = bothways.load_bias(version / "bias", **ON_CPU).values
    ids, _, old = zip(*expected["bias"], strict=True)
    assert values[list(ids)].tolist() == pytest.approx(old)
