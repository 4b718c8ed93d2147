"""What the seven methods of the channel-DN4 paper (arXiv 2501.11028) share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from radarmotion.core.errors import DataError, ModelError
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.fewshot.pictures import Pictures
from radarmotion.methods.fewshot.settings import PRESETS, FewShotSettings
from radarmotion.model.method import Episode, Scores, State, Training
from radarmotion.model.support import content_hash
from radarmotion.nn.conv64f import BLOCKS, PerInputEncoder, conv64f
from radarmotion.nn.devices import send
from radarmotion.nn.first_block import CHANNELS
from radarmotion.nn.method import NetworkMethod
from radarmotion.nn.sampling import BalancedSampler, number_classes
from radarmotion.preprocess.preprocessing import Preprocessing

Fitted = TypeVar("Fitted")
"""What a method makes of a support set: prototypes, a head or adapted weights."""

Objective = Callable[[BalancedSampler[Tensor], np.random.Generator], Tensor]
"""Draws a batch from a sampler, and gives its loss."""

BATCH_SIZE = 32
CACHED_PIXELS = 1 << 26
"""Of the training pictures, which stay on the network's device once they are made."""
CALIBRATION_EPISODES = 4
LABEL_SMOOTHING = 0.08
"""For calibration. Training takes are often told apart without error, and would otherwise ask
for a certainty that new takes do not bear out."""
FINE_TUNING_RATE = 0.3
"""The share of the learning rate that trained weights go on with."""
_TEMPERATURE_KEY, _SUPPORT_KEYS = "sharpness", ("support.pictures", "support.labels")


class EpisodeBatch(NamedTuple):
    """One training episode: the supports' pictures, then the queries', with classes from 0.

    The supports' labels stay on the CPU, where they can be counted without waiting for a GPU.
    """

    pictures: Tensor
    support_labels: Tensor
    query_labels: Tensor

    def split(self, batch: Tensor) -> tuple[Tensor, ...]:
        """The supports' and the queries' parts of the pictures, or of their features."""
        return batch.split([len(self.support_labels), len(self.query_labels)])


