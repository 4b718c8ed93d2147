"""How events are to be decided and reported, whichever decoder finds them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from radarmotion.events.grammar import Grammar


@dataclass(frozen=True, kw_only=True)
class Decoding:
    idle: Collection[str]
    causal: bool
    grammar: Grammar | None
    thresholds: Mapping[str, float]
    """For any class, the lowest score at which its events are reported."""
    report_unknown: bool
