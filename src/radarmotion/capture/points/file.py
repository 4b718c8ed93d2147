"""A take of points, whichever kind of file holds it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import DataError, Problem
from radarmotion.core.maps import Axes, Floats
from radarmotion.core.points import FIELDS, Points
from radarmotion.waveform import Waveform

DEFAULT_SNR_DB = 20.0
"""For points that come with no strength."""
BLOCK_FRAMES = 512
MAX_FRAMES = 50_000_000
"""From a take's first frame to its last, with those that it leaves out."""


@dataclass(frozen=True, kw_only=True)
class PointFile:
    """What one pass over a file found. Its points are read again as they are asked for."""

    path: Path
    files: tuple[Path, ...]
    format: str
    frames: int
    points: int
    steps: int
    """The frames that `read` yields, which include those that the file lacks."""
    frame_period_s: float | None
    read: Callable[[], Iterator[Points]]
    problems: tuple[Problem, ...] = ()
    guessed_scale: str | None = None
    """What its strengths were taken for, where only their size told."""
    height_m: float | None = None
    tilt_deg: float | None = None
    """Of the radar, where a table has columns for them."""
    waveform: Waveform | None = None
    heat_axes: Axes | None = None
    read_heat_maps: Callable[[], Iterator[tuple[Points, Floats]]] | None = None
    """Yields the points together with the range-Doppler maps of their frames, in decibels."""
    frames_by_tracks: Mapping[int, int] = field(default_factory=dict)
    """How many frames have each number of tracks from the board's own tracker."""

    def __post_init__(self) -> None:
        if self.steps > MAX_FRAMES:
            raise DataError(
                f"The frames of {self.path} span {self.steps:,} frame periods; the limit is "
                f"{MAX_FRAMES:,}. Check its frame numbers and times."
            )


def in_blocks(runs: Iterable[tuple[NDArray[np.intp], Floats, int]]) -> Iterator[Points]:
    """Whole frames in bounded blocks, from runs of points that may end inside a frame.

    A run is each point's frame, the points, and the last frame that the run has reached.
    """
    frames, values = np.empty(0, np.intp), np.empty((0, len(FIELDS)), np.float32)
    done, last = 0, -1

    def blocks(stop: int) -> Iterator[Points]:
        for first in range(done, stop, BLOCK_FRAMES):
            edges = frames.searchsorted(np.arange(first, min(first + BLOCK_FRAMES, stop) + 1))
            yield Points(values[edges[0] : edges[-1]], np.diff(edges), first)

    for new_frames, new_values, last in runs:
        held = slice(frames.searchsorted(done), None)
        frames = np.concatenate([frames[held], new_frames])
        values = np.concatenate([values[held], new_values])
        yield from blocks(last)
        done = last
    yield from blocks(last + 1)


def cartesian(range_m: NDArray, azimuth: NDArray, elevation: NDArray) -> NDArray:
    """(point, xyz) for angles in radians, to the right and upward."""
    level_m = range_m * np.cos(elevation)
    xyz = level_m * np.sin(azimuth), level_m * np.cos(azimuth), range_m * np.sin(elevation)
    return np.stack(xyz, axis=1)


def linear_to_db(power: NDArray) -> NDArray:
    return 10 * np.log10(np.maximum(power, 1))


def restart_problem(count: int) -> Problem:
    times = "once" if count == 1 else f"{count:,} times"
    return Problem(
        "frames-restart",
        f"The frame number or the clock steps back or leaps {times}, as when a board restarts. "
        "The take goes on from there without a pause.",
        "If these are separate takes, save them as separate files.",
    )
