"""The console of an emulated board, which refuses, or halts at, all that the real one does."""

import logging
from collections.abc import Callable
from urllib.parse import unquote

from radarmotion.capture.config import RadarConfig
from radarmotion.capture.dialects.sdk import parse_cfg
from radarmotion.capture.dialects.sdk_commands import Commands
from radarmotion.checks.serial_link import SerialLink
from radarmotion.core.errors import ConfigError
from radarmotion.devices.ti.board import CUE_COMMAND, TAKES_CUES
from radarmotion.devices.ti.console import read_commands
from radarmotion.devices.ti.emulated_console import INCOMPLETE, INVALID, EmulatedConsole

logger = logging.getLogger(__name__)

_NEEDED_BY_THE_DEMO = {
    **{"dfeDataOutputMode": 1, "channelCfg": 3, "adcCfg": 2, "profileCfg": 14, "chirpCfg": 8},
    **{"frameCfg": 7, "adcbufCfg": 5, "guiMonitor": 7, "cfarCfg": 9, "cfarFovCfg": 4},
    **{"aoaFovCfg": 5, "multiObjBeamForming": 3, "calibDcRangeSig": 5, "clutterRemoval": 2},
    **{"extendedMaxVelocity": 2, "lvdsStreamCfg": 4, "analogMonitor": 2},
    **{"compRangeBiasAndRxChanPhase": 25, "measureRangeBiasAndRxChanPhase": 3},
}
"""SDK 3's commands, each with its number of values."""
_OPTIONAL = {"lowPower": 2, "CQRxSatMonitor": 5, "CQSigImgMonitor": 3, "calibData": 3}
_OPTIONAL |= {"flushCfg": 0, "configDataPort": 2}
_ONCE_AFTER_BOOT = ("channelCfg", "adcCfg", "lowPower")
_AFTER_THE_MODE = ("profileCfg", "chirpCfg", "frameCfg")


class EmulatedFirmware(EmulatedConsole):
    """SDK 3's demo. Any other firmware knows the commands of `config`, and needs them all.

    `follow` takes the prompts of a study, as `Emulation._follow` does.
    """

    def __init__(
        self, host: str, port: int, config: RadarConfig, follow: Callable[[str, float], str] | None
    ) -> None:
        own = {name: len(rest) for name, *rest in map(str.split, read_commands(config)[1:-1])}
        self._needed = {name: count for name, count in own.items() if name not in _OPTIONAL}
        self._is_demo = self._needed.keys() <= {*_NEEDED_BY_THE_DEMO, "bpmCfg"}
        if self._is_demo:
            # Only the demos that find Doppler on the DSP have it.
            self._needed = _NEEDED_BY_THE_DEMO | ({"bpmCfg": 4} if "bpmCfg" in own else {})
        super().__init__(host, port, "chirpComnCfg" in own)
        extras = {"baudRate": 1} if self._is_low_power else _OPTIONAL
        self._counts, self._follow = extras | own | self._needed, follow
        self._pending: list[str] = []
        self._opened_with: list[str] | None = None
        self.link: SerialLink
        self.frame_period_s: float
        """Those of the config that it was last started with."""

    def reset(self) -> None:
        super().reset()
        self._pending, self._opened_with = [], None

    def halt(self, cause: str, where: str = "Exception: mss_main.c") -> str:
        """Fail an assertion, and return what the firmware prints of it."""
        logger.warning("The firmware has halted, as %s. Start the emulator again.", cause)
        self.is_started, self.is_deaf = False, True
        return f"{where}, line 1.\n"

    def _obey(self, line: str) -> str:
        name, *values = line.split() or [""]
        if name == "version":
            return f"Platform : emulated\n{TAKES_CUES if self._follow else ''}\nDone\n"
        if name == CUE_COMMAND and self._follow and len(values) == 2 and values[0].isdecimal():
            refusal = self._follow(unquote(values[1]), int(values[0][:12]) / 1000)
            return f"Error: {refusal}\n" if refusal else "Done\n"
        if name in ("", "sensorStop", "sensorStart") or name.startswith("%"):
            return super()._obey(line)
        if name not in self._counts:
            return f"'{name}' is not recognized as a CLI command\n"
        if len(values) != self._counts[name]:
            return INVALID
        has_mode = any(each.startswith("dfeDataOutputMode") for each in self._settings)
        if self._is_demo and name in _AFTER_THE_MODE and not has_mode:
            return "Error: Configuration is valid only if the DFE Output Mode is Frame\nError -1\n"
        self._pending += [] if name == "configDataPort" else [name]
        return super()._obey(line)

    def _refuse_start(self, is_restart: bool) -> str:
        if is_restart and self._opened_with is not None:
            return INCOMPLETE if self._pending else ""
        # Range and Doppler each have a line of their own.
        is_halved = self._is_demo and min(map(self._pending.count, ("cfarCfg", "cfarFovCfg"))) < 2
        if is_halved or not self._needed.keys() <= set(self._pending):
            return INCOMPLETE
        text = "\n".join(self._settings)
        try:
            config, commands = parse_cfg(text), Commands(text)
            link = SerialLink.of(commands, config.waveform)
        except ConfigError as failure:
            return f"Error: mmWave Config failed. {failure}\nError -1\n"
        opening = [" ".join(commands.all(n)[-1].fields) for n in _ONCE_AFTER_BOOT if n in commands]
        if self._opened_with not in (None, opening) and not self._is_low_power:
            return self.halt(f"one of {', '.join(_ONCE_AFTER_BOOT)} changed without a reset")
        for problem in config.problems:
            if problem.code == "demo-limit":
                return self.halt(problem.message.rstrip("."))
        self._pending, self._opened_with = [], opening
        self.link, self.frame_period_s = link, config.waveform.frame_period_s
        # It then sleeps between frames, and hears nothing.
        self.is_deaf = any(each.fields == ("1",) for each in commands.all("lowPowerCfg")[-1:])
        return ""
