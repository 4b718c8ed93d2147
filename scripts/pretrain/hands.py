"""Made-up gestures, in which hands follow a path through the air and the arms follow them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from radarmotion.simulate.acting import Actor, Movement, Style
from radarmotion.simulate.curves import POSE_RATE_HZ, ease, pose_times_s, smooth_noise
from radarmotion.simulate.routines import Gesture
from radarmotion.simulate.skeleton import Array, Joint, X, Y, Z


@dataclass(frozen=True, eq=False)
class HandGesture:
    """A hand rises to the first of `points`, passes the others, and drops."""

    name: str
    starts: tuple[str, ...]
    points: Array
    """In arm's lengths from the shoulder: forward, outward and up."""
    steps_s: Array
    """To each point, and back to rest."""
    hands: dict[int, int]
    """For the left (0) or right (1) hand, 1 to follow the path, or -1 to go the opposite way."""
    is_round: bool
    """Whether the hand sweeps through the points, or stops where it turns back."""
    elbow_out: float
    trunk_share: float

    def perform(self, actor: Actor, duration_s: float | None) -> Movement:
        style, rng = Style(actor, self.name), actor.rng
        steps_s = self.steps_s * np.exp(style.offsets(0.1, len(self.steps_s))) / style.tempo
        key_times_s = np.append(0, steps_s.cumsum())
        times_s = pose_times_s(key_times_s[-1])
        joints = Gesture(self.name).perform(actor, times_s[-1]).joints
        centre = self.points.mean(0)
        swings = (self.points - centre) * style.amplitude * np.exp(style.offsets(0.12, 3))
        swings += rng.normal(0, 0.06 * swings.std() + 0.002, swings.shape)
        swings += np.cross(style.offsets(0.13, 3), swings)
        centre = centre + style.offsets(0.06, 3)
        raised = ease(times_s / steps_s[0]) * ease((times_s[-1] - times_s) / steps_s[-1])
        arms, moves = {}, np.zeros((len(times_s), 3))
        for side, sense in self.hands.items():
            shoulder, elbow, wrist, _ = arm = joints[0, Joint.LEFT_SHOULDER + side :: 2][:4].copy()
            bones_m = np.linalg.norm(np.diff(arm, axis=0), axis=1)
            outward = np.array([1, 1 - 2 * side, 1])
            keys = (centre + sense * swings) * outward * bones_m[:2].sum()
            path = self._path(key_times_s, np.vstack([wrist - shoulder, keys]), times_s)
            path += 0.006 * raised[:, None] * smooth_noise(rng, times_s, 0.3, 3)
            pole = np.array([-0.3, self.elbow_out, -1]) * outward
            hanging = _unit(elbow - (shoulder + wrist) / 2)
            arms[side] = path, hanging + raised[:, None] * (pole - hanging), bones_m
            moves += path - path[0]
            joints[:, Joint.LEFT_SHOULDER + side] += 0.08 * (path - path[0])
        lean = self.trunk_share * style.factor(0.4) * gaussian_filter1d(moves, 4, 0, mode="nearest")
        above_m = np.maximum(joints[..., Z] - joints[:, Joint.PELVIS, Z, None], 0)
        joints[..., :Z] += above_m[..., None] * lean[:, None, :Z]
        for side, (path, pole, bones_m) in arms.items():
            arm = joints[:, Joint.LEFT_SHOULDER + side : Joint.LEFT_HIP : 2]
            arm[:, 1:] = arm[:, :1] + _reach(path, pole, bones_m)
        return Movement(joints, actor.posture)

    def _path(self, key_times_s: Array, keys: Array, times_s: Array) -> Array:
        keys = np.vstack([keys, keys[:1]])
        if self.is_round:
            path = CubicSpline(key_times_s, keys, bc_type="clamped")(times_s)
        else:
            padded_s = np.concatenate([[-1], key_times_s, key_times_s[-1:] + 1])
            path = PchipInterpolator(padded_s, np.pad(keys, ((1, 1), (0, 0)), "edge"))(times_s)
        # The hand swings round the shoulder on its way up, and never passes through it.
        near = np.exp(-(path[:, Y] ** 2 + path[:, Z] ** 2) / 0.3**2)
        path[:, X] += near * 0.08 * np.logaddexp(0, (0.2 - path[:, X]) / 0.08)
        return gaussian_filter1d(path, 0.025 * POSE_RATE_HZ, axis=0, mode="nearest")


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def _reach(targets: Array, poles: Array, bones_m: Array) -> Array:
    """Elbow, wrist and fingers from the shoulder, with the elbow bent towards `poles`."""
    upper, lower, hand = bones_m
    way, wanted = _unit(targets), np.linalg.norm(targets, axis=1, keepdims=True)
    span = 0.995 * (upper + lower) - 0.012 * np.logaddexp(0, (upper + lower - wanted) / 0.012)
    span = np.maximum(span, 0.2 * (upper + lower))
    along = (upper**2 - lower**2 + span**2) / (2 * span)
    aside = poles - way * (poles * way).sum(1, keepdims=True)
    aside = _unit(gaussian_filter1d(aside, 0.06 * POSE_RATE_HZ, axis=0, mode="nearest"))
    elbow, wrist = way * along + aside * np.sqrt(np.maximum(upper**2 - along**2, 0)), way * span
    return np.stack([elbow, wrist, wrist + hand * _unit(wrist - elbow)], 1)


