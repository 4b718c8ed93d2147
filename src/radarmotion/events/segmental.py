"""Events from scored stretches: when a choice is final, and what is reported of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from radarmotion.core.annotations import is_idle
from radarmotion.core.timeline import UNKNOWN, Event
from radarmotion.events.decoding import Decoding
from radarmotion.events.partition import Partition, Reading

CAUSAL_LAG_S = 0.75
SURE_SCORE = 0.35
"""A stretch with less may be the start of something else, so it waits longer to be final.
Thresholds have no say in that, so the events at one threshold are among those at a lower one."""
ILLEGAL_COST = 0.1
"""Of a forbidden transition, as a share of the gain of a usual event."""
MIN_UNKNOWN_S = 0.3
MAX_JOINED_GAP_S = 0.5


@dataclass(frozen=True, kw_only=True)
class Timing:
    """What the decoder must know of the stretches that a method proposes."""

    step_s: float
    longest_s: float
    longest_lull_s: float
    """Inside an example."""
    usual_gain: float


@dataclass(frozen=True)
class Proposals:
    """The stretches that end at one step."""

    stretches: list[Reading]
    is_moving: bool


class SegmentalDecoder:
    """Finds the whole events that best explain a stream, however it is cut into blocks.

    When `causal`, an event is final `CAUSAL_LAG_S` after its end. Otherwise it waits until no
    stretch can reach back to it. An event whose score is under its threshold counts as unknown.
    """

    def __init__(self, timing: Timing, decoding: Decoding) -> None:
        self._timing, self._decoding = timing, decoding
        self._longest = round(timing.longest_s / timing.step_s)
        self._lag = max(int(CAUSAL_LAG_S / timing.step_s), 1) if decoding.causal else self._longest
        self._patience = self._lag + round(timing.longest_lull_s / timing.step_s)
        self._search = Partition(self._cost if decoding.grammar else None)
        self._previous: str | None = None
        self._moved_until, self._reported_until_s = 0, 0.0
        self._held: Reading | None = None
        """Final, but the motion may go on."""

    def push(self, steps: Iterable[Proposals]) -> list[Event]:
        """The events that these steps make final."""
        final = []
        for step in steps:
            self._search.push(map(self._as_allowed, step.stretches))
            self._moved_until = self._search.steps if step.is_moving else self._moved_until
            final += self._settle()
        return self._events(final)

    def flush(self) -> list[Event]:
        """The events still open at the end of the recording."""
        return self._events(self._joined(self._search.best(), None))

    @property
    def current(self) -> tuple[str | None, float]:
        """What seems to be going on now (None for nothing), and its score. It is not final."""
        for latest in self._search.best()[-1:]:
            if self._search.steps - max(latest.stop, self._moved_until) <= 1:
                return self._verdict(latest)
        return None, 0.0

    def _cost(self, previous: str | None, label: str) -> float:
        assert self._decoding.grammar
        is_legal = previous is None or self._decoding.grammar.allows(previous, label)
        return 0.0 if is_legal else ILLEGAL_COST * self._timing.usual_gain

    def _as_allowed(self, stretch: Reading) -> Reading:
        """Idle classes leave the grammar's state as it is, as unknown motion does."""
        if is_idle(stretch.label, self._decoding.idle):
            return stretch._replace(label=UNKNOWN, end_s=stretch.start_s, goes_on=False)
        return stretch

    def _settle(self) -> list[Reading]:
        path, now = self._search.best(), self._search.steps
        count = max((i + 1 for i, each in enumerate(path) if self._is_final(each)), default=0)
        final, later = path[:count], path[count:]
        named = [each.label for each in final if each.label != UNKNOWN]
        self._previous = named[-1] if named else self._previous
        if final:
            self._search.settle(final[-1].stop, self._previous)
        elif not path and now - self._search.first > 4 * self._longest:
            self._search.settle(now - self._longest, self._previous)
        return self._joined(final, later[0] if later else None)

    def _is_final(self, stretch: Reading) -> bool:
        age = self._search.steps - stretch.stop
        if stretch.label != UNKNOWN and stretch.score >= SURE_SCORE:
            # A motion may end well before its stretch does.
            over_for_s = self._search.steps * self._timing.step_s - stretch.end_s
            is_over = self._decoding.causal and age > 0 and over_for_s >= CAUSAL_LAG_S
            return age >= self._lag or is_over
        return age >= self._longest or self._search.steps - self._moved_until >= self._patience

    def _joined(self, final: list[Reading], following: Reading | None) -> list[Reading]:
        done = []
        for stretch in final:
            if (held := self._held) and self._goes_on(held, stretch):
                lengths = held.stop - held.start, stretch.stop - stretch.start
                score = (held.score * lengths[0] + stretch.score * lengths[1]) / sum(lengths)
                stretch = held._replace(stop=stretch.stop, end_s=stretch.end_s, score=score)
            elif held:
                done.append(held)
            self._held = stretch
        if self._held and not (following and self._goes_on(self._held, following)):
            done.append(self._held)
            self._held = None
        return done

    def _goes_on(self, first: Reading, second: Reading) -> bool:
        is_near = (second.start - first.stop) * self._timing.step_s <= MAX_JOINED_GAP_S
        was_idle = first.end_s == first.start_s
        # A doubtful stretch may be the start of the next motion, and must not hold this one back.
        is_sure = second.score >= min(SURE_SCORE, first.score)
        return (
            is_near and is_sure and first.label == second.label and second.goes_on and not was_idle
        )

    def _verdict(self, stretch: Reading) -> tuple[str | None, float]:
        threshold = self._decoding.thresholds.get(stretch.label, 0.0)
        if stretch.label != UNKNOWN and stretch.score >= threshold:
            return stretch.label, stretch.score
        if not self._decoding.report_unknown or stretch.end_s - stretch.start_s < MIN_UNKNOWN_S:
            return None, 0.0
        # A class that fell short leaves the rest of the probability to `unknown`.
        return UNKNOWN, stretch.score if stretch.label == UNKNOWN else 1 - stretch.score

    def _events(self, stretches: list[Reading]) -> list[Event]:
        events = []
        for each in stretches:
            event = Event(max(each.start_s, self._reported_until_s), each.end_s, each.label)
            self._reported_until_s = max(self._reported_until_s, each.end_s)
            label, score = self._verdict(each)
            if label and event.duration_s > 0:
                events.append(replace(event, label=label, score=round(score, 6)))
        return events
