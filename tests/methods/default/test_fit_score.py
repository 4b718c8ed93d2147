"""The script that fits the score replays what the recogniser does, and mends bad weights."""

import importlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from radarmotion import Example, Person, Recognizer, simulate_take
from tests.recognizer.conftest import SMALL


def test_replayed_events_are_the_recognisers_and_a_spoiled_bias_is_mended(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "scripts")
    script = importlib.import_module("fit_score")
    person, labels = Person.random(np.random.default_rng(0)), ["jump", "squat"] * 3
    takes = [
        simulate_take(motions, SMALL, person=person, seed=seed)
        for seed, motions in enumerate([*labels, ["squat", "jump", "rotate", "jump", "squat"]])
    ]
    model = Recognizer.blank(takes[0])
    *shown, clip = (model.preprocessing.clip(model.open(take)) for take in takes)
    model.add_examples([*map(Example, shown, labels)])
    replay = script.Replay(model, Example(clip, events=tuple(takes[-1].events)))

    shipped = script.Constants()
    found, replayed = model.recognize(clip), replay.events(shipped)
    assert len(found) >= 3
    assert [replace(e, score=1) for e in replayed] == [replace(e, score=1) for e in found]
    assert [e.score for e in replayed] == pytest.approx([e.score for e in found], abs=1e-5)

    objective = script.Objective({"simulated script": [replay]}, shipped)
    objective.start = spoiled = shipped._replace(bias=shipped.bias - 4)
    mended = script.search(objective, minutes=10, generations=10)
    assert len(replay.events(spoiled)) < len(replay.events(mended))
    assert objective.assess(mended)[0] < objective.assess(spoiled)[0] - 0.5
