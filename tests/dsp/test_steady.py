"""Fans are ignored with no option, and nobody is taken for one."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from radarmotion.core.frames import Frames
from radarmotion.core.maps import POWER_KINDS, Kind
from radarmotion.dsp.scene import Scene
from radarmotion.dsp.steady import SteadyMovers
from radarmotion.dsp.stream import MapStream
from radarmotion.simulate.room import Fan, Room
from radarmotion.simulate.takes import simulate_room, simulate_take
from radarmotion.simulate.waveforms import PAPER2_WAVEFORM
from tests.dsp.echoes import ROOM, echoes, joined, level_at, map_of

WAVEFORM = replace(PAPER2_WAVEFORM, samples=96)
NEAR = Fan(distance_m=1.5)


@cache
def frames_of(motion, fan=None, distance_m=2.0, snr_db=65):
    """The person moves from the first frame to the last."""
    room = Room(fan=fan, snr_db=snr_db)
    take = simulate_take([(motion, 2.4)], WAVEFORM, distance_m=distance_m, room=room, margin_s=0)
    return take.read(0, take.frames)


def maps(*blocks, **scene):
    whole = joined(MapStream(WAVEFORM, POWER_KINDS, Scene(**scene)), blocks)
    return {kind: each.power_db for kind, each in whole.items()}


def spectrogram(*blocks, **scene):
    return maps(*blocks, **scene)[Kind.MICRO_DOPPLER]


@pytest.mark.parametrize(
    ("motion", "distance_m", "fan"),
    [
        ("walk", 2.0, NEAR),
        ("wave_right_hand", 2.0, Fan(distance_m=1.2, aspect_deg=-40, turns_per_s=21)),
        ("walk", 1.5, Fan(distance_m=2.5)),
    ],
)
def test_the_person_shows_as_if_there_were_no_fan(motion, distance_m, fan):
    alone = spectrogram(frames_of(motion, None, distance_m))
    beside, noise_db = frames_of(motion, fan, distance_m), np.median(alone)
    is_person, is_noise = alone > noise_db + 15, alone < noise_db + 2
    assert np.median(abs(spectrogram(beside) - alone)[is_person]) < 1
    assert np.quantile(spectrogram(beside)[is_noise], 0.99) < noise_db + 4
    assert np.median(spectrogram(beside, keep_static=True)[is_noise]) > noise_db + 3


@pytest.mark.parametrize("frames", [22, 70])
def test_a_fan_is_gone_from_the_first_step_of_every_map(frames):
    fan, still = (
        maps(simulate_room(Room(fan=each), WAVEFORM, duration_s=2.1).read(0, frames))
        for each in (NEAR, None)
    )
    for kind in POWER_KINDS:
        assert len(fan[kind]) == frames
        assert fan[kind].max() < still[kind].max() + 3


def test_a_fan_that_starts_later_is_found_and_one_that_stops_is_forgotten():
    fan = simulate_room(Room(fan=NEAR), WAVEFORM, duration_s=4.5).read(0, 150)
    still = simulate_room(Room(), WAVEFORM, duration_s=0.6).read(0, 20)
    walk = frames_of("walk", None, 1.5)
    found = spectrogram(still, fan, still, still, walk)
    assert found[20:25].max() > found[:20].max() + 10
    assert found[140:170].max() < found[:20].max() + 3
    np.testing.assert_allclose(found[-40:], spectrogram(walk)[-40:], atol=0.5)


@pytest.mark.parametrize("motion", ["walk", "run", "wave_right_hand", "circle_both_hands"])
def test_without_a_fan_no_number_changes(motion, monkeypatch):
    frames = frames_of(motion, snr_db=85)
    watched = maps(frames)
    monkeypatch.setattr(SteadyMovers, "can_tell", lambda *_: False)
    np.testing.assert_equal(watched, maps(frames))


def test_a_target_of_one_speed_is_no_fan_even_if_it_stays_at_one_range():
    turning = np.exp(0.2j * np.pi * np.arange(ROOM.loops))[:, None, None, None]
    cube = echoes(ROOM, [lambda time_s: (2, 100)], frames=70) * turning
    assert level_at(map_of(ROOM, cube), 0.2 * ROOM.max_velocity_m_s).min() > 35


def test_maps_are_the_same_however_the_blocks_are_cut():
    whole = frames_of("walk", NEAR)
    lost = np.zeros((len(whole), WAVEFORM.loops, 1), bool)
    lost[40] = True
    whole = Frames(whole.words, whole.word_map, 0, lost)
    for size in (1, 13):
        blocks = [whole[start : start + size] for start in range(0, len(whole), size)]
        np.testing.assert_equal(maps(*blocks), maps(whole))
