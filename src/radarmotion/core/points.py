"""Point clouds: what a radar detects in each frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats

FIELDS = ("x_m", "y_m", "z_m", "velocity_m_s", "snr_db")
"""As TI's boards have them: x to the right, y ahead and z up. Positive velocity is away."""
X, Y, Z, VELOCITY, SNR = range(len(FIELDS))
LOST = -1
"""The count of a frame that never arrived. A frame in which nothing was detected has 0."""
MAX_POINTS = 64
"""In one step of a map."""

_LIMITS = np.array([100, 100, 20, 40, 1e4], np.float32)


def is_possible(values: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Which rows of (point, field) a radar that watches people could have measured.

    The last fields may be left out.
    """
    return (np.abs(values) <= _LIMITS[: values.shape[1]]).all(axis=1)


@dataclass(frozen=True, eq=False)
class Points:
    """The detections of consecutive frames: a whole take, or the next block of one."""

    values: Floats
    """(point, field), frame after frame."""
    counts: NDArray[np.intp]
    """How many points each frame has, or `LOST`."""
    first_frame: int = 0

    @property
    def frames(self) -> int:
        return len(self.counts)

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, frames: slice) -> "Points":
        start, stop, _ = frames.indices(len(self))
        first, last = (self.counts[:end].clip(0).sum() for end in (start, stop))
        return Points(self.values[first:last], self.counts[frames], self.first_frame + start)

    @property
    def frame_of_point(self) -> NDArray[np.intp]:
        """Each point's frame, counted from the start of the block."""
        return np.repeat(np.arange(self.frames), self.counts.clip(0))

    def only(self, is_kept: NDArray[np.bool_]) -> "Points":
        """The same frames with some of their points."""
        counts = np.bincount(self.frame_of_point[is_kept], minlength=len(self))
        return Points(self.values[is_kept], np.minimum(counts, self.counts), self.first_frame)

    @classmethod
    def join(cls, blocks: Sequence["Points"]) -> "Points":
        """Consecutive blocks as one. There may be none."""
        values = [np.empty((0, len(FIELDS)), np.float32), *(block.values for block in blocks)]
        counts = [np.empty(0, np.intp), *(block.counts for block in blocks)]
        first = blocks[0].first_frame if blocks else 0
        return cls(np.concatenate(values), np.concatenate(counts), first)
