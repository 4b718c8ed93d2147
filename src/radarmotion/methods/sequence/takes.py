"""Training windows for the sequence methods: takes as recorded or spliced, varied and placed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from radarmotion.core.examples import Clip, Example
from radarmotion.core.timeline import UNKNOWN
from radarmotion.preprocess.activity import with_events
from radarmotion.preprocess.augment import augment
from radarmotion.preprocess.splicing import splice

SPLICED_SHARE = 0.5
MAX_PIECES = 4
UNCUT_SHARE = 0.6
"""The other windows fall anywhere, and may cut an action, as those along a recording do."""


def as_take(example: Example) -> Example:
    """The example with `events` if its times can be had, and else with only an `order`."""
    if example.events is None and example.order is not None and len(example.order) <= 1:
        label = next(iter(example.order), None)
        example = replace(example, label=label, events=None if label else ())
    if example.events is None and example.order is not None:
        return Example(example.clip, order=tuple(a for a in example.order if a != UNKNOWN))
    return Example(example.clip, events=with_events(example).events)


def excerpt(take: Example, start: int, stop: int) -> Example:
    """Steps of a take with their events. Beyond its ends lies silence."""
    step_s = take.clip.nominal_step_s
    levels = {}
    for kind, data in take.clip.levels.items():
        levels[kind] = np.zeros((stop - start, *data.shape[1:]), np.float32)
        inside = data[max(start, 0) : max(stop, 0)]
        levels[kind][max(-start, 0) :][: len(inside)] = inside
    start_s, stop_s = start * step_s, stop * step_s
    events = take.events and tuple(
        replace(e, start_s=max(e.start_s - start_s, 0.0), end_s=min(e.end_s, stop_s) - start_s)
        for e in take.events
        if e.end_s > start_s + step_s / 2 and e.start_s < stop_s - step_s / 2
    )
    return replace(take, clip=Clip(levels, take.clip.step_s), events=events)


class TakeSampler:
    """Draws windows of `window` steps. A take that has only an order is never cut, so a batch
    that holds a long one is longer, by a multiple of `unit` steps.

    Splices follow no grammar: a network that had learnt one would hide illegal takes.
    """

    def __init__(self, takes: Sequence[Example], window: int, unit: int) -> None:
        self._takes, self._window, self._unit = takes, window, unit
        self._step_s = takes[0].clip.nominal_step_s
        weights = np.array([max(len(take.clip), window) for take in takes])
        self._chances = weights / weights.sum()
        self._spans = [span for take in takes if take.clip.step_s for span in self._spans_of(take)]

    def batch(self, rng: np.random.Generator, size: int) -> list[Example]:
        takes = [augment(self._draw(rng), rng, keep_length=False) for _ in range(size)]
        longest = max((len(take.clip) for take in takes if take.events is None), default=0)
        steps = max(self._window, longest + -longest % self._unit)
        return [self._place(take, steps, rng) for take in takes]

    def _spans_of(self, take: Example) -> list[tuple[Example, int, int, int, int]]:
        """For each piece to splice: its take, and the steps where the idle time before it starts,
        where it starts, where it stops, and where the idle time after it stops."""
        if take.events is None:
            steps = len(take.clip)
            return [(take, 0, 0, steps, steps)] if steps < self._window else []
        times_s = [time_s for event in take.events for time_s in (event.start_s, event.end_s)]
        edges = [0, *(round(time_s / self._step_s) for time_s in times_s), len(take.clip)]
        return [
            (take, min(before, start), start, stop, max(stop, after))
            for before, start, stop, after in (edges[i : i + 4] for i in range(0, len(times_s), 2))
            if start < stop
        ]

    def _draw(self, rng: np.random.Generator) -> Example:
        if self._spans and rng.random() < SPLICED_SHARE:
            return self._spliced(rng)
        take = self._takes[rng.choice(len(self._takes), p=self._chances)]
        spare = len(take.clip) - 2 * self._window
        if spare > 0 and take.events is not None:
            start = int(rng.integers(spare + 1))
            return excerpt(take, start, start + 2 * self._window)
        return take

    def _spliced(self, rng: np.random.Generator) -> Example:
        pieces = [self._piece(rng)]
        for _ in range(rng.integers(1, MAX_PIECES)):
            piece = self._piece(rng)
            is_timed = piece.events is not None
            fits = is_timed or sum(len(p.clip) for p in (*pieces, piece)) <= self._window
            if fits and is_timed == (pieces[0].events is not None):
                pieces.append(piece)
        return splice(pieces)

    def _piece(self, rng: np.random.Generator) -> Example:
        """An action with a random margin, so that seams fall anywhere around it."""
        take, before, start, stop, after = self._spans[rng.integers(len(self._spans))]
        if stop - start > self._window:
            before = start = int(rng.integers(start, stop - self._window + 1))
            after = stop = start + self._window
        margins = (self._window * 0.1 * rng.random(2) ** 2).astype(int)
        return excerpt(take, max(start - margins[0], before), min(stop + margins[1], after))

    def _place(self, take: Example, steps: int, rng: np.random.Generator) -> Example:
        first, last = sorted((0, len(take.clip) - steps))
        if take.events is not None and rng.random() > UNCUT_SHARE:
            first, last = first - steps // 4, last + steps // 4
        start = int(rng.integers(first, last + 1))
        return excerpt(take, start, start + steps)
