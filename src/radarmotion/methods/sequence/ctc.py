"""Learning from the order of actions alone, by connectionist temporal classification."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from radarmotion.core.examples import Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.sequence.base import SequenceMethod
from radarmotion.methods.sequence.inception import InceptionEncoder, slot_times, step_times
from radarmotion.methods.sequence.networks import SelfAttention
from radarmotion.methods.sequence.settings import SLOTS, SequenceSettings
from radarmotion.methods.sequence.slots import order_of
from radarmotion.model.method import Training
from radarmotion.nn.devices import send
from radarmotion.preprocess.activity import motion_energy

RESTING_BELOW, MOVING_ABOVE = 0.12, 0.25
"""Shares of the way from the energy of rest to that of a typical take's busiest moment."""


class BiLSTM(nn.Module):
    def __init__(self, settings: SequenceSettings) -> None:
        super().__init__()
        self.has_shortcut = settings.local_attention
        self.lstm = nn.LSTM(
            settings.width, settings.lstm_cells, 2, batch_first=True, bidirectional=True
        )

    def forward(self, features: Tensor, slots: int) -> Tensor:
        context = self.lstm(features)[0]
        # Without the shortcut, CTC long fails to tell the classes apart through two LSTM layers.
        return context + features.repeat(1, 1, 2) if self.has_shortcut else context


class CTCNetwork(nn.Module):
    """An Inception encoder, a BiLSTM or else self-attention, and a label for each slot."""

    def __init__(
        self, settings: SequenceSettings, kind: Kind, classes: int, is_recurrent: bool
    ) -> None:
        super().__init__()
        head = nn.Linear(2 * settings.lstm_cells if is_recurrent else settings.width, classes + 1)
        self.encoder = InceptionEncoder(settings, kind)
        self.context = BiLSTM(settings) if is_recurrent else SelfAttention(settings)
        self.head = head

    def forward(self, pictures: Tensor, slots: int = SLOTS) -> Tensor:
        """(picture, slot, classes + blank) log-probabilities."""
        logits = self.head(self.context(self.encoder(pictures), slots))
        times = step_times(logits, slots)
        apart = (slot_times(slots, times.device)[:, None] - times).abs() / times[0]
        weights = (1 - apart).clamp(min=1e-9)
        return (weights / weights.sum(dim=1, keepdim=True) @ logits).log_softmax(dim=2)


class OrderLoss:
    """CTC, and a term that makes the blank stand for idle time.

    CTC alone is content with one spike for each action, which says nothing of how long it lasts.
    So the blank is also asked to follow whether anything moves, which needs no label.
    """

    def __init__(
        self, method: SequenceMethod, network: CTCNetwork, takes: Sequence[Example]
    ) -> None:
        self._method, self._network = method, network
        acted = [take for take in takes if take.events or take.order] or takes
        levels = [np.quantile(motion_energy(take.clip), [0.05, 0.97]) for take in acted]
        rest, busiest = np.median(levels, axis=0)
        rest = min(rest, 0.4 * busiest)
        self._limits = rest + np.array([RESTING_BELOW, MOVING_ABOVE]) * (busiest - rest)

    def __call__(self, windows: list[Example]) -> Tensor:
        method, blank = self._method, len(self._method.classes)
        slots = len(windows[0].clip) // method.slot_steps
        log_probabilities = self._network(method.pictures([w.clip for w in windows]), slots)
        orders = [self._order(window) for window in windows]
        actions = torch.tensor([action for order in orders for action in order], dtype=torch.long)
        ctc = nn.functional.ctc_loss(
            log_probabilities.transpose(0, 1),
            send(actions, method.device),
            torch.full((len(windows),), slots),
            torch.tensor([len(order) for order in orders]),
            blank,
            reduction="sum",
            zero_infinity=True,
        )
        energy = np.stack([motion_energy(w.clip).reshape(slots, -1).mean(1) for w in windows])
        # What moves in a take with no action is background.
        is_moving = (energy > self._limits[1]) & np.array([[bool(order)] for order in orders])
        masks = torch.from_numpy(np.stack([energy < self._limits[0], is_moving]))
        rests, moves = send(masks, method.device)
        resting = log_probabilities[..., blank].where(rests, 0)
        moving = log_probabilities[..., :blank].logsumexp(dim=2).where(moves, 0)
        return (ctc - (resting.sum() + moving.sum())) / energy.size

    def _order(self, window: Example) -> list[int]:
        classes = self._method.classes
        if window.events is None:
            return [classes.index(label) for label in window.order or ()]
        return order_of(self._method.symbols(window), len(classes))


class TransformerCTC(SequenceMethod):
    """The paper's future work. CTC labels all slots at once, so it needs no decoder."""

    name = "transformer-ctc"
    is_recurrent = False
    network: CTCNetwork

    def make_network(self) -> CTCNetwork:
        return CTCNetwork(self.settings, self.kind, len(self.classes), self.is_recurrent)

    def learn(self, takes: Sequence[Example], training: Training) -> None:
        loss = OrderLoss(self, self.network, takes)
        self.fit_on_windows(self.name, self.network, loss, takes, training)

    def label_slots(self, pictures: Tensor) -> Floats:
        probabilities: Floats = self.network(pictures).exp().cpu().numpy()
        return probabilities


class BiLSTMCTC(TransformerCTC):
    """The paper's comparison, with a two-layer BiLSTM in the Transformer's place."""

    name = "bilstm-ctc"
    is_recurrent = True
