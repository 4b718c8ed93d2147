"""Telling which kind of recording a path holds, and opening it."""

from pathlib import Path

from radarmotion._runtime.files import PathLike
from radarmotion.capture import glasgow
from radarmotion.capture.config import ConfigLike, config_for
from radarmotion.capture.cubes import holds_samples, open_cube
from radarmotion.capture.recording import Recording
from radarmotion.capture.streams import open_stream
from radarmotion.core.errors import RadarMotionError, RecordingError

STREAM_SUFFIXES = (".bin", ".raw")
ARRAY_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf")


def open_recording(path: PathLike, config: ConfigLike = None) -> Recording:
    """Open a stream of words, a cube, text or an Infineon folder, without judging its samples."""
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
        opener = glasgow.open_glasgow_text if glasgow.is_glasgow_text(path) else open_stream
        return opener(path, config)
    recording = open_cube(path, config_for(path, config))
    recording.name = given.name or recording.name
    return recording


def is_recording(path: PathLike, config: ConfigLike = None) -> bool:
    """Whether `path` holds raw samples. An array does if it has the shape that a config gives."""
    path = Path(path)
    if path.is_dir():
        return bool(_infineon_arrays(path))
    if path.suffix.lower() == glasgow.SUFFIX:
        return glasgow.is_glasgow_text(path)
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        return path.suffix.lower() in STREAM_SUFFIXES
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
