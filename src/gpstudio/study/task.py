"""A learning task: the rows of a study, and all that differs between kinds of target."""

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpstudio.locales import Message
from gpstudio.options import StudyOptions, TaskName
from gpstudio.preprocessing import Preprocessing
from gpstudio.study.metrics import Scores, unweighted
from gpstudio.study.result import (
    ClassDiagnostics,
    Floats,
    Integers,
    Metrics,
    Model,
    Predictions,
    RegressionDiagnostics,
    Split,
)

# For a bootstrap. Five lie all on one side of the median more often than 5% of the time.
FEWEST_GROUPS = 6
MIN_FOLD_ROWS = 3  # to train on
MIN_GROUPS = 3  # one each to train, validate and test on


@dataclass(frozen=True)
class Skill:
    """The metric that tells a model from guessing, and its landmarks."""

    metric: str
    chance: float  # what guessing scores
    negligible: float  # up to this, a score above chance is of no use
    weak: float  # below this, it explains little
    gap: float  # two scores this far apart tell different stories


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """Rows to learn from or to score, small enough to send to another process.

    `RegressionTask` and `ClassificationTask` say how they are fitted, predicted and scored.
    In the scoring methods, `points` are these rows' point predictions (means, or class
    probabilities), and `counts` is (resamples, n): how often each resample drew each row.
    """

    name: ClassVar[TaskName]
    loss_metric: ClassVar[str]  # models are compared by it
    curve_metric: ClassVar[str]  # the learning curve shows it
    skill: ClassVar[Skill]

    options: StudyOptions
    rows: Integers  # (n,) positions in `Dataset.frame`
    X: pd.DataFrame
    y: NDArray[Any]  # (n,) numbers, or positions in `classes`
    design_points: Integers  # (n,) equal where the inputs are equal
    groups: Integers  # (n,) a group stays on one side of a split; with time, in its order
    weights: Floats | None = None
    classes: tuple[Any, ...] = ()  # as the table holds them; none in regression
    positive: int | None = None  # with two classes
    search_rows: int = sys.maxsize  # a fold chooses its model on at most so many

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Integers) -> Self:
        """The same task on some of its rows. Every array field has one entry for each row."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict[str, Any] = {
            name: value[positions]
            for name, value in values.items()
            if isinstance(value, np.ndarray)
        }
        return replace(self, X=self.X.take(positions), **arrays)

    def random(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that no step's draws move another's."""
        return np.random.default_rng([self.options.seed, *purpose.encode()])

    def count_groups(self, positions: Integers) -> int:
        return len(np.unique(self.groups[positions]))

    def judges_test_alone(self, test: Integers) -> bool:
        """Whether the test rows get a verdict of their own: not drawn at random, and enough."""
        chosen = self.options.time or self.options.split_column or self.options.test_file
        return bool(chosen) and self.count_groups(test) >= FEWEST_GROUPS

    @property
    def preprocessing(self) -> Preprocessing:
        names = self.options.stages()["preprocessing"]
        return Preprocessing(**{name: getattr(self.options, name) for name in names})

    def estimator_arguments(self) -> dict[str, Any]:
        """The arguments that the regressor and the classifier share."""
        names = ("kernel", "ard", "nu", "priors", "average", "n_restarts_optimizer", "method")
        shared = {name: getattr(self.options, name) for name in names}
        shared["device"] = self.options.device
        return shared | {"random_state": self.options.seed, "preprocessing": self.preprocessing}

    def point_metrics(self, points: Floats) -> Metrics:
        return unweighted(lambda counts: self.point_scores(points, counts), len(self))

    # Splitting

    @property
    def strata(self) -> Integers:
        """(n,) Splits and samples keep the share of each stratum."""
        return np.zeros(len(self), dtype=np.intp)

    @property
    def balance(self) -> float:
        """How much a row tells, from 0 to 1: less where one class has most of the rows."""
        return 1.0

    def can_train(self, positions: Integers) -> bool:
        return len(positions) >= MIN_FOLD_ROWS

    def check_splittable(self) -> None:  # noqa: B027
        """Raise if the target's values allow no split."""

    def check_split(self, split: Split) -> tuple[Message, ...]:
        """Raise if the split cannot be learned from, and note what either side lacks."""
        return ()

    # Fitting and predicting

    @abstractmethod
    def fit(self) -> Model:
        """Preprocess, choose a model and fit it, all from these rows alone."""

    @abstractmethod
    def predict(self, model: Model) -> Predictions:
        """The model's predictions of these rows, beside their true values."""

    @abstractmethod
    def point_predictions(self, model: Model, X: pd.DataFrame) -> Floats:
        """(m,) means, or (m, classes) probabilities."""

    # Scoring

    @abstractmethod
    def loss(self, points: Floats, counts: Floats) -> Floats:
        """(resamples,) values of `loss_metric`."""

    @abstractmethod
    def point_scores(self, points: Floats, counts: Floats) -> Scores:
        """The metrics that need only point predictions, and so apply to baselines too."""

    def scores(self, predictions: Any, counts: Floats) -> Scores:
        """Every metric of the `predict` of these rows."""
        return self.point_scores(predictions.points, counts)

    @abstractmethod
    def diagnose(
        self, model: Model, train: Integers, test: Any, out_of_fold: Any
    ) -> RegressionDiagnostics | ClassDiagnostics:
        """Check the held-out predictions of the model that learned from the `train` rows."""

    # Explaining

    @property
    @abstractmethod
    def target_values(self) -> NDArray[Any]:
        """(n,) numbers, or the names of classes."""

    @property
    @abstractmethod
    def target_matrix(self) -> Floats:
        """(n, 1) the target in units of its own size, or (n, classes) zeros and ones."""

    def explained_class(self, train: Integers) -> int | None:
        """The class whose probability SHAP values and the surface describe."""
        return None

    @abstractmethod
    def effect_curves(self, model: Model, X: pd.DataFrame) -> tuple[tuple[str, ...], list[Floats]]:
        """The curves' labels, then their values, lower and upper bounds, each (m, curves)."""

    @abstractmethod
    def explained_by_order(self, order: Integers, x: Floats | None) -> float:
        """The share of the target that the neighbours in `order` explain.

        `x` holds the sorted numbers behind that order, if it comes from numbers.
        """
