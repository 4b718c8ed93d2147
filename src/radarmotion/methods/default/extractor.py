"""From clips to pooled features: all of the work that does not depend on the enrolled classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np

from radarmotion._runtime.parallel import run_split
from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.default.clip_head import SupportSet, class_indices, fit_balanced
from radarmotion.methods.default.encoders import Encoders
from radarmotion.methods.default.pooling import GROUPS, PooledFeatures, pool
from radarmotion.methods.default.ridge import predict
from radarmotion.model.support import sample_per_class
from radarmotion.preprocess.augment import augment
from radarmotion.preprocess.segments import single_motions

COPIES = 4
"""Each example enters the support set as it is, and in this many copies less one, augmented."""
MAX_BASE_TAKES = 100
"""The most takes of one class that the base-class classifier is fitted on."""
BATCH_SIZE = 16
"""How many examples are augmented at a time."""
CLIPS_WORTH_A_THREAD = 8


class BaseClassifier(NamedTuple):
    """A classifier of the training classes, whose scores are one more group of features.

    Through that group, a few examples from a new person draw on every training take.
    """

    classes: tuple[str, ...]
    coefficients: Floats


@dataclass(frozen=True)
class FeatureExtractor:
    encoders: Encoders
    base: BaseClassifier | None = None
    pretrained: Encoders | None = None
    """After training, the spectrogram's encoder as it was: the side head depends on it."""

    @one_blas_thread()
    def extract(self, clips: Sequence[Clip], for_side_head: bool = True) -> list[PooledFeatures]:
        """Each clip is encoded alone, so the other clips never change its features."""
        found = {}

        def extract_some(start: int, stop: int) -> None:
            for index in range(start, stop):
                found[index] = self._extract(clips[index], for_side_head)

        run_split(extract_some, len(clips), CLIPS_WORTH_A_THREAD)
        return [found[index] for index in range(len(clips))]

    def _extract(self, clip: Clip, for_side_head: bool) -> PooledFeatures:
        now = before = pool(clip, self.encoders)
        if for_side_head and self.pretrained:
            before = pool(clip, self.pretrained)
        scores = [predict(self.base.coefficients, np.concatenate(now.groups))] if self.base else []
        return PooledFeatures([*now.groups, *scores], now.embedding, before.groups[:GROUPS])

    def extract_support(self, motions: Sequence[Example]) -> SupportSet:
        support = []
        for first in range(0, len(motions), BATCH_SIZE):
            batch = motions[first : first + BATCH_SIZE]
            features = iter(self.extract([clip for each in batch for clip in self._copies(each)]))
            support += [list(islice(features, COPIES)) for _ in batch]
        return support

    def _copies(self, motion: Example) -> list[Clip]:
        # A take's augmentations follow from the take alone, whatever it is enrolled with.
        levels = motion.clip.levels[self.encoders.inputs[0]].astype(np.float16)
        rng = np.random.default_rng(crc32(levels.tobytes()))
        sources = islice(cycle([_as_in_a_stream(motion), motion]), COPIES - 1)
        return [motion.clip, *(augment(source, rng).clip for source in sources)]

    def trained(self, encoders: Encoders, motions: Sequence[Example], seed: int) -> Self:
        """This extractor with `encoders`, fine-tuned on `motions`, and a classifier of those."""
        pretrained = self.pretrained
        if not pretrained and encoders.inputs[0] is Kind.MICRO_DOPPLER:
            pretrained = Encoders(encoders.inputs[:1], self.encoders.weights)
        tuned = type(self)(encoders)
        motions = sample_per_class(motions, MAX_BASE_TAKES, np.random.default_rng(seed))
        classes, indices = class_indices(motions)
        base = BaseClassifier(tuple(classes), fit_balanced(tuned.extract_support(motions), indices))
        return replace(tuned, base=base, pretrained=pretrained)


def _as_in_a_stream(motion: Example) -> Example:
    """The take cut to its marked times, since the rest of it may hold other movement."""
    cut = single_motions([motion])[0] if motion.events else motion
    return cut if len(cut.clip) < 0.8 * len(motion.clip) else motion
