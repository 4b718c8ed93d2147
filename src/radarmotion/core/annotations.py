"""What is known of a take, and the one rule for the labels that name no motion."""

from collections.abc import Collection

from radarmotion.core.errors import DataError, suggest
from radarmotion.core.timeline import IDLE, UNKNOWN, Event

SITTING_COLUMNS = ("person", "aspect_deg", "distance_m", "room", "session")
"""The columns of an index that the takes of one sitting share."""


def is_idle(label: str, idle: Collection[str] = ()) -> bool:
    """Whether a label names rest: `idle` in any letter case, or one of the classes in `idle`."""
    return label.casefold() == IDLE or label in idle


def is_unknown(label: str) -> bool:
    """Whether a label names motion of no class: `unknown` in any letter case."""
    return label.casefold() == UNKNOWN


def is_motion(label: str, idle: Collection[str] = ()) -> bool:
    """Whether a label names a class that is reported in streams."""
    return not (is_idle(label, idle) or is_unknown(label))


def require_idle_among(idle: Collection[str], classes: Collection[str]) -> None:
    for label in idle:
        if label not in classes:
            raise DataError(f"There is no class {label!r} to be idle. {suggest(label, classes)}")


class Annotations:
    """A take's class, its events, or only their order. The most exact of them counts."""

    label: str | None
    events: tuple[Event, ...] | None
    """Time that they leave out is idle. With none at all, `label` names a kind of rest."""
    order: tuple[str, ...] | None

    @property
    def labels(self) -> tuple[str, ...]:
        """Every label that it shows, in order of time."""
        if self.events:
            return tuple(event.label for event in sorted(self.events))
        return self.order or ((self.label,) if self.label else ())

    @property
    def is_labelled(self) -> bool:
        """A label file with no events counts: it says that nothing happens."""
        return bool(self.labels) or self.events is not None

    def motions(self, idle: Collection[str] = ()) -> tuple[str, ...]:
        """Its labels that are neither idle nor unknown, in order of time."""
        shown = () if self.events == () else self.labels
        return tuple(label for label in shown if is_motion(label, idle))


def resting_classes(takes: Collection[Annotations]) -> set[str]:
    """The classes that are idle because all their label files say that nothing happens."""
    moving = {label for take in takes if take.events != () for label in take.labels}
    return {label for take in takes for label in take.labels} - moving
