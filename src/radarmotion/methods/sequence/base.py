"""What the sequence methods share: windows of 40 slots, evidence from them, and training."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from radarmotion.core.annotations import is_unknown
from radarmotion.core.errors import DataError, ModelError
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.sequence.inception import picture_rows
from radarmotion.methods.sequence.settings import MAX_WINDOW_S, PRESETS, RANGE_BINS, SLOTS
from radarmotion.methods.sequence.slots import slot_symbols
from radarmotion.methods.sequence.takes import WindowSampler, as_take, padded_crop
from radarmotion.model.method import State, Training
from radarmotion.model.windows import WindowedEvidence
from radarmotion.nn.method import NetworkMethod
from radarmotion.nn.pictures import spectrograms
from radarmotion.nn.plateau import Loss
from radarmotion.preprocess.preprocessing import Preprocessing

MAX_SLOT_STEPS = 1000
MAX_UNTIMED_WINDOWS = 10
MIN_PROBABILITY = 1e-9


class SequenceMethod(NetworkMethod):
    """A network that labels each slot of a window. A subclass gives `learn` and `label_slots`.

    A window lasts 12 s, or three typical takes if that is less.
    """

    learns_sequences = True

    def __init__(self, preset: str | None = None, inputs: Sequence[Kind] | None = None) -> None:
        super().__init__(preset, inputs)
        self.kind, self.settings = self.inputs[0], PRESETS[self.preset]
        self.slot_steps = 1
        self._background: list[str] = []
        """Classes whose takes hold no event, such as a background."""

    @abstractmethod
    def learn(self, takes: Sequence[Example], training: Training) -> None:
        """Train the networks on takes that have `events`, or else an `order`."""

    @abstractmethod
    def label_slots(self, pictures: Tensor) -> Floats:
        """(picture, slot, classes + idle) probabilities."""

    @property
    def grid(self) -> Preprocessing:
        rows = picture_rows(self.settings, self.kind)
        return Preprocessing(
            inputs=self.inputs,
            velocity_bins=min(rows, 64) if self.kind == Kind.RANGE_DOPPLER else rows,
            range_bins=RANGE_BINS,
            time_step_s=self.settings.time_step_s,
        )

    @property
    def window_steps(self) -> int:
        return SLOTS * self.slot_steps

    def train(self, examples: Sequence[Example], training: Training) -> None:
        takes = [t for t in map(as_take, examples) if (t.events, t.order) != (None, None)]
        classes = {name for e in examples for name in e.labels if not is_unknown(name)}
        if not classes:
            raise DataError(
                f"{self.name} needs labelled takes, but found none. Give the index a `label` or "
                "`events` column."
            )
        self.classes = sorted(classes)
        self.begin_training(training)
        self._background = sorted(set(self.classes).difference(*(e.labels for e in takes)))
        self.slot_steps = _slot_steps([take.clip for take in takes])
        untimed = max((len(take.clip) for take in takes if take.events is None), default=0)
        if untimed > MAX_UNTIMED_WINDOWS * self.window_steps:
            raise DataError(
                f"A take that gives only the order of its actions is {untimed:,} steps long, but "
                f"{MAX_UNTIMED_WINDOWS * self.window_steps:,} is the most. Cut it, or give "
                "its actions their times."
            )
        self.learn(takes, training)

    def rename(self, names: Mapping[str, str]) -> None:
        super().rename(names)
        self._background = [names[label] for label in self._background]

    def fit_options(self) -> dict[str, Any]:
        return {
            "usual_steps": self.settings.steps,
            "learning_rate": self.settings.learning_rate,
            "weight_decay": 0.0 if self.settings.is_rate_constant else 0.02,
            "schedule": "constant" if self.settings.is_rate_constant else "cosine",
            "max_gradient_norm": 1.0,
        }

    def fit_on_windows(
        self,
        name: str,
        network: nn.Module,
        loss: Callable[[list[Example]], Tensor],
        takes: Sequence[Example],
        training: Training,
        share: float = 1.0,
    ) -> None:
        """Train one network on windows of `takes`, for a share of the whole time."""

        def loss_on(some: Sequence[Example]) -> Loss:
            sampler = WindowSampler(some, self.window_steps, self.slot_steps, self.settings.batch)
            return lambda rng: loss(sampler.draw(rng))

        self.fit_network(name, network, loss_on, takes, training, share)

    def symbols(self, window: Example) -> NDArray[np.int64]:
        """The paper's label for each slot of a window that has events."""
        slot_s = self.slot_steps * window.clip.nominal_step_s
        slots = len(window.clip) // self.slot_steps
        return slot_symbols(window.events or (), self.classes, slot_s, slots)

    def pictures(self, windows: Sequence[Clip], slots: int | None = None) -> Tensor:
        """Windows as the encoder's input, stretched to `slots` if that is given."""
        slots = slots or len(windows[0]) // self.slot_steps
        columns = round(self.settings.columns * slots / SLOTS)
        rows = picture_rows(self.settings, self.kind)
        return spectrograms((w.levels[self.kind] for w in windows), rows, columns).to(self.device)

    def centred(self, clip: Clip) -> Clip:
        """The window around the middle of a clip."""
        start = (len(clip) - self.window_steps) // 2
        return padded_crop(Example(clip), start, start + self.window_steps).clip

    def watch(self, step_s: float) -> WindowedEvidence:
        """Windows overlap by half, and each speaks only for its middle half."""
        quarter = self.window_steps // 4
        return WindowedEvidence(
            self._evidence_of,
            len(self.classes) + 2,
            step_s,
            hop=2 * quarter,
            before=quarter,
            after=quarter,
            stride=self.slot_steps,
        )

    def score(self, clips: Sequence[Clip]) -> Floats:
        """The logarithm of the number of slots that each class gets."""
        logits = np.empty((len(clips), len(self.classes)), np.float32)
        for row, clip in zip(logits, clips, strict=True):
            if len(clip) <= self.window_steps:
                evidence = self._evidence_of(self.centred(clip))
            else:
                stream = self.watch(clip.nominal_step_s)
                evidence = np.concatenate([stream.push(clip), stream.flush()])
            # Squaring keeps the faint doubts of many idle slots from adding up to an action.
            row[:] = np.logaddexp.reduce(2 * evidence[:, :-2], axis=0)
        # A background wins where no action fills a slot.
        logits[:, np.isin(self.classes, self._background)] = 0.0
        return logits

    @torch.no_grad()
    def _evidence_of(self, window: Clip) -> Floats:
        probabilities = self.label_slots(self.pictures([window]))[0]
        # These networks have no notion of an unknown motion.
        return np.log(np.pad(probabilities, ((0, 0), (0, 1))) + np.float32(MIN_PROBABILITY))

    def state(self) -> State:
        settings = {"slot_steps": self.slot_steps, "resting": self._background}
        return State(settings, super().state().arrays)

    def restore(self, state: State) -> None:
        slot_steps: Any = state.settings.get("slot_steps")
        resting = state.settings.get("resting")
        if slot_steps not in range(1, MAX_SLOT_STEPS + 1) or not isinstance(resting, list):
            raise ModelError(f"The settings of this {self.name} model are damaged. Train it again.")
        self.slot_steps, self._background = int(slot_steps), list(map(str, resting))
        super().restore(state)


def _slot_steps(clips: Sequence[Clip]) -> int:
    typical = float(np.median([len(clip) for clip in clips]))
    step_s = clips[0].step_s
    window = min(3 * typical, MAX_WINDOW_S / step_s if step_s else 1.25 * typical)
    return min(max(round(window / SLOTS), 1), MAX_SLOT_STEPS)
