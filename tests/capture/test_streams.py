import tracemalloc

import numpy as np
import pytest

from radarmotion.capture.opening import open_recording
from radarmotion.capture.recording import Recording
from radarmotion.core.errors import RecordingError
from tests.capture import files as f

CUBE = f.scene((12, 16, 2, 4, 128))
WORDS = f.two_lanes(CUBE)
DATA = WORDS.tobytes()
CHIRP_BYTES, FRAME_BYTES = 2048, 65536


def chirps_of(*packets):
    edges = [(1456 * n // CHIRP_BYTES, (1456 * n + 1455) // CHIRP_BYTES) for n in packets]
    return sorted({chirp for pair in edges for chirp in pair})


def save_parts(folder, prefix, cuts):
    edges = [0, *cuts, len(DATA)]
    return [
        f.save(folder, DATA[edges[n] : edges[n + 1]], f.cfg(), f"{prefix}_{n}.bin")
        for n in range(len(edges) - 1)
    ]


@pytest.mark.parametrize("prefix", ["walk_Raw", "adc_data"])
def test_parts_cut_in_mid_chirp_are_one_stream(prefix, tmp_path):
    parts = save_parts(tmp_path, prefix, [1456 * 41 * n for n in range(1, 12)])
    for part in (parts[0], parts[10]):
        recording = open_recording(part)
        assert recording.files == tuple(parts)
        assert np.array_equal(f.whole(recording, 5), CUBE)


def test_numbered_takes_are_not_joined(tmp_path):
    takes = save_parts(tmp_path, "walk", [5 * FRAME_BYTES])
    assert [open_recording(take).frames for take in takes] == [5, 7]
    for take in takes:
        take.write_bytes(DATA[: 1456 * 100])
    assert [open_recording(take).frames for take in takes] == [2, 2]


@pytest.mark.parametrize("missing", [0, 1])
def test_a_missing_part_is_named(missing, tmp_path):
    parts = save_parts(tmp_path, "walk_Raw", [145600, 291200])
    parts[missing].unlink()
    with pytest.raises(RecordingError, match=f"walk_Raw_{missing}.bin is missing"):
        open_recording(parts[2])


def test_a_partial_last_frame_is_left_out_and_reported(tmp_path):
    recording = open_recording(f.save(tmp_path, DATA[:-1001], f.cfg()))
    assert np.array_equal(f.whole(recording), CUBE[:11])
    assert [problem.code for problem in recording.problems] == ["partial-frame"]


def test_the_padding_of_the_last_packet_is_no_problem(tmp_path):
    recording = open_recording(f.save(tmp_path, DATA + bytes(-len(DATA) % 1456), f.cfg()))
    assert (recording.frames, recording.problems, f.lost_chirps(recording)) == (12, (), [])


@pytest.mark.parametrize("frames_per_block", [1, 7, None])
def test_zero_filled_packets_are_marked_by_chirp(frames_per_block, tmp_path, caplog):
    # Only 16 bytes of packet 45 lie in frame 0.
    lost, data = (0, 45, 200, 201), bytearray(DATA)
    for packet in lost:
        data[1456 * packet : 1456 * (packet + 1)] = bytes(1456)
    recording = open_recording(f.save(tmp_path, bytes(data), f.cfg()))
    assert f.lost_chirps(recording, frames_per_block) == chirps_of(*lost)
    assert f"{len(chirps_of(*lost))} chirps had lost bytes" in caplog.text


def test_a_dead_receiver_is_not_loss_and_does_not_hide_it(tmp_path):
    data = bytearray(f.two_lanes(CUBE * np.array([1, 0, 0, 1])[:, None]).tobytes())
    data[1456 * 100 : 1456 * 101] = bytes(1456)
    assert f.lost_chirps(open_recording(f.save(tmp_path, bytes(data), f.cfg()))) == chirps_of(100)


@pytest.mark.parametrize("frames_per_block", [1, 5, None])
def test_packets_with_gaps_disorder_and_repeats(frames_per_block, tmp_path):
    records, lost = f.packets(WORDS), (0, 45, *range(200, 330))
    order = [n for n in range(len(records)) if n not in lost]
    order[87:92] = order[91:86:-1]
    order.insert(300, order.pop(260))
    order.insert(150, order[140])
    data = b"".join(records[n] for n in order)
    recording = open_recording(f.save(tmp_path, data, f.cfg()))
    assert f.lost_chirps(recording, frames_per_block) == chirps_of(*lost)
    intact = np.delete(np.arange(12 * 32), chirps_of(*lost))
    read = f.whole(recording, frames_per_block).reshape(12 * 32, -1)
    assert np.array_equal(read[intact], CUBE.reshape(12 * 32, -1)[intact])


@pytest.mark.parametrize("sizes", [(1462,), (1456, 1456, 48, 700), (48, *[1456] * 90)])
def test_packets_of_any_length_in_several_parts(sizes, tmp_path):
    data = b"".join(f.packets(WORDS, sizes))
    f.save(tmp_path, data[300_001:], f.cfg(), "a_Raw_1.bin")
    recording = open_recording(f.save(tmp_path, data[:300_001], f.cfg(), "a_Raw_0.bin"))
    assert np.array_equal(recording.read(9, 11).cube(), CUBE[9:11])
    assert np.array_equal(f.whole(recording), CUBE)


def test_packet_counts_that_cannot_be_right_are_refused(tmp_path):
    records = f.packets(WORDS)
    with pytest.raises(RecordingError, match="several runs"):
        open_recording(f.save(tmp_path, b"".join(records * 2), f.cfg()))
    records[-1] = b"\xff" * 4 + records[-1][4:8] + b"\0\0\0\0\x10\0" + records[-1][14:]
    with pytest.raises(RecordingError, match="claim"):
        open_recording(f.save(tmp_path, b"".join(records), f.cfg()))


def test_memory_does_not_grow_with_length(tmp_path):
    def peak_bytes(repeats):
        recording = open_recording(f.save(tmp_path, DATA * repeats, f.cfg()))
        tracemalloc.start()
        assert sum(map(len, recording.blocks(4))) == 12 * repeats
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(20) < 1.1 * peak_bytes(2)


def test_a_short_file_is_told_what_would_fit(tmp_path):
    with pytest.raises(RecordingError, match=r"49,152 bytes.*65,536.*3 receivers instead of 4"):
        open_recording(f.save(tmp_path, DATA[:49152], f.cfg()))


@pytest.mark.parametrize(
    ("start", "named"),
    [
        (b"", "is empty"),
        (b"\x89PNG\r\n\x1a\n" + DATA, "PNG picture"),
        (b"\x93NUMPY" + DATA, "NumPy array"),
        (b"xx" + bytes.fromhex("0201040306050807") + DATA, "point clouds"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (WORDS.astype("<f4").tobytes(), "32-bit floats"),
        ((WORDS / 2048).tobytes(), "64-bit floats"),
        (WORDS.astype("<i4").tobytes(), "32-bit integers"),
        (b"12,-7,3\n" * 9000, "text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_named(start, named, tmp_path):
    with pytest.raises(RecordingError, match=named):
        open_recording(f.save(tmp_path, start, f.cfg()))


@pytest.mark.parametrize("size", [1456, 1462, 512])
def test_packets_saved_as_they_left_the_card(size, tmp_path):
    records = f.datagrams(WORDS, size)
    recording = open_recording(f.save(tmp_path, b"".join(records), f.cfg()))
    assert recording.problems == ()
    assert np.array_equal(f.whole(recording, 5), CUBE)


def test_packets_from_the_card_with_gaps_and_disorder(tmp_path):
    records, lost = f.datagrams(WORDS), (0, 2, 45, *range(200, 330))
    order = [n for n in range(len(records)) if n not in lost]
    order[87:92] = order[91:86:-1]
    recording = open_recording(f.save(tmp_path, b"".join(records[n] for n in order), f.cfg()))
    assert f.lost_chirps(recording, 5) == chirps_of(*lost)
    assert np.array_equal(recording.read(2, 4).cube(), CUBE[2:4])


@pytest.mark.parametrize("fill", [b"\xff\xff", b"\xaa\x55"])
def test_any_constant_fill_is_loss(fill, tmp_path):
    data = bytearray(DATA)
    data[1456 * 100 : 1456 * 102] = fill * 1456
    recording = open_recording(f.save(tmp_path, bytes(data), f.cfg()))
    assert f.lost_chirps(recording) == chirps_of(100, 101)


@pytest.mark.parametrize("frames_per_block", [1, 5, None])
def test_copies_of_a_frame_are_loss(frames_per_block, tmp_path):
    cube = CUBE.copy()
    cube[4:11], cube[11] = cube[3], 7 + 7j
    stream = open_recording(f.save(tmp_path, f.two_lanes(cube), f.cfg()))
    for recording in (stream, Recording.from_cube(cube, stream.waveform)):
        assert f.lost_chirps(recording, frames_per_block) == list(range(4 * 32, 12 * 32))


def test_made_up_frames_may_repeat(tmp_path):
    still_at_first = CUBE.copy()
    still_at_first[:6] = CUBE[0, 0]
    for cube in (CUBE[[0] * 12], CUBE[[0] * 6 + [1] * 6], still_at_first):
        assert not f.lost_chirps(open_recording(f.save(tmp_path, f.two_lanes(cube), f.cfg())))
