"""Correcting a model: from Python, and with `edit`."""

import copy
import shutil

import numpy as np
import pytest

from radarmotion import Clip, Event, Example, Grammar, Recognizer, simulate_take
from radarmotion.capture.take import write_take
from radarmotion.core.errors import DataError, ModelError
from radarmotion.core.maps import Kind
from radarmotion.events.labels import write_labels
from radarmotion.model import example_checks, support
from radarmotion.model.method import Method
from tests.recognizer.conftest import CLASSES
from tests.recognizer.test_classes import OWN, NearestMean


@pytest.fixture(scope="module")
def quick_model(examples, tmp_path_factory):
    """Of a method that enrols in no time."""
    model = Recognizer.train(examples, OWN, grammar=Grammar(RULES), idle="walk")
    model.thresholds = {"squat": 0.7, "jump": 0.2}
    model.save(path := tmp_path_factory.mktemp("quick") / "quick.safetensors")
    return path


@pytest.fixture
def quick(quick_model):
    return Recognizer.load(quick_model, OWN)


RULES = "jump -> jump, squat\nsquat -> stand up -> jump\nsquat: 0.5 to 3 s\njump: at least 0.2 s"


def settings(model):
    named = [(example.name, example.labels) for example in model.examples]
    return model.classes, model.grammar, model.idle, model.thresholds, named


def test_examples_are_named_after_their_takes(recognizer, quick, examples, perform):
    assert recognizer.example_names() == {c: [f"{c}/{n}.bin" for n in range(5)] for c in CLASSES}
    quick.add("hop", [examples / "jump/0.bin", examples / "squat/0.bin", perform("run")])
    assert quick.example_names()["hop"] == ["0.bin", "0.bin (2)", "hop from memory"]
    elsewhere = Example(quick.examples[0].clip, "a", columns={"path": r"C:\Users\anna\a.bin"})
    assert support.as_stored(elsewhere).name == "a.bin"


def test_names_never_collide():
    given = ["a", "a", "a (2)", "", "example 1", ""]
    named = support.named_apart([Example(None, name=name) for name in given])
    assert [e.name for e in named] == ["a", "a (3)", "a (2)", "example 2", "example 1", "example 3"]


def test_grammar_idle_and_thresholds_follow_a_new_name(quick, perform, tmp_path):
    take, name = perform("squat", 0), 'knee "bend", -> #1'
    before = quick.classify(take)
    quick.rename("squat", name)
    quick.rename("walk", "Walk")
    quick.save(tmp_path / "new.safetensors")
    model = Recognizer.load(tmp_path / "new.safetensors", OWN)
    assert (before.label, model.classify(take).label) == ("squat", name)
    assert (model.idle, model.thresholds) == (("Walk",), {name: 0.7, "jump": 0.2})
    assert model.grammar.followers("jump") == ["jump", name]
    assert model.grammar.duration_limits_s(name) == (0.5, 3)
    assert model.grammar.duration_limits_s("jump") == (0.2, np.inf)


def test_a_class_that_takes_anothers_name_joins_it(quick):
    quick.rename("squat", "jump")
    assert len(quick.example_names()["jump"]) == 10 and quick.thresholds == {"jump": 0.2}
    assert quick.grammar == Grammar("jump -> jump, stand up\nstand up -> jump\njump: min 0.2 s")


def test_the_grammar_passes_over_a_class_that_is_forgotten(quick):
    quick.remove("stand_up")
    assert quick.grammar.transitions == (("jump", "jump"), ("jump", "squat"), ("squat", "jump"))
    for name in quick.example_names()["squat"]:
        quick.remove_example(name)
    assert (quick.classes, quick.thresholds) == (["jump", "walk"], {"jump": 0.2})
    assert quick.grammar.actions == ("jump",)


@pytest.mark.parametrize(
    ("thresholds", "message"), [({"jmup": 0.5}, "Did you mean 'jump'"), ({"jump": 80}, "0 to 1")]
)
def test_bad_thresholds_are_refused(quick, thresholds, message):
    with pytest.raises(ModelError, match=message):
        quick.recognize(quick.examples[0].clip, thresholds=thresholds)


