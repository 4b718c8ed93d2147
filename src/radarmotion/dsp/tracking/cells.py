"""The range-Doppler cells of raw samples: as points without angles, and divided among people."""

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats
from radarmotion.core.points import FIELDS, SNR, VELOCITY, Points, Y
from radarmotion.dsp.jit import inner_kernel, kernel

ABOVE_NOISE = 10.0
MIN_SHARE = 0.12
"""Of a cell's power. Less is taken for a neighbour's spill."""

_FALL_OFF = np.array([1, 0.25, 1e-2, 1e-3, 1e-4], np.float32)
"""How an echo's claim on the cells beside it fades with each bin."""


def range_points(
    power: Floats, noise: Floats, motion: Floats, bin_m: float, speeds_m_s: Floats, sway_m_s: float
) -> Points:
    """Up to three points at each range that moves: what nears, what sways and what recedes.

    Args:
        power: (step, velocity, range)
        noise: (step, range)
        motion: (step, range), zero where nothing moves.
        bin_m: The size of a range bin.
        speeds_m_s: The velocity of each row, or zero for one that is left out.
        sway_m_s: The speed up to which a body counts as still.
    """
    parts = np.digitize(speeds_m_s, [-sway_m_s, sway_m_s])
    values = np.zeros((len(power) * 3 * power.shape[2], len(FIELDS)), np.float32)
    counts, sums = np.zeros(len(power), np.intp), np.empty((3, 2, power.shape[2]), np.float32)
    _sum_parts(power, noise, motion, speeds_m_s, parts, sums, values, counts)
    values = values[: counts.sum()].copy()
    values[:, Y] *= bin_m
    values[:, SNR] = 40 * np.log10(values[:, SNR])
    return Points(values, counts)


@kernel
def _sum_parts(
    power: Floats,
    noise: Floats,
    motion: Floats,
    speeds: Floats,
    parts: NDArray[np.intp],
    sums: Floats,
    values: Floats,
    counts: NDArray[np.intp],
) -> None:
    """Fill `values` with each point's range bin, its mean velocity, and its mass as `SNR`."""
    (steps, loops, ranges), point = power.shape, 0
    for step in range(steps):
        near, far = ranges, 0
        for at in range(ranges):
            if motion[step, at] > 0:
                near, far = min(near, at), at + 1
        sums[:, :, near:far] = 0
        floor = noise[step, near:far]
        for row in range(loops):
            cells, above = power[step, row, near:far], np.int32(0)
            for at in range(len(cells)):
                above |= np.int32(cells[at] > np.float32(ABOVE_NOISE) * floor[at])
            for at in range(len(cells) if above and speeds[row] else 0):
                if cells[at] > np.float32(ABOVE_NOISE) * floor[at]:
                    mass = np.sqrt(np.sqrt(cells[at] / floor[at]))
                    sums[parts[row], 0, near + at] += mass
                    sums[parts[row], 1, near + at] += mass * speeds[row]
        for part in range(3):
            for at in range(near, far):
                if sums[part, 0, at] > 0 and motion[step, at] > 0:
                    values[point, Y], values[point, SNR] = at, sums[part, 0, at]
                    # What sways both ways must not cancel, and so pass for furniture.
                    values[point, VELOCITY] = 0.01
                    if part != 1:
                        values[point, VELOCITY] = sums[part, 1, at] / sums[part, 0, at]
                    counts[step] += 1
                    point += 1


def keep_own(
    power: Floats,
    noise: Floats,
    centres: NDArray[np.intp],
    body_bins: int,
    cells: NDArray[np.intp],
    strengths: Floats,
) -> Floats:
    """The power with all that is not one person's levelled to the noise.

    A cell near points goes by whose they are. The rest is parted at the quietest range between
    two people.

    Args:
        power: (step, velocity, range)
        noise: (step,)
        centres: (step, person), as range bins, their own first. Those beyond the axis are absent.
        body_bins: Half the depth of a trunk.
        cells: (point, 4): the step, velocity and range bin, and 0 if it is their own, else 1.
        strengths: The power of each point.
    """
    own, (_, loops, ranges) = np.empty_like(power), power.shape
    scratch = np.empty((2, loops, ranges), np.float32), np.empty(ranges, np.float32)
    _keep_own(power, noise, centres, body_bins, cells, strengths, _FALL_OFF, scratch, own)
    return own


@kernel
def _keep_own(
    power: Floats,
    noise: Floats,
    centres: NDArray[np.intp],
    body: int,
    cells: NDArray[np.intp],
    strengths: Floats,
    fall_off: Floats,
    scratch: tuple[Floats, Floats],
    own: Floats,
) -> None:
    (steps, loops, ranges), (claims, profile), point = power.shape, scratch, 0
    for step in range(steps):
        near, far = _own_ranges(power[step], centres[step], body, profile)
        for row in range(loops):
            for at in range(ranges):
                is_inside = near <= at < far
                claims[0, row, at], claims[1, row, at] = 1e-9 * is_inside, 1e-9 * (not is_inside)
        while point < len(cells) and cells[point, 0] == step:
            _claim(claims[cells[point, 3]], cells[point], strengths[point], fall_off)
            point += 1
        level = noise[step]
        for row in range(loops):
            for at in range(ranges):
                share = claims[0, row, at] / (claims[0, row, at] + claims[1, row, at])
                kept = level + share * (power[step, row, at] - level)
                own[step, row, at] = kept if share > np.float32(MIN_SHARE) else level


@inner_kernel
def _claim(claims: Floats, cell: NDArray[np.intp], strength: float, fall_off: Floats) -> None:
    (loops, ranges), reach = claims.shape, len(fall_off) - 1
    for rows in range(-reach, reach + 1):
        row, weight = (cell[1] + rows) % loops, strength * fall_off[abs(rows)]
        for at in range(max(cell[2] - 2, 0), min(cell[2] + 3, ranges)):
            claims[row, at] += weight * fall_off[abs(at - cell[2])]


@inner_kernel
def _own_ranges(
    power: Floats, centres: NDArray[np.intp], body: int, profile: Floats
) -> tuple[int, int]:
    (loops, ranges), centre = power.shape, centres[0]
    if centre >= ranges:
        return 0, 0
    for at in range(ranges):
        profile[at] = 0
    for row in range(loops):
        for at in range(ranges):
            profile[at] += power[row, at]
    near, far = 0, ranges
    for other in centres[1:]:
        if other < centre:
            near = max(near, _valley(profile, other, centre, body))
        elif centre < other < ranges:
            far = min(far, _valley(profile, centre, other, body))
    return near, far


@inner_kernel
def _valley(profile: Floats, near: int, far: int, body: int) -> int:
    """Off the middle only for a clearly quieter range."""
    middle = (near + far + 1) // 2
    lowest, lowest_at = profile[middle] / 2, middle
    for at in range(near + body, far - body + 1):
        if profile[at] < lowest:
            lowest, lowest_at = profile[at], at
    return lowest_at
