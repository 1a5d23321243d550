"""Gaussian sites that stand in for class labels, and the marginal likelihood that they give.

Laplace's method and expectation propagation differ only in how they find the sites.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from gpstudio.engine import linalg
from gpstudio.engine.arrays import Gaussian, Indices, Matrix, Observations, Vector
from gpstudio.engine.dense import DenseCovariance, KernelMatrix
from gpstudio.engine.optimize import Slope
from gpstudio.engine.pairs import Rows, Term
from gpstudio.engine.posterior import DensePosterior, Posterior
from gpstudio.engine.threads import one_blas_thread, parallel_map

Result = TypeVar("Result")

_LEAST_PRECISION = 1e-10  # relative to the prior's: a site must have a finite variance
_THREADED_ROWS = 250  # below this a sweep is mostly Python, which threads cannot share


@dataclass(frozen=True)
class Labels:
    """N yes-or-no answers at n inputs. An input may have both answers."""

    at: Indices  # (N,) each answer's input; every input has one
    sign: Vector  # (N,) +1 or −1
    weight: Vector  # (N,) how many times it was given; above zero

    @cached_property
    def copies(self) -> Vector:
        """An answer of less than unit weight is still one answer."""
        return np.maximum(self.weight, 1.0)

    def total(self, values: Vector) -> Vector:
        """Sums per input."""
        return np.bincount(self.at, values)


class Sites(NamedTuple):
    """exp(shift·f − ½ precision·f²) in place of each answer's likelihood, its weight included."""

    precision: Vector
    shift: Vector

    def times(self, latent: Gaussian) -> Gaussian:
        shrink = 1 / (1 + latent.variance * self.precision)
        mean = latent.mean + latent.variance * self.shift
        return Gaussian(shrink * mean, shrink * latent.variance)

    def cavities(self, labels: Labels, left_out: Gaussian) -> Gaussian:
        """The latent value behind each answer, given everything but one copy of that answer."""
        at, copies = labels.at, labels.copies
        others = Sites(*(labels.total(part)[at] - part / copies for part in self))
        return others.times(Gaussian(left_out.mean[at], left_out.variance[at]))


class Sweep(NamedTuple):
    """One update of all the sites, from the latent value at each input without its own."""

    sites: Sites  # where they would go
    distance: float  # how far that moves a typical marginal, in its standard deviations
    log_scale: float  # the constant factors of the sites as they were


class Conditioned:
    """The prior times some sites. It owns `buffer` until the next one is made from that."""

    def __init__(self, kernel: KernelMatrix, labels: Labels, sites: Sites, buffer: Matrix) -> None:
        rows, self._prior = kernel.rows, kernel.diagonal.values
        floor = _LEAST_PRECISION / np.maximum(self._prior, 1.0)
        self.precision = np.maximum(labels.total(sites.precision), floor)
        self.shift = labels.total(sites.shift)
        variance = 1 / self.precision
        data = Observations(rows.X, self.shift * variance, variance, kernel.noise_scale)
        self._covariance = K = DenseCovariance(kernel.term, rows.theta, data, buffer, kernel=kernel)
        self.weights = K.solve(data.y)
        self.mean = data.y - self.weights / self.precision
        self.posterior = DensePosterior(kernel.term, rows.theta, data, self.weights, K.jitter)
        self.log_shrinkage = K.log_determinant + float(np.log(self.precision).sum())  # log|I + KW|

    @cached_property
    def left_out(self) -> Gaussian:
        """The latent value at each input, without that input's sites."""
        factor = self._covariance.matrix
        linalg.invert_factor(factor)
        noisy = self.posterior.leave_one_out(linalg.inverse_diagonal(factor))
        variance = np.minimum(noisy.variance - 1 / self.precision, self._prior)
        return Gaussian(noisy.mean, np.maximum(variance, 1e-12))

    def slope(self, pull: Callable[[Vector], Vector] | None) -> Slope:
        """With the sites held still (Rasmussen & Williams, eq. 5.27). Call it once.

        Where they move with the mean, `pull` takes the latent variances and gives the marginal
        likelihood's slope along that mean (eqs. 5.23 and 5.24).
        """
        K, apart = self._covariance, self.left_out.variance
        del self._covariance  # the optimiser keeps this trial while it makes the next
        linalg.complete_inverse(K.matrix)
        gradient, pushes = K.sensitivity(self.weights[:, None], self.weights)
        if pull is not None:
            along = pull(apart / (1 + apart * self.precision)) / self.precision
            gradient += linalg.symmetric_times(K.matrix, along[:, None])[:, 0] @ pushes
        return Slope(gradient, K.average_information(pushes))


