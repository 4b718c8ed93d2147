"""How much moves at each step, and so where the motion lies in a take that has only a label."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from radarmotion.data.examples import Clip, Example
from radarmotion.events.timeline import Event
from radarmotion.maps import Floats

NOISE_LEVEL = 0.15
SMOOTHING_S = 0.25
ACTIVE_SHARE = 0.25
"""A step is active when its energy is this share of the way from rest to the take's busiest."""


def motion_energy(clip: Clip) -> Floats:
    """For each step, how far echoes stand above the noise, away from zero velocity."""
    kind, levels = min(clip.levels.items(), key=lambda item: "velocity" not in item[0].dims)
    echoes = np.maximum(levels - NOISE_LEVEL, 0)
    if "velocity" in kind.dims:
        echoes = echoes.max(axis=2) if echoes.ndim == 3 else echoes
        speed = np.abs(np.linspace(-1, 1, echoes.shape[1], dtype=np.float32))
        echoes = echoes * np.clip((speed - 0.02) / 0.06, 0, 1)
    width = max(round(SMOOTHING_S / (clip.step_s or SMOOTHING_S)), 1)
    # The root keeps a motion's gentle start from vanishing beside its peak.
    return uniform_filter1d(np.sqrt(echoes.mean(axis=1)), width, mode="nearest")


def with_events(example: Example) -> Example:
    """The example, with one event from its first to its last active step if it had none."""
    if example.events is not None or example.label is None:
        return example
    energy = motion_energy(example.clip)
    busiest = np.quantile(energy, 0.97)
    # A take with no idle time in it has no rest to measure: its quietest step is motion too.
    rest = min(np.quantile(energy, 0.1), 0.4 * busiest)
    active = np.flatnonzero(energy >= rest + ACTIVE_SHARE * (busiest - rest))
    step_s = example.clip.step_s or 1.0
    event = Event(float(active[0] * step_s), float((active[-1] + 1) * step_s), example.label)
    return replace(example, events=(event,))
