"""The Transformer of Journal of Sensors 2023, article 2951812, with both of its strategies."""

import logging
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import torch
from torch import Tensor, nn

from radarmotion.core.errors import DataError
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.sequence.base import SequenceMethod
from radarmotion.methods.sequence.ctc import CTCNetwork, OrderLoss
from radarmotion.methods.sequence.networks import Seq2Seq, kl_loss
from radarmotion.methods.sequence.settings import SLOTS, SequenceSettings
from radarmotion.methods.sequence.slots import MAX_ERROR_SLOTS, merge_strategies, order_of
from radarmotion.model.method import Training
from radarmotion.model.support import durations_s
from radarmotion.nn.devices import send
from radarmotion.nn.weights import seeded

logger = logging.getLogger(__name__)

LABEL_SMOOTHING = 0.1
MAX_ACTIONS = 12
"""The most that strategy 1 names in one window."""
ORDER_SHARE = 0.4
"""Strategy 1's share of the training."""
PRETRAINING_SHARE = 0.3


class Strategies(nn.Module):
    """Two networks, trained apart."""

    is_short: Tensor
    """For each class, whether the three-slot filter could take it for an error."""

    def __init__(self, settings: SequenceSettings, kind: Kind, classes: int) -> None:
        super().__init__()
        self.order = Seq2Seq(settings, kind, classes + 1, is_timed=False)
        self.slots = Seq2Seq(settings, kind, classes + 3, is_timed=True)
        self.register_buffer("is_short", torch.zeros(classes))


class Transformer(SequenceMethod):
    """Strategy 1 predicts the order of actions, and strategy 2 the action in every slot."""

    name = "transformer"
    network: Strategies

    def make_network(self) -> Strategies:
        return Strategies(self.settings, self.kind, len(self.classes))

    def learn(self, takes: Sequence[Example], training: Training) -> None:
        self.learn_strategies(self.timed(takes), training, 1.0)

    def timed(self, takes: Sequence[Example]) -> list[Example]:
        """The takes that strategy 2 can learn from."""
        timed = [take for take in takes if take.events is not None]
        if lacking := {name for e in takes for name in e.labels}.difference(
            *(e.labels for e in timed)
        ):
            raise DataError(
                f"{self.name} needs the times of actions, but only their order is given for "
                f"{', '.join(sorted(lacking))}. Train transformer-ctc instead; `radarmotion "
                "align` then finds the times."
            )
        if len(timed) < len(takes):
            logger.warning(
                "%s leaves out %d takes that give only the order of their actions. "
                "`radarmotion align` finds their times.",
                self.name,
                len(takes) - len(timed),
            )
        return timed

    def learn_strategies(self, takes: Sequence[Example], training: Training, share: float) -> None:
        network, seen_s = self.network, durations_s(takes)
        brief_s = (MAX_ERROR_SLOTS + 2) * self.slot_steps * takes[0].clip.nominal_step_s
        is_short = [np.quantile(seen_s.get(c, [0]), 0.1) < brief_s for c in self.classes]
        network.is_short.copy_(torch.from_numpy(np.array(is_short)))
        for name, part, loss, own_share in (
            ("strategy 1", network.order, self.order_loss, ORDER_SHARE),
            ("strategy 2", network.slots, self.slot_loss, 1 - ORDER_SHARE),
        ):
            self.fit_on_windows(name, part, loss, takes, training, share * own_share)

    def order_loss(self, windows: list[Example]) -> Tensor:
        end = len(self.classes)
        orders = [[*order_of(self.symbols(w), end)[:MAX_ACTIONS], end] for w in windows]
        targets = nn.utils.rnn.pad_sequence(
            [torch.tensor(order) for order in orders], batch_first=True, padding_value=-1
        )
        return self._loss(self.network.order, windows, targets)

    def slot_loss(self, windows: list[Example]) -> Tensor:
        targets = torch.from_numpy(np.stack([self.symbols(window) for window in windows]))
        return self._loss(self.network.slots, windows, targets)

    def _loss(self, network: Seq2Seq, windows: list[Example], targets: Tensor) -> Tensor:
        pictures = self.pictures([window.clip for window in windows])
        targets = send(targets, pictures.device)
        log_probabilities = network(pictures, targets.clamp(min=0))
        return kl_loss(log_probabilities, targets, LABEL_SMOOTHING)

    @torch.no_grad()
    def orders(self, clips: Sequence[Clip]) -> list[tuple[str, ...]]:
        """The actions that strategy 1 alone finds in each clip.

        It has no times by which to join windows, so a longer clip is squeezed into one.
        """
        orders = []
        for clip in clips:
            is_long = len(clip) > self.window_steps
            picture = self.pictures([clip if is_long else self.centred(clip)], SLOTS)
            orders.append(tuple(self.classes[action] for action in self._orders(picture)[0]))
        return orders

    def _orders(self, pictures: Tensor) -> list[list[int]]:
        symbols = self.network.order.greedy_decode(pictures, MAX_ACTIONS).argmax(dim=2).tolist()
        return [list(takewhile(lambda symbol: symbol < len(self.classes), row)) for row in symbols]

    def label_slots(self, pictures: Tensor) -> Floats:
        idle = len(self.classes)
        symbols = self.network.slots.greedy_decode(pictures, SLOTS).exp().cpu().numpy()
        read = np.dstack([symbols[..., :idle], symbols[..., idle:].sum(axis=2)])
        short_actions = self.network.is_short.nonzero().flatten().tolist()
        for probabilities, order in zip(read, self._orders(pictures), strict=True):
            seen = probabilities.argmax(axis=1)
            kept = np.array(merge_strategies(seen.tolist(), order, short_actions, idle))
            # An overruled action keeps a trace, so that a clip of nothing else is still named.
            slots = np.flatnonzero(kept != seen)
            moved = 0.8 * probabilities[slots, seen[slots]]
            probabilities[slots, kept[slots]] += moved
            probabilities[slots, seen[slots]] -= moved
        return read


class PretrainedTransformer(Transformer):
    """The paper's comparison: the encoder is first trained with a BiLSTM and CTC."""

    name = "transformer-pretrained"

    def learn(self, takes: Sequence[Example], training: Training) -> None:
        timed, strategies = self.timed(takes), self.network
        with seeded(training.seed):
            pretrained = CTCNetwork(self.settings, self.kind, len(self.classes), is_recurrent=True)
        pretrained.encoder = strategies.slots.encoder
        pretrained.to(self.device)
        loss = OrderLoss(self, pretrained, takes)
        self.fit_on_windows("pretraining", pretrained, loss, takes, training, PRETRAINING_SHARE)
        strategies.order.encoder.load_state_dict(pretrained.encoder.state_dict())
        self.learn_strategies(timed, training, 1 - PRETRAINING_SHARE)
