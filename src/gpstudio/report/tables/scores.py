"""Tables of how well the model does."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from gpstudio.report.blocks import Table
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import (
    LearningCurve,
    StudyResult,
    Tested,
)


def metrics(result: StudyResult, say: Translator) -> Table:
    keys = metric_keys(result.metrics.values())
    intervals = result.test.intervals
    columns = {
        "train": result.train.metrics,
        "cv_mean": result.cv.mean,
        "cv_std": result.cv.std,
        "test": result.test.metrics,
        "lower": {key: interval.low for key, interval in intervals.items()},
        "upper": {key: interval.high for key, interval in intervals.items()},
    }
    values = {
        name: [scores.get(key, np.nan) for key in keys]
        for name, scores in columns.items()
        if scores
    }
    frame = say.frame(metric=[say.metric_label(key) for key in keys], **values)
    notes = (
        say("report.note.abbreviations"),
        say("report.note.bootstrap") if intervals else "",
        averaging(result, say),
        say("report.note.in-sample"),
        result.cv.description,
    )
    return say.table("metrics", frame, *notes, rounding="row")


def averaging(result: Tested, say: Translator) -> str:
    data = result.data
    if not data.classes:
        return ""
    if data.positive is None:
        return say("report.note.macro")
    return say("report.note.positive", label=say.name(data.classes[data.positive]))


def folds(result: StudyResult, say: Translator) -> Table:
    cv = result.cv
    if not cv.folds:
        frame = beside(say.frame(fold=[say.header("pooled")]), score_columns([cv.mean], say))
        return say.table("folds", frame, cv.description)
    counts = {
        "repeat": [fold.repeat for fold in cv.folds] if cv.repeats > 1 else [],
        "training_rows": [fold.train_rows for fold in cv.folds],
        "held_out_rows": [len(fold.evaluation.predictions.rows) for fold in cv.folds],
    }
    names = [*(str(fold.number) for fold in cv.folds), say.header("mean"), say.header("sd")]
    frame = beside(
        say.frame(fold=names),
        say.frame(**{key: values for key, values in counts.items() if values}).astype(object),
        score_columns([*(fold.evaluation.metrics for fold in cv.folds), cv.mean, cv.std], say),
    )
    return say.table("folds", frame, cv.description, say("report.note.fold-spread"))


def learning_frame(curve: LearningCurve, say: Translator) -> pd.DataFrame:
    values = say.frame(
        train_mean=curve.train_mean,
        train_std=curve.train_std,
        cv_mean=curve.validation_mean,
        cv_std=curve.validation_std,
    )
    metric = say.lower(say.metric_label(curve.metric))
    named = values.rename(columns=lambda name: say.qualified(name, metric))
    return beside(say.frame(training_rows=curve.sizes), named)


def learning(curve: LearningCurve, say: Translator) -> Table:
    notes = (curve.description, say("report.note.fold-spread"))
    return say.table("learning", learning_frame(curve, say), *notes)


def metric_keys(lines: Iterable[Mapping[str, float]]) -> list[str]:
    return list(dict.fromkeys(key for line in sorted(lines, key=len, reverse=True) for key in line))


def score_columns(lines: Sequence[Mapping[str, float]], say: Translator) -> pd.DataFrame:
    return pd.DataFrame(list(lines), columns=metric_keys(lines)).rename(columns=say.metric_label)
