"""Finding maps that were made from one recording, though their values are not all equal.

Noise never repeats. So a picture that was resized or saved as JPEG keeps the fine grain of its
original, and overlapping cuts of one recording share whole steps, while other takes do neither.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.sparse import coo_array

from radarmotion.core.maps import Floats
from radarmotion.sources.source import Source

SIDE = 48
COPY_SIMILARITY = 0.55
"""Of two grains. Separate real takes reach about 0.3, and most copies 0.6 to 0.9."""
MIN_GRAINS = 400
"""Of `SIDE` squared. A map that is flat elsewhere has too little noise to tell."""
MIN_VALUES = 12
"""The different values in a step that is not taken for a blank, a frame or a rule."""
OVERLAP_SHARE = 0.1
MIN_SHARED_STEPS = 4
MAX_HOLDERS = 100
ROW_BATCH_SIZE = 1024

Pair = tuple[int, int]


@dataclass(frozen=True)
class Look:
    grain: NDArray[np.int8]
    """The signs of a thumbnail's checkerboard pattern, which no change of scale alters."""
    steps: NDArray[np.uint64]
    """A hash of each step that has detail."""

    @classmethod
    def of(cls, sample: Source) -> "Look":
        kind, strips, steps = sample.kinds[0], [], []
        for maps in sample.blocks([kind]):
            power_db = maps[kind].power_db
            if len(power_db):
                rows = np.ascontiguousarray(power_db.reshape(len(power_db), -1), np.float32)
                strips.append(_resized(rows, len(rows)))
                steps.append(_hashes(rows))
        pattern = np.diff(np.diff(_resized(np.concatenate(strips), SIDE + 1), axis=0), axis=1)
        grain = (pattern > 1e-3).astype(np.int8) - (pattern < -1e-3)
        return cls(grain.ravel(), np.unique(np.concatenate(steps)))


def find_lookalikes(looks: Sequence[Look | None], labels: Sequence[Hashable]) -> list[Pair]:
    """The places of takes that overlap, and of copies that have the same labels."""
    known = {place: look for place, look in enumerate(looks) if look}
    by_label = defaultdict(list)
    for place, look in known.items():
        if np.count_nonzero(look.grain) >= MIN_GRAINS:
            by_label[labels[place]].append(place)
    pairs = [
        (places[one], places[other])
        for places in by_label.values()
        for one, other in _copies([known[place].grain for place in places])
    ]
    places = list(known)
    overlaps = _overlaps([look.steps for look in known.values()]) if known else ()
    return pairs + [(places[one], places[other]) for one, other in overlaps]


def _copies(grains: Sequence[NDArray[np.int8]]) -> Iterator[Pair]:
    """Each grain with the first that is like it."""
    units = np.array(grains, np.float32)
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    for start in range(0, len(units), ROW_BATCH_SIZE):
        stop = start + ROW_BATCH_SIZE
        firsts = (units[start:stop] @ units[:stop].T > COPY_SIMILARITY).argmax(axis=1)
        yield from ((one, first) for one, first in enumerate(firsts.tolist(), start) if first < one)


def _overlaps(steps: Sequence[NDArray[np.uint64]]) -> Iterator[Pair]:
    counts = np.array([len(own) for own in steps])
    takes = np.repeat(np.arange(len(steps)), counts)
    _, numbers, holders = np.unique(np.concatenate(steps), return_inverse=True, return_counts=True)
    # What most takes hold is part of a figure's frame, not of a recording.
    is_shared = (holders[numbers] > 1) & (holders[numbers] <= min(len(steps) / 2, MAX_HOLDERS))
    places = takes[is_shared], numbers[is_shared]
    held = coo_array((np.ones(len(places[0])), places), (len(steps), len(holders))).tocsr()
    shared = (held @ held.T).tocoo()
    shorter = np.minimum(counts[shared.row], counts[shared.col])
    is_overlap = shared.data >= np.maximum(OVERLAP_SHARE * shorter, MIN_SHARED_STEPS)
    return zip(shared.row[is_overlap].tolist(), shared.col[is_overlap].tolist(), strict=True)


def _resized(rows: Floats, height: int) -> Floats:
    return np.asarray(Image.fromarray(rows).resize((SIDE + 1, height), Image.Resampling.BOX))


def _hashes(rows: Floats) -> NDArray[np.uint64]:
    has_detail = np.count_nonzero(np.diff(np.sort(rows)), axis=1) >= MIN_VALUES
    factors = np.cumprod(np.full(rows.shape[1], 0x9E3779B97F4A7C15, np.uint64))
    hashes: NDArray[np.uint64] = rows[has_detail].view(np.uint32) @ factors
    return hashes
