"""How much moves at each step, and so where the motion lies in a take that has only a label."""

from dataclasses import replace
from functools import cache

import numpy as np

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats
from radarmotion.core.numerics import moving_mean
from radarmotion.core.timeline import Event

NOISE_LEVEL = 0.15
STILL_ENERGY = 0.04
SMOOTHING_S = 0.25
ACTIVE_SHARE = 0.28
"""A step is active when its energy is this share of the way from rest to the take's busiest."""
LULL_WEIGHT = 0.4
PEAK_STEPS = 6
"""A take's peak ignores its busiest 3% as a glitch, but no more steps than this."""
MAX_WHOLE_S = 12.0
KEPT_IDLE_S = 2.5
"""What a take longer than `MAX_WHOLE_S` keeps on either side of its motion."""


def step_energy(clip: Clip) -> Floats:
    """For each step, how far echoes stand above the noise, away from zero velocity."""
    kind, levels = clip.overview
    echoes = (levels - NOISE_LEVEL).clip(0, np.inf)
    if "velocity" in kind.dims:
        echoes = echoes * _away_from_zero(echoes.shape[1])
    # The root keeps a motion's gentle start from vanishing beside its peak.
    return np.sqrt(echoes.mean(axis=1))


def motion_energy(clip: Clip) -> Floats:
    """`step_energy`, smoothed."""
    width = max(round(SMOOTHING_S / (clip.step_s or SMOOTHING_S)), 1)
    return moving_mean(step_energy(clip), width)


@cache
def _away_from_zero(bins: int) -> Floats:
    speed = np.abs(np.linspace(-1, 1, bins, dtype=np.float32))
    return np.clip((speed - 0.02) / 0.06, 0, 1)


def quiet_and_peak(energy: Floats) -> Floats:
    """The energy of a take's quiet steps, and of its motion however much idle time surrounds it."""
    # These are quantiles, which `np.quantile` takes several times as long to find.
    ranks = np.multiply([0.1, max(0.97, 1 - PEAK_STEPS / len(energy))], len(energy) - 1)
    return np.interp(ranks, np.arange(len(energy)), np.sort(energy)).astype(np.float32)


def active_steps(clip: Clip) -> slice:
    return active_span(motion_energy(clip))


def active_span(energy: Floats) -> slice:
    """The one stretch that holds the motion: it bridges a lull, but leaves out a stray fidget."""
    quiet, busiest = quiet_and_peak(energy)
    # A take with no idle time in it has no rest to measure: its quietest step is motion too.
    rest = min(quiet, 0.4 * busiest)
    excess = energy - (rest + ACTIVE_SHARE * (busiest - rest))
    totals = np.concatenate([[0], np.cumsum(np.where(excess < 0, LULL_WEIGHT * excess, excess))])
    stop = int(np.argmax(totals - np.minimum.accumulate(totals)))
    return slice(int(np.argmin(totals[:stop])), stop) if stop else slice(0, len(energy))


def trim_idle(example: Example) -> Example:
    """A long take cut down to its motion, which would otherwise drown in the sway of standing."""
    clip = example.clip
    if clip.step_s is None or clip.duration_s <= MAX_WHOLE_S:
        return example
    if example.events:
        start_s, end_s = min(example.events).start_s, max(e.end_s for e in example.events)
    else:
        active = active_steps(clip)
        start_s, end_s = active.start * clip.step_s, active.stop * clip.step_s
    return example.crop(start_s - KEPT_IDLE_S, end_s + KEPT_IDLE_S)


def with_events(example: Example) -> Example:
    """The example, with one event over its active steps if it had only a label."""
    named = set(example.order or [example.label])
    label = named.pop() if len(named) == 1 else None
    if example.events is not None or label is None:
        return example
    active, step_s = active_steps(example.clip), example.clip.nominal_step_s
    event = Event(active.start * step_s, active.stop * step_s, label)
    return replace(example, events=(event,))
