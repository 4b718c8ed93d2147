import re
from dataclasses import asdict, replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip
from radarmotion.core.maps import POWER_KINDS, Axes, Kind, Map
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.sources.readers import open_source
from radarmotion.sources.saving import write_map
from tests.data.making import MICRO, describe, fitted, levels, noise_db

CUBE, PROFILE = Kind.RANGE_DOPPLER, Kind.RANGE_TIME


def spectrogram(seconds=2.0, step_s=0.05, bins=64, top_m_s=4.0):
    axes = Axes(
        kind=MICRO,
        time_step_s=step_s,
        velocity_bins=bins,
        velocity_step_m_s=2 * top_m_s / bins,
        zero_velocity_index=bins // 2,
    )
    return Map(noise_db(round(seconds / step_s), bins), axes)


def burst(map_, from_s=1.0, to_s=1.5, velocity_m_s=2.0, power_db=30):
    axes = map_.axes
    speeds = (np.arange(axes.velocity_bins) - axes.zero_velocity_index) * axes.velocity_step_m_s
    steps = slice(round(from_s / axes.time_step_s), round(to_s / axes.time_step_s))
    map_.power_db[steps, np.abs(speeds - velocity_m_s) < 0.13] = power_db
    return map_


def walker(start_m, step_s=0.05, steps=40):
    """Range-Doppler maps of a wall at 6 m, and from 0.5 s of someone receding at 1 m/s."""
    axes = replace(spectrogram(bins=16).axes, kind=CUBE, range_bins=80, range_step_m=0.1)
    power_db = noise_db(steps, 16, 80)
    power_db[:, 7:10, 60] = 50
    for step in range(10, steps):
        power_db[step, 10, round((start_m + (step - 10) * step_s) / 0.1)] = 35
    return Map(power_db, replace(axes, time_step_s=step_s))


@pytest.mark.parametrize(
    ("step_s", "bins", "top_m_s"), [(0.05, 64, 4), (0.02, 256, 8), (0.1, 32, 4), (0.03, 45, 2.5)]
)
def test_a_motion_lands_at_its_time_and_speed_whatever_the_config(step_s, bins, top_m_s):
    model = fitted(spectrogram())
    clip = model.clip(open_source(burst(spectrogram(2, step_s, bins, top_m_s))))
    found = clip.levels[MICRO]
    weights = np.maximum(found - 0.3, 0)
    speeds = (np.arange(64) - 31.5) / 8
    times = (np.arange(len(found)) + 0.5) * 0.05
    assert (clip.step_s, found.shape, found.dtype) == (0.05, (40, 64), np.float32)
    assert np.average(speeds, weights=weights.sum(0)) == pytest.approx(2, abs=0.07)
    assert np.average(times, weights=weights.sum(1)) == pytest.approx(1.25, abs=0.03)
    assert found.max() == pytest.approx(0.55, abs=0.1)
    assert not found[:, np.abs(speeds) > top_m_s + 0.2].any()


def test_levels_are_decibels_above_the_floor_with_a_soft_knee():
    power_db = np.full((3, 64), -87, "f")
    power_db[:, :5] += [10, 25, 40, 55, 70]
    axes = Axes(kind=MICRO, time_step_s=0.05, velocity_bins=64, zero_velocity_index=31.5)
    assert levels(Map(power_db, axes))[1, :6] == pytest.approx(
        [0.2, 0.5, 0.8, 0.92, 0.95, 0], abs=1e-4
    )


def test_paper_scaling_works_on_magnitudes():
    axes = Axes(kind=MICRO, time_step_s=0.05, velocity_bins=4, zero_velocity_index=1.5)
    source = Map(20 * np.log10(np.array([[1, 2, 6, 10]], "f")), axes)
    found = levels(source, velocity_bins=4, scaling="paper")
    assert found[0] == pytest.approx([0, 0.1, 0.5, 0.9], abs=1e-5)


