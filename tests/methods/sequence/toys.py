"""Takes whose actions are bright bands, each at its own velocity."""

import numpy as np

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Kind
from radarmotion.core.timeline import Event

STEP_S = 0.05
BANDS = {"away": (0.68, 0.9), "sway": (0.42, 0.58), "toward": (0.1, 0.32)}


def toy_take(grid, events, duration_s, rng):
    (kind,) = grid.inputs
    ranges = (grid.range_bins,) if kind == Kind.RANGE_DOPPLER else ()
    levels = 0.1 * rng.random((round(duration_s / STEP_S), grid.velocity_bins, *ranges), np.float32)
    for event in events:
        low, high = (round(edge * grid.velocity_bins) for edge in BANDS[event.label])
        levels[round(event.start_s / STEP_S) : round(event.end_s / STEP_S), low:high] += 0.7
    return Example(Clip({kind: levels}, STEP_S), events=tuple(events))


def singles(grid, seed, count=12):
    """Takes of 2.5 s with one action each."""
    rng, takes = np.random.default_rng(seed), []
    for number in range(count):
        start_s, label = rng.uniform(0.3, 0.8), list(BANDS)[number % 3]
        take = toy_take(grid, [Event(start_s, start_s + rng.uniform(1, 1.5), label)], 2.5, rng)
        takes.append(Example(take.clip, label, take.events))
    return takes
