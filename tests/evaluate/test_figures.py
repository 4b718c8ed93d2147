import numpy as np
import pandas as pd
from pytest import approx
from sklearn import metrics

from radarmotion.evaluate.curves import calibration
from radarmotion.evaluate.figures import clip_figures, mean_interval, ratio_units
from radarmotion.evaluate.summaries import differences


def test_the_interval_of_a_mean_is_students():
    assert mean_interval([1, 2, 3]) == approx(4.303 / np.sqrt(3), abs=1e-3)
    assert mean_interval([1]) is None


def test_the_paired_test_gives_students_own_figure():
    # The extra hours of sleep of ten patients under two drugs (Biometrika 6, 1908).
    first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
    second = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
    results = pd.DataFrame(
        {
            "method": method,
            "protocol": "adapt",
            "shots": 1,
            "held_out": f"p{n}",
            "score": "accuracy",
            "units": np.full(2, hours),
        }
        for method, own in (("a", first), ("b", second))
        for n, hours in enumerate(own)
    )
    mean = differences(results)[-1]
    assert (mean["difference"], mean["groups_better"], mean["p_value"]) == approx(
        (1.58, 9, 0.002833), rel=1e-3
    )


def test_the_calibration_error_weighs_each_bin_by_its_size():
    found = calibration([0.95, 1, 0.9, 0.95, 0.3], [True, True, False, False, False])
    assert found["ece"] == approx(0.8 * 0.45 + 0.2 * 0.3)
    assert calibration([], []) == {"ece": None, "bins": []}


def test_scores_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth, predicted, open_set_score = rng.integers(0, 4, (3, 200))
    columns = {"label": truth, "predicted": predicted, "open_set_score": open_set_score}
    known = truth > 0
    table = pd.DataFrame(columns).assign(enrolled=known, episode=0, performance=range(200))
    table = table.assign(best_label=predicted, score=1.0, closed_set_score=1.0)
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
