"""The recent blocks of a stream, to be read again by step."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any


class Tape:
    """Of arrays or of `Points`. It copies only what is read across two blocks."""

    def __init__(self, join: Callable[[Sequence[Any]], Any], steps_a_frame: int = 1) -> None:
        self._join, self.steps_a_frame = join, steps_a_frame
        self._blocks: deque[tuple[int, Any]] = deque()
        self._steps = 0

    @property
    def frames(self) -> int:
        return self._steps // self.steps_a_frame

    def add(self, block: Any) -> None:
        if len(block):
            self._blocks.append((self._steps, block))
            self._steps += len(block)

    def read(self, frames: range) -> Any:
        start, stop = frames.start * self.steps_a_frame, frames.stop * self.steps_a_frame
        parts = []
        for first, block in reversed(self._blocks):
            if first < stop:
                parts.append(block[max(start - first, 0) : stop - first])
            if first <= start:
                break
        return parts[0] if len(parts) == 1 else self._join(parts[::-1])

    def forget(self, before_frame: int) -> None:
        blocks, before = self._blocks, before_frame * self.steps_a_frame
        while blocks and blocks[0][0] + len(blocks[0][1]) <= before:
            blocks.popleft()
