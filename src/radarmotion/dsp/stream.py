"""Maps from frames, block by block, with little look-ahead."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.allocator import keep_freed_memory
from radarmotion._runtime.parallel import map_ahead, run_split
from radarmotion.capture.recording import Recording
from radarmotion.core.frames import Frames
from radarmotion.core.maps import Axes, Floats, Kind, Map, Maps
from radarmotion.core.points import Points
from radarmotion.dsp.detection import CellPoints, PointFinder, standing_out
from radarmotion.dsp.framing import Framing, choose_framing, map_axes, noise_floor, windowed
from radarmotion.dsp.gate import Gate
from radarmotion.dsp.kinds import FROM_CELLS, FROM_GATE
from radarmotion.dsp.point_maps import PointStream
from radarmotion.dsp.scene import Scene
from radarmotion.dsp.series import SeriesWindower, in_windows
from radarmotion.dsp.spectra import Spectra
from radarmotion.dsp.steady import SteadyMovers
from radarmotion.waveform import Waveform

_PLAIN = Scene()
_BYTES_WORTH_A_THREAD = 1 << 19
_BLOCK_BYTES, _BLOCK_CELLS = 8 << 20, 1 << 20
"""In smaller blocks, threads wait for each other's Python more often."""


class Cells(NamedTuple):
    power: Floats
    """(step, velocity, range), with fans and the empty room levelled."""
    noise: Floats
    motion: Floats
    """Both are (step, range)."""


