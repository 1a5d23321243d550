"""Everything that a study found, as frozen data. Reports draw it and compute nothing.

Rows are named by their position in `Dataset.frame`, and classes by their position in
`Dataset.classes`. A metric that is undefined on some rows (R² of a constant, MAPE at a zero)
is left out of its mapping, never NaN. Metric keys are worded by "study.metric.<key>":

    regression      rmse, mae, r2, mape (percent), coverage (share inside the 95% interval),
                    width (of that interval), crps, log_density, and with censored rows
                    beyond_limit (their share that is predicted beyond the limit)
    classification  accuracy, precision, recall, f1, auc, ap, log_loss, brier

With two classes, precision, recall, F1, AUC and AP are the positive class's. With more, they
are macro averages, one class against the rest.
"""

from gpstudio.study.result.basics import (
    LEVEL,
    ColumnKind,
    Estimate,
    Flags,
    Floats,
    Integers,
    Metrics,
    Model,
    Sampling,
    Sides,
)
from gpstudio.study.result.borrowing import Borrowing, GivenMeasured, Overlap, Pairing, Quantity
from gpstudio.study.result.checks import (
    Band,
    ClassCurves,
    ClassDiagnostics,
    ClassScores,
    ConfidenceVerdict,
    Coverage,
    CoverageVerdict,
    Interpolation,
    RegressionDiagnostics,
)
from gpstudio.study.result.clinical import (
    AucTest,
    Clinical,
    Decisions,
    InputByOutcome,
    OperatingPoint,
)
from gpstudio.study.result.data import ColumnSummary, Dataset, Description, Question, Source, Split
from gpstudio.study.result.explained import (
    DetailedExplanations,
    Effect,
    Explanations,
    Interactions,
    Permutation,
    Shap,
    Sobol,
    Surface,
)
from gpstudio.study.result.scores import (
    GP,
    KERNELS,
    Baseline,
    ClassPredictions,
    Comparison,
    CrossValidation,
    Evaluation,
    Fold,
    LearningCurve,
    Predictions,
    RegressionPredictions,
    RepeatedSplits,
    pool,
    strongest,
)
from gpstudio.study.result.whole import ExternalValidation, Finding, Severity, StudyResult, Tested

__all__ = [
    "GP",
    "KERNELS",
    "LEVEL",
    "AucTest",
    "Band",
    "Baseline",
    "Borrowing",
    "ClassCurves",
    "ClassDiagnostics",
    "ClassPredictions",
    "ClassScores",
    "Clinical",
    "ColumnKind",
    "ColumnSummary",
    "Comparison",
    "ConfidenceVerdict",
    "Coverage",
    "CoverageVerdict",
    "CrossValidation",
    "Dataset",
    "Decisions",
    "Description",
    "DetailedExplanations",
    "Effect",
    "Estimate",
    "Evaluation",
    "Explanations",
    "ExternalValidation",
    "Finding",
    "Flags",
    "Floats",
    "Fold",
    "GivenMeasured",
    "InputByOutcome",
    "Integers",
    "Interactions",
    "Interpolation",
    "LearningCurve",
    "Metrics",
    "Model",
    "OperatingPoint",
    "Overlap",
    "Pairing",
    "Permutation",
    "Predictions",
    "Quantity",
    "Question",
    "RegressionDiagnostics",
    "RegressionPredictions",
    "RepeatedSplits",
    "Sampling",
    "Severity",
    "Shap",
    "Sides",
    "Sobol",
    "Source",
    "Split",
    "StudyResult",
    "Surface",
    "Tested",
    "pool",
    "strongest",
]