@dataclass(frozen=True)
class Approximation:
    value: float  # the log marginal likelihood
    sites: Sites
    conditioned: Conditioned
    converged: bool
    pull: Callable[[Vector], Vector] | None = None  # see `Conditioned.slope`

    def finished(self) -> "Latent":
        last = self.conditioned
        return Latent(last.posterior, last.left_out, self.value, self.sites, self.converged)


@dataclass(frozen=True)
class Latent:
    """One fitted latent function. It holds no n×n matrix."""

    posterior: Posterior
    left_out: Gaussian  # (n,) at each input, without that input's labels
    log_likelihood: float
    sites: Sites | None = None  # a good start for a related model on the same labels
    converged: bool = True


Inference = Callable[[KernelMatrix, Labels, Sites | None], Approximation]


class LabelEvidence:
    """log p(labels | theta), summed over latent functions that share one kernel.

    Each trial starts from the sites of the one before, so an instance serves one search only.
    """

    def __init__(
        self,
        term: Term,
        X: Matrix,
        labels: Sequence[Labels],
        inference: Inference,
        starts: Sequence[Sites | None] | None = None,
    ) -> None:
        self._term, self._X, self._labels, self._inference = term, X, labels, inference
        self._starts = starts or [None] * len(labels)

    def __call__(self, theta: Vector) -> "LabelTrial":
        parts = self._approximate(theta, lambda part: part, for_gradient=True)
        self._starts = [part.sites for part in parts]
        return LabelTrial(parts)

    def latents(self, theta: Vector) -> list[Latent]:
        """Where no slope is wanted, each n×n matrix is freed as soon as it has served."""
        with one_blas_thread():
            return self._approximate(theta, Approximation.finished, for_gradient=False)

    def _approximate(
        self, theta: Vector, keep: Callable[[Approximation], Result], for_gradient: bool
    ) -> list[Result]:
        linalg.square_buffer(len(self._X))  # refuse a table that is too long before any work
        # Each copy of a row has its own White noise, and the latent value holds their mean.
        scale = 1 / self._labels[0].total(self._labels[0].weight)
        kernel = KernelMatrix(self._term, Rows(self._X, theta), scale, for_gradient, reused=True)
        return _each(
            lambda k: keep(self._inference(kernel, self._labels[k], self._starts[k])),
            len(self._labels),
            len(self._X),
        )


class LabelTrial:
    def __init__(self, parts: Sequence[Approximation]) -> None:
        self._parts = parts
        self.value = sum(part.value for part in parts)

    def slope(self) -> Slope:
        parts = self._parts
        rows = len(parts[0].conditioned.mean)
        slopes = _each(lambda k: parts[k].conditioned.slope(parts[k].pull), len(parts), rows)
        return Slope(*(np.sum(terms, axis=0) for terms in zip(*slopes, strict=True)))

    def latents(self) -> list[Latent]:
        with one_blas_thread():
            return [part.finished() for part in self._parts]


def _each(function: Callable[[int], Result], count: int, rows: int) -> list[Result]:
    if rows < _THREADED_ROWS:
        return [function(k) for k in range(count)]
    return parallel_map(function, range(count))
