"""A stand-in for the serial console of TI's demo firmware, reached as socket://HOST:PORT."""

from radarmotion.devices.ti.emulated_port import EmulatedPort

_PROMPT = "mmwDemo:/>"
_MAX_LINE_BYTES = 1024
INVALID = "Error: Invalid usage of the CLI command\nError -1\n"
INCOMPLETE = "Error: Full configuration must be provided\nError -1\n"
_FIXED_WHILE_RUNNING = {
    *("adcbufCfg", "bpmCfg", "lvdsStreamCfg", "CQRxSatMonitor", "CQSigImgMonitor"),
    *("analogMonitor", "configDataPort", "calibData"),
}


class EmulatedConsole(EmulatedPort):
    """SDK 3's demo, or the low-power SDK's. It starts once it has a whole config of its kind."""

    def __init__(self, host: str, port: int, is_low_power: bool = False) -> None:
        super().__init__(host, port)
        self._is_low_power, self.is_started, self.is_deaf = is_low_power, False, False
        self._settings: list[str] = []
        self._typed = b""

    def reset(self) -> None:
        self.is_started = self.is_deaf = False
        self._settings.clear()

    def serve(self) -> None:
        typed = self.receive()
        *lines, self._typed = (self._typed[-_MAX_LINE_BYTES:] + typed if typed else b"").split(
            b"\n"
        )
        for line in (line.decode("ascii", "replace").strip() for line in lines):
            if not self.is_deaf:
                answer = self._obey(line)
                self.print(f"{line}\n{answer}{'' if 'Exception' in answer else _PROMPT}")

    def print(self, text: str) -> None:
        self.send(text.replace("\n", "\n\r").encode("ascii", "replace"))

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
            case _:
                self._settings.append(line)
        return "Done\n"

    def _stop(self, values: list[str]) -> str:
        if self._is_low_power and len(values) != 1:
            return INVALID
        was_started, self.is_started = self.is_started, False
        return "Done\n" if was_started else "Ignored: Sensor is already stopped\nDone\n"

    def _start(self, values: list[str]) -> str:
        if not (len(values) == 4 if self._is_low_power else values in ([], ["0"])):
            return INVALID
        if self.is_started:
            return "Ignored: Sensor is already started\nDone\n"
        refusal = self._refuse_start(is_restart=values == ["0"])
        self.is_started = not refusal
        return refusal or "Done\n"

    def _refuse_start(self, is_restart: bool) -> str:
        """What the firmware says if it cannot run the settings that it was sent."""
        names = {line.split()[0].replace("advFrame", "frame") for line in self._settings}
        chirps = "chirpComnCfg" if self._is_low_power else "profileCfg"
        return "" if names >= {"channelCfg", chirps, "frameCfg"} else INCOMPLETE
