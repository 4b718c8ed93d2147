"""A file that still holds each packet's header, in arrival order and with gaps left open."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from radarmotion.capture.byte_ranges import ByteRange, gaps
from radarmotion.capture.parts import JoinedFiles
from radarmotion.core.errors import RecordingError

_SAVED_HEADER = struct.Struct("<IIIH")
"""Sequence number, payload length, and the low and high parts of the payload's offset."""
_UDP_HEADER = struct.Struct("<IIH")
"""The same without the length, as the card sends it."""

_MIN_PAYLOAD_BYTES = 48
_MAX_PAYLOAD_BYTES = 1472
_MAX_RECORD_BYTES = _SAVED_HEADER.size + _MAX_PAYLOAD_BYTES
_DISORDER_BYTES = 64 * _MAX_RECORD_BYTES
"""How far from its place a packet is looked for. One that is further away counts as lost."""
_CHUNK_BYTES = 1 << 20
MAX_STREAM_PER_FILE_BYTE = 16


class _Header(NamedTuple):
    sequence: int
    offset: int
    length: int


@dataclass(frozen=True)
class PacketFormat:
    """Packets as TI's tools save them or, given their one length, as they left the card."""

    payload_bytes: int | None = None

    @classmethod
    def detect(cls, head: NDArray[np.uint8]) -> Self | None:
        """The format of the packets that these bytes start with, if they do."""
        lengths = range(_MAX_PAYLOAD_BYTES, _MIN_PAYLOAD_BYTES - 1, -2)
        may_be_udp = len(head) > _MAX_RECORD_BYTES and cls(_MAX_PAYLOAD_BYTES).header(head, 0)
        formats = map(cls, [None, *lengths] if may_be_udp else [None])
        return next((each for each in formats if each.starts_packets(head, 0)), None)

    @property
    def header_bytes(self) -> int:
        return (_UDP_HEADER if self.payload_bytes else _SAVED_HEADER).size

    def header(self, data: NDArray[np.uint8], position: int) -> _Header | None:
        """The header at `position`, if one could start there."""
        if position + self.header_bytes > len(data):
            return None
        if length := self.payload_bytes:
            sequence, low, high = _UDP_HEADER.unpack_from(data.data, position)
        else:
            sequence, length, low, high = _SAVED_HEADER.unpack_from(data.data, position)
        offset = high << 32 | low
        is_plausible = 0 < length <= _MAX_PAYLOAD_BYTES and offset <= sequence * _MAX_PAYLOAD_BYTES
        # Without a length to vouch for it, a run of zeros would pass for a header.
        is_plausible &= sequence <= offset + 1 and (sequence > 0 or not self.payload_bytes)
        return _Header(sequence, offset, length) if is_plausible else None

    def starts_packets(self, data: NDArray[np.uint8], position: int) -> bool:
        """Whether three headers, or as many as there is room for, follow from `position`."""
        shifts = set()
        for count in range(3):
            if (header := self.header(data, position)) is None:
                return count > 0 and position + self.header_bytes > len(data)
            shifts.add(header.offset - header.sequence * header.length)
            if self.payload_bytes and len(shifts) > 1:
                return False
            position += self.header_bytes + header.length
        return True

    def offsets(self, records: NDArray[np.uint8], first: _Header) -> NDArray[np.int64]:
        """The offsets of the leading (record, byte) rows that are packets as long as `first`."""
        parts = np.ascontiguousarray(records[:, : self.header_bytes]).view("<u2").astype(np.int64)
        offsets = parts[:, -1] << 32 | parts[:, -2] << 16 | parts[:, -3]
        if self.payload_bytes:
            later = (parts[:, 1] << 16 | parts[:, 0]) - first.sequence
            fits = offsets - first.offset == later * first.length
        else:
            fits = (parts[:, 3] << 16 | parts[:, 2]) == first.length
        return offsets[: np.argmin(np.append(fits, False))]


