"""The lines of an SDK .cfg file."""

import re
from collections import defaultdict
from dataclasses import dataclass

from radarmotion.capture.dialects.fields import to_number, to_whole
from radarmotion.core.errors import ConfigError

_REMARK = re.compile(r"\s*+(?:%|#|//)++\s*+(board|platform)\s*+[:=]\s*+([^\s%#/][^%#/]*)", re.I)


@dataclass(frozen=True)
class CfgCommand:
    name: str
    line: int
    fields: tuple[str, ...]

    def require(self, *counts: int) -> "CfgCommand":
        if len(self.fields) not in counts:
            raise ConfigError(
                f"Expected {' or '.join(map(str, counts))} values after {self.name} on line "
                f"{self.line}, but found {len(self.fields)}. Correct that line."
            )
        return self

    def number(self, index: int) -> float:
        return to_number(self.fields[index], self._place(index))

    def whole(self, index: int) -> int:
        return to_whole(self.fields[index], self._place(index))

    def _place(self, index: int) -> str:
        return f"value {index % len(self.fields) + 1} of {self.name} on line {self.line}"


class Commands:
    """The commands since the last `flushCfg`, by name in any letter case."""

    def __init__(self, text: str) -> None:
        self._by_name: defaultdict[str, list[CfgCommand]] = defaultdict(list)
        self.remarks: dict[str, str] = {}
        """What comments such as `% Board: IWR6843ISK` give as the board and the platform."""
        words: list[str] = []
        for number, line in enumerate([*text.splitlines(), ""], 1):
            if remark := _REMARK.match(line):
                self.remarks[remark[1].lower()] = remark[2].strip()
            line = re.split(r"%|#|//", line.rpartition(":/>")[2], maxsplit=1)[0].strip()
            words += line.removesuffix("\\").split()
            if words and not line.endswith("\\"):
                if words[0].lower() == "flushcfg":
                    self._by_name.clear()
                self._by_name[words[0].lower()].append(
                    CfgCommand(words[0], number, tuple(words[1:]))
                )
                words = []

    @property
    def names(self) -> set[str]:
        """In lower case."""
        return set(self._by_name)

    def __contains__(self, name: str) -> bool:
        return bool(self.all(name))

    def all(self, name: str) -> list[CfgCommand]:
        return self._by_name.get(name.lower(), [])

    def last(self, name: str, *counts: int) -> CfgCommand:
        if name not in self:
            raise ConfigError(
                f"There is no {name} line. Use the whole .cfg that was sent to the radar."
            )
        return self.all(name)[-1].require(*counts)

    def for_subframe(self, name: str, count: int, subframe: int) -> CfgCommand | None:
        """The last command that applies to a subframe. Older SDKs leave out its number."""
        for command in reversed(self.all(name)):
            command.require(count, count + 1)
            if len(command.fields) == count or command.whole(0) in (-1, subframe):
                return command
        return None
