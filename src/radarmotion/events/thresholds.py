"""The lowest scores at which events are reported."""

from collections.abc import Mapping, Sequence

from radarmotion.core.errors import ModelError, suggest


def check_thresholds(thresholds: Mapping[str, float], classes: Sequence[str]) -> None:
    for label, threshold in thresholds.items():
        if label not in classes:
            raise ModelError(
                f"There is a threshold for {label!r}, but no such class. {suggest(label, classes)}"
            )
        if not 0 <= threshold <= 1:
            raise ModelError(f"Expected a threshold from 0 to 1 for {label!r}, not {threshold}.")
