"""Arrays in .npy, .npz, .mat and HDF5 files, described first and read a slice at a time."""

import math
import struct
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radarmotion.capture.appearance import other_kind_of_file
from radarmotion.errors import RadarMotionError, RecordingError

MAX_LOADED_BYTES = 4 << 30
"""For arrays that can only be read whole: a compressed .npz, or a .mat before version 7.3."""

Index = tuple[slice, ...]


@dataclass(frozen=True)
class StoredArray:
    shape: tuple[int, ...]
    read: Callable[[Index], NDArray]
    is_complex: bool | None
    """None if only reading shows it."""
    is_matlab: bool = False
    words_offset: int | None = None
    """Where the values start in the file, if they lie there as plain 16-bit words."""

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        array = np.asarray(values)
        return cls(array.shape, array.__getitem__, array.dtype.kind == "c")


def list_arrays(path: Path) -> dict[str, StoredArray]:
    """The numeric arrays in a file, by name."""
    with path.open("rb") as file:
        head = file.read(520)
    with _reading(path):
        if head.startswith(b"\x93NUMPY"):
            with path.open("rb") as file:
                array = _npy(path, file, 0, path.stat().st_size)
            return {"": array} if array else {}
        if head.startswith(b"PK"):
            return _npz(path)
        if b"\x89HDF" in (head[:4], head[512:516]):
            return _hdf5(path, is_matlab=head.startswith(b"MATLAB"))
        if head.startswith(b"MATLAB"):
            return _mat(path)
    found = (other_kind_of_file(head) or "something else") if head else "an empty file"
    raise RecordingError(f"Expected a NumPy, MATLAB or HDF5 array in {path}, but found {found}.")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except RadarMotionError:
        raise
    except Exception as error:  # These libraries raise nearly every type on a damaged file.
        raise RecordingError(f"{path} is damaged ({error}). Save or copy it again.") from error


def _npy(path: Path, file: IO[bytes], start: int | None, size: int, name: str = "") -> Any:
    """The array whose .npy bytes lie in `path` from `start`, or compressed if that is None."""
    formats = np.lib.format
    is_first_version = formats.read_magic(file) == (1, 0)
    read = formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
    shape, is_fortran, dtype = read(file)
    if dtype.kind not in "iufc":
        return None
    claimed = math.prod(shape) * dtype.itemsize
    if claimed > size - file.tell() or min(shape, default=0) < 0:
        raise RecordingError(
            f"The header in {path} claims {claimed:,} bytes, but {size - file.tell():,} follow it. "
            "The file was cut short: copy it again."
        )
    if start is None:
        return StoredArray(shape, _Whole(path, name, claimed, _load_npz), dtype.kind == "c")
    offset = start + file.tell()
    reader = partial(_read_mapped, path, dtype, offset, shape, is_fortran)
    is_words = dtype.str in ("<i2", "<u2") and not is_fortran and not name
    return StoredArray(shape, reader, dtype.kind == "c", words_offset=offset if is_words else None)


def _read_mapped(
    path: Path, dtype: np.dtype, offset: int, shape: tuple[int, ...], fortran: bool, index: Index
) -> NDArray:
    # The mapping is dropped after each read, so its pages do not pile up in memory.
    with _reading(path):
        mapped = np.memmap(path, dtype, "r", offset, shape, "F" if fortran else "C")
        return np.array(mapped[index])


def _npz(path: Path) -> dict[str, StoredArray]:
    arrays = {}
    with zipfile.ZipFile(path) as archive, path.open("rb") as raw:
        for member in archive.infolist():
            if not member.filename.endswith(".npy"):
                continue
            start, name = None, member.filename.removesuffix(".npy")
            if member.compress_type == zipfile.ZIP_STORED:
                raw.seek(member.header_offset + 26)
                start = member.header_offset + 30 + sum(struct.unpack("<HH", raw.read(4)))
            with archive.open(member) as file:
                if array := _npy(path, file, start, member.file_size, name):
                    arrays[name] = array
    return arrays


def _load_npz(path: Path, name: str) -> NDArray:
    with np.load(path, allow_pickle=False) as archive:
        return archive[name]


def _mat(path: Path) -> dict[str, StoredArray]:
    from scipy.io import whosmat

    return {
        name: StoredArray(shape, _Whole(path, name, 8 * math.prod(shape), _load_mat), None, True)
        for name, shape, kind in whosmat(path)
        if kind in ("double", "single") or "int" in kind
    }


def _load_mat(path: Path, name: str) -> NDArray:
    from scipy.io import loadmat

    return loadmat(path, variable_names=[name])[name]


@dataclass
class _Whole:
    """Reads slices of an array that has to be loaded whole, the first time one is asked for."""

    path: Path
    name: str
    size: int
    load: Callable[[Path, str], NDArray]
    values: NDArray | None = None

    def __call__(self, index: Index) -> NDArray:
        if self.size > MAX_LOADED_BYTES:
            raise RecordingError(
                f"{self.path} claims {self.size:,} bytes that can only be read whole; the limit is "
                f"{MAX_LOADED_BYTES:,}. Save it as .npy, as HDF5, or from MATLAB with -v7.3."
            )
        with _reading(self.path):
            if self.values is None:
                self.values = self.load(self.path, self.name)
            return self.values[index]


def _hdf5(path: Path, is_matlab: bool) -> dict[str, StoredArray]:
    import h5py

    arrays = {}

    def note(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or not item.shape or item.external or item.is_virtual:
            return
        is_complex = item.dtype.kind == "c" or item.dtype.names == ("real", "imag")
        if is_complex or item.dtype.kind in "iuf":
            if math.prod(item.chunks or ()) * item.dtype.itemsize > MAX_LOADED_BYTES:
                raise RecordingError(f"{path} claims chunks over {MAX_LOADED_BYTES:,} bytes.")
            # MATLAB stores its axes in reverse.
            shape = item.shape[::-1] if is_matlab else item.shape
            reader = partial(_read_hdf5, path, name, is_matlab)
            arrays[name] = StoredArray(shape, reader, is_complex, is_matlab)

    with h5py.File(path, "r") as file:
        file.visititems(note)
    return arrays


def _read_hdf5(path: Path, name: str, is_matlab: bool, index: Index) -> NDArray:
    import h5py

    with _reading(path), h5py.File(path, "r") as file:
        values = file[name][index[::-1]].T if is_matlab else file[name][index]
        return values["real"] + 1j * values["imag"] if values.dtype.names else values
