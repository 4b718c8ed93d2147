"""Points gathered around the peaks of their density on the floor, for many ticks at once.

Linking neighbours, as DBSCAN does, would join two people through the stray points between them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats
from radarmotion.core.points import SNR, VELOCITY
from radarmotion.dsp.point_maps import ranges_m

CELL_M = 0.2
PEAK_CELLS = 2
"""A peak is the highest point within so many cells to each side."""
REACH_M = 0.7
MAX_DISTANCE_M = 30.0
MAX_CLUSTERS = 16
"""In a tick. The lightest go."""

_BATCH_CELLS = 1 << 18


class Cluster(NamedTuple):
    place: complex
    mass: float
    """The sum of the fourth roots of its points' power, so that limbs count beside the torso."""
    velocity_m_s: float
    speed_m_s: float
    """Beyond the speeds of breathing and swaying."""
    range_m: float
    depth_m: float
    """The deviation of its points' ranges."""
    height_m: float
    """Above the middle of a standing body, or zero where that is not known."""

    @property
    def size(self) -> float:
        """Its mass with the spreading loss undone."""
        return self.mass * max(self.range_m, 1)


def find_clusters(
    values: Floats,
    places: NDArray[np.complex128],
    heights_m: Floats | float,
    tick_of_point: NDArray[np.intp],
    ticks: int,
    sway_m_s: float,
) -> list[list[Cluster]]:
    """The clusters of each tick, heaviest first, from (point, field) as the radar saw them."""
    found: list[list[Cluster]] = [[] for _ in range(ticks)]
    heights_m = np.broadcast_to(heights_m, len(values))
    if not (is_near := abs(places) < MAX_DISTANCE_M).all():
        values, places, tick_of_point = values[is_near], places[is_near], tick_of_point[is_near]
        heights_m = heights_m[is_near]
    if not len(values):
        return found
    cells = np.rint(np.stack([places.real, places.imag]) / CELL_M).astype(np.intp)
    # A margin keeps the rows and ticks apart in a flat array. With no angles, a tick is one row.
    margins = np.array([[2 * PEAK_CELLS * places.real.any()], [2 * PEAK_CELLS]])
    cells += margins - cells.min(axis=1, keepdims=True)
    width, depth = (cells.max(axis=1) + margins[:, 0] + 1).tolist()
    range_m, velocity_m_s = ranges_m(values).astype(float), values[:, VELOCITY]
    speeds = np.maximum(abs(velocity_m_s) - sway_m_s, 0)
    mass = np.exp(values[:, SNR].clip(0, 100) * np.float64(np.log(10) / 40))
    traits = places.real, places.imag, velocity_m_s, speeds, range_m, range_m**2, heights_m
    moments = np.stack([mass, *(mass * trait for trait in traits)])
    batch = max(1, _BATCH_CELLS // (width * depth))
    for first in range(0, ticks, batch):
        some = slice(*np.searchsorted(tick_of_point, [first, first + batch]))
        if some.start == some.stop:
            continue
        flat = ((tick_of_point[some] - first) * width + cells[0, some]) * depth + cells[1, some]
        shape = min(batch, ticks - first), width, depth
        for tick, (m, x, y, v, speed, r, r2, z) in _sum_around_peaks(flat, moments[:, some], shape):
            depth_m = max(r2 / m - (r / m) ** 2, 0) ** 0.5
            cluster = Cluster(complex(x, y) / m, m, v / m, speed / m, r / m, depth_m, z / m)
            found[first + tick].append(cluster)
    return [sorted(each, key=lambda cluster: -cluster.mass)[:MAX_CLUSTERS] for each in found]


def _sum_around_peaks(
    cell_of_point: NDArray[np.intp], moments: NDArray[np.float64], shape: tuple[int, int, int]
) -> list[tuple[int, list[float]]]:
    """The tick of each peak, and the sums of the moments of the points that are nearest to it."""
    masses = np.bincount(cell_of_point, moments[0], np.prod(shape))
    strides = [1, shape[2]] if shape[1] > 1 else [1]
    density = _over_neighbours(np.add, masses, strides)  # A binomial blur.
    is_peak = (density == _over_neighbours(np.maximum, density, strides)) & (density > 0)
    peak_ticks, *peak_cells = np.unravel_index(np.flatnonzero(is_peak), shape)
    ranks = np.arange(len(peak_ticks)) - np.searchsorted(peak_ticks, peak_ticks)
    peaks = np.full((shape[0], ranks.max() + 1), np.inf, np.complex64)
    peaks[peak_ticks, ranks] = peak_cells[0] + 1j * peak_cells[1]
    occupied = np.flatnonzero(masses)
    ticks, across, ahead = np.unravel_index(occupied, shape)
    distances = np.abs(peaks[ticks] - (across + 1j * ahead).astype(np.complex64)[:, None])
    nearest = np.searchsorted(peak_ticks, ticks) + distances.argmin(axis=1)
    peak_of_cell = np.empty(len(masses), np.intp)
    peak_of_cell[occupied] = np.where(distances.min(axis=1) < REACH_M / CELL_M, nearest, len(ranks))
    peak_of_point = peak_of_cell[cell_of_point]
    sums = np.stack([np.bincount(peak_of_point, each, len(ranks) + 1) for each in moments], 1)
    return [each for each in zip(peak_ticks.tolist(), sums.tolist(), strict=False) if each[1][0]]


def _over_neighbours(combine: np.ufunc, flat: NDArray, strides: list[int]) -> NDArray:
    """A separable filter. SciPy's would take longer to import than a take does to recognise."""
    inner = flat
    for stride in strides * 2 * PEAK_CELLS:
        inner = combine(inner[:-stride], inner[stride:])
    filtered, edge = np.zeros_like(flat), PEAK_CELLS * sum(strides)
    filtered[edge:-edge] = inner
    return filtered
