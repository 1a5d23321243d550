"""Scoring a fitted model on labelled rows from elsewhere."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpstudio.errors import GPStudioError
from gpstudio.locales import message
from gpstudio.options import StudyOptions
from gpstudio.study.by_outcome import inputs_by_outcome
from gpstudio.study.clinical import USUAL_THRESHOLD, Rule, decisions
from gpstudio.study.description import describe
from gpstudio.study.evaluation import evaluate
from gpstudio.study.extras import check_clinical, task_of
from gpstudio.study.result import (
    Clinical,
    Dataset,
    ExternalValidation,
    Flags,
    Metrics,
    Model,
    RegressionDiagnostics,
    Source,
)
from gpstudio.study.target import choose_positive
from gpstudio.study.task import Task
from gpstudio.tables import Table, find_column
from gpstudio.tables.fidelity import rows_at_level
from gpstudio.tables.names import matching, some

_FEWEST_ROWS = 2


def validate_externally(
    model: Model,
    table: Table,
    source: Source,
    options: StudyOptions,
    internal: Metrics,
    threshold: float | None,
) -> ExternalValidation:
    """`internal` and `threshold` are the test metrics and the threshold of the model's study."""
    target = options.target[0]
    labelled = table.frame[target].notna().to_numpy()
    known = labelled & _at_level(model, table, target)
    if known.sum() < _FEWEST_ROWS:
        raise GPStudioError("evaluate.no-labels", column=target)
    frame = source.frame[known].reset_index(drop=True)
    features = tuple(model.preprocessor_.columns[place].name for place in model.preprocessor_.used)
    frame[list(features)] = table.frame.loc[known, list(features)].reset_index(drop=True)
    written = table.with_limits() if hasattr(model, "classes_") else table.frame  # a class “≥3”
    data = Dataset(
        frame,
        table.source_rows[known],
        target,
        features,
        **_target(model, written[target][known], options),
        rows_without_target=int((~labelled).sum()),
        censored=table.censored[target][known] if target in table.censored else None,
    )
    group = options.group and find_column(frame.columns, options.group)
    groups = frame.groupby(group, dropna=False).ngroup().to_numpy() if group else None
    task = task_of(data, model, options, groups)
    check_clinical(task)
    predictions = task.predict(model)
    # There are no folds. A second copy of a row is in that row's group, and so adds no weight.
    diagnostics = task.diagnose(model, np.array([], dtype=np.intp), predictions, predictions)
    if isinstance(diagnostics, RegressionDiagnostics):
        diagnostics = replace(diagnostics, cv_coverage=None, coverage=diagnostics.test_coverage)
    notes = [message("study.note.no-target", count=n) for n in [data.rows_without_target] if n]
    if others := int((labelled & ~known).sum()):
        notes.append(message("related.note.cheap-unused", count=others))
    notes += (
        []
        if data.censored is None
        else [message("evaluate.censored", count=np.count_nonzero(data.censored))]
    )
    return ExternalValidation(
        source,
        data,
        model,
        model.summary_,
        evaluate(task, predictions, bootstrap=True),
        diagnostics,
        describe(task),
        _clinical(task, predictions, threshold),
        internal,
        _seen_in_training(model, task.X),
        tuple(notes),
    )


def _at_level(model: Model, table: Table, target: str) -> Flags:
    """A model of one fidelity level is scored on that level alone."""
    if not (fidelity := getattr(model, "annotations_", {}).get("fidelity")):
        return np.ones(len(table.frame), dtype=bool)
    rows = rows_at_level(table, fidelity["column"], fidelity["level"], target)
    if not rows.any():
        levels = some(table.frame[fidelity["column"]].dropna().unique())
        raise GPStudioError("related.level.not-in-file", levels=levels, **fidelity)
    return rows


def _target(model: Model, values: pd.Series, options: StudyOptions) -> dict[str, Any]:
    """The dataset's fields that describe the target. The classes are the model's, in its order."""
    if not hasattr(model, "classes_"):
        y = pd.to_numeric(values, errors="coerce").to_numpy(float)
        for value in values[~np.isfinite(y)]:
            raise GPStudioError("study.target.not-numbers", column=values.name, value=value)
        return {"task": "regression", "y": y}
    labels = model.classes_.tolist()
    classes = tuple(map(str, labels))

    def place(value: Any) -> int:
        if value in labels:
            return int(labels.index(value))
        for found in matching(classes, str(value)):
            return classes.index(found)
        raise GPStudioError(
            "evaluate.new-class", column=values.name, label=value, classes=some(classes)
        )

    y = values.map({value: place(value) for value in values.unique()}).to_numpy(np.intp)
    paired = len(classes) == 2
    positive = choose_positive(y, model.classes_, options.positive_class) if paired else None
    return {"task": "classification", "y": y, "classes": classes, "positive": positive}


def _clinical(task: Task, predictions: Any, threshold: float | None) -> Clinical | None:
    """The threshold is never chosen on these rows: that would make them training rows."""
    options = task.options
    if not (options.clinical or options.threshold or threshold):
        return None
    if task.positive is None:
        return Clinical(inputs_by_outcome(task), None)
    rule: Rule = "given" if options.threshold else "study" if threshold else "default"
    chosen = (options.threshold or threshold or USUAL_THRESHOLD, rule)
    return Clinical(inputs_by_outcome(task), decisions(task, chosen, predictions, None, {}))


def _seen_in_training(model: Model, X: pd.DataFrame) -> int:
    """How many rows repeat a training row, unless the inputs have so few values that all must."""

    def keys(Z: Any) -> list[bytes]:
        return [row.tobytes() for row in np.round(Z, 9) + 0.0]

    trained = set(keys(model.X_train_))
    if 2 * len(trained) < model.summary_.rows:
        return 0
    return sum(key in trained for key in keys(model.preprocessor_.transform(X)))
