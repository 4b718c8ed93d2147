"""Random poses and timings that a body can manage: what improvised motions are made of."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from radarmotion.simulate.poses import SIDES, Pose
from radarmotion.simulate.postures import STANDING
from radarmotion.simulate.routines import Key, Routine

# The degrees that each part can comfortably add to a posture.
ARM_SPANS = {
    "arm": (-30, 150),
    "spread": (0, 80),
    "sweep": (-35, 50),
    "swivel": (-50, 50),
    "elbow": (0, 115),
    "wrist": (-40, 40),
}
TRUNK_SPANS = {"lean": (-10, 35), "bend": (-8, 25), "side_bend": (-22, 22), "twist": (-45, 45)}
HEAD_SPANS = {"nod": (-25, 40), "head_tilt": (-25, 25)}
LEG_SPANS = {"thigh": (-20, 80), "knee": (0, 90), "splay": (0, 30)}

Spans = dict[str, tuple[int, int]]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def pick(rng: Generator, odds: dict[str, float]) -> str:
    weights = np.array(list(odds.values()))
    return str(rng.choice(list(odds), p=weights / weights.sum()))


def resting_posture(rng: Generator) -> str:
    return pick(rng, {STANDING: 62, "seated": 26, "lying": 6, "kneeling": 3, "crouched": 3})


def moving_parts(rng: Generator, posture: str) -> Spans:
    """The angles that a motion uses: those of one part of the body, or of a few."""
    spans: Spans = {}
    for _ in range(rng.choice([1, 2, 3], p=[0.45, 0.4, 0.15])):
        legs = 0 if posture in ("kneeling", "crouched") else 2
        part = pick(rng, {"arm": 4, "arms": 3, "trunk": 2.5, "head": 0.8, "leg": legs})
        source = {
            "arm": ARM_SPANS,
            "arms": ARM_SPANS,
            "trunk": TRUNK_SPANS,
            "head": HEAD_SPANS,
            "leg": LEG_SPANS,
        }[part]
        prefix = f"{rng.choice(SIDES)}_" if part in ("arm", "leg") else ""
        if part == "leg" and any(name.endswith("thigh") for name in spans):
            continue  # The other leg bears the weight.
        if part == "leg" and posture == "seated":
            source = {"thigh": (5, 30), "knee": (-70, 0)}
        for index, (name, span) in enumerate(source.items()):
            if index == 0 or rng.random() < 0.55:
                spans[prefix + name] = span
    return spans


def random_pose(rng: Generator, spans: Spans, size: float = 1.0) -> dict[str, float]:
    return {name: size * rng.uniform(*span) for name, span in spans.items()}


def stoop(rng: Generator) -> dict[str, float]:
    """Anything from a bow with straight legs to a deep crouch."""
    knee, lean = 115 * rng.beta(0.8, 1.2), rng.uniform(10, 70)
    return {
        "knee": knee,
        "thigh": 0.7 * knee + 0.18 * lean,
        "lean": lean,
        "bend": rng.uniform(0, 30),
        f"{rng.choice(['', 'left_', 'right_'])}arm": rng.uniform(0, 60),
    }


def timed(rng: Generator, poses: list[Pose], pace_s: float) -> list[Key]:
    """Keys that reach each pose no faster than a body can, and linger in some."""
    keys: list[Key] = []
    before: Pose = {}
    for pose in poses:
        changes = {name: abs(pose.get(name, 0) - before.get(name, 0)) for name in {*pose, *before}}
        heavy = ("lean", "bend", "side_bend", "knee", "thigh")
        least_s = math.hypot(
            *(d / (150 if n in heavy else 270) for n, d in sorted(changes.items()))
        )
        keys.append(Key(max(pace_s * rng.lognormal(0, 0.35), least_s, 0.15), pose))
        if pose and rng.random() < 0.35:
            keys.append(Key(log_uniform(rng, 0.15, 1.6), pose))
        before = pose
    return keys


def repeated(rng: Generator, routine: Routine) -> Routine:
    room = int(7 / sum(key.seconds for key in routine.keys))
    if room < 2 or rng.random() < 0.6:
        return routine
    keys = (*routine.keys, Key(log_uniform(rng, 0.05, 0.8)))
    return replace(routine, keys=keys, repeats=int(rng.integers(2, min(room, 5) + 1)))
