"""What a careful reviewer would point out. A finding is data; the catalogue words it."""

from typing import get_args

from gpstudio.study.findings import of_data, of_model, of_signal, of_validation
from gpstudio.study.findings.context import CheckContext
from gpstudio.study.result import Finding, Severity

__all__ = ["CheckContext", "find"]

# Within a severity, findings keep this order.
_CHECKS = (
    of_data.target_leak,
    of_signal.signal,
    of_signal.poor_recall,
    of_signal.gap_between_test_and_folds,
    of_validation.related_rows,
    of_model.baseline_as_good,
    of_model.miscalibration,
    of_data.mistyped_inputs,
    of_data.duplicate_rows,
    of_model.outliers,
    of_validation.extrapolation,
    of_data.class_imbalance,
    of_data.correlated_inputs,
    of_data.id_column,
    of_validation.sampled_evaluation,
    of_validation.small_test_set,
    of_validation.small_folds,
)


def find(context: CheckContext) -> tuple[Finding, ...]:
    found = [finding for check in _CHECKS for finding in check(context)]
    if {"no-signal", "too-few-to-say", "repeats-only"} & {finding.code for finding in found}:
        # A tie with guessing is no news, but a baseline that clearly does better is.
        found = [f for f in found if (f.code, f.severity) != ("baseline-as-good", "note")]
    return tuple(sorted(found, key=lambda finding: get_args(Severity).index(finding.severity)))