def _direction(rng: Generator) -> Array:
    """Mostly near one of the body's axes, as the gestures that people agree on are."""
    axis = np.eye(3)[rng.integers(3)] * rng.choice([-1, 1])
    return _unit(axis + rng.normal(0, rng.choice([0.1, 0.7], p=[0.65, 0.35]), 3))


def _shape(rng: Generator) -> tuple[Array, bool]:
    """Points about 1 from their middle, and whether the line through them is round."""
    a = _direction(rng)
    b = _unit(np.cross(a, _direction(rng)))
    kind = rng.choice(["hold", "stroke", "beats", "circle", "zigzag", "figure"], p=_SHAPE_ODDS)
    if kind == "hold":
        return np.array([0 * a, 0.05 * a]), False
    if kind == "stroke":
        return np.array([-a, a, -a][: rng.integers(2, 4)]), False
    if kind == "beats":
        return np.outer((-1) ** np.arange(rng.integers(4, 10)), a), False
    if kind == "circle":
        angles = np.arange(6 * rng.choice([1, 1, 2, 3]) + 1) * np.pi / 3
        return np.outer(np.cos(angles), a) + np.outer(np.sin(angles), b * rng.uniform(0.6, 1)), True
    count = rng.integers(3, 7)
    if kind == "zigzag":
        sweep = np.outer(np.linspace(-1, 1, count), b)
        return np.outer((-1) ** np.arange(count), a) + sweep, False
    return rng.uniform(-1, 1, (count, 3)), rng.random() < 0.5


_SHAPE_ODDS = [0.08, 0.32, 0.22, 0.17, 0.08, 0.13]


def hand_gesture(rng: Generator, name: str, posture: str) -> HandGesture:
    """Pushes, swipes, lifts, knocks, claps, waves, circles and letters, large and small."""
    shape, is_round = _shape(rng)
    size = 0.06 + 0.6 * rng.beta(1.4, 1.6) * min(1, 4.5 / len(shape) + 0.4 * is_round)
    points = rng.uniform((0.45, -0.25, -0.45), (0.8, 0.35, 0.35)) + size * shape
    points[:, X] = np.maximum(points[:, X], 0.15)
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1)
    lengths = np.linalg.norm(np.diff(points, axis=0), axis=1)
    pace = rng.lognormal(0, 0.3)
    steps_s = pace * (0.06 + 0.25 * lengths if is_round else 0.13 + 0.45 * lengths)
    steps_s[rng.integers(2) :: 2] *= 1 if is_round else rng.uniform(1, 1.7)
    steps_s = np.concatenate([[rng.uniform(0.5, 1.1)], steps_s, [rng.uniform(0.6, 1.3)]])
    for end in (-1, 0) * (not is_round):
        if rng.random() < 0.4:
            points = np.insert(points, end, points[end], axis=0)
            steps_s = np.insert(steps_s, end or 1, rng.uniform(0.15, 0.8))
    hands = [{1: 1}, {0: 1}, {0: 1, 1: 1}, {0: 1, 1: -1}][rng.choice(4, p=[0.5, 0.15, 0.28, 0.07])]
    elbow_out, trunk_share = rng.uniform(0.2, 1.2), rng.uniform(-0.03, 0.15)
    return HandGesture(name, (posture,), points, steps_s, hands, is_round, elbow_out, trunk_share)
