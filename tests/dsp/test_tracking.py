"""The tracker, on made-up clouds whose truth is known, on simulated echoes and on real clouds."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from pytest import approx

import radarmotion as rm
from radarmotion.capture.config import read_config
from radarmotion.core.maps import Kind
from radarmotion.core.points import LOST, SNR, Points, X
from radarmotion.dsp.tracking.raw import FrameTracks
from radarmotion.dsp.tracking.stream import PointTracks
from radarmotion.simulate.waveforms import PAPER2_WAVEFORM
from radarmotion.sources.readers import open_source
from tests.dsp.echoes import ROOM, as_frames, echoes, steady

STEP_S = 0.05
SMALL = replace(PAPER2_WAVEFORM, samples=64, loops=64, frame_period_s=STEP_S)
MICRO = Kind.MICRO_DOPPLER


def exercising(place, start_s=0.0, end_s=np.inf, hz=0.9):
    """A mover gives its place and its Doppler at a time, or None while a board cannot see it."""
    return lambda t: (place, 0.9 * np.sin(2 * np.pi * hz * t)) if start_s <= t < end_s else None


def walking(start, velocity, start_s=0.0, end_s=np.inf):
    def mover(t):
        place = start + velocity * (t - start_s)
        return (place, (velocity / place).real * abs(place)) if start_s <= t < end_s else None

    return mover


def cloud(seconds, *movers, points=12, width_m=0.15, spread_m_s=0.3):
    rng, frames = np.random.default_rng(0), []
    for time_s in np.arange(0, seconds, STEP_S):
        frames.append(np.empty((0, 5)))
        for place, doppler in filter(None, (mover(time_s) for mover in movers)):
            means = place.real, place.imag, 0, doppler, 18
            drawn = rng.normal(means, [width_m] * 3 + [spread_m_s, 2], (points, 5))
            frames[-1] = np.concatenate([frames[-1], drawn])
    return Points(np.concatenate(frames).astype("f4"), np.array([*map(len, frames)]))


def follow(blocks, kind):
    """For each track: its first step, its map, and its sightings."""
    own = {}
    for block in (block for tracked in blocks for block in tracked.tracks):
        own.setdefault(block.track, []).append(block)
    return {
        track: (
            blocks[0].maps[kind].first_step,
            np.concatenate([block.maps[kind].power_db for block in blocks if block.maps]),
            [each for block in blocks for each in block.sightings if each.is_person],
        )
        for track, blocks in own.items()
    }


def of_points(points, size=10**6):
    blocks = (points[start : start + size] for start in range(0, len(points), size))
    return follow(PointTracks(STEP_S, [Kind.POINTS], rm.Scene()).push_all(blocks), Kind.POINTS)


def of_take(take, kind=MICRO):
    return follow(open_source(take).tracks([kind]), kind)


def test_a_new_track_has_the_frames_that_gave_birth_to_it_and_the_first_is_spared_them():
    tracks = of_points(cloud(8, exercising(-1 + 3j), exercising(1 + 3j, 4, hz=0.55)))
    (_, left, _), (first_step, right, seen) = tracks[0], tracks[1]
    assert len(left) == first_step + len(right) == 160
    counts = (right[..., SNR] > 0).sum(axis=1)
    assert counts.tolist() == [0] * (80 - first_step) + [12] * 80
    assert right[..., X].min() >= 0
    assert (left[..., X] > 0).any(axis=1).sum() <= 2  # Part of the tick in which they appear.
    assert seen[-1].position_m == approx((1, 3), abs=0.1)


def test_tracks_of_points_do_not_depend_on_how_blocks_are_cut():
    points = cloud(7, walking(-2 + 2j, 0.8), exercising(0.5 + 4j, 2, 5))
    points = Points.join([points[:50], Points(points[:0].values, np.full(4, LOST)), points[54:]])
    whole = of_points(points)
    assert len(whole) == 2 and np.isnan(whole[1][1]).any()
    for size in 1, 7:
        np.testing.assert_equal(of_points(points, size), whole)


@pytest.mark.parametrize("other", [walking(2 + 3.2j, -1), walking(0.1 + 5j, -1j)])
def test_two_who_cross_keep_their_tracks_and_are_marked_only_while_near(other):
    tracks = of_points(cloud(4, walking(-2 + 3j, 1), other))
    ends = sorted((seen[0].position_m, seen[-1].position_m) for *_, seen in tracks.values())
    assert len(ends) == 2
    assert ends[0][1] == approx((2, 3), abs=0.3)
    assert complex(*ends[1][1]) == approx(other(3.95)[0], abs=0.3)
    mixed_s = [each.time_s for each in tracks[1][2] if each.is_mixed]
    assert mixed_s and 1.3 < min(mixed_s) < max(mixed_s) < 2.9


def test_someone_who_keeps_still_keeps_their_track_and_someone_who_leaves_does_not():
    sitter = exercising(-1 + 2j, 0, 2), exercising(-1 + 2j, 40, 42)
    tracks = of_points(cloud(42, *sitter, walking(2.5 + 1.5j, 1j, 10, 14), points=6))
    assert sorted(tracks) == [0, 1]
    assert tracks[0][2][-1].position_m == approx((-1, 2), abs=0.2)
    assert (tracks[0][1][-40:, :, SNR] > 0).sum() == 40 * 6
    assert 14 < tracks[1][2][-1].time_s < 18


def test_someone_alone_whose_steps_a_board_missed_stays_one_track_and_loses_no_point():
    points = cloud(12, exercising(2j, 0, 2), exercising(1 + 3j, 8, 10))
    ((_, steps, seen),) = of_points(points).values()
    assert (steps[..., SNR] > 0).sum() == len(points.values)
    assert seen[-1].position_m == approx((1, 3), abs=0.2)


def test_a_ghost_and_a_curtain_are_no_person():
    person = exercising(2j)

    def ghost(t):
        return 2 + 3j, -person(t)[1]

    def curtain(t):
        return -2 + 2j, 0.2 * np.sin(2.5 * t)

    assert len(of_points(cloud(15, person, ghost))) == 1
    assert not of_points(cloud(15, curtain, spread_m_s=0.02))[0][2]


def in_bursts(place, period_s, start_s=0.0, length_s=2.0, hz=0.9):
    mover = exercising(place, start_s, hz=hz)
    return lambda t: mover(t) if (t - start_s) % period_s < length_s else None


def together(*clouds):
    values = np.concatenate([each.values for each in clouds])
    order = np.concatenate([each.frame_of_point for each in clouds]).argsort(kind="stable")
    return Points(values[order], sum(each.counts for each in clouds))


def test_someone_whose_track_a_passer_by_borrowed_gets_it_back():
    person = exercising(2.5j, 0, 5), exercising(2.5j, 13, 16)
    points = cloud(16, *person, exercising(-1.8 + 2j, 8, 9.5))
    ((_, steps, seen),) = of_points(points).values()
    assert (steps[..., SNR] > 0).sum() == len(points.values)
    assert seen[-1].position_m == approx((0, 2.5), abs=0.2)


def test_two_who_only_take_turns_get_two_tracks_and_the_first_keeps_theirs():
    first, second = in_bursts(-0.8 + 2.5j, 10, length_s=3), in_bursts(0.8 + 2.5j, 10, 6)
    tracks = of_points(cloud(24, first, second))
    assert [tracks[n][2][-1].position_m[0] for n in sorted(tracks)] == approx([-0.8, 0.8], abs=0.2)


@pytest.mark.parametrize(
    ("place", "points", "tracks"),
    [(0.6 + 0.4j, 3, 1), (0.6 + 0.4j, 16, 2), (-1.5 + 1.3j, 3, 2)],
    ids=["a hand beside the radar", "a body there", "as few points farther off"],
)
def test_a_body_close_to_a_board_gives_many_points(place, points, tracks):
    other = cloud(10, exercising(place, 3, hz=0.55), points=points, width_m=0.08)
    assert len(of_points(together(cloud(10, exercising(3j), points=3), other))) == tracks


@pytest.mark.parametrize(("end_s", "tracks"), [(5.2, 1), (9, 2)])
def test_a_brief_cluster_within_a_boards_beam_of_someone_is_theirs(end_s, tracks):
    beside = exercising(3.6j * np.exp(0.38j), 4, end_s, hz=0.55)
    assert len(of_points(cloud(9, exercising(3.6j), beside))) == tracks


@pytest.mark.parametrize(("late_s", "tracks"), [(0, 1), (2, 2)], ids=["a ghost", "a person"])
def test_a_faint_mover_must_move_while_the_other_rests(late_s, tracks):
    """It is brief and fast, so that neither its rhythm nor its Doppler is the other's."""

    def faint(t):
        is_there = t > 5 and 0.6 <= (t - late_s) % 4 < 2.4 and t % 0.6 < 0.3
        return (2 + 2.2j, 2.5 * np.sign(np.sin(11 * t))) if is_there else None

    points = together(cloud(30, in_bursts(1.8j, 4, length_s=2.6)), cloud(30, faint, points=3))
    assert len(of_points(points)) == tracks


