"""mmWave Studio's `*.mmwave.json`."""

from radarmotion.capture.dialects.fields import Table
from radarmotion.capture.dialects.ti import Chirp, Frame, Profile, Sensor, with_data_path
from radarmotion.capture.settings import NotAConfigError, RadarConfig
from radarmotion.core.errors import ConfigError


def parse_studio_json(document: Table) -> RadarConfig:
    devices = document.tables("mmWaveDevices")
    if len(devices) != 1:
        raise ConfigError(
            f"Expected one radar chip, but found {len(devices)}. Cascades are not decoded: save "
            "their samples as a raw cube, and state the waveform in a radar.toml."
        )
    radio = devices[0].table("rfConfig")
    profiles = [entry.table("rlProfileCfg_t") for entry in radio.tables("rlProfiles", [])]
    if not profiles:
        raise NotAConfigError(
            "It holds no chirp profile (rlProfiles is empty). Export it again after the radar is "
            "set up, or use the session's _LogFile.txt."
        )
    if (kind := radio.text("waveformType", "legacyFrameChirp")).lower() != "legacyframechirp":
        raise ConfigError(
            f"Waveforms of type {kind[:40]!r} are not read from Studio files, only plain frames. "
            "State the waveform in a radar.toml (see docs/formats.md)."
        )
    adc, frame = radio.table("rlAdcOutCfg_t").table("fmt"), radio.table("rlFrameCfg_t")
    chirps = [entry.table("rlChirpCfg_t") for entry in radio.tables("rlChirps")]
    sensor = Sensor(
        rx_mask=radio.table("rlChanCfg_t").whole("rxChannelEn"),
        width_code=adc.whole("b2AdcBits"),
        format_code=adc.whole("b2AdcOutFmt"),
        profiles={profile.whole("profileId"): Profile.from_table(profile) for profile in profiles},
        chirps=[Chirp.from_table(c, c.whole("profileId"), c.whole("txEnable")) for c in chirps],
    )
    timing = Frame(
        first_chirp=frame.whole("chirpStartIdx"),
        last_chirp=frame.whole("chirpEndIdx"),
        loops=frame.whole("numLoops"),
        count=frame.whole("numFrames", 0),
        period_ms=frame.number("framePeriodicity_msec"),
    )
    capture = devices[0].table("rawDataCaptureConfig")
    data_format = capture.table("rlDevDataFmtCfg_t")
    return with_data_path(
        sensor.config(timing, "mmWave Studio JSON"),
        q_first=data_format.flag("iqSwapSel"),
        interleaved=not data_format.flag("chInterleave"),
        lane_mask=capture.table("rlDevLaneEnable_t").whole("laneEn"),
        is_adc_only=capture.table("rlDevDataPathCfg_t", {}).whole("transferFmtPkt0", 1) == 1,
    )
