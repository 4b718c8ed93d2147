import numpy as np
import pytest

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip, Example
from radarmotion.core.timeline import Event
from radarmotion.events.grammar import Grammar
from radarmotion.preprocess.segments import single_motions
from radarmotion.preprocess.splicing import splice, splice_takes
from tests.data.making import MICRO


def clock(seconds, step_s=0.1):
    """A clip whose levels are the times of its steps."""
    return Clip({MICRO: np.arange(round(seconds * 10))[:, None] / 10}, step_s)


def span(example):
    times = example.clip.levels[MICRO]
    return pytest.approx((times[0, 0], times[-1, 0] + 0.1))


def test_context_comes_only_from_idle_time():
    events = (Event(0.1, 1.04, "walk"), Event(1.2, 2, "sit"), Event(2, 4, "rest"))
    take = Example(clock(4), "ignored", events, columns={"person": "p1"})
    walk, sit, rest = single_motions([take], idle=["rest"])
    assert [span(walk), span(sit), span(rest)] == [(0, 1.2), (1, 2.3), (2, 4)]
    assert (sit.label, sit.events, sit.columns) == ("sit", (Event(0.2, 1, "sit"),), take.columns)
    assert walk.events == events[:1]
    assert span(single_motions([take])[1]) == (1, 2)


def test_takes_without_events():
    takes = [Example(clock(1), "a"), Example(clock(1), "b", ()), Example(clock(1), None, ())]
    assert [(e.label, len(e.clip)) for e in single_motions(takes)] == [("a", 10), ("b", 10)]
    with pytest.raises(DataError, match="only the order"):
        single_motions([Example(clock(1), order=("a", "b"))])
    with pytest.raises(DataError, match="no label"):
        single_motions([Example(clock(1))])


def test_splicing_keeps_exact_events_and_shared_columns():
    take = splice(
        [
            Example(clock(1), "a", columns={"person": "p1", "path": "1"}),
            Example(clock(2), "background", (), columns={"person": "p1", "path": "2"}),
            Example(clock(2), "b", (Event(0.55, 1.5, "b"),), columns={"person": "p1"}),
        ]
    )
    assert take.events == (Event(0, 1, "a"), Event(3.55, 4.5, "b"))
    assert (len(take.clip), take.order, take.columns) == (50, ("a", "b"), {"person": "p1"})
    unordered = splice([Example(clock(1), "a"), Example(clock(1), order=("b", "c"))])
    assert (unordered.events, unordered.order) == (None, ("a", "b", "c"))
    with pytest.raises(DataError, match="time scale"):
        splice([Example(clock(1, None), "a")])


@pytest.mark.parametrize("legal", [True, False])
def test_spliced_takes_obey_or_break_the_grammar(legal):
    grammar = Grammar.load("paper")
    examples = [
        Example(clock(1), label, columns={"person": person})
        for label in grammar.actions
        for person in ("p1", "p2")
    ]
    takes = splice_takes(examples, 40, np.random.default_rng(0), grammar, legal)
    assert {len(grammar.check(take.order)) for take in takes} == {0 if legal else 1}
    assert {len(take.events) for take in takes} == {2, 3}
    assert {take.columns["person"] for take in takes} == {"p1", "p2"}


def test_an_impossible_order_is_refused():
    examples = [Example(clock(1), "walk"), Example(clock(1), "run")]
    with pytest.raises(DataError, match="no illegal order"):
        splice_takes(examples, 1, np.random.default_rng(0), Grammar.load("paper"), legal=False)
