"""Which action may follow which, and how long each may last."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from radarmotion._runtime.files import PathLike, read_text
from radarmotion.core.annotations import is_motion
from radarmotion.core.errors import DataError, suggest
from radarmotion.core.notebook import html_table
from radarmotion.core.timeline import Event, Interval, Violation
from radarmotion.events.grammar_text import name_key, parse_rules

MAX_GRAMMAR_BYTES = 256 << 10
MIN_HIDING_GAP_S = 0.3

BUILT_IN = {
    "paper": """\
# The state diagram of Journal of Sensors 2023, article 2951812, section 3.3.
walk, run, jump -> walk, run, jump, squat
squat -> stand up
stand up -> walk, run, jump, squat
"""
}


class Grammar:
    """Allowed transitions and optional durations.

    Any action may come first. Idle time and unknown motion leave the state as it is. An action
    that no transition mentions may follow, and be followed by, any other.

    >>> Grammar("squat -> stand up -> walk").allows("squat", "walk")
    False
    """

    def __init__(self, text: str, source: str = "the grammar") -> None:
        self.text = text
        self.source = source
        self._rules = parse_rules(text, source)
        self._followers: dict[str, set[str]] = {}
        for previous, following in self._rules.transitions:
            self._followers.setdefault(previous, set()).add(following)
            self._followers.setdefault(following, set())

    @classmethod
    def load(cls, source: PathLike) -> Self:
        """The grammar in a file, or the built-in one of that name.

        Args:
            source: A path, or `paper`.
        """
        if not Path(source).is_file() and str(source).casefold() in BUILT_IN:
            return cls(BUILT_IN[str(source).casefold()], f"the built-in grammar {str(source)!r}")
        if not Path(source).exists():
            raise DataError(
                f"There is no grammar file {source}. Check the path, or name a built-in grammar. "
                f"{suggest(str(source), BUILT_IN)}"
            )
        return cls(read_text(source, DataError, MAX_GRAMMAR_BYTES), Path(source).name)

    @property
    def actions(self) -> tuple[str, ...]:
        """Every action that is mentioned, in the order of the file."""
        return tuple(self._rules.names.values())

    @property
    def transitions(self) -> tuple[tuple[str, str], ...]:
        """The allowed (previous, next) pairs that are spelt out."""
        return tuple((action, after) for action in self.actions for after in self.followers(action))

    def mentions(self, label: str) -> bool:
        return name_key(label) in self._rules.names

    def followers(self, label: str) -> list[str]:
        """The actions that the grammar lists as following `label`."""
        keys = self._followers.get(name_key(label), set())
        return [name for key, name in self._rules.names.items() if key in keys]

    def allows(self, previous: str | None, next: str) -> bool:
        """Whether `next` may follow `previous`, which is None at the start of a take."""
        before, after = name_key(previous or ""), name_key(next)
        is_free = before not in self._followers or after not in self._followers
        return is_free or after in self._followers[before]

    def duration_limits_s(self, label: str) -> tuple[float, float]:
        """The shortest and the longest time that `label` may last: 0 and infinity if not given."""
        return self._rules.durations_s.get(name_key(label), (0.0, math.inf))

    def check(
        self, actions: Iterable[Event | str], gaps: Iterable[Interval] = ()
    ) -> tuple[Violation, ...]:
        """Every rule that some events, or a bare list of actions, break.

        Args:
            actions: Events or names, in order. Each track is judged alone.
            gaps: The stretches that were not seen, in order. No transition or duration is judged
                across one that is long enough to hide an action.
        """
        unseen = [gap for gap in gaps if round(gap.end_s - gap.start_s, 6) >= MIN_HIDING_GAP_S]

        def is_seen(start_s: float, end_s: float) -> bool:
            after = bisect_left(unseen, start_s - MIN_HIDING_GAP_S, key=lambda gap: gap.end_s)
            return after == len(unseen) or unseen[after].start_s > end_s + MIN_HIDING_GAP_S

        violations: list[Violation] = []
        latest: dict[int, Event] = {}
        for action in actions:
            is_timed = not isinstance(action, str)
            event = Event(0.0, 0.0, action) if isinstance(action, str) else action
            if not is_motion(label := event.label):
                continue
            time_s, previous = event.start_s if is_timed else None, latest.get(event.track)
            if (
                previous
                and not self.allows(previous.label, label)
                and is_seen(previous.end_s, event.start_s)
            ):
                allowed = ", ".join(self.followers(previous.label)) or "nothing"
                message = f"{label} cannot follow {previous.label}, which leads to {allowed}."
                violations.append(Violation(time_s, previous.label, label, message, event.track))
            fault = is_timed and self._duration_fault(event)
            if fault and is_seen(event.start_s, event.end_s):
                violations.append(Violation(time_s, None, label, fault, event.track))
            latest[event.track] = event
        return tuple(violations)

    def _duration_fault(self, event: Event) -> str | None:
        shortest_s, longest_s = self.duration_limits_s(event.label)
        # In floating point, 0.7 - 0.2 falls short of 0.5.
        duration_s = round(event.duration_s, 6)
        if duration_s < shortest_s:
            return (
                f"{event.label} lasts {duration_s:g} s, but should last {shortest_s:g} s or more."
            )
        if duration_s > longest_s:
            return f"{event.label} lasts {duration_s:g} s, but should last {longest_s:g} s or less."
        return None

    def require_classes(self, classes: Iterable[str]) -> None:
        """Refuse a grammar that names an action which is not among `classes`."""
        classes = list(classes)
        known = set(map(name_key, classes))
        for key, name in self._rules.names.items():
            if key not in known:
                raise DataError(
                    f"Line {self._rules.first_lines[key]} of {self.source} names {name!r}, but "
                    f"there is no such class. {suggest(name, classes)}"
                )

    def renamed(self, old: str, new: str | None) -> "Grammar | None":
        """The grammar once an action has another name, or for None is gone. None if no rule stays.

        An action that is gone passes unseen, so what led to it now leads to what it led to.
        """
        if not self.mentions(old):
            return self
        gone, names = name_key(old), dict(self._rules.names)
        followers = {key: set(after) for key, after in self._followers.items()}
        durations_s = dict(self._rules.durations_s)
        if new:
            names[gone] = new
            if name_key(new) != gone and self.mentions(new):
                durations_s.pop(gone, None)
        else:
            del names[gone]
            for after in followers.values():
                after |= followers[gone] if gone in after else set()
            durations_s.pop(gone, None)
        leaders: dict[str, list[str]] = {}
        for key, name in names.items():
            if listed := _quoted(names[k] for k in names if k in followers.get(key, ())):
                leaders.setdefault(listed, []).append(name)
        lines = [f"{_quoted(before)} -> {after}" for after, before in leaders.items()]
        for key, (shortest_s, longest_s) in durations_s.items():
            lasts = f"{shortest_s} to {longest_s}" if longest_s < math.inf else f"min {shortest_s}"
            lines.append(f"{_quoted([names[key]])}: {lasts} s")
        return Grammar("\n".join(lines), self.source) if lines else None

    def among(self, classes: Iterable[str]) -> "Grammar | None":
        """The grammar less the actions that are none of these classes."""
        grammar: Grammar | None = self
        for key in self._rules.names.keys() - map(name_key, classes):
            grammar = grammar and grammar.renamed(key, None)
        return grammar

    def to_json(self) -> dict[str, Any]:
        return {"text": self.text, "source": self.source}

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        if not isinstance(stored, Mapping) or not isinstance(stored.get("text"), str):
            raise DataError("The stored grammar is damaged: it lacks its text. Give it again.")
        if len(stored["text"]) > MAX_GRAMMAR_BYTES:
            raise DataError(f"The stored grammar is over {MAX_GRAMMAR_BYTES:,} characters long.")
        return cls(stored["text"], str(stored.get("source", "the grammar")))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Grammar):
            return NotImplemented
        mine, theirs = self._rules, other._rules
        return (mine.transitions, mine.durations_s) == (theirs.transitions, theirs.durations_s)

    def __hash__(self) -> int:
        return hash(frozenset(self._rules.transitions))

    def duration_text(self, label: str) -> str:
        """How long `label` may last, as a grammar file says it. Empty if there is no limit."""
        shortest_s, longest_s = self.duration_limits_s(label)
        if longest_s == math.inf:
            return f"at least {shortest_s:g} s" if shortest_s else ""
        return f"{shortest_s:g} to {longest_s:g} s" if shortest_s else f"at most {longest_s:g} s"

    def __str__(self) -> str:
        """The rules as they were understood, an action a line."""
        write = self._rules.written
        lines = [
            f"{write(name)} -> {', '.join(map(write, self.followers(name)))}"
            if self._followers[key]
            else f"# Nothing may follow {name}."
            for key, name in self._rules.names.items()
            if key in self._followers
        ]
        timed = filter(self.duration_text, self.actions)
        return "\n".join([*lines, *(f"{write(n)}: {self.duration_text(n)}" for n in timed)])

    def __repr__(self) -> str:
        return f"<Grammar of {', '.join(self.actions)}>"

    def _repr_html_(self) -> str:
        def leads_to(action: str) -> str:
            is_free = name_key(action) not in self._followers
            return "anything" if is_free else ", ".join(self.followers(action)) or "nothing"

        rows = ((action, leads_to(action), self.duration_text(action)) for action in self.actions)
        return html_table(f"The rules of {self.source}", ("action", "leads to", "lasts"), rows)


def _quoted(names: Iterable[str]) -> str:
    """A list of actions that reads back whatever marks their names hold."""
    plain = (" ".join(name.split()) for name in names)
    return ", ".join(f"\u201c{name}\u201d" if '"' in name else f'"{name}"' for name in plain)
