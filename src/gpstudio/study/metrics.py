"""Metrics and their bootstrap intervals.

Each metric is computed for many weightings of the rows at once: `counts` is (resamples, n), and
says how often each resample drew each row. The plain metric is the one weighting of all ones.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.study.fitting import AT_LEVEL, points_of
from gpstudio.study.problem import FEWEST_UNITS, Problem
from gpstudio.study.result import (
    LEVEL,
    ClassPredictions,
    Estimate,
    Evaluation,
    Flags,
    Floats,
    Integers,
    Metrics,
    Predictions,
)

Scores = dict[str, Floats]  # one value per weighting; NaN where the metric is undefined
Scorer = Callable[[Floats], Scores]

CLASS_METRICS = ("precision", "recall", "f1", "auc", "ap")
_NEED_EVERY_FOLD = ["mape", "log_density"]
_MOST_RESAMPLES, _FEWEST_RESAMPLES = 1000, 200
_RESAMPLED_CELLS = 4_000_000  # resamples × rows × classes, within those limits
_BLOCK_CELLS = 500_000


def evaluate(problem: Problem, predictions: Predictions, *, bootstrap: bool = False) -> Evaluation:
    """Score predictions of rows of the whole `problem`."""
    scorer = partial(_all_scores, predictions, problem.positive)
    if not bootstrap or problem.count_units(predictions.rows) < FEWEST_UNITS:
        return Evaluation(predictions, plain(scorer, len(predictions.rows)), {})
    metrics, intervals = with_intervals(scorer, problem, predictions.rows)
    # With every row right, so is every resample. That is no reason to claim certainty.
    informative = {name: found for name, found in intervals.items() if found.low < found.high}
    return Evaluation(predictions, metrics, informative)


def point_metrics(truth: NDArray[Any], points: Floats, positive: int | None) -> Metrics:
    """The metrics that need only means or probabilities."""
    return plain(partial(_point_scores, truth, points, positive), len(truth))


def plain(scorer: Scorer, rows: int) -> Metrics:
    scores = scorer(np.ones((1, rows)))
    return {name: float(values[0]) for name, values in scores.items() if np.isfinite(values[0])}


def with_intervals(
    scorer: Scorer, problem: Problem, rows: Integers
) -> tuple[Metrics, dict[str, Estimate]]:
    """Percentile intervals. Whole units are drawn, since their rows are not independent."""
    metrics = plain(scorer, len(rows))
    units, distinct = pd.factorize(problem.units[rows])
    if len(distinct) < 2:
        return metrics, {}
    blocks = [scorer(counts) for counts in _resamples(units, problem)]
    intervals = {}
    for name, value in metrics.items():
        values = np.concatenate([block[name] for block in blocks])
        low, high = np.quantile(values[np.isfinite(values)], [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
        intervals[name] = Estimate(value, float(low), float(high))
    return metrics, intervals


def _resamples(units: Integers, problem: Problem) -> Iterator[Floats]:
    random, count = problem.random("bootstrap"), units.max() + 1
    affordable = _RESAMPLED_CELLS // (len(units) * max(1, len(problem.labels) - 1))
    total = min(max(affordable, _FEWEST_RESAMPLES), _MOST_RESAMPLES)
    step = max(1, _BLOCK_CELLS // len(units))
    for start in range(0, total, step):
        draws = random.integers(count, size=(min(step, total - start), count))
        yield np.array([np.bincount(row, minlength=count) for row in draws], dtype=float)[:, units]


def loss(truth: NDArray[Any], points: Floats, counts: Floats) -> Floats:
    """RMSE of means, or log loss of probabilities."""
    if points.ndim == 1:
        return np.sqrt(_mean((truth - points) ** 2, counts))
    of_truth = points[np.arange(len(truth)), truth]
    return _mean(-np.log(np.maximum(of_truth, np.finfo(float).eps)), counts)


def _all_scores(predictions: Predictions, positive: int | None, counts: Floats) -> Scores:
    scores = _point_scores(predictions.truth, points_of(predictions), positive, counts)
    if isinstance(predictions, ClassPredictions):
        return scores
    return scores | {
        "coverage": _mean(predictions.covered[:, AT_LEVEL], counts),
        "width": _mean(predictions.upper - predictions.lower, counts),
        "crps": _mean(predictions.crps, counts),
        "log_density": _mean(predictions.log_density, counts),
    }


def _point_scores(
    truth: NDArray[Any], points: Floats, positive: int | None, counts: Floats
) -> Scores:
    if points.ndim == 1:
        return _regression_scores(truth, points, counts)
    return _classification_scores(truth, points, positive, counts)


def _regression_scores(truth: Floats, mean: Floats, counts: Floats) -> Scores:
    error, rmse = np.abs(truth - mean), loss(truth, mean, counts)
    centred = truth - np.median(truth)
    square = _mean(centred**2, counts)
    variance = square - _mean(centred, counts) ** 2
    variance[variance <= 1e-12 * square] = 0.0  # rounding: the resample holds one value
    scores = {"rmse": rmse, "mae": _mean(error, counts), "r2": 1 - _ratio(rmse**2, variance)}
    # A percentage means nothing for a quantity that touches or crosses zero.
    if (truth > 0).all() or (truth < 0).all():
        scores["mape"] = 100 * _mean(error / np.abs(truth), counts)
    return scores


def _classification_scores(
    truth: Integers, probabilities: Floats, positive: int | None, counts: Floats
) -> Scores:
    classes = probabilities.shape[1]
    predicted = probabilities.argmax(axis=1)
    each = [
        class_scores(truth == k, predicted == k, probabilities[:, k], counts)
        for k in (range(classes) if positive is None else [positive])
    ]
    squares = ((probabilities - (truth[:, None] == np.arange(classes))) ** 2).sum(axis=1)
    return {
        "accuracy": _mean(predicted == truth, counts),
        **{name: _mean_of_defined([scores[name] for scores in each]) for name in CLASS_METRICS},
        "log_loss": loss(truth, probabilities, counts),
        "brier": _mean(squares / 2 if classes == 2 else squares, counts),
    }


def class_scores(actual: Flags, called: Flags, probability: Floats, counts: Floats) -> Scores:
    """One class against the rest. As in scikit-learn, a class never called has precision 0."""
    hits, members, calls = counts @ (actual & called), counts @ actual, counts @ called
    f1 = _ratio(2 * hits, members + calls)
    zero = 0.0 * f1  # NaN for a class that is neither present nor called
    return {
        "precision": np.fmax(_ratio(hits, calls), zero),
        "recall": np.fmax(_ratio(hits, members), zero),
        "f1": f1,
        **_ranking_scores(actual, probability, counts),
    }


def _ranking_scores(actual: Flags, probability: Floats, counts: Floats) -> Scores:
    """AUC and average precision, from the rows that rank above or tie with each member."""
    order = np.argsort(-probability, kind="stable")
    descending, members = -probability[order], np.flatnonzero(actual[order])
    above, through = (
        np.searchsorted(descending, descending[members], s) for s in ("left", "right")
    )
    ordered = counts[:, order]
    weights = ordered[:, members]
    everyone, positives = _running_totals(ordered), _running_totals(weights)
    hits_above, hits = (positives[:, np.searchsorted(members, ends)] for ends in (above, through))
    total, others = positives[:, -1], everyone[:, -1] - positives[:, -1]
    outranked = (everyone[:, above] - hits_above + everyone[:, through] - hits) / 2
    precision = hits / np.maximum(everyone[:, through], 1.0)
    return {
        "auc": 1 - _ratio((weights * outranked).sum(axis=1), total * others),
        "ap": _ratio((weights * precision).sum(axis=1), total),
    }


def _running_totals(counts: Floats) -> Floats:
    totals = np.zeros((len(counts), counts.shape[1] + 1))
    np.cumsum(counts, axis=1, out=totals[:, 1:])
    return totals


def _mean(values: NDArray[Any], counts: Floats) -> Floats:
    with np.errstate(invalid="ignore"):  # a density of zero, drawn no times
        return np.asarray(counts @ values / counts.sum(axis=1))


def _mean_of_defined(values: list[Floats]) -> Floats:
    return _ratio(np.nansum(values, axis=0), np.isfinite(values).sum(axis=0))


def _ratio(above: Floats, below: NDArray[Any]) -> Floats:
    return np.asarray(above / np.where(below > 0, below, np.nan))


def across_folds(folds: list[Metrics]) -> tuple[Metrics, Metrics]:
    """The mean and standard deviation (divisor K) of each metric, over the folds that define it.

    MAPE and the log density need every fold: those that lack them are where they are worst.
    """
    table = pd.DataFrame(folds)
    table = table.drop(columns=table.columns[table.isna().any()].intersection(_NEED_EVERY_FOLD))
    return table.mean().to_dict(), table.std(ddof=0).to_dict()
