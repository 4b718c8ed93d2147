"""The Transformer that turns a picture into symbols, on PyTorch's own layers."""

from typing import Any

import torch
from torch import Tensor, nn

from radarmotion.core.maps import Kind
from radarmotion.methods.sequence.inception import InceptionEncoder, slot_times, step_times
from radarmotion.methods.sequence.settings import SLOTS, SequenceSettings

MASKED_SHARE = 0.8
"""The share of the slot decoder's inputs that training masks. Most slots equal the one before,
so a decoder that always sees that one learns to copy it and to ignore the picture."""


def positional_encoding(times: Tensor, width: int) -> Tensor:
    """(time, width) sinusoids."""
    rates = 10_000 ** -(torch.arange(0, width, 2, device=times.device) / width)
    angles = times[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)


def distance_bias(query_times: Tensor, key_times: Tensor, reach_slots: float) -> Tensor:
    """What to add to attention's logits so that it favours nearby times."""
    return -(query_times[:, None] - key_times).abs().div(reach_slots).clamp(max=12)


def layer_options(settings: SequenceSettings) -> dict[str, Any]:
    return {
        "d_model": settings.width,
        "nhead": settings.heads,
        "dim_feedforward": 4 * settings.width,
        "dropout": settings.dropout,
        # A ReLU that PyTorch does not recognise keeps it off its fused path for inference,
        # which would read the bias of `distance_bias` as a mask.
        "activation": torch.relu,
        "batch_first": True,
        # With the norm first, a deep stack trains from the start at a constant rate.
        "norm_first": True,
    }


class SelfAttention(nn.Module):
    """The Transformer's encoder, over the steps of the Inception encoder."""

    def __init__(self, settings: SequenceSettings) -> None:
        super().__init__()
        self.local_attention = settings.local_attention
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(**layer_options(settings))
            for _ in range(settings.encoder_layers)
        )
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, features: Tensor, slots: int = SLOTS) -> Tensor:
        times = step_times(features, slots)
        bias = distance_bias(times, times, 2.0) if self.local_attention else None
        features = features + positional_encoding(times, features.shape[2])
        for layer in self.layers:
            features = layer(features, bias)
        return self.norm(features)


class Seq2Seq(nn.Module):
    """Inception encoder, Transformer encoder and decoder, and a linear layer.

    With `is_timed` output `i` describes slot `i` (strategy 2); without, action `i` (strategy 1).
    """

    def __init__(
        self, settings: SequenceSettings, kind: Kind, symbols: int, is_timed: bool
    ) -> None:
        super().__init__()
        self.is_timed, self.local_attention = is_timed, settings.local_attention and is_timed
        self.encoder = InceptionEncoder(settings, kind)
        self.attention = SelfAttention(settings)
        self.blank = symbols
        """The decoder's input before the first symbol, and in place of a hidden one."""
        self.embedding = nn.Embedding(symbols + 1, settings.width)
        nn.init.normal_(self.embedding.weight, std=0.3)
        self.layers = nn.ModuleList(
            nn.TransformerDecoderLayer(**layer_options(settings))
            for _ in range(settings.decoder_layers)
        )
        self.head = nn.Sequential(nn.LayerNorm(settings.width), nn.Linear(settings.width, symbols))

    def forward(self, pictures: Tensor, symbols: Tensor) -> Tensor:
        """(clip, position, symbol) log-probabilities, each given the true symbols before it."""
        if self.training and self.is_timed:
            # Some takes keep every symbol, as they all do when the network is used.
            shares = 2 * MASKED_SHARE * torch.rand(len(symbols), 1, device=symbols.device)
            is_masked = torch.rand(symbols.shape, device=symbols.device) < shares
            symbols = symbols.masked_fill(is_masked, self.blank)
        return self._decode(self.attention(self.encoder(pictures)), symbols)

    def greedy_decode(self, pictures: Tensor, length: int) -> Tensor:
        """The log-probabilities along the greedy output.

        All positions are updated at once until none changes. That gives the same symbols as
        choosing one at a time, in a few passes instead of `length`.
        """
        memory = self.attention(self.encoder(pictures))
        symbols = torch.full((len(pictures), length), self.blank, device=pictures.device)
        for _ in range(length):
            log_probabilities = self._decode(memory, symbols)
            before, symbols = symbols, log_probabilities.argmax(dim=2)
            if torch.equal(before, symbols):
                break
        return log_probabilities

    def _decode(self, memory: Tensor, symbols: Tensor) -> Tensor:
        length, device = symbols.shape[1], symbols.device
        # Slots and encoder steps get their position codes from one clock.
        times = slot_times(length, device)
        earlier = nn.functional.pad(symbols[:, :-1], (1, 0), value=self.blank)
        features = self.embedding(earlier) + positional_encoding(times, memory.shape[2])
        future = nn.Transformer.generate_square_subsequent_mask(length, device)
        bias = (
            distance_bias(times, step_times(memory, SLOTS), 0.5) if self.local_attention else None
        )
        for layer in self.layers:
            features = layer(features, memory, future, bias, tgt_is_causal=True)
        return self.head(features).log_softmax(dim=2)


def kl_loss(log_probabilities: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """The mean KL divergence from smoothed targets. Negative targets are left out."""
    is_given, symbols = targets >= 0, log_probabilities.shape[-1]
    wanted = nn.functional.one_hot(targets.clamp(min=0), symbols) * (1 - smoothing)
    each = nn.functional.kl_div(log_probabilities, wanted + smoothing / symbols, reduction="none")
    # Indexing by the mask would wait for a GPU, to learn the size of the result.
    return each.sum(-1).where(is_given, 0).sum() / is_given.sum()
