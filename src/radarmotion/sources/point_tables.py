"""All the points of a take as one table, which opens again as the same take."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from radarmotion.capture.points.board import NO_SPEED_SCALE
from radarmotion.core.maps import Kind
from radarmotion.core.points import FIELDS, VELOCITY
from radarmotion.dsp.point_maps import is_in_zone
from radarmotion.dsp.scene import MOUNT_LIMITS, Scene
from radarmotion.sources.readers import open_source
from radarmotion.sources.source import Source


def points(
    source: Any, config: Any = None, *, keep_static: bool = False, zone_m: Any = None
) -> pd.DataFrame:
    """A row for each detection: `frame`, `time_s`, `x_m`, `y_m`, `z_m`, `velocity_m_s`, `snr_db`.

    Places are as the radar sees them: x to its right, y ahead and z up. Positive velocity is away.

    Args:
        source: A recording, or the path of one or of a file of points.
        config: The radar's config, if it is not beside the file.
        keep_static: In raw samples, also detect things that do not move.
        zone_m: The nearest and farthest range to keep.
    """
    tables = _tables(open_source(source, config, Scene(keep_static, zone_m)))
    return pd.concat(tables, ignore_index=True).dropna(subset="x_m", ignore_index=True)


def write_points(path: Path, source: Source) -> None:
    """Write CSV, block by block."""
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, table in enumerate(_tables(source)):
            table.to_csv(file, header=not number, index=False, lineterminator="\n")


def _tables(source: Source) -> Iterator[pd.DataFrame]:
    """A first or last frame that has no points gets a blank row, to keep the take's length."""
    step_s, last = source.axes(Kind.POINTS).time_step_s, source.steps(Kind.POINTS) - 1
    assert source.points
    names = list(FIELDS)
    if NO_SPEED_SCALE in source.problems:
        names[VELOCITY] = "doppler_index"
    mount = {f"radar_{name}": getattr(source.scene, name) for name in MOUNT_LIMITS}
    for block in source.points():
        is_kept = is_in_zone(block.values, source.scene) & np.isfinite(block.values).all(axis=1)
        frames, values = block.first_frame + block.frame_of_point[is_kept], block.values[is_kept]
        for end in (0, last):
            if 0 <= end - block.first_frame < block.frames and end not in frames:
                place = frames.searchsorted(end)
                frames, values = np.insert(frames, place, end), np.insert(values, place, np.nan, 0)
        times = {"time_s": (frames * step_s).round(9)} if step_s else {}
        columns = {"frame": frames, **times, **dict(zip(names, values.T, strict=True))}
        yield pd.DataFrame(columns | {name: v for name, v in mount.items() if v})