class FewShotMethod(NetworkMethod, Generic[Fitted]):
    """An encoder of pictures. A subclass says how to `fit_support` and to `score_queries`.

    Keyword arguments change the preset's `FewShotSettings`.
    """

    input_choices = (Kind.MICRO_DOPPLER, Kind.RANGE_DOPPLER, Kind.RANGE_TIME)
    fuses_inputs = True
    step_cost: ClassVar[float] = 1.0
    """The time of a training step beside DN4's. It divides the preset's usual steps."""
    check_every = 25
    learns_its_scale: ClassVar[bool] = False
    network: nn.ModuleDict

    def __init__(
        self, preset: str | None = None, inputs: Sequence[Kind] | None = None, **changes: Any
    ) -> None:
        super().__init__(preset, inputs or self.preferred_inputs(preset, self.input_choices))
        self.settings = FewShotSettings.checked(PRESETS[self.preset].model_dump() | changes)
        self.build()
        self._inverse_temperature = 1.0
        self._support: list[Tensor] = []
        """The enrolled pictures and their labels, if there are any."""
        self._fitted: Fitted | None = None

    @abstractmethod
    def fit_support(self, features: Tensor, labels: Tensor) -> Fitted:
        """What `score_queries` needs of a support set. `labels`, on the CPU, count from 0."""

    @abstractmethod
    def score_queries(self, fitted: Fitted, features: Tensor) -> Tensor:
        """The (query, class) scores."""

    def make_encoder(self) -> nn.Module:
        """The encoder of one input."""
        return conv64f(poolings=BLOCKS)

    def make_network(self) -> nn.ModuleDict:
        return nn.ModuleDict({"encoder": PerInputEncoder(self.make_encoder() for _ in self.inputs)})

    def embed(self, pictures: Tensor) -> Tensor:
        return self.network["encoder"](pictures).flatten(1).float()

    def episode_loss(self, episode: EpisodeBatch) -> Tensor:
        scores = self._episode_scores(episode, self.embed(episode.pictures))
        scale = 1.0 if self.learns_its_scale else self.settings.score_scale
        return nn.functional.cross_entropy(scale * scores, episode.query_labels)

    def objective(self, classes: int, seed: int) -> tuple[nn.Module, Objective]:
        """What to train, and its loss. By default, the network on episodes."""
        return self.network, lambda *draw: self.episode_loss(self._draw_episode(*draw))

    @classmethod
    def preferred_inputs(cls, preset: str | None, offered: Sequence[Kind]) -> Sequence[Kind]:
        as_in_paper = preset == "paper" and Kind.RANGE_DOPPLER in offered
        return [Kind.RANGE_DOPPLER] if as_in_paper else offered[:1]

    @property
    def pictures(self) -> Pictures:
        return Pictures(self.inputs, self.settings.side, self.settings.frames)

    @property
    def grid(self) -> Preprocessing:
        return self.pictures.grid

    @property
    def feature_count(self) -> int:
        """The length of a picture's features after four poolings."""
        return len(self.inputs) * CHANNELS * (self.settings.side >> BLOCKS) ** 2

    def fit_options(self) -> dict[str, Any]:
        rate = self.settings.learning_rate
        return {
            "usual_steps": round(self.settings.steps / self.step_cost),
            "learning_rate": rate * FINE_TUNING_RATE if self._is_trained else rate,
            "mixed_precision": self.settings.mixed_precision,
        }

    def train(self, examples: Sequence[Example], training: Training) -> None:
        """Train from the seed, or fine-tune weights that were trained or restored before."""
        pictures = self.pictures

        @lru_cache(CACHED_PIXELS // (len(self.inputs) * pictures.side**2))
        def picture(example: Example, frame: int) -> Tensor:
            return send(pictures.one(example.clip, frame), self.device)

        def sampling(some: Sequence[Example]) -> BalancedSampler[Tensor]:
            return BalancedSampler(some, lambda _, *sample: picture(*sample), pictures.count)

        sampler = sampling(examples)
        fewest, scarcest = min(zip(sampler.sizes, sampler.classes, strict=True))
        if len(sampler.classes) < 2 or fewest < 2:
            raise DataError(
                "Training needs at least 2 classes of 2 examples each, but found "
                f"{len(sampler.classes)}, and {scarcest!r} has {fewest}. Record more, or enrol."
            )
        self.begin_training(training)
        network, loss = self.objective(len(sampler.classes), training.seed)
        self.fit_network(
            self.name, network, lambda some: partial(loss, sampling(some)), examples, training
        )
        self._calibrate(sampler, np.random.default_rng(training.seed))
        self._refit_support()

    def enroll(self, examples: Sequence[Example]) -> None:
        classes, labels = number_classes(examples)
        pictures = torch.stack([self.pictures.middle(example.clip) for example in examples])
        self.classes, self._support = classes, [pictures, torch.tensor(labels)]
        self._refit_support()

    def score(self, clips: Sequence[Clip]) -> Floats:
        if self._fitted is None:
            raise ModelError(f"{self.name} has no classes yet. Enrol some examples first.")
        logits = [np.empty((0, len(self.classes)), np.float32)]
        for start in range(0, len(clips), BATCH_SIZE):
            views = self._embed_queries(clips[start : start + BATCH_SIZE])
            logits.append(self._logits(self._raw_scores(self._fitted, views).cpu().numpy(), views))
        return np.concatenate(logits)

    def run_episodes(
        self, examples: Sequence[Example], episodes: Sequence[Episode]
    ) -> Iterator[Scores]:
        """As `enroll` and `predict` for each episode, but every clip is embedded only once."""
        queries = sorted({i for episode in episodes for i in episode.query})
        clips = [examples[i].clip for i in queries]
        views = dict(zip(queries, self._embed_queries(clips), strict=True))
        supports = {i for episode in episodes for i in episode.support}
        # A take that is both support and query may come as two examples.
        made = {content_hash(examples[i]): own[0] for i, own in views.items() if len(own) == 1}
        shots = {i: made[key] for i in supports if (key := content_hash(examples[i])) in made}
        missing = sorted(supports - shots.keys())
        middles = (self.pictures.middle(examples[i].clip) for i in missing)
        shots.update(zip(missing, self._embed_each(middles), strict=True))
        labels = [number_classes([examples[i] for i in e.support])[1] for e in episodes]
        raw = self.score_episodes(shots, views, episodes, labels)
        for episode, scores in zip(episodes, raw, strict=True):
            yield Scores(self._logits(scores, [views[i] for i in episode.query]))

    def score_episodes(
        self,
        shots: Mapping[int, Tensor],
        views: Mapping[int, Tensor],
        episodes: Sequence[Episode],
        labels: Sequence[list[int]],
    ) -> Iterable[Floats]:
        """For each episode, the (picture, class) scores of its queries' pictures.

        `shots` has the features of each support's one picture, `views` those of each query's
        pictures, and `labels` the class numbers of each episode's supports.
        """

        @torch.no_grad()
        def scores(episode: Episode, numbers: list[int]) -> Tensor:
            if not len(episode.query):
                return torch.empty(0, max(numbers) + 1)
            supports = torch.stack([shots[i] for i in episode.support])
            fitted = self.fit_support(supports, torch.tensor(numbers))
            return self._raw_scores(fitted, [views[i] for i in episode.query])

        waiting = map(scores, episodes, labels)
        while queued := list(islice(waiting, BATCH_SIZE)):  # A GPU is waited for once a batch.
            yield from (own.cpu().numpy() for own in queued)

    def state(self) -> State:
        arrays = {**super().state().arrays, _TEMPERATURE_KEY: np.array([self._inverse_temperature])}
        arrays.update(zip(_SUPPORT_KEYS, (part.numpy() for part in self._support), strict=False))
        return State(self.settings.model_dump(), arrays)

    def restore(self, state: State) -> None:
        self.settings = FewShotSettings.checked(dict(state.settings))
        super().restore(state)
        self._inverse_temperature, self._fitted = float(state.arrays[_TEMPERATURE_KEY][0]), None
        self._support = [torch.tensor(state.arrays[key]) for key in _SUPPORT_KEYS if self.classes]
        self._refit_support()

    def _draw_episode(
        self, sampler: BalancedSampler[Tensor], rng: np.random.Generator
    ) -> EpisodeBatch:
        settings = self.settings
        pictures, supports, queries = sampler.episode(
            settings.ways, settings.shots, settings.queries, rng
        )
        return EpisodeBatch(torch.stack(pictures), supports, send(queries, self.device))

    def _episode_scores(self, episode: EpisodeBatch, features: Tensor) -> Tensor:
        supports, queries = episode.split(features)
        return self.score_queries(self.fit_support(supports, episode.support_labels), queries)

    @torch.no_grad()
    def _embed_each(self, pictures: Iterable[Tensor]) -> list[Tensor]:
        """The features of each picture, made a few at a time."""
        features, waiting = [], iter(pictures)
        while batch := list(islice(waiting, BATCH_SIZE)):
            features += list(self.embed(torch.stack(batch).to(self.device)))
        return features

    def _embed_queries(self, clips: Sequence[Clip]) -> list[Tensor]:
        """For each clip, the (picture, ...) features that score it."""
        pictures = self.pictures
        features = iter(self._embed_each(p for clip in clips for p in pictures.spread(clip)))
        return [torch.stack(list(islice(features, pictures.views(clip)))) for clip in clips]

    @torch.no_grad()
    def _refit_support(self) -> None:
        """Bring what was fitted to the enrolled examples up to date with the network."""
        if self._support:
            pictures, labels = self._support
            features = torch.stack(self._embed_each(pictures))
            self._fitted = self.fit_support(features, labels)

    @torch.no_grad()
    def _calibrate(self, sampler: BalancedSampler[Tensor], rng: np.random.Generator) -> None:
        """Find the inverse temperature at which the mean confidence equals the accuracy."""
        episodes = [self._draw_episode(sampler, rng) for _ in range(CALIBRATION_EPISODES)]
        scores = torch.cat(
            [self._episode_scores(e, torch.stack(self._embed_each(e.pictures))) for e in episodes]
        ).cpu()
        scores = scores - scores.mean(dim=1, keepdim=True)
        truth = torch.cat([episode.query_labels for episode in episodes]).cpu()
        accuracy = (scores.argmax(dim=1) == truth).float().mean().item()
        wanted = (1 - LABEL_SMOOTHING) * accuracy + LABEL_SMOOTHING / scores.shape[1]
        factors = np.geomspace(0.01, 1000, 200) / max(scores.std().item(), 1e-9)
        confidences = [(factor * scores).softmax(dim=1).amax(dim=1).mean() for factor in factors]
        self._inverse_temperature = float(factors[np.abs(np.array(confidences) - wanted).argmin()])

    @torch.no_grad()
    def _raw_scores(self, fitted: Fitted, views: list[Tensor]) -> Tensor:
        batches = torch.cat(views).split(BATCH_SIZE)
        return torch.cat([self.score_queries(fitted, batch) for batch in batches])

    def _logits(self, scores: Floats, views: list[Tensor]) -> Floats:
        """Each clip's logits, from the mean score of its pictures."""
        if not views:
            return scores
        counts = np.array([len(view) for view in views])
        sums = np.add.reduceat(scores, np.cumsum(counts) - counts, dtype=np.float64)
        centred = sums - sums.max(axis=1, keepdims=True)
        return (self._inverse_temperature * centred / counts[:, None]).astype(np.float32)


def class_means(features: Tensor, labels: Tensor) -> Tensor:
    """The (class, ...) mean features of each class: its prototype."""
    counts, labels = (send(part, features.device) for part in (torch.bincount(labels), labels))
    sums = features.new_zeros(len(counts), *features.shape[1:]).index_add(0, labels, features)
    return sums / counts.view(-1, *[1] * (features.ndim - 1))
