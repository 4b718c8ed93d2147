from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from pytest import approx

from radarmotion.capture.opening import open_recording
from radarmotion.core.errors import RecordingError
from radarmotion.core.maps import POWER_KINDS, Kind
from radarmotion.dsp.framing import map_axes
from radarmotion.dsp.scene import Scene
from radarmotion.dsp.stream import MapStream
from tests.capture import files as f
from tests.dsp.echoes import (
    ROOM,
    VECTOR,
    as_frames,
    echoes,
    joined,
    level_at,
    map_of,
    steady,
    strongest_cell,
    velocities,
)

LONG = replace(ROOM, samples=32, loops=1200, frame_period_s=0.2)


def test_receding_point_target_peaks_where_the_equations_say():
    map = map_of(VECTOR, echoes(VECTOR, [steady(2.0, 1.0)]), Kind.RANGE_DOPPLER)
    assert strongest_cell(map.power_db[0], map.axes) == (41, 5)
    assert map.axes.range_step_m == approx(0.048794, abs=1e-6)
    # With the wavelength at the start of the sweep this would be 0.1901.
    assert map.axes.velocity_step_m_s == approx(0.18554, abs=1e-5)
    assert velocities(map)[0] == approx(-5.937, abs=1e-3)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"samples": 100, "loops": 45},
        {"samples": 128, "loops": 255, "frame_period_s": 0.1},
        {"rx": 4, "tx_masks": (1, 4, 2), "samples": 64},
        {"has_image_band": True},
    ],
    ids=str,
)
def test_level_range_and_velocity_do_not_depend_on_sizes(changes):
    waveform = replace(VECTOR, **changes)
    range_m = round(3 / waveform.range_resolution_m) * waveform.range_resolution_m
    velocity_m_s = round(-0.6 / waveform.velocity_resolution_m_s) * waveform.velocity_resolution_m_s
    cube = echoes(waveform, [steady(range_m, velocity_m_s, amplitude=1000)])
    maps = MapStream(waveform, POWER_KINDS).push(as_frames(cube))
    assert [map.power_db.max() for map in maps.values()] == approx([60] * 3, abs=0.2)
    spectrogram, profile = maps[Kind.MICRO_DOPPLER], maps[Kind.RANGE_TIME]
    assert velocities(spectrogram)[spectrogram.power_db.argmax()] == approx(velocity_m_s)
    assert profile.power_db.argmax() * profile.axes.range_step_m == approx(range_m)


def test_real_samples_keep_the_sign_of_velocity_and_lose_the_adc_offset():
    waveform = replace(VECTOR, is_complex=False)
    cube = echoes(waveform, [steady(2.0, -1.0)]) + 1883
    map = map_of(waveform, cube, Kind.RANGE_DOPPLER, keep_static=True)
    assert map.power_db.shape == (1, 64, 128)
    assert strongest_cell(map.power_db[0], map.axes) == (41, -5)


def test_a_wall_is_removed_unless_asked_for():
    cube = echoes(VECTOR, [steady(2.0, 1.0, amplitude=10), steady(4.0, 0.0, amplitude=10_000)])
    removed = map_of(VECTOR, cube, Kind.RANGE_DOPPLER)
    kept = map_of(VECTOR, cube, Kind.RANGE_DOPPLER, keep_static=True)
    assert strongest_cell(removed.power_db[0], removed.axes) == (41, 5)
    assert removed.power_db[0, :, 80:85].max() < -20
    assert strongest_cell(kept.power_db[0], kept.axes) == (82, 0)


def test_one_loop_cannot_tell_motion_from_clutter():
    waveform = replace(VECTOR, loops=1)
    cube = echoes(waveform, [steady(2.0, 0.0)])
    with pytest.raises(RecordingError, match="at least 2 loops"):
        map_of(waveform, cube)
    assert map_of(waveform, cube, Kind.RANGE_TIME, keep_static=True).power_db.argmax() == 41


