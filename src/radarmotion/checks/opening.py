"""Opening a recording as every command does."""

from radarmotion.capture.config import ConfigLike
from radarmotion.capture.recording import Recording, open_recording
from radarmotion.files import PathLike


def open(path: PathLike, config: ConfigLike = None) -> Recording:
    """Open a recording lazily, with the config beside it unless one is given."""
    return open_recording(path, config)
