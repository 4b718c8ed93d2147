import jiwer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.identification import IdentificationErrorRate
from pytest import approx

from radarmotion.core.timeline import Event
from radarmotion.events.metrics import Tally, compare, edit_distance, merge_equal_neighbours

ORDERS = st.lists(st.sampled_from(["walk", "run", "jump"]), min_size=1, max_size=12)


def random_events(rng):
    times_s = np.sort(rng.uniform(0, 60, 24)).reshape(-1, 2)
    return [Event(start_s, end_s, str(rng.choice(["a", "b"]))) for start_s, end_s in times_s]


def annotation(events):
    result = Annotation()
    for event in events:
        result[Segment(event.start_s, event.end_s)] = event.label
    return result


@given(ORDERS, ORDERS)
def test_edits_agree_with_jiwer(truth, found):
    words = jiwer.process_words(" ".join(truth), " ".join(found))
    assert edit_distance(truth, found) == words.substitutions + words.deletions + words.insertions


@pytest.mark.parametrize("seed", range(5))
def test_frame_accuracy_and_hits_agree_with_pyannote(seed):
    rng = np.random.default_rng(seed)
    truth, found = random_events(rng), random_events(rng)
    tally = compare(truth, found, 60)
    theirs, ours = annotation(truth), annotation(found)
    times = IdentificationErrorRate()(theirs, ours, uem=Timeline([Segment(0, 60)]), detailed=True)
    wrong_s = times["confusion"] + times["missed detection"] + times["false alarm"]
    assert tally.frame_accuracy == approx(1 - wrong_s / 60)
    touching = [(a, b) for (a, _), (b, _) in theirs.co_iter(ours) if theirs[a] == ours[b]]
    assert tally.hits(0.5) == sum((a & b).duration >= (a | b).duration / 2 for a, b in touching)
    assert tally.false_events == len(found) - len({b for _, b in touching})


def test_a_worked_example():
    truth = [Event(0, 4, "walk"), Event(5, 6, "squat"), Event(7, 9, "run")]
    found = [
        Event(0, 3, "walk"),
        Event(3.5, 4, "walk"),
        Event(5.6, 6.2, "squat"),
        Event(7, 9, "jump"),
        Event(9, 10, "unknown"),
    ]
    assert compare(truth, found, 10).to_json() == approx(
        {
            "frame_accuracy": 1 - (0.5 + 0.6 + 0.2 + 2) / 10,
            "f1_10": 4 / 7,
            "f1_25": 4 / 7,
            "f1_50": 2 / 7,
            "edit": 1 - 2 / 4,
            "boundary_error_s": (0.5 + 0.4) / 2,
            "false_events_per_hour": 360,
        }
    )


def test_takes_add_up_by_their_counts():
    events = [Event(0, 1, "a"), Event(2, 3, "b"), Event(4, 5, "a")]
    total = sum([compare(events, events, 30), compare(events[:1], [], 10)], Tally())
    assert (total.hits(), total.found_events, total.true_events, total.edit) == (3, 3, 4, 0.75)
    assert total.frame_accuracy == approx(39 / 40)


def test_an_empty_take_with_nothing_found_is_right():
    tally = compare([], [], 10)
    assert (tally.frame_accuracy, tally.f1(), tally.boundary_error_s) == (1, 1, None)


def test_either_of_two_simultaneous_labels_is_right():
    truth = [Event(0, 4, "walk"), Event(1, 2, "wave")]
    assert compare(truth, [Event(0, 4, "walk")], 5).frame_accuracy == 1


def test_equal_neighbours_merge():
    events = [Event(0, 1, "a"), Event(1, 2, "unknown"), Event(2, 3, "a"), Event(4, 5, "b")]
    assert merge_equal_neighbours(events) == [Event(0, 3, "a"), Event(4, 5, "b")]
