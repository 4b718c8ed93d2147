import math
import struct

import numpy as np
import pytest
from pytest import approx

from radarmotion.capture.points.uart import FrameCounter, PacketParser
from radarmotion.core.points import LOST
from tests.capture import board_files as files
from tests.capture.board_files import SDK_1, cloud, packet

POINT = (0.5, 2.0, -0.25, 1.5, 18.3)


def parse(data, size=1 << 20, **options):
    parser = PacketParser(**options)
    found = [p for at in range(0, len(data), size) for p in parser.push(data[at : at + size])]
    return found + parser.flush(), parser.damaged


def spherical(range_m, azimuth, elevation):
    level_m = range_m * math.cos(elevation)
    return level_m * math.sin(azimuth), level_m * math.cos(azimuth), range_m * math.sin(elevation)


@pytest.mark.parametrize(
    ("data", "point"),
    [
        (packet(1, cloud(POINT)), POINT),
        (packet(1, {1: cloud(POINT)[1]}), (*POINT[:4], 20)),
        (packet(1, files.OLD_POINTS, SDK_1, 0xA1642), (0.5, 2, -1, -0.375, 30)),
        (packet(1, files.OLD_POINTS, SDK_1, 0xA1443, subframe=None), (0.5, 2, -1, -0.375, 30)),
        (packet(1, files.TRACKER_POINTS), (*spherical(2, -0.5, 0.3), 1.4, 20)),
        (packet(1, {1000: struct.pack("<4f", 3, 0.2, -0.1, 1)}), (*spherical(3, 0.2, -0.1), 1, 20)),
        (packet(1, files.LOW_POWER_POINTS, subframe=2**32 - 1), (-0.5, 2, 0.25, -0.75, 15.5)),
    ],
    ids=["sdk-3", "no-snr", "xwr16xx", "xwr14xx", "tracker", "spherical", "xwrl6432"],
)
def test_every_demo_gives_metres_speeds_and_decibels(data, point):
    (found,), damaged = parse(data, velocity_step_m_s=0.125)
    assert (found.data, found.subframe, damaged) == (data, 0, 0)
    assert found.points.tolist() == [approx(point, abs=1e-4)]


def test_the_boards_own_tracks_are_kept():
    (found,), _ = parse(packet(1, files.TRACKER_POINTS))
    assert found.tracks.tolist() == [[7, 1, 2, 0.5, 0.25, 0, 0]]


@pytest.mark.parametrize("size", [1, 7, 100, 10_000])
def test_damage_costs_only_its_own_packet_however_the_bytes_are_cut(size):
    good = [packet(n, cloud(POINT, POINT), padding=b"\x02") for n in range(10)]
    parts = [good[0][50:], *good[1:]]
    parts[2] = good[2][:-3]  # The next magic straddles its end.
    parts[4] = good[4][:60] + good[4][80:]
    parts[5] = good[5] + b"Warning: too much to send\r\n"
    parts[6] = good[6][:12] + b"\0\0\x08\0" + good[6][16:]
    parts[7] = packet(7, {1: bytes(20)})
    parts[9] = good[9][:70]
    found, damaged = parse(b"".join(parts), size)
    assert ([p.frame for p in found], damaged) == ([1, 3, 5, 8], 4)


def test_a_packet_comes_out_at_once_and_a_pause_loses_nothing():
    parser, data = PacketParser(), packet(1, cloud(POINT))
    assert parser.push(data[:50]) == parser.flush() == []
    assert len(parser.push(data[50:])) == 1


def test_skipped_numbers_are_lost_frames_and_a_restart_goes_on():
    numbers = [(70, 0), (70, 1), (71, 0), (71, 0), (74, 0), (1, 0), (2**31, 0)]
    data = [packet(n, cloud(*[POINT] * (n != 71)), subframe=s) for n, s in numbers]
    counter, (found, _) = FrameCounter(), parse(b"".join(data))
    first, second = counter.push(found[:3]), counter.push(found[3:])
    assert np.r_[first.counts, second.counts].tolist() == [1, 0, LOST, LOST, 1, 1, 1]
    assert (second.first_frame, counter.lost, counter.restarts) == (2, 2, 2)
