"""Gaussian sites that stand in for a likelihood, and the marginal likelihood that they give.

Laplace's method and expectation propagation differ only in how they find the sites. Neither knows
a likelihood by name. A row's latent value includes its White and known noise.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from gpstudio.engine.arrays import Array, Gaussian, Indices, Observations, Values, Vector
from gpstudio.engine.dense import DenseCovariance, DenseInverse, KernelMatrix
from gpstudio.engine.devices import CPU, Device, Placed
from gpstudio.engine.optimize import GradientAndHessian
from gpstudio.engine.pairs import Rows, Term
from gpstudio.engine.posterior import DensePosterior, Latent, Sites
from gpstudio.engine.quadrature import Expansion
from gpstudio.engine.threads import one_blas_thread, parallel_map

Result = TypeVar("Result")
Starts = Sequence[Sites | None] | None  # one per latent function

_LEAST_PRECISION = 1e-10  # relative to the prior's: a site must have a finite variance
_THREADED_ROWS = 250  # below this a sweep is mostly Python, which threads cannot share


class SiteLikelihood(Protocol):
    def tilted(self, y: Array, cavity: Gaussian, power: Vector) -> Expansion:
        """log ∫ p(y | f)^power N(f) df, as a function of the cavity's mean. EP needs no more."""


@dataclass(frozen=True)
class Outcomes:
    """N outcomes of one latent function at n rows. A row with none is observed exactly."""

    likelihood: SiteLikelihood
    rows: Observations  # their y counts only where there is no outcome
    at: Indices  # (N,) each outcome's row
    y: Array  # (N, ...) in the form that the likelihood takes
    weight: Vector  # (N,) how many times it occurred; above zero

    @cached_property
    def copies(self) -> Vector:
        """An outcome of less than unit weight is still one outcome."""
        return np.maximum(self.weight, 1.0)

    @cached_property
    def exact(self) -> Indices:
        return np.flatnonzero(self.total(self.weight) == 0)

    def total(self, values: Vector) -> Vector:
        """Sums per row."""
        return np.bincount(self.at, values, len(self.rows))

    def subset(self, rows: Indices) -> "Outcomes":
        """Those at some of the rows, which are given in rising order."""
        kept = np.isin(self.at, rows)
        at, y, weight = np.searchsorted(rows, self.at[kept]), self.y[kept], self.weight[kept]
        return Outcomes(self.likelihood, self.rows.subset(rows), at, y, weight)

    def tilted(self, cavity: Gaussian) -> Expansion:
        return self.likelihood.tilted(self.y, cavity, self.weight / self.copies)

    def cavities(self, sites: Sites, left_out: Gaussian) -> Gaussian:
        """The latent value behind each outcome, given everything but one copy of that outcome."""
        others = Sites(*(self.total(part)[self.at] - part / self.copies for part in sites))
        return others.times(left_out.at(self.at))


class PseudoObservations:
    """The sites as Gaussian observations, beside the rows that were observed exactly."""

    def __init__(self, outcomes: Outcomes, sites: Sites, prior: Values) -> None:
        """`prior` is the kernel's variance at each row."""
        rows, exact = outcomes.rows, outcomes.exact
        self._exact, self._prior = exact, prior + rows.known_noise
        floor = _LEAST_PRECISION / np.maximum(self._prior, 1.0)
        self.precision = np.maximum(outcomes.total(sites.precision), floor)
        self.shift, self.variance = outcomes.total(sites.shift), 1 / self.precision
        y = self.shift * self.variance
        y[exact], self.variance[exact], self.precision[exact] = rows.y[exact], 0.0, 1.0
        self.data = replace(rows, y=y, known_noise=rows.known_noise + self.variance)

    def latent(self, left_out: Gaussian) -> Gaussian:
        """From their leave-one-out, the latent value at each row without that row's sites."""
        variance = np.minimum(left_out.variance - self.variance, self._prior)
        return Gaussian(left_out.mean, np.maximum(variance, 1e-12))

    @property
    def log_scale(self) -> float:
        """What turns their likelihood as observations into that of the sites as they stand."""
        logs = np.log(2 * np.pi / self.precision) + self.shift * self.data.y
        return 0.5 * float(np.delete(logs, self._exact).sum())


class Sweep(NamedTuple):
    """One update of all the sites, from the latent value at each row without its own."""

    sites: Sites  # where they would go
    distance: float  # how far that moves a typical marginal, in its standard deviations
    log_scale: float  # the constant factors of the sites as they were


