"""Arrays that come with no word on their layout or their units."""

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy.signal import stft
from scipy.stats import zscore

from radarmotion.core.errors import DataError
from radarmotion.core.maps import Kind
from radarmotion.sources.readers import open_source
from tests.data.making import MICRO, describe, noise_db


def walk(steps, bins, seed=0):
    """(time, velocity) decibels of a body that swings about zero velocity."""
    rng = np.random.default_rng(seed)
    centre = bins * (0.5 + 0.15 * np.sin(np.arange(steps)[:, None] / 9 + rng.uniform(0, 6)))
    echo = 1e4 * np.exp(-np.square((np.arange(bins) - centre) / (bins / 40)))
    return (10 * np.log10(echo + rng.exponential(size=echo.shape)) - 30).astype("f")


def swipe(frames=40, side=32):
    """(time, range, velocity) levels of a blob that moves."""
    time, row, column = np.ogrid[:frames, :side, :side]
    squares = np.square(row - 4 - time / 8) + np.square(column - side / 2 - 6 * np.sin(time / 5))
    return np.exp(-squares / 2).astype("f")


def opened(folder, values, **keys):
    describe(folder, **keys)
    np.save(folder / "a.npy", values)
    return open_source(folder / "a.npy")


@pytest.mark.parametrize(("steps", "bins"), [(1001, 128), (50, 256), (256, 64), (300, 100)])
@pytest.mark.parametrize("order", [np.asarray, np.transpose, lambda a: a[None, ..., None]])
def test_a_ridge_shows_which_axis_is_time(tmp_path, steps, bins, order):
    found = opened(tmp_path, order(walk(steps, bins))).whole(MICRO)
    assert np.array_equal(found.power_db, walk(steps, bins))


def test_a_brief_motion_with_time_first_is_not_read_sideways(tmp_path):
    values = noise_db(300, 128)
    values[40:90] = np.maximum(walk(50, 128) + 30, 0)
    assert opened(tmp_path, values.T).steps(MICRO) == 300
    for unclear in (values, values[:100, 4:-4], noise_db(1001, 128)):
        with pytest.raises(DataError, match="`dims`"):
            opened(tmp_path, unclear)
    assert opened(tmp_path, values, dims=["time", "velocity"]).steps(MICRO) == 300


@pytest.mark.parametrize("values", [swipe(), (swipe() == swipe().max((1, 2), keepdims=True)) * 1.0])
def test_flattened_frames_need_their_shape(tmp_path, values):
    flat, dims = values.reshape(40, -1), ["time", "range", "velocity"]
    for keys in ({}, {"dims": dims}):
        with pytest.raises(DataError, match=r'"frame_shape": \[32, 32\]'):
            opened(tmp_path, flat, **keys)
    expected = opened(tmp_path, values, dims=dims).whole(Kind.RANGE_DOPPLER).power_db
    for stored, order in ((flat, dims), (flat.T, [*dims[1:], "time"])):
        found = opened(tmp_path, stored, dims=order, frame_shape=[32, 32])
        assert np.array_equal(found.whole(Kind.RANGE_DOPPLER).power_db, expected)
    with pytest.raises(DataError, match="no axis of 512"):
        opened(tmp_path, flat, frame_shape=[16, 32])


@pytest.mark.parametrize("takes", [5, 64])
@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 2, 0)])
def test_a_stack_of_takes_is_not_one_range_doppler_take(tmp_path, takes, order):
    stack = np.array([walk(64, 64, seed) for seed in range(takes)])
    with pytest.raises(DataError, match=r"stack of takes.*`dims`"):
        opened(tmp_path, stack.transpose(order))


def test_range_doppler_frames_in_the_usual_order_need_no_dims(tmp_path):
    values = 40 * swipe().swapaxes(1, 2) + noise_db(40, 32, 32)
    assert np.array_equal(opened(tmp_path, values).whole(Kind.RANGE_DOPPLER).power_db, values)


def test_only_spare_axes_of_length_one_are_left_out(tmp_path):
    source = opened(tmp_path, swipe()[None, :1, ..., None], dims=["time", "range", "velocity"])
    assert source.steps(Kind.RANGE_DOPPLER) == 1


@pytest.mark.parametrize(
    ("change", "keys"),
    [
        (lambda db: (db - db.mean()) / db.std(), {}),
        (lambda db: (db - db.mean()) / db.std(), {"scale": "db"}),
        (lambda db: zscore(10 ** (db / 10) * np.geomspace(1, 1e9, 200), axis=None), {}),
        (lambda db: 4 * (db + 40).clip(0), {}),
        (lambda db: (db + 20) / 12, {}),
        (lambda db: db / 10 + 9, {}),
        (lambda db: db / 20, {"dims": ["velocity", "time"]}),
        (lambda db: 90 * (db + 90), {"scale": "db"}),
        (lambda db: db / 10, {"scale": "db"}),
        (lambda db: db / 4.34, {"scale": "db", "dims": ["velocity", "time"]}),
        (lambda db: (db - db.min()) / np.ptp(db), {"scale": "db"}),
    ],
)
def test_logarithms_in_other_units_get_one_verdict_that_names_the_key(run, tmp_path, change, keys):
    describe(tmp_path, **keys)
    np.save(path := tmp_path / "a.npy", change(walk(200, 64).T))
    for result in (run("inspect", path), run("features", path, "--out", tmp_path / "a.nc")):
        assert (result.status, "db_per_unit" in result.err) == (1, True)


@pytest.mark.parametrize(("factor", "key"), [(90, "1/90"), (0.1, 10)])
def test_db_per_unit_gives_back_the_decibels(tmp_path, factor, key):
    found = opened(tmp_path, factor * walk(200, 64), db_per_unit=key).whole(MICRO)
    assert found.power_db == pytest.approx(walk(200, 64), abs=1e-3)


