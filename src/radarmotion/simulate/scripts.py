"""Motions performed one after another, joined smoothly and labelled exactly."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from radarmotion._runtime.files import PathLike
from radarmotion.core.timeline import IDLE, Event
from radarmotion.simulate.acting import Actor, Motion, Movement, retimed
from radarmotion.simulate.curves import POSE_RATE_HZ, ease, in_batches, smooth_noise
from radarmotion.simulate.mocap import CapturedMotion, read_motion
from radarmotion.simulate.motions import find_motion
from radarmotion.simulate.people import Person
from radarmotion.simulate.postures import STANDING
from radarmotion.simulate.routines import PostureChange
from radarmotion.simulate.settings import SimulationError, require_within
from radarmotion.simulate.skeleton import Array, Joint, Z, both, rotated_about_z

Action = str | PathLike | Motion
Step = Action | tuple[Action, float | None]
Script = Step | Sequence[Step]
"""Motions, their names or BVH files, each alone or paired with its duration in seconds."""

Span = float | tuple[float, float]
"""Seconds, or the bounds of a uniform draw."""

MAX_TAKE_S = 4 * 3600
_COAST_S = 0.08
_JITTER_S = np.float32(0.03) * np.array(
    [0.4, 0.4, 0.5, 1, 0.7, 0.7, 1.2, 1.2, 2, 2, 2.8, 2.8, 0.5, 0.5, 0.8, 0.8, 0, 0, 0, 0],
    np.float32,
)
"""Metres of jitter for each m/s of the whole body's speed, in the order of `Joint`."""


def read_script(script: Script) -> list[tuple[Motion, float | None]]:
    is_pair = isinstance(script, tuple) and len(script) == 2
    is_pair = is_pair and isinstance(script[1], int | float | None)  # type: ignore[index]
    is_many = isinstance(script, Sequence) and not isinstance(script, str) and not is_pair
    steps = []
    for step in script if is_many else [script]:  # type: ignore[union-attr]
        action, duration_s = step if isinstance(step, tuple | list) else (step, None)
        if isinstance(action, str | os.PathLike):
            text = os.fspath(action)
            action = read_motion(text) if text.lower().endswith(".bvh") else find_motion(text)
        if duration_s is not None:
            require_within(f"the seconds of {action.name}", duration_s, 0.2, MAX_TAKE_S)
        steps.append((action, duration_s))
    if not steps:
        raise SimulationError("The script is empty. Name at least one motion, such as 'walk'.")
    total_s = sum(duration_s or 2 for _, duration_s in steps)
    require_within("the seconds of a script", total_s, 0, MAX_TAKE_S)
    return steps


def perform(
    script: Script,
    person: Person,
    rng: np.random.Generator,
    *,
    pause_s: Span = (0.2, 0.8),
    margin_s: Span | None = None,
    duration_s: float | None = None,
    splice: bool = False,
) -> Movement:
    """A whole take, which starts at the origin facing along x. `simulate_take` has the options."""
    steps = read_script(script)
    take = _join(list(_pieces(steps, Actor(person, rng), splice)), pause_s, rng)
    if margin_s is None:
        # Captured motion may begin in mid-stride, with no rest to show before it.
        is_captured = any(isinstance(steps[i][0], CapturedMotion) for i in (0, -1))
        margin_s = 0.0 if is_captured else (0.5, 1.2)
    take = _with_margins(take, margin_s, duration_s, rng)
    add_micro_motion(take.joints, person, rng)
    return take


def _with_margins(
    joined: Movement, margin_s: Span, duration_s: float | None, rng: np.random.Generator
) -> Movement:
    """With `duration_s` the margins share the spare time at random, or the end is cut off."""
    lead, tail = (_draw_poses("margin_s", margin_s, rng) for _ in range(2))
    joints, events = joined.joints, joined.events or ()
    if duration_s is not None:
        require_within("duration_s", duration_s, 0.2, MAX_TAKE_S)
        spare = max(0, round(duration_s * POSE_RATE_HZ) + 1 - len(joints))
        lead = round(spare * rng.uniform(0.15, 0.85))
        tail = spare - lead
    joints = np.concatenate([_coast(joints[::-1], lead)[::-1], joints, _coast(joints, tail)])
    if duration_s is not None:
        joints = joints[: round(duration_s * POSE_RATE_HZ) + 1]
    events = retimed(events, lead / POSE_RATE_HZ, until_s=(len(joints) - 1) / POSE_RATE_HZ)
    cuts_s = tuple(cut_s + lead / POSE_RATE_HZ for cut_s in joined.cuts_s)
    return replace(joined, joints=joints, events=events, cuts_s=cuts_s)


def _draw_poses(setting: str, span_s: Span, rng: np.random.Generator) -> int:
    low, high = span_s if isinstance(span_s, tuple | list) else (span_s, span_s)
    require_within(setting, low, 0, 600)
    require_within(setting, high, low, 600)
    return round(rng.uniform(low, high) * POSE_RATE_HZ)


