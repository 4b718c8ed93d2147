"""The stretches of a stream that may be events, each scored as a clip would be."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.annotations import is_idle
from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats
from radarmotion.core.numerics import expit
from radarmotion.core.timeline import UNKNOWN
from radarmotion.events.partition import Reading
from radarmotion.events.segmental import Proposals, Timing
from radarmotion.methods.default.extractor import Described, FeatureExtractor, Rows, RowStream
from radarmotion.methods.default.head import Head, Verdicts
from radarmotion.methods.default.layers import LAG_ROWS, STRIDE
from radarmotion.methods.default.support_set import PART_SHARE

Indices = NDArray[np.intp]

LENGTH_RATIO = 1.55
"""Between one length of stretch and the next."""
LONGEST_S = (5.0, 15.0)
"""The longest stretch follows the examples, within these bounds."""
CUTS_IN_AN_EVENT = 5
MAX_HOP_S = 0.3
MIN_ACTIVITY = 0.55
"""For a stretch to begin or end at a row, as a share of the faintest class's activity."""
ROW_BATCH_SIZE = 48
UNBROKEN_OPENING, SUSTAINED_OPENING = 0.85, 0.3
"""The least `opening` of a stretch that goes on from the last: of any class, and if sustained."""


class Gains(NamedTuple):
    """What each row of activity gains in a stretch, or costs. Being of the class gains 1."""

    step: float
    """For its moments being of the class."""
    whole: float
    """For the stretch being one whole motion."""
    unknown: float
    """For its being of no class."""
    idle: float
    """For its being of an idle class."""
    lull_cost: float
    """Of a row in which nothing moves."""
    event_cost: float
    """As a share of the activity in a usual event."""
    odd_cost: float
    """Of a row, for each squared spread by which the duration is off."""


GAINS = Gains(
    step=0.63, whole=0.58, unknown=0.95, idle=0.54, lull_cost=0.78, event_cost=0.04, odd_cost=0.14
)
"""`scripts/fit_score.py` fits them."""


class Candidates(NamedTuple):
    """Arrays with an entry for each of some stretches."""

    spans: Indices
    """In hops."""
    mass: Floats
    """The sum of its activity."""
    first_row: Indices
    anchors: Floats
    """From `first_row`, so that they stay exact after months."""
    wholeness: Floats
    fits: Floats
    cues: Floats
    evidence: Floats
    """For each class, the mean of its moments' evidence."""
    opening: Floats
    """Its energy where it begins, as a share of its mean."""


