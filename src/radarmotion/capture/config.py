"""Reading a radar config, and finding the one that belongs to a recording."""

import logging
import math
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from radarmotion._runtime.files import PathLike, until_changed
from radarmotion.capture.config_files import Parsed, parse_file, radar_config
from radarmotion.capture.dialects.dca1000 import CaptureSettings
from radarmotion.capture.dialects.take_json import TakeNotes, notes_path
from radarmotion.capture.settings import NotAConfigError, RadarConfig
from radarmotion.capture.shipped import or_shipped
from radarmotion.core.errors import ConfigError, Problem
from radarmotion.waveform import Waveform

__all__ = ["ConfigLike", "RadarConfig", "config_for", "read_config", "read_notes"]

log = logging.getLogger(__name__)

ConfigLike = PathLike | RadarConfig | Waveform | None

ENDINGS = (".toml", "_logfile.txt", ".mmwave.json", ".cfg", ".config.json", ".json", ".xml")
"""Where configs agree, the earlier kind is taken, as it says more."""

_MUST_BE_EQUAL = {
    "waveform": ("rx", "slots", "loops", "samples", "is_complex"),
    "layout": (
        *("lanes", "q_first", "bits", "chirps_per_block", "reordered", "offset_binary"),
        *("unsigned", "axes", "interleaved", "leading_bytes", "trailing_bytes", "variable"),
    ),
}


def read_config(path: PathLike) -> RadarConfig:
    """Read a config in any dialect."""
    path = or_shipped(Path(path))
    return radar_config(parse_file(path), path)


def read_notes(recording_path: PathLike) -> TakeNotes | None:
    """The config, lost bytes and details (person, aspect, ...) saved with a take of ours."""
    path = notes_path(Path(recording_path))
    parsed = _parse_if_config(path) if path.is_file() else None
    return parsed if isinstance(parsed, TakeNotes) else None


def config_for(
    recording: Path, given: ConfigLike = None, notes: TakeNotes | None = None, quietly: bool = False
) -> RadarConfig:
    """The config that was given, or else found, with what the capture JSON adds to it.

    What is found is our own JSON (`notes`, if already read), a config with the recording's stem,
    or the only one in its folder.
    """
    if isinstance(given, RadarConfig):
        return given
    if isinstance(given, Waveform):
        return replace(RadarConfig.for_waveform(given), ignored=frozenset())  # A guessed layout.
    if given is None and (notes := notes or read_notes(recording)):
        return (_corrections([notes.config], recording) or [notes.config])[0]
    given = None if given is None else or_shipped(Path(given))
    parsed = None if given is None else parse_file(given)
    if parsed is None or isinstance(parsed, CaptureSettings):
        config = _search(recording)
        log.log(logging.DEBUG if quietly else logging.INFO, "Using the config %s.", config.source)
    else:
        config = parsed.config if isinstance(parsed, TakeNotes) else parsed
    if not config.takes_capture_json:
        return config
    capture = parsed if isinstance(parsed, CaptureSettings) else _capture_settings(recording)
    return capture.applied_to(config) if capture else config


def beside_saved(config: RadarConfig, saved: RadarConfig) -> tuple[RadarConfig, list[Problem]]:
    """`config`, judged by a take's JSON: a wrong slope or timing leaves no trace in the samples."""
    difference = _difference(saved, config)
    if difference is None:
        config = _placed_as(config, saved)
        return replace(config, ignored=config.ignored | saved.ignored), []
    if config.base and config.waveform.frame_bytes == saved.waveform.frame_bytes:
        return _placed_as(config, saved), []  # A TOML file that was written to correct it.
    problem = Problem(
        "other-config",
        f"The take's own {saved.name} and {config.name} disagree on {difference}.",
        "Leave out `config=` to use the take's own. If that is wrong, pass a radar.toml that "
        f"corrects it (see docs/formats.md), or delete {saved.name}.",
        spoils_results=True,
    )
    return config, [problem]


def _placed_as(config: RadarConfig, saved: RadarConfig) -> RadarConfig:
    """`config`, with what only the take's JSON knows about its antennas."""
    own, kept = config.waveform.antennas, saved.waveform.antennas
    is_alike = (config.waveform.tx_masks, config.waveform.rx) == (
        saved.waveform.tx_masks,
        saved.waveform.rx,
    )
    if not (kept and is_alike) or (own and own.height_m is not None):
        return config
    tilt_deg = (own and own.tilt_deg) or kept.tilt_deg
    return config.with_antennas(replace(own or kept, height_m=kept.height_m, tilt_deg=tilt_deg))


