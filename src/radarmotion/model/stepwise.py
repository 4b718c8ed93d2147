"""Events from evidence for each step: the decoder, then rescoring of each event as a whole."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from radarmotion.core.annotations import is_idle
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats
from radarmotion.core.timeline import UNKNOWN, Event
from radarmotion.events.decoder import CAUSAL_LAG_S, Decoder
from radarmotion.events.decoding import Decoding
from radarmotion.model import support
from radarmotion.model.method import Method
from radarmotion.model.sliding import sliding_evidence
from radarmotion.preprocess.activity import trim_idle
from radarmotion.preprocess.segments import CONTEXT_S, single_motions

MAX_RESCORED_S = 10.0
"""Of a longer event, rescoring takes in the end."""
REMEMBERED_S = 60.0
MIN_EVENT_OPEN_SET_SCORE = 0.05
"""Lower than for a clip, since the decoder's cut is rougher than a take."""


class StepwiseSearch:
    """Finds events for a method that proposes none."""

    def __init__(
        self, method: Method, examples: Sequence[Example], step_s: float, decoding: Decoding
    ) -> None:
        self._method, self._step_s, self._report_unknown = method, step_s, decoding.report_unknown
        self._evidence = method.watch(step_s) or sliding_evidence(
            method, step_s, [trim_idle(motion).clip for motion in single_motions(examples)]
        )
        resting = [is_idle(label, decoding.idle) for label in method.classes]
        self._idle = np.flatnonzero([*resting, True])
        self._reported = np.flatnonzero(np.logical_not(resting))
        reported = [method.classes[column] for column in self._reported]
        durations_s = support.durations_s(examples)
        self.decoder = Decoder(
            reported,
            self._evidence.step_s,
            grammar=decoding.grammar,
            durations_s={label: durations_s[label] for label in reported if label in durations_s},
            thresholds=decoding.thresholds,
            lag_s=CAUSAL_LAG_S if decoding.causal else None,
            report_unknown=decoding.report_unknown,
        )
        self._recent: deque[Clip] = deque()
        self._steps = self._forgotten = 0

    def push(self, block: Clip) -> list[Event]:
        self._remember(block)
        return self._rescored(self._decode(self._evidence.push(block)))

    def finish(self) -> list[Event]:
        return self._rescored([*self._decode(self._evidence.flush()), *self.decoder.flush()])

    def _remember(self, block: Clip) -> None:
        first_wanted = self._steps - REMEMBERED_S / self._step_s
        while self._recent and self._forgotten + len(self._recent[0]) < first_wanted:
            self._forgotten += len(self._recent.popleft())
        self._recent.append(block)
        self._steps += len(block)

    def _decode(self, evidence: Floats) -> list[Event]:
        idle = np.logaddexp.reduce(evidence[:, self._idle], axis=1, keepdims=True)
        return self.decoder.push(np.hstack([evidence[:, self._reported], idle, evidence[:, -1:]]))

    def _rescored(self, events: list[Event]) -> list[Event]:
        """Moments of a strange motion can each look enrolled, though the whole does not."""
        if not (events and self._method.tells_unknown):
            return events
        recent, origin_s = Clip.join(self._recent), self._forgotten * self._step_s
        clips = {
            e: recent.crop(
                max(e.start_s - CONTEXT_S, e.end_s - MAX_RESCORED_S) - origin_s,
                e.end_s + CONTEXT_S - origin_s,
            )
            for e in events
            if e.end_s > origin_s
        }
        known = self._method.predict([*clips.values()]).open_set_score if clips else None
        if known is not None:
            strange = set(compress(clips, known < MIN_EVENT_OPEN_SET_SCORE))
            events = [replace(e, label=UNKNOWN) if e in strange else e for e in events]
        return [event for event in events if self._report_unknown or event.label != UNKNOWN]
