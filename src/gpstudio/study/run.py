"""Planning and running a whole study."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from gpstudio.engine.threads import one_blas_thread
from gpstudio.locales import Message, message
from gpstudio.progress import Reporter
from gpstudio.study.baselines import Lineup, choose_lineup
from gpstudio.study.comparison import baseline_jobs, compare
from gpstudio.study.dataset import PreparedData
from gpstudio.study.description import describe
from gpstudio.study.evaluation import evaluate
from gpstudio.study.explanations import explain
from gpstudio.study.extras import check_extras, with_extras
from gpstudio.study.findings import CheckContext, find
from gpstudio.study.interpolation import LevelFolds, plan_level_folds, with_interpolation
from gpstudio.study.parallel import Job, workers
from gpstudio.study.regression import RegressionTask
from gpstudio.study.repeats import repeat_jobs, repeated_splits
from gpstudio.study.result import (
    Explanations,
    Floats,
    Metrics,
    Model,
    Predictions,
    RegressionPredictions,
    Source,
    Split,
    StudyResult,
    pool,
)
from gpstudio.study.splits import split_rows
from gpstudio.study.task import Task
from gpstudio.study.validation import (
    FoldFit,
    ValidationPlan,
    cross_validation,
    learning_curve,
    plan_validation,
)
from gpstudio.tables.names import some

_LISTED_INPUTS = 60


@dataclass(frozen=True)
class StudyPlan:
    """What is decided before the first fit. Making it raises every error that needs no fit."""

    prepared: PreparedData
    split: Split
    validation: ValidationPlan
    level_folds: LevelFolds
    notes: tuple[Message, ...]
    lineup: Lineup
    repeats: list[Job]


@dataclass(frozen=True)
class _Fits:
    model: Model
    final_model: Model | None
    train: Predictions
    test: Predictions
    explanations: Explanations | None
    fold_fits: list[FoldFit]
    between_levels: list[RegressionPredictions]
    baseline_points: list[dict[str, Floats]]
    repeats: list[dict[str, Metrics]]


def plan_study(prepared: PreparedData, estimators: Mapping[str, Any] | None = None) -> StudyPlan:
    """`estimators` are the user's own models to compare with, by name."""
    task = prepared.task
    split = split_rows(task, prepared.given_test, prepared.grouping.related)
    notes = task.check_split(split)
    validation = plan_validation(task.take(split.train))
    level_folds = plan_level_folds(validation.folds.task, prepared.grouping.levels)
    check_extras(task, prepared.data, split)
    lineup = choose_lineup(task.options.compare, estimators or {})
    repeats = repeat_jobs(task, prepared.grouping.related, lineup)
    notes = prepared.notes + notes
    return StudyPlan(prepared, split, validation, level_folds, notes, lineup, repeats)


def run_plan(
    plan: StudyPlan, source: Source, test_source: Source | None, report: Reporter
) -> StudyResult:
    report.remark(*opening_remarks(plan))
    fitted = _fit_everything(plan, report)
    with report.step("assess"), one_blas_thread():  # or a sum's last digits follow the cores
        return with_extras(plan.prepared.task, _assess(plan, fitted, source, test_source))


def opening_remarks(plan: StudyPlan) -> list[Message]:
    data = plan.prepared.data
    inputs = message(
        "study.note.inputs",
        target=data.target,
        count=len(data.features),
        columns=some(data.features, _LISTED_INPUTS),
    )
    reasons = [*plan.prepared.columns.warnings, *(why for _, why in data.left_out)]
    return [inputs, *reasons, *plan.notes, plan.split.description]


def _settle_borrowing(plan: StudyPlan, report: Reporter) -> tuple[StudyPlan, Task, Model | None]:
    """Fit first where the model may borrow. If it does not, the folds are spared their joint fits.

    Returns the plan, the task that is validated, and the model if it has been fitted.
    """
    task = plan.prepared.task
    if not isinstance(task, RegressionTask) or task.related is None:
        return plan, task, None
    with report.step("fit"):
        model = _fit_to_keep(task.take(plan.split.train))
    related = None
    if task.related.can_move(model.summary_.joint):
        related = task.related.sampled(task.options.cv_max_rows, task.random("related"))
    task = replace(task, related=related)
    validation = plan_validation(task.take(plan.split.train))
    level_folds = plan_level_folds(validation.folds.task, plan.prepared.grouping.levels)
    return replace(plan, validation=validation, level_folds=level_folds), task, model


