"""The metrics of regression and classification.

Each metric is computed for many weightings of the rows at once: `counts` is (resamples, n), and
says how often each resample drew each row. The plain metric is the one weighting of all ones.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.study.result import (
    Flags,
    Floats,
    Integers,
    Metrics,
)

Scores = dict[str, Floats]  # one value per weighting; NaN where the metric is undefined
Scorer = Callable[[Floats], Scores]

CLASS_METRICS = ("precision", "recall", "f1", "auc", "ap")
_NEED_EVERY_FOLD = ["mape", "log_density"]


def unweighted(scorer: Scorer, rows: int) -> Metrics:
    scores = scorer(np.ones((1, rows)))
    return {name: float(values[0]) for name, values in scores.items() if np.isfinite(values[0])}


def magnitude(values: Floats) -> float:
    """A power of two near the largest value. In that unit, no square overflows or vanishes."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0.0)
    return math.ldexp(0.5, math.frexp(largest)[1])


def spread(values: Floats, axis: int | None = None) -> Floats:
    """The standard deviation (divisor n), also of values near 1e±200. NaN is skipped."""
    unit = magnitude(values)
    return np.asarray(unit * np.nanstd(values / unit, axis=axis))


def rmse(truth: Floats, mean: Floats, counts: Floats) -> Floats:
    unit = magnitude(truth - mean)
    return unit * np.sqrt(weighted_mean(((truth - mean) / unit) ** 2, counts))


def log_loss(truth: Integers, probabilities: Floats, counts: Floats) -> Floats:
    of_truth = probabilities[np.arange(len(truth)), truth]
    return weighted_mean(-np.log(np.maximum(of_truth, np.finfo(float).eps)), counts)


def regression_scores(
    truth: Floats, mean: Floats, counts: Floats, reference: Floats | None = None
) -> Scores:
    """R² compares with the variance of `reference`, which is `truth` unless given."""
    reference = truth if reference is None else reference
    error, root = np.abs(truth - mean), rmse(truth, mean, counts)
    unit = magnitude(truth)
    centred = (reference - np.median(reference)) / unit
    square = weighted_mean(centred**2, counts)
    variance = square - weighted_mean(centred, counts) ** 2
    variance[variance <= 1e-12 * square] = 0.0  # rounding: the resample holds one value
    scores = {
        "rmse": root,
        "mae": weighted_mean(error, counts),
        "r2": 1 - _ratio((root / unit) ** 2, variance),
    }
    # A percentage means nothing for a quantity that touches or crosses zero.
    if (truth > 0).all() or (truth < 0).all():
        scores["mape"] = 100 * weighted_mean(error / np.abs(truth), counts)
    return scores


def classification_scores(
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
        "accuracy": weighted_mean(predicted == truth, counts),
        **{name: _mean_of_defined([scores[name] for scores in each]) for name in CLASS_METRICS},
        "log_loss": log_loss(truth, probabilities, counts),
        "brier": weighted_mean(squares / 2 if classes == 2 else squares, counts),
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


def weighted_mean(values: NDArray[Any], counts: Floats) -> Floats:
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
    return table.mean().to_dict(), {name: float(spread(table[name].to_numpy())) for name in table}
