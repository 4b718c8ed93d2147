"""What live recognition reports. Seconds count from the first frame, gaps included."""

import os
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from radarmotion.model.session import Update

Reason = Literal["stall", "lost", "behind"]


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, kw_only=True)
class Message:
    type: ClassVar[str]
    time: datetime = field(default_factory=now)
    """When it was reported, in UTC."""

    def to_json(self) -> dict[str, Any]:
        return {"type": self.type} | {key: _plain(value) for key, value in asdict(self).items()}

    def to_text(self) -> str:
        """For a person who watches. Empty if it tells them nothing."""
        return ""


def _line(time: datetime, text: str) -> str:
    return f"{time.astimezone():%H:%M:%S}  {text}"


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return round(value, 6) if isinstance(value, float) else value


@dataclass(frozen=True, kw_only=True)
class Provisional(Message):
    """The current motion changed. A later `FinalEvent` may overrule it."""

    type: ClassVar[str] = "provisional"
    time_s: float
    label: str | None
    """None when nothing moves."""
    score: float

    def to_text(self) -> str:
        return _line(self.time, f"  {self.label}?") if self.label else ""


@dataclass(frozen=True, kw_only=True)
class FinalEvent(Message):
    type: ClassVar[str] = "event"
    start_s: float
    end_s: float
    label: str
    score: float
    several_people: bool
    track: int = 0
    position_m: tuple[float, float] | None = None
    zone: str | None = None
    start_time: datetime
    end_time: datetime
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    """By which a receiver can tell an event that was sent again."""
    take: str | None = None
    """The name of the take that was saved around it."""

    def to_text(self) -> str:
        crowd = f", track {self.track}" * bool(self.track) + f", {self.zone}" * bool(self.zone)
        crowd += ", several people" * self.several_people
        about = f"{self.start_s:.1f} to {self.end_s:.1f} s, score {self.score:.2f}{crowd}"
        return _line(self.time, f"{self.label}  ({about})")


@dataclass(frozen=True, kw_only=True)
class Heartbeat(Message):
    """Frames are arriving and being recognised."""

    type: ClassVar[str] = "heartbeat"
    time_s: float
    frames: int
    lost_bytes: int
    delay_s: float
    failed: dict[str, int] = field(default_factory=dict)
    """For each output, the events that it has given up on."""


@dataclass(frozen=True, kw_only=True)
class Gap(Message):
    """A stretch that was not seen. A stall is reported as it begins, and again if it ends."""

    type: ClassVar[str] = "gap"
    reason: Reason
    start_s: float
    end_s: float | None

    def to_text(self) -> str:
        end = "on" if self.end_s is None else f"to {self.end_s:.1f} s"
        return _line(self.time, f"[nothing seen from {self.start_s:.1f} s {end}: {self.reason}]")


@dataclass(frozen=True, kw_only=True)
class Behind(Message):
    """Frames wait for recognition, which is too slow for them."""

    type: ClassVar[str] = "behind"
    delay_s: float

    def to_text(self) -> str:
        return _line(self.time, f"[{self.delay_s:.1f} s behind the radar]")


@dataclass(frozen=True, kw_only=True)
class End(Message):
    """The stream was ended on request."""

    type: ClassVar[str] = "end"
    time_s: float
    frames: int
    lost_bytes: int
    failed: dict[str, int] = field(default_factory=dict)

    def to_text(self) -> str:
        return f"Ended after {self.time_s:.1f} s; {self.lost_bytes:,} bytes were lost."


@dataclass(frozen=True, kw_only=True)
class Steps(Message):
    """The maps of the latest frames, for a display. Reported only on request."""

    type: ClassVar[str] = "steps"
    time_s: float
    origin_s: float
    """The time from which the update's steps count."""
    update: Update = field(repr=False)
