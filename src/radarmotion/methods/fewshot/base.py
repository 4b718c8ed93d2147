"""What the seven methods of the channel-DN4 paper (arXiv 2501.11028) share."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from radarmotion.core.errors import ModelError
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.fewshot.embedding import PICTURE_BATCH_SIZE, Embedded, Embedder
from radarmotion.methods.fewshot.pictures import Pictures
from radarmotion.methods.fewshot.sampling import Sampler, Task, number_classes
from radarmotion.methods.fewshot.settings import PRESETS, FewShotSettings
from radarmotion.methods.fewshot.temperature import fit_sharpness
from radarmotion.model.method import Episode, Method, Scores, State, Training
from radarmotion.nn.conv64f import BLOCKS, SideBySide, conv64f
from radarmotion.nn.devices import device_of, pick_device
from radarmotion.nn.first_block import CHANNELS
from radarmotion.nn.loop import Loss, fit
from radarmotion.nn.weights import count_parameters, load_arrays, seeded, to_arrays
from radarmotion.preprocess.preprocessing import Preprocessing

Memory = TypeVar("Memory")

CALIBRATION_TASKS = 4
FINE_TUNING_RATE = 0.3
"""The share of the learning rate that trained weights go on with."""


class FewShotMethod(Method, Generic[Memory]):
    """An encoder of pictures. A subclass says how to `remember` supports and `compare` queries.

    Keyword arguments change the preset's `FewShotSettings`.
    """

    presets = tuple(PRESETS)
    input_choices = (Kind.MICRO_DOPPLER, Kind.RANGE_DOPPLER, Kind.RANGE_TIME)
    fuses_inputs = True
    step_cost: ClassVar[float] = 1.0
    """The time of a training step beside DN4's. It divides the preset's usual steps."""
    learns_its_scale: ClassVar[bool] = False

    def __init__(
        self, preset: str | None = None, inputs: Sequence[Kind] | None = None, **changes: Any
    ) -> None:
        super().__init__(preset, inputs or self.preferred_inputs(preset, self.input_choices))
        self.settings = FewShotSettings.checked(PRESETS[self.preset].model_dump() | changes)
        self.network = self._new_network(0, pick_device())
        self._sharpness, self._has_learnt = 1.0, False
        self._support: tuple[Tensor, Tensor] | None = None
        self._memory: Memory | None = None

    @abstractmethod
    def remember(self, features: Tensor, labels: Tensor) -> Memory:
        """What `compare` needs of the supports. `labels` holds every class from 0 up."""

    @abstractmethod
    def compare(self, memory: Memory, features: Tensor) -> Tensor:
        """(query, class) scores."""

    def make_encoder(self) -> nn.Module:
        """The encoder of one input."""
        return conv64f(poolings=BLOCKS)

    def make_parts(self) -> dict[str, nn.Module]:
        return {"encoder": SideBySide(self.make_encoder() for _ in self.inputs)}

    def embed(self, pictures: Tensor) -> Tensor:
        return self.network["encoder"](pictures).flatten(1).float()

    def task_loss(self, task: Task) -> Tensor:
        supports, queries = task.split(self.embed(task.pictures))
        scores = self.compare(self.remember(supports, task.support_labels), queries)
        scale = 1.0 if self.learns_its_scale else self.settings.score_scale
        return nn.functional.cross_entropy(scale * scores, task.query_labels)

    def objective(self, sampler: Sampler, seed: int) -> tuple[nn.Module, Loss]:
        """What to train, and its loss. By default, the network on episodes."""
        return self.network, lambda rng: self.task_loss(sampler.task(rng, self.device))

    @classmethod
    def preferred_inputs(cls, preset: str | None, offered: Sequence[Kind]) -> Sequence[Kind]:
        as_in_paper = preset == "paper" and Kind.RANGE_DOPPLER in offered
        return [Kind.RANGE_DOPPLER] if as_in_paper else offered[:1]

    @property
    def pictures(self) -> Pictures:
        return Pictures(self.inputs, self.settings.side, self.settings.frames)

    @property
    def device(self) -> torch.device:
        return device_of(self.network)

    @property
    def grid(self) -> Preprocessing:
        return self.pictures.grid

    @property
    def feature_count(self) -> int:
        """The length of a picture's features after four poolings."""
        return len(self.inputs) * CHANNELS * (self.settings.side >> BLOCKS) ** 2

    @property
    def parameter_count(self) -> int:
        return count_parameters(self.network)

    def train(self, examples: Sequence[Example], training: Training) -> None:
        """Train from the seed, or fine-tune weights that were trained or restored before."""
        sampler = Sampler(examples, self.pictures, self.settings)
        device = pick_device(training.device)
        if not self._has_learnt:
            self.network = self._new_network(training.seed, device)
        self.network.to(device)
        self.losses = {
            self.name: fit(
                *self.objective(sampler, training.seed),
                training,
                usual_steps=round(self.settings.steps / self.step_cost),
                learning_rate=self.settings.learning_rate
                * (FINE_TUNING_RATE if self._has_learnt else 1),
                name=self.name,
                mixed_precision=self.settings.mixed_precision,
                examples=examples,
            )
        }
        self._has_learnt = True
        self._calibrate(sampler, np.random.default_rng(training.seed))
        self._recall()

    def enroll(self, examples: Sequence[Example]) -> None:
        classes, labels = number_classes(examples)
        pictures = torch.stack([self.pictures.middle(example.clip) for example in examples])
        self.classes, self._support = classes, (pictures, torch.tensor(labels))
        self._recall()

    def score(self, clips: Sequence[Clip]) -> Floats:
        if self._memory is None:
            raise ModelError(f"{self.name} has no classes yet. Enrol some examples first.")
        logits = [np.empty((0, len(self.classes)), np.float32)]
        for start in range(0, len(clips), PICTURE_BATCH_SIZE):
            views = self._embedder.views(clips[start : start + PICTURE_BATCH_SIZE])
            logits.append(self._logits(self._memory, views))
        return np.concatenate(logits)

    def run_episodes(
        self, examples: Sequence[Example], episodes: Sequence[Episode]
    ) -> Iterator[Scores]:
        """As enrolling and judging each episode in turn, but what is enrolled stays as it was."""
        embedded = self._embedder.for_episodes(examples, episodes)
        labels = [number_classes([examples[i] for i in e.support])[1] for e in episodes]
        for logits in self.score_episodes(embedded, episodes, labels):
            yield Scores(logits)

    def score_episodes(
        self, embedded: Embedded, episodes: Sequence[Episode], labels: Sequence[list[int]]
    ) -> Iterator[Floats]:
        """The logits of each episode, whose supports have the class numbers in `labels`."""
        for episode, numbers in zip(episodes, labels, strict=True):
            supports = torch.stack([embedded.shots[i] for i in episode.support])
            with torch.no_grad():
                memory = self.remember(supports, torch.tensor(numbers, device=self.device))
            if len(episode.query):
                yield self._logits(memory, [embedded.views[i] for i in episode.query])
            else:
                yield np.empty((0, max(numbers) + 1), np.float32)

    def pool_views(self, scores: Floats, counts: Sequence[int]) -> Floats:
        """The logits of clips, from the scores of `counts` consecutive pictures of each."""
        if not counts:
            return scores
        sums = np.add.reduceat(scores, np.cumsum(counts) - counts, dtype=np.float64)
        centred = sums - sums.max(axis=1, keepdims=True)
        return (self._sharpness * centred / np.array(counts)[:, None]).astype(np.float32)

    def state(self) -> State:
        arrays = to_arrays(self.network, "network.")
        arrays["sharpness"] = np.array([self._sharpness])
        if self._support is not None:
            arrays["support.pictures"], arrays["support.labels"] = (
                x.numpy() for x in self._support
            )
        return State(self.settings.model_dump(), arrays)

    def restore(self, state: State) -> None:
        self.settings = FewShotSettings.checked(dict(state.settings))
        self.network = self._new_network(0, self.device)
        load_arrays(self.network, state.arrays, "network.")
        self._sharpness, self._has_learnt = float(state.arrays["sharpness"][0]), True
        self._support = self._memory = None
        if self.classes:
            pictures, labels = (state.arrays[f"support.{part}"] for part in ("pictures", "labels"))
            self._support = torch.tensor(pictures), torch.tensor(labels)
        self._recall()

    @property
    def _embedder(self) -> Embedder:
        return Embedder(self.embed, self.pictures, self.device)

    def _new_network(self, seed: int, device: torch.device) -> nn.ModuleDict:
        with seeded(seed):
            return nn.ModuleDict(self.make_parts()).to(device).eval()

    @torch.no_grad()
    def _recall(self) -> None:
        """Bring the memory of the enrolled examples up to date with the network."""
        if self._support is not None:
            pictures, labels = self._support
            features = torch.stack(self._embedder.each(pictures))
            self._memory = self.remember(features, labels.to(self.device))

    @torch.no_grad()
    def _calibrate(self, sampler: Sampler, rng: np.random.Generator) -> None:
        scores, labels = [], []
        for _ in range(CALIBRATION_TASKS):
            task = sampler.task(rng, self.device)
            supports, queries = task.split(torch.stack(self._embedder.each(task.pictures)))
            scores.append(self.compare(self.remember(supports, task.support_labels), queries))
            labels.append(task.query_labels)
        self._sharpness = fit_sharpness(scores, labels)

    @torch.no_grad()
    def _logits(self, memory: Memory, views: Sequence[Tensor]) -> Floats:
        batches = torch.cat(list(views)).split(PICTURE_BATCH_SIZE)
        scores = torch.cat([self.compare(memory, batch) for batch in batches])
        return self.pool_views(scores.cpu().numpy(), [len(view) for view in views])


def class_means(features: Tensor, labels: Tensor) -> Tensor:
    """(class, ...): the mean features of each class."""
    counts = torch.bincount(labels)
    sums = features.new_zeros(len(counts), *features.shape[1:]).index_add(0, labels, features)
    return sums / counts.view(-1, *[1] * (features.ndim - 1))
