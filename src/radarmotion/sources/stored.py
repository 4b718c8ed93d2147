"""Samples whose maps were computed before they reached us: arrays and pictures."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from radarmotion._runtime.arrays import StoredArray
from radarmotion.core.maps import BLOCK_VALUES, Axes, Floats, Kind, Map, Maps
from radarmotion.dsp.decibels import Decibels, guess_scale, to_magnitude
from radarmotion.dsp.levels import NoiseFloor, StaticBackground
from radarmotion.sources.axes_file import AxesDescription
from radarmotion.sources.source import Source

_SUMMED_AXIS = {Kind.MICRO_DOPPLER: 2, Kind.RANGE_TIME: 1}


class StoredSource(Source):
    """One stored map. A range-Doppler map also offers its sums over range and over velocity."""

    def __init__(
        self,
        name: str,
        load: Callable[[], StoredArray],
        description: AxesDescription,
        *,
        files: tuple[Path, ...] = (),
        is_picture: bool = False,
        keep_static: bool = False,
    ) -> None:
        self.name, self.files, self._load, self._description = name, files, load, description
        self._is_picture, self._keep_static = is_picture, keep_static
        self._is_still = bool(description.dims and "time" not in description.dims)
        if description.dims and self._is_still:
            self._description = replace(description, dims=("time", *description.dims))
        # A picture is decoded only when its size or its values are needed.
        shape = (1,) * (2 + self._is_still) if is_picture else self._array.shape
        self._dims = self._description.dims_of(shape, name)
        self.kind = next(kind for kind in Kind if set(kind.dims) == set(self._dims))
        self.kinds = (self.kind, *(_SUMMED_AXIS if self.kind is Kind.RANGE_DOPPLER else ()))
        if description.scale is None and not is_picture:
            self.assumed_scale = guess_scale(next(self._stored_blocks()))

    @property
    def settings(self) -> str:
        return repr((self._description, self._keep_static))

    def axes(self, kind: Kind) -> Axes:
        self.require([kind])
        axes = self._axes
        if kind is self.kind:
            return axes
        if "range" not in kind.dims:
            axes = replace(axes, range_bins=0, range_step_m=None, first_range_m=0.0)
        if "velocity" not in kind.dims:
            axes = replace(axes, velocity_bins=0, velocity_step_m_s=None, zero_velocity_index=0.0)
        return replace(axes, kind=kind)

    def steps(self, kind: Kind) -> int:
        return self._array.shape[self._dims.index("time")]

    def blocks(self, kinds: Sequence[Kind]) -> Iterator[Maps]:
        axes = {kind: self.axes(kind) for kind in kinds}
        scale = self.assumed_scale or self._description.scale or "db"
        decibels = Decibels(scale, self._description.dynamic_range_db, self._is_picture, self.name)
        summed = [kind for kind in kinds if kind is not self.kind]
        keep_static = self._keep_static or self.steps(self.kind) == 1
        sums = _Sums(self._axes.time_step_s, summed, keep_static) if summed else None
        first_step = 0
        for values in self._stored_blocks():
            power_db = decibels.push(values)
            found = {self.kind: power_db, **(sums.push(power_db) if sums else {})}
            yield {kind: Map(found[kind], axes[kind], first_step) for kind in kinds}
            first_step += len(values)

    @cached_property
    def _axes(self) -> Axes:
        return self._description.axes(self._array.shape, self.name, self._is_picture)

    @cached_property
    def _array(self) -> StoredArray:
        array, dims = self._load(), self._description.dims
        if self._is_still:
            return _as_one_step(array.squeeze())
        return array if len(array.shape) == (len(dims) if dims else 2) else array.squeeze()

    def _stored_blocks(self) -> Iterator[np.ndarray]:
        """The values as stored, but with time first and velocity growing."""
        self.axes(self.kind)  # Refuses a shape past the limits before any value is read.
        steps, time_axis = self.steps(self.kind), self._dims.index("time")
        block_steps = max(1, BLOCK_VALUES * steps // math.prod(self._array.shape))
        order = [self._dims.index(dim) for dim in self.kind.dims]
        is_reversed = self._description.approach == "last" and "velocity" in self._dims
        for start in range(0, steps, block_steps):
            values = self._array.read(time_axis, start, start + block_steps).transpose(order)
            yield values[:, ::-1] if is_reversed else values


class SiblingSource(Source):
    """A take saved as one file for each kind of map."""

    def __init__(self, name: str, parts: Sequence[StoredSource]) -> None:
        self.name, self.files = name, tuple(file for part in parts for file in part.files)
        summed = {kind: part for part in parts for kind in part.kinds}
        self._parts: Mapping[Kind, StoredSource] = summed | {part.kind: part for part in parts}
        self.kinds = tuple(self._parts)

    @property
    def settings(self) -> str:
        return repr([part.settings for part in self._parts.values()])

    def axes(self, kind: Kind) -> Axes:
        self.require([kind])
        return self._parts[kind].axes(kind)

    def steps(self, kind: Kind) -> int:
        self.require([kind])
        return self._parts[kind].steps(kind)

    def blocks(self, kinds: Sequence[Kind]) -> Iterator[Maps]:
        self.require(kinds)
        streams = {kind: self._parts[kind].blocks([kind]) for kind in kinds}
        done = dict.fromkeys(kinds, 0)
        # Reading whichever kind lags keeps them level, so nobody downstream buffers a whole map.
        while streams:
            kind = min(streams, key=lambda k: done[k] / self.steps(k))
            block = next(streams[kind], None)
            if block is None:
                del streams[kind]
                continue
            yield {k: self._no_steps(k, done[k]) for k in kinds} | block
            done[kind] += len(block[kind].power_db)

    def _no_steps(self, kind: Kind, first_step: int) -> Map:
        axes = self.axes(kind)
        shape = [bins for bins in (axes.velocity_bins, axes.range_bins) if bins]
        return Map(np.empty((0, *shape), np.float32), axes, first_step)


def _as_one_step(array: StoredArray) -> StoredArray:
    return StoredArray((1, *array.shape), array.dtype, lambda index: array.take(())[None][index])


class _Sums:
    """Range-Doppler maps summed over one axis, without the clutter that would drown the sum."""

    def __init__(self, step_s: float | None, kinds: Sequence[Kind], keep_static: bool) -> None:
        self._kinds, self._keep_static = kinds, keep_static
        self._floor, self._background = NoiseFloor(step_s), StaticBackground(step_s)

    def push(self, power_db: Floats) -> dict[Kind, Floats]:
        magnitude = to_magnitude(power_db)
        if not self._keep_static:
            floor = self._floor.push(magnitude)[:, None, None]
            magnitude = np.maximum(self._background.remove(magnitude), floor)
        power = np.square(magnitude)
        return {kind: 10 * np.log10(power.sum(axis=_SUMMED_AXIS[kind])) for kind in self._kinds}
