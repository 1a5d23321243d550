"""What the held-out predictions say of the model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gpstudio.locales import Message, message
from gpstudio.study.diagnostics import Z_AT_LEVEL
from gpstudio.study.findings.evidence import LISTED, Evidence, finding, sentence
from gpstudio.study.problem import Problem
from gpstudio.study.result import (
    ClassDiagnostics,
    Estimate,
    Finding,
    Floats,
    Integers,
    RegressionPredictions,
    Severity,
    StudyResult,
)
from gpstudio.tables.names import some

BEATEN = 0.05  # how much lower a baseline's loss must be to deserve a warning
OUTLIER_SDS = 4.5
FEW_SETTINGS = 12
_SHOWS_SIGNAL = 8  # held-out rows; fewer may all come out right by luck


def no_signal(evidence: Evidence) -> Iterator[Finding]:
    # Either may show a signal: a small test set, or folds of a sample, can miss one.
    result = evidence.result
    metric, chance, trace, weak = (
        ("auc", 0.5, 0.55, 0.7) if evidence.problem.classifies else ("r2", 0.0, 0.02, 0.2)
    )
    scores = [
        each.intervals.get(metric) or Estimate(*[each.metrics[metric]] * 3)
        for each in (result.cv.pooled, result.test)
        if metric in each.metrics and len(each.predictions.rows) >= _SHOWS_SIGNAL
    ]
    if not scores or any(s.low > chance and s.value > trace for s in scores):
        return
    if (score := scores[0]).value < weak:
        facts = {"metric": metric, "value": score.value, "low": score.low, "high": score.high}
        settings = len(np.unique(evidence.problem.settings))
        words = {
            "metric": message(f"study.metric.{metric}"),
            "range": sentence("findings.range", facts) if score.low < score.high else "",
            "chance": chance,
            "settings": settings,
        }
        replicated = settings <= min(FEW_SETTINGS, len(evidence.problem) / 2)
        case = "few-settings" if replicated else ""
        yield finding("no-signal", "serious", facts, case=case, words=words)


def baseline_as_good(evidence: Evidence) -> Iterator[Finding]:
    comparison = evidence.result.comparison
    if comparison is None:
        return
    level = [rival for rival in comparison.baselines if rival.verdict != "gp-better"]
    better = [rival for rival in level if rival.verdict == "gp-worse"]
    if not level:
        return
    # Of those that tie, the simplest is the one worth knowing about.
    rival = min(better, key=lambda rival: rival.difference.value) if better else level[0]
    facts = {
        "baseline": rival.name,
        "metric": comparison.metric,
        "gp": comparison.gp_loss,
        "rival": comparison.gp_loss + rival.difference.value,
        "low": rival.difference.low,
        "high": rival.difference.high,
    }
    words = {
        "baseline": message(f"study.baseline.{rival.name}"),
        "metric": message(f"study.loss.{comparison.metric}"),
    }
    matters = -rival.difference.value >= BEATEN * comparison.gp_loss
    severity: Severity = "warning" if better and matters else "note"
    yield finding("baseline-as-good", severity, facts, case=rival.verdict, words=words)


def miscalibration(evidence: Evidence) -> Iterator[Finding]:
    diagnostics = evidence.result.diagnostics
    if isinstance(diagnostics, ClassDiagnostics):
        if diagnostics.verdict == "overconfident":
            facts = {"confidence": diagnostics.confidence, "observed": diagnostics.hit_rate.value}
            yield finding("overconfident", "warning", facts)
        return
    coverage = diagnostics.coverage
    facts = {"observed": coverage.at_level.value, "rows": coverage.rows}
    if coverage.verdict == "narrow":
        case = "uneven" if evidence.problem.uneven else ""
        yield finding("intervals-too-narrow", "warning", facts, case=case)
    if coverage.verdict == "wide":
        yield finding("intervals-too-wide", "note", facts)


def outliers(evidence: Evidence) -> Iterator[Finding]:
    held_out, result = evidence.held_out, evidence.result
    if not isinstance(held_out, RegressionPredictions):
        return
    # Measured against the interval on the row's own side, which may be the long one.
    reach = np.where(held_out.residual > 0, held_out.upper, held_out.lower) - held_out.mean
    sd = np.maximum(np.abs(reach) / Z_AT_LEVEL, held_out.std)
    sd = _with_own_noise(sd, evidence.problem, held_out.rows)
    limit = max(OUTLIER_SDS, -ndtri(0.005 / len(sd)))
    far = np.flatnonzero(np.abs(held_out.residual) > limit * sd)
    far = held_out.rows[far[np.argsort(-np.abs(held_out.residual[far]))]]
    rows = pd.unique(np.concatenate([far, result.split.train[list(result.summary.outliers)]]))
    if len(rows):
        facts = {"count": len(rows), "rows": result.data.source_rows[rows[:100]].tolist()}
        yield finding("outliers", "warning", facts, words={"rows": _row_names(result, rows)})


def _with_own_noise(sd: Floats, problem: Problem, rows: Integers) -> Floats:
    """Intervals are those of a typical row. One declared to be less precise may lie farther out."""
    if problem.weights is not None:
        sd = sd * np.sqrt(np.maximum(np.median(problem.weights) / problem.weights[rows], 1.0))
    if problem.noise_std is not None:
        excess = problem.noise_std[rows] ** 2 - np.median(problem.noise_std) ** 2
        sd = np.sqrt(sd**2 + np.maximum(excess, 0.0))
    return sd


def _row_names(result: StudyResult, rows: Integers) -> list[object] | Message:
    external = np.isin(rows, result.split.test) & (result.test_source is not None)
    names = [
        message("findings.test-row" if outside else "findings.row", row=int(row))
        for row, outside in zip(result.data.source_rows[rows], external, strict=True)
    ]
    return some(names, LISTED)
