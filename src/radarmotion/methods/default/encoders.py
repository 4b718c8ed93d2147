"""Running the default method's encoders, in NumPy."""

from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load

from radarmotion._runtime.parallel import run_split
from radarmotion.core.errors import ModelError
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.default import layers, planes

Arrays = Mapping[str, NDArray[Any]]
Past = dict[str, Floats]
"""What an encoder carries from block to block: the last rows that each layer has read."""

TILE_VALUES = 1 << 17
"""Patches are gathered in tiles that stay in the processor's cache."""
TILES_WORTH_A_THREAD = 4


def shipped(name: str) -> dict[str, NDArray[Any]]:
    return load(files(__package__).joinpath("shipped", f"{name}.safetensors").read_bytes())


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-6)[..., None]


def relu(values: Floats, out: Floats | None = None) -> Floats:
    """NumPy vectorises `clip` between two numbers, but not `maximum` with one."""
    return values.clip(0, np.inf, out=out)


def root(activations: Floats) -> Floats:
    """A square root, which evens out a feature that is rarely on against one that always is."""
    lifted = relu(activations)
    lifted += np.float32(1e-2)
    return np.sqrt(lifted, out=lifted)


def _checked(weights: Arrays, name: str, *shape: int) -> Floats:
    found = weights.get(name)
    if found is None or found.shape != shape or not np.isfinite(found).all():
        raise ModelError(
            f"Expected finite weights {name!r} of shape {shape} in the model, but found "
            f"{'none' if found is None else found.shape}. The file is damaged: make it again."
        )
    return found.astype(np.float32, copy=False)


def _batch_norm(weights: Arrays, name: str, width: int) -> tuple[Floats, Floats]:
    """The scale and the shift that a trained batch norm comes to."""
    parts = "weight", "bias", "running_mean", "running_var"
    gain, bias, mean, variance = (_checked(weights, f"{name}.{part}", width) for part in parts)
    scale = gain / np.sqrt(variance + 1e-5)
    return scale, bias - mean * scale


