"""Whether a stretch is of the class that it fits best, or is something else that people do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.annotations import is_unknown
from radarmotion.core.maps import Floats
from radarmotion.methods.default.balance import thinned
from radarmotion.methods.default.encoders import unit
from radarmotion.methods.default.extractor import FeatureExtractor

MAX_EXEMPLARS = 40
"""Of a class."""
MAX_REST = 2000
BACKGROUND_SHARE = 0.005
"""Of the shipped background: the nearest stretches, which tell how ordinary a motion is."""
USUAL_DISTANCES = np.array([0.22, 0.022], np.float32)
"""Between two examples of a class, in each space, where nothing else is known."""
MIN_USUAL = np.array([-1.9, -4.0], np.float32)
"""However alike one person's examples are, someone else may perform the class."""
CROWDING = 0.3
"""The distance to the nearest of some examples falls with this power of their number."""
MIN_DISTANCES = np.array([0.01, 0.002], np.float32)
MIN_FACING_EXAMPLES = 6
ANY_WAY_SHARE = 0.22
MISFIT_LEAD = 0.5
MISFIT_BATCH_SIZE = 256
LOOK_ALIKE = 0.3
"""Unmarked time that is no farther than this from a class, in the log of its own spread, may well
show that class, and so does not count against it."""


class Spaces:
    """Two distances between stretches: of their embeddings, and of their plain features."""

    def __init__(self, extractor: FeatureExtractor) -> None:
        groups = extractor.groups
        widths, names = [group.width for group in groups], [group.name for group in groups]
        is_embedding = np.repeat(np.isin(names, ["facing", "turned"]), widths)
        is_plain = np.repeat(np.isin(names, ["stage1", "stage2", "stage3", "halves"]), widths)
        self._columns = np.flatnonzero(is_embedding), np.flatnonzero(is_plain)
        self._backgrounds = [encoder.background for encoder in extractor.encoders]

    def __call__(self, features: NDArray) -> list[Floats]:
        return [
            unit(features.take(own, -1).astype(np.float32, copy=False)) for own in self._columns
        ]

    def to_background(self, embeddings: Floats) -> Floats:
        """The log of the distance to the nearest of what people do."""
        found = []
        each_input = np.split(embeddings, len(self._backgrounds), axis=1)
        for own, background in zip(each_input, self._backgrounds, strict=True):
            count = max(round(BACKGROUND_SHARE * len(background)), 1)
            found.append(np.partition(unit(own) @ background.T, -count)[:, -count:].mean(1))
        return np.log(1 - np.mean(found, axis=0) + MIN_DISTANCES[0])


def _distances(some: Sequence[Floats], others: Sequence[Floats]) -> Floats:
    """(space, one, other)"""
    return 1 - np.stack([ours @ theirs.T for ours, theirs in zip(some, others, strict=True)])


def _logs(distances: Floats) -> Floats:
    return np.log(distances.T + MIN_DISTANCES).T


def faces_any_way(
    spaces: Spaces, examples: NDArray, mirrored: NDArray, classes: NDArray[np.intp]
) -> bool:
    """Whether many examples are more like another of their class when seen from behind."""
    is_nearer = []
    for index in np.flatnonzero(np.bincount(classes) > 1):
        own = np.flatnonzero(classes == index)[:MAX_EXEMPLARS]
        front, back = (spaces(each[own])[1] for each in (examples, mirrored))
        others = 1 - np.eye(len(own), dtype=np.float32)
        is_nearer += [*((back @ front.T * others).max(1) > (front @ front.T * others).max(1))]
    return len(is_nearer) >= MIN_FACING_EXAMPLES and np.mean(is_nearer) > ANY_WAY_SHARE


def find_misfits(
    spaces: Spaces, examples: NDArray[np.float16], labels: Sequence[str]
) -> dict[int, str]:
    """By index, the examples that lie far nearer to two of another class than to their own."""
    if len(labels) <= 3:
        return {}
    names, classes = np.unique(labels, return_inverse=True)
    placed, found = spaces(examples), {}
    counts = np.bincount(classes) * [not is_unknown(name) for name in names]
    for first in range(0, len(classes), MISFIT_BATCH_SIZE):
        batch = [space[first : first + MISFIT_BATCH_SIZE] for space in placed]
        for index, apart in enumerate(_logs(_distances(batch, placed)).mean(0), first):
            apart[index], own = np.inf, classes[index]
            nearest = np.argpartition(apart, 1)[:2]
            other, lead = classes[nearest[0]], apart[classes == own].min() - apart[nearest[1]]
            if (
                min(counts[[own, other]]) > 1
                and other == classes[nearest[1]]
                and lead > MISFIT_LEAD
            ):
                found[index] = str(names[other])
    return found


