"""Infineon's BGT60TR13C, through the `ifxradarsdk` that its users install. Untried on hardware."""

import json
import logging
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any

import numpy as np

from radarmotion._runtime.files import PathLike, read_text
from radarmotion.capture.boards import BOARDS
from radarmotion.capture.config import RadarConfig
from radarmotion.capture.config_files import strict_json
from radarmotion.capture.dialects import infineon
from radarmotion.capture.dialects.fields import Table
from radarmotion.checks.config import check_coverage
from radarmotion.core.errors import ConfigError, DeviceError
from radarmotion.devices.device import Delivery, choose_config
from radarmotion.devices.usb import UsbDevice

logger = logging.getLogger(__name__)

_CHIP = "BGT60TR13C"
_FULL_SCALE = 4095
_MAX_TIMEOUT_MS = 0xFFFF
_TOLERATED_ROUNDING = 0.01
_FIXES = {
    "ErrorNoDevice": "Plug the board in, and close Radar Fusion GUI or whatever else holds it.",
    "ErrorDeviceBusy": "Unplug the board once.",
    "ErrorCommunicationError": "Check its cable.",
    "ErrorTimeout": "Check its cable, and unplug it once.",
    "ErrorFirmwareVersionNotSupported": "Update the board's firmware with Radar Fusion GUI.",
}


class InfineonBoard(UsbDevice):
    """`board` is `infineon` for the first one found, or `infineon:UUID`."""

    def __init__(self, board: str, config: RadarConfig | PathLike, **limits: Any) -> None:
        chosen = choose_config(config)
        if chosen.dialect != infineon.DIALECT or chosen.source is None:
            raise ConfigError(
                f"An Infineon board needs a config.json of Infineon's kit, but {chosen.name} is "
                "none. Pass one, or usb-bgt60tr13c."
            )
        text = strict_json(read_text(chosen.source, ConfigError))
        self._chirp = infineon.chirp_settings(Table(json.loads(text, strict=False)))
        # Three receivers are the mark of this chip. `_start` makes sure of it.
        antennas = BOARDS[_CHIP] if self._chirp["rx_mask"] == 0b111 else None
        stored = RadarConfig.for_waveform(chosen.waveform).with_layout(bits=12)
        super().__init__(stored.with_antennas(antennas), **limits)
        self._uuid, self._config_name = board.partition(":")[2].strip() or None, chosen.name
        self.title = "Infineon board"
        self.blank = self.config.layout.decode(bytes(self.frame_bytes), chosen.waveform)
        try:
            modules = "fmcw", "fmcw.types", "common.exceptions"
            self._fmcw, self._types, self._errors = (
                import_module(f"ifxradarsdk.{name}") for name in modules
            )
        except (ImportError, OSError, RuntimeError) as failure:
            raise DeviceError(
                f"An Infineon board needs ifxradarsdk, which does not load: {failure}. It is not "
                "on PyPI: pip install the wheel for this computer from radar_sdk/python_wheels in "
                "Infineon's Radar Development Kit."
            ) from None
        for problem in check_coverage(chosen.waveform):
            logger.warning("%s", problem)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except self._errors.GeneralError as failure:
            name = type(failure).__name__
            fix = _FIXES.get(name, f"Check that the board can run {self._config_name}.")
            raise DeviceError(f"Infineon's SDK says: {failure} ({name}). {fix}") from None

    def _start(self, stack: ExitStack) -> None:
        waveform = self.config.waveform
        wanted = self._types.FmcwSimpleSequenceConfig(
            frame_repetition_time_s=waveform.frame_period_s,
            chirp_repetition_time_s=waveform.loop_period_s,
            num_chirps=waveform.loops,
            tdm_mimo=False,
            chirp=self._types.FmcwSequenceChirp(**self._chirp),
        )
        with self._explained():
            self._sensor = sensor = stack.enter_context(self._fmcw.DeviceFmcw(uuid=self._uuid))
            if waveform.antennas and (chip := sensor.get_sensor_type().name) != _CHIP:
                raise DeviceError(
                    f"{self._config_name} is for the three receivers of a {_CHIP}, but the board "
                    f"is a {chip}. Switch on other receivers, which gives no angles."
                )
            sensor.set_acquisition_sequence(sensor.create_simple_sequence(wanted))
            self._check_timing(sensor.get_acquisition_sequence().loop)
            sensor.start_acquisition()
        stack.callback(self._stop)
        self._next_frame, self._latest_s, self._has_lost = 0, time.monotonic(), False

    def _check_timing(self, frames: Any) -> None:
        """The chip rounds its times, which would put every second and every speed off."""
        waveform, chirps = self.config.waveform, frames.sub_sequence.contents.loop
        for name, wanted_s, set_s in (
            ("frame", waveform.frame_period_s, frames.repetition_time_s),
            ("chirp", waveform.loop_period_s, chirps.repetition_time_s),
        ):
            if not math.isclose(wanted_s, set_s, rel_tol=_TOLERATED_ROUNDING):
                raise ConfigError(
                    f"{self._config_name} asks for a {name} every {wanted_s:g} s, but the board "
                    f"makes that {set_s:g} s. Put that time in the config."
                )

    def _stop(self) -> None:
        with suppress(self._errors.GeneralError):  # It may be unplugged.
            self._sensor.stop_acquisition()

    def _receive(self) -> list[Delivery]:
        with self._explained():
            try:
                # A time-out may come in mid-frame, so it is as long as a stall, and ends the run.
                timeout_ms = math.ceil(min(self._stall_s * 1000, _MAX_TIMEOUT_MS))
                cube = self._sensor.get_next_frame(timeout_ms)[0]
            except (self._errors.ErrorFrameAcquisitionFailed, self._errors.ErrorFifoOverflow):
                # Only a new start makes sure that the next bytes begin a frame.
                self._sensor.stop_acquisition()
                self._sensor.start_acquisition()
                self._has_lost = True
                return []
        now_s = time.monotonic()
        if self._has_lost and self._next_frame:  # Frames come with no number.
            self._next_frame += max(round((now_s - self._latest_s) / self._period_s) - 1, 1)
        layout, waveform = self.config.layout, self.config.waveform
        counts = np.rint((cube + 1) * (_FULL_SCALE / 2)) - (_FULL_SCALE + 1) // 2
        raw = layout.encode(counts.transpose(1, 0, 2)[None, :, None], waveform)
        frames = layout.decode(raw, waveform, self._next_frame)
        self._next_frame, self._latest_s, self._has_lost = self._next_frame + 1, now_s, False
        return [Delivery(frames, raw)]
