"""Convolution, batch norm, pooling and activation of one-channel pictures, fused for CPUs.

The first block has little arithmetic but by far the largest output. A convolution is linear, so
its batch statistics follow from those of the 3 x 3 patches, and the norm can be folded into the
weights before they are applied. Only the pooled result is ever stored.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor, nn

from radarmotion._runtime.parallel import run_split
from radarmotion.core.maps import Floats
from radarmotion.dsp._simd.vectors import LANES, if_greater, load, multiply_add, splat, store

CHANNELS = 64
LEAK = 0.2
_TAPS = 9


def first_block(pictures: Tensor, convolution: nn.Conv2d, norm: nn.BatchNorm2d) -> Tensor:
    """`leaky_relu(max_pool2d(norm(convolution(pictures)), 2))`, with no gradient for pictures."""
    padded = nn.functional.pad(pictures[:, 0].float(), (1, 1, 1, 1)).contiguous()
    taps = convolution.weight.reshape(CHANNELS, _TAPS).double()
    mean, variance = _statistics(padded, taps, norm)
    gain = norm.weight / (variance + norm.eps).sqrt()
    folded = torch.cat([taps.T * gain, (norm.bias - mean * gain)[None]])
    return _ConvolveAndPool.apply(padded, folded.float().contiguous()).permute(0, 3, 1, 2)


def _statistics(padded: Tensor, taps: Tensor, norm: Any) -> tuple[Tensor, Tensor]:
    """The mean and variance that `norm` would use, and the update that it would make."""
    if not norm.training:
        return norm.running_mean, norm.running_var
    sums = np.zeros((len(padded), _TAPS + 1, _TAPS))
    run_split(partial(_sum_patches, padded.numpy(), sums), len(padded))
    count = padded[:, 2:, 2:].numel()
    moments = torch.from_numpy(sums.sum(0) / count)
    covariance = moments[:_TAPS] - moments[_TAPS].outer(moments[_TAPS])
    mean, variance = taps @ moments[_TAPS], (taps @ covariance * taps).sum(1)
    with torch.no_grad():
        norm.running_mean.lerp_(mean.float(), norm.momentum)
        norm.running_var.lerp_(variance.float() * count / (count - 1), norm.momentum)
        norm.num_batches_tracked += 1
    return mean, variance


class _ConvolveAndPool(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, padded: Tensor, weights: Tensor) -> Tensor:
        count, height, width = padded.shape
        out = padded.new_empty(count, height // 2 - 1, width // 2 - 1, CHANNELS)
        run_split(partial(_forward, padded.numpy(), weights.detach().numpy(), out.numpy()), count)
        context.save_for_backward(padded, weights)
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, grads: Tensor) -> tuple[None, Tensor]:
        padded, weights = (x.detach().numpy() for x in context.saved_tensors)
        sums = torch.zeros(len(padded), _TAPS + 1, CHANNELS)
        kernel = partial(_backward, padded, weights, grads.contiguous().numpy(), sums.numpy())
        run_split(kernel, len(padded))
        return None, sums.sum(0)


@njit(cache=True, nogil=True, fastmath=True)
def _sum_patches(padded: Floats, sums: NDArray[np.float64], start: int, stop: int) -> None:
    """For each picture, the sums of the products of any two taps, then of each tap."""
    height, width = padded.shape[1] - 2, padded.shape[2] - 2
    shifted = np.empty((_TAPS, height * width))
    for picture in range(start, stop):
        for tap in range(_TAPS):
            for y in range(height):
                source = padded[picture, y + tap // 3, tap % 3 :]
                target = shifted[tap, y * width :]
                for x in range(width):
                    target[x] = source[x]
            sums[picture, _TAPS, tap] = shifted[tap].sum()
            for other in range(tap + 1):
                total = 0.0
                for i in range(height * width):
                    total += shifted[tap, i] * shifted[other, i]
                sums[picture, tap, other] = sums[picture, other, tap] = total


@njit(inline="always")
def _under_tap(picture: Floats, y: int, x: int, tap: int) -> Any:
    """The pixels under one tap, at the four places that pool into (y, x)."""
    row, column, one = np.uintp(2 * y + tap // 3), np.uintp(2 * x + tap % 3), np.uintp(1)
    return (
        splat(picture[row, column]),
        splat(picture[row, column + one]),
        splat(picture[row + one, column]),
        splat(picture[row + one, column + one]),
    )


@njit(inline="always")
def _convolve(picture: Floats, weights: Floats, y: int, x: int, channel: int) -> Any:
    a = b = c = d = load(weights, _TAPS * CHANNELS + channel)
    for tap in range(_TAPS):
        weight, pixels = load(weights, tap * CHANNELS + channel), _under_tap(picture, y, x, tap)
        a, b = multiply_add(weight, pixels[0], a), multiply_add(weight, pixels[1], b)
        c, d = multiply_add(weight, pixels[2], c), multiply_add(weight, pixels[3], d)
    return a, b, c, d


@njit(inline="always")
def _at_maximum(places: Any, choices: Any) -> Any:
    """In each lane, the choice that goes with the largest of four places."""
    a, b, c, d = places
    return if_greater(
        if_greater(d, c, d, c),
        if_greater(b, a, b, a),
        if_greater(d, c, choices[3], choices[2]),
        if_greater(b, a, choices[1], choices[0]),
    )


@njit(inline="always")
def _leak(sign: Any, value: Any) -> Any:
    return if_greater(sign, splat(0.0), value, multiply_add(value, splat(LEAK), splat(0.0)))


@njit(cache=True, nogil=True)
def _forward(padded: Floats, weights: Floats, out: Floats, start: int, stop: int) -> None:
    height, width = out.shape[1:3]
    for index in range(start, stop):
        picture, pooled = padded[index], out[index]
        for y, x in np.ndindex(height, width):
            for channel in range(0, CHANNELS, LANES):
                places = _convolve(picture, weights, y, x, channel)
                top = _at_maximum(places, places)
                store(pooled, (y * width + x) * CHANNELS + channel, _leak(top, top))


@njit(cache=True, nogil=True)
def _backward(
    padded: Floats, weights: Floats, grads: Floats, sums: Floats, start: int, stop: int
) -> None:
    """Each picture's gradient of the weights. Finding the winners again beats storing them."""
    height, width = grads.shape[1:3]
    for index in range(start, stop):
        picture, pooled, total = padded[index], grads[index], sums[index]
        for y, x in np.ndindex(height, width):
            for channel in range(0, CHANNELS, LANES):
                places = _convolve(picture, weights, y, x, channel)
                grad = load(pooled, (y * width + x) * CHANNELS + channel)
                grad = _leak(_at_maximum(places, places), grad)
                for tap in range(_TAPS):
                    pixel = _at_maximum(places, _under_tap(picture, y, x, tap))
                    at = tap * CHANNELS + channel
                    store(total, at, multiply_add(grad, pixel, load(total, at)))
                at = _TAPS * CHANNELS + channel
                store(total, at, multiply_add(grad, splat(1.0), load(total, at)))
