"""What the first layer reads of each kind of map. Nothing here is learnt.

`xp` is NumPy or PyTorch, and any axes may come before time.
"""

from typing import Any

import numpy as np

from radarmotion.core.maps import Floats, Kind
from radarmotion.core.points import FIELDS, MAX_POINTS, SNR, VELOCITY, X, Y, Z

VELOCITY_BINS = 96
RANGE_BINS = 16
WARPED_BINS = 48
BAND_SPACING = 1.5
BAND_OFFSETS = BAND_SPACING * np.arange(-2, 3, dtype=np.float32)
"""The centres of the range bands, in bins from the person."""
FAINT = 0.25
"""The scale of the last plane, which gives faint and strong maps about the same contrast."""
CENTRE_STEPS = 24
"""Points are placed relative to where the person has been in so many steps."""
MAX_OFFSET_M = 2.0
PLANES = dict.fromkeys(Kind, 2) | {Kind.RANGE_DOPPLER: len(BAND_OFFSETS) + 2, Kind.POINTS: 16}


def step_shape(kind: Kind) -> list[int]:
    """The shape of one step of levels."""
    bins = {
        "velocity": VELOCITY_BINS,
        "range": RANGE_BINS,
        "point": MAX_POINTS,
        "field": len(FIELDS),
    }
    return [bins[dim] for dim in kind.dims[1:]]


def _warp(bins: int) -> Floats:
    edges = np.sinh(2.2 * np.linspace(-1, 1, WARPED_BINS + 1))
    edges = (edges / edges[-1] + 1) * bins / 2
    starts = np.arange(bins)[:, None]
    overlap = (np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts)).clip(0)
    return (3 * overlap / overlap.sum(0)).astype(np.float32)


WARPS = {bins: _warp(bins) for bins in (VELOCITY_BINS, RANGE_BINS)}
"""(bin, warped bin): fine near zero, where small gestures lie, and coarse far out."""


def map_planes(levels: Any, kind: Kind, xp: Any = np) -> Any:
    """(step, warped bin, plane)"""
    planes = _range_bands(levels, xp) if kind is Kind.RANGE_DOPPLER else levels[..., None, :]
    bins = planes.shape[-1]
    warped = planes.reshape(-1, bins) @ xp.asarray(WARPS[bins], device=levels.device)
    warped = warped.reshape(*planes.shape[:-1], WARPED_BINS)
    faint = 3 * warped[..., :1, :] / (warped[..., :1, :] + 3 * FAINT)
    return xp.concatenate([warped, faint], axis=-2).swapaxes(-1, -2)


def _range_bands(levels: Any, xp: Any) -> Any:
    """Range-Doppler frames as spectrograms: of all ranges, and of bands around the person."""
    by_range = levels.swapaxes(-1, -2)
    ranges = xp.arange(RANGE_BINS, dtype=levels.dtype, device=levels.device)
    weight = xp.square(xp.square(levels)).sum(-2) + 1e-6
    centre = ((weight * ranges).sum(-1) / weight.sum(-1))[..., None]
    centres = centre + xp.asarray(BAND_OFFSETS, device=levels.device)
    bands = (1 - abs(ranges - centres[..., None]) / BAND_SPACING).clip(0) / BAND_SPACING
    return xp.concatenate([xp.amax(levels, -1)[..., None, :], bands @ by_range], axis=-2)


def point_planes(points: Any, xp: Any = np) -> Any:
    """(step, point, plane), for the steps after the first `CENTRE_STEPS - 1`.

    Places are taken along and across the line of sight, so it does not matter where the person is.
    """
    # Furniture keeps still, and some boards send it too.
    weights = points[..., SNR] ** 2 * (abs(xp.sign(points[..., VELOCITY])) + 0.05)
    sums = [weights.sum(-1), *((weights * points[..., axis]).sum(-1) for axis in (X, Y, Z))]
    sums = xp.stack([*sums, (weights * points[..., SNR]).sum(-1)], axis=-1)
    steps, first = sums.shape[-2], CENTRE_STEPS - 1
    trail: Any = sum(sums[..., back : steps - first + back, :] for back in range(CENTRE_STEPS))
    points, sums = points[..., first:, :, :], sums[..., first:, :]
    centre, now = (each[..., None, 1:4] / (each[..., None, :1] + 1e-6) for each in (trail, sums))
    range_m = xp.sqrt(centre[..., X] ** 2 + centre[..., Y] ** 2 + 1e-4)
    sine, cosine = centre[..., X] / range_m, centre[..., Y] / range_m

    def relative_to(origin: Any) -> list[Any]:
        x, y, z = (points[..., axis] - origin[..., axis] for axis in (X, Y, Z))
        offsets = x * sine + y * cosine, x * cosine - y * sine, z, xp.sqrt(x * x + y * y + 1e-6)
        return [2 * offset.clip(-MAX_OFFSET_M, MAX_OFFSET_M) for offset in offsets]

    level, speed = points[..., SNR], xp.asinh(3 * points[..., VELOCITY])
    is_there = xp.sign(level)
    usual_level = sums[..., 4:] / (sums[..., :1] + 1e-6)
    travel_m = xp.sqrt(xp.square(now[..., :2] - centre[..., :2]).sum(-1) + 1e-6)
    planes = [is_there, *relative_to(centre), *relative_to(now), 2 * points[..., Z].clip(-2, 2)]
    planes += [speed, abs(speed), 4 * level - 1, 8 * (level - usual_level)]
    planes += [range_m.clip(0, 8) / 2 - 1, 2 * travel_m.clip(0, MAX_OFFSET_M)]
    return xp.stack([plane * is_there for plane in planes], axis=-1)