@pytest.mark.parametrize(("first", "bins"), [(20, slice(2, -2)), (100, slice(None))])
def test_floor_holds_through_a_busy_stretch_and_follows_the_gain(first, bins):
    source = spectrogram(seconds=20)
    # For 4 s. Early in a take, the same leap in every single bin would be the end of a dip.
    source.power_db[first : first + 80, bins] += 20
    source.power_db[200:] += 15  # The gain rises at 10 s,
    source.power_db[340:] -= 30  # and falls at 17 s.
    found = levels(burst(source, 18, 19, power_db=15))
    assert found[first + 70 : first + 80, bins].mean() == pytest.approx(0.4, abs=0.04)
    assert found[300:340].mean() < 0.04
    assert found[360:380].max() == pytest.approx((15 + 15) / 50, abs=0.04)


@pytest.mark.parametrize("from_s", [0, 0.15, 1, 6])
@pytest.mark.parametrize(("seconds", "drop_db"), [(0.3, 20), (0.5, 12), (0.3, 240), (3, np.inf)])
def test_a_dip_or_padding_changes_nothing_outside_itself(from_s, seconds, drop_db):
    source = burst(spectrogram(seconds=12, step_s=0.03), 0, 12)
    expected = levels(source)
    source.power_db[round(from_s / 0.03) : round((from_s + seconds) / 0.03)] -= drop_db
    outside = np.abs((np.arange(240) + 0.5) / 20 - from_s - seconds / 2) > seconds / 2 + 0.08
    assert np.abs(levels(source) - expected)[outside].max() < 0.015


@pytest.mark.parametrize(("seconds", "drop_db"), [(0.8, 20), (1.9, 12), (4, 40)])
def test_a_long_dip_at_the_start_changes_nothing_after_it(seconds, drop_db):
    source = burst(spectrogram(seconds=12, step_s=0.03), 0.6, 12)
    expected, after = levels(source), slice(round(seconds * 20) + 2, None)
    source.power_db[: round(seconds / 0.03)] -= drop_db
    found = levels(source)
    assert np.abs(found - expected)[after].max() < 0.015
    stream = fitted(source).stream_for(open_source(source))
    steps = (Map(source.power_db[n : n + 1], source.axes, n) for n in range(400))
    clips = [*(stream.push({MICRO: step}) for step in steps), stream.flush()]
    assert np.concatenate([clip.levels[MICRO] for clip in clips]) == pytest.approx(found, abs=1e-5)


def test_an_early_burst_in_every_cell_does_not_hide_the_motion_after_it():
    source = walker(2.0, steps=60)
    expected = levels(source, CUBE)[32:].max(axis=(1, 2))
    source.power_db[20:26] += 30
    assert levels(source, CUBE)[32:].max(axis=(1, 2)).mean() > 0.9 * expected.mean()


@pytest.mark.parametrize("first", [0, 20])
def test_a_dip_does_not_bring_the_static_background_back(first):
    source = walker(2.0, steps=60)
    source.power_db[first : first + 8] -= 30
    assert levels(source, CUBE)[first + 10 :, 28:34].max() < 0.1


def test_a_lasting_fall_in_gain_is_followed_for_good():
    source = spectrogram(seconds=10)
    source.power_db[40:] -= 20
    source.power_db[120:140] += 20  # Motion in every bin, at the level of the old floor.
    assert levels(source)[120:140].mean() == pytest.approx(0.4, abs=0.04)


def gaps_of(source):
    stream = fitted(source).stream_for(source)
    for maps in source.blocks([MICRO]):
        stream.push(maps)
    stream.flush()
    return stream.gaps


@pytest.mark.parametrize(
    ("scale", "blank"), [("db", np.nan), ("db", -np.inf), ("db", 0), ("db", -240), ("power", 0)]
)
def test_gaps_are_listed_also_after_a_round_trip(tmp_path, scale, blank):
    values = noise_db(100, 64) - 40 if scale == "db" else 10 ** (noise_db(100, 64) / 10)
    values[:10] = values[40:76] = values[98:] = blank
    describe(tmp_path, dims=["time", "velocity"], time_step_s=0.05, scale=scale)
    np.save(tmp_path / "a.npy", values)
    write_map(tmp_path / "a.nc", open_source(tmp_path / "a.npy").maps(MICRO))
    for name in ("a.npy", "a.nc"):
        assert gaps_of(open_source(tmp_path / name)) == [(0, 0.5), (2, 3.8), (4.9, 5)]


