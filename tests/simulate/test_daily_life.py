import json
import sys
from itertools import pairwise

import numpy as np
import pytest

from radarmotion.simulate.acting import Actor
from radarmotion.simulate.activities import ACTIVITIES
from radarmotion.simulate.daily import DailyLife
from radarmotion.simulate.flow import Flow
from radarmotion.simulate.gaits import Course, Gait
from radarmotion.simulate.people import Person
from radarmotion.simulate.plans import Design
from radarmotion.simulate.postures import ALL_POSTURES
from radarmotion.simulate.skeleton import Joint, X, Y, Z
from radarmotion.simulate.sources import plan_study
from scripts.pretrain import bank, captured, pack_cmu
from tests.simulate.bvh_files import walker
from tests.simulate.scenes import SMALL, speeds_m_s


def actor(seed=0):
    rng = np.random.default_rng(seed)
    return Actor(Person.random(rng), rng)


def facing_deg(joints):
    leftward = joints[..., Joint.LEFT_HIP, :] - joints[..., Joint.RIGHT_HIP, :]
    return np.degrees(np.arctan2(-leftward[..., X], leftward[..., Y]))


@pytest.fixture(scope="module")
def life():
    return DailyLife().perform(actor(), 600)


def test_no_joint_jumps_and_the_person_stays_in_the_room(life):
    assert speeds_m_s(life.joints).max() < 10
    assert np.linalg.norm(np.diff(life.joints[:, Joint.PELVIS], 2, axis=0), axis=1).max() < 0.025
    distances_m = np.linalg.norm(life.joints[:, Joint.PELVIS, :Z], axis=1)
    assert 1 < np.median(distances_m) < 2.2 and distances_m.max() < 4


def test_motions_run_together_and_face_every_way(life):
    pauses_s = np.array([b.start_s - a.end_s for a, b in pairwise(life.events)])
    assert pauses_s.min() >= 0 and 0.25 < np.mean(pauses_s == 0) < 0.5 and pauses_s.max() > 3
    starts = [round(60 * event.start_s) for event in life.events if event.label == "sit_down"]
    assert np.histogram(facing_deg(life.joints[starts]), 4, (-180, 180))[0].min() > 0


@pytest.mark.parametrize(
    ("label", "start_m", "end_m"),
    [
        ("walk", (0.6, 1.1), (0.6, 1.1)),
        ("sit_down", (0.7, 1.1), (0.35, 0.7)),
        ("stand_up", (0.35, 0.7), (0.7, 1.1)),
        ("fall", (0.4, 1.1), (0.05, 0.55)),
        ("get_up", (0.05, 0.65), (0.7, 1.1)),
    ],
)
def test_labels_agree_with_the_height_of_the_pelvis(life, label, start_m, end_m):
    events = [event for event in life.events if event.label == label]
    frames = np.array([(60 * event.start_s, 60 * event.end_s) for event in events], int)
    heights_m, (low_m, high_m) = (
        life.joints[frames, Joint.PELVIS, Z],
        np.transpose([start_m, end_m]),
    )
    assert len(events) > 5 and ((low_m < heights_m) & (heights_m < high_m)).all()


def test_every_activity_starts_and_ends_in_the_very_posture_that_it_names():
    def shape_m(pose):
        return np.append(np.linalg.norm(pose[:, None] - pose, axis=2), pose[:, Z])

    person, seen = actor(), {}
    for activity in ACTIVITIES:
        for posture in [*activity.odds] * 3:
            person.posture = posture
            done = activity.draw(person.rng, activity.name, posture).perform(person, None)
            for name, pose in (posture, done.joints[0]), (done.ends, done.joints[-1]):
                assert np.abs(seen.setdefault(name, shape_m(pose)) - shape_m(pose)).max() < 0.06
    assert set(seen) == set(ALL_POSTURES) == {p for each in ACTIVITIES for p in each.odds}


def test_a_walker_turns_on_planted_feet_and_the_next_walk_goes_back():
    flow = Flow(actor())
    for turn_deg in 180, 0:
        gait = Gait(name="walk", speed_m_s=0.8, swing=0.4, course=Course(turn_deg, (0.5, 1)))
        flow.add(gait.perform(flow.actor, 5), "walk", 0)
    joints = flow.finish().joints
    assert abs(facing_deg(joints[-1])) == pytest.approx(180, abs=1)
    assert joints[300, Joint.PELVIS, X] - joints[-1, Joint.PELVIS, X] > 2.5
    assert (
        np.percentile(speeds_m_s(joints)[:, [Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE]].min(1), 90) < 0.2
    )


def test_the_daily_life_study_names_five_motions_among_unknown_ones():
    planned, _ = plan_study(["daily-life"], Design(waveform=SMALL, people=2, takes=1))
    takes = [plan.simulate() for plan in planned]
    assert all(take.duration_s == pytest.approx(120, abs=0.1) for take in takes)
    labels = {event.label for take in takes for event in take.events}
    assert labels == {"walk", "sit_down", "stand_up", "fall", "get_up", "unknown"}


def test_captured_motion_is_cut_at_rests_and_keeps_its_rhythm_whole():
    times_s = np.arange(12 * captured.RATE_HZ) / captured.RATE_HZ
    moving = ((times_s > 1) & (times_s < 6)) | ((times_s > 8) & (times_s < 10))
    joints = np.zeros((len(times_s), len(Joint), 3))
    joints[..., X] = (0.05 * moving * np.sin(2 * np.pi * times_s))[:, None]
    spans_s = np.array(captured.cut(joints)) / captured.RATE_HZ
    assert np.allclose(spans_s, [(1, 6), (8, 10)], atol=0.2)


def test_the_bank_holds_every_source_in_whole_streams(tmp_path, monkeypatch):
    (tmp_path / "07_01.bvh").write_text(walker(frames=90))
    (tmp_path / "index.txt").write_text("07_01\twalk\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["pack_cmu", ".", "cmu.npz", "--index", "index.txt"])
    pack_cmu.main()
    monkeypatch.setattr(bank, "CLASSES_A_JOB", 5)
    monkeypatch.setattr(bank, "DAILY_SHARE", 0.01)
    jobs = bank.plan(0.1, tmp_path / "cmu.npz")
    bank.write(tmp_path, [stream for job in jobs for stream in bank.run(job, (0, 0))])
    joints, root, events = (np.load(f"{name}.npy") for name in ("joints", "root", "events"))
    names = json.loads((tmp_path / "names.json").read_text())
    first, stop, stream_first, stream_stop, classes, families, sources = events.T
    assert ((stream_first <= first) & (first < stop) & (stop <= stream_stop)).all()
    assert (stop[:-1] <= first[1:]).all() and stream_stop[-1] == len(joints) == len(root)
    assert not joints[:, Joint.PELVIS, :Z].any() and set(sources) == {0, 1, 2}
    assert set(np.unique(classes[sources == 0], return_counts=True)[1]) == {6}
    walk = np.flatnonzero(sources == 2)
    assert {names["families"][family] for family in families[walk]} == {"walk"}
    speeds = np.linalg.norm(root[stop[walk] - 1] - root[first[walk]], axis=1) / (stop - first)[walk]
    assert 40 * speeds.mean() == pytest.approx(1, abs=0.25)