class StretchStream:
    """A `ProposalStream`. Silence is taken to lie before and after the recording."""

    def __init__(
        self,
        extractor: FeatureExtractor,
        head: Head,
        classes: Sequence[str],
        input_step_s: float,
        idle: Collection[str],
    ) -> None:
        self._extractor, self._head = extractor, head
        self._labels = np.array([*classes, UNKNOWN], object)
        self._stream, self._input_step_s = RowStream(extractor), input_step_s
        shapes, row_s = head.shapes, STRIDE * input_step_s
        self._is_idle = np.array([is_idle(label, idle) for label in classes])
        reported = ~self._is_idle | self._is_idle.all()
        mean, spread = shapes.log_rows[reported].T
        hop = min(np.exp(mean.min()) / CUTS_IN_AN_EVENT, MAX_HOP_S / row_s)
        self._hop = max(round(hop), 1)
        longest = np.clip(np.exp(mean + 1.7 * spread).max(), *np.divide(LONGEST_S, row_s))
        shortest = min(np.exp(mean - 3 * spread).min(), longest / 4)
        lengths = np.exp(np.arange(np.log(longest), np.log(shortest), -np.log(LENGTH_RATIO)))
        self._lengths = np.unique(np.ceil(lengths / self._hop).astype(int))
        gaps = np.diff(self._lengths, prepend=self._lengths[0] - 1)[:, None]
        self._rungs = self._lengths[:, None] - np.minimum(np.arange(gaps.max()), gaps - 1)
        moment = round(PART_SHARE * np.exp(np.median(mean)) / self._hop)
        self._moment = np.clip(moment, 1, self._lengths[-1])
        self._evidence = np.empty((0, len(classes)), np.float32)
        self._least_activity = MIN_ACTIVITY * min((shapes.mass[reported] / np.exp(mean)).min(), 1)
        self._usual_mass = float(min(np.median(shapes.mass[reported]), longest))
        self.timing = Timing(
            step_s=self._hop * row_s,
            longest_s=self._lengths[-1] * self._hop * row_s,
            longest_lull_s=float(shapes.lull.max()) * row_s,
            usual_gain=self._usual_mass,
        )
        self._held: Clip | None = None
        self._rows: Rows | None = None
        self._first = self._hops = 0
        """In hops: where the rows begin, and how far stretches have been proposed."""

    def push(self, block: Clip) -> Iterator[Proposals]:
        if not len(block):
            return
        steps = block if self._held is None else Clip.join([self._held, block])
        whole = len(steps) - len(steps) % STRIDE
        self._held = steps[whole:]
        if whole:
            fresh = self._stream.push(steps[:whole])
            self._rows = fresh if self._rows is None else self._rows + fresh
        while self._rows and (ready := self._ready(self._rows)) > self._hops:
            yield from self._propose(self._rows, ready)
            done = max(self._hops - self._lengths[-1], self._first)
            self._rows, self._first = self._rows[(done - self._first) * self._hop :], done

    def flush(self) -> Iterator[Proposals]:
        if self._held is not None:
            yield from self.push(self._stream.closing(self._held, self._hop - 1))

    def _ready(self, rows: Rows) -> int:
        whole = self._first + (len(rows) - LAG_ROWS) // self._hop
        return min(whole, self._hops + ROW_BATCH_SIZE // self._hop)

    def _propose(self, rows: Rows, ready: int) -> list[Proposals]:
        """Stretches begin and end where something moves, so a still room costs nothing."""
        count, first_new = ready - self._first, self._hops - self._first
        cells = slice(1, 1 + count * self._hop)
        mass, energy = (
            own[cells].reshape(count, -1).sum(1) for own in (rows.activity, rows.energy)
        )
        is_moving = mass > self._least_activity * self._hop
        found = [Proposals([], bool(each)) for each in is_moving[first_new:]]
        self._evidence = np.pad(self._evidence, ((0, len(found)), (0, 0)))[-count:]
        if len(stops := first_new + 1 + np.flatnonzero(is_moving[first_new:])):
            spans = self._spans(stops, is_moving, mass * energy)
            moments = np.stack([(stops - self._moment).clip(0), stops], axis=1)
            described = self._extractor.describe(rows, np.vstack([moments, spans]) * self._hop)
            assert self._head.steps
            fits = self._head.steps(described.features[: len(stops)])
            self._evidence[stops - 1] = fits.clip(0, 1) * mass[stops - 1, None]
            measured = self._measure(spans, described.take(slice(len(stops), None)), mass, energy)
            for each in self._read(measured):
                found[each.stop - self._hops - 1].stretches.append(each)
        self._hops = ready
        return found

    def _spans(self, stops: Indices, is_moving: NDArray[np.bool_], loudness: Floats) -> Indices:
        """For each stop and each rung of length, a start at the quietest moment that it allows."""
        starts = (stops[:, None, None] - self._rungs).clip(0)
        quietest = np.take_along_axis(starts, loudness[starts].argmin(2, keepdims=True), 2)[..., 0]
        moving = np.flatnonzero(is_moving)
        starts = moving[moving.searchsorted(quietest)]
        is_new = np.diff(starts, prepend=len(is_moving)) != 0
        return np.stack([starts[is_new], np.repeat(stops, is_new.sum(1))], axis=1)

    def _measure(
        self, spans: Indices, described: Described, mass: Floats, energy: Floats
    ) -> Candidates:
        def totals(values: Floats, starts: Indices) -> Floats:
            sums = np.concatenate([np.zeros_like(values[:1]), values]).cumsum(0, dtype=float)
            return (sums[stops] - sums[starts]).astype(np.float32)

        starts, stops = spans.T
        # A moment's evidence is that of a window which ends there.
        later = np.minimum(starts + self._moment // 2, stops - 1)
        before = np.minimum(energy[starts], energy[(starts - 1).clip(0)])
        return Candidates(
            spans + self._first,
            totals(mass, starts),
            np.full(len(spans), self._first * self._hop),
            described.anchors,
            described.wholeness,
            *self._head.cues(described),
            totals(self._evidence, later) / totals(mass, later)[:, None],
            before * (stops - starts) / totals(energy, starts),
        )

    def _read(self, found: Candidates) -> Iterator[Reading]:
        for gains, columns in self.readings(found, Verdicts.of(found.fits, found.cues), GAINS):
            yield from map(Reading, *(column[gains > 0].tolist() for column in columns))

    def readings(
        self, found: Candidates, verdicts: Verdicts, gain: Gains
    ) -> Iterator[tuple[Floats, Sequence[NDArray]]]:
        """Each stretch as its best class, as the next best for a grammar's sake, and as unknown.

        For each of these: what the stretches gain, and an array for each field of a `Reading`.
        """
        shapes, anchors, longest = self._head.shapes, found.anchors, self._lengths[-1] * self._hop
        probabilities, whole = verdicts.probabilities, expit(found.wholeness)
        idle_rows = np.diff(found.spans)[:, 0] * self._hop - found.mass
        each, readings = np.arange(len(anchors)), []
        for column in np.argsort(-probabilities, axis=1).T[:2]:
            score, is_sustained = probabilities[each, column], shapes.is_sustained[column]
            rate = score + gain.step * found.evidence[each, column]
            rate -= gain.odd_cost * shapes.oddness(anchors, column, longest).clip(0, 4) ** 2
            rate = np.where(self._is_idle[column], gain.idle * score, rate)
            rate += gain.whole * whole
            goes_on = found.opening > np.where(is_sustained, SUSTAINED_OPENING, UNBROKEN_OPENING)
            readings.append((column, rate, score, shapes.bounds(anchors, column), goes_on))
        score = 1 - verdicts.known
        rate = gain.unknown * score + gain.whole * whole
        goes_on = found.opening > UNBROKEN_OPENING
        readings.append((np.full(len(each), -1), rate, score, anchors[:, ::2], goes_on))
        for column, rate, score, bounds, goes_on in readings:
            gains = found.mass * rate - gain.lull_cost * idle_rows
            gains -= gain.event_cost * self._usual_mass
            steps = np.rint(STRIDE * (bounds.astype(float) + found.first_row[:, None]))
            times_s = (steps * self._input_step_s).round(6)
            yield gains, (*found.spans.T, self._labels[column], gains, score, *times_s.T, goes_on)
