"""Decision thresholds, decision curves and DeLong's test, for two classes."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata
from sklearn.metrics import roc_curve

from gpstudio.study.diagnostics import Z_AT_LEVEL, proportion
from gpstudio.study.result import (
    GP,
    AucTest,
    Decisions,
    Estimate,
    Flags,
    Floats,
    Integers,
    OperatingPoint,
    Predictions,
)
from gpstudio.study.task import Task

Rule = Literal["youden", "sensitivity", "given", "study", "default"]

USUAL_THRESHOLD = 0.5
_CURVE_THRESHOLDS = np.arange(1, 100) / 100


def choose_threshold(task: Task, out_of_fold: Predictions) -> tuple[float, Rule]:
    """From the out-of-fold predictions of the training rows, so that the test rows have no say."""
    if task.options.threshold is not None:
        return task.options.threshold, "given"
    actual, probability = out_of_fold.truth == task.positive, out_of_fold.points[:, task.positive]
    if actual.all() or not actual.any():
        return USUAL_THRESHOLD, "default"
    false_rate, true_rate, cuts = roc_curve(actual, probability, drop_intermediate=False)
    wanted = task.options.min_sensitivity
    merit = true_rate - false_rate if wanted is None else true_rate >= wanted
    place = 1 + int(np.argmax(merit[1:]))  # the first cut, at infinity, calls nothing positive
    # Any value down to the next probability decides alike; midway is the safest for new rows.
    threshold = float((cuts[place] + np.append(cuts, 0.0)[place + 1]) / 2)
    return threshold, "youden" if wanted is None else "sensitivity"


def decisions(
    task: Task,
    chosen: tuple[float, Rule],
    test: Predictions,
    out_of_fold: Predictions | None,
    others: Mapping[str, Floats],
) -> Decisions:
    """`others` holds the baselines' probabilities for the test rows."""
    threshold, rule = chosen
    actual = test.truth == task.positive
    models = {name: p[:, task.positive] for name, p in {GP: test.points, **others}.items()}
    points = [] if out_of_fold is None else [_operating_point(task, "cv", out_of_fold, threshold)]
    for each in dict.fromkeys([threshold, USUAL_THRESHOLD]):
        points.append(_operating_point(task, "test", test, each))
    return Decisions(
        threshold,
        rule,
        tuple(points),
        _CURVE_THRESHOLDS,
        {name: net_benefit(actual, p, _CURVE_THRESHOLDS) for name, p in models.items()},
        net_benefit(actual, np.ones(len(actual)), _CURVE_THRESHOLDS),
        delong(actual, models, task.groups[test.rows]),
    )


def _operating_point(
    task: Task, part: Literal["cv", "test"], predictions: Predictions, threshold: float
) -> OperatingPoint:
    actual = predictions.truth == task.positive
    called = predictions.points[:, task.positive] >= threshold
    cells = {
        "tp": actual & called,
        "fn": actual & ~called,
        "fp": ~actual & called,
        "tn": ~actual & ~called,
    }
    among = {"sensitivity": actual, "specificity": ~actual, "ppv": called, "npv": ~called}
    right, groups = actual == called, task.groups[predictions.rows]
    rates = {
        name: proportion(right[rows], groups[rows])
        for name, rows in {**among, "accuracy": np.ones_like(actual)}.items()
        if rows.any()
    }
    return OperatingPoint(part, threshold, {k: int(v.sum()) for k, v in cells.items()}, rates)


def net_benefit(actual: Flags, probability: Floats, thresholds: Floats) -> Floats:
    """True positives per row, less false ones weighted by the odds (Vickers & Elkin, 2006)."""
    called = probability >= thresholds[:, None]
    true, false = (called & actual).mean(axis=1), (called & ~actual).mean(axis=1)
    return np.asarray(true - false * thresholds / (1 - thresholds))


def delong(actual: Flags, models: Mapping[str, Floats], groups: Integers) -> tuple[AucTest, ...]:
    """Each model's AUC, and its difference from the first model's (DeLong et al., 1988).

    Rows of one group add their components before these are squared, which for single rows is
    DeLong's own variance.
    """
    codes = np.unique(groups, return_inverse=True)[1]
    sides = [(side, len(np.unique(codes[side]))) for side in (actual, ~actual)]
    if min(count for _, count in sides) < 2:
        return ()

    def estimate(placements: Floats) -> tuple[float, float]:
        value, influence = placements[actual].mean(), np.zeros(len(actual))
        for side, count in sides:
            influence[side] = (placements[side] - value) / side.sum() * (count / (count - 1)) ** 0.5
        return float(value), float(np.linalg.norm(np.bincount(codes, influence)))

    tests: list[AucTest] = []
    placed = {name: _placements(actual, probability) for name, probability in models.items()}
    for name, placements in placed.items():
        auc, error = estimate(placements)
        bounds = np.clip([auc - Z_AT_LEVEL * error, auc + Z_AT_LEVEL * error], 0, 1).tolist()
        gap, error = estimate(next(iter(placed.values())) - placements)
        difference = Estimate(gap, gap - Z_AT_LEVEL * error, gap + Z_AT_LEVEL * error)
        p_value = float(2 * ndtr(-abs(gap) / error)) if error > 1e-12 else None
        tests.append(AucTest(name, Estimate(auc, *bounds), difference if tests else None, p_value))
    return tuple(tests)


def _placements(actual: Flags, probability: Floats) -> Floats:
    """For each row, the share of the other class that it is ranked rightly against."""
    placements = np.asarray(rankdata(probability), dtype=float)
    for side in (actual, ~actual):
        placements[side] = (placements[side] - rankdata(probability[side])) / (~side).sum()
    return np.where(actual, placements, 1 - placements)
