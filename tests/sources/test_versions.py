import numpy as np
import pytest
import xarray

from radarmotion.capture.config_files import parse_text
from radarmotion.capture.recording import Recording
from radarmotion.core.errors import DataError
from radarmotion.core.maps import Axes, Map
from radarmotion.sources.readers import open_source
from radarmotion.sources.saving import write_map
from tests.capture import files as f
from tests.data.making import MICRO, describe, noise_db


@pytest.mark.parametrize("name", ["a.nc", "a.npy"])
def test_a_map_from_a_newer_version_is_refused(tmp_path, name, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("radarmotion.sources.axes_file.VERSION", 2)
        write_map(tmp_path / name, [Map(noise_db(4, 8), Axes(kind=MICRO, velocity_bins=8))])
    sources = [tmp_path / name]
    if name == "a.nc":
        sources.append(xarray.load_dataarray(tmp_path / name))
    for source in sources:
        with pytest.raises(DataError, match=r"format version 2.*Upgrade"):
            open_source(source)


def test_a_version_in_an_axes_file_is_the_users_own_note(tmp_path):
    describe(tmp_path, version=7, format="lab", scale="db")
    np.save(tmp_path / "a.npy", noise_db(4, 8))
    assert open_source(tmp_path / "a.npy").steps(MICRO) == 8


def test_fingerprints_stay_those_that_saved_models_hold():
    cube = np.arange(16 * 8 * 128).reshape(1, 16, 2, 4, 128) * (1 + 2j)
    raw = Recording.from_cube(cube, parse_text(f.cfg()).waveform)
    assert open_source(raw).fingerprint().startswith("b8f70cd779a4f16c")
    assert open_source(-np.arange(12.0).reshape(3, 4)).fingerprint().startswith("d9a884093f7972c0")
