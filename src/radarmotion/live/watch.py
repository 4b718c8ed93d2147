"""Recognition as it happens: the offline pipeline, fed by a device."""

import gc
import math
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from itertools import groupby
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from radarmotion._runtime.files import PathLike
from radarmotion.capture.config import RadarConfig
from radarmotion.core import timeline
from radarmotion.core.annotations import is_motion
from radarmotion.core.errors import DeviceError
from radarmotion.core.timeline import UNKNOWN
from radarmotion.devices.device import MAX_DELAY_S, STALL_S, WAIT_S, Delivery, Device
from radarmotion.devices.table import connect
from radarmotion.live import messages
from radarmotion.live.history import RecentFrames
from radarmotion.live.messages import Gap, Message, Reason, now
from radarmotion.live.outputs import DISK_LIMIT_MB, Outputs
from radarmotion.model.session import Session, Update
from radarmotion.recognizer import Recognizer

BEHIND_S = 1.0
HEARTBEAT_S = 1.0
_WARM_UP_S = 1.0


def watch(
    recognizer: Recognizer | PathLike,
    card: str | None = None,
    config: RadarConfig | PathLike | None = None,
    serial: str | None = None,
    *,
    board: str | None = None,
    wait_s: float = WAIT_S,
    stall_s: float = STALL_S,
    max_delay_s: float = MAX_DELAY_S,
    log: PathLike | None = None,
    save_takes: PathLike | None = None,
    disk_limit_mb: float = DISK_LIMIT_MB,
    mqtt: str | None = None,
    webhook: str | None = None,
    name: str | None = None,
    **options: Any,
) -> Generator[Message, None, None]:
    """Start a radar and report the motions that it sees. Leaving the loop stops it.

    >>> for message in watch("home.safetensors", "127.0.0.2", "radar.cfg"):
    ...     if message.type == "event":
    ...         print(message.label, message.start_time)

    Args:
        recognizer: A recognizer, which may be taught inside the loop, or its model file.
        card: The DCA1000, as `HOST` or `HOST:COMMAND_PORT:DATA_PORT`.
        config: The radar's config, a take made with it, or the name of a shipped one.
        serial: The port on which to configure and start the radar. Without it, start the radar
            yourself once the card is armed.
        board: In place of a card, a board on USB: its command and data ports as `COM4,COM5`, the
            one port of an xWRL6432, `infineon`, or the address of an emulator.
        wait_s: A radar that is silent for this long raises `DeviceError`.
        stall_s: The silence that is reported as a gap.
        max_delay_s: Frames that have waited this long to be read are skipped.
        log: A file to which events and gaps are added, as JSON lines.
        save_takes: A folder in which a labelled take of each event is saved.
        disk_limit_mb: Beyond it, the oldest of those takes are deleted.
        mqtt: A broker to send events to, as `mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT]`.
        webhook: A URL to post events to.
        name: Of this radar, in topics and events. By default, that of the computer.
        **options: `seconds` of stream, or a `threading.Event` as `stop`, to end after; and those
            of `Recognizer.follow`.
    """
    if not isinstance(recognizer, Recognizer):
        recognizer = Recognizer.load(recognizer)
    limits = {"wait_s": wait_s, "stall_s": stall_s, "max_delay_s": max_delay_s}
    device = connect(config, card, serial, board, **limits)
    outputs = Outputs(log, save_takes, disk_limit_mb, mqtt, webhook, name)
    return _with_outputs(outputs, Watcher(recognizer, device, outputs=outputs, **options))


def _with_outputs(outputs: Outputs, watcher: "Watcher") -> Generator[Message, None, None]:
    with outputs:
        yield from watcher.messages()


