"""The model of one result, over the settings of a design space."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpstudio.bayesopt.encoding import Encoding
from gpstudio.engine import linalg
from gpstudio.engine.arrays import (
    Array,
    Gaussian,
    Indices,
    Matrix,
    Observations,
    Vector,
)
from gpstudio.engine.posterior import DensePosterior
from gpstudio.gp.target import TargetTransform

TINY = 1e-12  # a variance, of the target's

_OUT_OF_REACH = 10.0  # standard deviations of the target
_WIDENING, _MOST_WIDENING = 3.0, 4.0


@dataclass(frozen=True, eq=False)
class Surrogate:
    """Its values are on the model's scale, where the result has unit variance."""

    name: str
    encoding: Encoding
    target: TargetTransform
    posterior: DensePosterior
    noise: float  # a new measurement's variance
    doubt_in_search: float  # multiplies the standard deviation in the acquisition
    natural_range: tuple[float, float]
    y: Vector  # the measurements, in the user's units
    r2: float  # leave-one-out
    discounted: Indices  # rows of the table that are far off, on the bad side
    finds: Indices  # those that are far off on the good side, and count in full

    def forward(self, y: Array) -> Array:
        return self.target.forward(y)

    def scaled(self, value: float) -> float:
        """A value on the model's scale. One that a transform rules out lies far below the rest."""
        if not np.isfinite(value):
            return value
        if not self.target.admits(np.array(value)):
            return float(self.posterior.data.y.min()) - _OUT_OF_REACH
        return float(self.forward(np.array(value)))

    def unscaled(self, values: Array) -> Array:
        """In the user's units. What would pass an end of the natural range piles up there."""
        return np.asarray(self.target.backward(values).clip(*self.natural_range))

    def normal(self, points: Matrix) -> tuple[Vector, Vector]:
        """The true value's mean and standard deviation."""
        latent = self.posterior.latent(self.encoding(points))
        return latent.mean, np.sqrt(latent.variance + TINY)

    def joint(self, points: Matrix) -> tuple[Vector, Matrix]:
        if not len(points):
            return np.empty(0), np.empty((0, 0))
        return self.posterior.joint(self.encoding(points))

    def against(self, others: Matrix) -> Callable[[Matrix], tuple[Gaussian, Matrix]]:
        """The true value at some points, and its covariance with that at `others`."""
        if not len(others):
            return lambda X: (self.posterior.latent(self.encoding(X)), np.empty((len(X), 0)))
        predict = self.posterior.against(self.encoding(others))
        return lambda points: predict(self.encoding(points))

    @cached_property
    def widening(self) -> float:
        """A search goes where the model flatters most, and few rows let it flatter more."""
        hyperparameters = len(self.encoding.span) + 2
        return min(1 + _WIDENING * hyperparameters / len(self.y), _MOST_WIDENING)

    def at_chosen(self, points: Matrix, noisy: bool, tails: bool = True) -> tuple[Vector, Vector]:
        """`normal` for points that a search chose, with the noise of a measurement if `noisy`.

        The errors there are heavy in the `tails`, so their middle needs less widening.
        """
        mean, std = self.normal(points)
        return mean, np.sqrt(self.widening ** (1 + tails) * std**2 + noisy * self.noise)

    def assuming(self, points: Matrix) -> "Surrogate":
        """As if these points had been measured, and found as expected."""
        if not len(points):
            return self
        old, Z = self.posterior.data, self.encoding(points)
        known, scale = (np.broadcast_to(a, len(old)) for a in (old.known_noise, old.noise_scale))
        data = Observations(
            np.vstack([old.X, Z]),
            np.append(old.y, self.posterior.mean(Z)),
            np.append(known, np.full(len(Z), self.noise)),
            np.append(scale, np.zeros(len(Z))),
        )
        return replace(self, posterior=self.posterior.given(data))

    def open_minded(self) -> "Surrogate":
        """With no pessimism about untried regions, and all of the doubt."""
        return replace(self.recentred(0.0), doubt_in_search=self.widening)

    def recentred(self, sign: float) -> "Surrogate":
        """Choose what the model expects far from every row.

        A campaign's rows crowd round the best settings, so their plain mean would promise too much
        of every untried corner. Expect the worst that was seen or, with no direction, the
        generalised least-squares mean, which counts a crowd about once.
        """
        posterior, data = self.posterior, self.posterior.data
        if sign:
            level = sign * float((sign * posterior.mean(data.X)).min())
        else:
            shares = linalg.solve(posterior.factor, np.ones(len(data)))
            level = float(shares @ data.y / shares.sum())
        return replace(
            self,
            posterior=posterior.given(replace(data, y=data.y - level)),
            target=replace(self.target, centre=self.target.centre + level * self.target.spread),
        )
