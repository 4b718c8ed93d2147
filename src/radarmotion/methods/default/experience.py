"""What training on many takes leaves besides the encoder: a classifier of their classes."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from radarmotion.core.maps import Floats
from radarmotion.methods.default.description import PooledFeatures
from radarmotion.methods.default.ridge import predict


@dataclass(frozen=True)
class Experience:
    """Its answers become one more view of a clip.

    Through that view, a few examples from a new person draw on every training take.
    """

    classes: tuple[str, ...]
    coefficients: Floats

    def extend(self, description: PooledFeatures) -> PooledFeatures:
        answers = predict(self.coefficients, np.concatenate(description.views))
        return description._replace(views=[*description.views, answers])

    def share_known(self, classes: Collection[str]) -> float:
        return len(set(classes) & set(self.classes)) / len(classes)
