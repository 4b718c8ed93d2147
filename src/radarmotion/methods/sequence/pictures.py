"""Clips as pictures of a fixed size. The range bins of a range-Doppler map become channels."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Kind

RANGE_BINS = 16
FRAME_VELOCITY_BINS = 32


def channels_of(kind: Kind) -> int:
    return RANGE_BINS if kind == Kind.RANGE_DOPPLER else 1


def as_pictures(clips: Sequence[Clip], kind: Kind, rows: int, columns: int) -> Tensor:
    """(clip, channel, velocity, time), each clip stretched to the whole width."""
    pictures = []
    for clip in clips:
        levels = torch.tensor(clip.levels[kind], dtype=torch.float32)
        # Time stays first while resizing, so that the levels are read in the order they lie.
        picture = levels.reshape(1, *levels.shape[:2], -1).permute(0, 3, 1, 2)
        pictures.append(
            functional.interpolate(picture, (columns, rows), mode="bilinear", antialias=True)
        )
    return torch.cat(pictures).transpose(2, 3).contiguous(memory_format=torch.channels_last)


def in_colour(pictures: Tensor) -> Tensor:
    """One channel of levels as red, green and blue, from blue for noise to red for the peak."""
    peaks = pictures.new_tensor([3.0, 2.0, 1.0]).view(1, 3, 1, 1)
    return (1.5 - (4 * pictures - peaks).abs()).clamp(0, 1)
