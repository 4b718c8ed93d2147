"""Files of points, and the heat maps among them, as sources of maps."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from radarmotion.capture.config import ConfigLike, config_for
from radarmotion.capture.points import headings, parts, table
from radarmotion.capture.points.board import open_board_files
from radarmotion.capture.points.file import PointFile
from radarmotion.core.errors import DataError, Problem
from radarmotion.core.maps import Axes, Floats, Kind, Map, Maps
from radarmotion.core.tracks import Tracked
from radarmotion.dsp.framing import noise_floor
from radarmotion.dsp.levels import Background
from radarmotion.dsp.point_maps import POINT_KINDS, PointStream, point_axes
from radarmotion.dsp.scene import Scene
from radarmotion.dsp.tracking.stream import PointTracks
from radarmotion.sources.axes_file import AxesDescription, find_description
from radarmotion.sources.source import Source
from radarmotion.sources.stored import SUMMED_DIM, sums

log = logging.getLogger(__name__)

HOLDS = "point cloud"
SUFFIXES = (*parts.SUFFIXES, *headings.SUFFIXES)

_DB_PER_UNIT = {"db": 1.0, "power": headings.LINEAR, "magnitude": headings.LINEAR}


def is_point_file(path: Path, config: object = None) -> bool:
    """Whether a file holds points, or a folder holds the parts of one recording of them."""
    try:
        if path.is_dir():
            return bool(parts.parts_in(path))
        return table.is_table(path) or parts.holds_packets(path)
    except OSError:
        return False


def open_point_file(path: Path, config: ConfigLike = None) -> PointFile:
    """With the frame period from `axes.json`, where neither the file nor a config has one."""
    files = parts.parts_in(path) if path.is_dir() else (path,)
    stated = find_description(files[0])
    if table.is_table(files[0]):
        take = table.open_table(path, stated.db_per_unit or _DB_PER_UNIT.get(stated.scale or ""))
    else:
        take = open_board_files(path, files, config, stated.velocity_step_m_s)
    period_s = stated.time_step_s or (stated.duration_s and stated.duration_s / take.steps)
    if not (take.frame_period_s or period_s) and config is not None:
        period_s = config_for(path, config).waveform.frame_period_s
    return replace(take, frame_period_s=take.frame_period_s or period_s)


def open_points(path: Path, config: ConfigLike, scene: Scene) -> Source:
    if scene.empty_room:
        raise DataError(
            f"An empty room is applied to raw samples, but {path} holds points. Leave out "
            "`empty_room=`, and keep what moves by itself out with `zone_m=`."
        )
    take = open_point_file(path, config)
    _warn_once(path, take.problems)
    axes, scene = (
        offered_axes(take),
        scene.over(Scene(height_m=take.height_m, tilt_deg=take.tilt_deg)),
    )
    scene = scene.mounted(take.waveform) if take.waveform else scene

    def are_from_points(kinds: Sequence[Kind]) -> bool:
        for problem in take.problems:
            if problem.spoils_results:
                raise DataError(f"{path}: {problem}")
        return Kind.POINTS in axes and Kind.RANGE_DOPPLER not in kinds

    def read(kinds: Sequence[Kind]) -> Iterator[Maps]:
        if are_from_points(kinds):
            return map(PointStream(take.frame_period_s, kinds, scene).push, take.read())
        return _with_heat_maps(take, {kind: axes[kind] for kind in kinds}, scene)

    def read_tracks(kinds: Sequence[Kind]) -> Iterator[Tracked]:
        if are_from_points(kinds) and take.frame_period_s:
            return PointTracks(take.frame_period_s, kinds, scene).push_all(take.read())
        return map(Tracked.alone, read(kinds))

    def digest() -> str:
        """Of places and speeds alone, since strengths may be saved in other units."""
        hashed = hashlib.sha256()
        if take.read_heat_maps and not take.points:
            for _, power_db in take.read_heat_maps():
                hashed.update(power_db.tobytes())
        for block in take.read():
            hashed.update((block.values[:, :-1] + 0).tobytes())  # Adding turns -0 into 0.
        return hashed.hexdigest()

    layout = {"scale": json.dumps(take.guessed_scale)} if take.guessed_scale else {}
    return Source(
        str(path),
        axes,
        dict.fromkeys(axes, take.steps),
        read,
        files=take.files,
        settings=repr((take.frame_period_s, take.waveform, find_description(take.files[0]), scene)),
        layout=layout,
        assumed=frozenset(layout),
        assumed_scale=take.guessed_scale,
        digest=digest,
        points=take.read if Kind.POINTS in axes else None,
        scene=scene,
        read_tracks=read_tracks,
        problems=take.problems,
    )


@lru_cache(maxsize=4096)
def _warn_once(path: Path, problems: tuple[Problem, ...]) -> None:
    """A data set opens each take several times."""
    for problem in problems:
        if not problem.spoils_results:
            log.warning("%s: %s", path, problem)


def offered_axes(take: PointFile) -> dict[Kind, Axes]:
    """Heat maps give the spectrogram only where there are no points, from which `live` has it."""
    axes = {kind: point_axes(kind, take.frame_period_s) for kind in POINT_KINDS}
    if not take.heat_axes:
        return axes
    own = replace(take.heat_axes, time_step_s=take.frame_period_s)
    if take.points:
        return axes | {own.kind: own}
    sizes = {"time": take.steps, "velocity": own.velocity_bins, "range": own.range_bins}
    described = AxesDescription.of(own)
    summed = {k: described.axes({dim: sizes[dim] for dim in k.dims}, "") for k in SUMMED_DIM}
    return {own.kind: own} | summed


def _with_heat_maps(take: PointFile, axes: dict[Kind, Axes], scene: Scene) -> Iterator[Maps]:
    assert take.read_heat_maps and take.heat_axes
    others = [kind for kind in axes if kind is not Kind.RANGE_DOPPLER]
    stream = PointStream(take.frame_period_s, others if take.points else (), scene)
    background = None if scene.keep_static else Background(take.frame_period_s, is_quick=True)
    for points, power_db in take.read_heat_maps():
        _level_outside(power_db, take.heat_axes, scene)
        found = {Kind.RANGE_DOPPLER: power_db}
        found |= {} if take.points else sums(power_db, others, background)
        heat_maps = {k: Map(found[k], axes[k], points.first_frame) for k in axes.keys() & found}
        yield stream.push(points) | heat_maps


def _level_outside(power_db: Floats, axes: Axes, scene: Scene) -> None:
    if scene.zone_m and axes.range_step_m:
        range_m = np.arange(axes.range_bins) * axes.range_step_m
        is_outside = (range_m < scene.zone_m[0]) | (range_m > scene.zone_m[1])
        noise_db = noise_floor(power_db.reshape(len(power_db), -1))[:, None, None]
        np.minimum(power_db, noise_db, out=power_db, where=is_outside)
