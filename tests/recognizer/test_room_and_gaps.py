"""What a model keeps of its room, and what it says of time that it did not see."""

import shutil

import numpy as np
import pytest
from pytest import approx

import radarmotion as rm
from radarmotion.capture.take import write_take
from radarmotion.core.timeline import Interval
from radarmotion.events.labels import write_labels
from radarmotion.simulate.takes import simulate_room
from tests.recognizer.conftest import CLASSES, SMALL

SCRIPT = ["walk", "squat", "stand_up", "jump"]
RULES = rm.Grammar("walk -> squat -> stand_up -> jump")


@pytest.fixture(scope="module")
def crowded(tmp_path_factory, perform):
    """Someone nearer than the performer waves throughout."""
    folder = tmp_path_factory.mktemp("crowded")
    room = rm.Room(second_person=rm.Bystander(distance_m=0.9, script="wave_right_hand"))
    for label in ("jump", "squat", "walk"):
        (folder / label).mkdir()
        for n in range(2):
            take = perform(label, person=0, seed=[9, n], distance_m=2.8, room=room)
            write_take(folder / label / f"{n}.bin", take)
    return folder


def test_score_counts_the_events_of_everyone_in_a_stream(model, tmp_path):
    people = [
        rm.Participant(script=("jump", 6), distance_m=1.5),
        rm.Participant(script=("jump", 6), distance_m=3.4),
    ]
    take = rm.simulate_people(people, SMALL)
    write_take(tmp_path / "two.bin", take)
    write_labels(tmp_path / "two.csv", take.events, scores=False)
    found = rm.Recognizer.load(model).recognize(tmp_path / "two.bin")
    scored = rm.score_model(model, tmp_path).predictions
    assert {event.track for event in found} == {0, 1}
    assert [*scored.predicted.dropna()] == [event.label for event in found]
    assert [*scored.label.dropna()] == ["jump", "jump"]


def test_a_zone_works_in_every_command_and_the_model_keeps_it(run, crowded, model, tmp_path):
    def labels(model, *options):
        found = run("classify", model, *takes, *options, "--json").json
        return [answer["label"] for answer in found["results"]]

    takes, zone = sorted(crowded.glob("*/*.bin")), ("--zone", "2,3.7")
    truth = [take.parent.name for take in takes]
    assert labels(model, "--closed-set") != truth == labels(model, "--closed-set", *zone)
    assert run("score", model, crowded, "--closed-set", *zone, "--json").json["accuracy"] == 1

    kept = tmp_path / "m.safetensors"
    assert run("enroll", crowded, *zone, "--out", kept).status == 0
    assert run("inspect", kept, "--json").json["scene"]["zone_m"] == [2, 3.7]
    assert labels(kept) == truth != labels(kept, "--zone", "0.4,1.4")
    recognizer, take = rm.Recognizer.load(kept), rm.open(takes[0])
    session = recognizer.follow(take.waveform)
    live = [e for frames in take.blocks() for e in session.push(frames).events]
    live += session.finish().events
    assert [e.label for e in live] == [e.label for e in recognizer.recognize(take)] == ["jump"]
    # Maps that are already made are taken as they are.
    assert recognizer.classify(rm.micro_doppler(take, zone_m=(2, 3.7))).label == "jump"

    def open_set_scores(**options):
        options |= {"steps": 0, "shots": 1, "episodes": 1}
        return rm.evaluate_methods(crowded, **options).predictions.open_set_score

    assert not open_set_scores().equals(open_set_scores(scene=rm.Scene(zone_m=(2, 3.7))))


def test_an_empty_room_is_kept_through_training_and_further_enrolment(run, crowded, tmp_path):
    empty = simulate_room(rm.Room(fan=rm.Fan(distance_m=1.5)), SMALL, duration_s=1)
    write_take(tmp_path / "empty.bin", empty)
    first, second = tmp_path / "a.safetensors", tmp_path / "b.safetensors"
    options = "--empty-room", tmp_path / "empty.bin", "--method", "protonet", "--steps", 1
    assert run("train", crowded, *options, "--out", first).status == 0
    assert run("enroll", crowded, "--base", first, "--zone", "2,4", "--out", second).status == 0
    before, after = (rm.Recognizer.load(path).scene for path in (first, second))
    assert (before.zone_m, after.zone_m) == (None, (2, 4))
    assert before.empty_room and repr(before.empty_room) == repr(after.empty_room)


