"""Real kills and a real launcher, for the papers' families. tests/scale has the default method."""

import signal
import sys

import numpy as np
import pytest
import torch

from radarmotion.model.file import read_model
from tests.evaluate.toy import write_study
from tests.nn.trainer import arguments
from tests.scale.programs import PATIENCE_S, free_port, output_of, running

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")

METHODS = ("channel-dn4", "transformer")


@pytest.fixture
def study(tmp_path):
    write_study(tmp_path / "study", "A", takes=2, classes=("jump", "run"))
    # Sums are rounded in an order that depends on the number of threads.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield tmp_path / "study"
    torch.set_num_threads(threads)


def weights(path):
    return read_model(path).arrays


@pytest.mark.parametrize("method", METHODS)
def test_a_killed_run_resumes_to_the_same_model(run, study, tmp_path, method):
    out, whole = tmp_path / f"{method}.safetensors", tmp_path / "whole.safetensors"
    # The fourth update is in the Transformer's second network.
    with running("tests.nn.trainer", study, tmp_path, method, 4) as process:
        assert process.wait(PATIENCE_S) == -signal.SIGKILL
    assert "Resuming" in run(*arguments(study, out, method)).err
    assert run(*arguments(study, whole, method)).status == 0
    np.testing.assert_equal(weights(out), weights(whole))


def test_two_processes_under_accelerate_match_one_at_the_same_total_batch(run, study, tmp_path):
    launch = ["accelerate.commands.launch", "--multi_gpu", "--num_processes", 2]
    launch += ["--main_process_port", free_port(), "-m", "tests.nn.trainer"]
    with running(*launch, study, tmp_path, ",".join(METHODS), GLOO_SOCKET_IFNAME="lo") as process:
        output_of(process)
    for method in METHODS:
        alone = tmp_path / f"{method}-alone.safetensors"
        assert run(*arguments(study, alone, method), "--batches", 2).status == 0
        two, one = weights(tmp_path / f"{method}.safetensors"), weights(alone)
        for name in one:
            np.testing.assert_allclose(two[name], one[name], rtol=1e-4, atol=1e-5, err_msg=name)
