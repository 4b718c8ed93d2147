import numpy as np
import pytest

from radarmotion.capture.recording import open_recording
from radarmotion.capture.take import write_take
from radarmotion.checks.opening import open as open_checked
from radarmotion.checks.recording import check_quickly, check_recording
from radarmotion.errors import RecordingError
from radarmotion.simulate.takes import simulate_point, simulate_take
from tests.capture import files as f


@pytest.fixture(params=["made up", "real"])
def cube(request):
    if request.param == "real":
        return f.studio_samples(request.getfixturevalue("real_data"))
    return f.scene()


def codes(folder, words, config=None):
    recording = open_recording(f.save(folder, words, config or f.cfg()))
    return [problem.code for problem in check_recording(recording)]


def test_exchanged_i_and_q_are_a_doubt(cube, tmp_path, caplog):
    open_checked(f.save(tmp_path, f.two_lanes(cube, q_first=True), f.cfg_for(cube)))
    assert "q_first = true" in caplog.text


@pytest.mark.parametrize(
    ("write", "changes", "fix"),
    [
        (lambda c: f.reorder(f.two_lanes(c), 2), {}, "capture JSON.*reordered = true"),
        (f.four_lanes, {}, "lanes = 4"),
        (f.two_lanes, {"interleave": 0}, "lanes = 2"),
        (lambda c: f.two_lanes(f.in_blocks(c, 8)), {}, "chirps_per_block = 8"),
        (lambda c: f.two_lanes(c) ^ -32768, {}, "offset_binary = true"),
        (lambda c: f.two_lanes(c) & 0xFFF, {}, "bits = 12"),
        (lambda c: f.two_lanes(c * 20), {"width": 0}, "bits = 16"),
        (lambda c: np.pad(f.two_lanes(c).reshape(-1, 2), [(0, 0), (0, 2)]), {}, "lane mismatch"),
        (lambda c: f.two_lanes(c[:, :, :, :3]), {}, "another config"),
        (lambda c: f.two_lanes(c[..., :100]), {}, "another config"),
        (lambda c: f.two_lanes(c * 0), {}, "zeros"),
    ],
)
def test_a_wrong_layout_is_refused_with_its_fix(cube, write, changes, fix, tmp_path):
    with pytest.raises(RecordingError, match=fix):
        open_checked(f.save(tmp_path, write(cube[:3]), f.cfg_for(cube, **changes)))


def test_a_stated_layout_is_doubted_but_obeyed(tmp_path, caplog):
    toml = f.TOML + "[layout]\nlanes = 4"
    assert open_checked(f.save(tmp_path, f.two_lanes(f.scene()), toml)).config.layout.lanes == 4
    assert "lanes = 2" in caplog.text


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda c: c, []),
        (lambda c: c * np.array([1, 1, 0, 1])[:, None], ["dead-receiver"]),
        (lambda c: c.real.clip(-700, 700) + 1j * c.imag.clip(-700, 700), ["clipping"]),
        (lambda c: f.scene(mover=0), ["no-motion"]),
        (lambda c: f.scene(doppler=0.48), ["aliasing"]),
        (lambda c: c * (np.arange(16) != 5)[:, None, None, None], ["lost-packets"]),
    ],
)
def test_each_fault_gives_its_own_problem(change, expected, tmp_path):
    assert codes(tmp_path, f.two_lanes(change(f.scene()))) == expected


def test_heavy_clipping_is_not_taken_for_offset_binary(tmp_path):
    loud = f.scene() * 150
    clipped = loud.real.clip(-32768, 32767) + 1j * loud.imag.clip(-32768, 32767)
    assert "clipping" in codes(tmp_path, f.two_lanes(clipped))


def test_loss_is_counted_throughout(tmp_path):
    cube = f.scene((40, 16, 2, 4, 128))
    cube[7, 3, 1], cube[11, :5] = 0, 0
    (problem,) = check_recording(open_recording(f.save(tmp_path, f.two_lanes(cube), f.cfg())))
    assert "11 of 1,280 chirps" in problem.message
    assert "1 frames lost over a quarter" in problem.message


@pytest.mark.parametrize("shape", [(3, 16, 2, 4, 128), (1, 16, 1, 1, 256), (9, 2, 1, 2, 128)])
def test_noise_raises_no_doubt(shape, tmp_path):
    for seed in range(10):
        noise = np.random.default_rng(seed).normal(0, 1 + seed**2, (*shape, 2)) @ [1, 1j]
        path = f.save(tmp_path, f.two_lanes(np.rint(noise)), f.cfg_for(noise))
        assert check_quickly(open_recording(path)) == []


def test_simulated_takes_raise_no_doubt(tmp_path):
    for take in (simulate_take([("walk", 0.5)], margin_s=(0.1, 0.1)), simulate_point(2, 1)):
        write_take(tmp_path / "take.bin", take, force=True)
        assert check_recording(open_recording(tmp_path / "take.bin")) == []


def test_opening_reads_a_bounded_number_of_frames(tmp_path, monkeypatch):
    recording = open_recording(f.save(tmp_path, np.tile(f.two_lanes(f.scene()), 25), f.cfg()))
    read, counts = recording.read, []
    monkeypatch.setattr(recording, "read", lambda a, b: counts.append(b - a) or read(a, b))
    check_quickly(recording)
    assert sum(counts) == 3
