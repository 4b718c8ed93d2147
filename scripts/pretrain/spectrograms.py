"""Scatterers as maps, in the ways in which real radars and their users make them."""

import numpy as np
import torch
from bodies import Echoes, drift
from episodes import Episodes
from torch import Tensor

from radarmotion.core.maps import Kind
from radarmotion.core.points import SNR, VELOCITY
from radarmotion.dsp.levels import FULL_SCALE_DB, KNEE_DB
from radarmotion.dsp.point_maps import TOP_SPEED_M_S, VELOCITY_REACH_M_S
from radarmotion.methods.default.planes import RANGE_BINS, VELOCITY_BINS

NEPERS = FULL_SCALE_DB * np.log(10) / 10
SPECTROGRAM_RANGES = 3
"""Enough to tell a sum of powers over range from a peak, or from a mean of logarithms."""


def render(drawn: Episodes, echoes: Echoes, kind: Kind) -> Tensor:
    is_flat = kind is Kind.MICRO_DOPPLER
    power = _splat(drawn, echoes, SPECTROGRAM_RANGES if is_flat else RANGE_BINS)
    offsets = torch.arange(VELOCITY_BINS, device=power.device) - (VELOCITY_BINS - 1) / 2
    style = drawn.draws(1, 0, 1)[..., None]
    if is_flat:
        summed = torch.where(style < 0.55, power.mean(2, keepdim=True), power)
        power = torch.where(style > 0.8, power.amax(2, keepdim=True), summed)
    snr_db = drawn.draws(1, 30, 58) + drawn.draws(3, -1, 1) * drawn.draws(1, 2, 8)
    power = _leak(drawn, power * 10 ** (snr_db / 10)[..., None], offsets)
    nepers = power.log1p()
    nepers = nepers.mean(2) if is_flat else nepers.flatten(2)
    shape = *nepers.shape[:2], -1, VELOCITY_BINS

    looks = torch.rand_like(nepers).clamp(min=1e-6).log().neg()
    nepers += torch.lerp(torch.ones_like(looks), looks, drawn.draws(1, 0.1, 0.95)).log()
    some = nepers[:, ::4, :: nepers.shape[2] // 19].sort(2).values
    floor = some[:, :, some.shape[2] // 4].sort(1).values[:, 2, None, None]
    is_faint = (style[..., 0] > 0.55) & (style[..., 0] < 0.72)
    # A picture's colour scale may hide the noise, and more.
    nepers -= floor + drawn.draws(1, 0, 0.07, 0.35) * (snr_db - 18) * ~is_faint
    contrast = torch.where(is_faint, drawn.draws(1, 0.2, 0.6), drawn.draws(1, 0.7, 1.3))
    levels = (nepers * contrast * drawn.draws(3, 0.85, 1.15) / NEPERS).view(shape)
    noise = torch.randn_like(levels) * drawn.draws(1, 0, 0.02, 0.6)[..., None]
    levels = _with_line(drawn, (levels + noise).clamp(min=0), offsets)
    return _bent(levels[:, :, 0] if is_flat else levels.transpose(2, 3))


def of_points(drawn: Episodes, points: Tensor) -> Tensor:
    """The spectrogram that a board's points give."""
    power = torch.exp(NEPERS * points[..., SNR]) * (points[..., VELOCITY] != 0)
    bins = torch.linspace(-TOP_SPEED_M_S, TOP_SPEED_M_S, VELOCITY_BINS, device=points.device)
    places = (points[..., VELOCITY] - bins[0]) / (bins[1] - bins[0])
    nearest = places.round().clamp(0, len(bins) - 1)
    lines = power.new_zeros(*power.shape[:2], len(bins)).scatter_add_(2, nearest.long(), power)
    apart = (bins[:, None] - bins) / VELOCITY_REACH_M_S
    spread = torch.cos(np.pi / 2 * apart.clamp(-1, 1)).square()
    return _bent((lines @ spread).log1p() / NEPERS * drawn.draws(3, 0.9, 1.1))


def _bent(levels: Tensor) -> Tensor:
    knee, room = KNEE_DB / FULL_SCALE_DB, 1 - KNEE_DB / FULL_SCALE_DB
    excess = (levels - knee).clamp(min=0)
    return levels.clamp(max=knee) + room * excess / (excess + room)


def _splat(drawn: Episodes, echoes: Echoes, ranges: int) -> Tensor:
    """(clip, step, range, velocity) power."""
    top_m_s = drawn.draws(1, np.log(1.2), np.log(7.5)).exp()[..., None]
    velocities, power = echoes.velocities_m_s, echoes.power[:, :, None]
    # Points of reflection slide over clothes, and so stray from the speed of the bone.
    straying = torch.randn_like(velocities) * drawn.draws(1, 0.02, 0.18)[..., None]
    velocities = velocities * (1 + straying * torch.rand_like(power).square() * 3)
    bins = velocities / top_m_s * VELOCITY_BINS / 2 + (VELOCITY_BINS - 1) / 2
    folds = drawn.draws(1, 1, 1, 0.6)[..., None] > 0
    shares = torch.full_like(velocities[:, :1, :, :1], 1 / (velocities.shape[2] - 1))
    shares[:, :, -1] = 10 ** drawn.draws(1, -2.8, -0.5, 0.75, -9) * drawn.draws(3, 0.2, 2)
    power = power * shares * (folds | (velocities.abs() < top_m_s))

    ranges_m = echoes.places_m.square().sum(2).sqrt()
    centre_m = (ranges_m * echoes.power).sum(2, keepdim=True) / echoes.power.sum(2, keepdim=True)
    cells = (ranges_m - centre_m) / drawn.draws(1, np.log(0.05), np.log(0.2)).exp()
    cells += drift(drawn, drawn.steps, 1, 20) + (ranges + torch.randn_like(cells)) / 2
    row = (cells.floor().long() % ranges * VELOCITY_BINS)[:, :, None]
    below, maps = bins.floor(), power.new_zeros(*power.shape[:2], ranges * VELOCITY_BINS)
    for index, share in (below, below + 1 - bins), (below + 1, bins - below):
        place = row + index.long() % VELOCITY_BINS
        maps.scatter_add_(2, place.flatten(2), (power * share).flatten(2))
    maps = maps.unflatten(2, (ranges, -1))
    return maps + 0.25 * (maps.roll(1, 2) + maps.roll(-1, 2)) if ranges == RANGE_BINS else maps


def _leak(drawn: Episodes, power: Tensor, offsets: Tensor) -> Tensor:
    """Through a clutter filter, the Doppler window, phase noise and unequal I and Q."""
    episodes = drawn.shape[0]

    def each(*bounds: float) -> Tensor:
        return drawn.draws(1, *bounds)[:: len(drawn) // episodes]

    apart, width = (offsets[:, None] - offsets).abs(), each(np.log(0.4), np.log(1.7)).exp()
    sidelobes = torch.sinc(apart / (2 * width)).square() * 10 ** each(-2, 0, 0.3, -9)
    window = torch.exp(-((apart / width) ** 2)) + sidelobes
    window = window + window.flip(2) * 10 ** each(-3.5, -1.5, 0.3, -9)
    notch = 1 - 0.999 * torch.exp(-((offsets[:, None] / each(0.5, 2.5, 0.5, 0.01)) ** 4))
    skirt = notch / (1 + apart) ** each(0.3, 2.2) * 10 ** each(-4.2, -2, 0.65, -9)
    rows = power.reshape(episodes, -1, VELOCITY_BINS)
    streaks = torch.exp(torch.randn_like(power[:, :, :1, :1]) * drawn.draws(1, 0, 1.6)[..., None])
    power = (rows @ (notch * window)).view_as(power) + (rows @ skirt).view_as(power) * streaks
    # Taking a running mean away lets a body that keeps still flicker.
    flicker = drift(drawn, drawn.steps, 1, 3) * drawn.draws(1, 0.3, 2.5, 0.3)
    return power * flicker.clamp(max=0).exp()[..., None]


def _with_line(drawn: Episodes, levels: Tensor, offsets: Tensor) -> Tensor:
    """Walls and furniture, where nothing has taken them out; or a gap in their place."""
    offsets = offsets - drawn.draws(1, -0.5, 0.5, 0.2)
    line = drawn.draws(1, 0.35, 1, 0.55) * torch.exp(-((offsets / drawn.draws(1, 0.9, 2)) ** 4))
    line = line * (1 + drift(drawn, drawn.steps, 1, 6) * drawn.draws(1, 0, 0.2, 0.5))
    is_gap = offsets.abs() < drawn.draws(1, 0.6, 2, 0.08)
    return torch.maximum(levels, line[:, :, None]) * ~is_gap[:, :, None]
