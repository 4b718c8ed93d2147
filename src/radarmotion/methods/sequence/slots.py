"""The paper's labels for slots of time, its three-slot filter and the rule that merges strategies.

Symbols are numbers: the classes, then `transition`, `begin` and `end`.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.timeline import Event

TRANSITION, BEGIN, END = range(3)
"""Added to the number of classes."""
MAX_ERROR_SLOTS = 3


def slot_symbols(
    events: Iterable[Event], classes: Sequence[str], slot_s: float, slots: int
) -> NDArray[np.int64]:
    """What happens in the middle of each slot."""
    idle = len(classes)
    symbols = np.full(slots, idle + TRANSITION, np.int64)
    middles_s = (np.arange(slots) + 0.5) * slot_s
    for event in events:
        if event.label in classes:
            is_inside = (event.start_s <= middles_s) & (middles_s < event.end_s)
            symbols[is_inside] = classes.index(event.label)
    active = np.flatnonzero(symbols < idle)
    symbols[: active[0] if len(active) else slots] = idle + BEGIN
    if len(active):
        symbols[active[-1] + 1 : active[-1] + 2] = idle + END
    return symbols


def order_of(symbols: Iterable[int], idle: int) -> list[int]:
    """The action of each run of slots."""
    return [int(symbol) for symbol, _ in groupby(symbols) if symbol < idle]


def merge_strategies(
    slots: Sequence[int], order: Sequence[int], short_actions: Collection[int], idle: int
) -> list[int]:
    """Strategy 2's `slots` (an action or `idle` each) without its brief runs.

    A brief run of a short action stays if strategy 1's `order` holds that action more often than
    the longer runs do. Any other disagreement goes to strategy 2.
    """
    slots = list(slots)
    while True:
        runs = [(action, len(list(run))) for action, run in groupby(slots)]
        errors = _errors(runs, order, short_actions, idle)
        if not errors:
            return slots
        # The briefest goes first: that may heal the run that it had cut into brief pieces.
        index = min(errors, key=lambda i: (runs[i][1], _filling(runs, i, idle) == idle))
        start, length = sum(length for _, length in runs[:index]), runs[index][1]
        slots[start : start + length] = [_filling(runs, index, idle)] * length


def _errors(
    runs: list[tuple[int, int]], order: Sequence[int], short_actions: Collection[int], idle: int
) -> list[int]:
    unclaimed, errors = Counter(order), []
    for index in sorted(range(len(runs)), key=lambda i: -runs[i][1]):
        action, length = runs[index]
        is_confirmed = action in short_actions and unclaimed[action] > 0
        unclaimed[action] -= 1
        if action != idle and length <= MAX_ERROR_SLOTS and not is_confirmed:
            errors.append(index)
    return errors


def _filling(runs: list[tuple[int, int]], index: int, idle: int) -> int:
    """What replaces a run: the action that it interrupts, or else idle time."""
    is_inside = 0 < index < len(runs) - 1 and runs[index - 1][0] == runs[index + 1][0]
    return runs[index - 1][0] if is_inside else idle
