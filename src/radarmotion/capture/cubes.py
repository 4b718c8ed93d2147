"""Recordings that are arrays of samples: raw cubes, and Infineon's radar.npy."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.arrays import StoredArray, find_arrays
from radarmotion.capture.byte_ranges import ByteRange
from radarmotion.capture.cube_axes import CubeAxes, fitting_axes, in_usual_order
from radarmotion.capture.layout import Layout
from radarmotion.capture.recording import Recording
from radarmotion.capture.settings import RadarConfig
from radarmotion.capture.streams import StreamRecording
from radarmotion.core.errors import RecordingError, suggest
from radarmotion.core.frames import Frames


class CubeRecording(Recording):
    """Frames along one axis of an array, whose other axes may be in any order."""

    def __init__(self, array: StoredArray, config: RadarConfig, name: str) -> None:
        self._array, self._axes = array, _choose_axes(array, config, name)
        # Lanes, headers and the like belong to a radar's wire, not to an array made from it.
        wire = config.layout
        layout = Layout(
            lanes=1,
            axes=self._axes.names,
            variable=wire.variable,
            bits=wire.bits,
            unsigned=wire.unsigned,
            q_first=wire.q_first and "iq-order" in config.ignored,
            offset_binary=wire.offset_binary and not config.takes_capture_json,
        )
        super().__init__(replace(config, layout=layout), self._axes.frames, name)
        self._word_map = self._axes.word_map(self.waveform, layout.q_first)

    def read(self, start: int, stop: int) -> Frames:
        axis = self._axes.frame_axis
        if axis is None:
            values = self._array.read(0, 0, self._array.shape[0])[None][start:stop]
        else:
            step = self._array.shape[axis] // self.frames
            values = self._array.read(axis, start * step, stop * step)
            shape = (*values.shape[:axis], stop - start, step, *values.shape[axis + 1 :])
            values = np.moveaxis(values.reshape(shape), axis, 0)
        words = self._words(values)
        lost = self._lost(words)
        if lost is not None and words.dtype == np.float32:
            words = np.nan_to_num(words, nan=0, posinf=0, neginf=0)
        return Frames(words, self._word_map, start, lost)

    def _words(self, values: NDArray) -> NDArray:
        layout, shape = self.config.layout, (len(values), self.waveform.frame_bytes // 2)
        if values.dtype.kind in "iu" and values.dtype.itemsize == 2:
            words = np.ascontiguousarray(values, values.dtype.newbyteorder("=")).view(np.int16)
            return layout.signed(words).reshape(shape)
        kind = np.complex64 if values.dtype.kind == "c" else np.float32
        with np.errstate(over="ignore", invalid="ignore"):
            floats = np.ascontiguousarray(values, kind).view(np.float32).reshape(shape)
            half = np.float32(1 << (layout.bits - 1))
            if layout.unsigned:
                return floats - (floats >= half) * (2 * half)
            return floats - half if layout.offset_binary else floats

    def _lost(self, words: NDArray) -> NDArray[np.bool_] | None:
        """Chirps that hold a value that is no number, or zeros from every receiver."""
        word_map, layout = self._word_map, self.config.layout
        zero = -(1 << (layout.bits - 1)) if layout.offset_binary else 0
        with np.errstate(over="ignore", invalid="ignore"):
            is_finite = words.dtype == np.int16 or np.isfinite(np.vdot(words, words))
        probes = words[:, word_map.chirps + word_map.real[len(word_map.real) // 2]]
        if is_finite and not (probes == zero).all(axis=3).any():
            return None
        starts = word_map.chirps[..., None]
        offsets = np.concatenate([o for o in (word_map.real, word_map.imag) if o is not None])
        chirps = words[:, starts + offsets]
        lost = (chirps == zero).all(axis=(3, 4)) | ~np.isfinite(chirps).all(axis=(3, 4))
        return lost if lost.any() else None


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
        if problem.spoils_results and problem.code != "unknown-layout":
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
    return any(_is_stream(array, config) or _fits(array, config) for array in arrays)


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


def _fits(array: StoredArray, config: RadarConfig) -> list[CubeAxes]:
    def fits(is_complex: bool) -> list[CubeAxes]:
        return fitting_axes(array.shape, config.waveform, is_complex, config.layout.axes)

    if not fits(True) and not fits(False):
        return []
    # The header of an older .mat file does not say whether its values are complex.
    return fits(np.iscomplexobj(array.take((slice(1),) * len(array.shape))))


def _choose_array(path: Path, config: RadarConfig) -> StoredArray:
    arrays, wanted = find_arrays(path, RecordingError), config.layout.variable
    if not arrays:
        raise RecordingError(f"Expected an array of numbers in {path}, but found none.")
    if wanted and path.suffix.lower() != ".npy":
        if wanted.strip("/") not in arrays:
            raise RecordingError(f"{path} has no array {wanted!r}. {suggest(wanted, arrays)}")
        return arrays[wanted.strip("/")]
    fitting = [name for name, array in arrays.items() if _fits(array, config)]
    if len(fitting) > 1:
        raise RecordingError(
            f"Several arrays in {path} could be the samples: {', '.join(fitting[:10])}. Name one "
            "as `variable` under [layout] in a radar.toml."
        )
    return arrays[fitting[0]] if fitting else max(arrays.values(), key=lambda a: math.prod(a.shape))


def _choose_axes(array: StoredArray, config: RadarConfig, name: str) -> CubeAxes:
    """The only reading that fits, or else the usual order, which MATLAB users rarely keep."""
    fits, waveform = _fits(array, config), config.waveform
    usual = [] if name.lower().endswith(".mat") else [fit for fit in fits if in_usual_order(fit)]
    if len(fits) == 1 or usual:
        return (usual or fits)[0]
    state = "State `axes` under [layout] in a radar.toml (see docs/formats.md)."
    if fits:
        readings = " or ".join(str(list(fit.names)) for fit in fits[:4])
        raise RecordingError(f"The axes of {name}, {array.shape}, could be {readings}. {state}")
    raise RecordingError(
        f"{name} holds an array of {array.dtype} with shape {array.shape}, but {config.name} "
        f"makes frames of {waveform.loops} loops, {waveform.slots} slots, {waveform.rx} receivers "
        f"and {waveform.samples} {'complex' if waveform.is_complex else 'real'} samples"
        f"{f', with the axes {list(config.layout.axes)}' if config.layout.axes else ''}. "
        f"Pass the right config with --config. {state}"
    )
