"""Drawing training batches and episodes in which every class is as likely as any other."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip, Example

T = TypeVar("T")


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


class BalancedSampler(Generic[T]):
    """Each example offers `frames(clip)` samples, and `load(rng, example, frame)` makes one.

    Samples are made only as they are drawn, so it holds no copy of the data.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        load: Callable[[np.random.Generator, Example, int], T],
        frames: Callable[[Clip], int] = lambda clip: 1,
    ) -> None:
        self.examples, self._load = examples, load
        self.classes, labels = number_classes(examples)
        self._pools: list[list[tuple[Example, int]]] = [[] for _ in self.classes]
        for example, label in zip(examples, labels, strict=True):
            self._pools[label] += [(example, frame) for frame in range(frames(example.clip))]
        self.sizes = [len(pool) for pool in self._pools]

    def batch(
        self, size: int, rng: np.random.Generator, stratified: bool = False
    ) -> tuple[list[T], Tensor]:
        """Samples and their class numbers. If `stratified`, the classes fill it evenly."""
        count = len(self.classes)
        if stratified:
            labels = (rng.permutation(max(size, count))[:size] + rng.integers(2**16)) % count
        else:
            labels = rng.integers(count, size=size)
        pools = (self._pools[label] for label in labels)
        samples = [self._load(rng, *pool[rng.integers(len(pool))]) for pool in pools]
        return samples, torch.from_numpy(labels)

    def episode(
        self, ways: int, shots: int, queries: int, rng: np.random.Generator
    ) -> tuple[list[T], Tensor, Tensor]:
        """The supports followed by the queries, and the labels of each, counted from 0.

        It has fewer ways, shots or queries if the data has too few.
        """
        chosen = rng.choice(len(self.classes), min(ways, len(self.classes)), replace=False)
        # More supports give a class nearer neighbours, so all classes get the same number.
        shots = min(shots, min(self.sizes[label] for label in chosen) // 2)
        drawn = []
        for pool in (self._pools[label] for label in chosen):
            places = rng.choice(len(pool), min(len(pool), shots + queries), replace=False)
            drawn.append([self._load(rng, *pool[place]) for place in places])
        parts = [own[:shots] for own in drawn] + [own[shots:] for own in drawn]
        labels = torch.tensor([i % len(drawn) for i, part in enumerate(parts) for _ in part])
        supports = shots * len(drawn)
        return [sample for part in parts for sample in part], labels[:supports], labels[supports:]
