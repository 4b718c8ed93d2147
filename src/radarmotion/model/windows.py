"""Evidence for a recording of any length, from a function that sees one window at a time."""

from collections.abc import Callable

import numpy as np

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats


class WindowedEvidence:
    """An `EvidenceStream` whose windows lie at fixed places, however the blocks are cut.

    `evidence_of` gets `before + hop + after` steps, and returns one row for every `stride` of
    them. The rows of the `hop` steps in the middle are kept, so windows overlap without doubling
    anything. All sizes are in input steps, and multiples of `stride`.
    """

    def __init__(
        self,
        evidence_of: Callable[[Clip], Floats],
        columns: int,
        input_step_s: float,
        *,
        hop: int,
        before: int = 0,
        after: int = 0,
        stride: int = 1,
    ) -> None:
        self.step_s = input_step_s * stride
        self._evidence_of, self._columns = evidence_of, columns
        self._hop, self._before, self._after = hop, before, after
        self._stride = stride
        self._held: Clip | None = None

    def push(self, block: Clip) -> Floats:
        if len(block):
            past = silence(block, self._before) if self._held is None else self._held
            self._held = Clip.join([past, block])
        return self._drain()

    def flush(self) -> Floats:
        if self._held is None:
            return self._drain()
        owed = len(self._held) - self._before
        self._held = Clip.join([self._held, silence(self._held, self._after + -owed % self._hop)])
        rows = self._drain()[: -(-owed // self._stride)]
        self._held = None
        return rows

    def _drain(self) -> Floats:
        rows = [np.empty((0, self._columns), np.float32)]
        window = self._before + self._hop + self._after
        kept = slice(self._before // self._stride, (self._before + self._hop) // self._stride)
        while self._held is not None and len(self._held) >= window:
            rows.append(self._evidence_of(self._held[:window])[kept])
            self._held = self._held[self._hop :]
        return np.concatenate(rows, dtype=np.float32)


def silence(like: Clip, steps: int) -> Clip:
    """What lies beyond the ends of a recording."""
    levels = {k: np.zeros((steps, *v.shape[1:]), np.float32) for k, v in like.levels.items()}
    return Clip(levels, like.step_s)