class PacketFile:
    """The stream that the packets carried. Offsets rise through the file, so none is indexed."""

    def __init__(self, files: JoinedFiles, packets: PacketFormat) -> None:
        self._files, self.paths, self._packets = files, files.paths, packets
        first = packets.header(files.read(0, packets.header_bytes)[0], 0)
        self._payload_bytes = first.length if first else 1
        self._record_bytes = packets.header_bytes + self._payload_bytes
        tail = self._packet_after(max(files.size - _DISORDER_BYTES, 0))[0]
        self.size = max((start + rows.size for start, rows in self._runs(tail)), default=0)
        if self.size > MAX_STREAM_PER_FILE_BYTE * files.size:
            raise RecordingError(
                f"The packet headers in {self.paths[0]} claim {self.size:,} bytes, over "
                f"{MAX_STREAM_PER_FILE_BYTE} times what it holds. It is damaged: record it again."
            )
        step = max(files.size // 32, 2 * _DISORDER_BYTES)
        offsets = [self._packet_after(at)[1] for at in range(0, tail + 1, step)] + [self.size]
        if offsets != sorted(offsets):
            raise RecordingError(
                f"The byte count of the packets in {self.paths[0]} starts again part of the way "
                "through, so it holds several runs. Record each run to its own file."
            )

    def read(self, start: int, stop: int) -> tuple[NDArray[np.uint8], list[ByteRange]]:
        """The bytes from `start` to `stop` or the end, and the ranges among them that were lost."""
        data = np.empty(max(min(stop, self.size) - start, 0), np.uint8)
        covered: list[ByteRange] = []
        position = self._position_before(start)
        # With nothing lost, the range takes this much of the file.
        expected_bytes = len(data) + len(data) // 64 + 3 * _DISORDER_BYTES
        past_bytes = 0
        for offset, rows in self._runs(position, min(expected_bytes, _CHUNK_BYTES)):
            first, last = offset - start, offset - start + rows.size
            if first < len(data) and last > 0:
                _copy_rows(rows, data, first)
                covered.append((max(first, 0), min(last, len(data))))
            past_bytes += min(max(last - len(data), 0), rows.size)
            if past_bytes > _DISORDER_BYTES or (past_bytes and not gaps(covered, len(data))):
                break
        lost = gaps(covered, len(data))
        for first, last in lost:
            data[first:last] = 0
        return data, lost

    def _position_before(self, offset: int) -> int:
        """Where a packet starts, safely before the one that should hold `offset`."""
        low, high = 0, self._files.size
        guess = offset // self._payload_bytes * self._record_bytes
        probes = [guess + _DISORDER_BYTES // 2, guess - _DISORDER_BYTES // 2]
        while high - low > _DISORDER_BYTES:
            middle = probes.pop() if probes else (low + high) // 2
            if low < middle < high:
                is_before = self._packet_after(middle)[1] <= offset
                low, high = (middle, high) if is_before else (low, middle)
        return self._packet_after(max(low - _DISORDER_BYTES, 0))[0]

    def _packet_after(self, position: int) -> tuple[int, int]:
        """Where a packet near `position` starts, and the median offset of it and the next few."""
        position -= position % self._record_bytes
        data, _ = self._files.read(position, position + 7 * _MAX_RECORD_BYTES)
        for start in range(_MAX_RECORD_BYTES):
            if self._packets.starts_packets(data, start):
                at, offsets = start, list[int]()
                while len(offsets) < 5 and (header := self._packets.header(data, at)):
                    offsets.append(header.offset)
                    at += self._packets.header_bytes + header.length
                return position + start, sorted(offsets)[len(offsets) // 2]
        raise self._damaged(position)

    def _runs(
        self, position: int, chunk_bytes: int = _CHUNK_BYTES
    ) -> Iterator[tuple[int, NDArray[np.uint8]]]:
        """The offset and the (packet, byte) payloads of each run of consecutive packets."""
        header_bytes = self._packets.header_bytes
        while position + header_bytes < self._files.size:
            data, _ = self._files.read(position, position + chunk_bytes)
            if (header := self._packets.header(data, 0)) is None:
                raise self._damaged(position)
            record_bytes = header_bytes + header.length
            if len(data) < record_bytes:
                yield header.offset, data[None, header_bytes:]
                return
            records = data[: len(data) // record_bytes * record_bytes].reshape(-1, record_bytes)
            count = len(offsets := self._packets.offsets(records, header))
            edges = [0, *(np.flatnonzero(np.diff(offsets) != header.length) + 1).tolist(), count]
            for first, last in pairwise(edges):
                yield int(offsets[first]), records[first:last, header_bytes:]
            position += count * record_bytes
            # Where lengths keep changing, a large read would be wasted each time.
            chunk_bytes = min(max(4 * count * record_bytes, _MAX_RECORD_BYTES), _CHUNK_BYTES)

    def _damaged(self, position: int) -> RecordingError:
        return RecordingError(
            f"{self.paths[0]} starts with packet headers, but has none near byte {position:,}. "
            "It is damaged there: cut it before that byte, or record it again."
        )


def _copy_rows(rows: NDArray[np.uint8], out: NDArray[np.uint8], offset: int) -> None:
    """Copy rows end to end to `out[offset:]`, leaving out what falls outside it."""
    length = rows.shape[1]
    first = max(-(offset // length), 0)
    last = min((len(out) - offset) // length, len(rows))
    if first < last:
        whole = out[offset + first * length : offset + last * length]
        whole.reshape(-1, length)[:] = rows[first:last]
    for row in (first - 1, last):
        if 0 <= row < len(rows):
            start = offset + row * length
            piece = rows[row, max(-start, 0) : max(len(out) - start, 0)]
            out[max(start, 0) :][: len(piece)] = piece
