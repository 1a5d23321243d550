"""Every explanation of a fitted model, each within a budget of predictions."""

import numpy as np

from gpstudio.locales import Message, message
from gpstudio.study import attribution
from gpstudio.study.effects import CURVE_POINTS, SURFACE_POINTS, effect, surface
from gpstudio.study.prediction_sampler import PredictionSampler
from gpstudio.study.result import Explanations, Integers, Model, Permutation, Shap, Sobol, Split
from gpstudio.study.task import Task

MOST_EFFECTS = 12
_MOST_PREDICTIONS, _FEWEST_PREDICTIONS = 50_000, 5000
_KERNEL_VALUES = 25_000_000  # predicted rows × training rows, within those limits


def explain(task: Task, model: Model, split: Split) -> Explanations:
    sampler = PredictionSampler(
        model, task, task.explained_class(split.train), _budget(task, model)
    )
    train = task.X.take(split.train)
    permutation = attribution.permutation(sampler, split.test)
    width = len(sampler.columns)
    background = _background(sampler, split, sampler.affordable(100 * width, 8, 32))
    shap = attribution.shap(sampler, split.test, background)
    ranked = [name for name in permutation.columns if train[name].nunique() > 1][:MOST_EFFECTS]
    # A band needs variances, which cost several means each.
    cost = 4 * CURVE_POINTS * max(len(ranked), 1) + SURFACE_POINTS**2
    averaged = _background(sampler, split, sampler.affordable(cost, 10, 30))
    sobol = None
    if sampler.explained is None:
        sobol = attribution.sobol(sampler, split.train, permutation.columns)
    label = None if sampler.explained is None else str(task.classes[sampler.explained])
    return Explanations(
        label,
        permutation,
        tuple(effect(sampler, train, column, averaged) for column in ranked),
        surface(sampler, train, (ranked[0], ranked[1]), averaged) if len(ranked) > 1 else None,
        shap,
        sobol,
        _notes(permutation, len(averaged), shap, sobol, label),
    )


def _budget(task: Task, model: Model) -> int:
    """Rows to predict for one explanation. It ignores the clock, so that a study repeats."""
    functions = len(task.classes) if len(task.classes) > 2 else 1
    affordable: int = _KERNEL_VALUES // (model.summary_.rows * functions)
    return min(max(affordable, _FEWEST_PREDICTIONS), _MOST_PREDICTIONS)


def _background(sampler: PredictionSampler, split: Split, count: int) -> Integers:
    """Training rows at even steps through the target's order: steadier than a random few."""
    random = sampler.task.random("background")
    rows = random.permutation(split.train)
    rows = rows[np.argsort(sampler.task.y[rows], kind="stable")]
    count = min(count, len(rows))
    return rows[((np.arange(count) + 0.5) * len(rows) / count).astype(np.intp)]


def _notes(
    permutation: Permutation, averaged: int, shap: Shap, sobol: Sobol | None, label: str | None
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
    if label is not None:
        notes.append(message("study.explained.label", label=label))
    return tuple(notes)
