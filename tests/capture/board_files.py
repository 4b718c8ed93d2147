"""Packets and replays of TI's boards, put together field by field."""

import json
import struct

MAGIC = b"\x02\x01\x04\x03\x06\x05\x08\x07"
SDK_3, SDK_1 = 0x03060000, 0x01020005

CONFIG = """\
channelCfg 15 7 0
adcCfg 2 1
adcbufCfg -1 0 1 1 1
profileCfg 0 60 79 7 50 0 0 80 1 30 2000 0 0 158
chirpCfg 0 0 0 0 0 0 0 1
chirpCfg 1 1 0 0 0 0 0 2
chirpCfg 2 2 0 0 0 0 0 4
frameCfg 0 2 16 0 50 1 0
"""
"""32 range bins, 16 Doppler bins, 12 antennas and 20 frames a second."""


def packet(
    frame, tlvs, version=SDK_3, platform=0xA6843, cycles=0, subframe=0, padding=b"\xbe"
) -> bytes:
    """`subframe` is None for the short header."""
    body = b"".join(struct.pack("<2I", kind, len(part)) + part for kind, part in tlvs.items())
    body = (b"" if subframe is None else struct.pack("<I", subframe)) + body
    length = -(-(36 + len(body)) // 32) * 32
    fields = version, length, platform, frame, cycles % 2**32, 0, len(tlvs)
    return (MAGIC + struct.pack("<7I", *fields) + body).ljust(length, padding)


def cloud(*points) -> dict[int, bytes]:
    """The TLVs of SDK 3 for points of x, y, z, speed and decibels."""
    return {
        1: b"".join(struct.pack("<4f", *point[:4]) for point in points),
        7: b"".join(struct.pack("<2h", round(10 * point[4]), 400) for point in points),
    }


OLD_POINTS = {1: struct.pack("<2H", 1, 9) + struct.pack("<HhH3h", 40, -3, 1000, 256, 1024, -512)}
TRACKER_POINTS = {
    1020: struct.pack("<5f", 0.01, 0.01, 0.00028, 0.00025, 0.04)
    + struct.pack("<2bh2H", 30, -50, 5000, 8000, 2500),
    1010: struct.pack("<I27f", 7, 1, 2, 0.5, 0.25, 0, 0, *[0] * 21),
}
LOW_POWER_POINTS = {
    301: struct.pack("<4f2H", 0.001, 0.01, 0.25, 1, 1, 0)
    + struct.pack("<4h2B", -500, 2000, 250, -75, 62, 50)
}


def replay(numbers, config=CONFIG, y_m=2.0) -> str:
    data = [
        {
            "frameData": {
                "error": 0,
                "frameNum": number,
                "pointCloud": [[0.5, y_m + number / 1000, 0.25, -1.0, 13.5, 60.0, 255]],
            },
            "timestamp": 1.7e12 + 40 * number,
        }
        for number in numbers
    ]
    return json.dumps({"cfg": config.splitlines(True), "device": "xWR6843", "data": data}, indent=1)


def ros_text(frames) -> str:
    message = (
        "header: \n  seq: 1\n  stamp: \n    secs: 1561686184\n    nsecs: {}\n"
        '  frame_id: "ti_mmwave"\npoint_id: {}\nx: 2.0\ny: 0.5\nz: 0.25\nrange: 2.07\n'
        "velocity: -0.6\ndoppler_bin: 7\nbearing: 14.0\nintensity: 21.5\n---\n"
    )
    stamps = ((40_000_000 * f + 20_000 * n, n) for f in range(frames) for n in range(2))
    return "".join(message.format(*stamp) for stamp in stamps)