def test_a_fan_among_a_boards_points_is_no_person_and_is_kept_out():
    fan = cloud(10, lambda t: (1 + 2j, 0), points=30, width_m=0.06, spread_m_s=1.5)
    ((_, steps, seen),) = of_points(fan).values()
    assert not seen and not steps[20:].any()


@pytest.mark.parametrize("kind", [MICRO, Kind.RANGE_DOPPLER])
def test_one_person_has_the_maps_of_the_scene_from_the_first_frame(kind):
    take = rm.simulate_take([("run", 1.5), "fall"], SMALL, margin_s=0)
    ((first_step, steps, _),) = of_take(take, kind).values()
    assert first_step == 0
    np.testing.assert_array_equal(steps, open_source(take).whole(kind).power_db)


@pytest.mark.parametrize(
    ("radar", "place"),
    [(SMALL, {"distance_m": 1.6, "azimuth_deg": 20}), ("room-60ghz", {"azimuth_deg": 25})],
    ids=["by range", "by angle"],
)
def test_a_tracks_spectrogram_is_nearly_that_of_its_person_alone(radar, place):
    radar = read_config(radar) if isinstance(radar, str) else radar
    other = rm.Participant(script=[("run", 5.0)], **{"distance_m": 3} | place)
    people = [rm.Participant(script=["squat", "stand_up"], distance_m=3), other]
    take, alone = (rm.simulate_people(people, radar, duration_s=5, only=n) for n in (None, 0))
    tracks = of_take(take)
    first_step, own, seen = tracks[1]
    assert len(tracks) == 2 and seen[-1].position_m == approx((0, 3), abs=0.35)
    truth, mixed = (open_source(each).whole(MICRO).power_db[first_step:] for each in (alone, take))

    def error_db(power_db):
        floor_db = np.median(truth) + 6
        return abs(power_db.clip(floor_db) - truth.clip(floor_db)).mean()

    assert error_db(own) < error_db(mixed) / 5


