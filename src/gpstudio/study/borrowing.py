"""What the held-out rows and the raw values say about a study's related data."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpstudio.study.description import correlations
from gpstudio.study.evaluation import evaluate
from gpstudio.study.regression import RegressionTask
from gpstudio.study.related import RelatedRows
from gpstudio.study.result import (
    Borrowing,
    GivenMeasured,
    Integers,
    Overlap,
    Pairing,
    Sampling,
    StudyResult,
)

_FEWEST_PAIRS = 5


def assess_borrowing(task: RegressionTask, related: RelatedRows, result: StudyResult) -> Borrowing:
    split, on_test, on_folds = result.split, None, None
    if related.cheap.any():
        on_test = _pairing(related, [(split.train, split.test)])
        on_folds = _pairing(related, list(_folds(task, result)))
    overlaps = tuple(_overlaps(task.take(split.train), related))
    in_folds = related.can_move(result.summary.joint)
    apart = Sampling(min(len(related.apart), task.options.cv_max_rows), len(related.apart))
    return Borrowing(
        overlaps, in_folds, apart, on_test, on_folds, _given_measured(task, related, result)
    )


def _overlaps(train: RegressionTask, related: RelatedRows) -> Iterator[Overlap]:
    seen = related.admitted(train.rows)
    y = train.y if train.censored is None else np.where(train.censored == 0, train.y, np.nan)
    for quantity, values in zip(related.quantities, related.values.T, strict=True):
        beside = values[train.rows]
        if quantity.level is not None:
            means = pd.Series(values[seen]).groupby(related.design_points[seen]).mean()
            beside = means.reindex(related.design_points[train.rows]).to_numpy()
        both = pd.DataFrame({"target": y, "other": beside}).dropna()
        names, r = correlations(both)
        enough = len(names) == 2 and len(both) >= _FEWEST_PAIRS
        yield Overlap(quantity, len(both), float(r[0, 1]) if enough else None)


def _folds(task: RegressionTask, result: StudyResult) -> Iterator[tuple[Integers, Integers]]:
    """The training and held-out rows of the first round of cross-validation."""
    rows, numbers = result.cv.pooled.predictions.rows, result.cv.fold_numbers
    first = np.unique(rows, return_index=True)[1]
    for number in np.unique(numbers[first]):
        held = rows[numbers == number]
        train = np.setdiff1d(result.split.train, held)
        if task.options.time:
            train = train[task.groups[train] < task.groups[held].min()]
        yield train, held


def _pairing(related: RelatedRows, parts: list[tuple[Integers, Integers]]) -> Pairing:
    paired = np.concatenate([related.paired(train, held) for train, held in parts])
    return Pairing(int(paired.sum()), len(paired))


def _given_measured(
    task: RegressionTask, related: RelatedRows, result: StudyResult
) -> GivenMeasured | None:
    joint, test = result.summary.joint, result.split.test
    rows = test[related.measured(test).notna().any(axis=1).to_numpy()]
    if joint is None or not joint.uses_measured or not len(rows):
        return None
    held = task.take(rows)
    without = held.point_metrics(held.point_predictions(result.model, held.X))
    given = evaluate(task, held.predict(result.model, related.measured(rows))).metrics
    return GivenMeasured(len(rows), without["rmse"], given["rmse"], given["coverage"])
