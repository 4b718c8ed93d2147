"""The scripts that made the shipped encoders still make one."""

import sys
from functools import partial

import numpy as np
import pytest
from safetensors.numpy import load_file

from radarmotion.core.maps import Kind
from radarmotion.methods.default.encoders import Encoder, shipped
from radarmotion.methods.default.extractor import FeatureExtractor
from radarmotion.model.method import Training
from scripts.pretrain import bank, everyday, train
from tests.methods.default.test_encoders import noise


@pytest.fixture(scope="module")
def tiny_bank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bank")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bank, "CLASSES_A_JOB", 5)
        patch.setattr(bank, "DAILY_SHARE", 0.01)
        bank.write(folder, [made for job in bank.plan(0.1, None) for made in bank.run(job, (0, 0))])
    return folder


@pytest.mark.parametrize("kind", [Kind.MICRO_DOPPLER, Kind.RANGE_DOPPLER, Kind.POINTS])
def test_two_steps_give_an_encoder_like_the_shipped_one(kind, tiny_bank, tmp_path, monkeypatch):
    out, size = tmp_path / "encoder.safetensors", ["--episodes", "1", "--classes", "8"]
    monkeypatch.setattr(sys, "argv", ["train.py", str(tiny_bank), str(out), "--kind", kind, *size])
    monkeypatch.setattr(train, "Training", partial(Training, steps=2))
    monkeypatch.setattr(train, "BACKGROUND_SIZE", 4)
    train.main()
    monkeypatch.setattr(sys, "argv", ["everyday.py", str(tiny_bank), str(out), "--kind", kind])
    monkeypatch.setattr(everyday, "SIMULATED_BATCHES", 1)
    monkeypatch.setitem(everyday.CLUSTERS, "simulated", 5)
    everyday.main()
    weights = load_file(out)
    assert weights.keys() >= shipped(kind).keys()
    encoder = Encoder(kind, {f"{kind}.{name}": data for name, data in weights.items()})
    assert (len(encoder.background), len(encoder.everyday)) == (4, 5)
    features = FeatureExtractor((encoder,)).extract([noise(40, kind), noise(50, kind)]).features
    assert np.isfinite(features).all() and not np.allclose(*features[:, :128], atol=1e-4)
