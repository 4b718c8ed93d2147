"""From consecutive clips of one recording to its events."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from radarmotion.core.examples import Clip, Example
from radarmotion.core.timeline import Event
from radarmotion.events.decoding import Decoding
from radarmotion.events.segmental import SegmentalDecoder
from radarmotion.model.method import Method, ProposalStream

if TYPE_CHECKING:
    from radarmotion.model.stepwise import StepwiseSearch

STEP_BATCH_SIZE = 1024


@dataclass(frozen=True)
class _SegmentalSearch:
    stream: ProposalStream
    decoder: SegmentalDecoder

    def push(self, block: Clip) -> list[Event]:
        return self.decoder.push(self.stream.push(block))

    def finish(self) -> list[Event]:
        return self.decoder.push(self.stream.flush()) + self.decoder.flush()


class Detector:
    """Chooses among the events that a method proposes, or decodes its evidence for each step."""

    _search: "_SegmentalSearch | StepwiseSearch"

    def __init__(
        self, method: Method, examples: Sequence[Example], step_s: float, decoding: Decoding
    ) -> None:
        self._step_s, self._steps = step_s, 0
        if stream := method.propose(step_s, decoding.idle):
            self._search = _SegmentalSearch(stream, SegmentalDecoder(stream.timing, decoding))
        else:
            from radarmotion.model.stepwise import StepwiseSearch

            self._search = StepwiseSearch(method, examples, step_s, decoding)

    @property
    def duration_s(self) -> float:
        return round(self._steps * self._step_s, 6)

    @property
    def current(self) -> tuple[str | None, float]:
        """What seems to be going on now (None for nothing), and its score. It is not final."""
        return self._search.decoder.current

    def push(self, block: Clip) -> list[Event]:
        """The events that this block makes final."""
        self._steps += len(block)
        parts = (block[i : i + STEP_BATCH_SIZE] for i in range(0, len(block), STEP_BATCH_SIZE))
        return [event for part in parts for event in self._search.push(part)]

    def finish(self) -> list[Event]:
        events = (replace(e, end_s=min(e.end_s, self.duration_s)) for e in self._search.finish())
        return [event for event in events if event.duration_s > 0]
