"""Whether the words lie in the order that the config gives."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from radarmotion.capture.config import RadarConfig
from radarmotion.capture.sizes import ANOTHER_CONFIG
from radarmotion.capture.streams import StreamRecording
from radarmotion.checks.coding import state
from radarmotion.checks.excerpt import Excerpt, power, range_spectra, window
from radarmotion.errors import ConfigError, Problem

_DOUBTFUL_GAIN_DB = 0.5
_CERTAIN_GAIN_DB = 2.0
_FEWEST_SAMPLES = 4096
_MIRROR_RATIO = 5.0


def check_order(excerpt: Excerpt) -> Problem | None:
    """The first sign of a wrong layout. One fault makes the later tests meaningless."""
    if excerpt.cube.size < _FEWEST_SAMPLES or not np.ptp(excerpt.values):
        return None
    if not isinstance(excerpt.recording, StreamRecording):
        return _iq_order(excerpt)
    word_order = _word_order(excerpt)
    if word_order and word_order.spoils_results:
        return word_order
    return _loop_length(excerpt) or word_order or _iq_order(excerpt)


def _flatness_db(cube: NDArray) -> NDArray[np.float64]:
    """How evenly power is spread over range, and over range and Doppler. Noise gives 0.

    Every order of the same words has the same power. The right one gathers it in the fewest
    cells, and a wrong one copies each target.
    """
    weights = window(cube.shape[1])[:, None, None, None] * window(cube.shape[4])
    spectra = np.fft.fft2(cube * weights, axes=(1, 4))
    cells = power(spectra).mean(axis=(0, 2, 3)) + 1e-9
    logs = np.array([np.log10(cells.mean(axis=0)).mean(), np.log10(cells).mean()])
    return 10 * (logs - np.log10(cells.mean()))


def _other_orders(config: RadarConfig) -> Iterator[dict[str, int]]:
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


def _word_order(excerpt: Excerpt) -> Problem | None:
    config = excerpt.recording.config
    flatness_db, best_gain_db, best = _flatness_db(excerpt.cube), _DOUBTFUL_GAIN_DB, None
    # Range-Doppler cells are averaged little, so noise alone moves their measure.
    chance_db = np.array([0, 50 / np.sqrt(excerpt.cube.size)])
    for changes in _other_orders(config):
        other = config.with_layout(**changes)
        if other == config or other.frame_bytes != config.frame_bytes:
            continue
        try:
            word_map = other.layout.word_map(config.waveform)
        except ConfigError:
            continue
        gains_db = flatness_db - _flatness_db(excerpt.read_as(word_map))
        # One measure must be clearly better, and the other no worse.
        if gains_db.min() > -0.05 and (gains_db - chance_db).max() > best_gain_db:
            best_gain_db, best = (gains_db - chance_db).max(), changes
    if best is None:
        return None
    settings = "` and `".join(
        f"{name} = {str(value).lower()}"
        for name, value in best.items()
        if value != getattr(config.layout, name)
    )
    described = config.layout.describe(config.waveform)
    json_hint = "put the capture JSON beside it, or " if "reordered" in settings else ""
    return Problem(
        "word-order",
        f"Read as the config says ({described}), the scene is full of ghosts. With "
        f"`{settings}` it is {best_gain_db:.1f} dB cleaner.",
        f"Use the config that it was recorded with, or {json_hint}{state(settings)}.",
        spoils_results=bool(best_gain_db > _CERTAIN_GAIN_DB) and "word-order" not in config.ignored,
    )


def _loop_length(excerpt: Excerpt) -> Problem | None:
    """A room's echo comes again in every loop, so its period shows a loop's true size."""
    config, cube = excerpt.recording.config, excerpt.cube
    cube = cube - cube.mean(axis=-1, keepdims=True)
    if cube.shape[1] < 4 or config.subframes:
        return None
    likeness = np.abs((cube[:, 1:] * cube[:, :-1].conj()).sum(axis=(1, 4))).sum()
    if likeness > 0.6 * power(cube[:, 1:]).sum():
        return None
    period = _period(excerpt.usable[0].words[0, : 1 << 17].astype(np.float32))
    loop_words = config.frame_bytes // 2 // config.waveform.loops
    if period is None or loop_words % period == 0:
        return None
    # Echoes at a few steady speeds can also come again after several loops.
    is_size_odd = bool(excerpt.recording.problems)
    is_certain = is_size_odd or (period % loop_words != 0 and "frame-size" not in config.ignored)
    return Problem(
        "frame-size",
        f"The echo comes again every {2 * period:,} bytes, but {config.name} makes loops of "
        f"{2 * loop_words:,}, so the numbers of samples, receivers or transmitters differ.",
        ANOTHER_CONFIG,
        spoils_results=is_certain,
    )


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


def _iq_order(excerpt: Excerpt) -> Problem | None:
    """Exchanging I and Q mirrors the range axis. A far target looks the same, so it is a doubt."""
    config = excerpt.recording.config
    if not config.waveform.is_complex or config.waveform.samples < 16:
        return None
    profile = power(range_spectra(excerpt.cube)).mean(axis=(0, 1, 2, 3))
    # With an image band, the whole upper half should be empty.
    reach = len(profile) // (2 if config.waveform.has_image_band else 4)
    near, mirrored = profile[2:reach].sum(), profile[:-reach:-1][1:].sum()
    if mirrored < _MIRROR_RATIO * near or mirrored < 0.3 * profile[2:-1].sum():
        return None
    return Problem(
        "iq-order",
        "Most of the echo lies at the far end of the range axis, and little near the radar, as "
        "when I and Q are exchanged. That would mirror both range and velocity.",
        "Unless the scene really is that far, use the config that it was recorded with, or "
        f"{state(f'q_first = {str(not config.layout.q_first).lower()}')}.",
    )