class Conditioned:
    """The prior times some sites. It owns `buffer` until the next one is made from that."""

    def __init__(
        self, kernel: KernelMatrix, outcomes: Outcomes, sites: Sites, buffer: Placed
    ) -> None:
        self.pseudo = pseudo = PseudoObservations(outcomes, sites, kernel.diagonal.values)
        term, theta, data, exact = kernel.term, kernel.rows.theta, pseudo.data, outcomes.exact
        device = kernel.rows.device
        self._covariance = K = DenseCovariance(term, theta, data, buffer, False, kernel, device)
        self.weights = K.solve(data.y)
        self.mean = data.y - self.weights * pseudo.variance
        self.posterior = DensePosterior(term, theta, data, self.weights, K.jitter, device)
        self.log_shrinkage = K.log_determinant + float(np.log(pseudo.precision).sum())  # |I + KW|
        misfit = data.y[exact] @ self.weights[exact] + len(exact) * np.log(2 * np.pi)
        # Arranged so that no site's precision, which may be next to nothing, is divided by.
        self.log_integral = 0.5 * float(pseudo.shift @ self.mean - misfit - self.log_shrinkage)

    @cached_property
    def _inverse(self) -> DenseInverse:
        return self._covariance.invert()

    @cached_property
    def left_out(self) -> Gaussian:
        return self.pseudo.latent(self.posterior.leave_one_out(self._inverse.diagonal()))

    def derivatives(self, third: Vector | None) -> GradientAndHessian:
        """With the sites held still (Rasmussen & Williams, eq. 5.27). Call it once.

        Where they move with the mean, `third` is the log likelihood's third derivative at each row
        (eqs. 5.23 and 5.24).
        """
        apart, inverse, precision = self.left_out.variance, self._inverse, self.pseudo.precision
        del self._covariance, self._inverse  # the optimiser keeps this while it makes the next
        gradient, dK_alpha = inverse.sensitivity(self.weights[:, None], self.weights)
        if third is not None:
            along = 0.5 * third * apart / (1 + apart * precision) / precision
            gradient += inverse.times(along[:, None])[:, 0] @ dK_alpha
        return GradientAndHessian(gradient, inverse.average_information(dK_alpha))


@dataclass(frozen=True)
class Approximation:
    value: float  # the log marginal likelihood
    sites: Sites
    conditioned: Conditioned
    converged: bool
    third_derivative: Vector | None = None  # see `Conditioned.derivatives`

    def finished(self) -> Latent:
        last = self.conditioned
        return Latent(last.posterior, self.value, last.left_out, self.sites, self.converged)


Approximate = Callable[[KernelMatrix, Outcomes, Sites | None], Approximation]


class SiteMarginalLikelihood:
    """log p(outcomes | theta), summed over latent functions that share their rows and kernel.

    Each call starts from the sites of the one before, so an instance serves one search only.
    """

    def __init__(
        self,
        term: Term,
        outcomes: Sequence[Outcomes],
        approximate: Approximate,
        starts: Starts = None,
        device: Device = CPU,
    ) -> None:
        self._term, self._outcomes, self._approximate = term, outcomes, approximate
        self._starts, self._device = starts or [None] * len(outcomes), device

    def __call__(self, theta: Vector) -> "SiteValue":
        parts = self._solve(theta, lambda part: part, for_gradient=True)
        self._starts = [part.sites for part in parts]
        return SiteValue(parts)

    def latents(self, theta: Vector) -> list[Latent]:
        """Where no gradient is wanted, each n×n matrix is freed as soon as it has served."""
        with one_blas_thread():
            return self._solve(theta, Approximation.finished, for_gradient=False)

    def _solve(
        self, theta: Vector, keep: Callable[[Approximation], Result], for_gradient: bool
    ) -> list[Result]:
        rows = self._outcomes[0].rows
        self._device.require_room(len(rows))
        inputs = Rows(rows.X, theta, self._device)
        kernel = KernelMatrix(self._term, inputs, rows.noise_scale, for_gradient, reused=True)
        return _each(
            lambda k: keep(self._approximate(kernel, self._outcomes[k], self._starts[k])),
            len(self._outcomes),
            len(rows),
            self._device,
        )


class SiteValue:
    def __init__(self, parts: Sequence[Approximation]) -> None:
        self._parts = parts
        self.value = sum(part.value for part in parts)

    def derivatives(self) -> GradientAndHessian:
        def one(k: int) -> GradientAndHessian:
            return self._parts[k].conditioned.derivatives(self._parts[k].third_derivative)

        first = self._parts[0].conditioned.posterior
        return GradientAndHessian.total(_each(one, len(self._parts), len(first.data), first.device))

    def latents(self, left_out: bool) -> list[Latent]:
        with one_blas_thread():
            return [part.finished() for part in self._parts]


def _each(function: Callable[[int], Result], count: int, rows: int, device: Device) -> list[Result]:
    if rows < _THREADED_ROWS or device.lean:
        return [function(k) for k in range(count)]
    return parallel_map(function, range(count))
