"""The maps of each person, the same however the blocks are cut.

While nobody else is in view, a track's maps are those of the whole scene and cost nothing more.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import DataError
from radarmotion.core.maps import Axes, Floats, Kind, Map, Maps
from radarmotion.core.points import VELOCITY, Points, Y, Z
from radarmotion.core.tracks import MAX_PAST_S, Sighting, Tracked, TrackMaps
from radarmotion.dsp.point_maps import MID_BODY_M, STATIC_M_S, PointStream, over_floor, visible
from radarmotion.dsp.scene import Scene
from radarmotion.dsp.tracking.clusters import find_clusters
from radarmotion.dsp.tracking.movers import Mover
from radarmotion.dsp.tracking.tape import Tape
from radarmotion.dsp.tracking.tracker import Tick, Tracker
from radarmotion.waveform import Waveform

TICK_S = 0.15
"""Tracks move once a tick, which is a whole number of frames. Their maps wait for its end."""
LEAD_S = 1.0
"""A new track's maps start so long before it was first seen."""
SWAY_M_S = 0.15
OWN_REACH_M = 1.5
"""Among several people, a point that is farther than this from each is nobody's."""
LEVEL_M = 0.4
"""A radar within this of mid-body height looks level at people."""
NOWHERE = 1e6 + 0j


class Share(NamedTuple):
    """What is one person's, in some frames."""

    frames: range
    places: NDArray[np.complex128]
    """(frame, claimant), their own first."""
    points: Points
    """Everyone's."""
    is_own: NDArray[np.bool_]


class _Timed(NamedTuple):
    frames: range
    tick: Tick


