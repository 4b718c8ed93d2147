"""Recognition as it happens: the offline pipeline, fed by a radar."""

import gc
import math
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import groupby
from threading import Event
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from radarmotion.capture.config import RadarConfig
from radarmotion.errors import DeviceError
from radarmotion.files import PathLike
from radarmotion.live.feed import Block, Feed
from radarmotion.live.messages import (
    Behind,
    End,
    FinalEvent,
    Gap,
    Heartbeat,
    Message,
    Provisional,
    Reason,
    Steps,
)
from radarmotion.live.radar import STALL_S, WAIT_S, Radar, stall_limit_s
from radarmotion.model.session import Session, Update
from radarmotion.recognizer import Recognizer

MAX_DELAY_S = 5.0
BEHIND_S = 1.0
HEARTBEAT_S = 1.0
_WARM_UP_S = 1.0


def watch(
    recognizer: Recognizer,
    card: str,
    config: RadarConfig | PathLike,
    serial: str | None = None,
    *,
    wait_s: float = WAIT_S,
    max_delay_s: float = MAX_DELAY_S,
    **options: Any,
) -> Generator[Message, None, None]:
    """What the radar behind the card at `card` sees. The options are those of `Watcher`.

    >>> for message in watch(recognizer, "127.0.0.2", "radar.cfg"):
    ...     if message.type == "event":
    ...         print(message.label, message.start_time)
    """
    radar = Radar(card, config, serial, wait_s=wait_s, max_delay_s=max_delay_s)
    return Watcher(recognizer, radar, **options).messages()


