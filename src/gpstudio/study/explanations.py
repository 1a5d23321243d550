"""Every explanation of a fitted model, each within a budget of predictions."""

from dataclasses import replace
from itertools import compress
from math import isqrt

import numpy as np

from gpstudio.errors import GPStudioError
from gpstudio.gp.summary import ModelSummary
from gpstudio.locales import Message, message
from gpstudio.study import attribution, partition
from gpstudio.study.effects import CURVE_POINTS, SURFACE_POINTS, effect, interactions, surface
from gpstudio.study.prediction_sampler import PredictionSampler, prediction_sampler
from gpstudio.study.result import (
    Dataset,
    DetailedExplanations,
    Effect,
    Explanations,
    Integers,
    Model,
    Permutation,
    Shap,
    Sobol,
    Split,
    StudyResult,
)
from gpstudio.study.task import Task
from gpstudio.tables.names import find_column, matching, some

MOST_EFFECTS = 9
_NEGLIGIBLE = 0.05  # of the largest mean |SHAP value|
_INTERACTING = 6  # inputs whose pairs are measured
_MORE_ON_REQUEST = 4  # times the budget of a default explanation


def explain(task: Task, model: Model, split: Split) -> Explanations:
    every_class = tuple(range(len(task.classes))) if task.positive is None else (task.positive,)
    sampler = prediction_sampler(task, model, every_class)
    train = task.X.take(split.train)
    permutation = attribution.permutation(sampler, split.test)
    background = _shap_background(sampler, split)
    count = attribution.affordable_shap_rows(sampler, background, 100)
    shap = attribution.shap(sampler, _sample(task, split.test, count), background)
    ranked = [name for name in acting_inputs(shap, model.summary_) if train[name].nunique() > 1]
    ranked = ranked[:MOST_EFFECTS]
    # A band needs variances, which cost several means each.
    cost = 4 * CURVE_POINTS * max(len(ranked), 1) + SURFACE_POINTS**2
    averaged = sampler.spread_over_target(split.train, sampler.affordable(cost, 10, 24))
    sobol = None if task.classes else attribution.sobol(sampler, split.train, permutation.columns)
    one_class = _of_one_output(sampler, split, None)
    return Explanations(
        permutation,
        tuple(effect(sampler, train, column, averaged, len(ranked)) for column in ranked),
        surface(one_class, train, (ranked[0], ranked[1]), averaged) if len(ranked) > 1 else None,
        shap,
        sobol,
        method_notes(permutation, len(averaged), shap, sobol),
    )


def acting_inputs(shap: Shap, summary: ModelSummary) -> list[str]:
    """The inputs that move the prediction, the strongest first."""
    idle = {c for n in summary.notes if n.key == "model.idle-columns" for c in n.values["columns"]}
    acts = shap.importance > _NEGLIGIBLE * shap.importance.max()
    return [name for name in compress(shap.columns, acts) if name not in idle]


def acting_effects(found: Explanations, summary: ModelSummary) -> list[Effect]:
    """An early folder holds curves of inputs without effect too."""
    acting = acting_inputs(found.shap, summary)
    return [each for each in found.effects if each.column in acting]


