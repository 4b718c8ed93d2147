"""The JSON file beside a take that we wrote."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from radarmotion._runtime.files import require_known_version
from radarmotion.capture.byte_ranges import ByteRange, merge
from radarmotion.capture.dialects.fields import Table, to_whole
from radarmotion.capture.dialects.own import (
    antenna_values,
    parse_antennas,
    parse_ignored,
    parse_layout,
    parse_waveform,
    waveform_values,
)
from radarmotion.capture.layout import Layout
from radarmotion.capture.settings import RadarConfig
from radarmotion.core.errors import ConfigError, RecordingError

TAKE_FORMAT = "radarmotion-take"
VERSION = 1


def notes_path(take: Path) -> Path:
    return take.with_suffix(".json")


@dataclass(frozen=True)
class TakeNotes:
    config: RadarConfig
    """Its `planned_frames` are those written, or None if the writer was killed."""
    lost_bytes: list[ByteRange]
    details: dict[str, Any]

    def to_json(self) -> dict[str, Any]:
        antennas = self.config.waveform.antennas
        return {
            "format": TAKE_FORMAT,
            "version": VERSION,
            "waveform": waveform_values(self.config.waveform),
            **({"antennas": antenna_values(antennas)} if antennas else {}),
            "layout": asdict(self.config.layout),
            "ignore": sorted(self.config.ignored),
            "frames": self.config.planned_frames,
            "lost_bytes": self.lost_bytes,
            "details": self.details,
        }

    @classmethod
    def from_json(cls, document: Table) -> Self:
        # No ConfigError, which `config=` would get past: the samples may be stored differently too.
        require_known_version(document.whole("version"), VERSION, "The take", RecordingError)
        config = RadarConfig(
            parse_waveform(document.table("waveform")),
            parse_layout(document.table("layout"), Layout()),
            dialect="radarmotion take",
            planned_frames=document.whole("frames") if document.get("frames", None) else None,
            ignored=parse_ignored(document),
        )
        if "antennas" in document:
            config = config.with_antennas(parse_antennas(document.table("antennas"), config))
        lost = document.items("lost_bytes", [])
        if not all(isinstance(pair, list) and len(pair) == 2 for pair in lost):
            raise ConfigError("Expected lost_bytes to hold pairs of a start and a stop.")
        ranges = merge((to_whole(a, "lost_bytes"), to_whole(b, "lost_bytes")) for a, b in lost)
        return cls(config, ranges, dict(document.table("details", {}).values))
