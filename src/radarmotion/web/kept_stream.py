"""What the model saw of the live stream, kept so that it can be taught or corrected later."""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from radarmotion._runtime.tables import write_table
from radarmotion.core.annotations import is_unknown
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip
from radarmotion.core.timeline import Interval
from radarmotion.live.messages import FinalEvent
from radarmotion.preprocess.performer import Seen, whole_tracks
from radarmotion.preprocess.stretches import MAX_SEGMENT_S, MIN_SEGMENT_S, cut, cut_with_context
from radarmotion.preprocess.tracks import TrackClip
from radarmotion.web.editor import LIVE_PREFIX

KEPT_S = 300.0
KEPT_EVENTS = 10_000
JUDGED_EVENTS = 200
"""The latest events, which keep their clips however old they are."""
_COLUMNS = ("start_time", "end_time", "start_s", "end_s", "label", "score", "track", "zone", "id")


Judged = tuple[FinalEvent, Clip, tuple[float, float]]
"""An event, what the radar saw around it, and its times in that."""


class KeptStream:
    """The stream's thread adds to it while others read."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._clips: deque[TrackClip] = deque()
        self._events: deque[FinalEvent] = deque(maxlen=KEPT_EVENTS)
        self._judged: deque[Judged] = deque(maxlen=JUDGED_EVENTS)

    def add_clip(self, track: int, start_s: float, clip: Clip) -> None:
        with self._lock:
            self._clips.append(TrackClip(track, 0.0, start_s, clip, (), False))
            while self._clips[0].start_s < start_s - KEPT_S:
                self._clips.popleft()

    def clip(self, start_s: float, end_s: float, track: int) -> Clip:
        return cut(self._timed(track), start_s, end_s)

    def _timed(self, track: int) -> list[tuple[float, Clip]]:
        with self._lock:
            return [(block.start_s, block.clip) for block in self._clips if block.track == track]

    def tracks(self, around: Interval) -> dict[int, Seen]:
        with self._lock:
            blocks = list(self._clips)
        return whole_tracks(blocks, around)

    def add_event(self, event: FinalEvent) -> str:
        """Keep an event, and give the name that it would have as an example."""
        length_s = min(max(event.end_s - event.start_s, 1.01 * MIN_SEGMENT_S), 0.99 * MAX_SEGMENT_S)
        with suppress(DataError):
            timed = self._timed(event.track)
            clip, lead_s = cut_with_context(timed, event.end_s - length_s, event.end_s)
            self._judged.append((event, clip, (lead_s, lead_s + length_s)))
        with self._lock:
            self._events.append(event)
        return name_of(event)

    def event(self, name: str) -> Judged:
        for judged in self._judged.copy():
            if name_of(judged[0]) == name:
                return judged
        raise DataError("What the radar saw of that event is no longer kept. Mark a later one.")

    def table(self, taught: Mapping[str, str]) -> bytes:
        """The events as CSV. `taught` has the class of each that was marked right or wrong."""
        with self._lock:
            events = list(self._events)
        verdicts = {
            name: "wrong" if is_unknown(label) else "right" for name, label in taught.items()
        }
        rows = ([*map(e.to_json().get, _COLUMNS), verdicts.get(name_of(e))] for e in events)
        with TemporaryDirectory() as scratch:
            write_table(path := Path(scratch, "events.csv"), (*_COLUMNS, "marked"), rows)
            return path.read_bytes()


def name_of(event: FinalEvent) -> str:
    return f"{LIVE_PREFIX}{event.start_time.astimezone():%Y-%m-%d %H:%M:%S} {event.id[:4]}"
