"""What one method answered in one cell, in the form in which it is cached."""

from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel
from scipy.special import softmax

from radarmotion.core.timeline import Event
from radarmotion.events.curve import Detections
from radarmotion.events.metrics import Tally, compare, merge_equal_neighbours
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
    below_threshold: tuple[Event, ...]
    is_legal: bool | None
    """None without a grammar."""
    violations: tuple[str, ...]
    """Of the events found."""
    picture: bytes | None = None
    """A grey PNG of what the method saw, for the takes with the most errors."""

    def tally(self) -> Tally:
        if self.known == "label":
            truth, found = merge_equal_neighbours(self.truth), merge_equal_neighbours(self.found)
            return compare(truth, found, self.duration_s)
        return compare(self.truth, self.found, self.duration_s)

    def errors(self) -> int:
        """Its missed and surplus events or, without times, the edits to its order."""
        tally = self.tally()
        is_timed = self.known == "times"
        return (
            tally.true_events + tally.found_events - 2 * tally.hits() if is_timed else tally.edits
        )

    def matched(self, below_threshold: bool = False) -> Detections:
        events = self.found + self.below_threshold * below_threshold
        return Detections.match(self.truth, events, self.duration_s, self.known == "times")


class Outcome(BaseModel, frozen=True):
    trained: Trained = Trained()
    predicted: list[str] = []
    """The best class of each clip, episode after episode."""
    closed_set_scores: list[float] = []
    open_set_scores: list[float] = []
    takes: list[TakeAnswer] = []

    @classmethod
    def of(cls, episodes: Iterable[Scores]) -> Self:
        """Only the best class of each query is kept, so memory does not grow with the classes."""
        predicted: list[str] = []
        closed: list[float] = []
        known: list[float] = []
        for scores in episodes:
            predicted += [scores.classes[best] for best in scores.logits.argmax(axis=1).tolist()]
            closed += softmax(scores.logits, axis=1).max(axis=1).tolist()
            known += [] if (own := scores.open_set_score) is None else np.asarray(own).tolist()
        return cls(predicted=predicted, closed_set_scores=closed, open_set_scores=known)
