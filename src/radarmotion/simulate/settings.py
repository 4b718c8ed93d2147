"""Refusing a scene that cannot be."""

from radarmotion.core.errors import RadarMotionError


class SimulationError(RadarMotionError):
    """A scene is impossible, or a motion cannot be read."""


def require_within(setting: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise SimulationError(
            f"Expected {setting} from {low:g} to {high:g}, but found {value:g}. "
            "Choose a value in that span."
        )
