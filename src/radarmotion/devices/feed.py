"""What a source of frames hands over while they arrive."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from radarmotion.capture.config import RadarConfig

Ranges = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Block:
    """Consecutive whole frames as the card sent them, or none if it is silent."""

    first_frame: int = 0
    """Counted from the start of the run. Skipped frames and long outages leave a jump."""
    frames: int = 0
    raw: bytes = b""
    lost: Ranges = ()
    """The bytes of `raw` that never came. They are zeros."""
    waited_s: float = 0.0
    """Since the last of these frames was complete."""
    silent_s: float = 0.0
    """Since the latest packet."""
    follows_skip: bool = False
    """Whether frames before these were dropped because they were not read in time."""

    @property
    def lost_bytes(self) -> int:
        return sum(stop - start for start, stop in self.lost)

    def part(self, start: int, stop: int) -> "Block":
        """Frames `start` to `stop` of this block."""
        stop = min(stop, self.frames)
        low, high = (index * (len(self.raw) // self.frames) for index in (start, stop))
        lost = tuple(
            (max(a, low) - low, min(b, high) - low) for a, b in self.lost if a < high and b > low
        )
        return Block(
            self.first_frame + start, stop - start, self.raw[low:high], lost, self.waited_s
        )


class Feed(Protocol):
    """A radar, or a recording played in its place."""

    config: "RadarConfig"

    def start(self) -> None: ...

    def read(self) -> Block:
        """The frames that have come. Without any, it returns within a moment."""

    def drain(self) -> Block:
        """The frames that still wait for packets, once the source has fallen silent."""

    def recover(self, silent_s: float) -> bool:
        """Deal with a stall: True if a new run began, False to wait on, or a `DeviceError`."""

    def close(self) -> None: ...
