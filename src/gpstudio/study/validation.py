"""Cross-validation and the learning curve. Every fold repeats preprocessing and model choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.study import partition, splits
from gpstudio.study.evaluation import evaluate
from gpstudio.study.metrics import across_folds, spread
from gpstudio.study.parallel import Job
from gpstudio.study.partition import Parts
from gpstudio.study.result import (
    CrossValidation,
    Fold,
    Integers,
    LearningCurve,
    Metrics,
    Model,
    Predictions,
    Sampling,
    pool,
)
from gpstudio.study.task import Task

_SMALLEST_SHARE = 0.1  # of a fold's training rows, at the start of the learning curve
_CURVE_GROUPS = 20  # with fewer, whole groups are too coarse a step for the curve


@dataclass(frozen=True)
class Folds:
    """Folds of the training rows, or of a sample of them."""

    task: Task
    parts: tuple[Parts, ...]
    repeats: tuple[int, ...]  # which repeat each fold belongs to, from 1
    sampling: Sampling


@dataclass(frozen=True)
class FoldFit:
    """One model, fitted on a fold's training rows, with its predictions of the rest."""

    predictions: Predictions
    train_rows: int
    train_score: float | None  # by the learning curve's metric, for a fit that lies on it


@dataclass(frozen=True)
class ValidationPlan:
    """The fits that cross-validation and the learning curve need, each listed once."""

    folds: Folds
    curve_sampling: Sampling
    jobs: tuple[Job, ...]  # one for each fold, then the rest of the curve's
    curve_jobs: tuple[tuple[int, ...], ...]  # (points, folds) positions in `jobs`


def plan_validation(train: Task) -> ValidationPlan:
    options = train.options
    folds = _cv_folds(*_capped(train, options.cv_max_rows))
    curve, sampling = _capped(train, options.curve_max_rows)
    # With the same rows and folds, the curve's last point is the cross-validation itself.
    shared = sampling == folds.sampling and not options.leave_one_out
    jobs: list[Job] = [
        partial(_fit_fold, folds.task, parts, on_curve=shared and repeat == 1)
        for parts, repeat in zip(folds.parts, folds.repeats, strict=True)
    ]
    *points, last = _curve_points(curve)
    curve_jobs = [tuple(range(len(last)))] if shared else []
    # The longest fits go first, so that the workers finish together.
    for point in reversed(points if shared else [*points, last]):
        curve_jobs.insert(0, tuple(range(len(jobs), len(jobs) + len(point))))
        fit_fold = partial(_fit_fold, on_curve=True) if point is last else _fit_small_fold
        jobs += [partial(fit_fold, curve, parts) for parts in point]
    return ValidationPlan(folds, sampling, tuple(jobs), tuple(curve_jobs))


def _capped(train: Task, cap: int) -> tuple[Task, Sampling]:
    rows = partition.sample(train.strata, cap, train.random("sample"))
    return train.take(rows), Sampling(len(rows), len(train))


def _cv_folds(task: Task, sampling: Sampling) -> Folds:
    if task.options.leave_one_out:
        rounds = [splits.leave_one_out_folds(task)]
    else:
        rounds = [splits.k_folds(task, r + 1) for r in range(task.options.cv_repeats)]
    parts = tuple(fold for folds in rounds for fold in folds)
    repeats = tuple(r + 1 for r, folds in enumerate(rounds) for _ in folds)
    return Folds(task, parts, repeats, sampling)


def _curve_points(task: Task) -> list[list[Parts]]:
    """At each size, every fold with a part of its training rows. The parts are nested."""
    folds = splits.k_folds(task)
    fewest = max(splits.MIN_TRAIN_ROWS, 2 * len(task.classes))
    points = {}
    for share in np.linspace(_SMALLEST_SHARE, 1.0, task.options.curve_points):
        point = []
        for number, (train, held) in enumerate(folds):
            count = max(round(share * len(train)), fewest)
            chosen = _sample(task.take(train), count, task.random(f"curve {number}"))
            point.append((train[chosen], held))
        points[_mean_size([len(train) for train, _ in point])] = point
    return list(points.values())


