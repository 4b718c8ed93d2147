"""A table with a row for each point, as a take."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.files import until_changed
from radarmotion.capture.points import clock
from radarmotion.capture.points.clock import Doubles
from radarmotion.capture.points.file import (
    DEFAULT_SNR_DB,
    PointFile,
    cartesian,
    in_blocks,
    linear_to_db,
    restart_problem,
)
from radarmotion.capture.points.headings import LINEAR, SUFFIXES, Headings, find_headings
from radarmotion.capture.points.rows import ROS_HEADINGS, Rows, is_ros_text, read_rows
from radarmotion.core.errors import DataError, Problem
from radarmotion.core.maps import Floats
from radarmotion.core.points import SNR, Points, is_possible

MAX_FRAME_POINTS = 200_000
MAX_DB = 100
"""Strengths above this are in other units."""

_COUNTER, _TIME = SNR + 1, SNR + 2
"""Two columns after those of a point."""
_CHUNKS_FOR_PERIOD = 8


@dataclass(frozen=True)
class _Layout:
    """How a table is read, by its headings and its first rows."""

    path: Path
    headings: Headings
    counter: str | None = None
    """The column that tells frames apart: their numbers, or else the points' numbers in them."""
    counts_points: bool = False
    time_unit_s: float | None = None
    """None if it has no times."""
    angle_unit: float = 1.0
    has_ros_axes: bool = False
    height_m: float | None = None
    tilt_deg: float | None = None
    frame_period_s: float | None = None
    delay: float = 0.0

    @property
    def is_numbered(self) -> bool:
        return self.counter == "frame" and not self.counts_points

    @property
    def strength(self) -> str:
        return "snr" if "snr" in self.headings.columns else "intensity"


class _PlacedRows(NamedTuple):
    """Consecutive rows, but for the garbled ones."""

    rows: Rows
    frames: Doubles
    """Of each row, counted from the table's first."""
    steps: NDArray[np.intp]
    is_point: NDArray[np.bool_]
    """The other rows only say that their frame had no points."""


def is_table(path: Path) -> bool:
    return _headings(path) is not None


def open_table(path: Path, db_per_unit: float | None = None) -> PointFile:
    """`db_per_unit` is that of its strengths, or `LINEAR`, if the user has said."""
    layout, tally = _survey(path)
    stated = layout.headings.units.get(layout.strength, db_per_unit)
    db_per_unit, guessed = _strength_unit(layout, tally) if stated is None else (stated, None)
    problems = []
    if garbled := tally["garbled"]:
        message = f"{garbled:,} garbled row(s), with impossible or unreadable values, were skipped."
        problems.append(Problem("garbled-rows", message, "If they are many, check the logger."))
    if tally["restarts"]:
        problems.append(restart_problem(tally["restarts"]))
    return PointFile(
        path=path,
        files=(path,),
        format="ROS text" if layout.headings is ROS_HEADINGS else "table",
        frames=tally["frames"],
        points=tally["points"],
        steps=tally["steps"],
        frame_period_s=layout.frame_period_s,
        read=partial(_read, layout, db_per_unit),
        problems=tuple(problems),
        guessed_scale=guessed,
        height_m=layout.height_m,
        tilt_deg=layout.tilt_deg,
    )


def _headings(path: Path) -> Headings | None:
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        return None
    return find_headings(path) or (ROS_HEADINGS if suffix == ".txt" and is_ros_text(path) else None)


@until_changed
def _survey(path: Path) -> tuple[_Layout, Counter[str]]:
    layout, tally = _find_layout(path), Counter[str]()
    for run in _runs(layout, tally):
        strengths = run.rows[run.is_point, SNR]
        tally["points"] += len(strengths)
        tally["fractions"] += int((strengths % 1 > 0).sum())
        tally["above one"] += int((strengths > 1).sum())
        tally["large"] += int((strengths > MAX_DB).sum())
        tally["frames"], tally["steps"] = int(run.frames[-1]) + 1, int(run.steps[-1]) + 1
    if tally["garbled"] > tally["points"] or not tally["frames"]:
        raise DataError(
            f"Expected rows of points in {path}, but found {tally['points']:,}, and "
            f"{tally['garbled']:,} that are cut, unreadable or impossible. Give each point a row, "
            "in metres and m/s, or name the unit in its heading, as in x_cm."
        )
    if tally["restarts"] > max(20, tally["points"] / 20):
        raise DataError(f"The rows of {path} are out of order. Sort them by frame.")
    return layout, tally


