"""The maps of each track on their way to clips."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from radarmotion.core.examples import Clip
from radarmotion.core.tracks import Sighting, Tracked
from radarmotion.preprocess.regridding import Preprocessor


class TrackClip(NamedTuple):
    track: int
    origin_s: float
    """The time of the track's first step."""
    start_s: float
    clip: Clip
    sightings: tuple[Sighting, ...]
    is_last: bool


class TrackPreprocessor:
    """A preprocessor for each track, for as long as that lasts."""

    def __init__(self, new_preprocessor: Callable[[], Preprocessor]) -> None:
        self._new, self.first = new_preprocessor, new_preprocessor()
        self._open = {0: (self.first, 0.0)}
        self._steps = {0: 0}

    def push(self, tracked: Tracked) -> Iterator[TrackClip]:
        for block in tracked.tracks:
            if block.track not in self._open and block.maps:
                some = next(iter(block.maps.values()))
                self._open[block.track] = self._new(), some.first_step * some.axes.nominal_step_s
                self._steps[block.track] = 0
            if block.maps:
                clip = self._open[block.track][0].push(block.maps)
                yield self._timed(block.track, clip, block.sightings)
            if block.is_last:
                yield self._close(block.track)

    def flush(self) -> list[TrackClip]:
        return [self._close(track) for track in sorted(self._open)]

    def push_all(self, blocks: Iterable[Tracked]) -> Iterator[TrackClip]:
        for tracked in blocks:
            yield from self.push(tracked)
        yield from self.flush()

    def _close(self, track: int) -> TrackClip:
        last = self._timed(track, self._open[track][0].flush())._replace(is_last=True)
        del self._open[track]
        return last

    def _timed(self, track: int, clip: Clip, sightings: tuple[Sighting, ...] = ()) -> TrackClip:
        origin_s, before = self._open[track][1], self._steps[track]
        self._steps[track] += len(clip)
        start_s = origin_s + before * clip.nominal_step_s
        return TrackClip(track, origin_s, start_s, clip, sightings, False)
