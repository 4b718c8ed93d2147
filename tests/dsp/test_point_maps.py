import math

import numpy as np
import pytest
from pytest import approx

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Kind
from radarmotion.core.points import LOST, SNR, VELOCITY, Points, X
from radarmotion.dsp.point_maps import POINT_KINDS, PointStream
from radarmotion.dsp.scene import Scene
from radarmotion.preprocess.preprocessing import Preprocessing

BOTH = (Kind.MICRO_DOPPLER, Kind.POINTS)


def as_points(*frames):
    values = np.array([point for frame in frames for point in frame or ()], np.float32)
    counts = [LOST if frame is None else len(frame) for frame in frames]
    return Points(values.reshape(-1, 5), np.array(counts))


def maps_of(*frames, **scene):
    return PointStream(0.1, POINT_KINDS, Scene(**scene)).push(as_points(*frames))


def clip_of(points, step_s=0.1, size=1000):
    stream = PointStream(0.1, BOTH)
    grid = Preprocessing(inputs=BOTH, time_step_s=step_s, max_velocity_m_s=4)
    steps = grid.stream(stream.axes, "points")
    clips = [steps.push(stream.push(points[at : at + size])) for at in range(0, len(points), size)]
    return Clip.join([*clips, steps.push(stream.flush()), steps.flush()]), steps.gaps


def test_a_point_peaks_at_its_speed_and_range_over_a_silent_floor():
    maps = maps_of([(0, 3, 4, -1.5, 30)], [], None)
    speeds, ranges = maps[Kind.MICRO_DOPPLER], maps[Kind.RANGE_TIME]
    index = speeds.power_db[0].argmax() - speeds.axes.zero_velocity_index
    assert index * speeds.axes.velocity_step_m_s == -1.5
    assert ranges.power_db[0].argmax() * ranges.axes.range_step_m == 5
    assert speeds.power_db[0].max() == approx(30, abs=0.01)
    for each in maps.values():
        assert not each.power_db[1].any() and np.isnan(each.power_db[2]).all()


def test_furniture_is_in_the_spectrogram_only_on_request_and_the_zone_holds_for_all():
    frame = [(0, 1, 0, 0, 40), (0, 6, 0, 1, 40), (np.nan, 1, 0, 1, 40)]
    near = maps_of(frame, zone_m=(0.5, 3))
    assert not near[Kind.MICRO_DOPPLER].power_db.any()
    assert np.count_nonzero(near[Kind.POINTS].power_db[..., SNR]) == 1
    assert maps_of(frame, zone_m=(0.5, 3), keep_static=True)[Kind.MICRO_DOPPLER].power_db.any()


def test_the_boresight_of_a_tilted_radar_meets_the_floor():
    maps = maps_of([(0.5, 4, 0, 1, 20)], height_m=2, tilt_deg=30)
    assert maps[Kind.POINTS].power_db[0, 0] == approx([0.5, 2 * math.sqrt(3), -1, 1, 20], abs=1e-5)


def test_of_many_points_the_moving_come_first_and_weak_ones_stay():
    moving = [(0, 1, 0, 1, 5 + n / 10) for n in range(256)]
    static = [(0, 1, 0, 0, 50)] * 100
    crowded, mixed = maps_of(static + moving, static + moving[:10])[Kind.POINTS].power_db
    assert crowded[:, SNR] == approx(30.5 - 0.4 * np.arange(64))
    assert mixed[:, VELOCITY].tolist() == [1] * 10 + [0] * 54 and mixed[:, SNR].all()


def test_a_cut_has_the_levels_of_that_stretch_of_the_take():
    rng = np.random.default_rng(0)
    frames = [rng.uniform([-1, 1, -1, -4, 5], [1, 3, 1, 4, 60], (90, 5)).tolist() for _ in range(9)]
    take = as_points(*[[]] * 30, *frames, *[[]] * 30)
    (whole, gaps), (cut, _) = clip_of(take), clip_of(take[30:39])
    assert not gaps
    for kind in BOTH:
        assert np.array_equal(whole.levels[kind][30:39], cut.levels[kind])
    assert cut.levels[Kind.POINTS][..., SNR].max() == 1
    assert np.median(cut.levels[Kind.MICRO_DOPPLER]) > 0.5


@pytest.mark.parametrize("size", [1, 4, 100])
@pytest.mark.parametrize(
    ("step_s", "frames"),
    [
        (0.2, [[0, 1], [2, 3], [4, 5]]),
        (0.16, [[0, 1], [2], [3, 4], [5]]),
        (0.06, [[0], [0], [1], [2], [2], [3], [3], [4], [5], [5]]),
    ],
)
def test_a_step_takes_whole_frames(step_s, frames, size):
    clip, _ = clip_of(as_points(*([(n, 1, 0, 1, 25)] for n in range(6))), step_s, size)
    steps = clip.levels[Kind.POINTS]
    assert [sorted(step[step[:, SNR] == 0.5, X]) for step in steps] == frames


def test_a_long_loss_is_a_gap_with_no_points():
    clip, gaps = clip_of(as_points([(0, 1, 0, 1, 25)], *[None] * 6, []))
    assert gaps == [(0.1, 0.7)]
    assert clip.levels[Kind.POINTS].any(axis=(1, 2)).tolist() == [True] * 4 + [False] * 4
