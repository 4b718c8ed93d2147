"""DN4's matching: each query descriptor's three nearest supports in each group.

The similarities of all pairs are never stored, and gradients pass through the winners only.
The compiled loops take contiguous arrays, and check no bounds.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor

from radarmotion._runtime.parallel import run_split
from radarmotion.core.maps import Floats
from radarmotion.dsp._simd.vectors import LANES, if_greater, load, multiply_add, splat, store

Integers = NDArray[np.integer[Any]]

TILE_SIMILARITIES = 1 << 26
"""How many similarities a GPU holds at a time."""
NEIGHBOURS = 3
BLOCK = 64
"""The queries that are shared out together: a multiple of LANES on every processor."""


def nearest(queries: Tensor, supports: Tensor, bounds: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The largest dot products and their rows of `supports`, both (group, neighbour, query).

    Both inputs are (descriptor, channel). Group `g` is `supports[bounds[g] : bounds[g + 1]]`.
    """
    if queries.ndim != 2 or queries.shape[1:] != supports.shape[1:]:
        raise ValueError(f"Cannot match shapes {queries.shape} and {supports.shape}.")
    if bounds[0] < 0 or bounds[-1] > len(supports) or np.diff(bounds).min() < NEIGHBOURS:
        raise ValueError(f"Each group needs {NEIGHBOURS} of the {len(supports)} supports.")
    queries, supports = (x.detach().float().contiguous() for x in (queries, supports))
    values = queries.new_empty(len(bounds) - 1, NEIGHBOURS, len(queries))
    rows = torch.empty_like(values, dtype=torch.int32)
    search = _search_compiled if _has_kernels(queries) else _search_in_tiles
    search(queries, supports, bounds, values, rows)
    return values, rows


def match(queries: Tensor, supports: Tensor, bounds: Sequence[int]) -> Tensor:
    """(group, query): the sum of the three largest dot products, with gradients."""
    return _Match.apply(queries.float().contiguous(), supports.float().contiguous(), bounds)


class _Match(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, queries: Tensor, supports: Tensor, bounds: Sequence[int]) -> Tensor:
        values, rows = nearest(queries, supports, bounds)
        context.save_for_backward(queries, supports, rows)
        return values.sum(1)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, grads: Tensor) -> tuple[Tensor, Tensor, None]:
        queries, supports, rows = (x.detach() for x in context.saved_tensors)
        to_queries, to_supports = torch.zeros_like(queries), torch.zeros_like(supports)
        if _has_kernels(queries):
            shared = grads.contiguous().numpy(), rows.numpy()
            add = partial(add_query_gradients, *shared, supports.numpy())
            run_split(partial(add, to_queries.numpy()), len(queries), at_least=BLOCK)
            add = partial(add_support_gradients, *shared, queries.numpy())
            run_split(partial(add, to_supports.numpy()), len(rows))
        else:
            for grad, winners in zip(grads[:, :, None], rows.long(), strict=True):
                to_queries += grad * supports[winners].sum(0)
                to_supports.index_add_(0, winners.flatten(), (grad * queries).repeat(NEIGHBOURS, 1))
        return to_queries, to_supports, None


def _has_kernels(tensor: Tensor) -> bool:
    return tensor.device.type == "cpu"


