"""The text files of the University of Glasgow's public set, from an Ancortek radar.

Four lines give the centre frequency, the chirp's length in milliseconds, its samples and its
bandwidth. Each line after them is one sample, such as `2103+1790i`, and the chirps have no gaps.
"""

import io
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.arrays import Index, StoredArray
from radarmotion._runtime.files import read_text
from radarmotion.capture.config import ConfigLike, config_for
from radarmotion.capture.dialects.fields import shown, to_number, to_whole
from radarmotion.capture.layout import Layout
from radarmotion.capture.recording import CubeRecording, Recording
from radarmotion.capture.settings import INFERRED_FAULTS, RadarConfig
from radarmotion.core.errors import ConfigError, Problem, RecordingError
from radarmotion.waveform import Waveform

SUFFIX = ".dat"
MAX_BYTES = 256 << 20

_HEADER_LINES = 4
_START = re.compile(rb"(?:[-+.,\deE]++[\r\n]++){4,12}[-+.\deE]++[ijIJ]")
_AS_NUMPY_READS = bytes.maketrans(b"iIJ\r", b"jjj\n")
_LAYOUT = Layout(lanes=1, axes=("frame", "sample"))


def is_glasgow_text(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        # Without spaces, and without what a byte-order mark and UTF-16 add.
        start = file.read(1024).translate(None, b" \t\0\xef\xbb\xbf\xfe\xff")
        return bool(_START.match(start.lstrip()))
    return False


def open_glasgow_text(path: Path, given: ConfigLike = None) -> Recording:
    """Open the file with the waveform of its header, unless a config is given."""
    text = read_text(path, RecordingError, MAX_BYTES).encode("ascii", "replace") + b"\n"
    text = text.translate(_AS_NUMPY_READS, delete=b" \t")
    is_break = np.frombuffer(text, np.uint8) == ord("\n")
    line_ends = np.flatnonzero(is_break[1:] & ~is_break[:-1]) + 1
    if len(line_ends) <= _HEADER_LINES:
        raise RecordingError(f"Expected samples after the four header lines of {path}.")
    header = text[: line_ends[_HEADER_LINES - 1]].decode().split()
    config = _config(header, path) if given is None else config_for(path, given)
    samples = config.waveform.samples
    chirps, spare = divmod(len(line_ends) - _HEADER_LINES, samples)
    if not chirps:
        raise RecordingError(f"{path} holds {spare} samples, but one chirp has {samples}.")
    edges = line_ends[_HEADER_LINES - 1 :: samples].copy()
    take = partial(_read_chirps, text, edges, path)
    array = StoredArray((chirps, samples), np.dtype(np.complex64), take)
    recording = CubeRecording(array, config, path.name)
    recording.path, recording.files = path, (path,)
    if spare:
        message = f"{path.name} ends {spare} samples into a chirp of {samples}, which is left out."
        fix = "If lines are missing before its end, fetch the file again."
        recording.problems = (Problem("partial-frame", message, fix),)
    return recording


def _config(header: list[str], path: Path) -> RadarConfig:
    try:
        if len(header) != _HEADER_LINES:
            raise ConfigError("Expected one number on each of the first four lines.")
        centre_hz = to_number(header[0], "the centre frequency")
        chirp_s = to_number(header[1], "the chirp's milliseconds") / 1e3
        samples = to_whole(header[2], "the samples in a chirp")
        bandwidth_hz = to_number(header[3], "the bandwidth")
        if chirp_s <= 0 or bandwidth_hz <= 0:
            raise ConfigError(
                f"Expected an FMCW chirp, but the header gives {chirp_s * 1e3:g} ms and "
                f"{bandwidth_hz:g} Hz. Save a Doppler radar's samples as an I/Q series (see "
                "docs/data.md)."
            )
        waveform = Waveform(
            start_frequency_hz=centre_hz - bandwidth_hz / 2,
            slope_hz_per_s=bandwidth_hz / chirp_s,
            sample_rate_hz=samples / chirp_s,
            samples=samples,
            loops=1,
            loop_period_s=chirp_s,
            frame_period_s=chirp_s,
            has_image_band=True,
        )
        return RadarConfig(waveform, _LAYOUT, path, dialect="Glasgow text", ignored=INFERRED_FAULTS)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def _read_chirps(text: bytes, edges: NDArray[np.intp], path: Path, index: Index) -> NDArray:
    """Parse only the chirps that are asked for, so that opening a file takes little time."""
    start, stop, _ = index[0].indices(len(edges) - 1)
    lines = text[edges[start] : edges[stop]]
    if not lines:
        return np.empty((0, 0), np.complex64)
    if (values := _parsed(lines)) is None:
        wrong = next(line for line in lines.split(b"\n") if line and _parsed(line) is None)
        raise RecordingError(
            f"Expected one sample such as 2103+1790i on each line of {path}, but found "
            f"{shown(wrong.decode().replace('j', 'i'))}. Correct it, or fetch the file again."
        )
    return values.reshape(stop - start, -1)[(slice(None), *index[1:])]


def _parsed(lines: bytes) -> NDArray[np.complex64] | None:
    if lines.translate(None, b"0123456789+-.eEj\n"):
        return None
    with suppress(ValueError), np.errstate(over="ignore"):
        return np.loadtxt(io.BytesIO(lines), np.complex64, ndmin=1)
    return None
