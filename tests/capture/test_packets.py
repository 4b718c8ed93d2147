import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radarmotion.capture.packets import Assembler
from radarmotion.core.errors import RecordingError


@given(st.integers(1, 300), st.integers(1, 90), st.randoms(use_true_random=False))
def test_every_byte_is_placed_or_counted_as_lost(frame_bytes, payload_bytes, random):
    stream = np.arange(frame_bytes * 6) % 255 + 1
    offsets = range(0, len(stream), payload_bytes)
    sent = [o for o in offsets for _ in range(random.choice([0, 1, 1, 1, 2]))] + [offsets[-1]]
    sent.sort(key=lambda offset: offset + random.random() * 4 * payload_bytes)
    assembler, frames, expected = Assembler(frame_bytes, patience_bytes=6 * payload_bytes), [], {}
    for offset in sent:
        payload = bytes(stream[offset : offset + payload_bytes].tolist())
        expected.update(enumerate(payload, offset))
        frames += assembler.push(offset, payload)
    frames += assembler.flush()

    assert [frame.number for frame in frames] == list(range(6))
    data = b"".join(frame.data for frame in frames)
    assert list(data) == [expected.get(index, 0) for index in range(len(stream))]
    lost = [
        frame.number * frame_bytes + index
        for frame in frames
        for start, stop in frame.lost_bytes
        for index in range(start, stop)
    ]
    assert lost == [index for index, value in enumerate(data) if not value]
    assert assembler.lost_bytes == len(lost)


def test_a_full_frame_comes_out_at_once_and_a_cut_one_never():
    assembler = Assembler(4)
    assert assembler.push(0, b"abc") == []
    assert assembler.push(3, b"def") == [(0, b"abcd", [])]
    assert (assembler.flush(), assembler.lost_bytes) == ([], 0)


def test_a_wild_offset_is_refused():
    with pytest.raises(RecordingError, match="limit"):
        Assembler(4096).push(1 << 40, b"abc")
