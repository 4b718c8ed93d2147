"""Timing contenders side by side, so that their ratio holds on a busy machine too."""

import time
from collections.abc import Callable, Mapping
from typing import TypeVar

Name = TypeVar("Name")


def best_seconds(
    contenders: Mapping[Name, Callable[[], object]], rounds: int = 5, warm_up: bool = True
) -> dict[Name, float]:
    """The shortest wall time of each. They take turns, after one untimed run to compile."""
    times: dict[Name, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + warm_up):
        for name, run in contenders.items():
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    return {name: min(seconds[warm_up:]) for name, seconds in times.items()}
