"""What an array or a picture shows, as an `axes.json` says it."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

from radarmotion._runtime.files import read_text, require_known_version, until_changed
from radarmotion._runtime.tables import column_name, parse_number
from radarmotion.core.errors import DataError, suggest
from radarmotion.core.maps import Axes, Kind
from radarmotion.dsp.scene import MOUNT_LIMITS

FILE_NAME = "axes.json"
FORMAT = "radarmotion-map"
VERSION = 1
"""Of our .nc and .npy files, whose description names both."""
MAX_FILE_BYTES = 1 << 20
MAX_STEP_VALUES = 1 << 22

DIM_NAMES = {
    "time": ("time", "time_s", "frame", "frames", "t"),
    "velocity": ("velocity", "velocity_m_s", "doppler", "speed"),
    "range": ("range", "range_m", "distance"),
}
_WORDS = {
    "approach": {"first": "first", "top": "first", "last": "last", "bottom": "last"},
    "scale": dict.fromkeys(("db", "decibel", "decibels"), "db")
    | {"magnitude": "magnitude", "amplitude": "magnitude", "power": "power", "levels": "levels"},
}
_KINDS = {frozenset(kind.dims): kind for kind in Kind}
_LIMITS = {
    "time_step_s": (1e-6, 60.0),
    "duration_s": (1e-3, 1e7),
    "velocity_step_m_s": (1e-6, 1e3),
    "range_step_m": (1e-5, 1e4),
    "first_range_m": (-1e3, 1e6),
    "zero_velocity_index": (0.0, 1e7),
    "dynamic_range_db": (1.0, 300.0),
    "db_per_unit": (1e-6, 1e3),
    "sample_rate_hz": (1.0, 1e7),
    "carrier_hz": (1e8, 1e12),
    "noise_db": (-300.0, 300.0),
    **MOUNT_LIMITS,
}
_OFTEN_NOTED = ("sample_rate_hz", "carrier_hz", "frame_shape", "noise_db", *MOUNT_LIMITS)
"""Users note such things under names of their own, and a take that needs one says so."""


@dataclass(frozen=True, kw_only=True)
class AxesDescription:
    """The keys of an `axes.json`. None is unknown."""

    dims: tuple[str, ...] | None = None
    time_step_s: float | None = None
    duration_s: float | None = None
    velocity_step_m_s: float | None = None
    range_step_m: float | None = None
    first_range_m: float = 0.0
    zero_velocity_index: float | None = None
    approach: str | None = None
    scale: str | None = None
    db_per_unit: float | None = None
    """For logarithms in other units than decibels."""
    dynamic_range_db: float | None = None
    """What a picture's colours span, from the lowest to the highest."""
    colour_map: str | None = None
    variable: str | None = None
    """Which array to read from a file that holds several."""
    frame_shape: tuple[int, ...] | None = None
    """Of range-Doppler frames that were flattened, row by row."""
    sample_rate_hz: float | None = None
    carrier_hz: float | None = None
    noise_db: float | None = None
    """The level of silence, in a map that has no noise, such as one made of points."""
    height_m: float | None = None
    tilt_deg: float | None = None
    """Of the radar, as in a `Scene`."""
    is_embedded: bool = False
    """No key: whether this came with the values, so that nothing about them is assumed."""

    @classmethod
    def parse(cls, text: str, source: object) -> Self:
        try:
            pairs = json.loads(text, object_pairs_hook=tuple)
        except (ValueError, RecursionError) as failure:
            raise DataError(f"Expected JSON in {source}, but: {failure}. Correct it.") from None
        if not isinstance(pairs, tuple):
            raise DataError(f'Expected an object such as {{"duration_s": 10}} in {source}.')
        if (stated := dict(pairs)).get("format") == FORMAT:
            version = parse_number(str(stated.get("version"))) or VERSION
            require_known_version(version, VERSION, source, DataError)
        values: dict[str, Any] = {}
        for spelling, value in pairs:
            key = _known_key(spelling, source)
            if key and value is not None and value != "":
                parsed = _parse_value(key, value, source)
                if values.setdefault(key, parsed) != parsed:
                    raise DataError(f"{source} gives two values for {key}. Keep one.")
        return cls(**values)

    @classmethod
    def of(cls, axes: Axes) -> Self:
        """The description of decibels shaped as `axes.kind.dims`."""
        scales = {key: value for key, value in vars(axes).items() if key in _LIMITS}
        return cls(dims=axes.kind.dims, scale="db", is_embedded=True, **scales)

    def to_json(self) -> str:
        known = {key: value for key in _KEYS.values() if (value := getattr(self, key)) is not None}
        return json.dumps({"format": FORMAT, "version": VERSION, **known}, default=float)

    def axes(self, sizes: Mapping[str, int], name: str) -> Axes:
        """The axes of a map with these dims and lengths, once velocity has been turned to grow."""
        if sizes.get("velocity", 1) * sizes.get("range", 1) > MAX_STEP_VALUES:
            raise DataError(
                f"One time step of {name} (shape {tuple(sizes.values())}) is over the limit of "
                f"{MAX_STEP_VALUES:,} values. Check the order of `dims` in {FILE_NAME}."
            )
        bins = sizes.get("velocity", 0)
        return Axes(
            kind=_KINDS[frozenset(sizes)],
            time_step_s=self._time_step_s(sizes["time"], name),
            velocity_bins=bins,
            velocity_step_m_s=self.velocity_step_m_s if bins else None,
            zero_velocity_index=self._zero_index(bins, name) if bins else 0.0,
            range_bins=sizes.get("range", 0),
            range_step_m=self.range_step_m if "range" in sizes else None,
            first_range_m=self.first_range_m if "range" in sizes else 0.0,
            noise_db=self.noise_db,
        )

    def _time_step_s(self, steps: int, name: str) -> float | None:
        if self.duration_s is None:
            return self.time_step_s
        if self.time_step_s is None:
            return self.duration_s / steps
        if abs(steps * self.time_step_s - self.duration_s) > self.duration_s / 10:
            raise DataError(
                f"{name} has {steps} steps of {self.time_step_s:g} s, but {FILE_NAME} also says "
                f"that it lasts {self.duration_s:g} s. Keep time_step_s or duration_s."
            )
        return self.time_step_s

    def _zero_index(self, bins: int, name: str) -> float:
        # A shifted FFT puts zero at bins // 2.
        index = bins // 2 if self.zero_velocity_index is None else self.zero_velocity_index
        if index > bins - 1:
            raise DataError(
                f"zero_velocity_index is {index:g}, but {name} has {bins} velocity bins. "
                f"Correct it, or the order of `dims`, in {FILE_NAME}."
            )
        return float(bins - 1 - index if self.approach == "last" else index)


