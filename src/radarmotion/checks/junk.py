"""Whether the words are a radar's samples at all."""

import numpy as np

from radarmotion.capture.streams import StreamRecording
from radarmotion.checks.excerpt import Excerpt, power
from radarmotion.core.errors import Problem
from radarmotion.dsp.framing import noise_floor

_MAX_NOISE_COUNTS = 150.0
"""A receiver's own noise stays under this, so silence is not taken for junk."""
_FULL_SCALE_COUNTS = 4096.0
_MIN_LIKENESS = 0.6
_PERIODS = np.arange(48, 4200)
"""In words. The longest is a little over a chirp of 512 samples from four receivers."""
_RECORDS, _HEADER_WORDS = 12, 16
_MAX_FRAME_HEADER_BYTES = 1024


def check_noise(excerpt: Excerpt) -> Problem | None:
    """Echoes stand out at a few ranges, and come again in the next chirp. Junk does neither."""
    profile = excerpt.profile
    counts = float(excerpt.cube.std(axis=-1).mean())
    if counts < _MAX_NOISE_COUNTS or len(profile) < 16:
        return None
    floor = noise_floor(profile)
    is_full_scale = counts > _FULL_SCALE_COUNTS and excerpt.usable[0].words.dtype == np.int16
    if is_full_scale and excerpt.values.astype(np.int16).byteswap().std() < counts / 8:
        return _junk("Their two bytes are exchanged, or they start one byte out of place.")
    # Bytes that are no samples can be the same in every chirp, and then their spectrum is rougher.
    if profile.max() < 3 * floor or (is_full_scale and profile.mean() < 4 * floor):
        return _junk("They are loud noise, the same at every range.")
    if profile.max() < 300 * floor and _likeness(excerpt) < _MIN_LIKENESS:
        return _junk("They are smeared over all ranges, and no echo lasts from chirp to chirp.")
    return None


def _likeness(excerpt: Excerpt) -> float:
    """From 0 to 1, how well the steadiest strong echo repeats but for a steady turn of phase."""
    if excerpt.cube.shape[1] < 8:
        return 1.0  # Too few loops to tell.
    echoes = excerpt.spectra[..., excerpt.profile >= excerpt.profile.max() / 4]
    products = np.abs((echoes[:, 1:] * echoes[:, :-1].conj()).sum(axis=1)).sum(axis=(0, 1, 2))
    return float((products / power(echoes[:, 1:]).sum(axis=(0, 1, 2, 3)).clip(1e-9)).max())


def check_foreign_headers(excerpt: Excerpt) -> Problem | None:
    """Headers that no reader knows leave bytes over, or shift each chirp against the last."""
    recording = excerpt.recording
    is_misfit = any(problem.code == "partial-frame" for problem in recording.problems)
    if not isinstance(recording, StreamRecording) or not (is_misfit or _likeness(excerpt) < 0.97):
        return None
    if period := _header_period(recording) or _longer_frame(recording):
        return _junk(f"Something like a header lies among them every {period:,} bytes.")
    return None


def _header_period(recording: StreamRecording) -> int | None:
    """The bytes after which one of the first words counts on, keeps a rare value or is huge."""
    data, _ = recording.stream.read(0, 2 * _RECORDS * int(_PERIODS[-1]))
    words = data[: len(data) // 2 * 2].view("<i2")
    chirp, layout = recording.waveform.samples, recording.config.layout
    if layout.header_bytes or layout.leading_bytes or layout.trailing_bytes or layout.scrambled:
        return None
    # A still scene repeats too, but in step with the chirps.
    is_open = (_PERIODS % chirp != 0) & (2 * chirp % _PERIODS != 0)
    periods = _PERIODS[is_open & (len(words) // _RECORDS >= _PERIODS)]
    starts = np.multiply.outer(np.arange(_RECORDS), periods)
    fields = words[starts[..., None] + np.arange(_HEADER_WORDS)]
    sizes = np.abs(fields, dtype=np.float32)
    usual = np.quantile(np.abs(words, dtype=np.float32), 0.9)
    if usual and len(rows := np.flatnonzero(((sizes > 4 * usual).mean(axis=0) > 0.7).any(axis=1))):
        return 2 * int(periods[rows[0]])
    for row, word in np.argwhere(~np.diff(fields, 2, axis=0).any(axis=0))[:256]:
        first, second = fields[:2, row, word]
        is_rare = first != 0 and (words == first).sum() < 1.5 * len(words) / periods[row]
        if first != second or is_rare:
            return 2 * int(periods[row])
    return None


def _longer_frame(recording: StreamRecording) -> int | None:
    """The size of frames that fill the file, if the room looks far steadier across those."""
    size, frames = recording.config.frame_bytes, recording.frames
    longer, spare = divmod(recording.stream.size, frames)
    if spare or frames < 2 or not 0 < longer - size <= min(_MAX_FRAME_HEADER_BYTES, size // 4):
        return None

    def change(step: int) -> float:
        starts = [step * frame + size // 8 * 4 for frame in range(min(frames, 8))]
        pieces = [recording.stream.read(at, at + min(size // 8 * 2, 4096))[0] for at in starts]
        return float(np.stack(pieces).view("<i2").std(axis=0).mean())

    return longer if change(longer) < change(size) / 3 else None


def _junk(sign: str) -> Problem:
    return Problem(
        "junk",
        f"The words do not look like a radar's samples. {sign}",
        "Check that the file holds only 16-bit little-endian words, and that the config is its "
        "own. A radar.toml can skip headers before chirps or frames (see docs/formats.md).",
        spoils_results=True,
    )
