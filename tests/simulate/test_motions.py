import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from radarmotion.events.grammar import Grammar
from radarmotion.simulate import curves
from radarmotion.simulate.motions import MOTIONS
from radarmotion.simulate.people import Person
from radarmotion.simulate.scripts import perform
from radarmotion.simulate.skeleton import Joint, Z
from radarmotion.simulate.takes import simulate_take
from scripts.pretrain.improvise import FAMILIES, improvise
from tests.simulate.scenes import QUIET, SMALL, power, speeds_m_s, velocities_m_s


def act(script, person=None, seed=0, **options):
    return perform(script, person or Person(), np.random.default_rng(seed), **options)


def labels(movement):
    return [event.label for event in movement.events]


@given(st.lists(st.sampled_from(list(MOTIONS)), min_size=1, max_size=4), st.integers(0, 999))
def test_any_script_joins_smoothly_and_moves_only_inside_its_labels(script, seed):
    done = act(script, Person.random(np.random.default_rng(seed)), seed, pause_s=(0, 0.6))
    speeds = speeds_m_s(done.joints).max(1)
    times_s = (np.arange(len(speeds)) + 0.5) / 60
    is_labelled = np.zeros(len(speeds), bool)
    for event in done.events:
        is_labelled |= (times_s > event.start_s - 0.05) & (times_s < event.end_s + 0.15)
    assert speeds[~is_labelled].max() < 0.3
    assert speeds.max() < 13
    assert done.joints[..., Z].min() >= 0
    assert all(a.end_s <= b.start_s for a, b in pairwise(done.events))
    remaining = iter(labels(done))
    assert all(name in remaining for name in script if name != "idle")


@pytest.mark.parametrize("name", sorted(set(MOTIONS) - {"idle", "stand_still"}))
def test_a_label_is_tight_around_its_motion(name):
    done = act(name)
    [event] = done.events
    moving_s = np.flatnonzero(speeds_m_s(done.joints).max(1) > 0.12) / 60
    assert (moving_s[0], moving_s[-1]) == approx((event.start_s, event.end_s), abs=0.3)


def test_squat_stays_down_and_stand_up_starts_down():
    down, up = (act(name).joints[[0, -1], Joint.PELVIS, Z] for name in ("squat", "stand_up"))
    assert down[0] == approx(0.93, abs=0.03) and down[1] < 0.6
    assert up == approx(down[::-1], abs=0.1)


def test_a_missing_change_of_posture_is_performed_and_labelled():
    assert labels(act(["squat", "idle", "run"])) == ["squat", "stand_up", "run"]
    assert labels(act(["walk", "stand_up"])) == ["walk", "squat", "stand_up"]
    assert labels(act(["fall", "stand_up"])) == ["fall", "stand_up"]


def test_splicing_gives_an_illegal_order_with_no_echo_of_the_cut():
    take = simulate_take(["squat", "run"], SMALL, pause_s=1, splice=True, room=QUIET)
    squat, run = take.events
    assert len(Grammar.load("paper").check(take.events)) == 1
    moving = power(take)[:, np.abs(velocities_m_s(SMALL)) > 0.7].sum((1, 2))
    between = moving[round(squat.end_s * 40) + 4 : round(run.start_s * 40) - 4]
    assert between.max() < 1e-3 * moving.max()


def test_durations_are_kept():
    done = act([("walk", 2.5), ("jump", 3)], duration_s=9)
    assert done.duration_s == 9
    assert [event.duration_s for event in done.events] == approx([2.5, 3])
    assert act(("walk", 5), duration_s=2).events[0].end_s == 2


def test_a_walkers_foot_rests_on_the_floor_and_then_overtakes_the_trunk():
    speeds = speeds_m_s(act(("walk_across", 6), margin_s=0).joints)[90:-90]
    ankle, trunk = speeds[:, Joint.LEFT_ANKLE], speeds[:, Joint.PELVIS].mean()
    assert np.mean(ankle < 0.25 * trunk) > 0.3
    assert 2.5 < ankle.max() / trunk < 3.8


def test_a_jumper_falls_as_gravity_has_it():
    heights_m = act("jump").joints[:, Joint.PELVIS, Z]
    top = heights_m.argmax()
    curve = np.polyfit(np.arange(-7, 8) / 60, heights_m[top - 7 : top + 8], 2)
    assert 2 * curve[0] == approx(-9.8, rel=0.2)


def test_height_tempo_amplitude_and_style_show():
    def measure(**traits):
        done = act("circle_right_hand", Person(**traits))
        squat_s = act("squat", Person(**traits)).events[0].duration_s
        hand_m = done.joints[:, Joint.RIGHT_WRIST, Z]
        return done.joints[0, Joint.CROWN, Z], squat_s, np.ptp(hand_m)

    crown_m, squat_s, reach_m = measure()
    assert measure(height_m=1.4)[0] == approx(0.8 * crown_m, rel=0.01)
    assert measure(tempo=2)[1] == approx(squat_s / 2, rel=0.03)
    assert measure(amplitude=0.6)[2] < 0.8 * reach_m
    assert measure(style=1)[2] != approx(reach_m, rel=0.01)


@pytest.mark.parametrize("family", FAMILIES)
def test_improvised_motions_are_humanly_possible(family):
    rng = np.random.default_rng(0)
    for seed in range(12):
        motion = improvise(rng, family=family)
        done = act(motion, Person.random(rng), seed)
        assert labels(done) == [motion.name]
        assert 0.1 < speeds_m_s(done.joints).max() < 13
        assert done.duration_s < 18


def test_an_improvised_motion_is_recognisable_across_people():
    rng = np.random.default_rng(1)
    motions = [improvise(rng) for _ in range(30)]

    def signature(motion, seed):
        done = act(motion, Person.random(rng), seed, margin_s=0)
        return np.log(speeds_m_s(done.joints).mean(0) + 0.02)

    first, second = (np.array([signature(m, seed) for m in motions]) for seed in (1, 2))
    distances = np.linalg.norm(first[:, None] - second, axis=2)
    assert np.mean(distances.argmin(1) == np.arange(30)) > 0.5
    assert distances.diagonal().min() > 0


@pytest.mark.parametrize("motion", ["walk", "jump", "wave_right_hand", "repeat_squats"])
def test_a_long_take_needs_little_more_memory_than_its_poses(motion, monkeypatch):
    tracemalloc.start()
    try:
        joints = act([(motion, 600)]).joints
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 4 * joints.nbytes
    monkeypatch.setattr(curves, "_BATCH_SIZE", len(joints))
    assert np.allclose(act([(motion, 600)]).joints, joints, atol=1e-6)
