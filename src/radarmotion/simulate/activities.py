"""What people do at home. Each activity draws one style of itself from as many as people have."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from radarmotion.simulate import transfers
from radarmotion.simulate.acting import Motion
from radarmotion.simulate.flow import Chain
from radarmotion.simulate.gaits import Course, Gait
from radarmotion.simulate.poses import Pose, mirrored, other_side
from radarmotion.simulate.postures import ALL_POSTURES, STANDING
from radarmotion.simulate.routines import Keyframe, Routine
from radarmotion.simulate.transfers import Way, stoop

Draw = Callable[[Generator, str, str], Motion]
"""Draws a style, given a name for it and the posture that it starts in."""


@dataclass(frozen=True)
class Activity:
    name: str
    odds: dict[str, float]
    """Of being done next, in each posture that it can start in."""
    draw: Draw


def _steps(rng: Generator, name: str, speed_m_s: float, seconds: float, course: Course) -> Gait:
    return Gait(
        name=name,
        steps_per_s=(1.25 + 0.55 * abs(speed_m_s)) * rng.uniform(0.9, 1.2),
        speed_m_s=speed_m_s,
        seconds=seconds,
        swing=rng.uniform(0.38, 0.46),
        foot_lift_m=(0.04 + 0.06 * abs(speed_m_s)) * rng.uniform(0.7, 1.3),
        bounce_m=0.004 + 0.012 * abs(speed_m_s),
        arm_swing_deg=(3 + 10 * abs(speed_m_s)) * rng.uniform(0.3, 1.5),
        surge=rng.uniform(0.08, 0.22),
        limp=rng.normal(0, 0.08),
        carriage={"lean": rng.uniform(0, 8), "elbow": 70 * rng.beta(0.4, 2.5)},
        unsteadiness=rng.uniform(0.03, 0.1),
        course=replace(course, stagger_m=rng.uniform(0.005, 0.025)),
    )


def _walk(rng: Generator, name: str, posture: str) -> Motion:
    speed_m_s, turn_deg = rng.triangular(0.35, 0.65, 1.35), rng.normal(0, 35)
    seconds, turning = min(0.9 + rng.uniform(1.4, 4.2) / speed_m_s, 6), (0.0, 1.0)
    if rng.random() < 0.6:
        turn_deg, seconds = rng.choice([-1, 1]) * rng.uniform(60, 190), seconds + 0.8
        share = min(0.7, (0.9 + abs(turn_deg) / 150) / seconds)
        begins = rng.choice([0, 1 - share, rng.uniform(0, 1 - share)], p=[0.5, 0.2, 0.3])
        turning = begins, begins + share
    walking = _steps(rng, name, speed_m_s, seconds, Course(turn_deg, turning))
    if seconds < 5.5 and rng.random() < 0.4:
        return Chain(name, (walking, _turn(rng, name, posture)), 0.7)
    return walking


def _turn(rng: Generator, name: str, _: str) -> Motion:
    turn_deg = rng.uniform(70, 200)
    course = Course(rng.choice([-1, 1]) * turn_deg, drift_deg=rng.uniform(-180, 180))
    seconds = (1 + turn_deg / 150) * rng.uniform(0.8, 1.3)
    return _steps(rng, name, rng.uniform(0.05, 0.35), seconds, course)


def _step(rng: Generator, name: str, _: str) -> Motion:
    course = Course(rng.normal(0, 20), drift_deg=rng.uniform(-180, 180))
    return _steps(rng, name, rng.uniform(0.2, 0.5), rng.uniform(1.2, 2), course)


def _routine(
    rng: Generator, name: str, posture: str, way: Way, span_s: tuple[float, float], haste: float = 1
) -> Routine:
    """`way` or its mirror image, whichever starts in `posture`."""
    if way.starts != posture or (other_side(posture) == posture and rng.random() < 0.5):
        way = way.mirrored()
    return way.routine(rng, name, rng.uniform(*span_s), haste)


def _settling(rng: Generator, name: str, posture: str) -> Motion:
    """The shifting of trunk and limbs with which a body comes to rest."""
    spreads = {"lean": 5, "twist": 6, "left_arm": 12, "right_arm": 12, "elbow": 12, "left_knee": 8}
    poses = [{angle: rng.normal(0, d) for angle, d in spreads.items()} for _ in range(2)]
    keys = (Keyframe(rng.uniform(0.4, 0.8), pose) for pose in (*poses[rng.integers(2) :], {}))
    return Routine(name, tuple(keys), (posture,), looseness_deg=4)


def _amid(
    rng: Generator, motion: Routine, before: dict[Draw, float], after: dict[Draw, float]
) -> Motion:
    """`motion`, perhaps with one of the things that come just before it, and one from after."""

    def some(odds: dict[Draw, float], posture: str) -> list[Motion]:
        index = np.searchsorted(np.cumsum(list(odds.values())), rng.random())
        return [draw(rng, motion.name, posture) for draw in list(odds)[index : index + 1]]

    parts = *some(before, motion.starts[0]), motion, *some(after, motion.keys[-1].posture or "")
    return Chain(motion.name, parts, 0.6)


def _sit_down(rng: Generator, name: str, posture: str) -> Motion:
    sitting = _routine(rng, name, posture, transfers.sitting_down(rng), (1.8, 3.1))
    return _amid(rng, sitting, {_turn: 0.25, _step: 0.15}, {_settling: 0.3})


def _stand_up(rng: Generator, name: str, posture: str) -> Motion:
    rising = _routine(rng, name, posture, transfers.sitting_down(rng).reversed(), (1.7, 3.2))
    return _amid(rng, rising, {_settling: 0.15}, {_step: 0.25, _turn: 0.12, _settling: 0.15})


def _fall(rng: Generator, name: str, posture: str) -> Motion:
    topples = posture == STANDING and rng.random() < 0.35
    way = (transfers.toppling if topples else transfers.collapsing)(rng).swerving(rng.normal(0, 30))
    if posture == "seated":
        slumped = {**ALL_POSTURES[posture].pose, "lean": rng.uniform(10, 45), "nod": 25}
        way = replace(way, starts=posture, poses=[slumped, *way.poses[1:]])
    slowest_s = 1.7 if topples else rng.choice([2.4, 4], p=[0.75, 0.25])
    falling = _routine(
        rng, name, posture, way, (1.0 if topples else 1.3, slowest_s), rng.uniform(1.4, 3.2)
    )

    def stumble(rng: Generator, name: str, _: str) -> Motion:
        course = Course(rng.normal(0, 25), drift_deg=180 * (way.ends == "lying"))
        return _steps(rng, name, rng.uniform(0.4, 1), 1.3, course)

    return _amid(rng, falling, {stumble: 0.3 * (posture == STANDING)}, {_settling: 0.25})


def _get_up(rng: Generator, name: str, posture: str) -> Motion:
    way = transfers.getting_up(rng, posture.replace("right", "left")).swerving(rng.normal(0, 35))
    seconds = 0.7 + 0.65 * len(way.poses)
    rising = _routine(rng, name, posture, way, (0.8 * seconds, min(1.4 * seconds, 6)))
    return _amid(rng, rising, {}, {_step: 0.35, _turn: 0.1})


def _going_down(*ends: str) -> Draw:
    def draw(rng: Generator, name: str, posture: str) -> Motion:
        way = transfers.getting_up(rng, str(rng.choice(ends))).reversed()
        seconds = 0.8 + 0.7 * len(way.poses)
        return _routine(rng, name, posture, way, (0.85 * seconds, 1.3 * seconds))

    return draw


def _get_into_bed(rng: Generator, name: str, posture: str) -> Motion:
    lying_down = _routine(rng, name, "seated", transfers.getting_into_bed(rng), (2, 4))
    if posture == STANDING:
        return Chain(name, (_sit_down(rng, name, posture), lying_down))
    return lying_down


def _get_out_of_bed(rng: Generator, name: str, posture: str) -> Motion:
    while (way := transfers.getting_into_bed(rng)).ends != posture.replace("right", "left"):
        pass
    sitting_up = _routine(rng, name, posture, way.reversed(), (2, 4))
    if rng.random() < 0.5:
        return Chain(name, (sitting_up, _stand_up(rng, name, "seated")))
    return sitting_up


def _sit_up(rng: Generator, name: str, posture: str) -> Motion:
    return _routine(rng, name, posture, transfers.sitting_up(rng, posture), (1.5, 3.2))


def _lie_back(rng: Generator, name: str, posture: str) -> Motion:
    way = transfers.sitting_up(rng, "bed_lying" if "bed" in posture else "lying")
    return _routine(rng, name, posture, way.reversed(), (1.6, 3.2))


def _roll_over(rng: Generator, name: str, posture: str) -> Motion:
    on_back = "bed_lying" if "bed" in posture else "lying"
    way = transfers.rolling_over(rng, on_back)
    if posture == on_back:
        return _routine(rng, name, posture, way, (1.4, 3))
    back = _routine(rng, name, posture, way.reversed(), (1.3, 2.6))
    if rng.random() < 0.5:
        return back
    onward = way.mirrored() if posture == way.ends else way
    return Chain(name, (back, onward.routine(rng, name, rng.uniform(1.3, 2.4))))


def _there_and_back(
    poses: Callable[[Generator, str], list[Pose]], move_s: float, stay_s: float
) -> Draw:
    """An activity that goes through some poses, stays busy in the last, and comes back."""

    def draw(rng: Generator, name: str, posture: str) -> Motion:
        is_left_handed = rng.random() < 0.3
        *way, goal = (mirrored(pose) if is_left_handed else pose for pose in poses(rng, posture))
        keys = [Keyframe(move_s * rng.uniform(0.7, 1.5), pose) for pose in (*way, goal)]
        for _ in range(rng.integers(1, 4)):
            busy = {n: d + rng.normal(0, 5) * ("arm" in n or "elbow" in n) for n, d in goal.items()}
            keys.append(Keyframe(0.3 + stay_s * rng.random(), busy))
        keys += [Keyframe(move_s * rng.uniform(0.7, 1.5), pose) for pose in (*way[::-1], {})]
        return Routine(name, tuple(keys), (posture,), size_varies=False, looseness_deg=5)

    return draw


def _bending(rng: Generator, posture: str) -> list[Pose]:
    down = {"lean": rng.uniform(35, 60), "bend": 25, "elbow": -40}
    return [(down if posture == "seated" else stoop(rng, rng.uniform(0.6, 1))) | {"arm": 20}]


def _picking_up(rng: Generator, posture: str) -> list[Pose]:
    reach = {"right_arm": rng.uniform(10, 35), "twist": rng.uniform(0, 25), "left_elbow": 30}
    return [{**_bending(rng, posture)[0], "arm": 0, "side_bend": rng.uniform(-12, 0), **reach}]


def _reaching(rng: Generator, posture: str) -> list[Pose]:
    arm = {"right_arm": rng.uniform(40, 140), "right_sweep": rng.uniform(-20, 70)}
    arm["right_elbow"] = -35 * (posture == "seated")
    return [arm | {"lean": rng.uniform(0, 25), "twist": rng.uniform(-25, 20)}]


def _drinking(rng: Generator, posture: str) -> list[Pose]:
    elbow = rng.uniform(105, 125) - 45 * (posture == "seated")
    at_mouth = {"right_arm": rng.uniform(30, 60), "right_elbow": elbow, "right_swivel": -25}
    at_mouth |= {"nod": rng.uniform(-25, 0), "lean": rng.uniform(-5, 0)}
    at_cup = {"right_arm": rng.uniform(25, 55), "lean": rng.uniform(3, 30)}
    return [at_cup, at_mouth] if rng.integers(2) else [at_mouth]


def _stretching(rng: Generator, _: str) -> list[Pose]:
    arms = {str(rng.choice(["arm", "spread"])): rng.uniform(80, 150), "elbow": rng.uniform(0, 60)}
    return [arms | {"lean": -6, "bend": -8, "side_bend": rng.normal(0, 8)}]


def _looking_round(rng: Generator, _: str) -> list[Pose]:
    return [{"twist": rng.uniform(25, 60), "side_bend": rng.normal(0, 5), "nod": rng.normal(0, 10)}]


def _grooming(rng: Generator, _: str) -> list[Pose]:
    arm = {"right_arm": rng.uniform(10, 100), "right_elbow": rng.uniform(60, 100)}
    return [arm | {"right_swivel": rng.uniform(-60, 0), "nod": rng.uniform(0, 20)}]


def _at_ease(odds: float) -> dict[str, float]:
    return {STANDING: odds, "seated": odds}


_ON_FLOOR = ("lying", "prone", "on_left", "on_right", "floor_seated", "all_fours")
_LYING_IN_BED = ("bed_lying", "bed_left", "bed_right")

ACTIVITIES = (
    Activity("walk", {STANDING: 30}, _walk),
    Activity("turn", {STANDING: 6}, _turn),
    Activity("step", {STANDING: 3}, _step),
    Activity("sit_down", {STANDING: 14}, _sit_down),
    Activity("stand_up", {"seated": 24}, _stand_up),
    Activity("fall", {STANDING: 10, "seated": 1}, _fall),
    Activity("get_up", dict.fromkeys(_ON_FLOOR, 10) | {"kneeling": 3, "crouched": 3}, _get_up),
    Activity("lie_down", {STANDING: 2}, _going_down("lying", "prone", "on_left")),
    Activity("kneel", {STANDING: 1}, _going_down("kneeling", "all_fours")),
    Activity("crouch", {STANDING: 1.2}, _going_down("crouched")),
    Activity("get_into_bed", {STANDING: 2, "seated": 4}, _get_into_bed),
    Activity("get_out_of_bed", dict.fromkeys([*_LYING_IN_BED, "bed_seated"], 5), _get_out_of_bed),
    Activity("sit_up", {"bed_lying": 5, "lying": 1}, _sit_up),
    Activity("lie_back", {"bed_seated": 4, "floor_seated": 2}, _lie_back),
    Activity(
        "roll_over",
        dict.fromkeys(_LYING_IN_BED, 7) | dict.fromkeys(["lying", "on_left", "on_right"], 1),
        _roll_over,
    ),
    Activity("pick_up", {STANDING: 4, "seated": 1.5}, _there_and_back(_picking_up, 1.25, 0.0)),
    Activity("bend", _at_ease(1.5), _there_and_back(_bending, 1.3, 1.0)),
    Activity("reach", _at_ease(2), _there_and_back(_reaching, 0.95, 0.3)),
    Activity("drink", _at_ease(2.5), _there_and_back(_drinking, 0.95, 0.9)),
    Activity("stretch", _at_ease(0.8), _there_and_back(_stretching, 1.2, 0.7)),
    Activity("look_round", _at_ease(1), _there_and_back(_looking_round, 0.8, 0.5)),
    Activity("groom", _at_ease(1.5), _there_and_back(_grooming, 0.8, 0.25)),
)
