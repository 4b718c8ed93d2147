import copy
import sys

import numpy as np
import pytest

from radarmotion import Recognizer
from radarmotion.capture.take import write_take
from radarmotion.core.errors import RadarMotionError
from radarmotion.model.file import read_model
from radarmotion.model.onnx_file import attach, detach
from tests.evaluate.toy import Profile


@pytest.fixture(scope="module")
def exported(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("exported") / "home.onnx"
    recognizer = Recognizer.load(model)
    recognizer.export(path)
    return path


def assert_alike(found, expected):
    assert found == [row | {"score": pytest.approx(row["score"], abs=1e-3)} for row in expected]


def test_the_same_labels_and_events(run, model, exported, examples, perform, tmp_path):
    take = tmp_path / "take.bin"
    write_take(take, perform(["walk", "jump", "squat", "stand_up"], seed=5))
    expected = run("recognize", model, take, "--causal", "--json").json["events"]
    assert len(expected) >= 3
    assert_alike(run("recognize", exported, take, "--causal", "--json").json["events"], expected)

    clips = sorted(examples.glob("*/0.bin"))
    expected = run("classify", model, *clips, "--json").json["results"]
    assert_alike(run("classify", exported, *clips, "--json").json["results"], expected)


def test_it_is_valid_onnx_and_names_no_path_of_this_machine(run, exported):
    import onnx

    onnx.checker.check_model(onnx.load(exported), full_check=True)
    assert "radarmotion.model" in {entry.key for entry in onnx.load(exported).metadata_props}
    assert b"network.py" not in exported.read_bytes()
    assert run("inspect", exported, "--json").json["exported"] is True


def test_it_enrols_more_and_goes_back_to_safetensors(model, exported, perform, tmp_path):
    original = Recognizer.load(exported)
    original.save(tmp_path / "back.safetensors")
    back, first = (
        Recognizer.load(p).method.state() for p in (tmp_path / "back.safetensors", model)
    )
    np.testing.assert_equal(back.arrays, first.arrays)

    taught = copy.deepcopy(original)
    taught.add("run", [perform("run", seed=1)])
    taught.save(tmp_path / "more.onnx")
    assert Recognizer.load(tmp_path / "more.onnx").classes == sorted([*original.classes, "run"])


@pytest.mark.parametrize("length", [0, 20, 100, 20_000])
def test_the_payload_comes_back_whatever_its_length(length):
    graph, payload = b"\x08\x09 1 2 ", bytes(range(256)) * length
    assert detach(attach(graph, payload + b"!")) == (graph, payload + b"!")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-1], "checksum"),
        (lambda data: data[:9000] + bytes([data[9000] ^ 1]) + data[9001:], "checksum"),
        (lambda data: detach(data)[0], "radarmotion export"),
        (lambda data: b"", "radarmotion export"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(run, exported, tmp_path, damage, cause):
    (tmp_path / "bad.onnx").write_bytes(damage(exported.read_bytes()))
    result = run("classify", tmp_path / "bad.onnx", "take.bin")
    assert result.status == 1 and cause in result.err


def test_what_cannot_be_done_is_named(run, model, recognizer, exported, tmp_path, monkeypatch):
    assert "ends in .onnx" in run("export", model, "--out", tmp_path / "m.bin").err
    assert "--force" in run("export", model, "--out", exported).err
    assert "runs on the CPU" in run("classify", exported, "take.bin", "--device", "cuda").err
    with pytest.raises(RadarMotionError, match="Only the default method"):
        Recognizer(Profile(), recognizer.preprocessing).export(tmp_path / "m.onnx")
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert '".[export]"' in run("export", model, "--out", tmp_path / "m.onnx").err
    assert not list(tmp_path.iterdir())


def test_a_trained_model_exports_both_of_its_encoders(examples, perform, tmp_path):
    trained, take = Recognizer.train(examples, steps=3), perform("squat", aspect_deg=90)
    trained.export(tmp_path / "trained.onnx")
    exported = Recognizer.load(tmp_path / "trained.onnx")
    assert exported.classify(take).score == pytest.approx(trained.classify(take).score, abs=1e-4)
    exported.save(tmp_path / "back.safetensors")
    back = read_model(tmp_path / "back.safetensors").arrays
    np.testing.assert_equal(back, trained.method.state().arrays)
