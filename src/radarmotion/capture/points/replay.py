"""The JSON that TI's Industrial Visualizer saves, read a frame at a time."""

import json
import re
from contextlib import suppress

import numpy as np

from radarmotion.capture.points.file import DEFAULT_SNR_DB, linear_to_db
from radarmotion.capture.points.uart import NO_POINTS, NO_TRACKS, TRACK_FIELDS, Packet
from radarmotion.core.points import FIELDS, SNR

MARK = b'"frameData"'
MAX_FRAME_BYTES = 16 << 20

_CONFIG = re.compile(r'"cfg"\s*:\s*')
_TIME = re.compile(r'"timestamp"\s*:\s*(\d{1,16}(\.\d+)?)')
_FAULTS = (ValueError, TypeError, KeyError, IndexError, OverflowError, RecursionError)


class ReplayParser:
    """As `PacketParser`, for a replay. A frame that cannot be read does not spoil the others."""

    def __init__(self) -> None:
        self._buffer, self._is_in_frame = b"", False
        self.damaged = 0
        self.config_text = ""
        """The .cfg that the replay holds, once it has been passed."""

    def push(self, data: bytes) -> list[Packet]:
        *pieces, rest = (self._buffer + data).split(MARK)
        self._buffer = rest[-MAX_FRAME_BYTES:]
        return [packet for piece in pieces if (packet := self._parse(piece))]

    def flush(self) -> list[Packet]:
        return self.push(MARK)

    def _parse(self, piece: bytes) -> Packet | None:
        text, was_in_frame = piece.decode(errors="replace"), self._is_in_frame
        self._is_in_frame = True
        if found := _CONFIG.search(text):
            with suppress(*_FAULTS):
                self.config_text = "\n".join(json.JSONDecoder().raw_decode(text, found.end())[0])
        if not was_in_frame:
            return None
        with suppress(*_FAULTS), np.errstate(all="ignore"):
            frame, end = json.JSONDecoder().raw_decode(text.lstrip(": \t\r\n"))
            if isinstance(frame, dict) and not frame.get("error"):
                time_ms = _TIME.search(text, end)
                return _packet(frame, float(time_ms[1]) / 1e3 if time_ms else None)
        self.damaged += 1
        return None


def _packet(frame: dict, time_s: float | None) -> Packet:
    """Rows of `pointCloud` hold x, y, z, speed, SNR, noise and track."""
    points, tracks = NO_POINTS, NO_TRACKS
    if rows := frame.get("pointCloud"):
        cloud = np.array(rows, np.float32)
        points = cloud[:, : len(FIELDS)].reshape(len(rows), len(FIELDS))
        if not points[:, SNR].any():
            points[:, SNR] = DEFAULT_SNR_DB
        elif not cloud[:, SNR + 1 : SNR + 2].any():  # The tracker sends a ratio, and no noise.
            points[:, SNR] = linear_to_db(points[:, SNR])
        points = points[points[:, :SNR].any(axis=1)]  # Some editions leave rows unfilled.
    if rows := frame.get("trackData"):
        width = len(TRACK_FIELDS)
        tracks = np.array(rows, np.float32)[:, :width].reshape(len(rows), width)
    return Packet(frame=int(frame["frameNum"]), points=points, tracks=tracks, time_s=time_s)
