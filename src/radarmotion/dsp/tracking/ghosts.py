"""Whether one mover is another's ghost, a part of their body, or the same person again.

The limits were set on real point clouds of one person, whose ghosts off walls and at false angles
can be as strong as they are, and on simulated pairs of people.
"""

import cmath
import math
from collections.abc import Sequence
from statistics import correlation, fmean

from radarmotion.dsp.tracking.clusters import Cluster
from radarmotion.dsp.tracking.movers import WALKING_M_S, Mover

LONG_ACTIVE_S = 2.4
SAME_RANGE_M, NEARER_M = 0.5, 0.7
LYING_M, LYING_RANGE_M = 1.2, 1.05
"""Between the clusters at the ends of one body: over the floor, and with no angles."""
WAKE_M = 0.45
LOW_M = -0.25
"""The height of a cluster of someone who lies. Echoes off the floor make it seem higher."""
ALONE, AHEAD, COMPARABLE, FAINT = 5.0, 3.0, 0.3, 0.04
"""Ratios of two movers' efforts."""
FULL, LARGE, SMALL, SPECK = 0.75, 0.5, 0.3, 0.15
"""Ratios of their sizes."""
LASTING_S = 0.55
"""Of activity, times the ratio of sizes."""
FASTER = 1.8
"""Than a source that stays in its place. The ghost of one who walks by can be faster still."""
SAME_RHYTHM, SAME_DOPPLER = 0.4, 0.5
"""Correlations, of their efforts and of their Doppler."""
SAME_DOPPLER_M_S, OTHER_DOPPLER_M_S = 0.08, 0.6
MIRRORED = 0.12
"""A wall behind someone reverses their Doppler, to within this share of the difference."""
MIN_SHARED_TICKS = 4
UNRESOLVED_DEG, UNRESOLVED_S = 25.0, 1.5
"""A board scatters one body's points over this angle, in clusters that are briefer than this."""
MIN_REST, MAX_IN_REST = 0.2, 0.1
"""Shares: of the time, in which a source rests; and of its ghost's motion, which falls in that."""


def outweighs(rival: Mover, mover: Mover) -> bool:
    """Whether one candidate is likelier than another to be the source of both."""
    is_nearer = rival.latest.range_m < mover.latest.range_m - NEARER_M
    return sum(rival.efforts) > sum(mover.efforts) * (COMPARABLE if is_nearer else 1)


def could_be_part(cluster: Cluster, track: Mover) -> bool:
    """Whether a cluster may be the far end of someone who lies or stretches."""
    if abs(cluster.place - track.place) > LYING_M or not track.latest_active:
        return False
    return cluster.size < LARGE * fmean([each.size for each in track.latest_active])


def is_in_wake(mover: Mover, track: Mover) -> bool:
    """Whether it is where the track beside it has just been, or may lie end to end with that."""
    apart_m = abs(mover.place - track.place)
    if mover.place.real == track.place.real == 0 and apart_m < LYING_RANGE_M:
        return True
    if apart_m < LYING_M and _lies(mover) and _lies(track):
        return True
    is_near = apart_m < LYING_M + WAKE_M
    return is_near and any(abs(each.place - mover.origin) < WAKE_M for each in track.latest_active)


def has_replaced(mover: Mover, track: Mover) -> bool:
    """Whether the track has fallen silent, before a radar that loses people who keep still."""
    ticks = zip(mover.efforts, track.history, track.efforts, strict=True)
    rests = any(own and cluster and not effort for own, cluster, effort in ticks)
    return None in track.history and not rests and _effort_ratio(mover, track) > AHEAD


def is_independent(mover: Mover, source: Mover, is_sparse: bool) -> bool:
    """Whether it has proved to be neither a ghost of `source` nor a part of it."""
    all_active_s = (len(mover.rhythm) - mover.rhythm.count(0)) * mover.tick_s
    if all_active_s < LONG_ACTIVE_S and could_be_part(mover.typical, source):
        return False
    if is_in_wake(mover, source):
        return has_replaced(mover, source)
    return not _Pair(mover, source).could_be_ghost(is_sparse)


