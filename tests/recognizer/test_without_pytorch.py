"""A plain install: the main jobs run, and the others say what to install."""

import json

import pytest

import radarmotion as rm
from radarmotion.capture.take import write_take
from tests.live import rig
from tests.recognizer.conftest import CLASSES
from tests.scale.programs import output_of, running
from tests.stored.test_version_1 import ANSWERS, STORED, unpack

PLAIN = ("--without", "torch,accelerate,sklearn,onnx,onnxruntime", "radarmotion")


def plain(*arguments):
    with running(*PLAIN, *arguments, "--json") as process:
        return output_of(process)


def test_enrolling_classifying_and_recognising(examples, perform, tmp_path):
    model, take = tmp_path / "model.safetensors", tmp_path / "take.bin"
    write_take(take, perform(["squat", "stand_up"], seed=5))
    assert json.loads(plain("enroll", examples, "--out", model))["classes"] == CLASSES
    events = json.loads(plain("recognize", model, take))["events"]
    assert [event["label"] for event in events] == ["squat", "stand_up"]
    [answer] = json.loads(plain("classify", model, examples / "jump/0.bin"))["results"]
    assert answer["label"] == "jump"


def test_running_live(tmp_path):
    model, take = tmp_path / "model.safetensors", rig.save_performance(tmp_path / "take.bin")
    rig.recognizer().save(model)
    recording = rm.open(take)
    options = "--config", rig.CFG, "--seconds", recording.duration_s, "--max-delay", 600
    with rig.emulating(recording) as emulator:
        out = plain("live", model, "--card", emulator.address, *options, *rig.PATIENT)
    assert "jump" in [line.get("label") for line in map(json.loads, out.splitlines())]


def test_evaluating_with_no_training(examples):
    options = "--steps", 0, "--shots", 1, "--episodes", 3, "--hold-out", "takes"
    assert json.loads(plain("evaluate", examples, *options))["results"][0]["accuracy"] > 0.5


@pytest.mark.parametrize("name", ["trained.safetensors", "enrolled.onnx"])
def test_a_released_model_finds_its_events_and_is_taught_more(name, examples, tmp_path):
    model = unpack(name, tmp_path)
    events = json.loads(plain("recognize", model, STORED / "motions.nc"))["events"]
    assert [event["label"] for event in events] == [event[2] for event in ANSWERS[name]["events"]]
    taught = plain("enroll", examples, "--base", model, "--out", tmp_path / "more.safetensors")
    assert json.loads(taught)["classes"] == CLASSES


def test_an_exported_model_is_taught_more(recognizer, examples, tmp_path):
    recognizer.remove("walk")
    recognizer.export(model := tmp_path / "model.onnx")
    taught = plain("enroll", examples, "--base", model, "--out", tmp_path / "more.onnx")
    assert json.loads(taught)["classes"] == CLASSES


@pytest.mark.parametrize(
    "command",
    [
        "train {examples} --out {out}",
        "train {examples} --method protonet --out {out}",
        "evaluate {examples}",
        "classify {dn4} take.bin",
    ],
)
def test_what_needs_pytorch_names_the_install_command(command, examples, tmp_path, capfd):
    paths = {"out": tmp_path / "m.safetensors", "dn4": unpack("channel-dn4.safetensors", tmp_path)}
    arguments = (word.format(examples=examples, **paths) for word in command.split())
    with running(*PLAIN, *arguments, RADARMOTION_CACHE=str(tmp_path / "cache")) as process:
        assert process.wait() == 1
    error = " ".join(capfd.readouterr().err.split())
    assert 'pip install ".[train]"' in error and "torch accelerate scikit-learn" in error
    assert "Traceback" not in error and not list(tmp_path.glob("cache/**/*.safetensors"))
