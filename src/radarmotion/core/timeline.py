"""Named stretches of time, and the result of recognition."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from radarmotion.core.notebook import html_table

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

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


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


@dataclass(frozen=True)
class Timeline:
    """The events of one recording in order, with the grammar's verdict on them."""

    events: tuple[Event, ...]
    duration_s: float
    violations: tuple[Violation, ...] = ()
    gaps: tuple[Interval, ...] = ()
    """The stretches with no data, in which anything may have happened."""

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
        columns = 5 if any(event.several_people for event in self) else 4
        header = "start_s", "end_s", "label", "score", "several people"
        rows = [
            (
                f"{e.start_s:.2f}",
                f"{e.end_s:.2f}",
                e.label,
                f"{e.score:.2f}",
                e.several_people * "yes",
            )
            for e in self
        ]
        return header[:columns], [row[:columns] for row in rows]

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
