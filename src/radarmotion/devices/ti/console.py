"""The radar's serial console: TI's demo firmware takes a .cfg one line at a time."""

import logging
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle, islice

import serial
from serial.tools.list_ports import comports

from radarmotion._runtime.files import read_text
from radarmotion.capture.config import RadarConfig
from radarmotion.capture.dialects.sdk_commands import CfgCommand, Commands
from radarmotion.checks.serial_link import CONSOLE_BAUD_RATE, FAST_BAUD_RATE
from radarmotion.core.errors import ConfigError, DeviceError

logger = logging.getLogger(__name__)

REPLY_S = 10.0
"""`sensorStart` calibrates first, and a radar that was reset has to boot."""

_KNOCK_S, _POLL_S = 0.5, 0.002
_CHARACTER_S = 0.001
"""At a higher baud rate, the firmware drops characters that come any faster."""
_LOW_POWER_STOP = "sensorStop 0"
_MAX_REPLY_BYTES = 1 << 14
_PROMPT = b":/>"
_MAX_LINE_BYTES = 200
_MAX_COMPLAINTS = 20
_REPLY_END = re.compile(
    rb"(\bDone\b|\bError\b|not recognized|\bIgnored\b).*:/>|Exception[ -~]*[\r\n]", re.DOTALL
)
"""A failed assertion halts the firmware, so no prompt follows it."""
_COMPLAINT = re.compile(r"Exception|\bError\b|\b[Aa]ssert")
_WARNING = re.compile(rb"Warning:[ -~]{,200}")
# We choose when to start, to stop and to change the console's speed. A pasted log has "Done".
_NOT_SENT = {"sensorstop", "sensorstart", "baudrate", "done"}


def read_commands(config: RadarConfig) -> list[str]:
    """The lines of the config's SDK .cfg to send, from `sensorStop` to `sensorStart`."""
    path = config.source
    if path is None or path.suffix.lower() != ".cfg":
        raise ConfigError(
            f"The radar is started by sending it an SDK .cfg file, but the config is "
            f"{config.name}. Pass a .cfg. With a card, you can also leave `serial=` out and start "
            "the radar by other means."
        )
    text = read_text(path, ConfigError)
    commands = Commands(text)
    names = {name.lower() for name in re.findall(r"[A-Za-z]\w*", text)} - _NOT_SENT
    settings = sorted((each for name in names for each in commands.all(name)), key=lambda c: c.line)
    lines = list(map(_as_typed, settings))
    if "chirpComnCfg" not in commands:
        return ["sensorStop", *lines, "sensorStart"]
    # The low-power SDK refuses any other number of arguments.
    starts = [_as_typed(each) for each in commands.all("sensorStart") if len(each.fields) == 4]
    return [_LOW_POWER_STOP, *lines, starts[-1] if starts else "sensorStart 0 0 0 0"]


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


def open_port(name: str, baud_rate: int) -> serial.Serial:
    """A serial port such as COM4 or /dev/ttyACM0, or the emulator's socket://HOST:PORT.

    Its reads do not wait: one that did would lose what it had gathered when the cable is pulled.
    """
    try:
        return serial.serial_for_url(
            name, baud_rate, timeout=0, write_timeout=REPLY_S, exclusive=True
        )
    except (OSError, ValueError) as failure:
        found = ", ".join(sorted(each.device for each in comports())) or "none"
        raise DeviceError(
            f"Cannot open the serial port {name}: {failure}. Ports found: {found}. Close any "
            "program that holds it; on Linux, join the group `dialout`."
        ) from None


def lost_port(name: str, failure: Exception) -> DeviceError:
    return DeviceError(f"Lost the serial port {name}: {failure}. Check the cable.")


