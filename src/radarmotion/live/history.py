"""The latest frames of a stream, from which a stretch is saved as a labelled take."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import count, takewhile
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from radarmotion._runtime.files import drafting
from radarmotion.capture.config import RadarConfig
from radarmotion.capture.recording import Recording
from radarmotion.capture.take import write_take
from radarmotion.core.errors import DataError
from radarmotion.core.frames import Frames
from radarmotion.core.timeline import Event, Interval, overlap_s
from radarmotion.devices.device import Delivery, Device
from radarmotion.events.labels import write_labels
from radarmotion.preprocess.segments import CONTEXT_S

MAX_KEPT_BYTES = 256 << 20


class FrameRun(NamedTuple):
    """Frames with no gap between them."""

    start_s: float
    end_s: float
    deliveries: list[Delivery]

    def overlap_s(self, event: Event) -> float:
        return overlap_s(Interval(self.start_s, self.end_s), event)


class RecentFrames:
    """Up to `keep_s` of a device's frames. One thread may add while others save."""

    def __init__(self, device: Device, keep_s: float) -> None:
        self._device, self._keep_s = device, keep_s
        self._period_s = device.config.waveform.frame_period_s
        self._kept: deque[FrameRun] = deque()
        self._bytes, self._lock = 0, Lock()

    def add(self, start_s: float, delivery: Delivery) -> None:
        end_s = start_s + len(delivery.frames) * self._period_s
        with self._lock:
            self._kept.append(FrameRun(start_s, end_s, [delivery]))
            self._bytes += _size(delivery)
            while self._kept and (
                self._bytes > MAX_KEPT_BYTES or self._kept[0].end_s <= end_s - self._keep_s
            ):
                self._bytes -= _size(self._kept.popleft().deliveries[0])

    def around(self, event: Event, before_s: float, after_s: float) -> FrameRun:
        """What is kept of an event and of its margins, up to any gap."""
        runs: list[FrameRun] = []
        with self._lock:
            kept = list(self._kept)
        for part in kept:
            if part.end_s <= event.start_s - before_s or part.start_s >= event.end_s + after_s:
                continue
            if runs and part.start_s - runs[-1].end_s < self._period_s / 2:
                runs[-1].deliveries.extend(part.deliveries)
                runs[-1] = runs[-1]._replace(end_s=part.end_s)
            else:
                runs.append(part._replace(deliveries=[*part.deliveries]))
        best = max(runs, key=lambda run: run.overlap_s(event), default=None)
        if best is None or best.overlap_s(event) <= 0:
            raise DataError("That stretch is a gap, or is no longer kept. Mark a later one.")
        return best

    def draft(
        self, stretch: FrameRun, event: Event, path: Path, details: Mapping[str, Any]
    ) -> list[Path]:
        """Write a take and its label file at `path`, which has no suffix yet. The take is last."""
        take = path.with_suffix(self._device.take_suffix)
        if self._device.sends_points:
            # A take of points begins with its first packet.
            lost = sum(len(d.frames) for d in takewhile(lambda d: not d.stored, stretch.deliveries))
            stretch = stretch._replace(start_s=stretch.start_s + lost * self._period_s)
            if stretch.start_s >= min(stretch.end_s, event.end_s):
                raise DataError("That stretch is a gap. Mark another.")
            with self._device.take_writer(take, details) as writer:
                writer.write(b"".join(delivery.stored for delivery in stretch.deliveries))
        else:
            frames = [d.frames for d in stretch.deliveries if isinstance(d.frames, Frames)]
            write_take(take, _Kept(self._device.config, frames), details)
        start_s, end_s = max(event.start_s, stretch.start_s), min(event.end_s, stretch.end_s)
        inside = replace(event, start_s=start_s - stretch.start_s, end_s=end_s - stretch.start_s)
        write_labels(path.with_suffix(".csv"), [inside], scores=False)
        return sorted(path.parent.glob(f"{path.name}.*"), key=take.__eq__)

    def save(self, event: Event, folder: Path, time: datetime) -> Path:
        """Save a stretch that a user marked, whole or not at all."""
        stretch = self.around(event, CONTEXT_S, CONTEXT_S)
        if (covered_s := stretch.overlap_s(event)) < event.duration_s - 4 * self._period_s:
            raise DataError(
                f"Only {covered_s:.1f} s of the marked {event.duration_s:.1f} s is there: the "
                "rest is a gap, or is no longer kept. Mark a later or a shorter stretch."
            )
        name, details = free_name(folder, time, event.label), {"time": time.isoformat()}
        with drafting(folder, folder / name) as scratch:
            files = self.draft(stretch, event, scratch / name, details)
            return [file.replace(folder / file.name) for file in files][-1]


def free_name(folder: Path, time: datetime, label: str) -> str:
    """The local time and the label's letters, which every file system takes."""
    letters = "-".join(re.findall(r"[^\W_]+", label))[:40]
    stem = f"{time.astimezone():%Y%m%d-%H%M%S}-{letters}".rstrip("-")
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    endings = ".bin", ".dat", ".json", ".csv"
    return next(n for n in names if not any((folder / (n + end)).exists() for end in endings))


def _size(delivery: Delivery) -> int:
    frames = delivery.frames
    values = frames.words if isinstance(frames, Frames) else frames.values
    return max(values.nbytes, len(delivery.stored))


class _Kept(Recording):
    """Just enough of a recording to be written."""

    def __init__(self, config: RadarConfig, blocks: Sequence[Frames]) -> None:
        self._blocks = blocks
        super().__init__(config, sum(map(len, blocks)), "the stream")

    def blocks(self, *_: Any, **__: Any) -> Iterator[Frames]:
        return iter(self._blocks)
