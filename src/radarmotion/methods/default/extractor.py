"""From levels to the features of stretches: all the work that does not depend on the classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radarmotion._runtime.parallel import run_split
from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats, Kind
from radarmotion.core.numerics import expit
from radarmotion.methods.default import moments
from radarmotion.methods.default.encoders import Encoder, Trunk, relu, root, unit
from radarmotion.methods.default.layers import EMBEDDINGS, LAG_ROWS, STRIDE
from radarmotion.methods.default.ridge import predict
from radarmotion.model.windows import silence
from radarmotion.preprocess.activity import step_energy

ANCHORS = np.array([0.03, 0.5, 0.97], np.float32)
"""The shares of a stretch's motion that are over at its start, its middle and its end."""
ACTIVITY_LAG_ROWS = 1.5
LEAD_IN_STEPS = 24
ENERGY_STEPS = 8
MIN_ENERGY = 0.05
FAINT_SHARE = 0.4
"""Of the highest energy in a stretch. Rows with less count less towards its anchors."""
COARSE_BINS = 48
CLIPS_WORTH_A_THREAD = 8


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of a stream."""

    activity: Floats
    """Near 1 where someone moves, and near 0 at rest."""
    energy: Floats
    levels: Floats
    """The map that shows motion best, coarsely."""
    stages: list[Floats]
    """Three for each trunk."""

    def __len__(self) -> int:
        return len(self.activity)

    def __iter__(self) -> Iterator[Floats]:
        return iter([self.activity, self.energy, self.levels, *self.stages])

    def __getitem__(self, rows: slice) -> "Rows":
        activity, energy, levels, *stages = (part[rows] for part in self)
        return Rows(activity, energy, levels, stages)

    def __add__(self, later: "Rows") -> "Rows":
        activity, energy, levels, *stages = map(np.concatenate, zip(self, later, strict=True))
        return Rows(activity, energy, levels, stages)


class Described(NamedTuple):
    """Arrays with an entry for each of some stretches."""

    features: Floats
    """Groups side by side, the embeddings first."""
    wholeness: Floats
    """The log-odds of being one whole motion."""
    anchors: Floats
    """The times of `ANCHORS`, in rows."""

    def take(self, index: ArrayLike | slice) -> "Described":
        return Described(*(part[index] for part in self))  # type: ignore[index]

    @staticmethod
    def join(some: Sequence["Described"]) -> "Described":
        return Described(*map(np.concatenate, zip(*some, strict=True)))


class Group(NamedTuple):
    """Some neighbouring columns of the features."""

    name: str
    kind: Kind
    width: int
    trunk: Trunk | None = None
    """Whose features they are."""


class BaseClassifier(NamedTuple):
    """A classifier of the training classes, whose scores are one more group of features.

    Through that group, a few examples from a new person draw on every training take.
    """

    classes: tuple[str, ...]
    coefficients: Floats

    def extend(self, features: NDArray[np.floating]) -> Floats:
        """The features, and the scores after them."""
        features = features.astype(np.float32, copy=False)
        return np.concatenate([features, predict(self.coefficients, features)], axis=-1)


@dataclass(frozen=True, eq=False)
class FeatureExtractor:
    """Training adds `tuned` trunks and a `base`. The pretrained encoders never change."""

    encoders: tuple[Encoder, ...]
    tuned: tuple[Trunk, ...] = ()
    base: BaseClassifier | None = None

    @property
    def trunks(self) -> tuple[Trunk, ...]:
        return *self.encoders, *self.tuned

    @cached_property
    def groups(self) -> list[Group]:
        groups = [
            Group(name, encoder.kind, width, encoder)
            for encoder in self.encoders
            for name, width in zip(("facing", "turned", "family"), EMBEDDINGS, strict=True)
        ]
        for trunk in self.trunks:
            named = zip(("stage1", "stage2", "stage3", "halves"), trunk.pooled_widths, strict=True)
            groups += [Group(name, trunk.kind, width, trunk) for name, width in named]
        groups.append(Group("levels", self.encoders[0].kind, 3 * COARSE_BINS))
        if self.base:
            groups.append(Group("base", self.encoders[0].kind, len(self.base.classes)))
        return groups

    def columns_of(self, trunk: Trunk) -> NDArray[np.bool_]:
        groups = self.groups
        return np.repeat([g.trunk is trunk for g in groups], [g.width for g in groups])

    def describe(self, rows: Rows, spans: ArrayLike) -> Described:
        """The features of (stretch, 2) `spans` of rows. `rows` go on for `LAG_ROWS` after each."""
        spans = np.asarray(spans)
        first = spans.min()
        rows, spans = rows[first : spans.max() + LAG_ROWS], spans - first
        times = np.arange(len(rows))
        is_inside = (times >= spans[:, :1]) & (times < spans[:, 1:] + LAG_ROWS)
        weights = is_inside * moments.row_weights(rows.activity)
        embeddings, wholeness = [], []
        for encoder, stage3 in zip(self.encoders, rows.stages[2::3], strict=False):
            own, whole = encoder.embed(moments.describe(weights, stage3))
            embeddings += own
            wholeness.append(whole)
        features = np.hstack([*embeddings, *map(unit, _pooled(weights * rows.energy, rows))])
        if self.base:
            features = self.base.extend(features)
        # Someone who sways on the spot may seem active, but is faint beside the motion.
        energy = is_inside * rows.energy
        loudness = (energy / (FAINT_SHARE * energy.max(1, keepdims=True))).clip(0, 1)
        anchors = _quantiles(weights * loudness**2) + np.float32(first - ACTIVITY_LAG_ROWS)
        return Described(features, np.mean(wholeness, axis=0), anchors)

    def encode(self, clip: Clip, before: Clip | None = None) -> Rows:
        """The rows of a clip as they would be in a stream: amid rest, or after `before`."""
        rest = _at_rest(clip, LEAD_IN_STEPS)
        lead_in = Clip.join([rest, before])[-LEAD_IN_STEPS:] if before else rest
        joined = Clip.join([lead_in, clip, rest[: len(RowStream.closing(clip))]])
        return RowStream(self).push(joined)[LEAD_IN_STEPS // STRIDE :]

    @one_blas_thread()
    def extract(self, clips: Sequence[Clip]) -> Described:
        """Each clip is one stretch, and is encoded alone, so other clips never change it."""
        found = {}

        def extract_some(start: int, stop: int) -> None:
            for index in range(start, stop):
                rows = self.encode(clips[index])
                found[index] = self.describe(rows, [[0, len(rows) - LAG_ROWS]])

        run_split(extract_some, len(clips), CLIPS_WORTH_A_THREAD)
        return Described.join([found[index] for index in range(len(clips))])


class RowStream:
    """Encodes consecutive blocks of a recording. How they are cut does not matter."""

    def __init__(self, extractor: FeatureExtractor) -> None:
        self._encoders, self._trunks = extractor.encoders, extractor.trunks
        self._pasts = [trunk.start() for trunk in self._trunks]
        self._energy = np.zeros(ENERGY_STEPS - 1, np.float32)

    @staticmethod
    def closing(last: Clip, more_rows: int = 0) -> Clip:
        """The silence that completes the rows of a recording that ends with `last`."""
        return silence(last, STRIDE * (LAG_ROWS + more_rows) + -len(last) % STRIDE)

    def push(self, block: Clip) -> Rows:
        """`block` holds whole rows."""
        pairs = zip(self._trunks, self._pasts, strict=True)
        stages = [trunk(block.levels[trunk.kind], past) for trunk, past in pairs]
        odds = [e.activity(own.stage3) for e, own in zip(self._encoders, stages, strict=False)]
        # The features trail the motion, so its energy must too.
        energy = np.concatenate([self._energy, step_energy(block)])
        self._energy = energy[len(block) :]
        energy = np.convolve(energy, np.ones(ENERGY_STEPS, np.float32), "valid")[::STRIDE]
        overview = block.overview[1]
        coarse = overview.reshape(-1, STRIDE, overview.shape[1]).mean(1) @ _coarsened(
            overview.shape[1]
        )
        flat = [stage for own in stages for stage in own]
        return Rows(expit(np.mean(odds, axis=0)), energy + np.float32(MIN_ENERGY), coarse, flat)


def _at_rest(clip: Clip, steps: int) -> Clip:
    """What the clip's room shows when nobody moves: the low level of each bin, and no points."""
    rest = silence(clip, steps)
    for kind, levels in clip.levels.items():
        if kind is not Kind.POINTS:
            rest.levels[kind][:] = np.partition(levels, len(clip) // 4, axis=0)[len(clip) // 4]
    return rest


@cache
def _coarsened(bins: int) -> Floats:
    places = np.arange(bins)[:, None] * COARSE_BINS // bins
    return (places == np.arange(COARSE_BINS)).astype(np.float32)


def _pooled(weights: Floats, rows: Rows) -> Iterator[Floats]:
    """Features as they are, which keep what is particular to a person, a room and a radar."""
    shares = weights / weights.sum(1, keepdims=True)
    late = shares * (shares.cumsum(1) - shares / 2)
    halves = 2 * np.stack([shares - late, late], axis=1).reshape(-1, len(rows))
    for first in range(0, len(rows.stages), 3):
        stages = rows.stages[first : first + 3]
        yield from (root(np.sqrt(shares @ np.square(stage))) for stage in stages)
        yield root(halves @ np.hstack(stages[1:])).reshape(len(shares), -1)
    spread = np.sqrt(relu(shares @ np.square(rows.levels) - np.square(shares @ rows.levels)) + 1e-5)
    yield root(np.hstack([(halves @ rows.levels).reshape(len(shares), -1), 2 * spread]))


def _quantiles(weights: Floats) -> Floats:
    """(stretch, anchor). Each row's weight is spread evenly over it."""
    totals = weights.cumsum(1)
    to_go = (ANCHORS * totals[:, -1:])[..., None] - (totals - weights)[:, None]
    return (to_go / (weights[:, None] + np.float32(1e-9))).clip(0, 1).sum(2)
