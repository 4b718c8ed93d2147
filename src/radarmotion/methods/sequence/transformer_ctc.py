"""The paper's future work: its Transformer trained with CTC, from the order of actions alone."""

from torch import nn

from radarmotion.methods.sequence.ctc import CTCMethod, Labeller
from radarmotion.methods.sequence.inception import InceptionEncoder
from radarmotion.methods.sequence.networks import SelfAttention


class TransformerCTC(CTCMethod):
    """CTC labels all slots at once, so the Transformer needs no decoder."""

    name = "transformer-ctc"

    def make_network(self) -> Labeller:
        settings = self.settings
        head = nn.Linear(settings.width, len(self.classes) + 1)
        return Labeller(InceptionEncoder(settings, self.kind), SelfAttention(settings), head)
