"""Blocks of frames to messages, on one clock that runs on through gaps."""

import math
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from radarmotion.capture.config import RadarConfig
from radarmotion.devices.feed import Block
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
from radarmotion.model.session import Session, Update
from radarmotion.recognizer import Recognizer

BEHIND_S = 1.0
HEARTBEAT_S = 1.0
_WARM_UP_S = 1.0


class Reporter:
    """It takes `seconds` of stream at most. Other options go to `Recognizer.follow`."""

    def __init__(
        self,
        recognizer: Recognizer,
        config: RadarConfig,
        *,
        seconds: float | None = None,
        with_steps: bool = False,
        **options: Any,
    ) -> None:
        self.recognizer = recognizer
        """May be replaced at any time."""
        self._waveform, self._layout = config.waveform, config.layout
        self._period_s = self._waveform.frame_period_s
        self._limit_s = math.inf if seconds is None else seconds
        self._with_steps, self._options = with_steps, options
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
    def is_following(self) -> bool:
        return self._session is not None

    @property
    def is_silent(self) -> bool:
        return self._silent_since_s is not None

    @property
    def _time_s(self) -> float:
        return self._origin_s + self._session_frames * self._period_s

    def frames_left(self, after_s: float = 0.0) -> float:
        return (self._limit_s - self._time_s - after_s) / self._period_s - 1e-6

    def warm_up(self) -> None:
        """Compile the kernels, and learn of a model that does not suit, before frames queue up."""
        session = self.recognizer.follow(self._waveform, **self._options)
        layout = self._layout
        silence = bytes(layout.frame_bytes(self._waveform))
        for index in range(math.ceil(_WARM_UP_S / self._period_s)):
            session.push(layout.decode(silence, self._waveform, index))
        session.finish()
        self._pools = ThreadpoolController().select(user_api="openmp")  # The session limits BLAS.

    def begin_run(self) -> None:
        """The feed counts its frames from 0 again."""
        self._next_frame = 0

    def end(self) -> Iterator[Message]:
        yield from self._finish_session()
        yield End(
            time=_now(), time_s=self._time_s, frames=self._frames, lost_bytes=self._lost_bytes
        )

    def fall_silent(self, silent_s: float) -> Iterator[Message]:
        self._silent_since_s = time.monotonic() - silent_s
        yield from self._finish_session()
        if self.frames_left() > 0:
            yield Gap(time=_now(), reason="stall", start_s=self._time_s, end_s=None)

    def take(self, block: Block) -> Iterator[Message]:
        yield from self._bridge(block)
        self._next_frame = block.first_frame + block.frames
        if self.frames_left() <= 0:
            return
        if self.frames_left() < block.frames:
            block = block.part(0, math.ceil(self.frames_left()))
        if self.recognizer is not self._session_recognizer:
            yield from self._finish_session()
        if self._session is None:
            self._session_recognizer = self.recognizer
            self._session = self._session_recognizer.follow(self._waveform, **self._options)
        self._latest_arrival = _now() - timedelta(seconds=block.waited_s)
        layout = self._layout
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


def _now() -> datetime:
    return datetime.now(UTC)
