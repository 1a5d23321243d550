"""Tables with one line for each row of the data."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpstudio.report.blocks import Table
from gpstudio.report.tasks import task_report
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import Fold, Integers, Predictions, StudyResult, Tested


def raw(result: Tested, say: Translator) -> Table:
    return say.table("raw", result.source.frame, rounding="none")


def processed(result: StudyResult, say: Translator) -> Table:
    data = result.data
    part = np.full(len(data.frame), say.header("unused"), dtype=object)
    part[result.split.train], part[result.split.test] = say.header("train"), say.header("test")
    front = say.frame(source_row=data.source_rows, split=part)
    frame = beside(front, result.processed, data.frame[[data.target]])
    return say.table("processed", frame, say("report.note.processed"), _numbering(result, say))


def training(result: StudyResult, say: Translator) -> Table:
    return say.table("train", _raw_rows(result, result.split.train, say), rounding="none")


def testing(result: StudyResult, say: Translator) -> Table:
    frame = _raw_rows(result, result.split.test, say)
    return say.table("test", frame, _numbering(result, say), rounding="none")


def predictions(result: StudyResult, say: Translator) -> Table:
    parts = [
        predicted(result, evaluation.predictions, say, split=say.header(key))
        for key, evaluation in (("test", result.test), ("train", result.train))
    ]
    notes = (say("report.note.predictions"), _legend(result, say), _numbering(result, say))
    return say.table("predictions", pd.concat(parts, ignore_index=True), *notes)


def fold_predictions(result: StudyResult, fold: Fold, say: Translator) -> Table:
    table = say.table("validation", predicted(result, fold.evaluation.predictions, say))
    title = say("report.title.fold", number=fold.number)
    return replace(table, name=f"fold-{fold.number}", title=title)


def validation(result: StudyResult, say: Translator) -> Table:
    frame = predicted(result, result.cv.pooled.predictions, say, fold=result.cv.fold_numbers)
    return say.table("validation", frame, say("report.note.validation"), result.cv.description)


def _raw_rows(result: StudyResult, rows: Integers, say: Translator) -> pd.DataFrame:
    return beside(say.frame(source_row=result.data.source_rows[rows]), result.data.frame.iloc[rows])


def _numbering(result: StudyResult, say: Translator) -> str:
    return "" if result.test_source is None else say("report.note.test-file-rows")


def _legend(result: StudyResult, say: Translator) -> str:
    return say(f"report.note.{result.data.task}-columns")


def predicted(result: Tested, found: Predictions, say: Translator, **front: object) -> pd.DataFrame:
    return beside(
        say.frame(source_row=result.data.source_rows[found.rows], **front),
        task_report(result).prediction_columns(found, result.data, say),
        say.frame(extrapolated=say.yes_or_no(found.extrapolated)),
    )