class TrackStream:
    """Follows people in points, and divides the points among them."""

    has_angles = is_sparse = True

    def __init__(
        self,
        frame_period_s: float,
        axes: Mapping[Kind, Axes],
        scene: Scene,
        sway_m_s: float = SWAY_M_S,
    ) -> None:
        self.axes, self._scene = axes, scene
        self._period_s, self._sway_m_s = frame_period_s, sway_m_s
        self._tick_frames = max(round(TICK_S / frame_period_s + 1e-6), 1)
        self._tick_s = self._tick_frames * frame_period_s
        self._tracker, self._points = Tracker(self._tick_s, self.is_sparse), Tape(Points.join)
        self._maps = {
            kind: Tape(np.concatenate, round(frame_period_s / each.nominal_step_s))
            for kind, each in axes.items()
        }
        self._past: deque[_Timed] = deque(maxlen=round(MAX_PAST_S / self._tick_s))
        self._open, self._frames = {0}, 0
        self._batch_frames = 0.0
        """How many are gathered before they are followed, where nobody waits for them."""

    def _follow(self, maps: Maps, points: Points, is_last: bool) -> Tracked:
        """Take the next maps of the scene, and the next points as the radar saw them."""
        self._points.add(points)
        for kind, tape in self._maps.items():
            tape.add(maps[kind].power_db)
        ready = min(tape.frames for tape in (self._points, *self._maps.values()))
        frames = range(self._frames, ready if is_last else ready - ready % self._tick_frames)
        if not frames or (len(frames) < self._batch_frames and not is_last):
            return Tracked(maps, ())
        tracks = tuple(self._divide(self._ticks(frames)))
        self._frames = frames.stop
        for tape in self._maps.values():
            tape.forget(frames.stop)
        self._forget(self._past[0].frames.start if self._past else 0)
        return Tracked(maps, tracks)

    def _forget(self, before_frame: int) -> None:
        self._points.forget(before_frame)

    def _ticks(self, frames: range) -> Iterator[_Timed]:
        points, size = self._points.read(frames), self._tick_frames
        # A board puts an echo from no possible direction in the plane of its antennas.
        points = points.only(
            (abs(points.values[:, VELOCITY]) > STATIC_M_S) & (points.values[:, Y] > 0)
        )
        ticks, count = points.frame_of_point // size, -(-len(frames) // size)
        values, knows_height = points.values, self.has_angles and self._scene.height_m is not None
        heights_m = over_floor(values, self._scene)[:, Z] if knows_height else 0.0
        found = find_clusters(values, self._places(values), heights_m, ticks, count, self._sway_m_s)
        for number, clusters in enumerate(found):
            yield _Timed(
                frames[number * size : (number + 1) * size], self._tracker.update(clusters)
            )

    def _places(self, values: Floats) -> NDArray[np.complex128]:
        """Where points lie on the floor.

        Boards measure elevation worst. From the height of a body it is small, and so is limited.
        """
        if not self.has_angles:
            return 1j * values[:, Y].astype(float)
        x_m, y_m, z_m = over_floor(values, self._scene)[:, : Z + 1].T.astype(float)
        radar_m = (self._scene.height_m or MID_BODY_M) - MID_BODY_M
        if abs(radar_m) <= LEVEL_M:
            beyond_m2 = (z_m - radar_m) ** 2 - (z_m.clip(-LEVEL_M, LEVEL_M) - radar_m) ** 2
            y_m = np.sqrt(y_m**2 + beyond_m2)
        return x_m + 1j * y_m

    def _divide(self, ticks: Iterable[_Timed]) -> Iterator[TrackMaps]:
        runs: dict[int, list[_Timed]] = {number: [] for number in self._open}
        for timed in ticks:
            tracks = timed.tick.tracks
            for number in runs.keys() - tracks.keys() - {0}:
                yield self._track_maps(number, runs.pop(number), is_last=True)
            for number in tracks.keys() - runs.keys():
                yield self._with_past(number, tracks)
                runs[number] = []
            for run in runs.values():
                run.append(timed)
            self._past.append(timed)
        self._open = set(runs)
        yield from (self._track_maps(number, run) for number, run in sorted(runs.items()))

    def _with_past(self, number: int, tracks: dict[int, Mover]) -> TrackMaps:
        """The ticks that gave birth to a track, as if all tracks had been known in them."""
        person, known = tracks[number], []
        first_frame = (person.born - round(LEAD_S / self._tick_s)) * self._tick_frames
        past = [timed for timed in self._past if timed.frames.start >= first_frame]
        places = {track: track.place for track in tracks.values()}
        for frames, tick in reversed(past):
            places = {track: tick.places.get(track, place) for track, place in places.items()}
            claimants = list(dict.fromkeys([*places, *tick.claimants]))
            known.append(_Timed(frames, Tick(tracks, places | tick.places, claimants, set(), None)))
        return self._track_maps(number, known[::-1], is_past=True)

    def _track_maps(
        self, number: int, run: list[_Timed], is_last: bool = False, is_past: bool = False
    ) -> TrackMaps:
        def is_alone(timed: _Timed) -> bool:
            own = timed.tick.tracks.get(number)
            return not is_past and all(other is own for other in timed.tick.claimants)

        if not run:
            return TrackMaps(number, {}, (), is_last)
        parts = []
        for alone, group in groupby(run, is_alone):
            some = list(group)
            frames = range(some[0].frames.start, some[-1].frames.stop)
            if alone:
                parts.append({kind: tape.read(frames) for kind, tape in self._maps.items()})
            else:
                parts.append(self._own_maps(self._share(number, some, frames)))
        maps = {}
        for kind, tape in self._maps.items():
            steps = [part[kind] for part in parts]
            first_step = run[0].frames.start * tape.steps_a_frame
            joined = np.concatenate(steps) if len(steps) > 1 else steps[0]
            maps[kind] = Map(joined, self.axes[kind], first_step)
        return TrackMaps(number, maps, tuple(self._sighting(number, t) for t in run), is_last)

    def _sighting(self, number: int, timed: _Timed) -> Sighting:
        (frames, tick), own = timed, timed.tick.tracks.get(number)
        place = tick.places[own] if own else tick.likeliest
        position_m = None if place is None else (place.real, place.imag)
        time_s = (frames.start + frames.stop) / 2 * self._period_s
        return Sighting(time_s, position_m, own is not None, own in tick.mixed)

    def _share(self, number: int, run: list[_Timed], frames: range) -> Share:
        by_tick = np.full((len(run), 1 + max(len(t.tick.claimants) for t in run)), NOWHERE)
        for row, (_, tick) in zip(by_tick, run, strict=True):
            own = tick.tracks.get(number)
            others = [tick.places[other] for other in tick.claimants if other is not own]
            row[1 : 1 + len(others)] = others
            if own in tick.claimants:
                row[0] = tick.places[own]
            elif tick.likeliest is not None:
                row[0] = tick.likeliest
        places, points = (
            by_tick.repeat(self._tick_frames, 0)[: len(frames)],
            self._points.read(frames),
        )
        distances_m = abs(places[points.frame_of_point].T - self._places(points.values))
        is_own = distances_m[0] <= distances_m.min(axis=0).clip(max=OWN_REACH_M)
        return Share(frames, places, points, is_own)

    def _own_maps(self, share: Share) -> dict[Kind, Floats]:
        return self._point_maps(share, self.axes)

    def _point_maps(self, share: Share, kinds: Iterable[Kind]) -> dict[Kind, Floats]:
        maps = PointStream(self._period_s, kinds, self._scene).push(share.points.only(share.is_own))
        return {kind: each.power_db for kind, each in maps.items()}


class PointTracks(TrackStream):
    """The tracks in the points that a board sends."""

    def __init__(self, frame_period_s: float, kinds: Iterable[Kind], scene: Scene) -> None:
        self._stream = PointStream(frame_period_s, kinds, scene)
        super().__init__(frame_period_s, self._stream.axes, scene)

    def push(self, points: Points) -> Tracked:
        return self._follow(self._stream.push(points), visible(points, self._scene), False)

    def flush(self) -> Tracked:
        return self._follow(self._stream.flush(), Points.join([]), True)

    def push_all(self, blocks: Iterable[Points]) -> Iterator[Tracked]:
        yield from map(self.push, blocks)
        yield self.flush()


def board_tracks(waveform: Waveform, kinds: Iterable[Kind], scene: Scene) -> PointTracks:
    """For the points that a board sends as it runs this waveform."""
    if scene.empty_room:
        raise DataError(
            "An empty room is applied to raw samples, but the board sends points. Leave out "
            "`empty_room=`, and keep what moves by itself out with `zone_m=`."
        )
    if Kind.RANGE_DOPPLER in (kinds := tuple(kinds)):
        raise DataError(
            "The model reads range-Doppler maps, but the board sends points. Enrol one from the "
            "board's own takes, with no `inputs=`."
        )
    return PointTracks(waveform.frame_period_s, kinds, scene.mounted(waveform))
