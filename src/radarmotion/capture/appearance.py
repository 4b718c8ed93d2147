"""What a file looks like from its first bytes, for when it is not what was expected."""

import re

import numpy as np
from numpy.typing import NDArray

_SIGNATURES = {
    b"\x89PNG\r\n": "a PNG picture",
    b"\xff\xd8\xff\xe0": "a JPEG picture",
    b"\xff\xd8\xff\xe1": "a JPEG picture",
    b"\x93NUMPY": "a NumPy array (name it .npy)",
    b"MATLAB ": "a MATLAB file (name it .mat)",
    b"\x89HDF\r\n": "an HDF5 or netCDF file (name it .h5 or .nc)",
    b"PK\x03\x04": "a zip archive (unpack it)",
    b"7z\xbc\xaf\x27\x1c": "a 7z archive (unpack it)",
    b"Rar!\x1a\x07": "a RAR archive (unpack it)",
    b"\x1f\x8b\x08\x08": "a gzip archive (unpack it)",
    b"%PDF-": "a PDF document",
    b"RIFF": "a WAV or AVI file",
    b"#ROSBAG": "a ROS bag",
    b"\xd4\xc3\xb2\xa1": "a network capture (pcap)",
    b"\x0a\x0d\x0d\x0a": "a network capture (pcapng)",
    b"version https://git-lfs": "a Git LFS pointer (fetch the real file with `git lfs pull`)",
}
_DEMO_MAGIC = bytes.fromhex("0201040306050807")


def other_kind_of_file(head: bytes) -> str | None:
    """What the bytes are, if they are certainly not ADC samples."""
    for signature, kind in _SIGNATURES.items():
        if head.startswith(signature):
            return kind
    if _DEMO_MAGIC in head:
        return (
            "the point clouds that TI's demo sends over its serial port (raw samples come only "
            "through a capture card)"
        )
    return "text" if re.fullmatch(rb"[ -~\t\r\n]*+", head) else _wider_numbers(head)


def _wider_numbers(head: bytes) -> str | None:
    """A signal's words fill every place alike. Wider numbers put signs and exponents in some."""
    if len(head) < 4096:
        return None
    words = np.frombuffer(head, "<i2", 2048)
    fix = "(save them as .npy, with their shape)"
    # The top word of a float from about a millionth to a million.
    for width, lowest, highest in ((4, 0x3EB0, 0x4130), (2, 0x3580, 0x4980)):
        sizes = words[width - 1 :: width] & 0x7FFF
        is_usual = (sizes > lowest) & (sizes < highest)
        if is_usual.sum() > max(256, 0.98 * np.count_nonzero(sizes)):
            return f"{16 * width}-bit floats {fix}"
    low, high = words[::2], words[1::2]
    is_extended = np.array_equal(high, low >> 15) and high.any()
    return f"32-bit integers {fix}" if is_extended else None


def looks_offset_binary(words: NDArray) -> bool:
    """Whether words crowd near both ends of their range, but not on them as clipped ones do."""
    sizes = np.abs(words[words != 0].astype(np.float32))
    sizes = sizes[sizes < 32767]
    return len(sizes) > max(words.size // 4, 64) and bool(np.mean(sizes > 28672) > 0.7)
