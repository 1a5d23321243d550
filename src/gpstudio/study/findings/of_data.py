"""Faults of the table itself, which any model would meet."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpstudio.study.description import correlations
from gpstudio.study.findings.evidence import LISTED, Evidence, finding, sentence
from gpstudio.study.problem import Problem
from gpstudio.study.result import Finding, Floats, Severity
from gpstudio.tables.names import some
from gpstudio.tables.table import kind_of

LEAK = 0.99  # the share of the target that one input explains
CORRELATED = 0.9
IMBALANCE = 4  # the largest class over the smallest
_LEAK_ROWS = 5000


def target_leak(evidence: Evidence) -> Iterator[Finding]:
    problem, train = evidence.problem, evidence.result.split.train
    for warning in evidence.columns.warnings:
        yield finding("target-leak", "serious", {}, case="sum", words={"warning": warning})
    if problem.X.shape[1] < 2:
        return
    # Copies would vouch for each other, and a table sorted by its target would for any tie.
    distinct = train[np.unique(problem.settings[train], return_index=True)[1]]
    rows = problem.take(problem.random("leak").permutation(distinct)[:_LEAK_ROWS])
    # A trend follows the time closely, but the time is always known beforehand.
    suspects = rows.X.columns.difference([evidence.columns.roles.get("time")], sort=False)
    shares = {name: _explained_alone(rows.X[name], rows) for name in suspects}
    if columns := [name for name, share in shares.items() if share >= LEAK]:
        facts = {"columns": columns, "share": min(shares[name] for name in columns)}
        yield finding("target-leak", "serious", facts, words={"columns": some(columns, LISTED)})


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
    if kind_of(values) == "number":
        return 1 - _scatter(values.to_numpy(float)[order], y) / float(y.var())
    return float(1 - np.mean(np.diff(y) ** 2) / (2 * y.var()))


def _scatter(x: Floats, y: Floats) -> float:
    """The noise variance about any smooth curve, from each row's distance to the line between
    its two neighbours (Gasser, Sroka & Jennen-Steinmetz, 1986). `x` is sorted."""
    span = x[2:] - x[:-2]
    left = np.divide(x[2:] - x[1:-1], span, out=np.full(len(span), 0.5), where=span > 0)
    gaps = left * y[:-2] + (1 - left) * y[2:] - y[1:-1]
    return float(np.mean(gaps**2 / (1 + left**2 + (1 - left) ** 2)))


def duplicate_rows(evidence: Evidence) -> Iterator[Finding]:
    problem, split = evidence.problem, evidence.result.split
    rows = pd.DataFrame({"inputs": problem.settings, "target": problem.y})
    if not (copies := int(rows.duplicated().sum())):
        return
    keys = rows.groupby(["inputs", "target"]).ngroup().to_numpy()
    crossing = int(np.isin(keys[split.test], keys[split.train]).sum())
    facts = {"copies": copies, "rows": len(problem), "crossing": crossing}
    if copies <= 2 * _copies_by_chance(problem):
        yield finding("duplicate-rows", "note", facts, case="expected")
    elif crossing:
        yield finding("duplicate-rows", "warning", facts, case="crossing")
    else:
        severity: Severity = "warning" if copies >= 0.05 * len(problem) else "note"
        yield finding("duplicate-rows", severity, facts, case="together")


def _copies_by_chance(problem: Problem) -> int:
    """The repeats that remain with every column shuffled: many, if all have few values."""
    random = problem.random("copies")
    columns = [problem.y, *(values for _, values in problem.X.items())]
    shuffled = np.column_stack([random.permutation(pd.factorize(c)[0]) for c in columns])
    return int(pd.DataFrame(shuffled).duplicated().sum())


def class_imbalance(evidence: Evidence) -> Iterator[Finding]:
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
        yield finding("class-imbalance", "warning", facts)


def correlated_inputs(evidence: Evidence) -> Iterator[Finding]:
    names, r = correlations(evidence.problem.X)
    strength = np.triu(np.abs(np.nan_to_num(r)), k=1)
    pairs = sorted(np.argwhere(strength >= CORRELATED), key=lambda pair: -strength[*pair])
    if not pairs:
        return
    found = [{"first": names[i], "second": names[j], "r": float(r[i, j])} for i, j in pairs]
    worded = some((sentence("findings.pair", pair) for pair in found), 4)
    facts = {"count": len(found), "pairs": found[:100]}
    yield finding("correlated-inputs", "warning", facts, words={"pairs": worded})


def id_column(evidence: Evidence) -> Iterator[Finding]:
    X = evidence.problem.X
    labels = (name for name, values in X.items() if kind_of(values) == "category")
    if used := [name for name in labels if X[name].nunique() > 0.9 * len(X)]:
        yield finding("id-column", "warning", {"columns": used}, case="used")
    elif identifiers := evidence.columns.identifiers:
        yield finding("id-column", "note", {"columns": list(identifiers)}, case="left-out")