def test_a_class_that_is_replaced_keeps_its_settings(quick, examples, tmp_path):
    shutil.copytree(examples / "squat", tmp_path / "squat")
    replaced = Recognizer.enroll(tmp_path, quick, remove=["squat"])
    assert settings(replaced)[:4] == settings(quick)[:4]
    with pytest.raises(ModelError, match="Nothing has changed"):
        replaced.undo()


def test_every_change_is_undone_in_turn_also_in_a_copy(quick, perform):
    take, states = perform("jump"), []
    for change in (
        lambda: quick.add("run", perform("run")),
        lambda: quick.add("jump", take),  # It replaces the training takes.
        lambda: quick.rename("squat", "bend"),
        lambda: quick.remove_example("walk/3.bin"),
        lambda: quick.remove("stand_up"),
    ):
        states.append((settings(quick), quick.classify(take)))
        change()
        assert settings(quick) != states[-1][0]
    for refused in lambda: quick.rename("run", ""), lambda: quick.remove_example("x"):
        with pytest.raises((DataError, ModelError)):
            refused()
    model = copy.deepcopy(quick)
    for state in reversed(states):
        model.undo()
        assert (settings(model), model.classify(take)) == state
    with pytest.raises(ModelError, match="Nothing has changed"):
        model.undo()


def test_the_only_class_is_forgotten_and_another_taught(perform, tmp_path):
    model = Recognizer.blank(take := perform("jump"))
    model.add("jump", take)
    model.add("unknown", perform("run"))
    model.grammar = Grammar("jump -> jump")
    model.remove("jump")
    model.save(tmp_path / "none.safetensors")
    model = Recognizer.load(tmp_path / "none.safetensors")
    assert (model.classes, model.grammar, [*model.example_names()]) == ([], None, ["unknown"])
    assert not model.follow(take.waveform).push(take.read(0, take.frames)).events
    model.remove("unknown")
    model.add("hop", take)
    assert [event.label for event in model.recognize(take)] == ["hop"]


def test_a_take_of_several_motions_stays_when_one_of_them_goes():
    take = Example(None, events=(Event(0, 1, "a"), Event(1, 2, "b")))
    [less] = support.relabelled([take], "a", None)
    assert less.labels == ("unknown", "b") and not support.relabelled([less], "b", None)


def test_a_method_that_cannot_enrol_can_only_be_renamed(quick):
    class Fixed(Method):
        score = NotImplemented

    model = Recognizer(Fixed(), quick.preprocessing)
    model.method.classes = ["b", "a"]
    model.rename("b", "c")
    for refused in lambda: model.rename("c", "a"), lambda: model.remove("a"):
        with pytest.raises(ModelError, match=r"[Tt]rain"):
            refused()
    assert model.method.classes == ["c", "a"]
    model.undo()
    assert model.method.classes == ["b", "a"]


@pytest.mark.parametrize("twin", ["stand up", "Stand-Up", " stand_up"])
def test_a_second_spelling_is_refused(quick, twin):
    for change in quick.add, lambda name, _: quick.rename("jump", name):
        with pytest.raises(DataError, match="There is a class 'stand_up'"):
            change(twin, quick.examples[0].clip)
    with pytest.raises(DataError, match="differs only"):
        example_checks.require_good_names([twin, "stand_up"], [])
    example_checks.require_good_names(["a", "A", "30", "-30", "turn_30", "turn_-30"], [])


@pytest.mark.parametrize("distance_m", [1, 4])
def test_a_still_stretch_is_no_first_example(quick, perform, distance_m):
    standing = perform([("idle", 3.0)], distance_m=distance_m)
    with pytest.raises(DataError, match="first example of 'wave'"):
        quick.add("wave", standing)
    quick.add("idle", standing)
    quick.add("wave", perform("wave_right_hand", distance_m=distance_m, aspect_deg=60))


