"""Finding the map in an array file, and the axes that came with it."""

import heapq
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.arrays import StoredArray, find_arrays, reading
from radarmotion._runtime.file_kinds import NPY_TRAILER
from radarmotion.core.errors import DataError, suggest
from radarmotion.core.maps import Kind, Maps
from radarmotion.dsp.scene import Scene
from radarmotion.sources.axes_file import DIM_NAMES, AxesDescription, find_description, parse_dims
from radarmotion.sources.iq_series import array_series, find_series
from radarmotion.sources.source import Source
from radarmotion.sources.stored import stored_source

VARIABLE = "power_db"
COORDINATES = {"time": "time_s", "velocity": "velocity_m_s", "range": "range_m"}
"""The names of physical axes. A relative axis has the bare name."""


def open_map(path: Path, config: object, scene: Scene) -> Source:
    """The map in an array file. All the files `STEM.KIND.nc` of one take are one source."""
    stem, _, ending = path.stem.rpartition(".")
    if path.suffix != ".nc" or ending not in list(Kind):
        return _open_file(path, scene)
    files = tuple(file for k in Kind if (file := path.with_name(f"{stem}.{k}.nc")).is_file())
    parts = [_open_file(file, scene) for file in files]
    # A kind that has its own file is not summed from another.
    part_for = {k: part for part in parts for k in part.kinds} | {p.kinds[0]: p for p in parts}
    steps = {kind: part.steps(kind) for kind, part in part_for.items()}

    def read(kinds: Sequence[Kind]) -> Iterator[Maps]:
        # Reading whichever kind lags keeps them level, so nobody downstream buffers a whole map.
        streams = (part_for[kind].blocks([kind]) for kind in kinds)
        yield from heapq.merge(*streams, key=lambda b: min(b[k].first_step / steps[k] for k in b))

    axes = {kind: part.axes(kind) for kind, part in part_for.items()}
    return Source(str(path), axes, steps, read, files, repr([part.settings for part in parts]))


def _open_file(path: Path, scene: Scene) -> Source:
    """Axes stored in the file itself win over an `axes.json`."""
    found = find_arrays(path, DataError)
    description = _npy_description(path) if path.suffix.lower() == ".npy" else None
    description = description or find_description(path)
    wanted = description.variable
    chosen = {wanted: found[wanted]} if wanted in found and wanted else found
    is_ours = description.is_embedded or VARIABLE in found
    if not is_ours and (series := find_series(chosen, not description.dims)):
        return array_series(path, series, description, scene)
    name = _choose(found, description.variable, path)
    if path.suffix.lower() == ".nc":
        description = _netcdf_description(path, name, found) or description
    return stored_source(path, found[name], description, scene)


def from_labelled(array: Any) -> tuple[NDArray[Any], AxesDescription]:
    """The values and axes of an xarray DataArray."""
    names = [str(dim) for dim in array.dims]
    coordinates = {name: array[name].to_numpy() for name in names if name in array.coords}
    stated = _stated(array.attrs, array.name, "the array")
    return array.to_numpy(), _describe(names, coordinates, stated, "the array")


def _choose(found: Mapping[str, StoredArray], wanted: str | None, path: Path) -> str:
    maps = [name for name, a in found.items() if sum(length != 1 for length in a.shape) >= 2]
    if wanted and path.suffix.lower() != ".npy":
        if wanted not in found:
            raise DataError(f"{path} has no array {wanted!r}. {suggest(wanted, found)}")
        return wanted
    if VARIABLE in found:
        return VARIABLE
    if len(maps) == 1 or len(found) == 1:
        return (maps or list(found))[0]
    if not maps:
        raise DataError(f"Expected an array of numbers with 2 or 3 axes in {path}, but found none.")
    raise DataError(
        f'{path} holds several maps. Name one as "variable" in an axes.json beside it. '
        f"{suggest('', maps)}"
    )


def _npy_description(path: Path) -> AxesDescription | None:
    with reading(path, DataError), path.open("rb", buffering=0) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1024, 0))
        _, marker, text = file.read().rpartition(NPY_TRAILER)
        return (
            replace(AxesDescription.parse(text.decode(), path), is_embedded=True)
            if marker
            else None
        )


def _netcdf_description(
    path: Path, variable: str, found: Mapping[str, StoredArray]
) -> AxesDescription | None:
    import h5py

    with reading(path, DataError), h5py.File(path, "r") as file:
        names = [dim[0].name.rpartition("/")[2] if len(dim) else "" for dim in file[variable].dims]
        attributes = dict(file[variable].attrs)
    stated = _stated(attributes, variable, path)  # A newer version may name other axes.
    if not set(names) <= {word for words in DIM_NAMES.values() for word in words}:
        return None
    # Time can be long, and its first few thousand steps give its scale.
    coordinates = {name: found[name].read(0, 0, 8192) for name in names if name in found}
    return _describe(names, coordinates, stated, str(path))


def _stated(attributes: Mapping[str, Any], variable: object, source: object) -> AxesDescription:
    is_db = variable == VARIABLE or str(attributes.get("units", "")).lower() == "db"
    description = AxesDescription.parse(str(attributes.get("axes", "{}")), source)
    return replace(description, scale="db" if is_db else None)


def _describe(
    names: Sequence[str],
    coordinates: Mapping[str, NDArray[Any]],
    stated: AxesDescription,
    source: str,
) -> AxesDescription:
    steps = {
        name: _even_step(values, name, source)
        for name, values in coordinates.items()
        if name in COORDINATES.values() and len(values) > 1
    }
    # Attributes outlive a slice or a stride, so they count only where coordinates cannot tell.
    description = replace(
        stated,
        is_embedded=True,
        dims=parse_dims(names, source),
        time_step_s=steps.get("time_s", stated.time_step_s),
    )
    if step_m := steps.get("range_m"):
        first_m = float(coordinates["range_m"][0])
        description = replace(description, range_step_m=step_m, first_range_m=first_m)
    if step_m_s := steps.get("velocity_m_s"):
        description = replace(
            description,
            velocity_step_m_s=abs(step_m_s),
            zero_velocity_index=round(-float(coordinates["velocity_m_s"][0]) / step_m_s, 4),
            approach="first" if step_m_s > 0 else "last",
        )
    return description


def _even_step(values: NDArray[Any], name: str, source: str) -> float:
    values = values.astype(np.float64)
    step = (values[-1] - values[0]) / (len(values) - 1)
    is_even = np.all(np.abs(np.diff(values) - step) <= abs(step) / 4)
    if not is_even or not (step > 0 or (step < 0 and name == "velocity_m_s")):
        raise DataError(
            f"Expected {name} to rise in even steps in {source}, but it does not. "
            "Interpolate the map onto an even axis first."
        )
    return float(f"{step:.12g}")
