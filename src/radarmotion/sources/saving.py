"""Writing a map to a file block by block, with its axes."""

import io
import math
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import lru_cache
from itertools import chain, islice, takewhile
from pathlib import Path
from threading import Event
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from radarmotion._runtime.file_kinds import NPY_TRAILER
from radarmotion._runtime.files import PathLike, atomic_output
from radarmotion.core.errors import DataError
from radarmotion.core.maps import BLOCK_VALUES, Axes, Floats, Map
from radarmotion.sources.axes_file import AxesDescription
from radarmotion.sources.map_files import COORDINATES, VARIABLE

CHUNK_VALUES = 1 << 15
_ATTRIBUTES = {
    "time": {"long_name": "time", "units": "s"},
    "velocity": {"long_name": "velocity (positive is away)", "units": "m/s"},
    "range": {"long_name": "range", "units": "m"},
}


def write_map(path: PathLike, blocks: Iterable[Map], force: bool = False) -> None:
    """Write consecutive blocks to .nc or .npy, time first, in memory that does not grow."""
    write = {".nc": _write_netcdf, ".npy": _write_npy}.get(Path(path).suffix.lower())
    if write is None:
        raise DataError(f"Expected a name that ends in .nc or .npy, but found {path}.")
    with atomic_output(path, force) as scratch:
        filled = (block for block in blocks if len(block.power_db))
        first = next(filled, None)
        if first is None:
            raise DataError(f"There is nothing to write to {path}: the map has no steps.")
        write(scratch, first, (block.power_db for block in chain([first], filled)))


def coordinate(
    axes: Axes, dim: str, indices: ArrayLike
) -> tuple[str, NDArray[np.float64], dict[str, str]]:
    """An axis's name, values and attributes. A relative axis has the bare name, and counts bins."""
    step, zero, first = {
        "time": (axes.time_step_s, 0.0, 0.0),
        "velocity": (axes.velocity_step_m_s, axes.zero_velocity_index, 0.0),
        "range": (axes.range_step_m, 0.0, axes.first_range_m),
    }[dim]
    bins = np.subtract(indices, zero, dtype=np.float64)
    if step is None:
        return dim, bins, _ATTRIBUTES[dim] | {"units": "bins"}
    return COORDINATES[dim], first + bins * step, _ATTRIBUTES[dim]


def _write_npy(path: Path, first: Map, blocks: Iterator[Floats]) -> None:
    def header(steps: int) -> bytes:
        # NumPy pads its header so that the first axis can grow without moving the values.
        shape, buffer = (steps, *first.power_db.shape[1:]), io.BytesIO()
        npy.write_array_header_1_0(buffer, {"descr": "<f4", "fortran_order": False, "shape": shape})
        return buffer.getvalue()

    with path.open("wb") as file:
        file.write(header(0))
        steps = 0
        for block in blocks:
            file.write(np.ascontiguousarray(block, "<f4").data)
            steps += len(block)
        file.write(NPY_TRAILER + AxesDescription.of(first.axes).to_json().encode())
        file.seek(0)
        file.write(header(steps))


class _NeverFailingFile(io.FileIO):
    """Keeps a failure to write for later. HDF5 cannot close a file after one, and then crashes."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        except OSError as failure:
            self.failure = failure.with_traceback(None)
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as failure:
            self.failure = self.failure or failure
            return 0


def _write_netcdf(path: Path, first: Map, blocks: Iterator[Floats]) -> None:
    image = io.BytesIO(_empty_netcdf(first.axes, first.power_db.shape[1:]))
    opening = list(islice(blocks, 2))
    if len(opening) == 1 and opening[0].size <= BLOCK_VALUES:  # Memory needs no guard.
        _append_steps(image, first, opening)
        path.write_bytes(image.getbuffer())
        return
    path.write_bytes(image.getbuffer())
    stop = Event()
    # Ctrl-C would be a failure to write too, but Python raises it in the main thread only.
    with _NeverFailingFile(path, "r+") as raw, ThreadPoolExecutor(1) as thread:
        wanted = takewhile(lambda _: not (stop.is_set() or raw.failure), chain(opening, blocks))
        try:
            thread.submit(copy_context().run, _append_steps, raw, first, wanted).result()
        finally:
            stop.set()
    if raw.failure:
        raise raw.failure


def _append_steps(raw: IO[bytes], first: Map, blocks: Iterable[Floats]) -> None:
    import h5py

    axes = first.axes
    # Appending through h5netcdf would look up every dimension again for each block.
    with h5py.File(raw, "r+") as file:
        power, times = file[VARIABLE], file[coordinate(axes, "time", np.arange(0))[0]]
        stop = 0
        for block in blocks:
            start, stop = stop, stop + len(block)
            power.resize(stop, axis=0)
            times.resize(stop, axis=0)
            power[start:] = block
            times[start:] = coordinate(axes, "time", first.first_step + np.arange(start, stop))[1]


@lru_cache(maxsize=8)
def _empty_netcdf(axes: Axes, step_shape: tuple[int, ...]) -> bytes:
    """A file with no steps yet. Laying it out takes longer than computing a short take's map."""
    import h5netcdf

    with h5netcdf.File(image := io.BytesIO(), "w") as file:
        names = []
        for dim, size in zip(axes.kind.dims, (None, *step_shape), strict=True):
            name, values, attributes = coordinate(axes, dim, np.arange(size or 0))
            file.dimensions[name] = size
            variable = file.create_variable(name, (name,), "f8", chunks=(size or 1024,))
            variable.attrs.update(attributes)
            if size:
                variable[:] = values
            names.append(name)
        chunks = (max(1, CHUNK_VALUES // math.prod(step_shape)), *step_shape)
        file.create_variable(VARIABLE, names, "f4", chunks=chunks).attrs.update(
            long_name="power", units="dB", axes=AxesDescription.of(axes).to_json()
        )
    return image.getvalue()
