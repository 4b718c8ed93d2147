"""One live stream for any number of pages, with its last minute kept for marking."""

import logging
from collections import deque
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from threading import Event, Lock, Thread
from typing import Any

from radarmotion.capture.recording import Recording
from radarmotion.core.errors import RadarMotionError
from radarmotion.core.examples import Clip
from radarmotion.core.maps import Kind
from radarmotion.devices.device import Device
from radarmotion.live.messages import Message, Provisional, Steps
from radarmotion.live.watch import Watcher
from radarmotion.web.editor import ModelEditor
from radarmotion.web.segments import cut
from radarmotion.web.strips import Quantiser

logger = logging.getLogger(__name__)

KEPT_S = 120.0
KEPT_MESSAGES = 2000
RETRY_S = 5.0

Json = dict[str, Any]


class Broadcast:
    def __init__(
        self,
        editor: ModelEditor,
        device: Device,
        wording: Callable[[str], str] = str,
        **options: Any,
    ) -> None:
        self.device, self._editor, waveform = device, editor, device.config.waveform
        recognizer = editor.recognizer_for(Recording.from_cube(device.blank.cube(), waveform))
        self._quantiser = Quantiser(recognizer.follow(waveform, **options).axes[Kind.MICRO_DOPPLER])
        self._stop, self._wording = Event(), wording
        self._watcher = Watcher(recognizer, device, stop=self._stop, with_steps=True, **options)
        self._thread = Thread(target=self._run, name="live stream", daemon=True)
        self._lock = Lock()
        self._messages: deque[Json] = deque(maxlen=KEPT_MESSAGES)
        self._published = 0
        self._clips: deque[tuple[float, Clip]] = deque()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join()

    def since(self, seen: int) -> tuple[list[Json], int]:
        """The messages after the first `seen`, and the count to ask with next time.

        Nothing is queued for a page, so a slow one costs no memory: it misses the oldest.
        """
        with self._lock:
            newest_first = list(islice(reversed(self._messages), self._published - seen))
            return newest_first[::-1], self._published

    def clip(self, start_s: float, end_s: float) -> Clip:
        with self._lock:
            clips = list(self._clips)
        return cut(clips, start_s, end_s)

    def _run(self) -> None:
        watcher = self._watcher
        while not self._stop.is_set():
            try:
                with closing(watcher.messages()) as messages:
                    for message in messages:
                        self._relay(message)
                        watcher.recognizer = self._editor.recognizer or watcher.recognizer
            except RadarMotionError as failure:
                logger.warning("%s", failure)
                self._publish({"type": "failure", "message": self._wording(str(failure))})
            except BaseException:
                self._publish({"type": "failure", "message": "Recognition failed. See the log."})
                raise
            if not self.device.can_restart:
                return
            self._stop.wait(RETRY_S)

    def _relay(self, message: Message) -> None:
        if isinstance(message, Steps):
            self._show(message)
            self._keep(message)
        elif not isinstance(message, Provisional):
            self._publish(message.to_json())

    def _show(self, steps: Steps) -> None:
        block = steps.update.maps.get(Kind.MICRO_DOPPLER)
        if block is None or not len(block.power_db):
            return
        start_s = steps.origin_s + block.first_step * self._quantiser.step_s
        strip = self._quantiser.to_json(self._quantiser.quantise(block.power_db), start_s)
        label, score = steps.update.current
        self._publish({"type": "strip", "strip": strip, "label": label, "score": float(score)})

    def _keep(self, steps: Steps) -> None:
        with self._lock:
            self._clips.append((steps.clip_s, steps.update.clip))
            while self._clips[0][0] < steps.clip_s - KEPT_S:
                self._clips.popleft()

    def _publish(self, message: Json) -> None:
        with self._lock:
            self._messages.append(message)
            self._published += 1
