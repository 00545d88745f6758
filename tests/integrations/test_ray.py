"""Real Ray, started on this machine."""

import ipaddress
import os
import subprocess
import sys

import psutil
import pytest
import ray

import bothways
from bothways.integrations.ray_data import connected
from tests.conftest import ON_CPU
from tests.integrations.conftest import TEXTS, without_scores, written


def descendants():
    for process in psutil.Process().children(recursive=True):
        try:
            yield process, " ".join(process.cmdline()), process.net_connections("inet")
        except psutil.NoSuchProcess:
            continue


def is_loopback(address):
    address = ipaddress.ip_address(address.ip)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_two_workers_give_one_process_s_records_though_one_is_killed(
    tagger_folder, streamed, write, tmp_path, monkeypatch
):
    monkeypatch.chdir(write("\n".join(TEXTS * 4), "lines.txt").parent)
    killed, commands, addresses = [], [], []

    def kill_a_worker(stage, done):
        if stage == "Tagging" and not killed:
            for process, command, connections in descendants():
                commands.append(command)
                addresses.extend(a for one in connections for a in (one.laddr, one.raddr) if a)
                if "_Worker" in command and not killed:
                    process.kill()
                    killed.append(len(written(tmp_path / "out")))

    totals = bothways.predict_to_folder(
        tagger_folder, "lines.txt", "out", workers=2, progress=kill_a_worker, **ON_CPU
    )
    assert 0 < killed[0] < totals.tagged == 4 * len(TEXTS)
    assert without_scores(written(tmp_path / "out")) == streamed("lines.txt")
    assert addresses
    assert [address for address in addresses if not is_loopback(address)] == []
    assert not any("dashboard/dashboard.py " in command for command in commands)
    assert not ray.is_initialized()


@pytest.fixture(scope="module")
def cluster():
    with connected(None):
        yield ray.get_runtime_context().gcs_address


def test_the_callable_works_in_a_user_s_own_pipeline(cluster, tagger, tagger_folder):
    rows = [{"id": n, "text": text} for n, text in enumerate(["so so", None, *TEXTS[:30]])]
    dataset = ray.data.from_items(rows, override_num_blocks=4).map_batches(
        bothways.BatchTagger,
        fn_constructor_args=[tagger_folder],
        fn_constructor_kwargs=ON_CPU,
        batch_format="pyarrow",
        batch_size=8,
        compute=ray.data.ActorPoolStrategy(size=1),
    )
    plain, bad, *rest = sorted(dataset.take_all(), key=lambda row: row["id"])
    assert (plain["error"], bad["spans"], "not a text" in bad["error"]) == (None, None, True)
    assert [[(s["start"], s["end"], s["label"]) for s in row["spans"]] for row in rest] == [
        [span[:3] for span in one.spans] for one in tagger.predict(TEXTS[:30])
    ]


def test_a_command_joins_a_running_cluster(
    cluster, tagger_folder, records_file, streamed, tmp_path
):
    command = ["-m", "bothways", "predict", tagger_folder, records_file, "--out", tmp_path / "out"]
    options = ["--ray-address", cluster, "--workers", "1", "--dtype", "float32"]
    settings = os.environ | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # Loopback alone.
    subprocess.run([sys.executable, *command, *options], check=True, env=settings)
    assert without_scores(written(tmp_path / "out")) == streamed(records_file)
