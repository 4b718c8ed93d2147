"""The default method's encoder: it keeps velocity apart, and sees only the past in time.

A motion may shift in time but not in velocity, so features are laid out by velocity band and
pooled only over time. Every convolution is causal: a stream can be encoded block by block.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from radarmotion.core.maps import Kind
from radarmotion.methods.default.encoders import Arrays
from radarmotion.methods.default.shapes import step_shape
from radarmotion.nn.weights import load_arrays, seeded

_WARPED_BINS = 48
_RANGE_BANDS = 5
_WIDTH = 160
EMBEDDING = 128


def _velocity_warp(bins: int) -> Tensor:
    """(bins, warped bins): fine near zero, where small gestures lie, and coarse far out."""
    edges = torch.sinh(2.2 * torch.linspace(-1, 1, _WARPED_BINS + 1))
    edges = (edges / edges[-1] + 1) * bins / 2
    starts = torch.arange(bins)[:, None]
    overlap = (torch.minimum(edges[1:], starts + 1) - torch.maximum(edges[:-1], starts)).clamp(0)
    return overlap / overlap.sum(0)


class CausalBlock(nn.Module):
    """Convolution over (time, velocity), batch norm and ReLU."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: tuple[int, int] = (3, 3),
        stride: tuple[int, int] = (1, 1),
        dilation: int = 1,
    ) -> None:
        super().__init__()
        self.past = (size[0] - 1) * dilation
        # Padding both ends and cutting the future off saves a copy of the input.
        self.convolution = nn.Conv2d(
            inputs, outputs, size, stride, (self.past, size[1] // 2), (dilation, 1), bias=False
        )
        self.norm = nn.BatchNorm2d(outputs)
        self.stride, self.dilation = stride[0], dilation

    def forward(self, maps: Tensor) -> Tensor:
        steps = maps.shape[2] // self.stride
        return self.norm(self.convolution(maps)).relu_()[:, :, :steps]


class MotionEncoder(nn.Module):
    """Levels (clip, step, ...) to features (clip, step / STRIDE, feature) at three depths.

    `whole` and `glimpse` project the two deeper ones, pooled over a clip or a moment of it, to
    where the cosine says whether two people do the same thing.
    """

    warp: Tensor
    widths = (32 * _WARPED_BINS // 4, 64 * _WARPED_BINS // 8, _WIDTH)

    def __init__(self, kind: Kind) -> None:
        super().__init__()
        self.kind = kind
        self.register_buffer("warp", _velocity_warp(step_shape(kind)[0]), persistent=False)
        channels = 1 + (_RANGE_BANDS if kind is Kind.RANGE_DOPPLER else 0)
        self.texture = nn.Sequential(
            CausalBlock(channels, 16, (4, 5), (2, 2)), CausalBlock(16, 32, stride=(1, 2))
        )
        self.shape = nn.Sequential(
            CausalBlock(32, 48), CausalBlock(48, 64, stride=(1, 2), dilation=2)
        )
        self.mix = CausalBlock(self.widths[1], _WIDTH, (1, 1))
        self.rhythm = nn.ModuleList(
            CausalBlock(_WIDTH, _WIDTH, (3, 1), dilation=d) for d in (2, 4, 8)
        )
        self.whole, self.glimpse = self.projection(), self.projection()
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def projection(cls) -> nn.Sequential:
        width = 2 * sum(cls.widths[1:])
        return nn.Sequential(nn.BatchNorm1d(width), nn.Linear(width, EMBEDDING, bias=False))

    def forward(
        self, levels: Tensor, apply: Callable[..., Tensor] = CausalBlock.__call__
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`apply(block, maps)` runs each block, always in the same order."""
        planes = _range_bands(levels) if self.kind is Kind.RANGE_DOPPLER else levels[:, None]
        planes = (3 * planes @ self.warp).contiguous(memory_format=torch.channels_last)
        texture = apply(self.texture[1], apply(self.texture[0], planes))
        shape = _by_step(apply(self.shape[1], apply(self.shape[0], texture)))
        rhythm = apply(self.mix, shape.transpose(1, 2)[..., None])
        for block in self.rhythm:
            rhythm = rhythm + apply(block, rhythm)
        return _by_step(texture), shape, _by_step(rhythm)


def load_encoder(kind: Kind, weights: Arrays) -> MotionEncoder:
    with seeded(0):  # Leaves the caller's random state as it was.
        encoder = MotionEncoder(kind)
    load_arrays(encoder, weights, f"{kind}.")
    return encoder


def _by_step(maps: Tensor) -> Tensor:
    """(clip, channel, step, velocity) to (clip, step, feature)."""
    return maps.permute(0, 2, 3, 1).flatten(2)


def _range_bands(levels: Tensor) -> Tensor:
    """Range-Doppler frames as spectrograms: of all ranges, and of bands around the person."""
    ranges = torch.arange(levels.shape[3], device=levels.device)
    weight = levels.square().square().sum(2) + 1e-6
    centre = (weight * ranges).sum(2, keepdim=True) / weight.sum(2, keepdim=True)
    offsets = 1.5 * (torch.arange(_RANGE_BANDS, device=levels.device) - _RANGE_BANDS // 2)
    bands = functional.relu(1 - ((ranges - centre)[..., None] - offsets).abs() / 1.5) / 1.5
    return torch.cat([levels.amax(3, keepdim=True), levels @ bands], 3).permute(0, 3, 1, 2)
