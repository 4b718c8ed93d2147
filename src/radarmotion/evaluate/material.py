"""The takes of a plan on one method's grid, cut as each use needs them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from radarmotion.capture.shipped import or_shipped
from radarmotion.core.examples import Example
from radarmotion.core.timeline import IDLE
from radarmotion.data.dataset import Dataset, Entry
from radarmotion.data.loading import load_examples
from radarmotion.evaluate.contenders import Contender
from radarmotion.evaluate.episodes import Item
from radarmotion.evaluate.plan import Plan
from radarmotion.nn.digests import digest_examples
from radarmotion.preprocess.segments import single_motions


class Material:
    """Nothing is read until it is needed, so it is cheap to send to another process."""

    def __init__(self, plan: Plan, contender: Contender) -> None:
        self.plan, self.contender = plan, contender
        # Another process may have another working directory.
        self._dataset = Dataset(map(_with_absolute_paths, plan.dataset), plan.dataset.name)
        self._wants_whole_takes = contender.cls.learns_sequences
        self._is_cut = plan.request.pieces > 1 or plan.request.piece_s is not None

    @cached_property
    def takes(self) -> list[Example]:
        return load_examples(self._dataset, self.contender.preprocessing)

    @cached_property
    def digest(self) -> str:
        return digest_examples(self.takes)

    def source(self, takes: Sequence[int]) -> list[Example]:
        """The source group, as a user would pass it to `Recognizer.fit`."""
        if not self._is_cut:
            return [self.takes[take] for take in takes]
        wanted = set(takes)
        items = (item for item in self.plan.items if item.take in wanted)
        return [self.sample(item) for item in items if self.plan.takes[item.take].motions]

    def sample(self, item: Item) -> Example:
        """A take of one motion, or a piece of it, to enrol or classify."""
        take = self.motion_only(item)
        if self._wants_whole_takes and not self._is_cut:
            return take
        motion = next(e for e in single_motions([take]) if e.label == item.label)
        return self._piece(motion, item.piece) if self._is_cut else motion

    def motion_only(self, item: Item) -> Example:
        """A take of one motion, with any other labels that it has left to be idle time."""
        take = self.takes[item.take]
        if item.label == IDLE:
            return replace(take, label=IDLE, events=(), order=None)
        events = take.events and tuple(e for e in take.events if e.label == item.label)
        return replace(take, label=item.label, events=events, order=None)

    def _piece(self, motion: Example, piece: int) -> Example:
        request, clip = self.plan.request, motion.clip
        steps = len(clip) // request.pieces
        if request.piece_s is not None and clip.step_s:
            steps = round(request.piece_s / clip.step_s)
        steps = int(np.clip(steps, 1, len(clip)))
        centre = (piece + 0.5) * len(clip) / request.pieces
        start = int(np.clip(round(centre - steps / 2), 0, len(clip) - steps))
        return Example(clip[start : start + steps], motion.label, columns=motion.columns)

    def support(self, items: Iterable[Item]) -> list[Example]:
        """Whole takes, or events with the idle time around them."""
        return [self.takes[item.take] if item.event < 0 else self._event(item) for item in items]

    def _event(self, item: Item) -> Example:
        motions = self.plan.takes[item.take].motions
        cut = single_motions([self.takes[item.take]], self.plan.request.idle)
        return [motion for motion in cut if motion.label in motions][item.event]


def _with_absolute_paths(entry: Entry) -> Entry:
    is_path = isinstance(entry.config, str | Path)
    config = or_shipped(Path(entry.config)).absolute() if is_path else entry.config
    return replace(entry, path=entry.path.absolute(), config=config)
