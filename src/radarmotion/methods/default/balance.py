"""Keeping a class with many examples from erasing one with few.

Equal class weights are not enough. Many examples cover how a motion varies, and one does not, so a
new take of the small class lies nearer to what the large one spans. The heads therefore average
fits to balanced bags of the examples, and use all of them only to choose among the larger classes.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats

Indices = NDArray[np.intp]
Among = NDArray[np.bool_] | slice

ALL = slice(None)
MAX_BAGS = 12
SURE_FIT = 0.8
"""Takes of a small class may lean to a large one, but seldom fit it as well as this."""


def max_beside(count: int) -> int:
    """The most examples that a class may have beside one with `count`: 1 beside 1, 11 beside 5."""
    return count + count**2 // 4


def thinned(rows: NDArray, most: int) -> NDArray:
    """Evenly spaced rows, `most` at most."""
    return rows[:: max(-(-len(rows) // most), 1)]


def tiers_of(classes: Indices) -> Indices:
    """For each class, its place in size: 0 if it is in balance with the smallest."""
    counts = np.bincount(classes[classes >= 0])
    tiers = np.zeros_like(counts)
    while (larger := counts > max_beside(counts[tiers == tiers.max()].min())).any():
        tiers += larger
    return tiers


def bags(classes: Indices, among: Among = ALL) -> Iterator[Indices]:
    """Choices of examples that are balanced with the smallest class `among` some. -1 is unknown."""
    members = [np.flatnonzero(classes == index) for index in np.unique(classes)]
    size = max_beside(np.bincount(classes[classes >= 0])[among].min())
    count = min(-(-max(map(len, members)) // size), MAX_BAGS)
    for bag in range(count):
        # Neighbours are often of one sitting, so a bag takes its share from all along a class.
        places = (np.arange(size) * count + bag) / (size * count)
        chosen = [m[(places * len(m)).astype(int)] if len(m) > size else m for m in members]
        yield np.sort(np.concatenate(chosen))


def cascade(by_tier: Sequence[Floats], tiers: Indices) -> Floats:
    """One set of (row, class) fits. A row passes on to a tier whose class has won, or is sure."""
    fits = by_tier[0]
    for tier, own in enumerate(by_tier[1:], 1):
        is_sure = own[:, tiers >= tier].max(1) > SURE_FIT
        fits = np.where(((tiers[fits.argmax(1)] >= tier) | is_sure)[:, None], own, fits)
    return fits
