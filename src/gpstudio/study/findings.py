"""What a careful reviewer would point out. A finding is data; the catalogue words it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import bdtrc, ndtri

from gpstudio.locales import Message, message
from gpstudio.study.dataset import Columns
from gpstudio.study.description import correlations
from gpstudio.study.diagnostics import Z_AT_LEVEL
from gpstudio.study.problem import Problem
from gpstudio.study.result import (
    ClassDiagnostics,
    Estimate,
    Finding,
    Integers,
    Predictions,
    RegressionPredictions,
    StudyResult,
)
from gpstudio.tables.names import some
from gpstudio.tables.table import kind_of

Severity = Literal["serious", "warning", "note"]
_GRAVEST_FIRST = ("serious", "warning", "note")

LEAK = 0.99  # the share of the target that one input explains
BEATEN = 0.05  # how much lower a baseline's loss must be to deserve a warning
CORRELATED = 0.9
IMBALANCE = 4  # the largest class over the smallest
OUTLIER_SDS = 4.5
SMALL_TEST = 20
_SHOWS_SIGNAL = 8  # held-out rows; fewer may all come out right by luck
_LEAK_ROWS = 5000
_LISTED = 8


@dataclass(frozen=True)
class Evidence:
    result: StudyResult  # complete but for its findings
    problem: Problem
    held_out: Predictions  # the test rows and the out-of-fold ones, each once
    columns: Columns


def find(evidence: Evidence) -> tuple[Finding, ...]:
    found = [finding for check in _CHECKS for finding in check(evidence)]
    if any(finding.code == "no-signal" for finding in found):
        found = [finding for finding in found if finding.code != "baseline-as-good"]
    return tuple(sorted(found, key=lambda finding: _GRAVEST_FIRST.index(finding.severity)))


def _finding(
    code: str,
    severity: Severity,
    facts: dict[str, Any],
    *,
    case: str = "",
    words: dict[str, Any] | None = None,
) -> Finding:
    """`words` holds what the sentence needs beyond, or in place of, the plain facts."""
    key = f"findings.{code}.{case}" if case else f"findings.{code}"
    values = facts | (words or {})
    remedy = Message(f"{key}.remedy", values)
    return Finding(code, severity, Message(f"{key}.message", values), remedy, facts)


def _no_signal(evidence: Evidence) -> Iterator[Finding]:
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
        words = {"metric": message(f"study.metric.{metric}"), "chance": chance}
        yield _finding("no-signal", "serious", facts, words=words)


def _target_leak(evidence: Evidence) -> Iterator[Finding]:
    problem, train = evidence.problem, evidence.result.split.train
    for warning in evidence.columns.warnings:
        yield _finding("target-leak", "serious", {}, case="sum", words={"warning": warning})
    if problem.X.shape[1] < 2:
        return
    # Copies would vouch for each other, and a table sorted by its target would for any tie.
    distinct = train[np.unique(problem.settings[train], return_index=True)[1]]
    rows = problem.take(problem.random("leak").permutation(distinct)[:_LEAK_ROWS])
    shares = {name: _explained_alone(values, rows) for name, values in rows.X.items()}
    if columns := [name for name, share in shares.items() if share >= LEAK]:
        facts = {"columns": columns, "share": min(shares[name] for name in columns)}
        yield _finding("target-leak", "serious", facts, words={"columns": some(columns, _LISTED)})


def _explained_alone(values: pd.Series, rows: Problem) -> float:
    """How much of the target one column explains, judged by neighbours in that column's order."""
    codes = pd.factorize(values, sort=kind_of(values) != "category")[0]
    known = np.flatnonzero(codes >= 0)
    order = known[np.argsort(codes[known], kind="stable")]
    y = rows.y[order]
    if len(y) < max(10, len(rows) / 2) or y.min() == y.max() or np.ptp(codes[order]) == 0:
        return 0.0
    if rows.classifies:
        counts = np.unique(y, return_counts=True)[1]
        changes = np.count_nonzero(np.diff(y)) - (len(counts) - 1)
        by_chance = len(y) - (counts**2).sum() / len(y) - (len(counts) - 1)
        return float(1 - changes / by_chance) if by_chance >= 15 else 0.0
    share = 1 - np.mean(np.diff(y) ** 2) / (2 * y.var())
    if kind_of(values) == "number":  # on few rows, neighbours are too far apart to show a line
        share = max(share, np.corrcoef(values.to_numpy(float)[order], y)[0, 1] ** 2)
    return float(share)


def _baseline_as_good(evidence: Evidence) -> Iterator[Finding]:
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
    yield _finding("baseline-as-good", severity, facts, case=rival.verdict, words=words)


def _miscalibration(evidence: Evidence) -> Iterator[Finding]:
    diagnostics = evidence.result.diagnostics
    if isinstance(diagnostics, ClassDiagnostics):
        if diagnostics.verdict == "overconfident":
            facts = {"confidence": diagnostics.confidence, "observed": diagnostics.hit_rate.value}
            yield _finding("overconfident", "warning", facts)
        return
    coverage = diagnostics.coverage
    facts = {"observed": coverage.at_level.value, "rows": coverage.rows}
    if coverage.verdict == "narrow":
        yield _finding("intervals-too-narrow", "warning", facts)
    if coverage.verdict == "wide":
        yield _finding("intervals-too-wide", "note", facts)


