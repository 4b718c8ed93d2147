"""What an encoder gives for one input of one clip."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from radarmotion.core.maps import Floats


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-6)[..., None]


def root(activations: Floats) -> Floats:
    """Evens out a feature that is rarely on against one that always is."""
    return np.sqrt(np.maximum(activations, 0) + np.float32(1e-2))


class Projection(NamedTuple):
    """To where the cosine says whether two people do the same thing."""

    scale: Floats
    shift: Floats
    weights: Floats

    @classmethod
    def from_weights(cls, weights: Mapping[str, Floats], name: str) -> Self:
        """From those of `MotionEncoder.projection`: a batch norm, then a linear map."""
        scale = weights[f"{name}.0.weight"] / np.sqrt(weights[f"{name}.0.running_var"] + 1e-5)
        shift = weights[f"{name}.0.bias"] - weights[f"{name}.0.running_mean"] * scale
        return cls(scale, shift, weights[f"{name}.1.weight"].T)

    def __call__(self, mean: Floats, mean_square: Floats) -> Floats:
        pooled = root(np.concatenate([mean, np.sqrt(np.maximum(mean_square, 0) + 1e-4)], axis=-1))
        return unit((pooled * self.scale + self.shift) @ self.weights)


class Features(NamedTuple):
    """(row, feature) arrays from shallow to deep, with a row for every second step."""

    texture: Floats
    shape: Floats
    rhythm: Floats
    whole: Projection
    glimpse: Projection

    @property
    def deep(self) -> Floats:
        return np.concatenate([self.shape, self.rhythm], axis=1)
