import json
import sys

import numpy as np
import pytest
import torch

from radarmotion.model.file import read_model
from tests.evaluate.toy import write_study
from tests.scale.programs import free_port, output_of, running, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")


@pytest.fixture(autouse=True)
def _as_many_threads_as_the_other_processes():
    # Sums are rounded in an order that depends on the number of threads.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def train(tmp_path):
    write_study(tmp_path / "study", "A", takes=2, classes=("jump", "run"))
    return ["train", tmp_path / "study", "--steps", 4, "--device", "cpu", "--json"]


def test_two_processes_save_and_print_once_and_match_one(run, train, tmp_path):
    launch = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    launch |= {"GLOO_SOCKET_IFNAME": "lo", "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}

    def process(rank):
        out = ["--out", tmp_path / f"{rank}.safetensors"]
        return running("radarmotion", *train, *out, RANK=rank, LOCAL_RANK=rank, **launch)

    with process("0") as first, process("1") as second:
        assert json.loads(output_of(first))["classes"] == ["jump", "run"]
        assert output_of(second) == ""
    assert [path.name for path in tmp_path.glob("*.safetensors*")] == ["0.safetensors"]
    assert run(*train, "--batches", 2, "--out", tmp_path / "one.safetensors").status == 0
    two, one = (read_model(tmp_path / f"{name}.safetensors").arrays for name in ("0", "one"))
    name = "encoder.micro-doppler.mix.convolution.weight"
    np.testing.assert_allclose(two[name], one[name], atol=1e-5)


def test_a_killed_run_resumes_to_the_same_model(run, train, tmp_path):
    out, checkpoint = tmp_path / "model.safetensors", tmp_path / "model.safetensors.checkpoint"
    with running("tests.scale.stalling", *train, "--out", out):
        wait_until(checkpoint.exists)
    assert "after step 1" in run(*train, "--out", out).err
    assert not checkpoint.exists()
    assert run(*train, "--out", tmp_path / "whole.safetensors").status == 0
    np.testing.assert_equal(*(read_model(p).arrays for p in (out, tmp_path / "whole.safetensors")))


def test_evaluate_refuses_a_launcher(run, train, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert "--scheduler" in run("evaluate", train[1]).err
