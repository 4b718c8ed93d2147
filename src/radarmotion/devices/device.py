"""What every device offers to live recognition and recording."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.files import PathLike
from radarmotion.capture.byte_ranges import ByteRange
from radarmotion.capture.config import RadarConfig, read_config, read_notes
from radarmotion.capture.opening import is_recording, open_recording
from radarmotion.capture.shipped import SHIPPED_CONFIGS, or_shipped
from radarmotion.capture.take import TakeWriter
from radarmotion.core.errors import ConfigError
from radarmotion.core.frames import Frames
from radarmotion.core.points import LOST, Points

WAIT_S = 15.0
STALL_S = 2.0
MAX_DELAY_S = 5.0


@dataclass(frozen=True)
class Delivery:
    """Consecutive frames, numbered from the start of the run. An outage leaves a jump."""

    frames: Frames | Points
    stored: bytes = b""
    """What a take holds for these frames. Only the recorder needs it."""
    lost: Sequence[ByteRange] = ()
    """The bytes of `stored` that never came. They are zeros. Of a packet of points that never came,
    nothing is stored, and the size is a guess."""
    waited_s: float = 0.0
    """The time since the last of these frames was complete."""
    follows_skip: bool = False
    """Whether frames before these were dropped because they were not read in time."""

    @property
    def lost_bytes(self) -> int:
        return sum(stop - start for start, stop in self.lost)

    @property
    def mostly_lost(self) -> NDArray[np.bool_]:
        """For each frame, whether too little of it came to be of use."""
        frames = self.frames
        if isinstance(frames, Points):
            return frames.counts == LOST
        if frames.lost is None:
            return np.zeros(len(frames), bool)
        return frames.lost.mean(axis=(1, 2)) > 0.5

    def head(self, count: int) -> Self:
        """The first `count` frames."""
        size = count * len(self.stored) // len(self.frames)
        lost = [(start, min(stop, size)) for start, stop in self.lost if start < size]
        return replace(self, frames=self.frames[:count], stored=self.stored[:size], lost=lost)


class Device(Protocol):
    """A radar, or a recording played in its place. It runs for the length of a `with` block."""

    config: RadarConfig
    title: str
    blank: Frames | Points
    """One empty frame, in the form in which it yields frames: raw samples, or points."""
    take_suffix: str = ".bin"
    stalled_s: float = 0.0
    """How long it has been silent, once that counts as a stall."""
    can_restart: bool = False
    """Whether it may be started again after it has failed."""

    @property
    def sends_points(self) -> bool:
        return isinstance(self.blank, Points)

    @property
    def frame_bytes(self) -> int:
        """The most that a frame adds to a take."""
        return self.config.frame_bytes

    def take_writer(
        self, path: PathLike, details: Mapping[str, Any] | None = None, force: bool = False
    ) -> TakeWriter:
        """What saves the `stored` and `lost` of its deliveries as a take."""
        return TakeWriter(path, self.config, details, force)

    def lost_frame(self) -> Delivery:
        """What stands in a take for a frame that never came."""
        return Delivery(self.blank, bytes(self.frame_bytes), [(0, self.frame_bytes)])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Stop it, and let go of its ports."""
        return

    def read(self) -> Delivery | None:
        """The frames that have come. Without any, it returns within a moment."""

    def drain(self, stop: bool = False) -> Iterator[Delivery]:
        """The frames still on their way after a stall, or after it is told to `stop`."""
        return iter(())

    def recover(self) -> bool:
        """Deal with a stall: True if a new run began, False to wait on, or a `DeviceError`."""
        return False

    def explain_stall(self) -> str:
        """Why it is silent, as far as is known, and what to do."""
        return "Check its power and cables."

    def cue(self, label: str, seconds: float = 0.0) -> None:
        """Begin a take of `seconds` with the next frame, or with 0 get ready for one."""
        return


def stall_limit_s(stall_s: float, frame_period_s: float) -> float:
    """The pause between slow frames is no stall."""
    return max(stall_s, 3 * frame_period_s)


def choose_config(config: RadarConfig | PathLike) -> RadarConfig:
    """A config file, the name of a shipped config, or a take whose config is wanted."""
    if isinstance(config, RadarConfig):
        return config
    path = or_shipped(Path(config))
    if not (path.is_file() or (path.is_dir() and is_recording(path))):
        raise ConfigError(
            f"There is no config file {config}. Give the path of one, a take made with it, or "
            f"the name of a shipped one: {', '.join(SHIPPED_CONFIGS)}."
        )
    if path.suffix.lower() == ".dat" and (notes := read_notes(path)):
        return notes.config
    return open_recording(path).config if is_recording(path) else read_config(path)
