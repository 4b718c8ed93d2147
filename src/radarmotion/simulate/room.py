"""Everything in a scene but the performer: the radar's mount, the furniture and other movers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radarmotion.simulate.body import Body
from radarmotion.simulate.obstacles import Wall
from radarmotion.simulate.people import Person
from radarmotion.simulate.scripts import Script, perform
from radarmotion.simulate.settings import require_within
from radarmotion.simulate.skeleton import Array, Joint, X, Y, rotated_about_z
from radarmotion.simulate.targets import PointTargets, Scatterers, Target

REFERENCE_RANGE_M = 2.0
NEAREST_RANGE_M = 0.3
"""Echoes grow no stronger inside this range, where the antennas' far field ends."""


def _require_place(what: str, mover: "Fan | Participant | Bystander") -> None:
    require_within(f"the {what}'s distance_m", mover.distance_m, 0.3, 100)
    require_within(f"the {what}'s azimuth_deg", mover.azimuth_deg, -90, 90)
    require_within(f"the {what}'s aspect_deg", mover.aspect_deg, -360, 360)


@dataclass(frozen=True, kw_only=True)
class Fan:
    """A standing fan, with three blades 1 m above the floor.

    Args:
        distance_m: From the radar, along the floor.
        azimuth_deg: To the radar's left.
        aspect_deg: At 0 it blows at the radar.
        turns_per_s: How fast it spins.
        radius_m: The length of a blade.
    """

    distance_m: float = 3.5
    azimuth_deg: float = -25.0
    aspect_deg: float = 15.0
    turns_per_s: float = 14.0
    radius_m: float = 0.17

    def __post_init__(self) -> None:
        _require_place("fan", self)
        require_within("the fan's turns_per_s", self.turns_per_s, 0, 60)
        require_within("the fan's radius_m", self.radius_m, 0.02, 1)

    @property
    def nodes_per_s(self) -> float:
        return 12 * self.turns_per_s

    def scatterers(self, times_s: Array, radar_m: Array) -> Scatterers:
        radii_m = np.tile(np.linspace(0.3, 1, 5), 3) * self.radius_m
        blades = np.repeat(np.arange(3) / 3, 5) + np.tile([0, 0.05, -0.04, 0.03, 0], 3)
        angles = 2 * np.pi * (self.turns_per_s * times_s[..., None] + blades)
        azimuth, sideways_m = np.radians(self.azimuth_deg), radii_m * np.cos(angles)
        facing = azimuth + np.radians(self.aspect_deg)
        x = self.distance_m * np.cos(azimuth) - sideways_m * np.sin(facing)
        y = self.distance_m * np.sin(azimuth) + sideways_m * np.cos(facing)
        amplitudes = np.full((len(times_s), len(radii_m)), 0.04)
        return Scatterers(np.stack([x, y, 1 + radii_m * np.sin(angles)]), amplitudes)


@dataclass(frozen=True, kw_only=True)
class Participant:
    """One of several people whose motions are labelled.

    Args:
        script: As in `simulate_take`.
        distance_m: The nearest that they come to the radar.
        azimuth_deg: To the radar's left. The middle of their way lies there.
        aspect_deg: At 0 they face the radar or travel to it, and at 90 have turned left.
        person: A random one unless given.
    """

    script: Script
    distance_m: float = 2.0
    azimuth_deg: float = 0.0
    aspect_deg: float = 0.0
    person: Person | None = None

    def __post_init__(self) -> None:
        _require_place("participant", self)


@dataclass(frozen=True, kw_only=True)
class Bystander:
    """A second person, whose motions are not labelled.

    Args:
        distance_m: The nearest that they come to the radar.
        azimuth_deg: To the radar's left.
        aspect_deg: At 0 they face the radar.
        script: As in `simulate_take`. Without one, they pace up and down.
        person: A random one unless given.
    """

    distance_m: float = 4.5
    azimuth_deg: float = 20.0
    aspect_deg: float = 30.0
    script: Script | None = None
    person: Person | None = None

    def __post_init__(self) -> None:
        _require_place("second person", self)

    def target(self, duration_s: float, rng: np.random.Generator) -> Target:
        person = self.person or Person.random(rng)
        pacing = [("walk_across", 2.4), ("turn_around", 1.4)] * int(duration_s / 3.8 + 1)
        script, duration_s = self.script or pacing, max(duration_s, 0.2)
        joints = perform(script, person, rng, pause_s=(0, 0.5), duration_s=duration_s).joints
        return Body(place(joints, self.distance_m, self.aspect_deg, self.azimuth_deg), person, rng)


@dataclass(frozen=True, kw_only=True)
class Room:
    """The surroundings, and the radar's mount, antenna and sensitivity.

    Args:
        radar_height_m: Above the floor.
        beam_width_deg: Across and up, between the half-power points of one antenna.
        snr_db: Of 1 square metre 2 m ahead, after the range and Doppler FFTs, for any waveform.
        floor_reflection: The share of amplitude that bounces off the floor.
        furniture: The number of static reflectors.
        leakage: From transmitter to receiver, in the amplitude of 1 square metre at 2 m.
        fan: A fan that runs throughout.
        second_person: Someone besides the performer.
        walls: Each one makes a take about twice as slow to simulate.
    """

    radar_height_m: float = 1.0
    beam_width_deg: tuple[float, float] = (70.0, 50.0)
    snr_db: float = 65.0
    floor_reflection: float = 0.2
    furniture: int = 8
    leakage: float = 3.0
    fan: Fan | None = None
    second_person: Bystander | None = None
    walls: Sequence[Wall] = ()

    def __post_init__(self) -> None:
        require_within("radar_height_m", self.radar_height_m, 0.05, 10)
        for width_deg in self.beam_width_deg:
            require_within("beam_width_deg", width_deg, 5, 360)
        require_within("snr_db", self.snr_db, -20, 140)
        require_within("floor_reflection", self.floor_reflection, 0, 1)
        require_within("furniture", self.furniture, 0, 1000)
        require_within("leakage", self.leakage, 0, 1000)

    def movers(self, duration_s: float, rng: np.random.Generator) -> list[Target]:
        fans: list[Target] = [self.fan] if self.fan else []
        return fans + ([self.second_person.target(duration_s, rng)] if self.second_person else [])

    def clutter(self, max_range_m: float, rng: np.random.Generator) -> Target:
        """Furniture, and the leakage as a point just in front of the antennas."""
        distances_m = np.append(rng.uniform(0.2, 1, self.furniture) * min(max_range_m, 10), 0.04)
        azimuths = np.append(rng.uniform(-0.9, 0.9, self.furniture), 0)
        heights_m = np.append(rng.uniform(0.2, 1.8, self.furniture), self.radar_height_m)
        leakage_m2 = self.leakage**2 * (NEAREST_RANGE_M / REFERENCE_RANGE_M) ** 4
        at_m = np.array([distances_m * np.cos(azimuths), distances_m * np.sin(azimuths), heights_m])
        return PointTargets(at_m, np.append(rng.lognormal(-0.5, 1, self.furniture), leakage_m2))


def place(joints: Array, distance_m: float, aspect_deg: float, azimuth_deg: float = 0.0) -> Array:
    """Stand a performance in the room, with the pelvis no nearer than `distance_m`."""
    joints = rotated_about_z(joints, np.pi + np.radians(aspect_deg))
    pelvis = joints[:, Joint.PELVIS]
    joints[..., X] += distance_m - pelvis[:, X].min()
    joints[..., Y] -= (pelvis[:, Y].min() + pelvis[:, Y].max()) / 2
    return rotated_about_z(joints, np.radians(azimuth_deg))
