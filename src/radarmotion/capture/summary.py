"""A config in a few lines, as `inspect` and notebooks show it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from radarmotion.waveform import Waveform

if TYPE_CHECKING:
    from radarmotion.capture.recording import Recording
    from radarmotion.capture.settings import RadarConfig

Row = tuple[str, str]


def recording_rows(recording: "Recording") -> Iterator[Row]:
    config, frames, files = recording.config, recording.frames, len(recording.files)
    parts = f", in {files} parts" if files > 1 else ""
    yield "length", f"{frames:,} frame{'s' * (frames != 1)}, {recording.duration_s:.4g} s{parts}"
    if config.source:
        yield "config", f"{config.source} ({config.dialect})"
    yield from _radar_rows(config, is_layout_known=True)


def config_rows(config: "RadarConfig") -> Iterator[Row]:
    yield "dialect", config.dialect
    yield from _radar_rows(config, all(p.code != "unknown-layout" for p in config.problems))


def _frame(waveform: Waveform) -> str:
    return (
        f"{waveform.loops} loops x {waveform.slots} slots x {waveform.rx} RX x {waveform.samples} "
        f"{'complex' if waveform.is_complex else 'real'} samples"
    )


def _radar_rows(config: "RadarConfig", is_layout_known: bool) -> Iterator[Row]:
    waveform = config.waveform
    centre_ghz, bandwidth_ghz = waveform.centre_frequency_hz / 1e9, waveform.bandwidth_hz / 1e9
    yield "sweep", f"{bandwidth_ghz:.4g} GHz sampled, around {centre_ghz:.4g} GHz"
    yield "frame", _frame(waveform)
    period_ms = waveform.frame_period_s * 1e3
    yield "timing", f"a frame every {period_ms:.4g} ms, duty cycle {waveform.duty_cycle:.1%}"
    yield "range", _range(waveform)
    yield "speed", _speed(waveform)
    rate_mbit_s = 8 * config.frame_bytes / period_ms / 1e3
    yield "data", f"{config.frame_bytes:,} bytes a frame, {rate_mbit_s:.4g} Mbit/s"
    yield "layout", config.layout.describe(waveform) if is_layout_known else "unknown"
    for number, subframe in enumerate(config.subframes):
        texts = (text(subframe.waveform) for text in (_frame, _range, _speed))
        yield f"subframe {number}", "; ".join(texts)


def _range(waveform: Waveform) -> str:
    return f"up to {waveform.max_range_m:.3g} m, in steps of {waveform.range_resolution_m:.3g} m"


def _speed(waveform: Waveform) -> str:
    top, step = waveform.max_velocity_m_s, waveform.velocity_resolution_m_s
    return f"up to {top:.3g} m/s, in steps of {step:.3g} m/s"
