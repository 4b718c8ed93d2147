"""Maps from frames, block by block, with no look-ahead."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from radarmotion.capture.frames import Frames
from radarmotion.dsp.cells import Cells
from radarmotion.dsp.crowd import Crowd
from radarmotion.dsp.framing import Framing, choose_framing, map_axes, spread_bins
from radarmotion.dsp.gate import MIN_LOOPS_FOR_NOISE, Gate
from radarmotion.dsp.scene import Scene
from radarmotion.maps import Axes, Floats, Kind, Map, Maps
from radarmotion.parallel import run_split
from radarmotion.waveform import Waveform

if TYPE_CHECKING:
    from radarmotion.capture.recording import Recording

__all__ = ["MapStream", "map_axes", "stream_maps"]

_PLAIN = Scene()
_BYTES_WORTH_A_THREAD = 1 << 19


class MapStream:
    """Turns consecutive blocks of frames into maps, the same however the blocks are cut.

    Power is in decibels of ADC counts: an echo of amplitude `a` peaks at `20 log10(a)` in every
    kind of map, whatever the numbers of samples, loops and channels.
    """

    def __init__(self, waveform: Waveform, kinds: Iterable[Kind], scene: Scene = _PLAIN) -> None:
        if scene.empty_room:
            scene.empty_room.check(waveform)
        self.axes = {kind: map_axes(waveform, kind) for kind in map(Kind, kinds)}
        shared: dict[Framing, dict[Kind, Axes]] = {}
        for kind, axes in self.axes.items():
            shared.setdefault(choose_framing(waveform, kind), {})[kind] = axes
        self._chains = [_Chain(waveform, framing, axes, scene) for framing, axes in shared.items()]

    def push(self, frames: Frames) -> Maps:
        """The steps of these frames."""
        if not len(frames):
            return self.flush()
        return {kind: map for chain in self._chains for kind, map in chain.push(frames).items()}

    def flush(self) -> Maps:
        """Maps of no steps, since nothing is held back."""
        return {kind: map for chain in self._chains for kind, map in chain.nothing().items()}


def stream_maps(
    recording: "Recording", kinds: Iterable[Kind], scene: Scene = _PLAIN
) -> Iterator[Maps]:
    """The maps of a recording, in blocks of bounded size."""
    stream = MapStream(recording.waveform, kinds, scene)
    for frames in recording.blocks():
        yield stream.push(frames)


class _Chain:
    """The maps that share one choice of Doppler windows."""

    def __init__(
        self, waveform: Waveform, framing: Framing, axes: dict[Kind, Axes], scene: Scene
    ) -> None:
        step_s = waveform.frame_period_s / len(framing.starts)
        self._axes, self._scene = axes, scene
        self._cells = Cells(waveform, framing, scene.keep_static)
        self._zone = scene.zone_bins(waveform)
        self._gate = Gate(waveform, framing.loops, step_s, self._zone, scene.keep_static)
        can_count = framing.loops >= MIN_LOOPS_FOR_NOISE
        self._crowd = Crowd(waveform, step_s) if can_count else None
        self._doppler_spread = spread_bins(framing.loops)
        self._frames_worth_a_thread = -(-_BYTES_WORTH_A_THREAD // waveform.frame_bytes)
        self._next_step = 0

    def push(self, frames: Frames) -> Maps:
        power, profiles = self._measure(frames)
        motion, centres = self._gate.follow(profiles)
        crowded = self._crowd.push(power, profiles, motion, centres) if self._crowd else None
        linear = {}
        if Kind.MICRO_DOPPLER in self._axes:
            linear[Kind.MICRO_DOPPLER] = self._gate.spectrogram(power, centres)
        if self._scene.zone_m and set(self._axes) != {Kind.MICRO_DOPPLER}:
            _level_outside(power, self._zone)
        if Kind.RANGE_TIME in self._axes:
            linear[Kind.RANGE_TIME] = power.sum(axis=1) / self._doppler_spread
        if Kind.RANGE_DOPPLER in self._axes:
            linear[Kind.RANGE_DOPPLER] = power
        maps = self._wrap({kind: _to_decibels(each) for kind, each in linear.items()}, crowded)
        self._next_step += len(power)
        return maps

    def nothing(self) -> Maps:
        _, _, loops, ranges = self._cells.empty(0).shape
        sizes = {"time": 0, "velocity": loops, "range": ranges}
        empty = {k: np.empty([sizes[dim] for dim in k.dims], np.float32) for k in self._axes}
        return self._wrap(empty, np.zeros(0, bool) if self._crowd else None)

    def _measure(self, frames: Frames) -> tuple[Floats, Floats]:
        """The (step, velocity, range) power, and the gate's survey of it."""
        by_frame = self._cells.empty(len(frames))
        _, windows, loops, ranges = by_frame.shape
        power = by_frame.reshape(-1, loops, ranges)
        profiles = np.empty((len(power), 2, ranges), np.float32)

        def measure(start: int, stop: int) -> None:
            steps = slice(start * windows, stop * windows)
            self._cells.fill(frames, start, stop, by_frame)
            if self._scene.empty_room:
                self._scene.empty_room.remove(power[steps])
            self._gate.survey(power[steps], profiles[steps])

        run_split(measure, len(frames), self._frames_worth_a_thread)
        return power, profiles

    def _wrap(self, power_db: dict[Kind, Floats], crowded: NDArray[np.bool_] | None) -> Maps:
        return {
            k: Map(power_db[k], axes, self._next_step, crowded) for k, axes in self._axes.items()
        }


def _level_outside(power: Floats, zone: slice) -> None:
    noise = np.quantile(power.mean(axis=1), 0.25, axis=1).astype(np.float32)[:, None, None]
    for outside in (power[..., : zone.start], power[..., zone.stop :]):
        np.minimum(outside, noise, out=outside)


def _to_decibels(power: Floats) -> Floats:
    """In place. NumPy vectorises the natural logarithm on more processors than `log10`."""

    def convert(start: int, stop: int) -> None:
        steps = power[start:stop]
        np.log(steps, out=steps)
        steps *= np.float32(10 / np.log(10))

    run_split(convert, len(power), 2 * _BYTES_WORTH_A_THREAD // power[0].nbytes)
    return power
