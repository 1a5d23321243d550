"""On a grid, the test of predictions between the levels.

A row held out at random shares each of its levels with training rows, so it never shows how the
model interpolates. These folds leave out whole levels instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gpstudio.study.diagnostics import coverage
from gpstudio.study.evaluation import evaluate
from gpstudio.study.parallel import Job
from gpstudio.study.partition import Parts
from gpstudio.study.regression import RegressionTask
from gpstudio.study.result import (
    ClassDiagnostics,
    Integers,
    Interpolation,
    Predictions,
    RegressionDiagnostics,
    RegressionPredictions,
    pool,
)
from gpstudio.study.task import Task

_STRIDE = 3  # each fold leaves out every third level, so that no gap spans two


@dataclass(frozen=True)
class LevelFolds:
    columns: tuple[str, ...]
    jobs: tuple[Job, ...]
    groups: Integers  # for the held-out rows of every job in turn; equal within one level


def plan_level_folds(train: Task, levels: dict[str, Integers]) -> LevelFolds:
    """`levels` covers the whole table. The outermost levels stay in, as they are no gap."""
    jobs, groups = [], [np.zeros(0, np.intp)]
    for number, every in enumerate(levels.values() if isinstance(train, RegressionTask) else ()):
        own = every[train.rows]
        inner = (own > own.min()) & (own < own.max())
        for remainder in range(_STRIDE):
            held = inner & (own % _STRIDE == remainder)
            parts = np.flatnonzero(~held), np.flatnonzero(held)
            if held.any() and train.can_train(parts[0]):
                jobs.append(partial(_fit_and_predict, train, parts))
                groups.append(own[held] * len(levels) + number)
    return LevelFolds(tuple(levels), tuple(jobs), np.concatenate(groups))


def _fit_and_predict(task: Task, parts: Parts) -> Predictions:
    return task.take(parts[1]).predict(task.take(parts[0]).fit())


def with_interpolation(
    diagnostics: RegressionDiagnostics | ClassDiagnostics,
    task: Task,
    folds: LevelFolds,
    parts: Sequence[RegressionPredictions],
) -> RegressionDiagnostics | ClassDiagnostics:
    """The left-out levels give the verdict on the intervals, unless those fail already."""
    if not (parts and isinstance(diagnostics, RegressionDiagnostics)):
        return diagnostics
    pooled = pool(parts)
    between = coverage(pooled, folds.groups)
    return replace(
        diagnostics,
        coverage=diagnostics.coverage if diagnostics.coverage.verdict == "narrow" else between,
        interpolation=Interpolation(folds.columns, evaluate(task, pooled).metrics, between),
    )
