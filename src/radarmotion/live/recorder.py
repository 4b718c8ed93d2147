"""Recording one take from a radar."""

import logging
import math
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Event
from typing import Literal

from radarmotion._runtime import progress
from radarmotion.capture.config import RadarConfig
from radarmotion.capture.take import TakeWriter
from radarmotion.core.errors import DeviceError, RecordingError
from radarmotion.devices.device import Delivery, Device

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


def require_space(folder: Path, frames: int | None, device: Device) -> None:
    """Refuse a recording that cannot fit. Of one with no set length, say how much does."""
    free_bytes = max(0, shutil.disk_usage(folder).free - SPARE_BYTES)
    fitting_s = free_bytes // device.frame_bytes * device.config.waveform.frame_period_s
    if (needed_bytes := (frames or 1) * device.frame_bytes) > free_bytes:
        raise RecordingError(
            f"Recording needs {needed_bytes / 1e6:,.0f} MB, but {folder} has "
            f"{free_bytes / 1e6:,.0f} MB free, enough for {fitting_s:,.0f} s. Free some space, "
            "record less, or choose another disk."
        )
    if frames is None:
        logger.info("The disk has room for %.0f minutes. Ctrl-C ends the take.", fitting_s / 60)


def record_take(
    device: Device, writer: TakeWriter, frames: int | None, stop: Event
) -> RecordedTake:
    """Start the device, record until `frames`, `stop` or silence, and stop it."""
    require_space(writer.path.absolute().parent, frames, device)
    with device:
        return capture(device, writer, frames, stop)


def capture(device: Device, writer: TakeWriter, frames: int | None, stop: Event) -> RecordedTake:
    """Write the next frames of a running device."""
    written, lost_bytes, limit = 0, 0, math.inf if frames is None else frames
    try:
        with writer, progress.task("Recording", frames) as advance:
            for delivery in _unbroken(device, stop):
                if frames is not None and len(delivery.frames) > frames - written:
                    delivery = delivery.head(frames - written)
                if not written:
                    writer.details["time"] = datetime.now(UTC).isoformat(timespec="seconds")
                writer.write(delivery.stored, delivery.lost)
                written += len(delivery.frames)
                lost_bytes += delivery.lost_bytes
                advance(len(delivery.frames))
                if written >= limit:
                    break
    except OSError as failure:
        raise RecordingError(
            f"Cannot write {writer.path}: {failure.strerror}. The frames so far, at least "
            f"{written:,}, can be read. Free some space, or choose another disk."
        ) from None
    # A lost packet of points leaves no zeros in its place.
    sent_bytes = writer.bytes_written + lost_bytes * device.sends_points
    return RecordedTake(
        writer.path,
        written,
        written * device.config.waveform.frame_period_s,
        lost_bytes,
        lost_bytes / max(1, sent_bytes),
        "length" if written >= limit else "stop" if stop.is_set() else "silence",
    )


def _unbroken(device: Device, stop: Event) -> Iterator[Delivery]:
    """Every frame from now on. One that was skipped stands as lost, so that time stays true."""
    expected = math.inf
    for delivery in _until_the_end(device, stop):
        if expected == math.inf and device.sends_points and not delivery.stored:
            continue  # A take of points begins with its first packet.
        missing = int(max(delivery.frames.first_frame - expected, 0))
        if missing > frames_in(MAX_FILLED_GAP_S, device.config):
            raise DeviceError(
                f"The radar's stream jumped over {missing:,} frames, so the take ends before that. "
                "Check the cable and the speed of the disk."
            )
        yield from (device.lost_frame() for _ in range(missing))
        yield delivery
        expected = delivery.frames.first_frame + len(delivery.frames)


def _until_the_end(device: Device, stop: Event) -> Iterator[Delivery]:
    while not stop.is_set():
        if delivery := device.read():
            yield delivery
        elif device.stalled_s:
            break
    yield from device.drain(stop.is_set())
