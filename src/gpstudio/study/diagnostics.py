"""Checks of the held-out predictions: residuals, coverage, and the curves of each class."""

from typing import get_args

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.metrics import precision_recall_curve, roc_curve

from gpstudio.study.effects import grid_of, shown
from gpstudio.study.fitting import AT_LEVEL, COVERAGE_LEVELS
from gpstudio.study.metrics import class_scores, plain
from gpstudio.study.problem import Problem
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
)

Z_AT_LEVEL = float(ndtri((1 + LEVEL) / 2))
# On many rows any gap is significant, so a verdict also needs one that matters.
_COVERAGE_SLACK, _CONFIDENCE_SLACK = 0.025, 0.05
_CURVE_POINTS, _BAND_POINTS, _CALIBRATION_BINS = 500, 300, 10


def regression_diagnostics(
    problem: Problem,
    model: Model,
    test: RegressionPredictions,
    cv: RegressionPredictions,
    held_out: RegressionPredictions,
) -> RegressionDiagnostics:
    rows = len(test.rows)
    counts, edges = _histogram(test.residual)
    on_test, overall = _coverage(problem, test), _coverage(problem, held_out)
    if problem.tests_apart(test.rows) and on_test.verdict == "narrow":
        overall = on_test  # many good folds must not hide a failure on new data
    standardised = np.divide(test.residual, test.std, out=np.zeros(rows), where=test.std > 0)
    return RegressionDiagnostics(
        edges,
        counts,
        ndtri((np.arange(rows) + 0.5) / rows),
        np.sort(standardised),
        on_test,
        _coverage(problem, cv),
        overall,
        _band(problem, model) if problem.X.shape[1] == 1 else None,
    )


def _histogram(residuals: Floats) -> tuple[Integers, Floats]:
    bins = int(np.clip(2 * len(residuals) ** (1 / 3), 5, 60))
    low, high = residuals.min(), residuals.max()
    size = max(abs(low), abs(high)) or 1.0
    # Copies of one row differ by rounding alone, which is too little to cut into bins.
    margin = size / 2 if high - low < 1e-9 * size else 0.0
    return np.histogram(residuals, bins, range=(low - margin, high + margin))


def _coverage(problem: Problem, predictions: RegressionPredictions) -> Coverage:
    shares = [_share(hits, problem.units[predictions.rows]) for hits in predictions.covered.T]
    observed, low, high = np.array([(s.value, s.low, s.high) for s in shares]).T
    verdict = get_args(CoverageVerdict)[1 + _side(shares[AT_LEVEL], LEVEL, _COVERAGE_SLACK)]
    rows = len(np.unique(predictions.rows))
    return Coverage(COVERAGE_LEVELS, observed, low, high, rows, shares[AT_LEVEL], verdict)


def _share(hits: Flags, units: Integers) -> Estimate:
    """A proportion with its Wilson interval. Rows of a unit count for less if they agree.

    Without the continuity correction, 7% of sound 20-row studies would be called too narrow.
    """
    share = float(hits.mean())
    codes, distinct = pd.factorize(units)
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


def _band(problem: Problem, model: Model) -> Band:
    column = problem.X.columns[0]
    grid = grid_of(problem.X[column], _BAND_POINTS, smooth=True)
    X = grid.to_frame(column)
    return Band(column, shown(grid), model.predict(X), *model.predict_interval(X, level=LEVEL))


def class_diagnostics(
    problem: Problem, train: Integers, test: ClassPredictions, held_out: ClassPredictions
) -> ClassDiagnostics:
    classes = len(problem.labels)
    confusion = np.bincount(test.truth * classes + test.predicted, minlength=classes**2)
    per_class = tuple(_class_scores(test, k, str(problem.labels[k])) for k in range(classes))
    drawn = range(classes) if problem.positive is None else [problem.positive]
    judged = _confidence(problem, test)
    if not (problem.tests_apart(test.rows) and judged[-1] == "overconfident"):
        judged = _confidence(problem, held_out)
    return ClassDiagnostics(
        confusion.reshape(classes, classes),
        per_class,
        _averages(per_class),
        tuple(_curves(test, k, per_class[k]) for k in drawn if "auc" in per_class[k].metrics),
        np.bincount(problem.y[train], minlength=classes),
        np.bincount(test.truth, minlength=classes),
        *judged,
    )


def _confidence(
    problem: Problem, predictions: ClassPredictions
) -> tuple[float, Estimate, ConfidenceVerdict]:
    confidence = float(predictions.probabilities.max(axis=1).mean())
    hit_rate = _share(predictions.predicted == predictions.truth, problem.units[predictions.rows])
    side = _side(hit_rate, confidence, _CONFIDENCE_SLACK)
    return confidence, hit_rate, get_args(ConfidenceVerdict)[1 + side]


def _class_scores(test: ClassPredictions, k: int, label: str) -> ClassScores:
    actual, called, probability = test.truth == k, test.predicted == k, test.probabilities[:, k]
    metrics = plain(lambda counts: class_scores(actual, called, probability, counts), len(actual))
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
