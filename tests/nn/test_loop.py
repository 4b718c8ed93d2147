import itertools

import numpy as np
import pytest
import torch

from radarmotion.core.errors import ModelError, RadarMotionError
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Kind
from radarmotion.core.timeline import Event
from radarmotion.model.method import Training
from radarmotion.nn import loop
from radarmotion.nn.plateau import Plateau, hold_back
from radarmotion.nn.weights import load_arrays, to_arrays
from tests.nn.toy import make_network, train


def stop_after(batches):
    counter = itertools.count()

    def count():
        if next(counter) == batches:
            raise KeyboardInterrupt

    return count


def test_it_learns_and_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    network = make_network()
    losses = train(network, Training())
    assert len(losses) == 40
    assert np.mean(losses[-5:]) < losses[0] / 5
    assert not network.training
    assert torch.equal(torch.get_rng_state(), before)


def test_the_seed_decides_the_result():
    first, again, other = (train(make_network(), Training(steps=3, seed=s)) for s in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(("steps", "taken"), [(None, 30), (1000, 30), (20, 20)])
def test_the_schedule_ends_at_the_nearer_limit(monkeypatch, steps, taken):
    clock, shares = itertools.count(), []
    monkeypatch.setattr(loop, "monotonic", lambda: next(clock))
    monkeypatch.setattr(loop, "_cosine", lambda share: shares.append(share) or 1)
    assert len(train(make_network(), Training(steps=steps, minutes=0.5))) == taken
    assert shares == pytest.approx(np.arange(taken) / taken)


def test_a_stopped_run_of_two_networks_resumes_to_the_same_result(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)

    def run(checkpoint, before_batch):
        training, results = Training(steps=8, checkpoint=checkpoint), []
        for seed, name in enumerate(["first", "second"]):
            network = make_network(seed)
            losses = train(network, training, before_batch=before_batch, name=name)
            results.append((losses, to_arrays(network)))
        return results

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "run", stop_after(15))
    # Five batches are too few to start again.
    np.testing.assert_equal(run(tmp_path / "run", stop_after(5)), run(None, lambda: None))


def falling_until(last_step):
    steps = []
    falls = Plateau(lambda rng: torch.tensor(100.0 - min(len(steps), last_step)), every=2)
    return {"plateau": falls, "before_batch": lambda: steps.append(None)}


@pytest.mark.parametrize(
    ("last_gain", "reached_at", "taken"), [(8, 20, 25), (48, 72, 90), (99, None, 95)]
)
def test_training_cools_down_after_a_plateau_or_meets_its_limit(last_gain, reached_at, taken):
    options = falling_until(last_gain)
    assert len(train(make_network(), Training(steps=95), **options)) == taken
    assert options["plateau"].reached_at == reached_at


def test_a_run_to_a_plateau_resumes_with_its_checks(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)

    def run(checkpoint, **options):
        level = Plateau(lambda rng: torch.tensor(1.0), every=1)
        return train(make_network(), Training(checkpoint=checkpoint), plateau=level, **options)

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "run", before_batch=stop_after(6))
    assert run(tmp_path / "run") == run(None)


def test_what_is_held_back_is_the_end_of_each_class_or_of_a_long_take():
    clip = Clip({Kind.MICRO_DOPPLER: np.zeros((100, 2), np.float32)}, 0.1)
    clips = [Example(clip, label) for label in "a" * 15 + "b" * 4]
    assert hold_back(clips) == (clips[:12] + clips[15:17], clips[12:15] + clips[17:])
    [kept], [held] = hold_back([Example(clip, events=(Event(1, 2, "a"), Event(8.5, 9, "b")))])
    assert (len(kept.clip), kept.labels, held.events) == (80, ("a",), (Event(0.5, 1, "b"),))
    with pytest.raises(RadarMotionError, match="found 3 of b"):
        hold_back(clips[:-1])


@pytest.mark.parametrize("change", ["seed", "steps", "settings", "starting weights", "data"])
def test_another_runs_checkpoint_is_refused_and_kept(tmp_path, change):
    path = tmp_path / "run"
    train(make_network(), Training(steps=2, checkpoint=path))
    saved = path.read_bytes()
    with pytest.raises(ModelError, match=f"not the same {change}"):
        train(
            make_network(int(change == "starting weights")),
            Training(steps=2 + (change == "steps"), seed=int(change == "seed"), checkpoint=path),
            slope=2.0 + (change == "data"),
            learning_rate=0.1 if change == "settings" else 0.03,
        )
    assert path.read_bytes() == saved


def test_a_relabelled_example_is_other_data(tmp_path):
    clip = Clip({Kind.MICRO_DOPPLER: np.zeros((2, 2), np.float32)}, 0.1)
    training = Training(steps=1, checkpoint=tmp_path / "run")
    train(make_network(), training, examples=[Example(clip, "walk")])
    with pytest.raises(ModelError, match="not the same data"):
        train(make_network(), training, examples=[Example(clip, "run")])


def test_a_foreign_file_is_not_overwritten(tmp_path):
    (tmp_path / "notes").write_text("my notes")
    with pytest.raises(ModelError, match="not a training checkpoint"):
        train(make_network(), Training(checkpoint=tmp_path / "notes"))
    assert (tmp_path / "notes").read_text() == "my notes"


@pytest.mark.parametrize(
    ("training", "message"),
    [
        (Training(steps=-1), "steps"),
        (Training(minutes=float("nan")), "minutes"),
        (Training(device="abacus"), "abacus"),
        (Training(device="cuda:99"), "cuda:99"),
    ],
)
def test_an_impossible_request_is_named(training, message):
    with pytest.raises(RadarMotionError, match=message):
        train(make_network(), training)


def test_a_loss_that_is_not_a_number_stops_the_run():
    with pytest.raises(ModelError, match="step 1: the loss is nan"):
        train(make_network(), Training(), slope=float("nan"))


def test_damaged_weights_are_named():
    arrays = to_arrays(make_network(), "net.")
    for damaged in (np.zeros(2, np.float32), np.full(16, np.nan, np.float32)):
        with pytest.raises(ModelError, match=r"net\.0\.bias"):
            load_arrays(make_network(), arrays | {"net.0.bias": damaged}, "net.")


def test_processes_that_found_different_checkpoints_stop(monkeypatch):
    monkeypatch.setattr(loop.ProcessGroup, "agree_on", lambda self, number: False)
    with pytest.raises(ModelError, match="a disk that they all share"):
        train(make_network(), Training(steps=1))