def _sample(task: Task, count: int, random: np.random.Generator) -> Integers:
    """About `count` rows in whole groups, so that the curve shows what new samples would add."""
    _, first, groups = np.unique(task.groups, return_index=True, return_inverse=True)
    wanted = max(round(count * len(first) / len(task)), splits.MIN_TRAIN_ROWS)
    if _CURVE_GROUPS <= len(first) < len(task) and not task.options.time:
        rows = np.flatnonzero(np.isin(groups, partition.sample(task.strata[first], wanted, random)))
        if task.can_train(rows):
            return rows
    return partition.sample(task.strata, count, random)


def _mean_size(sizes: Sequence[int]) -> int:
    return round(sum(sizes) / len(sizes))


def _fit_fold(task: Task, parts: Parts, *, on_curve: bool) -> FoldFit:
    train, held = (task.take(rows) for rows in parts)
    model = train.fit()
    return FoldFit(
        held.predict(model), len(train), _train_score(model, train) if on_curve else None
    )


def _fit_small_fold(task: Task, parts: Parts) -> FoldFit | None:
    """A handful of rows may be refused, say by the variance threshold. The curve starts later."""
    try:
        return _fit_fold(task, parts, on_curve=True)
    except GPStudioError:
        return None


def _train_score(model: Model, train: Task) -> float:
    return train.point_metrics(train.point_predictions(model, train.X))[train.curve_metric]


def cross_validation(
    task: Task, plan: ValidationPlan, fold_fits: Sequence[FoldFit]
) -> CrossValidation:
    options, repeats = task.options, plan.folds.repeats
    fold_fits = fold_fits[: len(repeats)]
    parts = [fit.predictions for fit in fold_fits]
    numbers = np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])
    rows = np.concatenate([part.rows for part in parts])
    order = np.lexsort((rows, np.array(repeats)[numbers]))
    pooled = evaluate(task, pool(parts, order), bootstrap=True)
    folds: tuple[Fold, ...] = ()
    mean, std = Metrics(), Metrics()
    if not options.leave_one_out:
        folds = tuple(
            Fold(index + 1, repeat, fit.train_rows, evaluate(task, fit.predictions))
            for index, (fit, repeat) in enumerate(zip(fold_fits, repeats, strict=True))
        )
        mean, std = across_folds([fold.evaluation.metrics for fold in folds])
    return CrossValidation(
        _scheme(task),
        folds,
        options.cv_repeats,
        pooled.metrics | mean,
        std,
        pooled,
        numbers[order] + 1,
        plan.folds.sampling,
        _describe(task, plan.folds),
    )


def _scheme(task: Task) -> Literal["k-fold", "group", "time", "leave-one-out"]:
    options = task.options
    if options.leave_one_out:
        return "leave-one-out"
    return "time" if options.time else "group" if options.group else "k-fold"


def _describe(task: Task, folds: Folds) -> Message:
    options, scheme = task.options, _scheme(task)
    key = "leave-group-out" if options.leave_one_out and options.group else scheme
    description = message(
        f"study.cv.{key}",
        folds=folds.repeats.count(1),
        rows=_rows_used(folds.sampling),
        column=options.time or options.group,
    )
    if options.cv_repeats > 1:
        return message("study.cv.repeated", cv=description, repeats=options.cv_repeats)
    return description


def _rows_used(sampling: Sampling) -> Message:
    key = "study.rows.sample" if sampling.sampled else "study.rows.all"
    return message(key, used=sampling.used, available=sampling.available)


def learning_curve(task: Task, plan: ValidationPlan, fold_fits: Sequence[FoldFit]) -> LearningCurve:
    metric = task.curve_metric
    points = [[fold_fits[job] for job in point] for point in plan.curve_jobs]
    points = [point for point in points if all(point)]
    train = np.array([[fit.train_score for fit in point] for point in points])
    held = np.array(
        [[evaluate(task, t.predictions).metrics[metric] for t in point] for point in points]
    )
    return LearningCurve(
        metric,
        np.array([_mean_size([fit.train_rows for fit in point]) for point in points]),
        train.mean(axis=1),
        spread(train, axis=1),
        held.mean(axis=1),
        spread(held, axis=1),
        plan.curve_sampling,
        message("study.cv.curve", folds=train.shape[1], rows=_rows_used(plan.curve_sampling)),
    )
