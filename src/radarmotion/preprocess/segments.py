"""Cutting takes into one labelled clip for each motion."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate

from radarmotion.core.annotations import is_idle
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Example, require_time_scale
from radarmotion.core.timeline import Event

CONTEXT_S = 0.3


def single_motions(examples: Iterable[Example], idle: Collection[str] = ()) -> list[Example]:
    """One example for each event, with a little of the idle time on either side.

    A take with a label but no events stays whole. Events with an `idle` label become clips like
    any other, and also count as idle time for their neighbours.
    """
    return [motion for example in examples for motion in _motions(example, idle)]


def _motions(example: Example, idle: Collection[str]) -> Iterator[Example]:
    name = example.columns.get("path", "A take")
    if example.events:
        yield from _cut(example, sorted(example.events), idle)
    elif example.order and len(set(example.order)) > 1:
        raise DataError(
            f"{name} gives only the order of its actions, so it cannot be cut into single motions. "
            "Give start_s and end_s, or use a method that learns from order (transformer-ctc)."
        )
    elif example.labels:
        yield replace(example, label=example.labels[0])
    elif example.events is None:
        raise DataError(
            f"{name} has no label. Put it in a folder named "
            "after its class, or give it a label or events in the index."
        )


def _cut(example: Example, events: list[Event], idle: Collection[str]) -> Iterator[Example]:
    require_time_scale(example.clip.step_s)
    starts_s = [math.inf if is_idle(event.label, idle) else event.start_s for event in events]
    next_starts_s = list(accumulate(reversed(starts_s[1:]), min, initial=math.inf))
    busy_until_s = 0.0
    for event, next_start_s in zip(events, reversed(next_starts_s), strict=True):
        from_s = min(event.start_s, max(event.start_s - CONTEXT_S, busy_until_s))
        to_s = max(event.end_s, min(event.end_s + CONTEXT_S, next_start_s))
        cut = replace(example, events=(event,)).crop(from_s, to_s)
        # An event that is shorter than the rounding to steps fills its clip.
        (inside,) = cut.events or [replace(event, start_s=0.0, end_s=cut.clip.duration_s)]
        inside = replace(inside, start_s=round(inside.start_s, 9), end_s=round(inside.end_s, 9))
        yield replace(cut, label=event.label, events=(inside,), order=(event.label,))
        busy_until_s = (
            busy_until_s if is_idle(event.label, idle) else max(busy_until_s, event.end_s)
        )