def test_a_zone_for_examples_that_are_maps_is_refused(run, examples, tmp_path):
    assert run("features", examples / "jump/0.bin", "--out", f"{tmp_path}/set/jump/").status == 0
    result = run("enroll", tmp_path / "set", "--zone", "1,3", "--out", tmp_path / "m.safetensors")
    assert result.status == 1 and "holds none" in result.err


def test_no_order_is_judged_across_time_that_was_not_seen(run, perform, model, tmp_path):
    take, path = perform(SCRIPT, pause_s=(0.8, 1), seed=3), tmp_path / "take.bin"
    write_take(path, take)
    lost = take.events[2]
    first, last = round(lost.start_s / 0.04) - 2, round(lost.end_s / 0.04) + 2
    frames = np.fromfile(path, np.uint8).reshape(take.frames, -1)
    frames[first:last] = 0
    frames.tofile(path)
    assert run("features", path, "--out", tmp_path / "map.nc").status == 0
    (rules := tmp_path / "rules.txt").write_text(RULES.text)
    for name in ("take.bin", "map.nc"):
        found = run("recognize", model, tmp_path / name, "--grammar", rules, "--json").json
        assert [event["label"] for event in found["events"]] == ["walk", "squat", "jump"]
        assert found["gaps"] == [approx({"start_s": first * 0.04, "end_s": last * 0.04})]
        assert found["legal"]
    assert f"No data from {first * 0.04:.2f} to" in run("recognize", model, path).out


def test_only_a_gap_that_could_hide_an_action_excuses_an_order():
    events = [rm.Event(0, 2, "squat"), rm.Event(5, 6, "jump"), rm.Event(9, 10, "walk")]
    assert [v.label for v in RULES.check(events, [Interval(3, 4)])] == ["walk"]
    assert [v.label for v in RULES.check(events, [Interval(3, 3.1)])] == ["jump", "walk"]


def test_a_file_with_no_data_is_an_error(recognizer, perform):
    nothing = rm.micro_doppler(perform("walk")) * np.nan
    for answer in (recognizer.recognize, recognizer.classify):
        with pytest.raises(rm.RadarMotionError, match="no data"):
            answer(nothing)


def test_a_session_takes_cubes_of_samples(recognizer, perform):
    take = perform(SCRIPT, pause_s=(0.8, 1), seed=3)
    session = recognizer.follow(take.waveform)
    found = [event for frames in take.blocks(7) for event in session.push(frames.cube()).events]
    found += session.finish().events
    expected = recognizer.recognize(take, causal=True)
    assert [e.label for e in found] == [e.label for e in expected] == SCRIPT
    assert [e.start_s for e in found] == approx([e.start_s for e in expected])
    with pytest.raises(rm.RadarMotionError, match="shape"):
        recognizer.follow(take.waveform).push(np.zeros((3, 5)))


@pytest.mark.parametrize("method", ["default", "protonet"])
def test_special_names_have_any_letter_case(examples, tmp_path, method):
    names = dict(zip(CLASSES, ["jump", "Unknown", "IDLE", "walk"], strict=True))
    for label, name in names.items():
        shutil.copytree(examples / label, tmp_path / name)
    recognizer = rm.Recognizer.train(tmp_path, method, steps=1)
    assert recognizer.classes == ["IDLE", "jump", "walk"]
    assert "IDLE" not in [event.label for event in recognizer.recognize(tmp_path / "IDLE/0.bin")]


def test_found_events_never_replace_marked_ones(run, model, examples, tmp_path):
    command = "recognize", model, examples / "walk/0.bin", "--force", "--out"
    assert [run(*command, tmp_path / "found.csv").status for _ in range(2)] == [0, 0]
    (marked := tmp_path / "marked.csv").write_text(text := "start_s,end_s,label\n1,2,walk\n")
    assert "marked" in run(*command, marked).err and marked.read_text() == text
