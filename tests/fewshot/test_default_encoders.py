import numpy as np
import pytest
import torch

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Kind
from radarmotion.methods.default.encoders import Encoders
from radarmotion.methods.default.network import load_encoder
from radarmotion.methods.default.shapes import step_shape


def noise(kind, steps):
    levels = np.random.default_rng(steps).random((steps, *step_shape(kind)), np.float32)
    return Clip({kind: levels}, 0.05)


@torch.no_grad()
def as_in_training(encoders, clip):
    [(kind, levels)] = clip.levels.items()
    network = load_encoder(kind, encoders.weights).eval()
    even = np.concatenate([levels, levels[: len(levels) % 2]])
    return network, [depth[0].numpy() for depth in network(torch.tensor(even)[None])]


@pytest.mark.parametrize("kind", Kind)
def test_clips_of_any_length_get_the_features_of_the_network_that_was_trained(kind):
    encoders, clips = Encoders.pretrained([kind]), [noise(kind, n) for n in (1, 35, 48, 41, 90)]
    for clip, [features] in zip(clips, encoders.encode(clips), strict=True):
        network, expected = as_in_training(encoders, clip)
        for ours, theirs in zip(features, expected, strict=False):
            np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)
    assert encoders.parameter_count == sum(p.numel() for p in network.parameters())


def test_a_stream_resumes_where_the_last_block_stopped():
    encoders, clip = Encoders.pretrained([Kind.MICRO_DOPPLER]), noise(Kind.MICRO_DOPPLER, 120)
    rows, past = [], None
    for start, stop in (0, 2), (2, 4), (4, 70), (70, 72), (72, 120):
        [features], past = encoders.resume(clip[start:stop], past)
        rows.append(features.rhythm)
    _, (*_, expected) = as_in_training(encoders, clip)
    np.testing.assert_allclose(np.concatenate(rows), expected, rtol=1e-3, atol=1e-3)
