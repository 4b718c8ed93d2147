"""The packets that TI's demos send over their serial data port. Nothing here touches a file."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from radarmotion.capture.points.file import DEFAULT_SNR_DB, cartesian, linear_to_db
from radarmotion.core.maps import Floats
from radarmotion.core.points import FIELDS, LOST, SNR, Points
from radarmotion.waveform import Waveform

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
HEADER = struct.Struct("<8s8I")
"""Magic, version, length, platform, frame, CPU cycles, points, TLVs and subframe."""
TLV_HEADER = struct.Struct("<2I")
ALIGNMENT = 32
MAX_PACKET_BYTES = 1 << 20
MAX_LOST_FRAMES = 100_000
"""A longer leap of the frame number is taken for a restart."""

TRACK_FIELDS = ("id", "x_m", "y_m", "z_m", "vx_m_s", "vy_m_s", "vz_m_s")
NO_TRACKS: Floats = np.empty((0, len(TRACK_FIELDS)), np.float32)
NO_POINTS: Floats = np.empty((0, len(FIELDS)), np.float32)

_MAX_TLVS = 64
_XWR14XX, _XWR16XX = 0xA1443, 0xA1642
_OLD_POINT = np.dtype([("range", "<u2"), ("speed", "<i2"), ("peak", "<u2"), ("xyz", "<i2", 3)])
_LOW_POWER_POINT = np.dtype([("motion", "<i2", 4), ("snr", "u1"), ("noise", "u1")])
_TRACKER_POINT = np.dtype("i1, i1, <i2, <u2, <u2")
"""Elevation, azimuth, speed, range and SNR."""
_TARGET = np.dtype([("id", "<u4"), ("motion", "<f4", 6), ("rest", "<f4", 21)])


class Tlv(IntEnum):
    POINTS = 1
    RANGE_PROFILE = 2
    HEAT_MAP = 5
    SIDE_INFO = 7
    TEMPERATURES = 9
    """The last type of the out-of-box demo."""
    LOW_POWER_POINTS = 301
    LOW_POWER_TARGETS = 308
    SPHERICAL_POINTS = 1000
    TARGETS = 1010
    TRACKER_POINTS = 1020


@dataclass(frozen=True, eq=False, kw_only=True)
class Packet:
    """One frame, as a board sent it."""

    frame: int
    points: Floats
    """(point, field)"""
    tracks: Floats
    """(track, `TRACK_FIELDS`), from the board's own tracker."""
    data: bytes = b""
    subframe: int = 0
    time_s: float | None = None
    """By the board's clock, which wraps, or by the host's."""
    heat_map: Floats | None = None
    """For each range, every Doppler bin from zero speed on: base-2 logarithms of magnitude,
    summed over the antennas, and divided by their number as `fft_size` rounds it."""
    is_plain_sum: bool = False
    """The old xWR16xx demo does not divide."""
    range_bins: int | None = None
    has_speed_bins: bool = False
    """Whether it has Doppler bins in place of m/s, as before SDK 3 without a config."""


def fft_size(count: int) -> int:
    return 1 << (count - 1).bit_length()


def velocity_step_m_s(waveform: Waveform) -> float:
    """Of the demo's Doppler bins."""
    return waveform.wavelength_m / (2 * waveform.loop_period_s * fft_size(waveform.loops))


class PacketParser:
    """Finds the whole packets in a stream, the same however its bytes are cut.

    Packets have no checksum. One is damaged if its parts do not add up to its length, or if the
    next begins inside it, as after lost bytes. Text between packets is passed over.
    """

    def __init__(self, velocity_step_m_s: float | None = None) -> None:
        """Only boards before SDK 3 need `velocity_step_m_s`."""
        self._velocity_step_m_s, self._buffer = velocity_step_m_s, b""
        self.damaged = 0

    def push(self, data: bytes) -> list[Packet]:
        return self._parse(self._buffer + data, is_last=False)

    def flush(self) -> list[Packet]:
        """At the end or in a pause: a whole packet that was held for a look at the next bytes."""
        return self._parse(self._buffer, is_last=True)

    def _parse(self, buffer: bytes, is_last: bool) -> list[Packet]:
        packets, start = [], 0
        while (found := buffer.find(MAGIC, start)) >= 0:
            start = found
            if len(buffer) < start + HEADER.size:
                break
            end = start + HEADER.unpack_from(buffer, start)[2]
            is_sized = start + HEADER.size - 4 <= end <= start + MAX_PACKET_BYTES
            if is_sized and buffer.find(MAGIC, start + 1, end + len(MAGIC) - 1) < 0:
                if len(buffer) < end or (not is_last and _may_straddle(buffer, end)):
                    break
                if packet := _decode(buffer[start:end], self._velocity_step_m_s):
                    packets.append(packet)
                    start = end
                    continue
            self.damaged += 1
            start += len(MAGIC)
        else:
            start = max(start, len(buffer) - len(MAGIC) + 1)
        self._buffer = buffer[start:]
        return packets


def _may_straddle(buffer: bytes, end: int) -> bool:
    """Whether bytes yet to come may show that the next packet began just before `end`."""
    return any(MAGIC.startswith(buffer[at:]) for at in range(len(buffer) - len(MAGIC) + 1, end))


def _split(data: bytes, count: int, offset: int) -> dict[int, bytes] | None:
    parts = {}
    for _ in range(count):
        if offset + TLV_HEADER.size > len(data):
            return None
        kind, size = TLV_HEADER.unpack_from(data, offset)
        offset += TLV_HEADER.size + size
        parts[kind] = data[offset - size : offset]
    return parts if 0 <= len(data) - offset < ALIGNMENT and 0 not in parts else None


