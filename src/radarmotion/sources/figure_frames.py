"""Finding the plot in a figure, inside its margins, frame, ticks and colour bar."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import DataError

PAPER_LEVEL = 230
"""Greys above this are paper. MATLAB's figure windows are 240."""
WIDEST_LINE = 4
"""Pixels. A gap in the colour no wider than this is a grid line, not the plot's edge."""

Box = tuple[slice, slice]
Mask = NDArray[np.bool_]


def coloured_plot(is_coloured: Mask, source: object) -> Box:
    """The largest solid block of colour."""
    columns = _longest_run(is_coloured.sum(axis=0), source)
    rows = _longest_run(is_coloured[:, columns].sum(axis=1), source)
    if is_coloured[rows, columns].mean() < 0.8:
        raise DataError(
            f"Expected a plot in grey, jet, turbo, viridis or parula in {source}, but much of it "
            "has no colour. Save it in one of those, with nothing drawn over it."
        )
    plot = is_coloured[rows, columns]
    return _inside_ticks(rows, plot), _inside_ticks(columns, plot.T)


def grey_plot(grey: NDArray[np.uint8]) -> Box:
    """The inside of the frame, if the picture has margins of paper; otherwise all of it."""
    whole = slice(None), slice(None)
    edges = (grey[0], grey[-1], grey[:, 0], grey[:, -1])
    if min((edge > PAPER_LEVEL).mean() for edge in edges) < 0.9:
        return whole
    from scipy import ndimage

    pieces = ndimage.label(grey <= PAPER_LEVEL)[0]
    box = max(ndimage.find_objects(pieces), key=lambda box: pieces[box].size, default=whole)
    is_ink = grey[box] <= PAPER_LEVEL
    # Ticks stick out of the frame, but only the frame and the plot run its whole length.
    lines = [np.flatnonzero(is_ink.mean(axis=axis) > 0.85) for axis in (1, 0)]
    inset = 2 + max(grey.shape) // 600
    if is_ink.size < grey.size / 10 or any(not len(f) or np.ptp(f) < 8 * inset for f in lines):
        return whole
    rows, columns = (
        slice(side.start + found[0] + inset, side.start + found[-1] + 1 - inset)
        for side, found in zip(box, lines, strict=True)
    )
    return rows, columns


def paint_over(pixels: NDArray[Any], is_plot: Mask) -> NDArray[Any]:
    """Replace grid lines and text with the nearest pixel of the plot."""
    if is_plot.all():
        return pixels
    from scipy.ndimage import distance_transform_cdt

    nearest = distance_transform_cdt(~is_plot, return_distances=False, return_indices=True)
    return pixels[tuple(nearest)]


def _inside_ticks(lines: slice, plot: Mask) -> slice:
    """Cut off inward ticks, by as much on both sides so that zero velocity stays central."""
    depth = 0
    for from_edge in (plot, plot[::-1]):
        lengths = from_edge[: len(plot) // 25 + 1].argmax(axis=0)
        ticks = np.flatnonzero(lengths > 1)
        if len(ticks) >= 3 and np.ptp(ticks) > len(lengths) / 2:
            depth = max(depth, int(np.median(lengths[ticks])))
    return slice(lines.start + depth, lines.stop - depth)


def _longest_run(counts: NDArray[np.intp], source: object) -> slice:
    filled = np.flatnonzero(counts > counts.max() / 2)
    runs = sorted(np.split(filled, np.flatnonzero(np.diff(filled) > WIDEST_LINE + 1) + 1), key=len)
    if len(runs) > 1 and len(runs[-2]) > len(runs[-1]) / 3:
        raise DataError(f"Expected one plot in {source}, but found several. Save each by itself.")
    return slice(runs[-1][0], runs[-1][-1] + 1)
