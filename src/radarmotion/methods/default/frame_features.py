"""The features of a stream, row by row: what the head for steps sees."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats
from radarmotion.methods.default.encoders import Encoders, Past, root, unit
from radarmotion.methods.default.layers import WINDOW_ROWS

LOOK_AHEAD_ROWS = 4
LOOK_BACK_ROWS = 24


class FrameFeatures:
    """Takes consecutive blocks of whole rows. How they are cut does not matter."""

    def __init__(self, encoders: Encoders) -> None:
        self._encoders = encoders
        self._past: Past = {}
        self._earlier: dict[int, Floats] = {}

    def push(self, block: Clip) -> tuple[Floats, Floats]:
        """What the head sees at each row, and the window's embedding. Both end at that row."""
        parts, embeddings = [], []
        for index, features in enumerate(self._encoders.encode(block, self._past)):
            deep = self._after_earlier_rows(index, features.deep)
            stage2, stage3 = np.split(deep, features.stage2.shape[1:], axis=1)
            window = _trailing(deep, WINDOW_ROWS)
            mean_square = _trailing(np.square(deep), WINDOW_ROWS)
            embeddings.append(features.window_projection(window, mean_square))
            now = _trailing(stage2, 3, LOOK_AHEAD_ROWS - 2)
            groups = now, _trailing(stage3, 2), window, _trailing(stage3, LOOK_BACK_ROWS)
            parts += [*(unit(root(group)) for group in groups), 0.5 * embeddings[-1]]
        return np.hstack(parts), unit(np.hstack(embeddings))

    def _after_earlier_rows(self, index: int, rows: Floats) -> Floats:
        if index not in self._earlier:
            self._earlier[index] = np.repeat(rows[:1], LOOK_BACK_ROWS, axis=0)
        rows = np.concatenate([self._earlier[index], rows])
        self._earlier[index] = rows[-LOOK_BACK_ROWS:]
        return rows


def _trailing(rows: Floats, count: int, delay: int = 0) -> Floats:
    """For each row after the `LOOK_BACK_ROWS` first, the mean of `count` that end `delay` back."""
    first = rows[LOOK_BACK_ROWS + 1 - delay - count :]
    shape = count, len(rows) - LOOK_BACK_ROWS, rows.shape[1]
    return as_strided(first, shape, (rows.strides[0], *rows.strides)).sum(0) / np.float32(count)
