"""A stand-in for the serial console of TI's demo firmware, reached as socket://HOST:PORT."""

import socket

from radarmotion.core.errors import DeviceError

_PROMPT = "mmwDemo:/>"
_MAX_LINE_BYTES = 1024
_INVALID = "Error: Invalid usage of the CLI command\nError -1\n"
_FIXED_WHILE_RUNNING = {"adcbufCfg", "bpmCfg", "lvdsStreamCfg"}


class EmulatedConsole:
    """SDK 3's demo, or the low-power SDK's. It starts once it has a whole config of its kind."""

    def __init__(self, host: str, port: int, is_low_power: bool = False) -> None:
        self._is_low_power = is_low_power
        try:
            self._listener = socket.create_server((host, port))
        except OSError as failure:
            raise DeviceError(
                f"Cannot use TCP port {port} on {host}: {failure.strerror}. Choose another port."
            ) from None
        self.url = f"socket://{host}:{self._listener.getsockname()[1]}"
        self.is_started = False
        self._settings: set[str] = set()
        self._client: socket.socket | None = None
        self._typed = b""

    @property
    def socket(self) -> socket.socket:
        """What to wait on before `serve`. Like a serial port, it has one user at a time."""
        return self._client or self._listener

    def close(self) -> None:
        self._hang_up()
        self._listener.close()

    def reset(self) -> None:
        self.is_started = False
        self._settings.clear()

    def serve(self) -> None:
        if self._client is None:
            self._client = self._listener.accept()[0]
            self._client.settimeout(5.0)
            return
        try:
            typed = self._client.recv(_MAX_LINE_BYTES)
            *lines, self._typed = (self._typed[-_MAX_LINE_BYTES:] + typed).split(b"\n")
            for line in (line.decode("ascii", "replace").strip() for line in lines):
                answer = f"{line}\n{self._obey(line)}{_PROMPT}".replace("\n", "\n\r")
                self._client.sendall(answer.encode("ascii", "replace"))
        except OSError:
            typed = b""
        if not typed:
            self._hang_up()

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client, self._typed = None, b""

    def _obey(self, line: str) -> str:
        match line.split():
            case []:
                return ""
            case [comment, *_] if comment.startswith("%"):
                return "Skipped\n"
            case ["sensorStop", *values]:
                return self._stop(values)
            case ["sensorStart", *values]:
                return self._start(values)
            case [name, *_] if self.is_started and name in _FIXED_WHILE_RUNNING:
                return "Ignored: This command is not allowed after sensor has started\nDone\n"
            case ["flushCfg"]:
                self._settings.clear()
            case [name, *_]:
                self._settings.add("frameCfg" if name == "advFrameCfg" else name)
        return "Done\n"

    def _stop(self, values: list[str]) -> str:
        if self._is_low_power and len(values) != 1:
            return _INVALID
        was_started, self.is_started = self.is_started, False
        return "Done\n" if was_started else "Ignored: Sensor is already stopped\nDone\n"

    def _start(self, values: list[str]) -> str:
        if not (len(values) == 4 if self._is_low_power else values in ([], ["0"])):
            return _INVALID
        chirps = "chirpComnCfg" if self._is_low_power else "profileCfg"
        if not self._settings >= {"channelCfg", chirps, "frameCfg"}:
            return "Error: Full configuration must be provided\nError -1\n"
        was_started, self.is_started = self.is_started, True
        return "Ignored: Sensor is already started\nDone\n" if was_started else "Done\n"
