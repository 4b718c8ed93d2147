"""What one method answered in one cell. Every figure is worked out from these."""

from typing import Literal

from pydantic import BaseModel

from radarmotion.core.timeline import Event


class Trained(BaseModel, frozen=True):
    seconds: float = 0.0
    was_resumed: bool = False
    """If so, `seconds` counts only the part after the stop."""
    parameters: int = 0
    losses: dict[str, list[float]] = {}

    @property
    def steps(self) -> int:
        return sum(map(len, self.losses.values()))


class ClipAnswers(BaseModel, frozen=True):
    """One entry for each query, episode after episode."""

    labels: list[str]
    predicted: list[int]
    """Indices into `labels`."""
    open_set_score: list[float] | None


class TakeAnswer(BaseModel, frozen=True, ser_json_bytes="base64", val_json_bytes="base64"):
    episode: int
    name: str
    duration_s: float
    known: Literal["times", "order", "label"]
    """What the truth holds. Without times, its events only stand in the right order."""
    truth: tuple[Event, ...]
    found: tuple[Event, ...]
    is_legal: bool | None
    """None without a grammar."""
    violations: tuple[str, ...]
    """Of the events found."""
    picture: bytes | None
    """A grey PNG of what the method saw, for the first few takes."""


class Outcome(BaseModel, frozen=True):
    trained: Trained
    clips: ClipAnswers | None = None
    takes: list[TakeAnswer] = []
