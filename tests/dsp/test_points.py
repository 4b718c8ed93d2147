"""Points from raw samples, against echoes made from the makers' tables of virtual antennas."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from radarmotion.capture.boards import BOARDS
from radarmotion.capture.config import read_config
from radarmotion.core.antennas import Antennas
from radarmotion.core.errors import ConfigError
from radarmotion.core.maps import Kind
from radarmotion.core.points import LOST, SNR, VELOCITY, X, Y, Z
from radarmotion.dsp.detection import PointFinder
from radarmotion.dsp.scene import Scene
from radarmotion.dsp.stream import MapStream
from radarmotion.simulate.room import Fan, Room
from radarmotion.simulate.takes import SimulatedTake, simulate_take
from radarmotion.simulate.targets import Scatterers
from radarmotion.sources.readers import open_source
from tests.dsp.echoes import as_frames, echoes, joined, steady

ROOM = read_config("room-60ghz")
ISK = ROOM.waveform
RAISED = "0 -1 -2 -3 -2 -3 -4 -5 -4 -5 -6 -7", "-1 -1 -1 -1 0 0 0 0 -1 -1 -1 -1", "1 " * 12
# To the right, up, and the sign of each virtual antenna, by transmitter and then by receiver.
VIRTUAL = {
    "IWR6843ISK": RAISED,
    "xWR1843BOOST": RAISED,
    "xWR1443BOOST": RAISED,
    "IWR6843AOP": (
        "-1 -1 0 0 -3 -3 -2 -2 -1 -1 0 0",
        "-1 0 -1 0 -3 -2 -3 -2 -3 -2 -3 -2",
        "1 -1 " * 6,
    ),
    "xWR1642BOOST": ("0 -1 -2 -3 -4 -5 -6 -7", "0 " * 8, "1 " * 8),
    "xWRL6432BOOST": ("0 1 2 1 2 3", "0 1 0 0 1 0", "1 -1 " * 3),
    "BGT60TR13C": ("-1 0 0", "0 1 0", "1 1 1"),
    "own": ("0 1 3 4 5 7 0 1 3", "0 0 0 0 0 0 1.6 1.6 1.6", "1 " * 9),
}
OWN = Antennas(tx=[[0, 0], [4, 0], [0, 1.6]], rx=[[0, 0], [1, 0], [3, 0]])
PLACES = [(0, 0, 0.8), (-50, 10, -3.1), (35, -30, 2.2), (12, 33, -0.45), (57, -8, 3.3)]
"""Azimuth, elevation and velocity."""


def radar(board, **changes):
    antennas = BOARDS.get(board, OWN)
    masks = {1: (1,), 2: (1, 2), 3: (1, 4, 2)}[len(antennas.tx)]
    is_complex = board not in ("xWRL6432BOOST", "BGT60TR13C")
    shape = {"rx": len(antennas.rx), "tx_masks": masks, "samples": 64 if is_complex else 128}
    return replace(ISK, antennas=antennas, is_complex=is_complex, **shape | changes)


def direction(azimuth_deg, elevation_deg):
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    level = np.cos(elevation)
    return np.array([level * np.sin(azimuth), level * np.cos(azimuth), np.sin(elevation)])


def target(waveform, board, range_m, azimuth_deg, elevation_deg, velocity_m_s, amplitude=20.0):
    """An antenna that lies towards the target has a shorter way to it."""
    right, up, signs = (
        np.array(row.split(), float).reshape(-1, waveform.rx) for row in VIRTUAL[board]
    )
    unit_m = {"xWRL6432BOOST": 2.418e-3, "BGT60TR13C": 2.5e-3}.get(board, waveform.wavelength_m / 2)
    x, _, z = direction(azimuth_deg, elevation_deg)
    gains = signs * np.exp(-2j * np.pi * (right * x + up * z) * unit_m / waveform.wavelength_m)
    slots = [gains[mask.bit_length() - 1] for mask in waveform.tx_masks]
    if waveform.antennas.bpm:
        slots = [gains[0] + gains[-1], gains[0] - gains[-1]]
    start_m = range_m - velocity_m_s * waveform.loops * waveform.loop_period_s / 2
    return steady(start_m, velocity_m_s, amplitude * np.array(slots)[..., None])


def points_of(waveform, *targets, frames=1, **scene):
    cube = echoes(waveform, targets, frames, noise=4)
    return PointFinder(waveform, Scene(**scene)).points(as_frames(cube))


def degrees_off(values, azimuth_deg, elevation_deg):
    unit = values[:, :3] / np.linalg.norm(values[:, :3], axis=1, keepdims=True)
    return np.degrees(np.arccos((unit @ direction(azimuth_deg, elevation_deg)).clip(max=1)))


def ranges_m(values):
    return np.linalg.norm(values[:, :3], axis=1)


class Mover:
    nodes_per_s = 0.0

    def __init__(self, range_m, azimuth_deg, elevation_deg, velocity_m_s):
        right, ahead, up = direction(azimuth_deg, elevation_deg)
        self.way, self.range_m, self.speed = np.array([ahead, -right, up]), range_m, velocity_m_s

    def scatterers(self, times_s, radar_m):
        at_m = (self.range_m + self.speed * times_s[..., None]) * self.way + radar_m
        return Scatterers(np.moveaxis(at_m, -1, 0)[..., None], np.ones((len(times_s), 1)))


def simulated(waveform, *movers):
    room = Room(floor_reflection=0, furniture=0, beam_width_deg=(150, 150))
    config, rng = replace(ROOM, waveform=waveform), np.random.default_rng(0)
    return SimulatedTake(config, movers, room, 0.05, rng, "points")


@pytest.mark.parametrize("board", VIRTUAL)
def test_every_point_of_a_target_lands_within_two_degrees(board):
    waveform = radar(board)
    for azimuth_deg, elevation_deg, velocity_m_s in PLACES:
        place = 3.03, azimuth_deg, elevation_deg * (board != "xWR1642BOOST"), velocity_m_s
        made = points_of(waveform, target(waveform, board, *place)).values
        heard = PointFinder(waveform).points(simulated(waveform, Mover(*place)).read(0, 1)).values
        for values in (made, heard):
            assert 1 <= len(values) <= 12
            assert degrees_off(values, *place[1:3]).max() < 2
            assert values[:, VELOCITY] == approx(velocity_m_s, abs=0.06)
        assert ranges_m(made) == approx(3.03, abs=0.05)


@pytest.mark.parametrize(
    ("board", "changes"),
    [
        ("IWR6843ISK", {"tx_masks": (1, 2, 4)}),
        ("IWR6843ISK", {"tx_masks": (4, 2, 1, 4, 2, 1), "loops": 20}),
        ("IWR6843AOP", {"tx_masks": (2,)}),
        ("xWRL6432BOOST", {"tx_masks": (3, 3)}),
    ],
)
def test_transmitters_may_fire_in_any_order_or_in_bpm(board, changes):
    waveform = radar(board, **changes)
    waveform = replace(waveform, antennas=replace(waveform.antennas, bpm=3 in waveform.tx_masks))
    place = 2.5, -25, 20, 2.9
    made = points_of(waveform, target(waveform, board, *place, amplitude=50))
    heard = PointFinder(waveform).points(simulated(waveform, Mover(*place)).read(0, 1))
    assert max(degrees_off(each.values, -25, 20).max() for each in (made, heard)) < 2


@pytest.mark.parametrize("board", ["IWR6843ISK", "IWR6843AOP"])
def test_a_foot_beyond_the_top_speed_keeps_its_angle_and_speed(board):
    waveform = radar(board)
    values = points_of(waveform, target(waveform, board, 3, 20, -15, -4.6)).values
    assert degrees_off(values, 20, -15).max() < 2
    assert values[:, VELOCITY] == approx(-4.6, abs=0.06)


@pytest.mark.parametrize("board", ["IWR6843ISK", "IWR6843AOP"])
@pytest.mark.parametrize("other_m_s", [1.0, -0.7])
def test_two_people_at_one_range_both_show_even_at_one_speed(board, other_m_s):
    waveform = radar(board)
    pair = target(waveform, board, 3, -25, 0, 1.0), target(waveform, board, 3, 20, 5, other_m_s, 15)
    values = points_of(waveform, *pair).values
    left, right = degrees_off(values, -25, 0) < 4, degrees_off(values, 20, 5) < 4
    assert min(left.sum(), right.sum()) >= 3
    assert (left | right).all()


def test_a_strong_echo_gives_no_sidelobes_and_hides_no_weak_limb():
    trunk = target(ISK, "IWR6843ISK", 2.94, 0, 0, 0.6, amplitude=5000)
    limb = target(ISK, "IWR6843ISK", 3.3, 10, -15, 2.0, amplitude=2)
    values = points_of(ISK, trunk, limb).values
    is_limb = abs(values[:, VELOCITY] - 2) < 0.1
    assert is_limb.any()
    assert values[:, SNR].max() - values[is_limb, SNR].max() > 40
    assert values[~is_limb, VELOCITY] == approx(0.6, abs=0.06)
    assert ranges_m(values[~is_limb]) == approx(2.94, abs=0.07)


@pytest.mark.parametrize("board", ["IWR6843ISK", "BGT60TR13C"])
def test_noise_and_a_drifting_wall_give_no_points_unless_static_echoes_are_kept(board):
    waveform = radar(board)
    wall = target(waveform, board, 3, 30, 0, 0.0005, amplitude=10_000)
    assert points_of(waveform, wall, frames=8).counts.tolist() == [0] * 8
    assert degrees_off(points_of(waveform, wall, keep_static=True).values, 30, 0).max() < 2


def test_a_lost_frame_is_marked_and_a_few_lost_chirps_move_no_point():
    cube = echoes(ISK, [target(ISK, "IWR6843ISK", 3, 30, 10, 1.5)], frames=4, noise=4)
    lost = np.zeros(cube.shape[:3], bool)
    lost[1], lost[2, 20:23], lost[3, :40, 1] = True, True, True
    cube[lost] = 0
    points = PointFinder(ISK).points(as_frames(cube, lost))
    assert (points.counts == LOST).tolist() == [False, True, False, True]
    assert points.counts[2] > 0
    assert degrees_off(points.values, 30, 10).max() < 2


def test_a_config_that_gives_no_angles_offers_no_points():
    for changes in ({"antennas": None}, {"tx_masks": (7, 7, 7)}, {"tx_masks": (1, 0, 0)}):
        waveform = replace(ISK, **changes)
        assert Kind.POINTS not in open_source(simulated(waveform, Mover(2, 0, 0, 1))).kinds
        with pytest.raises(ConfigError, match="Points need angles"):
            MapStream(waveform, [Kind.POINTS])


def test_an_array_too_large_to_search_is_refused():
    vast = replace(
        OWN, tx=[[0, 0], [60.001, 0], [0, 60]], rx=[[0, 0], [60, 0], [0, 59.999]], spacing_m=1
    )
    with pytest.raises(ConfigError, match="too many beams"):
        PointFinder(replace(ISK, rx=3, antennas=vast))


@pytest.fixture(scope="module")
def jumping():
    room = Room(radar_height_m=1.6, floor_reflection=0, fan=Fan(distance_m=5))
    tilted = ROOM.with_antennas(replace(ISK.antennas, tilt_deg=15))
    return simulate_take([("jump", 2)], tilted, room=room, distance_m=2.5, azimuth_deg=20, seed=2)


def test_a_body_shows_from_foot_to_head_where_it_stands_and_a_fan_does_not(jumping):
    steps = open_source(jumping).whole(Kind.POINTS).power_db
    values = steps[steps[..., SNR] > 0]
    assert np.median(values[:, [X, Y]], axis=0) == approx([-0.86, 2.35], abs=0.15)
    assert np.percentile(values[:, Z] + 1, [4, 96]) == approx([0.3, 1.7], abs=0.3)
    assert (ranges_m(values) > 4.5).mean() < 0.01
    seen = np.concatenate([block.values for block in open_source(jumping).points()])
    assert (ranges_m(seen) > 4.5).mean() < 0.01


def test_points_do_not_depend_on_how_blocks_are_cut_and_leave_the_maps_alone(jumping):
    frames, kinds = jumping.read(0, jumping.frames), [Kind.POINTS, Kind.MICRO_DOPPLER]
    whole = joined(MapStream(jumping.waveform, kinds), [frames])
    blocks = [frames[at : at + 3] for at in range(0, len(frames), 3)]
    for kind in kinds:
        alone = joined(MapStream(jumping.waveform, [kind]), blocks)
        np.testing.assert_array_equal(alone[kind].power_db, whole[kind].power_db)
