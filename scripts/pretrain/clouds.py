"""Point clouds, as a board would detect scatterers, and as real boards did."""

from pathlib import Path

import numpy as np
import torch
from bodies import Echoes
from episodes import Episodes
from torch import Tensor

from radarmotion.core.points import SNR, VELOCITY, X, Y, Z
from radarmotion.dsp.levels import FULL_SCALE_DB

RATE_HZ = 10.0
"""Of the recorded clouds."""
UNITS = np.array([0.03, 0.03, 0.03, 0.04, 0.25], np.float32)
"""Of their fields, which are stored as bytes."""


def detect(drawn: Episodes, echoes: Echoes) -> Tensor:
    """(clip, step, point, field). Scatterers in one range-Doppler cell give one, shaky, angle."""
    ranges_m = echoes.places_m.square().sum(2).sqrt().clamp(min=0.2)
    x, _, z = (echoes.places_m / ranges_m[:, :, None]).unbind(2)
    cell_m = drawn.draws(1, np.log(0.035), np.log(0.16)).exp()
    cell_m_s = drawn.draws(1, np.log(0.06), np.log(0.45)).exp()
    velocity = echoes.velocities_m_s[:, :, 0] * (1 + 0.1 * torch.randn_like(x))
    # Static clutter is taken away, and with it whatever hardly moves.
    moving = 1 - torch.exp(-(velocity / cell_m_s / drawn.draws(1, 0.25, 0.9)).square())
    gain_db = drawn.draws(1, 27, 62) + drawn.draws(3, -1, 1) * drawn.draws(1, 1, 7)
    power = echoes.power * 10 ** (gain_db / 10) * (moving + drawn.draws(1, 0, 0.2, 0.1))
    cells = ranges_m / cell_m + 0.6 * torch.randn_like(x)
    bins = velocity / cell_m_s + 0.5 * torch.randn_like(x)
    cells, bins = cells.round(), bins.round()

    # The squared distance of every cell from every scatterer, as one product.
    middle = cells[..., :1]
    found = torch.stack([cells - middle, bins], 3)
    true = torch.stack([ranges_m / cell_m - middle, velocity / cell_m_s], 3)
    one = torch.ones_like(found[..., :1])
    left = torch.cat([found, found.square().sum(3, keepdim=True), one], 3)
    right = -0.7 * torch.cat([-2 * true, one, true.square().sum(3, keepdim=True)], 3)
    shared = (left @ right.transpose(2, 3)).clamp_(-20, 0).exp_()
    phase = 2 * np.pi * torch.rand_like(x)
    phasors = power.sqrt()[..., None] * torch.stack([phase.cos(), phase.sin()], 3)
    terms = [phasors, phasors * x[..., None], phasors * z[..., None], torch.ones_like(phasors)]
    total, *moments, crowd = (shared @ torch.cat(terms, 3)).split(2, 3)
    snr = total.square().sum(3) + 1e-6
    blur = drawn.draws(1, 0.005, 0.06) + drawn.draws(1, 0.05, 0.3) / snr.sqrt().clamp(min=1)
    x, z = ((moment * total).sum(3) / snr for moment in moments)
    x, z = x + blur * torch.randn_like(x), z + blur * drawn.draws(1, 1, 3) * torch.randn_like(x)

    lot, ghosts = torch.rand_like(x), drawn.draws(1, 0, 0.35) ** 2
    x = torch.where(lot < ghosts / 3, x + 0.6 * torch.randn_like(x), x)
    z = torch.where(lot < ghosts, z + 0.6 * torch.randn_like(x), z)
    ranges_m = cells * cell_m + (lot > 1 - ghosts / 3) * torch.rand_like(x) * 1.5
    # The floor shows the body upside down.
    is_bounced = (lot - 0.5).abs() < drawn.draws(1, 0, 0.12, 0.5)
    depth = (-echoes.places_m[:, :, Z] - 2 * echoes.height_m) / ranges_m.clamp(min=0.5)
    z = torch.where(is_bounced, depth / (1 + depth**2).sqrt() + blur * torch.randn_like(x), z)
    ranges_m = ranges_m * torch.where(is_bounced, (1 + (1 + depth**2).sqrt()) / 2, 1)
    x = ((x * 32).round() / 32).clamp(-0.95, 0.95)
    z = z.clamp(-0.95, 0.95) * drawn.draws(1, 1, 1, 0.9)
    y = (1 - x * x - z * z).clamp(min=0).sqrt()
    lift_m = (echoes.height_m - 1) * drawn.draws(1, 1, 1, 0.5) * (z != 0)
    snr_db = 10 * snr.log10() - 12 * is_bounced
    chance = drawn.draws(1, np.log(0.6), np.log(14)).exp() / crowd[..., 0].clamp(min=1)
    is_found = (snr_db > drawn.draws(1, 8, 15)) & (torch.rand_like(x) < chance)
    is_found |= lot < drawn.draws(1, 0, 0.01, 0.3)
    level = (snr_db.clamp(min=9) * drawn.draws(1, 0.6, 1.1) + drawn.draws(1, -3, 5)) / FULL_SCALE_DB
    level = torch.where(drawn.draws(1, 0, 1) < 0.07, 0.4, level.clamp(0.02, 1))
    fields = [x * ranges_m, y * ranges_m, z * ranges_m + lift_m, bins * cell_m_s, level]
    return torch.where(is_found[..., None], torch.stack(fields, 3), _furniture(drawn, lot))


