"""The radar's serial console: TI's demo firmware takes a .cfg one line at a time."""

import logging
import re
from collections.abc import Sequence

import serial
from serial.tools.list_ports import comports

from radarmotion._runtime.files import read_text
from radarmotion.capture.config import RadarConfig
from radarmotion.capture.dialects.sdk_commands import CfgCommand, Commands
from radarmotion.core.errors import ConfigError, DeviceError

logger = logging.getLogger(__name__)

BAUD_RATE = 115200
READ_S = 0.1
REPLY_S = 10.0
"""`sensorStart` calibrates first, and a radar that was reset has to boot."""

_MAX_REPLY_BYTES = 1 << 14
_PROMPT = b":/>"
_VERDICT = re.compile(rb"(\bDone\b|\bError\b|not recognized|\bIgnored\b).*:/>", re.DOTALL)
# We choose when to start and stop, and keep the console at one speed. A pasted log has "Done".
_NOT_SENT = {"sensorstop", "sensorstart", "baudrate", "done"}


def read_commands(config: RadarConfig) -> list[str]:
    """The lines of the config's SDK .cfg to send, from `sensorStop` to `sensorStart`."""
    path = config.source
    if path is None or path.suffix.lower() != ".cfg":
        raise ConfigError(
            f"`serial=` needs an SDK .cfg file to send, but the config is {config.name}. "
            "Pass a .cfg, or leave `serial=` out and start the radar by other means."
        )
    for problem in config.problems:
        if problem.code == "streaming-off":
            raise ConfigError(f"{config.name}: {problem}")
    text = read_text(path, ConfigError)
    commands = Commands(text)
    names = {name.lower() for name in re.findall(r"[A-Za-z]\w*", text)} - _NOT_SENT
    settings = sorted((each for name in names for each in commands.all(name)), key=lambda c: c.line)
    lines = list(map(_as_typed, settings))
    # Low-power parts start with several arguments, and need one to stop.
    if starts := [each for each in commands.all("sensorStart") if len(each.fields) > 1]:
        return ["sensorStop 0", *lines, _as_typed(starts[-1])]
    return ["sensorStop", *lines, "sensorStart"]


def _as_typed(command: CfgCommand) -> str:
    """The firmware would read 60,25 as 60, and so run another waveform than we decode."""
    fields = (field.replace(",", ".").replace("\u2212", "-") for field in command.fields)
    return " ".join([command.name, *fields])


class Console:
    """A serial port such as COM4 or /dev/ttyACM0, or the emulator's socket://HOST:PORT."""

    def __init__(self, port: str, commands: Sequence[str]) -> None:
        self.name, self._commands = port, commands
        try:
            self._port = serial.serial_for_url(
                port, BAUD_RATE, timeout=READ_S, write_timeout=REPLY_S, exclusive=True
            )
        except (OSError, ValueError) as failure:
            found = ", ".join(sorted(each.device for each in comports())) or "none"
            raise DeviceError(
                f"Cannot open the serial port {port}: {failure}. Ports found: {found}. Close any "
                "program that holds it; on Linux, join the group `dialout`."
            ) from None

    def close(self) -> None:
        self._port.close()

    def start(self) -> None:
        """Configure the radar and start it."""
        self._await_prompt()
        for command in self._commands:
            self._send(command, REPLY_S)

    def stop(self) -> None:
        """Stop the radar, if it still answers."""
        try:
            self._send(self._commands[0], REPLY_S / 5)
        except DeviceError:
            logger.warning("The radar did not confirm that it stopped. Press its reset button.")

    def _await_prompt(self) -> None:
        knock_s = 5 * READ_S
        for _ in range(max(1, round(REPLY_S / knock_s))):
            if _PROMPT in self._talk("", re.compile(_PROMPT), knock_s):
                return
        raise DeviceError(
            f"Nothing answers on {self.name}. Choose the board's command port (the first of its "
            "two), flash TI's mmWave demo, and set the board's switches to functional mode."
        )

    def _send(self, command: str, timeout_s: float) -> None:
        answer = self._talk(command, _VERDICT, timeout_s)
        if not _VERDICT.search(answer):
            raise DeviceError(
                f"The radar on {self.name} did not answer `{command}` within {timeout_s:g} s. "
                "Press its reset button, and check that the config suits the board."
            )
        text = re.sub(r"\S*:/>", "", answer.decode("ascii", "replace")).replace(command, "", 1)
        text = " ".join(text.split())
        if "not recognized" in text:
            raise DeviceError(
                f"The radar's firmware does not know `{command.split()[0]}`. Remove that line, "
                "or flash the demo of the SDK that the config was written for."
            )
        if re.search(r"\bError\b", text):
            raise DeviceError(
                f"The radar refused `{command}`: {text}. Check that the config suits the board "
                "and its band, with `radarmotion inspect CONFIG`."
            )

    def _talk(self, line: str, ending: re.Pattern[bytes], timeout_s: float) -> bytes:
        answer, silent_s = b"", 0.0
        try:
            self._port.reset_input_buffer()
            self._port.write(line.encode("ascii", "replace") + b"\n")
            # Only waits are counted, so a pause of this process is not blamed on the radar.
            while silent_s < timeout_s and len(answer) < _MAX_REPLY_BYTES:
                piece = self._port.read_until(_PROMPT, _MAX_REPLY_BYTES)
                answer += piece
                if ending.search(answer):
                    break
                silent_s += 0.0 if piece.endswith(_PROMPT) else READ_S
        except OSError as failure:
            raise DeviceError(
                f"Lost the serial port {self.name}: {failure}. Check the cable."
            ) from None
        return answer
