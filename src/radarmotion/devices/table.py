"""The kinds of radar that can be connected."""

import re
from collections.abc import Callable
from typing import Any

from radarmotion._runtime.files import PathLike
from radarmotion.capture.config import RadarConfig
from radarmotion.core.errors import DeviceError
from radarmotion.devices.dca1000.radar import Radar
from radarmotion.devices.device import Device
from radarmotion.devices.infineon import InfineonBoard
from radarmotion.devices.ti.board import Board

BOARDS: dict[str, Callable[..., Device]] = {r"infineon(:.*)?": InfineonBoard, r".*": Board}
"""Each under a pattern for `board`. The first that matches is chosen."""


def connect(
    config: RadarConfig | PathLike | None,
    card: str | None = None,
    serial: str | None = None,
    board: str | None = None,
    **limits: Any,
) -> Device:
    """The device that is named, not yet started. The arguments are those of `watch`."""
    if config is None:
        raise DeviceError("Give the radar's config as `config=`.")
    if card and not board:
        return Radar(card, config, serial, **limits)
    if not board or card or serial:
        raise DeviceError(
            "Name one radar: `card=`, with or without `serial=`, for a DCA1000; or `board=` alone "
            "for a board on USB."
        )
    name = str(board).strip()
    kind = next(BOARDS[form] for form in BOARDS if re.fullmatch(form, name, re.I | re.S))
    return kind(name, config, **limits)
