"""Packed motion capture trials, cut into events."""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from radarmotion.simulate.skeleton import Array, Joint, Z

RATE_HZ = 40
UNIT = 1 / 4000
"""Of a body's height."""
MIN_FRAMES, MAX_FRAMES = 1 * RATE_HZ, 8 * RATE_HZ
RESTING_SPEED = 0.035
"""The mean speed of the joints, in body heights a second."""


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    description: str
    is_reserved: bool
    """Whether tests use it, so that training must be able to leave it out."""
    joints: Array
    """(frame, joint, axis) in body heights."""


def write_trials(path: Path, trials: list[Trial]) -> None:
    units = np.round(np.concatenate([trial.joints for trial in trials]) / UNIT).astype(np.int32)
    np.savez_compressed(
        path,
        names=[trial.name for trial in trials],
        descriptions=[trial.description for trial in trials],
        reserved=[trial.is_reserved for trial in trials],
        frames=[len(trial.joints) for trial in trials],
        differences=np.diff(units, axis=0, prepend=0).T.astype(np.int16, order="C"),
    )


def read_trials(path: Path) -> list[Trial]:
    with np.load(path) as file:
        joints = (file["differences"].cumsum(-1, np.int32).T * UNIT).astype(np.float32, order="C")
        columns = (file[name].tolist() for name in ("names", "descriptions", "reserved"))
        return list(map(Trial, *columns, np.split(joints, file["frames"].cumsum()[:-1])))


def cut(joints: Array) -> list[tuple[int, int]]:
    """The first and stop frame of each event: from one deep minimum of motion to the next."""
    speed = np.linalg.norm(np.gradient(joints, axis=0), axis=2).mean(1) * RATE_HZ
    # Smoothing over a step or a swing keeps periodic motion whole.
    slow, quick = (gaussian_filter1d(speed, s * RATE_HZ, mode="nearest") for s in (0.3, 0.08))
    minima, _ = find_peaks(-np.log(slow + RESTING_SPEED), prominence=0.4, distance=MIN_FRAMES)
    spans = list(pairwise([0, *minima.tolist(), len(joints)]))
    events = []
    while spans:
        first, stop = spans.pop()
        moving = np.flatnonzero(quick[first:stop] > max(RESTING_SPEED, quick[first:stop].max() / 9))
        if not len(moving) or moving[-1] - moving[0] < 0.8 * MIN_FRAMES:
            continue
        first, stop = first + int(moving[0]), first + int(moving[-1]) + 1
        if stop - first > MAX_FRAMES:
            margin = (stop - first) // 4
            middle = first + margin + int(slow[first + margin : stop - margin].argmin())
            spans += [(first, middle), (middle, stop)]
        else:
            events.append((first, stop))
    return sorted(events)


def family(description: str, joints: Array) -> str | None:
    """The name of an event, where its trial's description and its pelvis make that plain."""
    heights = joints[:, Joint.PELVIS, Z]
    start, end, lowest = heights[0], heights[-1], heights.min()
    speed = np.linalg.norm(np.diff(joints[:, Joint.PELVIS, :Z], axis=0), axis=1).mean() * RATE_HZ
    upright, seated, down = 0.46, 0.41, 0.18
    is_walk = lowest > upright - 0.02 and heights.max() < 0.6 and 0.3 < speed < 1.1
    rules = [
        ("fall", r"\bfall|rug ?pull", start > upright and end < down),
        ("lie_down", r"\bl(ay|ie) down", start > upright and end < down),
        ("get_up", r"get(ting)? up|\bl(ay|ie) down", start < down and end > upright),
        ("sit_down", r"\bsit", start > upright and down < end < seated),
        ("stand_up", r"\bsit", down < start < seated and end > upright),
        ("pick_up", r"pick(ing)? up|scoop", min(start, end) > upright > lowest + 0.06),
        ("run", r"^(run|jog)(?!.*(jump|leap|duck|dive|roll|walk))", speed > 1),
        ("walk", r"^(slow |normal |brisk )?walk(?!.*(zombie|back|side))", is_walk),
        ("jump", r"^(high |forward )?jump(?!ing jack)", heights.max() > start + 0.08),
    ]
    found = (name for name, text, fits in rules if fits and re.search(text, description.lower()))
    return next(found, None)
