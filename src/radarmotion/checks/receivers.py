"""Whether every receiver works, and within its range."""

import numpy as np

from radarmotion.checks.excerpt import Excerpt
from radarmotion.core.errors import Problem

_DEAD_RATIO = 0.05
"""Of the strongest receiver's amplitude. Healthy ones differ by a few decibels."""
_CLIPPED_SHARE = 0.001


def check_dead_receivers(excerpt: Excerpt) -> Problem | None:
    amplitudes = excerpt.cube.std(axis=-1).mean(axis=(0, 1, 2))
    if not amplitudes.any():
        message = "Every receiver gives a constant value, so there is no signal."
        return Problem("no-signal", message, "Check the radar's cable and config.", True)
    dead = np.flatnonzero(amplitudes < _DEAD_RATIO * amplitudes.max())
    if not len(dead):
        return None
    return Problem(
        "dead-receiver",
        f"No signal comes from receiver {' or '.join(map(str, dead))} (counting the "
        f"{len(amplitudes)} that are on from 0). Maps will be weaker, but right.",
        "Check that its lane is enabled and that the board's cable is seated.",
    )


def check_clipping(excerpt: Excerpt) -> Problem | None:
    """The level at which a chip clips is not published, so look for a pile-up at the extremes."""
    levels, counts = np.unique(excerpt.values, return_counts=True)
    if len(levels) < 64:
        return None
    ends = [(counts[0], counts[1:9]), (counts[-1], counts[-9:-1])]
    piled = sum(int(count) for count, inner in ends if count > max(5 * inner.max(), 8))
    if piled < _CLIPPED_SHARE * counts.sum():
        return None
    return Problem(
        "clipping",
        f"About {piled / counts.sum():.1%} of the samples are clipped, which adds false targets.",
        "Lower the receiver gain or the transmit power, or move strong reflectors away.",
    )