class Console:
    """The command port. An xWRL6432 is moved to `baud_rate` before it starts."""

    def __init__(
        self, port: str, commands: Sequence[str], baud_rate: int = CONSOLE_BAUD_RATE
    ) -> None:
        self.name, self._commands, self._baud_rate, self._unread = port, commands, baud_rate, b""
        self.complaints: list[str] = []
        """What the firmware has reported since it was started."""
        self.port = open_port(port, CONSOLE_BAUD_RATE)

    def close(self) -> None:
        self.port.close()

    def configure(self) -> None:
        """Stop the radar, and send it every setting."""
        # A board stays at the rate of its last run until it is reset.
        is_low_power = self._commands[:1] == [_LOW_POWER_STOP]
        self._await_prompt(CONSOLE_BAUD_RATE, self._baud_rate, *[FAST_BAUD_RATE] * is_low_power)
        for command in self._commands[:-1]:
            self._send(command, REPLY_S)
        if self.port.baudrate != self._baud_rate:
            # Its answer comes at the new rate, so it cannot be read.
            self._talk(f"baudRate {self._baud_rate}", _REPLY_END, _KNOCK_S / 5)
            self._await_prompt(self._baud_rate)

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

    def ask(self, command: str) -> bytes:
        """The answer to a command that the firmware is free to refuse."""
        return self._talk(command, _REPLY_END, REPLY_S)

    def listen(self) -> None:
        """Note what the running firmware has printed. It does not wait."""
        output = b""
        # Samples do not come through this port, so they may outlast it.
        with suppress(OSError):
            while len(output) < _MAX_REPLY_BYTES and (count := self.port.in_waiting):
                output += self.port.read(count)
        self.note(output)

    def note(self, output: bytes) -> None:
        """Report any complaint in the next bytes from this port."""
        whole, _, rest = (self._unread + output).rpartition(b"\n")
        self._unread = rest[-_MAX_LINE_BYTES:]
        warnings = (text.decode() for text in _WARNING.findall(whole))
        for complaint in (*complaints_in(whole), *warnings):
            if complaint not in self.complaints and len(self.complaints) < _MAX_COMPLAINTS:
                logger.warning("The radar's firmware says: %s", complaint)
                self.complaints.append(complaint)

    def _await_prompt(self, *baud_rates: int) -> None:
        knocks = max(1, round(REPLY_S / _KNOCK_S))
        for baud_rate in islice(cycle(dict.fromkeys(baud_rates)), knocks):
            if _PROMPT in self._talk("", re.compile(_PROMPT), _KNOCK_S, baud_rate):
                return
        raise DeviceError(
            f"Nothing answers on {self.name}. Choose the board's command port (the first of its "
            "two), flash TI's mmWave demo, set the board's switches to functional mode, and press "
            "its reset button."
        )

    def _send(self, command: str, timeout_s: float) -> None:
        check_reply(command, self._talk(command, _REPLY_END, timeout_s))

    def _talk(
        self, line: str, ending: re.Pattern[bytes], timeout_s: float, baud_rate: int | None = None
    ) -> bytes:
        answer, silent_s = b"", 0.0
        try:
            if baud_rate:
                self.port.baudrate = baud_rate
                # What an earlier run printed is not about this one.
                self.port.reset_input_buffer()
            self._type(line.encode("ascii", "replace") + b"\n")
            # Only waits are counted, so a pause of this process is not blamed on the radar.
            while silent_s < timeout_s and len(answer) < _MAX_REPLY_BYTES:
                # A byte at a time, since with one port a packet may follow the prompt.
                answer += (byte := self.port.read(1))
                if not byte:
                    time.sleep(_POLL_S)
                    silent_s += _POLL_S
                elif byte in b">\r\n" and ending.search(answer):
                    break
        except (OSError, ValueError) as failure:
            raise lost_port(self.name, failure) from None
        return answer

    def _type(self, line: bytes) -> None:
        if self.port.baudrate == CONSOLE_BAUD_RATE:
            self.port.write(line)
            return
        for character in line:
            time.sleep(_CHARACTER_S)
            self.port.write(bytes([character]))
