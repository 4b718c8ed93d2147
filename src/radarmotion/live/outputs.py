"""Where live events go: a log, saved takes, an MQTT broker and a webhook."""

import logging
import re
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from radarmotion._runtime.files import PathLike
from radarmotion.core.errors import RadarMotionError
from radarmotion.live.history import RecentFrames
from radarmotion.live.json_lines import append_line
from radarmotion.live.messages import End, FinalEvent, Gap, Heartbeat, Message
from radarmotion.live.mqtt import Mqtt
from radarmotion.live.saved_takes import KEPT_S, SavedTakes
from radarmotion.live.sending import Sender
from radarmotion.live.webhook import Webhook

DISK_LIMIT_MB = 1000.0
FLUSH_S = 3.0
"""How long the end of a stream waits for events that are not yet sent."""

logger = logging.getLogger(__name__)


class Outputs:
    """Open for the length of a `with` block, and fed by a `Watcher`. See `watch` for arguments.

    Once it is open, no failure of an output ends the stream: it is reported and counted.
    """

    def __init__(
        self,
        log: PathLike | None = None,
        save_takes: PathLike | None = None,
        disk_limit_mb: float = DISK_LIMIT_MB,
        mqtt: str | None = None,
        webhook: str | None = None,
        name: str | None = None,
    ) -> None:
        self.name = name or re.sub(r"[^\w-]", "_", socket.gethostname().split(".")[0], flags=re.A)
        if not re.fullmatch(r"[\w-]{1,64}", self.name, re.A):
            raise RadarMotionError(
                f"Expected up to 64 of A-Z, a-z, 0-9, _ and - as `name=`, but found {name!r}."
            )
        self.log = Path(log) if log else None
        self._takes = SavedTakes(Path(save_takes), disk_limit_mb) if save_takes else None
        self._mqtt = Mqtt(mqtt, self.name) if mqtt else None
        senders = {"mqtt": self._mqtt, "webhook": Webhook(webhook) if webhook else None}
        self._senders: dict[str, Sender] = {key: each for key, each in senders.items() if each}
        self._unwritten = {key: 0 for key, on in (("log", log), ("takes", save_takes)) if on}
        self._failing: set[str] = set()
        self._deadline: float | None = None
        self.keep_s = KEPT_S if save_takes else 0.0
        """How much of the stream it needs kept."""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self._takes:
                stack.enter_context(self._takes)
            if self.log:
                _require_log(self.log)
            for sender in self._senders.values():
                stack.enter_context(sender)
            stack.callback(self._flush)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def failed(self) -> dict[str, int]:
        """For each output, how many events it has given up on."""
        return self._unwritten | {key: sender.failed for key, sender in self._senders.items()}

    def announce(self, labels: Sequence[str]) -> None:
        """Name the events that may come."""
        if self._mqtt:
            self._mqtt.announce(labels)

    def report(self, message: Message, history: RecentFrames) -> Message:
        """Pass a message on, and return it with what came of that. By then it is on disk."""
        if isinstance(message, FinalEvent):
            message = self._pass_on(message, history)
        elif isinstance(message, Heartbeat):
            message = replace(message, failed=self.failed)
        elif isinstance(message, End):
            self._flush()
            unsent = {key: each.failed + each.waiting for key, each in self._senders.items()}
            message = replace(message, failed=self.failed | unsent)
        is_blind = isinstance(message, End) or (isinstance(message, Gap) and message.end_s is None)
        if self._mqtt and (is_blind or isinstance(message, FinalEvent | Heartbeat)):
            self._mqtt.set_online(not is_blind)
        if self.log and isinstance(message, FinalEvent | Gap | End):
            with self._counting("log", f"write {self.log}"):
                append_line(self.log, message.to_json() | {"radar": self.name})
        return message

    def _pass_on(self, event: FinalEvent, history: RecentFrames) -> FinalEvent:
        if self._takes:
            with self._counting("takes", f"save a take in {self._takes.folder}"):
                event = replace(event, take=self._takes.save(event, history).name)
        self._deadline = None
        for sender in self._senders.values():
            sender.send(event.to_json() | {"radar": self.name})
        return event

    def _flush(self) -> None:
        self._deadline = self._deadline or time.monotonic() + FLUSH_S
        for sender in self._senders.values():
            sender.flush(self._deadline)

    @contextmanager
    def _counting(self, output: str, task: str) -> Iterator[None]:
        try:
            yield
            self._failing.discard(output)
        except (OSError, RadarMotionError) as failure:
            self._unwritten[output] += 1
            if output not in self._failing:
                cause = f"{failure.strerror}." if isinstance(failure, OSError) else failure
                logger.warning("Cannot %s. %s Recognition goes on.", task, cause)
            self._failing.add(output)


def _require_log(path: Path) -> None:
    """Make the file, or see that it is a log: no other file is ever added to."""
    try:
        if is_file := path.is_file() or not path.exists():
            with path.open("a+b") as file:
                file.seek(0)
                head = file.read(9)
    except OSError as failure:
        raise RadarMotionError(f"Cannot write {path}: {failure.strerror}. Name another.") from None
    if not (is_file and b'{"type": '.startswith(head)):
        raise RadarMotionError(f"{path} is there, and is no event log. Give `log=` another name.")