def test_silence_is_finite():
    maps = MapStream(ROOM, POWER_KINDS).push(as_frames(echoes(ROOM, [], frames=2, noise=0)))
    assert all(np.isfinite(map.power_db).all() for map in maps.values())


@pytest.mark.parametrize(("waveform", "frames"), [(ROOM, 60), (LONG, 9)])
def test_maps_are_identical_however_the_blocks_are_cut(waveform, frames):
    cube = echoes(waveform, [steady(2.0, 2.0), steady(9.0, -1.0, amplitude=20)], frames)
    lost = np.zeros(cube.shape[:3], bool)
    lost[3, 10:13] = lost[5] = True
    scene = Scene(zone_m=(1, 10))
    whole = MapStream(waveform, POWER_KINDS, scene).push(as_frames(cube, lost))
    for size in (1, 7):
        stream = MapStream(waveform, POWER_KINDS, scene)
        cuts = map(slice, *zip(*pairwise(range(0, frames + size, size)), strict=True))
        blocks = [stream.push(as_frames(cube[cut], lost[cut])) for cut in cuts] + [stream.flush()]
        for kind in POWER_KINDS:
            parts = [block[kind] for block in blocks]
            together = np.concatenate([part.power_db for part in parts])
            np.testing.assert_array_equal(together, whole[kind].power_db)
            assert all(b.first_step == a.first_step + len(a.power_db) for a, b in pairwise(parts))


def test_several_callers_on_several_threads_agree_with_one(monkeypatch):
    cube = echoes(ROOM, [steady(2.0, 2.0)], frames=130)
    alone = map_of(ROOM, cube, Kind.RANGE_DOPPLER).power_db
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    with ThreadPoolExecutor(3) as callers:
        for map in callers.map(lambda _: map_of(ROOM, cube, Kind.RANGE_DOPPLER), range(6)):
            np.testing.assert_array_equal(map.power_db, alone)


def test_long_frames_give_several_steps_on_a_true_time_axis():
    cube = echoes(LONG, [lambda time_s: (2 + 2 * time_s**2, 100)], frames=5)
    map = map_of(LONG, cube)
    assert map.axes.time_step_s == approx(0.03, abs=0.005)
    assert len(map.power_db) * map.axes.time_step_s == approx(1.0)
    time_s = (np.arange(len(map.power_db)) + 0.5) * map.axes.time_step_s
    assert velocities(map)[map.power_db.argmax(axis=1)] == approx(4 * time_s, abs=0.1)


def test_windows_never_cross_the_gap_between_frames():
    velocity_m_s = 40 * map_axes(LONG, Kind.MICRO_DOPPLER).velocity_step_m_s
    map = map_of(LONG, echoes(LONG, [steady(2.0, velocity_m_s, amplitude=3000)], frames=3))
    elsewhere = map.power_db[:, abs(velocities(map) - velocity_m_s) > 0.3]
    assert elsewhere.max() < level_at(map, velocity_m_s).min() - 55


def test_frames_with_long_gaps_give_one_step_each():
    assert map_axes(replace(LONG, frame_period_s=0.5), Kind.MICRO_DOPPLER).time_step_s == 0.5


@pytest.mark.parametrize("layout", ["two lanes", "four lanes", "toggled", "HSI", "threshold 4"])
def test_frames_of_zeroed_bytes_are_nan_in_every_map(layout, tmp_path):
    write, changes, capture = f.LAYOUTS[layout]
    words = write(f.scene((6, 16, 2, 4, 128))).reshape(6, -1)
    words[2:4] = 0
    take = open_recording(f.save(tmp_path, words, f.cfg(**changes), capture=capture))
    for each in joined(MapStream(take.waveform, POWER_KINDS), take.blocks(3)).values():
        cells = np.isnan(each.power_db).reshape(6, -1)
        assert cells.mean(axis=1).tolist() == [0, 0, 1, 1, 0, 0]
