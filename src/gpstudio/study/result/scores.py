"""Predictions and their scores: the Gaussian process's, then the baselines'."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Literal, TypeVar

import numpy as np

from gpstudio.locales import Message
from gpstudio.study.result.basics import Estimate, Flags, Floats, Integers, Metrics, Sampling, Sides

GP = "gp"  # the study's own model, among the names of baselines
KERNELS = ("rbf", "matern", "rq", "dot", "poly")  # baselines that are GPs with one kernel family


@dataclass(frozen=True)
class RegressionPredictions:
    rows: Integers
    truth: Floats
    mean: Floats
    residual: Floats  # truth - mean; 0 if the mean lies beyond a censored row's limit
    std: Floats
    lower: Floats
    upper: Floats
    crps: Floats
    log_density: Floats
    # (n, levels) 1 inside the central interval at each of `Coverage.levels`, and 0 outside it.
    # For a censored row, the probability of that.
    covered: Floats
    extrapolated: Flags
    distance: Floats | None = None  # from the training rows; above 1 is outside their domain
    standardised: Floats | None = None  # residuals that a sound model makes standard normal
    censored: Sides | None = None  # where it is not 0, `truth` is the limit

    @property
    def points(self) -> Floats:
        return self.mean

    @property
    def measured(self) -> Flags:
        """The rows whose residual is known; all of them if none is, so that there are some."""
        exact = np.ones(len(self.rows), bool) if self.censored is None else self.censored == 0
        return np.asarray(exact | ~exact.any())


@dataclass(frozen=True)
class ClassPredictions:
    rows: Integers
    truth: Integers
    predicted: Integers
    probabilities: Floats  # (n, classes)
    extrapolated: Flags
    distance: Floats | None = None  # from the training rows; above 1 is outside their domain

    @property
    def points(self) -> Floats:
        return self.probabilities


Predictions = RegressionPredictions | ClassPredictions
_P = TypeVar("_P", bound=Predictions)


def pool(parts: Sequence[_P], order: Integers | slice = slice(None)) -> _P:
    """Join the predictions of several folds."""
    names = [each.name for each in fields(parts[0]) if getattr(parts[0], each.name) is not None]
    joined = {n: np.concatenate([getattr(part, n) for part in parts])[order] for n in names}
    return type(parts[0])(**joined)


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


@dataclass(frozen=True)
class Baseline:
    name: str  # worded by "study.baseline.<name>", unless it is a user's own estimator
    cv: Metrics  # mean over the same folds as the GP's
    test: Metrics
    train_rows: int  # behind the test metrics
    difference: Estimate  # its loss minus the GP's, on the same rows: above 0, the GP is ahead
    verdict: Literal["gp-better", "tie", "gp-worse"]
    train: Metrics = field(default_factory=dict)  # only in a comparison that was asked for
    points: Floats | None = None  # its means or probabilities for the test rows


@dataclass(frozen=True)
class Comparison:
    metric: str  # the loss compared: "rmse" or "log_loss"
    rows: int  # the held-out rows that the differences are paired on
    gp_loss: float  # on those rows
    baselines: tuple[Baseline, ...]
    description: Message

    @property
    def best(self) -> Baseline:
        """The baseline that the summary and the findings name: the one that fared best.

        A GP with another kernel is no rival to the method, and does not count.
        """
        return strongest(each for each in self.baselines if each.name not in KERNELS)

    @property
    def detailed(self) -> bool:
        return bool(self.baselines[0].train)


def strongest(baselines: Iterable[Baseline]) -> Baseline:
    """A clear win over the GP goes before a tie, and a tie before a loss; then the lowest loss."""
    order = ("gp-worse", "tie", "gp-better")
    return min(baselines, key=lambda each: (order.index(each.verdict), each.difference.value))


@dataclass(frozen=True)
class RepeatedSplits:
    seeds: tuple[int, ...]  # the study's own first
    metrics: dict[str, tuple[Metrics, ...]]  # of each split's test rows, by model
