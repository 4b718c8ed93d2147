"""What TI's dialects share: profiles, chirps and frames, and the layout of the data path."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from radarmotion.capture.dialects.fields import Table
from radarmotion.capture.dialects.sdk_commands import CfgCommand
from radarmotion.capture.layout import Layout
from radarmotion.capture.settings import MAX_SLOTS, RadarConfig, undecodable
from radarmotion.core.errors import ConfigError, Problem
from radarmotion.waveform import Waveform

_BITS = {0: 12, 1: 14, 2: 16}
_REAL, _COMPLEX, _COMPLEX_2X, _PSEUDO_REAL = range(4)

TEST_SOURCE = Problem(
    "test-source",
    "The chip's test source is on, so the chip made the samples up: they show no real scene.",
    "Turn the test source off in mmWave Studio, and record again.",
    spoils_results=True,
)


class Units(NamedTuple):
    """What the numbers of a command count. These are a .cfg file's; a log has the chip's own."""

    start_ghz: float = 1.0
    slope_mhz_per_us: float = 1.0
    offset_mhz: float = 1e-6
    offset_khz_per_us: float = 1.0
    ticks_per_us: int = 1


@dataclass(frozen=True, kw_only=True)
class Profile:
    start_ghz: float
    idle_us: float
    adc_start_us: float
    ramp_end_us: float
    slope_mhz_per_us: float
    samples: int
    rate_ksps: float

    @classmethod
    def from_command(cls, line: CfgCommand, units: Units) -> Self:
        return cls(
            start_ghz=line.number(1) * units.start_ghz,
            idle_us=line.number(2) / units.ticks_per_us,
            adc_start_us=line.number(3) / units.ticks_per_us,
            ramp_end_us=line.number(4) / units.ticks_per_us,
            slope_mhz_per_us=line.number(7) * units.slope_mhz_per_us,
            samples=line.whole(9),
            rate_ksps=line.whole(10),
        )

    @classmethod
    def from_table(cls, table: Table) -> Self:
        return cls(
            start_ghz=table.number(_key(table, "startFreqConst_GHz")),
            idle_us=table.number(_key(table, "idleTimeConst_usec")),
            adc_start_us=table.number(_key(table, "adcStartTimeConst_usec")),
            ramp_end_us=table.number(_key(table, "rampEndTime_usec")),
            slope_mhz_per_us=table.number(_key(table, "freqSlopeConst_MHz_usec")),
            samples=table.whole("numAdcSamples"),
            rate_ksps=table.whole("digOutSampleRate"),
        )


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

    @classmethod
    def from_command(cls, line: CfgCommand, units: Units) -> Self:
        return cls(
            first=line.whole(0),
            last=line.whole(1),
            profile=line.whole(2),
            start_mhz=line.number(3) * units.offset_mhz,
            slope_khz_per_us=line.number(4) * units.offset_khz_per_us,
            idle_us=line.number(5) / units.ticks_per_us,
            adc_start_us=line.number(6) / units.ticks_per_us,
            tx_mask=line.whole(7),
        )

    @classmethod
    def from_table(cls, table: Table, profile: int, tx_mask: int) -> Self:
        return cls(
            first=table.whole("chirpStartIdx"),
            last=table.whole("chirpEndIdx"),
            profile=profile,
            start_mhz=table.number(_key(table, "startFreqVar_MHz"), 0),
            slope_khz_per_us=table.number(_key(table, "freqSlopeVar_KHz_usec"), 0),
            idle_us=table.number(_key(table, "idleTimeVar_usec"), 0),
            adc_start_us=table.number(_key(table, "adcStartTimeVar_usec"), 0),
            tx_mask=tx_mask,
        )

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


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """The state of the chip after its commands, where a later one overrides an earlier one."""

    rx_mask: int
    width_code: int
    format_code: int
    profiles: dict[int, Profile]
    chirps: list[Chirp]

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
            rx=max(self.rx_mask, 0).bit_count(),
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
        return config.with_problems(*_chirp_problems(slots))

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
        return config.with_problems(undecodable(message))
    return config


def _key(table: Table, with_unit: str) -> str:
    """Studio's JSON has mmWaveLink's names, and its XML has the same without their units."""
    return with_unit.partition("_")[0] if table.name.startswith("apiname_") else with_unit


def _chirp_problems(slots: list[Profile]) -> Iterator[Problem]:
    first = slots[0]
    if any(
        (slot.samples, slot.rate_ksps) != (first.samples, first.rate_ksps)
        or abs(slot.slope_mhz_per_us / first.slope_mhz_per_us - 1) > 0.002
        for slot in slots
    ):
        yield undecodable(
            "The chirps of a loop differ in slope, rate or samples, so they share no range axis. "
            "The figures are those of the first.",
            "Record with one profile for all chirps.",
            "mixed-chirps",
        )
    sampling_end_us = first.adc_start_us + first.samples / first.rate_ksps * 1e3
    if sampling_end_us > 1.01 * first.ramp_end_us:
        yield Problem(
            "sampling-past-ramp",
            f"Sampling ends at {sampling_end_us:.1f} us, after the ramp ends at "
            f"{first.ramp_end_us:g} us, so the radar will reject this profile.",
            "Lengthen the ramp, raise the sample rate or take fewer samples.",
        )
