import tracemalloc
from itertools import groupby, pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radarmotion.core.errors import ModelError
from radarmotion.events.decoder import CAUSAL_LAG_S, Decoder
from radarmotion.events.event_graph import Costs
from radarmotion.events.grammar import Grammar

CLASSES = ["fall", "jump", "run", "squat", "stand up", "walk"]
COLUMNS = [*CLASSES, "idle", "unknown"]
PAPER = Grammar.load("paper")
LAGS = pytest.mark.parametrize("lag_s", [None, CAUSAL_LAG_S])


def evidence_of(*script, step_s=0.05):
    """Each part is (label or {label: probability}, seconds). The rest is spread evenly."""
    rows = []
    for seen, duration_s in script:
        seen = {seen: 0.95} if isinstance(seen, str) else seen
        rest = (1 - sum(seen.values())) / (len(COLUMNS) - len(seen))
        rows += [[seen.get(name, rest) for name in COLUMNS]] * round(duration_s / step_s)
    return np.log(rows)


def decode(evidence, step_s=0.05, classes=CLASSES, cuts=(), **settings):
    decoder = Decoder(classes, step_s, **settings)
    events = [event for block in np.split(evidence, cuts) for event in decoder.push(block)]
    return events + decoder.flush()


def labels(events):
    return [event.label for event in events]


