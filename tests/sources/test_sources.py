import tracemalloc

import h5py
import numpy as np
import pytest
import xarray as xr
from scipy.io import savemat

from radarmotion.capture.recording import Recording
from radarmotion.capture.take import write_take
from radarmotion.core.errors import DataError, RadarMotionError
from radarmotion.core.maps import POWER_KINDS, Axes, Kind, Map
from radarmotion.data.dataset import Dataset
from radarmotion.dsp.scene import Scene
from radarmotion.sources.readers import open_source
from radarmotion.sources.saving import write_map
from radarmotion.waveform import Waveform
from tests.data.making import MICRO, describe, fitted, noise_db

VALUES = noise_db(8, 30)
"""(velocity, time), as papers draw it."""
AXES = Axes(
    kind=Kind.RANGE_DOPPLER,
    time_step_s=0.03,
    velocity_bins=8,
    velocity_step_m_s=0.25,
    zero_velocity_index=4,
    range_bins=5,
    range_step_m=0.1,
    first_range_m=0.5,
)


def save_hdf5(path, values):
    with h5py.File(path, "w") as file:
        file["take/map"], file["take/rate"] = values, 20.0


def save_matlab_73(path, values):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["map"] = values.T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npy", np.save),
        ("a.npy", lambda path, values: np.save(path, np.asfortranarray(values[None], ">f8"))),
        ("a.npz", lambda path, values: np.savez_compressed(path, map=values, t=np.arange(30))),
        ("a.MAT", lambda path, values: savemat(path, {"map": values, "t": np.arange(30)})),
        ("a.mat", save_matlab_73),
        ("a.h5", save_hdf5),
    ],
)
def test_every_format_gives_the_same_map(tmp_path, name, save):
    save(tmp_path / name, VALUES)
    sample = open_source(tmp_path / name)
    assert np.array_equal(sample.whole(MICRO).power_db, VALUES.T)
    assert sample.axes(MICRO) == Axes(kind=MICRO, velocity_bins=8, zero_velocity_index=4)
    assert sample.fingerprint() == open_source(VALUES).fingerprint()


def test_the_nearest_axes_file_turns_and_scales_the_array(tmp_path):
    (tmp_path / "a" / "b").mkdir(parents=True)
    describe(tmp_path, duration_s=99)
    describe(tmp_path / "a", duration_s=3, approach="last", zero_velocity_index=2, scale="power")
    np.save(tmp_path / "a/b/x.npy", 10 ** (VALUES / 10))
    found = open_source(tmp_path / "a/b/x.npy").whole(MICRO)
    assert found.power_db == pytest.approx(VALUES[::-1].T, abs=1e-4)
    assert (found.axes.time_step_s, found.axes.zero_velocity_index) == (0.1, 5)


def test_exact_zeros_lie_just_below_the_least_value(tmp_path):
    describe(tmp_path, dims=["time", "velocity"], scale="magnitude")
    np.save(tmp_path / "a.npy", np.array([[0, 1, 10], [0, 0, 0]], np.uint16))
    found = open_source(tmp_path / "a.npy").whole(MICRO).power_db
    assert found.tolist() == [[-6, 0, 20], [-6, -6, -6]]


def test_a_scale_that_is_not_stated_is_guessed_and_never_mixed():
    magnitudes = 1000 * 10 ** (VALUES / 20)
    sources = [VALUES, VALUES + 60, magnitudes, (VALUES + 10) / 20]
    assert [open_source(s).assumed_scale for s in sources] == ["db", "db", "magnitude", "levels"]
    with pytest.raises(DataError, match='Set "scale"'):
        fitted(VALUES, magnitudes)


