"""What the diagnostic figures draw. All are of the test rows unless they say otherwise."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

from gpstudio.study.result.basics import Estimate, Floats, Integers, Metrics

# Each runs from too few hits to too many.
CoverageVerdict = Literal["narrow", "hold", "wide"]
ConfidenceVerdict = Literal["overconfident", "hold", "underconfident"]


@dataclass(frozen=True)
class Coverage:
    """How often central intervals held the truth, with Wilson bounds."""

    levels: Floats
    observed: Floats
    low: Floats
    high: Floats
    rows: int
    at_level: Estimate  # the entry for the 95% interval
    verdict: CoverageVerdict


@dataclass(frozen=True)
class Interpolation:
    """On a grid: predictions of whole levels, by models that were fitted without them."""

    columns: tuple[str, ...]  # the inputs whose levels were left out
    metrics: Metrics
    coverage: Coverage


@dataclass(frozen=True)
class Band:
    """The mean and 95% observation interval along the only input."""

    column: str
    grid: NDArray[Any]  # numbers, datetime64 or category names
    mean: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class RegressionDiagnostics:
    histogram_edges: Floats  # (bins + 1,) of the residuals
    histogram_counts: Integers
    normal_quantiles: Floats  # the Q-Q plot's x
    residual_quantiles: Floats  # its y: sorted residuals over their predicted sd; ideally y = x
    test_coverage: Coverage
    cv_coverage: Coverage | None  # an external validation has no folds
    coverage: (
        Coverage  # the headline: of both together; or between levels, or a test set that fails
    )
    band: Band | None
    interpolation: Interpolation | None = None


@dataclass(frozen=True)
class ClassScores:
    label: str  # a class; or "macro" and "weighted" for the averages
    support: int
    metrics: Metrics  # precision, recall, f1, auc, ap


@dataclass(frozen=True)
class ClassCurves:
    """One class against the rest. Long curves are thinned to at most 500 points."""

    label: str
    auc: float
    ap: float
    prevalence: float
    roc_false_positive: Floats
    roc_true_positive: Floats
    pr_recall: Floats
    pr_precision: Floats
    thresholds: Floats
    threshold_precision: Floats
    threshold_recall: Floats
    threshold_f1: Floats
    calibration_predicted: Floats  # the mean probability in each bin
    calibration_observed: Floats
    calibration_counts: Integers


@dataclass(frozen=True)
class ClassDiagnostics:
    confusion: Integers  # (true class, predicted class)
    per_class: tuple[ClassScores, ...]
    averages: tuple[ClassScores, ...]
    curves: tuple[ClassCurves, ...]  # the positive class; or each class among the test rows
    train_counts: Integers  # (classes,)
    test_counts: Integers
    # Over the test and out-of-fold rows together, or a separate test set that fails:
    confidence: float  # the mean probability given to the predicted class
    hit_rate: Estimate  # how often that class was right
    verdict: ConfidenceVerdict
