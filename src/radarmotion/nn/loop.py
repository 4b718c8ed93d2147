"""The one training loop."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from radarmotion._runtime import progress
from radarmotion._runtime.allocator import keep_freed_memory
from radarmotion._runtime.thread_pools import one_blas_thread
from radarmotion.core.errors import ModelError
from radarmotion.core.examples import Example
from radarmotion.model.method import Training
from radarmotion.nn.checkpoint import Checkpoint, History
from radarmotion.nn.devices import ProcessGroup, device_of, precision
from radarmotion.nn.digests import digest_arrays, digest_examples
from radarmotion.nn.plateau import Loss, Plateau
from radarmotion.nn.weights import seeded, to_arrays

logger = logging.getLogger(__name__)

CHECKPOINT_EVERY_S = 15.0
WARM_UP_SHARE = 0.04
VALIDATION_BATCHES = 4


@one_blas_thread()
def fit(
    network: nn.Module,
    loss: Loss,
    training: Training,
    *,
    usual_steps: int,
    learning_rate: float,
    weight_decay: float = 0.0,
    schedule: Literal["cosine", "constant"] = "cosine",
    name: str = "network",
    mixed_precision: bool = False,
    max_gradient_norm: float | None = None,
    optimizer: Callable[[nn.Module], torch.optim.Optimizer] | None = None,
    examples: Sequence[Example] | None = None,
    plateau: Plateau | None = None,
) -> list[float]:
    """Train `network` with AdamW, and return the loss at each step.

    Afterwards the network is back on its own device, in evaluation mode.

    Args:
        network: The module whose parameters learn.
        loss: Draws a batch from the generator, which derives from the seed and the step, moves it
            to `device_of(network)` and returns its loss.
        training: The limits, seed, device and checkpoint. A step averages `training.batches`
            batches, rounded up to give each process the same number.
        usual_steps: The limit where `training` has none.
        learning_rate: The peak of the schedule.
        weight_decay: For matrices and kernels, not for biases and norms.
        schedule: `cosine` warms up briefly, then falls to zero at whichever limit comes first.
        name: Networks of different names share one checkpoint file, and each gets the whole of
            the limits. The caller deletes the file once the result is saved.
        mixed_precision: Use bfloat16 where the hardware makes that quicker.
        max_gradient_norm: Clip the gradients to this norm.
        optimizer: Makes one in place of AdamW.
        examples: These tie a checkpoint to its data. Failing them, the first batch's loss does.
        plateau: Ends the run before its limits, and takes the place of the cosine. It is left
            with its checks.
    """
    keep_freed_memory()
    limits = _Limits.of(training, usual_steps)
    processes = ProcessGroup(training.device)
    batches = math.ceil(training.batches / processes.count) * processes.count
    home = device_of(network)
    try:
        network.to(processes.device).train()
        processes.broadcast_from_first(list(network.state_dict().values()))
        stepper = optimizer(network) if optimizer else _make_optimizer(network, weight_decay)
        run = _Run(network, loss, stepper, processes, training.seed, batches, mixed_precision)
        checkpoint = None
        if training.checkpoint:
            identity = {
                "seed": training.seed,
                "steps or minutes": repr(limits),
                "settings": [learning_rate, weight_decay, schedule, max_gradient_norm, batches],
                "starting weights": digest_arrays(to_arrays(network).items()),
                "data": digest_examples(examples) if examples else run.first_loss(),
            }
            checkpoint = Checkpoint(training.checkpoint, name, identity, network, stepper)

        def rate(step: int, share: float) -> float:
            if schedule == "constant":
                return learning_rate
            return learning_rate * (plateau.rate(step, share) if plateau else _cosine(share))

        return run.train(name, limits, rate, max_gradient_norm, checkpoint, plateau)
    finally:
        network.zero_grad()
        network.to(home).eval()


@dataclass(frozen=True)
class _Limits:
    steps: float
    seconds: float

    @classmethod
    def of(cls, training: Training, usual_steps: int) -> "_Limits":
        steps, minutes = training.steps, training.minutes
        for name, value in {"steps": steps, "minutes": minutes, "seed": training.seed}.items():
            if value is not None and not 0 <= value < 2**63:
                raise ModelError(f"Expected {name} to be zero or more, and finite; found {value}.")
        if steps is None and minutes is None:
            steps = usual_steps
        return cls(
            math.inf if steps is None else float(steps),
            math.inf if minutes is None else 60.0 * minutes,
        )

    def share_done(self, history: History) -> float:
        if not self.steps or not self.seconds:
            return 1.0
        return min(1.0, max(len(history.losses) / self.steps, history.elapsed_s / self.seconds))


def _cosine(share: float) -> float:
    return min(1.0, 0.1 + share / WARM_UP_SHARE) * (1 + math.cos(math.pi * share)) / 2


def _make_optimizer(network: nn.Module, weight_decay: float) -> torch.optim.Optimizer:
    learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups = [
        {"params": [p for p in learnt if p.ndim > 1], "weight_decay": weight_decay},
        {"params": [p for p in learnt if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, foreach=True)


@contextmanager
def _restoring_buffers(network: nn.Module) -> Iterator[None]:
    kept = [(buffer, buffer.clone()) for buffer in network.buffers()]
    yield
    for buffer, before in kept:
        buffer.copy_(before)


@dataclass(frozen=True)
class _Run:
    network: nn.Module
    loss: Loss
    optimizer: torch.optim.Optimizer
    processes: ProcessGroup
    seed: int
    batches: int
    mixed_precision: bool

    def train(
        self,
        name: str,
        limits: _Limits,
        rate: Callable[[int, float], float],
        max_gradient_norm: float | None,
        checkpoint: Checkpoint | None,
        plateau: Plateau | None,
    ) -> list[float]:
        history = checkpoint.resume() if checkpoint else History()
        if not self.processes.agree_on(len(history.losses)):
            raise ModelError(
                "The processes found different checkpoints, so they cannot resume together. "
                "Put the model on a disk that they all share, or delete each one's checkpoint."
            )
        if history.losses:
            logger.info("Resuming the training of %s after step %d.", name, len(history.losses))
        if plateau:
            plateau.checks = history.checks

        def share_done() -> float:
            early = plateau.share_done(len(history.losses)) if plateau else 0.0
            return max(limits.share_done(history), early)

        share, saved_s = share_done(), history.elapsed_s
        with progress.task(f"Training {name}", 100) as advance:
            advance(100 * share)
            started_s = monotonic() - history.elapsed_s
            while share < 1:
                self._backward(history, started_s)
                self._update(rate(len(history.losses) - 1, share), max_gradient_norm)
                if plateau and len(history.losses) % plateau.every == 0:
                    history.checks.append(self._validate(plateau.loss))
                before, share = share, share_done()
                if share == 1 or history.elapsed_s - saved_s >= CHECKPOINT_EVERY_S:
                    saved_s = history.elapsed_s
                    if checkpoint and self.processes.index == 0:
                        checkpoint.save(history)
                advance(100 * (share - before))
        return history.losses

    def first_loss(self) -> float:
        """The loss of the first batch, leaving no trace in the network."""
        with _restoring_buffers(self.network):
            return self._batch_loss(0, 0, mixed_precision=False).item()

    @torch.no_grad()
    def _validate(self, loss: Loss) -> float:
        self.network.eval()
        rngs = np.random.default_rng(self.seed).spawn(VALIDATION_BATCHES)
        mean = torch.stack([loss(rng) for rng in rngs]).mean(0, keepdim=True)
        self.network.train()
        self.processes.average([mean])
        return mean.item()

    def _batch_loss(self, step: int, batch: int, mixed_precision: bool) -> Tensor:
        rng = np.random.default_rng([self.seed, step, batch])
        device = self.processes.device
        # Dropout draws from PyTorch's generator, which must follow the step too.
        with seeded(int(rng.integers(2**63)), device), precision(device, mixed_precision):
            return self.loss(rng)

    def _accumulate(self, step: int, batches: range) -> Tensor:
        """Leave the batches' mean gradient in the network, and return their mean loss."""
        parts, buffers, moved = [], list(self.network.buffers()), []
        for batch in batches:
            # Each batch moves the norms' statistics from one start, as in a process of its own.
            with _restoring_buffers(self.network):
                part = self._batch_loss(step, batch, self.mixed_precision) / len(batches)
                part.backward()
                moved.append([buffer.clone() for buffer in buffers])
            parts.append(part.detach().float())
        for buffer, *each in zip(buffers, *moved, strict=True):
            buffer.copy_(torch.stack(each).mean(0) if buffer.is_floating_point() else each[0])
        return torch.stack(parts).sum()

    def _backward(self, history: History, started_s: float) -> None:
        step, processes = len(history.losses), self.processes
        self.optimizer.zero_grad()
        loss = self._accumulate(step, range(processes.index, self.batches, processes.count))
        # The time is shared too, so that all processes follow one schedule and stop together.
        shared = torch.stack([loss, torch.full_like(loss, monotonic() - started_s)])
        gradients = [p.grad for p in self.network.parameters() if p.grad is not None]
        statistics = [b for b in self.network.buffers() if b.is_floating_point()]
        processes.average([shared, *gradients, *statistics])
        value, history.elapsed_s = shared.tolist()
        if not math.isfinite(value):
            raise ModelError(
                f"Training failed at step {step + 1}: the loss is {value}. "
                "Check the data with `radarmotion inspect`, or try another seed."
            )
        history.losses.append(value)

    def _update(self, learning_rate: float, max_gradient_norm: float | None) -> None:
        if max_gradient_norm is not None:
            nn.utils.clip_grad_norm_(self.network.parameters(), max_gradient_norm)
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate
        self.optimizer.step()
