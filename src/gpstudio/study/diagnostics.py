"""Checks of the held-out predictions: residuals, coverage, and the curves of each class."""

from typing import get_args

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.metrics import precision_recall_curve, roc_curve

from gpstudio.study.grids import as_array, grid_of
from gpstudio.study.metrics import class_scores, unweighted
from gpstudio.study.result import (
    LEVEL,
    Band,
    ClassCurves,
    ClassDiagnostics,
    ClassPredictions,
    ClassScores,
    ConfidenceVerdict,
    Coverage,
    CoverageVerdict,
    Estimate,
    Flags,
    Floats,
    Integers,
    Model,
    RegressionDiagnostics,
    RegressionPredictions,
    pool,
)
from gpstudio.study.task import Task

COVERAGE_LEVELS = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, LEVEL, 0.99])
AT_LEVEL = COVERAGE_LEVELS.tolist().index(LEVEL)
Z_AT_LEVEL = float(ndtri((1 + LEVEL) / 2))
# On many rows any gap is significant, so a verdict also needs one that matters.
_COVERAGE_SLACK, _CONFIDENCE_SLACK = 0.025, 0.05
_CURVE_POINTS, _BAND_POINTS, _CALIBRATION_BINS = 500, 300, 10


def regression_diagnostics(
    task: Task,
    model: Model,
    test: RegressionPredictions,
    cv: RegressionPredictions,
) -> RegressionDiagnostics:
    rows = len(test.rows)
    counts, edges = _histogram(test.residual[test.measured])
    on_test, overall = _coverage(task, test), _coverage(task, pool([test, cv]))
    if task.judges_test_alone(test.rows) and on_test.verdict == "narrow":
        overall = on_test  # many good folds must not hide a failure on new data
    assert test.standardised is not None
    return RegressionDiagnostics(
        edges,
        counts,
        ndtri((np.arange(rows) + 0.5) / rows),
        np.sort(test.standardised),
        on_test,
        _coverage(task, cv),
        overall,
        _band(task, model) if task.X.shape[1] == 1 else None,
    )


def _histogram(residuals: Floats) -> tuple[Integers, Floats]:
    bins = int(np.clip(2 * len(residuals) ** (1 / 3), 5, 60))
    low, high = residuals.min(), residuals.max()
    size = max(abs(low), abs(high)) or 1.0
    # Copies of one row differ by rounding alone, which is too little to cut into bins.
    margin = size / 2 if high - low < 1e-9 * size else 0.0
    return np.histogram(residuals, bins, range=(low - margin, high + margin))


def _coverage(task: Task, predictions: RegressionPredictions) -> Coverage:
    return coverage(predictions, task.groups[predictions.rows])


def coverage(predictions: RegressionPredictions, groups: Integers) -> Coverage:
    shares = [proportion(hits, groups) for hits in predictions.covered.T]
    observed, low, high = np.array([(s.value, s.low, s.high) for s in shares]).T
    verdict = get_args(CoverageVerdict)[1 + _side(shares[AT_LEVEL], LEVEL, _COVERAGE_SLACK)]
    rows = len(np.unique(predictions.rows))
    return Coverage(COVERAGE_LEVELS, observed, low, high, rows, shares[AT_LEVEL], verdict)


def proportion(hits: Flags | Floats, groups: Integers) -> Estimate:
    """A proportion with its Wilson interval. Rows of a group count for less if they agree.

    Without the continuity correction, 7% of sound 20-row studies would be called too narrow.
    """
    share = float(hits.mean())
    codes, distinct = pd.factorize(groups)
    variance = float((np.bincount(codes, hits - share) ** 2).sum()) / len(hits) ** 2
    rows = min(len(hits), share * (1 - share) / variance) if variance > 1e-20 else len(distinct)
    low = _wilson_bound(share - 0.5 / rows, rows)
    return Estimate(share, low, 1 - _wilson_bound(1 - share - 0.5 / rows, rows))


def _wilson_bound(share: float, rows: float) -> float:
    """The lower end of the interval."""
    if share <= 0:
        return 0.0
    pull = Z_AT_LEVEL**2 / rows
    return float(share + pull / 2 - (pull * share * (1 - share) + pull**2 / 4) ** 0.5) / (1 + pull)


