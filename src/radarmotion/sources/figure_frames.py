"""Finding the plot in a figure, inside its margins, frame, ticks and colour bar."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import DataError

PAPER_LEVEL = 230
"""Greys above this are white paper. MATLAB's figure windows are 240."""
PAPER_TOLERANCE = 30
"""How far JPEG moves the colour of other paper beside lines, in 8-bit RGB."""
WIDEST_LINE = 4
"""Pixels. A gap in the colour no wider than this is a grid line, not the plot's edge."""

Box = tuple[slice, slice]
Mask = NDArray[np.bool_]
Bytes = NDArray[np.uint8]


def coloured_plot(is_coloured: Mask, source: object) -> Box | None:
    """The largest block of colour, or None if that is not solid."""
    columns = _longest_run(is_coloured.sum(axis=0), source)
    rows = _longest_run(is_coloured[:, columns].sum(axis=1), source)
    if (plot := is_coloured[rows, columns]).mean() < 0.8:
        return None
    return _inside_ticks(rows, plot), _inside_ticks(columns, plot.T)


def find_ink(pixels: Bytes) -> Mask | None:
    """What differs from the paper, for (row, column, channel). None if there are no margins."""
    paper, tolerance, max_ink = pixels[0, 0].astype(int), PAPER_TOLERANCE, 0.05
    if paper.min() > PAPER_LEVEL:
        paper, tolerance, max_ink = np.full_like(paper, 255), 254 - PAPER_LEVEL, 0.1
    # In a bare map, the ridge at zero velocity reaches the first of these.
    for edge in (pixels[:, 0], pixels[:, -1], pixels[0], pixels[-1]):
        if np.count_nonzero(np.abs(edge - paper).max(axis=1) > tolerance) > max_ink * len(edge):
            return None
    is_ink = np.zeros(pixels.shape[:-1], bool)
    for channel, level in zip(np.moveaxis(pixels, -1, 0), paper.tolist(), strict=True):
        is_ink |= (channel < max(level - tolerance, 0)) | (channel > min(level + tolerance, 255))
    return is_ink


def framed_plot(is_ink: Mask, is_on_white: bool, source: object) -> Box | None:
    """The inside of the frame, or of a solid plot, if the largest piece of ink is one."""
    from scipy import ndimage

    pieces = ndimage.find_objects(ndimage.label(is_ink)[0])
    large = [box for box in pieces if is_ink[box].size >= is_ink.size / 10]
    inset = 2 + max(is_ink.shape) // 600
    plots = []
    for box in sorted(large, key=lambda box: is_ink[box].size, reverse=True):
        # Ticks stick out of the frame, but only the frame and the plot run its whole length.
        lines = [np.flatnonzero(is_ink[box].mean(axis=axis) > 0.85) for axis in (1, 0)]
        # Other paper may be the floor of a bare map, so there the piece must be a whole rectangle.
        least = [8 * inset if is_on_white else 0.85 * side for side in is_ink[box].shape]
        if all(
            len(f) and np.ptp(f) >= max(n, 8 * inset) for f, n in zip(lines, least, strict=True)
        ):
            rows, columns = (
                slice(side.start + found[0] + inset, side.start + found[-1] + 1 - inset)
                for side, found in zip(box, lines, strict=True)
            )
            plots.append((rows, columns))
    if len(plots) > 1 and not all(map(_overlap, *plots[:2])):
        raise _several(source)
    return plots[0] if plots else None


def paint_over(pixels: NDArray[Any], is_plot: Mask) -> NDArray[Any]:
    """Replace grid lines and text with the nearest pixel of the plot."""
    if is_plot.all():
        return pixels
    from scipy.ndimage import distance_transform_cdt

    nearest = distance_transform_cdt(~is_plot, return_distances=False, return_indices=True)
    return pixels[tuple(nearest)]


def _overlap(one: slice, other: slice) -> bool:
    return bool(one.start < other.stop and other.start < one.stop)


def _several(source: object) -> DataError:
    return DataError(f"Expected one plot in {source}, but found several. Save each by itself.")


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
        raise _several(source)
    return slice(runs[-1][0], runs[-1][-1] + 1)
