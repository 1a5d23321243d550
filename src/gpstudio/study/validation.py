"""Cross-validation and the learning curve. Every fold repeats preprocessing and model choice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from operator import attrgetter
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
    Floats,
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
_SCORED_ROWS = 640  # for a training score; predicting them all could take longer than the fit
_CURVE_GROUPS = 20  # with fewer, whole groups are too coarse a step for the curve


@dataclass(frozen=True)
class Folds:
    """Folds of the training rows, or of a sample of them."""

    task: Task
    parts: tuple[Parts, ...]
    repeats: tuple[int, ...]  # which repeat each fold belongs to, from 1
    sampling: Sampling


@dataclass(frozen=True)
class CurveScore:
    """One fold at one training size, by the learning curve's metric."""

    point: int  # the size's place on the curve
    train_rows: int
    train: float
    held_out: float


@dataclass(frozen=True)
class CurveFit:
    """What one fit adds to the learning curve."""

    scores: tuple[CurveScore, ...]


@dataclass(frozen=True)
class FoldFit(CurveFit):
    """One model, fitted on a fold's training rows, with its predictions of the rest."""

    predictions: Predictions
    train_rows: int


@dataclass(frozen=True)
class ValidationPlan:
    """The fits that cross-validation and the learning curve need, each listed once."""

    folds: Folds
    curve_folds: int
    curve_description: Message
    curve_sampling: Sampling
    jobs: tuple[Job, ...]  # a FoldFit for each fold, then the CurveFits that remain


def plan_validation(train: Task) -> ValidationPlan:
    options = train.options
    train = replace(train, search_rows=options.cv_search_rows)
    folds = _cv_folds(*_capped(train, options.cv_max_rows))
    curve, sampling = _capped(train, options.curve_max_rows)
    points = _curve_points(curve)
    last = len(points) - 1
    # A size above the search's sample would repeat its fold's search, so that model serves it.
    kept = [k for k in range(last) if all(_is_large(curve, rows) for rows, _ in points[k])]
    served = [{k: points[k][fold][0] for k in (*kept, last)} for fold in range(len(points[last]))]
    # With the same rows and folds, the curve's last point is the cross-validation itself.
    shared = sampling == folds.sampling and not options.leave_one_out
    jobs: list[Job] = [
        partial(_fit_fold, folds.task, parts, served[fold] if shared and repeat == 1 else {})
        for fold, (parts, repeat) in enumerate(zip(folds.parts, folds.repeats, strict=True))
    ]
    if not shared:
        jobs += [
            partial(_fit_fold, curve, *each) for each in zip(points[last], served, strict=True)
        ]
    for k in (k for k in reversed(range(last)) if k not in kept):
        jobs += [partial(_fit_small_fold, curve, parts, k) for parts in points[k]]
    said = message("study.cv.curve", folds=len(served), rows=_rows_used(sampling))
    if kept:
        said = message("study.cv.kept-models", curve=said, rows=train.search_rows)
    elif any(_is_large(curve, rows) for rows, _ in points[last]) and not shared:
        said = message("study.cv.sampled-search", cv=said, rows=train.search_rows)
    if any(len(rows) > _SCORED_ROWS for rows, _ in points[last]):
        said = message("study.cv.sampled-scores", curve=said, rows=_SCORED_ROWS)
    return ValidationPlan(folds, len(served), said, sampling, tuple(jobs))


def _is_large(task: Task, rows: Integers) -> bool:
    """Whether a model of these rows is chosen on a sample of them."""
    return task.options.kernel == "auto" and len(set(task.design_points[rows])) > task.search_rows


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
    for share in np.geomspace(_SMALLEST_SHARE, 1.0, task.options.curve_points):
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


def _fit_fold(task: Task, parts: Parts, served: Mapping[int, Integers]) -> FoldFit:
    """`served` holds the training rows of each point of the curve that this model scores."""
    train, held = (task.take(rows) for rows in parts)
    model = train.fit()
    predictions, scores = held.predict(model), []
    for point, rows in served.items():
        fewer, points = model, predictions.points
        # A model holds equal inputs together, so their rows come or go together.
        inside = np.flatnonzero(np.isin(train.design_points, task.design_points[rows]))
        if len(inside) < len(train):
            fewer = model._on_fewer_rows(inside)
            points = held.point_predictions(fewer, held.X)
        scores.append(_score(point, fewer, train.take(inside), held, points))
    return FoldFit(tuple(scores), predictions, len(train))


def _fit_small_fold(task: Task, parts: Parts, point: int) -> CurveFit:
    """A handful of rows may be refused, say by the variance threshold. The curve starts later."""
    train, held = (task.take(rows) for rows in parts)
    try:
        model = train.fit()
        return CurveFit((_score(point, model, train, held, held.predict(model).points),))
    except GPStudioError:
        return CurveFit(())


def _score(point: int, model: Model, train: Task, held: Task, points: Floats) -> CurveScore:
    scored = train.take(partition.sample(train.strata, _SCORED_ROWS, train.random("sample")))
    on_train = scored.point_metrics(scored.point_predictions(model, scored.X))
    metric = train.curve_metric
    return CurveScore(point, len(train), on_train[metric], held.point_metrics(points)[metric])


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
        description = message("study.cv.repeated", cv=description, repeats=options.cv_repeats)
    if any(_is_large(folds.task, rows) for rows, _ in folds.parts):
        return message("study.cv.sampled-search", cv=description, rows=folds.task.search_rows)
    return description


def _rows_used(sampling: Sampling) -> Message:
    key = "study.rows.sample" if sampling.sampled else "study.rows.all"
    return message(key, used=sampling.used, available=sampling.available)


def learning_curve(task: Task, plan: ValidationPlan, fits: Sequence[CurveFit]) -> LearningCurve:
    scores = sorted((score for fit in fits for score in fit.scores), key=attrgetter("point"))
    points = [list(point) for _, point in groupby(scores, attrgetter("point"))]
    points = [point for point in points if len(point) == plan.curve_folds]
    train = np.array([[score.train for score in point] for point in points])
    held = np.array([[score.held_out for score in point] for point in points])
    return LearningCurve(
        task.curve_metric,
        np.array([_mean_size([score.train_rows for score in point]) for point in points]),
        train.mean(axis=1),
        spread(train, axis=1),
        held.mean(axis=1),
        spread(held, axis=1),
        plan.curve_sampling,
        plan.curve_description,
    )
