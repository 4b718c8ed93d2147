"""Short frames whose chirps are evenly spaced are one series."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import radarmotion as rm
from radarmotion.core.errors import RecordingError
from radarmotion.core.maps import POWER_KINDS, Kind
from radarmotion.dsp.scene import EmptyRoom, Scene
from radarmotion.dsp.stream import MapStream
from radarmotion.sources.readers import open_source
from tests.capture import files as f
from tests.capture.test_glasgow import target
from tests.dsp.echoes import ROOM, as_frames, echoes, joined, map_of, steady, velocities

ONE_LOOP = replace(ROOM, loops=1, frame_period_s=1e-3, tx_masks=(1, 4))
GAPLESS = replace(ROOM, loops=12, loop_period_s=5e-4, frame_period_s=6e-3)


def swinging(time_s):
    """At up to 0.63 m/s, once a second."""
    return 2 + 0.1 * np.sin(2 * np.pi * time_s), 100


@pytest.mark.parametrize("waveform", [ONE_LOOP, GAPLESS])
def test_a_swinging_target_draws_its_sine_on_a_true_time_axis(waveform):
    cube = echoes(waveform, [swinging], round(1 / waveform.frame_period_s))
    source = open_source(rm.Recording.from_cube(cube, waveform))
    found = source.whole(Kind.MICRO_DOPPLER)
    assert len(found.power_db) == source.steps(Kind.MICRO_DOPPLER) == 33
    time_s = (np.arange(33) + 0.5) * found.axes.time_step_s
    expected = 0.2 * np.pi * np.cos(2 * np.pi * time_s)
    assert velocities(found)[found.power_db.argmax(axis=1)] == approx(expected, abs=0.05)
    assert velocities(found)[0] == approx(-waveform.max_velocity_m_s)


def test_maps_are_the_same_however_the_blocks_are_cut_and_a_loss_is_a_gap():
    lost = np.zeros((320, 1, 2), bool)
    lost[100:200] = True
    frames = as_frames(echoes(ONE_LOOP, [swinging], 320), lost)
    whole = joined(MapStream(ONE_LOOP, POWER_KINDS), [frames])
    for size in (1, 47):
        blocks = [frames[start : start + size] for start in range(0, 320, size)]
        for kind, part in joined(MapStream(ONE_LOOP, POWER_KINDS), blocks).items():
            np.testing.assert_array_equal(part.power_db, whole[kind].power_db)
    is_gap = np.isnan(whole[Kind.RANGE_TIME].power_db[:, 0])
    assert np.flatnonzero(is_gap).tolist() == [3, 4, 5, 6]


def test_less_than_one_window_is_refused():
    with pytest.raises(RecordingError, match=r"takes 48 frames.*only 20"):
        map_of(ONE_LOOP, echoes(ONE_LOOP, [], 20))


def test_an_empty_room_is_measured_in_the_same_windows():
    cube = echoes(ONE_LOOP, [steady(2, 0.02)], 400)
    room = EmptyRoom.measure(rm.Recording.from_cube(cube, ONE_LOOP))
    scene = Scene.from_state(*Scene(empty_room=room).to_state())
    assert map_of(ONE_LOOP, cube, empty_room=scene.empty_room).power_db.max() < 0
    assert map_of(ONE_LOOP, cube).power_db.max() > 20


def test_a_glasgow_file_shows_its_target(tmp_path):
    (tmp_path / "a.dat").write_text(f.glasgow_text(target(5, -1), 64))
    power = rm.range_doppler(tmp_path / "a.dat").mean("time_s")
    peak = power[power.argmax(...)]
    assert (float(peak.range_m), float(peak.velocity_m_s)) == approx((5, -1), abs=0.15)
