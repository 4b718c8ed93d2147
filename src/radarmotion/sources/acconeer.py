"""The files of Acconeer's pulsed radars, which are recognised so that they can be refused."""

import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from radarmotion.core.errors import DataError

SUFFIXES = (".h5", ".hdf5", ".npz")
_A111_KEY, _A121_KEYS = "sensor_config_dump", ("session/group_0", "sessions/session_0/group_0")


def is_acconeer(path: Path, config: object) -> bool:
    with suppress(Exception):  # The reader of arrays reports a damaged file.
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                return f"{_A111_KEY}.npy" in archive.namelist()
        import h5py

        with h5py.File(path, "r") as file:
            return any(key in file for key in (_A111_KEY, *_A121_KEYS))
    return False


def refuse(path: Path, config: object, scene: object) -> NoReturn:
    raise DataError(
        f"{path} is a recording of an Acconeer pulsed radar, whose sweeps are not FMCW chirps. "
        "Load it with Acconeer's Exploration Tool, and save a spectrogram as an array, or one "
        "distance's I/Q series."
    )
