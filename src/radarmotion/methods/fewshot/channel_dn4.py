"""channel-DN4 (arXiv 2501.11028): DN4 with squeeze-and-excitation over the channels."""

from torch import nn

from radarmotion.methods.fewshot.dn4 import DN4
from radarmotion.nn.conv64f import conv64f


class ChannelDN4(DN4):
    name = "channel-dn4"

    def make_encoder(self) -> nn.Module:
        return conv64f(self.settings.poolings, self.settings.attention_after)
