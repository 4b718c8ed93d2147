"""Recording one take from a radar."""

import logging
import math
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Event
from typing import Any, Literal

from radarmotion._runtime import progress
from radarmotion._runtime.files import PathLike
from radarmotion.capture.config import RadarConfig
from radarmotion.capture.take import TakeWriter
from radarmotion.core.errors import DeviceError, RecordingError
from radarmotion.devices.dca1000.radar import STALL_S, Radar, stall_limit_s
from radarmotion.devices.feed import Block

logger = logging.getLogger(__name__)

SPARE_BYTES = 16 << 20
"""Left free on the disk, for the take's notes and the index."""
MAX_FILLED_GAP_S = 60.0


@dataclass(frozen=True)
class RecordedTake:
    path: Path
    frames: int
    duration_s: float
    lost_bytes: int
    lost_share: float
    ended_by: Literal["length", "stop", "silence"]


def frames_in(seconds: float, config: RadarConfig) -> int:
    if not 0 < seconds < math.inf:
        raise RecordingError(f"Expected a length above 0 s, but found {seconds}. Correct it.")
    return max(1, math.ceil(seconds / config.waveform.frame_period_s - 1e-6))


def require_space(folder: Path, frames: int | None, config: RadarConfig) -> None:
    """Refuse a recording that cannot fit. Of one with no set length, say how much does."""
    free_bytes = max(0, shutil.disk_usage(folder).free - SPARE_BYTES)
    fitting_s = free_bytes // config.frame_bytes * config.waveform.frame_period_s
    if (needed_bytes := (frames or 1) * config.frame_bytes) > free_bytes:
        raise RecordingError(
            f"Recording needs {needed_bytes / 1e6:,.0f} MB, but {folder} has "
            f"{free_bytes / 1e6:,.0f} MB free, enough for {fitting_s:,.0f} s. Free some space, "
            "record less, or choose another disk."
        )
    if frames is None:
        logger.info("The disk has room for %.0f minutes. Ctrl-C ends the take.", fitting_s / 60)


def record_take(
    radar: Radar,
    path: PathLike,
    frames: int | None = None,
    details: Mapping[str, Any] | None = None,
    *,
    force: bool = False,
    stop: Event | None = None,
    stall_s: float = STALL_S,
) -> RecordedTake:
    """Start the radar, record until `frames`, `stop` or silence, and stop it."""
    if Path(path).is_dir():
        raise RecordingError(f"{path} is a folder. Name a .bin file, or --classes for a study.")
    writer = TakeWriter(path, radar.config, details, force)
    require_space(writer.path.absolute().parent, frames, radar.config)
    with radar:
        return capture(radar, writer, frames, stop or Event(), stall_s)


def capture(
    radar: Radar, writer: TakeWriter, frames: int | None, stop: Event, stall_s: float
) -> RecordedTake:
    """Write the next frames of a running radar."""
    lost_bytes, limit = 0, math.inf if frames is None else frames
    try:
        with writer, progress.task("Recording", frames) as advance:
            for block in _unbroken(radar, stop, stall_limit_s(radar.config, stall_s)):
                if frames is not None and block.frames > frames - writer.frames:
                    block = block.part(0, frames - writer.frames)
                if not writer.frames:
                    writer.details["time"] = datetime.now(UTC).isoformat(timespec="seconds")
                writer.write(block.raw, block.lost)
                lost_bytes += block.lost_bytes
                advance(block.frames)
                if writer.frames >= limit:
                    break
    except OSError as failure:
        raise RecordingError(
            f"Cannot write {writer.path}: {failure.strerror}. The frames so far, at least "
            f"{writer.frames:,}, can be read. Free some space, or choose another disk."
        ) from None
    return RecordedTake(
        writer.path,
        writer.frames,
        writer.frames * radar.config.waveform.frame_period_s,
        lost_bytes,
        lost_bytes / max(1, writer.bytes_written),
        "length" if writer.frames >= limit else "stop" if stop.is_set() else "silence",
    )


def _unbroken(radar: Radar, stop: Event, stall_s: float) -> Iterator[Block]:
    """Every frame from now on. One that was skipped is all zeros, so that time stays true."""
    size, expected = radar.config.frame_bytes, None
    for block in _until_the_end(radar, stop, stall_s):
        missing = range(block.first_frame if expected is None else expected, block.first_frame)
        if len(missing) > frames_in(MAX_FILLED_GAP_S, radar.config):
            raise DeviceError(
                f"The card's stream jumped over {len(missing):,} frames, so the take ends before "
                "that. Check the cable and the speed of the disk."
            )
        yield from (Block(number, 1, bytes(size), ((0, size),)) for number in missing)
        yield block
        expected = block.first_frame + block.frames


def _until_the_end(radar: Radar, stop: Event, stall_s: float) -> Iterator[Block]:
    while not stop.is_set() and (block := radar.read()).silent_s < stall_s:
        if block.frames:
            yield block
    # After a stop, the frame under way is unfinished, and its missing end is no loss.
    if stop.is_set():
        radar.pause()
    while (block := radar.read() if stop.is_set() else radar.drain()).frames:
        yield block
