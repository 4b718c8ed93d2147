"""Whether the words lie in the order that the config gives."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion.capture.config import RadarConfig
from radarmotion.checks.advice import misread
from radarmotion.checks.excerpt import Excerpt, echo_bins, flatness_db, power, range_spectra
from radarmotion.core.errors import ConfigError, Problem
from radarmotion.core.frames import WordMap
from radarmotion.dsp.framing import noise_floor

_DOUBTFUL_GAIN_DB = 0.5
_CERTAIN_GAIN_DB = 2.0
_MIRROR_RATIO = 5.0
_LEAKAGE_BINS = 4
_LEAKAGE_RATIO = 4.0


def _other_orders(config: RadarConfig) -> Iterator[dict[str, Any]]:
    """Changes to the layout that neither the file's size nor its headers would show."""
    layout = config.layout
    if layout.scrambled or config.has_hsi_headers:
        return
    for lanes in (2, 4):
        for reordered in (False, True):
            blocks = {"chirps_per_block": 1} if lanes == 4 and layout.chirps_per_block > 1 else {}
            yield {"lanes": lanes, "reordered": reordered, **blocks}
    if layout.lanes != 4 and config.waveform.rx > 1:
        yield from ({"chirps_per_block": chirps} for chirps in (1, 2, 4, 8))


def _signature(word_map: WordMap) -> tuple[bytes, ...]:
    """Equal for layouts that put every sample in the same place."""
    parts = word_map.chirps, word_map.real, word_map.imag
    return tuple(part.tobytes() for part in parts if part is not None)


def check_word_order(excerpt: Excerpt) -> Problem | None:
    config = excerpt.recording.config
    stated_db, best_gain_db, best = flatness_db(excerpt.cube), _DOUBTFUL_GAIN_DB, None
    tried = {_signature(config.layout.word_map(config.waveform))}
    # Range-Doppler cells are averaged little, so noise alone moves their measure.
    chance_db = np.array([0, 50 / np.sqrt(excerpt.cube.size)])
    for changes in _other_orders(config):
        other = config.with_layout(**changes)
        if other.frame_bytes != config.frame_bytes:
            continue
        try:
            word_map = other.layout.word_map(config.waveform)
        except ConfigError:
            continue
        if (signature := _signature(word_map)) in tried:
            continue
        tried.add(signature)
        gains_db = stated_db - flatness_db(excerpt.read_as(word_map))
        # One measure must be clearly better, and the other no worse.
        if gains_db.min() > -0.05 and (gains_db - chance_db).max() > best_gain_db:
            best_gain_db, best = (gains_db - chance_db).max(), changes
    if best is None:
        return None
    changes = {key: value for key, value in best.items() if value != getattr(config.layout, key)}
    message = (
        f"Read as the config says ({config.layout.describe(config.waveform)}), the scene is full "
        f"of ghosts. In another order of the words it is {best_gain_db:.1f} dB cleaner."
    )
    is_certain = bool(best_gain_db > _CERTAIN_GAIN_DB)
    return misread("word-order", message, is_certain=is_certain, **changes)


def check_alignment(excerpt: Excerpt) -> Problem | None:
    """Words that are out of step with the lanes pair each I with another sample's Q, or an I."""
    frame, config = excerpt.usable[0], excerpt.recording.config
    layout, word_map = config.layout, frame.word_map
    if word_map.imag is None or len(word_map.imag) < 32 or layout.scrambled:
        return None
    offsets = word_map.real[:-8], word_map.imag[:-8]
    # One loop shows the ghosts in range. Its last samples are left out, as they may lie beyond it.
    group = 2 * (1 if layout.reordered else layout.lanes)
    starts = word_map.chirps[0, 0, :, None] + np.arange(group)[:, None, None]
    real, imag = (frame.words[0, starts + part] for part in offsets)
    profiles = power(range_spectra(real + 1j * imag)).mean(axis=1) + 1
    flatness = 10 * (np.log10(profiles).mean(axis=1) - np.log10(profiles.mean(axis=1)))
    if not (shift := int(flatness.argmin())) or flatness[0] - flatness[shift] < _DOUBTFUL_GAIN_DB:
        return None

    def flatness_at(words: int) -> NDArray[np.float64]:
        return flatness_db(excerpt.read_as(WordMap(word_map.chirps + words, *offsets)))

    gains_db = flatness_at(0) - flatness_at(shift)
    if gains_db.min() < _DOUBTFUL_GAIN_DB:
        return None
    return Problem(
        "word-order",
        f"The scene is full of ghosts, and is {gains_db.max():.1f} dB cleaner if the words are "
        f"read from {2 * shift} bytes later. So bytes were added or lost at the file's start.",
        f"Remove its first {2 * shift} bytes, or copy the file again.",
        spoils_results=bool(gains_db.max() > _CERTAIN_GAIN_DB),
    )


def check_iq_order(excerpt: Excerpt) -> Problem | None:
    """Exchanging I and Q mirrors the range axis.

    A far wall looks much the same. What tells them apart is the leakage from the radar's own
    transmitter, which lies in the first few bins.
    """
    config = excerpt.recording.config
    if not config.waveform.is_complex or config.waveform.samples < 16:
        return None
    profile, echoes = excerpt.profile, echo_bins(excerpt.profile)
    first, last = profile[1 : _LEAKAGE_BINS + 1].sum(), profile[-_LEAKAGE_BINS:].sum()
    noise = _LEAKAGE_BINS * noise_floor(profile)
    has_leakage = max(first, last) > max(20 * noise, 1e-3 * profile.max())
    if has_leakage and first > _LEAKAGE_RATIO * last:
        return None
    # With an image band, the whole upper half should be empty.
    reach = len(profile) // (2 if config.waveform.has_image_band else 4)
    near, far = profile[2:reach].sum(), profile[1 - reach : -1].sum()
    is_far = far > _MIRROR_RATIO * near and far > 0.3 * profile[2:-1].sum()
    # Where the other echoes look right, the leakage must speak more clearly.
    least_ratio = _LEAKAGE_RATIO ** (2 if near > far else 1)
    if has_leakage and last > least_ratio * first and len(echoes) >= 2:
        sign, is_certain = "The radar's own leakage lies at the far end of the range axis", True
    elif is_far:
        sign = "The echoes lie at the far end of the range axis, and little near the radar"
        is_certain = False
    else:
        return None
    message = f"{sign}, as when I and Q are exchanged. That mirrors both range and velocity."
    return misread("iq-order", message, is_certain=is_certain, q_first=not config.layout.q_first)