class Watcher:
    """Turns a feed into messages.

    It ends after `seconds` of stream or when `stop` is set, and raises `DeviceError` if the radar
    stays silent. Other options go to `Recognizer.follow`. `recognizer` may be replaced meanwhile.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        feed: Feed,
        *,
        seconds: float | None = None,
        stall_s: float = STALL_S,
        stop: Event | None = None,
        with_steps: bool = False,
        **options: Any,
    ) -> None:
        self.recognizer, self._feed, self._options = recognizer, feed, options
        self._waveform = feed.config.waveform
        self._period_s = self._waveform.frame_period_s
        self._limit_s = math.inf if seconds is None else seconds
        self._stall_s = stall_limit_s(feed.config, stall_s)
        self._stop, self._with_steps = stop or Event(), with_steps
        self._session: Session | None = None
        self._session_recognizer = recognizer
        # A session covers one unbroken stretch, and counts its own time from `_origin_s`.
        self._origin_s, self._session_frames = 0.0, 0
        self._frames = self._lost_bytes = self._next_frame = 0
        self._label: str | None = None
        self._next_heartbeat_s = 0.0
        self._latest_arrival = datetime.now(UTC)
        self._silent_since_s: float | None = None

    @property
    def _time_s(self) -> float:
        return self._origin_s + self._session_frames * self._period_s

    def _frames_left(self, after_s: float = 0.0) -> float:
        return (self._limit_s - self._time_s - after_s) / self._period_s - 1e-6

    def messages(self) -> Generator[Message, None, None]:
        """Start the feed and report on it. Closing the generator stops the feed."""
        self._warm_up()
        self._next_frame = 0
        with closing(self._feed), _short_collections():
            self._feed.start()
            try:
                yield from self._follow()
            except DeviceError:
                if self._session:
                    yield from self._fall_silent(0.0)
                raise
        yield from self._finish_session()
        yield End(
            time=_now(), time_s=self._time_s, frames=self._frames, lost_bytes=self._lost_bytes
        )

    def _follow(self) -> Iterator[Message]:
        while not self._stop.is_set() and self._frames_left() > 0:
            block = self._feed.read()
            if block.frames:
                yield from self._take(block)
            elif block.silent_s >= self._stall_s:
                if self._silent_since_s is None:
                    while (rest := self._feed.drain()).frames:
                        yield from self._take(rest)
                    yield from self._fall_silent(block.silent_s)
                if self._frames_left(after_s=block.silent_s) <= 0:
                    return
                if self._feed.recover(block.silent_s):
                    self._next_frame = 0

    def _warm_up(self) -> None:
        """Compile the kernels, and learn of a model that does not suit, before frames queue up."""
        session = self.recognizer.follow(self._waveform, **self._options)
        layout = self._feed.config.layout
        silence = bytes(layout.frame_bytes(self._waveform))
        for index in range(math.ceil(_WARM_UP_S / self._period_s)):
            session.push(layout.decode(silence, self._waveform, index))
        session.finish()
        self._pools = ThreadpoolController()

    def _fall_silent(self, silent_s: float) -> Iterator[Message]:
        self._silent_since_s = time.monotonic() - silent_s
        yield from self._finish_session()
        if self._frames_left() > 0:
            yield Gap(time=_now(), reason="stall", start_s=self._time_s, end_s=None)

    def _take(self, block: Block) -> Iterator[Message]:
        yield from self._bridge(block)
        self._next_frame = block.first_frame + block.frames
        if self._frames_left() <= 0:
            return
        if self._frames_left() < block.frames:
            block = block.part(0, math.ceil(self._frames_left()))
        if self.recognizer is not self._session_recognizer:
            yield from self._finish_session()
        if self._session is None:
            self._session_recognizer = self.recognizer
            self._session = self._session_recognizer.follow(self._waveform, **self._options)
        self._latest_arrival = _now() - timedelta(seconds=block.waited_s)
        layout = self._feed.config.layout
        frames = layout.decode(block.raw, self._waveform, self._session_frames, block.lost)
        if frames.lost is not None:
            yield from self._blind_stretches(frames.lost.mean(axis=(1, 2)) > 0.5)
        self._session_frames += block.frames
        self._frames += block.frames
        self._lost_bytes += block.lost_bytes
        # One frame is too little work to share: waking other threads takes longer than it saves.
        with self._pools.limit(limits=1):
            update = self._session.push(frames)
        yield from self._report(update)
        yield from self._beat()

    def _bridge(self, block: Block) -> Iterator[Message]:
        """Move the clock over any time between the previous block and this one."""
        gap_s = (block.first_frame - self._next_frame) * self._period_s
        was_stalled = self._silent_since_s is not None
        if self._silent_since_s is not None:
            began_s = time.monotonic() - block.waited_s - block.frames * self._period_s
            gap_s, self._silent_since_s = max(gap_s, began_s - self._silent_since_s, 0.0), None
        elif not gap_s:
            return
        yield from self._finish_session()
        start_s = self._origin_s
        self._origin_s += gap_s
        reason: Reason = "stall" if was_stalled else "behind" if block.follows_skip else "lost"
        yield Gap(time=_now(), reason=reason, start_s=start_s, end_s=self._origin_s)

    def _blind_stretches(self, is_blind: np.ndarray) -> Iterator[Message]:
        start_s = self._time_s
        for blind, run in groupby(is_blind):
            end_s = start_s + len(list(run)) * self._period_s
            if blind:
                yield Gap(time=_now(), reason="lost", start_s=start_s, end_s=end_s)
            start_s = end_s

    def _finish_session(self) -> Iterator[Message]:
        if self._session:
            session, self._session = self._session, None
            yield from self._report(session.finish(), is_last=True)
            self._origin_s, self._session_frames = self._time_s, 0

    def _report(self, update: Update, is_last: bool = False) -> Iterator[Message]:
        for event in update.events:
            start_s, end_s = self._origin_s + event.start_s, self._origin_s + event.end_s
            yield FinalEvent(
                time=_now(),
                start_s=start_s,
                end_s=end_s,
                label=event.label,
                score=float(event.score),
                several_people=event.several_people,
                start_time=self._latest_arrival - timedelta(seconds=self._time_s - start_s),
                end_time=self._latest_arrival - timedelta(seconds=self._time_s - end_s),
            )
        label, score = (None, 0.0) if is_last else update.current
        if label != self._label:
            self._label = label
            yield Provisional(time=_now(), time_s=self._time_s, label=label, score=float(score))
        if self._with_steps:
            yield Steps(time=_now(), time_s=self._time_s, origin_s=self._origin_s, update=update)

    def _beat(self) -> Iterator[Message]:
        if self._time_s < self._next_heartbeat_s:
            return
        self._next_heartbeat_s = (self._time_s // HEARTBEAT_S + 1) * HEARTBEAT_S
        delay_s = (_now() - self._latest_arrival).total_seconds()
        if delay_s > BEHIND_S:
            yield Behind(time=_now(), delay_s=delay_s)
        yield Heartbeat(
            time=_now(),
            time_s=self._time_s,
            frames=self._frames,
            lost_bytes=self._lost_bytes,
            delay_s=delay_s,
        )


@contextmanager
def _short_collections() -> Iterator[None]:
    """Keep what is loaded out of garbage collection: a pass over PyTorch takes over 100 ms."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _now() -> datetime:
    return datetime.now(UTC)
