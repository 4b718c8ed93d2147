"""Arrays in .npy, .npz, .mat and HDF5 files: their shapes first, their values only on demand."""

import io
import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from radarmotion.core.errors import RadarMotionError

MAX_LOADED_BYTES = 2 << 30
"""For .npz and for .mat before version 7.3, which can only be read whole."""
MAX_ARRAYS = 1000
MAX_COMPRESSION = 2000
"""Values for each byte of the file. Deflate cannot pass 1032."""

_SMALL_BYTES = 1 << 20
"""An array up to this size is read whole sooner than it is mapped."""

Index = tuple[slice, ...]
Error = type[RadarMotionError]


@dataclass(frozen=True)
class StoredArray:
    """An array whose file is open only while a slice is read, so that memory stays flat."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    """For .mat before version 7.3, the header does not tell real from complex."""
    take: Callable[[Index], NDArray[Any]]

    @classmethod
    def of(cls, values: NDArray[Any]) -> "StoredArray":
        return cls(values.shape, values.dtype, values.__getitem__)

    def read(self, axis: int, start: int, stop: int) -> NDArray[Any]:
        return self.take((slice(None),) * axis + (slice(start, stop),))

    def squeeze(self, min_axes: int = 0) -> "StoredArray":
        """The same array without its axes of length one, the last first, down to `min_axes`."""
        spare = [axis for axis, length in enumerate(self.shape) if length == 1]
        spare = spare[::-1][: max(len(self.shape) - min_axes, 0)]
        if not spare:
            return self
        kept = [axis for axis in range(len(self.shape)) if axis not in spare]

        def take(index: Index) -> NDArray[Any]:
            slices = dict(zip(kept, index, strict=False))
            values = self.take(tuple(slices.get(a, slice(None)) for a in range(len(self.shape))))
            return values.reshape([values.shape[axis] for axis in kept])

        return StoredArray(tuple(self.shape[axis] for axis in kept), self.dtype, take)


def find_arrays(path: Path, error: Error = RadarMotionError) -> dict[str, StoredArray]:
    """The numeric arrays of a file by name, shaped as the program that saved them saw them."""
    with reading(path, error), path.open("rb") as file:
        start, size = file.read(520), file.seek(0, io.SEEK_END)
        if start.startswith(npy.MAGIC_PREFIX):
            found = _npy_arrays(path, file, size, error)
        elif start.startswith(b"PK"):
            found = _npz_arrays(path)
        elif b"\x89HDF" in (start[:4], start[512:516]):
            found = _hdf5_arrays(path, is_matlab=start.startswith(b"MATLAB"))
        elif start.startswith(b"CDF"):
            raise error(f'{path} is netCDF 3. Save it as netCDF 4, with engine="h5netcdf".')
        elif start and path.suffix.lower() == ".mat":
            found = _matlab_arrays(path)
        else:
            contents = f"begins with {start[:8]!r}" if start else "is empty"
            raise error(f"Expected a saved array in {path}, but it {contents}. Save it again.")

    def take(array: StoredArray, index: Index) -> NDArray[Any]:
        with reading(path, error):
            return array.take(index)

    for name, array in found.items():
        if math.prod(array.shape) > max(size * MAX_COMPRESSION, 1 << 24):
            raise error(
                f"{path} claims that {name!r} has the shape {array.shape}, which a file of its "
                "size cannot hold. It is damaged: copy or save it again."
            )
    return {
        name: StoredArray(array.shape, array.dtype, partial(take, array))
        for name, array in found.items()
        if array.dtype.kind in "biufc" and min(array.shape, default=0) >= 0
    }


@contextmanager
def reading(path: Path, error: Error) -> Iterator[None]:
    """Report a library's failure on a damaged file. Between them, they raise every type."""
    try:
        yield
    except RadarMotionError:
        raise
    except Exception as failure:
        reason = getattr(failure, "strerror", None) or str(failure)[:200] or type(failure).__name__
        raise error(f"Cannot read {path}: {reason}. Check the file, or save it again.") from None


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape, Fortran order and type of a .npy stream, which is left at its first value."""
    length = file.read(2 if npy.read_magic(file) == (1, 0) else 4)
    return _parse_npy_header(length, file.read(min(int.from_bytes(length, "little"), 1 << 16)))


@lru_cache(maxsize=256)
def _parse_npy_header(length: bytes, text: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    read = npy.read_array_header_1_0 if len(length) == 2 else npy.read_array_header_2_0
    return read(io.BytesIO(length + text))


def _npy_arrays(path: Path, file: IO[bytes], size: int, error: Error) -> dict[str, StoredArray]:
    file.seek(0)
    shape, is_fortran, dtype = _npy_header(file)
    if dtype.kind not in "biufc" or min(shape, default=0) < 0:
        return {}
    offset, value_bytes = file.tell(), math.prod(shape) * dtype.itemsize
    if offset + value_bytes > size:
        raise error(
            f"{path} holds {size:,} bytes, but its shape {shape} needs {offset + value_bytes:,}. "
            "It was cut short: copy or save it again."
        )
    order: Literal["F", "C"] = "F" if is_fortran else "C"
    if value_bytes <= _SMALL_BYTES:
        values = np.frombuffer(file.read(value_bytes), dtype).reshape(shape, order=order)
        return {path.stem: StoredArray(shape, dtype, lambda index: np.array(values[index]))}

    def take(index: Index) -> NDArray[Any]:
        mapped = np.memmap(path, dtype, "r", offset, shape, order)
        part = mapped[index]
        if not (part.size and part.flags.c_contiguous):
            return np.array(part)
        # One read is quicker than a page fault for every 4 KiB.
        first = offset + part.ctypes.data - mapped.ctypes.data
        return np.fromfile(path, dtype, part.size, offset=first).reshape(part.shape)

    return {path.stem: StoredArray(shape, dtype, take)}


def _npz_arrays(path: Path) -> dict[str, StoredArray]:
    def load(name: str) -> NDArray[Any]:
        with np.load(path) as archive:
            return archive[name]

    found = {}
    with zipfile.ZipFile(path) as archive:
        for member in [m for m in archive.namelist() if m.endswith(".npy")][:MAX_ARRAYS]:
            with archive.open(member) as file:
                shape, _, dtype = _npy_header(file)
            found[member[:-4]] = _loaded_once(shape, dtype, partial(load, member))
    return found


def _matlab_arrays(path: Path) -> dict[str, StoredArray]:
    from scipy.io import loadmat, whosmat

    def load(name: str) -> NDArray[Any]:
        return loadmat(path, appendmat=False, variable_names=[name])[name]

    return {
        name: _loaded_once(shape, np.dtype(kind), partial(load, name))
        for name, shape, kind in whosmat(path, appendmat=False)[:MAX_ARRAYS]
        if kind in {"double", "single"} or kind.lstrip("u").startswith("int")
    }


def _loaded_once(
    shape: tuple[int, ...], dtype: np.dtype[Any], load: Callable[[], NDArray[Any]]
) -> StoredArray:
    values = cache(load)

    def take(index: Index) -> NDArray[Any]:
        if math.prod(shape) * dtype.itemsize > MAX_LOADED_BYTES:
            raise ValueError(
                f"an array of shape {shape} is over the {MAX_LOADED_BYTES >> 30} GiB limit for its "
                "format, whereas .npy, HDF5 and MATLAB -v7.3 are streamed"
            )
        return values()[index]

    return StoredArray(shape, dtype, take)


def _hdf5_arrays(path: Path, is_matlab: bool) -> dict[str, StoredArray]:
    import h5py

    def take(name: str, dimensions: int, index: Index) -> NDArray[Any]:
        index += (slice(None),) * (dimensions - len(index))
        with h5py.File(path, "r") as file:
            # MATLAB stores its axes in reverse.
            values = file[name][index[::-1]].T if is_matlab else file[name][index]
        return values["real"] + 1j * values["imag"] if values.dtype.names else values

    def note(name: str, item: Any) -> bool | None:
        # Values kept in other files would let this one read any file on the machine.
        is_plain = isinstance(item, h5py.Dataset) and not item.external and not item.is_virtual
        if is_plain and item.shape is not None and not name.startswith("#"):
            dtype = np.dtype(np.complex64) if item.dtype.names == ("real", "imag") else item.dtype
            shape = item.shape[::-1] if is_matlab else item.shape
            found[name] = StoredArray(shape, dtype, partial(take, name, len(shape)))
        return len(found) >= MAX_ARRAYS or None

    found: dict[str, StoredArray] = {}
    with h5py.File(path, "r") as file:
        file.visititems(note)
    return found
