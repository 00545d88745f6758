"""Two real processes under `accelerate launch`, held to one."""

import json
import os
import socket
import subprocess
import sys
import time

import psutil
import pytest
import torch

import bothways
from bothways.lm.weights import load_tensors
from tests import toys
from tests.conftest import ON_CPU

# The command line, with a checkpoint at every step. Dropout is off, so that two runs can agree.
SCRIPT = """
from bothways.backward import training
from bothways.cli.main import main
from bothways.tasks import checkpoints, heads

training._CHECKPOINT_SECONDS = checkpoints.SECONDS_BETWEEN = 0.0
checkpoints._GREATEST_SHARE = 1e9
heads._drop = lambda head, values, rate: values
main()
"""


@pytest.fixture
def launch(write):
    script, started = write(SCRIPT, "command.py"), []

    def start(*arguments):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        options = ["--multi_gpu", "--num_processes", 2, "--main_process_port", port]
        command = [sys.executable, "-m", "accelerate.commands.launch", *options, script, *arguments]
        command += ["--device", "cpu", "--dtype", "float32", "--json"]
        settings = os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}  # The loopback.
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(psutil.Popen([*map(str, command)], env=settings, **pipes))
        return started[-1]

    yield start
    for process in started:
        kill(process)


def kill(launcher):
    if launcher.poll() is None:
        for process in [launcher, *launcher.children(recursive=True)]:
            process.kill()
    launcher.communicate()


def killed_and_resumed(launch, arguments, checkpoint):
    """The one JSON object that the second launch prints."""
    first = launch(*arguments)
    while not (checkpoint / "bothways.json").exists():
        assert first.poll() is None, first.stderr.read()
        time.sleep(0.01)
    kill(first)
    second = launch(*arguments, "--resume")
    out, notices = second.communicate(timeout=240)
    assert second.returncode == 0, notices
    assert notices.count("Training in 2 processes") == notices.count("Resuming after") == 1
    return json.loads(out)


def test_a_backward_lm_from_two_processes_is_that_of_one(
    launch, model, text_file, backward_lm, tmp_path
):
    options = ["--model", model, "--tokens", 120_000, "--size", 1, "--out", tmp_path / "lm"]
    two = killed_and_resumed(launch, ["backward", "train", text_file, *options], tmp_path / "lm")
    one, both = (
        json.loads((folder / "bothways.json").read_text())["training"]
        for folder in (backward_lm, tmp_path / "lm")
    )
    assert both["tokens_seen"] == one["tokens_seen"]
    assert two["perplexity"] == pytest.approx(one["held_out"]["perplexity"], rel=0.01)


def test_an_adapter_from_two_processes_is_that_of_one(launch, model, write, tmp_path, monkeypatch):
    data = write(toys.conll(toys.sentences(41)))  # A last batch of one leaves a process idle.
    options = ["--model", model, "--adapt", "lora", "--epochs", 3, "--out", tmp_path / "two"]
    killed_and_resumed(launch, ["train", data, *options], tmp_path / "two.checkpoint")
    monkeypatch.setattr("bothways.tasks.heads._drop", lambda head, values, rate: values)
    bothways.train(data, model=model, adapt="lora", epochs=3, **ON_CPU).save(tmp_path / "one")
    one, two = (load_tensors(tmp_path / name / "adapter.safetensors") for name in ("one", "two"))
    moved = [name for name in one if "lora_B" in name]  # These start at zero.
    one, two = (torch.cat([tensors[name].flatten() for name in moved]) for tensors in (one, two))
    assert (one - two).norm() < 0.02 * one.norm()
    assert not (tmp_path / "two.checkpoint").exists()
