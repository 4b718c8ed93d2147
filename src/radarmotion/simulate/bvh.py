"""Reading BVH files: a tree of bones, and its angles in each frame."""

import re
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np

from radarmotion._runtime.files import PathLike, read_text
from radarmotion.simulate.settings import SimulationError
from radarmotion.simulate.skeleton import Array

MAX_BYTES = 256 << 20
MAX_BONES = 1000
_CHANNELS = [f"{axis}{kind}" for kind in ("position", "rotation") for axis in "xyz"]


@dataclass
class Bone:
    name: str
    """Empty for an end site."""
    parent: int | None
    offset: list[float] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class BvhFile:
    """A BVH file, in its own units and axes. A parent comes before its children."""

    bones: list[Bone]
    values: Array
    """(frame, channel)"""
    frame_period_s: float

    def positions(self, at_rest: bool = False) -> Array:
        """(frame, bone, axis); at rest, one frame with every angle at zero."""
        frames = 1 if at_rest else len(self.values)
        columns = iter(self.values.T)
        positions: list[Array] = []
        rotations: list[Array] = []
        for bone in self.bones:
            offset = np.tile(bone.offset, (frames, 1))
            rotation = np.tile(np.eye(3), (frames, 1, 1))
            if bone.parent is not None:
                rotation[:] = rotations[bone.parent]
            for channel in [] if at_rest else bone.channels:
                axis = "xyz".index(channel[0])
                if channel.endswith("position"):
                    offset[:, axis] = next(columns)
                else:
                    _rotate(rotation, axis, np.radians(next(columns))[:, None])
            if bone.parent is not None:
                turned = np.einsum("fij,fj->fi", rotations[bone.parent], offset)
                offset = positions[bone.parent] + turned
            positions.append(offset)
            rotations.append(rotation)
        return np.stack(positions, 1)


def _rotate(rotation: Array, axis: int, angle: Array) -> None:
    """Follow `rotation` with a turn about one of its own axes, in place."""
    i, j = (axis + 1) % 3, (axis + 2) % 3
    a, b, cos, sin = rotation[..., i], rotation[..., j], np.cos(angle), np.sin(angle)
    rotation[..., i], rotation[..., j] = a * cos + b * sin, b * cos - a * sin


class _Lines:
    """The lines that hold something, with braces set apart."""

    def __init__(self, text: str, source: str) -> None:
        self.source, self.number = source, 0
        self._rest = (
            (number, part.strip())
            for number, line in enumerate(text.splitlines(), 1)
            for part in (re.split(r"([{}])", line) if "{" in line or "}" in line else [line])
            if part.strip()
        )

    def next(self, expected: str) -> str:
        self.number, line = next(self._rest, (self.number, ""))
        return line or self.fail(expected, "the end of the file")

    def end(self, expected: str) -> None:
        self.number, line = next(self._rest, (self.number, ""))
        if line:
            self.fail(expected, "more")

    def match(self, pattern: str, expected: str) -> re.Match[str]:
        line = self.next(expected)
        return re.fullmatch(pattern, line, re.IGNORECASE) or self.fail(expected, repr(line[:40]))

    def numbers(self, text: str, count: int) -> list[float]:
        # Spaces part the numbers, so a comma can only be a decimal mark.
        words = text.replace(",", ".").split()
        if len(words) != count:
            self.fail(f"{count} numbers", str(len(words)))
        try:
            numbers = [float(word) for word in words]
        except ValueError as error:
            self.fail("a number", str(error).split(": ", 1)[-1][:40])
        if not sum(map(abs, numbers)) < 1e12:
            self.fail("finite numbers", "nan, inf or a huge value")
        return numbers

    def fail(self, expected: str, found: str) -> NoReturn:
        raise SimulationError(
            f"{self.source}, line {max(self.number, 1)}: expected {expected}, but found {found}. "
            "Mend that line, or export the BVH file again."
        )


def read_bvh(path: PathLike) -> BvhFile:
    return parse_bvh(read_text(path, SimulationError, MAX_BYTES), str(path))


def parse_bvh(text: str, source: str = "BVH text") -> BvhFile:
    lines = _Lines(text, source)
    lines.match("HIERARCHY", "HIERARCHY")
    bones = _read_bones(lines)
    lines.match("MOTION", "MOTION after the one skeleton")
    frames = int(lines.match(r"Frames\s*:?\s*(\d{1,9})", "'Frames:' and a count")[1])
    if frames < 4:
        lines.fail("at least 4 frames", str(frames))
    [period_s] = lines.numbers(lines.match(r"Frame\s*Time\s*:?(.*)", "'Frame Time:'")[1], 1)
    if not 1e-4 <= period_s <= 0.5:
        lines.fail("a frame time from 0.0001 to 0.5 seconds", f"{period_s:g}")
    channels = sum(len(bone.channels) for bone in bones)
    rows = [
        np.array(lines.numbers(lines.next(f"frame {frame + 1} of {frames}"), channels))
        for frame in range(frames)
    ]
    lines.end(f"the end of the file after {frames} frames")
    return BvhFile(bones, np.array(rows), period_s)


def _read_bones(lines: _Lines) -> list[Bone]:
    bones: list[Bone] = []
    open_bones: list[int] = []
    while open_bones or not bones:
        if bones:
            found = lines.match(r"JOINT\s+(.+)|End\s*Site.*|}", "JOINT, End Site or '}'")
        else:
            found = lines.match(r"ROOT\s+(.+)", "ROOT and a name")
        if found[0] == "}":
            open_bones.pop()
            continue
        if len(bones) == MAX_BONES:
            lines.fail(f"at most {MAX_BONES} bones", "more")
        bone = Bone(found[1] or "", open_bones[-1] if open_bones else None)
        lines.match("{", "'{'")
        bone.offset = lines.numbers(lines.match(r"OFFSET\s(.*)", "OFFSET and 3 numbers")[1], 3)
        if bone.name:
            bone.channels = _read_channels(lines)
        open_bones.append(len(bones))
        bones.append(bone)
    return bones


def _read_channels(lines: _Lines) -> list[str]:
    count, names = lines.match(r"CHANNELS\s+(\d)\b(.*)", "CHANNELS and their count").groups()
    channels = names.lower().split()
    if len(channels) != int(count):
        lines.fail(f"{count} channels", str(len(channels)))
    for channel in channels:
        if channel not in _CHANNELS:
            lines.fail("a channel such as Xposition or Zrotation", repr(channel[:40]))
    return channels