class Observed(NamedTuple):
    """The maps of some frames, with what they were made from."""

    maps: Maps
    cells: dict[Framing, Cells]
    points: Points | None
    is_last: bool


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
        self._chains = {each: _Chain(waveform, each, shared[each], scene) for each in shared}
        self._waveform = waveform
        self._series = SeriesWindower(waveform) if waveform.is_one_series else None

    def push(self, frames: Frames) -> Maps:
        """The steps that these frames complete, which may be none."""
        return self.observe(frames).maps

    def flush(self) -> Maps:
        """The steps that were held back, once no more frames will come."""
        return self.observe_rest().maps

    def observe(self, frames: Frames) -> Observed:
        return self._finish(self._measure(self._series.push(frames) if self._series else frames))

    def observe_rest(self) -> Observed:
        last = self._series.flush() if self._series else None
        measured = self._measure(last) if last else [c.empty(0) for c in self._chains.values()]
        return self._finish(measured, is_last=True)

    def observe_all(self, recording: Recording) -> Iterator[Observed]:
        """A whole recording, in blocks of bounded size that are begun ahead of their use."""
        keep_freed_memory()
        waveform = self._waveform
        cells = waveform.loops * waveform.range_bins
        frames = max(1, min(_BLOCK_BYTES // recording.config.frame_bytes, _BLOCK_CELLS // cells))
        overlap = math.ceil(windowed(waveform).duty_cycle) if waveform.is_one_series else 1
        frames = -(-frames // overlap)
        windows = in_windows(waveform, recording.blocks(frames))
        each = map_ahead if recording.frames > frames else map
        yield from map(self._finish, each(partial(self._measure, split=False), windows))
        yield self.observe_rest()

    def maps_of(self, power: Floats, centres: NDArray[np.intp], kind: Kind) -> Floats:
        """The decibels of one kind from other power, with the gate on these range bins."""
        gate = self._chains[choose_framing(self._waveform, kind)].gate
        made = (
            FROM_GATE[kind](gate, power, centres) if kind in FROM_GATE else FROM_CELLS[kind](power)
        )
        _to_decibels(made, power_db := np.empty_like(made))
        return power_db

    def _measure(self, frames: Frames, split: bool = True) -> list["_Steps"]:
        return [chain.measure(frames, split) for chain in self._chains.values()]

    def _finish(self, measured: list["_Steps"], is_last: bool = False) -> Observed:
        maps, cells, points = Maps(), {}, None
        for (framing, chain), block in zip(self._chains.items(), measured, strict=True):
            own, cells[framing], found = chain.finish(block, is_last)
            maps, points = maps | own, points if found is None else found
        return Observed(maps, cells, points, is_last)


def stream_maps(
    recording: Recording, kinds: Iterable[Kind], scene: Scene = _PLAIN
) -> Iterator[Maps]:
    """The maps of a recording, in blocks of bounded size."""
    observed = MapStream(recording.waveform, kinds, scene).observe_all(recording)
    return (seen.maps for seen in observed if any(len(m.power_db) for m in seen.maps.values()))


def stream_points(recording: Recording, scene: Scene = _PLAIN) -> Iterator[Points]:
    """All the points of a recording, as the radar saw them, in blocks of bounded size."""
    observed = MapStream(recording.waveform, [Kind.POINTS], scene).observe_all(recording)
    return (seen.points for seen in observed if seen.points)


class _Steps(NamedTuple):
    """All that can be known of a block without the blocks before it."""

    power: Floats
    """(step, velocity, range)"""
    profiles: Floats
    power_db: dict[Kind, Floats]
    detections: dict[int, CellPoints]
    """By their first step, if points are asked for."""

    @classmethod
    def join(cls, blocks: list["_Steps"]) -> "_Steps":
        power, profiles, maps, _ = zip(*blocks, strict=True)
        firsts = accumulate(map(len, power), initial=0)
        found = {
            first + step: each
            for block, first in zip(blocks, firsts, strict=False)
            for step, each in block.detections.items()
        }
        power_db = {kind: np.concatenate([each[kind] for each in maps]) for kind in maps[0]}
        return cls(np.concatenate(power), np.concatenate(profiles), power_db, found)


class _Chain:
    """The maps that share one choice of Doppler windows."""

    def __init__(
        self, waveform: Waveform, framing: Framing, axes: dict[Kind, Axes], scene: Scene
    ) -> None:
        self._finder = PointFinder(waveform, scene) if Kind.POINTS in axes else None
        waveform = windowed(waveform)
        step_s = waveform.frame_period_s / len(framing.starts)
        self._point_maps = PointStream(step_s, axes.keys() & {Kind.POINTS}, scene.mounted(waveform))
        self._axes: dict[Kind, Axes] = {k: v for k, v in axes.items() if k is not Kind.POINTS}
        self._scene = scene
        self._spectra = Spectra(waveform, scene.keep_static, framing)
        self._zone = scene.zone_bins(waveform)
        self.gate = Gate(waveform, framing.loops, step_s, self._zone, scene.keep_static)
        self._movers, self._held = None, list[_Steps]()
        if SteadyMovers.can_tell(waveform, framing.loops, step_s) and not scene.keep_static:
            self._movers = SteadyMovers(waveform, framing.loops, step_s, self._zone)
        self._frames_worth_a_thread = -(-_BYTES_WORTH_A_THREAD // waveform.frame_bytes)
        self._next_step = 0

    def empty(self, steps: int) -> _Steps:
        velocities, ranges = self._spectra.cells
        sizes = {"time": steps, "velocity": velocities, "range": ranges}
        return _Steps(
            np.empty((steps, velocities, ranges), np.float32),
            np.empty((steps, 2, ranges), np.float32),
            {kind: np.empty([sizes[dim] for dim in kind.dims], np.float32) for kind in self._axes},
            {},
        )

    def measure(self, frames: Frames, split: bool) -> _Steps:
        """Keeps no state, so any thread may do it, for the blocks in any order."""
        windows = self._spectra.windows
        block = self.empty(len(frames) * windows)

        def measure_share(start: int, stop: int) -> None:
            steps = slice(start * windows, stop * windows)
            if self._finder:
                block.detections[start] = self._finder.measure(
                    frames[start:stop], block.power[steps]
                )
            else:
                self._spectra.power(frames[start:stop], block.power[steps])
            if self._scene.empty_room:
                self._scene.empty_room.remove(block.power[steps])
            self._survey(block, steps)

        min_frames = self._frames_worth_a_thread if split else len(frames) + 1
        run_split(measure_share, len(frames), min_frames)
        return block

    def _survey(self, block: _Steps, steps: slice) -> None:
        """Fill in all that follows from the power of these steps alone."""
        power, kinds = block.power[steps], block.power_db.keys() & FROM_CELLS
        self.gate.survey(power, block.profiles[steps])
        if self._scene.zone_m and kinds:
            _level_outside(power, self._zone)
        for kind in kinds:
            _to_decibels(FROM_CELLS[kind](power), block.power_db[kind][steps])

    def _without_steady_movers(self, block: _Steps, is_last: bool) -> _Steps:
        if self._movers is None:
            return block
        self._movers.watch(block.power, block.profiles[:, 0])
        if is_last:
            self._movers.flush()
        if self._movers.is_undecided:
            self._held.append(block)
            return self.empty(0)
        if self._held:
            block, self._held = _Steps.join([*self._held, block]), []
        for steps in self._movers.remove(block.power):
            self._survey(block, steps)
        return block

    def finish(self, block: _Steps, is_last: bool) -> tuple[Maps, Cells, Points | None]:
        power, profiles, power_db, detections = self._without_steady_movers(block, is_last)
        motion, centres = self.gate.follow(profiles)
        for kind in power_db.keys() & FROM_GATE:
            _to_decibels(FROM_GATE[kind](self.gate, power, centres), power_db[kind])
        first, self._next_step = self._next_step, self._next_step + len(power)
        maps = {kind: Map(power_db[kind], self._axes[kind], first) for kind in power_db}
        points = standing_out(detections, power, first) if self._finder else None
        if points is not None:
            maps |= self._point_maps.push(points)
        return maps, Cells(power, profiles[:, 1], motion), points


def _level_outside(power: Floats, zone: slice) -> None:
    noise = noise_floor(power.mean(axis=1))[:, None, None]
    for outside in (power[..., : zone.start], power[..., zone.stop :]):
        np.minimum(outside, noise, out=outside)


def _to_decibels(power: Floats, power_db: Floats) -> None:
    # NumPy vectorises the natural logarithm on more processors than it does `log10`.
    np.log(power, out=power_db)
    power_db *= np.float32(10 / np.log(10))
