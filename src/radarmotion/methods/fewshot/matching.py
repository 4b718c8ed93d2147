"""DN4's matching: each query descriptor's three nearest supports in each group.

The similarities of all pairs are never stored, and gradients pass through the winners only.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from radarmotion._runtime.parallel import run_split
from radarmotion.methods.fewshot import matching_kernels as kernels
from radarmotion.methods.fewshot.matching_kernels import BLOCK, NEIGHBOURS

TILE_SIMILARITIES = 1 << 26
"""How many similarities a GPU holds at a time."""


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
            add = partial(kernels.add_query_gradients, *shared, supports.numpy())
            run_split(partial(add, to_queries.numpy()), len(queries), at_least=BLOCK)
            add = partial(kernels.add_support_gradients, *shared, queries.numpy())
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
    run_split(partial(kernels.find_nearest, *arrays), -(-len(queries) // BLOCK))


def _search_in_tiles(
    queries: Tensor, supports: Tensor, bounds: Sequence[int], values: Tensor, rows: Tensor
) -> None:
    # bfloat16 cannot tell close neighbours apart.
    with torch.autocast(queries.device.type, enabled=False):
        for group, (start, stop) in enumerate(pairwise(bounds)):
            width = max(1, TILE_SIMILARITIES // (stop - start))
            for first in range(0, len(queries), width):
                tile = slice(first, first + width)
                top = (queries[tile] @ supports[start:stop].T).topk(NEIGHBOURS)
                values[group, :, tile] = top.values.T
                rows[group, :, tile] = top.indices.T + start
