"""The tables that only a classification has."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from gpstudio.report.blocks import Table
from gpstudio.report.tables.scores import score_columns
from gpstudio.report.translation import Translator, beside
from gpstudio.study.result import (
    ClassDiagnostics,
    ClassPredictions,
    Dataset,
    Tested,
)


def classification_tables(result: Tested, say: Translator) -> list[Table]:
    checks = result.diagnostics
    assert isinstance(checks, ClassDiagnostics)
    return [_confusion(checks, say.named(result.data.classes), say), _per_class(checks, say)]


def prediction_columns(found: ClassPredictions, data: Dataset, say: Translator) -> pd.DataFrame:
    classes = np.array(say.named(data.classes), dtype=object)
    decided = say.frame(
        true_class=classes[found.truth],
        predicted_class=classes[found.predicted],
        correct=say.yes_or_no(found.truth == found.predicted),
    )
    headers = [say.header("probability", label=label) for label in classes]
    return beside(decided, pd.DataFrame(found.probabilities, columns=headers))


def uncertainty_record(checks: ClassDiagnostics) -> dict[str, Any]:
    hit_rate = asdict(checks.hit_rate)
    return {"verdict": checks.verdict, "confidence": checks.confidence, "hit_rate": hit_rate}


def confusion_frame(
    checks: ClassDiagnostics, classes: Sequence[str], say: Translator
) -> pd.DataFrame:
    headers = [say.header("predicted_as", label=label) for label in classes]
    return beside(say.frame(true_class=classes), pd.DataFrame(checks.confusion, columns=headers))


def _confusion(checks: ClassDiagnostics, classes: Sequence[str], say: Translator) -> Table:
    frame = confusion_frame(checks, classes, say)
    return say.table("confusion", frame, say("report.note.confusion"))


def _per_class(checks: ClassDiagnostics, say: Translator) -> Table:
    lines = (*checks.per_class, *checks.averages)
    labels = [say.name(line.label) for line in checks.per_class]
    labels += [say.header(line.label) for line in checks.averages]
    called, counts = checks.confusion.sum(axis=0), checks.confusion.sum(axis=1)
    others = counts.sum() - counts
    specificity = 1 - (called - checks.confusion.diagonal()) / np.where(others, others, np.nan)
    known = np.ma.masked_invalid(specificity)
    averages = [
        np.ma.average(known, weights=w) if known.count() else np.nan
        for w in (None, counts + 1e-300)
    ]
    frame = beside(
        say.frame(label=labels),
        score_columns([line.metrics for line in lines], say),
        say.frame(specificity=[*specificity, *averages]),
        say.frame(support=[line.support for line in lines]),
    )
    return say.table("per-class", frame, say("report.note.per-class"))
