"""Finding maps that were made from one recording, though their values are not all equal.

Noise never repeats. So a picture that was resized or saved as JPEG keeps the fine noise of its
original, and overlapping cuts of one recording share whole steps, or their speckle if each was
rescaled by itself, while other takes do none of that.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.sparse import coo_array

from radarmotion.core.maps import Floats
from radarmotion.sources import pictures
from radarmotion.sources.source import Source

SIDE = 48
COPY_SIMILARITY = 0.55
"""The cosine of two thumbnails' signs. Separate real takes reach 0.3, most copies 0.6 to 0.9."""
MIN_SIGNS = 400
"""Of `SIDE` squared. A map that is flat elsewhere has too little noise to tell."""
MIN_VALUES = 12
"""The different values in a step that is not taken for a blank, a frame or a rule."""
OVERLAP_SHARE = 0.1
MIN_SHARED_STEPS = 4
MAX_HOLDERS = 100
ROW_BATCH_SIZE = 1024
SPECKLE_BITS = 64
MAX_SPECKLE_STEPS = 2048
PROBE_STEPS = 8
SHARED_SPECKLE = 0.45
"""The correlation of the signs where two windows overlap. Few separate real takes pass 0.25."""
SHARED_PICTURE_SPECKLE = 0.32
"""Windows that were resized and saved as JPEG keep 0.35 to 0.6. Separate pictures reach 0.23."""
MIN_SHARED_BITS = 600
MAX_NEIGHBOURS = 250
"""Of a class's takes on each side of one, in the data set's order, which are searched for it."""

Pair = tuple[int, int]


@dataclass(frozen=True)
class PerceptualHash:
    """What stays of a map when it is cut, resized or saved with loss."""

    signs: NDArray[np.int8]
    """The signs of a thumbnail's checkerboard pattern, which no change of scale alters."""
    steps: NDArray[np.uint64]
    """A hash of each step that has detail."""
    speckle: NDArray[np.uint64]
    """(2, step): the bins that stand above their neighbours, and those that lie below, as bits."""
    is_picture: bool

    @classmethod
    def of(cls, source: Source) -> Self:
        kind, strips, fine_strips, steps = source.kinds[0], [], [], []
        for block in source.maps(kind):
            if len(power_db := block.power_db):
                rows = np.ascontiguousarray(power_db.reshape(len(power_db), -1), np.float32)
                strips.append(_resized(rows, len(rows)))
                steps.append(_hashes(rows))
                if source.steps(kind) <= MAX_SPECKLE_STEPS:
                    width = min(SPECKLE_BITS + 2, rows.shape[1])
                    fine_strips.append(_resized(rows, len(rows), width))
        pattern = np.diff(np.diff(_resized(np.concatenate(strips), SIDE + 1), axis=0), axis=1)
        signs = (pattern > 1e-3).astype(np.int8) - (pattern < -1e-3)
        is_picture = any(file.suffix.lower() in pictures.SUFFIXES for file in source.files)
        return cls(
            signs.ravel(), np.unique(np.concatenate(steps)), _speckle(fine_strips), is_picture
        )


def find_lookalikes(
    hashes: Sequence[PerceptualHash | None], labels: Sequence[Hashable]
) -> list[Pair]:
    """The places of takes that overlap, and of copies that have the same labels."""
    known = {place: each for place, each in enumerate(hashes) if each}
    by_label = defaultdict(list)
    for place in known:
        by_label[labels[place]].append(place)
    pairs = []
    for places in by_label.values():
        windows = _rescaled_overlaps([known[place] for place in places])
        pairs += [(places[one], places[other]) for one, other in windows]
        if noisy := [p for p in places if np.count_nonzero(known[p].signs) >= MIN_SIGNS]:
            copies = _copies([known[place].signs for place in noisy])
            pairs += [(noisy[one], noisy[other]) for one, other in copies]
    places = list(known)
    overlaps = _overlaps([each.steps for each in known.values()]) if known else ()
    return pairs + [(places[one], places[other]) for one, other in overlaps]


