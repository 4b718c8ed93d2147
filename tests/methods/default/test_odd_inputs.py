"""The least and the oddest that the default method may be given."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from radarmotion import Clip, Event, Example, Recognizer
from radarmotion.core.errors import DataError, ModelError
from radarmotion.core.maps import Kind
from radarmotion.methods.default.method import DefaultMethod
from radarmotion.model.windows import silence
from tests.methods.default.test_encoders import KINDS, noise

MICRO = Kind.MICRO_DOPPLER


def blank(*kinds, step_s=0.05, idle=()):
    method = DefaultMethod(inputs=kinds)
    return Recognizer(method, replace(method.grid, time_step_s=step_s), idle=idle)


def swing(steps, rate=0.3):
    bins = np.arange(96) - 48 - 20 * np.sin(rate * np.arange(steps))[:, None]
    return Clip({MICRO: np.exp(-(bins**2) / 20, dtype=np.float32) * 0.7}, 0.05)


@pytest.mark.parametrize("steps", [1, 2, 41])
@pytest.mark.parametrize("kinds", [*zip(KINDS), (MICRO, Kind.POINTS), KINDS[::-1]], ids=str)
def test_one_example_of_any_length_and_inputs_makes_a_model(kinds, steps, tmp_path):
    model, clip = blank(*kinds), noise(steps, *kinds)
    model.add_examples([Example(clip, "a")])
    model.save(tmp_path / "m.safetensors")
    loaded = Recognizer.load(tmp_path / "m.safetensors")
    for query in clip, noise(1, *kinds), silence(clip, 30):
        assert loaded.classify(query) == model.classify(query)
        assert 0 <= model.classify(query).score <= 1
        for event in loaded.recognize(query, thresholds={"a": 0}, report_unknown=True):
            assert 0 <= event.start_s < event.end_s <= query.duration_s + 1e-6
    assert not model.recognize(clip[:0]).events


def test_examples_with_no_time_scale_classify_and_find_no_events():
    model = blank(MICRO, step_s=None)
    slow, fast = (Clip(swing(200, rate).levels, None) for rate in (0.05, 0.4))
    model.add_examples([Example(slow, "slow"), Example(fast, "fast")])
    assert [model.classify(clip[4:]).best_label for clip in (slow, fast)] == ["slow", "fast"]
    with pytest.raises(ModelError, match="no time scale"):
        model.recognize(slow)


def test_a_model_of_only_unknown_or_idle_examples_reports_nothing():
    model = blank(MICRO, idle=["rest"])
    model.add_examples([Example(swing(40), "unknown")])
    with pytest.raises(ModelError, match="no classes"):
        model.classify(swing(40))
    model.add_examples([Example(swing(100, 0.6), "rest")])
    assert model.classes == ["rest"] and not model.recognize(swing(900, 0.6)).events


def test_a_take_with_only_an_order_is_refused_and_changes_nothing():
    model = blank(MICRO)
    model.add_examples([Example(swing(40), order=("a", "a"))])
    with pytest.raises(DataError, match="only the order"):
        model.add_examples([Example(swing(80), order=("a", "b"))])
    assert model.classes == ["a"] and model.classify(swing(40)).label == "a"


@pytest.mark.parametrize("step_s", [0.05, 1.0])
def test_marks_may_be_shorter_than_a_step_or_longer_than_any_stretch(step_s):
    model, clip = blank(MICRO, step_s=step_s), Clip(swing(1300).levels, step_s)
    marks = Event(0, step_s / 9, "blip"), Event(step_s, clip.duration_s, "long")
    model.add_examples([Example(clip, events=marks)])
    found = model.recognize(clip[:900])
    assert sum(e.duration_s for e in found if e.label == "long") > 0.8 * 900 * step_s


@pytest.mark.parametrize("block", [silence(swing(1), 400), swing(400, 0.9)], ids=["rest", "motion"])
def test_memory_is_flat_through_endless_rest_or_unknown_motion(block):
    model = blank(MICRO)
    model.add_examples([Example(swing(60, 0.1), "a")])
    detector, held = model._detector(True, None, None, True), []
    tracemalloc.start()
    for _ in range(12):
        detector.push(block)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held[6:]) < 1.15 * max(held[:6])
