"""What a method is: it scores clips, and may also train, enrol or give evidence for each step."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from radarmotion.core.errors import ModelError, suggest
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.events.segmental import Proposals, Timing
from radarmotion.preprocess.preprocessing import Preprocessing


@dataclass(frozen=True, kw_only=True)
class Training:
    """How long to train, and where. Training ends at whichever limit comes first."""

    steps: int | None = None
    minutes: float | None = None
    """With neither limit, the method trains for its own usual number of steps."""
    until_plateau: bool = False
    """Whether to hold some examples back, and stop once the loss on them no longer falls."""
    seed: int = 0
    device: str = "auto"
    batches: int = 1
    """How many batches a step averages, at least. Processes that train together share them."""
    checkpoint: Path | None = None
    """A file that lets a stopped run resume."""


@dataclass(frozen=True)
class Scores:
    """A method's answer for some clips."""

    logits: Floats
    """(clip, class): log-probabilities, up to a constant for each clip."""
    open_set_score: Floats | None = None
    """(clip,): the probability of being any enrolled class, if the method can tell."""
    classes: tuple[str, ...] = ()
    """Those of the columns. A method leaves this out: `Recognizer` fills it in."""


@dataclass(frozen=True)
class Episode:
    """Indices into a list of examples: the support set to enrol, and the queries to classify."""

    support: list[int]
    query: list[int]


