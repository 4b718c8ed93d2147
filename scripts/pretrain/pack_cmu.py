"""Pack a folder of CMU motion capture trials (BVH, or AMC beside their ASF) for bank.py.

The data used in this project was obtained from mocap.cs.cmu.edu.
The database was created with funding from NSF EIA-0196217.
"""

import argparse
import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from captured import RATE_HZ, Trial, write_trials
from scipy.ndimage import binary_dilation, find_objects, label

from radarmotion.simulate.bvh import Bone, BvhFile, read_bvh
from radarmotion.simulate.curves import interpolate
from radarmotion.simulate.mocap import retarget
from radarmotion.simulate.settings import SimulationError

AMC_RATE_HZ = 120
MAX_ACCELERATION = 110
"""In body heights a second squared. Beyond it, markers were lost or swapped."""
MIN_SECONDS = 1.0


def read_amc(path: Path) -> BvhFile:
    """An AMC file as a BVH one, in which each bone turns into its axes, moves, and turns back."""
    skeleton = path.with_name(path.stem.split("_")[0] + ".asf").read_text()
    bone_data, hierarchy = skeleton.split(":bonedata")[1].split(":hierarchy")
    fields = {"root": {"axis": ["0"] * 3, "dof": ["tx", "ty", "tz", "rx", "ry", "rz"]}}
    for block in bone_data.split("begin")[1:]:
        bone = {words[0]: words[1:] for words in map(str.split, block.splitlines()) if words}
        fields[bone["name"][0]] = bone
    children = {words[0]: words[1:] for words in map(str.split, hierarchy.splitlines()) if words}
    rows: dict[str, list[str]] = {}
    for line in path.read_text().splitlines():
        name, _, numbers = line.partition(" ")
        rows.setdefault(name, []).append(numbers)
    frames = min(len(rows[name]) for name in fields if name in rows)
    bones: list[Bone] = []
    values = []

    def add(name: str, parent: int | None, offset: list[float]) -> None:
        bone = fields[name]
        numbers = np.array(" ".join(rows.get(name, [])[:frames]).split(), float)
        moves = dict(zip(bone.get("dof", []), numbers.reshape(frames, -1).T, strict=True))
        axes = dict(zip("xyz", map(float, bone["axis"][:3]), strict=True))
        channels = [(f"{a}position", moves[f"t{a}"]) for a in "xyz" if f"t{a}" in moves]
        channels += [(f"{a}rotation", axes[a]) for a in "zyx" if axes[a]]
        channels += [(f"{a}rotation", moves[f"r{a}"]) for a in "zyx" if f"r{a}" in moves]
        channels += [(f"{a}rotation", -axes[a]) for a in "xyz" if axes[a]]
        values.extend(np.broadcast_to(value, frames) for _, value in channels)
        index = len(bones)
        bones.append(Bone(name, parent, offset, [channel for channel, _ in channels]))
        length = float(bone.get("length", [0])[0])
        tip = [length * float(part) for part in bone.get("direction", [0] * 3)]
        for child in children.get(name, ()):
            add(child, index, tip)
        if name not in children:
            bones.append(Bone("", index, tip))

    add("root", None, [0.0] * 3)
    return BvhFile(bones, np.array(values).T, 1 / AMC_RATE_HZ)


def clean_stretches(path: Path) -> list[np.ndarray]:
    """The parts of a trial between its glitches, at `RATE_HZ`."""
    capture = read_amc(path) if path.suffix == ".amc" else read_bvh(path)
    if capture.frame_period_s < 0.01:  # The first frame may be a T-pose.
        capture = replace(
            capture, values=capture.values[1::2], frame_period_s=2 * capture.frame_period_s
        )
    joints, rate_hz = retarget(capture, path.name)
    times_s = np.arange(1, len(joints) - 2, rate_hz / RATE_HZ) / rate_hz
    joints = interpolate(joints, times_s, rate_hz)
    acceleration = np.linalg.norm(np.diff(joints, 2, axis=0), axis=2).max(1) * RATE_HZ**2
    glitches = binary_dilation(np.pad(acceleration, 1) > MAX_ACCELERATION, iterations=4)
    stretches = (joints[frames] for frames in find_objects(label(~glitches)[0]))
    return [stretch for stretch in stretches if len(stretch) > MIN_SECONDS * RATE_HZ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Trials named as in the database: 13_01.bvh.")
    parser.add_argument("out", type=Path, help="The .npz file to write.")
    parser.add_argument("--index", type=Path, required=True, help="Lines of trial, tab and text.")
    parser.add_argument("--reserve", type=Path, help="A CSV file whose `trial`s are for testing.")
    args = parser.parse_args()
    descriptions = dict(re.findall(r"(?m)^(\d+_\d+)\t(.*)", args.index.read_text()))
    rows = csv.DictReader(args.reserve.read_text().splitlines()) if args.reserve else ()
    reserved = {row["trial"] for row in rows}
    paths = {path.stem: path for end in ("amc", "bvh") for path in args.folder.rglob(f"*.{end}")}
    trials = []
    for name, path in sorted(paths.items()):
        try:
            stretches = clean_stretches(path)
        except (SimulationError, ValueError) as error:
            print(f"Left out {name}: {error}")
            continue
        description = descriptions.get(name, "")
        trials += [Trial(name, description, name in reserved, joints) for joints in stretches]
    write_trials(args.out, trials)
    minutes = sum(len(trial.joints) for trial in trials) / RATE_HZ / 60
    print(f"{len({trial.name for trial in trials})} of {len(paths)} trials, {minutes:.0f} minutes")


if __name__ == "__main__":
    main()