def _side(observed: Estimate, promised: float, slack: float) -> int:
    """-1 or 1 if the observed share is clearly below or above the promised one, else 0."""
    if observed.low <= promised <= observed.high or abs(observed.value - promised) <= slack:
        return 0
    return 1 if observed.value > promised else -1


def _band(task: Task, model: Model) -> Band:
    column = task.X.columns[0]
    grid = grid_of(task.X[column], _BAND_POINTS, smooth=True)
    X = grid.to_frame(column)
    return Band(column, as_array(grid), model.predict(X), *model.predict_interval(X, level=LEVEL))


def class_diagnostics(
    task: Task, train: Integers, test: ClassPredictions, cv: ClassPredictions
) -> ClassDiagnostics:
    classes = len(task.classes)
    confusion = np.bincount(test.truth * classes + test.predicted, minlength=classes**2)
    per_class = tuple(_class_scores(test, k, str(task.classes[k])) for k in range(classes))
    drawn = range(classes) if task.positive is None else [task.positive]
    judged = _confidence(task, test)
    if not (task.judges_test_alone(test.rows) and judged[-1] == "overconfident"):
        judged = _confidence(task, pool([test, cv]))
    return ClassDiagnostics(
        confusion.reshape(classes, classes),
        per_class,
        _averages(per_class),
        tuple(_curves(test, k, per_class[k]) for k in drawn if "auc" in per_class[k].metrics),
        np.bincount(task.y[train], minlength=classes),
        np.bincount(test.truth, minlength=classes),
        *judged,
    )


def _confidence(
    task: Task, predictions: ClassPredictions
) -> tuple[float, Estimate, ConfidenceVerdict]:
    confidence = float(predictions.probabilities.max(axis=1).mean())
    hit_rate = proportion(predictions.predicted == predictions.truth, task.groups[predictions.rows])
    side = _side(hit_rate, confidence, _CONFIDENCE_SLACK)
    return confidence, hit_rate, get_args(ConfidenceVerdict)[1 + side]


def _class_scores(test: ClassPredictions, k: int, label: str) -> ClassScores:
    actual, called, probability = test.truth == k, test.predicted == k, test.probabilities[:, k]
    metrics = unweighted(
        lambda counts: class_scores(actual, called, probability, counts), len(actual)
    )
    return ClassScores(label, int(actual.sum()), metrics)


def _averages(per_class: tuple[ClassScores, ...]) -> tuple[ClassScores, ...]:
    table = pd.DataFrame([scores.metrics for scores in per_class])
    support = np.array([scores.support for scores in per_class])
    weighted = table.mul(support, axis=0).sum() / table.notna().mul(support, axis=0).sum()
    return (
        ClassScores("macro", int(support.sum()), table.mean().to_dict()),
        ClassScores("weighted", int(support.sum()), weighted.dropna().to_dict()),
    )


def _curves(test: ClassPredictions, k: int, scores: ClassScores) -> ClassCurves:
    actual, probability = test.truth == k, test.probabilities[:, k]
    false_positive, true_positive, _ = roc_curve(actual, probability)
    precision, recall, _ = precision_recall_curve(actual, probability, drop_intermediate=True)
    thresholds = np.linspace(0.0, 1.0, 101)
    calls, hits = (
        len(values) - np.searchsorted(np.sort(values), thresholds)
        for values in (probability, probability[actual])
    )
    called = calls > 0  # above the largest probability, precision has no value
    thresholds, calls, hits = thresholds[called], calls[called], hits[called]
    return ClassCurves(
        scores.label,
        scores.metrics["auc"],
        scores.metrics["ap"],
        float(actual.mean()),
        _thinned(false_positive),
        _thinned(true_positive),
        _thinned(recall),
        _thinned(precision),
        thresholds,
        hits / calls,
        hits / scores.support,
        2 * hits / (calls + scores.support),
        *_calibration(actual, probability),
    )


def _calibration(actual: Flags, probability: Floats) -> tuple[Floats, Floats, Integers]:
    count = int(np.clip(len(actual) // 15, 3, _CALIBRATION_BINS))
    bins = np.minimum((probability * count).astype(np.intp), count - 1)
    _, bins, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    return np.bincount(bins, probability) / sizes, np.bincount(bins, actual) / sizes, sizes


def _thinned(values: Floats) -> Floats:
    count = min(len(values), _CURVE_POINTS)
    return values[np.linspace(0, len(values) - 1, count).round().astype(np.intp)]
