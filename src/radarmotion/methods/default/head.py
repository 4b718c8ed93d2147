"""All that is fitted to the support set, and the one score of clips and of events."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats, Kind
from radarmotion.core.numerics import expit, softmax
from radarmotion.methods.default.balance import thinned
from radarmotion.methods.default.base_scores import trust_in
from radarmotion.methods.default.classifier import Classifier
from radarmotion.methods.default.encoders import unit
from radarmotion.methods.default.extractor import Described, FeatureExtractor, Group
from radarmotion.methods.default.shapes import Shapes
from radarmotion.methods.default.support_set import COPIES, PARTS, TakeFeatures
from radarmotion.methods.default.verifier import Spaces, Verifier, faces_any_way

GROUP_WEIGHTS = {
    "facing": 0.4,
    "turned": 0.6,
    "family": 0.2,
    "halves": 2.5,
    "stage3": 1.5,
    "levels": 0.7,
}
"""The others have 1."""
SPECTROGRAM_OF_POINTS = 0.7
"""Beside points, the weight of the spectrogram's groups."""
ANY_ASPECT_WEIGHTS = {"facing": 0.3, "turned": 2.0, "family": 0.3, "halves": 1.0, "base": 0}
"""The others have 0.5."""
ANY_ASPECT_SHARE = 0.7
"""Of the fit, where there are points."""
MAX_FOREGROUND, MAX_EVERYDAY = 100, 160
DELIBERATE_FIT = 0.68
"""To the foreground, in points. Everyday movement stays under it."""
FEW_EXAMPLES_SHORTFALL = 0.25
"""How far a new take falls short of a single example anyway."""
INVERSE_TEMPERATURE = 8.3
KNOWN_WEIGHTS = np.array(
    [
        -0.83,  # The log distance to the class's examples, by embedding.
        -1.2,  # The same by plain features.
        -0.82,  # To the class's mean, by embedding.
        -0.65,  # The same by plain features.
        2.33,  # To the shipped background.
        -0.87,  # Among the class's examples, by embedding.
        1.56,  # The same by plain features.
        -0.59,  # How much nearer the user's background is than the class.
        -12.0,  # The same for a correction.
        1.98,  # How clearly one class fits.
        1.0,  # The log of the number of classes.
        -4.45,  # How far a map falls short of the foreground.
        -17.0,  # How far points do.
    ],
    np.float32,
)
"""Of the cues, in the log-odds of being enrolled. `scripts/fit_score.py` fits them."""
KNOWN_BIAS = -1.71


class Verdicts(NamedTuple):
    logits: Floats
    """(stretch, class)"""
    known: Floats
    """The probability of being any enrolled class."""

    @classmethod
    def of(
        cls,
        fits: Floats,
        cues: Floats,
        weights: Floats = KNOWN_WEIGHTS,
        bias: float = KNOWN_BIAS,
        inverse_temperature: float = INVERSE_TEMPERATURE,
    ) -> Self:
        return cls(inverse_temperature * fits, expit(cues @ weights + bias))

    @property
    def probabilities(self) -> Floats:
        return softmax(self.logits, axis=1) * self.known[:, None]


