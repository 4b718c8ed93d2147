"""Which takes a study holds: the papers' two, or any motions by any people from any aspects."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any, Self
from zlib import crc32

import numpy as np

from radarmotion.capture.config import RadarConfig
from radarmotion.simulate.people import Person
from radarmotion.simulate.room import Room
from radarmotion.simulate.scripts import Script
from radarmotion.simulate.settings import require_within
from radarmotion.simulate.takes import SimulatedTake, simulate_take
from radarmotion.simulate.waveforms import PAPER2_WAVEFORM
from radarmotion.waveform import Waveform

MAX_TAKES = 1_000_000
_NAME_BYTES = 80
"""A whole path may have only 260 characters on Windows, and a name 255 bytes elsewhere."""


@dataclass(frozen=True)
class PlannedTake:
    stem: str
    columns: Mapping[str, object]
    simulate: Callable[[], SimulatedTake]
    raw_bytes: float
    """A guess where the length is not yet known."""
    is_labelled: bool = True


@dataclass(frozen=True)
class Failure:
    """A file that could not be read, or a take that could not be made."""

    source: str
    error: str


@dataclass(frozen=True, kw_only=True)
class Design:
    """The size and setting of a study. What is left out is as usual for each source."""

    aspects_deg: Sequence[float] = ()
    distances_m: Sequence[float] = ()
    people: int | None = None
    takes: int | None = None
    """For each person, motion and distance; in `continuous` and `daily-life`, for each person."""
    duration_s: float | None = None
    waveform: Waveform | RadarConfig | None = None
    room: Mapping[str, Any] = field(default_factory=dict)
    """Settings of `Room` that replace the source's own."""
    where: Sequence[str] = ()
    """Conditions on the rows of an index of BVH files."""
    seed: int = 0

    def __post_init__(self) -> None:
        for name, count in ("people", self.people), ("takes", self.takes):
            require_within(name, 1 if count is None else count, 1, MAX_TAKES)
        views = max(len(self.aspects_deg), 1) * max(len(self.distances_m), 1)
        count = (self.people or 1) * (self.takes or 1) * views
        require_within("people x takes x aspects x distances", count, 1, MAX_TAKES)
        Room(**self.room)

    def seed_of(self, name: str) -> tuple[int, int]:
        """Seeds go by name, so a study that is cut down is a part of the whole one."""
        return self.seed, crc32(name.encode())

    def rng(self, name: str) -> np.random.Generator:
        return np.random.default_rng(self.seed_of(f"plan {name}"))

    def person(self, name: str, height_m: float | None = None) -> Person:
        return Person.random(self.rng(name), name, height_m)

    def with_defaults(self, radar_height_m: float = 1.0, **defaults: Any) -> Self:
        """The design with a source's own settings where it has none."""
        unset = {name: value for name, value in defaults.items() if not getattr(self, name)}
        return replace(self, room={"radar_height_m": radar_height_m, **self.room}, **unset)

    @property
    def radar(self) -> Waveform | RadarConfig:
        return self.waveform or PAPER2_WAVEFORM

    @property
    def raw_bytes(self) -> float:
        waveform = self.radar if isinstance(self.radar, Waveform) else self.radar.waveform
        return self.radar.frame_bytes * (self.duration_s or 3) / waveform.frame_period_s

    def views(
        self, name: str, script: Script, person: Person, columns: Mapping, **acting: Any
    ) -> Iterator[PlannedTake]:
        """A performance at each distance, and of each a view from every aspect."""
        perform = partial(simulate_take, script, self.radar, person=person, **acting)
        perform = partial(perform, room=Room(**self.room), duration_s=self.duration_s)
        places = product(self.distances_m or [2.0], self.aspects_deg or [0.0])
        for distance_m, aspect_deg in dict.fromkeys(places):
            recording = f"{name}_{distance_m * 100:g}cm"
            stem, seed = _file_stem(f"{recording}_{aspect_deg:g}deg"), self.seed_of(recording)
            place: dict[str, Any] = {"aspect_deg": aspect_deg, "distance_m": distance_m}
            cells = {column: f"{value:g}" for column, value in place.items()}
            row = {"label": "", "person": person.name, **cells, "recording": recording}
            simulate = partial(perform, seed=seed, name=stem, **place)
            yield PlannedTake(stem, {**row, **columns, **cells}, simulate, self.raw_bytes)


def _file_stem(name: str) -> str:
    """The end of the name, in characters that every system allows. It is no option to a shell."""
    legal = re.sub(r"[^\w+-]+", "-", name)
    return legal.encode()[-_NAME_BYTES:].decode(errors="ignore").lstrip("+-")
