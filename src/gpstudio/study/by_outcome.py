"""Each input by class, with the usual test of a difference: a clinical paper's Table 1."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from gpstudio.study.result import Floats, InputByOutcome
from gpstudio.study.task import Task
from gpstudio.tables.table import kind_of

_SHAPIRO_ROWS = 5000  # its p-value holds up to here
_SMALL_EXPECTED_COUNT = 5


def inputs_by_outcome(task: Task) -> tuple[InputByOutcome, ...]:
    described = []
    for _, values in task.X.items():
        if kind_of(values) == "category" or values.nunique() <= 2:
            described.append(_counted(values, task))
        elif kind_of(values) == "number":
            described.append(_measured(values, task))
    return tuple(described)


def _measured(values: pd.Series, task: Task) -> InputByOutcome:
    """Mean and sd where every class passes for normal; otherwise median and quartiles."""
    classes = [values[task.y == k].dropna().to_numpy(float) for k in range(len(task.classes))]
    present = [each for each in classes if len(each)]
    normal = all(map(_looks_normal, present))

    def summary(x: Floats) -> Any:
        if not len(x):
            return [np.nan] * 3
        return [x.mean(), x.std(ddof=1), np.nan] if normal else np.quantile(x, [0.5, 0.25, 0.75])

    test = p_value = None
    if len(present) == 2:
        test = "welch" if normal else "mann-whitney"
        found = (
            stats.ttest_ind(*present, equal_var=False) if normal else stats.mannwhitneyu(*present)
        )
        p_value = float(found.pvalue)
    elif len(present) > 2:
        test = "anova" if normal else "kruskal"
        p_value = float((stats.f_oneway if normal else stats.kruskal)(*present).pvalue)
    table = np.array([[summary(each) for each in (np.concatenate(present), *classes)]])
    blanks = int(values.isna().sum())
    return InputByOutcome(
        str(values.name), "mean" if normal else "median", ("",), table, blanks, test, p_value
    )


def _looks_normal(x: Floats) -> bool:
    return 3 <= len(x) <= _SHAPIRO_ROWS and bool(np.ptp(x) > 0 and stats.shapiro(x).pvalue > 0.05)


def _counted(values: pd.Series, task: Task) -> InputByOutcome:
    codes, levels = pd.factorize(values, sort=True)
    counts = np.zeros((len(levels), len(task.classes)), dtype=int)
    np.add.at(counts, (codes[codes >= 0], task.y[codes >= 0]), 1)
    test, p_value = _association(counts[:, counts.any(axis=0)], task.random("fisher"))
    counts = np.column_stack([counts.sum(axis=1), counts])
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    table = np.stack([counts, shares, np.full(counts.shape, np.nan)], axis=-1)
    names = tuple(f"{v:g}" if isinstance(v, float) else str(v) for v in levels)
    blanks = int((codes < 0).sum())
    return InputByOutcome(str(values.name), "count", names, table, blanks, test, p_value)


def _association(counts: Any, random: np.random.Generator) -> tuple[str | None, float | None]:
    if min(counts.shape) < 2:
        return None, None
    found = stats.chi2_contingency(counts, correction=False)
    if found.expected_freq.min() >= _SMALL_EXPECTED_COUNT:
        return "chi-squared", float(found.pvalue)
    if counts.shape == (2, 2):
        return "fisher", float(stats.fisher_exact(counts).pvalue)
    tables = stats.random_table(counts.sum(axis=1), counts.sum(axis=0))
    drawn = tables.logpmf(tables.rvs(9999, random_state=random))
    return "fisher-sampled", float(1 + (drawn <= tables.logpmf(counts) + 1e-9).sum()) / 10_000