@np.errstate(all="ignore")
def _decode(data: bytes, velocity_step_m_s: float | None) -> Packet | None:
    header = HEADER.unpack_from(data.ljust(HEADER.size, b"\0"))
    _, version, _, platform, frame, cycles, _, count, subframe = header
    if count > _MAX_TLVS:
        return None
    is_old = version >> 24 < 3
    parts = None if is_old and platform == _XWR14XX else _split(data, count, HEADER.size)
    if parts is None and is_old:  # The first demos had no subframes.
        parts, subframe = _split(data, count, HEADER.size - 4), 0
    if parts is None:
        return None
    has_speed_bins = is_old and Tlv.POINTS in parts
    try:
        if has_speed_bins:
            points = _old_points(parts[Tlv.POINTS], velocity_step_m_s or 1.0)
        else:
            points = _points(parts)
        heat_map = np.frombuffer(parts.get(Tlv.HEAT_MAP, b""), "<u2")
    except ValueError:  # A part's length is no multiple of what it holds.
        return None
    # The old xWR16xx demo counts its DSP's cycles. Other firmware counts what it likes.
    clock_hz = 600e6 if is_old and platform == _XWR16XX else 200e6
    is_timed = cycles and max(parts, default=0) <= Tlv.TEMPERATURES
    unit = np.float32(1 / 512 if platform == _XWR14XX else 1 / 256)
    return Packet(
        frame=frame,
        points=points.astype(np.float32),
        tracks=_tracks(parts.get(Tlv.TARGETS) or parts.get(Tlv.LOW_POWER_TARGETS)),
        data=data,
        subframe=subframe if subframe < 4 else 0,
        time_s=cycles / clock_hz if is_timed else None,
        heat_map=heat_map * unit if len(heat_map) else None,
        is_plain_sum=is_old and platform == _XWR16XX,
        range_bins=len(parts.get(Tlv.RANGE_PROFILE, b"")) // 2 or None,
        has_speed_bins=has_speed_bins and velocity_step_m_s is None,
    )


def _old_points(part: bytes, velocity_step_m_s: float) -> NDArray:
    count, fraction_bits = np.frombuffer(part[:4], "<u2")
    points = np.frombuffer(part[4:], _OLD_POINT).reshape(count)
    xyz = points["xyz"] * 2.0 ** -int(fraction_bits)
    return np.column_stack([xyz, points["speed"] * velocity_step_m_s, linear_to_db(points["peak"])])


def _points(parts: dict[int, bytes]) -> NDArray:
    if part := parts.get(Tlv.TRACKER_POINTS):
        stored, units = np.frombuffer(part[20:], _TRACKER_POINT), np.frombuffer(part, "<f4", 5)
        elevation, azimuth, speed, range_m, snr = (stored[f"f{n}"] * units[n] for n in range(5))
        return np.column_stack([cartesian(range_m, azimuth, elevation), speed, linear_to_db(snr)])
    if part := parts.get(Tlv.LOW_POWER_POINTS):
        stored, units = np.frombuffer(part[20:], _LOW_POWER_POINT), np.frombuffer(part, "<f4", 3)
        return np.column_stack([stored["motion"] * units[[0, 0, 0, 1]], stored["snr"] * units[2]])
    if not (part := parts.get(Tlv.POINTS) or parts.get(Tlv.SPHERICAL_POINTS)):
        return NO_POINTS
    motion = np.frombuffer(part, "<f4").reshape(-1, SNR)
    points = np.full((len(motion), len(FIELDS)), DEFAULT_SNR_DB, np.float32)
    points[:, :SNR] = motion
    if not parts.get(Tlv.POINTS):
        points[:, :3] = cartesian(*motion.T[:3])
    if len(side := parts.get(Tlv.SIDE_INFO, b"")) == 4 * len(points):
        points[:, SNR] = np.frombuffer(side, "<i2")[::2] / 10
    return points


def _tracks(part: bytes | None) -> Floats:
    if not part or len(part) % _TARGET.itemsize:  # Other editions of the tracker differ.
        return NO_TRACKS
    targets = np.frombuffer(part, _TARGET)
    return np.column_stack([targets["id"], targets["motion"]]).astype(np.float32)


class FrameCounter:
    """Puts packets on frames that count from the first. A number that is skipped is a lost frame.

    After a restart, the frames go on without a pause. Of several subframes, the first is used.
    """

    def __init__(self) -> None:
        self._last_number: int | None = None
        self.steps = self.lost = self.restarts = 0

    def place(self, packet: Packet) -> int | None:
        """The packet's frame, or None if it is not used."""
        if packet.subframe or packet.frame == self._last_number:
            return None
        skipped = 0 if self._last_number is None else packet.frame - self._last_number - 1
        if not 0 <= skipped <= MAX_LOST_FRAMES:
            self.restarts, skipped = self.restarts + 1, 0
        self._last_number = packet.frame
        self.lost += skipped
        self.steps += skipped + 1
        return self.steps - 1

    def push(self, packets: Sequence[Packet]) -> Points:
        """The frames up to the last of these packets."""
        first = self.steps
        placed = [(step, p) for p in packets if (step := self.place(p)) is not None]
        return points_between(placed, first, self.steps)


def points_between(placed: Sequence[tuple[int, Packet]], first: int, stop: int) -> Points:
    """The frames from `first` to `stop`, of which those that have no packet are lost."""
    counts = np.full(stop - first, LOST, np.intp)
    for step, packet in placed:
        counts[step - first] = len(packet.points)
    return Points(np.concatenate([NO_POINTS, *(p.points for _, p in placed)]), counts, first)
