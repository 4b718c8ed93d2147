"""The facts about a config or a recording, as plain values."""

from dataclasses import asdict
from typing import Any

from radarmotion.capture.config import RadarConfig, read_notes
from radarmotion.capture.recording import Recording
from radarmotion.waveform import Waveform

_WAVEFORM_FACTS = (
    *("rx", "slots", "loops", "samples", "frame_period_s", "loop_period_s", "duty_cycle"),
    *("centre_frequency_hz", "bandwidth_hz", "range_resolution_m", "max_range_m"),
    *("velocity_resolution_m_s", "max_velocity_m_s", "frame_bytes"),
)


def describe_config(config: RadarConfig) -> dict[str, Any]:
    facts = {
        "config": str(config.source) if config.source else None,
        "dialect": config.dialect,
        **_describe_waveform(config.waveform),
        "data_rate_bit_s": config.data_rate_bit_s,
        "layout": asdict(config.layout),
    }
    if config.subframes:
        facts["subframes"] = [
            _describe_waveform(subframe.waveform) | {"subframe_period_s": subframe.period_s}
            for subframe in config.subframes
        ]
    return facts


def describe_recording(recording: Recording) -> dict[str, Any]:
    is_take = recording.path and recording.config.dialect == "radarmotion take"
    notes = read_notes(recording.path) if recording.path and is_take else None
    return {
        **describe_config(recording.config),
        "frames": recording.frames,
        "duration_s": recording.duration_s,
        "files": [str(path) for path in recording.files],
        "details": notes.details if notes else {},
    }


def _describe_waveform(waveform: Waveform) -> dict[str, Any]:
    return {
        **{name: getattr(waveform, name) for name in _WAVEFORM_FACTS},
        "complex": waveform.is_complex,
        "tx_masks": list(waveform.tx_masks),
        "angles": list(waveform.angles),
    }
