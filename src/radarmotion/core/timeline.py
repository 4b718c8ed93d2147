"""Named stretches of time, and the result of recognition."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from radarmotion.core.notebook import html_table
from radarmotion.core.zones import Zone

UNKNOWN = "unknown"
"""The label of a motion that was not enrolled."""
IDLE = "idle"
"""The label of time in which nothing happens. It is learnt, but never reported."""


@dataclass(frozen=True, order=True)
class Event:
    """One motion, in seconds from the start of its recording."""

    start_s: float
    end_s: float
    label: str
    score: float = 1.0
    several_people: bool = False
    """Whether it could not be separated from someone else's motion."""
    track: int = 0
    """Whose it is. The first person is 0."""
    position_m: tuple[float, float] | None = field(default=None, compare=False)
    """To the radar's right and ahead of it, over the floor. With no angles, 0 and the range."""
    zone: str | None = field(default=None, compare=False)
    """The named zone that it happened in."""

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


def overlap_s(one: "Event | Interval", other: "Event | Interval") -> float:
    """The time that two stretches share; below 0, the gap between them."""
    return min(one.end_s, other.end_s) - max(one.start_s, other.start_s)


def by_track(events: Iterable[Event]) -> dict[int, list[Event]]:
    """The events of each track, the lowest track first."""
    tracks: dict[int, list[Event]] = {}
    for event in sorted(events, key=lambda event: event.track):
        tracks.setdefault(event.track, []).append(event)
    return tracks


def position_text(position_m: tuple[float, float] | None) -> str:
    return "{:z.1f}, {:z.1f}".format(*position_m) if position_m else ""


class Waypoint(NamedTuple):
    time_s: float
    x_m: float
    y_m: float


class Interval(NamedTuple):
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Violation:
    """A transition or a duration that the grammar forbids."""

    time_s: float | None
    """None for a bare list of actions."""
    previous: str | None
    """None where the duration of `label` is at fault."""
    label: str
    message: str
    track: int = 0


@dataclass(frozen=True)
class Timeline:
    """The events of one recording in order, with the grammar's verdict on them."""

    events: tuple[Event, ...]
    duration_s: float
    violations: tuple[Violation, ...] = ()
    gaps: tuple[Interval, ...] = ()
    """The stretches with no data, in which anything may have happened."""
    paths: Mapping[int, tuple[Waypoint, ...]] = field(default_factory=dict, compare=False)
    """Where each track went. It stays at a waypoint until shortly before the next."""
    zones: tuple[Zone, ...] = ()

    @property
    def legal(self) -> bool:
        return not self.violations

    def __iter__(self) -> Iterator[Event]:
        return iter(self.events)

    def __len__(self) -> int:
        return len(self.events)

    def __getitem__(self, index: int) -> Event:
        return self.events[index]

    def table(self) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
        """A header and rows of text, for people to read."""
        columns = {
            "start_s": [f"{e.start_s:.2f}" for e in self],
            "end_s": [f"{e.end_s:.2f}" for e in self],
            "label": [e.label for e in self],
            "score": [f"{e.score:.2f}" for e in self],
        }
        if any(e.track for e in self):
            columns["track"] = [str(e.track) for e in self]
            columns["position_m"] = [position_text(e.position_m) for e in self]
        if any(e.zone for e in self):
            columns["zone"] = [e.zone or "" for e in self]
        if any(e.several_people for e in self):
            columns["several people"] = [e.several_people * "yes" for e in self]
        return tuple(columns), list(zip(*columns.values(), strict=True))

    def gaps_text(self) -> str:
        """A sentence that names the longest gaps."""
        longest = sorted(sorted(self.gaps, key=lambda gap: gap.start_s - gap.end_s)[:5])
        named = ", ".join(f"{gap.start_s:.2f} to {gap.end_s:.2f} s" for gap in longest)
        more = len(self.gaps) - len(longest)
        return f"No data from {named}{f', and in {more} shorter gaps' if more else ''}."

    def _repr_html_(self) -> str:
        faults = "".join(f" {violation.message}" for violation in self.violations[:3])
        verdict = f" The order is illegal.{faults}" if faults else ""
        verdict += f" {self.gaps_text()}" if self.gaps else ""
        return html_table(
            f"Events in {self.duration_s:.1f} s: {len(self)}.{verdict}", *self.table()
        )
