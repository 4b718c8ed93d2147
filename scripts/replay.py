"""The default method's cues for streams and clips, recorded once and scored with any constants."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion import Event, Example, Recognizer
from radarmotion.core.annotations import is_motion
from radarmotion.core.timeline import overlap_s
from radarmotion.events.decoding import Decoding
from radarmotion.events.partition import Partition, Reading
from radarmotion.events.segmental import Proposals, SegmentalDecoder
from radarmotion.methods.default import head, proposals
from radarmotion.methods.default.proposals import Candidates, Gains, StretchStream

KNOWN_SHARE = 0.4
"""A stretch is of an enrolled class if a true event covers this much of it."""


class Constants(NamedTuple):
    weights: NDArray = head.KNOWN_WEIGHTS
    bias: float = head.KNOWN_BIAS
    inverse_temperature: float = head.INVERSE_TEMPERATURE
    gains: Gains = proposals.GAINS

    def verdicts(self, fits: NDArray, cues: NDArray) -> head.Verdicts:
        return head.Verdicts.of(fits, cues, self.weights, self.bias, self.inverse_temperature)


class Answers(NamedTuple):
    """One model's best class for each of some clips or stretches, and the truth about it."""

    fits: NDArray
    cues: NDArray
    is_right: NDArray
    is_known: NDArray

    def scored(self, constants: Constants) -> NDArray:
        """(4, answer): the score and whether it is right, then the same for being enrolled."""
        verdicts = constants.verdicts(self.fits, self.cues)
        scores = verdicts.probabilities.max(1)
        return np.stack([scores, self.is_right, verdicts.known, self.is_known])


def classified(model: Recognizer, takes: Sequence[Example]) -> Answers:
    method, labels = model.method, [take.labels[0] for take in takes]
    fits, cues = method.head.cues(method.extractor.extract([take.clip for take in takes]))
    best = np.take(method.classes, fits.argmax(1))
    return Answers(fits, cues, best == labels, np.isin(labels, method.classes))


class Replay(StretchStream):
    """The candidate stretches of one take for one model."""

    def __init__(self, model: Recognizer, take: Example) -> None:
        method, self.duration_s = model.method, take.clip.duration_s
        super().__init__(
            method.extractor, method.head, method.classes, take.clip.step_s, model.idle
        )
        thresholds = model.thresholds_in_force()
        self.truth = sorted(event for event in take.events if event.label in thresholds)
        self._decoding = Decoding(
            idle=model.idle, causal=False, grammar=None, thresholds=thresholds, report_unknown=False
        )
        self._batches: list[Candidates] = []
        self._is_moving = [step.is_moving for step in chain(self.push(take.clip), self.flush())]
        columns = [*map(np.concatenate, zip(*self._batches, strict=True))]
        self.found, self._batches = Candidates(*columns) if columns else None, []

    def _read(self, found: Candidates) -> Iterator[Reading]:
        self._batches.append(found)
        return iter(())

    def _steps(self, constants: Constants) -> list[Proposals]:
        """With no grammar, only the best reading of each stretch can be chosen."""
        steps = [Proposals([], each) for each in self._is_moving]
        if found := self.found:
            verdicts = constants.verdicts(found.fits, found.cues)
            readings = [*self.readings(found, verdicts, constants.gains)]
            best = np.argmax([gains for gains, _ in readings], axis=0)
            for index, (gains, columns) in enumerate(readings):
                is_kept = (best == index) & (gains > 0)
                for each in map(Reading, *(column[is_kept].tolist() for column in columns)):
                    steps[each.stop - 1].stretches.append(each)
        return steps

    def events(self, constants: Constants) -> list[Event]:
        """Those that `Recognizer.recognize` would give with these constants."""
        decoder = SegmentalDecoder(self.timing, self._decoding)
        events = decoder.push(self._steps(constants)) + decoder.flush()
        events = [replace(event, end_s=min(event.end_s, self.duration_s)) for event in events]
        return [event for event in events if event.duration_s > 0]

    def answers(self, constants: Constants) -> Answers:
        """For the chosen stretches that are read as their best class, whatever their score."""
        search, kept, is_right, is_known = Partition(), [], [], []
        for step in self._steps(constants):
            search.push(step.stretches)
        for each in search.best():
            index = (self.found.spans == each[:2]).all(1).argmax()
            best = self._labels[self.found.fits[index].argmax()]
            if each.label == best and is_motion(best, self._decoding.idle):
                event = Event(each.start_s, each.end_s, best)
                shared = [(overlap_s(event, true), true.label) for true in self.truth]
                kept.append(index)
                is_right.append(any(s > 0 and label == best for s, label in shared))
                is_known.append(any(s > KNOWN_SHARE * event.duration_s for s, _ in shared))
        is_right, is_known = np.array([is_right, is_known], bool)
        return Answers(self.found.fits[kept], self.found.cues[kept], is_right, is_right | is_known)
