import numpy as np
import pytest

from radarmotion.methods.default.base_scores import MAX_TRUST, trust_in
from radarmotion.methods.default.extractor import BaseClassifier

BASE = BaseClassifier(("sit", "walk"), np.zeros((4, 2), np.float32))


def trust(scores, labels):
    return trust_in(BASE, np.pad(np.array(scores, np.float16), ((0, 0), (3, 0))), labels)


def test_trust_falls_as_the_training_classes_misjudge_the_examples():
    right, unsure, swapped = ([[1 - off, off], [off, 1 - off]] for off in (0, 0.3, 1))
    assert trust(right, ["sit", "walk"]) == MAX_TRUST
    assert 0.3 < trust(unsure, ["sit", "walk"]) < 1
    assert trust(swapped, ["sit", "walk"]) < 0.01


def test_more_examples_lean_less_on_scores_that_are_a_little_wrong():
    scores, labels = [[0.7, 0.3], [0.3, 0.7]], ["sit", "walk"]
    assert trust(5 * scores, 5 * labels) < trust(scores, labels) / 3


def test_new_classes_lower_the_trust_by_their_share_whatever_their_scores():
    assert trust([[0, 1], [1, 0]], ["walk", "wave"]) == pytest.approx(MAX_TRUST / 2)
    assert trust([[0, 1], [1, 0]], ["kick", "wave"]) == 0
