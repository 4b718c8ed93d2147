"""A map cut down to what one picture can show, and how such a picture carries its numbers."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace

import numpy as np

from radarmotion._runtime.files import PathLike
from radarmotion.core.errors import DataError
from radarmotion.core.maps import Axes, Floats, Kind, Map

MAX_STEPS = 4096
COLOUR_MAP = "viridis"
MIN_SPAN_DB, MAX_SPAN_DB = 20.0, 60.0

PNG_CHUNK = b"rmAP"
"""By its letter case a private chunk, which editors must drop when they change the pixels."""


def overview(blocks: Iterable[Map], over_time: bool = False) -> Map:
    """At most `MAX_STEPS` steps in bounded memory, each the peak of the steps that it stands for.

    A range-Doppler map becomes one step, the peak over all time, or with `over_time` a
    spectrogram, the peak over range.
    """
    kept: list[Floats] = []
    first, steps, merged = None, 0, 1
    for block in blocks:
        if not len(power := block.power_db):
            continue
        if block.axes.kind is Kind.RANGE_DOPPLER and over_time:
            axes = replace(block.axes, kind=Kind.MICRO_DOPPLER, range_bins=0, range_step_m=None)
            block = Map(power := block.axes.kind.over_time(power), axes, block.first_step)
        first = first or Map(power[:0].copy(), block.axes, block.first_step)
        before, steps = steps, steps + len(power)
        if block.axes.kind is Kind.RANGE_DOPPLER:
            kept, merged = [np.fmax.reduce([*kept, np.fmax.reduce(power)])], steps
            continue
        while steps > merged * MAX_STEPS:
            kept, merged = list(_peaks(np.array(kept), 2)), 2 * merged
        missing = -before % merged
        if missing:
            kept[-1] = np.fmax(kept[-1], np.fmax.reduce(power[:missing]))
        kept.extend(_peaks(power[missing:], merged))
    if first is None:
        raise DataError("There is nothing to draw: the map has no steps.")
    step_s = first.axes.time_step_s
    axes = replace(first.axes, time_step_s=step_s and step_s * merged)
    return Map(np.array(kept, np.float32), axes, first.first_step // merged)


def _peaks(power: Floats, steps: int) -> Floats:
    return np.fmax.reduceat(power, np.arange(0, len(power), steps)) if len(power) else power


def colour_limits(power_db: Floats) -> tuple[float, float]:
    """From the noise, which most cells hold, to the strongest echoes."""
    values = power_db[np.isfinite(power_db)]
    if not values.size:
        return 0.0, MIN_SPAN_DB
    noise, strongest = map(float, np.percentile(values, [40, 99.95]))
    lowest = max(noise, strongest - MAX_SPAN_DB)
    return lowest, max(strongest, lowest + MIN_SPAN_DB)


def embed(shown: Map) -> bytes:
    """The content of the PNG chunk: a line of JSON, then the decibels as 16-bit floats."""
    header = {"version": 1, "shape": shown.power_db.shape, "axes": asdict(shown.axes)}
    return (
        json.dumps(header, default=float).encode() + b"\n" + shown.power_db.astype("<f2").tobytes()
    )


def unpack(chunk: bytes, path: PathLike) -> Map:
    """The map that `embed` put into a picture."""
    from pydantic import TypeAdapter

    text, _, values = chunk.partition(b"\n")
    try:
        header = json.loads(text)
        axes = TypeAdapter(Axes).validate_python(header["axes"])
        sizes = {"time": -1, "velocity": axes.velocity_bins, "range": axes.range_bins}
        power = np.frombuffer(values, "<f2").reshape([sizes[dim] for dim in axes.kind.dims])
        if header["version"] == 1 and list(power.shape) == header["shape"]:
            return Map(power.astype(np.float32), axes)
    except (ValueError, KeyError, TypeError):
        pass
    raise DataError(
        f"The map inside {path} is damaged, or from a newer version. "
        "Draw it again with `radarmotion features`."
    )
