"""The encoder's one definition. NumPy runs it, PyTorch trains it, and `export` writes it as ONNX.

A motion may shift in time but not in velocity, so features are laid out by velocity band and
pooled only over time. Every convolution is causal: a stream can be encoded block by block.
"""

from typing import NamedTuple

import numpy as np

from radarmotion.core.maps import POWER_KINDS, Floats, Kind

VELOCITY_BINS = 96
RANGE_BINS = 16
WARPED_BINS = 48
BAND_SPACING = 1.5
BAND_OFFSETS = BAND_SPACING * np.arange(-2, 3, dtype=np.float32)
"""The centres of the range bands, in bins from the person."""
STRIDE = 2
"""Input steps for each row of features."""
RECEPTIVE_FIELD = 76
"""Input steps before a row that its features depend on, rounded up to `STRIDE`."""
WINDOW_ROWS = 8
"""The rows that the window projection pools."""
DEEP_FEATURES = 64 * WARPED_BINS // 8 + 160
"""The width of stages 2 and 3 together."""
EMBEDDING = 128
STORED_PROJECTIONS = {"clip_projection": "whole", "window_projection": "glimpse"}
"""What model files call the two projections."""


class Layer(NamedTuple):
    """A convolution over (time, velocity), a batch norm and a ReLU.

    A layer with more `inputs` than it is given channels takes all velocities as its channels.
    """

    stored_as: str
    stage: int
    inputs: int
    outputs: int
    size: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    dilation: int = 1
    is_residual: bool = False

    @property
    def past(self) -> int:
        """How many earlier rows of its input it reads."""
        return (self.size[0] - 1) * self.dilation

    @property
    def margin(self) -> int:
        """The zeros at each end of the velocity axis."""
        return self.size[1] // 2


def layers(kind: Kind) -> list[Layer]:
    """The layers in order. The last one of each stage gives that stage's features."""
    planes = 1 + len(BAND_OFFSETS) * (kind is Kind.RANGE_DOPPLER)
    return [
        Layer("texture.0", 1, planes, 16, (4, 5), stride=(STRIDE, 2)),
        Layer("texture.1", 1, 16, 32, (3, 3), stride=(1, 2)),
        Layer("shape.0", 2, 32, 48, (3, 3)),
        Layer("shape.1", 2, 48, 64, (3, 3), stride=(1, 2), dilation=2),
        Layer("mix", 3, 64 * WARPED_BINS // 8, 160, (1, 1)),
        Layer("rhythm.0", 3, 160, 160, (3, 1), dilation=2, is_residual=True),
        Layer("rhythm.1", 3, 160, 160, (3, 1), dilation=4, is_residual=True),
        Layer("rhythm.2", 3, 160, 160, (3, 1), dilation=8, is_residual=True),
    ]


def step_shape(kind: Kind) -> list[int]:
    """The shape of one step of levels."""
    return [{"velocity": VELOCITY_BINS, "range": RANGE_BINS}[dim] for dim in kind.dims[1:]]


def _warp(bins: int) -> Floats:
    edges = np.sinh(2.2 * np.linspace(-1, 1, WARPED_BINS + 1))
    edges = (edges / edges[-1] + 1) * bins / 2
    starts = np.arange(bins)[:, None]
    overlap = (np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts)).clip(0)
    return (3 * overlap / overlap.sum(0)).astype(np.float32)


WARPS = {kind: _warp(step_shape(kind)[0]) for kind in POWER_KINDS}
"""(bin, warped bin): fine near zero, where small gestures lie, and coarse far out."""


def input_planes(levels: Floats, kind: Kind) -> Floats:
    """One clip's levels as the first layer reads them: (step, warped bin, plane)."""
    planes = _range_bands(levels) if kind is Kind.RANGE_DOPPLER else levels
    warped = planes.reshape(-1, planes.shape[-1]) @ WARPS[kind]
    return warped.reshape(len(levels), -1, WARPED_BINS).swapaxes(1, 2)


def _range_bands(levels: Floats) -> Floats:
    """Range-Doppler frames as spectrograms: of all ranges, and of bands around the person."""
    by_range = np.ascontiguousarray(levels.swapaxes(1, 2))
    ranges, power = np.arange(RANGE_BINS, dtype=np.float32), np.square(by_range)
    weight = np.vecdot(power, power) + 1e-6
    centres = (np.vecdot(weight, ranges) / weight.sum(1))[:, None] + BAND_OFFSETS
    bands = np.maximum(1 - np.abs(ranges - centres[..., None]) / BAND_SPACING, 0) / BAND_SPACING
    return np.concatenate([by_range.max(1, keepdims=True), bands @ by_range], axis=1)