_KEYS = {
    f.name.replace("_", ""): f.name for f in fields(AxesDescription) if f.name != "is_embedded"
}


def find_description(take: Path) -> AxesDescription:
    """From the nearest `axes.json` in or above the take's folder."""
    # A linked take lies in two places: beside the link, and beside its target.
    for locate in (Path.absolute, Path.resolve):
        for path in _places(locate(take).parts[:-1]):
            if os.access(path, os.F_OK) and path.is_file():  # The first is quicker to say no.
                return _read(path)
    return AxesDescription()


@lru_cache(maxsize=256)
def _places(parts: tuple[str, ...]) -> list[Path]:
    start = Path(*parts)
    # The folders named before a `..` are not above the take.
    folders = takewhile(lambda folder: folder.name != "..", (start, *start.parents))
    spellings = FILE_NAME, FILE_NAME.capitalize(), FILE_NAME.upper()
    return [folder / spelling for folder in folders for spelling in spellings]


def parse_dims(value: object, source: object) -> tuple[str, ...]:
    names = value.replace(",", " ").split() if isinstance(value, str) else value
    meanings = {word: dim for dim, words in DIM_NAMES.items() for word in words}
    listed = names if isinstance(names, list | tuple) else []
    dims = [meanings.get(column_name(str(name)), "") for name in listed]
    if sorted(dims) not in [["range", "velocity"], *(sorted(kind.dims) for kind in Kind)]:
        raise DataError(
            f"Expected the dims of {source} to be two or all of time, velocity and range, as in "
            f'["velocity", "time"], but found {str(value)[:80]}. Correct them.'
        )
    return tuple(dims)


@until_changed
def _read(path: Path) -> AxesDescription:
    return AxesDescription.parse(read_text(path, DataError, MAX_FILE_BYTES), path)


def _known_key(spelling: str, source: object) -> str | None:
    """Other keys are the user's own notes, unless they look like a slip for one of ours."""
    if spelling in ("format", "version"):
        return None
    word = column_name(spelling).replace("_", "").replace("color", "colour")
    close = [] if word in _KEYS else get_close_matches(word, _KEYS, n=1, cutoff=0.8)
    if close and _KEYS[close[0]] not in _OFTEN_NOTED:
        raise DataError(f"{source} has the key {spelling!r}. Did you mean {_KEYS[close[0]]!r}?")
    return _KEYS.get(word)


def _parse_value(key: str, value: object, source: object) -> object:
    if key == "dims":
        return None if value in (["time"], "time") else parse_dims(value, source)  # A series.
    text = str(value).strip()
    if key == "frame_shape":
        if not (sides := re.fullmatch(r"\[?([1-9]\d{0,5})[,x ]+([1-9]\d{0,5})\]?", text)):
            raise DataError(f"{source}: expected frame_shape as in [32, 32], not {text[:40]!r}.")
        return tuple(map(int, sides.groups()))
    if key == "colour_map":
        return text.lower().replace("gray", "grey")
    if key in _WORDS:
        if text.lower() not in _WORDS[key]:
            hint = suggest(text.lower(), dict.fromkeys(_WORDS[key].values()))
            raise DataError(f"{source}: {key} cannot be {text[:40]!r}. {hint}")
        return _WORDS[key][text.lower()]
    if key in _LIMITS:
        number, (low, high) = parse_number(text), _LIMITS[key]
        if text.startswith("1/") and (divisor := parse_number(text[2:])):
            number = 1 / divisor
        if number is None or not low <= number <= high:
            raise DataError(
                f"{source}: expected {key} to be a number from {low:g} to {high:g}, but found "
                f"{text[:40]!r}. Correct it, or leave it out."
            )
        return number
    return text