@pytest.mark.parametrize(
    ("values", "keys", "message"),
    [
        (VALUES, {"scale": "magnitude"}, 'set "scale" to "db"'),
        (VALUES + 1000, {"scale": "db"}, 'Set "scale" to "magnitude"'),
        (VALUES, {"dims": ["time", "range", "velocity"]}, r"shape \(8, 30\)"),
        (VALUES, {"zero_velocity_index": 15}, "8 velocity bins"),
        (VALUES, {"duration_s": 10, "time_step_s": 0.1}, "Keep time_step_s or duration_s"),
        (VALUES[0], {}, "2 or 3 axes"),
        (VALUES[:, :0], {}, r"shape \(8, 0\)"),
        (np.array([[{}, {}]] * 2), {}, "array of numbers"),
    ],
)
def test_an_array_that_does_not_fit_its_description(tmp_path, values, keys, message):
    describe(tmp_path, **keys)
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(DataError, match=message):
        open_source(tmp_path / "a.npy").whole(MICRO)


def test_one_of_several_maps_must_be_named(tmp_path):
    np.savez(tmp_path / "a.npz", raw=VALUES - 9, clean=VALUES)
    with pytest.raises(DataError, match="raw, clean"):
        open_source(tmp_path / "a.npz")
    describe(tmp_path, variable="clean")
    assert np.array_equal(open_source(tmp_path / "a.npz").whole(MICRO).power_db, VALUES.T)


