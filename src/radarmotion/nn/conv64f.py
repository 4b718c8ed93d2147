"""Conv64F, the usual encoder of few-shot learning, with optional channel attention."""

import torch
from torch import Tensor, nn

from radarmotion.nn.first_block import CHANNELS, LEAK, first_block

BLOCKS = 4
SE_REDUCTION = 16


class ConvBlock(nn.Module):
    """A 3 x 3 convolution, batch norm, leaky ReLU and perhaps 2 x 2 max pooling."""

    def __init__(self, channels_in: int, pools: bool) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(channels_in, CHANNELS, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(CHANNELS)
        self.pools = pools

    def forward(self, maps: Tensor) -> Tensor:
        if self.pools and maps.shape[1] == 1 and maps.is_cpu and not maps.requires_grad:
            return first_block(maps, self.convolution, self.norm)
        maps = self.norm(self.convolution(maps).contiguous(memory_format=torch.channels_last))
        # The activation only rises, so pooling first gives the same for a quarter of the work.
        if self.pools:
            maps = nn.functional.max_pool2d(maps, 2)
        return nn.functional.leaky_relu_(maps, LEAK)


class ChannelAttention(nn.Module):
    """Squeeze and excitation: each channel is weighted by what the whole map holds."""

    def __init__(self) -> None:
        super().__init__()
        self.excite = nn.Sequential(
            nn.Linear(CHANNELS, CHANNELS // SE_REDUCTION, bias=False),
            nn.ReLU(),
            nn.Linear(CHANNELS // SE_REDUCTION, CHANNELS, bias=False),
            nn.Sigmoid(),
        )

    def forward(self, maps: Tensor) -> Tensor:
        # With channels last in name too, the gradient of the mean keeps that layout.
        places = maps.permute(0, 2, 3, 1)
        return (places * self.excite(places.mean((1, 2), keepdim=True))).permute(0, 3, 1, 2)


def conv64f(poolings: int, attention_after: int | None = None) -> nn.Sequential:
    """Four blocks, of which the first `poolings` halve a one-channel picture."""
    layers: list[nn.Module] = [ConvBlock(CHANNELS if i else 1, i < poolings) for i in range(BLOCKS)]
    if attention_after is not None:
        layers.insert(attention_after, ChannelAttention())
    return nn.Sequential(*layers)


class PerInputEncoder(nn.ModuleList):
    """One encoder for each channel of the input. Their maps are joined along the width."""

    def forward(self, pictures: Tensor) -> Tensor:
        maps = [encoder(pictures[:, i : i + 1]) for i, encoder in enumerate(self)]
        return torch.cat(maps, dim=3) if len(maps) > 1 else maps[0]
