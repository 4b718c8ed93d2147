"""A stream described row by row: what the head for steps sees."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats
from radarmotion.methods.default.encoders import Encoders
from radarmotion.methods.default.features import root, unit
from radarmotion.methods.default.shapes import GLIMPSE_ROWS

LOOK_AHEAD_ROWS = 4
LOOK_BACK_ROWS = 24
ROW_BATCH_SIZE = 512


class Moments:
    """Takes consecutive blocks of whole rows. How they are cut does not matter."""

    def __init__(self, encoders: Encoders) -> None:
        self._encoders = encoders
        self._past: list[Floats] | None = None
        self._earlier: dict[int, Floats] = {}

    def push(self, block: Clip) -> tuple[Floats, Floats]:
        """What the head sees at each row, and the moment's embedding. Both end at that row."""
        inputs, self._past = self._encoders.resume(block, self._past)
        parts, embeddings = [], []
        for index, features in enumerate(inputs):
            deep = self._after_earlier_rows(index, features.deep)
            shape, rhythm = np.split(deep, features.shape.shape[1:], axis=1)
            glimpse = _trailing(deep, GLIMPSE_ROWS)
            embeddings.append(features.glimpse(glimpse, _trailing(np.square(deep), GLIMPSE_ROWS)))
            now = _trailing(shape, 3, LOOK_AHEAD_ROWS - 2)
            views = now, _trailing(rhythm, 2), glimpse, _trailing(rhythm, LOOK_BACK_ROWS)
            parts += [*(unit(root(view)) for view in views), 0.5 * embeddings[-1]]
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
