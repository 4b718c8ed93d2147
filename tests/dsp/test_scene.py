"""Zones and empty rooms, with simulated people and fans."""

import json
from dataclasses import replace

import numpy as np
import pytest

from radarmotion.capture.config import RadarConfig
from radarmotion.core.errors import RadarMotionError
from radarmotion.core.maps import POWER_KINDS, Kind
from radarmotion.dsp.scene import EmptyRoom, Scene
from radarmotion.dsp.steady import SteadyMovers
from radarmotion.dsp.stream import MapStream
from radarmotion.simulate.room import Fan, Room
from radarmotion.simulate.takes import SimulatedTake, simulate_take
from radarmotion.simulate.waveforms import PAPER2_WAVEFORM
from radarmotion.sources.readers import open_source
from tests.dsp.echoes import ROOM, echoes, level_at, map_of, steady

WAVEFORM = replace(PAPER2_WAVEFORM, samples=96)


def fan_alone(fan, seed):
    config, rng = RadarConfig.for_waveform(WAVEFORM), np.random.default_rng(seed)
    return SimulatedTake(config, [], Room(fan=fan), 4.0, rng, "empty")


def whole(take, kind=Kind.MICRO_DOPPLER, **scene):
    return open_source(take, scene=Scene(**scene)).whole(kind)


@pytest.fixture
def only_by_option(monkeypatch):
    """So that a fan stands in for the movers that are not found unaided, such as a curtain."""
    monkeypatch.setattr(SteadyMovers, "can_tell", lambda *_: False)


def test_a_scene_survives_json_and_refuses_arrays_that_do_not_fit():
    scene = Scene(True, (1.0, 4.0), EmptyRoom.measure(fan_alone(Fan(), seed=1)))
    values, arrays = scene.to_state()
    assert repr(Scene.from_state(json.loads(json.dumps(values)), arrays)) == repr(scene)
    assert Scene.from_state(*Scene().to_state()) == Scene()
    with pytest.raises(RadarMotionError, match="damaged"):
        Scene.from_state(values, {name: array[1:] for name, array in arrays.items()})


def test_a_zone_hides_what_is_outside_it_from_every_map():
    cube = echoes(ROOM, [steady(2, 1, amplitude=1000), steady(6, -2)], frames=3)
    spectrogram = map_of(ROOM, cube, zone_m=(5, 7))
    assert level_at(spectrogram, -2).min() > 38
    assert level_at(spectrogram, 1).max() < 0
    for kind in (Kind.RANGE_TIME, Kind.RANGE_DOPPLER):
        zoned, plain = (map_of(ROOM, cube, kind, zone_m=zone).power_db for zone in [(5, 7), None])
        assert zoned[..., :24].max() < 0 < 50 < plain[..., :24].max()
        np.testing.assert_array_equal(zoned[..., 27:35], plain[..., 27:35])


@pytest.mark.parametrize("zone_m", [(3, 1), (-1, 2), (float("nan"), 2), (100, 400)])
def test_an_impossible_zone_is_refused(zone_m):
    with pytest.raises(RadarMotionError, match="zone"):
        MapStream(ROOM, [Kind.MICRO_DOPPLER], Scene(zone_m=zone_m))


@pytest.mark.parametrize("kind", POWER_KINDS)
def test_an_empty_room_take_removes_a_fan(kind, only_by_option):
    room = EmptyRoom.measure(fan_alone(Fan(distance_m=2), seed=1))
    later = fan_alone(Fan(distance_m=2, turns_per_s=14.2), seed=2)
    quiet_db = whole(fan_alone(Fan(turns_per_s=0), seed=3), kind).power_db.max()
    assert whole(later, kind).power_db.max() > quiet_db + 10
    assert whole(later, kind, empty_room=room).power_db.max() < quiet_db + 1.5


def test_the_gate_ignores_a_fan_that_is_stronger_than_the_person(only_by_option):
    fan = Fan(distance_m=1.2, azimuth_deg=0)
    room = EmptyRoom.measure(fan_alone(fan, seed=1))
    alone, beside = (
        simulate_take([("wave_right_hand", 3.0)], WAVEFORM, distance_m=4, room=Room(fan=each))
        for each in (None, fan)
    )
    truth = whole(alone).power_db
    is_person = truth > np.median(truth) + 10
    assert np.median(abs(whole(beside, empty_room=room).power_db - truth)[is_person]) < 0.5
    assert np.median(abs(whole(beside).power_db - truth)[is_person]) > 3


def test_an_empty_room_must_be_long_enough_and_of_the_same_config():
    room = EmptyRoom.measure(fan_alone(Fan(), seed=1))
    with pytest.raises(RadarMotionError, match=r"samples = 96.*has 256"):
        MapStream(PAPER2_WAVEFORM, [Kind.MICRO_DOPPLER], Scene(empty_room=room))
    short = fan_alone(Fan(), seed=1)
    short.frames = 3
    with pytest.raises(RadarMotionError, match="at least 10 whole frames"):
        EmptyRoom.measure(short)
