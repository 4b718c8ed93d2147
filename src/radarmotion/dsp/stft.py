"""The spectrogram of a Doppler radar's I/Q series, in memory that does not grow."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.maps import Axes, Floats, Kind
from radarmotion.dsp.framing import FLOOR_POWER, STEP_S, WINDOW_S, hann
from radarmotion.waveform import SPEED_OF_LIGHT_M_S

VELOCITY_STEP_M_S = 0.1
MAX_WINDOW_S = 0.25
"""At low carriers the window grows towards `VELOCITY_STEP_M_S`, but no further than this."""
MIN_WINDOW = 16
MIN_SILENCE = 12
"""This many zeros in a row are lost samples."""
MAX_SPEED_M_S = 8.0
"""A sound card samples far faster than anyone moves, so the bins beyond are left out."""

Series = NDArray[np.complex64]


@dataclass(frozen=True)
class Stft:
    """Hann windows of `window` samples, `hop` apart."""

    window: int
    hop: int
    axes: Axes

    @classmethod
    def plan(cls, sample_rate_hz: float, carrier_hz: float) -> Self:
        half_wave_m = SPEED_OF_LIGHT_M_S / carrier_hz / 2
        window_s = min(max(half_wave_m / VELOCITY_STEP_M_S, WINDOW_S), MAX_WINDOW_S)
        window = max(2 * round(window_s * sample_rate_hz / 2), MIN_WINDOW)
        hop = max(round(STEP_S * sample_rate_hz), 1)
        step_m_s = half_wave_m * sample_rate_hz / window
        half = min(window // 2, max(round(MAX_SPEED_M_S / step_m_s), MIN_WINDOW // 2))
        axes = Axes(
            kind=Kind.MICRO_DOPPLER,
            time_step_s=hop / sample_rate_hz,
            velocity_bins=2 * half,
            velocity_step_m_s=step_m_s,
            zero_velocity_index=half,
        )
        return cls(window, hop, axes)

    def power_db(
        self, chunks: Iterable[Series], samples: int, keep_static: bool
    ) -> Iterator[Floats]:
        """Blocks of `samples // hop` steps in all. A window with no data in it is NaN."""
        held, first_held, made = np.empty(0, np.complex64), 0, 0
        for chunk in chunks:
            held = np.concatenate([held, chunk])
            seen = first_held + len(held)
            # Each window is centred on its step, but stays inside the series.
            starts = np.arange(made, seen // self.hop) * self.hop - (self.window - self.hop) // 2
            starts = np.clip(starts, 0, samples - self.window)
            if len(starts := starts[starts + self.window <= seen] - first_held):
                yield self._spectra(held[starts[:, None] + np.arange(self.window)], keep_static)
                made, first_held = made + len(starts), first_held + starts[-1]
                held = held[starts[-1] :]

    def _spectra(self, windows: Series, keep_static: bool) -> Floats:
        taper, half = hann(self.window), self.axes.velocity_bins // 2
        # A window that is partly silence would show the edge of the silence at every speed.
        is_silent = ~(windows[:, :MIN_SILENCE].any(axis=1) & windows[:, -MIN_SILENCE:].any(axis=1))
        with np.errstate(all="ignore"):
            if not keep_static:
                windows = windows - (windows * taper).sum(axis=1, keepdims=True)
            # Approach raises the frequency, while velocity is positive away.
            spectra = np.fft.fft(windows * taper)[:, np.arange(half, -half, -1)]
            power_db = 10 * np.log10(np.square(np.abs(spectra)) + FLOOR_POWER, dtype=np.float32)
        power_db[is_silent | ~np.isfinite(power_db).all(axis=1)] = np.nan
        return power_db
