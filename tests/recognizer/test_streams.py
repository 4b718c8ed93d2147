import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from radarmotion import Recognizer
from radarmotion.capture.take import write_take
from radarmotion.core.errors import RadarMotionError
from radarmotion.core.examples import Example
from radarmotion.events.metrics import compare
from radarmotion.methods.sequence.alignment import align
from radarmotion.simulate.room import Fan, Room
from radarmotion.simulate.takes import simulate_room
from radarmotion.sources.readers import open_source
from tests.recognizer.conftest import CLASSES, SMALL

SCRIPT = ["walk", "squat", "stand_up", "jump", "walk"]


def labels(events):
    return [event.label for event in events]


def test_five_examples_find_the_motions_of_another_person(recognizer, perform):
    take = perform(SCRIPT, seed=50, distance_m=2.5)
    timeline = recognizer.recognize(take, grammar=None)
    assert labels(timeline) == SCRIPT
    assert compare(take.events, timeline, take.duration_s).f1(0.5) == 1


def test_a_far_more_vigorous_walk_is_found_after_another_motion(recognizer, perform):
    take = perform(["walk", "squat", "walk"], splice=True, seed=56)
    assert labels(recognizer.recognize(take)) == ["walk", "squat", "walk"]


def test_events_and_evidence_are_the_same_however_steps_arrive(recognizer, perform):
    clip = recognizer.preprocessing.clip(open_source(perform(SCRIPT * 2, seed=51)))
    whole = recognizer.recognize(clip, causal=True, report_unknown=True)
    evidence = []
    for size in 1, 7, len(clip):
        blocks = [clip[:0], *(clip[i : i + size] for i in range(0, len(clip), size)), clip[:0]]
        detector = recognizer._detector(True, None, None, True)
        found = [event for block in blocks for event in detector.push(block)] + detector.finish()
        assert len(found) >= len(SCRIPT)
        assert found == [replace(e, score=pytest.approx(e.score, abs=1e-3)) for e in whole]
        stream = recognizer.method.watch(clip.step_s)
        evidence.append(np.concatenate([*map(stream.push, blocks), stream.flush()]))
    assert evidence[0].shape == (-(-len(clip) // 2), len(CLASSES) + 2)
    np.testing.assert_array_equal(evidence[:2], evidence[1:])


def test_actions_of_a_known_order_are_aligned(recognizer, perform):
    take = perform(SCRIPT * 2, 2, seed=51)
    found = align(recognizer.method, recognizer.preprocessing.clip(open_source(take)), SCRIPT * 2)
    assert compare(take.events, found, take.duration_s).f1(0.5) == 1


@pytest.mark.parametrize("causal", [False, True])
def test_a_threshold_only_filters_the_events(recognizer, perform, causal):
    take = perform([*SCRIPT, "wave_right_hand", "run"], 3, seed=51, aspect_deg=40)
    clip = recognizer.preprocessing.clip(open_source(take))
    every = recognizer.recognize(clip, causal=causal, thresholds=dict.fromkeys(CLASSES, 0))
    least = float(np.median([event.score for event in every])) + 1e-5
    some = recognizer.recognize(clip, causal=causal, thresholds=dict.fromkeys(CLASSES, least))
    assert list(some) == [event for event in every if event.score >= least] != list(every)


def test_following_frames_equals_causal_recognition_and_is_prompt(recognizer, perform):
    take = perform(SCRIPT, 2, seed=52, margin_s=1.5)
    session, events = recognizer.follow(SMALL), []
    for block in take.blocks(1):
        for event in session.push(block).events:
            assert (block.first_frame + 1) * SMALL.frame_period_s - event.end_s <= 1.5
            events.append(event)
    expected = recognizer.recognize(take, causal=True)
    assert labels(events) == SCRIPT
    assert [(e.start_s, e.end_s) for e in events] == [(e.start_s, e.end_s) for e in expected]


def test_memory_does_not_grow_with_length(recognizer, perform, tmp_path):
    write_take(tmp_path / "short.bin", perform(SCRIPT * 8, seed=53))
    (tmp_path / "long.bin").write_bytes((tmp_path / "short.bin").read_bytes() * 5)

    def peak_bytes(name):
        take = open_source(tmp_path / name, SMALL)
        tracemalloc.start()
        assert len(recognizer.recognize(take)) >= 35
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    assert peak_bytes("long.bin") < 1.1 * peak_bytes("short.bin")


def test_examples_need_no_idle_time_around_them(perform):
    takes = [perform(label, 0, seed=i, margin_s=0) for i, label in enumerate(CLASSES * 5)]
    recognizer = Recognizer.blank(takes)
    clips = [recognizer.preprocessing.clip(open_source(take)) for take in takes]
    recognizer.add_examples([Example(*pair) for pair in zip(clips, CLASSES * 5, strict=True)])
    assert labels(recognizer.recognize(perform(SCRIPT, seed=54, pause_s=2, margin_s=3))) == SCRIPT


def test_one_class_is_found_among_motions_that_were_never_shown(perform):
    takes = [perform("jump", 0, seed=seed) for seed in range(5)]
    recognizer = Recognizer.blank(takes)
    recognizer.add("jump", takes)
    take = perform(["wave_right_hand", "jump", "squat", "stand_up", "rotate"], 2, seed=55)
    assert labels(recognizer.recognize(take)) == ["jump"]
    assert "unknown" in labels(recognizer.recognize(take, report_unknown=True))


def test_a_pause_keeps_a_repeated_action_as_two_events(recognizer, perform):
    assert labels(recognizer.recognize(perform(["jump", "jump"], pause_s=1))) == ["jump", "jump"]


def test_an_illegal_order_is_reported_as_seen(recognizer, perform, tmp_path):
    (tmp_path / "rules.txt").write_text("squat -> stand_up\nstand_up -> walk\nwalk -> squat\n")
    take = perform(["walk", "squat", "walk"], 2, splice=True, seed=56)
    timeline = recognizer.recognize(take, grammar=tmp_path / "rules.txt")
    assert labels(timeline) == ["walk", "squat", "walk"]
    assert [(v.previous, v.label) for v in timeline.violations] == [("squat", "walk")]


@pytest.mark.parametrize("fan", [None, Fan(), Fan(distance_m=1.5, aspect_deg=50)])
def test_an_empty_room_gives_no_event(recognizer, fan):
    assert not recognizer.recognize(simulate_room(Room(fan=fan), SMALL, duration_s=40)).events


def test_a_model_carries_over_to_another_radar(recognizer, perform):
    other = replace(SMALL, start_frequency_hz=60e9, loops=96, samples=48, rx=2, frame_period_s=0.05)
    assert labels(recognizer.recognize(perform(SCRIPT, waveform=other, seed=57))) == SCRIPT


def test_a_radar_that_cannot_see_the_speeds_is_refused(recognizer, perform):
    slow = replace(SMALL, loops=16, loop_period_s=2e-3)
    with pytest.raises(RadarMotionError, match="speeds up to"):
        recognizer.recognize(perform("walk", waveform=slow))


def test_marked_times_keep_other_movement_out_of_a_class(perform):
    takes = [perform(["walk_across", "squat"], 0, seed=seed, distance_m=2) for seed in range(5)]
    recognizer = Recognizer.blank(takes)
    clips = [recognizer.preprocessing.clip(open_source(take)) for take in takes]
    marked = [Example(c, events=take.events[1:]) for c, take in zip(clips, takes, strict=True)]
    recognizer.add_examples(marked)
    assert labels(recognizer.recognize(perform("squat", 0, seed=58))) == ["squat"]
    assert labels(recognizer.recognize(perform("walk_across", 0, seed=59))) == []
