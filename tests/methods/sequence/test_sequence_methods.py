from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from radarmotion.core.errors import DataError, ModelError
from radarmotion.core.examples import Example
from radarmotion.core.maps import Kind
from radarmotion.core.timeline import Event
from radarmotion.events.decoder import Decoder
from radarmotion.events.metrics import compare
from radarmotion.methods.sequence.alignment import align
from radarmotion.model.method import State, Training
from radarmotion.model.registry import method_class
from tests.methods.sequence.toys import BANDS, STEP_S, singles, toy_take

NAMES = ["transformer", "transformer-pretrained", "transformer-ctc", "bilstm-ctc"]


def new_method(name, kind=Kind.MICRO_DOPPLER, batch=6):
    method = method_class(name)(inputs=[kind])
    method.settings = replace(method.settings, batch=batch)
    return method


@cache
def trained(name):
    """The CTC methods get only the order of two actions in each take."""
    method, rng = new_method(name), np.random.default_rng(0)
    takes = singles(method.grid, 0)
    if name.endswith("ctc"):
        pairs = [(first, second) for first in BANDS for second in BANDS if first != second]
        scripts = [[Event(0.2, 1.2, first), Event(1.4, 2.4, second)] for first, second in pairs]
        clips = [toy_take(method.grid, script, 2.6, rng).clip for script in scripts]
        takes = [Example(clip, order=pair) for clip, pair in zip(clips, pairs, strict=True)]
    method.train(takes, Training(steps=80 if name.endswith("ctc") else 170, device="cpu"))
    return method


def long_take(grid):
    """Its events fall at every phase of the windows, and one is longer than a window."""
    labels = list(BANDS) * 3
    events = [Event(1 + 2.6 * i, 2.5 + 2.6 * i, label) for i, label in enumerate(labels)]
    return toy_take(grid, [*events, Event(26, 37, "away")], 38.3, np.random.default_rng(1))


def evidence_of(method, clip, block=10_000):
    stream = method.watch(STEP_S)
    rows = [stream.push(clip[start : start + block]) for start in range(0, len(clip), block)]
    return np.concatenate([*rows, stream.flush()]), stream.step_s


@pytest.mark.parametrize("name", ["transformer", "transformer-ctc", "bilstm-ctc"])
def test_it_learns_single_actions_and_events_across_windows(name):
    method = trained(name)
    unseen = singles(method.grid, 1, 6)
    best = method.score([take.clip for take in unseen]).argmax(axis=1)
    assert [method.classes[i] for i in best] == [take.label for take in unseen]

    take = long_take(method.grid)
    evidence, step_s = evidence_of(method, take.clip)
    decoder = Decoder(method.classes, step_s)
    assert compare(take.events, decoder.push(evidence) + decoder.flush(), 38.3).f1(0.5) == 1


def test_strategy_one_names_the_order_and_both_losses_fall():
    method = trained("transformer")
    unseen = singles(method.grid, 2, 6)
    firsts = [order[:1] for order in method.orders([take.clip for take in unseen])]
    assert firsts == [(take.label,) for take in unseen]
    assert list(method.losses) == ["strategy 1", "strategy 2"]
    assert all(np.mean(curve[-10:]) < 0.7 * curve[0] for curve in method.losses.values())


def test_order_alone_gives_times():
    method = trained("transformer-ctc")
    take = long_take(method.grid)
    events = align(method, take.clip, [event.label for event in take.events])
    tally = compare(take.events, events, 38.3)
    assert tally.f1(0.5) == 1
    assert tally.boundary_error_s < 0.2


def test_evidence_does_not_depend_on_the_blocks():
    method = trained("transformer")
    clip = long_take(method.grid).clip[:300]
    np.testing.assert_array_equal(evidence_of(method, clip, 7)[0], evidence_of(method, clip)[0])


@pytest.mark.parametrize("name", NAMES)
def test_range_doppler_models_share_their_steps_and_come_back_from_arrays(name):
    method = new_method(name, Kind.RANGE_DOPPLER, batch=2)
    takes = singles(method.grid, 0, 3)
    takes.append(replace(toy_take(method.grid, [], 2.5, np.random.default_rng(0)), label="rest"))
    method.train(takes, Training(steps=4, device="cpu"))
    assert 4 <= sum(map(len, method.losses.values())) < 4 + len(method.losses)

    copy = new_method(name, Kind.RANGE_DOPPLER)
    copy.classes = ["away", "rest", "sway", "toward"]
    copy.restore(method.state())
    np.testing.assert_array_equal(copy.score([takes[0].clip]), method.score([takes[0].clip]))
    with pytest.raises(ModelError, match="damaged"):
        copy.restore(State({"slot_steps": 10**9}, method.state().arrays))


def test_the_transformer_says_what_to_do_with_labels_that_have_no_times():
    method = new_method("transformer")
    takes = [Example(take.clip, order=("away", "sway")) for take in singles(method.grid, 0, 2)]
    with pytest.raises(DataError, match="transformer-ctc"):
        method.train(takes, Training(steps=1))
    with pytest.raises(DataError, match="labelled takes"):
        method.train([Example(takes[0].clip)], Training(steps=1))
