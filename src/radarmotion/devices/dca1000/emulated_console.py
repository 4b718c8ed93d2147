"""A stand-in for the serial console of TI's demo firmware, reached as socket://HOST:PORT."""

import socket

from radarmotion.core.errors import DeviceError

_PROMPT = "mmwDemo:/>"
_MAX_LINE_BYTES = 1024
_NEEDED = ({"channelCfg"}, {"profileCfg", "chirpComnCfg"}, {"frameCfg", "advFrameCfg"})


class EmulatedConsole:
    """Takes any setting, and starts once it has a whole config. The take decides what is sent."""

    def __init__(self, host: str, port: int) -> None:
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
            case ["sensorStop", *_] if not self.is_started:
                return "Ignored: Sensor is already stopped\nDone\n"
            case ["sensorStop", *_]:
                self.is_started = False
            case ["sensorStart", *_] if any(self._settings.isdisjoint(n) for n in _NEEDED):
                return "Error: Full configuration must be provided\nError -1\n"
            case ["sensorStart", *_]:
                self.is_started = True
            case ["flushCfg"]:
                self._settings.clear()
            case [name, *_] if any(name in names for names in _NEEDED):
                self._settings.add(name)
        return "Done\n"
