import numpy as np
import pytest
from pytest import approx

from radarmotion.core.errors import DataError
from radarmotion.core.timeline import Event
from radarmotion.events.curve import Detections

TRUTH = [Event(0, 4, "walk"), Event(10, 14, "fall")]
FOUND = [
    Event(0, 2, "walk", 0.6),  # A second piece of what the next one has claimed.
    Event(2, 4, "walk", 0.9),
    Event(10, 10.5, "fall", 0.8),  # Too little of it.
    Event(10.5, 14, "fall", 0.3),
    Event(11, 13, "walk", 0.7),
    Event(20, 21, "jump", 0.2),
]


def quiet_hours(scores, hours):
    return Detections.match(
        [], [Event(n, n + 1, "a", s) for n, s in enumerate(scores)], 3600 * hours
    )


def test_a_curve_worked_by_hand():
    curve = Detections.match(TRUTH, FOUND, 1800).curve()
    assert curve == [(0.700001, 0.5, 0), (0.200001, 1, 2), (0, 1, 4)]


def test_without_times_only_other_classes_are_false():
    assert Detections.match(TRUTH, FOUND, 3600, is_timed=False).curve() == [
        (0.200001, 1, 0),
        (0, 1, 1),
    ]


def test_the_threshold_for_a_rate_gives_that_rate_on_new_takes():
    rng = np.random.default_rng(0)
    # Scores are uniform, 20 an hour, so a threshold of t lets 20 (1 - t) an hour through.
    takes = (quiet_hours(rng.random(rng.poisson(40)), 2) for _ in range(400))
    assert np.mean([20 * (1 - take.for_rate(1, 0.5).threshold) for take in takes]) == approx(
        1, abs=0.1
    )


def test_a_take_with_few_events_lowers_the_threshold_only_as_far_as_it_shows():
    assert quiet_hours([], 1).for_rate(5, usual=0.5).threshold == 0.5
    assert quiet_hours([0.4], 1).for_rate(5, usual=0.5).threshold == 0.4


def test_a_rate_that_no_threshold_gives_is_refused():
    with pytest.raises(DataError, match="a score of 1"):
        quiet_hours([1.0, 1.0], 1).for_rate(2, usual=0.5)
