"""Opening anything that holds one take: a raw recording, an array or a picture."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from radarmotion._runtime.arrays import StoredArray
from radarmotion.capture.opening import ARRAY_SUFFIXES, is_recording
from radarmotion.capture.recording import Recording
from radarmotion.core.errors import DataError
from radarmotion.core.maps import Map
from radarmotion.sources import pictures
from radarmotion.sources.axes_file import AxesDescription, find_description
from radarmotion.sources.map_files import find_map, from_labelled, sibling_files
from radarmotion.sources.source import RecordingSource, Source
from radarmotion.sources.stored import SiblingSource, StoredSource

if TYPE_CHECKING:
    from radarmotion.dsp.scene import Scene

__all__ = ["Source", "holds_maps", "open_source"]


def open_source(source: Any, config: Any = None, scene: "Scene | None" = None) -> Source:
    """Open a path, a `Recording`, a `Map`, an xarray DataArray or a NumPy array.

    `config` and `scene` are for raw recordings, which are checked as they are opened.
    """
    if isinstance(source, Source):
        return source
    if isinstance(source, str | os.PathLike):
        return _open_path(Path(source), config, scene)
    if isinstance(source, Map):
        values, description = source.power_db, AxesDescription.of(source.axes)
    elif isinstance(source, np.ndarray) and source.dtype.kind in "biufc":
        values, description = source, AxesDescription()
    elif hasattr(source, "coords"):
        values, description = from_labelled(source)
    elif isinstance(source, Recording):
        return RecordingSource(source, scene)
    else:
        raise DataError(
            f"Expected a path, a recording or an array of numbers, but found a "
            f"{type(source).__name__}."
        )
    keep_static = _keeps_static(scene, "the array")
    load = partial(StoredArray.of, values)
    return StoredSource("the array", load, description, keep_static=keep_static)


def holds_maps(path: Path, config: Any = None) -> bool:
    """Whether a file is a picture or an array of maps, rather than raw samples."""
    suffix = path.suffix.lower()
    if suffix not in ARRAY_SUFFIXES:
        return suffix in (*pictures.SUFFIXES, ".nc")
    is_described = config is None and find_description(path).dims is not None
    return is_described or not path.is_file() or not is_recording(path, config)


def _open_path(path: Path, config: Any, scene: "Scene | None") -> Source:
    if not holds_maps(path, config):
        from radarmotion.sources import recordings

        return RecordingSource(recordings.open(path, config), scene)
    if not path.is_file():
        raise DataError(f"There is no file {path}. Check the path.")
    keep_static = _keeps_static(scene, path)
    if path.suffix.lower() in pictures.SUFFIXES:
        return _open_picture(path)
    parts = [_open_array(file, keep_static) for file in sibling_files(path)]
    return SiblingSource(str(path), parts) if len(parts) > 1 else parts[0]


def _keeps_static(scene: "Scene | None", source: object) -> bool:
    """The one setting of a scene that can still be applied once maps have been made."""
    if scene and (scene.zone_m is not None or scene.empty_room is not None):
        raise DataError(
            f"A zone or an empty room is applied to raw samples, but {source} holds maps. "
            "Give the raw recording, or leave out --zone and --empty-room."
        )
    return bool(scene and scene.keep_static)


def _open_picture(path: Path) -> StoredSource:
    if drawn := pictures.drawn_map(path):
        load = partial(StoredArray.of, drawn.power_db)
        return StoredSource(str(path), load, AxesDescription.of(drawn.axes), files=(path,))
    description = find_description(path)
    load = partial(pictures.read_picture, path, description.colour_map)
    return StoredSource(str(path), load, description, files=(path,), is_picture=True)


def _open_array(path: Path, keep_static: bool) -> StoredSource:
    array, description = find_map(path)
    return StoredSource(
        str(path), lambda: array, description, files=(path,), keep_static=keep_static
    )
