"""From a picture's colours back to the levels that a colour map was given."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import DataError

WITH_GREYS = ("hot", "inferno", "magma")
"""These end in black or white, so colour alone does not show where the plot is."""
NAMES = ("jet", "turbo", "viridis", "parula", "parula-2014", "plasma", *WITH_GREYS)
MAX_MISFITS = (26.0, 70.0)
"""How far a picture's colours lie from its map, in 8-bit RGB: their median and 90th percentile."""
MAX_BLENDED_MISFITS = (48.0, 100.0)
"""The same for speckle whose neighbouring colours JPEG has blended."""

# Ten evenly spaced landmarks of MATLAB's default, before and since R2017a: enough to read it.
_LANDMARKS = {
    "parula": "3e26a8 4747eb 3e6fff 2797eb 08b5d0 31c69f 81cc59 dcbd29 fccf30 f9fb15",
    "parula-2014": "352a87 0f5cdd 127dd8 079ccf 15b1b4 59bd8c a5be6b e1b952 fec832 f9fb0e",
}

Bytes = NDArray[np.uint8]


def to_levels(rgb: Bytes, name: str) -> Bytes:
    """The level, 0 to 255, of the map's colour nearest to each pixel."""
    codes = _codes(rgb)
    levels = np.zeros(1 << 24, np.uint8)  # Only the pages that are written take memory.
    present = _distinct(codes)
    levels[present] = _nearest(present, name)[0]
    return levels[codes]


def find_colour_map(rgb: Bytes, is_coloured: NDArray[np.bool_], source: object) -> str:
    """The map that the coloured pixels were drawn with, in either direction."""
    places = np.flatnonzero(is_coloured)
    places = places[:: len(places) // 20_000 | 1]
    name, misfits = _best_fit(rgb.reshape(-1, 3)[places])
    if (misfits > MAX_MISFITS).any() and (misfits <= MAX_BLENDED_MISFITS).all():
        # Blending leaves the smoothest parts as they were, so those must fit the same map well.
        rows, columns = np.unravel_index(places, is_coloured.shape)
        padded = np.pad(rgb, ((2, 2), (2, 2), (0, 0)), "edge")
        around = [padded[rows + down, columns + right] for down, right in np.ndindex(5, 5)]
        roughness = np.std(around, axis=0).sum(axis=1)
        second, smooth = _best_fit(rgb[rows, columns][roughness <= np.quantile(roughness, 0.1)])
        misfits = smooth if second == name else misfits
    if (misfits > MAX_MISFITS).any():
        raise DataError(
            f"Expected grey or one of the colour maps {', '.join(NAMES)} in {source}, but its "
            'colours fit none. Save it in one of those, or name it as "colour_map" in an axes.json.'
        )
    return name


def _best_fit(pixels: Bytes) -> tuple[str, NDArray[np.float64]]:
    # Each colour counts once, or the background alone would decide.
    colours = _distinct(_codes(pixels))
    colours = colours[:: len(colours) // 500 + 1]
    fits = {name: _nearest(colours, name) for name in NAMES}

    def cost(name: str) -> float:
        # The reds and yellows of hot also lie in the upper half of jet, which would have no floor.
        levels, distances = fits[name]
        return float(distances.mean() + 15 * (np.count_nonzero(levels < 115) < len(levels) / 50))

    best = min(NAMES, key=cost)
    return best, np.quantile(fits[best][1], [0.5, 0.9])


def _codes(rgb: Bytes) -> NDArray[np.uint32]:
    codes = np.zeros(rgb.shape[:-1], np.uint32)
    for channel in range(3):
        codes <<= 8
        codes |= rgb[..., channel]
    return codes


def _distinct(codes: NDArray[np.uint32]) -> NDArray[np.uint32]:
    ordered = np.sort(codes, axis=None)
    return ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]


def _nearest(codes: NDArray[np.uint32], name: str) -> tuple[NDArray[np.intc], NDArray[np.float64]]:
    """For each colour, the nearest level of a colour map, and the distance to it."""
    from scipy.cluster.vq import vq

    return vq(((codes[:, None] >> np.array([16, 8, 0])) & 255).astype(float), _palette(name))


@cache
def _palette(name: str) -> NDArray[np.float64]:
    """(256, 3), from 0 to 255."""
    positions = np.linspace(0, 1, 256)
    if name in _LANDMARKS:
        marks = np.frombuffer(bytes.fromhex(_LANDMARKS[name]), np.uint8).reshape(-1, 3)
        known = np.linspace(0, 1, len(marks))
        return np.stack([np.interp(positions, known, channel) for channel in marks.T], axis=1)
    from matplotlib import colormaps

    return colormaps[name](positions, bytes=True)[:, :3].astype(np.float64)
