"""NumPy, PyTorch and the exported graph read one table of layers, and give the same features."""

import numpy as np
import pytest
import torch

from radarmotion.core.errors import ModelError
from radarmotion.core.examples import Clip
from radarmotion.core.maps import Kind
from radarmotion.methods.default import layers, planes
from radarmotion.methods.default.encoders import Encoder
from radarmotion.methods.default.extractor import FeatureExtractor, RowStream
from radarmotion.methods.default.method import DefaultMethod
from radarmotion.methods.default.network import MotionEncoder
from radarmotion.methods.default.onnx_export import export_graph

KINDS = DefaultMethod.input_choices


def noise(steps, *kinds):
    rng = np.random.default_rng(steps)
    levels = {k: rng.random((steps, *planes.step_shape(k)), np.float32) for k in kinds}
    for kind, data in levels.items():
        if kind is Kind.POINTS:
            data += np.float32([-0.5, 2, -0.5, -0.5, 0])
            data *= rng.random((steps, 64, 1)) < rng.random((steps, 1, 1)) - 0.2
        else:
            data **= 8
    return Clip(levels, 0.05)


@pytest.mark.parametrize("kind", KINDS)
def test_numpy_gives_the_rows_and_embeddings_of_the_network_that_is_trained(kind):
    encoder = Encoder.pretrained(kind)
    network, extractor = (
        MotionEncoder.from_weights(kind, encoder.weights).eval(),
        FeatureExtractor((encoder,)),
    )
    for steps in 1, 35, 300:
        clip, silent = noise(steps, kind), layers.RECEPTIVE_FIELD
        after = layers.STRIDE * layers.LAG_ROWS + steps % 2
        levels = np.pad(clip.levels[kind], [(silent, after), *[(0, 0)] * (len(kind.dims) - 1)])
        with torch.no_grad():
            rows, odds = network(torch.from_numpy(levels[None]))
            span = torch.tensor([[[silent, silent + steps + steps % 2]]])
            embeddings, wholeness = network.embed(rows, odds, span)
        ours = RowStream(extractor).push(Clip.join([clip, RowStream.closing(clip)]))
        described = extractor.describe(ours, [[0, len(ours) - layers.LAG_ROWS]])
        pairs = [
            (ours.stages[2], rows[0, silent // 2 :]),
            (ours.activity, odds[0, silent // 2 :].sigmoid()),
            (described.features[:, : sum(layers.EMBEDDINGS)], torch.cat(embeddings, 2)[0]),
            (described.wholeness, wholeness[0]),
        ]
        for found, expected in pairs:
            np.testing.assert_allclose(found, expected, rtol=2e-3, atol=2e-3)
    assert encoder.parameter_count == sum(p.numel() for p in network.parameters())
    for name, data in network.weights().items():
        np.testing.assert_array_equal(data, encoder.weights[name])


@pytest.mark.parametrize("kind", KINDS)
def test_a_stream_resumes_where_the_last_block_stopped(kind):
    encoder, levels = Encoder.pretrained(kind), noise(120, kind).levels[kind]
    past, cuts = encoder.start(), [(0, 2), (2, 4), (4, 70), (70, 72), (72, 120)]
    rows = np.concatenate([encoder(levels[start:stop], past).stage3 for start, stop in cuts])
    np.testing.assert_allclose(rows, encoder(levels, encoder.start()).stage3, rtol=1e-3, atol=1e-3)


def test_neither_threads_nor_other_clips_change_a_bit(monkeypatch):
    extractor = FeatureExtractor((Encoder.pretrained(Kind.MICRO_DOPPLER),))
    clips = [noise(steps, Kind.MICRO_DOPPLER) for steps in (700, 3, 64, 64, *range(30, 42))]
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    alone = np.vstack([extractor.extract([clip]).features for clip in clips])
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    np.testing.assert_equal(extractor.extract(clips).features, alone)
    np.testing.assert_equal(extractor.extract(clips[:1]).features, alone[:1])


@pytest.mark.parametrize("damage", [lambda data: data[1:], lambda data: data * np.nan])
def test_damaged_weights_are_named(damage):
    weights, name = Encoder.pretrained(Kind.RANGE_TIME).weights, "range-time.mix.norm.bias"
    with pytest.raises(ModelError, match=name):
        Encoder(Kind.RANGE_TIME, weights | {name: damage(weights[name])})


@pytest.mark.parametrize("cuts", [[(0, 2)], [(0, 300)], [(0, 2), (2, 40), (40, 44), (44, 90)]])
def test_onnx_runtime_gets_the_same_features_from_the_graph(cuts, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    encoders = [*map(Encoder.pretrained, KINDS)]
    session = onnxruntime.InferenceSession(export_graph(encoders))
    clips, pasts = [noise(steps, *KINDS)[:300] for steps in (300, 302)], [{}, {}]
    inputs = {str(kind): np.stack([clip.levels[kind] for clip in clips]) for kind in KINDS}
    points = np.pad(inputs.pop("points"), [(0, 0), (planes.CENTRE_STEPS - 1, 0), (0, 0), (0, 0)])
    inputs["points.planes"] = planes.point_planes(points)
    given = {i.name: np.zeros((2, i.shape[1]), np.float32) for i in session.get_inputs()[4:]}
    for start, stop in cuts:
        given |= {name: data[:, start:stop] for name, data in inputs.items()}
        names = [output.name for output in session.get_outputs()]
        found = dict(zip(names, session.run(names, given), strict=True))
        given = {f"{kind}.past": found[f"{kind}.next_past"] for kind in KINDS}
        for index, (clip, past) in enumerate(zip(clips, pasts, strict=True)):
            for kind, encoder in zip(KINDS, encoders, strict=True):
                ours = encoder(clip.levels[kind][start:stop], past.setdefault(kind, {}))
                for name, stage in zip(("texture", "shape", "rhythm"), ours, strict=True):
                    theirs = found[f"{kind}.{name}"][index]
                    np.testing.assert_allclose(theirs, stage, rtol=1e-3, atol=1e-3)
