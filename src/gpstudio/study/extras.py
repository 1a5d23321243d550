"""Analyses that need no fit, and so can be added to a finished study."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpstudio.errors import GPStudioError
from gpstudio.options import StudyOptions
from gpstudio.study.borrowing import assess_borrowing
from gpstudio.study.by_outcome import inputs_by_outcome
from gpstudio.study.classification import ClassificationTask
from gpstudio.study.clinical import choose_threshold, decisions
from gpstudio.study.explanations import explain_in_detail, requested
from gpstudio.study.regression import RegressionTask
from gpstudio.study.result import Clinical, Dataset, Integers, Model, Split, StudyResult, pool
from gpstudio.study.task import Task

CLINICAL_OPTIONS = ("clinical", "threshold", "min_sensitivity")
EXPLAINING_OPTIONS = ("explain", "explain_class", "explain_rows", "pairs")


def check_extras(task: Task, data: Dataset, split: Split) -> None:
    """Refuse what the options ask for in vain, before anything is fitted."""
    check_clinical(task)
    requested(task, data, split)


def check_clinical(task: Task) -> None:
    options = task.options
    if options.clinical and not task.classes:
        raise GPStudioError("explanations.needs-classes", option="--clinical")
    for name in ("threshold", "min_sensitivity"):
        if options.is_changed(name) and task.positive is None:
            raise GPStudioError("clinical.needs-two", option=f"--{name.replace('_', '-')}")


def with_extras(task: Task, result: StudyResult) -> StudyResult:
    """The result, with each analysis that the task's options ask for and that it lacks."""
    if isinstance(task, RegressionTask) and task.related is not None:
        result = replace(result, borrowing=assess_borrowing(task, task.related, result))
    if result.clinical is None and any(map(task.options.is_changed, CLINICAL_OPTIONS)):
        result = replace(result, clinical=_clinical(task, result))
    if result.details is None and any(map(task.options.is_changed, EXPLAINING_OPTIONS)):
        result = replace(result, details=explain_in_detail(task, result))
    return result


def _clinical(task: Task, result: StudyResult) -> Clinical:
    if task.positive is None:
        return Clinical(inputs_by_outcome(task), None)
    # Repeated cross-validation predicts each row several times; the first time counts.
    pooled = result.cv.pooled.predictions
    out_of_fold = pool([pooled], np.unique(pooled.rows, return_index=True)[1])
    baselines = result.comparison.baselines if result.comparison else ()
    others = {b.name: b.points for b in baselines if b.points is not None and b.name != "majority"}
    chosen = choose_threshold(task, out_of_fold)
    decided = decisions(task, chosen, result.test.predictions, out_of_fold, others)
    return Clinical(inputs_by_outcome(task), decided)


def task_of(data: Dataset, model: Model, options: StudyOptions, groups: Integers | None) -> Task:
    """The task of rows that a fitted model is to predict or explain."""
    rows, X = np.arange(len(data.frame)), data.inputs()
    equal = X.groupby(list(X.columns), dropna=False, sort=False).ngroup().to_numpy()
    shared: dict[str, Any] = {"options": options, "rows": rows, "X": X, "y": data.y}
    shared |= {"design_points": equal, "groups": equal if groups is None else groups}
    if not data.classes:
        return RegressionTask(**shared, censored=data.censored)
    known = {str(label): label for label in model.classes_.tolist()}
    classes = tuple(known.get(label, label) for label in data.classes)
    return ClassificationTask(**shared, classes=classes, positive=data.positive)
