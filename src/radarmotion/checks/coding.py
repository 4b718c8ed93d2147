"""Whether words stand for the numbers that the layout takes them for."""

from typing import Any

import numpy as np

from radarmotion.capture.appearance import looks_offset_binary
from radarmotion.capture.streams import StreamRecording
from radarmotion.checks.advice import misread
from radarmotion.checks.excerpt import Excerpt, flatness_db
from radarmotion.core.errors import Problem


def check_coding(excerpt: Excerpt) -> Problem | None:
    """The first sign that the values are not the ADC's. Any of them spoils every result."""
    checks = (_offset_binary, _unsigned, _too_wide, _lanes, _unipolar)
    return next(filter(None, (check(excerpt) for check in checks)), None)


def _offset_binary(excerpt: Excerpt) -> Problem | None:
    if excerpt.usable[0].words.dtype != np.int16 or not looks_offset_binary(excerpt.values):
        return None
    if excerpt.recording.config.layout.offset_binary:
        message = "The layout says offset binary, but the words look like signed ones."
        return misread("offset-binary", message, offset_binary=False)
    message = (
        "The words look like offset binary, as a TSW1400 card or MSBToggle writes them. Read as "
        "signed, they are full-scale noise."
    )
    return misread("offset-binary", message, offset_binary=True)


def _unsigned(excerpt: Excerpt) -> Problem | None:
    """Signed words read as unsigned crowd at both ends of their range, and skip its middle."""
    values = excerpt.values
    bits = int(values.max()).bit_length()
    if values.min() < 0 or bits not in (12, 14, 16):
        return None
    low, high = np.mean(values < 2**bits / 4), np.mean(values >= 2**bits * 3 / 4)
    on_rails = np.mean((values == values.max()) | (values == 0))
    # A TI radar's words are never all positive, so a weaker sign will do for them.
    at_ends = 0.7 if excerpt.recording.config.takes_capture_json else 0.9
    if min(low, high) < 0.1 or low + high < at_ends or on_rails > 0.6 * (low + high):
        return None
    changes: dict[str, Any] = {"bits": bits} if bits < 16 else {}
    if excerpt.usable[0].words.dtype != np.int16:
        changes["unsigned"] = True
    message = f"The values look like signed {bits}-bit words that were read as unsigned."
    return misread("unsigned", message, **changes)


def _too_wide(excerpt: Excerpt) -> Problem | None:
    recording = excerpt.recording
    layout = recording.config.layout
    if not isinstance(recording, StreamRecording) or layout.bits == 16 or layout.scrambled:
        return None
    frame, size = excerpt.usable[0], recording.config.frame_bytes
    data, _ = recording.stream.read(frame.first_frame * size, (frame.first_frame + 1) * size)
    places = frame.word_map.chirps[:16, :1, :, None] + frame.word_map.real
    words = data.view("<i2")[places].astype(np.int32)
    if np.mean((words >= 2**layout.bits) | (words < -(2 ** (layout.bits - 1)))) < 0.01:
        return None
    message = f"The config says {layout.bits} bits, but the words are wider."
    return misread("word-width", message, bits=16)


def _lanes(excerpt: Excerpt) -> Problem | None:
    """A card that listens on four lanes to a radar with two stores two words of junk in four."""
    recording = excerpt.recording
    layout = recording.config.layout
    if not isinstance(recording, StreamRecording) or layout.lanes != 2:
        return None
    words = excerpt.usable[0].words[0, : 1 << 14]
    period = 8 if layout.reordered else 4
    columns = words[: len(words) // period * period].reshape(-1, period)
    if len(columns) < 64:
        return None
    spreads = columns.std(axis=0).reshape(2, -1)
    # Were the halves I and Q, or neighbouring samples, their spreads would be alike.
    if spreads.max(axis=1).min() * 20 >= spreads.min(axis=1).max():
        return None
    message = (
        "Only half of the words hold a signal, as when the card is set to four lanes and the radar "
        "sends on two (a lane mismatch)."
    )
    fix = "Set the card to two lanes (lvdsMode 2, or its switch) and record again"
    return misread("lane-mismatch", message, fix, lanes=4)


def _unipolar(excerpt: Excerpt) -> Problem | None:
    """A TI radar's samples swing about zero. Other ADCs give real ones about half of full scale."""
    recording, values = excerpt.recording, excerpt.values
    if not (isinstance(recording, StreamRecording) and recording.config.takes_capture_json):
        return None
    bits = int(values.max()).bit_length()
    if values.min() <= 0 or bits < 8 or values.min() == values.max():
        return None
    # The other radar's chirps are of unknown length, so both readings are cut into short pieces.
    words, samples = excerpt.usable[0].words[0, : 1 << 16], min(recording.waveform.samples, 32)
    as_real = words[: len(words) // samples * samples].reshape(1, -1, 1, 1, samples)
    readings = (as_real.astype(np.float32), excerpt.cube[..., :samples])
    real_db, stated_db = (flatness_db(cube - cube.mean())[0] for cube in readings)
    if real_db > stated_db + 0.5:
        return None
    message = (
        f"The words all lie from {values.min():.0f} to {values.max():.0f}, and look like unsigned "
        f"{bits + bits % 2}-bit real samples. TI's radars give signed ones, so this is no capture "
        f"of the radar in {recording.config.name}."
    )
    fix = "Describe the radar that made it in a radar.toml (see docs/formats.md)."
    return Problem("other-radar", message, fix, spoils_results=True)
