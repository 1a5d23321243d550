"""Checks of the model's held-out predictions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gpstudio.locales import Message, message
from gpstudio.selection.outliers import outlying
from gpstudio.selection.thresholds import OUTLIER_SDS
from gpstudio.study.diagnostics import Z_AT_LEVEL
from gpstudio.study.findings.context import LISTED, CheckContext, finding
from gpstudio.study.metrics import magnitude
from gpstudio.study.model_names import model_name
from gpstudio.study.regression import RegressionTask
from gpstudio.study.result import (
    ClassDiagnostics,
    Finding,
    Floats,
    Integers,
    RegressionPredictions,
    Severity,
    StudyResult,
)
from gpstudio.tables.names import some

BEATEN = 0.05  # how much lower a baseline's loss must be to deserve a warning


def baseline_as_good(context: CheckContext) -> Iterator[Finding]:
    comparison = context.result.comparison
    if comparison is None or (baseline := comparison.best).verdict == "gp-better":
        return
    facts = {
        "baseline": baseline.name,
        "metric": comparison.metric,
        "gp": comparison.gp_loss,
        "rival": comparison.gp_loss + baseline.difference.value,
        "low": baseline.difference.low,
        "high": baseline.difference.high,
    }
    words = {
        "baseline": model_name(baseline.name),
        "metric": message(f"study.loss.{comparison.metric}"),
    }
    matters = -baseline.difference.value >= BEATEN * comparison.gp_loss
    severity: Severity = "warning" if baseline.verdict == "gp-worse" and matters else "note"
    yield finding("baseline-as-good", severity, facts, case=baseline.verdict, words=words)


def miscalibration(context: CheckContext) -> Iterator[Finding]:
    diagnostics = context.result.diagnostics
    if isinstance(diagnostics, ClassDiagnostics):
        if diagnostics.verdict == "overconfident":
            facts = {"confidence": diagnostics.confidence, "observed": diagnostics.hit_rate.value}
            yield finding("overconfident", "warning", facts)
        return
    assert isinstance(context.task, RegressionTask)
    coverage = diagnostics.coverage
    facts = {"observed": coverage.at_level.value, "rows": coverage.rows}
    if coverage.verdict == "narrow":
        case = "uneven" if context.task.unequal_precision else ""
        if diagnostics.interpolation and diagnostics.interpolation.coverage is coverage:
            case = "levels"
        yield finding("intervals-too-narrow", "warning", facts, case=case)
    if coverage.verdict == "wide":
        yield finding("intervals-too-wide", "note", facts)


def outliers(context: CheckContext) -> Iterator[Finding]:
    held_out, result, task = context.held_out, context.result, context.task
    if not (isinstance(task, RegressionTask) and isinstance(held_out, RegressionPredictions)):
        return
    # Measured against the interval on the row's own side, which may be the long one.
    reach = np.where(held_out.residual > 0, held_out.upper, held_out.lower) - held_out.mean
    sd = np.maximum(np.abs(reach) / Z_AT_LEVEL, held_out.std)
    sd = _with_own_noise(sd, task, held_out.rows)
    z = np.divide(held_out.residual, sd, out=np.zeros(len(sd)), where=sd > 0)
    # Beyond the model's own promise, and beyond the other rows: narrow intervals are no outliers.
    # A model of few rows errs widely now and then by itself, hence Student's tail.
    freedom = max(3.0, (task.count_groups(task.rows) - min(len(task.X.columns), 10) - 2) / 2)
    limit = max(OUTLIER_SDS, -stdtrit(freedom, 0.005 / len(z)))
    far = np.flatnonzero(outlying(z) & (np.abs(z) > limit))
    far = held_out.rows[far[np.argsort(-np.abs(held_out.residual[far]))]]
    rows = pd.unique(np.concatenate([far, result.split.train[list(result.summary.outliers)]]))
    if len(rows):
        facts = {"count": len(rows), "rows": result.data.source_rows[rows[:100]].tolist()}
        severity: Severity = "warning" if len(far) or result.cv.sampling.sampled else "note"
        yield finding("outliers", severity, facts, words={"rows": _row_names(result, rows)})


def _with_own_noise(sd: Floats, task: RegressionTask, rows: Integers) -> Floats:
    """Intervals are those of a typical row. One declared to be less precise may lie farther out."""
    if task.weights is not None:
        sd = sd * np.sqrt(np.maximum(np.median(task.weights) / task.weights[rows], 1.0))
    if task.noise_std is not None:
        unit = magnitude(task.noise_std)
        excess = (task.noise_std[rows] / unit) ** 2 - (np.median(task.noise_std) / unit) ** 2
        sd = np.hypot(sd, unit * np.sqrt(np.maximum(excess, 0.0)))
    return sd


def _row_names(result: StudyResult, rows: Integers) -> list[object] | Message:
    external = np.isin(rows, result.split.test) & (result.test_source is not None)
    names = [
        message("findings.test-row" if outside else "findings.row", row=int(row))
        for row, outside in zip(result.data.source_rows[rows], external, strict=True)
    ]
    return some(names, LISTED)
