"""One take, as the maps that it offers."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from radarmotion.capture.recording import Recording
from radarmotion.core.errors import DataError, Problem
from radarmotion.core.maps import Axes, Kind, Map, Maps
from radarmotion.core.points import Points
from radarmotion.core.tracks import Tracked
from radarmotion.dsp.scene import Scene

KINDS = (Kind.MICRO_DOPPLER, Kind.RANGE_DOPPLER, Kind.RANGE_TIME)
"""Every kind of map of power, the most useful first."""


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """Anything that yields maps. Its values are read only as they are asked for."""

    name: str
    all_axes: Mapping[Kind, Axes]
    all_steps: Mapping[Kind, int]
    read: Callable[[Sequence[Kind]], Iterator[Maps]]
    files: tuple[Path, ...] = ()
    """The files that hold its values; none if they are in memory."""
    settings: str = ""
    """All that its maps depend on, besides the bytes of `files`."""
    layout: Mapping[str, str] = field(default_factory=dict)
    """How its stored values were read: keys of an `axes.json`, with their values as JSON."""
    assumed: frozenset[str] = frozenset()
    """The keys of `layout` that nothing stated."""
    assumed_scale: str | None = None
    """What its values were taken for, where nothing says."""
    recording: Recording | None = None
    digest: Callable[[], str] | None = None
    """Gives its fingerprint, where that is not the hash of its first kind of map."""
    points: Callable[[], Iterator[Points]] | None = None
    """Yields all its detections as the radar saw them, if it offers points."""
    scene: Scene = field(default_factory=Scene)
    """Through which its points become maps."""
    problems: tuple[Problem, ...] = ()
    """What was skipped in a file of points."""
    read_tracks: Callable[[Sequence[Kind]], Iterator[Tracked]] | None = None
    """None where people cannot be told apart."""

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(self.all_axes)

    def require(self, kinds: Iterable[Kind]) -> None:
        for kind in kinds:
            if kind is Kind.POINTS and kind not in self.all_axes:
                raise DataError(
                    f"Expected points, but {self.name} offers only {', '.join(self.kinds)}. Raw "
                    "samples give points only where their config says where the antennas are, "
                    "as with a comment such as `% Board: IWR6843ISK` in a .cfg. A model that is "
                    "enrolled with `inputs=micro-doppler` needs no points."
                )
            if kind not in self.all_axes:
                raise DataError(
                    f"Expected {kind} maps, but {self.name} offers only {', '.join(self.kinds)}. "
                    "Give the raw recording, or choose another kind with `inputs=`."
                )

    def axes(self, kind: Kind) -> Axes:
        self.require([kind])
        return self.all_axes[kind]

    def steps(self, kind: Kind) -> int:
        self.require([kind])
        return self.all_steps[kind]

    def blocks(self, kinds: Sequence[Kind]) -> Iterator[Maps]:
        """The maps from first step to last, in bounded blocks that each hold one kind or more."""
        self.require(kinds)
        return self.read(kinds)

    def maps(self, kind: Kind) -> Iterator[Map]:
        """The blocks of one kind of map."""
        return (maps[kind] for maps in self.blocks([kind]))

    def whole(self, kind: Kind) -> Map:
        return Map(np.concatenate([block.power_db for block in self.maps(kind)]), self.axes(kind))

    def tracks(self, kinds: Sequence[Kind]) -> Iterator[Tracked]:
        """The maps of each person, in blocks."""
        self.require(kinds)
        return self.read_tracks(kinds) if self.read_tracks else map(Tracked.alone, self.read(kinds))

    def of_track(self, track: int) -> "Source":
        """The take as if only one person were in it. Where they have no track, it has no data.

        Args:
            track: As an event gives it.
        """
        settings, read = f"{self.settings} track {track}", partial(self._track_blocks, track)
        return replace(self, read=read, read_tracks=None, settings=settings)

    def _track_blocks(self, track: int, kinds: Sequence[Kind]) -> Iterator[Maps]:
        steps, seen = dict.fromkeys(kinds, 0), set()

        def blanks(like: Map, stop: int) -> Iterator[Maps]:
            for first in range(steps[kind := like.axes.kind], stop, 64):
                shape = min(stop - first, 64), *like.power_db.shape[1:]
                yield {kind: Map(np.full(shape, np.nan, np.float32), like.axes, first)}

        last: Maps = {}
        for block in (block for tracked in self.tracks(kinds) for block in tracked.tracks):
            seen.add(block.track)
            for kind, own in block.maps.items() if block.track == track else ():
                yield from blanks(own, own.first_step)
                yield {kind: own}
                steps[kind], last[kind] = own.first_step + len(own.power_db), own
        if not last:
            raise no_track(self.name, track, seen)
        for kind, own in last.items():
            yield from blanks(own, self.steps(kind))

    def fingerprint(self) -> str:
        """Equal for sources with the same values, whatever their files' names and formats.

        Models store these, so a change to the digest hides their training takes from `evaluate`.
        """
        if self.digest:
            return self.digest()
        digest = hashlib.sha256()
        for block in self.maps(self.kinds[0]):
            digest.update(block.power_db.tobytes())
        return digest.hexdigest()


def shared_kinds(sources: Iterable[Source]) -> tuple[Kind, ...]:
    """The kinds of map that all the sources offer, the most useful first."""
    offers = {source.kinds for source in sources}
    return tuple(kind for kind in (*KINDS, Kind.POINTS) if all(kind in offer for offer in offers))


def require_plain_scene(scene: Scene, name: str) -> None:
    if scene.zone_m is not None or scene.empty_room is not None:
        raise DataError(
            f"A zone or an empty room is applied to the raw samples of an FMCW radar, but {name} "
            "holds none. Give the raw recording, or leave out `zone_m=` and `empty_room=`."
        )


def no_track(name: str, track: int, tracks: Iterable[int]) -> DataError:
    known = ", ".join(map(str, sorted(tracks)))
    return DataError(f"{name} has no track {track}. Choose `track=` among {known}.")


def no_data(name: str) -> DataError:
    return DataError(
        f"{name} holds no data: every step is lost, zero or not a number. Record or save it again."
    )
