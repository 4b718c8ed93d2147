"""What the tracker makes of a block of frames: the maps of each person, and where they were."""

from dataclasses import dataclass
from typing import NamedTuple

from radarmotion.core.maps import Maps

MAX_PAST_S = 5.0
"""The most of its past that a new track brings with it."""


class Sighting(NamedTuple):
    """Where a track was at a time."""

    time_s: float
    position_m: tuple[float, float] | None
    is_person: bool
    """While track 0 has nobody, its position is that of whatever moves most, if anything does."""
    is_mixed: bool
    """Whether someone else was too near to be kept out of its maps."""


@dataclass(frozen=True)
class TrackMaps:
    """The next steps of one track.

    Track 0 has every step of a take, whether or not it has a person. Another starts at its first
    `first_step`, and its number is free again after its last block.
    """

    track: int
    maps: Maps
    sightings: tuple[Sighting, ...] = ()
    is_last: bool = False


@dataclass(frozen=True)
class Tracked:
    maps: Maps
    """Of the whole scene. Those of the tracks may lag a few frames behind."""
    tracks: tuple[TrackMaps, ...]

    @classmethod
    def alone(cls, maps: Maps) -> "Tracked":
        """Maps in which people cannot be told apart."""
        return cls(maps, (TrackMaps(0, maps),))
