"""Running the default method's encoders, in NumPy."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load

from radarmotion._runtime.parallel import run_split
from radarmotion.core.errors import ModelError
from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.default import layers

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
    return found


def _batch_norm(weights: Arrays, name: str, width: int) -> tuple[Floats, Floats]:
    """The scale and the shift that a trained batch norm comes to."""
    parts = "weight", "bias", "running_mean", "running_var"
    gain, bias, mean, variance = (_checked(weights, f"{name}.{part}", width) for part in parts)
    scale = gain / np.sqrt(variance + 1e-5)
    return scale, bias - mean * scale


class Projection:
    """Takes pooled features to where the cosine says whether two people do the same thing."""

    def __init__(self, weights: Arrays, name: str) -> None:
        width = 2 * layers.DEEP_FEATURES
        self._scale, self._shift = _batch_norm(weights, f"{name}.0", width)
        self._matrix = _checked(weights, f"{name}.1.weight", layers.EMBEDDING, width).T

    def __call__(self, mean: Floats, mean_square: Floats) -> Floats:
        pooled = root(np.concatenate([mean, np.sqrt(relu(mean_square) + 1e-4)], axis=-1))
        return unit((pooled * self._scale + self._shift) @ self._matrix)


class Features(NamedTuple):
    """(row, feature) arrays from shallow to deep, with a row for every second step."""

    stage1: Floats
    stage2: Floats
    stage3: Floats
    clip_projection: Projection
    window_projection: Projection

    @property
    def deep(self) -> Floats:
        return np.concatenate([self.stage2, self.stage3], axis=1)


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
        self._biases = np.tile(self.bias, (layers.WARPED_BINS, 1))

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


class Encoders:
    """A network for each input, with `weights` named `KIND.NAME`. They never change."""

    def __init__(self, inputs: Sequence[Kind], weights: Arrays) -> None:
        self.inputs = tuple(inputs)
        self.weights = {k: v for k, v in weights.items() if k.partition(".")[0] in self.inputs}
        self.convolutions = {
            kind: [Convolution(layer, weights, kind) for layer in layers.layers(kind)]
            for kind in inputs
        }
        self._projections = {
            kind: [Projection(weights, f"{kind}.{n}") for n in layers.STORED_PROJECTIONS.values()]
            for kind in inputs
        }

    @classmethod
    def pretrained(cls, inputs: Sequence[Kind]) -> Self:
        weights: dict[str, NDArray[Any]] = {}
        for kind in inputs:
            # A range-time map is a picture over time too, so it borrows the spectrogram's encoder.
            own = shipped(kind if kind is Kind.RANGE_DOPPLER else Kind.MICRO_DOPPLER)
            weights |= {f"{kind}.{name}": data for name, data in own.items()}
        return cls(inputs, weights)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def parameter_count(self) -> int:
        learnt = (data for name, data in self.weights.items() if name.endswith(("weight", "bias")))
        return sum(data.size for data in learnt)

    def encode(self, clip: Clip, past: Past | None = None) -> list[Features]:
        """The features of each input. Blocks of a stream share one `past`, and hold whole rows."""
        past, found = {} if past is None else past, []
        for kind, convolutions in self.convolutions.items():
            maps, stages = layers.input_planes(clip.levels[kind], kind), {}
            for convolution in convolutions:
                maps = convolution(maps, past)
                stages[convolution.layer.stage] = maps.reshape(len(maps), -1)
            found.append(Features(stages[1], stages[2], stages[3], *self._projections[kind]))
        return found
