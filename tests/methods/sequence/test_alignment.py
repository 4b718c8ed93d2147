import json

import numpy as np
import pytest

from radarmotion.core.errors import DataError, ModelError
from radarmotion.core.maps import Kind
from radarmotion.core.timeline import Event
from radarmotion.data.dataset import Dataset
from radarmotion.methods.sequence.alignment import align_evidence
from radarmotion.preprocess.preprocessing import Preprocessing
from tests.methods.sequence.toys import STEP_S, toy_take


def aligned(text, order):
    """A letter is a step of 0.3 s: a class, idle (.) or unknown (?)."""
    evidence = np.log(np.eye(4)[["ab.?".index(letter) for letter in text]] + 0.01)
    events = align_evidence(evidence, ["a", "b"], 0.3, list(order))
    return [(round(e.start_s / 0.3), round(e.end_s / 0.3), e.label) for e in events], events


def test_actions_get_the_times_of_their_evidence():
    assert aligned("aabbb.?.bb", "abb")[0] == [(0, 2, "a"), (2, 5, "b"), (8, 10, "b")]
    assert aligned("..aa", "")[0] == []


def test_the_order_wins_over_the_evidence_and_the_score_shows_it():
    times, events = aligned(".aaa....", "ab")
    assert [label for *_, label in times] == ["a", "b"]
    assert events[1].score < 0.05 < 0.9 < events[0].score
    assert [label for *_, label in aligned("aaaaaa", "aa")[0]] == ["a", "a"]


def test_orders_that_cannot_fit_are_refused():
    with pytest.raises(ModelError, match="no class 'c'"):
        aligned("aaaa", "c")
    with pytest.raises(DataError, match="at most 2 actions"):
        aligned("aaaa", "ababa")


def test_the_command_turns_orders_into_a_data_set_with_times(run, tmp_path):
    data, model, out = tmp_path / "data", tmp_path / "model.safetensors", tmp_path / "aligned"
    data.mkdir()
    events = [Event(0.2, 1.2, "away"), Event(1.4, 2.4, "toward")]
    for seed in range(3):
        take = toy_take(
            Preprocessing(inputs=(Kind.MICRO_DOPPLER,)), events, 2.6, np.random.default_rng(seed)
        )
        np.save(data / f"{seed}.npy", 40 * take.clip.levels[Kind.MICRO_DOPPLER])
    axes = {"dims": ["time", "velocity"], "time_step_s": STEP_S, "scale": "db"}
    (data / "axes.json").write_text(json.dumps(axes))
    (data / "order.txt").write_text("away\ntoward\n")
    (data / "times.csv").write_text("start_s,end_s,label\n0.25,1.25,away\n")
    rows = ["path,events,person", "0.npy,order.txt,p1", "1.npy,order.txt,p2", "2.npy,times.csv,p3"]
    (data / "index.csv").write_text("\n".join(rows))
    training = run("train", data, "--method", "transformer-ctc", "--steps", 1, "--out", model)
    assert training.status == 0, training.err

    assert run("align", model, data, "--out", out, "--json").json["aligned"] == 2
    first, _, timed = Dataset.open(out)
    assert [event.label for event in first.events] == ["away", "toward"]
    assert (first.path.resolve(), first.columns["person"]) == (data.resolve() / "0.npy", "p1")
    assert timed.events == (Event(0.25, 1.25, "away"),)
    assert "already exists" in run("align", model, data, "--out", out).err
