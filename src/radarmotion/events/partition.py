"""The best way to cut a stream into whole events, from a list of scored candidates."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from radarmotion.core.timeline import UNKNOWN


class Reading(NamedTuple):
    """One reading of the steps from `start` up to `stop`."""

    start: int
    stop: int
    label: str
    gain: float
    """How much better it explains them than nothing does."""
    score: float
    start_s: float
    end_s: float
    """The times of its motion, which need not fill it."""
    goes_on: bool
    """Whether it may be the same motion as a stretch of its label just before it."""


class _Path(NamedTuple):
    gain: float
    last: Reading | None
    before: "_Path | None"


_Paths = dict[str | None, _Path]
"""The best path so far for each last motion, where a grammar makes that matter."""


class Partition:
    """A semi-Markov search for the stretches that do not overlap and gain most.

    `cost` is that of one label after another, or after None at the start.
    """

    def __init__(self, cost: Callable[[str | None, str], float] | None = None) -> None:
        self._cost, self.first = cost, 0
        self._paths: list[_Paths] = [{None: _Path(0.0, None, None)}]
        """For each step from `first`, the paths that end there."""
        self._candidates: deque[list[Reading]] = deque()

    @property
    def steps(self) -> int:
        return self.first + len(self._candidates)

    def push(self, candidates: Iterable[Reading]) -> None:
        """Go on by one step, with the stretches that end there."""
        self._candidates.append([each for each in candidates if each.gain > 0])
        self._extend(self._candidates[-1])

    def _extend(self, candidates: list[Reading]) -> None:
        paths = dict(self._paths[-1])
        for each in candidates:
            if each.start < self.first:
                continue
            for previous, path in self._paths[each.start - self.first].items():
                gain, state = path.gain + each.gain, previous
                if self._cost and each.label != UNKNOWN:
                    gain, state = gain - self._cost(previous, each.label), each.label
                if state not in paths or gain > paths[state].gain:
                    paths[state] = _Path(gain, each, path)
        self._paths.append(paths)

    def best(self) -> list[Reading]:
        """The best path since what was last settled, in order."""
        found, path = [], max(self._paths[-1].values(), key=lambda path: path.gain)
        while path.last and path.before:
            found.append(path.last)
            path = path.before
        return found[::-1]

    def settle(self, stop: int, previous: str | None) -> None:
        """Let no later path reach back before `stop`. `previous` is the last motion before it."""
        for _ in range(stop - self.first):
            self._candidates.popleft()
        self.first, self._paths = stop, [{previous if self._cost else None: _Path(0.0, None, None)}]
        for candidates in self._candidates:
            self._extend(candidates)
