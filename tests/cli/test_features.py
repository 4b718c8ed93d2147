import json

import numpy as np
import pytest
import xarray

import radarmotion as rm
from radarmotion.capture.take import write_take
from radarmotion.core.maps import Kind
from radarmotion.sources.readers import open_source
from tests.dsp.echoes import ROOM, echoes, steady


def record(path):
    path.parent.mkdir(exist_ok=True)
    cube = echoes(ROOM, [steady(3, -1.5), steady(6, 0, amplitude=1000)], frames=12, noise=8)
    write_take(path, rm.Recording.from_cube(cube, ROOM))
    return path


@pytest.fixture
def take(tmp_path):
    return record(tmp_path / "take.bin")


def test_netcdf_holds_one_variable_on_physical_axes(run, take, tmp_path):
    out = tmp_path / "cells.nc"
    assert run("features", take, "--kind", "range-doppler", "--out", out).status == 0
    with xarray.open_dataset(out) as saved:
        assert list(saved.data_vars) == ["power_db"]
        xarray.testing.assert_allclose(saved.power_db, xarray.DataArray(rm.range_doppler(take)))


def test_keep_static_and_zone_reach_the_map(run, take, tmp_path):
    def peak_m(*options):
        out = tmp_path / "profile.npy"
        run("features", take, "--kind", "range-time", "--out", out, "--force", *options)
        return np.load(out)[0].argmax() * ROOM.range_resolution_m

    found = peak_m(), peak_m("--keep-static"), peak_m("--keep-static", "--zone", "1,4")
    assert found == pytest.approx((3, 6, 3), abs=0.1)


@pytest.mark.parametrize("kind", [Kind.MICRO_DOPPLER, Kind.RANGE_TIME])
def test_a_picture_opens_again_as_a_sample(run, take, tmp_path, kind):
    assert run("features", take, "--kind", kind, "--out", tmp_path / "map.png").status == 0
    found, expected = (open_source(path).whole(kind) for path in (tmp_path / "map.png", take))
    assert found.axes == expected.axes
    np.testing.assert_allclose(found.power_db, expected.power_db, atol=0.05)


def test_one_bad_file_does_not_lose_the_rest(run, tmp_path):
    takes = [record(tmp_path / name / "adc_data.bin") for name in ("a", "b", "c")]
    takes[1].write_bytes(b"")
    result = run("features", *takes, "--out", tmp_path / "maps", "--json")
    assert result.status == 1
    assert "is empty" in result.err
    assert [each["path"] for each in json.loads(result.out)["failed"]] == [str(takes[1])]
    names = sorted(path.name for path in (tmp_path / "maps").iterdir())
    assert names == ["a_adc_data.micro-doppler.nc", "c_adc_data.micro-doppler.nc"]


def test_several_kinds_make_one_sample(run, take, tmp_path):
    kinds = "range-time,micro-doppler"
    written = run("features", take, "--kind", kinds, "--out", tmp_path / "maps", "--json").json
    assert set(open_source(written["written"][0]["out"]).kinds) == set(kinds.split(","))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--out", "map.txt"], "end in .nc, .npy"),
        (["--out", "map.nc", "--kind", "range-time,micro-doppler"], "Give a folder"),
        (["--out", "missing/map.nc"], "does not exist"),
        (["--out", "map.nc", "--zone", "100,400"], "in metres"),
        (["--out", "old.nc"], "--force"),
    ],
)
def test_bad_options_get_one_error_and_change_nothing(run, take, monkeypatch, options, complaint):
    monkeypatch.chdir(take.parent)
    take.with_name("old.nc").write_text("precious")
    before = {path: path.read_bytes() for path in take.parent.iterdir()}
    result = run("features", take, *options)
    assert (result.status, result.err.count("error:")) == (1, 1)
    assert complaint in result.err
    assert {path: path.read_bytes() for path in take.parent.iterdir()} == before
