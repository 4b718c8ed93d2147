from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.transform import Rotation

from radarmotion.core.timeline import Event
from radarmotion.simulate.bvh import parse_bvh
from radarmotion.simulate.mocap import read_motion
from radarmotion.simulate.people import Person
from radarmotion.simulate.scripts import perform
from radarmotion.simulate.settings import SimulationError
from radarmotion.simulate.skeleton import Joint, X, Y, Z
from radarmotion.simulate.takes import simulate_take
from tests.simulate.bvh_files import Z_UP, walker
from tests.simulate.scenes import QUIET, SMALL, power, speeds_m_s, velocities_m_s


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "walker.bvh").write_bytes(text.encode())
        return read_motion(tmp_path / "walker.bvh", **options)

    return read


@pytest.mark.parametrize("order", ["ZYX", "ZXY", "XYZ", "YZX"])
def test_rotations_apply_in_the_order_of_the_channels(order):
    channels = " ".join(f"{axis}rotation" for axis in order)
    capture = parse_bvh(
        f"HIERARCHY\nROOT a {{\nOFFSET 0 0 0\nCHANNELS 3 {channels}\nEnd Site {{\nOFFSET 1 2 3\n"
        "}}\nMOTION\nFrames: 4\nFrame Time: .1\n" + "10 50 -70\n" * 4
    )
    expected = Rotation.from_euler(order, [10, 50, -70], degrees=True).apply([1, 2, 3])
    assert capture.positions()[0, 1] == approx(expected)


def test_the_walker_is_upright_and_goes_along_x_with_the_right_arm_raised(read):
    joints = read(walker()).joints * 1.755
    assert joints[-1, Joint.PELVIS] == approx([1, 0, 0.93], abs=0.03)
    assert joints[0, Joint.LEFT_HIP, Y] == approx(0.09, abs=0.001)
    assert joints[0, Joint.RIGHT_WRIST, X] > 0.5 > joints[0, Joint.LEFT_WRIST, X]


@pytest.mark.parametrize(
    "text",
    [
        walker("max", unit_m=0.0254, order="ZXY").replace("\n", "\r\n"),
        walker("blender", unit_m=1, axes=Z_UP, order="XYZ"),
        "\ufeff" + walker().replace(".", ",").replace("\n{", " {").replace("\n", " \n\n").lower(),
    ],
    ids=["inches", "z-up", "untidy"],
)
def test_exporters_give_the_same_motion(read, text):
    assert read(text).joints == approx(read(walker()).joints, abs=1e-3)


def test_a_skeleton_that_its_root_turns_upright_is_read_upright(read):
    lines = walker(axes=Z_UP).splitlines()
    for index in range(-31, 0):
        x, y, z, _, _, _, *rest = lines[index].split()
        lines[index] = " ".join([x, z, str(-float(y)), "0", "0", "-90", *rest])
    assert read("\n".join(lines)).joints == approx(read(walker()).joints, abs=1e-3)


def test_a_t_pose_before_the_motion_is_no_jump(read):
    assert read(walker(t_pose=True)).joints == approx(read(walker()).joints, abs=0.01)


@pytest.mark.parametrize("aspect_deg, expected_m_s", [(0, -1), (180, 1)])
def test_aspect_is_measured_from_the_way_of_travel(read, aspect_deg, expected_m_s):
    take = simulate_take(read(walker()), SMALL, aspect_deg=aspect_deg, distance_m=4, room=QUIET)
    ridge_m_s = velocities_m_s(SMALL)[power(take).sum(2).argmax(1)]
    assert np.median(ridge_m_s) == approx(expected_m_s, abs=0.16)


def test_height_tempo_and_amplitude_apply_and_labels_follow(read):
    motion = read(walker(frames=61), events=[Event(0.5, 1.5, "stride")])
    person = Person(height_m=1.4, tempo=2, amplitude=1.25)
    done = perform(motion, person, np.random.default_rng(0))
    assert done.duration_s == approx(1, rel=0.05)
    assert (done.events[0].start_s, done.events[0].end_s) == approx((0.25, 0.75), rel=0.05)
    assert np.ptp(done.joints[:, Joint.PELVIS, X]) == approx(2 * 0.8 * 1.25, rel=0.06)


def test_captured_and_built_in_motions_join(read):
    script = ["jump", read(walker()), "squat"]
    done = perform(script, Person(), np.random.default_rng(0), pause_s=0)
    assert [event.label for event in done.events] == ["jump", "walker", "squat"]
    assert speeds_m_s(done.joints).max() < 6


@pytest.mark.parametrize(
    "line, replacement, complaint",
    [
        (1, "path,label", "line 1: expected HIERARCHY"),
        (4, "OFFSET 0 0", "line 4: expected 3 numbers"),
        (5, "CHANNELS 3 Xrotation", "line 5: expected 3 channels"),
        (5, "CHANNELS 1 Wrotation", "line 5: expected a channel"),
        (7, "", "line 8: expected '{'"),
        (-32, "Frame Time: 0", "frame time"),
        (-33, "Frames: 999999999", "frame 32 of 999999999, but found the end"),
        (-33, "Frames: 30", "after 30 frames"),
        (-2, "1 2 3", "expected 48 numbers, but found 3"),
        (-2, "1 " * 47 + "x", "expected a number, but found 'x'"),
        (-2, "1 " * 47 + "nan", "finite"),
    ],
)
def test_a_malformed_file_names_its_line(read, line, replacement, complaint):
    lines = walker().splitlines()
    lines[line - (line > 0)] = replacement
    with pytest.raises(SimulationError, match=complaint) as error:
        read("\n".join(lines))
    assert "walker.bvh, line " in str(error.value)


def test_a_skeleton_without_feet_is_refused(read):
    with pytest.raises(SimulationError, match=r"two feet .* 'foot' or 'ankle'"):
        read(walker().replace("Foot", "Paw"))


@given(st.integers(0, 125), st.sampled_from(["", "}", "{", "JOINT Foot", "OFFSET 0 0 0", "0"]))
def test_damage_gives_a_motion_or_a_clear_error(read, line, replacement):
    lines = walker().splitlines()
    lines[line] = replacement
    with suppress(SimulationError):
        assert np.isfinite(read("\n".join(lines)).joints).all()


@pytest.mark.parametrize("name", ["motionbuilder_02_01", "daz_10_03", "3dsmax_131_03"])
def test_files_as_found_stand_upright_and_face_forward(real_data, name):
    motion = read_motion(real_data / "mocap" / "as-found" / f"{name}.bvh")
    start = motion.joints[2] * 1.75
    assert start[[Joint.CROWN, Joint.PELVIS, Joint.LEFT_KNEE], Z] == approx(
        [1.7, 0.9, 0.5], abs=0.25
    )
    forward = np.cross(start[Joint.LEFT_HIP] - start[Joint.RIGHT_HIP], [0, 0, 1])
    assert forward @ (start[Joint.LEFT_TOES] - start[Joint.LEFT_ANKLE]) > 0
    assert speeds_m_s(motion.joints[:4] * 1.75).max() * 2 < 6
