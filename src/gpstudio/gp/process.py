"""A Gaussian process, before and after it meets the data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from gpstudio.engine.arrays import (
    Array,
    DerivesLazily,
    Gaussian,
    Indices,
    Matrix,
    Values,
    Vector,
)
from gpstudio.engine.optimize import GradientAndHessian, gradient_of
from gpstudio.engine.posterior import Latent, Posterior
from gpstudio.engine.sites import Starts
from gpstudio.engine.threads import one_blas_thread
from gpstudio.gp.data import Data
from gpstudio.gp.inference.base import Inference
from gpstudio.gp.kernel import Kernel
from gpstudio.gp.likelihoods.base import Likelihood, Observed
from gpstudio.gp.optimizer import Optimizer, best_of

_ROUGH_TOLERANCE = 4.0  # enough to tell a good start from a bad one


@dataclass(frozen=True)
class GP:
    kernel: Kernel
    likelihood: Likelihood
    inference: Inference

    def starting_at(self, theta: Vector) -> "GP":
        return GP(self.kernel.at(theta), self.likelihood, self.inference)

    def fit(
        self, data: Data, optimizer: Optimizer, sites: Starts = None, left_out: bool = False
    ) -> "FittedGP":
        """Learn the hyperparameters, from the kernel's values. See also `FittedGP.finalized`."""
        observed = self.likelihood.observe(data)
        optimizer = self._for_this_kernel(optimizer, observed)
        learn = partial(self.inference.learn, self.kernel.term, observed)
        starts = optimizer.starts(self.kernel.theta)
        best = best_of(lambda start: learn(start, optimizer, sites), starts)
        occam, determined = self.kernel.occam_factor(best.curvature)
        return FittedGP(
            self.kernel.at(best.theta),
            self.likelihood,
            self.inference,
            data,
            tuple(best.objective.latents(left_out)),
            log_likelihood=float(best.value - self.kernel.log_prior(best.theta)[0]),
            log_evidence=float(best.value + occam),
            fitted_parameters=determined,
            converged=best.converged,
            cached=observed,
        )

    def condition(self, data: Data, sites: Starts = None) -> "FittedGP":
        """The posterior at the kernel's values."""
        kernel, observed = self.kernel, self.likelihood.observe(data)
        latents = tuple(self.inference.condition(kernel.term, kernel.theta, observed, sites))
        value = sum(latent.log_likelihood for latent in latents)
        return FittedGP(
            kernel, self.likelihood, self.inference, data, latents, value, cached=observed
        )

    def best_start(self, data: Data, starts: Iterable[Vector]) -> "GP":
        """At whichever of these has the highest posterior density."""
        observed = self.likelihood.observe(data)
        stay = self._for_this_kernel(Optimizer(_ROUGH_TOLERANCE, None), observed)
        learn = partial(self.inference.learn, self.kernel.term, observed)
        return self.starting_at(best_of(lambda start: learn(start, stay, None), starts).theta)

    def log_marginal_likelihood(self, data: Data, gradient: bool) -> tuple[float, Vector]:
        """The gradient is zero unless it is asked for. The value is −inf where K has no factor."""
        term, theta, observed = self.kernel.term, self.kernel.theta, self.likelihood.observe(data)
        with one_blas_thread():
            try:
                solution = self.inference.marginal_likelihood(term, observed, theta)(theta)
            except (np.linalg.LinAlgError, OverflowError):
                return -np.inf, np.zeros(len(theta))
            return solution.value, gradient_of(solution) if gradient else np.zeros(len(theta))

    def _for_this_kernel(self, optimizer: Optimizer, observed: Observed) -> Optimizer:
        kernel, scatter = self.kernel, observed.scatter
        if scatter is None:
            return replace(optimizer, bounds=kernel.bounds, penalty=kernel.log_prior)
        at = kernel.parameters["noise"].at

        def with_scatter(theta: Vector) -> tuple[float, GradientAndHessian]:
            prior, (gradient, curvature) = kernel.log_prior(theta)
            value, slope, bend = scatter.log_likelihood(theta[at])
            curvature = curvature.copy()
            gradient[at] += slope
            curvature[at, at] += bend
            return prior + value, GradientAndHessian(gradient, curvature)

        return replace(optimizer, bounds=kernel.bounds, penalty=with_scatter)


