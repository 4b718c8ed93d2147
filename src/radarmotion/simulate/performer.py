"""An emulated radar with a simulated person before it, who follows the prompts of a study."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from radarmotion.capture.config import RadarConfig
from radarmotion.capture.opening import is_recording, open_recording
from radarmotion.capture.shipped import SHIPPED_CONFIGS
from radarmotion.core.errors import suggest
from radarmotion.core.timeline import IDLE
from radarmotion.devices.dca1000 import wire
from radarmotion.devices.dca1000.address import CardAddress
from radarmotion.devices.dca1000.emulator import FAILURE, SUCCESS, Emulator
from radarmotion.devices.dca1000.playback import wire_config, wire_frames
from radarmotion.devices.dca1000.wire import Command
from radarmotion.devices.device import choose_config
from radarmotion.simulate.motions import CONTINUOUS_MOTIONS, MOTIONS, normal_name
from radarmotion.simulate.people import Person
from radarmotion.simulate.scripts import MAX_TAKE_S
from radarmotion.simulate.takes import SimulatedTake, simulate_take

logger = logging.getLogger(__name__)

_MARGIN_S = (0.6, 1.0)
_MIN_S = 0.2


class Performer(Emulator):
    """Between studies, the person does at random the motions that were prompted so far."""

    def __init__(
        self, config: RadarConfig, at: str | CardAddress, rng: np.random.Generator, **options: Any
    ) -> None:
        self._config, self._acting = wire_config(config), rng.spawn(1)[0]
        self._person = Person.random(self._acting)
        self._prompted: set[str] = set()
        standing = self._simulate(IDLE)
        # The kernels are compiled before any client waits for a frame.
        standing.read(0, 1)
        options["loop"] = True
        super().__init__(standing, at, rng, **options)
        self._frames = self._at_will()

    def _obey(self, code: int, body: bytes) -> int:
        if code == Command.CUE:
            return self._follow(*wire.parse_cue(body))
        if code == Command.START:
            self._frames = self._at_will()
        status = super()._obey(code, body)
        return status | wire.TAKES_CUES_BIT if code == Command.READ_VERSION else status

    def _why_not(self, cue: bytes) -> str:
        return suggest(wire.parse_cue(cue)[0], MOTIONS)

    def _follow(self, label: str, seconds: float) -> int:
        if (motion := normal_name(label)) not in MOTIONS or not 0 <= seconds <= MAX_TAKE_S:
            return FAILURE
        self._prompted.add(motion)
        self._frames = self._on_cue(motion, seconds)
        return SUCCESS

    def _on_cue(self, motion: str, seconds: float) -> Iterator[bytes]:
        if seconds:
            yield from wire_frames(self._simulate(motion, max(seconds, _MIN_S)))
        while True:
            yield from wire_frames(self._simulate(IDLE))

    def _at_will(self) -> Iterator[bytes]:
        while True:
            for motion in self._acting.permutation(sorted(self._prompted or CONTINUOUS_MOTIONS)):
                yield from wire_frames(self._simulate(str(motion)))

    def _simulate(self, motion: str, seconds: float | None = None) -> SimulatedTake:
        if motion != IDLE:
            logger.info("The simulated person does %s.", motion)
        return simulate_take(
            [motion],
            self._config,
            person=self._person,
            margin_s=_MARGIN_S,
            duration_s=seconds,
            seed=int(self._acting.integers(2**63)),
        )


def emulator_for(
    source: Path, config: Path | None, at: str, rng: np.random.Generator, **options: Any
) -> Emulator:
    """An emulator that plays a take, or for a config one with a simulated person."""
    if str(source) in SHIPPED_CONFIGS or (source.is_file() and not is_recording(source, config)):
        return Performer(choose_config(source), at, rng, **options)
    return Emulator(open_recording(source, config), at, rng, **options)
