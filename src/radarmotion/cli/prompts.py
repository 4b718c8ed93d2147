"""The prompts of a study, for a person who stands some metres from the terminal."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from radarmotion.cli.output import plain
from radarmotion.core.errors import Problem

if TYPE_CHECKING:
    from radarmotion.live.recorder import RecordedTake

_BELL = "\a"


def _show(text: str) -> None:
    sys.stderr.write(text)
    sys.stderr.flush()


class TerminalPrompter:
    """Rings the terminal's bell at each count, and at the start and the end of a take."""

    def __init__(self, asks: bool) -> None:
        self._asks = asks
        self._told: set[str] = set()

    def announce(self, label: str, number: int, total: int) -> None:
        _show(f"\nTake {number} of {total}:  {plain(label)}\n")

    def count(self, seconds_left: int) -> None:
        _show(f"{_BELL}  {seconds_left} ..." if seconds_left else f"{_BELL}  GO\n")

    def end_line(self) -> None:
        """A stop may come in the middle of a countdown."""
        _show("\n")

    def review(self, take: "RecordedTake", problems: Sequence[Problem]) -> bool:
        _show(f"{_BELL}  Done: {take.path.name}, {take.lost_bytes:,} bytes lost\n")
        for problem in problems:
            if problem.spoils_results or str(problem) not in self._told:
                _show(f"  warning: {plain(problem)}\n")
            self._told.add(str(problem))
        if any(problem.spoils_results for problem in problems):
            _show("  That take is left out of the index.\n")
            return False
        if not self._asks:
            return True
        _show("  Enter keeps it; r and Enter records it again: ")
        return not sys.stdin.readline().strip().lower().startswith("r")
