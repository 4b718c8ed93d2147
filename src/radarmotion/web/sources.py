"""What the live view can show: a radar, a recording played again, or the simulator."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain, count, repeat
from typing import Any

from radarmotion.capture.recording import Recording
from radarmotion.devices.dca1000.alignment import can_show_a_shift
from radarmotion.devices.dca1000.radar import WAIT_S, Radar, choose_config, stall_limit_s
from radarmotion.devices.dca1000.unattended import UnattendedRadar
from radarmotion.devices.feed import Feed
from radarmotion.devices.replay import Replay
from radarmotion.live.watch import MAX_DELAY_S

ARM_AGAIN_S = 10.0


@dataclass(frozen=True)
class Source:
    feed: Feed
    title: str
    can_restart: bool = False
    """Whether the feed may be started again after it has failed."""
    takes: Mapping[str, Recording] = field(default_factory=dict)
    """Recordings that it brings along, by name."""


def radar_source(card: str, config: Any, serial: str | None) -> Source:
    """A screen on a wall outlives any outage: it restarts the radar, or else the card alone."""
    config = choose_config(config)
    rest_s = config.waveform.frame_period_s * (1 - config.waveform.duty_cycle)
    if serial:
        kind, wait_s = Radar, WAIT_S
    elif can_show_a_shift(rest_s):
        kind, wait_s = UnattendedRadar, stall_limit_s(config, ARM_AGAIN_S)
    else:
        # Armed again under a running radar, the card would shift every frame unnoticed.
        kind, wait_s = Radar, math.inf
    radar = kind(card, config, serial, wait_s=wait_s, max_delay_s=MAX_DELAY_S)
    return Source(radar, f"radar at {radar.address.host}", can_restart=wait_s < math.inf)


def replay_source(recording: Recording) -> Source:
    return Source(Replay(repeat(recording)), "replay of a recording")


def demo_source(seed: int) -> Source:
    from radarmotion.demo import demo_take

    first = demo_take(seed)
    takes = chain([first], map(demo_take, count(seed + 1)))
    return Source(Replay(takes), "simulated", takes={f"simulated-{seed}": first})