@dataclass(frozen=True)
class Verifier:
    spaces: Spaces
    exemplars: NDArray[np.float16]
    """Class after class."""
    classes: NDArray[np.intp]
    prototypes: Floats
    """The mean of each class's copies."""
    usual: Floats
    """(space, class): the log distance at which a new take of it may be expected."""
    rest: NDArray[np.float16]
    """What the user's own takes show of no class, ending with the corrections."""
    corrections: NDArray[np.intp]
    """How many of those there are."""

    @classmethod
    def fit(
        cls,
        spaces: Spaces,
        views: NDArray[np.float16],
        prototypes: Floats,
        classes: NDArray[np.intp],
        rest: NDArray[np.float16],
        corrections: NDArray[np.float16],
    ) -> Self:
        """`views` are (example, view, feature), the example as it is first."""
        members = [np.flatnonzero(classes == index) for index in range(classes.max() + 1)]
        members = [thinned(own, MAX_EXEMPLARS) for own in members]
        spreads = []
        for own in members:
            placed, others = spaces(views[own, 0]), spaces(np.concatenate(views[own]))
            itself = np.eye(len(own), dtype=np.float32).repeat(views.shape[1], axis=1)
            apart = _distances(placed, others) + 9 * itself
            to_one = _logs(apart.min(2)) + CROWDING * np.log(max(len(own) - 1, 1))
            spreads.append(to_one[:, : len(own) * (len(own) > 1)])
        # The fewer a class's examples, the more the other classes count, and what is usual.
        prior = _logs(USUAL_DISTANCES[:, None])
        common = np.hstack([*(own.mean(1, keepdims=True) for own in spreads if own.size), prior])
        common = np.repeat(common.mean(1, keepdims=True), 3, axis=1)
        usual = np.stack([np.hstack([own, common]).mean(1) for own in spreads], axis=1)
        usual -= CROWDING * np.log([len(own) for own in members])
        kept = np.concatenate(members)
        parts = (
            spaces,
            views[kept].reshape(-1, views.shape[2]),
            np.repeat(classes[kept], views.shape[1]),
            prototypes,
            usual.astype(np.float32),
        )
        rest = thinned(rest, MAX_REST)
        to_classes = cls(*parts, rest[:0], np.array(0)).to_classes(spaces(rest))
        is_alike = ((to_classes - usual[:, None]).mean(0) < LOOK_ALIKE).any(1)
        return cls(*parts, np.vstack([rest[~is_alike], corrections]), np.array(len(corrections)))

    @cached_property
    def _placed(self) -> list[list[Floats]]:
        return [self.spaces(self.exemplars), self.spaces(self.rest), self.spaces(self.prototypes)]

    def to_classes(self, placed: Sequence[Floats]) -> Floats:
        """(space, stretch, class): the log of the distance to its nearest example."""
        firsts = np.flatnonzero(np.diff(self.classes, prepend=-1))
        return _logs(np.minimum.reduceat(_distances(placed, self._placed[0]), firsts, axis=2))

    def cues(self, features: Floats, best: NDArray[np.intp]) -> Floats:
        """(stretch, cue), for the class `best` of each."""
        placed = self.spaces(features)
        near = self.to_classes(placed)[:, np.arange(len(best)), best]
        central = _logs(_distances(placed, self._placed[2])[:, np.arange(len(best)), best])
        # The mean of very few examples is itself some way off.
        central -= np.log((1 + 1 / np.bincount(self.classes)[best]) / 1.2).clip(0)
        to_rest = _distances(placed, self._placed[1])
        leads = [
            np.logaddexp(0, 6 * (near - _logs(own.min(2, initial=2))).mean(0)) / 6
            for own in (to_rest, to_rest[..., len(self.rest) - self.corrections :])
        ]
        return np.stack(
            [
                *near,
                *central,
                self.spaces.to_background(placed[0]),
                *np.maximum(self.usual[:, best], MIN_USUAL[:, None]),
                *leads,
            ],
            1,
        )