def test_stillness_in_a_thresholded_map_is_no_gap(tmp_path):
    values = np.zeros((100, 64))
    values[40:60, 40:44] = 300
    describe(tmp_path, dims=["time", "velocity"], time_step_s=0.05, scale="magnitude")
    np.save(tmp_path / "a.npy", values)
    assert gaps_of(open_source(tmp_path / "a.npy")) == []


def test_a_take_whose_every_frame_was_lost_is_an_error():
    source = spectrogram()
    stream = fitted(source).stream({MICRO: source.axes}, "a.bin", {MICRO: 40})
    stream.push({MICRO: Map(source.power_db * np.nan, source.axes)})
    with pytest.raises(DataError, match=r"a\.bin holds no data"):
        stream.flush()


def test_a_velocity_resolution_unlike_the_examples_is_refused():
    fine, coarse = spectrogram(bins=128), spectrogram(bins=12)
    for examples, take in ((fine, coarse), (coarse, fine)):
        with pytest.raises(DataError, match="resolves velocity in steps of"):
            fitted(examples).clip(open_source(take))
        assert len(fitted(fine, coarse).clip(open_source(take))) == 40
    with pytest.raises(DataError, match=r"a frame every 0\.2 s"):
        fitted(fine).clip(open_source(spectrogram(step_s=0.2)))


@pytest.mark.parametrize(
    "keys",
    [
        {"approach": "last"},
        {"dims": ["time", "velocity"]},
        {"zero_velocity_index": 10},
        {"dynamic_range_db": 80},
        {"scale": "magnitude"},
        {"colour_map": "grey_r"},
    ],
)
def test_a_bare_file_is_not_read_otherwise_than_the_examples_were(tmp_path, keys):
    for folder in ("examples", "elsewhere"):
        (tmp_path / folder).mkdir()
        Image.fromarray((noise_db(40, 50) * 9 + 60).astype("u1")).save(tmp_path / folder / "a.png")
    example, bare = tmp_path / "examples/a.png", tmp_path / "elsewhere/a.png"
    describe(example.parent, **keys)
    model = fitted(example)
    with pytest.raises(DataError, match="nothing says how") as refusal:
        model.clip(open_source(bare))
    (bare.parent / "axes.json").write_text(re.search(r"\{.*\}", str(refusal.value))[0])
    found, expected = (model.clip(open_source(path)).levels[MICRO] for path in (bare, example))
    assert np.array_equal(found, expected)


def test_a_file_may_state_a_layout_of_its_own(tmp_path):
    describe(tmp_path, approach="last")
    np.save(tmp_path / "a.npy", noise_db(32, 50))
    model = fitted(tmp_path / "a.npy")
    describe(tmp_path, approach="first")
    assert len(model.clip(open_source(tmp_path / "a.npy"))) == 128


def test_a_take_may_begin_in_mid_motion():
    source = spectrogram()
    source.power_db[:, 12:52] += 30
    assert levels(source)[0, 20:44].mean() == pytest.approx(0.6, abs=0.04)


def test_dropped_frames_are_bridged_but_a_long_gap_is_blank():
    source = burst(spectrogram(seconds=4), 0, 4)
    source.power_db[[0, 10, 11, *range(30, 60)]] = np.nan
    peaks = levels(source).max(axis=1)
    assert peaks[[10, 11, 35, 60]].min() > 0.4
    assert not peaks[[0, *range(36, 60)]].any()


