"""Checks of the table itself."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpstudio.study.description import correlations
from gpstudio.study.findings.context import LISTED, CheckContext, finding, sentence
from gpstudio.study.result import Finding, Severity
from gpstudio.study.task import Task
from gpstudio.tables.cells import as_text
from gpstudio.tables.names import some
from gpstudio.tables.table import kind_of

LEAK = 0.99  # the share of the target that one input explains
CORRELATED = 0.9
IMBALANCE = 4  # the largest class over the smallest
_LEAK_ROWS = 5000


def target_leak(context: CheckContext) -> Iterator[Finding]:
    task, train = context.task, context.result.split.train
    for warning in context.prepared.columns.warnings:
        yield finding("target-leak", "serious", {}, case="sum", words={"warning": warning})
    if task.X.shape[1] < 2:
        return
    # Copies would vouch for each other, and a table sorted by its target would for any tie.
    distinct = train[np.unique(task.design_points[train], return_index=True)[1]]
    rows = task.take(task.random("leak").permutation(distinct)[:_LEAK_ROWS])
    # A trend follows the time closely, but the time is always known beforehand.
    suspects = rows.X.columns.difference([context.prepared.columns.roles.get("time")], sort=False)
    shares = {name: _explained_alone(rows.X[name], rows) for name in suspects}
    if columns := [name for name, share in shares.items() if share >= LEAK]:
        facts = {"columns": columns, "share": min(shares[name] for name in columns)}
        yield finding("target-leak", "serious", facts, words={"columns": some(columns, LISTED)})


def _explained_alone(values: pd.Series, rows: Task) -> float:
    """How much of the target one column explains, judged by neighbours in that column's order."""
    codes = pd.factorize(values, sort=kind_of(values) != "category")[0]
    known = np.flatnonzero(codes >= 0)
    order = known[np.argsort(codes[known], kind="stable")]
    y = rows.y[order]
    if len(y) < max(10, len(rows) / 2) or y.min() == y.max() or np.ptp(codes[order]) == 0:
        return 0.0
    x = values.to_numpy(float)[order] if kind_of(values) == "number" else None
    return rows.explained_by_order(order, x)


def mistyped_inputs(context: CheckContext) -> Iterator[Finding]:
    source_rows = context.result.data.source_rows
    cells = [
        {"row": int(source_rows[cell.row]), "column": cell.column, "value": cell.value}
        for cell in context.result.data.mistyped
    ]
    if cells:
        shown = (c | {"value": as_text(c["value"])} for c in cells)
        words = {"cells": some((sentence("findings.cell", cell) for cell in shown), LISTED)}
        yield finding("mistyped-input", "warning", {"cells": cells[:100]}, words=words)


def duplicate_rows(context: CheckContext) -> Iterator[Finding]:
    task, split = context.task, context.result.split
    rows = pd.DataFrame({"inputs": task.design_points, "target": task.y})
    if not (copies := int(rows.duplicated().sum())):
        return
    keys = rows.groupby(["inputs", "target"]).ngroup().to_numpy()
    crossing = int(np.isin(keys[split.test], keys[split.train]).sum())
    facts = {"copies": copies, "rows": len(task), "crossing": crossing}
    if copies <= 2 * _copies_by_chance(task):
        yield finding("duplicate-rows", "note", facts, case="expected")
    elif crossing:
        yield finding("duplicate-rows", "warning", facts, case="crossing")
    else:
        severity: Severity = "warning" if copies >= 0.05 * len(task) else "note"
        yield finding("duplicate-rows", severity, facts, case="together")


def _copies_by_chance(task: Task) -> int:
    """The repeats that remain with every column shuffled: many, if all have few values."""
    random = task.random("copies")
    columns = [task.y, *(values for _, values in task.X.items())]
    shuffled = np.column_stack([random.permutation(pd.factorize(c)[0]) for c in columns])
    return int(pd.DataFrame(shuffled).duplicated().sum())


def class_imbalance(context: CheckContext) -> Iterator[Finding]:
    data = context.result.data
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


def correlated_inputs(context: CheckContext) -> Iterator[Finding]:
    names, r = correlations(context.task.X)
    strength = np.triu(np.abs(np.nan_to_num(r)), k=1)
    pairs = sorted(np.argwhere(strength >= CORRELATED), key=lambda pair: -strength[*pair])
    if not pairs:
        return
    found = [{"first": names[i], "second": names[j], "r": float(r[i, j])} for i, j in pairs]
    worded = some((sentence("findings.pair", pair) for pair in found), 4)
    facts = {"count": len(found), "pairs": found[:100]}
    yield finding("correlated-inputs", "warning", facts, words={"pairs": worded})


def id_column(context: CheckContext) -> Iterator[Finding]:
    X = context.task.X
    labels = (name for name, values in X.items() if kind_of(values) == "category")
    if used := [name for name in labels if X[name].nunique() > 0.9 * len(X)]:
        yield finding("id-column", "warning", {"columns": used}, case="used")
    elif identifiers := context.prepared.columns.identifiers:
        yield finding("id-column", "note", {"columns": list(identifiers)}, case="left-out")
