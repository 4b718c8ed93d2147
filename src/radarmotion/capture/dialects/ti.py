"""What TI's dialects share: profiles, chirps and frames, and the layout of the data path."""

from dataclasses import dataclass, field, replace
from typing import Any

from radarmotion.capture.layout import Layout
from radarmotion.capture.settings import MAX_SLOTS, RadarConfig, undecodable
from radarmotion.core.errors import ConfigError, Problem
from radarmotion.waveform import Waveform

_BITS = {0: 12, 1: 14, 2: 16}
_REAL, _COMPLEX, _COMPLEX_2X, _PSEUDO_REAL = range(4)


@dataclass(frozen=True, kw_only=True)
class Profile:
    start_ghz: float
    idle_us: float
    adc_start_us: float
    ramp_end_us: float
    slope_mhz_per_us: float
    samples: int
    rate_ksps: float


@dataclass(frozen=True, kw_only=True)
class Chirp:
    """The chirps from `first` to `last`: a profile, and small changes to it."""

    first: int
    last: int
    profile: int
    tx_mask: int
    start_mhz: float = 0.0
    slope_khz_per_us: float = 0.0
    idle_us: float = 0.0
    adc_start_us: float = 0.0

    def applied_to(self, profile: Profile) -> Profile:
        return replace(
            profile,
            start_ghz=profile.start_ghz + self.start_mhz / 1e3,
            slope_mhz_per_us=profile.slope_mhz_per_us + self.slope_khz_per_us / 1e3,
            idle_us=profile.idle_us + self.idle_us,
            adc_start_us=profile.adc_start_us + self.adc_start_us,
        )


@dataclass(frozen=True, kw_only=True)
class Frame:
    first_chirp: int
    last_chirp: int
    loops: int
    period_ms: float
    count: int = 0


@dataclass(kw_only=True)
class Sensor:
    """The state of the chip after its commands, where a later one overrides an earlier one."""

    rx_mask: int
    width_code: int
    format_code: int
    profiles: dict[int, Profile] = field(default_factory=dict)
    chirps: list[Chirp] = field(default_factory=list)

    @property
    def rx(self) -> int:
        return self.rx_mask.bit_count() if self.rx_mask > 0 else 0

    def config(self, frame: Frame, dialect: str) -> RadarConfig:
        """The waveform of a frame, in the default layout."""
        if self.width_code not in _BITS or self.format_code not in range(4):
            raise ConfigError(
                "Expected an ADC width code from 0 to 2 and a format code from 0 to 3, but found "
                f"{self.width_code} and {self.format_code}. Correct the ADC settings."
            )
        chirps = self._slots(frame)
        slots = [chirp.applied_to(self.profiles[chirp.profile]) for chirp in chirps]
        first = slots[0]
        waveform = Waveform(
            start_frequency_hz=first.start_ghz * 1e9,
            slope_hz_per_s=first.slope_mhz_per_us * 1e12,
            sample_rate_hz=first.rate_ksps * 1e3,
            samples=first.samples,
            loops=frame.loops,
            loop_period_s=sum(slot.idle_us + slot.ramp_end_us for slot in slots) / 1e6,
            frame_period_s=frame.period_ms / 1e3,
            rx=self.rx,
            tx_masks=tuple(chirp.tx_mask for chirp in chirps),
            adc_start_s=first.adc_start_us / 1e6,
            is_complex=self.format_code in (_COMPLEX, _COMPLEX_2X),
            has_image_band=self.format_code == _COMPLEX_2X,
        )
        config = RadarConfig(
            waveform,
            Layout(bits=_BITS[self.width_code]),
            dialect=dialect,
            takes_capture_json=True,
            planned_frames=frame.count if frame.count > 0 else None,
        )
        return with_problems(config, *_chirp_problems(slots))

    def _slots(self, frame: Frame) -> list[Chirp]:
        if not 0 <= frame.first_chirp <= frame.last_chirp < MAX_SLOTS:
            raise ConfigError(
                f"The frame runs from chirp {frame.first_chirp} to {frame.last_chirp}. Expected "
                f"rising indices below {MAX_SLOTS}. Correct the frame settings."
            )
        slots: list[Chirp | None] = [None] * (frame.last_chirp + 1)
        for chirp in self.chirps[-MAX_SLOTS:]:
            start, stop = max(chirp.first, 0), min(chirp.last + 1, len(slots))
            if start < stop:
                slots[start:stop] = [chirp] * (stop - start)
        chosen = []
        for index in range(frame.first_chirp, len(slots)):
            if (slot := slots[index]) is None:
                raise ConfigError(f"The frame uses chirp {index}, which is not defined. Add it.")
            if slot.profile not in self.profiles:
                raise ConfigError(
                    f"Chirp {index} uses profile {slot.profile}, which is not defined. Add it."
                )
            chosen.append(slot)
        return chosen


def with_problems(config: RadarConfig, *problems: Problem) -> RadarConfig:
    return replace(config, problems=(*config.problems, *problems))


def with_data_path(
    config: RadarConfig,
    *,
    q_first: bool,
    interleaved: bool,
    lane_mask: int | None = None,
    is_adc_only: bool = True,
) -> RadarConfig:
    """The config with the layout of its LVDS lanes. Only parts with four lanes interleave."""
    lanes_on = None if lane_mask is None else (lane_mask & 15).bit_count()
    changes: dict[str, Any] = {"q_first": q_first, "lanes": 4 if interleaved else 2}
    unknown = None
    if not is_adc_only:
        unknown = "Chirp parameters or quality data (CP, CQ) are streamed among the samples"
    elif interleaved and lanes_on is not None and lanes_on < config.waveform.rx:
        unknown = f"{config.waveform.rx} interleaved receivers share {lanes_on} lanes"
    elif interleaved and lane_mask is not None:
        changes["lane_mask"] = lane_mask & 15
    elif not interleaved and lanes_on not in (None, 2):
        unknown = f"Receivers follow one another on {lanes_on} lanes"
    config = config.with_layout(**changes)
    if unknown:
        message = f"{unknown}, and no source describes that layout well enough to decode it."
        return with_problems(config, undecodable(message))
    return config


def _chirp_problems(slots: list[Profile]) -> list[Problem]:
    first, problems = slots[0], []
    if any(
        (slot.samples, slot.rate_ksps) != (first.samples, first.rate_ksps)
        or abs(slot.slope_mhz_per_us / first.slope_mhz_per_us - 1) > 0.002
        for slot in slots
    ):
        problems.append(
            undecodable(
                "The chirps of a loop differ in slope, rate or samples, so they share no range "
                "axis. The figures are those of the first.",
                "Record with one profile for all chirps.",
                "mixed-chirps",
            )
        )
    sampling_end_us = first.adc_start_us + first.samples / first.rate_ksps * 1e3
    if sampling_end_us > 1.01 * first.ramp_end_us:
        problems.append(
            Problem(
                "sampling-past-ramp",
                f"Sampling ends at {sampling_end_us:.1f} us, after the ramp ends at "
                f"{first.ramp_end_us:g} us, so the radar will reject this profile.",
                "Lengthen the ramp, raise the sample rate or take fewer samples.",
            )
        )
    return problems
