"""Compiling and caching, in fresh processes with a read-only copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import radarmotion
from radarmotion._runtime.source_digest import source_digest
from radarmotion.dsp._simd.range_doppler import _fill
from tests.dsp.echoes import ROOM, echoes, map_of, steady

MAP = """
from radarmotion.dsp._simd.rows import LANES
assert LANES == 8
from radarmotion.dsp._simd.range_doppler import _fill as kernel
from tests.dsp.echoes import ROOM, map_of
np.save("map.npy", map_of(ROOM, np.load("cube.npy"), "range-doppler").power_db)
"""
SMALL_KERNEL = """
from radarmotion.dsp.gate import _sum_ranges as kernel
kernel(np.ones((1, 1, 1), "f4"), np.zeros(1, np.intp), 1, 1.0, np.zeros((1, 1), "f4"))
"""


@pytest.fixture
def package(tmp_path):
    """A file in place of each `__pycache__` refuses writes even to an administrator."""
    copy = tmp_path / "site" / "radarmotion"
    source = Path(radarmotion.__file__).parent
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(copy.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    return copy


def finds_its_kernel_cached(code, package, **variables):
    home, repository = package.parents[1], Path(__file__).parents[2]
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache"), **variables}
    environment["PYTHONPATH"] = os.pathsep.join(map(str, (package.parent, repository)))
    script = f"import numpy as np\n{code}\nprint(len(kernel.stats.cache_hits))"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=home, env=environment)
    return bool(int(printed))


def test_a_read_only_package_compiles_once_and_any_processor_gives_the_same_map(package, tmp_path):
    cube = echoes(ROOM, [steady(2.0, 1.0)], frames=2, noise=10)
    np.save(tmp_path / "cube.npy", cube)
    runs = [finds_its_kernel_cached(MAP, package, NUMBA_CPU_NAME="generic") for _ in range(2)]
    assert runs == [False, True]
    expected = map_of(ROOM, cube, "range-doppler").power_db
    np.testing.assert_allclose(np.load(tmp_path / "map.npy"), expected, atol=0.05)


def test_a_kernel_is_compiled_again_only_after_a_change_that_it_could_see(package):
    assert not finds_its_kernel_cached(SMALL_KERNEL, package)
    for name, stays_cached in (("scene.py", True), ("jit.py", False)):
        with (package / "dsp" / name).open("a", encoding="utf-8") as file:
            file.write("# A later version.\n")
        assert finds_its_kernel_cached(SMALL_KERNEL, package) == stays_cached


def test_the_fft_is_filed_under_a_digest_of_the_whole_vector_package():
    assert source_digest("dsp/_simd/*.py")[:8] in _fill.py_func.__qualname__
