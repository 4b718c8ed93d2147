"""What the radar sends and samples, and the axes that follow from it."""

import math
from dataclasses import dataclass

from radarmotion.core.antennas import Antennas
from radarmotion.core.errors import ConfigError
from radarmotion.core.notebook import html_table

SPEED_OF_LIGHT_M_S = 299_792_458.0

WINDOW_S = 0.05
"""A limb changes its speed by about a velocity bin in this time, so longer windows only blur."""
MIN_WINDOW_LOOPS = 32
_WINDOW_WAVELENGTH_M = 0.004
_MAX_SERIES_LOOPS = 1024
_MAX_SERIES_FRAME_S = 0.0175
"""Chirps that are further apart follow no more than breathing."""

Row = tuple[str, str]
"""A heading and its text, in a summary."""


@dataclass(frozen=True, kw_only=True)
class Waveform:
    """What the radar transmits and samples. SI units throughout.

    A frame is `loops` repeats of one chirp in each transmit slot.

    Args:
        start_frequency_hz: Where the ramp starts.
        slope_hz_per_s: How fast its frequency rises.
        sample_rate_hz: The ADC's rate, in which I and Q count as one sample.
        samples: The samples in a chirp.
        loops: The loops in a frame.
        loop_period_s: From a chirp to the next one of the same slot.
        frame_period_s: From a frame to the next.
        rx: The number of receivers.
        tx_masks: The transmitters that fire in each slot, as bit masks.
        adc_start_s: From the start of the ramp to its first sample.
        is_complex: Whether the samples have I and Q.
        has_image_band: TI's "complex 2x": only the positive half of the spectrum holds ranges.
        antennas: Where they are, if that is known. Points need it.
    """

    start_frequency_hz: float
    slope_hz_per_s: float
    sample_rate_hz: float
    samples: int
    loops: int
    loop_period_s: float
    frame_period_s: float
    rx: int = 1
    tx_masks: tuple[int, ...] = (1,)
    adc_start_s: float = 0.0
    is_complex: bool = True
    has_image_band: bool = False
    antennas: Antennas | None = None

    def __post_init__(self) -> None:
        # Settings from JSON or MATLAB come as lists and floats.
        object.__setattr__(self, "tx_masks", tuple(self.tx_masks))
        for name in ("samples", "loops", "rx"):
            if isinstance(count := getattr(self, name), float) and count.is_integer():
                object.__setattr__(self, name, int(count))
        if (known := self.antennas) and (
            len(known.rx) != self.rx or max(self.tx_masks, default=0) >> len(known.tx)
        ):
            raise ConfigError(
                f"The antenna layout has {len(known.tx)} TX and {len(known.rx)} RX, but the "
                f"waveform uses TX {max(self.tx_masks).bit_length()} and {self.rx} RX. Name the "
                "right board, or give the receivers that are on as `rx_mask` under [antennas]."
            )

    @property
    def slots(self) -> int:
        return len(self.tx_masks)

    @property
    def slot_period_s(self) -> float:
        return (self.antennas and self.antennas.slot_period_s) or self.loop_period_s / self.slots

    @property
    def angles(self) -> tuple[str, ...]:
        """Those of azimuth and elevation that its antennas give."""
        return self.antennas.angles(self.tx_masks) if self.antennas else ()

    @property
    def sees_azimuth(self) -> bool:
        """Whether its samples give points."""
        return bool(self.angles)

    def require_azimuth(self) -> None:
        if not self.sees_azimuth:
            raise ConfigError(f"Points need angles, but the config gives {self._angles_text()}.")

    def _angles_text(self) -> str:
        if self.antennas:
            return " and ".join(self.angles) or "none, as its slots tell no antennas apart sideways"
        if self.rx * len(set(self.tx_masks)) == 1:
            return "none, with one antenna"
        return "none until its board is named (see docs/formats.md, Antennas)"

    @property
    def centre_frequency_hz(self) -> float:
        sweep_centre_s = self.adc_start_s + self.samples / (2 * self.sample_rate_hz)
        return self.start_frequency_hz + self.slope_hz_per_s * sweep_centre_s

    @property
    def wavelength_m(self) -> float:
        return SPEED_OF_LIGHT_M_S / self.centre_frequency_hz

    @property
    def bandwidth_hz(self) -> float:
        # Only the sampled part of the ramp adds bandwidth.
        return self.slope_hz_per_s * self.samples / self.sample_rate_hz

    @property
    def range_resolution_m(self) -> float:
        return SPEED_OF_LIGHT_M_S / (2 * self.bandwidth_hz)

    @property
    def range_bins(self) -> int:
        return self.samples if self.is_complex and not self.has_image_band else self.samples // 2

    @property
    def max_range_m(self) -> float:
        return self.range_bins * self.range_resolution_m

    @property
    def is_one_series(self) -> bool:
        """Whether frames too short for a spectrum of their own hold evenly spaced chirps."""
        is_short = self.loops < MIN_WINDOW_LOOPS and self.frame_period_s <= _MAX_SERIES_FRAME_S
        return is_short and (self.loops == 1 or self.duty_cycle > 0.999)

    @property
    def slow_time_step_s(self) -> float:
        """From a chirp to the next one of the same slot, which may lie in the next frame."""
        return self.frame_period_s / self.loops if self.is_one_series else self.loop_period_s

    @property
    def doppler_loops(self) -> int:
        """The loops of one Doppler spectrum: a frame's, or those of several in a series."""
        if not self.is_one_series:
            return self.loops
        # The time in which a limb changes its speed by one bin grows with the wavelength.
        window_s = WINDOW_S * math.sqrt(self.wavelength_m / _WINDOW_WAVELENGTH_M)
        loops = 16 * round(window_s / self.slow_time_step_s / 16)
        loops = min(max(loops, MIN_WINDOW_LOOPS), _MAX_SERIES_LOOPS)
        return math.ceil(loops / self.loops) * self.loops

    @property
    def max_velocity_m_s(self) -> float:
        return self.wavelength_m / (4 * self.slow_time_step_s)

    @property
    def velocity_resolution_m_s(self) -> float:
        return 2 * self.max_velocity_m_s / self.doppler_loops

    @property
    def duty_cycle(self) -> float:
        return self.loops * self.loop_period_s / self.frame_period_s

    @property
    def frame_bytes(self) -> int:
        """The size of a frame of 16-bit words, without headers or unused lanes."""
        return self.loops * self.slots * self.rx * self.samples * (4 if self.is_complex else 2)

    def summary(self) -> dict[str, str]:
        """The waveform in a few lines, as `inspect` and notebooks show it."""
        centre_ghz, bandwidth_ghz = self.centre_frequency_hz / 1e9, self.bandwidth_hz / 1e9
        period_ms = self.frame_period_s * 1e3
        top_m_s, step_m_s = self.max_velocity_m_s, self.velocity_resolution_m_s
        return {
            "sweep": f"{bandwidth_ghz:.4g} GHz sampled, around {centre_ghz:.4g} GHz",
            "frame": f"{self.loops} loops x {self.slots} slots x {self.rx} RX x {self.samples} "
            f"{'complex' if self.is_complex else 'real'} samples",
            "timing": f"a frame every {period_ms:.4g} ms, duty cycle {self.duty_cycle:.1%}",
            "range": f"up to {self.max_range_m:.3g} m, in steps of {self.range_resolution_m:.3g} m",
            "speed": f"up to {top_m_s:.3g} m/s, in steps of {step_m_s:.3g} m/s",
            "angles": self._angles_text(),
        }

    def _repr_html_(self) -> str:
        return html_table("Waveform", (), self.summary().items())
