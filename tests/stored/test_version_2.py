"""Models of format version 2 open as they were saved, on the encoders that they carry."""

import json
from pathlib import Path

import numpy as np
import pytest

import radarmotion as rm
from radarmotion.methods.default.encoders import Encoder
from tests.stored.make import GRAMMAR, answers
from tests.stored.test_version_1 import unpack

STORED = Path(__file__).with_name("version-2")
ANSWERS = json.loads((STORED / "answers.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_answers_as_it_did_and_is_taught_more(run, name, tmp_path, monkeypatch):
    monkeypatch.setattr(Encoder, "pretrained", None)
    model = rm.Recognizer.load(path := unpack(name, tmp_path, STORED))
    assert run("inspect", path, "--json").json["format_version"] == 2
    assert (model.classes, model.grammar) == (["jump", "walk"], rm.Grammar(GRAMMAR))
    np.testing.assert_allclose(answers(model), ANSWERS[name], rtol=5e-3, atol=5e-3)

    walk, jump = (example.clip for example in model.examples[:2])
    assert [model.classify(clip).best_label for clip in (walk, jump)] == ["walk", "jump"]
    assert model.recognize(jump).duration_s == pytest.approx(jump.duration_s)
    model.add("both", both := rm.Clip.join([jump, walk]))
    assert model.classify(both).best_label == "both"


def test_corrections_a_background_thresholds_and_training_are_kept(tmp_path):
    enrolled, trained, points = (
        rm.Recognizer.load(unpack(name, tmp_path, STORED))
        for name in ("enrolled.onnx", "trained.safetensors", "points.safetensors")
    )
    assert [*enrolled.example_names()] == ["jump", "walk", "unknown", "(background)"]
    assert enrolled.thresholds == {"jump": 0.25} and enrolled.method.head.verifier.corrections > 0
    assert trained.method.extractor.tuned and trained.method.extractor.base.classes == (
        "jump",
        "walk",
    )
    assert points.method.inputs == ("micro-doppler", "points")
