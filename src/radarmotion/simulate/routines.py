"""Motions on the spot: sequences of poses, periodic gestures and changes of posture."""

from dataclasses import dataclass, field

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from radarmotion.simulate.acting import Actor, Movement, Style
from radarmotion.simulate.curves import ease, pose_times_s, smooth_noise
from radarmotion.simulate.poses import (
    ANGLES,
    ARM,
    LEG,
    Pose,
    columns,
    forward_kinematics,
    grounded,
    vector,
)
from radarmotion.simulate.postures import ALL_POSTURES, POSTURES, STANDING
from radarmotion.simulate.skeleton import ANKLE_HEIGHT, Array, Joint, X, Z

_FREEDOM = 0.4 + vector(
    dict.fromkeys(ARM, 1.0) | dict.fromkeys(LEG, -0.15) | dict.fromkeys(["tilt", "roll"], -0.3)
)


@dataclass(frozen=True)
class Keyframe:
    """A pose to pass through: a posture with angles added."""

    seconds: float
    """Since the key before."""
    pose: Pose = field(default_factory=dict)
    posture: str | None = None
    """None for the one that the motion starts in."""


@dataclass(frozen=True)
class Routine:
    """A sequence of poses. The last key is a bare posture."""

    name: str
    keys: tuple[Keyframe, ...]
    starts: tuple[str, ...] = (STANDING,)
    repeats: int = 1
    """Above 1, a longer duration adds repeats instead of slowing the motion."""
    turn_deg: float = 0.0
    """In each repeat."""
    size_varies: bool = True
    looseness_deg: float = 0.0
    """How far the angles stray from the keys while the body moves."""
    returns: bool = True
    """Whether the feet end where they began."""
    opening: Pose = field(default_factory=dict)
    """Added to the first posture, and `closing` to the last, to turn it on the floor."""
    closing: Pose = field(default_factory=dict)

    def perform(self, actor: Actor, duration_s: float | None) -> Movement:
        style = Style(actor, self.name)
        once_s = np.array([key.seconds * style.factor(0.1) for key in self.keys]) / style.tempo
        repeats = self.repeats
        if duration_s and repeats > 1:
            repeats = max(1, round(duration_s / once_s.sum()))
        key_times_s = np.tile(once_s, repeats) * actor.rng.lognormal(0, 0.05, repeats * len(once_s))
        key_times_s = np.append(0, key_times_s.cumsum())
        times_s = pose_times_s(duration_s or key_times_s[-1])
        key_times_s *= times_s[-1] / key_times_s[-1]

        gains = style.gains() ** (1 if self.size_varies else 0.3)
        poses = [actor.pose(actor.posture) + vector(self.opening)] + [
            actor.pose(key.posture or actor.posture)
            + vector(key.pose) * gains * actor.rng.lognormal(0, 0.04)
            for key in self.keys * repeats
        ]
        poses[-1] += vector(self.closing)
        angles = _interpolate_keyframes(key_times_s, np.array(poses), times_s, style)
        if self.looseness_deg:
            angles += self.looseness_deg * _straying(angles, times_s, actor.rng)
        turning = ease(np.minimum(times_s, times_s[-1] - times_s) / 0.5).cumsum()
        turn_deg = self.turn_deg * repeats
        angles[:, columns("yaw")] += turn_deg * (turning / turning[-1])[:, None]
        ends = self.keys[-1].posture or actor.posture
        return Movement(_on_floor(angles, actor, ends, self.returns), ends, np.radians(turn_deg))


def _interpolate_keyframes(key_times_s: Array, poses: Array, times_s: Array, style: Style) -> Array:
    """A curve through the poses, from rest to rest, on which the arms lead or lag a little."""
    padded_times_s = np.concatenate([[-1], key_times_s, key_times_s[-1:] + 1])
    curve = PchipInterpolator(padded_times_s, np.pad(poses, ((1, 1), (0, 0)), "edge"))
    lag_s = np.clip(style.offsets(0.06, 1), -0.2 * times_s[-1], 0.2 * times_s[-1])
    angles, lagged = curve(times_s), curve(times_s - lag_s * np.sin(np.pi * times_s / times_s[-1]))
    for name in ARM:
        angles[:, columns(name)] = lagged[:, columns(name)]
    return angles


def _straying(angles: Array, times_s: Array, rng: np.random.Generator) -> Array:
    """Noise that grows with each angle's own speed and with the whole body's, up to about 1."""
    speeds = np.abs(np.gradient(angles, times_s[1], axis=0))
    speeds = gaussian_filter1d(speeds, 0.2 / times_s[1], axis=0)
    sizes = np.tanh(speeds / 100 + speeds.mean(1, keepdims=True) / 50) * _FREEDOM
    edges = ease(np.minimum(times_s, times_s[-1] - times_s) / 0.4)[:, None]
    return edges * sizes * smooth_noise(rng, times_s, 0.35, len(ANGLES))


def _on_floor(angles: Array, actor: Actor, ends: str, returns: bool = True) -> Array:
    height_m, seat_m = actor.person.height_m, 0.0
    if ALL_POSTURES[actor.posture].in_bed or ALL_POSTURES[ends].in_bed:
        seated = forward_kinematics(actor.pose("seated")[None], height_m)
        seat_m = ANKLE_HEIGHT * height_m - seated[0, Joint.LEFT_ANKLE, Z]
    return grounded(forward_kinematics(angles, height_m), height_m, returns, seat_m)


