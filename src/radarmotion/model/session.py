"""The one path from frames to events. A file and a socket both feed it, block by block."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from statistics import median
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.capture.recording import Recording
from radarmotion.core.examples import Clip
from radarmotion.core.frames import Frames
from radarmotion.core.maps import Maps
from radarmotion.core.points import Points
from radarmotion.core.timeline import Event, Interval, Timeline, Waypoint
from radarmotion.core.tracks import Sighting, Tracked
from radarmotion.core.zones import Zone, zone_at
from radarmotion.model.detector import Detector
from radarmotion.model.swapping import SwappingDetector
from radarmotion.preprocess.regridding import Preprocessor
from radarmotion.preprocess.tracks import TrackClip, TrackPreprocessor
from radarmotion.waveform import Waveform

if TYPE_CHECKING:
    from radarmotion.dsp.tracking.raw import FrameTracks
    from radarmotion.dsp.tracking.stream import PointTracks

MIXED_SHARE = 0.25
"""An event is marked when someone else is too near during this share of it."""
WAYPOINT_M = 0.3
"""A path gains a waypoint when its track is this far from the last one."""
MAX_SIGHTINGS = 4000


@dataclass(frozen=True)
class TrackState:
    """What one block added to a track."""

    clip: Clip
    """The new steps on the model's grid. A new track brings some seconds of its past."""
    clip_start_s: float
    current: tuple[str | None, float]
    """The provisional label of the latest step, None when idle, and its score."""
    position_m: tuple[float, float] | None
    """None while track 0 has nobody, and for maps that are already made."""
    zone: str | None


@dataclass(frozen=True)
class Update:
    """What one block added."""

    maps: Maps
    """Of the whole scene."""
    clip: Clip
    """The new steps of track 0, which has no gaps."""
    events: list[Event]
    """Those that are now final."""
    current: tuple[str | None, float]
    """The provisional label with the best score among the tracks."""
    tracks: dict[int, TrackState] = field(default_factory=dict)
    """Every track that is open."""


class _Track:
    """The events of one person, with their place."""

    def __init__(self, detector: Detector | SwappingDetector, zones: Sequence[Zone]) -> None:
        self.detector, self._zones = detector, zones
        self._sightings: deque[Sighting] = deque(maxlen=MAX_SIGHTINGS)

    def push(self, block: TrackClip) -> list[Event]:
        self._latest = block
        self._sightings.extend(block.sightings)
        events = self.detector.push(block.clip) + (self.detector.finish() if block.is_last else [])
        return [self._placed(event, block) for event in events]

    def state(self, blocks: list[TrackClip]) -> TrackState:
        """After these blocks, of which there may be none."""
        latest = self._latest
        clip = Clip.join([block.clip for block in blocks]) if blocks else latest.clip[:0]
        start_s = blocks[0].start_s if blocks else latest.start_s + latest.clip.duration_s
        last = [each for each in islice(reversed(self._sightings), 1) if each.is_person]
        return TrackState(clip, start_s, self.detector.current, *self._place(last))

    def _placed(self, event: Event, block: TrackClip) -> Event:
        start_s, end_s = (round(block.origin_s + s, 9) for s in (event.start_s, event.end_s))
        while len(self._sightings) > 1 and self._sightings[1].time_s <= start_s:
            self._sightings.popleft()
        during = [each for each in self._sightings if each.time_s <= end_s]
        position_m, zone = self._place([each for each in during if each.is_person] or during)
        is_mixed = sum(each.is_mixed for each in during) > MIXED_SHARE * len(during)
        return Event(
            start_s, end_s, event.label, event.score, is_mixed, block.track, position_m, zone
        )

    def _place(self, sightings: list[Sighting]) -> tuple[tuple[float, float] | None, str | None]:
        if not (places := [each.position_m for each in sightings if each.position_m]):
            return None, None
        x_m, y_m = map(median, zip(*places, strict=True))
        has_angles = any(x_m for x_m, _ in places)
        return (round(x_m, 2) + 0.0, round(y_m, 2)), zone_at(self._zones, x_m, y_m, has_angles)


class MapSession:
    """The maps of each track to its events."""

    def __init__(
        self,
        new_preprocessor: Callable[[], Preprocessor],
        new_detector: Callable[[], Detector | SwappingDetector],
        zones: Sequence[Zone] = (),
    ) -> None:
        self._new_track, self._zones = lambda: _Track(new_detector(), zones), tuple(zones)
        self._tracks = {0: self._new_track()}
        self._clips = TrackPreprocessor(new_preprocessor)
        self._tracks[0].push(TrackClip(0, 0.0, 0.0, self._clips.first.push({}), (), False))

    @one_blas_thread()
    def push(self, tracked: Tracked, is_last: bool = False) -> Update:
        blocks = [*self._clips.push(tracked), *(self._clips.flush() if is_last else ())]
        events = self._detect(blocks)
        own = {number: [b for b in blocks if b.track == number] for number in self._tracks}
        states = {
            number: track.state([b for b in own[number] if b.origin_s == own[number][-1].origin_s])
            for number, track in self._tracks.items()
        }
        currents = (state.current for state in states.values())
        current = max(currents, key=lambda each: (each[0] is not None, each[1]))
        return Update(tracked.maps, states[0].clip, events, current, states)

    @one_blas_thread()
    def timeline(self, blocks: Iterable[Tracked]) -> Timeline:
        """Of a whole take, with no verdict of a grammar yet."""
        events: list[Event] = []
        paths: dict[int, list[Waypoint]] = {}
        for tracked in blocks:
            events += self._detect(self._clips.push(tracked))
            for block in tracked.tracks:
                _extend(paths.setdefault(block.track, []), block.sightings)
        events += self._detect(self._clips.flush())
        gaps = tuple(Interval(*gap) for gap in self._clips.first.gaps)
        duration_s = round(self._tracks[0].state([]).clip_start_s, 6)
        walked = {number: tuple(path) for number, path in sorted(paths.items()) if path}
        return Timeline(tuple(sorted(events)), duration_s, (), gaps, walked, self._zones)

    def _detect(self, blocks: Iterable[TrackClip]) -> list[Event]:
        events = []
        for block in blocks:
            if block.track not in self._tracks:
                self._tracks[block.track] = self._new_track()
            events += self._tracks[block.track].push(block)
            if block.is_last and block.track:
                del self._tracks[block.track]
        return events


def _extend(path: list[Waypoint], sightings: Iterable[Sighting]) -> None:
    for time_s, position_m, is_person, _ in sightings:
        if (
            is_person
            and position_m
            and (not path or math.dist(path[-1][1:], position_m) > WAYPOINT_M)
        ):
            path.append(Waypoint(*(round(value, 2) + 0.0 for value in (time_s, *position_m))))


class Session:
    """Frames, of raw samples or of points, to events."""

    def __init__(
        self, waveform: Waveform, tracks: "FrameTracks | PointTracks", session: MapSession
    ) -> None:
        self._tracks, self._session = tracks, session
        self.axes, self._waveform = tracks.axes, waveform

    def push(self, frames: Frames | Points | ArrayLike) -> Update:
        """Take the next frames: a block of a `Recording`, or (frame, loop, slot, rx, sample)."""
        if not isinstance(frames, Frames | Points):
            cube = Recording.from_cube(frames, self._waveform, "the frames")
            frames = cube.read(0, cube.frames)
        return self._session.push(self._tracks.push(frames))  # type: ignore[arg-type]

    def finish(self) -> Update:
        return self._session.push(self._tracks.flush(), is_last=True)
