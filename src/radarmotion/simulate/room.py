"""Everything in a scene but the performer: the radar's mount, the furniture and other movers."""

from dataclasses import dataclass

import numpy as np

from radarmotion.simulate.body import Body
from radarmotion.simulate.people import Person
from radarmotion.simulate.scripts import Script, perform
from radarmotion.simulate.settings import require_within
from radarmotion.simulate.skeleton import Array, Joint, X, Y, turned_about_vertical
from radarmotion.simulate.targets import Blades, Points, Target


def _require_place(what: str, distance_m: float, azimuth_deg: float) -> None:
    require_within(f"the {what}'s distance_m", distance_m, 0.3, 100)
    require_within(f"the {what}'s azimuth_deg", azimuth_deg, -90, 90)


@dataclass(frozen=True, kw_only=True)
class Fan:
    """A standing fan. Azimuth is to the radar's left; at aspect 0 it blows at the radar."""

    distance_m: float = 3.5
    azimuth_deg: float = -25.0
    aspect_deg: float = 15.0
    turns_per_s: float = 14.0
    radius_m: float = 0.17

    def __post_init__(self) -> None:
        _require_place("fan", self.distance_m, self.azimuth_deg)
        require_within("the fan's aspect_deg", self.aspect_deg, -360, 360)
        require_within("the fan's turns_per_s", self.turns_per_s, 0, 60)
        require_within("the fan's radius_m", self.radius_m, 0.02, 1)

    def target(self) -> Target:
        azimuth = np.radians(self.azimuth_deg)
        hub_m = np.array([self.distance_m * np.cos(azimuth), self.distance_m * np.sin(azimuth), 1])
        return Blades(hub_m, azimuth + np.radians(self.aspect_deg), self.turns_per_s, self.radius_m)


@dataclass(frozen=True, kw_only=True)
class Bystander:
    """A second person, whose motions are not labelled."""

    distance_m: float = 4.5
    azimuth_deg: float = 20.0
    aspect_deg: float = 30.0
    script: Script | None = None
    """None to pace up and down for as long as the take lasts."""
    person: Person | None = None

    def __post_init__(self) -> None:
        _require_place("second person", self.distance_m, self.azimuth_deg)
        require_within("the second person's aspect_deg", self.aspect_deg, -360, 360)

    def target(self, duration_s: float, rng: np.random.Generator) -> Target:
        person = self.person or Person.random(rng)
        pacing = [("walk_across", 2.4), ("turn_around", 1.4)] * int(duration_s / 3.8 + 1)
        joints = perform(
            self.script or pacing, person, rng, pause_s=(0, 0.5), duration_s=max(duration_s, 0.2)
        ).joints
        return Body(place(joints, self.distance_m, self.aspect_deg, self.azimuth_deg), person, rng)


@dataclass(frozen=True, kw_only=True)
class Room:
    """The surroundings, and the radar's mount, antenna and sensitivity."""

    radar_height_m: float = 1.0
    beam_width_deg: tuple[float, float] = (70.0, 50.0)
    """Across and up, between the half-power points of one antenna."""
    snr_db: float = 65.0
    """Of 1 square metre 2 m ahead, after the range and Doppler FFTs, whatever the waveform."""
    floor_reflection: float = 0.2
    """The share of amplitude that bounces off the floor."""
    furniture: int = 8
    """The number of static reflectors."""
    leakage: float = 3.0
    """From transmitter to receiver, in the amplitude of 1 square metre at 2 m."""
    fan: Fan | None = None
    second_person: Bystander | None = None

    def __post_init__(self) -> None:
        require_within("radar_height_m", self.radar_height_m, 0.05, 10)
        for width_deg in self.beam_width_deg:
            require_within("beam_width_deg", width_deg, 5, 360)
        require_within("snr_db", self.snr_db, -20, 140)
        require_within("floor_reflection", self.floor_reflection, 0, 1)
        require_within("furniture", self.furniture, 0, 1000)
        require_within("leakage", self.leakage, 0, 1000)

    def movers(self, duration_s: float, rng: np.random.Generator) -> list[Target]:
        fans = [self.fan.target()] if self.fan else []
        return fans + ([self.second_person.target(duration_s, rng)] if self.second_person else [])

    def clutter(self, max_range_m: float, rng: np.random.Generator) -> Target:
        """Furniture, and the leakage as a point just in front of the antennas."""
        distances_m = np.append(rng.uniform(0.2, 1, self.furniture) * min(max_range_m, 10), 0.04)
        azimuths = np.append(rng.uniform(-0.9, 0.9, self.furniture), 0)
        heights_m = np.append(rng.uniform(0.2, 1.8, self.furniture), self.radar_height_m)
        leakage_m2 = self.leakage**2 * (NEAREST_RANGE_M / REFERENCE_RANGE_M) ** 4
        return Points(
            np.array([distances_m * np.cos(azimuths), distances_m * np.sin(azimuths), heights_m]),
            np.append(rng.lognormal(-0.5, 1, self.furniture), leakage_m2),
        )


REFERENCE_RANGE_M = 2.0
NEAREST_RANGE_M = 0.3
"""Echoes grow no stronger inside this range, where the antennas' far field ends."""

FREE_SPACE = Room(floor_reflection=0, furniture=0, leakage=0)


def place(joints: Array, distance_m: float, aspect_deg: float, azimuth_deg: float = 0.0) -> Array:
    """Stand a performance in the room, with the pelvis no nearer than `distance_m`."""
    joints = turned_about_vertical(joints, np.pi + np.radians(aspect_deg))
    pelvis = joints[:, Joint.PELVIS]
    joints[..., X] += distance_m - pelvis[:, X].min()
    joints[..., Y] -= (pelvis[:, Y].min() + pelvis[:, Y].max()) / 2
    return turned_about_vertical(joints, np.radians(azimuth_deg))
