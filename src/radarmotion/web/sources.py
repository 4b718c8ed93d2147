"""What the live view can show: a radar, a recording played again, or the simulator."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain, count, repeat
from typing import Any

from radarmotion.capture.recording import Recording
from radarmotion.live.feed import Feed
from radarmotion.live.radar import WAIT_S, Radar
from radarmotion.live.replay import Replay
from radarmotion.live.watch import MAX_DELAY_S


@dataclass(frozen=True)
class Source:
    feed: Feed
    title: str
    can_restart: bool = False
    """Whether the feed may be started again after it has failed."""
    takes: Mapping[str, Recording] = field(default_factory=dict)
    """Recordings that it brings along, by name."""


def radar_source(card: str, config: Any, serial: str | None) -> Source:
    """A screen on a wall outlives any outage: it restarts the radar, or else waits for it."""
    wait_s = WAIT_S if serial else math.inf
    radar = Radar(card, config, serial, wait_s=wait_s, max_delay_s=MAX_DELAY_S)
    return Source(radar, f"radar at {radar.address.host}", can_restart=bool(serial))


def replay_source(recording: Recording) -> Source:
    return Source(Replay(repeat(recording)), "replay of a recording")


def demo_source(seed: int) -> Source:
    from radarmotion.demo import demo_take

    first = demo_take(seed)
    takes = chain([first], map(demo_take, count(seed + 1)))
    return Source(Replay(takes), "simulated", takes={f"simulated-{seed}": first})
