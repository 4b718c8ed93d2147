"""Training windows for the sequence methods: takes as recorded or spliced, augmented and placed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from radarmotion.core.annotations import is_unknown
from radarmotion.core.examples import Clip, Example
from radarmotion.model.windows import silence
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
        return Example(example.clip, order=tuple(a for a in example.order if not is_unknown(a)))
    return Example(example.clip, events=with_events(example).events)


def padded_crop(take: Example, start: int, stop: int) -> Example:
    """Steps of a take with their events, less slivers of them. Beyond its ends lies silence."""
    clip, step_s = take.clip, take.clip.nominal_step_s
    before, after = max(-start, 0), max(stop - len(clip), 0)
    if before or after:
        clip = Clip.join([silence(clip, before), clip, silence(clip, after)])
    lead_s = before * step_s
    moved = take.events and tuple(
        replace(e, start_s=e.start_s + lead_s, end_s=e.end_s + lead_s) for e in take.events
    )
    padded = replace(take, clip=clip, events=moved)
    part = padded.crop((start + before) * step_s, (stop + before) * step_s)
    events = part.events and tuple(e for e in part.events if e.duration_s > step_s / 2)
    return replace(part, events=events)


class WindowSampler:
    """Draws batches of `size` windows of `window` steps. A take that has only an order is never
    cut, so a batch that holds a long one is longer, by a multiple of `unit` steps.

    Splices follow no grammar: a network that had learnt one would hide illegal takes.
    """

    def __init__(self, takes: Sequence[Example], window: int, unit: int, size: int) -> None:
        self._takes, self._window, self._unit, self._size = takes, window, unit, size
        self._step_s = takes[0].clip.nominal_step_s
        weights = np.array([max(len(take.clip), window) for take in takes])
        self._probabilities = weights / weights.sum()
        self._spans = [span for take in takes if take.clip.step_s for span in self._spans_of(take)]

    def draw(self, rng: np.random.Generator) -> list[Example]:
        takes = [augment(self._take(rng), rng, keep_length=False) for _ in range(self._size)]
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

    def _take(self, rng: np.random.Generator) -> Example:
        if self._spans and rng.random() < SPLICED_SHARE:
            return self._spliced(rng)
        take = self._takes[rng.choice(len(self._takes), p=self._probabilities)]
        spare = len(take.clip) - 2 * self._window
        if spare > 0 and take.events is not None:
            start = int(rng.integers(spare + 1))
            return padded_crop(take, start, start + 2 * self._window)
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
        return padded_crop(take, max(start - margins[0], before), min(stop + margins[1], after))

    def _place(self, take: Example, steps: int, rng: np.random.Generator) -> Example:
        first, last = sorted((0, len(take.clip) - steps))
        if take.events is not None and rng.random() > UNCUT_SHARE:
            first, last = first - steps // 4, last + steps // 4
        start = int(rng.integers(first, last + 1))
        return padded_crop(take, start, start + steps)
