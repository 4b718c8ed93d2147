"""What methods learn from: maps on a model's grid, with their annotations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from radarmotion.core.annotations import Annotations
from radarmotion.core.errors import DataError
from radarmotion.core.maps import Floats, Kind
from radarmotion.core.timeline import Event


@dataclass(frozen=True, eq=False)
class Clip:
    """Maps of one stretch of time on one grid: levels from 0 (noise) to 1, time first."""

    levels: Mapping[Kind, Floats]
    step_s: float | None
    """None where the take had no time scale."""

    def __len__(self) -> int:
        return len(next(iter(self.levels.values())))

    def __getitem__(self, steps: slice) -> Self:
        return type(self)({kind: data[steps] for kind, data in self.levels.items()}, self.step_s)

    @property
    def nominal_step_s(self) -> float:
        """`step_s`, or 1 where there is no time scale, so that times then count steps."""
        return self.step_s or 1.0

    @property
    def duration_s(self) -> float:
        return len(self) * self.nominal_step_s

    @property
    def overview(self) -> tuple[Kind, Floats]:
        """The map that shows motion best, as (time, velocity), or else (time, range)."""
        kind = min(self.levels, key=lambda k: ("velocity" not in k.dims, k is Kind.POINTS))
        return kind, kind.over_time(self.levels[kind])

    def steps_between(self, start_s: float, end_s: float) -> slice:
        """The steps nearest to a stretch of time: inside the clip, and one at least."""
        start = min(max(round(start_s / self.nominal_step_s), 0), len(self) - 1)
        return slice(start, min(max(round(end_s / self.nominal_step_s), start + 1), len(self)))

    def crop(self, start_s: float, end_s: float) -> Self:
        """The part from `start_s` to `end_s`, as `steps_between` rounds it."""
        return self[self.steps_between(start_s, end_s)]

    @classmethod
    def join(cls, clips: Sequence[Self]) -> Self:
        """The clips end to end."""
        levels = {k: np.concatenate([c.levels[k] for c in clips]) for k in clips[0].levels}
        return cls(levels, clips[0].step_s)


@dataclass(frozen=True, eq=False)
class Example(Annotations):
    """A clip with what is known of it: its class, its events, or only their order."""

    clip: Clip
    label: str | None = None
    events: tuple[Event, ...] | None = None
    """These win over `label`, and time that they leave out is idle."""
    order: tuple[str, ...] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The take's row of the index: person, aspect_deg, recording and so on."""
    name: str = ""
    """Where it came from. No two examples of a model have the same."""

    def __deepcopy__(self, memo: object) -> Self:
        """It never changes, so copies of a model share it, and what was computed from it."""
        return self

    def crop(self, start_s: float, end_s: float) -> Self:
        """The part from `start_s` to `end_s`, with its events cut and timed from its start."""
        steps, step_s = self.clip.steps_between(start_s, end_s), self.clip.nominal_step_s
        from_s, to_s = steps.start * step_s, steps.stop * step_s
        events = self.events and tuple(
            replace(e, start_s=max(e.start_s, from_s) - from_s, end_s=min(e.end_s, to_s) - from_s)
            for e in self.events
            if e.start_s < to_s and e.end_s > from_s
        )
        order = self.order if events is None else None
        return replace(self, clip=self.clip[steps], events=events, order=order)


def require_time_scale(step_s: float | None, needs: str = "Events need") -> float:
    """The time step. Without one, an error whose message begins with `needs`."""
    if step_s is None:
        raise DataError(
            f"{needs} seconds, but the takes have no time scale. Give time_step_s or duration_s "
            "in an axes.json beside them."
        )
    return step_s
