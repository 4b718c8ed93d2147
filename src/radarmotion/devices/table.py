"""The kinds of radar that can be connected."""

from collections.abc import Callable
from typing import Any

from radarmotion._runtime.files import PathLike
from radarmotion.capture.config import RadarConfig
from radarmotion.core.errors import DeviceError
from radarmotion.devices.dca1000.radar import Radar
from radarmotion.devices.device import Device

DEVICES: dict[str, Callable[..., Device]] = {"card": Radar}
"""Each under the argument that says where it is. The first whose argument is given is chosen."""


def connect(config: RadarConfig | PathLike, **options: Any) -> Device:
    """The device that `options` name, not yet started."""
    for argument, device in DEVICES.items():
        if options.get(argument) is not None:
            return device(config=config, **options)
    raise DeviceError(f"No radar is named. Give {' or '.join(f'`{name}=`' for name in DEVICES)}.")
