"""A whole study, step by step."""

from dataclasses import dataclass, replace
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
from gpstudio.study.parallel import started
from gpstudio.study.problem import Problem
from gpstudio.study.result import (
    ClassDiagnostics,
    ClassPredictions,
    Explanations,
    Model,
    Predictions,
    RegressionDiagnostics,
    RegressionPredictions,
    Source,
    Split,
    StudyResult,
)
from gpstudio.study.splits import class_notes, split_rows
from gpstudio.study.validation import Validation, cross_validation, learning_curve, plan_validation
from gpstudio.tables.names import some

_LISTED_INPUTS = 60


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


def plan_study(prepared: Prepared) -> Plan:
    problem = prepared.problem
    split = split_rows(problem, prepared.given_test)
    validation = plan_validation(problem.take(split.train))
    return Plan(prepared, split, validation, prepared.notes + class_notes(problem, split))


def conduct(
    plan: Plan, source: Source, test_source: Source | None, report: Reporter
) -> StudyResult:
    data, problem, split = plan.prepared.data, plan.prepared.problem, plan.split
    options, validation = problem.options, plan.validation
    report.remark(*_opening(plan))
    rival_jobs = [] if options.quick else baseline_jobs(problem, split, validation.folds)
    with started([*rival_jobs, *validation.jobs], options) as results:
        fitted = _fit_and_explain(problem, split, report)
        rivals = report.gather("baselines", results, len(rival_jobs))
        trials = report.gather("validate", results, len(validation.jobs))
    with report.step("assess"):
        folds = [trial.predictions for trial in trials[: len(validation.folds.parts)]]
        out_of_fold = pool(folds[: validation.folds.repeats.count(1)])
        held_out = pool([fitted.test, out_of_fold])
        preprocessor = fitted.model.preprocessor_
        result = StudyResult(
            options=options,
            source=source,
            test_source=test_source,
            data=data,
            split=split,
            processed=pd.DataFrame(
                preprocessor.transform(problem.X), columns=preprocessor.output_names
            ),
            model=fitted.model,
            summary=fitted.model.summary_,
            final_model=fitted.final_model,
            train=evaluate(problem, fitted.train),
            test=evaluate(problem, fitted.test, bootstrap=True),
            cv=cross_validation(problem, validation, trials),
            learning_curve=learning_curve(problem, validation, trials),
            diagnostics=_diagnose(problem, fitted, out_of_fold, held_out),
            comparison=(
                compare(problem, len(split.train), [fitted.test, *folds], rivals)
                if rivals
                else None
            ),
            explanations=fitted.explanations,
            description=None if options.quick else describe(data),
            findings=(),
            notes=plan.notes,
        )
        findings = find(Evidence(result, problem, held_out, plan.prepared.columns))
    return replace(result, findings=findings)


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


def _fit_and_explain(problem: Problem, split: Split, report: Reporter) -> _Fitted:
    train, final_model, explanations = problem.take(split.train), None, None
    with report.step("fit"):
        model = _fit_to_keep(train)
    with report.step("predict"):
        on_train, on_test = predict(model, train), predict(model, problem.take(split.test))
    if problem.options.refit_all:
        with report.step("refit"):
            final_model = _fit_to_keep(problem)
    if not problem.options.quick:
        with report.step("explain"):
            explanations = explain(problem, model, split)
    return _Fitted(model, final_model, on_train, on_test, explanations)


def _fit_to_keep(problem: Problem) -> Model:
    """A model that remembers how its file was read: one -999 in a new file gives no hint."""
    model, options = fit(problem), problem.options
    model.annotations_ = {"target": options.target[0], "missing": list(options.missing)}
    return model


def _diagnose(
    problem: Problem, fitted: _Fitted, out_of_fold: Predictions, held_out: Predictions
) -> RegressionDiagnostics | ClassDiagnostics:
    if isinstance(fitted.test, ClassPredictions):
        everything = cast(ClassPredictions, held_out)
        return class_diagnostics(problem, fitted.train.rows, fitted.test, everything)
    others = cast(tuple[RegressionPredictions, RegressionPredictions], (out_of_fold, held_out))
    return regression_diagnostics(problem, fitted.model, fitted.test, *others)
