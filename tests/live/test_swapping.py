"""A newly taught model takes over a stream, whenever it comes."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest

from radarmotion import Clip, Event, Grammar
from radarmotion.core.maps import Kind
from radarmotion.devices.replay import Replay
from radarmotion.live.watch import Watcher
from radarmotion.model.swapping import SwappingDetector
from tests.live.rig import recognizer

STEP_S = 0.1


class Runs:
    """A detector that reports each run of ones `lag` steps after it ends, and `late` too long."""

    def __init__(self, lag, late=0):
        self.lag, self.late, self.steps, self.start, self.due = lag, late, 0, None, {}

    @property
    def current(self):
        return (None, 0.0) if self.start is None else ("run", 1.0)

    def push(self, clip):
        events = []
        for value in clip.levels[Kind.MICRO_DOPPLER]:
            if value and self.start is None:
                self.start = self.steps
            elif not value and self.start is not None:
                event = Event(self.start * STEP_S, (self.steps + self.late) * STEP_S, "run")
                self.due[self.steps + self.lag], self.start = event, None
            events += [self.due.pop(self.steps)] if self.steps in self.due else []
            self.steps += 1
        return events


def events_with_a_swap(runs, at, old, new):
    values, model, events = np.zeros(runs[-1][1] + 30), SimpleNamespace(examples=old), []
    for start, stop in runs:
        values[start:stop] = 1
    detector = SwappingDetector(lambda: model, lambda _: model.examples and Runs(*model.examples))
    for step in range(len(values)):
        model.examples = new if step >= at else old
        events += detector.push(Clip({Kind.MICRO_DOPPLER: values[step : step + 1]}, STEP_S))
    return [(event.start_s / STEP_S, event.end_s / STEP_S) for event in events]


@pytest.mark.parametrize(("old", "new"), [((4,), (15, 3)), ((15,), (4, -3)), ((29,), (29,))])
def test_each_motion_is_reported_once_and_whole_whenever_the_swap_comes(old, new):
    runs = [(10, 20), (24, 34), (50, 260), (270, 280)]  # One is longer than what is replayed.
    for at in range(0, 310, 3):
        np.testing.assert_allclose(events_with_a_swap(runs, at, old, new), runs, atol=3.01)


def test_a_first_class_finds_the_motion_under_way_but_none_that_is_long_past():
    found = events_with_a_swap([(10, 20), (60, 80)], 70, None, (4,))
    np.testing.assert_allclose(found, [(60, 80)])


def test_teaching_in_mid_motion_changes_no_event_and_leaves_no_hole(take):
    def watched(swaps, **options):
        device = Replay([take], speed=1000)
        watcher = Watcher(recognizer(), device, seconds=take.duration_s, with_steps=True, **options)
        events, steps = [], 0
        for message in watcher.messages():
            if message.type == "event":
                events.append((message.label, message.start_s, message.end_s))
            elif message.type == "steps":
                assert message.origin_s == 0
                steps += len(message.update.clip)
                while swaps and message.time_s > swaps[0][0]:
                    watcher.recognizer = swaps.pop(0)[1]
        return events, steps

    events, steps = watched([])
    moments_s = [t for _, start_s, end_s in events for t in ((start_s + end_s) / 2, end_s + 0.3)]
    assert len(events) >= 2
    assert watched([(t, copy.deepcopy(recognizer())) for t in sorted(moments_s)]) == (events, steps)
    renamed, (first, start_s, end_s) = copy.deepcopy(recognizer()), events[0]
    renamed.rename(first, "other")
    naming_it = {"thresholds": {first: 0.0}, "grammar": Grammar(f"{first} -> {events[1][0]}")}
    changed, _ = watched([((start_s + end_s) / 2, renamed)], **naming_it)
    assert [label for label, *_ in changed] == ["other", *(label for label, *_ in events[1:])]
    assert changed[0][1] == pytest.approx(start_s, abs=0.4)