def test_sway_is_no_motion_on_a_narrower_grid_of_speeds(tmp_path):
    (tmp_path / "wave").mkdir()
    for script in "idle", "oscillate_right_hand":
        take = simulate_take([(script, 3.0)], "room-60ghz", distance_m=1)
        write_take(tmp_path / "wave" / f"{script}.bin", take)
        if script == "idle":
            with pytest.raises(DataError, match="first example of 'wave'"):
                Recognizer.enroll(tmp_path)
    assert Recognizer.enroll(tmp_path).classes == ["wave"]


def test_a_few_fast_points_are_faint_but_not_still(quick):
    levels = np.zeros((40, 64), np.float32)
    levels[[18, 20, 22, 24], [37, 38, 26, 25]] = 0.3
    quick.add("flick", Clip({Kind.MICRO_DOPPLER: levels}, quick.preprocessing.time_step_s))
    assert "flick" in quick.classes


def test_enroll_names_an_example_that_looks_like_another_class(examples, monkeypatch, caplog):
    monkeypatch.setattr(NearestMean, "needs_training", False)
    monkeypatch.setattr(NearestMean, "misfits", lambda self: {6: "jump"})
    assert Recognizer.enroll(examples, method=OWN).misfits() == {"squat/1.bin": "jump"}
    assert "The example squat/1.bin looks like 'jump'" in caplog.text


def test_edit_lists_changes_and_undoes(run, quick_model, tmp_path):
    path = shutil.copy(quick_model, tmp_path / "m.safetensors")
    edit = ("edit", path, "--method", OWN)
    assert "jump      jump/4.bin" in run(*edit).out
    changes = ("--rename", "squat=a=b", "--remove", "walk", "--remove-example", "jump/4.bin")
    assert "already exists" in run(*edit, *changes, "--out", path).err
    assert "no " in run(*edit, "--undo").err and not [*tmp_path.glob("*.bak")]
    assert run(*edit, *changes, "--out", path, "--force").status == 0
    counts = {"a=b": 5, "jump": 4, "stand_up": 5}
    assert run("inspect", path, "--json").json["examples_by_class"] == counts
    assert run(*edit, "--undo", "--json").json["classes"] == CLASSES
    assert path.read_bytes() == quick_model.read_bytes()
    assert run(*edit, "--undo", "--json").json["classes"] == [*counts]
    renamed = run(*edit, "--rename", "a=b=c", "--out", tmp_path / "n.safetensors", "--json")
    assert renamed.json["classes"] == ["c", "jump", "stand_up"]


@pytest.mark.parametrize(
    ("line", "status", "hint"),
    [
        ("--remove walk", 2, "--out"),
        ("--out NEW --rename walk", 2, "OLD=NEW"),
        ("--out NEW --undo", 2, "in place"),
        ("--out NEW --rename wakl=run", 1, "Did you mean 'walk'"),
        ("--out NEW --remove-example walk/7.bin", 1, "no example"),
        ("--out NEW --wrong TAKE@50-52", 1, "Only 0.0 s"),
        ("--out NEW --wrong TAKE@2-1", 1, "Mark it again"),
        ("--out NEW --wrong TAKE@1", 1, "no file"),
    ],
)
def test_a_bad_edit_writes_nothing(run, model, examples, tmp_path, line, status, hint):
    line = line.replace("NEW", f"{tmp_path}/new.safetensors")
    result = run("edit", model, *line.replace("TAKE", f"{examples}/walk/0.bin").split())
    assert result.status == status and hint in result.err and not [*tmp_path.iterdir()]


def test_an_event_that_is_called_wrong_does_not_return(run, model, perform, tmp_path):
    take, new = tmp_path / "take.bin", tmp_path / "new.safetensors"
    write_take(take, perform("squat", seed=5, margin_s=2))
    [event] = Recognizer.load(model).recognize(take)
    write_labels(take.with_suffix(".csv"), [event], scores=False)
    assert run("edit", model, "--wrong", take, "--out", new).status == 0
    corrected = Recognizer.load(new)
    assert corrected.example_names()["unknown"] == [f"take.bin {event.start_s:g}-{event.end_s:g} s"]
    assert not corrected.recognize(take).events
    assert [each.label for each in corrected.recognize(perform("jump", 0, seed=5))] == ["jump"]
