"""How well found events match true ones, summed over any number of takes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import groupby
from typing import Self

import numpy as np

from radarmotion.core.annotations import is_motion
from radarmotion.core.timeline import Event, overlap_s

OVERLAPS = (0.1, 0.25, 0.5)


@dataclass(frozen=True)
class Tally:
    """Counts that add up over takes: `sum(map(compare, truths, founds, durations), Tally())`."""

    duration_s: float = 0.0
    correct_s: float = 0.0
    true_events: int = 0
    found_events: int = 0
    false_events: int = 0
    """Found events that touch no true event of their label."""
    edits: int = 0
    max_edits: int = 0
    overlaps: tuple[float, ...] = ()
    """Intersection over union of each matched pair of a true and a found event."""
    boundary_errors_s: tuple[float, ...] = ()
    """For each matched pair, the mean distance between their starts and between their ends."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @property
    def frame_accuracy(self) -> float:
        """The share of time, idle time included, that has the right label."""
        return self.correct_s / self.duration_s if self.duration_s else 1.0

    def hits(self, overlap: float = 0.5) -> int:
        return sum(round(found, 9) >= overlap for found in self.overlaps)

    def f1(self, overlap: float = 0.5) -> float:
        """Segment F1: a hit has the right label and this intersection over union or more."""
        events = self.true_events + self.found_events
        return 2 * self.hits(overlap) / events if events else 1.0

    @property
    def edit(self) -> float:
        """One less the edits that turn found orders into true ones, over the longer's length."""
        return 1 - self.edits / self.max_edits if self.max_edits else 1.0

    @property
    def boundary_error_s(self) -> float | None:
        """The mean error of a start or an end, or None if no event was matched."""
        return float(np.mean(self.boundary_errors_s)) if self.boundary_errors_s else None

    @property
    def false_events_per_hour(self) -> float:
        return 3600 * self.false_events / self.duration_s if self.duration_s else 0.0

    def to_json(self) -> dict[str, float | None]:
        return {
            "frame_accuracy": self.frame_accuracy,
            **{f"f1_{round(100 * overlap)}": self.f1(overlap) for overlap in OVERLAPS},
            "edit": self.edit,
            "boundary_error_s": self.boundary_error_s,
            "false_events_per_hour": self.false_events_per_hour,
        }


def compare(truth: Iterable[Event], found: Iterable[Event], duration_s: float) -> Tally:
    """The tally of one take. Events labelled `idle` or `unknown` count as idle time."""
    truth, found = motions_in_order(truth), motions_in_order(found)
    pairs = touching_pairs(truth, found)
    matches = _best_matches(pairs)
    return Tally(
        duration_s=duration_s,
        correct_s=duration_s - _wrong_time_s(truth, found, duration_s),
        true_events=len(truth),
        found_events=len(found),
        false_events=len(found) - len({j for _, _, j in pairs}),
        edits=edit_distance([e.label for e in truth], [e.label for e in found]),
        max_edits=max(len(truth), len(found)),
        overlaps=tuple(overlap for overlap, _, _ in matches),
        boundary_errors_s=tuple(
            (abs(truth[i].start_s - found[j].start_s) + abs(truth[i].end_s - found[j].end_s)) / 2
            for _, i, j in matches
        ),
    )


def merge_equal_neighbours(events: Iterable[Event]) -> list[Event]:
    """One event for each run of a label, for takes whose repetitions are not marked."""
    runs = (
        list(run) for _, run in groupby(motions_in_order(events), key=lambda event: event.label)
    )
    return [replace(run[0], end_s=max(event.end_s for event in run)) for run in runs]


def edit_distance(first: Sequence[str], second: Sequence[str]) -> int:
    """The fewest insertions, deletions and substitutions between two orders of actions."""
    labels = np.array(second, dtype=str)
    row = lengths = np.arange(len(second) + 1)
    for label in first:
        row = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (labels != label)))
        row = np.minimum.accumulate(row - lengths) + lengths
    return int(row[-1])


def motions_in_order(events: Iterable[Event]) -> list[Event]:
    return sorted(event for event in events if is_motion(event.label))


def touching_pairs(truth: list[Event], found: list[Event]) -> list[tuple[float, int, int]]:
    """(intersection over union, true index, found index) where events of one label overlap."""
    starts_s = np.array([event.start_s for event in found])
    reached_s = np.maximum.accumulate([event.end_s for event in found])
    pairs = []
    for i, true in enumerate(truth):
        for j in range(reached_s.searchsorted(true.start_s), starts_s.searchsorted(true.end_s)):
            other = found[j]
            shared_s = overlap_s(true, other)
            if other.label == true.label and shared_s > 1e-9:
                pairs.append((shared_s / (true.duration_s + other.duration_s - shared_s), i, j))
    return pairs


def _best_matches(pairs: list[tuple[float, int, int]]) -> list[tuple[float, int, int]]:
    """One-to-one pairs, the largest overlaps first."""
    matches = []
    used_true: set[int] = set()
    used_found: set[int] = set()
    for overlap, i, j in sorted(pairs, reverse=True):
        if i not in used_true and j not in used_found:
            matches.append((overlap, i, j))
            used_true.add(i)
            used_found.add(j)
    return matches


def _wrong_time_s(truth: list[Event], found: list[Event], duration_s: float) -> float:
    """The time in which something happens or is found, and the two share no label."""
    changes = sorted(
        (min(max(time_s, 0.0), duration_s), side, event.label, change)
        for side, events in enumerate((truth, found))
        for event in events
        for time_s, change in ((event.start_s, 1), (event.end_s, -1))
    )
    active: tuple[Counter[str], Counter[str]] = (Counter(), Counter())
    wrong_s = before_s = 0.0
    for time_s, side, label, change in changes:
        if (+active[0] or +active[1]) and not active[0] & active[1]:
            wrong_s += time_s - before_s
        active[side][label] += change
        before_s = time_s
    return wrong_s
