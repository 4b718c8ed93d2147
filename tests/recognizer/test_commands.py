import json
import shutil

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from radarmotion import Method
from radarmotion.capture.take import write_take
from radarmotion.events.labels import read_labels
from tests.evaluate.toy import Profile
from tests.recognizer.conftest import CLASSES


def assert_refused(result, words):
    assert (result.status, result.out) == (1, "")
    assert result.err.count("error:") == 1
    assert words in result.err


def test_enroll_classify_recognize(run, examples, perform, tmp_path):
    model, take = tmp_path / "m.safetensors", tmp_path / "take.bin"
    assert run("enroll", examples, "--out", model, "--json").json["classes"] == CLASSES
    path = f"{examples}/./walk/0.bin"
    (result,) = run("classify", model, path, "--json").json["results"]
    assert (result["path"], result["label"], result["best_label"]) == (path, "walk", "walk")
    write_take(take, perform(["squat", "stand_up"], seed=70))
    outputs = "--out", tmp_path / "found.csv", "--picture", tmp_path / "found.png"
    found = run("recognize", model, take, *outputs, "--json").json
    assert [event["label"] for event in found["events"]] == ["squat", "stand_up"]
    assert (found["legal"], found["violations"]) == (True, [])
    assert read_labels(tmp_path / "found.csv").order == ("squat", "stand_up")
    assert (tmp_path / "found.png").read_bytes().startswith(b"\x89PNG")
    fussy = run("recognize", model, take, "--threshold", "squat=1", "--json").json
    assert [event["label"] for event in fussy["events"]] == ["stand_up"]


def test_an_idle_class_is_learnt_but_never_reported(run, examples, tmp_path):
    model = tmp_path / "m.safetensors"
    assert run("enroll", examples, "--out", model, "--idle", "walk").status == 0
    assert run("recognize", model, examples / "walk/0.bin", "--json").json["events"] == []


def test_training_leaves_only_the_model(run, examples, tmp_path):
    out = tmp_path / "m.safetensors"
    saved = run("train", examples, "--out", out, "--method", "channel-dn4", "--steps", 2, "--json")
    assert saved.json["method"] == "channel-dn4"
    assert list(tmp_path.iterdir()) == [out]
    assert run("inspect", out, "--json").json["classes"] == CLASSES


@pytest.mark.parametrize(("command", "kept"), [("train", 1), ("enroll", 0)])
def test_a_class_with_too_few_examples(run, examples, tmp_path, command, kept):
    data = shutil.copytree(examples, tmp_path / "data")
    for take in range(kept, 5):
        for file in (data / "squat").glob(f"{take}.*"):
            file.unlink()
    assert_refused(run(command, data, "--out", tmp_path / "m.safetensors"), "squat")
    assert list(tmp_path.iterdir()) == [data]


DAMAGE = {
    "empty": lambda raw: b"",
    "cut": lambda raw: raw[: len(raw) // 2],
    "one bit": lambda raw: raw[:-9] + bytes([raw[-9] ^ 1]) + raw[-8:],
    "a class renamed": lambda raw: raw.replace(b"jump", b"jamp", 1),
    "a pickle": lambda raw: b"\x80\x04\x95" + raw,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_model(run, model, examples, tmp_path, damage):
    bad = tmp_path / "bad.safetensors"
    bad.write_bytes(DAMAGE[damage](model.read_bytes()))
    result = run("recognize", bad, examples / "walk/0.bin", "--out", tmp_path / "events.csv")
    assert_refused(result, "damaged")
    assert list(tmp_path.iterdir()) == [bad]


def test_a_model_from_a_newer_release(run, model, examples, tmp_path):
    with safe_open(model, "numpy") as file:
        metadata = file.metadata() | {"version": "3"}
    save_file(load_file(model), tmp_path / "new.safetensors", metadata)
    result = run("classify", tmp_path / "new.safetensors", examples / "walk/0.bin")
    assert_refused(result, "Upgrade radarmotion")


@pytest.mark.parametrize("size", [None, 0, 1000])
def test_a_missing_empty_or_short_recording(run, model, examples, tmp_path, size):
    if size is not None:
        (tmp_path / "0.bin").write_bytes((examples / "walk/0.bin").read_bytes()[:size])
    shutil.copy(examples / "walk/0.json", tmp_path)
    assert_refused(run("recognize", model, tmp_path / "0.bin"), "0.bin")


def test_a_grammar_that_names_a_class_that_the_model_lacks(run, model, examples):
    assert_refused(run("recognize", model, examples / "walk/0.bin", "--grammar", "paper"), "run")


def test_demo(run, tmp_path):
    result = run("demo", "--out", tmp_path / "demo")
    assert result.status == 0
    assert "simulated" in result.out
    found, truth = (read_labels(tmp_path / "demo" / name) for name in ("events.csv", "truth.csv"))
    assert found.order == truth.order
    assert (tmp_path / "demo/timeline.png").stat().st_size > 10_000


def test_a_model_is_inspected_under_any_name(run, model, tmp_path):
    shutil.copy(model, tmp_path / "home.bin")
    assert run("inspect", tmp_path / "home.bin", "--json").json["classes"] == CLASSES


def test_what_a_model_lacks_is_not_called_unknown(run, model):
    assert "empty_room none" in " ".join(run("inspect", model).out.split())


def test_removing_a_class_needs_a_base(run, examples, tmp_path):
    result = run("enroll", examples, "--out", tmp_path / "m.safetensors", "--remove", "walk")
    assert_refused(result, "--base")


def test_one_bad_file_does_not_lose_the_answers_for_the_rest(run, model, examples, tmp_path):
    (tmp_path / "cut.png").write_bytes(b"\x89PNG")
    paths = examples / "walk/0.bin", tmp_path / "cut.png", examples / "jump/0.bin"
    result = run("classify", model, *paths, "--json")
    assert result.status == 1 and "1 of 3 files" in result.err
    assert [answer["label"] for answer in json.loads(result.out)["results"]] == ["walk", "jump"]
    assert [failure["path"] for failure in json.loads(result.out)["failed"]] == [str(paths[1])]


class OnlyEnrols(Method):
    needs_training = False
    enroll, score = Profile.enroll, Profile.score


class Forgetful(OnlyEnrols):
    def train(self, examples, training):
        self.learnt = len(examples)


def test_enroll_uses_the_method_that_is_named(run, examples, tmp_path):
    model, own = tmp_path / "m.safetensors", f"{__name__}:OnlyEnrols"
    assert_refused(run("enroll", examples, "--out", model, "--method", "dn4"), "must be trained")
    assert run("enroll", examples, "--out", model, "--method", own).status == 0
    assert run("inspect", model, "--json").json["method"] == own
    answers = run("classify", model, examples / "walk/0.bin", "--method", own, "--json").json
    assert answers["results"][0]["label"] == "walk"


def test_a_model_that_would_lose_its_training_is_not_written(run, examples, tmp_path):
    out = tmp_path / "m.safetensors"
    result = run("train", examples, "--out", out, "--method", f"{__name__}:Forgetful")
    assert_refused(result, "`state` and `restore`")
    assert not out.exists()
