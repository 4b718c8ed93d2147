"""What an encoder gives for one input of one clip."""

from typing import NamedTuple

import numpy as np

from radarmotion.maps import Floats


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


def root(activations: Floats) -> Floats:
    """Evens out a feature that is rarely on against one that always is."""
    return np.sqrt(np.maximum(activations, 0) + np.float32(1e-2))


class Projection(NamedTuple):
    """To where the cosine says whether two people do the same thing."""

    scale: Floats
    shift: Floats
    weights: Floats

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
