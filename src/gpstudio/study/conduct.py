"""A whole study, step by step."""

from dataclasses import dataclass, replace
from time import perf_counter
from typing import cast

import pandas as pd

from gpstudio.locales import Message, message
from gpstudio.progress import Reporter
from gpstudio.study.comparison import baseline_jobs, compare
from gpstudio.study.dataset import Prepared
from gpstudio.study.description import describe
from gpstudio.study.diagnostics import class_diagnostics, regression_diagnostics
from gpstudio.study.explanations import explain
from gpstudio.study.findings import Evidence, find
from gpstudio.study.fitting import fit, pool, predict
from gpstudio.study.metrics import evaluate
from gpstudio.study.parallel import workers
from gpstudio.study.problem import Problem
from gpstudio.study.result import (
    ClassDiagnostics,
    ClassPredictions,
    Explanations,
    Floats,
    Model,
    Predictions,
    RegressionDiagnostics,
    RegressionPredictions,
    Source,
    Split,
    StudyResult,
)
from gpstudio.study.splits import class_notes, split_rows
from gpstudio.study.validation import (
    Trial,
    Validation,
    cross_validation,
    learning_curve,
    plan_validation,
)
from gpstudio.tables.names import some

_LISTED_INPUTS = 60
_BASELINE_SECONDS = 0.3  # for one fold of a small table


@dataclass(frozen=True)
class Plan:
    """All that is settled before the first fit, and so all that can be refused at once."""

    prepared: Prepared
    split: Split
    validation: Validation
    notes: tuple[Message, ...]


@dataclass(frozen=True)
class _Fitted:
    model: Model
    final_model: Model | None
    train: Predictions
    test: Predictions
    explanations: Explanations | None
    trials: list[Trial]
    rivals: list[dict[str, Floats]]


def plan_study(prepared: Prepared) -> Plan:
    problem = prepared.problem
    split = split_rows(problem, prepared.given_test)
    validation = plan_validation(problem.take(split.train))
    return Plan(prepared, split, validation, prepared.notes + class_notes(problem, split))


def conduct(
    plan: Plan, source: Source, test_source: Source | None, report: Reporter
) -> StudyResult:
    report.remark(*_opening(plan))
    fitted = _fit_everything(plan, report)
    with report.step("assess"):
        return _assess(plan, fitted, source, test_source)


def _opening(plan: Plan) -> list[Message]:
    data = plan.prepared.data
    inputs = message(
        "study.note.inputs",
        target=data.target,
        count=len(data.features),
        columns=some(data.features, _LISTED_INPUTS),
    )
    reasons = [*plan.prepared.columns.warnings, *(why for _, why in data.left_out)]
    return [inputs, *reasons, *plan.notes, plan.split.description]


def _fit_everything(plan: Plan, report: Reporter) -> _Fitted:
    problem, split, validation = plan.prepared.problem, plan.split, plan.validation
    options, train = problem.options, problem.take(split.train)
    rival_jobs = [] if options.quick else baseline_jobs(problem, split, validation.folds)
    final_model = explanations = None
    with workers(options) as start:
        with report.step("fit"):
            began = perf_counter()
            model = _fit_to_keep(train)
            seconds = (perf_counter() - began) * validation.rows_fitted / len(train)
        if options.refit_all:
            with report.step("refit"):
                final_model = _fit_to_keep(problem)
        seconds += _BASELINE_SECONDS * len(rival_jobs)
        results = start([*rival_jobs, *validation.jobs], seconds)
        with report.step("predict"):
            on_train, on_test = predict(model, train), predict(model, problem.take(split.test))
        if not options.quick:
            with report.step("explain"):
                explanations = explain(problem, model, split)
        rivals = report.gather("baselines", results, len(rival_jobs))
        trials = report.gather("validate", results, len(validation.jobs))
    return _Fitted(model, final_model, on_train, on_test, explanations, trials, rivals)


def _assess(plan: Plan, fitted: _Fitted, source: Source, test_source: Source | None) -> StudyResult:
    data, problem, validation = plan.prepared.data, plan.prepared.problem, plan.validation
    folds = [trial.predictions for trial in fitted.trials[: len(validation.folds.parts)]]
    out_of_fold = pool(folds[: validation.folds.repeats.count(1)])
    held_out = pool([fitted.test, out_of_fold])
    preprocessor = fitted.model.preprocessor_
    comparison = description = None
    if not problem.options.quick:
        comparison = compare(problem, len(plan.split.train), [fitted.test, *folds], fitted.rivals)
        description = describe(data)
    result = StudyResult(
        options=problem.options,
        source=source,
        test_source=test_source,
        data=data,
        split=plan.split,
        processed=pd.DataFrame(
            preprocessor.transform(problem.X), columns=preprocessor.output_names
        ),
        model=fitted.model,
        summary=fitted.model.summary_,
        final_model=fitted.final_model,
        train=evaluate(problem, fitted.train),
        test=evaluate(problem, fitted.test, bootstrap=True),
        cv=cross_validation(problem, validation, fitted.trials),
        learning_curve=learning_curve(problem, validation, fitted.trials),
        diagnostics=_diagnose(problem, fitted, out_of_fold, held_out),
        comparison=comparison,
        explanations=fitted.explanations,
        description=description,
        findings=(),
        notes=plan.notes,
    )
    return replace(
        result, findings=find(Evidence(result, problem, held_out, plan.prepared.columns))
    )


def _fit_to_keep(problem: Problem) -> Model:
    """A model that remembers how its file was read: one -999 in a new file gives no hint."""
    model, options = fit(problem), problem.options
    model.annotations_ = {
        "target": options.target[0],
        "missing": list(options.missing),
        "lang": options.lang,
    }
    return model


def _diagnose(
    problem: Problem, fitted: _Fitted, out_of_fold: Predictions, held_out: Predictions
) -> RegressionDiagnostics | ClassDiagnostics:
    if isinstance(fitted.test, ClassPredictions):
        everything = cast(ClassPredictions, held_out)
        return class_diagnostics(problem, fitted.train.rows, fitted.test, everything)
    others = cast(tuple[RegressionPredictions, RegressionPredictions], (out_of_fold, held_out))
    return regression_diagnostics(problem, fitted.model, fitted.test, *others)
