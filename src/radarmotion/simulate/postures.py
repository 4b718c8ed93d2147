"""The postures in which a body can rest, and the way down to each from standing."""

from dataclasses import dataclass

from radarmotion.simulate.poses import Pose, mirrored


@dataclass(frozen=True)
class Posture:
    pose: Pose
    """Added to the pose of standing at ease."""
    entered_by: str = ""
    way_down: tuple[Pose, ...] = ()
    """The poses that a body passes through, in either direction."""
    seconds: float = 1.0
    depth_spread: float = 0.0
    """How much people differ in how deep they go."""
    in_bed: bool = False


STANDING = "standing"
AT_EASE: Pose = {"arm": -2, "spread": 7, "elbow": 14, "thigh": 4, "knee": 8, "splay": 2}

_STOOP = {"lean": 40, "bend": 15, "thigh": 65, "knee": 95, "arm": 25}
_KNEEL = {"thigh": 5, "knee": 95, "foot": -110, "lean": 5}
_ALL_FOURS = {"thigh": 5, "knee": 95, "foot": -130, "lean": 75, "arm": 10, "nod": -30}
_LUNGE = {"left_thigh": 60, "left_knee": 65, "right_knee": 60, "right_foot": -50, "lean": 20}
_ON_FLOOR = {"tilt": -35, "lean": 40, "thigh": 85, "knee": 85, "arm": -45, "foot": -20}

POSTURES = {
    STANDING: Posture({}, "stand_up"),
    "crouched": Posture(
        {"thigh": 88, "knee": 116, "lean": 30, "bend": 14, "arm": 35, "elbow": 35, "splay": 5},
        "squat",
        ({"thigh": 45, "knee": 62, "lean": 22, "bend": 6, "arm": 20, "elbow": 12},),
        seconds=1.25,
        depth_spread=0.08,
    ),
    "seated": Posture(
        {"thigh": 82, "knee": 80, "lean": -4, "bend": 6, "arm": 15, "elbow": 45},
        "sit_down",
        (
            {"thigh": 35, "knee": 42, "lean": 26, "bend": 8, "arm": 8},
            {"thigh": 76, "knee": 78, "lean": 32, "bend": 10, "arm": 12, "elbow": 25},
        ),
        seconds=1.8,
        depth_spread=0.04,
    ),
    "kneeling": Posture(_KNEEL, "kneel_down", (_LUNGE,), seconds=1.9),
    "all_fours": Posture(_ALL_FOURS, "get_on_all_fours", (_STOOP,), seconds=2.2),
    "lying": Posture({"tilt": -88, "foot": -30}, "lie_down", (_STOOP, _ON_FLOOR), seconds=3.4),
    "prone": Posture(
        {"tilt": 88, "foot": -65, "spread": 50, "elbow": 40, "swivel": 80},
        "lie_face_down",
        (_STOOP, _ALL_FOURS),
        seconds=3.4,
    ),
}
"""Those that a built-in motion leads to."""

_ON_LEFT = {"roll": 90, "thigh": 35, "knee": 55, "lean": 12, "arm": 45, "elbow": 50, "foot": -30}
_ON_LEFT |= {"spread": -7, "right_splay": -8, "right_sweep": -25}
_LEGS_OUT = {"thigh": 105, "knee": 35, "lean": -8, "bend": 15, "arm": -20, "foot": 45}

ALL_POSTURES = POSTURES | {
    "on_left": Posture(_ON_LEFT),
    "on_right": Posture(mirrored(_ON_LEFT)),
    "floor_seated": Posture(_LEGS_OUT),
    "bed_lying": Posture(POSTURES["lying"].pose, in_bed=True),
    "bed_left": Posture(_ON_LEFT, in_bed=True),
    "bed_right": Posture(mirrored(_ON_LEFT), in_bed=True),
    "bed_seated": Posture(_LEGS_OUT, in_bed=True),
}
