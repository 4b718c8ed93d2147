"""Clips of any length as the square pictures that the paper's methods read."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats, Kind
from radarmotion.nn.pictures import resize
from radarmotion.preprocess.preprocessing import Preprocessing

SHEET_SIDE = 4
"""A range-Doppler sequence becomes a sheet of 4 x 4 mean frames, in reading order."""


@dataclass(frozen=True)
class Pictures:
    """A picture is (input, side, side). A clip gives one, or one for each range-Doppler frame."""

    inputs: tuple[Kind, ...]
    side: int
    frames: int

    @property
    def reads_frames(self) -> bool:
        return self.frames > 0 and Kind.RANGE_DOPPLER in self.inputs

    @property
    def grid(self) -> Preprocessing:
        """The maps that they are made from."""
        side = self.side
        if self.reads_frames:
            # A step this short keeps the frames of any usual radar apart.
            return Preprocessing(
                inputs=self.inputs,
                velocity_bins=side,
                range_bins=side,
                time_step_s=0.025,
                scaling="paper",
            )
        # A sequence of frames is large, and its sheet shows each at a quarter of the side.
        bins = side // 2 if Kind.RANGE_DOPPLER in self.inputs else side
        velocity_bins = side if Kind.MICRO_DOPPLER in self.inputs else bins
        return Preprocessing(inputs=self.inputs, velocity_bins=velocity_bins, range_bins=bins)

    def count(self, clip: Clip) -> int:
        return len(clip) if self.reads_frames else 1

    def views(self, clip: Clip) -> int:
        """How many of a clip's pictures score it."""
        return max(1, min(self.frames, self.count(clip)))

    def one(self, clip: Clip, frame: int) -> Tensor:
        if not len(clip) or not set(self.inputs) <= set(clip.levels):
            raise DataError(
                f"Expected a clip of {' and '.join(self.inputs)} with at least one step, but "
                f"found {len(clip)} steps of {' and '.join(clip.levels)}."
            )
        maps = {kind: clip.levels[kind] for kind in self.inputs}
        if (frames := maps.get(Kind.RANGE_DOPPLER)) is not None:
            maps[Kind.RANGE_DOPPLER] = frames[frame] if self.reads_frames else _sheet(frames)
        return resize(maps.values(), (self.side, self.side))[:, 0]

    def spread(self, clip: Clip) -> list[Tensor]:
        """The pictures that score a clip, evenly spread over it."""
        wanted = self.views(clip)
        frames = (np.arange(wanted) + 0.5) * self.count(clip) / wanted
        return [self.one(clip, int(frame)) for frame in frames]

    def middle(self, clip: Clip) -> Tensor:
        """The picture that stands for a clip as an example: one shot is one picture."""
        return self.one(clip, self.count(clip) // 2)


def _sheet(frames: Floats) -> Floats:
    edges = np.arange(SHEET_SIDE**2 + 1) * len(frames) / SHEET_SIDE**2
    starts, stops = np.floor(edges[:-1]).astype(int), np.ceil(edges[1:]).astype(int)
    tiles = [frames[start:stop].mean(axis=0) for start, stop in zip(starts, stops, strict=True)]
    return np.block([tiles[row : row + SHEET_SIDE] for row in range(0, len(tiles), SHEET_SIDE)])
