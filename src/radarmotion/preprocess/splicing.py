"""Long takes with exactly known events, joined from short ones."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from radarmotion.core.annotations import SITTING_COLUMNS, is_idle
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip, Example, require_time_scale
from radarmotion.core.timeline import IDLE, Event
from radarmotion.events.grammar import Grammar
from radarmotion.preprocess.segments import single_motions

PAUSE_SHARE = 0.5
"""Of the joints, where there are examples of idle time to put in them."""
MIN_MOTIONS, MAX_MOTIONS = 2, 3
MAX_ATTEMPTS = 500

T = TypeVar("T")


def splice(examples: Sequence[Example]) -> Example:
    """The examples end to end. One with only a label is an event from its start to its end."""
    if not examples:
        raise DataError("Expected at least one example to splice, but found none.")
    steps_s = {example.clip.step_s for example in examples}
    step_s = require_time_scale(steps_s.pop() if len(steps_s) == 1 else None, "Splicing needs")
    events, steps = [], 0
    for example in examples:
        offset_s, steps = steps * step_s, steps + len(example.clip)
        events += [
            replace(e, start_s=round(offset_s + e.start_s, 9), end_s=round(offset_s + e.end_s, 9))
            for e in _events(example)
        ]
    is_timed = all(e.events is not None or (e.label and not e.order) for e in examples)
    shared = set.intersection(*(set(example.columns.items()) for example in examples))
    return Example(
        Clip.join([example.clip for example in examples]),
        events=tuple(events) if is_timed else None,
        order=tuple(name for example in examples for name in _order(example)),
        columns={name: text for name, text in sorted(shared) if name != "label"},
    )


def splice_takes(
    examples: Sequence[Example],
    count: int,
    rng: np.random.Generator,
    grammar: Grammar | None = None,
    legal: bool = True,
) -> list[Example]:
    """Takes of a few motions, each by one person where that is possible.

    With a grammar, their order obeys it, or with `legal=False` breaks it exactly once.
    """
    by_label: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        for motion in single_motions([example]) if len(_order(example)) > 1 else [example]:
            by_label[(*_order(motion), IDLE)[0]].append(motion)
    pauses = by_label.pop(IDLE, [])
    if not by_label:
        raise DataError("Expected labelled motions to splice, but found none.")
    if not legal and grammar is None:
        raise DataError("An illegal take needs a grammar to break. Give one with `grammar=`.")
    takes = []
    for _ in range(count):
        length = int(rng.integers(MIN_MOTIONS, MAX_MOTIONS + 1))
        first, *rest = _draw_order(sorted(by_label), length, rng, grammar, legal)
        parts = [_pick(by_label[first], rng)]
        for label in rest:
            if pauses and rng.random() < PAUSE_SHARE:
                parts.append(_pick(_most_like(parts[0], pauses), rng))
            parts.append(_pick(_most_like(parts[0], by_label[label]), rng))
        takes.append(splice(parts))
    return takes


def _events(example: Example) -> Sequence[Event]:
    return example.events or [Event(0.0, example.clip.duration_s, name) for name in _order(example)]


def _order(example: Example) -> Sequence[str]:
    """Its labels but for idle ones. Unknown motion stays, or its time would count as idle."""
    return [] if example.events == () else [name for name in example.labels if not is_idle(name)]


def _draw_order(
    labels: list[str], length: int, rng: np.random.Generator, grammar: Grammar | None, legal: bool
) -> list[str]:
    for _ in range(MAX_ATTEMPTS):
        broken_at = length if legal else int(rng.integers(1, length))
        order: list[str] = []
        for position in range(length):
            faults = int(position >= broken_at)
            fits = [n for n in labels if not grammar or len(grammar.check([*order, n])) == faults]
            if not fits:
                break
            # A motion twice running would read as one long event.
            order.append(_pick([name for name in fits if [name] != order[-1:]] or fits, rng))
        if len(order) == length and (legal or broken_at < length):
            return order
    raise DataError(
        f"The grammar allows no {'legal' if legal else 'illegal'} order of {length} actions "
        f"among {', '.join(labels)}. Add examples of its other actions, or change it."
    )


def _most_like(first: Example, candidates: list[Example]) -> list[Example]:
    for name in SITTING_COLUMNS:
        if wanted := first.columns.get(name):
            candidates = [c for c in candidates if c.columns.get(name) == wanted] or candidates
    return candidates


def _pick(items: Sequence[T], rng: np.random.Generator) -> T:
    return items[int(rng.integers(len(items)))]
