"""Points from raw frames, through the FFTs that also make the maps."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.frames import Frames
from radarmotion.core.maps import Floats
from radarmotion.core.points import FIELDS, LOST, Points
from radarmotion.dsp.angles import AngleFinder
from radarmotion.dsp.cfar import Cfar
from radarmotion.dsp.framing import windowed
from radarmotion.dsp.jit import kernel
from radarmotion.dsp.scene import Scene
from radarmotion.dsp.spectra import Kept, Spectra
from radarmotion.waveform import Waveform

_PLAIN = Scene()
_CACHED_BYTES = 3 << 20
"""The complex spectra of so many frames are held at once."""

_angle_finder = lru_cache(maxsize=8)(AngleFinder)


class CellPoints(NamedTuple):
    """The points of some steps, each with its cell, since a fan's are yet to be removed."""

    values: Floats
    cells: NDArray[np.intp]
    """Among the flat cells of the steps' (step, velocity, range) power."""
    thresholds: Floats
    is_lost: NDArray[np.bool_]
    """(step,)"""


def standing_out(parts: Mapping[int, CellPoints], power: Floats, first_frame: int) -> Points:
    """The points whose cells still stand out once fans are levelled. `parts` go by first step."""
    values, counts = [np.empty((0, len(FIELDS)), np.float32)], np.empty(len(power), np.intp)
    for first, part in sorted(parts.items()):
        steps = slice(first, first + len(part.is_lost))
        kept = power[steps].reshape(-1)[part.cells] > part.thresholds
        step_of_point = part.cells[kept] // (power.shape[1] * power.shape[2])
        found = np.bincount(step_of_point, minlength=len(part.is_lost))
        counts[steps] = np.where(part.is_lost, LOST, found)
        values.append(part.values.compress(kept, axis=0))
    return Points(np.concatenate(values), counts, first_frame)


class PointFinder:
    """CFAR and angles for the frames of `windowed(waveform)`. It keeps no state.

    Points are in the radar's own frame: its height and tilt are not applied.
    """

    def __init__(self, waveform: Waveform, scene: Scene = _PLAIN) -> None:
        waveform.require_azimuth()
        self._waveform, self._room = (framed := windowed(waveform)), scene.empty_room
        self._spectra = Spectra(framed, scene.keep_static)
        self._cfar = Cfar(framed, scene.zone_bins(framed), scene.keep_static)
        self._angles = _angle_finder(waveform, framed.loop_period_s)
        self._channels = framed.slots * framed.rx

    def points(self, frames: Frames) -> Points:
        power = np.empty((len(frames), *self._spectra.cells), np.float32)
        detections = self.measure(frames, power)
        if self._room:
            self._room.remove(power)
        return standing_out({0: detections}, power, frames.first_frame)

    def measure(self, frames: Frames, power: Floats) -> CellPoints:
        """Fill `power` as `Spectra.power` does, and find the points in it."""
        size = max(1, _CACHED_BYTES // (8 * self._channels * math.prod(self._spectra.cells)))
        kept = self._spectra.empty(min(size, len(frames)))
        firsts = range(0, max(len(frames), 1), size)
        parts = (self._detect(frames, power, slice(at, at + size), kept) for at in firsts)
        cells, traits, channels, is_lost = (
            np.concatenate(each, -1) for each in zip(*parts, strict=True)
        )
        return CellPoints(*self._locate(cells, traits, channels), is_lost)

    def _detect(
        self, frames: Frames, power: Floats, steps: slice, kept: Kept
    ) -> tuple[NDArray, ...]:
        """The cells of some steps, their traits and channels, and which steps lost a slot."""
        frames, power = frames[steps], power[steps]
        self._spectra.power(frames, power, kept)
        cells, traits = self._cfar.detect(power, kept.static[: len(power)])
        channels = np.empty((self._channels, 2, len(cells)), np.float32)
        _gather(kept.tiles, power.shape[2], cells, channels)
        is_lost = np.isnan(kept.tiles[: len(power), :, 0, 0, 0, 0].sum(axis=1))
        return cells + steps.start * math.prod(self._spectra.cells), traits.T, channels, is_lost

    def _locate(
        self, cells: NDArray, traits: Floats, channels: Floats
    ) -> tuple[Floats, NDArray[np.intp], Floats]:
        waveform = self._waveform
        range_bins, velocity_bins, noise, thresholds, power = traits
        echoes = self._angles.find(channels, velocity_bins / waveform.loops, noise, thresholds)
        (right, up), of = echoes.directions, echoes.cells
        ahead_squared = 1 - right**2 - up**2
        ranges_m = range_bins[of] * waveform.range_resolution_m
        fields = [
            right * ranges_m,
            np.sqrt(ahead_squared.clip(0)) * ranges_m,
            up * ranges_m,
            echoes.cycles * (2 * waveform.max_velocity_m_s),
            10 * np.log10((power / noise)[of] * echoes.shares),
        ]
        order = np.argsort(of, kind="stable")
        # No echo comes from beyond the unit circle, and a lost transmitter leaves NaN.
        order = order[ahead_squared[order] > 0]
        values = np.stack(fields, axis=1).take(order, axis=0)
        return values, cells[of[order]], thresholds[of[order]] / 2


@kernel
def _gather(tiles: NDArray, ranges: int, cells: NDArray[np.intp], channels: Floats) -> None:
    _, slots, rx, _, loops, lanes = tiles.shape
    for number, cell in enumerate(cells):
        line, at = divmod(cell, ranges)
        (step, velocity), (tile, lane) = divmod(line, loops), divmod(at, lanes)
        for slot, receiver in np.ndindex(slots, rx):
            value, channel = tiles[step, slot, receiver, tile, velocity, lane], slot * rx + receiver
            channels[channel, 0, number], channels[channel, 1, number] = value.real, value.imag
