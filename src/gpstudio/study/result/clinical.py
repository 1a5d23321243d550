"""What a clinical journal asks of a classifier."""

from dataclasses import dataclass
from typing import Literal

from gpstudio.study.result.basics import Estimate, Floats


@dataclass(frozen=True)
class OperatingPoint:
    """The decisions made when a probability at or above the threshold counts as positive."""

    part: Literal["cv", "test"]
    threshold: float
    counts: dict[str, int]  # tp, fn, fp, tn
    rates: dict[str, Estimate]  # sensitivity, specificity, ppv, npv, accuracy; those defined


@dataclass(frozen=True)
class AucTest:
    """One model's AUC on the test rows, and DeLong's test against the GP's."""

    name: str
    auc: Estimate
    difference: Estimate | None  # the GP's minus this one's; None for the GP itself
    p_value: float | None


@dataclass(frozen=True)
class Decisions:
    threshold: float
    rule: Literal["youden", "sensitivity", "given", "study", "default"]
    points: tuple[OperatingPoint, ...]
    thresholds: Floats  # of the decision curves
    net_benefit: dict[str, Floats]  # by model
    treat_all: Floats  # the net benefit of calling every row positive
    aucs: tuple[AucTest, ...]  # empty with fewer than two test rows of a class


@dataclass(frozen=True)
class InputByOutcome:
    """One input, described for all rows and then for each class."""

    column: str
    summary: Literal["mean", "median", "count"]
    levels: tuple[str, ...]  # the categories that are counted; or one empty name
    # (levels, 1 + classes, 3): mean and sd; median and quartiles; or count and share
    statistics: Floats
    blanks: int
    test: str | None  # worded by "clinical.test.<test>"
    p_value: float | None


@dataclass(frozen=True)
class Clinical:
    inputs: tuple[InputByOutcome, ...]
    decisions: Decisions | None  # with two classes
