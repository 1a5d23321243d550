from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from gpstudio.study import evaluation, metrics
from gpstudio.study.diagnostics import _histogram, proportion


def point_metrics(truth, points, positive):
    if points.ndim == 1:
        return metrics.unweighted(partial(metrics.regression_scores, truth, points), len(truth))
    scorer = partial(metrics.classification_scores, truth, points, positive)
    return metrics.unweighted(scorer, len(truth))


def classified(classes, rows=80):
    random = np.random.default_rng(classes)
    truth = random.integers(classes, size=rows)
    votes = random.integers(1, 4, (rows, classes)) + (truth[:, None] == np.arange(classes))
    return truth, votes / votes.sum(axis=1, keepdims=True)  # full of ties


def test_regression_metrics_match_scikit_learn():
    random = np.random.default_rng(0)
    truth = 1e6 + random.normal(size=50)
    mean = truth + random.normal(0, 0.5, 50)
    assert point_metrics(truth, mean, None) == pytest.approx(
        {
            "rmse": reference.root_mean_squared_error(truth, mean),
            "mae": reference.mean_absolute_error(truth, mean),
            "r2": reference.r2_score(truth, mean),
            "mape": 100 * reference.mean_absolute_percentage_error(truth, mean),
        }
    )


@pytest.mark.parametrize(("classes", "positive"), [(2, 1), (2, 0), (4, None)])
def test_classification_metrics_match_scikit_learn(classes, positive):
    truth, probabilities = classified(classes)
    predicted = probabilities.argmax(axis=1)
    kept = list(range(classes)) if positive is None else [positive]
    members = truth[:, None] == np.array(kept)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(
        truth, predicted, labels=kept, average="macro"
    )
    assert point_metrics(truth, probabilities, positive) == pytest.approx(
        {
            "accuracy": reference.accuracy_score(truth, predicted),
            "precision": precision,
            "recall": recall,
            "f1": f1,
            "auc": reference.roc_auc_score(members, probabilities[:, kept]),
            "ap": reference.average_precision_score(members, probabilities[:, kept]),
            "log_loss": reference.log_loss(truth, probabilities),
            "brier": sum(reference.brier_score_loss(truth == k, probabilities[:, k]) for k in kept),
        }
    )


def test_a_weighting_scores_as_the_resample_that_it_counts():
    truth, probabilities = classified(3)
    drawn = np.random.default_rng(0).integers(80, size=80)
    counts = np.bincount(drawn, minlength=80)[None].astype(float)
    weighted = metrics.classification_scores(truth, probabilities, None, counts)
    expected = point_metrics(truth[drawn], probabilities[drawn], None)
    assert {name: values[0] for name, values in weighted.items()} == pytest.approx(expected)


def test_undefined_metrics_are_left_out():
    assert set(point_metrics(np.zeros(5), np.ones(5), None)) == {"rmse", "mae"}
    one_class = point_metrics(np.zeros(5, dtype=int), np.tile([0.9, 0.1], (5, 1)), 1)
    assert set(one_class) == {"accuracy", "log_loss", "brier"}


@pytest.mark.parametrize("copies", [1, 3])
def test_bootstrap_intervals_match_scipy_and_copies_do_not_narrow_them(
    planned, clean_table, copies
):
    frame = clean_table(200)
    errors = np.random.default_rng(3).normal(size=200)
    rows = np.repeat(np.arange(200), copies)
    task = planned(frame.loc[rows]).prepared.task
    scorer = partial(task.point_scores, task.y + errors[rows])
    found = evaluation.with_intervals(scorer, task, task.rows)[1]["mae"]
    expected = stats.bootstrap([np.abs(errors)], np.mean, method="percentile", rng=0)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.015)


@pytest.mark.parametrize("copies", [1, 4])
@pytest.mark.parametrize("hits", [37, 40])
def test_coverage_bounds_are_wilsons_on_the_independent_rows(hits, copies):
    found = proportion(np.repeat(np.arange(40) < hits, copies), np.repeat(np.arange(40), copies))
    expected = stats.binomtest(hits, 40).proportion_ci(method="wilsoncc")
    assert (found.low, found.high) == pytest.approx(expected)


def test_a_fold_of_zero_density_is_not_averaged_away():
    mean, _ = metrics.across_folds([{"rmse": 1.0, "log_density": -1.0}, {"rmse": 3.0}])
    assert mean == {"rmse": 2.0}


def test_residuals_that_differ_by_rounding_still_make_a_histogram():
    for residuals in ([0.3, np.nextafter(0.3, 1)], [3e18], [0.0]):
        assert _histogram(np.array(residuals))[0].sum() == len(residuals)
