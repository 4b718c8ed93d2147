"""The features of the enrolled takes. Each take is encoded once, and the model keeps the result."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.parallel import run_split
from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.annotations import is_motion, is_unknown
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.default.balance import thinned
from radarmotion.methods.default.extractor import (
    ACTIVITY_LAG_ROWS,
    BaseClassifier,
    FeatureExtractor,
    Rows,
)
from radarmotion.methods.default.layers import LAG_ROWS, STRIDE
from radarmotion.model.support import content_hash, once_per_example
from radarmotion.preprocess.activity import active_steps, trim_idle
from radarmotion.preprocess.augment import augment, turn
from radarmotion.preprocess.segments import single_motions

COPIES = 4
"""Of each motion: as it is marked, as its whole take, and augmented."""
STRENGTH = 2.0
"""Of augmentation. A tall, vigorous person may move twice as fast as a calm one."""
TURNS_DEG = (70, 150, 210, 290)
MARGIN_S, ACTIVE_MARGIN_S = 0.05, 0.6
PART_SHARE = 1 / 3
PARTS = np.linspace([0, PART_SHARE], [1 - PART_SHARE, 1], 4)
"""Of a motion's time. They give the evidence for each step of a stream."""
OTHER_CUTS = np.array([[0, 0.45], [0.55, 1], [-0.15, 0.8], [0.2, 1.15]])
"""In their place for a correction, which must not return by being cut otherwise."""
REST_ROWS = (5, 9, 16, 28, 48)
"""The lengths of the stretches that are taken from time in which no class is performed."""
MAX_REST_STRETCHES = 600
MAX_MARKED_SHARE = 0.35
"""Of a stretch of rest."""
WINDOW_ROWS = 512
TAKES_WORTH_A_THREAD = 4
START, MIDDLE, END, MARKED_START, MARKED_END, MASS, LULL = range(7)
"""The measures of a motion. Times are in rows, and NaN where nobody marked them."""


class TakeFeatures(NamedTuple):
    """In the precision of a model file."""

    copies: NDArray[np.float16]
    """(motion, copy, feature). The turned copies follow the first `COPIES`."""
    parts: NDArray[np.float16]
    """(motion, part, feature): of the motion itself, then of its augmented copies."""
    measures: Floats
    """(motion, measure)"""
    rest: NDArray[np.float16]
    """(stretch, feature): movement that is said to be of no class."""

    @staticmethod
    def join(takes: Sequence["TakeFeatures"]) -> "TakeFeatures":
        return TakeFeatures(*map(np.concatenate, zip(*takes, strict=True)))


@once_per_example
def motions_of(take: Example) -> list[Example]:
    """Clips as `classify` will get them: a take of one motion keeps the idle time near it."""
    if len(take.events or ()) == 1:
        return [trim_idle(replace(take, label=take.labels[0]))]
    if take.events == () and take.label:
        return [trim_idle(replace(take))]
    return [*map(trim_idle, single_motions([take]))]


@once_per_example
def _key(take: Example) -> bytes:
    """All that its features depend on."""
    marks = take.events and [(float(e.start_s), float(e.end_s)) for e in sorted(take.events)]
    notes = marks, [(is_motion(label), is_unknown(label)) for label in take.labels]
    return hashlib.sha256(content_hash(take) + repr(notes).encode()).digest()


