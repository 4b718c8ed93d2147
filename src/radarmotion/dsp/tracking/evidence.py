"""The tests that a mover is a person, and not a fan, a curtain or someone's ghost.

A mover's effort is its size times its speed. The limits were set on real point clouds of one
person, whose ghosts off walls and at false angles can be as strong as they are.
"""

import cmath
import math
from collections.abc import Iterable, Sequence
from statistics import correlation, fmean, median

from radarmotion.dsp.tracking.clusters import Cluster
from radarmotion.dsp.tracking.movers import WALKING_M_S, Mover

MIN_ACTIVE_S, LONG_ACTIVE_S = 0.6, 2.4
MIN_MASS_PER_S = 40.0
"""About 20 points a second, at 12 dB."""
CURTAIN_M_S = 0.06
"""A cluster's mean speed, beyond swaying."""
FAN_M_S, FAN_SWAY_M, FAN_DEPTH_M, FAN_M = 0.6, 0.03, 0.14, 0.25
FAN_STEADINESS, FAN_DIRECTION = 0.3, 0.4
"""The deviation of its speed, and its net velocity, as shares of its mean speed."""
NEARER_M, LYING_M, DEPTH_M, WAKE_M = 0.7, 1.2, 1.05, 0.45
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
SAME_DOPPLER_M_S, OTHER_DOPPLER_M_S, SAME_RANGE_M = 0.08, 0.6, 0.5
MIRRORED = 0.12
"""A wall behind someone reverses their Doppler, to within this share of the difference."""
MIN_SHARED_TICKS = 4


def has_moved(mover: Mover) -> bool:
    """Whether it moves now, and has for long enough to be judged."""
    if not mover.efforts[-1]:
        return False
    return len(mover.efforts) - mover.efforts.count(0) >= max(MIN_ACTIVE_S / mover.tick_s - 1e-6, 2)


def never_rests(mover: Mover) -> bool:
    """Whether it has moved throughout its memory, or in a new take, for long enough to tell."""
    return all(mover.efforts) and has_moved(mover)


def is_solid(mover: Mover) -> bool:
    """Whether it has enough points for the other tests to mean anything."""
    return fmean([cluster.mass for cluster in _active(mover)]) > MIN_MASS_PER_S * mover.tick_s


def is_curtain(mover: Mover) -> bool:
    return max(cluster.speed_m_s for cluster in _active(mover)) < CURTAIN_M_S


def is_fan(mover: Mover, fans: Iterable[complex] = ()) -> bool:
    """A fan is small, and fast without getting anywhere, or of one speed and no direction.

    What is left of one in raw samples comes in flashes, and is known by its place among `fans`.
    """
    active = _active(mover)
    if median([each.depth_m for each in active]) > FAN_DEPTH_M:
        return False
    speeds, ranges_m = [each.speed_m_s for each in active], [each.range_m for each in active]
    mean_m_s, middle_m = fmean(speeds), median(ranges_m)
    if mean_m_s > FAN_M_S and median([abs(m - middle_m) for m in ranges_m]) < FAN_SWAY_M:
        return True
    return any(abs(place - mover.place) < FAN_M for place in fans) or (
        fmean([abs(each.velocity_m_s) for each in active]) < FAN_DIRECTION * mean_m_s
        and fmean([(speed / mean_m_s - 1) ** 2 for speed in speeds]) < FAN_STEADINESS**2
    )


def outweighs(rival: Mover, mover: Mover) -> bool:
    """Whether one candidate is likelier than another to be the source of both."""
    is_nearer = rival.latest.range_m < mover.latest.range_m - NEARER_M
    return sum(rival.efforts) > sum(mover.efforts) * (COMPARABLE if is_nearer else 1)