def _duplicate_rows(evidence: Evidence) -> Iterator[Finding]:
    problem, split = evidence.problem, evidence.result.split
    rows = pd.DataFrame({"inputs": problem.settings, "target": problem.y})
    if not (copies := int(rows.duplicated().sum())):
        return
    keys = rows.groupby(["inputs", "target"]).ngroup().to_numpy()
    crossing = int(np.isin(keys[split.test], keys[split.train]).sum())
    facts = {"copies": copies, "rows": len(problem), "crossing": crossing}
    if crossing:
        yield _finding("duplicate-rows", "warning", facts, case="crossing")
    else:
        severity: Severity = "warning" if copies >= 0.05 * len(problem) else "note"
        yield _finding("duplicate-rows", severity, facts, case="together")


def _outliers(evidence: Evidence) -> Iterator[Finding]:
    held_out, result = evidence.held_out, evidence.result
    if not isinstance(held_out, RegressionPredictions):
        return
    # Measured against the interval on the row's own side, which may be the long one.
    reach = np.where(held_out.residual > 0, held_out.upper, held_out.lower) - held_out.mean
    sd = np.maximum(np.abs(reach) / Z_AT_LEVEL, held_out.std)
    limit = max(OUTLIER_SDS, -ndtri(0.005 / len(sd)))
    far = np.flatnonzero(np.abs(held_out.residual) > limit * sd)
    far = held_out.rows[far[np.argsort(-np.abs(held_out.residual[far]))]]
    rows = pd.unique(np.concatenate([far, result.split.train[list(result.summary.outliers)]]))
    if len(rows):
        facts = {"count": len(rows), "rows": result.data.source_rows[rows[:100]].tolist()}
        yield _finding("outliers", "warning", facts, words={"rows": _row_names(result, rows)})


def _row_names(result: StudyResult, rows: Integers) -> list[object] | Message:
    external = np.isin(rows, result.split.test) & (result.test_source is not None)
    names = [
        message("findings.test-row" if outside else "findings.row", row=int(row))
        for row, outside in zip(result.data.source_rows[rows], external, strict=True)
    ]
    return some(names, _LISTED)


def _extrapolation(evidence: Evidence) -> Iterator[Finding]:
    result = evidence.result
    flags = result.test.predictions.extrapolated
    if not (count := int(flags.sum())):
        return
    # In a random split, a row is the largest or smallest of each column now and then.
    by_chance = 1 - (1 - 2 / (len(result.split.train) + 1)) ** len(result.data.features)
    unusual = count >= 0.1 * len(flags) and bdtrc(count - 1, len(flags), by_chance) < 1e-4
    facts = {"count": count, "rows": len(flags)}
    yield _finding("extrapolation", "warning" if unusual else "note", facts)


def _class_imbalance(evidence: Evidence) -> Iterator[Finding]:
    data = evidence.result.data
    if not data.classes:
        return
    counts = np.bincount(data.y)
    if counts.max() >= IMBALANCE * counts.min():
        facts = {
            "largest": data.classes[counts.argmax()],
            "largest_rows": int(counts.max()),
            "smallest": data.classes[counts.argmin()],
            "smallest_rows": int(counts.min()),
            "share": float(counts.max() / counts.sum()),
        }
        yield _finding("class-imbalance", "warning", facts)


def _correlated_inputs(evidence: Evidence) -> Iterator[Finding]:
    names, r = correlations(evidence.problem.X)
    strength = np.triu(np.abs(np.nan_to_num(r)), k=1)
    pairs = sorted(np.argwhere(strength >= CORRELATED), key=lambda pair: -strength[*pair])
    if not pairs:
        return
    found = [{"first": names[i], "second": names[j], "r": float(r[i, j])} for i, j in pairs]
    worded = some((Message("findings.pair", pair) for pair in found), 4)
    facts = {"count": len(found), "pairs": found[:100]}
    yield _finding("correlated-inputs", "warning", facts, words={"pairs": worded})


def _id_column(evidence: Evidence) -> Iterator[Finding]:
    X = evidence.problem.X
    labels = (name for name, values in X.items() if kind_of(values) == "category")
    if used := [name for name in labels if X[name].nunique() > 0.9 * len(X)]:
        yield _finding("id-column", "warning", {"columns": used}, case="used")
    elif identifiers := evidence.columns.identifiers:
        yield _finding("id-column", "note", {"columns": list(identifiers)}, case="left-out")


def _sampled_evaluation(evidence: Evidence) -> Iterator[Finding]:
    cv, curve = evidence.result.cv.sampling, evidence.result.learning_curve.sampling
    if cv.sampled or curve.sampled:
        facts = {"cv_rows": cv.used, "curve_rows": curve.used, "rows": cv.available}
        yield _finding("sampled-evaluation", "note", facts)


def _small_test_set(evidence: Evidence) -> Iterator[Finding]:
    if (rows := len(evidence.result.split.test)) < SMALL_TEST:
        yield _finding("small-test-set", "note", {"rows": rows})


# Within a severity, findings keep this order.
_CHECKS = (
    _target_leak,
    _no_signal,
    _baseline_as_good,
    _miscalibration,
    _duplicate_rows,
    _outliers,
    _extrapolation,
    _class_imbalance,
    _correlated_inputs,
    _id_column,
    _sampled_evaluation,
    _small_test_set,
)
