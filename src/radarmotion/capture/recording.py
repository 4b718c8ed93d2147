"""A recording: frames that are read only when they are asked for."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from radarmotion._runtime.arrays import StoredArray
from radarmotion._runtime.files import PathLike
from radarmotion.capture.byte_ranges import ByteRange
from radarmotion.capture.config import ConfigLike, RadarConfig, config_for
from radarmotion.capture.summary import recording_rows
from radarmotion.core.errors import Problem, RadarMotionError, RecordingError
from radarmotion.core.frames import Frames
from radarmotion.core.notebook import html_table
from radarmotion.waveform import Waveform

log = logging.getLogger(__name__)

BLOCK_BYTES = 4 << 20
STREAM_SUFFIXES = (".bin", ".raw")
ARRAY_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf")


class Recording:
    """Raw frames of one waveform, read only as they are asked for. Make one with `rm.open`.

    A subclass gives `config`, `frames` and `name`, and `read`.
    """

    path: Path | None = None
    files: tuple[Path, ...] = ()
    """Every file that holds its samples."""
    problems: tuple[Problem, ...] = ()
    """What opening it showed, before any sample was looked at."""
    known_lost: tuple[ByteRange, ...] = ()
    """The lost bytes that a take's JSON lists."""

    def __init__(self, config: RadarConfig, frames: int, name: str) -> None:
        self.config = config
        self.frames = frames
        self.name = name

    @staticmethod
    def from_cube(array: ArrayLike, waveform: Waveform, name: str = "array") -> "Recording":
        """Samples in memory, as (frame, loop, slot, rx, sample)."""
        from radarmotion.capture.cubes import CubeRecording

        stored = StoredArray.of(np.asarray(array))
        return CubeRecording(stored, RadarConfig.for_waveform(waveform), name)

    @property
    def waveform(self) -> Waveform:
        return self.config.waveform

    @property
    def duration_s(self) -> float:
        return self.frames * self.waveform.frame_period_s

    def read(self, start: int, stop: int) -> Frames:
        """The frames from `start` up to `stop`, both within the recording."""
        raise NotImplementedError

    def blocks(
        self, frames_per_block: int | None = None, start: int = 0, stop: int | None = None
    ) -> Iterator[Frames]:
        """The frames in order, a few megabytes at a time unless told otherwise."""
        step = frames_per_block or max(1, BLOCK_BYTES // self.config.frame_bytes)
        start, stop, _ = slice(start, stop).indices(self.frames)
        lost_chirps = 0
        for first in range(start, stop, step):
            block = self.read(first, min(first + step, stop))
            lost_chirps += 0 if block.lost is None else int(block.lost.sum())
            yield block
        if lost_chirps:
            log.warning("%s: %d chirps had lost bytes, and were left out.", self.name, lost_chirps)

    def __repr__(self) -> str:
        return f"<Recording {self.name}: {self.frames} frames, {self.duration_s:.4g} s>"

    def _repr_html_(self) -> str:
        problems = (("problem", str(problem)) for problem in self.problems)
        return html_table(self.name, (), [*recording_rows(self), *problems])


def open_recording(path: PathLike, config: ConfigLike = None) -> Recording:
    """Open a stream of words, a raw cube or an Infineon folder, without judging its samples."""
    from radarmotion.capture.streams import open_stream

    given = Path(path)
    path = _samples_file(given)
    if not path.exists():
        raise RecordingError(f"There is no file {path}. Check the path.")
    if not path.is_file():
        raise RecordingError(
            f"Expected a file, but {path} is a folder. Name the files in it, as in {path / '*'}. "
            "Of folders, only an Infineon recording (with RadarIfxAvian_00/radar.npy) is one take."
        )
    if path.suffix.lower() in (".onnx", ".safetensors"):
        raise RecordingError(
            f"Expected a recording, but {path} is a model. Name the model first, then the take."
        )
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        return open_stream(path, config)
    from radarmotion.capture.cubes import open_cube

    recording = open_cube(path, config_for(path, config))
    recording.name = given.name or recording.name
    return recording


def is_recording(path: PathLike, config: ConfigLike = None) -> bool:
    """Whether `path` holds raw samples. An array does if it has the shape that a config gives."""
    path = Path(path)
    if path.is_dir():
        return bool(_infineon_arrays(path))
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        return path.suffix.lower() in STREAM_SUFFIXES
    from radarmotion.capture.cubes import holds_samples

    try:
        found = config_for(path, config, quietly=True)
    except (RadarMotionError, OSError):
        found = None
    return holds_samples(path, found)


def _samples_file(path: Path) -> Path:
    """The array inside an Infineon recording, or else `path` itself."""
    if not path.is_dir():
        return path
    arrays = _infineon_arrays(path)
    if len(arrays) > 1:
        raise RecordingError(
            f"{path} holds the recordings of {len(arrays)} radars. Name one, such as "
            f"{min(arrays).parent}."
        )
    return arrays[0] if arrays else path


def _infineon_arrays(folder: Path) -> list[Path]:
    arrays = [*folder.glob("radar.npy"), *folder.glob("RadarIfx*/radar.npy")]
    return [array for array in arrays if array.with_name("config.json").exists()]
