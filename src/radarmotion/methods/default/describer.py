"""From clips to what the heads for whole clips see: all that does not depend on the classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Self
from zlib import crc32

import numpy as np

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Kind
from radarmotion.methods.default.clip_head import Takes, Views, class_indices
from radarmotion.methods.default.description import VIEWS, PooledFeatures, describe
from radarmotion.methods.default.encoders import Encoders
from radarmotion.methods.default.experience import Experience
from radarmotion.model.method import Training
from radarmotion.model.support import sample_per_class
from radarmotion.preprocess.augment import augment
from radarmotion.preprocess.segments import single_motions

VARIATIONS = 4
"""Of each example, itself included."""
EXPERIENCE_TAKES = 100
"""Of each class."""
CLIP_BATCH_SIZE = 64


@dataclass(frozen=True)
class Describer:
    encoders: Encoders
    experience: Experience | None = None
    pretrained: Encoders | None = None
    """After training, the spectrogram's encoder as it was: the side head depends on it."""

    def describe(self, clips: Sequence[Clip], for_side_head: bool = True) -> list[PooledFeatures]:
        described = before = _describe(self.encoders, clips)
        if for_side_head and self.pretrained:
            before = _describe(self.pretrained, clips)
        pairs = zip(described, before, strict=True)
        described = [now._replace(pretrained=then.views[:VIEWS]) for now, then in pairs]
        return [*map(self.experience.extend, described)] if self.experience else described

    def describe_varied(self, motions: Sequence[Example]) -> Takes:
        takes, at_once = [], max(CLIP_BATCH_SIZE // VARIATIONS, 1)
        for first in range(0, len(motions), at_once):
            some = motions[first : first + at_once]
            described = iter(self.describe([clip for each in some for clip in self._varied(each)]))
            takes += [list(islice(described, VARIATIONS)) for _ in some]
        return takes

    def _varied(self, motion: Example) -> list[Clip]:
        # A take's variations follow from the take alone, whatever it is enrolled with.
        levels = motion.clip.levels[self.encoders.inputs[0]].astype(np.float16)
        rng = np.random.default_rng(crc32(levels.tobytes()))
        sources = islice(cycle([_as_in_a_stream(motion), motion]), VARIATIONS - 1)
        return [motion.clip, *(augment(source, rng).clip for source in sources)]

    def trained(
        self, motions: Sequence[Example], training: Training
    ) -> tuple[Self, dict[str, list[float]]]:
        """With its encoders fine-tuned and a classifier of these classes; and the losses."""
        from radarmotion.methods.default.tuning import fine_tune

        inputs, pretrained = self.encoders.inputs, None
        if inputs[0] is Kind.MICRO_DOPPLER:
            pretrained = self.pretrained or Encoders(inputs[:1], self.encoders.weights)
        weights, losses = fine_tune(self.encoders, motions, training)
        tuned = type(self)(Encoders(inputs, weights))
        motions = sample_per_class(motions, EXPERIENCE_TAKES, np.random.default_rng(training.seed))
        classes, indices = class_indices(motions)
        coefficients = Views.of(tuned.describe_varied(motions)).fit_classifier(indices)
        experience = Experience(tuple(classes), coefficients)
        return replace(tuned, experience=experience, pretrained=pretrained), losses


def _describe(encoders: Encoders, clips: Sequence[Clip]) -> list[PooledFeatures]:
    own = [Clip({kind: c.levels[kind] for kind in encoders.inputs}, c.step_s) for c in clips]
    described: list[PooledFeatures] = []
    for first in range(0, len(own), CLIP_BATCH_SIZE):
        some = own[first : first + CLIP_BATCH_SIZE]
        described += map(describe, some, encoders.encode(some))
    return described


def _as_in_a_stream(motion: Example) -> Example:
    """Cut to its marked times, since the rest of the take may hold other movement."""
    cut = single_motions([motion])[0] if motion.events else motion
    return cut if len(cut.clip) < 0.8 * len(motion.clip) else motion
