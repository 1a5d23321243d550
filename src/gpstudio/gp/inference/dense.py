"""Inference on whole covariance matrices."""

from collections.abc import Sequence
from dataclasses import replace

from gpstudio.engine.arrays import Vector, sample_rows
from gpstudio.engine.ep import ExpectationPropagation
from gpstudio.engine.exact import ExactMarginalLikelihood
from gpstudio.engine.laplace import Laplace
from gpstudio.engine.optimize import Objective, Optimum
from gpstudio.engine.pairs import Term
from gpstudio.engine.posterior import Latent
from gpstudio.engine.sites import Approximate, SiteMarginalLikelihood, Starts
from gpstudio.engine.threads import one_blas_thread
from gpstudio.gp.inference.base import Inference, Solution
from gpstudio.gp.likelihoods.base import Observed
from gpstudio.gp.optimizer import Optimizer

_WARM_SHARES = (16, 4)  # a step on a quarter of the rows costs a sixty-fourth
_FEWEST_WARM_ROWS = 1000
_WARM_TOLERANCE = 0.5  # a subset's optimum is further than this from that of all the rows


class Dense(Inference):
    name = "exact"

    def marginal_likelihood(
        self, term: Term, observed: Observed, near: Vector
    ) -> Objective[Solution]:
        if observed.outcomes:
            return self._with_sites(term, observed, None, 0.0)
        return ExactMarginalLikelihood(term, observed.rows, self.device)

    def learn(
        self, term: Term, observed: Observed, start: Vector, optimizer: Optimizer, sites: Starts
    ) -> Optimum[Solution]:
        if self.device.lean and isinstance(optimizer.method, str) and sites is None:
            for share in _WARM_SHARES:
                if (size := len(observed.rows) // share) >= _FEWEST_WARM_ROWS:
                    sample = observed.subset(sample_rows(len(observed.rows), size))
                    start = self._warmed(term, sample, start, optimizer)
        return self._maximize(term, observed, start, optimizer, sites)

    def _warmed(self, term: Term, sample: Observed, start: Vector, optimizer: Optimizer) -> Vector:
        """A start that the sample beats only by chance may have come from more rows, and stays."""
        before = self._maximize(term, sample, start, replace(optimizer, max_steps=0), None).value
        best = self._maximize(term, sample, start, optimizer.loosened(_WARM_TOLERANCE), None)
        return best.theta if best.value - before > len(optimizer.free) else start

    def _maximize(
        self, term: Term, observed: Observed, start: Vector, optimizer: Optimizer, sites: Starts
    ) -> Optimum[Solution]:
        if not observed.outcomes:
            return optimizer.maximize(self.marginal_likelihood(term, observed, start), start)
        tolerance = 0.0 if callable(optimizer.method) else optimizer.tolerance
        objective: Objective[Solution] = self._with_sites(term, observed, sites, tolerance)
        return optimizer.maximize(objective, start)

    def condition(
        self, term: Term, theta: Vector, observed: Observed, sites: Starts
    ) -> Sequence[Latent]:
        if observed.outcomes:
            return self._with_sites(term, observed, sites, self.tolerance).latents(theta)
        with one_blas_thread():
            return self.marginal_likelihood(term, observed, theta)(theta).latents(left_out=False)

    def _with_sites(
        self, term: Term, observed: Observed, sites: Starts, tolerance: float
    ) -> SiteMarginalLikelihood:
        """`tolerance` is the error allowed in the log likelihood."""
        approximate: Approximate
        if self.approximation == "laplace":
            approximate = Laplace(max(0.01 * tolerance, 1e-9), self.max_steps)
        else:  # the likelihood is stationary in the sites, so its error is of second order
            approximate = ExpectationPropagation(max(0.5 * tolerance**0.5, 1e-6), self.max_steps)
        return SiteMarginalLikelihood(term, observed.outcomes, approximate, sites, self.device)
