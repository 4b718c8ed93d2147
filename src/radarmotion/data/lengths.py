"""How long a take may be that is held whole. Its size tells, so nothing is read to refuse it."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from radarmotion.core.errors import DataError
from radarmotion.core.maps import Kind
from radarmotion.data.dataset import Entry
from radarmotion.sources.source import Source


class LengthLimit(NamedTuple):
    what: str
    longest_s: float
    advice: str

    def require(self, take: Source, kinds: Collection[Kind]) -> None:
        for kind in set(kinds) & set(take.kinds):
            step_s = take.axes(kind).time_step_s
            if step_s and (duration_s := take.steps(kind) * step_s) > self.longest_s:
                raise DataError(
                    f"Expected {self.what} of at most {self.longest_s:.0f} s, but {take.name} "
                    f"lasts {duration_s:.0f} s. {self.advice}"
                )


ONE_MOTION = LengthLimit("one motion", 300, "Find the motions in it with `recognize`.")
UNMARKED_EXAMPLE = ONE_MOTION._replace(advice="Mark its motions in a label file, or cut it.")
LONG_TAKE = LengthLimit("a take", 3700, "Split it.")


def require_enrollable(entries: Iterable[Entry], kinds: Collection[Kind]) -> None:
    for entry in entries:
        (UNMARKED_EXAMPLE if entry.events is None else LONG_TAKE).require(entry.source, kinds)