def _pieces(
    steps: list[tuple[Motion, float | None]], actor: Actor, splice: bool
) -> Iterator[Movement]:
    """Each motion, after any change of posture that it needs, which gets a label of its own."""
    actor.posture = next((motion.starts[0] for motion, _ in steps if motion.starts), STANDING)
    for motion, duration_s in steps:
        is_ready = not motion.starts or actor.posture in motion.starts
        if not is_ready and splice:
            actor.posture = motion.starts[0]
            yield replace(_labelled(motion, actor, duration_s), cuts_s=(0.0,))
            continue
        for posture in () if is_ready else (STANDING, motion.starts[0]):
            if actor.posture != posture and actor.posture not in motion.starts:
                yield _labelled(PostureChange(posture), actor, None)
        yield _labelled(motion, actor, duration_s)


def _labelled(motion: Motion, actor: Actor, duration_s: float | None) -> Movement:
    piece = motion.perform(actor, duration_s)
    actor.posture = piece.ends
    if piece.events is not None:
        return piece
    whole = () if motion.name == IDLE else (Event(0.0, piece.duration_s, motion.name),)
    return replace(piece, events=whole)


def _join(pieces: list[Movement], pause_s: Span, rng: np.random.Generator) -> Movement:
    parts, events, cuts_s = [pieces[0].joints], list(pieces[0].events or ()), []
    last, poses, heading_rad = parts[0], len(parts[0]), pieces[0].turn_rad
    for piece in pieces[1:]:
        pause = _draw_poses("pause_s", pause_s, rng)
        joints = rotated_about_z(piece.joints, heading_rad)
        feet = both(Joint.LEFT_ANKLE)
        joints[..., :Z] += (last[-1, feet] - joints[0, feet]).mean(0)[:Z]
        if piece.cuts_s:
            pause = max(pause, 8)
            share: Array = np.where(np.arange(pause) < pause // 2, 0.0, 1.0)
            cuts_s.append((poses + pause // 2 - 0.5) / POSE_RATE_HZ)
        else:
            # Captured motions start in any pose, and a body needs time to get there.
            gap_m = np.linalg.norm(last[-1] - joints[0], axis=1).max()
            pause = max(pause, round(POSE_RATE_HZ * np.sqrt(gap_m)) if gap_m > 0.01 else 0)
            share = ease(np.arange(1, pause + 1) / (pause + 1))
        leaving, arriving = _coast(last, pause), _coast(joints[::-1], pause)[::-1]
        parts += [leaving + share.astype(np.float32)[:, None, None] * (arriving - leaving), joints]
        events += retimed(piece.events or (), (poses + pause) / POSE_RATE_HZ)
        last, poses, heading_rad = joints, poses + pause + len(joints), heading_rad + piece.turn_rad
    return Movement(np.concatenate(parts), pieces[-1].ends, heading_rad, (*events,), (*cuts_s,))


def _coast(joints: Array, count: int) -> Array:
    """The poses that follow as the body comes to rest."""
    decay = np.exp(-np.arange(1, count + 1, dtype=np.float32) / (_COAST_S * POSE_RATE_HZ))
    return joints[-1] + (joints[-1] - joints[-2]) * decay.cumsum()[:, None, None]


def add_micro_motion(joints: Array, person: Person, rng: np.random.Generator) -> None:
    """Nobody keeps still: add breathing, sway about the ankles, and restless hands and head."""
    times_s = np.arange(len(joints)) / POSE_RATE_HZ
    # The more a body moves, the more all of its parts are jostled.
    steps_m = in_batches(lambda a, b: np.abs(b - a).mean((1, 2)), joints[:-1], joints[1:])
    speeds = median_filter(np.pad(steps_m, (1, 0)) * POSE_RATE_HZ, 3)  # A cut is no movement.
    effort = gaussian_filter1d(np.minimum(speeds, 0.3), 0.1 * POSE_RATE_HZ)
    jitter = smooth_noise(rng, times_s, 0.14, 3 * len(Joint)).reshape(joints.shape)
    jitter *= effort[:, None, None]
    joints += np.multiply(jitter, _JITTER_S[:, None], out=jitter)
    del jitter
    unrest = person.habits("unrest").lognormal(0, 0.3) * rng.lognormal(0, 0.2)
    sway = unrest * (
        0.003 * smooth_noise(rng, times_s, 1.1, 2) + 0.0004 * smooth_noise(rng, times_s, 0.25, 2)
    )
    joints[..., :Z] += joints[..., Z, None] * sway[:, None]
    breath = np.sin(2 * np.pi * (rng.uniform(0.2, 0.33) * times_s + rng.random()))
    joints[:, Joint.WAIST] += np.outer(breath, [0.003, 0, 0.001])
    fidget_m = 0.003 * unrest * smooth_noise(rng, times_s, 0.5, 9).reshape(-1, 3, 3)
    joints[:, Joint.CROWN] += fidget_m[:, 2]
    for joint, share in (Joint.LEFT_ELBOW, 0.4), (Joint.LEFT_WRIST, 1), (Joint.LEFT_FINGERS, 1.4):
        joints[:, both(joint)] += share * fidget_m[:, :2]
    joints[..., Z] = np.maximum(joints[..., Z], 0)