class _Pair:
    """A ghost is smaller and no nearer than its source, and speeds up and slows down with it."""

    def __init__(self, mover: Mover, source: Mover) -> None:
        self._mover, self._source = mover, source
        ticks = zip(mover.history, source.history, mover.efforts, strict=True)
        shared = [(own, theirs) for own, theirs, effort in ticks if own and theirs and effort]
        source_size = max(source.usual_size, fmean([theirs.size for _, theirs in shared] or [0]))
        self._size = fmean([cluster.size for cluster in mover.active]) / source_size
        self._dopplers = [(own.velocity_m_s, theirs.velocity_m_s) for own, theirs in shared]
        self._apart_m_s = fmean([abs(a - b) for a, b in self._dopplers] or [0])
        sum_m_s = fmean([abs(a + b) for a, b in self._dopplers] or [0])
        self._is_mirrored = sum_m_s < MIRRORED * self._apart_m_s

    def could_be_ghost(self, is_sparse: bool) -> bool:
        """The smaller a mover is, the longer it must have kept a rhythm of its own."""
        mover, source, size, apart_m_s = self._mover, self._source, self._size, self._apart_m_s
        ratio, active_s = _effort_ratio(mover, source), len(mover.active) * mover.tick_s
        if ratio > ALONE and (size > SMALL or active_s >= LONG_ACTIVE_S):
            return False
        if self._walk_apart() and size > (LARGE if mover.is_walking else FULL):
            return False
        if len(self._dopplers) < MIN_SHARED_TICKS:
            return True
        beyond_m = mover.latest.range_m - source.latest.range_m
        # No wall makes a ghost at its source's range. A board's false angles do, in plenty.
        is_beside = abs(beyond_m) < SAME_RANGE_M
        if is_beside and not is_sparse and (size > SMALL or active_s > LONG_ACTIVE_S / 2):
            return apart_m_s < SAME_DOPPLER_M_S or (self._is_alike() and self._is_in_time())
        if beyond_m < -NEARER_M and size > SMALL:
            return apart_m_s < OTHER_DOPPLER_M_S and self._is_alike() and self._is_in_time()
        is_brief_beside = is_sparse and is_beside and active_s < UNRESOLVED_S
        if is_brief_beside and _angle_deg(mover.place, source.place) < UNRESOLVED_DEG:
            return True
        if size > LARGE and ratio > COMPARABLE:
            if apart_m_s > OTHER_DOPPLER_M_S and not self._is_mirrored:
                return size < FULL and self._is_in_time()
            return self._is_alike() or self._is_in_time()
        is_lasting = size * active_s > LASTING_S and size > SPECK and ratio > FAINT
        is_faster = size > SMALL and ratio > FASTER * size
        if source.is_walking or not (is_lasting or is_faster):
            return True
        if is_sparse and self._rests_with_source():
            return True
        return self._is_alike() or self._is_in_time() or self._is_in_time(len(mover.rhythm))

    def _is_alike(self) -> bool:
        likeness = abs(_correlation(*zip(*self._dopplers, strict=True)))
        return self._is_mirrored or likeness > SAME_DOPPLER

    def _is_in_time(self, ticks: int = 0) -> bool:
        ticks = ticks or len(self._mover.history)
        rhythms = ([*each.rhythm][-ticks:] for each in (self._mover, self._source))
        return _correlation(*rhythms) > SAME_RHYTHM

    def _rests_with_source(self) -> bool:
        """A ghost may flicker to its own rhythm, but is never there while its source rests."""
        own, theirs = self._mover.rhythm, [0.0, *self._source.rhythm, 1.0]
        in_rest = [each for tick, each in enumerate(own) if not any(theirs[tick : tick + 3])]
        return len(in_rest) > MIN_REST * len(own) and sum(in_rest) <= MAX_IN_REST * sum(own)

    def _walk_apart(self) -> bool:
        """Whether their ways differ by 45 degrees or more."""
        velocity, walker = self._mover.velocity, self._source
        both_go = abs(velocity) > WALKING_M_S and walker.is_walking
        return both_go and _angle_deg(velocity, walker.velocity) > 45


def _angle_deg(one: complex, other: complex) -> float:
    return math.degrees(abs(cmath.phase(one * other.conjugate())))


def _lies(mover: Mover) -> bool:
    return fmean([cluster.height_m for cluster in mover.latest_active] or [0]) < LOW_M


def _effort_ratio(mover: Mover, other: Mover) -> float:
    pairs = zip(mover.efforts, other.efforts, strict=True)
    return sum(mover.efforts) / (sum(theirs for own, theirs in pairs if own) + 1e-9)


def _correlation(first: Sequence[float], second: Sequence[float]) -> float:
    """Of a series that never changes, nothing can be told."""
    varies = min(max(each) - min(each) for each in (first, second)) > 1e-6
    return correlation(first, second) if varies else 1.0
