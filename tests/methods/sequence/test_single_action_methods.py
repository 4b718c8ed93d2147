import numpy as np
import pytest

from radarmotion.core.errors import ModelError
from radarmotion.core.maps import Kind
from radarmotion.methods.sequence import pca_svm, single_action
from radarmotion.methods.sequence.takes import padded_crop
from radarmotion.model.method import Training
from radarmotion.model.registry import method_class
from tests.methods.sequence.toys import singles


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(single_action, "BATCH_SIZE", 8)
    monkeypatch.setattr(pca_svm, "SAMPLES", 96)


@pytest.mark.parametrize("kind", [Kind.MICRO_DOPPLER, Kind.RANGE_DOPPLER])
@pytest.mark.parametrize("name", ["pca-svm", "dcnn", "cnn-lstm", "pca-lstm", "cae-lstm"])
def test_it_learns_and_comes_back_from_plain_arrays(name, kind):
    method = method_class(name)(inputs=[kind])
    method.train(singles(method.grid, 0), Training(steps=60, device="cpu"))
    unseen = singles(method.grid, 1, 6)
    logits = method.score([take.clip for take in unseen])
    assert [method.classes[i] for i in logits.argmax(axis=1)] == [take.label for take in unseen]

    in_a_long_take = [padded_crop(take, -150, 80).clip for take in unseen]
    assert method.score(in_a_long_take).argmax(axis=1).tolist() == logits.argmax(axis=1).tolist()

    copy = method_class(name)(inputs=[kind])
    copy.classes = method.classes
    assert all(array.dtype.kind in "fi" for array in method.state().arrays.values())
    copy.restore(method.state())
    np.testing.assert_allclose(copy.score([unseen[2].clip])[0], logits[2], atol=1e-3)


def test_an_untrained_method_says_so():
    method = method_class("dcnn")()
    with pytest.raises(ModelError, match="Train it first"):
        method.score([singles(method.grid, 0, 1)[0].clip])