def stems(recording: Path) -> list[str]:
    """The recording's stem in lower case, and then without what capture tools add to it."""
    stem = recording.stem.lower()
    return list(dict.fromkeys([stem, re.sub(r"(_raw|_hdr_0adc)(_\d+)?$|_0$", "", stem)]))


def _search(recording: Path) -> RadarConfig:
    for paths in _candidates(recording, ENDINGS):
        configs = [
            found for found in map(_parse_if_config, paths) if isinstance(found, RadarConfig)
        ]
        if configs := _corrections(configs, recording) or configs:
            for other in configs[1:]:
                if difference := _difference(configs[0], other):
                    raise ConfigError(
                        f"{configs[0].name} and {other.name}, beside {recording}, disagree on "
                        f"{difference}. Name the right one with `config=`."
                    )
            return configs[0]
    raise ConfigError(
        f"Found no radar config beside {recording}. Put its .cfg, _LogFile.txt, .mmwave.json, .xml "
        "or radar.toml there, or name one with `config=`."
    )


def _corrections(configs: list[RadarConfig], recording: Path) -> list[RadarConfig]:
    """TOML files, which are written to correct a radar's own config, and so win over it."""
    sources = {config.source for config in configs}
    own = [config for config in configs if config.name.lower().endswith(".toml")]
    if own or not sources:
        return own
    path = recording.with_name("radar.toml")
    found = _parse_if_config(path) if path.is_file() else None
    return [found] if isinstance(found, RadarConfig) and found.base in sources else []


def _capture_settings(recording: Path) -> CaptureSettings | None:
    for paths in _candidates(recording, (".config.json", ".json")):
        found = {
            path: parsed
            for path in paths
            if not path.name.lower().endswith(".mmwave.json")
            and isinstance(parsed := _parse_if_config(path), CaptureSettings)
        }
        named = {p: s for p, s in found.items() if s.file_prefix.lower() in stems(recording)}
        if found := named or found:
            if len(set(found.values())) > 1:
                raise ConfigError(
                    f"The capture settings beside {recording} disagree: "
                    f"{', '.join(path.name for path in found)}. Keep only the one that was used."
                )
            return next(iter(found.values()))
    return None


def _candidates(recording: Path, endings: tuple[str, ...]) -> Iterable[list[Path]]:
    """The files that may be configs: those with the recording's stem, then all in its folder."""
    by_name, shared = _config_files(recording.parent)
    for stem in stems(recording):
        yield [path for ending in endings for path in by_name.get(stem + ending, ())]
    yield [path for path in shared if path.name.lower().endswith(endings)]


@until_changed
def _config_files(folder: Path) -> tuple[dict[str, list[Path]], list[Path]]:
    """A folder's possible configs by lower-case name, and in rank those that are no take's JSON."""
    names = sorted(name for name in os.listdir(folder) if name[0] != ".")  # noqa: PTH208
    notes = {name.removesuffix(".bin") + ".json" for name in names if name.endswith(".bin")}
    ranked = dict.fromkeys(n for ending in ENDINGS for n in names if n.lower().endswith(ending))
    by_name: dict[str, list[Path]] = {}
    for name in ranked:
        by_name.setdefault(name.lower(), []).append(folder / name)
    return by_name, [folder / name for name in ranked if name not in notes]


def _parse_if_config(path: Path) -> Parsed | None:
    try:
        return parse_file(path)
    except NotAConfigError:
        return None


def _difference(first: RadarConfig, second: RadarConfig) -> str | None:
    """The first thing that two configs disagree on. Chips round frequencies and times."""
    for part, names in _MUST_BE_EQUAL.items():
        for name in names:
            a, b = (getattr(getattr(config, part), name) for config in (first, second))
            if a != b:
                return f"{name} ({a} and {b})"
    for name in ("range_resolution_m", "max_velocity_m_s", "frame_period_s"):
        a, b = getattr(first.waveform, name), getattr(second.waveform, name)
        if not math.isclose(a, b, rel_tol=0.005):
            return f"{name} ({a:.4g} and {b:.4g})"
    return None
