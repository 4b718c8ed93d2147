"""One live stream for any number of pages, with its last minutes kept for marking."""

import logging
from collections import deque
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from threading import Event, Lock, Thread
from typing import Any

from radarmotion.core.annotations import is_unknown
from radarmotion.core.errors import RadarMotionError
from radarmotion.core.maps import Kind
from radarmotion.devices.device import Device
from radarmotion.live.messages import FinalEvent, Message, Provisional, Steps
from radarmotion.live.watch import Watcher
from radarmotion.web import strips
from radarmotion.web.editor import ModelEditor
from radarmotion.web.kept_stream import KeptStream
from radarmotion.web.strips import Json

logger = logging.getLogger(__name__)

KEPT_MESSAGES = 8000
KEPT_EVENT_MESSAGES = 500
SAVABLE_S = 120.0
RETRY_S = 5.0


class Backlog:
    """Nothing is queued for a page, so a slow one costs no memory: it misses the oldest."""

    def __init__(self, length: int) -> None:
        self._messages: deque[Json] = deque(maxlen=length)
        self._lock, self._count = Lock(), 0

    def add(self, message: Json) -> None:
        with self._lock:
            self._messages.append(message)
            self._count += 1

    def since(self, seen: int) -> tuple[list[Json], int]:
        """The messages after the first `seen`, and the count to ask with next time."""
        with self._lock:
            return list(islice(reversed(self._messages), self._count - seen))[::-1], self._count


class Broadcast:
    """The options are those of `Watcher`."""

    def __init__(
        self,
        editor: ModelEditor,
        device: Device,
        wording: Callable[[str], str] = str,
        **options: Any,
    ) -> None:
        self.device, self._editor, self._wording = device, editor, wording
        self._stop, self._reports_unknown = Event(), options.get("report_unknown")
        recognizer = editor.begin(device)
        options |= {
            "stop": self._stop,
            "with_steps": True,
            "show_unknown": True,
            "keep_s": SAVABLE_S,
        }
        self.watcher = Watcher(recognizer, device, **options)
        axes = self.watcher.new_session(recognizer).axes
        self._quantiser = strips.Quantiser(axes[Kind.MICRO_DOPPLER])
        self._top_m_s = recognizer.preprocessing.max_velocity_m_s
        self._thread = Thread(target=self._run, name="live stream", daemon=True)
        self.messages, self.events = Backlog(KEPT_MESSAGES), Backlog(KEPT_EVENT_MESSAGES)
        """Events are apart, so that a page opened in the morning lists those of the night."""
        self.kept = KeptStream()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        watcher = self.watcher
        while not self._stop.is_set():
            try:
                with closing(watcher.messages()) as messages:
                    for message in messages:
                        self._relay(message)
                        watcher.recognizer = self._editor.recognizer or watcher.recognizer
            except RadarMotionError as failure:
                logger.warning("%s", failure)
                self.messages.add({"type": "failure", "message": self._wording(str(failure))})
            except BaseException:
                self.messages.add(
                    {"type": "failure", "message": "Recognition failed: see the log."}
                )
                raise
            if not self.device.can_restart:
                return
            self._stop.wait(RETRY_S)

    def _relay(self, message: Message) -> None:
        if isinstance(message, Steps):
            self._follow(message)
        elif isinstance(message, FinalEvent) and (
            self._reports_unknown or not is_unknown(message.label)
        ):
            self.events.add(message.to_json() | {"name": self.kept.add_event(message)})
        elif not isinstance(message, Provisional):
            self.messages.add(message.to_json())

    def _follow(self, steps: Steps) -> None:
        quantiser, tracks = self._quantiser, []
        for track, state in steps.update.tracks.items():
            label, score = state.current
            shown: Json = {"track": track, "label": label, "score": float(score)}
            shown["position_m"] = state.position_m
            tracks.append(shown)
            if len(state.clip):
                start_s = steps.origin_s + state.clip_start_s
                self.kept.add_clip(track, start_s, state.clip)
                shown["strip"] = strips.clip_strip(state.clip, start_s, self._top_m_s)
        block = steps.update.maps.get(Kind.MICRO_DOPPLER)
        if block is not None and len(block.power_db):
            start_s = steps.origin_s + block.first_step * quantiser.step_s
            shades = quantiser.quantise(block.power_db)
            strip = strips.strip(shades, start_s, quantiser.step_s, quantiser.axis)
            self.messages.add({"type": "steps", "strip": strip, "tracks": tracks})