@dataclass(frozen=True)
class State:
    """All that a method has learnt, in forms that a model file can hold."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    """JSON values."""
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    graph: bytes | None = None
    """From an exported model: its networks in ONNX."""


class EvidenceStream(Protocol):
    """Turns consecutive blocks of one recording into evidence, however the blocks are cut.

    Evidence is (step, class + 2) log-probabilities: the method's classes, idle, then unknown.
    """

    @property
    def step_s(self) -> float: ...

    def push(self, block: Clip) -> Floats:
        """The evidence for the steps that this block completes."""

    def flush(self) -> Floats:
        """The evidence still held back at the end of the recording."""


class ProposalStream(Protocol):
    """Turns consecutive blocks of one recording into scored stretches that may be events."""

    timing: Timing

    def push(self, block: Clip) -> Iterable[Proposals]:
        """Those that end at each step that this block completes."""

    def flush(self) -> Iterable[Proposals]:
        """Those still held back at the end of the recording."""


class Method(ABC):
    """A way to recognise motions. A subclass needs only `score`, and `enroll` or `train`.

    `classes` orders the columns of scores and evidence.
    """

    name: ClassVar[str] = "custom"
    presets: ClassVar[tuple[str, ...]] = ("small",)
    """The first is the default."""
    input_choices: ClassVar[tuple[Kind, ...]] = (Kind.MICRO_DOPPLER,)
    """The kinds of map that it can read, best first."""
    fuses_inputs: ClassVar[bool] = False
    needs_training: ClassVar[bool] = True
    tells_unknown: ClassVar[bool] = False
    """Whether `predict` gives an open-set score. Events with a low one become unknown."""
    min_event_score: ClassVar[float] = 0.0
    """The threshold of a class for which neither the user nor the model has one."""
    learns_background: ClassVar[bool] = False
    """Whether `enroll` makes use of takes with no label, in which no class is performed."""
    learns_sequences: ClassVar[bool] = False
    """Whether `train` and `enroll` take whole takes, not one labelled clip for each event."""

    def __init__(self, preset: str | None = None, inputs: Sequence[Kind] | None = None) -> None:
        self.preset = preset or self.presets[0]
        self.inputs = tuple(inputs or self.input_choices[:1])
        self.classes: list[str] = []
        self.losses: dict[str, list[float]] = {}
        """The loss at each step of the last training run, by network."""
        self.reached_plateau: bool | None = None
        """Whether the last run did so within its limits; None if it did not look for one."""
        self.is_outdated = False
        """Set by `restore` where the model must be fitted to its examples again."""
        if self.preset not in self.presets:
            hint = suggest(self.preset, self.presets)
            raise ModelError(f"{self.name} has no preset {self.preset!r}. {hint}")
        for kind in self.inputs:
            if kind not in self.input_choices:
                hint = suggest("", self.input_choices)
                raise ModelError(f"{self.name} cannot read {kind} maps. {hint}")
        if len(self.inputs) > 1 and not self.fuses_inputs:
            raise ModelError(f"{self.name} reads one kind of map. Name only one with `inputs=`.")

    @classmethod
    def preferred_inputs(cls, preset: str | None, offered: Sequence[Kind]) -> Sequence[Kind]:
        """What to read when the user does not say. `offered` is ordered as `input_choices`."""
        return offered[:1]

    @property
    def grid(self) -> Preprocessing:
        return Preprocessing(inputs=self.inputs)

    @property
    def parameter_count(self) -> int | None:
        """None if it is not known."""
        return None

    @property
    def can_enroll(self) -> bool:
        return self.defines("enroll")

    @classmethod
    def defines(cls, name: str) -> bool:
        """Whether the subclass has its own version of one of these functions."""
        return getattr(cls, name) is not getattr(Method, name)

    def train(self, examples: Sequence[Example], training: Training) -> None:  # noqa: B027
        """Learn from many examples. A method that cannot enrol takes its classes from them.

        Args:
            examples: One for each motion, or whole takes if `learns_sequences` is set.
            training: The limits on `steps` and `minutes`, the `seed` and the `device`.
        """

    def enroll(self, examples: Sequence[Example]) -> None:
        """Replace the classes with those of a support set, and set `classes`.

        Args:
            examples: One for each motion, or whole takes if `learns_sequences` is set.
        """
        raise ModelError(
            f"{self.name} cannot enrol examples: it knows only the classes that it was trained "
            "on. Train it again, or use the default method."
        )

    @abstractmethod
    def score(self, clips: Sequence[Clip]) -> Floats:
        """(clip, class) logits. The score of a clip never depends on the other clips.

        Args:
            clips: The queries, on the same grid as the examples.
        """

    def predict(self, clips: Sequence[Clip]) -> Scores:
        """The scores, with the open-set score of each clip."""
        return Scores(np.asarray(self.score(clips), np.float32))

    def misfits(self) -> Mapping[int, str]:
        """By their index in the latest `enroll`, the examples that look like another class."""
        return {}

    def rename(self, names: Mapping[str, str]) -> None:
        """Give each class its new name. A method that can enrol is enrolled again instead."""
        self.classes = [names[label] for label in self.classes]

    def run_episodes(
        self, examples: Sequence[Example], episodes: Sequence[Episode]
    ) -> Iterator[Scores]:
        """Enrol and predict each episode in turn. Override it to embed each example only once."""
        for episode in episodes:
            self.enroll([examples[i] for i in episode.support])
            yield self.predict([examples[i].clip for i in episode.query])

    def embeddings(self, clips: Sequence[Clip]) -> Floats:
        """(clip, feature): what the method sees of each clip, whatever its classes."""
        raise ModelError(f"{self.name} gives no embeddings. Use a model of the default method.")

    def propose(self, step_s: float, idle: Collection[str]) -> ProposalStream | None:
        """A new stream of whole candidate events, or None to recognise through `watch`."""
        return None

    def watch(self, step_s: float) -> EvidenceStream | None:
        """A new stream of evidence, or None to recognise by sliding a window over `score`."""
        return None

    def state(self) -> State:
        """What `restore` needs, besides the preset, the inputs and the classes.

        A method that only enrols may leave both out. Loading then enrols the examples again.
        """
        return State()

    def exported(self) -> State:
        """Its state, with its networks in ONNX."""
        raise ModelError(
            f"Only the default method can be written as ONNX, but this model holds {self.name}. "
            "Keep it as .safetensors, or make a model with `radarmotion enroll`."
        )

    def restore(self, state: State) -> None:  # noqa: B027
        """Take up a saved state. `classes` is already set.

        Args:
            state: What `state` gave.
        """
