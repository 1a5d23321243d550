"""Everything that a study found, as frozen data. Reports draw it and compute nothing.

Rows are named by their position in `Dataset.frame`, and classes by their position in
`Dataset.classes`. A metric that is undefined on some rows (R² of a constant, MAPE at a zero)
is left out of its mapping, never NaN. Metric keys are worded by "study.metric.<key>":

    regression      rmse, mae, r2, mape (percent), coverage (share inside the 95% interval),
                    width (of that interval), crps, log_density
    classification  accuracy, precision, recall, f1, auc, ap, log_loss, brier

With two classes, precision, recall, F1, AUC and AP are the positive class's. With more, they
are macro averages, one class against the rest.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.estimators.summary import ModelSummary
from gpstudio.locales import Message
from gpstudio.options import StudyOptions, Task

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]
Metrics = dict[str, float]
Model = Any  # a fitted GaussianProcessRegressor or GaussianProcessClassifier
ColumnKind = Literal["number", "date", "category"]

LEVEL = 0.95  # of every prediction interval, band and bootstrap interval


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


# The data and its split


@dataclass(frozen=True)
class Source:
    """One table as it was read."""

    frame: pd.DataFrame  # every row and column
    source_rows: Integers  # each row's number in the file, as a spreadsheet shows it
    notes: tuple[Message, ...]  # what the reader changed
    name: str | None = None  # the file's name; None for a DataFrame
    content: bytes | None = None  # the file, byte for byte; None for a DataFrame


@dataclass(frozen=True)
class Dataset:
    """The rows that the study used: those of the main file, then those of the test file."""

    frame: pd.DataFrame  # raw, with every column of the table
    source_rows: Integers  # (n,) a test file's rows are numbered within that file
    target: str
    features: tuple[str, ...]
    task: Task
    y: NDArray[Any]  # (n,) numbers, or class positions
    classes: tuple[str, ...] = ()
    positive: int | None = None  # with two classes
    rows_without_target: int = 0
    left_out: tuple[tuple[str, Message], ...] = ()  # each column that is no input, and why


@dataclass(frozen=True)
class Split:
    scheme: Literal["random", "group", "time", "column", "file"]
    train: Integers
    test: Integers
    stratified: bool
    description: Message  # one sentence, with the counts


@dataclass(frozen=True)
class Sampling:
    """Whether a step used all the rows open to it, or a random sample."""

    used: int
    available: int

    @property
    def sampled(self) -> bool:
        return self.used < self.available


# Predictions and their scores


@dataclass(frozen=True)
class RegressionPredictions:
    rows: Integers
    truth: Floats
    mean: Floats
    residual: Floats  # truth - mean
    std: Floats
    lower: Floats
    upper: Floats
    crps: Floats
    log_density: Floats
    covered: Flags  # (n, levels) inside the central interval at each of `Coverage.levels`
    extrapolated: Flags


@dataclass(frozen=True)
class ClassPredictions:
    rows: Integers
    truth: Integers
    predicted: Integers
    probabilities: Floats  # (n, classes)
    extrapolated: Flags


Predictions = RegressionPredictions | ClassPredictions


@dataclass(frozen=True)
class Evaluation:
    predictions: Predictions
    metrics: Metrics
    intervals: dict[str, Estimate]  # bootstrap, where it varies; not for training rows or folds


@dataclass(frozen=True)
class Fold:
    number: int  # from 1, running on through the repeats
    repeat: int  # from 1
    train_rows: int
    evaluation: Evaluation


@dataclass(frozen=True)
class CrossValidation:
    scheme: Literal["k-fold", "group", "time", "leave-one-out"]
    folds: tuple[Fold, ...]  # empty for leave-one-out, whose folds are too small to score
    repeats: int
    mean: Metrics  # over the folds; pooled, for a metric that no single fold defines
    std: Metrics  # divisor K; it lacks the pooled metrics
    pooled: Evaluation  # every out-of-fold prediction
    fold_numbers: Integers  # of each pooled prediction
    sampling: Sampling
    description: Message  # one sentence, with the counts and whether rows were sampled


@dataclass(frozen=True)
class LearningCurve:
    metric: str  # "rmse" or "accuracy"
    sizes: Integers  # training rows, averaged over the folds
    train_mean: Floats
    train_std: Floats  # divisor K
    validation_mean: Floats
    validation_std: Floats
    sampling: Sampling
    description: Message


# What the diagnostic figures draw. All are of the test rows unless they say otherwise.


@dataclass(frozen=True)
class Coverage:
    """How often central intervals held the truth, with Wilson bounds."""

    levels: Floats
    observed: Floats
    low: Floats
    high: Floats
    rows: int
    at_level: Estimate  # the entry for the 95% interval
    verdict: Literal["hold", "narrow", "wide"]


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
    cv_coverage: Coverage
    coverage: Coverage  # of the test and out-of-fold rows together: the headline
    band: Band | None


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
    # Over the test and out-of-fold rows together: do the probabilities hold?
    confidence: float  # the mean probability given to the predicted class
    hit_rate: Estimate  # how often that class was right
    verdict: Literal["hold", "overconfident", "underconfident"]


# Baselines


@dataclass(frozen=True)
class Baseline:
    name: str  # worded by "study.baseline.<name>"
    cv: Metrics  # mean over the same folds as the GP's
    test: Metrics
    train_rows: int  # behind the test metrics
    difference: Estimate  # its loss minus the GP's, on the same rows: above 0, the GP is ahead
    verdict: Literal["gp-better", "tie", "gp-worse"]


@dataclass(frozen=True)
class Comparison:
    metric: str  # the loss compared: "rmse" or "log_loss"
    rows: int  # the held-out rows that the differences are paired on
    gp_loss: float  # on those rows
    baselines: tuple[Baseline, ...]
    best: Baseline  # the strongest rival
    description: Message


# Explanations, by original column and in its units. For a classifier they explain the
# probability of one class, `Explanations.label`, but effect curves come for every class.


@dataclass(frozen=True)
class Effect:
    """Partial dependence: the mean prediction as one input moves, with its 95% band."""

    column: str
    kind: ColumnKind
    grid: NDArray[Any]  # numbers, datetime64 or category names
    labels: tuple[str, ...]  # one per curve: the target's name, or classes
    mean: Floats  # (grid, curves)
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class Surface:
    columns: tuple[str, str]
    kinds: tuple[ColumnKind, ColumnKind]
    x: NDArray[Any]
    y: NDArray[Any]
    mean: Floats  # (len(y), len(x)), as `contourf` takes it


@dataclass(frozen=True)
class Permutation:
    """How much the test loss grows when one input is shuffled, largest first."""

    metric: str  # "rmse" or "log_loss"
    columns: tuple[str, ...]
    mean: Floats
    std: Floats  # over the repeats
    repeats: int
    sampling: Sampling


@dataclass(frozen=True)
class Shap:
    """Shapley values of test rows. Columns run from the largest mean |value| down."""

    columns: tuple[str, ...]
    rows: Integers
    values: Floats  # (rows, columns); base + a row's sum is its prediction
    importance: Floats  # (columns,) mean |value|
    ranks: Floats  # (rows, columns) the input's rank in 0-1, for colour; NaN if blank or text
    base: float
    predictions: Floats
    background_rows: int
    exact: bool  # every coalition was evaluated, not a sample of orders


@dataclass(frozen=True)
class Sobol:
    """Variance shares of the prediction, with inputs drawn independently; largest total first."""

    columns: tuple[str, ...]
    first: Floats
    total: Floats
    samples: int


@dataclass(frozen=True)
class Explanations:
    label: str | None
    permutation: Permutation
    effects: tuple[Effect, ...]  # the most important inputs first
    surface: Surface | None  # needs two inputs
    shap: Shap
    sobol: Sobol | None  # regression only
    notes: tuple[Message, ...]  # how each was computed, and on how many rows


# The data, described


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: ColumnKind
    count: int
    blanks: int
    distinct: int
    statistics: dict[str, Any]  # numbers: mean, std, min, median, max; dates: the last three
    most_common: str | None  # categories only


@dataclass(frozen=True)
class Description:
    columns: tuple[ColumnSummary, ...]  # the inputs, then the target
    correlated: tuple[str, ...]  # the numeric ones that vary
    correlation: Floats  # Pearson, between them; NaN where two share few rows


@dataclass(frozen=True)
class Finding:
    code: str  # its short title is "findings.<code>.title"
    severity: Literal["serious", "warning", "note"]
    message: Message  # with the evidence in words
    remedy: Message
    evidence: dict[str, Any]  # plain JSON values


@dataclass(frozen=True, repr=False)
class StudyResult:
    options: StudyOptions  # with one target
    source: Source
    test_source: Source | None
    data: Dataset
    split: Split
    processed: pd.DataFrame  # every row of `data.frame` through the fitted preprocessing
    model: Model  # fitted on the training rows: the one that the test metrics describe
    summary: ModelSummary
    final_model: Model | None  # fitted on all rows, with `refit_all`
    train: Evaluation
    test: Evaluation
    cv: CrossValidation
    learning_curve: LearningCurve
    diagnostics: RegressionDiagnostics | ClassDiagnostics
    comparison: Comparison | None  # None with `quick`, as are the next two
    explanations: Explanations | None
    description: Description | None
    findings: tuple[Finding, ...]  # the gravest first
    notes: tuple[Message, ...]  # the study's own decisions: the task, rows set aside, ...

    @property
    def metrics(self) -> dict[str, Metrics]:
        return {"train": self.train.metrics, "cv": self.cv.mean, "test": self.test.metrics}

    def __repr__(self) -> str:
        scores = ", ".join(f"{name}={value:.4g}" for name, value in self.test.metrics.items())
        return f"<{self.data.task} study of {self.data.target!r}; test {scores}>"
