"""The encoder in PyTorch, for pretraining and for a user's own takes alike."""

from collections.abc import Iterable
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from radarmotion.core.maps import Kind
from radarmotion.methods.default import layers, moments, planes
from radarmotion.methods.default.encoders import Arrays
from radarmotion.nn.weights import load_arrays, seeded, to_arrays


class CausalBlock(nn.Module):
    def __init__(self, layer: layers.Layer) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(layer.inputs, layer.outputs, layer.size, bias=False)
        self.norm, self.layer = nn.BatchNorm2d(layer.outputs), layer

    def forward(self, maps: Tensor) -> Tensor:
        """Maps are (clip, row, velocity, channel)."""
        layer, maps = self.layer, maps.reshape(*maps.shape[:2], -1, self.layer.inputs)
        # A CPU convolves three times as fast along a long last axis that it need not pad itself.
        padded = functional.pad(maps.transpose(1, 2), (0, 0, layer.past, layer.past)).contiguous()
        geometry = layer.stride[::-1], (layer.margin, 0), (1, layer.dilation)
        kernel = self.convolution.weight.mT
        output = functional.conv2d(padded.permute(0, 3, 1, 2), kernel, None, *geometry)
        output = self.norm(output).relu_().permute(0, 2, 3, 1)
        output = output[:, :, : maps.shape[1] // layer.stride[0]].transpose(1, 2)
        return maps + output if layer.is_residual else output


class DenseBlock(nn.Module):
    def __init__(self, layer: layers.Dense) -> None:
        super().__init__()
        self.linear = nn.Linear(layer.inputs, layer.outputs, bias=not layer.has_norm)
        self.norm = nn.BatchNorm1d(layer.outputs) if layer.has_norm else nn.Identity()
        self.layer = layer

    def forward(self, values: Tensor) -> Tensor:
        output: Tensor = self.norm(self.linear(values.flatten(0, -2)))
        return (output if self.layer.is_last else output.relu_()).unflatten(0, values.shape[:-1])


def _dense(table: Iterable[layers.Dense]) -> nn.Sequential:
    return nn.Sequential(*map(DenseBlock, table))


def is_inside(spans: Tensor, rows: Tensor) -> Tensor:
    """(..., row): which of the (clip, row, feature) `rows` speak of (..., 2) `spans` of steps."""
    times = layers.STRIDE * torch.arange(rows.shape[1], device=rows.device)
    return (times >= spans[..., :1]) & (times < spans[..., 1:] + layers.STRIDE * layers.LAG_ROWS)


class TrunkNetwork(nn.Module):
    """Takes levels to rows of features."""

    def __init__(self, kind: Kind) -> None:
        super().__init__()
        self.kind = kind
        self.each_point = _dense(layers.POINT_LAYERS if kind is Kind.POINTS else ())
        self.blocks = nn.Sequential(*map(CausalBlock, layers.layers(kind)))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def from_weights(cls, kind: Kind, weights: Arrays) -> Self:
        with seeded(0):  # Leaves the caller's random state as it was.
            network = cls(kind)
        for prefix, block in network._stored().items():
            load_arrays(block, weights, prefix)
        return network

    def weights(self) -> Arrays:
        """A copy of the weights, under the names that model files give them."""
        parts = (to_arrays(block, prefix) for prefix, block in self._stored().items())
        return {name: data for part in parts for name, data in part.items()}

    def _stored(self) -> dict[str, nn.Module]:
        blocks = (each for each in self.modules() if isinstance(each, CausalBlock | DenseBlock))
        return {f"{self.kind}.{block.layer.stored_as}.": block for block in blocks}

    def rows(self, levels: Tensor) -> Tensor:
        """(clip, row, feature) of the last stage, for (clip, step, ...) levels."""
        with torch.autocast(levels.device.type, enabled=False):
            if self.kind is Kind.POINTS:
                padded = functional.pad(levels, (0, 0, 0, 0, planes.CENTRE_STEPS - 1, 0))
                maps = planes.point_planes(padded, torch)
            else:
                maps = planes.map_planes(levels, self.kind, torch)
        if self.kind is Kind.POINTS:
            each = self.each_point(maps)
            each = each * maps[..., :1].to(each.dtype)
            maps = torch.cat([each.max(2).values, each.mean(2)], 2)
        rows: Tensor = self.blocks(maps)
        return rows.flatten(2)


class MotionEncoder(TrunkNetwork):
    """A trunk that also tells motion from rest, and embeds stretches of its rows."""

    def __init__(self, kind: Kind) -> None:
        super().__init__(kind)
        self.activity = _dense(layers.ACTIVITY_LAYERS)
        self.stretch = _dense(layers.STRETCH_LAYERS)
        self.wholeness = _dense(layers.WHOLENESS_LAYERS)

    def forward(self, levels: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's features, and its log-odds of activity."""
        rows = self.rows(levels)
        return rows, self.activity(rows)[..., 0].float()

    def embed(self, rows: Tensor, activity: Tensor, spans: Tensor) -> tuple[list[Tensor], Tensor]:
        """The unit embeddings and the wholeness of (clip, stretch, 2) `spans` of steps."""
        weights = moments.row_weights(activity.detach().sigmoid())[:, None]
        described = moments.describe(is_inside(spans, rows) * weights + 1e-9, rows, torch)
        hidden = self.stretch[:-1](described)
        embeddings = self.stretch[-1](hidden).float().split(list(layers.EMBEDDINGS), -1)
        units = [functional.normalize(each, dim=-1) for each in embeddings]
        return units, self.wholeness(hidden)[..., 0].float()
