"""Recordings that are arrays of samples: raw cubes, and Infineon's radar.npy."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.arrays import StoredArray, find_arrays
from radarmotion.capture.byte_ranges import ByteRange
from radarmotion.capture.cube_axes import is_stack, readings
from radarmotion.capture.recording import CubeRecording, Recording
from radarmotion.capture.settings import IGNORABLE_FAULTS, RadarConfig
from radarmotion.capture.streams import StreamRecording
from radarmotion.core.errors import RecordingError, suggest

_NOT_OF_CUBES = {"unknown-layout", "adc-logging", *IGNORABLE_FAULTS}
"""An array has no wire layout, and what may be ignored is left to the checks."""


class _SavedWords:
    """The card's words in an array, as a stream of bytes."""

    def __init__(self, path: Path, array: StoredArray) -> None:
        self.paths: tuple[Path, ...] = (path,)
        self._array = array.squeeze()
        self._row_bytes = 2 * math.prod(self._array.shape[1:])
        self.size = 2 * math.prod(array.shape)

    def read(self, start: int, stop: int) -> tuple[NDArray[np.uint8], list[ByteRange]]:
        first_row, skipped = divmod(start, self._row_bytes)
        rows = self._array.read(0, first_row, -(-stop // self._row_bytes))
        return rows.astype("<i2").ravel().view(np.uint8)[skipped : skipped + stop - start], []


def open_cube(path: Path, config: RadarConfig) -> Recording:
    array = _choose_array(path, config)
    if _is_stream(array, config):
        return StreamRecording(_SavedWords(path, array), config, path.name)
    for problem in config.problems:
        if problem.spoils_results and problem.code not in _NOT_OF_CUBES:
            raise RecordingError(f"{config.name}: {problem}")
    recording = CubeRecording(array, config, path.name)
    recording.path, recording.files = path, (path,)
    return recording


def holds_samples(path: Path, config: RadarConfig | None) -> bool:
    """Whether an array file holds raw samples rather than a ready-made map."""
    try:
        arrays = find_arrays(path, RecordingError).values()
    except (RecordingError, OSError):
        return False
    complex_arrays = (array for array in arrays if array.dtype.kind == "c")
    if any(len(array.shape) > 2 or _holds_counts(array) for array in complex_arrays):
        return True
    if config is None:
        return False
    if config.layout.axes and config.source and config.source.stem in (path.stem, "config"):
        return True
    tests = (_is_stream, readings, is_stack)
    return any(test(array, config) for array in arrays for test in tests)


def _holds_counts(array: StoredArray) -> bool:
    """Whether a table holds whole numbers, as an ADC gives and a Fourier transform does not."""
    if len(array.shape) < 2 or min(array.shape) < 2:
        return False
    corner = array.take((slice(16), slice(16)))
    return bool(corner.any() and np.array_equal(corner, corner.round()))


def _is_stream(array: StoredArray, config: RadarConfig) -> bool:
    """Whether the array is the card's words, saved as they came: flat, or a frame a row."""
    if array.dtype.kind not in "iu" or array.dtype.itemsize != 2 or config.layout.axes:
        return False
    shape = array.squeeze().shape
    return len(shape) == 1 or shape[1:] == (config.frame_bytes // 2,)


def _choose_array(path: Path, config: RadarConfig) -> StoredArray:
    arrays, wanted = find_arrays(path, RecordingError), config.layout.variable
    if not arrays:
        raise RecordingError(f"Expected an array of numbers in {path}, but found none.")
    if wanted and path.suffix.lower() != ".npy":
        if wanted.strip("/") not in arrays:
            raise RecordingError(f"{path} has no array {wanted!r}. {suggest(wanted, arrays)}")
        return arrays[wanted.strip("/")]
    fitting = [name for name, array in arrays.items() if readings(array, config)]
    if len(fitting) > 1:
        raise RecordingError(
            f"Several arrays in {path} could be the samples: {', '.join(fitting[:10])}. Name one "
            "as `variable` under [layout] in a radar.toml."
        )
    return arrays[fitting[0]] if fitting else max(arrays.values(), key=lambda a: math.prod(a.shape))
