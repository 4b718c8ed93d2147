"""What pretraining asks of an encoder."""

import torch
from episodes import Episodes
from torch import Tensor, nn
from torch.nn import functional

from radarmotion.methods.default import layers
from radarmotion.methods.default.network import MotionEncoder

INVERSE_TEMPERATURE = 12.0
MATCH_COSINE = 0.6
"""Views of one class are to lie above it and all others below, whatever the radar."""
KIN_MARGINS = (0.1, 0.25)
"""By how much more classes of one family may be alike: at their aspect, and at any."""
MISCUT_MARGIN = 0.15
MAX_MISCUT_OVERLAP = 0.55
MAX_FAMILIES = 128
NEVER = -1e4


class Learner(nn.Module):
    def __init__(self, encoder: MotionEncoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.families = nn.Parameter(0.1 * torch.randn(MAX_FAMILIES, layers.EMBEDDINGS[2]))

    def forward(
        self, levels: Tensor, activity: Tensor, parts: list[tuple[Episodes, Tensor]]
    ) -> Tensor:
        """The terms of the loss. `parts` hold the episodes of `levels`, with their aspects."""
        rows, logits = self.encoder(levels)
        spans = torch.cat([drawn.spans for drawn, _ in parts])
        embeddings, wholeness = self.encoder.embed(rows, logits, spans)
        with torch.autocast(levels.device.type, enabled=False):
            lag = layers.STRIDE * (layers.LAG_ROWS + 1)
            recent = functional.pad(activity, (lag - 1, 0))[:, None]
            moves = functional.avg_pool1d(recent, lag, layers.STRIDE)[:, 0]
            sizes = [len(drawn) for drawn, _ in parts]
            split = zip(*(each.split(sizes) for each in (*embeddings, wholeness)), strict=True)
            terms = [self._terms(*part, *own) for part, own in zip(parts, split, strict=True)]
            mean = sum(size / len(levels) * term for size, term in zip(sizes, terms, strict=True))
            return torch.cat(
                [mean, functional.binary_cross_entropy_with_logits(logits, moves)[None]]
            )

    def _terms(
        self,
        drawn: Episodes,
        aspect: Tensor,
        facing: Tensor,
        turned: Tensor,
        activity: Tensor,
        wholeness: Tensor,
    ) -> Tensor:
        def pairs(values: Tensor) -> tuple[Tensor, Tensor]:
            values = values.view(drawn.shape[0], -1)
            return values[:, :, None], values[:, None]

        is_same = torch.eq(*pairs(drawn.identity))
        is_kin = torch.eq(*pairs(drawn.family)) & (pairs(drawn.family)[0] >= 0)
        is_near = torch.sub(*pairs(aspect)).cos() > 0.85
        is_opposed = torch.sub(*pairs(aspect.cos())).abs() > 0.8
        is_other = ~is_same | is_opposed
        at_aspect = _contrast(drawn, facing, is_same & is_near, is_other, is_kin, KIN_MARGINS[0])
        at_any = _contrast(drawn, turned, is_same, ~is_same, is_kin, KIN_MARGINS[1])
        is_plain = (drawn.variant & ~2 == 0) & (drawn.family >= 0)
        is_named = is_plain[:, None] & (drawn.overlap > 0.65)
        logits = INVERSE_TEMPERATURE * activity @ functional.normalize(self.families).T
        families = torch.where(is_named, drawn.family[:, None], -100)
        named = functional.cross_entropy(
            logits.transpose(1, 2), families, reduction="sum", label_smoothing=0.05
        ) / is_named.sum().clamp(min=1)
        whole = functional.binary_cross_entropy_with_logits(wholeness, drawn.wholeness.clamp(0, 1))
        return torch.stack([at_aspect, 0.7 * at_any, 0.6 * named, whole])


def _contrast(
    drawn: Episodes,
    units: Tensor,
    is_match: Tensor,
    is_other: Tensor,
    is_kin: Tensor,
    margin: float,
) -> Tensor:
    """A true stretch must pick each of its matches from among other classes and bad cuts."""
    units = units.unflatten(0, (drawn.shape[0], -1))
    cosines = (units[:, :, 0] @ units.flatten(1, 2).transpose(1, 2)).unflatten(2, units.shape[1:3])
    is_match = is_match & ~torch.eye(units.shape[1], dtype=torch.bool, device=units.device)
    is_miscut = drawn.overlap.view(units.shape[:3])[:, None] < MAX_MISCUT_OVERLAP
    is_negative = is_other[..., None] | (is_match[..., None] & is_miscut)
    margins = torch.where(is_other, margin * is_kin, MISCUT_MARGIN)[..., None]
    logits = INVERSE_TEMPERATURE * (cosines - margins)
    others = logits.masked_fill(~is_negative, NEVER).flatten(2).logsumexp(2, keepdim=True)
    matches, level = INVERSE_TEMPERATURE * cosines[..., 0], INVERSE_TEMPERATURE * MATCH_COSINE
    calibration = functional.softplus(level - matches) + functional.softplus(others - level - 2)
    losses = functional.softplus(others - matches) + 0.15 * calibration
    # Every stretch counts the same, however many matches it has.
    counts = is_match.sum(2)
    return ((losses * is_match).sum(2) / counts.clamp(min=1)).sum() / (counts > 0).sum()
