"""A clip pooled over time: what the head for whole clips sees."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.fft import rfft, rfftfreq

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats
from radarmotion.methods.default.features import Features, root, unit
from radarmotion.methods.default.shapes import STRIDE
from radarmotion.preprocess.activity import active_span, motion_energy

VIEWS = 5
"""Of each input."""
_CADENCES = np.geomspace(0.004, 0.35, 14)
"""Cycles a step."""
_ECHO_ROWS = 4
"""The encoder sees only the past, so its features trail the motion by about this much."""


class PooledFeatures(NamedTuple):
    views: list[Floats]
    """Unit vectors, from the raw levels to the deepest features."""
    embedding: Floats
    """Nearly the same for whoever does the motion."""
    pretrained: Sequence[Floats] = ()
    """The spectrogram's views by the encoder before any fine-tuning, for the side head."""


def join(rows: Sequence[Sequence[Floats]]) -> Floats:
    """A matrix in which each row holds its views side by side."""
    return np.concatenate([view for views in rows for view in views]).reshape(len(rows), -1)


def describe(clip: Clip, inputs: Sequence[Features]) -> PooledFeatures:
    """Steps count by how much moves in them, so idle time around a motion hardly matters."""
    energy = motion_energy(clip)
    by_row = energy[::STRIDE]
    weights = np.convolve(by_row, np.ones(_ECHO_ROWS, np.float32))[: len(by_row)] + 1e-4
    weights /= weights.sum()
    late = weights * (np.cumsum(weights) - weights / 2)
    active = active_span(energy)
    rows = slice(active.start // STRIDE, active.stop // STRIDE + _ECHO_ROWS)
    views, embeddings = [], []
    for levels, features in zip(clip.levels.values(), inputs, strict=True):
        deep = features.deep
        depths = features.texture, features.shape, features.rhythm
        views += [root(np.sqrt(weights @ np.square(depth))) for depth in depths]
        views += [root(2 * np.concatenate([(weights - late) @ deep, late @ deep]))]
        views += [_cadence(levels, np.repeat(weights, STRIDE)[: len(levels)])]
        embeddings.append(features.whole(deep[rows].mean(0), np.square(deep[rows]).mean(0)))
    return PooledFeatures([unit(view) for view in views], unit(np.concatenate(embeddings)))


def _cadence(levels: Floats, weights: Floats) -> Floats:
    """For each pair of velocity bins: mean, spread, peak and the rhythms at which it pulses."""
    levels = levels.max(axis=2) if levels.ndim == 3 else levels
    rows, weights = levels[:, 0::2] + levels[:, 1::2], weights / weights.sum()
    mean = weights @ rows
    size = max(256, len(rows))
    power = np.abs(rfft((rows - mean) * np.sqrt(weights)[:, None], size, axis=0)[1:]) ** 2
    bands = _cadence_bands(size) @ power
    spread = np.sqrt(weights @ np.square(rows - mean))
    parts = mean, spread, rows.max(0), np.sqrt(2 * np.sqrt(bands)).ravel()
    return np.concatenate(parts, dtype=np.float32)


@lru_cache(maxsize=64)
def _cadence_bands(size: int) -> Floats:
    """(cadence, frequency): triangles that fall to zero half an octave from each cadence."""
    half_octaves = 2 * np.log2(rfftfreq(size)[1:] / _CADENCES[:, None])
    return (np.maximum(1 - np.abs(half_octaves), 0) / size).astype(np.float32)