def _search_compiled(
    queries: Tensor, supports: Tensor, bounds: Sequence[int], values: Tensor, rows: Tensor
) -> None:
    arrays = queries.numpy(), supports.numpy(), np.array(bounds), values.numpy(), rows.numpy()
    run_split(partial(find_nearest, *arrays), -(-len(queries) // BLOCK))


def _search_in_tiles(
    queries: Tensor, supports: Tensor, bounds: Sequence[int], values: Tensor, rows: Tensor
) -> None:
    # bfloat16 cannot tell close neighbours apart.
    with torch.autocast(queries.device.type, enabled=False):
        for group, (start, stop) in enumerate(pairwise(bounds)):
            width = max(1, TILE_SIMILARITIES // (stop - start))
            for first in range(0, len(queries), width):
                tile = slice(first, first + width)
                similarities = queries[tile] @ supports[start:stop].T
                # Each maximum reads the tile once, where `topk` selects by radix in many passes.
                for rank in range(NEIGHBOURS):
                    values[group, rank, tile], winners = similarities.max(dim=1)
                    rows[group, rank, tile] = winners + start
                    similarities.scatter_(1, winners[:, None], -torch.inf)


@njit(inline="always")
def _insert(best: Any, value: Any, row: int) -> Any:
    """Keep the top three values of each lane, with their rows, and take no branch."""
    first, second, third, first_row, second_row, third_row = best
    new_row = splat(row)
    return (
        if_greater(value, first, value, first),
        if_greater(value, first, first, if_greater(value, second, value, second)),
        if_greater(value, second, second, if_greater(value, third, value, third)),
        if_greater(value, first, new_row, first_row),
        if_greater(value, first, first_row, if_greater(value, second, new_row, second_row)),
        if_greater(value, second, second_row, if_greater(value, third, new_row, third_row)),
    )


@njit(inline="always")
def _search(tile: Floats, supports: Floats, start: int, stop: int) -> Any:
    """The top three of `supports[start:stop]` for a (channel, lane) tile of queries."""
    none, zero = splat(-np.inf), splat(0.0)
    best = (none, none, none, zero, zero, zero)
    last = stop - 1
    for row in range(start, stop, 4):
        # Four supports share each load of the tile. Past the end, the last one stands in.
        row_b, row_c, row_d = min(row + 1, last), min(row + 2, last), min(row + 3, last)
        a = b = c = d = zero
        for channel in range(supports.shape[1]):
            queries = load(tile, channel * LANES)
            a = multiply_add(queries, splat(supports[np.uintp(row), channel]), a)
            b = multiply_add(queries, splat(supports[np.uintp(row_b), channel]), b)
            c = multiply_add(queries, splat(supports[np.uintp(row_c), channel]), c)
            d = multiply_add(queries, splat(supports[np.uintp(row_d), channel]), d)
        best = _insert(best, a, row - start)
        best = _insert(best, b if row + 1 < stop else none, row - start + 1)
        best = _insert(best, c if row + 2 < stop else none, row - start + 2)
        best = _insert(best, d if row + 3 < stop else none, row - start + 3)
    return best


@njit(cache=True, nogil=True)
def find_nearest(
    queries: Floats,
    supports: Floats,
    bounds: Integers,
    values: Floats,
    rows: Integers,
    first_block: int,
    stop_block: int,
) -> None:
    """Fill `values` and `rows`, both (group, neighbour, query), for some blocks of queries."""
    channels = queries.shape[1]
    # A load that straddles two cache lines costs double, so the tile starts on one.
    room = np.zeros(channels * LANES + 16, np.float32)
    tile = room[-np.intp(room.ctypes.data) % 64 // 4 :]
    found = np.empty((2 * NEIGHBOURS, LANES), np.float32)
    for first in range(first_block * BLOCK, min(stop_block * BLOCK, len(queries)), LANES):
        count = min(LANES, len(queries) - first)
        for lane in range(count):
            for channel in range(channels):
                tile[channel * LANES + lane] = queries[first + lane, channel]
        for group in range(len(bounds) - 1):
            best = _search(tile, supports, bounds[group], bounds[group + 1])
            for part in range(2 * NEIGHBOURS):
                store(found, part * LANES, best[part])
            for rank in range(NEIGHBOURS):
                for lane in range(count):
                    values[group, rank, first + lane] = found[rank, lane]
                    row = bounds[group] + np.intp(found[NEIGHBOURS + rank, lane])
                    rows[group, rank, first + lane] = row


@njit(cache=True, nogil=True, fastmath=True)
def add_query_gradients(
    grads: Floats, rows: Integers, supports: Floats, out: Floats, start: int, stop: int
) -> None:
    """For some queries, add each winner times the (group, query) gradient of the loss."""
    for query in range(start, stop):
        target = out[query]
        for group in range(len(rows)):
            grad = grads[group, query]
            for rank in range(NEIGHBOURS):
                winner = supports[rows[group, rank, query]]
                for channel in range(len(target)):
                    target[channel] += grad * winner[channel]


@njit(cache=True, nogil=True, fastmath=True)
def add_support_gradients(
    grads: Floats, rows: Integers, queries: Floats, out: Floats, start: int, stop: int
) -> None:
    """The same for the supports of some groups. Groups share no row, so threads never clash."""
    for group in range(start, stop):
        for query in range(len(queries)):
            grad, source = grads[group, query], queries[query]
            for rank in range(NEIGHBOURS):
                target = out[rows[group, rank, query]]
                for channel in range(len(source)):
                    target[channel] += grad * source[channel]


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz", "reassoc"})
def merge_nearest(
    values: Floats, pictures: Integers, supports: Integers, labels: Integers, out: Floats
) -> None:
    """Fill the (picture, class) scores from (support, neighbour, picture, descriptor) values.

    The top three over a class are the top three of each of its supports' top three.
    """
    ways, descriptors = out.shape[1], values.shape[3]
    best = np.empty((ways, NEIGHBOURS, descriptors), np.float32)
    for place in range(len(pictures)):
        best[:] = -2.0
        for shot in range(len(supports)):
            way = labels[shot]
            first, second, third = best[way, 0], best[way, 1], best[way, 2]
            high = values[supports[shot], 0, pictures[place]]
            middle = values[supports[shot], 1, pictures[place]]
            low = values[supports[shot], 2, pictures[place]]
            for i in range(descriptors):
                a, b, c, x, y, z = first[i], second[i], third[i], high[i], middle[i], low[i]
                first[i] = max(a, x)
                second[i] = max(max(b, y), min(a, x))
                third[i] = max(max(c, z), max(min(a, y), min(b, x)))
        for way in range(ways):
            out[place, way] = best[way].sum()
