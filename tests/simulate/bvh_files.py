"""A small BVH file of someone who walks along +z at 1 m/s, in the dialects of some exporters."""

import numpy as np

NAMES = {
    "mixamo": "mixamorig:{Side}UpLeg mixamorig:{Side}Leg mixamorig:{Side}Foot "
    "mixamorig:{Side}Arm mixamorig:{Side}ForeArm mixamorig:{Side}Hand",
    "max": "{Side}Hip {Side}Knee {Side}Ankle {Side}Shoulder {Side}Elbow {Side}Wrist",
    "blender": "thigh.{S} shin.{S} foot.{S} upper_arm.{S} forearm.{S} hand.{S}",
}
Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


def walker(names="mixamo", unit_m=0.01, axes=None, order="ZYX", frames=31, t_pose=False):
    axes = np.eye(3) if axes is None else axes
    channels = " ".join(f"{axis}rotation" for axis in order)
    times_s = np.arange(frames) / 30
    swing, still = 20 * np.sin(2 * np.pi * times_s), np.zeros(frames)
    root = np.column_stack([still, still + 0.92, times_s]) @ axes.T / unit_m
    lines, columns = ["HIERARCHY"], [*root.T]

    def offset(*metres):
        lines.append("OFFSET " + " ".join(f"{x:.6g}" for x in axes @ metres / unit_m))

    def begin(name, metres, about_x=still, kind="JOINT"):
        lines.extend([f"{kind} {name}", "{"])
        offset(*metres)
        moves = "6 Xposition Yposition Zposition" if kind == "ROOT" else "3"
        lines.append(f"CHANNELS {moves} {channels}")
        columns.extend(about_x if axis == "X" else still for axis in order)

    def end(metres, depth):
        lines.extend(["End Site", "{"])
        offset(*metres)
        lines.extend("}" * (depth + 1))

    sides = [(1, "Left"), (-1, "Right")]
    limbs = {sign: NAMES[names].format(Side=side, S=side[0]).split() for sign, side in sides}
    begin("Hips", (0, 0, 0), kind="ROOT")
    for sign, (thigh, shin, foot, *_) in limbs.items():
        begin(thigh, (0.09 * sign, 0, 0), sign * swing)
        begin(shin, (0, -0.43, 0), still + 10)
        begin(foot, (0, -0.43, 0))
        end((0, -0.05, 0.16), 3)
    begin("Spine", (0, 0.25, 0))
    for sign, (*_, arm, forearm, hand) in limbs.items():
        begin(arm, (0.19 * sign, 0.27, 0), still - 80 * (sign < 0))
        begin(forearm, (0, -0.3, 0))
        begin(hand, (0, -0.26, 0))
        end((0, -0.15, 0), 3)
    begin("Head", (0, 0.38, 0))
    end((0, 0.18, 0), 3)
    values = np.array(columns).T
    if t_pose:
        values[0] = 0
    rows = [" ".join(f"{x:.6g}" for x in row) for row in values]
    return "\n".join([*lines, "MOTION", f"Frames: {frames}", "Frame Time: 0.0333333", *rows, ""])
