import json
import shlex
import shutil

import numpy as np
import pytest
from scipy import stats

import bothways
from bothways import BothwaysError
from bothways.lm.states import Reader
from bothways.studies import arms, comparison
from bothways.studies.bootstrap import interval, resampled
from tests import toys
from tests.conftest import ON_CPU

pytestmark = pytest.mark.usefixtures("briefly")

TRAIN, TEST = toys.sentences(40), toys.sentences(30, seed=5)


@pytest.fixture
def compare(model, tmp_path):
    defaults = {"models": [model], "adapt": ["frozen"], "seeds": 2, "out": tmp_path / "out"}
    return lambda **options: bothways.compare(TRAIN, test=TEST, **defaults | ON_CPU | options)


@pytest.fixture
def fits(monkeypatch):
    settings, fit = [], arms.fit_tagger
    monkeypatch.setattr(arms, "fit_tagger", lambda *a: settings.append(a[3]) or fit(*a))
    return settings


def test_the_printed_command_trains_the_recommended_arm(run, write, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    odd = shutil.copytree(model, tmp_path / "<b>it's $1 & $2")
    data, test = write(toys.conll(TRAIN), "my data.conll"), write(toys.conll(TEST), "test.conll")
    options = ["--model", odd, "--adapt", "frozen,lora", "--seeds", 1, "--dtype", "float32"]
    outcome = run("compare", data, "--dev", test, "--test", test, "--out", "out", *options)
    results = json.loads((tmp_path / "out/results.json").read_bytes())
    assert [arm["adapt"] for arm in results["arms"]] == ["frozen", "lora"]
    assert run(*shlex.split(outcome.out.splitlines()[-1])[1:]).status == 0
    f1 = bothways.load("my-model", **ON_CPU).evaluate(test).f1
    assert f1 == pytest.approx(results["recommended"]["test"]["score"])
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert page.count("<img") == page.count('src="data:image') == 2


def test_it_goes_on_after_a_kill_and_after_an_arm_that_fails(compare, model, fits):
    def kill(stage, done):
        if "seed 1" in stage:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(progress=kill)
    failed, good = compare(models=["nobody/nothing", model])["arms"]
    assert [settings.seed for settings in fits] == [0, 1]
    assert (failed["seeds"], good["seeds"]) == (0, 2)
    assert "Check the name" in failed["error"]


def test_a_spent_budget_is_said(compare):
    results = compare(minutes=1e-9)
    assert (results["complete"], results["recommended"]) == (False, None)
    assert compare()["complete"]


def test_later_seeds_read_no_sentence_again(compare, monkeypatch):
    compare(seeds=1)
    read, word_states = [], Reader.word_states
    monkeypatch.setattr(Reader, "word_states", lambda r, s: read.extend(s) or word_states(r, s))
    compare(seeds=4)
    assert len(read) <= len({tuple(words) for words, _ in TRAIN + TEST})


def test_learning_curves_under_the_papers_protocol(compare, fits, monkeypatch):
    monkeypatch.setattr(arms, "PAPER_TRIALS", 4)
    results = compare(shots=[4, 1], protocol="paper", seeds=1)
    assert [arm["shots"] for arm in results["arms"]] == [1, 4]
    assert results["recommended"]["shots"] == 4
    assert len({one.learning_rate for one in fits if 1e-4 <= one.learning_rate <= 9e-3}) == 4


def test_a_folder_of_other_things_is_left_alone(compare, write):
    with pytest.raises(BothwaysError, match="will not be written to"):
        compare(out=write("{}", "mine/results.json").parent)


def test_the_cheapest_arm_that_dev_cannot_tell_from_the_best_is_recommended():
    def runs(right, seconds):
        tallies = [[[int(number in right), 1, 1] for number in range(200)]]
        return [{"dev": tallies, "test": tallies, "cost": {"train_seconds": seconds}}]

    results = {
        arms.Arm("poor", "none", "frozen"): runs(range(120), 1),
        arms.Arm("close", "none", "lora"): runs(range(12, 170), 10),
        arms.Arm("best", "none", "full"): runs(range(160), 100),
    }
    rows = comparison._rows(results, {}, "classes")
    assert [row["as_good"] for row in rows] == [False, True, True]
    assert comparison._recommended(rows)["model"] == "close"


def test_intervals_agree_with_theory():
    right = np.array([[[number < 800, 1, 1] for number in range(1000)]], float)
    found = interval(resampled(right, "classes"))
    assert [found.low, found.high] == pytest.approx(
        stats.binom.interval(0.95, 1000, 0.8) / np.array(1000), abs=0.004
    )
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    y = x + noise
    found = interval(
        resampled(np.stack([x * 0 + 1, x, y, x * x, y * y, x * y], 1)[None], "regression")
    )
    truth = stats.pearsonr(x, y)
    assert found.score == pytest.approx(truth.statistic)
    assert [found.low, found.high] == pytest.approx(truth.confidence_interval(), abs=0.01)


def test_a_recommendation_says_how_many_arms_it_rests_on(compare, tmp_path):
    compare(seeds=1)
    compare(seeds=1, adapt=["frozen", "lora"], minutes=1e-9)
    report = (tmp_path / "out/report.html").read_text()
    assert "Only 1 of 2 arms have a score" in report
    assert "lora has not run" in report
