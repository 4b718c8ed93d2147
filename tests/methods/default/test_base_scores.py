import numpy as np
import pytest

from radarmotion.methods.default.base_scores import MAX_TRUST, trust_in
from radarmotion.methods.default.extractor import BaseClassifier

BASE = BaseClassifier(("sit", "walk"), np.zeros((4, 2), np.float32))


def trust(scores, classes):
    return trust_in(BASE, np.pad(np.array(scores, np.float16), ((0, 0), (3, 0))), np.array(classes))


def test_trust_falls_as_the_training_classes_confuse_the_examples():
    assert trust([[1, 0], [0, 1]], [0, 1]) == MAX_TRUST
    assert 0.3 < trust([[0.7, 0.3], [0.3, 0.7]], [0, 1]) < 1
    assert trust([[1, 0], [1, 0]], [0, 1]) < 0.05


def test_more_examples_lean_less_on_scores_that_are_a_little_wrong():
    scores, classes = [[0.7, 0.3], [0.3, 0.7]], [0, 1]
    assert trust(5 * scores, 5 * classes) < trust(scores, classes) / 3


def test_a_renamed_class_keeps_its_trust_and_a_new_one_lowers_it_by_its_share():
    assert trust([[1, 0], [0, 1]], [1, 0]) == MAX_TRUST
    assert trust([[1, 0], [0.5, 0.5], [0, 1]], [0, 1, 2]) == pytest.approx(MAX_TRUST * 2 / 3)
