import json

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.special import softmax

from radarmotion.core.errors import DataError, ModelError
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import POWER_KINDS, Kind
from radarmotion.methods.fewshot import dn4
from radarmotion.methods.fewshot.dn4 import DN4, ChannelDN4
from radarmotion.methods.fewshot.pictures import Pictures
from radarmotion.methods.fewshot.settings import PRESETS
from radarmotion.model.method import Episode, Method, State, Training
from radarmotion.model.registry import method_class
from radarmotion.nn.sampling import BalancedSampler

NAMES = ["channel-dn4", "dn4", "protonet", "relationnet", "maml", "baseline", "baseline++"]
TINY = {"side": 32, "poolings": 2, "shots": 2, "queries": 2, "mixed_precision": False}


def swinging(count, seed, kinds=(Kind.MICRO_DOPPLER,)):
    """Takes of any length in which a limb swings 1, 3 or 6 times, at any phase, in noise."""
    rng, examples = np.random.default_rng(seed), []
    for swings in [1, 3, 6] * count:
        time = np.linspace(0, 1, rng.integers(30, 60))[:, None]
        velocity = rng.uniform(0.4, 0.8) * np.sin(2 * np.pi * (swings * time + rng.random()))
        trace = np.exp(-(((np.linspace(-1, 1, 32) - velocity) / 0.2) ** 2))
        trace = (0.5 * trace + 0.5 * rng.random(trace.shape)).astype(np.float32)
        levels = {
            k: trace[..., None] * trace[:, None] if len(k.dims) == 3 else trace for k in kinds
        }
        examples.append(Example(Clip(levels, 0.05), f"swing {swings}"))
    return examples


def clips(examples):
    return [example.clip for example in examples]


def accuracy(method, examples):
    best = method.score(clips(examples)).argmax(axis=1)
    return np.mean([method.classes[i] == e.label for i, e in zip(best, examples, strict=True)])


def reloaded(method):
    state, copy = method.state(), type(method)(method.preset, method.inputs)
    copy.classes = list(method.classes)
    copy.restore(State(json.loads(json.dumps(state.settings)), state.arrays))
    return copy


@pytest.fixture(scope="module", params=NAMES)
def trained(request):
    method = method_class(request.param)(**TINY, learning_rate=3e-3)
    method.train(swinging(30, seed=0), Training(steps=15 if "base" in request.param else 50))
    method.enroll(swinging(2, seed=1))
    return method


def test_it_learns(trained):
    untrained = type(trained)(**TINY)
    untrained.enroll(swinging(2, seed=1))
    queries = swinging(30, seed=2)
    assert accuracy(trained, queries) >= max(0.8, accuracy(untrained, queries) + 0.05)


def test_probabilities_are_near_the_accuracy(trained):
    queries = swinging(30, seed=2)
    confidence = softmax(trained.score(clips(queries)), axis=1).max(axis=1).mean()
    assert confidence == pytest.approx(accuracy(trained, queries), abs=0.2)


def test_a_saved_model_gives_the_same_scores(trained):
    queries = clips(swinging(1, seed=2))
    assert_allclose(reloaded(trained).score(queries), trained.score(queries), atol=1e-4)


def test_a_score_does_not_depend_on_the_other_clips(trained):
    queries = clips(swinging(2, seed=2))
    assert_allclose(trained.score(queries[:1]), trained.score(queries)[:1], atol=2e-3)


def assert_episodes_equal_enrolling(method, examples):
    episodes = [
        Episode([2, 0, 1], [8, 3, 4, 5, 6, 7]),
        Episode([0, 1, 3, 4, 2], [5, 6, 7, 8]),
        Episode([1, 2, 4], [7, 8, 5, 4]),
        Episode([0, 1], []),
        Episode([4, 3, 2, 1, 0], [3, 4, 5, 6, 7, 8]),
    ]
    quick = list(method.run_episodes(examples, episodes))
    plain = Method.run_episodes(reloaded(method), examples, episodes)
    for ours, theirs in zip(quick, plain, strict=True):
        assert_allclose(ours.logits, theirs.logits, atol=2e-3)
        assert ours.logits.argmax(axis=1).tolist() == theirs.logits.argmax(axis=1).tolist()


def test_episodes_equal_enrolling_each_in_turn(trained):
    assert_episodes_equal_enrolling(trained, swinging(3, seed=3))


def test_the_queries_of_episodes_need_no_labels(trained):
    supports, queries = swinging(2, seed=1), clips(swinging(1, seed=2))
    episode = Episode(range(6), range(6, 9))
    for scores in trained.run_episodes([*supports, *map(Example, queries)], [episode] * 2):
        assert_allclose(scores.logits, trained.predict(queries).logits, atol=2e-3)


