"""The one table of readers, which says what kind of take a file holds, and opens it."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from radarmotion._runtime.arrays import StoredArray
from radarmotion.capture import glasgow
from radarmotion.capture.opening import ARRAY_SUFFIXES, STREAM_SUFFIXES
from radarmotion.capture.recording import Recording
from radarmotion.core.errors import DataError
from radarmotion.core.maps import Map
from radarmotion.dsp.scene import Scene
from radarmotion.sources import (
    acconeer,
    iq_series,
    map_files,
    pictures,
    point_files,
    recordings,
    signal_tables,
)
from radarmotion.sources.axes_file import AxesDescription, find_description
from radarmotion.sources.source import Source
from radarmotion.sources.stored import stored_source


class Reader(NamedTuple):
    """One kind of file. Its functions are given the path and the user's config."""

    holds: str
    suffixes: tuple[str, ...]
    open: Callable[[Path, Any, Scene], Source]
    accepts: Callable[[Path, Any], bool] = lambda path, config: True
    """For suffixes that other kinds of file have too."""
    is_take: Callable[[Path, Any], bool] = lambda path, config: True
    """Whether a file that lies in a class folder is a take, or just has such a suffix."""


def _is_glasgow(path: Path, config: Any) -> bool:
    return glasgow.is_glasgow_text(path)


_RAW = Reader("recording", STREAM_SUFFIXES, recordings.open_raw)
_POINTS = Reader(
    point_files.HOLDS,
    point_files.SUFFIXES,
    point_files.open_points,
    point_files.is_point_file,
    point_files.is_point_file,
)
READERS = (
    _POINTS,
    _RAW,
    Reader("recording", (glasgow.SUFFIX, ".txt"), recordings.open_raw, _is_glasgow, _is_glasgow),
    Reader("map", (".nc",), map_files.open_map),
    Reader("pulsed radar's file", acconeer.SUFFIXES, acconeer.refuse, acconeer.is_acconeer),
    Reader("recording", ARRAY_SUFFIXES, recordings.open_raw, recordings.is_raw_file),
    Reader("map", ARRAY_SUFFIXES, map_files.open_map),
    Reader("map", pictures.SUFFIXES, pictures.open_picture),
    Reader("I/Q series", (".wav",), iq_series.open_wav, is_take=iq_series.is_described),
    Reader(
        "table of numbers",
        signal_tables.SUFFIXES,
        signal_tables.open_table,
        signal_tables.is_signal_table,
        signal_tables.is_listed,
    ),
)
"""The first that accepts a file reads it."""
_PLAIN = Scene()
_LAST_READERS = {suffix: reader for reader in READERS for suffix in reader.suffixes}
SUFFIXES = tuple(s for reader in READERS for s in reader.suffixes if _LAST_READERS[s] is reader)
"""Rawest first: of files with one name, the earliest is the take."""


def is_take(path: Path, config: Any = None) -> bool:
    """Whether a file in a data set's folder is one of its takes. Most need not be opened."""
    if (reader := _LAST_READERS.get(path.suffix.lower())) is None or not path.is_file():
        return False
    return reader.is_take(path, config) or _POINTS.accepts(path, config)


def reader_for(path: Path, config: Any = None) -> Reader | None:
    """The reader of a file, or of a folder that is one take. None for anything else."""
    if path.is_dir():
        has_samples = recordings.is_raw_file(path, config)
        return _RAW if has_samples else _POINTS if _POINTS.accepts(path, config) else None
    suffix = path.suffix.lower()
    return next((r for r in READERS if suffix in r.suffixes and r.accepts(path, config)), None)


def is_raw(source: Any, config: Any = None) -> bool:
    """Whether a source holds raw samples, from which maps are yet to be made."""
    if isinstance(source, str | os.PathLike):
        return (reader_for(Path(source), config) or _RAW).holds == "recording"
    return isinstance(source, Recording)


def open_source(
    source: Any, config: Any = None, scene: Scene | None = None, kept: Scene | None = None
) -> Source:
    """Open a path, a `Recording`, a `Map`, an xarray DataArray or a NumPy array.

    `config` and `scene` are for points and raw recordings, which are checked as they are opened.
    `kept` is a model's own scene, of which what cannot apply to this source is passed over.
    """
    scene, kept = scene or _PLAIN, kept or _PLAIN
    if isinstance(source, Source):
        return source
    if isinstance(source, str | os.PathLike):
        path = source if isinstance(source, Path) else Path(source)  # Copying one is slow.
        if not path.exists():
            raise DataError(f"There is no file {path}. Check the path.")
        # Streams of raw samples are saved under any name.
        reader = reader_for(path, config) or _RAW
        if reader.holds in (_RAW.holds, _POINTS.holds):
            stated = find_description(path)
            scene = scene.over(Scene(height_m=stated.height_m, tilt_deg=stated.tilt_deg))
        scene = scene if kept == _PLAIN else scene.over(_applicable(kept, reader.holds))
        return reader.open(path, config, scene)
    if isinstance(source, Recording):
        return recordings.raw_source(source, scene.over(kept))
    scene = scene.over(_applicable(kept, "map"))
    if isinstance(source, Map):
        values, description = source.power_db, AxesDescription.of(source.axes)
    elif isinstance(source, np.ndarray) and source.dtype.kind in "biufc":
        if iq_series.find_series({"": StoredArray.of(source)}, may_be_real=True):
            raise DataError(
                "The array is an I/Q series. Save it as .npy, with its sample_rate_hz and "
                "carrier_hz in an axes.json beside it, and give that path."
            )
        values, description = source, AxesDescription()
    elif hasattr(source, "coords"):
        values, description = map_files.from_labelled(source)
    else:
        raise DataError(
            f"Expected a path, a recording or an array of numbers, but found a "
            f"{type(source).__name__}."
        )
    return stored_source("the array", StoredArray.of(values), description, scene)


def _applicable(kept: Scene, holds: str) -> Scene:
    if holds == _POINTS.holds:
        return replace(kept, empty_room=None)
    return kept if holds == _RAW.holds else Scene(kept.keep_static)
