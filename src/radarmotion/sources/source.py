"""One take, as the maps that it offers."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from radarmotion.core.errors import DataError
from radarmotion.core.maps import Axes, Kind, Map, Maps

if TYPE_CHECKING:
    from radarmotion.capture.recording import Recording
    from radarmotion.dsp.scene import Scene


@dataclass(frozen=True)
class Outline:
    """What choosing a grid needs to know of a sample. It is small enough to keep for each take."""

    name: str
    axes: Mapping[Kind, Axes]
    assumed_scale: str | None

    def require(self, kinds: Sequence[Kind]) -> None:
        _require(kinds, tuple(self.axes), self.name)


def shared_kinds(outlines: Iterable[Outline]) -> tuple[Kind, ...]:
    """The kinds of map that all offer, the most useful first."""
    offers = {frozenset(outline.axes) for outline in outlines}
    return tuple(kind for kind in RecordingSource.kinds if all(kind in offer for offer in offers))


class Source(ABC):
    """A raw recording, an array or a picture. Its values are read only as they are asked for."""

    name: str
    kinds: tuple[Kind, ...]
    recording: "Recording | None" = None
    files: tuple[Path, ...] = ()
    """The files that hold its values; none for a sample in memory."""
    assumed_scale: str | None = None
    """What its values were taken for, where nothing says."""

    @property
    @abstractmethod
    def settings(self) -> str:
        """All that its maps depend on, besides the bytes of `files`."""

    @abstractmethod
    def axes(self, kind: Kind) -> Axes: ...

    @abstractmethod
    def steps(self, kind: Kind) -> int: ...

    @abstractmethod
    def blocks(self, kinds: Sequence[Kind]) -> Iterator[Maps]:
        """The maps from the first step to the last, in blocks of bounded size."""

    def whole(self, kind: Kind) -> Map:
        blocks = [maps[kind] for maps in self.blocks([kind])]
        crowded = [block.crowded for block in blocks if block.crowded is not None]
        return Map(
            np.concatenate([block.power_db for block in blocks]),
            self.axes(kind),
            crowded=np.concatenate(crowded) if len(crowded) == len(blocks) else None,
        )

    def fingerprint(self) -> str:
        """Equal for samples with the same values, whatever their files' names and formats.

        Models store these, so a change to the digest hides their training takes from `evaluate`.
        """
        digest, kind = hashlib.sha256(), self.kinds[0]
        for maps in self.blocks([kind]):
            digest.update(maps[kind].power_db.tobytes())
        return digest.hexdigest()

    def outline(self) -> Outline:
        return Outline(self.name, {k: self.axes(k) for k in self.kinds}, self.assumed_scale)

    def require(self, kinds: Sequence[Kind]) -> None:
        _require(kinds, self.kinds, self.name)


def _require(kinds: Sequence[Kind], offered: Sequence[Kind], name: str) -> None:
    for kind in kinds:
        if kind not in offered:
            raise DataError(
                f"Expected {kind} maps, but {name} offers only {', '.join(offered)}. "
                "Give the raw recording, or choose another kind with --input."
            )


class RecordingSource(Source):
    """Raw samples, turned into maps by the signal chain."""

    kinds = (Kind.MICRO_DOPPLER, Kind.RANGE_DOPPLER, Kind.RANGE_TIME)
    recording: "Recording"

    def __init__(self, recording: "Recording", scene: "Scene | None") -> None:
        from radarmotion.dsp.scene import Scene

        self.recording, self.name, self._scene = recording, recording.name, scene or Scene()
        self.files = recording.files

    @property
    def settings(self) -> str:
        take = self.recording
        return repr((take.waveform, take.config.layout, take.frames, take.known_lost, self._scene))

    def axes(self, kind: Kind) -> Axes:
        from radarmotion.dsp.stream import map_axes

        return map_axes(self.recording.waveform, kind)

    def steps(self, kind: Kind) -> int:
        step_s = self.axes(kind).time_step_s or self.recording.waveform.frame_period_s
        return round(self.recording.duration_s / step_s)

    def blocks(self, kinds: Sequence[Kind]) -> Iterator[Maps]:
        from radarmotion.dsp.stream import stream_maps

        return stream_maps(self.recording, kinds, self._scene)

    def fingerprint(self) -> str:
        # Receiver noise never repeats, so three frames tell takes apart.
        frames = self.recording.frames
        digest = hashlib.sha256(str(frames).encode())
        for frame in (0, frames // 2, frames - 1) if frames else ():
            cube = self.recording.read(frame, frame + 1).cube()
            digest.update((cube + 0).tobytes())  # Adding turns -0 into 0.
        return digest.hexdigest()