def test_the_pair_cache_works_in_groups_and_on_frames(monkeypatch):
    monkeypatch.setattr(dn4, "CACHED_VALUES", 5000)
    method, examples = ChannelDN4("paper", **TINY), swinging(3, 0, [Kind.RANGE_DOPPLER])
    method.train(examples, Training(steps=2))
    monkeypatch.setattr("radarmotion.methods.fewshot.base.FewShotMethod.score_episodes", None)
    assert_episodes_equal_enrolling(method, examples)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("preset", PRESETS)
def test_every_input_counts_in_a_fusion(name, preset):
    method = method_class(name)(
        preset,
        POWER_KINDS,
        **TINY | {"mixed_precision": True, "frames": PRESETS[preset].frames // 4},
    )
    examples = swinging(2, 0, POWER_KINDS)
    method.train(examples, Training(steps=1))
    method.enroll(examples)
    clip = examples[0].clip
    changed = [Clip({**clip.levels, kind: 1 - clip.levels[kind]}, 0.05) for kind in POWER_KINDS]
    logits = method.score([clip, *changed, clip[:1]])
    assert np.isfinite(logits).all()
    assert (logits[1:] != logits[0]).any(axis=1).all()


def test_a_takes_score_is_the_mean_over_its_frames():
    method, examples = DN4("paper", **TINY), swinging(1, 0, [Kind.RANGE_DOPPLER])
    method.enroll(examples)
    take = examples[0].clip[:3]
    frames = method.score([take[i : i + 1] for i in range(3)]).mean(axis=0)
    assert_allclose(method.score([take])[0], frames - frames.max(), atol=1e-3)


def test_the_paper_preset_has_the_papers_sizes():
    method = ChannelDN4("paper")
    assert (method.inputs, method.grid.scaling) == ((Kind.RANGE_DOPPLER,), "paper")
    assert method.embed(torch.zeros(1, 1, 84, 84)).shape == (1, 21 * 21, 64)
    assert method.parameter_count == DN4().parameter_count + 2 * 64 * 4
    assert round(method.parameter_count / 1e6, 2) == 0.11
    assert ChannelDN4().embed(torch.zeros(1, 1, 80, 80)).shape == (1, 10 * 10, 64)


def test_a_sheet_shows_a_sequence_in_reading_order():
    frames = np.arange(32, dtype=np.float32)[:, None, None] * np.ones((8, 8), np.float32)
    sheet = Pictures((Kind.RANGE_DOPPLER,), 32, 0).middle(Clip({Kind.RANGE_DOPPLER: frames}, 0.1))
    assert sheet[0, ::8, ::8].flatten().tolist() == [0.5 + 2 * i for i in range(16)]


def test_episodes_draw_distinct_frames_from_a_single_take():
    frames = np.arange(30, dtype=np.float32)[:, None, None]
    examples = [
        Example(Clip({Kind.RANGE_DOPPLER: frames + 100 * i}, 0.1), str(i)) for i in range(10)
    ]
    sampler = BalancedSampler(
        examples, lambda _, e, i: e.clip.levels["range-doppler"][i].item(), len
    )
    drawn, support_labels, query_labels = sampler.episode(9, 5, 15, np.random.default_rng(0))
    assert support_labels.bincount().tolist() == [5] * 9
    assert query_labels.bincount().tolist() == [15] * 9
    assert len(set(drawn)) == 180
    labels = torch.cat([support_labels, query_labels]).tolist()
    assert len({(label, frame // 100) for label, frame in zip(labels, drawn, strict=True)}) == 9


def test_restored_weights_are_fine_tuned_and_new_ones_follow_the_seed():
    def weights(method, seed):
        method.train(swinging(2, 0), Training(steps=2, seed=seed))
        return next(method.network.parameters()).detach().clone()

    method = DN4(**TINY)
    first = weights(method, seed=1)
    assert torch.equal(weights(DN4(**TINY), seed=1), first)
    assert (weights(DN4(**TINY), seed=2) - first).abs().max() > 0.1
    assert 0 < (weights(reloaded(method), seed=2) - first).abs().max() < 0.01


@pytest.mark.parametrize("name", NAMES)
def test_one_example_of_one_class_can_be_enrolled(name):
    method, examples = method_class(name)(**TINY), swinging(1, 0)
    method.enroll(examples[:1])
    assert method.score(clips(examples)).tolist() == [[0], [0], [0]]
    assert method.score([]).shape == (0, 1)


def test_bad_requests_are_named():
    method, examples = DN4(), swinging(2, 0)
    with pytest.raises(ModelError, match="no classes yet"):
        method.score(clips(examples))
    with pytest.raises(DataError, match="'swing 6' has 1"):
        method.train(examples[:-1], Training())
    with pytest.raises(DataError, match="0 of 1 have a label"):
        method.enroll([Example(examples[0].clip)])
    with pytest.raises(DataError, match="found 0 steps"):
        method.enroll([Example(examples[0].clip[:0], "empty")])
    with pytest.raises(ModelError, match="side=100000"):
        method.restore(State({"side": 100_000}))
