"""What an SDK .cfg says about its antennas. Most name a chip, which has several boards."""

from dataclasses import replace
from functools import partial

import numpy as np

from radarmotion.capture.boards import board, switched_on
from radarmotion.capture.dialects.sdk_commands import Commands
from radarmotion.capture.settings import RadarConfig
from radarmotion.core.antennas import Antennas
from radarmotion.core.errors import ConfigError, Problem

_PLATFORMS = {"xwr14xx": "xWR1443BOOST", "xwr18xx": "xWR1843BOOST", "xwr68xx_aop": "IWR6843AOP"}
"""The visualiser's platforms for which TI has only one layout."""


def with_antennas(
    config: RadarConfig, commands: Commands, slot_period_s: float | None = None
) -> RadarConfig:
    """The config with its layout, calibration and mount, where it names or states a layout."""
    config = replace(config, adapt_antennas=partial(_adapted, commands, slot_period_s))
    try:
        layout = _stated(commands) or _named(config, commands)
        return config.with_antennas(layout and config.adapt_antennas(layout))
    except ConfigError as error:  # The maps need none of these lines.
        return config.with_problems(Problem("antennas", "The config gives no angles.", str(error)))


def _adapted(commands: Commands, slot_period_s: float | None, layout: Antennas) -> Antennas:
    antennas = _mounted(_calibrated(layout, commands), commands)
    antennas = replace(antennas, bpm=_is_bpm(commands), slot_period_s=slot_period_s)
    return switched_on(antennas, commands.last("channelCfg", 2, 3, 4, 5).whole(0))


def _named(config: RadarConfig, commands: Commands) -> Antennas | None:
    if "board" in commands.remarks:
        return board(commands.remarks["board"])
    # The visualiser's header is copied from file to file. One transmitter gains little by it.
    name, waveform = _PLATFORMS.get(commands.remarks.get("platform", "").lower()), config.waveform
    if not name or ("6843" in name) != (waveform.start_frequency_hz < 70e9):
        return None
    return board(name) if len(set(waveform.tx_masks)) > 1 else None


def _numbers(commands: Commands, name: str, *counts: int) -> np.ndarray:
    line = commands.last(name, *counts)
    return np.array([line.number(index) for index in range(len(line.fields))])


def _stated(commands: Commands) -> Antennas | None:
    """From the virtual array of TI's people tracking, or of the low-power SDK."""
    spacing_m = None
    if "antGeometry0" in commands and "antGeometry1" in commands:
        sides = [_numbers(commands, f"antGeometry{side}", 12) for side in (0, 1)]
        places = np.stack(sides, axis=1).reshape(3, 4, 2)
    elif "antGeometryCfg" in commands and "chirpComnCfg" in commands:
        values = _numbers(commands, "antGeometryCfg", 12, 14)
        is_spaced = len(values) == 14 and (values[12:] > 0.1).all()
        across_mm, up_mm = values[12:] if is_spaced else (1, 1)
        places = values[:12].reshape(2, 3, 2)[..., ::-1] * [1, up_mm / across_mm]
        spacing_m = float(across_mm) / 1e3 if is_spaced else None
    else:
        return None
    tx, rx = places[:, 0] - places[0, 0], places[0]
    if not np.allclose(places, tx[:, None] + rx):
        raise ConfigError(
            "Correct its antenna geometry: all transmitters must share the receivers."
        )
    return Antennas(tx=tx.tolist(), rx=rx.tolist(), spacing_m=spacing_m)


def _calibrated(antennas: Antennas, commands: Commands) -> Antennas:
    """A line of ones leaves a board's own phases. Any other was measured, and so holds them."""
    if len(antennas.tx) > 3 or len(antennas.rx) != (3 if "chirpComnCfg" in commands else 4):
        return antennas  # These lines count every receiver of the chip.
    count = len(antennas.tx) * len(antennas.rx)
    corrections = np.ones(count, complex)
    if "antPhaseRot" in commands:
        corrections *= _numbers(commands, "antPhaseRot", count)
    if (name := "compRangeBiasAndRxChanPhase") in commands:
        corrections *= _numbers(commands, name, *{1 + 2 * count, 25})[1:].view(complex)[:count]
    if (corrections == corrections[0]).all():
        return antennas
    phases_deg = -np.angle(corrections, deg=True).reshape(len(antennas.tx), -1) % 360
    return replace(antennas, phases_deg=phases_deg.tolist())


def _mounted(antennas: Antennas, commands: Commands) -> Antennas:
    if "sensorPosition" not in commands:
        return antennas
    height_m, _, tilt_deg = _numbers(commands, "sensorPosition", 3, 5)[-3:].tolist()
    return replace(antennas, height_m=height_m or None, tilt_deg=tilt_deg)


def _is_bpm(commands: Commands) -> bool:
    if "chirpComnCfg" in commands:
        return commands.last("chirpComnCfg", 7).whole(4) == 4
    return any(line.whole(1) for line in commands.all("bpmCfg") if len(line.fields) == 4)
