"""A take as the packets that a card would send, with the faults that a network adds."""

from collections.abc import Iterator

import numpy as np

from radarmotion.capture.config import RadarConfig
from radarmotion.capture.packets import PAYLOAD_BYTES
from radarmotion.capture.recording import Recording
from radarmotion.devices.dca1000.wire import data_packet
from radarmotion.devices.emulation import Faults


def wire_config(config: RadarConfig) -> RadarConfig:
    """The config of the card's packets. Those of an array file are in the card's plain order."""
    if config.layout.axes:
        return RadarConfig.for_waveform(config.waveform)
    # Offset binary is the work of the tool that saved a file. A card sends signed words.
    return config.on_the_wire().with_layout(offset_binary=False)


def wire_frames(recording: Recording) -> Iterator[bytes]:
    """Each frame of any recording, in the byte order of the card."""
    layout = wire_config(recording.config).layout
    for frames in recording.blocks(1):
        yield layout.encode(frames, recording.waveform)


def as_captured(frame: bytes, radar_lanes: int, card_lanes: int) -> bytes:
    """What a card that listens on other lanes than the radar's makes of a frame."""
    if radar_lanes == card_lanes:
        return frame
    words = np.frombuffer(frame, "<i2", len(frame) // 8 * 4).reshape(-1, radar_lanes)
    return np.pad(words, ((0, 0), (0, 2)))[:, :card_lanes].tobytes()


class Packetizer:
    """Cuts frames into datagrams. As on the card, packets straddle frames."""

    def __init__(self, faults: Faults, rng: np.random.Generator) -> None:
        self._faults, self._rng = faults, rng
        self.dropped_bytes = 0
        self.begin_run()

    def begin_run(self) -> None:
        self._unsent, self._offset, self._sequence = b"", 0, 0
        self._held_back: list[bytes] = []

    def push(self, frame: bytes) -> list[bytes]:
        stream = self._unsent + frame
        whole = len(stream) - len(stream) % PAYLOAD_BYTES
        self._unsent = stream[whole:]
        return self._send(
            [stream[at : at + PAYLOAD_BYTES] for at in range(0, whole, PAYLOAD_BYTES)]
        )

    def release(self) -> list[bytes]:
        """A reordered packet that no other has followed."""
        datagrams, self._held_back = self._held_back, []
        return datagrams

    def flush(self) -> list[bytes]:
        """The bytes that do not fill a packet, in a short one."""
        rest, self._unsent = self._unsent, b""
        return self._send([rest] if rest else []) + self.release()

    def _send(self, payloads: list[bytes]) -> list[bytes]:
        shares = [self._faults.drop, self._faults.repeat, self._faults.reorder]
        fates = (self._rng.random((len(payloads), 3)) < shares).tolist()
        datagrams = []
        for payload, (is_dropped, is_repeated, is_late) in zip(payloads, fates, strict=True):
            self._sequence += 1
            packet = data_packet(self._sequence, self._offset, payload)
            self._offset += len(payload)
            copies = [packet] * (2 if is_repeated else 1)
            if is_dropped:
                self.dropped_bytes += len(payload)
            elif is_late and not self._held_back:
                self._held_back = copies
            else:
                datagrams += copies + self._held_back
                self._held_back = []
        return datagrams
