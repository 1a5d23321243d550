"""What every likelihood provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from gpstudio.engine.arrays import Gaussian, Indices, Observations, Vector
from gpstudio.engine.sites import Outcomes
from gpstudio.gp.data import Data
from gpstudio.gp.noise import NoiseModel
from gpstudio.gp.predictive import Distribution, ResidualShape
from gpstudio.gp.summary import Equation
from gpstudio.gp.target import Bounds, TargetTransform, TransformName


@dataclass(frozen=True)
class Scatter:
    """The replicates' spread about their means, which is the rest of their likelihood."""

    freedom: int
    squares: float
    log_scales: float

    def log_likelihood(self, log_noise: float) -> tuple[float, float, float]:
        """With its slope and curvature in the log noise level."""
        misfit = self.squares * np.exp(-log_noise)
        value = misfit + self.freedom * (log_noise + np.log(2 * np.pi)) + self.log_scales
        return -0.5 * value, 0.5 * (misfit - self.freedom), 0.25 * (misfit + self.freedom)


@dataclass(frozen=True)
class Observed:
    """The data in the form that inference takes."""

    rows: Observations
    at: Indices  # (N,) each measurement's row
    outcomes: tuple[Outcomes, ...] = ()  # one per latent function; none if all rows are Gaussian
    scatter: Scatter | None = None

    def subset(self, rows: Indices) -> "Observed":
        """To learn from. Where a few rows are censored, it may hold no outcome."""
        outcomes = (each.subset(rows) for each in self.outcomes)
        kept = tuple(each for each in outcomes if len(each.at))
        return Observed(self.rows.subset(rows), np.arange(len(rows)), kept)

    def beside(self, related: Observations | None) -> "Observed":
        """With other outputs' rows after its own."""
        if related is None:
            return self
        rows = Observations.joined([self.rows, related])
        return replace(
            self, rows=rows, outcomes=tuple(replace(o, rows=rows) for o in self.outcomes)
        )


@dataclass(frozen=True)
class Likelihood(ABC):
    """It has no hyperparameters: noise is the kernel's White term, and part of the latent value."""

    noise: NoiseModel = field(default_factory=NoiseModel)
    # Whatever else a prediction depends on. A saved model keeps the values that it was fitted with.
    constants: Mapping[str, float] = field(default_factory=dict)
    defaults: ClassVar[Mapping[str, float]] = {}

    def __post_init__(self) -> None:
        object.__setattr__(self, "constants", {**self.defaults, **self.constants})

    @abstractmethod
    def observe(self, data: Data) -> Observed: ...

    @property
    @abstractmethod
    def equations(self) -> tuple[Equation, ...]:
        """For the report."""


@dataclass(frozen=True)
class RegressionLikelihood(Likelihood):
    target: TargetTransform = field(default_factory=TargetTransform)

    @classmethod
    @abstractmethod
    def of(cls, data: Data, transform: TransformName, noise: NoiseModel, bounds: Bounds) -> Self:
        """With a target transform that gives the latent values unit variance."""

    @abstractmethod
    def admits(self, y: Vector) -> Vector:
        """Whether each value can occur."""

    @abstractmethod
    def predictive(self, latent: Gaussian, shape: ResidualShape, noisy: bool) -> Distribution:
        """Of an observation or, unless `noisy`, of its noise-free value."""

    @abstractmethod
    def residuals(self, data: Data, left_out: Gaussian) -> Vector:
        """On the latent scale. Under the model they are normal, with the variance of `left_out`."""

    def log_jacobian(self, data: Data) -> float:
        """What carries the likelihood of the observed rows back to the user's units."""
        return 0.0
