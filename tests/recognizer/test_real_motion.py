import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from radarmotion import Dataset, Event, Example, Recognizer, Scene
from radarmotion.events.metrics import compare


def five_each(dataset):
    labels = np.array([entry.label for entry in dataset])
    return [i for label in sorted(set(labels)) for i in np.flatnonzero(labels == label)[:5]]


def test_five_real_takes_a_class_name_the_rest(real_data):
    dataset = Dataset.open(real_data / "ci4r-77ghz", "person=p10")
    support = five_each(dataset)
    recognizer = Recognizer.enroll(dataset.subset(support))
    rest = [entry for index, entry in enumerate(dataset) if index not in support]
    assert np.mean([recognizer.classify(entry.path).label == entry.label for entry in rest]) > 0.85


def test_real_gestures_joined_end_to_end(real_data, run, tmp_path):
    early, late = (Dataset.open(real_data / "kaiku", f"half={half}") for half in ("early", "late"))
    model = tmp_path / "gestures.safetensors"
    Recognizer.enroll(early.subset(five_each(early)), idle=["background"]).save(model)
    axes = shutil.copy(real_data / "kaiku/axes.json", tmp_path)
    clips, truth = [], []
    for index in np.random.default_rng(0).permutation(len(late)):
        at_s = sum(map(len, clips)) * json.loads((tmp_path / axes).read_text())["time_step_s"]
        events = late[index].events
        truth += [replace(e, start_s=at_s + e.start_s, end_s=at_s + e.end_s) for e in events]
        with np.load(late[index].path) as arrays:
            clips.append(arrays[arrays.files[0]])
    np.save(tmp_path / "joined.npy", np.concatenate(clips))
    result = run("recognize", model, tmp_path / "joined.npy", "--json").json
    found = [Event(**event) for event in result["events"]]
    f1 = compare(truth, found, result["duration_s"]).f1(0.5)
    print(f"Segment F1 at 50% overlap: {f1:.3f}")
    assert f1 > 0.5


@pytest.fixture(scope="module")
def transitions(real_data):
    first, second = Dataset.open(real_data / "inras")
    timeline = Recognizer.enroll(Dataset([first])).recognize(second.path)
    return compare(second.events, timeline, timeline.duration_s)


def test_one_example_of_each_gives_only_true_events(transitions):
    assert transitions.hits(0.5) == transitions.found_events > 0


@pytest.mark.xfail(strict=True, reason="two motions are too unlike their one example to count")
def test_real_transitions(transitions):
    assert transitions.f1(0.5) == 1


@pytest.mark.parametrize("tilt_deg", [0, -30])
def test_everyday_movement_is_no_gesture_however_the_board_is_mounted(real_data, tilt_deg):
    """Nothing shipped has learnt from this person."""
    dataset = Dataset.open(real_data / "mhomeges/index.csv", "person=p819")
    model = Recognizer.start(dataset, scene=Scene(tilt_deg=tilt_deg))
    takes, examples, later = model.load_examples(dataset), [], []
    for take in takes:
        events = [event for event in take.events if event.label != "unknown"]
        cuts = [Example(take.clip.crop(e.start_s - 0.3, e.end_s + 0.3), e.label) for e in events]
        examples, later = examples + cuts[:5], later + cuts[5:8]
    model.add_examples(examples)
    assert np.mean([model.classify(each.clip).label == each.label for each in later]) > 0.8
    assert len(model.recognize(real_data / "mhomeges/everyday/p819.csv")) <= 4