def _fit_everything(plan: StudyPlan, report: Reporter) -> _Fits:
    plan, validated, model = _settle_borrowing(plan, report)
    task, split, validation = plan.prepared.task, plan.split, plan.validation
    options, train = task.options, task.take(split.train)
    comparison_jobs = (
        [] if options.quick else baseline_jobs(validated, split, validation.folds, plan.lineup)
    )
    final_model = explanations = None
    with workers(options) as start:
        # The longest go first, so that the workers finish together.
        folds = len(validation.folds.parts)
        cv_jobs, curve_jobs = validation.jobs[:folds], validation.jobs[folds:]
        jobs = [*plan.repeats, *plan.level_folds.jobs, *cv_jobs, *comparison_jobs, *curve_jobs]
        results = start(jobs)
        if model is None:
            with report.step("fit"):
                model = _fit_to_keep(train)
        if options.refit_all:
            with report.step("refit"):
                final_model = _fit_to_keep(task)
        with report.step("predict"):
            on_train, on_test = train.predict(model), task.take(split.test).predict(model)
        if not options.quick:
            with report.step("explain"):
                explanations = explain(task, model, split)
        repeats = report.gather("repeat", results, len(plan.repeats))
        between_levels = report.gather("levels", results, len(plan.level_folds.jobs))
        fold_fits = report.gather("validate", results, folds)
        baseline_points = report.gather("baselines", results, len(comparison_jobs))
        fold_fits += report.gather("curve", results, len(curve_jobs))
    return _Fits(
        model,
        final_model,
        on_train,
        on_test,
        explanations,
        fold_fits,
        between_levels,
        baseline_points,
        repeats,
    )


def _assess(
    plan: StudyPlan, fitted: _Fits, source: Source, test_source: Source | None
) -> StudyResult:
    data, task, validation = plan.prepared.data, plan.prepared.task, plan.validation
    folds = [fit.predictions for fit in fitted.fold_fits[: len(validation.folds.parts)]]
    out_of_fold = pool(folds[: validation.folds.repeats.count(1)])
    held_out = pool([fitted.test, out_of_fold])
    diagnostics = task.diagnose(fitted.model, plan.split.train, fitted.test, out_of_fold)
    preprocessor = fitted.model.preprocessor_
    comparison = description = None
    if not task.options.quick:
        comparison = compare(task, plan.split.train, [fitted.test, *folds], fitted.baseline_points)
        description = describe(task)
    result = StudyResult(
        options=task.options,
        source=source,
        test_source=test_source,
        data=data,
        split=plan.split,
        processed=pd.DataFrame(preprocessor.transform(task.X), columns=preprocessor.output_names),
        model=fitted.model,
        summary=fitted.model.summary_,
        final_model=fitted.final_model,
        train=evaluate(task, fitted.train),
        test=evaluate(task, fitted.test, bootstrap=True),
        cv=cross_validation(task, validation, fitted.fold_fits),
        learning_curve=learning_curve(task, validation, fitted.fold_fits),
        diagnostics=with_interpolation(diagnostics, task, plan.level_folds, fitted.between_levels),
        comparison=comparison,
        explanations=fitted.explanations,
        description=description,
        findings=(),
        notes=plan.notes,
        groups=task.groups,
    )
    if fitted.repeats:
        result = replace(result, repeats=repeated_splits(result, fitted.repeats))
    return replace(
        result,
        findings=find(CheckContext(result, task, held_out, plan.prepared)),
    )


def _fit_to_keep(task: Task) -> Model:
    """Fit a model that will be saved. It records the missing codes, to read new files alike."""
    model, options = task.fit(), task.options
    model.annotations_ = {
        "target": options.target[0],
        "missing": list(options.missing),
        "lang": options.lang,
    }
    if task.positive is not None:
        model.annotations_["positive_class"] = str(task.classes[task.positive])
    return model
