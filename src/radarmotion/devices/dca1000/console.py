"""The radar's serial console: TI's demo firmware takes a .cfg one line at a time."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress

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
_MAX_LINE_BYTES = 200
_MAX_COMPLAINTS = 20
_REPLY_END = re.compile(
    rb"(\bDone\b|\bError\b|not recognized|\bIgnored\b).*:/>|Exception[ -~]*[\r\n]", re.DOTALL
)
"""A failed assertion halts the firmware, so no prompt follows it."""
_COMPLAINT = re.compile(r"Exception|\bError\b|\b[Aa]ssert")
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
    if "chirpComnCfg" not in commands:
        return ["sensorStop", *lines, "sensorStart"]
    # The low-power SDK refuses any other number of arguments.
    starts = [_as_typed(each) for each in commands.all("sensorStart") if len(each.fields) == 4]
    return ["sensorStop 0", *lines, starts[-1] if starts else "sensorStart 0 0 0 0"]


def _as_typed(command: CfgCommand) -> str:
    """The firmware would read 60,25 as 60, and so run another waveform than we decode."""
    fields = (field.replace(",", ".").replace("\u2212", "-") for field in command.fields)
    return " ".join([command.name, *fields])


def _lines(output: bytes) -> list[str]:
    """Its text without prompts. On a board with one port, binary data lies in between."""
    runs = re.findall(rb"[ -~]+", re.sub(rb"\w{0,20}:/>", b"\n", output))
    return [text for run in runs if (text := run.decode().strip())]


def complaints_in(output: bytes) -> list[str]:
    """The lines in which the firmware reports a failure."""
    found = filter(None, map(_COMPLAINT.search, _lines(output)))
    lines = (each.string[max(0, each.start() - 40) :][:_MAX_LINE_BYTES] for each in found)
    return list(dict.fromkeys(lines))


def describe_failure(complaints: Sequence[str]) -> str:
    return (
        f'Its firmware says: "{" ".join(complaints[:3])}" Check the config with `radarmotion '
        "inspect CONFIG`. If the chip cannot keep up, lengthen the frame or use fewer chirps."
    )


def check_reply(command: str, reply: bytes) -> None:
    """Raise a `DeviceError`, in the firmware's own words, unless it has obeyed."""
    lines = [line for line in _lines(reply) if line != command]
    complaints, text = complaints_in(reply), " ".join(lines)
    if "Exception" in text:
        raise DeviceError(f"The radar failed by `{command}`. {describe_failure(complaints)}")
    if "not recognized" in text:
        raise DeviceError(
            f"The radar's firmware does not know `{command.split()[0]}`. Remove that line, "
            "or flash the demo of the SDK that the config was written for."
        )
    if complaints:
        raise DeviceError(
            f"The radar refused `{command}`: {' '.join(complaints[:3])}. Check that the config "
            "suits the board and its band, with `radarmotion inspect CONFIG`."
        )
    if re.search(r"Ignored.{0,60}started", text):
        raise DeviceError(
            f"The radar ignored `{command}`, since it has not stopped. Press its reset button."
        )
    if not _REPLY_END.search(reply):
        said = f' It said: "{text[-_MAX_LINE_BYTES:]}"' if text else ""
        raise DeviceError(
            f"The radar did not finish `{command}`.{said} Press its reset button, and check that "
            "the config suits the board."
        )


class Console:
    """A serial port such as COM4 or /dev/ttyACM0, or the emulator's socket://HOST:PORT."""

    def __init__(self, port: str, commands: Sequence[str]) -> None:
        self.name, self._commands, self._unread = port, commands, b""
        self.complaints: list[str] = []
        """What the firmware has reported since it was started."""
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

    def configure(self) -> None:
        """Stop the radar, and send it every setting."""
        self._await_prompt()
        for command in self._commands[:-1]:
            self._send(command, REPLY_S)

    def start(self) -> None:
        self._send(self._commands[-1], REPLY_S)

    def stop(self) -> None:
        """Stop the radar, if it still answers."""
        self.listen()
        try:
            self._send(self._commands[0], REPLY_S / 5)
        except DeviceError as failure:
            if not self.complaints:
                logger.warning("The radar may not have stopped. %s", failure)

    def listen(self) -> None:
        """Note what the running firmware has printed. It does not wait."""
        output = self._unread
        # Samples do not come through this port, so they may outlast it.
        with suppress(OSError):
            while len(output) < _MAX_REPLY_BYTES and (count := self._port.in_waiting):
                output += self._port.read(count)
        whole, _, rest = output.rpartition(b"\n")
        self._unread = rest[-_MAX_LINE_BYTES:]
        for complaint in complaints_in(whole):
            if complaint not in self.complaints and len(self.complaints) < _MAX_COMPLAINTS:
                logger.warning("The radar's firmware says: %s", complaint)
                self.complaints.append(complaint)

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
        check_reply(command, self._talk(command, _REPLY_END, timeout_s))

    def _talk(self, line: str, ending: re.Pattern[bytes], timeout_s: float) -> bytes:
        answer, silent_s = b"", 0.0
        try:
            if not line:
                # What an earlier run printed is not about this one.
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
