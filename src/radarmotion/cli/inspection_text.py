"""What `inspect` prints for a reader."""

from collections.abc import Iterator, Mapping
from typing import Any

from radarmotion.capture.config import RadarConfig
from radarmotion.cli.inspection import Findings
from radarmotion.cli.output import say, say_table

Row = tuple[str, str]


def say_findings(findings: Findings) -> None:
    if findings.config:
        rows = list(_radar_rows(findings.facts, findings.config))
    else:
        rows = list(_plain_rows(findings.facts))
    say_table((findings.kind, str(findings.path)), rows)
    count = len(findings.problems)
    say(f"\n{count} problem{'s' * (count > 1)}:" if count else "\nNo problems found.")
    for problem in findings.problems:
        say(f"- {'Results would be wrong. ' * problem.spoils_results}{problem.message}")
        say(f"  Fix: {problem.fix}")


def _radar_rows(facts: Mapping[str, Any], config: RadarConfig) -> Iterator[Row]:
    if "frames" in facts:
        parts = f", in {len(facts['files'])} parts" if len(facts["files"]) > 1 else ""
        frames = f"{facts['frames']:,} frame{'s' * (facts['frames'] != 1)}"
        yield "length", f"{frames}, {facts['duration_s']:.4g} s{parts}"
        yield "config", f"{config.source} ({config.dialect})"
        yield from _plain_rows(facts["details"])
    else:
        yield "dialect", config.dialect
    centre_ghz, bandwidth_ghz = facts["centre_frequency_hz"] / 1e9, facts["bandwidth_hz"] / 1e9
    yield "sweep", f"{bandwidth_ghz:.4g} GHz sampled, around {centre_ghz:.4g} GHz"
    yield "frame", _frame(facts)
    period_ms, duty = facts["frame_period_s"] * 1e3, facts["duty_cycle"]
    yield "timing", f"a frame every {period_ms:.4g} ms, duty cycle {duty:.1%}"
    yield "range", _range(facts)
    yield "speed", _speed(facts)
    rate_mbit_s = facts["data_rate_bit_s"] / 1e6
    yield "data", f"{config.frame_bytes:,} bytes a frame, {rate_mbit_s:.4g} Mbit/s"
    is_unknown = "frames" not in facts and any(p.code == "unknown-layout" for p in config.problems)
    yield "layout", "unknown" if is_unknown else config.layout.describe(config.waveform)
    for number, subframe in enumerate(facts.get("subframes", ())):
        yield f"subframe {number}", f"{_frame(subframe)}; {_range(subframe)}; {_speed(subframe)}"


def _frame(facts: Mapping[str, Any]) -> str:
    kind = "complex" if facts["complex"] else "real"
    return "{loops} loops x {slots} slots x {rx} RX x {samples} {0} samples".format(kind, **facts)


def _range(facts: Mapping[str, Any]) -> str:
    return "up to {max_range_m:.3g} m, in steps of {range_resolution_m:.3g} m".format(**facts)


def _speed(facts: Mapping[str, Any]) -> str:
    text = "up to {max_velocity_m_s:.3g} m/s, in steps of {velocity_resolution_m_s:.3g} m/s"
    return text.format(**facts)


def _plain_rows(facts: Mapping[str, Any]) -> Iterator[Row]:
    """A row for each fact, and for each member of one that holds tables."""
    for key, value in facts.items():
        name = key.replace("_", " ")
        if isinstance(value, dict) and any(isinstance(item, dict) for item in value.values()):
            yield from ((f"{name}: {inner}", _text(item)) for inner, item in value.items())
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield from ((name, _text(item)) for item in value)
        elif value not in (None, {}, [], ""):
            yield name, _text(value)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_text(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if value is None:
        return "unknown"
    return f"{value:.4g}" if isinstance(value, float) else "; ".join(str(value).splitlines())