def explain_in_detail(task: Task, result: StudyResult) -> DetailedExplanations:
    """What `explain`, `explain_class`, `explain_rows` and `pairs` ask for."""
    assert result.explanations is not None
    options, split = task.options, result.split
    label, rows, pairs = requested(task, result.data, split)
    sampler = _of_one_output(prediction_sampler(task, result.model, ()), split, label)
    background = _shap_background(sampler, split)
    sampler = replace(sampler, budget=_MORE_ON_REQUEST * sampler.budget)
    dependence = strengths = None
    if options.explain or label is not None:
        count = attribution.affordable_shap_rows(sampler, background, 300)
        every_row = np.union1d(split.train, split.test)
        dependence = attribution.shap(sampler, _sample(task, every_row, count), background)
        rows = rows if len(rows) else _extreme_rows(sampler, split.test)
        if len(acting := acting_inputs(dependence, result.summary)[:_INTERACTING]) > 1:
            count = isqrt(sampler.affordable(len(acting) * (len(acting) + 1) // 2, 400, 6400))
            strengths = interactions(
                sampler, acting, sampler.spread_over_target(split.train, count)
            )
            drawn = result.explanations.surface
            if not pairs and (label or not drawn or {*drawn.columns} != {*strengths.pairs[0]}):
                pairs = [strengths.pairs[0]]
    train = task.X.take(split.train)
    return DetailedExplanations(
        dependence,
        attribution.shap(sampler, rows, background) if len(rows) else None,
        strengths,
        tuple(surface(sampler, train, pair, background) for pair in pairs),
    )


def requested(
    task: Task, data: Dataset, split: Split
) -> tuple[str | None, Integers, list[tuple[str, str]]]:
    """The class, rows and pairs of inputs that the options name. It needs no model."""
    options, label = task.options, None
    if options.explain_class is not None:
        if not data.classes:
            raise GPStudioError("explanations.needs-classes", option="--explain-class")
        if not (found := matching(data.classes, options.explain_class)):
            values = {"label": options.explain_class, "classes": some(data.classes)}
            raise GPStudioError("study.target.no-such-class", **values)
        label = found[0]
    # Where a test file and the main file share a row's number, the test row is meant.
    places = {int(data.source_rows[row]): row for row in (*split.train, *split.test)}
    for row in (row for row in options.explain_rows if row not in places):
        raise GPStudioError("explanations.no-such-row", row=row)
    names = [find_column(data.features, name) for name in options.pairs]
    pairs = list(zip(names[::2], names[1::2], strict=False))
    if len(names) % 2 or any(first == second for first, second in pairs):
        raise GPStudioError("explanations.not-pairs", names=names)
    for name in (name for name in names if task.X[name].take(split.train).nunique() < 2):
        raise GPStudioError("explanations.constant", column=name)
    rows = np.array([places[row] for row in dict.fromkeys(options.explain_rows)], dtype=np.intp)
    return label, rows, pairs


def _of_one_output(
    sampler: PredictionSampler, split: Split, label: str | None
) -> PredictionSampler:
    task = sampler.task
    usual = task.explained_class(split.train)
    place = usual if label is None else [*map(str, task.classes)].index(label)
    return replace(sampler, explained=() if place is None else (place,))


def _shap_background(sampler: PredictionSampler, split: Split) -> Integers:
    count = sampler.affordable(100 * len(sampler.columns), 8, 32)
    return sampler.spread_over_target(split.train, count)


def _sample(task: Task, rows: Integers, count: int) -> Integers:
    return rows[partition.sample(task.strata[rows], count, task.random("shap"))]


def _extreme_rows(sampler: PredictionSampler, rows: Integers) -> Integers:
    """The rows with the highest and the lowest prediction."""
    outputs = sampler.output(sampler.points(sampler.whole(rows)))[:, 0]
    return np.array(list(dict.fromkeys(rows[[outputs.argmax(), outputs.argmin()]])))


def method_notes(
    permutation: Permutation, averaged: int, shap: Shap, sobol: Sobol | None
) -> tuple[Message, ...]:
    extent = "sample" if permutation.sampling.sampled else "all"
    notes = [
        message(
            "study.explained.permutation",
            metric=message(f"study.loss.{permutation.metric}"),
            rows=message(f"study.rows.test-{extent}", **vars(permutation.sampling)),
            repeats=permutation.repeats,
        ),
        message("study.explained.effects", rows=averaged),
        message(
            f"study.explained.shap-{'exact' if shap.exact else 'sampled'}",
            rows=len(shap.rows),
            background=shap.background_rows,
        ),
    ]
    if sobol is not None:
        notes.append(message("study.explained.sobol", samples=sobol.samples))
    return tuple(notes)
