"""Telling a config file's dialect from its content, and handing it to the right parser."""

import json
import math
import re
import tomllib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from radarmotion._runtime.files import read_text
from radarmotion.capture.boards import BOARDS
from radarmotion.capture.dialects import infineon
from radarmotion.capture.dialects.dca1000 import CaptureSettings
from radarmotion.capture.dialects.fields import Table, shown
from radarmotion.capture.dialects.own import parse_toml
from radarmotion.capture.dialects.sdk import parse_cfg
from radarmotion.capture.dialects.studio_json import parse_studio_json
from radarmotion.capture.dialects.studio_log import parse_log
from radarmotion.capture.dialects.studio_xml import parse_studio_xml
from radarmotion.capture.dialects.take_json import TAKE_FORMAT, TakeNotes
from radarmotion.capture.settings import NotAConfigError, RadarConfig
from radarmotion.core.errors import ConfigError, RadarMotionError

MAX_CONFIG_BYTES = 16 << 20

Parsed = RadarConfig | TakeNotes | CaptureSettings

_TOML = re.compile(
    r"^[ \t]*(\[[ \t]*(waveform|layout|antennas)[ \t]*\]|base[ \t]*=|waveform\.)", re.I | re.M
)
_CODE_FENCE = re.compile(r"^```.*$", re.M)
_JSON_TEXT = r'("(?:[^"\\]|\\.)*+"?)'
_CFG = re.compile(r"\b(profileCfg|chirpComnCfg|channelCfg|frameCfg)\b", re.I)
_LOG = re.compile(r"API:(ProfileConfig|ChannelConfig|select_)", re.I)


def parse_file(path: Path, subframe: int = 0, may_have_base: bool = True) -> Parsed:
    text = read_text(path, NotAConfigError, MAX_CONFIG_BYTES)

    def read_base(name: str, subframe: int) -> RadarConfig:
        base = path.parent / name.replace("\\", "/")
        if not may_have_base or "\0" in name or len(name) > 250 or not base.is_file():
            raise ConfigError(f"Expected `base` to name a radar's own config, not {shown(name)}.")
        try:
            return radar_config(parse_file(base, subframe, may_have_base=False), base)
        except NotAConfigError as error:
            raise ConfigError(str(error)) from None

    try:
        parsed = parse_text(text, subframe, read_base)
    except RadarMotionError as error:
        raise type(error)(f"{path}: {error}") from None
    if isinstance(parsed, TakeNotes):
        return replace(parsed, config=replace(parsed.config, source=path))
    if isinstance(parsed, RadarConfig) and _is_from_bgt60tr13c(parsed, path):
        parsed = parsed.with_antennas(BOARDS["BGT60TR13C"])
    return replace(parsed, source=path) if isinstance(parsed, RadarConfig) else parsed


def _is_from_bgt60tr13c(config: RadarConfig, path: Path) -> bool:
    """Other Infineon chips have three receivers too, so only a recording's meta.json can tell."""
    meta, waveform = path.with_name("meta.json"), config.waveform
    fits = config.dialect == "Infineon JSON" and (waveform.rx, waveform.tx_masks) == (3, (1,))
    return (
        fits and meta.is_file() and "BGT60TR13C" in read_text(meta, ConfigError, MAX_CONFIG_BYTES)
    )


def parse_text(
    text: str, subframe: int = 0, read_base: Callable[[str, int], RadarConfig] | None = None
) -> Parsed:
    """Parse a config in any dialect. `read_base` opens the one that a TOML file builds on."""
    text = _CODE_FENCE.sub("", text.lstrip("\ufeff").replace("\xa0", " "))
    start = text.lstrip()[:1]
    if start in ("{", "/") and (strict := strict_json(text)).lstrip().startswith("{"):
        return _parse_json(strict)
    if start == "<" and "apiname_" in text.lower():
        return parse_studio_xml(text)
    if _TOML.search(text):
        return _parse_toml(text, read_base)
    if _LOG.search(text):
        return parse_log(text)
    if _CFG.search(text):
        return parse_cfg(text, subframe)
    raise _not_a_config("other text" if start else "an empty file")


def radar_config(parsed: Parsed, path: Path) -> RadarConfig:
    if isinstance(parsed, CaptureSettings):
        raise ConfigError(
            f"{path} holds the capture card's settings, but no waveform. Keep it beside the "
            "recording, and name the radar's own config."
        )
    return parsed.config if isinstance(parsed, TakeNotes) else parsed


def strict_json(text: str) -> str:
    """JSON without the comments and trailing commas that people add as they edit it."""
    if not re.search(r"/[/*]|,\s*+[}\]]", text):
        return text
    text = re.sub(_JSON_TEXT + r"|//.*|/\*(?s:.*?)(?:\*/|\Z)", r"\1", text)
    return re.sub(_JSON_TEXT + r"|,(?=\s*[}\]])", r"\1", text)


def _finite(text: str) -> float | str:
    return number if math.isfinite(number := float(text)) else text


def _parse_json(text: str) -> Parsed:
    try:
        document = Table(json.loads(text, strict=False, parse_constant=str, parse_float=_finite))
    except (ValueError, RecursionError) as error:
        keys = r"mmWaveDevices|DCA1000Config|device_config|radarmotion-take|repetition_time_s"
        kind = ConfigError if re.search(keys, text) else NotAConfigError
        raise kind(f"The JSON is damaged ({error}). Correct it, or save it again.") from None
    if document.get("format", "") == TAKE_FORMAT:
        return TakeNotes.from_json(document)
    if "mmWaveDevices" in document:
        return parse_studio_json(document)
    # Studio's .setup.json has a table of the same name, with other keys.
    if "DCA1000Config" in document and "captureHardware" not in document:
        return CaptureSettings.from_json(document)
    if "device_config" in document:
        return infineon.parse_single_shape(document)
    if "sequence" in document and "repetition_time_s" in text.lower():
        return infineon.parse_sequence(document)
    raise _not_a_config("JSON with other keys")


def _parse_toml(text: str, read_base: Callable[[str, int], RadarConfig] | None) -> RadarConfig:
    try:
        document = Table(tomllib.loads("\n".join(text.splitlines())))
    except (ValueError, RecursionError) as error:
        raise ConfigError(
            f"The TOML is damaged ({error}). Numbers take a decimal point, text takes straight "
            "quotes, and paths take / or single quotes."
        ) from None
    subframe = document.whole("subframe", 0)
    base = read_base(document.text("base"), subframe) if read_base and "base" in document else None
    if subframe and not (base and base.subframes):
        raise ConfigError("`subframe` needs a `base` that has subframes. Remove it.")
    return parse_toml(document, base)


def _not_a_config(found: str) -> NotAConfigError:
    return NotAConfigError(
        f"Expected a radar config, but found {found}. Use an SDK .cfg; a Studio .mmwave.json, .xml "
        "or _LogFile.txt; an Infineon config.json; or a radar.toml (see docs/formats.md)."
    )