class SupportCache:
    """The features of the takes that were last asked for."""

    def __init__(self, extractor: FeatureExtractor) -> None:
        self.extractor = extractor
        self._found: dict[bytes, TakeFeatures] = {}

    def __deepcopy__(self, memo: object) -> "SupportCache":
        twin = SupportCache(self.extractor)
        twin._found = self._found
        return twin

    @one_blas_thread()
    def features(self, takes: Sequence[Example]) -> list[TakeFeatures]:
        keys = [*map(_key, takes)]
        found = {key: self._found[key] for key in keys if key in self._found}
        new = [
            *{key: take for key, take in zip(keys, takes, strict=True) if key not in found}.items()
        ]

        def extract_some(start: int, stop: int) -> None:
            found.update({key: _extract(self.extractor, take) for key, take in new[start:stop]})

        run_split(extract_some, len(new), TAKES_WORTH_A_THREAD)
        self._found = {key: found[key] for key in keys}
        return [found[key] for key in keys]

    def with_base(self, base: BaseClassifier) -> "SupportCache":
        """For this extractor with a base-class classifier, so that no take is encoded again."""
        extended = SupportCache(replace(self.extractor, base=base))
        for key, (copies, parts, measures, rest) in self._found.items():
            copies, parts, rest = (
                base.extend(own).astype(np.float16) for own in (copies, parts, rest)
            )
            extended._found[key] = TakeFeatures(copies, parts, measures, rest)
        return extended

    def arrays(self) -> dict[str, NDArray[Any]]:
        if not (takes := [*self._found.values()]):
            return {}
        keys = np.frombuffer(b"".join(self._found), np.uint8).reshape(len(takes), -1)
        counts = np.array([(len(take.copies), len(take.rest)) for take in takes])
        return {"keys": keys, "counts": counts, **TakeFeatures.join(takes)._asdict()}

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        if arrays:
            ends = arrays["counts"].cumsum(0).T
            split = [np.split(arrays[n], ends[int(n == "rest")]) for n in TakeFeatures._fields]
            takes = map(TakeFeatures._make, zip(*split, strict=True))
            self._found = dict(zip(map(bytes, arrays["keys"]), takes, strict=False))


def _extract(extractor: FeatureExtractor, take: Example) -> TakeFeatures:
    width = sum(group.width for group in extractor.groups)
    # A take's augmentations follow from the take alone, whatever it is enrolled with.
    rng = np.random.default_rng([*content_hash(take)])
    turns = len(TURNS_DEG) if Kind.POINTS in take.clip.levels else 1
    found = [_extract_motion(extractor, motion, rng) for motion in motions_of(take)]
    copies, parts, measures = zip(*found, strict=True) if found else ((), (), ())
    return TakeFeatures(
        np.array(copies, np.float16).reshape(-1, COPIES + turns, width),
        np.array(parts, np.float16).reshape(-1, 2 * len(PARTS), width),
        np.array(measures, np.float32).reshape(-1, LULL + 1),
        np.vstack([np.empty((0, width)), *_rest(extractor, take)], dtype=np.float16),
    )


def _extract_motion(
    extractor: FeatureExtractor, motion: Example, rng: np.random.Generator
) -> tuple[Floats, Floats, list[float]]:
    """A marked motion is seen amid the rest of its take, as it will be in a stream."""
    rows = extractor.encode(motion.clip)
    # The rest of the take may hold other movement, which `classify` will see too.
    spans = [_span(motion), _span(replace(motion, events=None))]
    if not motion.events:
        # Someone who sways on the spot before and after would draw the motion out.
        spans.append(_active_span(motion.clip))
    own = extractor.describe(rows, spans)
    anchors = own.anchors[0 if motion.events else -1]
    start, _, end = anchors
    shares = OTHER_CUTS if is_unknown(motion.labels[0]) else PARTS

    def parts_of(rows: Rows, anchors: Floats, shares: NDArray) -> Floats:
        spans = (anchors[0] + (anchors[2] - anchors[0]) * shares).round().astype(int)
        return extractor.describe(rows, spans.clip(0, len(rows) - LAG_ROWS)).features

    copies, parts = [*own.features[:2]], [parts_of(rows, anchors, shares)]
    varied = [augment(motion, rng, STRENGTH) for _ in range(COPIES - len(copies))]
    for each in [*varied, *(replace(motion, clip=clip) for clip in _turned(motion.clip, rng))]:
        before = _backwards(each.clip) if len(copies) == COPIES - 1 else None
        its_rows = extractor.encode(each.clip, before)
        copy = extractor.describe(its_rows, [_span(each)])
        if len(copies) < COPIES:
            parts.append(parts_of(its_rows, copy.anchors[0], shares[len(copies) % 2 :: 2]))
        copies += [*copy.features]
    row_s = STRIDE * motion.clip.nominal_step_s
    marks = [time_s / row_s for e in motion.events or () for time_s in (e.start_s, e.end_s)]
    activity = rows.activity[max(int(start) + 1, 0) : int(end) + 2]
    sizes = activity.sum(), _longest_lull(activity)
    measures = [*anchors, *(marks or [np.nan] * 2), *sizes]
    return np.array(copies), np.vstack(parts), measures


