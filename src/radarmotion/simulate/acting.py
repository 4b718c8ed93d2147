"""What a motion is, and what a person makes of it on one occasion."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from radarmotion.core.timeline import Event
from radarmotion.simulate.curves import POSE_RATE_HZ, smooth_noise
from radarmotion.simulate.people import Person
from radarmotion.simulate.poses import ANGLES, ARM, LEG, columns, vector
from radarmotion.simulate.postures import ALL_POSTURES, AT_EASE, STANDING
from radarmotion.simulate.skeleton import Array


@dataclass(frozen=True, eq=False)
class Movement:
    """One performance of a motion, or of several."""

    joints: Array
    """(time, joint, axis) at `POSE_RATE_HZ`."""
    ends: str = STANDING
    turn_rad: float = 0.0
    """How far to the left the performer has turned by the end."""
    events: tuple[Event, ...] | None = None
    """None where the name of the motion labels all of it."""
    cuts_s: tuple[float, ...] = ()
    """Where splicing makes the body jump from one pose to another."""

    @property
    def duration_s(self) -> float:
        return (len(self.joints) - 1) / POSE_RATE_HZ


def retimed(
    events: Iterable[Event], shift_s: float = 0, stretch: float = 1, until_s: float = np.inf
) -> tuple[Event, ...]:
    """The events stretched, then shifted, and then cut off at `until_s`."""
    moved = ((e, e.start_s * stretch + shift_s, e.end_s * stretch + shift_s) for e in events)
    return tuple(replace(e, start_s=a, end_s=min(b, until_s)) for e, a, b in moved if a < until_s)


class Style:
    """How one performance departs from its motion: mostly by habit, partly by chance."""

    def __init__(self, actor: "Actor", motion: str) -> None:
        self._habits, self._rng = actor.person.habits(motion), actor.rng
        self.tempo = actor.person.tempo * self.factor(0.08)
        self.amplitude = actor.person.amplitude * self.factor(0.08)

    def offsets(self, spread: float, count: int) -> Array:
        return spread * (self._habits.normal(0, 0.85, count) + self._rng.normal(0, 0.5, count))

    def factor(self, spread: float) -> float:
        return float(np.exp(np.clip(self.offsets(spread, 1)[0], -2 * spread, 2 * spread)))

    def gains(self) -> Array:
        """A factor for each angle. Legs share one, or the body would lose its balance."""
        gains = self.amplitude * np.exp(self.offsets(0.14, len(ANGLES)))
        for name in LEG:
            gains[columns(name)] = self.amplitude**0.5
        for name in "tilt", "roll", "yaw":
            gains[columns(name)] = 1
        return gains

    def cycles(self, times_s: Array, total: float, unsteadiness: float) -> Array:
        """A count that rises from 0 to `total` at a pace that wavers."""
        noise = smooth_noise(self._rng, times_s, 0.7)[:, 0].astype(float)
        pace = 1 + np.tanh(2 * unsteadiness * noise) / 2
        count = pace.cumsum() - pace[0]
        return count * (total / count[-1])


class Actor:
    """A person in the course of one take."""

    def __init__(self, person: Person, rng: np.random.Generator) -> None:
        self.person, self.rng = person, rng
        self.posture = STANDING
        self._poses: dict[str, Array] = {}

    def pose(self, posture: str) -> Array:
        """The angles at rest. They hold for the whole take, so that motions join."""
        if posture not in self._poses:
            style = Style(self, posture)
            depth = style.factor(ALL_POSTURES[posture].depth_spread)
            angles = vector(AT_EASE) + depth * vector(ALL_POSTURES[posture].pose)
            for name in ARM:
                angles[columns(name)] += style.offsets(4, 2)
            for name in "lean", "bend", "nod":
                angles[columns(name)] += style.offsets(2.5, 1)
            self._poses[posture] = angles
        return self._poses[posture]


class Motion(Protocol):
    """A class of movement that any person can perform."""

    @property
    def name(self) -> str: ...

    @property
    def starts(self) -> tuple[str, ...]:
        """The postures that it can begin in, the usual one first; empty for any."""

    def perform(self, actor: Actor, duration_s: float | None) -> Movement:
        """Facing along x. Without a duration, it takes the time that comes naturally."""
