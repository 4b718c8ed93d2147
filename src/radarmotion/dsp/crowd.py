"""Whether several people move, at separate ranges.

A second peak of motion counts as a person if it is about as large as the first once the
spreading loss is undone, lasts, and keeps a rhythm of its own. An echo of the first person off
the floor or a wall speeds up and slows down with them; a fan never does either.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion.dsp.jit import inner_kernel, kernel
from radarmotion.maps import Floats
from radarmotion.waveform import Waveform

SEPARATION_M = 1.2
VALLEY = 0.1
"""Between two people, the power of motion falls to this share of the weaker one's."""
SIZE_RATIO = 30.0
SIGHTING_S = 0.4
RHYTHM_S = 1.5
SAME_RHYTHM = 0.6
"""The correlation of two speeds above which one is an echo of the other."""
MIN_SPEED_CHANGE_M_S = 0.04
_ABOVE_NOISE = 10.0


class _Settings(NamedTuple):
    separation: int
    half_body: int
    nearest: float
    span_m_s: float
    sighting_rate: float
    rhythm_rate: float


class Crowd:
    """Marks steps, using only those so far."""

    def __init__(self, waveform: Waveform, step_s: float) -> None:
        bin_m = waveform.range_resolution_m
        self._settings = _Settings(
            separation=max(3, round(SEPARATION_M / bin_m)),
            half_body=max(1, round(0.4 / bin_m)),
            nearest=1 / bin_m,
            span_m_s=2 * waveform.max_velocity_m_s,
            sighting_rate=1 - math.exp(-step_s / SIGHTING_S),
            rhythm_rate=1 - math.exp(-step_s / RHYTHM_S),
        )
        self._sums = np.zeros(7)

    def push(
        self, power: Floats, profiles: Floats, motion: Floats, centres: NDArray[np.intp]
    ) -> NDArray[np.bool_]:
        """From the (step, velocity, range) power and what the gate made of it."""
        crowded = np.empty(len(power), np.bool_)
        _mark(power, profiles, motion, centres, self._settings, self._sums, crowded)
        return crowded


@kernel
def _mark(
    power: Floats,
    profiles: Floats,
    motion: Floats,
    centres: NDArray[np.intp],
    settings: _Settings,
    sums: NDArray[np.float64],
    crowded: NDArray[np.bool_],
) -> None:
    """`sums` fade: of sightings, and of 1, a, b, aa, bb and ab for the two speeds a and b."""
    for step in range(len(power)):
        other = _other_mover(motion, step, centres[step], settings)
        sums[0] += settings.sighting_rate * ((other >= 0) - sums[0])
        a = b = one = 0.0
        if other >= 0:
            nearer, farther = (
                (other, centres[step]) if other < centres[step] else (centres[step], other)
            )
            a = _speed(power, profiles, step, nearer, settings)
            b = _speed(power, profiles, step, farther, settings)
            one = 1.0 if a > 0 and b > 0 else 0.0
        for index, term in enumerate((1.0, a, b, a * a, b * b, a * b)):
            sums[index + 1] += settings.rhythm_rate * (one * term - sums[index + 1])
        weight = sums[1] + 1e-30
        mean_a, mean_b = sums[2] / weight, sums[3] / weight
        variance_a, variance_b = sums[4] / weight - mean_a**2, sums[5] / weight - mean_b**2
        covariance = sums[6] / weight - mean_a * mean_b
        both_vary = variance_a > MIN_SPEED_CHANGE_M_S**2 and variance_b > MIN_SPEED_CHANGE_M_S**2
        is_echo = covariance > 0 and covariance**2 > SAME_RHYTHM**2 * variance_a * variance_b
        crowded[step] = sums[0] > 0.5 and weight > 0.25 and both_vary and not is_echo


@inner_kernel
def _other_mover(motion: Floats, step: int, centre: int, settings: _Settings) -> int:
    """The range bin of the largest mover that is apart from the one in the gate, or -1."""
    own = 0.0
    for at in range(centre - settings.half_body, centre + settings.half_body + 1):
        if 0 <= at < motion.shape[1] and motion[step, at] > own:
            own = motion[step, at]
    own_size = own * (centre * centre + settings.nearest**2) ** 2
    largest, found = own_size / SIZE_RATIO, -1
    for direction in range(-1, 2, 2):
        valley, at = own, centre
        while 0 <= at < motion.shape[1]:
            here = motion[step, at]
            valley = here if here < valley else valley
            size = here * (at * at + settings.nearest**2) ** 2
            is_apart = abs(at - centre) >= settings.separation and valley < VALLEY * here
            if is_apart and size > largest:
                largest, found = size, at
            at += direction
    return found if largest < SIZE_RATIO * own_size else -1


@inner_kernel
def _speed(power: Floats, profiles: Floats, step: int, centre: int, settings: _Settings) -> float:
    """The mean speed of the cells around a range that stand above the noise, or zero."""
    _, loops, ranges = power.shape
    mass, moment = 1e-30, 0.0
    for at in range(centre - settings.half_body, centre + settings.half_body + 1):
        if 0 <= at < ranges:
            noise = _ABOVE_NOISE * profiles[step, 1, at]
            for velocity in range(loops):
                if power[step, velocity, at] > noise:
                    weight = math.sqrt(power[step, velocity, at] - noise)
                    mass += weight
                    moment += weight * abs(velocity - loops // 2)
    return moment / mass * settings.span_m_s / loops