def _strength_unit(layout: _Layout, tally: Counter[str]) -> tuple[float | None, str | None]:
    """The decibels in one unit, or None if they tell nothing; and the scale, if it is a guess.

    TI's demos send whole numbers: an SNR in 0.1 dB, or before SDK 3 a linear peak. Its tracker's
    SNR is linear, and has fractions.
    """
    few = min(tally["points"] / 2, max(2, tally["points"] / 1000))  # These may be garbled.
    if tally["above one"] <= few:
        return None, None
    if tally["fractions"] <= few:
        return LINEAR if layout.strength != "snr" else 0.1 if tally["large"] > few else 1.0, None
    return (LINEAR, "power") if tally["large"] > few else (1.0, "db")


def _find_layout(path: Path) -> _Layout:
    if (headings := _headings(path)) is None:
        raise DataError(f"Expected a table of points in {path}, but its header has changed.")
    rows = next(read_rows(path, headings), np.empty((0, len(headings.columns))))
    sample = dict(zip(headings.columns, rows.T, strict=True))
    # A column that holds words, as ROS's frame_id does, is not the one that its name suggests.
    unusable = {r for r in sample if 2 * np.isfinite(sample[r]).sum() < len(rows)}
    unusable &= {
        "frame",
        "time",
        "index",
        "z",
        "elevation",
        "snr",
        "intensity",
        "height",
        "tilt",
        "ros",
    }
    columns = {role: n for role, n in headings.columns.items() if role not in unusable}
    if not columns.keys() & {"frame", "time"}:
        columns, unusable = dict(headings.columns), set()
    if unusable and headings is not ROS_HEADINGS:
        headings = replace(headings, columns=columns)
    is_whole = np.isfinite([sample[role] for role in columns]).all(axis=0)
    sample = {role: sample[role][is_whole] for role in columns}
    layout = _Layout(path, headings, next((r for r in ("frame", "index") if r in columns), None))
    if not is_whole.any():
        return layout if layout.counter == "frame" else replace(layout, time_unit_s=1.0)
    with np.errstate(all="ignore"):
        layout = _with_geometry(_with_clock(layout, sample), sample)
    if layout.time_unit_s:
        runs = list(islice(_runs(layout, Counter()), _CHUNKS_FOR_PERIOD))
        frames, firsts = np.unique(np.concatenate([[], *(r.frames for r in runs)]), True)
        times_s = np.concatenate([[], *(run.rows[:, _TIME] for run in runs)])[firsts]
        if period_s := clock.frame_period_s(frames, times_s, layout.is_numbered):
            delay = clock.longest_delay(frames, times_s, period_s)
            layout = replace(layout, frame_period_s=period_s, delay=delay)
    return layout


def _with_clock(layout: _Layout, sample: dict[str, Doubles]) -> _Layout:
    if (times := sample.get("time")) is None:
        return layout
    changes = np.diff(sample.get("frame", np.zeros(len(times))))
    # Some loggers call a point's number in its frame the frame.
    is_misnamed = (changes < 0).any() and ((changes == 1) & (np.diff(times) == 0)).mean() > 0.5
    unit_s = layout.headings.units.get("time") or clock.time_unit_s(times, changes)
    return replace(
        layout, counts_points=layout.counter == "index" or bool(is_misnamed), time_unit_s=unit_s
    )


def _with_geometry(layout: _Layout, sample: dict[str, Doubles]) -> _Layout:
    height_m, tilt_deg = (float(sample[r][0]) if r in sample else None for r in ("height", "tilt"))
    layout = replace(layout, height_m=height_m, tilt_deg=tilt_deg)
    if sample.keys() >= {"x", "y"}:
        # Nothing is seen behind a radar, so the axis that points ahead is never negative.
        is_turned = (sample["y"] < 0).mean() > 0.1 and (sample["x"] < 0).mean() < 0.01
        return replace(layout, has_ros_axes=is_turned or "ros" in sample)
    is_in_degrees = np.quantile(np.abs(sample["azimuth"]), 0.98) > 1.6
    return replace(layout, angle_unit=np.pi / 180 if is_in_degrees else 1.0)