def _furniture(drawn: Episodes, lot: Tensor) -> Tensor:
    """What a board sends of the room where it does not take static clutter away."""
    x, y, z, share, level = torch.rand(5, len(drawn), 1, lot.shape[2], device=lot.device)
    points = torch.stack([4 * x - 2, 5 * y, 2 * z - 1, 0 * x, 0.2 + 0.4 * level], 3)
    return points * ((share < drawn.draws(1, 0.05, 0.5, 0.08)) & (lot < 0.85))[..., None]


class Recorded:
    """Real clouds, from the file that `pack_clouds.py` writes."""

    def __init__(self, path: Path, device: torch.device) -> None:
        with np.load(path) as file:
            self.events, counts = file["events"], file["counts"].astype(int)
            fields = file["changes"].cumsum(1, dtype=np.uint8).T
        self._values = torch.from_numpy((fields - np.float32(128)) * UNITS).to(device)
        self._values[:, Y] += 128 * UNITS[Y]
        self._values[:, SNR] = (self._values[:, SNR] + 128 * UNITS[SNR]) / FULL_SCALE_DB
        self._counts = torch.from_numpy(counts).to(device)
        self._firsts = self._counts.cumsum(0) - self._counts

    def render(self, drawn: Episodes) -> tuple[Tensor, Tensor]:
        """The points, and each step's activity. Turning about the line of sight keeps Doppler."""
        frames = drawn.frames(2)[:, 1::2].long()
        slots = torch.arange(64, device=frames.device)
        points = self._values[(self._firsts[frames, None] + slots) % len(self._values)]
        is_there = slots < self._counts[frames, None]
        activity = ((is_there & (points[..., VELOCITY] != 0)).sum(2) / 5).clamp(max=1)
        weights = is_there * points[..., SNR] ** 2
        x, z = (points[..., axis] for axis in (X, Z))
        middle = [
            (a * weights).sum((1, 2), True) / (weights.sum((1, 2), True) + 1e-6) for a in (x, z)
        ]
        variant = drawn.variant[:, None, None]
        x, z = (x - middle[0]) * (1 - (variant & 2)), (z - middle[1]) * (1 - (variant & 4) / 2)
        roll = (variant & 8) * np.pi / 16 + drawn.draws(3, -0.2, 0.2)
        size = drawn.draws(3, 0.85, 1.15)
        points[..., X] = size * (x * roll.cos() - z * roll.sin()) + middle[0]
        points[..., Z] = size * (x * roll.sin() + z * roll.cos()) + middle[1]
        points[..., Z] += drawn.draws(1, -0.6, 0.8) + drawn.draws(3, -0.4, 0.4)
        points[..., :VELOCITY] += 0.02 * torch.randn_like(points[..., :VELOCITY])
        points[..., VELOCITY] *= drawn.rate.sign().float()[:, None, None] * drawn.draws(
            1, 0.8, 1.25
        )
        points[..., SNR] = (points[..., SNR] + drawn.draws(3, -0.04, 0.04)).clamp(0.02, 1)
        is_there &= torch.rand_like(x) > drawn.draws(3, 0, 0.5, 0.6)
        return points * is_there[..., None], activity