@dataclass(frozen=True)
class Head:
    classifier: Classifier
    steps: Classifier | None
    """Of a moment in a motion."""
    any_aspect: Classifier | None
    """With points: each class as its examples face, and then each class turned."""
    foreground: Classifier
    """Of all the examples as one class, against the everyday movement that an encoder knows."""
    verifier: Verifier
    shapes: Shapes

    @classmethod
    def fit(
        cls,
        extractor: FeatureExtractor,
        support: TakeFeatures,
        classes: NDArray[np.intp],
        for_streams: bool,
    ) -> Self:
        is_known, groups = classes >= 0, extractor.groups
        corrections = [support.rest[:0], *support.copies[~is_known], *support.parts[~is_known]]
        copies: NDArray
        copies, parts = support.copies[is_known], support.parts[is_known]
        measures = support.measures[is_known]
        classes, base = classes[is_known], extractor.base
        weights = group_weights(groups, trust_in(base, copies[:, 0], classes) if base else 0)
        copies, turned = np.split(copies, [COPIES], axis=1)
        shapes = Shapes.fit(measures, classes, _variation(parts[:, : len(PARTS)], groups))
        spaces, has_points = Spaces(extractor), turned.shape[1] > 1
        views = copies[:, :1]
        if not has_points and faces_any_way(spaces, copies[:, 0], turned[:, 0], classes):
            views = np.hstack([views, turned])
            copies = np.hstack([copies, turned, turned])
        means = [copies[classes == c].mean((0, 1), np.float32) for c in range(classes.max() + 1)]
        negatives = support.rest, np.vstack(corrections)
        verifier = Verifier.fit(spaces, views, np.array(means), classes, *negatives)
        classifier = Classifier.fit(copies, classes, groups, weights, verifier.rest)
        steps = any_aspect = None
        if for_streams:
            steps = Classifier.fit(parts, classes, groups, weights, verifier.rest)
        if has_points:
            both = np.vstack([copies, turned]), np.append(classes, classes + classes.max() + 1)
            any_weights = [*map(_weight_at_any_aspect, groups)]
            any_aspect = Classifier.fit(*both, groups, any_weights, verifier.rest)
        foreground = _fit_foreground(extractor, copies[:, 1:], turned[:, : 2 * has_points])
        return cls(classifier, steps, any_aspect, foreground, verifier, shapes)

    def __call__(self, stretches: Described) -> Verdicts:
        return Verdicts.of(*self.cues(stretches))

    def cues(self, stretches: Described) -> tuple[Floats, Floats]:
        """The fit to each class, and what says whether the best of them is right."""
        fits = self.classifier(stretches.features)
        if self.any_aspect:
            facing, turned = np.split(self.any_aspect(stretches.features), 2, axis=1)
            fits += ANY_ASPECT_SHARE * (facing + turned - fits)
        best, count = fits.argmax(1), fits.shape[1]
        foreground, has_points = self.foreground(stretches.features), bool(self.any_aspect)
        # A lone class fits everything, unless it is fitted against something else.
        contested = fits if count > 1 or len(self.verifier.rest) else foreground
        one_hot = np.eye(count, dtype=np.float32)[best]
        is_one_class = 0.5 - np.linalg.norm(contested.clip(0, 1) - one_hot, axis=1)
        scarcity = (1 / self.shapes.counts[best] - 1 / 5).clip(0)
        foreground = foreground[:, 0] + FEW_EXAMPLES_SHORTFALL * scarcity
        shortfalls = (1 - foreground) * (not has_points), (DELIBERATE_FIT - foreground) * has_points
        own = is_one_class, np.full_like(is_one_class, np.log(count)), *np.clip(shortfalls, 0, 1)
        return fits, np.column_stack([self.verifier.cues(stretches.features, best), *own])


def group_weights(groups: list[Group], base_trust: float = 0) -> list[float]:
    has_points = any(group.kind is Kind.POINTS for group in groups)
    weights = [
        GROUP_WEIGHTS.get(group.name, 1)
        * (SPECTROGRAM_OF_POINTS if has_points and group.kind is not Kind.POINTS else 1)
        for group in groups
    ]
    if groups[-1].name == "base":
        weights[-1] = sum(weights[:-1]) * base_trust
    return weights


def _fit_foreground(extractor: FeatureExtractor, *copies: NDArray) -> Classifier:
    """Points, where there are any, tell a deliberate motion from an everyday one best."""
    encoder = max(extractor.encoders, key=lambda each: each.kind is Kind.POINTS)
    columns = extractor.columns_of(encoder)
    examples = np.hstack([thinned(each, MAX_FOREGROUND) for each in copies])
    # The nearest are those of a radar that is mounted like the user's.
    cosines = unit(encoder.everyday) @ unit(examples[:, 0, columns].astype(np.float32)).T
    nearest = np.argsort(-np.sort(cosines)[:, -4:].mean(1))[:MAX_EVERYDAY]
    everyday = np.zeros((len(nearest), len(columns)), np.float32)
    everyday[:, columns] = encoder.everyday[nearest]
    weights = [GROUP_WEIGHTS.get(g.name, 1) * (g.trunk is encoder) for g in extractor.groups]
    return Classifier.fit(
        examples, np.zeros(len(examples), np.intp), extractor.groups, weights, everyday
    )


def _weight_at_any_aspect(group: Group) -> float:
    """No change to a spectrogram shows what another aspect sees, so only its embedding serves."""
    if group.kind is Kind.POINTS:
        return ANY_ASPECT_WEIGHTS.get(group.name, 0.5)
    return 0.5 * (group.name == "turned")


def _variation(parts: NDArray[np.float16], groups: list[Group]) -> Floats:
    """For each motion, how much its parts differ, in features that see only a moment."""
    index = [group.name for group in groups].index("stage2")
    first = sum(group.width for group in groups[:index])
    return parts[..., first : first + groups[index].width].astype(np.float32).var(1).sum(1)
