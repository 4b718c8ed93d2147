import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from radarmotion.methods.fewshot import matching
from radarmotion.methods.fewshot.base import EpisodeBatch
from radarmotion.methods.fewshot.dn4 import ChannelDN4
from radarmotion.nn.weights import seeded
from tests.methods.fewshot.dense import DenseEncoder, dense_match, dense_scores


@pytest.fixture(params=["compiled", "tiled"])
def each_path(request, monkeypatch):
    if request.param == "tiled":
        monkeypatch.setattr(matching, "_has_kernels", lambda tensor: False)
        monkeypatch.setattr(matching, "TILE_SIMILARITIES", 500)


@given(
    count=st.integers(1, 200),
    channels=st.integers(2, 70),
    sizes=st.lists(st.integers(3, 41), min_size=1, max_size=4),
)
def test_values_and_gradients_equal_the_dense_ones(each_path, count, channels, sizes):
    bounds = [0, *itertools.accumulate(sizes)]
    with seeded(count):
        inputs = [torch.randn(n, channels, requires_grad=True) for n in (count, bounds[-1])]
        slopes = torch.randn(len(sizes), count)
    ours, dense = matching.match(*inputs, bounds), dense_match(*inputs, bounds)
    assert_close(ours, dense, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(value, inputs, slopes) for value in (ours, dense)]
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_equal_supports_are_three_neighbours(each_path):
    values, rows = matching.nearest(torch.ones(1, 4), -torch.ones(5, 4), [0, 5])
    assert values.flatten().tolist() == [-4, -4, -4]
    assert len(rows.unique()) == 3


@pytest.mark.parametrize(("channels", "bounds"), [(4, [0, 2, 6]), (4, [0, 7]), (5, [0, 6])])
def test_shapes_that_would_read_out_of_bounds_are_refused(channels, bounds):
    with pytest.raises(ValueError, match=r"Each group|Cannot match"):
        matching.nearest(torch.ones(1, channels), torch.ones(6, 4), bounds)


@pytest.mark.parametrize("side", [32, 37])
def test_a_whole_step_equals_the_dense_one(side):
    method = ChannelDN4("paper")
    network = method.network.train()
    with seeded(0), torch.no_grad():
        pictures = torch.rand(9, 1, side, side)
        # Negative gains too: pooling must come after them.
        network["encoder"][0][0].norm.weight.normal_()
        network["encoder"][0][0].norm.bias.normal_()
    encoder, labels = DenseEncoder.like(method), torch.arange(3)
    ours = method.episode_loss(EpisodeBatch(pictures, labels.repeat_interleave(2), labels))
    dense = torch.nn.functional.cross_entropy(dense_scores(encoder, pictures, 3, 2), labels)
    assert_close(ours, dense, atol=1e-4, rtol=1e-4)
    assert_close(
        torch.autograd.grad(ours, list(network.parameters())),
        torch.autograd.grad(dense, list(encoder.parameters())),
        atol=1e-3,
        rtol=1e-3,
    )
    assert_close(list(network.buffers()), list(encoder.buffers()))
    network.eval()
    assert_close(method.embed(pictures), encoder.eval()(pictures), atol=1e-4, rtol=1e-4)