def _copies(thumbnails: Sequence[NDArray[np.int8]]) -> Iterator[Pair]:
    """Each thumbnail with the first that is like it."""
    units = np.array(thumbnails, np.float32)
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


def _rescaled_overlaps(hashes: Sequence[PerceptualHash]) -> Iterator[Pair]:
    """Each take with those in which its opening steps, and all that follow them, are found."""
    speckles = [each.speckle for each in hashes]
    starts = np.cumsum([0, *(speckle.shape[1] for speckle in speckles)])
    joined = np.concatenate(speckles, axis=1)
    for one, own in enumerate(speckles):
        # The very first step has been blended with whatever lay beyond the edge.
        detailed = np.flatnonzero(np.bitwise_count(own[0] | own[1])[1:-PROBE_STEPS] > MIN_VALUES)
        if not len(detailed):
            continue
        own = own[:, detailed[0] + 1 :]
        first = starts[max(one - MAX_NEIGHBOURS, 0)]
        near = joined[:, first : starts[min(one + MAX_NEIGHBOURS, len(speckles))]]
        places = near.shape[1] - PROBE_STEPS
        scores = sum(
            (
                _agreement(own[:, step], near[:, step : step + places])
                for step in range(PROBE_STEPS)
            ),
            np.zeros(places, np.int16),
        )
        scores[starts[one] - first : starts[one + 1] - first] = 0
        least = SHARED_PICTURE_SPECKLE if hashes[one].is_picture else SHARED_SPECKLE
        for _ in range(3):
            best = int(scores.argmax()) + first
            other = int(np.searchsorted(starts, best, "right")) - 1
            steps = min(own.shape[1], starts[other + 1] - best)
            if _shared_speckle(own[:, :steps], joined[:, best : best + steps]) > least:
                yield one, other
            scores[starts[other] - first : starts[other + 1] - first] = 0


def _shared_speckle(one: NDArray[np.uint64], other: NDArray[np.uint64]) -> float:
    """How much better two stretches agree than when they are out of step, as like motions do."""
    lag = PROBE_STEPS
    bits = np.bitwise_count(one[0] | one[1] | other[0] | other[1])
    if bits[lag:].sum() < MIN_SHARED_BITS:
        return 0.0
    shifted = (_agreement(a[:, lag:], b[:, :-lag]).sum() for a, b in ((one, other), (other, one)))
    return float(_agreement(one, other).sum() / bits.sum() - max(*shifted, 0) / bits[lag:].sum())


def _agreement(one: NDArray[np.uint64], other: NDArray[np.uint64]) -> NDArray[np.int16]:
    """For each step, the bins whose signs agree less those whose signs differ."""
    same = np.bitwise_count(one[0] & other[0] | one[1] & other[1])
    opposite = np.bitwise_count(one[0] & other[1] | one[1] & other[0])
    return np.subtract(same, opposite, dtype=np.int16)


def _speckle(strips: Sequence[Floats]) -> NDArray[np.uint64]:
    if not strips:
        return np.zeros((2, 0), np.uint64)
    bends = np.nan_to_num(np.diff(np.concatenate(strips), 2, axis=1))
    # What lasts for the whole take, as a static echo does, is in other takes too.
    bends = np.where(np.abs(bends) > 1e-3, bends - bends.mean(axis=0), 0)
    signs = np.zeros((2, len(bends), SPECKLE_BITS), bool)
    signs[..., : bends.shape[1]] = bends < 0, bends > 0
    return np.packbits(signs, axis=2).view(np.uint64)[..., 0]


def _resized(rows: Floats, height: int, width: int = SIDE + 1) -> Floats:
    return np.asarray(Image.fromarray(rows).resize((width, height), Image.Resampling.BOX))


def _hashes(rows: Floats) -> NDArray[np.uint64]:
    has_detail = np.count_nonzero(np.diff(np.sort(rows)), axis=1) >= MIN_VALUES
    factors = np.cumprod(np.full(rows.shape[1], 0x9E3779B97F4A7C15, np.uint64))
    hashes: NDArray[np.uint64] = rows[has_detail].view(np.uint32) @ factors
    return hashes
