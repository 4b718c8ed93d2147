import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import radarmotion
from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.maps import Kind
from radarmotion.model.device import on_device
from radarmotion.model.registry import create_method

CONFIG = Path(radarmotion.__file__).parent / "capture/configs/whole-body-77ghz.cfg"
HEAVY = {"torch", "numba", "scipy", "xarray", "matplotlib", "sklearn", "h5py", "distributed"}


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_last_to_leave_lifts_the_limit_on_blas():
    first, second = one_blas_thread(), one_blas_thread()
    with one_blas_thread():
        if not blas_threads():
            pytest.skip("this BLAS has no limit to set")
    with threadpool_limits(2, "blas"):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}


def test_networks_are_built_on_the_device_that_was_asked_for():
    # PyTorch's `meta` device stands in for a GPU: it holds shapes and no values.
    with on_device("meta"):
        assert create_method("dn4", [Kind.MICRO_DOPPLER]).device.type == "meta"
    assert create_method("dn4", [Kind.MICRO_DOPPLER]).device.type != "meta"


@pytest.mark.parametrize(
    ("arguments", "unwanted"), [(["--help"], {"numpy", *HEAVY}), (["inspect", CONFIG], HEAVY)]
)
def test_quick_commands_import_no_heavy_library(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "radarmotion", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert not imported & unwanted


def test_one_thread_may_set_the_limit_on_blas_and_another_lift_it():
    with one_blas_thread():
        if not blas_threads():
            pytest.skip("this BLAS has no limit to set")
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as last:
        before, held = blas_threads(), one_blas_thread()
        first.submit(held.__enter__).result()
        assert blas_threads() == {1}
        last.submit(held.__exit__, None, None, None).result()
        assert blas_threads() == before
        with threadpool_limits(2, "blas"):
            assert blas_threads() == {2}
