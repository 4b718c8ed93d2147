"""Points from raw frames, through the FFTs that also make the maps."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.parallel import map_ahead
from radarmotion.capture.recording import Recording
from radarmotion.core.frames import Frames
from radarmotion.core.maps import Floats
from radarmotion.core.points import FIELDS, LOST, Points
from radarmotion.dsp.angles import AngleFinder
from radarmotion.dsp.cfar import CELL, Cfar
from radarmotion.dsp.framing import windowed
from radarmotion.dsp.jit import kernel
from radarmotion.dsp.scene import Scene
from radarmotion.dsp.series import in_windows
from radarmotion.dsp.spectra import Spectra
from radarmotion.waveform import Waveform

_PLAIN = Scene()
_CACHED_BYTES = 2 << 20
"""The complex spectra of so many frames are held at once."""

_angle_finder = lru_cache(maxsize=8)(AngleFinder)


class Detections(NamedTuple):
    """The points of some steps, each with its cell, since a fan's are yet to be removed."""

    values: Floats
    cells: NDArray[np.intp]
    """Among the flat cells of the steps' (step, velocity, range) power."""
    thresholds: Floats
    is_lost: NDArray[np.bool_]
    """(step,)"""


def standing_out(parts: Mapping[int, Detections], power: Floats, first_frame: int) -> Points:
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
        self._shape = (framed.slots, framed.rx, *self._spectra.cells)

    def points(self, frames: Frames) -> Points:
        power = np.empty((len(frames), *self._spectra.cells), np.float32)
        detections = self.measure(frames, power)
        if self._room:
            self._room.remove(power)
        return standing_out({0: detections}, power, frames.first_frame)

    def measure(self, frames: Frames, power: Floats) -> Detections:
        """Fill `power` as `Spectra.power` does, and find the points in it."""
        slots, rx, loops, ranges = self._shape
        size = max(1, min(_CACHED_BYTES // (8 * slots * rx * loops * ranges), len(frames)))
        spectra = np.empty((size, *self._shape), np.complex64)
        static = np.empty((size, ranges), np.float32)
        found, channels = [np.empty(0, CELL)], [np.empty((slots * rx, 2, 0), np.float32)]
        is_lost = np.zeros(len(frames), bool)
        for first in range(0, len(frames), size):
            some, steps = frames[first : first + size], slice(first, first + size)
            self._spectra.power(some, power[steps], (spectra, static))
            cells = self._cfar.detect(power[steps], static[: len(some)])
            if some.lost is not None:
                is_lost[steps] = np.isnan(spectra[: len(some), :, 0, 0, 0]).any(axis=1)
                cells = cells[~is_lost[first + cells["index"] // (loops * ranges)]]
            channels.append(np.empty((slots * rx, 2, len(cells)), np.float32))
            _gather(spectra.reshape(size, slots * rx, -1), cells["index"].copy(), channels[-1])
            cells["index"] += first * loops * ranges
            found.append(cells)
        cells = np.concatenate([each.view(np.uint8) for each in found]).view(CELL)
        return Detections(*self._locate(cells, np.concatenate(channels, axis=2)), is_lost)

    def _locate(self, cells: NDArray, channels: Floats) -> tuple[Floats, NDArray[np.intp], Floats]:
        waveform, noise = self._waveform, cells["noise"]
        echoes = self._angles.find(
            channels, cells["velocity"] / waveform.loops, noise, cells["threshold"]
        )
        (right, up), of = echoes.directions, echoes.cells
        ahead_squared = 1 - right**2 - up**2
        ranges_m = cells["range"][of] * waveform.range_resolution_m
        fields = [
            right * ranges_m,
            np.sqrt(ahead_squared.clip(0)) * ranges_m,
            up * ranges_m,
            echoes.cycles * (2 * waveform.max_velocity_m_s),
            10 * np.log10((cells["power"] / noise)[of] * echoes.shares),
        ]
        order = np.argsort(of, kind="stable")
        order = order[ahead_squared[order] > 0]  # No echo comes from such a direction.
        values = np.stack(fields, axis=1).take(order, axis=0)
        return values, cells["index"][of[order]], cells["threshold"][of[order]] / 2


def stream_points(recording: Recording, scene: Scene = _PLAIN) -> Iterator[Points]:
    """The points of a recording, in the radar's own frame and in blocks of bounded size."""
    finder = PointFinder(recording.waveform, scene)
    return map_ahead(finder.points, in_windows(recording.waveform, recording.blocks()))


@kernel
def _gather(spectra: NDArray[np.complex64], cells: NDArray[np.intp], channels: Floats) -> None:
    for number, index in enumerate(cells):
        step, cell = divmod(index, spectra.shape[2])
        for channel in range(len(channels)):
            value = spectra[step, channel, cell]
            channels[channel, 0, number], channels[channel, 1, number] = value.real, value.imag
