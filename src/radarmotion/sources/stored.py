"""Maps that were computed before they reached us, as arrays and pictures hold them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from radarmotion._runtime.arrays import StoredArray
from radarmotion.core.errors import DataError
from radarmotion.core.maps import BLOCK_VALUES, Kind, Map, Maps
from radarmotion.dsp.decibels import Decibels, guess_scale, to_magnitude
from radarmotion.dsp.levels import Background
from radarmotion.dsp.scene import Scene
from radarmotion.sources.axes_file import AxesDescription
from radarmotion.sources.source import Source

_SUMMED_DIM = {Kind.MICRO_DOPPLER: "range", Kind.RANGE_TIME: "velocity"}


def stored_source(
    origin: Path | str, array: StoredArray, description: AxesDescription, scene: Scene
) -> Source:
    """One stored map. A range-Doppler map also offers its sums over range and over velocity."""
    name = str(origin)
    if scene.zone_m is not None or scene.empty_room is not None:
        raise DataError(
            f"A zone or an empty room is applied to raw samples, but {name} holds maps. "
            "Give the raw recording, or leave out `zone_m=` and `empty_room=`."
        )
    array, description = _match_dims(array, description)
    own = description.axes(array.shape, name)
    dims = description.dims_of(array.shape, name)
    steps = array.shape[dims.index("time")]
    summed = _SUMMED_DIM if own.kind is Kind.RANGE_DOPPLER else {}
    axes = {own.kind: own} | {k: description.axes(array.shape, name, k) for k in summed}

    def stored_blocks() -> Iterator[np.ndarray]:
        """The values as stored, but with time first and velocity growing."""
        block_steps = max(1, BLOCK_VALUES * steps // math.prod(array.shape))
        is_reversed = description.approach == "last" and "velocity" in dims
        for start in range(0, steps, block_steps):
            values = array.read(dims.index("time"), start, start + block_steps)
            values = np.flip(values, dims.index("velocity")) if is_reversed else values
            yield values.transpose([dims.index(dim) for dim in own.kind.dims])

    scale = description.scale or guess_scale(next(stored_blocks()))

    def read(kinds: Sequence[Kind]) -> Iterator[Maps]:
        decibels = Decibels(scale, description.dynamic_range_db, name)
        # Clutter would drown the sums, but it cannot be told from a single frame.
        background = None if scene.keep_static or steps == 1 else Background(own.time_step_s)
        first_step = 0
        for values in stored_blocks():
            found = {own.kind: decibels.push(values)}
            if sums := [kind for kind in kinds if kind != own.kind]:
                magnitude = to_magnitude(found[own.kind])
                power = np.square(background.remove(magnitude)[0] if background else magnitude)
                for kind in sums:
                    found[kind] = 10 * np.log10(power.sum(own.kind.dims.index(summed[kind])))
            yield {kind: Map(found[kind], axes[kind], first_step) for kind in kinds}
            first_step += len(values)

    return Source(
        name,
        axes,
        dict.fromkeys(axes, steps),
        read,
        files=(origin,) if isinstance(origin, Path) else (),
        settings=repr((description, scene.keep_static)),
        assumed_scale=None if description.scale else scale,
    )


def _match_dims(
    array: StoredArray, description: AxesDescription
) -> tuple[StoredArray, AxesDescription]:
    """Drop spare axes of length one, and give a single frame its axis of time."""
    dims = description.dims
    if len(array.shape) != len(dims or ("velocity", "time")):
        array = array.squeeze()
    if not dims or "time" in dims:
        return array, description
    frame = StoredArray((1, *array.shape), array.dtype, lambda index: array.take(())[None][index])
    return frame, replace(description, dims=("time", *dims))
