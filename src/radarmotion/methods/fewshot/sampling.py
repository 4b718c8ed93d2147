"""Drawing training episodes and batches from labelled examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip, Example
from radarmotion.methods.fewshot.pictures import Pictures
from radarmotion.methods.fewshot.settings import FewShotSettings


def number_classes(examples: Sequence[Example]) -> tuple[list[str], list[int]]:
    """The sorted classes, and each example's place among them."""
    names = [example.label for example in examples if example.label is not None]
    if not names or len(names) < len(examples):
        raise DataError(
            f"Expected labelled examples, but {len(names)} of {len(examples)} have a label. "
            "Give each class a folder of takes, or give the index a `label` column."
        )
    places = {name: place for place, name in enumerate(sorted(set(names)))}
    return list(places), [places[name] for name in names]


@dataclass(frozen=True)
class Task:
    """One training episode: the supports' pictures, then the queries', with classes from 0."""

    pictures: Tensor
    support_labels: Tensor
    query_labels: Tensor

    def split(self, batch: Tensor) -> tuple[Tensor, ...]:
        """The supports' and the queries' parts of the pictures, or of their features."""
        return batch.split([len(self.support_labels), len(self.query_labels)])


class Sampler:
    """Makes pictures only as they are drawn, so it holds no copy of the data."""

    def __init__(
        self, examples: Sequence[Example], pictures: Pictures, settings: FewShotSettings
    ) -> None:
        self._pictures, self._settings = pictures, settings
        self.classes, labels = number_classes(examples)
        self._clips: list[list[Clip]] = [[] for _ in self.classes]
        for example, label in zip(examples, labels, strict=True):
            self._clips[label].append(example.clip)
        self._edges = [np.cumsum([0, *map(pictures.count, clips)]) for clips in self._clips]
        sizes = {name: edges[-1] for name, edges in zip(self.classes, self._edges, strict=True)}
        if len(sizes) < 2 or min(sizes.values()) < 2:
            scarcest = min(sizes, key=sizes.__getitem__)
            raise DataError(
                f"Training needs at least 2 classes of 2 examples each, but found {len(sizes)}, "
                f"and {scarcest!r} has {sizes[scarcest]}. Record more, or use `enroll`."
            )

    def task(self, rng: np.random.Generator, device: torch.device) -> Task:
        """An episode, with fewer ways, shots or queries if the data has too few."""
        ways = min(self._settings.ways, len(self.classes))
        supports, queries, support_labels, query_labels = [], [], [], []
        chosen = rng.choice(len(self.classes), ways, replace=False)
        sizes = [int(self._edges[label][-1]) for label in chosen]
        # More supports give a class nearer neighbours, so all classes get the same number.
        shots = min(self._settings.shots, min(sizes) // 2)
        for way, (label, size) in enumerate(zip(chosen, sizes, strict=True)):
            places = rng.choice(size, min(size, shots + self._settings.queries), replace=False)
            drawn = [self._picture(label, place) for place in places]
            supports += drawn[:shots]
            queries += drawn[shots:]
            support_labels += [way] * shots
            query_labels += [way] * (len(drawn) - shots)
        return Task(
            torch.stack(supports + queries).to(device),
            torch.tensor(support_labels, device=device),
            torch.tensor(query_labels, device=device),
        )

    def batch(
        self, size: int, rng: np.random.Generator, device: torch.device
    ) -> tuple[Tensor, Tensor]:
        """Pictures from all classes alike, and their places in `classes`."""
        labels = rng.integers(len(self.classes), size=size)
        drawn = [self._picture(label, rng.integers(self._edges[label][-1])) for label in labels]
        return torch.stack(drawn).to(device), torch.tensor(labels, device=device)

    def _picture(self, label: int, place: int) -> Tensor:
        take = np.searchsorted(self._edges[label], place, side="right") - 1
        return self._pictures.one(self._clips[label][take], place - self._edges[label][take])
