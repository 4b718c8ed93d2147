"""The one path from frames to events. A file and a socket both feed it, block by block."""

from collections import deque
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.capture.recording import Recording
from radarmotion.core.examples import Clip
from radarmotion.core.frames import Frames
from radarmotion.core.maps import Maps
from radarmotion.core.points import Points
from radarmotion.core.timeline import Event, Interval
from radarmotion.model.detector import Detector
from radarmotion.model.swapping import SwappingDetector
from radarmotion.preprocess.preprocessing import Preprocessor
from radarmotion.waveform import Waveform

if TYPE_CHECKING:
    from radarmotion.dsp.stream import MapStream

CROWDED_SHARE = 0.25
"""An event is marked when several people move during this share of it."""


@dataclass(frozen=True)
class Update:
    """What one block added."""

    maps: Maps
    clip: Clip
    """The new steps on the model's grid."""
    events: list[Event]
    """Those that are now final."""
    current: tuple[str | None, float]
    """The provisional label of the latest step, None when idle, and its score."""


class MapSession:
    """Maps to events."""

    def __init__(self, preprocessor: Preprocessor, detector: Detector | SwappingDetector) -> None:
        self._preprocessor, self._detector = preprocessor, detector
        self._crowded_s: deque[list[float]] = deque(maxlen=10_000)

    @property
    def gaps(self) -> tuple[Interval, ...]:
        return tuple(Interval(*gap) for gap in self._preprocessor.gaps)

    @one_blas_thread()
    def push(self, maps: Maps) -> Update:
        self._note_crowds(maps)
        return self._update(maps, self._preprocessor.push(maps), is_last=False)

    @one_blas_thread()
    def finish(self) -> Update:
        return self._update({}, self._preprocessor.flush(), is_last=True)

    def _update(self, maps: Maps, clip: Clip, is_last: bool) -> Update:
        events = self._detector.push(clip) + (self._detector.finish() if is_last else [])
        marked = [replace(event, several_people=self._is_crowded(event)) for event in events]
        return Update(maps, clip, marked, self._detector.current)

    def _note_crowds(self, maps: Maps) -> None:
        block = next((m for m in maps.values() if m.crowded is not None), None)
        if block is None or block.crowded is None or block.axes.time_step_s is None:
            return
        step_s = block.axes.time_step_s
        for start_s in (block.first_step + np.flatnonzero(block.crowded)) * step_s:
            if self._crowded_s and start_s - self._crowded_s[-1][1] < step_s / 2:
                self._crowded_s[-1][1] = start_s + step_s
            else:
                self._crowded_s.append([start_s, start_s + step_s])

    def _is_crowded(self, event: Event) -> bool:
        while self._crowded_s and self._crowded_s[0][1] <= event.start_s:
            self._crowded_s.popleft()
        overlaps = (min(b, event.end_s) - max(a, event.start_s) for a, b in self._crowded_s)
        return bool(sum(max(o, 0.0) for o in overlaps) > CROWDED_SHARE * event.duration_s)


class Session:
    """Frames, of raw samples or of points, to events."""

    def __init__(self, waveform: Waveform, map_stream: "MapStream", session: MapSession) -> None:
        self._map_stream, self._session = map_stream, session
        self.axes, self._waveform = map_stream.axes, waveform

    def push(self, frames: Frames | Points | ArrayLike) -> Update:
        """Take the next frames: a block of a `Recording`, or (frame, loop, slot, rx, sample)."""
        if not isinstance(frames, Frames | Points):
            cube = Recording.from_cube(frames, self._waveform, "the frames")
            frames = cube.read(0, cube.frames)
        return self._session.push(self._map_stream.push(frames))

    def finish(self) -> Update:
        last, end = self._session.push(self._map_stream.flush()), self._session.finish()
        return Update(
            last.maps, Clip.join([last.clip, end.clip]), last.events + end.events, end.current
        )
