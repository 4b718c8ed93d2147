"""Recognition as it happens: the offline pipeline, fed by a radar."""

import gc
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from threading import Event
from typing import Any

from radarmotion._runtime.files import PathLike
from radarmotion.capture.config import RadarConfig
from radarmotion.core.errors import DeviceError
from radarmotion.devices.dca1000.radar import STALL_S, WAIT_S, Radar, stall_limit_s
from radarmotion.devices.feed import Feed
from radarmotion.live.messages import Message
from radarmotion.live.reporter import Reporter
from radarmotion.recognizer import Recognizer

MAX_DELAY_S = 5.0


def watch(
    recognizer: Recognizer | PathLike,
    card: str,
    config: RadarConfig | PathLike,
    serial: str | None = None,
    *,
    wait_s: float = WAIT_S,
    max_delay_s: float = MAX_DELAY_S,
    **options: Any,
) -> Generator[Message, None, None]:
    """What the radar behind the card at `card` sees, by a recognizer or a model file.

    The options are those of `Watcher`.

    >>> for message in watch("home.safetensors", "127.0.0.2", "radar.cfg"):
    ...     if message.type == "event":
    ...         print(message.label, message.start_time)
    """
    if not isinstance(recognizer, Recognizer):
        recognizer = Recognizer.load(recognizer)
    radar = Radar(card, config, serial, wait_s=wait_s, max_delay_s=max_delay_s)
    return Watcher(recognizer, radar, **options).messages()


class Watcher:
    """Starts a feed, reads it through its stalls, and stops it.

    It ends when `stop` is set or the `Reporter`, which gets the other options, has had its seconds.
    It raises `DeviceError` if the radar stays silent.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        feed: Feed,
        *,
        stall_s: float = STALL_S,
        stop: Event | None = None,
        **options: Any,
    ) -> None:
        self.reporter = Reporter(recognizer, feed.config, **options)
        self._feed, self._stop = feed, stop or Event()
        self._stall_s = stall_limit_s(feed.config, stall_s)

    def messages(self) -> Generator[Message, None, None]:
        """Start the feed and report on it. Closing the generator stops the feed."""
        self.reporter.warm_up()
        self.reporter.begin_run()
        with closing(self._feed), _short_collections():
            self._feed.start()
            try:
                yield from self._follow()
            except DeviceError:
                if self.reporter.is_following:
                    yield from self.reporter.fall_silent(0.0)
                raise
        yield from self.reporter.end()

    def _follow(self) -> Iterator[Message]:
        reporter = self.reporter
        while not self._stop.is_set() and reporter.frames_left() > 0:
            block = self._feed.read()
            if block.frames:
                yield from reporter.take(block)
            elif block.silent_s >= self._stall_s:
                if not reporter.is_silent:
                    while (rest := self._feed.drain()).frames:
                        yield from reporter.take(rest)
                    yield from reporter.fall_silent(block.silent_s)
                if reporter.frames_left(after_s=block.silent_s) <= 0:
                    return
                if self._feed.recover(block.silent_s):
                    reporter.begin_run()


@contextmanager
def _short_collections() -> Iterator[None]:
    """Keep what is loaded out of garbage collection: a pass over PyTorch takes over 100 ms."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
