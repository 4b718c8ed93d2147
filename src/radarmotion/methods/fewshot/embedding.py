"""The features of many clips, made a few pictures at a time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor

from radarmotion.core.examples import Clip, Example
from radarmotion.methods.fewshot.pictures import Pictures
from radarmotion.model.method import Episode

PICTURE_BATCH_SIZE = 32


@dataclass(frozen=True)
class Embedded:
    """The features of some examples, each made once for all episodes."""

    shots: dict[int, Tensor]
    """For each example that is a support: its one picture's features."""
    views: dict[int, Tensor]
    """For each example that is a query: (picture, ...) features."""


@dataclass(frozen=True)
class Embedder:
    embed: Callable[[Tensor], Tensor]
    pictures: Pictures
    device: torch.device

    @torch.no_grad()
    def each(self, pictures: Iterable[Tensor]) -> list[Tensor]:
        features: list[Tensor] = []
        waiting = iter(pictures)
        while batch := list(islice(waiting, PICTURE_BATCH_SIZE)):
            features += self.embed(torch.stack(batch).to(self.device)).unbind()
        return features

    def views(self, clips: Sequence[Clip]) -> list[Tensor]:
        """For each clip, the (picture, ...) features that score it."""
        features = iter(self.each(p for clip in clips for p in self.pictures.spread(clip)))
        return [torch.stack(list(islice(features, self.pictures.views(clip)))) for clip in clips]

    def for_episodes(self, examples: Sequence[Example], episodes: Sequence[Episode]) -> Embedded:
        queries = sorted({i for episode in episodes for i in episode.query})
        supports = sorted({i for episode in episodes for i in episode.support})
        views = dict(zip(queries, self.views([examples[i].clip for i in queries]), strict=True))
        shots = {i: views[i][0] for i in supports if i in views and len(views[i]) == 1}
        missing = [i for i in supports if i not in shots]
        middles = (self.pictures.middle(examples[i].clip) for i in missing)
        shots.update(zip(missing, self.each(middles), strict=True))
        return Embedded(shots, views)
