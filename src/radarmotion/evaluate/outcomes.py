"""What one method answered in one cell, in the form in which it is cached."""

from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel

from radarmotion.core.timeline import Event
from radarmotion.model.method import Scores

Row = dict[str, Any]
Known = Literal["times", "order", "label"]


class Trained(BaseModel, frozen=True):
    """None stands for what the method does not tell."""

    seconds: float = 0.0
    was_resumed: bool = False
    """If so, `seconds` counts only the part after the stop."""
    steps: int | None = 0
    reached_plateau: bool | None = None
    parameters: int | None = None
    losses: dict[str, list[float]] = {}


class TakeAnswer(BaseModel, frozen=True, ser_json_bytes="base64", val_json_bytes="base64"):
    episode: int
    name: str
    duration_s: float
    known: Known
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
    trained: Trained = Trained()
    predicted: list[str] = []
    """The best class of each clip, episode after episode."""
    open_set_scores: list[float] = []
    takes: list[TakeAnswer] = []

    @classmethod
    def of(cls, episodes: Iterable[Scores]) -> Self:
        """Only the best class of each query is kept, so memory does not grow with the classes."""
        predicted: list[str] = []
        known: list[float] = []
        for scores in episodes:
            predicted += [scores.classes[best] for best in scores.logits.argmax(axis=1).tolist()]
            known += [] if (own := scores.open_set_score) is None else np.asarray(own).tolist()
        return cls(predicted=predicted, open_set_scores=known)
