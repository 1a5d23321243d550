"""The model of one result, over the settings of a design space."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpstudio.bayesopt.encoding import Encoding
from gpstudio.engine import linalg, tiles
from gpstudio.engine.arrays import (
    Array,
    Gaussian,
    Indices,
    Matrix,
    Observations,
    Vector,
    sample_rows,
)
from gpstudio.engine.pairs import Rows
from gpstudio.engine.posterior import DensePosterior, noise_variance
from gpstudio.gp.target import TargetTransform

TINY = 1e-12  # a variance, of the target's

_OUT_OF_REACH = 10.0  # standard deviations of the target
_COMPARED = 128  # settings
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
    levels: tuple[int, ...]  # the other levels that inform it, as outputs 1, 2, ...

    def inputs(self, points: Matrix, levels: Indices | int = 0) -> Matrix:
        """The kernel's. A last column numbers the outputs, if there are several."""
        if not self.levels:
            return self.encoding(points)
        outputs = np.searchsorted([0, *self.levels], np.broadcast_to(levels, len(points)))
        return np.column_stack([self.encoding(points), outputs])

    def noise_at(self, level: int) -> float:
        if not level:
            return self.noise
        row = self.posterior.data.X[:1].copy()
        row[:, -1] = 1 + self.levels.index(level)
        return float(np.sum(noise_variance(self.posterior.term, self.posterior.theta, row)))

    def _prior(self, level: int, size: int) -> Array:
        """(2, 2, n, n): the covariance of level 0 and this one, at up to `size` of the settings."""
        posterior = self.posterior
        X = posterior.data.X[sample_rows(len(posterior.data), size)]
        both = np.vstack([X, X])
        both[:, -1] = np.repeat([0, 1 + self.levels.index(level)], len(X))
        K = tiles.symmetric(posterior.term, Rows(both, posterior.theta), 0.0)
        return K.reshape(2, len(X), 2, len(X)).swapaxes(1, 2)

    def correlation(self, level: int, runs: float = 1.0) -> float:
        """Between the mean of some runs at a level and the truth at level 0, over the settings."""
        prior = self._prior(level, _COMPARED)
        varying = prior.diagonal(axis1=2, axis2=3).mean(axis=2) - prior.mean(axis=(2, 3))
        variances = varying.diagonal() + np.array([TINY, TINY + self.noise_at(level) / runs])
        return float(varying[0, 1] / np.sqrt(variances.prod()))

    @property
    def effective_rows(self) -> float:
        """A row of another level counts by the share of the variance that its level explains."""
        outputs = self.posterior.data.X[:, -1]
        counts = ((np.sum(outputs == 1 + k), level) for k, level in enumerate(self.levels))
        return len(self.y) + sum(int(n) * self.correlation(level) ** 2 for n, level in counts)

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
        latent = self.posterior.latent(self.inputs(points))
        return latent.mean, np.sqrt(latent.variance + TINY)

    def joint(self, points: Matrix) -> tuple[Vector, Matrix]:
        if not len(points):
            return np.empty(0), np.empty((0, 0))
        return self.posterior.joint(self.inputs(points))

    def against(
        self, others: Matrix, level: int = 0
    ) -> Callable[[Matrix], tuple[Gaussian, Matrix]]:
        """The true value at some points at a level, and its covariance with level 0 at `others`."""
        if not len(others):
            return lambda X: (self.posterior.latent(self.inputs(X, level)), np.empty((len(X), 0)))
        predict = self.posterior.against(self.inputs(others))
        return lambda points: predict(self.inputs(points, level))

    def telling(self, level: int) -> Callable[[Matrix], Vector]:
        """What a run at this level would cut from level 0's variance at the same setting, as a
        share of what a run at level 0 would."""
        posterior, noise = self.posterior, self.noise_at(level)
        prior = self._prior(level, 1)[..., 0, 0]  # the same at every setting
        rows = Rows(posterior.data.X, posterior.theta)

        def share(points: Matrix) -> Vector:
            both = rows.beside(np.vstack([self.inputs(points), self.inputs(points, level)]))
            cross = tiles.cross(posterior.term, both, rows)
            top, own = np.split(posterior.device.whiten(posterior.factor, cross), 2)
            wanted = np.maximum(prior[0, 0] - np.vecdot(top, top), TINY)
            measured = np.maximum(prior[1, 1] - np.vecdot(own, own), TINY) + noise
            cut = (prior[0, 1] - np.vecdot(top, own)) ** 2 / measured
            return np.asarray(np.minimum(cut * (wanted + self.noise) / wanted**2, 1.0))

        return share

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

    def assuming(self, points: Matrix, levels: Indices | int = 0) -> "Surrogate":
        """As if these points had been measured at these levels, and found as expected."""
        levels = np.broadcast_to(levels, len(points))
        if not (known := np.isin(levels, [0, *self.levels])).any():
            return self
        Z = self.inputs(points[known], levels[known])
        data = Observations.joined([self.posterior.data, Observations(Z, self.posterior.mean(Z))])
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
        outputs = np.arange(1 + len(self.levels))
        of_row = data.X[:, -1].astype(int) if self.levels else np.zeros(len(data), dtype=int)
        if sign:
            X = data.X.copy()
            if self.levels:
                X[:, -1] = 0
            worst = X[np.full(len(outputs), (sign * posterior.mean(X)).argmin())]
            if self.levels:  # each level expects what it has at that setting
                worst[:, -1] = outputs
            means = posterior.mean(worst)
        else:
            marks = np.eye(len(outputs))[of_row]
            shares = linalg.solve(posterior.factor, marks).T
            means = np.linalg.solve(shares @ marks, shares @ data.y)
        centre = self.target.centre + float(means[0]) * self.target.spread
        return replace(
            self,
            posterior=posterior.given(replace(data, y=data.y - means[of_row])),
            target=replace(self.target, centre=centre),
        )