@np.errstate(all="ignore")
def _in_our_units(rows: Rows, layout: _Layout) -> Rows:
    """`FIELDS`, with the strength as it is stored; then the counter and the time in seconds."""
    columns, units = dict(zip(layout.headings.columns, rows.T, strict=True)), layout.headings.units

    def column(role: str | None, unit: float = 1.0) -> Doubles:
        return columns[role] * units.get(role, unit) if role in columns else np.zeros(len(rows))

    if columns.keys() >= {"x", "y"}:
        x, y, z = map(column, "xyz")
        place = np.stack([-y, x, z] if layout.has_ros_axes else [x, y, z], axis=1)
    else:
        angles = (column(role, layout.angle_unit) for role in ("azimuth", "elevation"))
        place = cartesian(column("range"), *angles)
    strength = np.nan_to_num(columns.get(layout.strength, column(None)), posinf=np.inf)
    times_s = column("time" if layout.time_unit_s else None, layout.time_unit_s or 1.0)
    return np.column_stack([place, column("velocity"), strength, column(layout.counter), times_s])


def _sound_rows(layout: _Layout, tally: Counter[str]) -> Iterator[Rows]:
    for stored in read_rows(layout.path, layout.headings):
        rows = _in_our_units(stored, layout)
        rows[np.isnan(rows[:, [0, 1, SNR - 1]]).all(axis=1), :_COUNTER] = 0
        is_sound = is_possible(rows[:, :SNR]) & (np.abs(rows[:, SNR:]) < 1e15).all(axis=1)
        tally["garbled"] += int((~is_sound).sum())
        yield rows[is_sound]


def _without_spikes(
    chunks: Iterable[Rows], columns: list[int], tally: Counter[str]
) -> Iterator[Rows]:
    """Leave out each row whose frame or time alone breaks the order of its neighbours."""
    held = None
    for rows in filter(len, chunks):
        rows = np.concatenate([rows[:1] if held is None else held, rows])
        before, own, after = (rows[n : len(rows) - 2 + n, columns] for n in range(3))
        is_spike = ((before <= after) & ((own < before) | (own > after))).any(axis=1)
        tally["garbled"] += int(is_spike.sum())
        yield rows[1:-1][~is_spike]
        held = rows[-2:]
    if held is not None:
        yield held[1:]


def _runs(layout: _Layout, tally: Counter[str]) -> Iterator[_PlacedRows]:
    pacer = clock.Pacer(layout.frame_period_s, layout.delay) if layout.frame_period_s else None
    chunks = _without_spikes(
        _sound_rows(layout, tally), [_COUNTER if layout.is_numbered else _TIME], tally
    )
    last_row, frame, rows_in_frame, restarts = None, 0.0, 0, 0
    for rows in filter(len, chunks):
        before = rows[:1] if last_row is None else last_row
        counted, elapsed_s = np.diff(rows[:, _COUNTER:], axis=0, prepend=before[:, _COUNTER:]).T
        if layout.is_numbered:
            is_restart = (counted < 0) | (counted > clock.MAX_SKIPPED_FRAMES)
            changes = np.where(is_restart, 1, np.ceil(counted))
            restarts += int(is_restart.sum())
        else:
            changes = 1.0 * (
                counted <= 0 if layout.counter else abs(elapsed_s) > clock.MIN_PERIOD_S
            )
        changes[0] *= last_row is not None
        frames, is_first = frame + changes.cumsum(), changes > 0
        is_first[0] |= last_row is None
        rows_in_frame = 0 if changes.any() else rows_in_frame + len(rows)
        if rows_in_frame > MAX_FRAME_POINTS:
            raise DataError(
                f"A frame of {layout.path} has over {MAX_FRAME_POINTS:,} points, which is the "
                "limit. Check its column of frames or times."
            )
        steps = pacer.steps(frames, rows[:, _TIME], is_first) if pacer else frames
        tally["restarts"] = max(restarts, pacer.restarts if pacer else 0)
        last_row, frame = rows[-1:], frames[-1]
        yield _PlacedRows(
            rows, frames, steps.astype(np.intp), np.count_nonzero(rows[:, :SNR], axis=1) > 0
        )


def _read(layout: _Layout, db_per_unit: float | None) -> Iterator[Points]:
    def points(run: _PlacedRows) -> tuple[NDArray[np.intp], Floats, int]:
        values = run.rows[run.is_point, :_COUNTER]
        if db_per_unit is None:
            values[:, SNR] = DEFAULT_SNR_DB
        elif db_per_unit == LINEAR:
            values[:, SNR] = linear_to_db(values[:, SNR])
        else:
            values[:, SNR] *= db_per_unit
        return run.steps[run.is_point], values.astype(np.float32), int(run.steps[-1])

    return in_blocks(map(points, _runs(layout, Counter())))
