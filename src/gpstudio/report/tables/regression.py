"""The tables that only a regression has."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from gpstudio.report.blocks import Table
from gpstudio.report.translation import Translator
from gpstudio.study.result import Dataset, RegressionDiagnostics, RegressionPredictions, StudyResult


def regression_tables(result: StudyResult, say: Translator) -> list[Table]:
    assert isinstance(result.diagnostics, RegressionDiagnostics)
    return [] if result.options.quick else [_coverage(result.diagnostics, say)]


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
    test, held_out = checks.test_coverage, checks.cv_coverage
    return say.frame(
        level=test.levels,
        test_coverage=test.observed,
        test_low=test.low,
        test_high=test.high,
        cv_coverage=held_out.observed,
        cv_low=held_out.low,
        cv_high=held_out.high,
    )


def _coverage(checks: RegressionDiagnostics, say: Translator) -> Table:
    frame = coverage_frame(checks, say)
    note = say("report.note.coverage", test=checks.test_coverage.rows, cv=checks.cv_coverage.rows)
    return say.table("coverage", frame, note, percent=tuple(frame.columns))
