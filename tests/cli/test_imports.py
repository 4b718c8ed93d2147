"""Each command loads only the heavy libraries that it needs, since they are most of its time."""

import subprocess
import sys

import pytest

import radarmotion as rm
from radarmotion.capture.take import write_take
from radarmotion.simulate.takes import simulate_take
from tests.live import rig

SCIPY = ("cluster", "fft", "linalg", "ndimage", "optimize", "signal", "spatial", "special", "stats")
HEAVY = {
    *("bs4", "fastapi", "h5py", "matplotlib", "numba", "numpy", "onnxruntime", "paho", "pandas"),
    *("PIL", "sklearn", "torch", "xarray", "radarmotion.simulate"),
    "numba.np.linalg",  # It comes with Numba's compiler.
    *(f"scipy.{name}" for name in SCIPY),
}
PROGRAM = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from radarmotion.cli import main
main()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imports")
    rig.recognizer().save(folder / "model.safetensors")
    (folder / "takes/jump").mkdir(parents=True)
    write_take(take := folder / "takes/jump/0.bin", simulate_take("jump", rig.CONFIG))
    rig.recognizer().recognize(take)  # Whatever is not yet compiled is compiled here.
    rm.micro_doppler(rm.open(take)).to_netcdf(folder / "map.nc", engine="h5netcdf")
    return folder


def heavy_imports(folder, *arguments):
    command = [sys.executable, "-c", PROGRAM, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return HEAVY.intersection(done.stderr.splitlines()[-1].split())


@pytest.mark.parametrize(
    ("line", "needed"),
    [
        ("grammar paper", ""),
        ("inspect takes/jump/0.bin", "numpy"),
        ("edit model.safetensors", "numpy"),
        ("classify model.safetensors map.nc", "numpy h5py"),
        ("classify model.safetensors takes/jump/0.bin", "numpy numba"),
        ("recognize model.safetensors takes/jump/0.bin", "numpy numba"),
        ("enroll takes --out new.safetensors", "numpy numba scipy.linalg"),
    ],
)
def test_commands_on_files(folder, line, needed):
    assert heavy_imports(folder, *line.split()) <= set(needed.split())


@pytest.mark.parametrize(
    ("line", "needed"),
    [("record --out new.bin", "numpy"), ("live model.safetensors", "numpy numba")],
)
def test_commands_on_a_radar(folder, line, needed):
    with rig.emulating(rig.performance()) as emulator:
        radar = ("--card", emulator.address, "--config", rig.CFG, "--seconds", 0.5, *rig.PATIENT)
        assert heavy_imports(folder, *line.split(), *radar) <= set(needed.split())
