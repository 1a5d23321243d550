"""Opening a result folder of version 0.1.0, which holds no stored study.

Its predictions, scores and explanations are read back from `results.json` and the workbook, by
position, since that layout is the same in both languages. The input is read again for the rest.
"""

import json
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError

from gpstudio.api.early_workbook import EarlyWorkbook, early_explanations
from gpstudio.api.study import check_study, read_study_table, source_of, studies
from gpstudio.errors import GPStudioError
from gpstudio.locales import message
from gpstudio.model_file import load_model
from gpstudio.options import StudyOptions
from gpstudio.progress import Reporter
from gpstudio.report.records import FINAL_MODEL_FILE, MODEL_FILE
from gpstudio.report.scripts import FRAME_NAME, INPUTS
from gpstudio.report.stored.values import known_options
from gpstudio.study.description import describe
from gpstudio.study.findings import CheckContext, find
from gpstudio.study.result import (
    Baseline,
    Comparison,
    CrossValidation,
    Estimate,
    Evaluation,
    LearningCurve,
    Predictions,
    RegressionDiagnostics,
    Sampling,
    Source,
    StudyResult,
    pool,
)
from gpstudio.study.run import StudyPlan
from gpstudio.study.task import Task
from gpstudio.study.validation import FoldFit, cross_validation, plan_validation

Record = dict[str, Any]
# What version 0.1.0 did, in the options that came later.
_AS_THEN = {"cv_search_rows": 10**9, "average": False, "fill_down": ["none"]}
_UNORDERED_AS_THEN = {"keep_together": "copies"}
_REGRESSION_AS_THEN = {"likelihood": "gaussian", "target_range": "none"}


def read_early_folder(folder: Path, report: Reporter) -> tuple[StudyResult, Path | None]:
    """The study, and the folder that holds its models; None if they had to be fitted again."""
    try:
        record = json.loads((folder / "results.json").read_bytes())
        metadata = json.loads((folder / "model_metadata.json").read_bytes())
        file = folder / INPUTS / Path(metadata["input"]["name"]).name
        test = (
            metadata["test_input"]
            and folder / INPUTS / "test" / Path(metadata["test_input"]["name"]).name
        )
        kinds = {column["name"]: column["type"] for column in metadata["columns"]}
        # A DataFrame was saved as CSV, which has lost the difference between 1 and "1".
        texts = {"categorical": [name for name, kind in kinds.items() if kind == "category"]}
        record["options"] |= texts if file.name == FRAME_NAME else {}
        record["options"] |= {} if record["options"].get("time") else _UNORDERED_AS_THEN
        record["options"] |= {} if record["classes"] else _REGRESSION_AS_THEN
        options = known_options(record["options"] | _AS_THEN | {"test_file": test})
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise GPStudioError("render.damaged", path=str(folder / "results.json")) from error
    if file.suffix.lower() == ".xlsx":  # formulas without their values were blanks
        options = options.changed(missing=[*options.missing, "=?"])
    # Neither whether a last row is a total, nor whether "data.csv" was a DataFrame, is on record.
    # Only the right answers fit the row numbers in the workbook.
    for answer, from_frame in product((None, "keep", "skip"), {False, file.name == FRAME_NAME}):
        with suppress(OSError, ValueError, LookupError, CalamineError):
            reading = options.changed(summary_rows=answer)
            return _rebuilt(folder, file, reading, record, from_frame), folder
    report.remark(message("render.refitting"))
    [study] = studies(file, options, report.callback)
    return study, None


def _planned(
    file: Path, options: StudyOptions, record: Record, from_frame: bool
) -> tuple[StudyPlan, Source, Source | None]:
    table = read_study_table(file, options)
    if from_frame:  # a DataFrame's rows were numbered without the header
        table = replace(table, source_rows=table.source_rows - 1)
    [(plan, test_source)] = check_study(table, options)
    data = plan.prepared.data
    if (list(data.features), data.task) != (record["features"], record["task"]):
        pinned = options.changed(features=record["features"], exclude=(), task=record["task"])
        [(plan, test_source)] = check_study(table, pinned)
    return plan, source_of(file, table), test_source


