"""The bytes of the DCA1000's UDP protocol. All values are little-endian."""

import struct
from enum import IntEnum, IntFlag

COMMAND_PORT = 4096
DATA_PORT = 4098
MAX_DATAGRAM_BYTES = 1 << 16
"""Of any sender: Windows fails a read into a buffer that the datagram does not fit."""

TAKES_CUES_BIT = 1 << 15
"""In the version of an emulator with a simulated person."""

DATA_HEADER = struct.Struct("<IIH")
"""The sequence number, then the low 32 and high 16 bits of the count of bytes sent before."""

LAST_PACKET_DELAY_S = 2.0
"""The card keeps bytes that do not fill a packet for this long, and then sends them short."""

_OPENING, _CLOSING = b"\x5a\xa5", b"\xaa\xee"
_CODE_AND_VALUE = struct.Struct("<HH")
_TICKS_PER_US = 125
_PLAYBACK_IMAGE_BIT = 1 << 14
_CUE_SECONDS = struct.Struct("<d")


class Command(IntEnum):
    """Code 0x04 rewrites the card's stored addresses for good, so it has no name here."""

    RESET_FPGA = 0x01
    RESET_RADAR = 0x02
    CONFIGURE_FPGA = 0x03
    START = 0x05
    STOP = 0x06
    PING = 0x09
    STATUS = 0x0A
    """Sent by the card, unasked."""
    CONFIGURE_PACKETS = 0x0B
    READ_VERSION = 0x0E
    CUE = 0x7F
    """Our own, for the emulator's simulated person. No card is ever sent it."""


class Status(IntFlag):
    NO_LVDS_DATA = 1 << 0
    EEPROM_FAULT = 1 << 2
    MODE_FAULT = 1 << 6
    MEMORY_FULL = 1 << 7
    RECORDING_DONE = 1 << 8
    LVDS_BUFFER_FULL = 1 << 9


def request(command: Command, body: bytes = b"") -> bytes:
    return _OPENING + _CODE_AND_VALUE.pack(Command(command), len(body)) + body + _CLOSING


def reply(code: int, status: int = 0, body: bytes = b"") -> bytes:
    return _OPENING + _CODE_AND_VALUE.pack(code, status) + body + _CLOSING


def parse(datagram: bytes) -> tuple[int, int, bytes] | None:
    """The code, the status (or the body's length) and the body; None for other traffic."""
    if len(datagram) < 8 or not datagram.startswith(_OPENING) or not datagram.endswith(_CLOSING):
        return None
    code, value = _CODE_AND_VALUE.unpack_from(datagram, 2)
    return code, value, datagram[6:-2]


def fpga_settings(lanes: int, bits: int = 16) -> bytes:
    """Raw capture to Ethernet."""
    raw_mode, capture, ethernet, timer_s = 1, 1, 2, 30
    lane_code, width_code = 1 if lanes == 4 else 2, {12: 1, 14: 2}.get(bits, 3)
    return bytes([raw_mode, lane_code, capture, ethernet, width_code, timer_s])


def packet_settings(delay_us: int) -> bytes:
    return struct.pack("<HHH", 1470, delay_us * _TICKS_PER_US, 0)


def pack_version(major: int, minor: int) -> int:
    return major | minor << 7


def is_playback_image(version: int) -> bool:
    return bool(version & _PLAYBACK_IMAGE_BIT)


def pack_cue(label: str, seconds: float) -> bytes:
    return _CUE_SECONDS.pack(seconds) + label[:200].encode(errors="replace")


def parse_cue(body: bytes) -> tuple[str, float]:
    (seconds,) = _CUE_SECONDS.unpack_from(body.ljust(_CUE_SECONDS.size, b"\0"))
    return body[_CUE_SECONDS.size :].decode(errors="replace"), seconds


def data_packet(sequence: int, offset: int, payload: bytes) -> bytes:
    return DATA_HEADER.pack(sequence & 0xFFFFFFFF, offset & 0xFFFFFFFF, offset >> 32) + payload
