"""mmWave Studio's `*_LogFile.txt`: every call of a session, in the chip's own units."""

import re
from collections.abc import Iterator
from contextlib import suppress

from radarmotion.capture.dialects.sdk_commands import CfgCommand
from radarmotion.capture.dialects.ti import (
    TEST_SOURCE,
    Chirp,
    Frame,
    Profile,
    Sensor,
    Units,
    with_data_path,
)
from radarmotion.capture.settings import MAX_SLOTS, RadarConfig
from radarmotion.core.errors import ConfigError, Problem

_FIELDS = {
    "channelconfig": 2,
    "adcoutconfig": 2,
    "datafmtconfig": 5,
    "datapathconfig": 2,
    "laneconfig": 1,
    "profileconfig": 14,
    "chirpconfig": 8,
    "frameconfig": 5,
    "advancedframeconfig": 1,
    "select_chip_version": 1,
    "enabletestsource": 1,
    "sensorstart": 0,
}
_MAX_RUNS_COMPARED = 64
_TOP_OF_BAND_GHZ = 81.5


def parse_log(text: str) -> RadarConfig:
    """The last waveform of the session."""
    session = _Session()
    calls = list(_calls(text))
    starts = {index for index, call in enumerate(calls) if call.name == "sensorstart"}
    # A start that directly follows another has no new settings.
    runs = sorted(index for index in starts if index - 1 not in starts)[-_MAX_RUNS_COMPARED:]
    earlier = set()
    for index, call in enumerate(calls):
        session.apply(call)
        if index in runs:
            with suppress(ConfigError):  # The radar would not have started either.
                earlier.add(session.config().waveform)
    config = session.config()
    if others := earlier - {config.waveform}:
        problem = Problem(
            "several-waveforms",
            f"The log holds {len(others) + 1} waveforms, and the last was taken.",
            "If the recording was made with an earlier one, pass a copy of the log cut after it.",
        )
        return config.with_problems(problem)
    return config


def _calls(text: str) -> Iterator[CfgCommand]:
    """The calls that succeeded, without their status. Two can share a line."""
    for number, line in enumerate(text.splitlines(), 1):
        for entry in re.split(r"API:", line, flags=re.IGNORECASE)[1:]:
            name, *values = (value.strip() for value in entry.split(","))
            # After the last comma comes nothing, or the next entry's time.
            if values and (not values[-1] or ":" in values[-1]):
                values.pop()
            name = name.lower()
            if name in _FIELDS and len(values) > _FIELDS[name] and values[-1] == "0":
                yield CfgCommand(name, number, tuple(values[:-1]))


class _Session:
    def __init__(self) -> None:
        self._last: dict[str, CfgCommand] = {}
        self._profiles: dict[int, CfgCommand] = {}
        self._chirps: dict[tuple[str, ...], CfgCommand] = {}

    def apply(self, call: CfgCommand) -> None:
        self._last[call.name] = call
        if call.name == "profileconfig":
            self._profiles[call.whole(0) % 16] = call
        elif call.name == "chirpconfig":
            self._chirps.pop(call.fields[:2], None)
            self._chirps[call.fields[:2]] = call
        elif call.name == "frameconfig":
            self._last.pop("advancedframeconfig", None)

    def config(self) -> RadarConfig:
        advanced = self._last.get("advancedframeconfig")
        if advanced and advanced.whole(0) > 1:
            raise ConfigError(
                "The log ends with an advanced frame of several subframes, which is read only "
                "from an SDK .cfg. State the waveform in a radar.toml (see docs/formats.md)."
            )
        units, chirps = self._units(), [*self._chirps.values()][-MAX_SLOTS:]
        adc, line = self._call("AdcOutConfig"), self._call("FrameConfig")
        sensor = Sensor(
            rx_mask=self._call("ChannelConfig").whole(1),
            width_code=adc.whole(0),
            format_code=adc.whole(1),
            profiles={n: Profile.from_command(call, units) for n, call in self._profiles.items()},
            chirps=[Chirp.from_command(call, units) for call in chirps],
        )
        frame = Frame(
            first_chirp=line.whole(0),
            last_chirp=line.whole(1),
            count=line.whole(2),
            loops=line.whole(3),
            period_ms=line.number(4) * 5 / 1e6,
        )
        data_format = self._call("DataFmtConfig")
        lanes, path = self._last.get("laneconfig"), self._last.get("datapathconfig")
        config = with_data_path(
            sensor.config(frame, "mmWave Studio log"),
            q_first=data_format.whole(3) != 0,
            interleaved=data_format.whole(4) == 0,
            lane_mask=lanes.whole(0) if lanes else None,
            is_adc_only=path is None or path.whole(1) & 0x3F == 1,
        )
        test_source = self._last.get("enabletestsource")
        return config.with_problems(TEST_SOURCE) if test_source and test_source.whole(0) else config

    def _call(self, name: str) -> CfgCommand:
        if name.lower() not in self._last:
            raise ConfigError(
                f"The log has no {name} call that succeeded. Use the log of the session in which "
                "the radar was set up, or its .mmwave.json."
            )
        return self._last[name.lower()]

    def _units(self) -> Units:
        """Codes count smaller steps on 60 GHz parts, which the log does not always name."""
        chip = self._last.get("select_chip_version")
        as_77_ghz = Profile.from_command(self._call("ProfileConfig"), _chip_units(3.6))
        top_ghz = as_77_ghz.start_ghz + as_77_ghz.slope_mhz_per_us * as_77_ghz.ramp_end_us / 1e3
        is_60_ghz = top_ghz > _TOP_OF_BAND_GHZ or (chip and re.search(r"6\d43", chip.fields[0]))
        return _chip_units(2.7 if is_60_ghz else 3.6)


def _chip_units(scale_ghz: float) -> Units:
    step_ghz = scale_ghz / 2**26
    return Units(step_ghz, step_ghz * 900e3, step_ghz * 1e3, step_ghz * 900e6, ticks_per_us=100)
