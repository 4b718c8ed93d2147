"""Made-up classes of motion, as varied as what people do, to pretrain encoders on."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from hands import hand_gesture
from numpy.random import Generator

from radarmotion.core.errors import suggest
from radarmotion.simulate.acting import Motion
from radarmotion.simulate.flow import Chain
from radarmotion.simulate.gaits import Course, Gait, Jumping
from radarmotion.simulate.poses import SIDES, Pose
from radarmotion.simulate.postures import POSTURES, STANDING
from radarmotion.simulate.routines import Fall, Gesture, Keyframe, Routine, Wave, keys_between
from radarmotion.simulate.settings import SimulationError
from radarmotion.simulate.transfers import getting_up, stoop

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
    return pick(rng, {STANDING: 56, "seated": 30, "lying": 5, "bed_lying": 6, "kneeling": 3})


def moving_parts(rng: Generator, posture: str) -> Spans:
    """The angles that a motion uses: those of one part of the body, or of a few."""
    spans: Spans = {}
    for _ in range(rng.choice([1, 2, 3], p=[0.45, 0.4, 0.15])):
        legs = 0 if posture in ("kneeling", "crouched") else 2
        part = pick(rng, {"arm": 4, "arms": 3, "trunk": 2.5, "head": 0.8, "leg": legs})
        source = {"trunk": TRUNK_SPANS, "head": HEAD_SPANS, "leg": LEG_SPANS}.get(part, ARM_SPANS)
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


def timed(rng: Generator, poses: list[Pose], pace_s: float) -> list[Keyframe]:
    """Keys that reach each pose no faster than a body can, and linger in some."""
    keys: list[Keyframe] = []
    before: Pose = {}
    for pose in poses:
        changes = {name: abs(pose.get(name, 0) - before.get(name, 0)) for name in {*pose, *before}}
        heavy = ("lean", "bend", "side_bend", "knee", "thigh")
        needs_s = (d / (150 if name in heavy else 270) for name, d in sorted(changes.items()))
        seconds = max(pace_s * rng.lognormal(0, 0.35), math.hypot(*needs_s), 0.15)
        keys.append(Keyframe(seconds, pose))
        if pose and rng.random() < 0.35:
            keys.append(Keyframe(log_uniform(rng, 0.15, 1.6), pose))
        before = pose
    return keys


def repeated(rng: Generator, routine: Routine) -> Routine:
    room = int(7 / sum(key.seconds for key in routine.keys))
    if room < 2 or rng.random() < 0.6:
        return routine
    keys = (*routine.keys, Keyframe(log_uniform(rng, 0.05, 0.8)))
    return replace(routine, keys=keys, repeats=int(rng.integers(2, min(room, 5) + 1)))


def _sequence(rng: Generator, name: str) -> Motion:
    posture = resting_posture(rng)
    spans, size = moving_parts(rng, posture), rng.uniform(0.4, 1)
    poses: list[Pose] = [random_pose(rng, spans, size) for _ in range(rng.integers(1, 5))]
    keys = timed(rng, [*poses, {}], log_uniform(rng, 0.25, 1.1))
    return repeated(rng, Routine(name, tuple(keys), (posture,)))


def _bending(rng: Generator, name: str) -> Motion:
    low = stoop(rng, rng.uniform(0.3, 1.05))
    low[f"{rng.choice(['', 'left_', 'right_'])}arm"] = rng.uniform(0, 60)
    if rng.random() < 0.25:
        front, back = rng.permutation(SIDES)
        depth = rng.uniform(30, 75)
        low = {f"{front}_thigh": depth, f"{front}_knee": depth, f"{back}_thigh": -15}
        low |= {f"{back}_knee": 0.8 * depth, f"{back}_foot": -45, "lean": rng.uniform(0, 30)}
    extras = [random_pose(rng, moving_parts(rng, "crouched"), 0.4) for _ in range(rng.integers(3))]
    poses: list[Pose] = [low, *(extra | low for extra in extras), {}]
    return repeated(rng, Routine(name, tuple(timed(rng, poses, log_uniform(rng, 0.6, 1.5)))))


def _changing_posture(rng: Generator, name: str) -> Motion:
    low = str(rng.choice([*list(POSTURES)[1:], "seated"]))
    way = [STANDING, low] if rng.random() < 0.6 else [low, STANDING]
    if rng.random() < 0.45:
        way.append(way[0])
    pace = log_uniform(rng, 0.7, 1.4)
    keys: list[Keyframe] = []
    for start, end in pairwise(way):
        if keys:
            keys.append(Keyframe(log_uniform(rng, 0.2, 2.5), posture=start))
        flourish = random_pose(rng, moving_parts(rng, "crouched"), 0.45)
        for key in keys_between(start, end):
            pose = flourish | dict(key.pose) if key.pose else {}
            keys.append(Keyframe(key.seconds * pace * rng.lognormal(0, 0.2), pose, key.posture))
    return Routine(name, tuple(keys), (way[0],), size_varies=False)


def _swinging(rng: Generator, name: str) -> Motion:
    posture = resting_posture(rng)
    spans, frequency_hz = moving_parts(rng, posture), log_uniform(rng, 0.35, 2.8)
    size = rng.uniform(0.25, 0.9) / max(1, frequency_hz)
    hold, waves = {}, []
    for angle, (low, high) in spans.items():
        swing = size * (high - low) / 2 * rng.uniform(0.4, 1)
        share = 0.5 if angle in TRUNK_SPANS else 1
        hold[angle] = share * rng.uniform(low + swing, high - swing)
        phase, harmonic = rng.random(), rng.choice([1, 2, 0.5], p=[0.8, 0.1, 0.1])
        alternates = angle in ARM_SPANS and rng.random() < 0.4
        pose = {f"left_{angle}": swing, f"right_{angle}": -swing} if alternates else {angle: swing}
        waves.append(Wave({n: d / max(1, harmonic) for n, d in pose.items()}, phase, harmonic))
    if posture == STANDING and rng.random() < 0.15:
        knee = rng.uniform(8, 35) / max(1, frequency_hz)
        hold |= {"knee": knee, "thigh": 0.6 * knee}
        waves.append(Wave({"knee": knee, "thigh": 0.6 * knee}, rng.random()))
    seconds = max(rng.uniform(2.5, 7), 2 / frequency_hz)
    unsteadiness = log_uniform(rng, 0.03, 0.2)
    return Gesture(name, hold, tuple(waves), frequency_hz, seconds, (posture,), unsteadiness)


def _trembling(rng: Generator, name: str) -> Motion:
    """Tremors, fits and jolts: small, quick and uneven."""
    posture = resting_posture(rng)
    spans, frequency_hz = moving_parts(rng, posture), log_uniform(rng, 2, 7)
    if rng.random() < 0.6:
        spans |= TRUNK_SPANS | HEAD_SPANS
    size = log_uniform(rng, 0.08, 0.3) / frequency_hz
    waves = tuple(
        Wave({angle: size * (high - low)}, rng.random(), rng.uniform(0.8, 1.2))
        for angle, (low, high) in spans.items()
    )
    hold, seconds = random_pose(rng, spans, rng.uniform(0.1, 0.7)), rng.uniform(2, 7)
    unsteadiness = rng.uniform(0.1, 0.3)
    bursts_hz = log_uniform(rng, 0.3, 1.2) if rng.random() < 0.5 else 0
    return Gesture(name, hold, waves, frequency_hz, seconds, (posture,), unsteadiness, bursts_hz)


def _small_gesture(rng: Generator, name: str) -> Motion:
    """A hand goes to the face or to something nearby, does a little there, and returns."""
    prefix = str(rng.choice(["left_", "right_", "right_", ""]))
    posture = pick(rng, {"seated": 3, STANDING: 2})
    reach = {f"{prefix}arm": rng.uniform(15, 70), "lean": rng.uniform(0, 14)}
    near = {f"{prefix}arm": rng.uniform(15, 65), f"{prefix}elbow": rng.uniform(50, 95)}
    near |= {f"{prefix}swivel": rng.uniform(-40, 10), "nod": rng.uniform(-20, 20)}
    hand = {f"{prefix}elbow": (-20, 20), f"{prefix}wrist": (-40, 40)}
    nudge = random_pose(rng, hand | {"nod": (-15, 15), "bend": (-6, 12)})
    nudged = near | {angle: near.get(angle, 0) + degrees for angle, degrees in nudge.items()}
    around: list[Pose] = [reach] if rng.random() < 0.4 else []
    keys = timed(rng, [*around, near], log_uniform(rng, 0.4, 1.1))
    nudge_s = log_uniform(rng, 0.12, 0.6)
    nudge = [Keyframe(nudge_s, nudged), Keyframe(nudge_s * rng.uniform(1, 2.5), near)]
    keys += nudge * int(rng.integers(4))
    keys += [Keyframe(log_uniform(rng, 0.55, 1.2), pose) for pose in (*around, {})]
    return repeated(rng, Routine(name, tuple(keys), (posture,)))


def _jolting(rng: Generator, name: str) -> Motion:
    """Coughs, sneezes, retching and starts: sharp jerks with a slower recovery, in bouts."""
    posture = resting_posture(rng)
    prefix = str(rng.choice(["left_", "right_", ""]))
    hold = {"bend": rng.uniform(0, 15), "lean": rng.uniform(0, 15)}
    if rng.random() < 0.6:
        hold |= {f"{prefix}arm": rng.uniform(10, 50), f"{prefix}elbow": rng.uniform(50, 100)}
        hold[f"{prefix}swivel"] = -35
    size, jerk_s = log_uniform(rng, 0.25, 1), rng.uniform(0.1, 0.22)
    jerk = {"bend": 12 * size, "lean": rng.uniform(0, 10) * size, "nod": rng.uniform(5, 25) * size}
    if rng.random() < 0.4:
        jerk = random_pose(rng, moving_parts(rng, posture), 0.2 * size) | jerk
    jerked = hold | {angle: hold.get(angle, 0) + degrees for angle, degrees in jerk.items()}
    bout = [Keyframe(jerk_s, jerked), Keyframe(jerk_s * rng.uniform(1.2, 3), hold)]
    bout = [*bout * int(rng.integers(1, 5)), Keyframe(log_uniform(rng, 0.1, 0.9), hold)]
    keys = [Keyframe(rng.uniform(0.5, 1), hold), *bout * int(rng.integers(1, 3)), Keyframe(0.9)]
    return Routine(name, tuple(keys), (posture,))


def _gait(rng: Generator, name: str) -> Motion:
    runs, travels = rng.random() < 0.18, rng.random() < 0.75
    steps_per_s = rng.uniform(2.3, 3.2) if runs else log_uniform(rng, 0.9, 2.6)
    speed_m_s = min(steps_per_s * rng.uniform(0.15, 0.95 if runs else 0.75), 2.6 if runs else 1.7)
    speed_m_s *= travels * (-0.6 if rng.random() < 0.08 else 1)
    carriage = {"lean": 35 * rng.beta(0.6, 2.5), "elbow": 65 if runs else 70 * rng.beta(0.5, 2)}
    if rng.random() < 0.2:
        carriage = random_pose(rng, ARM_SPANS, 0.6) | carriage
    if rng.random() < 0.25:  # From a scissor gait to a waddle.
        carriage["splay"] = rng.uniform(-9, 8)
    course = Course(
        turn_deg=rng.normal(0, 90) * (rng.random() < 0.3),
        drift_deg=rng.choice([0, 90, -90], p=[0.9, 0.05, 0.05]) * (abs(speed_m_s) < 0.6),
        stagger_m=log_uniform(rng, 0.04, 0.12) if rng.random() < 0.12 else 0.01,
    )
    return Gait(
        name=name,
        steps_per_s=steps_per_s,
        speed_m_s=speed_m_s,
        seconds=min(rng.uniform(3, 8), 1 + rng.uniform(2, 3.5) / max(abs(speed_m_s), 0.01)),
        swing=rng.uniform(0.56, 0.68) if runs else rng.uniform(0.38, 0.5),
        foot_lift_m=log_uniform(rng, 0.03 if travels else 0.08, 0.35),
        foot_reach_m=rng.normal(0, 0.05 if travels else 0.12),
        bounce_m=rng.uniform(0.025, 0.05) if runs else log_uniform(rng, 0.006, 0.035),
        crouch_m=0.02 * runs + (rng.uniform(0.03, 0.25) if rng.random() < 0.2 else 0),
        arm_swing_deg=log_uniform(rng, 3, 28),
        surge=min(log_uniform(rng, 0.08, 0.35) * (1.8 / steps_per_s), 0.45),
        limp=rng.uniform(-1, 1) if rng.random() < 0.3 else 0,
        carriage=carriage,
        heel_m=rng.uniform(0.03, 0.08) * (rng.random() < 0.12),
        unsteadiness=log_uniform(rng, 0.025, 0.14),
        course=course,
    )


def _hobbling(rng: Generator, name: str) -> Motion:
    """Slow gaits: limps that all but halt in each stride, shuffles, and careful steps."""
    limps = rng.random() < 0.5
    steps_per_s = rng.uniform(0.85, 1.6) if limps else rng.uniform(1.1, 2.6)
    return Gait(
        name=name,
        steps_per_s=steps_per_s,
        speed_m_s=steps_per_s * log_uniform(rng, 0.2 if limps else 0.08, 0.45),
        seconds=rng.uniform(4, 8),
        swing=rng.uniform(0.3, 0.45),
        foot_lift_m=log_uniform(rng, 0.015, 0.12),
        bounce_m=log_uniform(rng, 0.004, 0.025),
        arm_swing_deg=log_uniform(rng, 2, 12),
        surge=rng.uniform(0.15, 0.38),
        limp=limps * rng.choice([-1, 1]) * rng.uniform(0.5, 1),
        carriage={"lean": 25 * rng.beta(0.8, 2), "elbow": 60 * rng.beta(0.5, 2)},
        heel_m=rng.uniform(0.03, 0.08) * (rng.random() < 0.15),
        unsteadiness=log_uniform(rng, 0.04, 0.14),
        course=Course(rng.normal(0, 15), stagger_m=log_uniform(rng, 0.01, 0.04)),
    )


def _errand(rng: Generator, name: str) -> Motion:
    """A step or two, and then a motion on the spot, or the other way round."""
    course = Course(rng.normal(0, 25), drift_deg=rng.choice([0, 0, 0, 180, 90, -90]))
    speed_m_s, seconds = rng.uniform(0.25, 0.7), rng.uniform(1.1, 2)
    steps = Gait(name=name, speed_m_s=speed_m_s, seconds=seconds, foot_lift_m=0.06, course=course)
    if rng.random() < 0.3:
        way = getting_up(rng, str(rng.choice(["kneeling", "crouched"]))).reversed()
        return Chain(name, (steps, way.routine(rng, name, rng.uniform(1.8, 3))))
    deed = _bending(rng, name) if rng.random() < 0.7 else hand_gesture(rng, name, STANDING)
    return Chain(name, (steps, deed) if rng.random() < 0.7 else (deed, steps))


def _crawling(rng: Generator, name: str) -> Motion:
    frequency_hz, swing = rng.uniform(0.45, 1.1), rng.uniform(10, 26)
    legs = {"left_thigh": swing, "left_knee": swing, "right_thigh": -swing, "right_knee": -swing}
    arms = Wave({"left_arm": -swing, "right_arm": swing, "twist": 4}, rng.uniform(-0.2, 0.2))
    hold, waves = {"elbow": rng.uniform(0, 50)}, (Wave(legs), arms, Wave({"lean": 2}, 0, 2))
    seconds, speed_m_s = rng.uniform(4, 7), 0.03 * swing * frequency_hz
    crawl = Gesture(name, hold, waves, frequency_hz, seconds, ("all_fours",), speed_m_s=speed_m_s)
    if rng.random() < 0.5:
        return crawl
    way_down = getting_up(rng, "all_fours").reversed().routine(rng, name, rng.uniform(2.6, 4))
    return Chain(name, (way_down, replace(crawl, seconds=0.75 * seconds)))


def _jumping(rng: Generator, name: str) -> Motion:
    return Jumping(
        name=name,
        height_m=log_uniform(rng, 0.03, 0.28),
        ground_s=log_uniform(rng, 0.25, 0.8),
        jumps=int(rng.integers(1, 7)),
        length_m=rng.uniform(0.1, 0.5) if rng.random() < 0.3 else 0,
        arms=random_pose(rng, ARM_SPANS, rng.uniform(0.1, 0.8)),
    )


def _falling(rng: Generator, name: str) -> Motion:
    ends = str(rng.choice(["lying", "prone"]))
    return Fall(name, ends, buckle_deg=rng.uniform(10, 90), seconds=rng.uniform(0.95, 1.7))


def _turning(rng: Generator, name: str) -> Motion:
    step_s, arms = rng.uniform(0.35, 0.7), random_pose(rng, ARM_SPANS, rng.uniform(0, 0.8))
    steps = [Keyframe(step_s, arms | {f"{side}_thigh": 15, f"{side}_knee": 30}) for side in SIDES]
    pairs = int(rng.integers(1, 4))
    turn_deg = rng.choice([-1, 1]) * pairs * rng.uniform(70, 170)
    return Routine(name, (*steps * pairs, Keyframe(0.6)), turn_deg=turn_deg)


FAMILIES: dict[str, tuple[float, Callable[[Generator, str], Motion]]] = {
    "gesture": (20, partial(hand_gesture, posture=STANDING)),
    "seated-gesture": (8, partial(hand_gesture, posture="seated")),
    "sequence": (11, _sequence),
    "bending": (7, _bending),
    "posture": (5, _changing_posture),
    "swinging": (10, _swinging),
    "trembling": (5, _trembling),
    "jolting": (4, _jolting),
    "small": (6, _small_gesture),
    "gait": (13, _gait),
    "hobbling": (6, _hobbling),
    "errand": (4, _errand),
    "crawling": (2, _crawling),
    "jumping": (2.5, _jumping),
    "falling": (0.5, _falling),
    "turning": (1, _turning),
}
"""The odds of each family, and how to make up one of its motions."""


def improvise(rng: Generator, name: str | None = None, family: str | None = None) -> Motion:
    """A new class of motion, which each person then performs in their own way.

    Its name starts with its family unless `name` is given.
    """
    family = family or pick(rng, {family: odds for family, (odds, _) in FAMILIES.items()})
    if family not in FAMILIES:
        raise SimulationError(f"There is no family {family!r}. {suggest(family, FAMILIES)}")
    serial = rng.integers(2**32)
    motion = FAMILIES[family][1](rng, name or f"{family}_{serial:08x}")
    return replace(motion, looseness_deg=3) if isinstance(motion, Routine) else motion
