"""A folder with a labelled take for each event, kept within a limit."""

import json
from collections import deque
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from radarmotion._runtime.files import atomic_output, drafting
from radarmotion._runtime.scratch import claim
from radarmotion.core.errors import RadarMotionError
from radarmotion.core.timeline import Event
from radarmotion.data.entries import INDEX_NAME, label_file_beside
from radarmotion.live.history import RecentFrames, free_name
from radarmotion.live.json_lines import append_line, read_lines
from radarmotion.live.messages import FinalEvent
from radarmotion.preprocess.segments import CONTEXT_S

KEPT_S = 35.0
"""Of a longer event, the end is saved."""
LEAD_IN_S = 1.5
LEDGER_NAME = ".saved-takes.jsonl"

Stamps = dict[str, list[int]]
"""The files of one take, the take itself last, each with its size and time of change."""


class SavedTakes:
    """The oldest takes make room for new ones. A ledger says which files are ours to delete.

    A take that anyone has changed, renamed or labelled anew is theirs, and no longer counts.
    """

    def __init__(self, folder: Path, limit_mb: float) -> None:
        if not limit_mb > 0:
            raise RadarMotionError(f"Expected a `disk_limit_mb=` above 0, but found {limit_mb}.")
        if (folder / INDEX_NAME).exists():
            raise RadarMotionError(
                f"{folder} has an {INDEX_NAME}, so `enroll` would pass over takes that are saved "
                "there. Give `save_takes=` a folder of its own."
            )
        self.folder, self._limit_bytes, self._ledger = folder, limit_mb * 1e6, folder / LEDGER_NAME
        self._takes: deque[Stamps] = deque()
        self._bytes = self._deleted = 0
        self._previous: dict[int, float] = {}
        """When each track's last event ended."""

    def __enter__(self) -> Self:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as failure:
            raise RadarMotionError(
                f"Cannot make the folder {self.folder}: {failure.strerror}. Name another."
            ) from None
        with ExitStack() as stack:
            stack.enter_context(claim(self.folder))
            self._takes.extend(filter(self._is_ours, read_lines(self._ledger)))
            self._bytes = sum(map(_size, self._takes))
            self._rewrite_ledger()
            self._claim = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._claim.close()

    def save(self, seen: FinalEvent, history: RecentFrames) -> Path:
        # Tracks are numbered anew in the take, so only the position tells whose motion it is.
        event = Event(seen.start_s, seen.end_s, seen.label, position_m=seen.position_m)
        # What a label file leaves out counts as rest, so the motion before stays out of the take.
        rest_s = seen.start_s - self._previous.get(seen.track, -LEAD_IN_S)
        self._previous[seen.track] = seen.end_s
        stretch = history.around(event, min(max(rest_s, 0), LEAD_IN_S), CONTEXT_S)
        name = free_name(self.folder, seen.start_time, seen.label)
        details = {"time": seen.to_json()["start_time"], "labelled_by": "model", "event": seen.id}
        self.folder.mkdir(parents=True, exist_ok=True)
        with drafting(self.folder, self.folder / name) as scratch:
            files = history.draft(stretch, event, scratch / name, details)
            stamps = {file.name: _stamp(file) for file in files}
            self._make_room(_size(stamps))
            append_line(self._ledger, stamps)
            self._takes.append(stamps)
            self._bytes += _size(stamps)
            return [file.replace(self.folder / file.name) for file in files][-1]

    def _make_room(self, size: int) -> None:
        if size > self._limit_bytes:
            raise RadarMotionError(f"It takes {size / 1e6:.1f} MB, more than `disk_limit_mb=`.")
        while self._bytes + size > self._limit_bytes:
            if self._is_ours(oldest := self._takes[0]) and not self._is_relabelled(oldest):
                for name in reversed(oldest):
                    (self.folder / name).unlink(missing_ok=True)
            self._bytes -= _size(self._takes.popleft())
            self._deleted += 1
        if self._deleted > max(len(self._takes), 100):
            self._rewrite_ledger()

    def _is_ours(self, stamps: Stamps) -> bool:
        """Whether what is left of a take is as we wrote it. A kill may have left only a part."""
        if not (isinstance(stamps, dict) and all(Path(name).name == name for name in stamps)):
            return False
        found = {}
        for name in stamps:
            with suppress(OSError, ValueError):
                found[name] = _stamp(self.folder / name)
        return bool(found) and all(stamp == stamps[name] for name, stamp in found.items())

    def _is_relabelled(self, stamps: Stamps) -> bool:
        try:
            labels = label_file_beside(self.folder / [*stamps][-1], (".txt", ".csv"))
        except RadarMotionError:
            return True
        return labels is not None and labels.name not in stamps

    def _rewrite_ledger(self) -> None:
        with atomic_output(self._ledger, updates=True) as scratch:
            scratch.write_text("".join(f"{json.dumps(stamps)}\n" for stamps in self._takes))
        self._deleted = 0


def _stamp(file: Path) -> list[int]:
    status = file.lstat()
    return [status.st_size, status.st_mtime_ns]


def _size(stamps: Stamps) -> int:
    return sum(size for size, _ in stamps.values())
