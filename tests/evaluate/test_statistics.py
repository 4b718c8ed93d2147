import numpy as np
from pytest import approx
from scipy import stats
from sklearn import metrics

from radarmotion.evaluate import statistics


def test_intervals_match_scipy():
    values = np.random.default_rng(0).random(7)
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    assert statistics.mean_interval(values) == approx(interval.high - values.mean())
    assert statistics.group_interval(values, [0] * 7) == statistics.mean_interval(values)
    assert statistics.group_interval([0.2, 0.9], [0.03, 0.04]) == approx(0.025)
    wilson = stats.binomtest(18, 20).proportion_ci(method="wilson")
    assert statistics.share_interval(0.9, 20) == approx(0.9 - wilson.low)


def test_scores_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth, predicted, open_set_score = rng.integers(0, 4, (3, 200))
    counts = metrics.confusion_matrix(truth, predicted)
    assert statistics.macro_f1(counts) == approx(
        metrics.f1_score(truth, predicted, average="macro")
    )
    found = statistics.auroc(open_set_score[truth > 1], open_set_score[truth <= 1])
    assert found == approx(metrics.roc_auc_score(truth > 1, open_set_score))


def test_the_interval_of_a_ratio_matches_a_bootstrap_over_groups():
    rng = np.random.default_rng(0)
    possible = rng.integers(1, 9, 200)
    right = rng.binomial(possible, rng.random(200))
    units = statistics.ratio_units(np.arange(200), right, possible)
    picks = rng.integers(0, 200, (2000, 200))
    spread = np.std(right[picks].sum(axis=1) / possible[picks].sum(axis=1))
    assert units.mean() == approx(right.sum() / possible.sum())
    assert statistics.mean_interval(units) == approx(1.96 * spread, rel=0.06)
