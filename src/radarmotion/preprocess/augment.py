"""Other takes that the same motion could have given. Every learner augments through here.

Nothing is flipped or reversed: that would turn a squat into standing up.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.core.points import SNR, VELOCITY, X, Y, Z


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """How one take differs from another of the same motion."""

    tempo: float = 1.0
    """A quicker performance is shorter, and its velocities are higher."""
    aspect_scale: float = 1.0
    """Radial velocities shrink as the motion turns away from the radar, or is smaller."""
    gain: float = 0.0
    """Added to the levels of echoes, as when the person stands nearer."""
    noise: float = 0.0
    range_shift: float = 0.0
    """As a share of the range axis. Points are lifted by as many metres."""
    dropped: float = 0.0
    """The share of steps that are lost, and so repeat the step before."""

    @classmethod
    def draw(cls, rng: np.random.Generator, strength: float = 1.0) -> Self:
        def spread(width: float) -> float:
            return strength * rng.uniform(-width, width)

        return cls(
            tempo=float(np.exp(spread(0.22))),
            aspect_scale=float(np.exp(spread(0.22))),
            gain=spread(0.12),
            noise=max(spread(0.03), 0.0),
            range_shift=spread(0.08),
            dropped=max(spread(0.03), 0.0),
        )


def augment(
    example: Example, rng: np.random.Generator, strength: float = 1.0, *, keep_length: bool = True
) -> Example:
    """A random variant of `example`, with its events moved along.

    With `keep_length` the take is also shifted in time inside its own length, and no event is
    cut. Without it, the take grows or shrinks with the tempo.
    """
    change = Augmentation.draw(rng, strength)
    steps, step_s = len(example.clip), example.clip.nominal_step_s
    if keep_length:
        first, last = 0.1 * steps, 0.9 * steps
        if example.events:
            first = example.events[0].start_s / step_s
            last = min(max(event.end_s for event in example.events) / step_s, steps)
        change = replace(change, tempo=max(change.tempo, (last - first) / steps))
        centred = steps * (1 - change.tempo) / 2 + strength * steps * rng.uniform(-0.15, 0.15)
        start = min(max(centred, last - steps * change.tempo), first)
    else:
        start, steps = 0.0, max(round(steps / change.tempo), 1)

    def moved(time_s: float) -> float:
        return min(max((time_s - start * step_s) / change.tempo, 0.0), steps * step_s)

    events = example.events and tuple(
        replace(event, start_s=moved(event.start_s), end_s=moved(event.end_s))
        for event in example.events
    )
    return replace(example, clip=transform(example.clip, change, rng, start, steps), events=events)


def transform(
    clip: Clip, change: Augmentation, rng: np.random.Generator, start: float, steps: int
) -> Clip:
    """`steps` steps of the changed take, from step `start` of `clip`. Its ends are held."""
    kept = np.where(rng.random(steps) < change.dropped, 0, np.arange(steps))
    times = start + (np.maximum.accumulate(kept) + 0.5) * change.tempo - 0.5
    levels = {
        kind: _transform_points(data, times, change, rng)
        if kind is Kind.POINTS
        else _transform_map(_interpolate(data, times, 0), kind, change, rng)
        for kind, data in clip.levels.items()
    }
    return Clip(levels, clip.step_s)


def _transform_points(
    points: Floats, times: NDArray[np.floating], change: Augmentation, rng: np.random.Generator
) -> Floats:
    """Steps are taken whole. The person is turned a little, and some points go missing."""
    points = points[np.rint(times).astype(np.intp).clip(0, len(points) - 1)]
    points[..., VELOCITY] *= change.tempo * change.aspect_scale
    _turn_places(points, np.log(change.aspect_scale))
    is_kept = (points[..., SNR] > 0) & (rng.random(points.shape[:2]) > -2 * change.gain)
    points[..., Z] += change.range_shift
    points[..., SNR] = (points[..., SNR] + change.gain / 2).clip(0.01, 1)
    return points * is_kept[..., None]


def turn(clip: Clip, angle_deg: float, rng: np.random.Generator) -> Clip:
    """The clip with its points turned about the vertical. Its maps of power stay as they are.

    The radar saw one component of each velocity, so the other is drawn at random.
    """
    points, angle = clip.levels[Kind.POINTS].copy(), np.radians(angle_deg)
    _turn_places(points, angle)
    unseen = 0.5 * np.sin(angle) * rng.standard_normal(points.shape[:2])
    points[..., VELOCITY] *= np.cos(angle) + unseen
    return Clip({**clip.levels, Kind.POINTS: points}, clip.step_s)


def _turn_places(points: Floats, angle_rad: float) -> None:
    floor = points[..., X] + 1j * points[..., Y]
    centre = np.average(floor, weights=points[..., SNR] ** 2 + 1e-12)
    floor = (centre + (floor - centre) * np.exp(1j * angle_rad)) * (points[..., SNR] > 0)
    points[..., X], points[..., Y] = floor.real, floor.imag


def _transform_map(
    levels: Floats, kind: Kind, change: Augmentation, rng: np.random.Generator
) -> Floats:
    for axis, dim in enumerate(kind.dims):
        bins = levels.shape[axis]
        if dim == "velocity":
            zero, scale = (bins - 1) / 2, change.tempo * change.aspect_scale
            levels = _interpolate(levels, zero + (np.arange(bins) - zero) / scale, axis)
        elif dim == "range":
            levels = _interpolate(levels, np.arange(bins) - change.range_shift * bins, axis)
    # Noise stays at the floor whatever the gain, so the gain fades out towards level 0.
    levels += np.float32(change.gain) * np.minimum(levels * 5, 1)
    if change.noise:
        np.maximum(levels, rng.random(levels.shape, np.float32) * 3 * change.noise, out=levels)
    return np.clip(levels, 0, 1, out=levels)


def _interpolate(data: Floats, positions: NDArray[np.floating], axis: int) -> Floats:
    last = data.shape[axis] - 1
    positions = np.clip(positions, 0, last)
    below = positions.astype(np.intp)
    weight = (positions - below).astype(np.float32).reshape(-1, *[1] * (data.ndim - axis - 1))
    lower = data.take(below, axis)
    return lower + weight * (data.take(np.minimum(below + 1, last), axis) - lower)
