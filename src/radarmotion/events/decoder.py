"""The decoder for steps: evidence for each step in, events out, from a file or live."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radarmotion.core.errors import ModelError
from radarmotion.core.timeline import UNKNOWN, Event
from radarmotion.events.event_graph import Costs, event_graph
from radarmotion.events.grammar import Grammar
from radarmotion.events.viterbi import Stretch, Viterbi

CAUSAL_LAG_S = 0.4
MIN_EVENT_S = 0.3
"""The shortest plausible event of a class of which nothing else is known."""
MAX_HINT_S = 1.5
"""An event this long is plausible for any class, however long its examples are."""
STEP_BATCH_SIZE = 4096


class Decoder:
    """Finds the events that best explain the evidence, given durations and a grammar.

    Without `lag_s` the result is the exact optimum. With it, each event is final that long after
    its end. Either way, it does not depend on how the evidence is cut into blocks.

    `durations_s` holds the lengths of each class's examples. An event whose score, its mean
    probability, is under its class's entry in `thresholds` counts as unknown.
    """

    def __init__(
        self,
        classes: Sequence[str],
        step_s: float,
        *,
        grammar: Grammar | None = None,
        durations_s: Mapping[str, Sequence[float]] | None = None,
        thresholds: Mapping[str, float] | None = None,
        lag_s: float | None = None,
        report_unknown: bool = False,
        costs: Costs | None = None,
    ) -> None:
        self.classes = list(classes)
        self.step_s = step_s
        self._thresholds = dict(thresholds or {})
        self._report_unknown = report_unknown
        self._costs = costs = costs or Costs()
        shortest_steps = [
            max(1, round(_shortest_s(label, grammar, durations_s or {}) / step_s))
            for label in self.classes
        ]
        usual_s = [float(np.median((durations_s or {}).get(c) or [0])) for c in self.classes]
        pause_steps = costs.pause_steps(step_s)
        self._search = Viterbi(
            event_graph(self.classes, shortest_steps, usual_s, pause_steps, grammar, costs),
            beam=costs.beam(step_s),
            lag=0 if lag_s is None else max(1, round(lag_s / step_s)),
            rest_column=len(self.classes),
        )

    def push(self, evidence: ArrayLike) -> list[Event]:
        """Take (step, classes + idle + unknown) log-probabilities; return the events now final."""
        evidence = np.asarray(evidence)
        if not len(evidence):
            return []
        if evidence.shape[1:] != (len(self.classes) + 2,):
            raise ModelError(
                f"Expected evidence for {len(self.classes)} classes, idle and unknown at each "
                f"step, but the method gave an array of shape {evidence.shape}."
            )
        final = []
        for start in range(0, len(evidence), STEP_BATCH_SIZE):
            margins = _margins(evidence[start : start + STEP_BATCH_SIZE])
            odds = np.exp(margins)
            gains = np.maximum(margins, -self._costs.clearest) * self.step_s
            final += self._search.push(gains, odds / odds.sum(axis=1, keepdims=True))
        return self._events(final)

    def flush(self) -> list[Event]:
        """The events still open at the end of the recording."""
        return self._events(self._search.flush())

    @property
    def current(self) -> tuple[str | None, float]:
        """What seems to be going on now (None for nothing), and its score. It is not final."""
        stretch = self._search.latest
        return (None, 0.0) if stretch is None else (self._label(stretch), stretch.mean_share)

    def _label(self, stretch: Stretch) -> str | None:
        if stretch.column == len(self.classes):
            return None
        if stretch.column < len(self.classes):
            label = self.classes[stretch.column]
            if stretch.mean_share >= self._thresholds.get(label, 0.0):
                return label
        is_a_blip = self._seconds(stretch.stop - stretch.start) < MIN_EVENT_S
        return UNKNOWN if self._report_unknown and not is_a_blip else None

    def _events(self, stretches: list[Stretch]) -> list[Event]:
        return [
            Event(self._seconds(s.start), self._seconds(s.stop), label, round(s.mean_share, 6))
            for s in stretches
            if (label := self._label(s)) is not None
        ]

    def _seconds(self, steps: int) -> float:
        return round(float(steps * self.step_s), 6)


def _shortest_s(
    label: str, grammar: Grammar | None, durations_s: Mapping[str, Sequence[float]]
) -> float:
    stated_s = grammar.duration_limits_s(label)[0] if grammar else 0.0
    # A handful of examples says little about how fast someone else can be.
    seen_s = 0.6 * min(durations_s.get(label, ()), default=0.0)
    return min(stated_s or seen_s or MIN_EVENT_S, MAX_HINT_S)


def _margins(evidence: NDArray[np.floating]) -> NDArray[np.float64]:
    """Each label's log-probability less the best one's."""
    evidence = evidence.astype(np.float64)
    # The steps of dropped frames lean to idle, so that only a long gap ends an event.
    is_blind = ~np.isfinite(evidence.max(axis=1))
    evidence[is_blind] = 0.0
    evidence[is_blind, -2] = 0.25
    margins: NDArray[np.float64] = evidence - evidence.max(axis=1, keepdims=True)
    return margins
