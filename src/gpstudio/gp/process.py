"""A Gaussian process, before and after it meets the data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from gpstudio.engine.arrays import (
    Array,
    DerivesLazily,
    Gaussian,
    Indices,
    Matrix,
    Values,
    Vector,
    values_at,
)
from gpstudio.engine.doubt import Doubt
from gpstudio.engine.groups import leave_groups_out
from gpstudio.engine.optimize import GradientAndHessian, gradient_of
from gpstudio.engine.posterior import DensePosterior, Latent, Posterior, condition
from gpstudio.engine.sites import Starts
from gpstudio.engine.threads import one_blas_thread
from gpstudio.gp.data import Data
from gpstudio.gp.inference.base import Inference
from gpstudio.gp.kernel import Kernel
from gpstudio.gp.likelihoods.base import Likelihood, Observed
from gpstudio.gp.optimizer import Optimizer, best_of
from gpstudio.preprocessing.groups import find_rows

_ROUGH_TOLERANCE = 4.0  # enough to tell a good start from a bad one
_STEP = 3e-4  # of central differences, in the hyperparameters' standard deviations


@dataclass(frozen=True)
class GP:
    kernel: Kernel
    likelihood: Likelihood
    inference: Inference

    def starting_at(self, theta: Vector) -> "GP":
        return GP(self.kernel.at(theta), self.likelihood, self.inference)

    def observe(self, data: Data) -> Observed:
        return self.likelihood.observe(data).beside(data.related)

    def fit(
        self, data: Data, optimizer: Optimizer, sites: Starts = None, left_out: bool = False
    ) -> "FittedGP":
        """Learn the hyperparameters, from the kernel's values. See also `FittedGP.finalized`."""
        observed = self.observe(data)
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
            curvature=best.curvature,
            cached=observed,
        )

    def condition(self, data: Data, sites: Starts = None) -> "FittedGP":
        """The posterior at the kernel's values."""
        kernel, observed = self.kernel, self.observe(data)
        latents = tuple(self.inference.condition(kernel.term, kernel.theta, observed, sites))
        value = sum(latent.log_likelihood for latent in latents)
        if observed.scatter is not None:
            value += observed.scatter.log_likelihood(kernel.named["noise"][0])[0]
        return FittedGP(
            kernel, self.likelihood, self.inference, data, latents, value, cached=observed
        )

    def best_start(self, data: Data, starts: Iterable[Vector]) -> "GP":
        """At whichever of these has the highest posterior density."""
        observed = self.observe(data)
        stay = self._for_this_kernel(Optimizer(_ROUGH_TOLERANCE, None), observed)
        learn = partial(self.inference.learn, self.kernel.term, observed)
        return self.starting_at(best_of(lambda start: learn(start, stay, None), starts).theta)

    def log_marginal_likelihood(self, data: Data, gradient: bool) -> tuple[float, Vector]:
        """The gradient is zero unless it is asked for. The value is −inf where K has no factor."""
        term, theta, observed = self.kernel.term, self.kernel.theta, self.observe(data)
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
    curvature: Matrix | None = None  # of the log posterior, in the free hyperparameters
    theta_root: Matrix | None = None  # of their covariance, if predictions carry it

    @cached_property
    def observed(self) -> Observed:
        observed: Observed = self.cached or self.observe(self.data)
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
        observed = self.observe(data)
        if observed.outcomes:
            latents = self.condition(data).latents
        else:
            latents = (Latent(self.posterior.given(observed.rows), np.nan),)
        return replace(self, data=data, latents=latents, cached=observed)

    def with_doubt(self) -> Self:
        """With predictions that carry the doubt about the hyperparameters, by Laplace's method."""
        assert self.curvature is not None
        return replace(self, theta_root=self.kernel.posterior_root(self.curvature))

    @cached_property
    def doubt(self) -> Doubt | None:
        if self.theta_root is None or not isinstance(self.posterior, DensePosterior):
            return None
        return Doubt(self.posterior, self.theta_root)

    def __getstate__(self) -> dict[str, Any]:
        latents = tuple(Latent(each.posterior, each.log_likelihood) for each in self.latents)
        return super().__getstate__() | {"latents": latents, "curvature": None}

    def mean(self, X: Matrix) -> Array:
        means = [each.posterior.mean(X) for each in self.latents]
        return means[0] if len(means) == 1 else np.column_stack(means)

    def latent(self, X: Matrix) -> Gaussian:
        return self.in_doubt(X, _together([each.posterior.latent(X) for each in self.latents]))

    def in_doubt(self, X: Matrix, latent: Gaussian) -> Gaussian:
        """The posterior's latent values at X, with the doubt about the hyperparameters added."""
        if self.doubt is None:
            return latent
        return Gaussian(latent.mean, latent.variance + self.doubt.variance(X))

    def noise(self, X: Matrix, mean: Array) -> Values:
        """The variance that the White terms give a new observation."""
        model = self.likelihood.noise
        return self.kernel.white_variance(X) * (model.typical_scale * model.factor(X, mean))

    def left_out(self, measurements: Indices | None = None, whole_rows: bool = True) -> Gaussian:
        """The latent functions at each measurement, or at some, without the data of its group.

        They hold no noise but that of blank inputs. Unless `whole_rows`, related outputs stay in.
        """
        chosen = slice(None) if measurements is None else measurements
        at, inputs = self.observed.at[chosen], self.data.at[chosen]
        every = measurements is None and self.data.related is None
        wanted, place = (None, at) if every else np.unique(at, return_inverse=True)
        partitions, parts = self._partitions(whole_rows), []
        for latent in self.latents:
            rows = latent.posterior.data
            if partitions:
                each = leave_groups_out(latent.posterior, partitions, at)
            elif latent.left_out is not None:
                rows, each = self.observed.rows, latent.left_out.at(at)
            elif wanted is None:
                each = latent.posterior.leave_one_out().at(at)
            else:
                each = latent.posterior.left_out(wanted).at(place)
            noise = self.kernel.white_variance(rows.X) * rows.noise_scale + rows.known_noise
            variance = np.maximum(each.variance - values_at(noise, at), 0)
            parts.append(Gaussian(each.mean, variance + values_at(self.data.input_noise, inputs)))
        return _together(parts)

    def left_out_doubt(self) -> Values:
        """What the doubt about the hyperparameters adds to each variance of `left_out`."""
        if self.doubt is None:
            return 0.0
        term, rows = self.kernel.term, self.posterior.data

        def mean(theta: Vector) -> Array:
            moved = Latent(condition(term, theta, rows, device=self.inference.device), np.nan)
            return replace(self, latents=(moved,)).left_out().mean

        steps = _STEP * self.doubt.root.T
        moves = [mean(self.kernel.theta + step) - mean(self.kernel.theta - step) for step in steps]
        variance: Vector = np.sum(np.square(moves), axis=0) / (2 * _STEP) ** 2
        return variance

    def _partitions(self, whole_rows: bool) -> list[Indices]:
        """Of the observed rows, where leaving out one at a time would leave its twins in."""
        data, inputs = self.data, len(self.data.X)
        input_of = np.empty(self.observed.at.max() + 1, int)
        input_of[self.observed.at] = data.at
        apart = len(input_of) > inputs and self.inference.name == "exact"
        twin = np.full(len(data.related or ()), -1)  # each related row's input of the target
        if data.related is not None and whole_rows:
            twin = find_rows(data.related.X[:, :-1], data.X[:, :-1])
        alone = twin < 0
        partitions = data.groups or ([np.arange(inputs)] if apart or not alone.all() else [])
        return [
            np.append(
                labels[input_of], np.where(alone, labels.max() + alone.cumsum(), labels[twin])
            )
            for labels in partitions
        ]


def _together(parts: Sequence[Gaussian]) -> Gaussian:
    return parts[0] if len(parts) == 1 else Gaussian.side_by_side(parts)
