"""How events are to be decided and reported, whichever decoder finds them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from radarmotion.core.errors import ModelError, suggest
from radarmotion.events.grammar import Grammar


@dataclass(frozen=True, kw_only=True)
class Decoding:
    idle: Collection[str]
    causal: bool
    grammar: Grammar | None
    thresholds: Mapping[str, float]
    """For any class, the lowest score at which its events are reported."""
    report_unknown: bool


def check_thresholds(thresholds: Mapping[str, float], classes: Sequence[str]) -> None:
    for label, threshold in thresholds.items():
        if label not in classes:
            raise ModelError(
                f"There is a threshold for {label!r}, but no such class. {suggest(label, classes)}"
            )
        if not 0 <= threshold <= 1:
            raise ModelError(f"Expected a threshold from 0 to 1 for {label!r}, not {threshold}.")
