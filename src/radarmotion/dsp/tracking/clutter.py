"""Movers that are no person by their own looks: curtains, fans and stray points."""

from collections.abc import Iterable
from statistics import fmean, median

from radarmotion.dsp.tracking.clusters import Cluster
from radarmotion.dsp.tracking.movers import Mover

MIN_MASS_PER_S = 40.0
"""About 20 points a second, at 12 dB. With fewer, rhythms cannot be compared."""
CLOSE_M, CLOSEST_M = 1.8, 0.7
"""Between these ranges, a body's mass grows as the inverse square: more points, each stronger."""
CURTAIN_M_S = 0.06
"""A cluster's mean speed, beyond swaying."""
FAN_M_S, FAN_SWAY_M, FAN_DEPTH_M, FAN_RADIUS_M = 0.6, 0.03, 0.14, 0.25
FAN_STEADINESS, FAN_DIRECTION = 0.3, 0.4
"""The deviation of its speed, and its net velocity, as shares of its mean speed."""


def is_speck(cluster: Cluster, tick_s: float) -> bool:
    """Too few points for a body. Close to the radar, a hand at a keyboard gives many more."""
    gain = max(CLOSE_M / max(cluster.range_m, CLOSEST_M), 1) ** 2
    return cluster.mass < MIN_MASS_PER_S * tick_s * gain


def is_curtain(mover: Mover) -> bool:
    return max(cluster.speed_m_s for cluster in mover.active) < CURTAIN_M_S


def is_fan(mover: Mover) -> bool:
    """A fan is small, and fast without getting anywhere, or of one speed and no direction."""
    active = mover.active
    if median([each.depth_m for each in active]) > FAN_DEPTH_M:
        return False
    speeds, ranges_m = [each.speed_m_s for each in active], [each.range_m for each in active]
    mean_m_s, middle_m = fmean(speeds), median(ranges_m)
    if mean_m_s > FAN_M_S and median([abs(m - middle_m) for m in ranges_m]) < FAN_SWAY_M:
        return True
    return (
        fmean([abs(each.velocity_m_s) for each in active]) < FAN_DIRECTION * mean_m_s
        and fmean([(speed / mean_m_s - 1) ** 2 for speed in speeds]) < FAN_STEADINESS**2
    )


def is_flash(cluster: Cluster, fans: Iterable[Cluster]) -> bool:
    """What is left of a fan in raw samples comes in flashes, known by their place and mass."""
    near = (fan for fan in fans if abs(fan.place - cluster.place) < FAN_RADIUS_M)
    return any(cluster.mass < 3 * fan.mass for fan in near)