def test_range_window_follows_the_person_and_the_wall_is_gone():
    near, far = levels(walker(1.01), CUBE), levels(walker(3.51), CUBE)
    for found in (near, far):
        _, speed, distance = np.nonzero(found[-1:] > 0.5)
        assert (speed.mean() - 31.5) / 8 == pytest.approx(1, abs=0.1)
        assert abs(distance.mean() - 15.5) * 2.5 / 32 < 0.6
    assert np.abs(near[12:] - far[12:]).max() < 0.1
    beside_the_wall = levels(walker(4.5), CUBE)
    assert beside_the_wall[:, 28:34].max() < 0.1


def test_sums_of_range_doppler_maps_show_the_motion_not_the_clutter():
    sample = open_source(walker(2.0))
    assert sample.whole(MICRO).power_db[-1].argmax() == 10
    assert sample.whole(PROFILE).power_db[10].argmax() == 20


@settings(max_examples=25)
@given(
    st.lists(st.integers(0, 40), max_size=12),
    st.sampled_from([0.013, 0.025, 0.05, 0.0731, 0.15]),
)
def test_any_cut_into_blocks_gives_identical_output(cuts, step_s):
    source = walker(0.5, min(step_s, 0.1))
    source.power_db[[5, 20, 21]] = np.nan
    source.power_db[[0, 1, 2, 25, 26, 27, 28]] -= 20
    sample = open_source(Map(source.power_db, replace(source.axes, time_step_s=step_s)))
    model = fitted(walker(1.0), kinds=POWER_KINDS)
    maps = {kind: sample.whole(kind) for kind in POWER_KINDS}
    stream = model.stream({kind: maps[kind].axes for kind in POWER_KINDS}, "test")
    edges = [0, *sorted(cuts), 40]
    blocks = [
        stream.push({k: Map(m.power_db[start:stop], m.axes, start) for k, m in maps.items()})
        for start, stop in pairwise(edges)
    ]
    streamed, whole = Clip.join([*blocks, stream.flush()]), model.clip(sample)
    assert len(whole) == round(40 * step_s / 0.05)
    for kind in POWER_KINDS:
        assert np.array_equal(streamed.levels[kind], whole.levels[kind])


@pytest.mark.parametrize("step_s", [0.03, 0.05, 0.1])
def test_output_lags_by_a_tenth_of_a_second_at_most(step_s):
    source = spectrogram(step_s=step_s)
    stream, made = fitted(spectrogram()).stream({MICRO: source.axes}, "test"), 0
    for seen, step in enumerate(source.power_db, 1):
        made += len(stream.push({MICRO: Map(step[None], source.axes)}))
        assert -1e-6 <= seen * step_s - made * 0.05 <= 0.1


def test_fit_takes_what_every_sample_can_fill():
    model = fitted(spectrogram(top_m_s=12, step_s=0.02), spectrogram(top_m_s=5, step_s=0.1))
    assert (model.max_velocity_m_s, model.time_step_s) == (5, 0.1)
    assert fitted(spectrogram(top_m_s=12)).max_velocity_m_s == 6
    assert Preprocessing(**asdict(model)) == model


def test_a_sample_with_no_time_scale_is_stretched_but_cannot_be_followed():
    source = noise_db(32, 50)
    model = fitted(source)
    assert (model.time_step_s, levels(source).shape) == (None, (128, 64))
    with pytest.raises(DataError, match="time_step_s or duration_s"):
        model.stream({MICRO: open_source(source).axes(MICRO)}, "test")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"velocity_step_m_s": None}, "velocity_step_m_s"),
        ({"time_step_s": None}, "time_step_s or duration_s"),
        ({"velocity_step_m_s": 0.02}, "speeds up to 0.64 m/s"),
        ({"time_step_s": 0.5}, "a frame every 0.5 s"),
    ],
)
def test_a_sample_that_cannot_serve_gets_a_reason(change, message):
    good = spectrogram()
    other = Map(good.power_db, replace(good.axes, **change))
    with pytest.raises(DataError, match=message):
        fitted(good).clip(open_source(other))
    with pytest.raises(DataError, match=message):
        fitted(other, good)


def test_a_relative_model_refuses_a_physical_sample():
    with pytest.raises(DataError, match="has a time scale"):
        fitted(noise_db(32, 50)).clip(open_source(spectrogram()))
