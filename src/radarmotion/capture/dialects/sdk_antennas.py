"""What an SDK .cfg says about its antennas. Most name a chip, which has several boards."""

from dataclasses import replace

import numpy as np

from radarmotion.capture.boards import BOARDS, board, switched_on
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
    try:
        if not (antennas := _stated(commands) or _named(config, commands)):
            return config
        antennas = replace(
            _mounted(_calibrated(antennas, commands), commands),
            bpm=_is_bpm(commands),
            slot_period_s=slot_period_s,
        )
        rx_mask = commands.last("channelCfg", 2, 3, 4, 5).whole(0)
        return config.with_antennas(switched_on(antennas, rx_mask))
    except ConfigError as error:  # The maps need none of these lines.
        return config.with_problems(Problem("antennas", "The config gives no angles.", str(error)))


def _named(config: RadarConfig, commands: Commands) -> Antennas | None:
    if "board" in commands.remarks:
        return board(commands.remarks["board"])
    name = _PLATFORMS.get(commands.remarks.get("platform", "").lower())
    return BOARDS[name] if name and len(set(config.waveform.tx_masks)) > 1 else None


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
        across_mm, up_mm = values[12:] if values[12:].all() and len(values) > 12 else (2.418, 2.418)
        places = values[:12].reshape(2, 3, 2)[..., ::-1] * [1, up_mm / across_mm]
        spacing_m = float(across_mm) / 1e3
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
    count = len(antennas.tx) * len(antennas.rx)
    corrections = np.ones(count, complex)
    if "antPhaseRot" in commands:
        corrections *= _numbers(commands, "antPhaseRot", count)
    if lines := commands.all(name := "compRangeBiasAndRxChanPhase"):
        parts = _numbers(commands, name, max(len(lines[-1].fields), 1 + 2 * count))
        corrections *= parts[1 : 1 + 2 * count].view(complex)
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
