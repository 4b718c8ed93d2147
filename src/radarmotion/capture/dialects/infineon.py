"""The two JSON schemas of Infineon's Radar Development Kit."""

from typing import Any

from radarmotion.capture.dialects.fields import Table
from radarmotion.capture.layout import Layout
from radarmotion.capture.settings import RadarConfig
from radarmotion.core.errors import ConfigError
from radarmotion.waveform import Waveform

DIALECT = "Infineon JSON"
_ADC_DELAY_S = 3.1125e-6
"""The two frequencies bound the emitted sweep, of which this first part is not sampled."""
_LAYOUT = Layout(lanes=1, bits=12, offset_binary=True, axes=("frame", "rx", "chirp", "sample"))


def parse_single_shape(document: Table) -> RadarConfig:
    shape = document.table("device_config").table("fmcw_single_shape")
    if (mode := shape.text("mimo_mode", "off").lower()) != "off":
        raise ConfigError(
            f"Infineon's mimo_mode {mode[:20]!r} is not decoded, as the order of its channels is "
            "unconfirmed. State the waveform and axes in a radar.toml (see docs/formats.md)."
        )
    return _config(
        shape,
        shape.whole("num_samples_per_chirp"),
        loops=shape.whole("num_chirps_per_frame"),
        loop_period_s=shape.number("chirp_repetition_time_s"),
        frame_period_s=shape.number("frame_repetition_time_s"),
        rx=len(set(shape.wholes("rx_antennas"))),
        tx_masks=(_mask(shape.wholes("tx_antennas", [1])),),
    )


def parse_sequence(document: Table) -> RadarConfig:
    frame = _only_step(document, "loop")
    burst = _only_step(frame, "loop")
    chirp = _only_step(burst, "chirp")
    return _config(
        chirp,
        chirp.whole("num_samples"),
        loops=burst.whole("num_repetitions"),
        loop_period_s=burst.number("repetition_time_s"),
        frame_period_s=frame.number("repetition_time_s"),
        rx=max(chirp.whole("rx_mask"), 0).bit_count(),
        tx_masks=(chirp.whole("tx_mask", 1),),
    )


def chirp_settings(document: Table) -> dict[str, float]:
    """The fields of the SDK's `FmcwSequenceChirp`, from a config in either schema."""
    if "device_config" in document:
        chirp = document.table("device_config").table("fmcw_single_shape")
        samples, low_pass = "num_samples_per_chirp", "aaf_cutoff_Hz"
        masks = _mask(chirp.wholes("rx_antennas")), _mask(chirp.wholes("tx_antennas", [1]))
    else:
        chirp = _only_step(_only_step(_only_step(document, "loop"), "loop"), "chirp")
        samples, low_pass = "num_samples", "lp_cutoff_Hz"
        masks = chirp.whole("rx_mask"), chirp.whole("tx_mask", 1)
    start_hz, end_hz = _sweep_hz(chirp)
    return {
        "start_frequency_Hz": start_hz,
        "end_frequency_Hz": end_hz,
        "sample_rate_Hz": chirp.number("sample_rate_Hz"),
        "num_samples": chirp.whole(samples),
        "rx_mask": masks[0],
        "tx_mask": masks[1],
        "tx_power_level": chirp.whole("tx_power_level", 31),
        "lp_cutoff_Hz": chirp.whole(low_pass, 500_000),
        "hp_cutoff_Hz": chirp.whole("hp_cutoff_Hz", 80_000),
        "if_gain_dB": chirp.whole("if_gain_dB", 33),
    }


def _mask(antennas: list[int]) -> int:
    return sum(1 << (number - 1) for number in set(antennas) if 1 <= number <= 8)


def _sweep_hz(chirp: Table) -> tuple[float, float]:
    # Older kits, and the examples for microcontrollers, call the two ends lower and upper.
    start, end = ("lower", "upper") if "lower_frequency_Hz" in chirp else ("start", "end")
    return chirp.number(f"{start}_frequency_Hz"), chirp.number(f"{end}_frequency_Hz")


def _only_step(parent: Table, kind: str) -> Table:
    steps = parent.tables("sequence")
    if len(steps) != 1 or steps[0].text("type", kind).lower() != kind:
        raise ConfigError(
            "Expected a sequence of one loop of frames, around one loop of one chirp. For any "
            "other, state the waveform and axes in a radar.toml (see docs/formats.md)."
        )
    return steps[0]


def _config(chirp: Table, samples: int, **frame: Any) -> RadarConfig:
    """The config of a chirp, given the fields of `Waveform` that describe its frame."""
    start_hz, end_hz = _sweep_hz(chirp)
    rate_hz = chirp.number("sample_rate_Hz")
    ramp_s = _ADC_DELAY_S + max(samples, 1) / max(rate_hz, 1)
    waveform = Waveform(
        start_frequency_hz=start_hz,
        slope_hz_per_s=(end_hz - start_hz) / ramp_s,
        adc_start_s=_ADC_DELAY_S,
        sample_rate_hz=rate_hz,
        samples=samples,
        is_complex=False,
        **frame,
    )
    return RadarConfig(waveform, _LAYOUT, dialect=DIALECT)
