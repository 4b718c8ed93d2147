"""Maps from frames, block by block, with no look-ahead."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.parallel import map_ahead, run_split
from radarmotion.core.frames import Frames
from radarmotion.core.maps import Axes, Floats, Kind, Map, Maps
from radarmotion.dsp.cells import Cells
from radarmotion.dsp.crowd import Crowd
from radarmotion.dsp.framing import Framing, choose_framing, map_axes, spread_bins
from radarmotion.dsp.gate import MIN_LOOPS_FOR_NOISE, Gate
from radarmotion.dsp.scene import Scene
from radarmotion.waveform import Waveform

if TYPE_CHECKING:
    from radarmotion.capture.recording import Recording

__all__ = ["MapStream", "map_axes", "stream_maps"]

_PLAIN = Scene()
_BYTES_WORTH_A_THREAD = 1 << 19
_BLOCK_BYTES, _BLOCK_CELLS = 8 << 20, 1 << 20
"""In smaller blocks, threads wait for each other's Python more often."""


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
        return self._finish(self._measure(frames)) if len(frames) else self.flush()

    def push_all(self, blocks: Iterable[Frames]) -> Iterator[Maps]:
        """`push` for blocks that are all at hand: the next are begun while one is in use."""
        measured = map_ahead(partial(self._measure, split=False), filter(len, blocks))
        return (self._finish(each) for each in measured)

    def flush(self) -> Maps:
        """Maps of no steps, since nothing is held back."""
        return {kind: each for chain in self._chains for kind, each in chain.nothing().items()}

    def _measure(self, frames: Frames, split: bool = True) -> list["_Measured"]:
        return [chain.measure(frames, split) for chain in self._chains]

    def _finish(self, measured: list["_Measured"]) -> Maps:
        parts = map(_Chain.finish, self._chains, measured)
        return {kind: each for part in parts for kind, each in part.items()}


def stream_maps(
    recording: "Recording", kinds: Iterable[Kind], scene: Scene = _PLAIN
) -> Iterator[Maps]:
    """The maps of a recording, in blocks of bounded size."""
    waveform = recording.waveform
    cells = waveform.loops * waveform.range_bins
    frames = max(1, min(_BLOCK_BYTES // recording.config.frame_bytes, _BLOCK_CELLS // cells))
    return MapStream(waveform, kinds, scene).push_all(recording.blocks(frames))


class _Measured(NamedTuple):
    """All that can be known of a block without the blocks before it."""

    power: Floats
    """(step, velocity, range)"""
    profiles: Floats
    power_db: dict[Kind, Floats]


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
        bins = {"velocity": framing.loops, "range": waveform.range_bins}
        self._sizes = {kind: [bins[dim] for dim in kind.dims[1:]] for kind in axes}
        self._next_step = 0

    def measure(self, frames: Frames, split: bool) -> _Measured:
        """Keeps no state, so any thread may do it, for the blocks in any order."""
        by_frame = self._cells.empty(len(frames))
        _, windows, loops, ranges = by_frame.shape
        power = by_frame.reshape(-1, loops, ranges)
        profiles = np.empty((len(power), 2, ranges), np.float32)
        power_db = self._empty(len(power))

        def measure_share(start: int, stop: int) -> None:
            steps = slice(start * windows, stop * windows)
            self._cells.fill(frames, start, stop, by_frame)
            if self._scene.empty_room:
                self._scene.empty_room.remove(power[steps])
            self._gate.survey(power[steps], profiles[steps])
            if self._scene.zone_m and set(power_db) != {Kind.MICRO_DOPPLER}:
                _level_outside(power[steps], self._zone)
            if Kind.RANGE_TIME in power_db:
                profile = power[steps].sum(axis=1) / self._doppler_spread
                _to_decibels(profile, power_db[Kind.RANGE_TIME][steps])
            if Kind.RANGE_DOPPLER in power_db:
                _to_decibels(power[steps], power_db[Kind.RANGE_DOPPLER][steps])

        run_split(measure_share, len(frames), self._frames_worth_a_thread if split else len(frames))
        return _Measured(power, profiles, power_db)

    def finish(self, measured: _Measured) -> Maps:
        power, profiles, power_db = measured
        motion, centres = self._gate.follow(profiles)
        crowded = self._crowd.push(power, profiles, motion, centres) if self._crowd else None
        if Kind.MICRO_DOPPLER in power_db:
            _to_decibels(self._gate.spectrogram(power, centres), power_db[Kind.MICRO_DOPPLER])
        maps = self._wrap(power_db, crowded)
        self._next_step += len(power)
        return maps

    def nothing(self) -> Maps:
        return self._wrap(self._empty(0), np.zeros(0, bool) if self._crowd else None)

    def _empty(self, steps: int) -> dict[Kind, Floats]:
        return {kind: np.empty((steps, *size), np.float32) for kind, size in self._sizes.items()}

    def _wrap(self, power_db: dict[Kind, Floats], crowded: NDArray[np.bool_] | None) -> Maps:
        return {
            k: Map(power_db[k], axes, self._next_step, crowded) for k, axes in self._axes.items()
        }


def _level_outside(power: Floats, zone: slice) -> None:
    noise = np.quantile(power.mean(axis=1), 0.25, axis=1).astype(np.float32)[:, None, None]
    for outside in (power[..., : zone.start], power[..., zone.stop :]):
        np.minimum(outside, noise, out=outside)


def _to_decibels(power: Floats, power_db: Floats) -> None:
    # NumPy vectorises the natural logarithm on more processors than it does `log10`.
    np.log(power, out=power_db)
    power_db *= np.float32(10 / np.log(10))
