"""What one step of pretraining looks at: which performances, at what tempo, and how they are cut.

An episode is one radar in one room. It shows each of its classes in three views: two from about
the same aspect, and one from any.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

VIEWS = 3
MISCUTS = 2
"""Each view has its true stretch, and so many that are too short, too long or shifted."""
FIRST, STOP, STREAM_FIRST, STREAM_STOP, CLASS, FAMILY, SOURCE = range(7)
NEIGHBOURS = np.arange(-3, 4)
MAX_MARGIN_S = 2.5


class Catalogue:
    """The events of long streams, as the rows that `bank.py` writes."""

    def __init__(self, events: NDArray, rate_hz: float, odds: NDArray) -> None:
        """`odds` say how often each event is to be drawn."""
        self.events, self.rate_hz = events.astype(np.int64), rate_hz
        self._odds = np.cumsum(odds / odds.sum())
        self._by = {column: self._group(column, odds > 0) for column in (CLASS, FAMILY)}

    def _group(self, column: int, is_drawn: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        keys = self.events[:, column]
        order = np.flatnonzero(is_drawn)[np.argsort(keys[is_drawn], kind="stable")]
        return order, *(np.searchsorted(keys[order], keys, side) for side in ("left", "right"))

    def draw(self, shape: tuple[int, ...], rng: Generator) -> NDArray:
        return np.searchsorted(self._odds, rng.random(shape) * self._odds[-1])

    def like(self, events: NDArray, column: int, rng: Generator) -> NDArray:
        """For each event, a random one of the same class or family."""
        order, first, stop = self._by[column]
        return order[rng.integers(first[events], stop[events])]


@dataclass(frozen=True)
class Episodes:
    """Tensors whose first axis is (episode, class, view), flattened."""

    shape: tuple[int, int, int]
    steps: int
    event: Tensor
    bounds: Tensor
    """The frames of its stream."""
    start: Tensor
    rate: Tensor
    """Frames for each step; negative where the motion is played backwards."""
    step_s: Tensor
    kept: Tensor
    """The steps outside which a clip is replaced, as an example is cut from its take."""
    spans: Tensor
    """(clip, stretch, 2) steps, the true stretch first."""
    overlap: Tensor
    """Of each stretch with the event."""
    wholeness: Tensor
    """Of each stretch with any one event."""
    identity: Tensor
    variant: Tensor
    """Bits that turn a class into another: backwards, mirrored, upside down, on its side."""
    family: Tensor

    def __len__(self) -> int:
        return len(self.event)

    def draws(
        self, per: int, low: float, high: float, share: float = 1, otherwise: float = 0
    ) -> Tensor:
        """(clip, 1, 1) uniform values: one for each episode (`per` 1), class (2) or view (3)."""
        shape = *self.shape[:per], *[1] * (3 - per)
        drawn = torch.rand(shape, device=self.event.device)
        values = torch.where(drawn < share, low + (high - low) * drawn / share, otherwise)
        return values.expand(self.shape).reshape(-1, 1, 1)

    def frames(self, parts: int) -> Tensor:
        """The frame at each boundary between the `parts` of the steps."""
        times = torch.arange(self.steps * parts + 1, device=self.event.device) / parts
        angle = times * self.step_s[:, None] * self.draws(3, 1, 3)[:, 0] + self.draws(3, 0, 7)[:, 0]
        warped = times + self.draws(3, 0, 0.08)[:, 0] / self.step_s[:, None] * angle.sin()
        frames = self.start[:, None] + self.rate[:, None] * warped.double()
        return frames.clamp(self.bounds[:, :1], self.bounds[:, 1:] - 1.001)

    def is_kept(self) -> Tensor:
        steps = torch.arange(self.steps, device=self.event.device)
        return (steps >= self.kept[:, :1]) & (steps < self.kept[:, 1:])


def draw_episodes(
    catalogue: Catalogue,
    step_s: NDArray,
    classes: int,
    steps: int,
    variant_odds: list[float],
    rng: Generator,
    device: torch.device,
) -> Episodes:
    """An episode for each of `step_s`. Half of its classes share a few families, to be alike."""
    shape = len(step_s), classes, VIEWS
    chosen = catalogue.draw(shape[:2], rng)
    kin = catalogue.like(np.repeat(chosen[:, :4], classes // 8, axis=1), FAMILY, rng)
    chosen[:, -kin.shape[1] :] = kin
    event = catalogue.like(np.repeat(chosen.ravel(), VIEWS), CLASS, rng)
    rows, count = catalogue.events[event], len(event)
    bits = rng.random((chosen.size, len(variant_odds))) < variant_odds
    variant = np.repeat(bits @ (1 << np.arange(len(variant_odds))), VIEWS)

    step_s = np.repeat(step_s, classes * VIEWS)
    tempo = np.repeat(rng.uniform(-0.3, 0.15, shape[0]), classes * VIEWS) + rng.normal(
        0, 0.1, count
    )
    rate = np.exp(tempo) * step_s * catalogue.rate_hz * np.where(variant & 1, -1, 1)
    room = np.maximum(steps - 14 - (rows[:, STOP] - rows[:, FIRST]) / abs(rate), 0)
    middle = steps / 2 - 2 + room * rng.uniform(-0.3, 0.5, count)
    start = (rows[:, FIRST] + rows[:, STOP]) / 2 - rate * middle

    near = catalogue.events[(event[:, None] + NEIGHBOURS) % len(catalogue.events)]
    others = np.sort((near[..., :2] - start[:, None, None]) / rate[:, None, None], axis=2)
    others[near[..., STREAM_FIRST] != rows[:, None, STREAM_FIRST]] = -1e4
    spans, kept = _cuts(others, step_s, steps, rng)
    overlaps = _overlaps(spans, others.clip(0, steps))
    arrays = {
        "event": event,
        "bounds": rows[:, STREAM_FIRST : STREAM_STOP + 1].astype(float),
        "start": start,
        "rate": rate,
        "identity": rows[:, CLASS] * 16 + variant,
        "variant": variant,
        "family": rows[:, FAMILY],
    }
    floats = {"step_s": step_s, "kept": kept, "spans": spans, "wholeness": overlaps.max(2)}
    floats["overlap"] = overlaps[..., len(NEIGHBOURS) // 2]
    arrays |= {name: values.astype(np.float32) for name, values in floats.items()}
    return Episodes(shape, steps, **{k: torch.as_tensor(v).to(device) for k, v in arrays.items()})


def _cuts(events: NDArray, step_s: NDArray, steps: int, rng: Generator) -> tuple[NDArray, NDArray]:
    """Stretches around the middle one of (clip, neighbour, 2) `events`, and what a clip keeps."""
    own, count, outwards = events[:, len(NEIGHBOURS) // 2], len(events), np.array([-1, 1])
    length = own[:, 1:] - own[:, :1]
    before = np.where(events[..., 0] < own[:, :1], events[..., 1], -1e4).max(1)
    after = np.where(events[..., 0] > own[:, :1], events[..., 0], 1e4).min(1)
    pauses = np.stack([own[:, 0] - before, after - own[:, 1]], 1).clip(0)
    margins = np.minimum(MAX_MARGIN_S * rng.random((count, 2)) ** 2 / step_s[:, None], pauses)
    true = (
        own
        + outwards * margins
        + length.clip(0, 3 / step_s[:, None]) * rng.normal(0, 0.06, (count, 2))
    )
    errors = rng.normal(0, 0.55, (count, MISCUTS, 2)) * (rng.random((count, MISCUTS, 2)) < 0.8)
    spans = np.concatenate([true[:, None], own[:, None] + length[:, None] * errors], axis=1)
    spans = np.sort(spans, axis=2).clip(0, steps - 4)
    spans[..., 1] = np.maximum(spans[..., 1], spans[..., 0] + 3)
    kept = spans[:, 0] + outwards * rng.uniform(0, 0.3, (count, 2)) / step_s[:, None]
    is_cut = rng.random(count) < 0.7
    # What lies beyond the cut cannot be part of a stretch.
    spans[is_cut, 1:] = spans[is_cut, 1:].clip(spans[is_cut, :1, :1], spans[is_cut, :1, 1:])
    spans[..., 0] = np.minimum(spans[..., 0], spans[..., 1] - 3)
    return spans, np.where(is_cut[:, None], kept, [0, steps])


def _overlaps(spans: NDArray, events: NDArray) -> NDArray:
    """(clip, stretch, event) intersection over union, in which idle time does not count."""
    spans, events = spans[:, :, None], events[:, None]
    shared = np.minimum(spans[..., 1], events[..., 1]) - np.maximum(spans[..., 0], events[..., 0])
    shared = shared.clip(0)
    return shared / (events[..., 1] - events[..., 0] + shared.sum(2, keepdims=True) - shared + 1e-6)
