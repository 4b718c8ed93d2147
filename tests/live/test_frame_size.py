import pytest

from radarmotion.live.collector import Collector
from radarmotion.live.frame_size import FrameSizeCheck

FRAME_BYTES, PERIOD_S = 100_000, 0.04


def in_whole_packets(offset):
    return offset - offset % 1456


@pytest.mark.parametrize(
    ("span_bytes", "every_s", "is_wrong"),
    [
        pytest.param(100_000, 0.04, False, id="right"),
        pytest.param(100_000, 0.01, False, id="played faster"),
        pytest.param(200_000, 0.08, False, id="every second rest is missed"),
        pytest.param(25_000, 0.01, False, id="four bursts a frame"),
        pytest.param(50_000, 0.04, True, id="half the receivers"),
        pytest.param(200_000, 0.04, True, id="twice the chirps"),
        pytest.param(133_000, 0.1, True, id="another size and rate"),
    ],
)
def test_frames_of_another_size_are_noticed(span_bytes, every_s, is_wrong):
    check = FrameSizeCheck(FRAME_BYTES, PERIOD_S)
    for n in range(1, 30):
        size = check.other_size(in_whole_packets(n * span_bytes), 0.005, n * every_s)
    assert size == (pytest.approx(span_bytes, abs=200) if is_wrong else None)


def test_a_wrong_config_ends_the_stream_and_names_the_fix():
    collector = Collector(FRAME_BYTES, period_s=PERIOD_S)
    for n in range(1, 12):
        with collector.changed:
            collector.push(in_whole_packets(n * 133_000) - 1456, b"x" * 1456)
            collector.note_pause(0.02)
    fields, frames = collector.take()
    assert "100,000 bytes" in fields["failure"]
    assert "--config" in fields["failure"]
    assert not frames