def _rebuilt(
    folder: Path, file: Path, options: StudyOptions, record: Record, from_frame: bool
) -> StudyResult:
    plan, source, test_source = _planned(file, options, record, from_frame)
    data, model = replace(plan.prepared.data, mistyped=()), load_model(folder / MODEL_FILE)
    task = replace(plan.prepared.task, X=data.inputs())
    if (len(task), list(data.classes)) != (record["rows"]["used"], record["classes"] or []):
        raise ValueError("the input no longer reads as it did")
    book = EarlyWorkbook(
        folder, options.lang, data, 0 if test_source is None else len(plan.split.test)
    )
    test, train = book.test_and_training(record["rows"]["test"])
    split = replace(plan.split, train=train.rows, test=test.rows)
    if not np.array_equal(test.rows, plan.split.test):
        split = replace(split, description=message("render.split", **record["rows"]))
    folds = book.folds()
    cv = _cross_validation(task, plan_validation(task.take(split.train)), folds, record)
    first_round = folds[: len(folds) // options.cv_repeats]
    out_of_fold = pool([fold.predictions for fold in first_round])
    checks = task.diagnose(model, split.train, test, out_of_fold)
    metrics, bounds = record["metrics"], record["test_intervals"]
    full, final = not options.quick, folder / FINAL_MODEL_FILE
    encoded = model.preprocessor_
    result = StudyResult(
        options=task.options,
        source=source,
        test_source=test_source,
        data=data,
        split=split,
        processed=pd.DataFrame(encoded.transform(task.X), columns=encoded.output_names),
        model=model,
        summary=model.summary_,
        final_model=load_model(final) if final.is_file() else None,
        train=Evaluation(train, metrics["train"], {}),
        test=Evaluation(
            test, metrics["test"], {k: Estimate(metrics["test"][k], *v) for k, v in bounds.items()}
        ),
        cv=cv,
        learning_curve=_learning_curve(record["learning_curve"], options),
        diagnostics=_as_judged(checks, record["uncertainty"], book if full else None),
        comparison=_comparison(task, record, [test, cv.pooled.predictions]) if full else None,
        explanations=early_explanations(book, record, split, task) if full else None,
        description=describe(task) if full else None,
        findings=(),
        notes=plan.notes,
        groups=task.groups,
        version="0.1.0",
    )
    context = CheckContext(result, task, pool([test, out_of_fold]), plan.prepared)
    return replace(result, findings=find(context))


def _cross_validation(
    task: Task, plan: Any, folds: list[FoldFit], record: Record
) -> CrossValidation:
    """The sheets lack what some metrics need, so the recorded values replace those recomputed."""
    cv, recorded = cross_validation(task, plan, folds), record["cross_validation"]
    scored = tuple(
        replace(fold, evaluation=replace(fold.evaluation, metrics=metrics))
        for fold, metrics in zip(cv.folds, recorded["folds"], strict=True)
    )
    return replace(cv, folds=scored, mean=record["metrics"]["cv"], std=recorded["std"])


def _learning_curve(curve: Record, options: StudyOptions) -> LearningCurve:
    sampling = Sampling(**curve["sampling"])
    rows = message(f"study.rows.{'sample' if sampling.sampled else 'all'}", **curve["sampling"])
    parts = ("sizes", "train_mean", "train_std", "validation_mean", "validation_std")
    arrays: Any = {part: np.array(curve[part]) for part in parts}
    said = message("study.cv.curve", folds=options.cv_folds, rows=rows)
    return LearningCurve(curve["metric"], **arrays, sampling=sampling, description=said)


def _as_judged(checks: Any, recorded: Record, book: EarlyWorkbook | None) -> Any:
    """The diagnostics, with the recorded verdict on the intervals or probabilities."""
    verdict = recorded["verdict"]
    if not isinstance(checks, RegressionDiagnostics):
        rate = Estimate(**recorded["hit_rate"])
        return replace(checks, verdict=verdict, confidence=recorded["confidence"], hit_rate=rate)
    found = {"at_level": Estimate(**recorded["coverage"]), "rows": recorded["rows"]}
    checks = replace(checks, coverage=replace(checks.coverage, verdict=verdict, **found))
    if book is None or checks.cv_coverage is None:
        return checks
    _, *columns = book.sheet("coverage").to_numpy(float).T
    on_test, on_folds = (
        replace(each, observed=observed, low=low, high=high)
        for each, (observed, low, high) in (
            (checks.test_coverage, columns[:3]),
            (checks.cv_coverage, columns[3:]),
        )
    )
    return replace(checks, test_coverage=on_test, cv_coverage=on_folds)


def _comparison(task: Task, record: Record, held_out: list[Predictions]) -> Comparison:
    metric, tested = task.loss_metric, record["metrics"]["test"][task.loss_metric]
    baselines = tuple(
        Baseline(**each | {"difference": Estimate(**each["difference"])})
        for each in record["baselines"]
    )
    on_test = all(
        np.isclose(b.difference.value, b.test[metric] - tested, atol=0) for b in baselines
    )
    paired = pool(held_out[:1] if on_test else held_out)
    loss = task.take(paired.rows).loss(paired.points, np.ones((1, len(paired.rows))))[0]
    rows, scope = len(np.unique(paired.rows)), "on-test" if on_test else "paired"
    said = message(f"study.comparison.{scope}", metric=message(f"study.loss.{metric}"), rows=rows)
    if (fewest := min(each.train_rows for each in baselines)) < record["rows"]["train"]:
        said = message("study.comparison.capped", comparison=said, rows=fewest)
    return Comparison(metric, rows, float(loss), baselines, said)
