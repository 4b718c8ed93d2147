"""Early stopping: training goes on until the loss on held-back examples no longer falls."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Example

Loss = Callable[[np.random.Generator], Tensor]

PARTS = 5
"""One of this many parts of the examples is held back."""
MIN_HELD_BACK = 2
"""Of a class: an episode needs a support and a query."""
PATIENCE_CHECKS = 6
COOL_DOWN_SHARE = 0.2


@dataclass
class Plateau:
    """A validation loss that is checked on the same batches `every` so many steps."""

    loss: Loss
    every: int
    checks: list[float] = field(default_factory=list)

    @property
    def reached_at(self) -> int | None:
        """The first step with no gain in the last six checks, nor in the last third of the run."""
        best, best_at = math.inf, 0
        for count, value in enumerate(self.checks, 1):
            if value < 0.99 * best - 0.002 * self.checks[0]:
                best, best_at = value, count
            elif count - best_at >= max(PATIENCE_CHECKS, count / 3):
                return count * self.every
        return None

    def share_done(self, step: int) -> float:
        """0 before the plateau. From there, the cool-down is the last part of the run."""
        reached_at = self.reached_at
        return min(1.0, (1 - COOL_DOWN_SHARE) * step / reached_at) if reached_at else 0.0

    def rate(self, step: int, share: float) -> float:
        """The share of the learning rate: a warm-up, a level stretch and a linear cool-down."""
        return min(1.0, 0.1 + step / self.every, (1 - share) / COOL_DOWN_SHARE)


def hold_back(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """The examples to train on, and the last fifth of each class or of the long takes.

    The last ones are less like the rest than a random choice would be.
    """
    has_streams = any(len(example.labels) > 1 for example in examples)
    if has_streams and len(examples) < PARTS and all(e.events is not None for e in examples):
        ends_s = {e: e.clip.duration_s for e in examples}
        cuts = [(e, end_s - end_s / PARTS, end_s) for e, end_s in ends_s.items()]
        return [e.crop(0, cut_s) for e, cut_s, _ in cuts], [e.crop(*span) for e, *span in cuts]
    groups = defaultdict(list)
    for example in examples:
        groups[() if has_streams else example.labels].append(example)
    held: set[Example] = set()
    for labels, own in groups.items():
        if len(own) < 2 * MIN_HELD_BACK:
            raise DataError(
                f"`until_plateau=` holds examples back, and so needs {2 * MIN_HELD_BACK} of each "
                f"kind, but found {len(own)} of {', '.join(labels) or 'these takes'}. Leave it out."
            )
        held.update(own[-max(MIN_HELD_BACK, len(own) // PARTS) :])
    return [e for e in examples if e not in held], [e for e in examples if e in held]
