"""Model cards, hub ids and notebooks."""

import shutil
from html.parser import HTMLParser

import huggingface_hub
import pytest
from markdown_it import MarkdownIt

import bothways
from bothways import BothwaysError
from tests import toys
from tests.conftest import ON_CPU

HOSTILE = "<script>x</script>|`[a](b)"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts += [text] * (self.tags[-1:] != ["style"])


def test_a_card_has_the_labels_scores_and_base_model(tagger, tagger_folder, model):
    card = huggingface_hub.ModelCard.load(tagger_folder / "README.md")
    assert card.data.pipeline_tag == "token-classification"
    for fact in ("`LOC`, `PER`", f"| {tagger.training['scores']['f1']:.3f} |", model.name):
        assert fact in card.text
    assert str(model.parent) not in card.content
    assert "perplexity" in (tagger_folder / "backward/README.md").read_text()


@pytest.mark.usefixtures("briefly")
def test_a_label_in_a_card_stays_text(model, tmp_path):
    data = [
        (words, [t.replace("PER", HOSTILE) for t in tags]) for words, tags in toys.sentences(30)
    ]
    bothways.train(data, dev=data, model=model, **ON_CPU).save(tmp_path)
    page = Page(MarkdownIt().enable("table").render((tmp_path / "README.md").read_text()))
    assert page.texts.count(HOSTILE) == 2
    assert not {"script", "a"} & set(page.tags)


def test_an_edited_card_loads_and_is_not_overwritten(tagger, tagger_folder, tmp_path):
    folder = shutil.copytree(tagger_folder, tmp_path / "tagger")
    (folder / "README.md").write_text("My own words.")
    assert bothways.load(folder, **ON_CPU).labels == tagger.labels
    with pytest.raises(BothwaysError, match=r"README\.md"):
        tagger.save(folder)
    (folder / "README.md").unlink()
    assert bothways.load(folder, **ON_CPU).labels == tagger.labels
    tagger.save(folder)


@pytest.fixture
def hub(tmp_path, monkeypatch, tagger_folder):
    """The hub's cache, as a download of team/people leaves it."""
    repository, commit = tmp_path / "cache/models--team--people", "a" * 40
    shutil.copytree(tagger_folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    for name in ("main", "v1"):
        (repository / "refs" / name).write_text(commit)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("hub")
def test_a_hub_id_loads(tagger, run, tmp_path):
    text = "we met Noor in Lima ."
    for name in ("team/people", "team/people@v1"):
        assert bothways.load(name, **ON_CPU).predict(text) == tagger.predict(text)
    assert '"Noor"' in run("predict", "team/people", "--text", text).out
    with pytest.raises(BothwaysError, match="hf auth login"):
        bothways.load("team/people@v2")
    (tmp_path / "team").mkdir()
    with pytest.raises(BothwaysError, match="no such folder"):
        bothways.load("team/people")


def test_a_notebook_shows_spans_and_text_as_text(tagger):
    text = f"we met Noor in Lima . {HOSTILE}"
    one = tagger.predict(text)
    page = Page(one._repr_html_())
    assert "".join(page.texts) == text
    assert page.tags == ["style", "p"] + ["mark"] * len(one.spans) != ["style", "p"]
    assert (
        Page(tagger.predict(["so"] * 150)._repr_html_()).texts[-1] == "The first 100 of 150 texts."
    )
