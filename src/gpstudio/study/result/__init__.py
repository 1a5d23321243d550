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
from gpstudio.study.result.data import ColumnSummary, Dataset, Description, Question, Source, Split
from gpstudio.study.result.explained import Effect, Explanations, Permutation, Shap, Sobol, Surface
from gpstudio.study.result.scores import (
    Baseline,
    ClassPredictions,
    Comparison,
    CrossValidation,
    Evaluation,
    Fold,
    LearningCurve,
    Predictions,
    RegressionPredictions,
    pool,
)
from gpstudio.study.result.whole import Finding, Severity, StudyResult

__all__ = [
    "LEVEL",
    "Band",
    "Baseline",
    "ClassCurves",
    "ClassDiagnostics",
    "ClassPredictions",
    "ClassScores",
    "ColumnKind",
    "ColumnSummary",
    "Comparison",
    "ConfidenceVerdict",
    "Coverage",
    "CoverageVerdict",
    "CrossValidation",
    "Dataset",
    "Description",
    "Effect",
    "Estimate",
    "Evaluation",
    "Explanations",
    "Finding",
    "Flags",
    "Floats",
    "Fold",
    "Integers",
    "Interpolation",
    "LearningCurve",
    "Metrics",
    "Model",
    "Permutation",
    "Predictions",
    "Question",
    "RegressionDiagnostics",
    "RegressionPredictions",
    "Sampling",
    "Severity",
    "Shap",
    "Sides",
    "Sobol",
    "Source",
    "Split",
    "StudyResult",
    "Surface",
    "pool",
]
