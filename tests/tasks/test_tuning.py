import json
import subprocess
import sys

import pytest
import safetensors.torch
import torch
import transformers

import bothways
from bothways import BothwaysError
from bothways.data.scores import METRICS
from bothways.tasks import checkpoints, loop, training
from tests import toys
from tests.conftest import ON_CPU

pytestmark = pytest.mark.usefixtures("briefly")

TEXTS = [text for text, _ in toys.labelled("classes", 10, seed=5)]


@pytest.fixture
def train(model):
    defaults = {"model": model, "backward": "none", "adapt": "lora", **ON_CPU}
    return lambda data=None, **options: bothways.train(
        data or toys.sentences(30), **defaults | options
    )


@pytest.mark.parametrize("adapt", ["frozen", "prefix", "lora", "full"])
@pytest.mark.parametrize(
    ("task", "architecture", "backward"),
    [
        ("spans", "llama", "own"),
        ("words", "bert", "auto"),
        ("classes", "gpt2", "echo"),
        ("regression", "t5", "none"),
        ("pairs", "roberta", "auto"),
    ],
)
def test_train_save_load_predict(
    train, make_model, backward_lm, tmp_path, task, architecture, backward, adapt
):
    tagger = train(
        toys.labelled(task, 150),
        model=make_model(architecture),
        backward=backward_lm if backward == "own" else backward,
        adapt=adapt,
    )
    tagger.save(tmp_path / "saved")
    loaded = bothways.load((tmp_path / "saved").rename(tmp_path / "moved"), **ON_CPU)
    inputs = [*zip(TEXTS, TEXTS[::-1], strict=True)] if task == "pairs" else TEXTS
    assert loaded.predict(inputs) == tagger.predict(inputs)
    scores = loaded.evaluate(toys.labelled(task, 60, seed=5))
    assert getattr(scores, METRICS[loaded.task]) > 0.8
    assert "held-out" in loaded.training["scored_on"]


@pytest.mark.parametrize("adapt", ["prefix", "lora", "full"])
def test_only_what_is_counted_changes_and_is_saved(train, model, tmp_path, adapt):
    frozen = train(adapt="frozen")
    before = frozen.predict(TEXTS)
    tagger = train(adapt=adapt)
    tagger.save(tmp_path)
    base = transformers.AutoModel.from_pretrained(model).state_dict()
    tuned = tagger._featurizer.backbone.model.module.state_dict()
    tuned = {name.replace(".base_layer", ""): tensor for name, tensor in tuned.items()}
    changed = {name for name in base if not torch.equal(base[name], tuned[name])}
    saved = safetensors.torch.load_file(tmp_path / "adapter.safetensors")
    assert changed == (saved.keys() if adapt == "full" else set())
    assert sum(map(torch.numel, saved.values())) == tagger.training["adapter_parameters"]
    assert frozen.predict(TEXTS) == before


@pytest.mark.parametrize("adapt", ["prefix", "lora"])
def test_tuning_moves_the_adapter(train, adapt):
    slow, usual = (train(adapt=adapt, learning_rate=rate) for rate in (1e-12, 1e-2))
    pairs = zip(*(one._featurizer.backbone.trained.values() for one in (slow, usual)), strict=True)
    assert not any(torch.allclose(*pair) for pair in pairs)


@pytest.mark.parametrize(("asked", "used"), [("auto", "bidirectional"), ("causal", "causal")])
def test_the_card_names_the_attention_that_was_used(train, tmp_path, asked, used):
    train(attention=asked).save(tmp_path)
    assert f"lora, with {used} attention" in (tmp_path / "README.md").read_text()


def test_a_prefix_leaves_room_for_a_text_that_fills_many_windows(train, make_model):
    words = ["so"] * 200 + ["Noor"]
    data = [(words, ["O"] * 200 + ["B-PER"])]
    tagger = train(data, model=make_model("gpt2"), adapt="prefix")
    assert len(tagger.predict([words])[0].tags) == 201


def test_a_batch_in_parts_has_the_gradient_of_the_whole(train, monkeypatch):
    monkeypatch.setattr("bothways.tasks.heads._drop", lambda head, values, rate: values)
    whole = train().predict(TEXTS)
    monkeypatch.setattr(loop, "_TUNED_WORDS_AT_ONCE", 20)
    scores = [
        [span.score for one in found for span in one.spans]
        for found in (whole, train().predict(TEXTS))
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)


def test_a_tuned_tagger_gives_its_scores_offline_in_a_new_process(train, tmp_path):
    tagger = train()
    tagger.save(tmp_path)
    command = ["-m", "bothways", "predict", tmp_path, "--text", TEXTS[0], "--dtype", "float32"]
    record = json.loads(subprocess.check_output([sys.executable, *command]))
    expected = [span.score for span in tagger.predict(TEXTS[0]).spans]
    assert expected
    assert [span["score"] for span in record["spans"]] == pytest.approx(expected, abs=1e-3)


def test_a_tensor_that_the_adapter_lacks_is_named(train, tmp_path):
    train().save(tmp_path)
    tensors = safetensors.torch.load((tmp_path / "adapter.safetensors").read_bytes())
    name, _ = tensors.popitem()
    safetensors.torch.save_file(tensors, tmp_path / "adapter.safetensors")
    with pytest.raises(BothwaysError, match=f"{name} is missing"):
        bothways.load(tmp_path, **ON_CPU)


@pytest.mark.parametrize("stop", [0.2, 0.8])
def test_a_killed_run_resumes_to_the_same_tagger(train, tmp_path, monkeypatch, stop):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0.0)
    monkeypatch.setattr(checkpoints, "_GREATEST_SHARE", 1e9)
    data, folder, steps = toys.sentences(150), tmp_path / "run", []

    def kill(stage, done):
        if stage == "Tuning" and done > stop:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(data, checkpoint=folder, progress=kill)
    with pytest.raises(BothwaysError, match="Pass --resume"):
        train(data, checkpoint=folder)
    with pytest.raises(BothwaysError, match="needs the data and options"):
        train(data[1:], checkpoint=folder, resume=True)
    resumed = train(data, checkpoint=folder, resume=True, progress=lambda *step: steps.append(step))
    whole = train(data)
    assert min(done for stage, done in steps if stage == "Tuning") > stop
    assert (resumed.predict(TEXTS), resumed.training) == (whole.predict(TEXTS), whole.training)
    assert not folder.exists()


def test_a_text_too_long_to_tune_on_is_refused(train):
    with pytest.raises(BothwaysError, match="record 2: 4,001 words"):
        train([("so far", "a"), ("so " * (training.MAX_TUNED_WORDS + 1), "b")])