@dataclass(frozen=True)
class FittedGP(GP, DerivesLazily):
    """Its kernel holds the learned values. It stores O(n·d) numbers."""

    data: Data
    latents: tuple[Latent, ...]
    log_likelihood: float  # on the latent scale, summed over the latent functions
    log_evidence: float = np.nan  # the same, with the hyperparameters integrated out
    fitted_parameters: float = 0.0  # how many of them the data determine, rather than the prior
    converged: bool = True

    @cached_property
    def observed(self) -> Observed:
        observed: Observed = self.cached or self.likelihood.observe(self.data)
        return observed

    @property
    def posterior(self) -> Posterior:
        """Of the first latent function."""
        return self.latents[0].posterior

    @property
    def sites(self) -> Starts:
        return [each.sites for each in self.latents] if self.observed.outcomes else None

    @property
    def jitter(self) -> float:
        return max(each.posterior.jitter for each in self.latents)

    def finalized(self, data: Data | None = None) -> Self:
        """Ready to predict: with its sites settled and, if sparse, in its most accurate form.

        `data` may hold more rows, or other weights, than the hyperparameters were learned from.
        """
        if data is None and not self.observed.outcomes:
            return replace(self, latents=(self.inference.finalize(self.latents[0]),))
        same_rows = data is None or len(data.X) == len(self.data.X)
        final = self.condition(
            self.data if data is None else data, self.sites if same_rows else None
        )
        return replace(
            self,
            data=final.data,
            latents=final.latents,
            log_likelihood=final.log_likelihood,
            cached=final.observed,
        )

    def given(self, data: Data) -> Self:
        """Conditioned on other data, in the same form."""
        observed = self.likelihood.observe(data)
        if observed.outcomes:
            return replace(self, data=data, latents=self.condition(data).latents, cached=observed)
        latent = Latent(self.posterior.given(observed.rows), np.nan)
        return replace(self, data=data, latents=(latent,), cached=observed)

    def mean(self, X: Matrix) -> Array:
        """Of the first latent function."""
        return self.posterior.mean(X)

    def latent(self, X: Matrix) -> Gaussian:
        return _together([each.posterior.latent(X) for each in self.latents])

    def noise(self, X: Matrix, mean: Array) -> Values:
        """The variance that the White terms give a new observation."""
        model = self.likelihood.noise
        return self.kernel.white_variance(X) * (model.typical_scale * model.factor(X, mean))

    def left_out(self, measurements: Indices | None = None) -> Gaussian:
        """The latent functions at each measurement, or at some, without its row's data."""
        rows, at = self.observed.rows, self.observed.at
        wanted, place = (None, at)
        if measurements is not None:
            wanted, place = np.unique(at[measurements], return_inverse=True)
            rows = rows.subset(wanted)
        noise = self.kernel.white_variance(rows.X) * rows.noise_scale + rows.known_noise
        parts = [_left_out(latent, wanted) for latent in self.latents]
        return _together(
            [Gaussian(each.mean, np.maximum(each.variance - noise, 0)).at(place) for each in parts]
        )


def _left_out(latent: Latent, rows: Indices | None) -> Gaussian:
    if latent.left_out is not None:
        return latent.left_out if rows is None else latent.left_out.at(rows)
    return latent.posterior.leave_one_out() if rows is None else latent.posterior.left_out(rows)


def _together(parts: Sequence[Gaussian]) -> Gaussian:
    return parts[0] if len(parts) == 1 else Gaussian.side_by_side(parts)
