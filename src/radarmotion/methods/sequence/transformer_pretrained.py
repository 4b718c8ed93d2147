"""The paper's comparison: its Transformer on an encoder first trained with a BiLSTM and CTC."""

from collections.abc import Sequence

from radarmotion.core.examples import Example
from radarmotion.methods.sequence.bilstm_ctc import bilstm_labeller
from radarmotion.methods.sequence.ctc import OrderLoss
from radarmotion.methods.sequence.transformer import Transformer
from radarmotion.model.method import Training
from radarmotion.nn.weights import seeded

PRETRAINING_SHARE = 0.3


class PretrainedTransformer(Transformer):
    name = "transformer-pretrained"

    def learn(self, takes: Sequence[Example], training: Training) -> None:
        timed, strategies = self.timed(takes), self.network
        with seeded(training.seed):
            labeller = bilstm_labeller(self.settings, self.kind, len(self.classes))
        labeller.encoder = strategies.slots.encoder
        labeller.to(self.device)
        loss = OrderLoss(self, labeller, takes)
        self.fit_on_windows("pretraining", labeller, loss, takes, training, PRETRAINING_SHARE)
        strategies.order.encoder.load_state_dict(labeller.encoder.state_dict())
        self.learn_strategies(timed, training, 1 - PRETRAINING_SHARE)
