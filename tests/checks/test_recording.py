import re

import numpy as np
import pytest

from radarmotion.capture.config_files import parse_text
from radarmotion.capture.opening import open_recording
from radarmotion.capture.recording import Recording
from radarmotion.capture.take import TakeWriter, write_take
from radarmotion.checks.recording import check_quickly, check_recording
from radarmotion.core.errors import RecordingError
from radarmotion.simulate.takes import simulate_take
from radarmotion.sources.recordings import open as open_checked
from tests.capture import files as f
from tests.simulate.scenes import simulate_point


@pytest.fixture(params=["made up", "real"])
def cube(request):
    if request.param == "real":
        return f.studio_samples(request.getfixturevalue("real_data"))
    return f.scene()


def codes(folder, words, config=None):
    recording = open_recording(f.save(folder, words, config or f.cfg()))
    return [problem.code for problem in check_recording(recording)]


def room(shape=(3, 16, 2, 4, 128), beats=(1.4, 11.3, 19.6, 27.2, 40.5, 52.1)):
    """Leakage and furniture, which each pair of antennas sees in its own phase."""
    rng = np.random.default_rng(1)
    cube = rng.normal(0, 4, (*shape, 2)) @ [1, 1j]
    for beat in beats:
        turns = beat * np.arange(shape[4]) / shape[4] + rng.random((*shape[2:4], 1))
        cube += rng.uniform(200, 600) * np.exp(2j * np.pi * turns)
    return np.rint(cube)


@pytest.fixture(params=["made up", "real"])
def room_cube(request):
    if request.param == "real":
        return f.studio_samples(request.getfixturevalue("real_data"))
    return room()


def test_exchanged_i_and_q_are_refused_until_the_order_is_stated(room_cube, tmp_path, caplog):
    path = f.save(tmp_path, f.two_lanes(room_cube, q_first=True), f.cfg_for(room_cube))
    toml = tmp_path / "mended.toml"
    for layout in ("", "lanes = 2"):
        toml.write_text(f'base = "radar.cfg"\n[layout]\n{layout}')
        with pytest.raises(RecordingError, match=r"leakage.*q_first = true"):
            open_checked(path, toml)
    toml.write_text('base = "radar.cfg"\n[layout]\nq_first = true')
    assert np.array_equal(f.whole(open_checked(path, toml)), room_cube)
    assert "q_first" not in caplog.text
    toml.write_text('base = "radar.cfg"\n[layout]\nq_first = false')
    assert not open_checked(path, toml).config.layout.q_first
    assert "q_first = true" in caplog.text


def test_a_recorded_take_is_held_to_the_config_that_it_was_recorded_with(tmp_path):
    with TakeWriter(tmp_path / "a.bin", parse_text(f.cfg())) as writer:
        writer.write(f.two_lanes(room(), q_first=True))
    with pytest.raises(RecordingError, match="q_first = true"):
        open_checked(tmp_path / "a.bin")
    (tmp_path / "radar.toml").write_text('base = "a.json"\n[layout]\nq_first = true')
    assert np.array_equal(f.whole(open_checked(tmp_path / "a.bin")), room())


def test_a_far_wall_is_told_from_exchanged_i_and_q_by_the_leakage(tmp_path, caplog):
    wall = 10 * room(beats=(110.2, 115.7))
    open_checked(f.save(tmp_path, f.two_lanes(wall + room(beats=(1.4,))), f.cfg()))
    assert "q_first" not in caplog.text
    open_checked(f.save(tmp_path, f.two_lanes(wall), f.cfg()))
    assert "q_first = true" in caplog.text


@pytest.mark.parametrize("factor", [0.5, 2])
@pytest.mark.parametrize("wrong", ["slots", "samples", "rx"])
def test_a_wrong_config_whose_frames_have_the_right_size(wrong, factor, tmp_path):
    rx, slots = (2, 2) if wrong == "rx" else (4, 1 if (wrong, factor) == ("slots", 2) else 2)
    cube = room((3, 32, slots, rx, 128))
    sizes = {"loops": int(32 / factor), "slots": slots, "rx": rx, "samples": 128}
    sizes[wrong] = int(sizes[wrong] * factor)
    path = f.save(tmp_path, f.two_lanes(cube), f.cfg_for(np.zeros((1, *sizes.values()), complex)))
    with pytest.raises(RecordingError, match=r'another config.*ignore = \["frame-size"\]'):
        open_checked(path)
    (tmp_path / "radar.toml").write_text('base = "radar.cfg"\nignore = ["frame-size"]')
    assert open_checked(path).frames == 3


def test_steady_speeds_and_equal_slots_are_no_wrong_config(tmp_path):
    loop = np.arange(16)[:, None, None, None]
    speeds = {11.3: 0, 30.6: 0.25, 50.2: -0.25}
    movers = sum(room(beats=[b]) * np.exp(2j * np.pi * v * loop) for b, v in speeds.items())
    same_transmitter = room((3, 16, 1, 4, 128)).repeat(2, axis=2)
    for cube, config in ((movers, f.cfg()), (same_transmitter, f.cfg(masks=(1, 1)))):
        assert check_quickly(open_recording(f.save(tmp_path, f.two_lanes(cube), config))) == []


