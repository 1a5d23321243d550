"""A study's result as a whole."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from gpstudio import __version__
from gpstudio.gp.summary import ModelSummary
from gpstudio.locales import Message
from gpstudio.options import StudyOptions
from gpstudio.study.result.basics import Integers, Metrics, Model
from gpstudio.study.result.borrowing import Borrowing
from gpstudio.study.result.checks import ClassDiagnostics, RegressionDiagnostics
from gpstudio.study.result.clinical import Clinical
from gpstudio.study.result.data import Dataset, Description, Source, Split
from gpstudio.study.result.explained import DetailedExplanations, Explanations
from gpstudio.study.result.scores import (
    Comparison,
    CrossValidation,
    Evaluation,
    LearningCurve,
    RepeatedSplits,
)

Severity = Literal["serious", "warning", "note"]  # the gravest first


@dataclass(frozen=True)
class Finding:
    code: str  # its short title is "findings.<code>.title"
    severity: Severity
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
    groups: Integers | None = None  # (n,) rows of one group are not independent
    version: str = __version__  # of the gpstudio that ran the study
    borrowing: Borrowing | None = None  # with related columns or cheaper levels
    # These come on request.
    repeats: RepeatedSplits | None = None
    details: DetailedExplanations | None = None
    clinical: Clinical | None = None

    @property
    def metrics(self) -> dict[str, Metrics]:
        return {"train": self.train.metrics, "cv": self.cv.mean, "test": self.test.metrics}

    def __repr__(self) -> str:
        scores = ", ".join(f"{name}={value:.4g}" for name, value in self.test.metrics.items())
        return f"<{self.data.task} study of {self.data.target!r}; test {scores}>"


@dataclass(frozen=True, repr=False)
class ExternalValidation:
    """A saved model's results on labelled rows from elsewhere, all of which are test rows."""

    source: Source
    data: Dataset
    model: Model
    summary: ModelSummary
    test: Evaluation
    diagnostics: RegressionDiagnostics | ClassDiagnostics
    description: Description
    clinical: Clinical | None
    internal: Metrics  # the model's own test metrics, if its study's results lie beside it
    seen: int  # rows whose inputs equal those of a training row
    notes: tuple[Message, ...]

    @property
    def metrics(self) -> Metrics:
        return self.test.metrics

    def __repr__(self) -> str:
        scores = ", ".join(f"{name}={value:.4g}" for name, value in self.metrics.items())
        return f"<external validation of {self.data.target!r}; {scores}>"


Tested = StudyResult | ExternalValidation