class Watcher:
    """Turns a device's frames into messages, on one clock that runs on through gaps.

    `recognizer` may be replaced at any time, and a motion under way is then still reported whole.
    For a display, `with_steps` adds the maps, `show_unknown` adds the unknown motion that
    `outputs` do not get, and `keep_s` keeps that much of the stream for `save`.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        device: Device,
        *,
        seconds: float | None = None,
        stop: Event | None = None,
        outputs: Outputs | None = None,
        with_steps: bool = False,
        show_unknown: bool = False,
        keep_s: float = 0.0,
        **options: Any,
    ) -> None:
        self.recognizer = self._session_recognizer = self._first_recognizer = recognizer
        self._device, self._stop, self._with_steps = device, stop or Event(), with_steps
        self._period_s, self._options = device.config.waveform.frame_period_s, options
        self._outputs, self._sends_unknown = outputs or Outputs(), options.get("report_unknown")
        self._options["report_unknown"] = bool(self._sends_unknown or show_unknown)
        self._history = RecentFrames(device, max(keep_s, self._outputs.keep_s))
        self._limit_s = math.inf if seconds is None else seconds
        # A session covers one unbroken stretch, and counts its own time from `_origin_s`.
        self._session: Session | None = None
        self._origin_s, self._session_frames = 0.0, 0
        self._frames = self._lost_bytes = self._next_frame = 0
        self._label: str | None = None
        self._next_heartbeat_s, self._latest_arrival = 0.0, now()
        self._silent_since_s: float | None = None

    def messages(self) -> Generator[Message, None, None]:
        """Start the device and report on it. Closing the generator stops the device."""
        with closing(self._run()) as stream:
            for message in stream:
                is_unknown = isinstance(message, messages.FinalEvent) and message.label == UNKNOWN
                is_sent = self._sends_unknown or not is_unknown
                yield self._outputs.report(message, self._history) if is_sent else message

    def save(self, start_s: float, end_s: float, label: str, folder: PathLike) -> Path:
        """Save a stretch that is still kept as a labelled take. Any thread may call this."""
        time = self._latest_arrival - timedelta(seconds=self._time_s - start_s)
        return self._history.save(timeline.Event(start_s, end_s, label), Path(folder), time)

    def _run(self) -> Generator[Message, None, None]:
        self._warm_up()
        self._adopt(self._session_recognizer)
        # Keep what is loaded out of garbage collection: a pass over PyTorch takes over 100 ms.
        gc.freeze()
        try:
            with self._device:
                yield from self._follow()
        except DeviceError:
            if self._session:
                yield from self._fall_silent(0.0)
            raise
        finally:
            gc.unfreeze()
        yield from self._finish_session()
        yield messages.End(time_s=self._time_s, frames=self._frames, lost_bytes=self._lost_bytes)

    @property
    def _time_s(self) -> float:
        return self._origin_s + self._session_frames * self._period_s

    def _frames_left(self, after_s: float = 0.0) -> float:
        return (self._limit_s - self._time_s - after_s) / self._period_s - 1e-6

    def new_session(self, recognizer: Recognizer, **more: Any) -> Session:
        """A session for what the device sends."""
        waveform, points = self._device.config.waveform, self._device.sends_points
        return recognizer.follow(waveform, points=points, **self._options, **more)

    def _adopt(self, recognizer: Recognizer) -> None:
        self._session_recognizer, self._classes = recognizer, recognizer.classes
        labels = [label for label in recognizer.classes if is_motion(label, recognizer.idle)]
        self._outputs.announce(labels + [UNKNOWN] * bool(self._sends_unknown))

    def _follow_edits(self) -> Session:
        """The options have to suit the first model. Its edited copies may lack some classes."""
        return self.new_session(self._first_recognizer, latest=lambda: self._session_recognizer)

    def _warm_up(self) -> None:
        """Compile the kernels, and learn of a model that does not suit, before frames queue up."""
        session = self._follow_edits()
        for number in range(math.ceil(_WARM_UP_S / self._period_s)):
            session.push(replace(self._device.blank, first_frame=number))
        session.finish()
        self._pools = ThreadpoolController().select(user_api="openmp")  # The session limits BLAS.

    def _follow(self) -> Iterator[Message]:
        device, self._next_frame = self._device, 0
        while not self._stop.is_set() and self._frames_left() > 0:
            if delivery := device.read():
                yield from self._take(delivery)
            elif device.stalled_s:
                if self._silent_since_s is None:
                    for rest in device.drain():
                        yield from self._take(rest)
                    yield from self._fall_silent(device.stalled_s)
                if self._frames_left(after_s=device.stalled_s) <= 0:
                    return
                if device.recover():
                    self._next_frame = 0

    def _fall_silent(self, silent_s: float) -> Iterator[Message]:
        self._silent_since_s = time.monotonic() - silent_s
        yield from self._finish_session()
        if self._frames_left() > 0:
            yield Gap(reason="stall", start_s=self._time_s, end_s=None)

    def _take(self, delivery: Delivery) -> Iterator[Message]:
        yield from self._bridge(delivery)
        self._next_frame = delivery.frames.first_frame + len(delivery.frames)
        if self._frames_left() <= 0:
            return
        if self._frames_left() < len(delivery.frames):
            delivery = delivery.head(math.ceil(self._frames_left()))
        recognizer = self.recognizer
        if recognizer is not self._session_recognizer or recognizer.classes != self._classes:
            if not _sees_alike(recognizer, self._first_recognizer):
                yield from self._finish_session()
                self._first_recognizer = recognizer
            self._adopt(recognizer)
        if self._session is None:
            self._session = self._follow_edits()
        self._latest_arrival = now() - timedelta(seconds=delivery.waited_s)
        frames, start_s = replace(delivery.frames, first_frame=self._session_frames), self._time_s
        for is_lost, run in groupby(delivery.mostly_lost):
            end_s = start_s + len(list(run)) * self._period_s
            if is_lost:
                yield Gap(reason="lost", start_s=start_s, end_s=end_s)
            start_s = end_s
        self._history.add(self._time_s, delivery)
        self._session_frames += len(frames)
        self._frames += len(frames)
        self._lost_bytes += delivery.lost_bytes
        # One frame is too little work to share: waking other threads takes longer than it saves.
        with self._pools.limit(limits=1):
            update = self._session.push(frames)
        yield from self._report(update)
        yield from self._beat()

    def _bridge(self, delivery: Delivery) -> Iterator[Message]:
        """Move the clock over any time between the previous frames and these."""
        gap_s = (delivery.frames.first_frame - self._next_frame) * self._period_s
        reason: Reason = "behind" if delivery.follows_skip else "lost"
        if self._silent_since_s is not None:
            began_s = time.monotonic() - delivery.waited_s - len(delivery.frames) * self._period_s
            gap_s = max(gap_s, began_s - self._silent_since_s, 0.0)
            reason, self._silent_since_s = "stall", None
        elif not gap_s:
            return
        yield from self._finish_session()
        start_s, self._origin_s = self._origin_s, self._origin_s + gap_s
        yield Gap(reason=reason, start_s=start_s, end_s=self._origin_s)

    def _finish_session(self) -> Iterator[Message]:
        if self._session:
            session, self._session = self._session, None
            yield from self._report(session.finish())
            self._origin_s, self._session_frames = self._time_s, 0

    def _report(self, update: Update) -> Iterator[Message]:
        time_s, origin_s = self._time_s, self._origin_s
        for event in update.events:
            start_s, end_s = origin_s + event.start_s, origin_s + event.end_s
            yield messages.FinalEvent(
                start_s=start_s,
                end_s=end_s,
                label=event.label,
                score=float(event.score),
                several_people=event.several_people,
                track=event.track,
                position_m=event.position_m,
                zone=event.zone,
                start_time=self._latest_arrival - timedelta(seconds=time_s - start_s),
                end_time=self._latest_arrival - timedelta(seconds=time_s - end_s),
            )
        label, score = update.current if self._session else (None, 0.0)
        if label != self._label:
            self._label = label
            yield messages.Provisional(time_s=time_s, label=label, score=float(score))
        if self._with_steps:
            yield messages.Steps(time_s=time_s, origin_s=origin_s, update=update)

    def _beat(self) -> Iterator[Message]:
        if self._time_s < self._next_heartbeat_s:
            return
        self._next_heartbeat_s = (self._time_s // HEARTBEAT_S + 1) * HEARTBEAT_S
        delay_s = (now() - self._latest_arrival).total_seconds()
        if delay_s > BEHIND_S:
            yield messages.Behind(delay_s=delay_s)
        yield messages.Heartbeat(
            time_s=self._time_s, frames=self._frames, lost_bytes=self._lost_bytes, delay_s=delay_s
        )


def _sees_alike(one: Recognizer, other: Recognizer) -> bool:
    """Whether two models get the same clips from a stream, as a model and its edited copy do."""
    (settings, room), (other_settings, other_room) = one.scene.to_state(), other.scene.to_state()
    is_same_room = room.keys() == other_room.keys() and all(
        np.array_equal(room[name], other_room[name]) for name in room
    )
    return is_same_room and (one.preprocessing, settings) == (other.preprocessing, other_settings)
