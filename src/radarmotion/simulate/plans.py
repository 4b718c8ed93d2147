"""Which takes a study holds: the papers' two, or any motions by any people from any aspects."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any
from zlib import crc32

import numpy as np

from radarmotion.capture.config import RadarConfig
from radarmotion.simulate.people import Person
from radarmotion.simulate.room import Room
from radarmotion.simulate.scripts import Script
from radarmotion.simulate.settings import require_within
from radarmotion.simulate.takes import SimulatedTake, simulate_take
from radarmotion.waveform import Waveform

MAX_TAKES = 1_000_000
_NAME_BYTES = 80
"""A whole path may have only 260 characters on Windows, and a name 255 bytes elsewhere."""


@dataclass(frozen=True, kw_only=True)
class Design:
    """The size and setting of a study. What is left out is as usual for each source."""

    aspects_deg: Sequence[float] = ()
    distances_m: Sequence[float] = ()
    people: int | None = None
    takes: int | None = None
    """For each person, motion and distance; in the `continuous` study, for each person."""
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
class Stage:
    """Where a source's takes are made, unless the design says otherwise."""

    waveform: Waveform
    aspects_deg: Sequence[float] = (0.0,)
    distances_m: Sequence[float] = (2.0,)
    radar_height_m: float = 1.0

    def room(self, design: Design) -> Room:
        return Room(**{"radar_height_m": self.radar_height_m, **design.room})

    def raw_bytes(self, design: Design, duration_s: float | None) -> float:
        radar = design.waveform or self.waveform
        waveform = radar if isinstance(radar, Waveform) else radar.waveform
        return radar.frame_bytes * (duration_s or 3) / waveform.frame_period_s

    def views(
        self,
        design: Design,
        name: str,
        script: Script,
        person: Person,
        columns: Mapping[str, object],
        **timing: Any,
    ) -> Iterator[PlannedTake]:
        """A performance at each distance, and of each a view from every aspect."""
        timing["duration_s"] = design.duration_s or timing.get("duration_s")
        distances_m = dict.fromkeys(design.distances_m or self.distances_m)
        aspects_deg = dict.fromkeys(design.aspects_deg or self.aspects_deg)
        for distance_m, aspect_deg in product(distances_m, aspects_deg):
            recording = f"{name}_{distance_m * 100:g}cm"
            stem = _file_stem(f"{recording}_{aspect_deg:g}deg")
            simulate = partial(
                simulate_take,
                script,
                design.waveform or self.waveform,
                person=person,
                aspect_deg=aspect_deg,
                distance_m=distance_m,
                room=self.room(design),
                seed=design.seed_of(recording),
                name=stem,
                **timing,
            )
            place = {"aspect_deg": f"{aspect_deg:g}", "distance_m": f"{distance_m:g}"}
            usual = {"label": "", "person": person.name, **place, "recording": recording}
            raw_bytes = self.raw_bytes(design, timing["duration_s"])
            yield PlannedTake(stem, {**usual, **columns, **place}, simulate, raw_bytes)


def _file_stem(name: str) -> str:
    """The end of the name, in characters that every system allows. It is no option to a shell."""
    legal = re.sub(r"[^\w+-]+", "-", name)
    return legal.encode()[-_NAME_BYTES:].decode(errors="ignore").lstrip("+-")