@pytest.mark.parametrize(("offset", "amplitude"), [(0, 200), (0, 1), (2048, 300)])
def test_raw_chirps_are_not_taken_for_a_map(tmp_path, offset, amplitude):
    chirp, sample = np.ogrid[:128, :256]
    with pytest.raises(DataError, match="raw samples"):
        opened(tmp_path, offset + amplitude * np.cos(0.4 * sample + 0.3 * chirp) * np.hanning(256))


@pytest.mark.parametrize("value", [np.nan, 0.0, -np.inf])
def test_an_array_with_no_data_is_an_error(run, tmp_path, value):
    np.save(path := tmp_path / "a.npy", np.full((64, 100), value))
    for result in (run("inspect", path), run("features", path, "--out", tmp_path / "a.nc")):
        assert (result.status, "holds no data" in result.err) == (1, True)


@pytest.mark.parametrize("key", ["sessions/session_0/group_0/entry_0/result/frame", "data"])
def test_a_pulsed_radars_file_is_named(run, tmp_path, key):
    with h5py.File(path := tmp_path / "tap.h5", "w") as file:
        file[key] = np.zeros((20, 16, 6), [("real", "i2"), ("imag", "i2")])
        file["sensor_config_dump" if key == "data" else "generation"] = "a121"
    for result in (run("inspect", path), run("features", path, "--out", tmp_path / "a.nc")):
        assert (result.status, "Acconeer pulsed radar" in result.err) == (1, True)


def test_faint_decibels_are_believed(tmp_path):
    keys = {"dims": ["time", "velocity"], "scale": "db"}
    faint_motion = np.maximum(noise_db(200, 64), walk(200, 64))
    smooth_room = noise_db(200, 64) / 5 + 8 * (np.arange(64) == 32)
    loud_later = np.concatenate([walk(4096, 64) / 10, walk(50, 64) + 30])
    for values in (noise_db(200, 64), faint_motion, smooth_room, loud_later):
        assert np.allclose(opened(tmp_path, values, **keys).whole(MICRO).power_db, values)
    assert opened(tmp_path, walk(200, 64) / 10, db_per_unit=1, **keys).whole(MICRO)


def test_range_doppler_frames_of_bare_logarithms_are_refused(tmp_path):
    values = 4 * swipe(side=256, frames=8) + noise_db(8, 256, 256) / 10
    source = opened(tmp_path, values, dims=["time", "range", "velocity"], scale="db")
    with pytest.raises(DataError, match="db_per_unit"):
        source.whole(Kind.RANGE_DOPPLER)


def cluttered_swipe(side):
    """(time, range, velocity) decibels, with clutter at all ranges and most in the middle."""
    ranges = np.arange(side)[:, None]
    clutter = 15 + 15 * np.exp(-np.square(ranges - side / 2 + 1) / 4) + ranges / 4
    static = clutter * np.exp(-np.square(np.arange(side) - side // 2) / 3)
    return (np.maximum(static, 30 * swipe(70, side)) + noise_db(70, side, side) - 50).astype("f")


@pytest.mark.parametrize("side", [16, 32])
@pytest.mark.parametrize("order", [np.asarray, np.transpose])
def test_flattened_frames_with_clutter_are_refused_either_way_round(tmp_path, side, order):
    with pytest.raises(DataError, match=rf'"frame_shape": \[{side}, {side}\]'):
        opened(tmp_path, order(cluttered_swipe(side).reshape(70, -1)))


def test_static_echoes_show_the_velocity_axis_of_a_target_at_middle_range(tmp_path):
    values = cluttered_swipe(32)
    with pytest.raises(DataError, match="zero velocity seems to lie on its last axis"):
        opened(tmp_path, values)
    found = opened(tmp_path, values.swapaxes(1, 2)).whole(Kind.RANGE_DOPPLER)
    assert np.array_equal(found.power_db, values.swapaxes(1, 2))


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_folded_series_is_refused_and_its_complex_spectrogram_is_not(tmp_path, order):
    time_s, rng = np.arange(6000) / 2000, np.random.default_rng(0)
    series = np.exp(1j * (900 * time_s + 40 * np.sin(6 * time_s))) + rng.normal(0, 0.1, 6000)
    with pytest.raises(DataError, match="I/Q series"):
        opened(tmp_path, series.reshape(60, 100, order=order))
    spectra = stft(series, nperseg=128, noverlap=120, return_onesided=False)[2]
    assert opened(tmp_path, np.fft.fftshift(spectra, 0)).axes(MICRO).velocity_bins == 128


def with_pauses():
    values = walk(410, 128)
    for pause in (np.s_[:20], np.s_[120:150], np.s_[230:260], np.s_[380:]):
        values[pause] = noise_db(410, 128)[pause] - 32
    return values


@pytest.mark.parametrize("order", [np.asarray, np.transpose])
def test_motion_with_pauses_shows_which_axis_is_time(tmp_path, order):
    assert opened(tmp_path, order(with_pauses())).steps(MICRO) == 410


def test_a_picture_with_time_running_down_needs_its_dims(tmp_path):
    greys = np.clip(6 * (with_pauses() + 32), 0, 255).astype(np.uint8)
    Image.fromarray(greys.T).save(across := tmp_path / "across.png")
    Image.fromarray(greys).save(down := tmp_path / "down.png")
    assert open_source(across).steps(MICRO) == 410
    with pytest.raises(DataError, match='"dims"'):
        open_source(down)
    describe(tmp_path, dims=["time", "velocity"])
    assert open_source(down).steps(MICRO) == 410
