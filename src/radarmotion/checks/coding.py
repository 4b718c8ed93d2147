"""Whether words stand for the numbers that the layout takes them for."""

import numpy as np
from numpy.typing import NDArray

from radarmotion.capture.appearance import looks_offset_binary
from radarmotion.capture.streams import StreamRecording
from radarmotion.checks.excerpt import Excerpt
from radarmotion.core.errors import Problem


def state(settings: str) -> str:
    return (
        f"state `{settings}` under [layout] in a radar.toml whose `base` names the config, and "
        "pass that with --config (see docs/formats.md)"
    )


def check_coding(excerpt: Excerpt) -> Problem | None:
    """The first sign that the values are not the ADC's. Any of them spoils every result."""
    return _offset_binary(excerpt) or _unsigned(excerpt) or _too_wide(excerpt) or _junk(excerpt)


def _offset_binary(excerpt: Excerpt) -> Problem | None:
    if excerpt.usable[0].words.dtype != np.int16 or not looks_offset_binary(excerpt.values):
        return None
    if excerpt.recording.config.layout.offset_binary:
        message = "The layout says offset binary, but the words look like signed ones."
        return Problem(
            "offset-binary", message, f"To mend it, {state('offset_binary = false')}.", True
        )
    message = (
        "The words look like offset binary, as a TSW1400 card or MSBToggle writes them. Read as "
        "signed, they are full-scale noise."
    )
    return Problem("offset-binary", message, f"To mend it, {state('offset_binary = true')}.", True)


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
    settings = [f"bits = {bits}"] * (bits < 16)
    settings += ["unsigned = true"] * (excerpt.usable[0].words.dtype != np.int16)
    message = f"The values look like signed {bits}-bit words that were read as unsigned."
    return Problem("unsigned", message, f"To mend it, {state('` and `'.join(settings))}.", True)


def _too_wide(excerpt: Excerpt) -> Problem | None:
    recording = excerpt.recording
    layout = recording.config.layout
    if not isinstance(recording, StreamRecording) or layout.bits == 16 or layout.scrambled:
        return None
    words = _stored_words(recording, excerpt.usable[0].first_frame).astype(np.int32)
    if np.mean((words >= 2**layout.bits) | (words < -(2 ** (layout.bits - 1)))) < 0.01:
        return None
    message = f"The config says {layout.bits} bits, but the words are wider."
    return Problem("word-width", message, f"Use the right config, or {state('bits = 16')}.", True)


def _stored_words(recording: StreamRecording, frame: int) -> NDArray[np.int16]:
    layout, size = recording.config.layout, recording.config.frame_bytes
    data, _ = recording.stream.read(frame * size, (frame + 1) * size)
    word_map = layout.word_map(recording.waveform)
    return data.view("<i2")[word_map.chirps[:16, :1, :, None] + word_map.real]


def _junk(excerpt: Excerpt) -> Problem | None:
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
    return Problem(
        "lane-mismatch",
        "Only half of the words hold a signal, as when the card is set to four lanes and the radar "
        "sends on two (a lane mismatch).",
        "Set the card to two lanes (lvdsMode 2, or its switch) and record again. If the radar has "
        f"four lanes, {state('lanes = 4')}.",
        spoils_results=True,
    )
