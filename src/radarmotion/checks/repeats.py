"""Whether a loop has the size that the config gives. A room's echo comes again once a loop."""

import numpy as np
from numpy.typing import NDArray

from radarmotion.capture.settings import ANOTHER_CONFIG, RadarConfig
from radarmotion.checks.excerpt import Excerpt, echo_bins, power, range_spectra
from radarmotion.core.errors import Problem

_MIN_ECHOES = 4
"""A few echoes can repeat by chance, at matching speeds or straight ahead. A roomful cannot."""
_SAME = 0.1
"""The most that an echo changes when it comes again, as a share of its power."""


def check_loop_size(excerpt: Excerpt) -> Problem | None:
    config = excerpt.recording.config
    if config.waveform.loops < 2 or config.subframes:
        return None
    return _spans_loops(excerpt) or _fills_part_of_a_loop(excerpt) or _any_other_period(excerpt)


def _spans_loops(excerpt: Excerpt) -> Problem | None:
    """The config has too few samples, receivers or transmitters."""
    spectra = excerpt.spectra
    next_loop = _change(spectra[:, 1:], spectra[:, :-1])
    if (next_loop[echo_bins(excerpt.profile)] > _SAME / 4).sum() < _MIN_ECHOES:
        return None
    for loops in (n for n in (2, 3, 4, 6, 8, 12) if n < spectra.shape[1]):
        later = _change(spectra[:, loops:], spectra[:, :-loops])
        steady = _steady_echoes(excerpt, later)
        if (next_loop[steady] > 10 * later[steady]).sum() >= max(_MIN_ECHOES, len(steady) / 2):
            return _problem(excerpt.recording.config, f"only after {loops} loops", True)
    return None


def _fills_part_of_a_loop(excerpt: Excerpt) -> Problem | None:
    """The config has too many. No two real antennas see a whole room alike."""
    config, cube, spectra = excerpt.recording.config, excerpt.cube, excerpt.spectra
    is_interleaved = config.layout.interleaved or config.layout.lanes == 4
    stored = cube.swapaxes(3, 4) if is_interleaved else cube
    loops = stored.reshape(*cube.shape[:2], -1)
    for parts in (2, 3):
        if loops.shape[2] % parts or not _parts_should_differ(config, parts):
            continue
        rolled = np.roll(loops, loops.shape[2] // parts, axis=2).reshape(stored.shape)
        rolled = rolled.swapaxes(3, 4) if is_interleaved else rolled
        if power(rolled[0, 0] - cube[0, 0]).sum() > power(cube[0, 0]).sum():
            continue
        next_loop = _change(spectra[:, 1:], spectra[:, :-1])
        steady = _steady_echoes(excerpt, next_loop)
        are_copies = _change(range_spectra(rolled), spectra)[steady] < 3 * next_loop[steady]
        if len(steady) >= _MIN_ECHOES and are_copies.mean() > 0.9:
            # Made-up samples may give every receiver the same echo.
            is_made_up = np.median(_change(spectra[..., :1, :], spectra)[steady]) < _SAME / 10
            return _problem(config, f"{parts} times in a loop", not is_made_up)
    return None


def _parts_should_differ(config: RadarConfig, parts: int) -> bool:
    """Not so where the same transmitters fire in each part, or unknown ones (mask 0)."""
    masks = config.waveform.tx_masks
    step, spare = divmod(len(masks), parts)
    return bool(spare) or (all(masks) and masks[step:] != masks[:-step])


def _change(one: NDArray, other: NDArray) -> NDArray[np.float64]:
    """For each range bin, the power of the difference over that of the spectra."""
    chirps = tuple(range(other.ndim - 1))
    return power(one - other).sum(axis=chirps) / (power(other).sum(axis=chirps) + 1e-9)


def _steady_echoes(excerpt: Excerpt, change: NDArray[np.float64]) -> NDArray[np.intp]:
    bins = echo_bins(excerpt.profile)
    return bins[change[bins] < _SAME]


def _any_other_period(excerpt: Excerpt) -> Problem | None:
    config, spectra = excerpt.recording.config, excerpt.spectra
    # Each range may turn by its own angle from loop to loop, as motion turns it.
    likeness = np.abs((spectra[:, 1:] * spectra[:, :-1].conj()).sum(axis=1)).sum()
    if spectra.shape[1] < 4 or likeness > 0.6 * power(spectra[:, 1:]).sum():
        return None
    period = _period(excerpt.usable[0].words[0, : 1 << 17].astype(np.float32))
    loop_words = config.frame_bytes // 2 // config.waveform.loops
    if period is None or loop_words % period == 0:
        return None
    # Echoes at a few steady speeds can also come again after several loops.
    is_certain = bool(excerpt.recording.problems) or period % loop_words != 0
    return _problem(config, f"every {2 * period:,} bytes", is_certain)


def _period(words: NDArray[np.float32]) -> int | None:
    """The lag at which the words are most alike, if they are also alike at twice and thrice it."""
    words = words - words.mean()
    lags = np.fft.irfft(power(np.fft.rfft(words, 2 * len(words))))[: len(words)]
    shortest, longest = 64, len(words) // 4
    if longest <= shortest or lags[0] <= 0:
        return None
    period = shortest + int(np.argmax(lags[shortest:longest]))
    likeness = lags / lags[0] / np.linspace(1, 0, len(words), endpoint=False)
    return period if likeness[[period, 2 * period, 3 * period]].min() > 0.8 else None


def _problem(config: RadarConfig, when: str, is_certain: bool) -> Problem:
    return Problem(
        "frame-size",
        f"{config.name} makes loops of {config.frame_bytes // config.waveform.loops:,} bytes, but "
        f"the room's echo comes again {when}, so the numbers of samples, receivers or transmitters "
        "differ.",
        ANOTHER_CONFIG,
        spoils_results=is_certain,
    )
