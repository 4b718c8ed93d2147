"""Choosing among whole candidate events, and when the choice is final."""

import pickle
from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radarmotion.events.decoding import Decoding
from radarmotion.events.grammar import Grammar
from radarmotion.events.partition import Partition, Reading
from radarmotion.events.segmental import CAUSAL_LAG_S, Proposals, SegmentalDecoder, Timing

TIMING = Timing(step_s=0.1, longest_s=3, longest_lull_s=0.4, usual_gain=10)
LAG = int(CAUSAL_LAG_S / TIMING.step_s)


def reading(start, stop, label="a", gain=10.0, score=0.9, goes_on=False):
    return Reading(start, stop, label, gain, score, start / 10, stop / 10, goes_on)


def cost(previous, label):
    return {("a", "a"): 4, ("a", "b"): 2, (None, "b"): 1}.get((previous, label), 0)


def worth(path, cost, previous):
    named = [previous, *(each.label for each in path if each.label != "unknown")]
    return sum(each.gain for each in path) - sum(cost(*two) for two in pairwise(named) if cost)


readings = st.builds(
    lambda start, length, label, gain: reading(start, start + length, label, gain),
    st.integers(0, 8),
    st.integers(1, 4),
    st.sampled_from(["a", "b", "unknown"]),
    st.integers(1, 9),
)


@given(st.lists(readings, max_size=9), st.sampled_from([None, cost]), st.integers(0, 5))
def test_the_partition_gains_as_much_as_any_choice(candidates, cost, settled):
    search, previous = Partition(cost), "a" if settled else None
    for stop in range(1, 13):
        search.push(each for each in candidates if each.stop == stop)
        if settled and stop == 7:
            search.settle(settled, previous)
    free = sorted(each for each in candidates if each.start >= settled)
    choices = (path for count in range(len(free) + 1) for path in combinations(free, count))
    apart = [p for p in choices if all(a.stop <= b.start for a, b in pairwise(p))]
    assert tuple(search.best()) in apart
    assert worth(search.best(), cost, previous) == max(worth(p, cost, previous) for p in apart)


def decoder(causal=True, idle=(), grammar=None, thresholds=None, report_unknown=False):
    options = {"idle": idle, "grammar": grammar, "thresholds": thresholds or {}}
    return SegmentalDecoder(
        TIMING, Decoding(causal=causal, report_unknown=report_unknown, **options)
    )


def decode(*candidates, steps=120, moving_until=0, **options):
    """Each event as its label, its steps, and the step that made it final."""
    search, found = decoder(**options), []
    for step in range(1, steps + 1):
        is_moving = step <= moving_until or any(c.start < step <= c.stop for c in candidates)
        ending = Proposals([each for each in candidates if each.stop == step], is_moving)
        found += [(event, step) for event in search.push([ending])]
    found += [(event, None) for event in search.flush()]
    return [(e.label, round(10 * e.start_s), round(10 * e.end_s), step) for e, step in found]


def test_a_sure_event_is_final_after_the_lag_and_offline_once_nothing_can_reach_it():
    assert decode(reading(5, 20)) == [("a", 5, 20, 20 + LAG)]
    assert decode(reading(5, 20), causal=False) == [("a", 5, 20, 50)]
    assert decode(reading(5, 20), steps=21) == [("a", 5, 20, None)]


def test_a_doubtful_event_waits_for_the_motion_to_end():
    doubtful, whole = reading(5, 15, gain=2, score=0.1), reading(5, 32, "b")
    assert decode(doubtful) == [("a", 5, 15, 15 + LAG + 4)]
    assert decode(doubtful, moving_until=99) == [("a", 5, 15, 45)]
    assert decode(doubtful, whole) == [("b", 5, 32, 32 + LAG)]
    sure = doubtful._replace(score=0.9)
    assert [found[0] for found in decode(sure, whole)] == ["a"]
    assert [found[0] for found in decode(sure, whole, causal=False)] == ["b"]


@pytest.mark.parametrize(
    ("second", "spans"),
    [
        (reading(20, 45, goes_on=True), [(0, 45)]),
        (reading(20, 45), [(0, 20), (20, 45)]),
        (reading(28, 45, goes_on=True), [(0, 20), (28, 45)]),
        (reading(20, 45, "b", goes_on=True), [(0, 20), (20, 45)]),
    ],
)
def test_only_a_motion_that_goes_on_is_joined(second, spans):
    assert [found[1:3] for found in decode(reading(0, 20), second, causal=False)] == spans


def test_a_joined_event_has_the_mean_score_of_its_time():
    parts = {10: [reading(0, 10, score=0.5)], 40: [reading(10, 40, score=0.9, goes_on=True)]}
    search = decoder(causal=False)
    found = search.push(Proposals(parts.get(step, []), True) for step in range(1, 41))
    assert search.current == ("a", 0.9)
    assert [event.score for event in found + search.flush()] == [0.8]


def test_a_grammar_decides_a_near_tie_and_no_more():
    def order(lead, *between):
        candidates = reading(0, 9), reading(30, 40, "b"), reading(30, 40, "c", 10 + lead)
        options = {"grammar": Grammar("a -> b -> c"), "idle": ["rest"]}
        return "".join(found[0] for found in decode(*candidates, *between, **options))

    assert (order(0.01), order(9)) == ("ab", "ac")
    assert order(0.01, reading(10, 19, "unknown"), reading(20, 29, "rest")) == "ab"


def test_thresholds_filter_events_and_change_no_other():
    candidates = reading(5, 15, gain=2, score=0.1), reading(5, 32, "b"), reading(50, 60, score=0.6)
    every = decode(*candidates, thresholds={"a": 0, "b": 0})
    assert [found[0] for found in every] == ["b", "a"]
    assert decode(*candidates, thresholds={"a": 0.7}) == every[:1]
    shown = decode(*candidates, thresholds={"a": 0.7}, report_unknown=True)
    assert shown == [every[0], ("unknown", *every[1][1:])]


def test_idle_time_is_never_reported_not_even_as_unknown():
    labels = "unknown", "rest", "rest", "unknown"
    stretches = (reading(20 * i, 20 * i + 20, n, goes_on=True) for i, n in enumerate(labels))
    found = decode(*stretches, idle=["rest"], report_unknown=True, causal=False)
    assert [each[:3] for each in found] == [("unknown", 0, 20), ("unknown", 60, 80)]


@pytest.mark.parametrize("label", [None, "a", "unknown"])
def test_memory_is_flat_however_long_rest_or_one_motion_lasts(label):
    search, sizes = decoder(causal=False, grammar=Grammar("a -> a")), []
    for step in range(1, 3000):
        stretch = reading(max(step - 10, 0), step, label, goes_on=True)
        search.push([Proposals([stretch] * bool(label), bool(label))])
        if step % 23 == 0:
            sizes.append(len(pickle.dumps(search)))
    assert max(sizes) < 1.3 * max(sizes[:13])
