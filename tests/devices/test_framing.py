import numpy as np
import pytest

from radarmotion.devices.dca1000.collector import Collector
from radarmotion.devices.dca1000.framing import FrameSizeCheck

FRAME_BYTES, PERIOD_S = 100_000, 0.04


def in_whole_packets(offset):
    return int(offset) // 1456 * 1456


@pytest.mark.parametrize("busy", [0.0, 0.4], ids=["idle computer", "busy computer"])
@pytest.mark.parametrize(
    ("span_bytes", "every_s", "is_wrong"),
    [
        pytest.param(100_000, 0.04, False, id="right"),
        pytest.param(100_000, 0.01, False, id="played faster"),
        pytest.param(200_000, 0.08, False, id="every second rest is missed"),
        pytest.param(200_000, 0.02, False, id="played faster, and every second rest is missed"),
        pytest.param(25_000, 0.01, False, id="four bursts a frame"),
        pytest.param(50_000, 0.04, True, id="half the receivers"),
        pytest.param(50_000, 0.03, True, id="half the size at another rate"),
        pytest.param(200_000, 0.04, True, id="twice the chirps"),
        pytest.param(133_000, 0.1, True, id="another size and rate"),
    ],
)
def test_frames_of_another_size_are_noticed(span_bytes, every_s, is_wrong, busy):
    """A busy computer misses that share of the rests, and pauses as often at random."""
    check, rng = FrameSizeCheck(FRAME_BYTES, PERIOD_S), np.random.default_rng(0)
    seen = np.flatnonzero(rng.random(100) >= busy)
    pauses = sorted([*seen, *rng.uniform(0, 100, round(100 * busy))])
    sizes = (check.other_size(in_whole_packets(n * span_bytes), 0.005, n * every_s) for n in pauses)
    size = next(filter(None, sizes), None)
    assert size == (pytest.approx(span_bytes, abs=1456) if is_wrong else None)


@pytest.mark.parametrize("seed", range(5))
def test_a_slow_sender_that_pauses_between_its_bursts_is_no_wrong_radar(seed):
    frame_bytes, rng = 262_144, np.random.default_rng(seed)
    check = FrameSizeCheck(frame_bytes, PERIOD_S)
    for frame, burst in np.ndindex(40, 45):
        offset = in_whole_packets(frame * frame_bytes) + 4 * 1456 * burst
        if burst == 0 or rng.random() < 0.15:
            assert check.other_size(offset, 0.005, 5 * PERIOD_S * offset / frame_bytes) is None


def test_a_wrong_config_ends_the_stream_and_names_the_fix():
    collector = Collector(FRAME_BYTES, period_s=PERIOD_S)
    for n in range(1, 20):
        with collector.changed:
            collector.push(in_whole_packets(n * 133_000) - 1456, b"x" * 1456)
            collector.note_pause(0.02)
    fields, frames = collector.take()
    assert "100,000 bytes" in fields["failure"]
    assert "`config=`" in fields["failure"]
    assert not frames
