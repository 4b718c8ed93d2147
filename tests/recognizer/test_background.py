"""What a model learns beyond its classes, and what it tells of takes beyond their class."""

import copy

import numpy as np
import pytest

from radarmotion import Clip, Dataset, Event, Example, Recognizer
from radarmotion.capture.take import write_take
from radarmotion.core.errors import DataError, ModelError
from radarmotion.data import loading
from radarmotion.methods.default import support_set
from radarmotion.sources.readers import open_source
from radarmotion.web.editor import ModelEditor
from radarmotion.web.taught import TaughtFile
from tests.evaluate.toy import Profile
from tests.recognizer.conftest import CLASSES

EVERYTHING = dict.fromkeys(CLASSES, 0)
OTHER = ["run", "wave_right_hand", "fall"]


@pytest.fixture
def clip_of(recognizer, perform):
    return lambda *args, **kw: recognizer.preprocessing.clip(open_source(perform(*args, **kw)))


def test_a_correction_keeps_its_event_away_and_no_other(recognizer, clip_of):
    take = clip_of(["jump", ("idle", 1.0), "run", ("idle", 1.0), "squat"], 0, seed=4)
    jump, *_, squat = found = recognizer.recognize(take, thresholds=EVERYTHING)
    false = max(found[1:-1], key=lambda event: event.score)
    recognizer.add("unknown", take, between_s=(false.start_s, false.end_s))
    after = recognizer.recognize(take, thresholds=dict.fromkeys(CLASSES, min(false.score, 0.3) / 2))
    assert [event.label for event in after] == [jump.label, squat.label] == ["jump", "squat"]


@pytest.mark.parametrize("label", ["squat", "stand_up", "jump"])
def test_even_a_sure_event_is_corrected_and_its_class_stays(recognizer, clip_of, label):
    take = clip_of(label, 2, seed=5, margin_s=2)
    [event] = recognizer.recognize(take)
    recognizer.add("unknown", take, between_s=(event.start_s, event.end_s))
    assert not recognizer.recognize(take).events
    assert [e.label for e in recognizer.recognize(clip_of(label, 0, seed=77))] == [label]
    recognizer.add(label, take, between_s=(event.start_s, event.end_s))
    assert "unknown" not in recognizer.example_names() and recognizer.recognize(take).events


def test_a_background_lowers_what_it_shows_and_spares_the_classes_in_it(recognizer, clip_of):
    others = [clip_of(motion, 0, seed=9) for motion in OTHER]
    before = recognizer.predict(others).open_set_score
    recognizer.add_background(Clip.join([clip_of(m, 0, seed=1) for m in (*OTHER, "jump")]))
    assert recognizer.predict(others).open_set_score.sum() < 0.7 * before.sum()
    assert [recognizer.classify(clip_of(c, 0, seed=9)).label for c in CLASSES] == CLASSES
    recognizer.undo()
    np.testing.assert_allclose(recognizer.predict(others).open_set_score, before, atol=1e-6)


def test_a_background_is_given_listed_and_removed(run, examples, perform, tmp_path):
    first, second = tmp_path / "a.safetensors", tmp_path / "b.safetensors"
    write_take(evening := tmp_path / "evening.bin", take := perform(OTHER))
    write_take(night := tmp_path / "night.bin", perform("run"))
    # The last is an example too, and stays one.
    given = "--background", evening, "--background", examples / "walk/0.bin"
    assert run("enroll", examples, *given, "--out", first).status == 0
    described = run("inspect", first, "--json").json
    assert (described["examples"], described["classes"]) == (20, CLASSES)
    [listed] = described["background"]
    assert listed == {"name": "evening.bin", "duration_s": pytest.approx(take.duration_s, abs=0.2)}
    assert run("edit", first, "--background", night, "--out", second).status == 0
    names = run("edit", second, "--json").json["examples"]
    assert names["(background)"] == ["evening.bin", "night.bin"]

    model = Recognizer.load(second)
    editor = ModelEditor(TaughtFile(tmp_path, second), model)
    assert editor.description["background"] == len(editor.examples("(background)")) == 2
    model.remove("(background)")
    assert [*model.example_names()] == CLASSES


def test_a_method_that_learns_no_background_says_so(recognizer, clip_of):
    model = Recognizer(Profile(), recognizer.preprocessing)
    model.add("jump", clip_of("jump"))
    with pytest.raises(ModelError, match="learns no background"):
        model.add_background(clip_of("run"))
    with pytest.raises(ModelError, match="no embeddings"):
        model.embed(clip_of("run"))


@pytest.mark.parametrize(("steps", "marks", "limit"), [(301, None, 300), (3701, "1,2,a", 3700)])
def test_too_long_an_example_is_refused_unread(tmp_path, monkeypatch, steps, marks, limit):
    (tmp_path / "a").mkdir()
    np.save(tmp_path / "a/0.npy", np.ones((steps, 16), np.float32))
    axes = '{"dims": ["time", "velocity"], "time_step_s": 1, "scale": "db"}'
    (tmp_path / "axes.json").write_text(axes)
    if marks:
        (tmp_path / "a/0.labels.csv").write_text(f"start_s,end_s,label\n{marks}\n")
    monkeypatch.setattr(loading, "FeatureCache", None)
    with pytest.raises(DataError, match=rf"at most {limit} s, but .*0\.npy lasts {steps} s"):
        Recognizer.enroll(tmp_path)


def test_embeddings_are_units_that_lie_nearest_to_their_own_class(recognizer, examples):
    dataset = Dataset.open(examples)
    found, labels = recognizer.embed(dataset), np.array([entry.label for entry in dataset])
    cosines = found @ found.T
    np.testing.assert_allclose(cosines.diagonal(), 1, atol=1e-5)
    assert (labels[(cosines - np.eye(len(found))).argmax(1)] == labels).all()
    recognizer.remove("walk")
    np.testing.assert_allclose(recognizer.embed(dataset[3].path), found[3:4], atol=1e-3)


def test_a_mislabelled_example_is_named_also_after_saving(recognizer, perform, tmp_path):
    assert recognizer.misfits() == {}
    recognizer.add("walk", perform("squat", 0, seed=7), name="slip")
    recognizer.save(tmp_path / "m.safetensors")
    loaded = Recognizer.load(tmp_path / "m.safetensors")
    assert loaded.misfits() == recognizer.misfits() == {"slip": "squat"}


def test_a_saved_model_encodes_only_what_is_new(recognizer, clip_of, tmp_path, monkeypatch):
    marks = Event(0, np.float64(2), "run"), Event(2, 3, "fall")
    recognizer.add_examples([Example(clip_of(["run", "fall"]), events=marks)])
    recognizer.save(tmp_path / "m.safetensors")
    encoded, extract = [], support_set._extract
    monkeypatch.setattr(
        support_set, "_extract", lambda by, take: encoded.append(take.name) or extract(by, take)
    )
    loaded, take = Recognizer.load(tmp_path / "m.safetensors"), clip_of("jump", 2)
    taught, before = copy.deepcopy(loaded), loaded.classify(take)
    taught.add("hop", take, name="new")
    taught.rename("walk", "stroll")
    assert encoded == ["new"] and loaded.classify(take) == before != taught.classify(take)
