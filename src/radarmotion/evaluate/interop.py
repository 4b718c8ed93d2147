"""Our inputs and our splits, in the forms that PyTorch and scikit-learn take. Neither is needed."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radarmotion._runtime.files import PathLike
from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip
from radarmotion.core.maps import Floats
from radarmotion.data.dataset import Dataset
from radarmotion.evaluate.plan import make_plan
from radarmotion.evaluate.request import Protocol, Request
from radarmotion.evaluate.samples import cut_samples, list_samples
from radarmotion.evaluate.takes import describe_takes
from radarmotion.model.windows import silence
from radarmotion.preprocess.activity import trim_idle
from radarmotion.recognizer import Recognizer


class ClipDataset:
    """Labelled clips as a method sees them, for PyTorch's `DataLoader`.

    There is an item for each take or, if any take marks several motions, for each marked motion.
    An item is the clip's levels by kind of map, and the number of its class.

    >>> for levels, targets in DataLoader(ClipDataset("study/"), batch_size=16, shuffle=True):
    ...     logits = network(levels["micro-doppler"])

    Args:
        data: A `Dataset`, an index, or a folder with one subfolder a class.
        model: The `Recognizer`, or its file, whose inputs to give. By default, the default
            method's.
        steps: The steps of every item: the middle of a longer clip, or a shorter one between
            zeros. By default, those of the longest clip.
    """

    def __init__(
        self,
        data: Dataset | PathLike,
        model: Recognizer | PathLike | None = None,
        steps: int | None = None,
    ) -> None:
        if steps is not None and steps < 1:
            raise DataError(f"Expected `steps=` to be at least 1, but found {steps}.")
        dataset = _all_labelled(data)
        if not isinstance(model, Recognizer):
            model = Recognizer.load(model) if model else Recognizer.start(dataset)
        request = Request(cut_events=_marks_several(dataset))
        samples = list_samples(describe_takes(dataset), request)
        examples = cut_samples(samples, model.load_examples(dataset), request)
        self.clips: list[Clip] = [trim_idle(example).clip for example in examples]
        """Each at its own length."""
        classes, targets = np.unique(samples.label.tolist(), return_inverse=True)
        self.classes: list[str] = classes.tolist()
        """The names of the classes, by their numbers."""
        self.targets: NDArray[np.intp] = targets
        """The number of each item's class."""
        self.paths: list[str] = samples.path.tolist()
        """The take of each item."""
        self.steps = steps or max(map(len, self.clips))

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, index: int) -> tuple[dict[str, Floats], int]:
        clip = self.clips[index]
        margin = silence(clip, max(self.steps - len(clip) + 1, 0) // 2)
        padded = Clip.join([margin, clip, margin])
        start = (len(padded) - self.steps) // 2
        levels = padded[start : start + self.steps].levels
        return {str(kind): data for kind, data in levels.items()}, int(self.targets[index])


class Splitter:
    """The leak-free splits of `evaluate`, as a scikit-learn cross-validator.

    Its indices count the items of a `ClipDataset` of the same data: with one motion in each take,
    those are the takes in their order.

    >>> cross_val_score(SVC(), features, labels, cv=Splitter("study/", "person"))

    Args:
        data: A `Dataset`, an index, or a folder with one subfolder a class.
        hold_out: As `--hold-out`. By default each person in turn, or else thirds of the takes.
        protocol: Under `supervised`, a split for each held-out group. Under `adapt` and `cross`,
            one for each episode, which trains on its support set alone.
        shots: The examples of each class in an episode.
        episodes: For each held-out group.
        seed: The same seed gives the splits that `evaluate` has with it.
    """

    def __init__(
        self,
        data: Dataset | PathLike,
        hold_out: str | Sequence[str] = (),
        protocol: str = "supervised",
        shots: int = 5,
        episodes: int = 10,
        seed: int = 0,
    ) -> None:
        dataset = _all_labelled(data)
        request = Request(
            hold_out=hold_out,
            protocols=[protocol],
            shots=[shots],
            episodes=episodes,
            cut_events=_marks_several(dataset),
            steps=0,
            seed=seed,
        )
        if Protocol.UNLABELLED in request.protocols:
            raise DataError("`unlabelled` adapts a model, which no splitter can. Use `cross`.")
        plan = make_plan(dataset, request)
        cells = [cell for cell in plan.cells if cell.protocol in request.protocols]
        self._items = len(plan.samples)
        self._splits = [
            (
                episode.support or np.flatnonzero(plan.samples.row.isin(cell.fold.training)),
                episode.query,
            )
            for cell in cells
            for episode in cell.episodes
        ]
        self.held_out: list[str] = [cell.fold.name for cell in cells for _ in cell.episodes]
        """The group that each split tests on."""

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """The indices to train on and to test on.

        Args:
            X: Anything with a row for each item.
            y: Not used.
            groups: Not used.
        """
        if X is not None and (rows := X.shape[0] if hasattr(X, "shape") else len(X)) != self._items:
            raise DataError(
                f"Expected a row for each of the data's {self._items} clips, but found {rows}. "
                "Make the rows and the splitter from the same data."
            )
        return ((np.array(train, np.intp), np.array(test, np.intp)) for train, test in self._splits)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self._splits)


def _all_labelled(data: Dataset | PathLike) -> Dataset:
    """Leaving a take out would shift the indices of the rest."""
    dataset = Dataset.of(data)
    for take in dataset:
        if not take.is_labelled or (take.events is None and len(take.labels) > 1):
            raise DataError(
                f"Expected one label or marked times for each take, but {take.path} has neither. "
                "Label it, or leave it out with `Dataset.open(..., where=...)`."
            )
    return dataset


def _marks_several(dataset: Dataset) -> bool:
    return any(len(take.motions()) > 1 for take in dataset)
