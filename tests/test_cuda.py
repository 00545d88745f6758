"""What a GPU does, held to what the CPU does. Skipped on a machine without one."""

import pytest
import torch

import bothways
from bothways.data.scores import METRICS
from tests import toys
from tests.conftest import ON_CPU

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
    pytest.mark.usefixtures("briefly"),
]

TEXTS = [text for text, _ in toys.labelled("classes", 10, seed=5)]


@pytest.mark.parametrize("adapt", ["frozen", "prefix", "lora", "full"])
@pytest.mark.parametrize(
    ("task", "architecture"),
    [("spans", "llama"), ("words", "bert"), ("classes", "gpt2"), ("regression", "t5")],
)
def test_a_model_from_the_gpu_works_on_the_cpu(
    make_model, backward_lm, tmp_path, task, architecture, adapt
):
    backward = {"llama": backward_lm, "gpt2": "echo"}.get(architecture, "none")
    options = {"model": make_model(architecture), "backward": backward, "adapt": adapt}
    trained = bothways.train(toys.labelled(task, 150), device="cuda", **options)
    assert getattr(trained.evaluate(toys.labelled(task, 60, seed=5)), METRICS[task]) > 0.8
    trained.save(tmp_path)
    cpu, gpu = (
        [span for one in model.predict(TEXTS) for span in one.spans]
        for model in (
            bothways.load(tmp_path, **ON_CPU),
            bothways.load(tmp_path, device="cuda", dtype="float32"),
        )
    )
    if task == "regression":
        values = [[float(span.label) for span in spans] for spans in (cpu, gpu)]
        assert values[1] == pytest.approx(values[0], abs=0.01)
    else:
        assert [(s.start, s.end, s.label) for s in gpu] == [(s.start, s.end, s.label) for s in cpu]
        assert [s.score for s in gpu] == pytest.approx([s.score for s in cpu], abs=0.01)


def test_a_backward_lm_from_the_gpu_has_its_perplexity_on_the_cpu(model, text_file, tmp_path):
    held_out = bothways.train_backward(
        text_file, tmp_path, model=model, tokens=120_000, size=1, device="cuda"
    )
    assert held_out.perplexity < held_out.unigram_perplexity / 2
    cpu = bothways.evaluate_backward(tmp_path, text_file, **ON_CPU)
    gpu = bothways.evaluate_backward(tmp_path, text_file, device="cuda")
    assert gpu.perplexity == pytest.approx(cpu.perplexity, rel=0.02)


def test_a_bias_is_the_same_on_both(model, text_file):
    cpu, gpu = (
        bothways.fit_bias(text_file, model=model, sample=4000, device=device, dtype="float32")
        for device in ("cpu", "cuda")
    )
    assert torch.allclose(gpu.values, cpu.values, atol=0.01)
    options = {"max_tokens": 8, "temperature": 0}
    assert gpu.generate("we met", **options) == cpu.generate("we met", **options)
    assert gpu.evaluate(text_file).perplexity == pytest.approx(
        cpu.evaluate(text_file).perplexity, rel=0.01
    )


def test_a_probe_is_the_same_on_both(model, tmp_path):
    cpu, gpu = (
        bothways.probe(
            toys.sentences(60),
            test=toys.sentences(40, seed=5),
            out=tmp_path / device,
            model=model,
            device=device,
            dtype="float32",
        )["layers"]
        for device in ("cpu", "cuda")
    )
    assert [one["test"] for one in gpu] == pytest.approx([one["test"] for one in cpu], abs=0.02)
