"""Another device gives what the CPU gives: a CUDA GPU where there is one, and a stand-in."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from radarmotion.data.dataset import Dataset
from radarmotion.data.loading import load_examples
from radarmotion.evaluate.run import evaluate_methods
from radarmotion.methods.sequence import pca_svm
from radarmotion.model.registry import METHODS, method_class
from radarmotion.nn import devices, loop
from radarmotion.recognizer import Recognizer
from tests.evaluate.toy import write_study
from tests.nn.stand_in import DEVICE, StandIn

CLASSES = ("jump", "run")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")


@pytest.fixture(params=[pytest.param("cuda", marks=needs_gpu), "stand-in"])
def device(request, monkeypatch):
    # Rounding apart, the two devices then do the same sums.
    monkeypatch.setattr(devices, "is_quicker_in_bfloat16", lambda device: False)
    monkeypatch.setattr(pca_svm, "SAMPLES", 64)
    if request.param == "cuda":
        yield "cuda"
    else:
        with StandIn():
            yield str(DEVICE)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_study(folder, "AB", takes=2, classes=CLASSES, timed=True)
    return folder


def test_the_stand_in_refuses_what_a_gpu_refuses():
    with StandIn():
        layer = torch.nn.Linear(2, 2).to(DEVICE)
        output = layer(torch.ones(2, device=DEVICE)).detach()
        assert output.device == DEVICE and output.cpu().numpy().shape == (2,)
        for mistake in (output.numpy, lambda: layer(torch.ones(2)), lambda: output + output.cpu()):
            with pytest.raises((TypeError, RuntimeError), match="GPU"):
                mistake()


@pytest.mark.parametrize("method", METHODS)
def test_a_model_trained_there_answers_as_on_the_cpu(study, device, method, tmp_path, monkeypatch):
    options = {"steps": 1, "checkpoint": tmp_path / "checkpoint", "device": device}
    if method != "default":
        options["until_plateau"] = True
        monkeypatch.setattr(method_class(method), "check_every", 1)
        monkeypatch.setattr(loop, "VALIDATION_BATCHES", 1)
    Recognizer.train(study, method, **options).save(tmp_path / "model.safetensors")
    there, here = (
        Recognizer.load(tmp_path / "model.safetensors", device=d) for d in (device, "cpu")
    )
    clips = [example.clip for example in load_examples(Dataset.open(study), here.preprocessing)]
    np.testing.assert_allclose(
        there.method.score(clips[1:3]), here.method.score(clips[1:3]), rtol=0.02, atol=0.05
    )


@pytest.mark.parametrize("method", ["default", "channel-dn4", "transformer-ctc"])
def test_training_there_follows_the_cpu(study, device, method):
    there, here = (Recognizer.train(study, method, steps=2, device=d) for d in (device, "cpu"))
    for name, losses in here.method.losses.items():
        assert there.method.losses[name] == pytest.approx(losses, rel=0.02, abs=0.01)


def test_evaluation_and_recognition_there_follow_the_cpu(study, device, tmp_path):
    def accuracies(name):
        options = {"steps": 0, "shots": 1, "episodes": 3, "cache": False, "device": name}
        found = evaluate_methods(study, methods=["default", "dn4", "protonet"], **options)
        return [*found.main.accuracy]

    def events(name):
        recognizer = Recognizer.load(tmp_path / "model.safetensors", device=name)
        return list(recognizer.recognize(study / "take0.npy"))

    assert accuracies(device) == accuracies("cpu")
    Recognizer.enroll(study).save(tmp_path / "model.safetensors")
    [there], [here] = events(device), events("cpu")
    assert there.label == here.label == "jump"
    assert (there.start_s, there.end_s) == pytest.approx((here.start_s, here.end_s), abs=0.21)


@needs_gpu
@pytest.mark.parametrize("method", ["default", "channel-dn4", "transformer"])
def test_mixed_precision_on_a_gpu_starts_from_the_loss_of_the_cpu(study, method):
    there, here = (Recognizer.train(study, method, steps=2, device=d) for d in ("cuda", "cpu"))
    name = next(iter(here.method.losses))
    assert there.method.losses[name][0] == pytest.approx(
        here.method.losses[name][0], rel=0.1, abs=0.05
    )


def test_each_process_of_a_launcher_builds_on_its_own_gpu(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch, "empty", lambda _, device: SimpleNamespace(device=device))
    assert [devices.pick_device(name) for name in ("auto", "cpu")] == ["cuda:1", "cpu"]
