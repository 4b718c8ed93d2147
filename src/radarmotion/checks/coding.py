"""Whether words stand for the numbers that the layout takes them for."""

from typing import Any

import numpy as np

from radarmotion.capture.appearance import looks_offset_binary
from radarmotion.capture.streams import StreamRecording
from radarmotion.checks.excerpt import Excerpt
from radarmotion.core.errors import Problem

OTHER_CONFIG = "Use the config that it was recorded with"


def misread(
    code: str, message: str, fix: str = OTHER_CONFIG, is_certain: bool = True, **changes: Any
) -> Problem:
    """A problem that these changes to the layout should mend."""
    settings = "` and `".join(f"{key} = {str(value).lower()}" for key, value in changes.items())
    fix += (
        f", or state `{settings}` under [layout] in a radar.toml whose `base` names the config, "
        "and pass that with `config=` (see docs/formats.md)."
    )
    return Problem(code, message, fix, is_certain)


def check_coding(excerpt: Excerpt) -> Problem | None:
    """The first sign that the values are not the ADC's. Any of them spoils every result."""
    return _offset_binary(excerpt) or _unsigned(excerpt) or _too_wide(excerpt) or _lanes(excerpt)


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
    if min(low, high) < 0.1 or low + high < 0.9 or on_rails > 0.6 * (low + high):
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
