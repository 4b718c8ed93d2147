"""From a picture's colours back to the levels that a colour map was given."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import DataError, suggest

NAMES = ("jet", "turbo", "viridis", "parula", "parula-2014")
MAX_MISFIT = 26.0
"""The median distance of a picture's colours from its map, in 8-bit RGB. JPEG gives about 20."""

# Ten evenly spaced landmarks of MATLAB's default, before and since R2017a: enough to read it.
_LANDMARKS = {
    "parula": "3e26a8 4747eb 3e6fff 2797eb 08b5d0 31c69f 81cc59 dcbd29 fccf30 f9fb15",
    "parula-2014": "352a87 0f5cdd 127dd8 079ccf 15b1b4 59bd8c a5be6b e1b952 fec832 f9fb0e",
}

Bytes = NDArray[np.uint8]


def to_levels(rgb: Bytes, name: str | None, source: object) -> Bytes:
    """The level, 0 to 255, of the map's colour nearest to each pixel."""
    codes = np.zeros(rgb.shape[:2], np.uint32)
    for channel in range(3):
        codes <<= 8
        codes |= rgb[..., channel]
    levels = np.zeros(1 << 24, np.uint8)  # Only the pages that are written take memory.
    present = _distinct(codes)
    levels[present] = _nearest(present, _choose(codes, name, source))[0]
    return levels[codes]


def _choose(codes: NDArray[np.uint32], name: str | None, source: object) -> str:
    if name is not None:
        if name.lower() not in NAMES:
            raise DataError(f"There is no colour map {name!r}. {suggest(name, (*NAMES, 'grey'))}")
        return name.lower()
    # Each colour counts once, or the background alone would decide.
    colours = _distinct(codes.ravel()[:: codes.size // 20_000 | 1])
    colours = colours[:: len(colours) // 1000 + 1]
    misfits = {name: np.median(_nearest(colours, name)[1]) for name in NAMES}
    best = min(misfits, key=misfits.__getitem__)
    if misfits[best] > MAX_MISFIT:
        raise DataError(
            f"Expected grey, jet, turbo, viridis or parula in {source}, but its colours fit none "
            'of them. Save it in one of those, or name it as "colour_map" in an axes.json.'
        )
    return best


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
