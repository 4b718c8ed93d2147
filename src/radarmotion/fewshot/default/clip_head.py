"""Names a whole clip, and says whether it is like any enrolled example."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from radarmotion.data.examples import Clip
from radarmotion.fewshot.default.features import Features, root, unit
from radarmotion.fewshot.default.ridge import fit_ridge, predict
from radarmotion.maps import Floats
from radarmotion.model.method import Scores

PENALTY = 0.1
SHARPNESS = 9.0
FAMILIAR_FROM = 0.45
_CADENCES = np.geomspace(0.004, 0.35, 14)
"""Cycles a step."""


class Description(NamedTuple):
    """A clip, pooled over time."""

    parts: list[Floats]
    """Unit vectors, each a view of its own."""
    embedding: Floats


def describe(clip: Clip, inputs: Sequence[Features]) -> Description:
    parts, embeddings = [], []
    for levels, features in zip(clip.levels.values(), inputs, strict=True):
        deep = features.deep
        embeddings.append(features.whole(deep.mean(0), np.square(deep).mean(0)))
        depths = features.texture, features.shape, features.rhythm
        parts += [unit(root(np.sqrt(np.square(depth).mean(0)))) for depth in depths]
        parts += [unit(root(features.shape.mean(0))), unit(_cadence(levels))]
    return Description(parts, unit(np.concatenate(embeddings)))


def _cadence(levels: Floats) -> Floats:
    """For each pair of velocity bins: mean, spread, peak and the rhythms at which it pulses."""
    levels = levels.max(axis=2) if levels.ndim == 3 else levels
    rows = levels[:, 0::2] + levels[:, 1::2]
    size = max(256, len(rows))
    power = np.abs(np.fft.rfft(rows - rows.mean(0), size, axis=0)[1:]) ** 2
    octaves = np.log(np.fft.rfftfreq(size)[1:] / _CADENCES[:, None]) / np.log(1.41)
    bands = np.maximum(1 - np.abs(octaves), 0) @ power / (size * len(rows))
    parts = rows.mean(0), rows.std(0), rows.max(0), np.sqrt(2 * np.sqrt(bands)).ravel()
    return np.concatenate(parts, dtype=np.float32)


@dataclass(frozen=True)
class ClipHead:
    coefficients: Floats
    exemplars: Floats
    """The embeddings of the enrolled examples."""

    @classmethod
    def fit(cls, takes: Sequence[Sequence[Description]], classes: NDArray[np.intp]) -> Self:
        """`takes` holds the variations of each example, and `classes` its class; -1 is none."""
        described = [description for take in takes for description in take]
        parts = [np.stack(part) for part in zip(*(d.parts for d in described), strict=True)]
        # Each view gets an equal say, however much or little it varies.
        scales = np.concatenate(
            [np.full(p.shape[1], 1 / np.sqrt(p.var(0).sum() + 1e-6), np.float32) for p in parts]
        )
        rows = np.repeat(classes, [len(take) for take in takes])
        targets = (rows[:, None] == np.arange(classes.max() + 1)).astype(np.float32)
        weights = 1 / np.bincount(rows + 1)[rows + 1]
        penalty = PENALTY / min(len(takes), 200)
        coefficients = fit_ridge(np.hstack(parts) * scales, targets, weights, penalty)
        coefficients[:-1] *= scales[:, None]
        return cls(coefficients, np.stack([d.embedding for d in described])[rows >= 0])

    def judge(self, described: Sequence[Description]) -> Scores:
        fits = predict(self.coefficients, np.stack([np.concatenate(d.parts) for d in described]))
        likeness = (np.stack([d.embedding for d in described]) @ self.exemplars.T).max(axis=1)
        return Scores(SHARPNESS * fits, expit(10 * (likeness - FAMILIAR_FROM)))