def noisy_evidence(seed, steps):
    rng = np.random.default_rng(seed)
    slow = np.repeat(rng.normal(size=(steps // 12 + 1, len(COLUMNS))), 12, axis=0)[:steps]
    return 2 * slow + rng.normal(size=slow.shape)


@LAGS
@pytest.mark.parametrize("step_s", [0.01, 0.05, 0.1])
def test_clear_events_get_their_times_at_any_step(lag_s, step_s):
    script = [("idle", 1), ("walk", 3), ("squat", 1), ("idle", 2), ("stand up", 1)]
    events = decode(evidence_of(*script, step_s=step_s), step_s, lag_s=lag_s, grammar=PAPER)
    assert [(e.start_s, e.end_s, e.label, e.score) for e in events] == [
        (1, 4, "walk", 0.95),
        (4, 5, "squat", 0.95),
        (7, 8, "stand up", 0.95),
    ]


@LAGS
@pytest.mark.parametrize(("pause_s", "count"), [(0.1, 1), (0.3, 2), (2, 2)])
def test_a_pause_splits_a_repeat_but_a_dip_does_not(lag_s, pause_s, count):
    evidence = evidence_of(("jump", 1), ("idle", pause_s), ("jump", 1))
    assert labels(decode(evidence, lag_s=lag_s)) == ["jump"] * count


@LAGS
def test_blips_are_not_events(lag_s):
    script = [("idle", 1), ("fall", 0.1), ("idle", 1), ("walk", 2), ("run", 0.15), ("walk", 2)]
    assert labels(decode(evidence_of(*script), lag_s=lag_s)) == ["walk"]


@LAGS
def test_the_grammar_settles_a_doubt_after_any_idle_time(lag_s):
    evidence = evidence_of(("squat", 1), ("idle", 600), ({"jump": 0.46, "stand up": 0.44}, 1))
    assert labels(decode(evidence, lag_s=lag_s)) == ["squat", "jump"]
    assert labels(decode(evidence, lag_s=lag_s, grammar=PAPER)) == ["squat", "stand up"]


@LAGS
@pytest.mark.parametrize(
    "between", [("idle", 0), ("idle", 3), (dict.fromkeys(COLUMNS[1:], 0.14), 1)]
)
def test_the_grammar_neither_hides_nor_bridges_an_illegal_transition(lag_s, between):
    events = decode(evidence_of(("squat", 1), between, ("run", 1)), lag_s=lag_s, grammar=PAPER)
    assert labels(events) == ["squat", "run"]
    assert len(PAPER.check(events)) == 1


@LAGS
def test_example_durations_are_only_a_hint(lag_s):
    hints = {"walk": [3, 4], "fall": [2, 2.5]}
    events = decode(evidence_of(("walk", 200), ("fall", 0.6)), durations_s=hints, lag_s=lag_s)
    assert [(e.label, round(e.duration_s, 2)) for e in events] == [("walk", 200), ("fall", 0.6)]
    doubtful = evidence_of(("idle", 1), ({"fall": 0.75, "idle": 0.2}, 0.4), ("idle", 1))
    assert labels(decode(doubtful, lag_s=lag_s)) == ["fall"]
    assert decode(doubtful, durations_s=hints, lag_s=lag_s) == []


def test_stated_durations_never_hide_a_clear_event():
    grammar = Grammar("squat: 1 to 2 s")
    events = decode(evidence_of(("squat", 0.5), ("idle", 1), ("squat", 5)), grammar=grammar)
    assert [violation.time_s for violation in grammar.check(events)] == [0, 1.5]


@LAGS
def test_unknown_motion_is_never_a_known_event(lag_s):
    evidence = evidence_of(("walk", 1), ({"unknown": 0.6, "walk": 0.35}, 3), ("idle", 1))
    assert [(e.label, e.end_s) for e in decode(evidence, lag_s=lag_s)] == [("walk", 1)]
    assert labels(decode(evidence, lag_s=lag_s, report_unknown=True)) == ["walk", "unknown"]


def test_an_event_under_its_threshold_counts_as_unknown():
    evidence = evidence_of(({"fall": 0.6}, 1), ("idle", 1), ("fall", 1))
    assert [e.start_s for e in decode(evidence, thresholds={"fall": 0.8})] == [2]
    both = decode(evidence, thresholds={"fall": 0.8}, report_unknown=True)
    assert labels(both) == ["unknown", "fall"]


def test_faint_but_steady_evidence_is_found_live_from_its_start():
    evidence = evidence_of(("idle", 1), ({"walk": 0.5, "idle": 0.45}, 10), ("idle", 1))
    assert [(e.start_s, e.end_s) for e in decode(evidence, lag_s=CAUSAL_LAG_S)] == [(1, 11)]


def test_dropped_frames_do_not_split_an_event():
    evidence = evidence_of(("walk", 3))
    evidence[20:26] = np.nan
    assert [(e.start_s, e.end_s) for e in decode(evidence)] == [(0, 3)]


def test_current_follows_the_evidence():
    decoder = Decoder(CLASSES, 0.05, lag_s=CAUSAL_LAG_S)
    assert decoder.current == (None, 0)
    decoder.push(evidence_of(("idle", 1), ("run", 0.3)))
    assert decoder.current == ("run", pytest.approx(0.95))
    decoder.push(evidence_of(("idle", 0.5)))
    assert decoder.current[0] is None


def test_nothing_in_gives_nothing_out():
    assert decode(np.zeros((0, 8))) == []
    assert decode(np.log([[0.9, 0.1]] * 40), classes=[]) == []


def test_evidence_of_the_wrong_width_is_refused():
    with pytest.raises(ModelError, match="6 classes"):
        decode(np.zeros((5, 6)))


@given(
    st.integers(0, 10**6),
    st.lists(st.integers(0, 300), max_size=40).map(sorted),
    st.sampled_from([None, 0.05, CAUSAL_LAG_S]),
)
def test_events_do_not_depend_on_the_blocks(seed, cuts, lag_s):
    evidence = noisy_evidence(seed, 300)
    settings = {"grammar": PAPER, "lag_s": lag_s, "report_unknown": True}
    assert decode(evidence, cuts=cuts, **settings) == decode(evidence, **settings)


@pytest.mark.parametrize("seed", range(3))
def test_live_events_come_one_lag_after_their_end_and_never_overlap(seed):
    decoder = Decoder(CLASSES, 0.05, grammar=PAPER, lag_s=CAUSAL_LAG_S)
    events = []
    for step, row in enumerate(noisy_evidence(seed, 600), 1):
        for event in decoder.push(row[None]):
            assert step * 0.05 - event.end_s == pytest.approx(CAUSAL_LAG_S)
            events.append(event)
    events += decoder.flush()
    assert len(events) > 10
    assert all(first.end_s <= second.start_s for first, second in pairwise(events))


@LAGS
@pytest.mark.parametrize("block", [noisy_evidence(0, 1200), evidence_of(("idle", 60))])
def test_memory_is_flat(lag_s, block):
    decoder = Decoder(CLASSES, 0.05, grammar=PAPER, lag_s=lag_s)
    decoder.push(evidence_of(({"squat": 0.45, "jump": 0.45}, 1)))
    tracemalloc.start()
    for _minute in range(30):
        decoder.push(block)
    held_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held_bytes < 50_000


def brute_force(evidence, step_s, shortest_steps, usual_s, allowed, costs):
    """The best labelling of two classes, idle (2) and unknown (3), straight from the rules."""
    margins = evidence - evidence.max(axis=1, keepdims=True)
    gains = (np.maximum(margins, -costs.clearest) * step_s).tolist()

    def worth(path):
        total = sum(gain[column] for gain, column in zip(gains, path, strict=True))
        previous, pause = None, 0
        for column, run in groupby(path):
            steps = len(list(run))
            total -= [*(max(costs.event, 0.3 * s) for s in usual_s), 0, costs.event][column]
            if column >= 2:
                pause += steps
                continue
            if column == previous and pause < round(costs.pause_s / step_s):
                return -np.inf
            total -= costs.illegal * (previous is not None and (previous, column) not in allowed)
            total -= costs.short * max(0, 1 - steps / shortest_steps[column])
            previous, pause = column, 0
        return total

    return max(product(range(4), repeat=len(evidence)), key=worth)


@given(
    seed=st.integers(0, 10**6),
    steps=st.sampled_from([1, 3, 5, 6, 6, 6]),
    shortest_steps=st.tuples(st.integers(1, 3), st.integers(1, 3)),
    allowed=st.sets(st.sampled_from([(0, 0), (1, 0), (1, 1)])).map(lambda s: s | {(0, 1)}),
    pause_steps=st.integers(1, 3),
)
def test_equals_brute_force(seed, steps, shortest_steps, allowed, pause_steps):
    rng, step_s, names = np.random.default_rng(seed), 0.5, ["a", "b", None, "unknown"]
    event, illegal, short = rng.uniform(0.01, 1, 3)
    # Unclipped, random evidence has one best path.
    costs = Costs(
        clearest=20, event=event, illegal=illegal, short=short, pause_s=pause_steps * step_s
    )
    rules = [f"{names[first]} -> {names[second]}" for first, second in allowed]
    rules += [f"{names[c]}: at least {n * step_s} s" for c, n in enumerate(shortest_steps)]
    evidence = 2 * rng.normal(size=(steps, 4))

    grammar = Grammar("\n".join(rules))
    found = [None] * steps
    usual_s = rng.uniform(0.1, 5, 2)
    seen = {"durations_s": {"a": [usual_s[0]], "b": [usual_s[1]]}, "report_unknown": True}
    for e in decode(evidence, step_s, names[:2], grammar=grammar, costs=costs, **seen):
        found[round(e.start_s / step_s) : round(e.end_s / step_s)] = [e.label] * round(
            e.duration_s / step_s
        )
    best = brute_force(evidence, step_s, shortest_steps, usual_s, allowed, costs)
    assert found == [names[column] for column in best]


@pytest.mark.parametrize("seed", range(3))
def test_pruning_changes_nothing(seed):
    class Unpruned(Costs):
        def beam(self, step_s):
            return np.inf

    evidence = noisy_evidence(seed, 3000)
    assert decode(evidence, grammar=PAPER) == decode(evidence, grammar=PAPER, costs=Unpruned())
