"""Files of points, as sources of maps."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from radarmotion.capture.points import table
from radarmotion.capture.points.file import PointFile
from radarmotion.capture.points.headings import LINEAR
from radarmotion.core.errors import DataError
from radarmotion.core.maps import Kind, Maps
from radarmotion.dsp.point_maps import POINT_KINDS, PointStream, point_axes
from radarmotion.dsp.scene import Scene
from radarmotion.sources.axes_file import find_description
from radarmotion.sources.source import Source

log = logging.getLogger(__name__)

HOLDS = "point cloud"


def is_point_file(path: Path, config: object = None) -> bool:
    try:
        return table.is_table(path)
    except OSError:
        return False


def open_point_file(path: Path, config: object = None) -> PointFile:
    """With the frame period from `axes.json`, if the file has none."""
    stated = find_description(path)
    units = {"db": 1.0, "power": LINEAR, "magnitude": LINEAR}
    take = table.open_table(path, stated.db_per_unit or units.get(stated.scale or ""))
    period_s = stated.time_step_s or (stated.duration_s and stated.duration_s / take.steps)
    return replace(take, frame_period_s=take.frame_period_s or period_s)


def open_points(path: Path, config: object, scene: Scene) -> Source:
    if scene.empty_room:
        raise DataError(
            f"An empty room is applied to raw samples, but {path} holds points. Leave out "
            "`empty_room=`, and keep what moves by itself out with `zone_m=`."
        )
    take = open_point_file(path, config)
    for problem in take.problems:
        log.warning("%s: %s", path, problem)

    def read(kinds: Sequence[Kind]) -> Iterator[Maps]:
        return map(PointStream(take.frame_period_s, kinds, scene).push, take.read())

    def digest() -> str:
        hashed = hashlib.sha256()
        for block in take.read():
            hashed.update((block.values[:, :-1] + 0).tobytes())  # Adding turns -0 into 0.
        return hashed.hexdigest()

    layout = {"scale": json.dumps(take.guessed_scale)} if take.guessed_scale else {}
    return Source(
        str(path),
        {kind: point_axes(kind, take.frame_period_s) for kind in POINT_KINDS},
        dict.fromkeys(POINT_KINDS, take.steps),
        read,
        files=(path,),
        settings=repr((take.frame_period_s, find_description(path), scene)),
        layout=layout,
        assumed=frozenset(layout),
        assumed_scale=take.guessed_scale,
        digest=digest,
        points=take.read,
        problems=take.problems,
    )
