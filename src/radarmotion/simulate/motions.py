"""The built-in motions, by name."""

from radarmotion.core.errors import suggest
from radarmotion.core.timeline import IDLE
from radarmotion.simulate.acting import Motion
from radarmotion.simulate.gaits import Gait, Jumping
from radarmotion.simulate.poses import SIDES
from radarmotion.simulate.postures import POSTURES
from radarmotion.simulate.routines import Fall, Gesture, Keyframe, PostureChange, Routine, Wave
from radarmotion.simulate.settings import SimulationError

CONTINUOUS_MOTIONS = ("walk", "run", "squat", "stand_up", "jump")
"""The five actions on the spot of the continuous-recognition paper."""

MULTI_ASPECT_MOTIONS = (
    "repeat_squats",
    "wave_right_hand",
    "oscillate_right_hand",
    "circle_both_hands",
    "circle_right_hand",
    "stand_still",
    "rotate",
    "circle_left_hand",
    "oscillate_left_hand",
)
"""The nine motions of the channel-DN4 paper."""

_RUNNER = {"elbow": 65, "lean": 6, "arm": -8}
_SQUAT = (Keyframe(1.0, POSTURES["crouched"].pose), Keyframe(1.0), Keyframe(0.2))
_STEPS = tuple(Keyframe(0.45, {f"{side}_thigh": 14, f"{side}_knee": 28}) for side in SIDES)


def _circle(name: str, prefix: str) -> Gesture:
    """Hands draw circles in front of the chest."""
    rise = Wave({f"{prefix}arm": 27, f"{prefix}elbow": 8})
    return Gesture(
        name,
        {f"{prefix}arm": 62, f"{prefix}elbow": 22},
        (rise, Wave({f"{prefix}sweep": 32}, 0.25), Wave({"lean": 0.6}, 0.5)),
        frequency_hz=0.9,
    )


def _oscillate(side: str) -> Gesture:
    """An outstretched arm goes up and down."""
    return Gesture(
        f"oscillate_{side}_hand",
        {f"{side}_arm": 72},
        (Wave({f"{side}_arm": 38, "lean": -0.6}), Wave({f"{side}_wrist": 15}, -0.15)),
        frequency_hz=0.9,
    )


_ALL: list[Motion] = [
    Gait(name="walk", steps_per_s=1.75, seconds=3.0, foot_lift_m=0.15, arm_swing_deg=16),
    Gait(
        name="run",
        steps_per_s=2.7,
        seconds=3.0,
        swing=0.62,
        foot_lift_m=0.24,
        foot_reach_m=-0.08,
        bounce_m=0.04,
        crouch_m=0.02,
        arm_swing_deg=19,
        carriage=_RUNNER,
    ),
    Gait(name="walk_across", speed_m_s=1.2, seconds=4.0, foot_lift_m=0.1),
    Gait(
        name="run_across",
        steps_per_s=2.7,
        speed_m_s=2.5,
        seconds=2.4,
        swing=0.65,
        foot_lift_m=0.26,
        bounce_m=0.04,
        crouch_m=0.02,
        arm_swing_deg=22,
        surge=0.06,
        carriage=_RUNNER,
    ),
    Jumping(),
    *(PostureChange(posture) for posture in POSTURES),
    Fall(),
    Routine("turn_around", (*_STEPS, Keyframe(0.45)), turn_deg=180),
    Routine("repeat_squats", _SQUAT, repeats=2),
    Gesture(
        "wave_right_hand",
        {"right_arm": 65, "right_sweep": 35, "right_elbow": 80},
        (Wave({"right_swivel": 35, "right_sweep": 8}), Wave({"right_wrist": 10}, -0.15)),
        frequency_hz=1.5,
    ),
    *(_oscillate(side) for side in SIDES),
    *(_circle(f"circle_{side}_hand", f"{side}_") for side in SIDES),
    _circle("circle_both_hands", ""),
    Routine("rotate", (*_STEPS * 3, Keyframe(0.4)), repeats=2, turn_deg=360),
    Gesture("stand_still"),
    Gesture(IDLE, starts=()),
]

MOTIONS = {motion.name: motion for motion in _ALL}


def normal_name(name: str) -> str:
    return name.strip().lower().replace("-", "_").replace(" ", "_")


def find_motion(name: str) -> Motion:
    try:
        return MOTIONS[normal_name(name)]
    except KeyError:
        raise SimulationError(f"There is no motion {name!r}. {suggest(name, MOTIONS)}") from None