class Convolution:
    """A trained layer, with its batch norm folded in, as a product of patches and a matrix."""

    def __init__(self, layer: layers.Layer, weights: Arrays, kind: Kind) -> None:
        name, shape = f"{kind}.{layer.stored_as}", (layer.outputs, layer.inputs, *layer.size)
        scale, self.bias = _batch_norm(weights, f"{name}.norm", layer.outputs)
        kernel = _checked(weights, f"{name}.convolution.weight", *shape).transpose(2, 3, 1, 0)
        self.kernel = np.ascontiguousarray(kernel * scale)
        """(time, velocity, input, output)"""
        self.layer, self._name = layer, name
        # NumPy adds one long row much faster than many short ones.
        self._biases = np.tile(self.bias, (planes.WARPED_BINS, 1))

    def __call__(self, maps: Floats, past: Past) -> Floats:
        """Convolve (row, velocity, channel) maps that follow `past`, and update `past`."""
        layer, maps = self.layer, maps.reshape(len(maps), -1, self.layer.inputs)
        steps, bins, channels = maps.shape
        padded = np.zeros((layer.past + steps, bins + 2 * layer.margin, channels), np.float32)
        padded[: layer.past] = past.get(self._name, 0)
        padded[layer.past :, layer.margin : layer.margin + bins] = maps
        past[self._name] = padded[steps:].copy()

        rows, bands = -(-steps // layer.stride[0]), bins // layer.stride[1]
        down, across, item = padded.strides
        strides = down * layer.stride[0], across * layer.stride[1], down * layer.dilation
        shape = rows, bands, *layer.size, channels
        patches: Floats = np.ndarray(shape, np.float32, padded, 0, (*strides, across, item))
        matrix = self.kernel.reshape(-1, layer.outputs)
        output = np.empty((rows, bands, layer.outputs), np.float32)
        # Tiles are the same on any number of threads, and so is the rounding.
        tile = TILE_VALUES // (bands * len(matrix))

        def multiply(first_tile: int, stop_tile: int) -> None:
            for start in range(first_tile * tile, stop_tile * tile, tile):
                part = output[start : start + tile]
                gathered = patches[start : start + tile].reshape(-1, len(matrix))
                np.matmul(gathered, matrix, out=part.reshape(-1, layer.outputs))
                part += self._biases[:bands]
                relu(part, out=part)

        run_split(multiply, -(-rows // tile), TILES_WORTH_A_THREAD)
        return maps + output if layer.is_residual else output


class DenseNetwork:
    """Trained dense layers, with their batch norms folded in."""

    def __init__(self, table: Iterable[layers.Dense], weights: Arrays, kind: Kind) -> None:
        self.layers = []
        for layer in table:
            name = f"{kind}.{layer.stored_as}"
            matrix = _checked(weights, f"{name}.linear.weight", layer.outputs, layer.inputs).T
            if layer.has_norm:
                scale, bias = _batch_norm(weights, f"{name}.norm", layer.outputs)
                matrix = matrix * scale
            else:
                bias = _checked(weights, f"{name}.linear.bias", layer.outputs)
            self.layers.append((matrix, bias, layer.is_last))

    def __call__(self, values: Floats) -> Floats:
        for matrix, bias, is_last in self.layers:
            values = values @ matrix
            values += bias
            values = values if is_last else relu(values, out=values)
        return values


class StageFeatures(NamedTuple):
    """(row, feature) arrays from shallow to deep, with a row for every second step."""

    stage1: Floats
    stage2: Floats
    stage3: Floats


class Trunk:
    """An encoder up to its rows of features, with `weights` named `KIND.NAME`. It never changes."""

    def __init__(self, kind: Kind, weights: Arrays) -> None:
        self.kind = kind
        self.weights = {k: v for k, v in weights.items() if k.startswith(f"{kind}.")}
        self.each_point = DenseNetwork(layers.POINT_LAYERS * (kind is Kind.POINTS), weights, kind)
        self.convolutions = [Convolution(layer, weights, kind) for layer in layers.layers(kind)]

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def parameter_count(self) -> int:
        learnt = (data for name, data in self.weights.items() if name.endswith(("weight", "bias")))
        return sum(data.size for data in learnt)

    @cached_property
    def pooled_widths(self) -> list[int]:
        """Of the three stages over a stretch, and of the last two over each of its halves."""
        row = np.zeros((layers.STRIDE, *planes.step_shape(self.kind)), np.float32)
        widths = [stage.shape[1] for stage in self(row, {})]
        return [*widths, 2 * sum(widths[1:])]

    def start(self) -> Past:
        """The past of a stream, before which lies silence."""
        return dict(self._after_silence)

    @cached_property
    def _after_silence(self) -> Past:
        past: Past = {}
        self(np.zeros((layers.RECEPTIVE_FIELD, *planes.step_shape(self.kind)), np.float32), past)
        return past

    def __call__(self, levels: Floats, past: Past) -> StageFeatures:
        """Blocks of a stream share one `past`, and hold whole rows."""
        if self.kind is Kind.POINTS:
            maps = self._pool_points(levels, past)
        else:
            maps = planes.map_planes(levels, self.kind)
        stages = {}
        for convolution in self.convolutions:
            maps = convolution(maps, past)
            stages[convolution.layer.stage] = maps.reshape(len(maps), -1)
        return StageFeatures(*stages.values())

    def _pool_points(self, points: Floats, past: Past) -> Floats:
        nothing = np.zeros((planes.CENTRE_STEPS - 1, *points.shape[1:]), np.float32)
        joined = np.concatenate([past.get("points", nothing), points])
        past["points"] = joined[len(points) :].copy()
        each = planes.point_planes(joined)
        is_there = each[..., 0] > 0
        features = np.zeros((*is_there.shape, layers.POINT_LAYERS[-1].outputs), np.float32)
        features[is_there] = self.each_point(each[is_there])
        return np.hstack([features.max(1), features.mean(1)])


class Encoder(Trunk):
    """A pretrained encoder: it also tells motion from rest, and embeds stretches of rows."""

    def __init__(self, kind: Kind, weights: Arrays) -> None:
        super().__init__(kind, weights)
        self._activity = DenseNetwork(layers.ACTIVITY_LAYERS, weights, kind)
        self._hidden = DenseNetwork(layers.STRETCH_LAYERS[:-1], weights, kind)
        self._embeddings = DenseNetwork(layers.STRETCH_LAYERS[-1:], weights, kind)
        self._wholeness = DenseNetwork(layers.WHOLENESS_LAYERS, weights, kind)
        self.background = unit(self._rows("background", sum(layers.EMBEDDINGS[:2])))
        """The first two embeddings of stretches of what people do, as unit vectors."""

    @cached_property
    def everyday(self) -> Floats:
        """The centres of clusters of such stretches, with all the features that it gives them."""
        return self._rows("everyday", sum(layers.EMBEDDINGS) + sum(self.pooled_widths))

    def _rows(self, name: str, width: int) -> Floats:
        name = f"{self.kind}.{name}"
        return _checked(self.weights, name, len(self.weights.get(name, ())) or 1, width)

    @classmethod
    @cache
    def pretrained(cls, kind: Kind) -> Self:
        # A range-time map is a picture over time too, so it borrows the spectrogram's encoder.
        own = shipped(Kind.MICRO_DOPPLER if kind is Kind.RANGE_TIME else kind)
        return cls(kind, {f"{kind}.{name}": data for name, data in own.items()})

    def activity(self, stage3: Floats) -> Floats:
        """For each row, the log-odds that someone moves."""
        return self._activity(stage3)[:, 0]

    def embed(self, descriptions: Floats) -> tuple[list[Floats], Floats]:
        """For each stretch: unit embeddings, and the log-odds that it is one whole motion."""
        hidden = self._hidden(descriptions)
        embeddings = np.split(self._embeddings(hidden), np.cumsum(layers.EMBEDDINGS[:-1]), axis=1)
        return [*map(unit, embeddings)], self._wholeness(hidden)[:, 0]
