"""One live stream for any number of pages, with its last minute kept for marking."""

import logging
from collections import deque
from contextlib import closing
from itertools import islice
from threading import Event, Lock, Thread
from typing import Any

import numpy as np

from radarmotion.capture.recording import Recording
from radarmotion.core.errors import RadarMotionError
from radarmotion.core.examples import Clip
from radarmotion.core.maps import Kind
from radarmotion.live.messages import Message, Provisional, Steps
from radarmotion.live.watch import Watcher
from radarmotion.web.sources import Source
from radarmotion.web.stretches import cut
from radarmotion.web.strips import Shader
from radarmotion.web.teacher import Teacher

logger = logging.getLogger(__name__)

KEPT_S = 120.0
KEPT_MESSAGES = 2000
RETRY_S = 5.0

Json = dict[str, Any]


class Broadcast:
    def __init__(self, teacher: Teacher, source: Source, **options: Any) -> None:
        self.source, self._teacher, feed = source, teacher, source.feed
        waveform = feed.config.waveform
        shape = (1, waveform.loops, waveform.slots, waveform.rx, waveform.samples)
        silence = np.zeros(shape, np.complex64 if waveform.is_complex else np.float32)
        recognizer = teacher.recognizer_for(Recording.from_cube(silence, waveform))
        axes = recognizer.follow(waveform, **options).axes
        self._shader = Shader(axes[Kind.MICRO_DOPPLER])
        self._stop = Event()
        self._watcher = Watcher(recognizer, feed, stop=self._stop, with_steps=True, **options)
        self._thread = Thread(target=self._run, name="live stream", daemon=True)
        self._lock = Lock()
        self._messages: deque[Json] = deque(maxlen=KEPT_MESSAGES)
        self._published = 0
        self._clips: deque[tuple[float, Clip]] = deque()
        self._session_origin_s, self._session_steps = 0.0, 0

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
        reporter = self._watcher.reporter
        while not self._stop.is_set():
            try:
                with closing(self._watcher.messages()) as messages:
                    for message in messages:
                        self._relay(message)
                        reporter.recognizer = self._teacher.recognizer or reporter.recognizer
            except RadarMotionError as failure:
                logger.warning("%s", failure)
                self._publish({"type": "failure", "message": str(failure)})
            except BaseException:
                self._publish(
                    {"type": "failure", "message": "Recognition failed. See the terminal."}
                )
                raise
            if not self.source.can_restart:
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
        start_s = steps.origin_s + block.first_step * self._shader.step_s
        strip = self._shader.to_json(self._shader.shade(block.power_db), start_s)
        label, score = steps.update.current
        self._publish({"type": "strip", "strip": strip, "label": label, "score": float(score)})

    def _keep(self, steps: Steps) -> None:
        clip = steps.update.clip
        if steps.origin_s != self._session_origin_s:
            self._session_origin_s, self._session_steps = steps.origin_s, 0
        if not len(clip):
            return
        with self._lock:
            self._clips.append((steps.origin_s + self._session_steps * (clip.step_s or 0.0), clip))
            while self._clips[0][0] < self._clips[-1][0] - KEPT_S:
                self._clips.popleft()
        self._session_steps += len(clip)

    def _publish(self, message: Json) -> None:
        with self._lock:
            self._messages.append(message)
            self._published += 1
