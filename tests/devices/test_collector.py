import numpy as np
import pytest

from radarmotion.devices.dca1000 import collector as module
from radarmotion.devices.dca1000.collector import Collector

SIZE = 10_000
STREAM = np.random.default_rng(0).integers(1, 256, 8 * SIZE, np.uint8).tobytes()
PACKETS = [(at, STREAM[at : at + 1456]) for at in range(0, len(STREAM), 1456)]


def push(collector, packets):
    with collector.changed:
        for offset, payload in packets:
            collector.push(offset, payload)


def test_no_frame_is_lost_between_reads():
    collector, received = Collector(SIZE), b""
    for packet in PACKETS:
        push(collector, [packet])
        received += b"".join(collector.take()[1])
    assert received == STREAM


def test_a_last_frame_whose_end_was_lost_is_kept_and_marked():
    collector = Collector(SIZE)
    push(collector, PACKETS[:-1])
    with collector.changed:
        collector.drain()
    fields, _ = collector.take()
    assert (fields["frames"], fields["lost"]) == (8, [(PACKETS[-1][0], len(STREAM))])


def test_one_wild_packet_does_not_derail_the_stream():
    collector = Collector(SIZE)
    push(collector, [*PACKETS[:9], (1 << 45, b"x" * 1456), *PACKETS[9:]])
    assert b"".join(collector.take()[1]) == STREAM


def test_a_long_outage_is_jumped_and_frames_stay_aligned():
    collector = Collector(SIZE)
    push(collector, [*PACKETS, *((10**6 * SIZE + at, payload) for at, payload in PACKETS)])
    collector.take()
    fields, frames = collector.take()
    assert (fields["first_frame"], fields["follows_skip"]) == (10**6, False)
    assert b"".join(frames[1:]) == STREAM[SIZE:]


def test_a_count_that_starts_again_is_a_failure_after_the_good_frames():
    collector = Collector(SIZE)
    push(collector, [(at, b"x" * 1456) for at in range(0, 50 * SIZE, 1456)] + PACKETS)
    assert collector.take()[0]["frames"] == 50
    assert "no longer line up" in collector.take()[0]["failure"]


@pytest.mark.parametrize(
    ("pauses_at", "is_shifted"),
    [
        ([n * 100_000 for n in range(1, 30)], False),
        ([n * 100_000 + 40_960 for n in range(30)], True),
        ([100_000, *(n * 100_000 + 40_960 for n in range(1, 30))], True),
        ([n * 117_000 for n in range(1, 30)], False),
    ],
    ids=["between frames", "always in mid-frame", "but for one busy moment", "anywhere"],
)
def test_a_radar_that_ran_before_the_card_is_noticed(pauses_at, is_shifted):
    collector = Collector(100_000, rest_s=0.02)
    for offset in pauses_at:
        push(collector, [(offset - offset % 1456 - 1456, b"x" * 1456)])
        collector.note_pause(0.02)
    assert ("already running" in (collector.failure or "")) == is_shifted


def test_the_backlog_is_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(module, "MAX_BACKLOG_BYTES", 3 * SIZE)
    collector = Collector(SIZE)
    push(collector, PACKETS)
    fields, _ = collector.take()
    assert (fields["first_frame"], fields["frames"], fields["follows_skip"]) == (5, 3, True)
