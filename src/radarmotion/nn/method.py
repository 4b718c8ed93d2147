"""The base of every method that is one PyTorch module."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import torch
from torch import nn

from radarmotion.core.errors import ModelError
from radarmotion.core.examples import Example
from radarmotion.core.maps import Kind
from radarmotion.model.method import Method, State, Training
from radarmotion.nn.devices import device_of, pick_device
from radarmotion.nn.loop import fit
from radarmotion.nn.plateau import Loss, Plateau, hold_back
from radarmotion.nn.weights import load_arrays, seeded, to_arrays

PLATEAU_STEPS = 10
"""With no limit given, a plateau is sought for this many times the usual steps."""


class NetworkMethod(Method):
    """It builds its network from a seed, trains it in the one loop, and stores plain arrays."""

    presets = ("small", "paper")
    input_choices: ClassVar[tuple[Kind, ...]] = (Kind.MICRO_DOPPLER, Kind.RANGE_DOPPLER)
    check_every: ClassVar[int] = 100
    """The steps between two looks at the validation loss."""
    _network: nn.Module | None = None
    _is_trained = False

    @abstractmethod
    def make_network(self) -> nn.Module:
        """An untrained network for the preset, the inputs and the classes."""

    @abstractmethod
    def fit_options(self) -> dict[str, Any]:
        """Keywords for `fit`. Its `usual_steps` are for all of the method's networks together."""

    @property
    def network(self) -> nn.Module:
        if self._network is None:
            raise ModelError(f"{self.name} has not been trained. Train it first.")
        return self._network

    @property
    def device(self) -> torch.device:
        return device_of(self.network)

    @property
    def parameter_count(self) -> int | None:
        return None if self._network is None else sum(p.numel() for p in self.network.parameters())

    def build(self, seed: int = 0, device: str = "auto") -> None:
        """Replace the network with an untrained one."""
        with seeded(seed):
            self._network = self.make_network().to(pick_device(device)).eval()

    def begin_training(self, training: Training) -> None:
        """Build a network from the seed. It inherits every trained weight whose shape fits."""
        trained = self.network.state_dict() if self._is_trained else {}
        self.build(training.seed, training.device)
        fresh, self.losses, self.reached_plateau = self.network.state_dict(), {}, None
        fitting = {name: old for name, old in trained.items() if old.shape == fresh[name].shape}
        self.network.load_state_dict(fitting, strict=False)

    def fit_network(
        self,
        name: str,
        network: nn.Module,
        loss_on: Callable[[Sequence[Example]], Loss],
        examples: Sequence[Example],
        training: Training,
        share: float = 1.0,
    ) -> None:
        """Train a network for a share of the limits, so that several get no more time than one."""
        options, steps, minutes = self.fit_options(), training.steps, training.minutes
        if steps is None and minutes is None:
            steps = options["usual_steps"] * (PLATEAU_STEPS if training.until_plateau else 1)
        training = replace(
            training,
            steps=steps and math.ceil(round(steps * share, 6)),
            minutes=minutes and minutes * share,
        )
        plateau = None
        if training.until_plateau:
            examples, held = hold_back(examples)
            plateau = Plateau(loss_on(held), self.check_every)
        options |= {"name": name, "examples": examples, "plateau": plateau}
        self.losses[name] = fit(network, loss_on(examples), training, **options)
        if plateau and self.reached_plateau is not False:
            self.reached_plateau = plateau.reached_at is not None
        self._is_trained = True

    def state(self) -> State:
        return State(arrays=to_arrays(self.network, "network."))

    def restore(self, state: State) -> None:
        self.build(device="auto" if self._network is None else str(self.device))
        load_arrays(self.network, state.arrays, "network.")
        self._is_trained = True
