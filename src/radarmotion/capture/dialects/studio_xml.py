"""mmWave Studio's saved `.xml`, which keeps only the profile and the chirp last shown."""

from xml.etree import ElementTree

from radarmotion.capture.dialects.fields import Table
from radarmotion.capture.dialects.ti import (
    TEST_SOURCE,
    Chirp,
    Frame,
    Profile,
    Sensor,
    with_data_path,
)
from radarmotion.capture.settings import RadarConfig
from radarmotion.core.errors import ConfigError, Problem


def parse_studio_xml(text: str) -> RadarConfig:
    document = _sections(text)
    adc, settings = document.table("apiname_adc_cfg"), document.table("apiname_frame_cfg")
    frame = Frame(
        first_chirp=settings.whole("fchirpStartIdx"),
        last_chirp=settings.whole("fchirpEndIdx"),
        loops=settings.whole("loopCount"),
        count=settings.whole("frameCount", 0),
        period_ms=settings.number("periodicity"),
    )
    chirp = document.table("apiname_chirp_cfg")
    shown = Chirp.from_table(chirp, 0, _mask(chirp, "tx{}Enable", range(1, 4)))
    unknown = Chirp(first=frame.first_chirp, last=frame.last_chirp, profile=0, tx_mask=0)
    sensor = Sensor(
        rx_mask=_mask(document.table("apiname_channel_cfg"), "rx{}En", range(4)),
        width_code=adc.whole("bitsVal"),
        format_code=adc.whole("formatVal"),
        profiles={0: Profile.from_table(document.table("apiname_profile_cfg"))},
        chirps=[unknown, shown],
    )
    lane_mask = _mask(document.table("apiname_lvdslane_cfg"), "lane{}En", range(1, 5))
    config = with_data_path(
        sensor.config(frame, "mmWave Studio XML"),
        q_first=adc.flag("IQSwap", False),
        interleaved=lane_mask != 0b11,
        lane_mask=lane_mask,
        is_adc_only=document.table("apiname_datapath_cfg", {}).whole("dataCfgFmt0", 0) == 0,
    )
    if settings.flag("testSourceEn", False):
        config = config.with_problems(TEST_SOURCE)
    if shown.first <= frame.first_chirp and frame.last_chirp <= shown.last:
        return config
    problem = Problem(
        "unknown-transmitters",
        "The XML does not describe every chirp of the frame. The others are taken to share its "
        "profile, and their transmitters are unknown (mask 0).",
        "The session's _LogFile.txt or .mmwave.json describes them all.",
    )
    return config.with_problems(problem)


def _sections(text: str) -> Table:
    if "<!ENTITY" in text:
        raise ConfigError("It defines XML entities, which Studio never does. Save it from Studio.")
    try:
        root = ElementTree.fromstring(text.strip())
    except (ElementTree.ParseError, ValueError) as error:
        raise ConfigError(f"The XML is damaged ({error}). Save it again from Studio.") from None
    return Table(
        {
            section.tag.rpartition("}")[2]: {
                param.get("name", ""): param.get("value") for param in section
            }
            for section in root
        }
    )


def _mask(table: Table, key: str, numbers: range) -> int:
    return sum(table.flag(key.format(number)) << bit for bit, number in enumerate(numbers))
