import numpy as np
import pandas as pd
from pytest import approx
from sklearn import metrics

from radarmotion.evaluate.figures import clip_figures, mean_interval, ratio_units


def test_the_interval_of_a_mean_is_students():
    assert mean_interval([1, 2, 3]) == approx(4.303 / np.sqrt(3), abs=1e-3)
    assert mean_interval([1]) is None


def test_scores_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth, predicted, open_set_score = rng.integers(0, 4, (3, 200))
    columns = {"label": truth, "predicted": predicted, "open_set_score": open_set_score}
    known = truth > 0
    table = pd.DataFrame(columns).assign(enrolled=known, episode=0, performance=range(200))
    found = clip_figures(table, with_unknown=True)
    f1 = metrics.f1_score(truth[known], predicted[known], labels=[1, 2, 3], average="macro")
    assert found["macro_f1"] == approx(f1)
    assert found["accuracy"] == approx(metrics.accuracy_score(truth[known], predicted[known]))
    assert found["auroc"] == approx(metrics.roc_auc_score(known, open_set_score))


def test_the_interval_of_a_ratio_matches_a_bootstrap_over_groups():
    rng = np.random.default_rng(0)
    possible = rng.integers(1, 9, 200)
    right = rng.binomial(possible, rng.random(200))
    units = ratio_units(np.arange(200), right, possible)
    picks = rng.integers(0, 200, (2000, 200))
    spread = np.std(right[picks].sum(axis=1) / possible[picks].sum(axis=1))
    assert units.mean() == approx(right.sum() / possible.sum())
    assert mean_interval(units) == approx(1.96 * spread, rel=0.06)