def keys_between(start: str, end: str) -> tuple[Keyframe, ...]:
    """The way from standing to another posture, or back."""
    posture = POSTURES[end if start == STANDING else start]
    way = posture.way_down if start == STANDING else posture.way_down[::-1]
    seconds = posture.seconds / (len(way) + 1)
    return (*(Keyframe(seconds, pose, STANDING) for pose in way), Keyframe(seconds, posture=end))


@dataclass(frozen=True)
class PostureChange:
    """Going down from standing into a posture, or standing up from any."""

    ends: str

    @property
    def name(self) -> str:
        return POSTURES[self.ends].entered_by

    @property
    def starts(self) -> tuple[str, ...]:
        return tuple(p for p in POSTURES if p != STANDING) if self.ends == STANDING else (STANDING,)

    def perform(self, actor: Actor, duration_s: float | None) -> Movement:
        keys = keys_between(actor.posture, self.ends)
        return Routine(self.name, keys, size_varies=False).perform(actor, duration_s)


@dataclass(frozen=True)
class Fall:
    """A loss of balance that gathers speed until the floor stops it."""

    name: str = "fall"
    ends: str | None = None
    """`lying` for backwards, `prone` for forwards, None for either."""
    buckle_deg: float = 50.0
    seconds: float = 1.1
    starts: tuple[str, ...] = (STANDING,)

    def perform(self, actor: Actor, duration_s: float | None) -> Movement:
        ends = self.ends or str(actor.rng.choice(["lying", "prone"]))
        way = 1 if ends == "prone" else -1
        knee = self.buckle_deg * actor.rng.uniform(0.6, 1.4)
        roll, flail = actor.rng.normal(0, 10), actor.rng.uniform(30, 90)
        stagger = {"tilt": 12 * way, "thigh": 0.3 * knee, "knee": 0.5 * knee, "arm": 0.4 * flail}
        topple = {"tilt": 45 * way, "thigh": 0.7 * knee, "knee": knee, "arm": flail, "roll": roll}
        keys = (
            Keyframe(0.45 * self.seconds, stagger),
            Keyframe(0.3 * self.seconds, topple | {"spread": 30}),
            Keyframe(0.25 * self.seconds, {"thigh": 10, "knee": 30, "arm": 15}, ends),
            Keyframe(0.15, {"lean": -4 * way, "knee": 20}, ends),
            Keyframe(0.3, posture=ends),
        )
        return Routine(self.name, keys, size_varies=False).perform(actor, duration_s)


@dataclass(frozen=True)
class Wave:
    """Angles that swing together."""

    pose: Pose
    phase_cycles: float = 0.0
    harmonic: float = 1.0


@dataclass(frozen=True)
class Gesture:
    """Taking up a pose, swinging about it, and letting it go."""

    name: str
    hold: Pose = field(default_factory=dict)
    waves: tuple[Wave, ...] = ()
    frequency_hz: float = 1.0
    seconds: float = 4.0
    starts: tuple[str, ...] = (STANDING,)
    unsteadiness: float = 0.06
    """How much pace and size waver."""
    bursts_hz: float = 0.0
    """Above 0, the swinging comes and goes at this rate."""
    speed_m_s: float = 0.0
    """Forward travel in surges, as in crawling."""

    def perform(self, actor: Actor, duration_s: float | None) -> Movement:
        style = Style(actor, self.name)
        times_s = pose_times_s(duration_s or self.seconds * style.factor(0.15))
        end_s, gains = times_s[-1], style.gains()
        from_edge_s = np.minimum(times_s, end_s - times_s)
        rise_s = min(0.7 / style.tempo, end_s / 3)
        held, swinging = ease(from_edge_s / rise_s), ease(from_edge_s / rise_s - 0.4)
        if self.bursts_hz:
            bursts = style.cycles(times_s, self.bursts_hz * style.tempo * end_s, 0.2)
            swinging = swinging * ease(0.3 + 1.5 * np.sin(2 * np.pi * bursts))
        cycles = style.cycles(times_s, self.frequency_hz * style.tempo * end_s, self.unsteadiness)
        sizes = 1 + np.tanh(
            self.unsteadiness * smooth_noise(actor.rng, times_s, 0.8, len(self.waves))
        )
        angles = np.outer(held, vector(self.hold))
        for wave, size in zip(self.waves, sizes.T, strict=True):
            phase = wave.harmonic * cycles + wave.phase_cycles + style.offsets(0.03, 1)
            angles += np.outer(swinging * size * np.sin(2 * np.pi * phase), vector(wave.pose))
        angles *= gains
        angles += actor.pose(actor.posture)
        joints = _on_floor(angles, actor, actor.posture)
        if self.speed_m_s:
            speeds = self.speed_m_s * style.tempo * swinging * (1 + np.sin(4 * np.pi * cycles) / 2)
            joints[..., X] += (speeds.cumsum() * times_s[1] - joints[:, Joint.PELVIS, X])[:, None]
        return Movement(joints, actor.posture)