def could_echo(mover: Mover, source: Mover, is_sparse: bool) -> bool:
    """A ghost is smaller and no nearer than its source, and speeds up and slows down with it.

    The smaller a mover is, the longer it must have kept a rhythm of its own.
    """
    active, ratio = _active(mover), _effort_ratio(mover, source)
    ticks = zip(mover.history, source.history, mover.efforts, strict=True)
    shared = [(own, theirs) for own, theirs, effort in ticks if own and theirs and effort]
    source_size = max(source.usual_size, fmean([theirs.size for _, theirs in shared] or [0]))
    size, active_s = fmean([each.size for each in active]) / source_size, len(active) * mover.tick_s
    typical = mover.latest._replace(mass=fmean([each.mass for each in active]))
    all_active_s = (len(mover.rhythm) - mover.rhythm.count(0)) * mover.tick_s
    if all_active_s < LONG_ACTIVE_S and could_be_part(typical, source):
        return True
    if is_in_wake(mover, source):
        return not has_replaced(mover, source)
    if ratio > ALONE and (size > SMALL or active_s >= LONG_ACTIVE_S):
        return False
    if _walk_apart(mover, source) and size > (LARGE if mover.is_walking else FULL):
        return False
    if len(shared) < MIN_SHARED_TICKS:
        return True
    dopplers = [(own.velocity_m_s, theirs.velocity_m_s) for own, theirs in shared]
    apart_m_s = fmean([abs(a - b) for a, b in dopplers])
    is_mirrored = fmean([abs(a + b) for a, b in dopplers]) < MIRRORED * apart_m_s
    differs = apart_m_s > OTHER_DOPPLER_M_S and not is_mirrored

    def is_alike() -> bool:
        return is_mirrored or abs(_correlation(*zip(*dopplers, strict=True))) > SAME_DOPPLER

    def is_in_time(ticks: int) -> bool:
        return _correlation(*([*each.rhythm][-ticks:] for each in (mover, source))) > SAME_RHYTHM

    recent = len(mover.history)
    # No wall makes a ghost at its source's range, and one at a false angle has the same Doppler.
    if not is_sparse and abs(mover.latest.range_m - source.latest.range_m) < SAME_RANGE_M:
        if size > SMALL or active_s > MIN_ACTIVE_S * 2:
            return apart_m_s < SAME_DOPPLER_M_S or (is_alike() and is_in_time(recent))
    if mover.latest.range_m < source.latest.range_m - NEARER_M and size > SMALL:
        return apart_m_s < OTHER_DOPPLER_M_S and is_alike() and is_in_time(recent)
    if size > LARGE and ratio > COMPARABLE:
        return size < FULL and is_in_time(recent) if differs else is_alike() or is_in_time(recent)
    is_lasting = size * active_s > LASTING_S and size > SPECK and ratio > FAINT
    is_faster = size > SMALL and ratio > FASTER * size
    if source.is_walking or not (is_lasting or is_faster):
        return True
    return is_alike() or is_in_time(recent) or is_in_time(len(mover.rhythm))


def could_be_part(cluster: Cluster, track: Mover) -> bool:
    """Whether a cluster may be the far end of someone who lies or stretches."""
    if abs(cluster.place - track.place) > LYING_M or not track.latest_active:
        return False
    return cluster.size < LARGE * fmean([each.size for each in track.latest_active])


def is_in_wake(mover: Mover, track: Mover) -> bool:
    """Whether it is beside the track, where that has just been; or with no angles, very near."""
    apart_m = abs(mover.place - track.place)
    if mover.place.real == track.place.real == 0 and apart_m < DEPTH_M:
        return True
    is_near = apart_m < LYING_M + WAKE_M
    return is_near and any(abs(each.place - mover.origin) < WAKE_M for each in track.latest_active)


def has_replaced(mover: Mover, track: Mover) -> bool:
    """Whether the track has fallen silent, before a radar that loses people who keep still."""
    ticks = zip(mover.efforts, track.history, track.efforts, strict=True)
    rests = any(own and cluster and not effort for own, cluster, effort in ticks)
    return None in track.history and not rests and _effort_ratio(mover, track) > AHEAD


def _walk_apart(mover: Mover, walker: Mover) -> bool:
    """Whether their ways differ by 45 degrees or more."""
    both_go = walker.is_walking and abs(mover.velocity) > WALKING_M_S
    return both_go and abs(cmath.phase(mover.velocity / walker.velocity)) > math.pi / 4


def _active(mover: Mover) -> list[Cluster]:
    return [c for c, effort in zip(mover.history, mover.efforts, strict=True) if c and effort]


def _effort_ratio(mover: Mover, other: Mover) -> float:
    pairs = zip(mover.efforts, other.efforts, strict=True)
    return sum(mover.efforts) / (sum(theirs for own, theirs in pairs if own) + 1e-9)


def _correlation(first: Sequence[float], second: Sequence[float]) -> float:
    """Of a series that never changes, nothing can be told."""
    varies = min(max(each) - min(each) for each in (first, second)) > 1e-6
    return correlation(first, second) if varies else 1.0
