"""Changing the model under a running stream, with no event lost, halved or reported twice."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Generic, TypeVar

from radarmotion.core.examples import Clip
from radarmotion.core.timeline import Event
from radarmotion.model.detector import Detector
from radarmotion.model.editing import EditableModel

REPLAYED_S = 15.0
UNDECIDED_S = 2.0
"""The earlier model had its say on whatever the new one finds final longer ago than this."""
BOUNDARY_SLACK_S = 1.0
"""By how much two models may disagree on when one motion began or ended."""

M = TypeVar("M", bound=EditableModel)


class SwappingDetector(Generic[M]):
    """A `Detector` for whichever model is the `latest`. It follows edits in place too.

    After each change, a new detector first sees the recent steps.
    `create` gives None for a model with no classes, which finds nothing.
    """

    def __init__(self, latest: Callable[[], M], create: Callable[[M], Detector | None]) -> None:
        self._latest, self._create, self._model = latest, create, latest()
        self._detector, self._examples = create(self._model), self._model.examples
        self._recent: deque[tuple[float, float, Clip]] = deque()
        """Each block with its time, and the time since which something had been going on."""
        self.duration_s = 0.0
        self._reported_until_s = self._busy_since_s = 0.0
        # As they were at the latest swap.
        self._origin_s = self._settled_s = self._began_s = 0.0

    @property
    def current(self) -> tuple[str | None, float]:
        return self._detector.current if self._detector else (None, 0.0)

    def push(self, block: Clip) -> list[Event]:
        events = self._swap()
        events += self._detector.push(block) if self._detector else []
        if len(block):
            self._recent.append((self.duration_s, self._busy_since_s, block))
            self.duration_s += block.duration_s
        if self.current[0] is None:
            self._busy_since_s = self.duration_s
        while len(self._recent) > 1 and self._recent[1][0] <= self.duration_s - REPLAYED_S:
            self._recent.popleft()
        return self._news(events)

    def finish(self) -> list[Event]:
        return self._news(self._detector.finish() if self._detector else [])

    def _swap(self) -> list[Event]:
        if (model := self._latest()) is self._model and model.examples is self._examples:
            return []
        self._origin_s, self._began_s = self._recent[0][:2] if self._recent else (0.0, 0.0)
        self._settled_s = self._reported_until_s
        self._model, self._examples, self._detector = model, model.examples, self._create(model)
        if not (self._detector and self._recent):
            return []
        recent = Clip.join([clip for *_, clip in self._recent])
        decided = max(len(recent) - round(UNDECIDED_S / recent.nominal_step_s), 0)
        self._detector.push(recent[:decided])
        return self._detector.push(recent[decided:])

    def _news(self, events: list[Event]) -> list[Event]:
        """The events on the stream's clock, less what an earlier model has settled."""
        news = []
        for event in events:
            start_s, end_s = (round(self._origin_s + t, 6) for t in (event.start_s, event.end_s))
            if event.start_s < BOUNDARY_SLACK_S and self._began_s < self._origin_s:
                start_s = round(self._began_s, 6)  # It began before the steps that were replayed.
            start_s = max(start_s, self._settled_s)
            is_repeat = end_s - start_s < min(BOUNDARY_SLACK_S, event.duration_s / 2)
            if not is_repeat:
                news.append(replace(event, start_s=start_s, end_s=end_s))
                self._reported_until_s = max(self._reported_until_s, end_s)
        return news
