import numpy as np
import pytest

from radarmotion.core.examples import Example
from radarmotion.core.maps import Kind
from radarmotion.core.timeline import Event
from radarmotion.methods.sequence.takes import WindowSampler, as_take, padded_crop
from radarmotion.preprocess.preprocessing import Preprocessing
from tests.methods.sequence.toys import STEP_S, singles, toy_take

GRID = Preprocessing(inputs=(Kind.MICRO_DOPPLER,))


def is_lit(window):
    return window.clip.levels[Kind.MICRO_DOPPLER].max(axis=1) > 0.4


def test_a_padded_crop_moves_and_cuts_events_and_is_silent_outside():
    take = toy_take(GRID, [Event(0.5, 2, "away")], 2.5, np.random.default_rng(0))
    assert padded_crop(take, -10, 30).events == (Event(1, 2, "away"),)
    assert is_lit(padded_crop(take, -10, 30)).tolist() == [False] * 20 + [True] * 20
    assert padded_crop(take, 45, 90).events == ()


@pytest.mark.parametrize("has_a_long_take", [False, True])
def test_events_stay_on_their_motion_through_splicing_and_varying(has_a_long_take):
    rng = np.random.default_rng(0)
    long_take = toy_take(GRID, [Event(1, 40, "sway"), Event(42, 44, "away")], 50, rng)
    takes = singles(GRID, 0) + [long_take] * has_a_long_take
    windows = WindowSampler(takes, window=160, unit=4, size=60).draw(rng)
    times_s = (np.arange(160) + 0.5) * STEP_S
    for window in windows:
        marked = [any(e.start_s <= t < e.end_s for e in window.events) for t in times_s]
        assert (is_lit(window) != marked).sum() <= 3 * len(window.events) + 1
    assert {len(window.events) for window in windows} >= {1, 2, 3}


def test_a_take_with_only_an_order_is_never_cut():
    rng = np.random.default_rng(0)
    clip = toy_take(GRID, [Event(0.5, 2, "away"), Event(12, 14, "sway")], 15, rng).clip
    sampler = WindowSampler([as_take(Example(clip, order=("away", "sway")))], 160, unit=4, size=8)
    for window in sampler.draw(rng):
        assert (window.order, len(window.clip) % 4) == (("away", "sway"), 0)
        assert np.diff(is_lit(window)).sum() == 4
