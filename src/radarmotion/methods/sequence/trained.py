"""What every method here shares: it learns its classes by training, and stores plain arrays."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from torch import nn

from radarmotion.core.errors import DataError, ModelError
from radarmotion.core.maps import Kind
from radarmotion.model.method import Method, State, Training
from radarmotion.nn.devices import pick_device
from radarmotion.nn.weights import count_parameters, load_arrays, seeded, to_arrays


class TrainedMethod(Method):
    """A method with one module, whose shape follows from the preset, the input and the classes."""

    presets = ("small", "paper")
    input_choices: ClassVar[tuple[Kind, ...]] = (Kind.MICRO_DOPPLER, Kind.RANGE_DOPPLER)

    def __init__(self, preset: str | None = None, inputs: Sequence[Kind] | None = None) -> None:
        super().__init__(preset, inputs)
        self._network: nn.Module | None = None

    @abstractmethod
    def make_network(self) -> nn.Module:
        """An untrained network for `classes`."""

    @property
    def kind(self) -> Kind:
        return self.inputs[0]

    @property
    def network(self) -> nn.Module:
        if self._network is None:
            raise ModelError(f"{self.name} has not been trained. Train it first.")
        return self._network

    @property
    def parameter_count(self) -> int:
        return 0 if self._network is None else count_parameters(self._network)

    def begin_training(self, classes: set[str], training: Training) -> None:
        """Take up `classes` with a new network, which inherits every learnt weight that fits."""
        if not classes:
            raise DataError(
                f"{self.name} needs labelled takes, but found none. Give the index a `label` or "
                "`events` column."
            )
        self.classes, self.losses = sorted(classes), {}
        learnt = {} if self._network is None else self._network.state_dict()
        self._build(training.seed, training.device)
        fresh = self.network.state_dict()
        fitting = {name: old for name, old in learnt.items() if old.shape == fresh[name].shape}
        self.network.load_state_dict(fitting, strict=False)

    def state(self) -> State:
        return State(arrays=to_arrays(self.network, "network."))

    def restore(self, state: State) -> None:
        self._build(0, "auto")
        load_arrays(self.network, state.arrays, "network.")

    def _build(self, seed: int, device: str) -> None:
        with seeded(seed):
            self._network = self.make_network().to(pick_device(device)).eval()


def share_of(training: Training, share: float, usual_steps: int) -> Training:
    """A part of the limits, so that a method of several networks gets no more time in all."""
    steps, minutes = training.steps, training.minutes
    if steps is None and minutes is None:
        steps = usual_steps
    return replace(
        training,
        steps=None if steps is None else math.ceil(round(steps * share, 6)),
        minutes=None if minutes is None else minutes * share,
    )
