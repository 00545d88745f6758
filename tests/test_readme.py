"""The README's examples, as they are written there."""

import json
import re
import shlex
import shutil
from pathlib import Path

import huggingface_hub
import pytest
from markdown_it import MarkdownIt

from bothways import defaults

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("src/**/*.md")]


def blocks(language):
    tokens = MarkdownIt().parse((ROOT / "README.md").read_text())
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tiny_default_model(model, tmp_path, monkeypatch):
    repository = tmp_path / f"cache/models--{defaults.MODEL.replace('/', '--')}"
    shutil.copytree(model, repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("a" * 40)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))


def run_session(run):
    """Each command's output, after what the README shows for it."""
    (session,) = blocks("console")
    outputs = []
    for command, shown in re.findall(r"^\$ bothways (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE):
        outcome = run(*shlex.split(command))
        assert outcome.status == 0, outcome.err
        outputs.append((shown, outcome.out))
    return outputs


@pytest.mark.usefixtures("clone", "tiny_default_model")
def test_the_examples_run(run, capsys):
    (shown, printed), _ = run_session(run)
    assert re.sub(r"[\d,.]+", "", printed) == re.sub(r"[\d,.]+", "", shown)
    for code in blocks("python"):
        exec(code, {})
    assert re.search(r"\b(PART|FAULT) \d+ \d+ 0\.", capsys.readouterr().out)


@pytest.mark.skipif(
    not huggingface_hub.try_to_load_from_cache(defaults.MODEL, "model.safetensors"),
    reason="`make demo` downloads the real model",
)
@pytest.mark.usefixtures("clone")
def test_the_real_model_finds_the_spans_that_are_shown(run):
    _, (shown, printed) = run_session(run)
    spans = [(span["text"], span["label"]) for span in json.loads(printed)["spans"]]
    assert spans == re.findall(r"\[(.+?) (\w+) [\d.]+\]", shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]
