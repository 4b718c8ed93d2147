"""Maps as pictures of a fixed size. The range bins of a range-Doppler map become channels."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from radarmotion.core.maps import Floats


def resize(maps: Iterable[Floats], size: tuple[int, int]) -> Tensor:
    """(map, channel, *size): the first two axes of each map are stretched, and a third is kept."""
    pictures = []
    for levels in maps:
        copy = torch.from_numpy(np.array(levels, np.float32, order="C"))
        picture = copy.reshape(1, *copy.shape[:2], -1).permute(0, 3, 1, 2)
        pictures.append(nn.functional.interpolate(picture, size, mode="bilinear", antialias=True))
    return torch.cat(pictures)


def spectrograms(maps: Iterable[Floats], rows: int, columns: int) -> Tensor:
    """(map, channel, velocity, time), each map stretched to the whole width."""
    # Time stays first while resizing, so that the levels are read in the order they lie.
    pictures = resize(maps, (columns, rows)).transpose(2, 3)
    return pictures.contiguous(memory_format=torch.channels_last)