@pytest.mark.parametrize("name", ["a.npy", "a.nc"])
def test_a_file_cut_short_is_one_of_our_errors(tmp_path, name):
    write_map(tmp_path / name, [open_source(VALUES).whole(MICRO)])
    whole = (tmp_path / name).read_bytes()
    for size in (0, 5, 100, len(whole) // 2):
        (tmp_path / name).write_bytes(whole[:size])
        with pytest.raises(RadarMotionError, match=name):
            open_source(tmp_path / name).whole(MICRO)


def test_a_header_that_claims_a_huge_size_is_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("map", (64, 1 << 34), "f4", chunks=True)
    with pytest.raises(DataError, match="cannot hold"):
        open_source(tmp_path / "a.h5")


@pytest.mark.parametrize("suffix", [".nc", ".npy"])
@pytest.mark.parametrize("steps", [1, 20])
@pytest.mark.parametrize(
    "axes", [AXES, Axes(kind=AXES.kind, velocity_bins=8, zero_velocity_index=2.5, range_bins=5)]
)
def test_a_written_map_opens_again_with_its_axes(tmp_path, suffix, steps, axes):
    power_db, path = noise_db(steps, 8, 5), tmp_path / f"a{suffix}"
    describe(tmp_path, duration_s=99, scale="power")
    write_map(path, (Map(power_db[i : i + 7], axes, i) for i in range(0, 30, 7)))
    found = open_source(path).whole(axes.kind)
    assert found.axes == axes
    assert np.array_equal(found.power_db, power_db)


def test_other_programs_read_what_we_write(tmp_path):
    power_db = noise_db(20, 8, 5)
    for name in ("a.nc", "a.npy"):
        write_map(tmp_path / name, [Map(power_db[:9], AXES), Map(power_db[9:], AXES, 9)])
    assert np.array_equal(np.load(tmp_path / "a.npy"), power_db)
    labelled = xr.load_dataarray(tmp_path / "a.nc")
    assert labelled.name == "power_db"
    cell = labelled.sel(time_s=0.3, velocity_m_s=-0.5, range_m=0.7, method="nearest")
    assert cell == power_db[10, 2, 2]
    part = labelled[::2, :0:-1, 1:].transpose()
    part.to_netcdf(tmp_path / "part.nc", engine="h5netcdf")
    for source in (part, tmp_path / "part.nc"):
        found = open_source(source).whole(AXES.kind)
        assert np.array_equal(found.power_db, power_db[::2, 1:, 1:])
        axes = found.axes
        assert (axes.time_step_s, axes.zero_velocity_index, axes.first_range_m) == (0.06, 3, 0.6)


def test_a_failed_write_leaves_nothing(tmp_path):
    def blocks():
        yield Map(noise_db(3, 8, 5), AXES)
        raise DataError("lost")

    with pytest.raises(DataError, match="lost"):
        write_map(tmp_path / "a.nc", blocks())
    assert not list(tmp_path.iterdir())


def test_files_of_one_take_are_one_sample(tmp_path):
    fine = Map(noise_db(40, 8), Axes(kind=MICRO, time_step_s=0.015, velocity_bins=8))
    write_map(tmp_path / "a.micro-doppler.nc", [fine])
    write_map(tmp_path / "a.range-doppler.nc", [Map(noise_db(20, 8, 5), AXES)])
    sample = open_source(tmp_path / "a.range-doppler.nc")
    assert set(sample.kinds) == set(POWER_KINDS)
    assert np.array_equal(sample.whole(MICRO).power_db, fine.power_db)
    assert len(fitted(sample, kinds=(MICRO, Kind.RANGE_TIME)).clip(sample)) == 12


@pytest.mark.parametrize("suffix", [".nc", ".npy"])
def test_memory_is_flat_on_a_long_array(tmp_path, suffix):
    block = Map(noise_db(2048, 128), Axes(kind=MICRO, time_step_s=0.02, velocity_bins=128))

    def peak_bytes(count):
        tracemalloc.start()
        write_map(tmp_path / f"{count}{suffix}", [block] * count)
        sample = open_source(tmp_path / f"{count}{suffix}")
        assert sum(map(len, fitted(sample).blocks(sample))) == round(count * 2048 * 0.4)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(1)  # Imports allocate too.
    assert peak_bytes(30) < 1.2 * peak_bytes(3)


def receding_point(loops, samples):
    """A point that leaves 2 m at 1 m/s, from the radar equation alone."""
    waveform = Waveform(
        start_frequency_hz=77e9,
        slope_hz_per_s=60e12,
        sample_rate_hz=5e6,
        samples=samples,
        loops=loops,
        loop_period_s=2e-4,
        frame_period_s=0.04,
    )
    slow_s = np.arange(20)[:, None] * 0.04 + np.arange(loops) * 2e-4
    frequency_hz = 77e9 + 60e12 * np.arange(samples) / 5e6
    cube = 30 * np.exp(4j * np.pi * (2 + slow_s[..., None]) * frequency_hz / 299_792_458)
    cube += np.random.default_rng(0).normal(0, 10, (*cube.shape, 2)) @ [1, 1j]
    return Recording.from_cube(cube[:, :, None, None].round().astype("F"), waveform)


def test_a_model_reads_a_raw_take_of_another_config(tmp_path):
    model = fitted(receding_point(64, 64), kinds=(MICRO, Kind.RANGE_TIME))
    write_take(tmp_path / "a.bin", receding_point(32, 128), {}, False)
    sample = open_source(tmp_path / "a.bin")
    clip = model.clip(sample)
    speeds = (np.arange(64) - 31.5) / 32 * model.max_velocity_m_s
    assert (len(clip), sample.steps(Kind.RANGE_TIME)) == (16, 20)
    assert speeds[clip.levels[MICRO][-1].argmax()] == pytest.approx(1, abs=0.2)
    assert abs(clip.levels[Kind.RANGE_TIME][-1].argmax() - 15.5) < 7
    assert sample.fingerprint() == open_source(receding_point(32, 128)).fingerprint()


def test_details_saved_with_a_take_become_columns(tmp_path):
    (tmp_path / "walk").mkdir()
    write_take(tmp_path / "walk/a.bin", receding_point(8, 16), {"aspect_deg": 90.0}, False)
    (entry,) = Dataset.open(tmp_path, "aspect_deg=90")
    assert (entry.label, entry.columns["aspect_deg"]) == ("walk", "90")


def test_a_zone_is_never_silently_ignored():
    with pytest.raises(DataError, match="raw recording"):
        open_source(VALUES, scene=Scene(zone_m=(1, 2)))
