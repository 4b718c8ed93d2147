"""The tests that a mover is a person, and not a fan, a curtain or someone's ghost.

A mover's effort is its size times its speed. The limits were set on real point clouds of one
person, whose ghosts off walls and at false angles can be as strong as they are.
"""

from collections.abc import Sequence
from statistics import correlation, fmean, median, pstdev

from radarmotion.dsp.tracking.clusters import Cluster
from radarmotion.dsp.tracking.movers import WALKING_M_S, Mover

MIN_ACTIVE_S, LONG_ACTIVE_S = 0.6, 2.4
CURTAIN_M_S = 0.06
"""A cluster's mean speed, beyond swaying."""
FAN_STEADINESS, FAN_DIRECTION, FAN_DEPTH_M = 0.3, 0.4, 0.13
NEARER_M = 0.7
ALONE, AHEAD, COMPARABLE, FAINT = 5.0, 3.0, 0.3, 0.04
"""Ratios of two movers' efforts."""
FULL, LARGE, SMALL, SPECK = 0.75, 0.5, 0.3, 0.15
"""Ratios of their sizes."""
SAME_RHYTHM, SAME_VELOCITY = 0.4, 0.5
"""Correlations, of their efforts and of their Doppler."""
OTHER_DOPPLER_M_S, OTHER_WAY_M_S = 0.6, 1.2
MIN_SHARED_TICKS = 4


def has_moved(mover: Mover) -> bool:
    """Whether it moves now, and has for long enough to be judged."""
    if not mover.efforts[-1]:
        return False
    return len(mover.efforts) - mover.efforts.count(0) >= max(MIN_ACTIVE_S / mover.tick_s - 1e-6, 2)


def is_clutter(mover: Mover) -> bool:
    """A curtain is slow. A fan is small, and has one speed and no direction."""
    active = _active(mover)
    speeds = [cluster.speed_m_s for cluster in active]
    return max(speeds) < CURTAIN_M_S or (
        median(cluster.depth_m for cluster in active) < FAN_DEPTH_M
        and fmean(abs(cluster.velocity_m_s) for cluster in active) < FAN_DIRECTION * fmean(speeds)
        and pstdev(speeds) < FAN_STEADINESS * fmean(speeds)
    )


def could_echo(mover: Mover, source: Mover) -> bool:
    """A ghost is smaller and no nearer than its source, and speeds up and slows down with it.

    The smaller a mover is, the longer it must have kept a rhythm of its own.
    """
    active, ratio = _active(mover), _effort_ratio(mover, source)
    ticks = zip(mover.history, source.history, mover.efforts, strict=True)
    shared = [(own, theirs) for own, theirs, effort in ticks if own and theirs and effort]
    source_size = max(source.usual_size, fmean([theirs.size for _, theirs in shared] or [0]))
    size = fmean([cluster.size for cluster in active]) / source_size
    is_long = len(active) * mover.tick_s >= LONG_ACTIVE_S
    if ratio > ALONE and (size > SMALL or is_long):
        return False
    is_nearer = mover.latest.range_m < source.latest.range_m - NEARER_M
    is_large = size > SMALL if is_nearer else size > LARGE and ratio > COMPARABLE
    is_lasting = is_long and size > SPECK and ratio > FAINT and not source.is_walking
    if len(shared) < MIN_SHARED_TICKS or not (is_large or is_lasting):
        return True
    dopplers = [(own.velocity_m_s, theirs.velocity_m_s) for own, theirs in shared]
    differs = is_large and fmean([abs(a - b) for a, b in dopplers]) > OTHER_DOPPLER_M_S
    if size > FULL and (differs or _walk_apart(mover, source)):
        return False
    is_alike = not differs and abs(_correlation(*zip(*dopplers, strict=True))) > SAME_VELOCITY
    roots = ([effort**0.5 for effort in each.efforts] for each in (mover, source))
    is_in_time = _correlation(*roots) > SAME_RHYTHM
    return is_alike and is_in_time if is_nearer else is_alike or is_in_time


def has_replaced(mover: Mover, track: Mover) -> bool:
    """Whether the track has fallen silent, before a radar that loses people who keep still."""
    ticks = zip(mover.efforts, track.history, track.efforts, strict=True)
    rests = any(own and cluster and not effort for own, cluster, effort in ticks)
    return None in track.history and not rests and _effort_ratio(mover, track) > AHEAD


def _walk_apart(first: Mover, second: Mover) -> bool:
    both_go = min(abs(first.velocity), abs(second.velocity)) > WALKING_M_S
    return both_go and abs(first.velocity - second.velocity) > OTHER_WAY_M_S


def _active(mover: Mover) -> list[Cluster]:
    return [c for c, effort in zip(mover.history, mover.efforts, strict=True) if c and effort]


def _effort_ratio(mover: Mover, other: Mover) -> float:
    pairs = zip(mover.efforts, other.efforts, strict=True)
    return sum(mover.efforts) / (sum(theirs for own, theirs in pairs if own) + 1e-9)


def _correlation(first: Sequence[float], second: Sequence[float]) -> float:
    """Of a series that never changes, nothing can be told."""
    varies = min(max(each) - min(each) for each in (first, second)) > 1e-6
    return correlation(first, second) if varies else 1.0
