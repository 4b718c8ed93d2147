"""What the user knows about the room: where to look, and what moves there when it is empty."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from hashlib import sha256
from typing import Any, Self

import numpy as np

from radarmotion.capture.dialects.fields import Table, to_number
from radarmotion.capture.dialects.own import parse_waveform, waveform_values
from radarmotion.capture.recording import Recording
from radarmotion.capture.settings import RadarConfig
from radarmotion.core.errors import ConfigError, RadarMotionError, RecordingError
from radarmotion.core.maps import POWER_KINDS, Floats
from radarmotion.core.zones import Zone
from radarmotion.dsp.framing import LEAKAGE_BINS, Framing, choose_framing, windowed
from radarmotion.dsp.series import in_windows
from radarmotion.waveform import Waveform

MIN_EMPTY_FRAMES = 10
MOUNT_LIMITS = {"height_m": (0, 20), "tilt_deg": (-90, 90)}
_LEVELS = ("noise", "ceiling")
_HEADROOM = 3.0
"""A long take will see a fan brighter than the short empty-room take ever did."""


@dataclass(frozen=True, eq=False, repr=False)
class EmptyRoom:
    """The ranges and velocities at which something, such as a fan, moves with nobody there."""

    waveform: Waveform
    levels: Mapping[Framing, tuple[Floats, Floats]]
    """The noise at each range, and the (velocity, range) power that the room can reach."""

    @classmethod
    def measure(cls, recording: Recording) -> Self:
        """Learn the room from a few seconds in which nobody is in view."""
        framings = _framings(recording.waveform)
        return cls(recording.waveform, {each: _measure(recording, each) for each in framings})

    def check(self, waveform: Waveform) -> None:
        """Refuse a waveform whose cells are not the ones that were measured."""
        for name in waveform_values(waveform):
            ours, theirs = getattr(self.waveform, name), getattr(waveform, name)
            # A log holds the chip's rounded values where a .cfg file holds the ones asked for.
            is_close = isinstance(ours, float) and math.isclose(ours, theirs, rel_tol=0.002)
            if ours != theirs and not is_close:
                raise ConfigError(
                    f"The empty-room take has {name} = {ours}, but this recording has {theirs}. "
                    "Record the empty room with the same config, and the radar in the same place."
                )

    def remove(self, power: Floats) -> None:
        """Level what the room alone explains to the noise, in (step, velocity, range) power."""
        noise, ceiling = next(v for k, v in self.levels.items() if k.loops == power.shape[1])
        suppress_up_to(power, noise, ceiling)

    @cached_property
    def _digest(self) -> str:
        ceilings = sorted(ceiling.tobytes() for _, ceiling in self.levels.values())
        return sha256(b"".join(ceilings)).hexdigest()

    def __repr__(self) -> str:
        return f"<EmptyRoom {self._digest[:16]}>"


@dataclass(frozen=True)
class Scene:
    """How the signal chain treats the room.

    Args:
        keep_static: Whether to keep the echoes of things that do not move, and of fans.
        zone_m: The nearest and farthest range of interest. All else is levelled to the noise.
        empty_room: What moves when nobody is there, from `EmptyRoom.measure`.
        height_m: The radar's height above the floor, which places its points in the room.
        tilt_deg: How far it looks down from the horizontal.
        zones: Named parts of the floor. An event says in which one it happened.
    """

    keep_static: bool = False
    zone_m: tuple[float, float] | None = None
    empty_room: EmptyRoom | None = None
    height_m: float | None = None
    tilt_deg: float | None = None
    zones: tuple[Zone, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "zones", tuple(self.zones))
        for name, (low, high) in MOUNT_LIMITS.items():
            if not low <= (value := getattr(self, name) or 0) <= high:
                raise RadarMotionError(f"Expected `{name}=` from {low} to {high}, not {value:g}.")
        if self.zone_m is not None and not 0 <= self.zone_m[0] < self.zone_m[1]:
            raise RadarMotionError(
                "Expected a zone from a nearer to a farther range, such as 1 to 4 m, but found "
                f"{self.zone_m[0]:g} to {self.zone_m[1]:g} m."
            )

    def over(self, kept: "Scene") -> "Scene":
        """This scene, with whatever it leaves open taken from one that a model keeps."""
        own = {f.name: v for f in fields(self) if (v := getattr(self, f.name)) != f.default}
        return replace(kept, **own)

    def mounted(self, waveform: Waveform) -> "Scene":
        """This scene, with the radar's height and tilt from its config unless they are given."""
        own = waveform.antennas
        return self.over(Scene(height_m=own.height_m, tilt_deg=own.tilt_deg)) if own else self

    def to_state(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        """The scene as JSON values and named arrays, for a model's file."""
        # JSON has no infinity, which a zone that is open at its far end may hold.
        room, zone_m = self.empty_room, self.zone_m and [min(float(m), 1e9) for m in self.zone_m]
        values: dict[str, Any] = {"keep_static": self.keep_static, "zone_m": zone_m}
        values |= {name: v for name in MOUNT_LIMITS if (v := getattr(self, name)) is not None}
        values |= {"zones": [[z.name, *z.x_m, *z.y_m] for z in self.zones]} if self.zones else {}
        arrays = {
            f"{name}.{framing.loops}": array
            for framing, levels in (room.levels.items() if room else ())
            for name, array in zip(_LEVELS, levels, strict=True)
        }
        waveform = room and waveform_values(room.waveform) | {
            "tx_masks": list(room.waveform.tx_masks)
        }
        return values | {"empty_room": waveform}, arrays

    @classmethod
    def from_state(cls, values: Mapping[str, Any], arrays: Mapping[str, Floats]) -> Self:
        """The reverse of `to_state`. What it could not have written is a `ConfigError`."""
        table, room, zone_m = Table(values, "scene"), None, None
        if table.get("zone_m", None) is not None:
            if len(ends := table.items("zone_m")) != 2:
                raise ConfigError("Expected the scene's zone_m to hold two ranges.")
            zone_m = (to_number(ends[0], "zone_m"), to_number(ends[1], "zone_m"))
        if table.get("empty_room", None) is not None:
            waveform = RadarConfig(parse_waveform(table.table("empty_room"))).waveform
            levels = {each: _stored_levels(arrays, waveform, each) for each in _framings(waveform)}
            room = EmptyRoom(waveform, levels)
        mount = {name: table.number(name) for name in MOUNT_LIMITS if name in table}
        zones = tuple(map(_stored_zone, table.items("zones"))) if "zones" in table else ()
        return cls(table.flag("keep_static", False), zone_m, room, zones=zones, **mount)

    def zone_bins(self, waveform: Waveform) -> slice:
        """The range bins in which a person is looked for."""
        bins, bin_m = waveform.range_bins, waveform.range_resolution_m
        # The leakage wraps around into the last bin.
        first, last = (LEAKAGE_BINS, bins - 1) if bins > 2 * LEAKAGE_BINS else (0, bins)
        if self.zone_m is None:
            return slice(first, last)
        near_m, far_m = self.zone_m
        if near_m >= waveform.max_range_m:
            raise RadarMotionError(
                f"The zone starts at {near_m:g} m, but this config sees only as far as "
                f"{waveform.max_range_m:.2f} m. Give the zone in metres, within that range."
            )
        start = min(max(first, round(near_m / bin_m)), last - 1)
        return slice(start, max(start + 1, round(min(far_m / bin_m + 1, last))))


def _framings(waveform: Waveform) -> set[Framing]:
    return {choose_framing(waveform, kind) for kind in POWER_KINDS}


def suppress_up_to(power: Floats, noise: Floats, ceiling: Floats) -> None:
    """Level the power under a ceiling to the noise, and keep what exceeds it."""
    excess = np.maximum(power - ceiling, 0)
    np.minimum(power, noise, out=power)
    power += excess


def _stored_zone(stored: Any) -> Zone:
    if not (isinstance(stored, list) and len(stored) == 5 and isinstance(stored[0], str)):
        raise ConfigError("Expected each of the scene's zones to hold a name and four edges.")
    left, right, near, far = (to_number(edge, "zones") for edge in stored[1:])
    return Zone(stored[0], (left, right), (near, far))


def _stored_levels(
    arrays: Mapping[str, Floats], waveform: Waveform, framing: Framing
) -> tuple[Floats, Floats]:
    noise, ceiling = (np.asarray(arrays.get(f"{n}.{framing.loops}", ()), "f4") for n in _LEVELS)
    fits = noise.shape == (waveform.range_bins,) and ceiling.shape == (framing.loops, len(noise))
    if not (fits and (noise > 0).all() and (ceiling >= noise).all() and ceiling.max() < np.inf):
        raise ConfigError("The stored empty room does not fit its own waveform. It is damaged.")
    return noise, ceiling


def _measure(recording: Recording, framing: Framing) -> tuple[Floats, Floats]:
    from scipy.ndimage import maximum_filter, percentile_filter

    from radarmotion.dsp.spectra import Spectra

    waveform = windowed(recording.waveform)
    spectra = Spectra(waveform, framing=framing)
    total, peak = np.zeros((2, *spectra.cells))
    steps = 0
    for frames in in_windows(recording.waveform, recording.blocks()):
        power = spectra.power(frames)
        power = power[np.isfinite(power[:, 0, 0])]
        total += power.sum(axis=0, dtype=np.float64)
        peak = np.maximum(peak, power.max(axis=0, initial=0))
        steps += len(power)
    if steps < MIN_EMPTY_FRAMES:
        raise RecordingError(
            f"An empty-room take needs at least {MIN_EMPTY_FRAMES} whole frames, but "
            f"{recording.name} has {steps}. Record the empty room for about 10 s."
        )
    mean = total / steps
    # A fan can fill every velocity at its range, so the noise is read from the ranges around it.
    around = max(9, round(3 / waveform.range_resolution_m))
    noise = percentile_filter(np.median(mean, axis=0), 25, size=around)
    deviation = (steps * waveform.slots * waveform.rx) ** -0.5
    is_busy = maximum_filter(mean > noise * (1.3 + 6 * deviation), size=3, mode="wrap")
    ceiling = np.where(is_busy, _HEADROOM * maximum_filter(peak, size=3, mode="wrap"), noise)
    return noise.astype(np.float32), np.maximum(ceiling, noise).astype(np.float32)
