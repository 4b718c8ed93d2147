"""NumPy, PyTorch and the exported graph read one table of layers, and give the same features."""

import numpy as np
import pytest
import torch

from radarmotion.core.errors import ModelError
from radarmotion.core.examples import Clip
from radarmotion.core.maps import POWER_KINDS, Kind
from radarmotion.methods.default.encoders import Encoders
from radarmotion.methods.default.extractor import FeatureExtractor
from radarmotion.methods.default.layers import step_shape
from radarmotion.methods.default.network import MotionEncoder
from radarmotion.methods.default.onnx_export import export_graph


def noise(steps, *kinds):
    rng = np.random.default_rng(steps)
    return Clip({k: rng.random((steps, *step_shape(k)), np.float32) ** 8 for k in kinds}, 0.05)


@pytest.mark.parametrize("kind", POWER_KINDS)
def test_clips_of_any_length_get_the_features_of_the_network_that_is_trained(kind):
    encoders = Encoders.pretrained([kind])
    network = MotionEncoder.from_weights(kind, encoders.weights).eval()
    for clip in (noise(steps, kind) for steps in (1, 35, 48, 301)):
        even = np.concatenate([clip.levels[kind], clip.levels[kind][: len(clip) % 2]])
        with torch.no_grad():
            expected = network(network.planes(even[None]))
        for ours, theirs in zip(encoders.encode(clip)[0][:3], expected, strict=True):
            np.testing.assert_allclose(ours, theirs[0], rtol=1e-3, atol=1e-3)
    assert encoders.parameter_count == sum(p.numel() for p in network.parameters())
    np.testing.assert_equal(network.weights(), encoders.weights)


@pytest.mark.parametrize(
    ("kind", "means"),
    [
        (Kind.RANGE_TIME, [0.566274, 0.278701, 0.840112]),
        (Kind.RANGE_DOPPLER, [0.248591, 0.140413, 0.666543]),
        (Kind.MICRO_DOPPLER, [0.315432, 0.163567, 0.713824]),
    ],
)
def test_the_shipped_weights_give_the_features_of_the_first_release(kind, means):
    [features] = Encoders.pretrained([kind]).encode(noise(60, kind))
    assert [stage.mean() for stage in features[:3]] == pytest.approx(means, rel=1e-4)


def test_a_stream_resumes_where_the_last_block_stopped():
    encoders, clip = Encoders.pretrained([Kind.MICRO_DOPPLER]), noise(120, Kind.MICRO_DOPPLER)
    past, cuts = {}, [(0, 2), (2, 4), (4, 70), (70, 72), (72, 120)]
    rows = [encoders.encode(clip[start:stop], past)[0].stage3 for start, stop in cuts]
    np.testing.assert_allclose(np.concatenate(rows), encoders.encode(clip)[0].stage3, atol=1e-4)


def test_neither_threads_nor_other_clips_change_a_bit(monkeypatch):
    extractor = FeatureExtractor(Encoders.pretrained([Kind.MICRO_DOPPLER]))
    clips = [noise(steps, Kind.MICRO_DOPPLER) for steps in (700, 3, 64, 64, 41)]
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    alone = [extractor.extract([clip])[0] for clip in clips]
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    np.testing.assert_equal(extractor.extract(clips), alone)
    np.testing.assert_equal(extractor.extract(clips[:1]), alone[:1])


@pytest.mark.parametrize("damage", [lambda data: data[1:], lambda data: data * np.nan])
def test_damaged_weights_are_named(damage):
    weights, name = Encoders.pretrained([Kind.RANGE_TIME]).weights, "range-time.mix.norm.bias"
    with pytest.raises(ModelError, match=name):
        Encoders([Kind.RANGE_TIME], weights | {name: damage(weights[name])})


@pytest.mark.parametrize("cuts", [[(0, 2)], [(0, 300)], [(0, 2), (2, 40), (40, 44), (44, 90)]])
def test_onnx_runtime_gets_the_same_features_from_the_graph(cuts, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    encoders = Encoders.pretrained([*POWER_KINDS])
    session = onnxruntime.InferenceSession(export_graph(encoders))
    clips, pasts = [noise(steps, *POWER_KINDS) for steps in (300, 302)], [{}, {}]
    given = {i.name: np.zeros((2, i.shape[1]), np.float32) for i in session.get_inputs()[3:]}
    for start, stop in cuts:
        given |= {
            str(k): np.stack([clip.levels[k][start:stop] for clip in clips]) for k in POWER_KINDS
        }
        names = [output.name for output in session.get_outputs()]
        found = dict(zip(names, session.run(names, given), strict=True))
        given = {f"{kind}.past": found[f"{kind}.next_past"] for kind in POWER_KINDS}
        for index, (clip, past) in enumerate(zip(clips, pasts, strict=True)):
            for kind, ours in zip(Kind, encoders.encode(clip[start:stop], past), strict=True):
                for name, stage in zip(("texture", "shape", "rhythm"), ours[:3], strict=True):
                    np.testing.assert_allclose(found[f"{kind}.{name}"][index], stage, atol=1e-3)
