"""Cutting takes into one labelled clip for each motion."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Example
from radarmotion.core.timeline import IDLE, Event

CONTEXT_S = 0.3


def single_motions(examples: Iterable[Example], idle: Collection[str] = ()) -> list[Example]:
    """One example for each event, with a little of the idle time on either side.

    A take with a label but no events stays whole. Events with an `idle` label become clips like
    any other, and also count as idle time for their neighbours.
    """
    return [motion for example in examples for motion in _motions(example, {*idle, IDLE})]


def _motions(example: Example, idle: Collection[str]) -> Iterator[Example]:
    if example.events:
        yield from _cut(example, sorted(example.events), idle)
    elif example.order and len(set(example.order)) > 1:
        raise DataError(
            f"{example.columns.get('path', 'A take')} gives only the order of its actions, so it "
            "cannot be cut into single motions. Give start_s and end_s, or use a method that "
            "learns from order, such as transformer-ctc."
        )
    elif label := example.order[0] if example.order else example.label:
        yield replace(example, label=label)
    elif example.events is None:
        raise DataError(
            f"{example.columns.get('path', 'A take')} has no label. Put it in a folder named "
            "after its class, or give it a label or events in the index."
        )


def _cut(example: Example, events: list[Event], idle: Collection[str]) -> Iterator[Example]:
    step_s, steps = example.clip.step_s, len(example.clip)
    if step_s is None:
        raise DataError("Events need a time scale. Give time_step_s or duration_s in axes.json.")
    next_starts_s, next_start_s = [], math.inf
    for event in reversed(events):
        next_starts_s.append(next_start_s)
        next_start_s = next_start_s if event.label in idle else event.start_s
    busy_until_s = 0.0
    for event, next_start_s in zip(events, reversed(next_starts_s), strict=True):
        from_s = min(event.start_s, max(event.start_s - CONTEXT_S, busy_until_s))
        to_s = max(event.end_s, min(event.end_s + CONTEXT_S, next_start_s))
        start = min(max(round(from_s / step_s), 0), steps - 1)
        stop = min(max(round(to_s / step_s), start + 1), steps)
        start_s = max(event.start_s - start * step_s, 0.0)
        end_s = min(event.end_s, stop * step_s) - start * step_s
        if end_s <= start_s:  # Shorter than the rounding to steps.
            start_s, end_s = 0.0, (stop - start) * step_s
        inside = replace(event, start_s=round(start_s, 9), end_s=round(end_s, 9))
        clip = example.clip[start:stop]
        yield Example(clip, event.label, (inside,), (event.label,), example.columns)
        busy_until_s = busy_until_s if event.label in idle else max(busy_until_s, event.end_s)