def test_a_config_that_differs_from_the_takes_own_only_in_slope(tmp_path):
    write_take(tmp_path / "a.bin", Recording.from_cube(room(), parse_text(f.cfg()).waveform))
    (tmp_path / "other.cfg").write_text(f.cfg(slope=30))
    with pytest.raises(RecordingError, match="disagree on range_resolution_m"):
        open_checked(tmp_path / "a.bin", tmp_path / "other.cfg")
    (tmp_path / "meant.toml").write_text('base = "other.cfg"')
    meant = open_checked(tmp_path / "a.bin", tmp_path / "meant.toml")
    assert meant.waveform.slope_hz_per_s == 30e12


def test_zeros_are_refused_only_if_they_fill_the_recording(tmp_path):
    cube = f.scene((9, 16, 2, 4, 128))
    cube[::4] = 0
    assert open_checked(f.save(tmp_path, f.two_lanes(cube), f.cfg())).frames == 9
    with pytest.raises(RecordingError, match="zeros"):
        open_checked(f.save(tmp_path, f.two_lanes(cube * 0), f.cfg()))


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


def with_headers(data, period, header):
    starts = enumerate(range(0, len(data), period))
    return b"".join(header(number) + data[at : at + period] for number, at in starts)


RANDOM = np.random.default_rng(0)
JUNK = {
    "random bytes": lambda w: RANDOM.bytes(w.nbytes),
    "loud noise": lambda w: RANDOM.normal(0, 500, w.size).astype("<i2"),
    "shuffled": RANDOM.permutation,
    "big-endian": lambda w: w.byteswap(),
    "a byte out": lambda w: b"\1" + w.tobytes(),
    "counters": lambda w: with_headers(w.tobytes(), 1456, lambda n: n.to_bytes(8, "little")),
    "markers": lambda w: with_headers(w.tobytes(), 1000, lambda n: b"\x88\x13" * 4),
    "checksums": lambda w: with_headers(w.tobytes(), 1456, lambda n: RANDOM.bytes(10)),
    "frame times": lambda w: with_headers(w.tobytes(), w.nbytes // 3, lambda n: RANDOM.bytes(16)),
}


@pytest.mark.parametrize("spoil", JUNK)
def test_junk_is_refused_whatever_its_cause(cube, spoil, tmp_path):
    path = f.save(tmp_path, JUNK[spoil](f.two_lanes(cube[:3])), f.cfg_for(cube))
    with pytest.raises(RecordingError, match="do not look like a radar's samples"):
        open_checked(path)
    assert [problem.code for problem in check_recording(open_recording(path))] == ["junk"]


@pytest.mark.parametrize("gain", [0.002, 1, 100])
def test_a_capture_that_was_cut_short_is_no_junk(cube, gain, tmp_path):
    loud = cube * gain
    words = f.two_lanes(np.rint(loud.real.clip(-2e4, 2e4) + 1j * loud.imag.clip(-2e4, 2e4)))
    words[:728] = 0
    assert "junk" not in codes(tmp_path, words[:-1500], f.cfg_for(cube))


def test_another_radars_unsigned_samples_are_named(tmp_path):
    beat = np.cos(2 * np.pi * (7.3 * np.arange(64) / 64 + 0.1 * np.arange(1536)[:, None]))
    words = np.rint(2048 + 900 * beat + RANDOM.normal(0, 5, beat.shape)).astype("<i2")
    with pytest.raises(RecordingError, match="unsigned 12-bit real samples") as error:
        open_checked(f.save(tmp_path, words, f.cfg()))
    assert "lanes" not in str(error.value)
    assert codes(tmp_path, f.two_lanes(f.scene() + 1500 + 1500j)) == []


ROOM = np.rint(room() / 2)


@pytest.mark.parametrize(
    ("words", "capture", "is_mended"),
    [
        (f.two_lanes(ROOM, q_first=True) ^ -32768, None, True),
        (f.four_lanes(ROOM) & 0xFFF, None, True),
        (f.reorder(f.two_lanes(ROOM), 2) ^ -32768, f.capture_json(), True),
        (f.four_lanes(room((3, 32, 1, 4, 128))), None, False),
        (np.pad(f.two_lanes(ROOM).reshape(-1, 2), [(0, 0), (0, 2)]), None, False),
    ],
    ids=range(5),
)
def test_advice_is_given_only_if_following_it_works(words, capture, is_mended, tmp_path):
    path = f.save(tmp_path, words, f.cfg(), capture=capture)
    with pytest.raises(RecordingError) as error:
        open_checked(path)
    settings = re.findall(r"`(\w+ = \w+)`", str(error.value))
    assert bool(settings) == is_mended
    if settings:
        (tmp_path / "radar.toml").write_text("\n".join(['base = "radar.cfg"\n[layout]', *settings]))
        assert np.array_equal(f.whole(open_checked(path)), ROOM)


@pytest.mark.parametrize("words", [1, 2, 3])
def test_words_that_start_out_of_step_are_refused(cube, words, tmp_path):
    path = f.save(tmp_path, np.roll(f.two_lanes(cube), words), f.cfg_for(cube))
    with pytest.raises(RecordingError, match=f"Remove its first {2 * words} bytes"):
        open_checked(path)
