"""Whether several people move, at separate ranges.

A second peak of motion counts as a person if it is about as large as the first once the
spreading loss is undone, lasts, and keeps a rhythm of its own. An echo of the first person off
the floor or a wall speeds up and slows down with them; a fan has one speed and no direction.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Floats
from radarmotion.dsp.jit import inner_kernel, kernel
from radarmotion.waveform import Waveform

SEPARATION_M = 1.2
VALLEY = 0.1
"""Between two people, the power of motion falls to this share of the weaker one's."""
SIZE_RATIO = 30.0
SIGHTING_S = 0.4
RHYTHM_S = 1.5
SAME_RHYTHM = 0.6
"""The correlation of two movers above which one is an echo of the other."""
FAN_STEADINESS = 0.25
"""The deviation of a fan's mean speed stays under this share of it."""

_ABOVE_NOISE = 10.0
_SPEED, _VELOCITY, _EFFORT = range(3)
"""The traits of a mover. Effort is the logarithm of its power times its squared velocity."""


class _CrowdSettings(NamedTuple):
    separation: int
    half_body: int
    nearest: float
    sighting_rate: float
    rhythm_rate: float


class _CrowdState(NamedTuple):
    presence: NDArray[np.float64]
    """The share of recent steps with a second mover, over `SIGHTING_S` and over `RHYTHM_S`."""
    traits: NDArray[np.float64]
    """(nearer or farther mover, trait)"""
    means: NDArray[np.float64]
    products: NDArray[np.float64]


class Crowd:
    """Marks steps, using only those so far."""

    def __init__(self, waveform: Waveform, step_s: float) -> None:
        bin_m = waveform.range_resolution_m
        self._settings = _CrowdSettings(
            separation=max(3, round(SEPARATION_M / bin_m)),
            half_body=max(1, round(0.4 / bin_m)),
            nearest=1 / bin_m,
            sighting_rate=1 - math.exp(-step_s / SIGHTING_S),
            rhythm_rate=1 - math.exp(-step_s / RHYTHM_S),
        )
        self._state = _CrowdState(np.zeros(2), np.zeros((2, 3)), np.zeros((2, 3)), np.zeros((3, 3)))

    def push(
        self, power: Floats, profiles: Floats, motion: Floats, centres: NDArray[np.intp]
    ) -> NDArray[np.bool_]:
        """From the (step, velocity, range) power and what the gate made of it."""
        crowded = np.empty(len(power), np.bool_)
        _mark(power, profiles, motion, centres, self._settings, self._state, crowded)
        return crowded


@kernel
def _mark(
    power: Floats,
    profiles: Floats,
    motion: Floats,
    centres: NDArray[np.intp],
    settings: _CrowdSettings,
    state: _CrowdState,
    crowded: NDArray[np.bool_],
) -> None:
    presence, traits, means, products = state
    for step in range(len(power)):
        centre = centres[step]
        other = _other_mover(motion, step, centre, settings)
        is_seen = other >= 0
        for mover in range(2):
            at = other if (other > centre) == mover else centre
            is_seen = is_seen and _describe(power, profiles, step, at, settings, traits, mover)
        presence[0] += settings.sighting_rate * (is_seen - presence[0])
        presence[1] += settings.rhythm_rate * (is_seen - presence[1])
        if is_seen:
            _learn(traits, settings.rhythm_rate / presence[1], means, products)
        crowded[step] = presence[0] > 0.5 and presence[1] > 0.3 and _are_people(means, products)


@inner_kernel
def _learn(traits: NDArray, rate: float, means: NDArray, products: NDArray) -> None:
    """Update the fading means, and the (co)variances: nearer, farther, and between the two."""
    for trait in range(3):
        a, b = traits[0, trait] - means[0, trait], traits[1, trait] - means[1, trait]
        means[0, trait] += rate * a
        means[1, trait] += rate * b
        for index, product in enumerate((a * a, b * b, a * b)):
            products[index, trait] = (1 - rate) * (products[index, trait] + rate * product)


@inner_kernel
def _are_people(means: NDArray, products: NDArray) -> bool:
    for mover in range(2):
        speed = means[mover, _SPEED]
        is_steady = products[mover, _SPEED] < (FAN_STEADINESS * speed) ** 2
        if is_steady and abs(means[mover, _VELOCITY]) < speed / 2:
            return False
    # A wall behind the person reverses their velocity, but no echo reverses their effort.
    if products[2, _EFFORT] > SAME_RHYTHM * math.sqrt(products[0, _EFFORT] * products[1, _EFFORT]):
        return False
    spread = math.sqrt(products[0, _VELOCITY] * products[1, _VELOCITY])
    return abs(products[2, _VELOCITY]) < SAME_RHYTHM * spread


@inner_kernel
def _other_mover(motion: Floats, step: int, centre: int, settings: _CrowdSettings) -> int:
    """The range bin of the largest mover that is apart from the one in the gate, or -1."""
    own = 0.0
    for at in range(centre - settings.half_body, centre + settings.half_body + 1):
        if 0 <= at < motion.shape[1] and motion[step, at] > own:
            own = motion[step, at]
    own_size = own * _spreading_loss(centre, settings)
    largest, found = own_size / SIZE_RATIO, -1
    for direction in range(-1, 2, 2):
        valley, at = own, centre
        while 0 <= at < motion.shape[1]:
            here = motion[step, at]
            valley = here if here < valley else valley
            size = here * _spreading_loss(at, settings)
            is_apart = abs(at - centre) >= settings.separation and valley < VALLEY * here
            if is_apart and size > largest:
                largest, found = size, at
            at += direction
    return found if largest < SIZE_RATIO * own_size else -1


@inner_kernel
def _describe(
    power: Floats,
    profiles: Floats,
    step: int,
    centre: int,
    settings: _CrowdSettings,
    traits: NDArray,
    mover: int,
) -> bool:
    """Fill a mover's traits from the cells around a range. False if none is above the noise."""
    _, loops, ranges = power.shape
    mass = speed = velocity = effort = 0.0
    for row in range(loops):
        total, doppler = 0.0, row - loops // 2
        for at in range(centre - settings.half_body, centre + settings.half_body + 1):
            if 0 <= at < ranges:
                excess = power[step, row, at] - _ABOVE_NOISE * profiles[step, 1, at]
                total += excess if excess > 0 else 0
        # By amplitude, so that the limbs count beside the torso.
        amplitude = math.sqrt(total)
        mass += amplitude
        speed += amplitude * abs(doppler)
        velocity += amplitude * doppler
        effort += total * doppler * doppler
    traits[mover, _SPEED], traits[mover, _VELOCITY] = speed / mass, velocity / mass
    traits[mover, _EFFORT] = math.log(effort * _spreading_loss(centre, settings))
    return effort > 0


@inner_kernel
def _spreading_loss(at: int, settings: _CrowdSettings) -> float:
    squared = at * at + settings.nearest * settings.nearest
    return squared * squared
