"""An emulated radar with a simulated person before it, who follows the prompts of a study."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from radarmotion.capture.config import RadarConfig
from radarmotion.capture.opening import is_recording, open_recording
from radarmotion.capture.shipped import SHIPPED_CONFIGS
from radarmotion.checks.serial_link import SerialLink, cfg_commands
from radarmotion.core.errors import DataError, DeviceError, suggest
from radarmotion.core.maps import Kind
from radarmotion.core.timeline import IDLE
from radarmotion.devices.dca1000.address import CardAddress
from radarmotion.devices.dca1000.emulator import Emulator
from radarmotion.devices.dca1000.playback import wire_config
from radarmotion.devices.device import choose_config
from radarmotion.devices.emulation import Emulation
from radarmotion.devices.ti.emulator import BoardEmulator
from radarmotion.simulate.motions import CONTINUOUS_MOTIONS, MOTIONS, normal_name
from radarmotion.simulate.people import Person
from radarmotion.simulate.scripts import MAX_TAKE_S
from radarmotion.simulate.takes import SimulatedTake, simulate_take
from radarmotion.sources.point_files import is_point_file
from radarmotion.sources.readers import open_source

logger = logging.getLogger(__name__)

BOARD_CONFIG = "usb-60ghz"
_MARGIN_S = (0.6, 1.0)
_MIN_S = 0.2


class Performing(Emulation):
    """Between studies, the person does at random the motions that were prompted so far."""

    takes_cues = True

    def _cast(self, config: RadarConfig, rng: np.random.Generator) -> SimulatedTake:
        """Choose the person, and give a take of them standing still."""
        self._config, self._acting = config, rng.spawn(1)[0]
        self._person = Person.random(self._acting)
        self._prompted: set[str] = set()
        standing = self._simulate(IDLE)
        # The kernels are compiled before any client waits for a frame.
        next(self._frames_of(standing))
        return standing

    def _begin_run(self) -> None:
        self._frames = self._at_will()
        super()._begin_run()

    def _follow(self, label: str, seconds: float) -> str:
        if (motion := normal_name(label)) not in MOTIONS:
            return suggest(label, MOTIONS)
        if not 0 <= seconds <= MAX_TAKE_S:
            return f"A take lasts at most {MAX_TAKE_S:g} s."
        self._prompted.add(motion)
        self._frames = self._on_cue(motion, seconds)
        return ""

    def _on_cue(self, motion: str, seconds: float) -> Iterator[Any]:
        if seconds:
            yield from self._frames_of(self._simulate(motion, max(seconds, _MIN_S)))
        while True:
            yield from self._frames_of(self._simulate(IDLE))

    def _at_will(self) -> Iterator[Any]:
        while True:
            for motion in self._acting.permutation(sorted(self._prompted or CONTINUOUS_MOTIONS)):
                yield from self._frames_of(self._simulate(str(motion)))

    def _simulate(self, motion: str, seconds: float | None = None) -> SimulatedTake:
        if motion != IDLE:
            logger.info("The simulated person does %s.", motion, extra={"may_repeat": True})
        return simulate_take(
            [motion],
            self._config,
            person=self._person,
            margin_s=_MARGIN_S,
            duration_s=seconds,
            seed=int(self._acting.integers(2**63)),
        )


class Performer(Performing, Emulator):
    """Before a radar with a DCA1000."""

    def __init__(
        self, config: RadarConfig, at: str | CardAddress, rng: np.random.Generator, **options: Any
    ) -> None:
        standing, options["loop"] = self._cast(wire_config(config), rng), True
        Emulator.__init__(self, standing, at, rng, **options)


class BoardPerformer(Performing, BoardEmulator):
    """Before a board on USB. Our own detector finds the points, in place of the chip's."""

    def __init__(
        self, config: RadarConfig, at: str | CardAddress, rng: np.random.Generator, **options: Any
    ) -> None:
        self._cast(RadarConfig.for_waveform(config.waveform), rng)
        period_s, options["loop"] = config.waveform.frame_period_s, False
        BoardEmulator.__init__(self, tuple, period_s, _firmware(config), at, rng, **options)


def emulator_for(
    source: Path,
    config: Path | None,
    at: str | CardAddress,
    rng: np.random.Generator,
    *,
    board: bool = False,
    console_port: int | None = None,
    **options: Any,
) -> Emulation:
    """An emulator that plays a take, or for a config one with a simulated person.

    It is a `board` on USB, and not a card, also for a take of points and for a usb- config.
    """
    has_points, is_shipped = is_point_file(source, config), str(source) in SHIPPED_CONFIGS
    is_config = is_shipped or (
        source.is_file() and not (has_points or is_recording(source, config))
    )
    is_usb_config = is_shipped and SHIPPED_CONFIGS[str(source)].match("usb-*.cfg")
    if not (board or has_points or is_usb_config):
        options["console_port"] = console_port
        emulator = (
            Performer(choose_config(source), at, rng, **options)
            if is_config
            else Emulator(open_recording(source, config), at, rng, **options)
        )
        emulator.connection += f" --config {config or source}"
        return emulator
    if console_port is not None:
        raise DeviceError("A board always has its console, at the first port of `at=`.")
    if is_config:
        return BoardPerformer(choose_config(source), at, rng, **options)
    take = open_source(source, config)
    if not (take.points and (period_s := take.axes(Kind.POINTS).time_step_s)):
        raise DataError(
            f"A board plays points at their own pace, but {source} gives no "
            f"{'frame period' if take.points else 'points'}. Pass the .cfg that it was made with "
            "as `config=`; for raw samples, that has to name the board."
        )
    firmware = _firmware(choose_config(config or BOARD_CONFIG))
    return BoardEmulator(take.points, period_s, firmware, at, rng, **options)


def _firmware(config: RadarConfig) -> RadarConfig:
    """The config if it has a board send points, and else our own that does."""
    commands = cfg_commands(config)
    if commands and SerialLink.of(commands, config.waveform).point_format:
        return config
    return choose_config(BOARD_CONFIG)