def _turned(clip: Clip, rng: np.random.Generator) -> list[Clip]:
    """Points can face any way. A map can only be seen from behind, with its speeds reversed."""
    if Kind.POINTS in clip.levels:
        return [turn(clip, angle_deg, rng) for angle_deg in TURNS_DEG]
    flips = {kind: -1 if "velocity" in kind.dims else 1 for kind in clip.levels}
    return [Clip({k: v[:, :: flips[k]] for k, v in clip.levels.items()}, clip.step_s)]


def _backwards(clip: Clip) -> Clip:
    """Some other motion, to come just before the clip."""
    return Clip({kind: levels[::-1] for kind, levels in clip.levels.items()}, clip.step_s)


def _span(motion: Example) -> tuple[int, int]:
    steps = slice(0, len(motion.clip))
    for event in motion.events or ():
        steps = motion.clip.steps_between(event.start_s - MARGIN_S, event.end_s + MARGIN_S)
    return _in_rows(steps)


def _active_span(clip: Clip) -> tuple[int, int]:
    active, margin = active_steps(clip), round(ACTIVE_MARGIN_S / clip.nominal_step_s)
    return _in_rows(slice(max(active.start - margin, 0), min(active.stop + margin, len(clip))))


def _in_rows(steps: slice) -> tuple[int, int]:
    return steps.start // STRIDE, -(-steps.stop // STRIDE)


def _longest_lull(activity: Floats) -> int:
    return int(np.diff(np.flatnonzero(activity > activity.max(initial=0) / 3)).max(initial=1)) - 1


def _rest(extractor: FeatureExtractor, take: Example) -> list[Floats]:
    """Stretches of all lengths in which something moves, and none of the classes is marked."""
    if take.events is None:
        return []
    found, steps = [], STRIDE * WINDOW_ROWS
    most = -(-MAX_REST_STRETCHES * steps // max(len(take.clip), steps))
    for first in range(0, len(take.clip), steps):
        rows, step_s = extractor.encode(take.clip[first : first + steps]), take.clip.nominal_step_s
        times_s = (first + STRIDE * (np.arange(len(rows)) + 0.5 - ACTIVITY_LAG_ROWS)) * step_s
        is_marked = np.zeros(len(rows), bool)
        for event in filter(lambda event: is_motion(event.label), take.events):
            is_marked |= (times_s >= event.start_s) & (times_s < event.end_s)
        if len(spans := _unmarked_spans(rows, is_marked)):
            found.append(extractor.describe(rows, thinned(spans, most)).features)
    return found


def _unmarked_spans(rows: Rows, is_marked: NDArray[np.bool_]) -> NDArray[np.intp]:
    last = len(rows) - LAG_ROWS
    starts = [(s, n) for n in REST_ROWS for s in range(0, max(last - n + n // 3, 1), n // 3 + 1)]
    spans = np.unique([(start, min(start + length, last)) for start, length in starts], axis=0)
    totals = np.pad([rows.activity, rows.activity * is_marked], ((0, 0), (1, 0))).cumsum(1)
    mass, marked = totals[:, spans[:, 1] + LAG_ROWS] - totals[:, spans[:, 0]]
    return spans[
        (mass > np.maximum(0.25 * np.diff(spans)[:, 0], 2)) & (marked < MAX_MARKED_SHARE * mass)
    ]