@pytest.mark.parametrize("script", [[("walk_across", 3.0), "turn_around"], ["jump", "fall"]])
def test_a_persons_echoes_off_walls_are_no_track(script):
    walls = [rm.Wall(distance_m=5.5), rm.Wall(distance_m=2, azimuth_deg=90, reflection=0.5)]
    take = rm.simulate_take(script, SMALL, room=rm.Room(walls=walls))
    profile = open_source(take).whole(Kind.RANGE_TIME).power_db.max(axis=0)
    assert profile[round(5.5 / SMALL.range_resolution_m)] > profile[-5] + 6
    assert len(of_take(take)) == 1


@pytest.mark.parametrize("side", [1, -1])
def test_someone_who_has_fallen_stays_where_they_lie(side):
    people = [
        rm.Participant(script=[("idle", 1.5), "fall"], distance_m=3.5, azimuth_deg=18 * side),
        rm.Participant(script=[("walk", 3.0), "jump"], distance_m=1.6, azimuth_deg=-35 * side),
    ]
    take = rm.simulate_people(people, read_config("room-60ghz"), duration_s=9, seed=1)
    (fall,) = (event for event in take.events if event.label == "fall")
    *_, seen = max(of_take(take).values(), key=lambda track: track[2][-1].position_m[1])
    lying = np.array([complex(*each.position_m) for each in seen if each.time_s > fall.end_s])
    assert len(lying) > 10 and abs(lying - lying[0]).max() < 0.1
    assert abs(lying - complex(*fall.position_m)).max() < 1


def test_the_ends_of_someone_who_lies_are_one_track_and_of_two_who_stand_are_two():
    points = cloud(8, exercising(3j), exercising(1.1 + 3j, 2, hz=0.55))

    def tracks(radar_height_m):
        stream = PointTracks(STEP_S, [MICRO], rm.Scene(height_m=radar_height_m))
        return len(follow(stream.push_all([points]), MICRO))

    assert (tracks(0.3), tracks(1.0)) == (1, 2)


def test_tracks_of_raw_samples_do_not_depend_on_how_blocks_are_cut():
    """With long frames, so that the spectrogram has several steps for each range-Doppler map."""
    waveform = replace(ROOM, loops=640, frame_period_s=0.11)
    movers = [lambda t: (2 + 0.2 * np.sin(5 * t), 100), steady(8, -1.2, 20)]
    cube, kinds = echoes(waveform, movers, frames=20, noise=10), [MICRO, Kind.RANGE_DOPPLER]

    def tracked(size):
        stream = FrameTracks(waveform, kinds, rm.Scene())
        cuts = pairwise(range(0, 20 + size, size))
        blocks = [*(stream.push(as_frames(cube[a:b])) for a, b in cuts), stream.flush()]
        return [follow(blocks, kind) for kind in kinds]

    whole = tracked(20)
    assert len(whole[0]) == 2 and len(whole[0][0][1]) > 2 * len(whole[1][0][1])
    for size in 1, 3:
        np.testing.assert_equal(tracked(size), whole)


def test_a_track_waits_for_no_more_than_a_fifth_of_a_second():
    stream, points, steps = PointTracks(STEP_S, [MICRO], rm.Scene()), cloud(2, exercising(2j)), 0
    for frame in range(len(points)):
        blocks = stream.push(points[frame : frame + 1]).tracks
        steps += sum(len(block.maps[MICRO].power_db) for block in blocks)
        assert (frame + 1 - steps) * STEP_S < 0.2


@pytest.mark.parametrize(
    "name", ["everyday/p804", "everyday/p806", "p806/z-1.5m", "p805/knock-2.4m"]
)
def test_real_clouds_of_one_person_are_one_track(real_data, name):
    assert len(of_take(real_data / "mhomeges" / f"{name}.csv", Kind.POINTS)) == 1
