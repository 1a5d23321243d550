"""The tables that only a regression has."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from gpstudio.report.blocks import Table
from gpstudio.report.translation import Translator
from gpstudio.study.result import (
    Dataset,
    RegressionDiagnostics,
    RegressionPredictions,
    Tested,
)


def regression_tables(result: Tested, say: Translator) -> list[Table]:
    assert isinstance(result.diagnostics, RegressionDiagnostics)
    return [_coverage(result.diagnostics, say)]


def prediction_columns(
    found: RegressionPredictions, data: Dataset, say: Translator
) -> pd.DataFrame:
    written = data.frame[data.target].to_numpy()[found.rows]  # a limit reads <0.01
    return say.frame(
        truth=found.truth if found.censored is None else written,
        prediction=found.mean,
        residual=found.residual,
        std=found.std,
        lower=found.lower,
        upper=found.upper,
    )


def uncertainty_record(checks: RegressionDiagnostics) -> dict[str, Any]:
    found = checks.coverage
    return {"verdict": found.verdict, "coverage": asdict(found.at_level), "rows": found.rows}


def coverage_frame(checks: RegressionDiagnostics, say: Translator) -> pd.DataFrame:
    columns = {"level": checks.test_coverage.levels}
    for part, found in (("test", checks.test_coverage), ("cv", checks.cv_coverage)):
        if found is not None:
            columns |= {
                f"{part}_coverage": found.observed,
                f"{part}_low": found.low,
                f"{part}_high": found.high,
            }
    return say.frame(**columns)


def _coverage(checks: RegressionDiagnostics, say: Translator) -> Table:
    frame = coverage_frame(checks, say)
    test, folds = checks.test_coverage, checks.cv_coverage
    note = say("report.note.coverage", test=test.rows, cv=folds.rows) if folds else ""
    return say.table("coverage", frame, note, percent=tuple(frame.columns))
