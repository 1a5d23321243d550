"""Exact posteriors, reached by way of clusters of near rows that are taken as independent.

With k clusters a step takes 1 / k² of the algebra. Unlike a sample, they keep every row and its
near neighbours.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.engine.clusters import clusters
from gpstudio.engine.optimize import GradientAndHessian, Objective, Optimum
from gpstudio.engine.pairs import Rows, Term
from gpstudio.engine.posterior import Latent, Sites
from gpstudio.engine.sites import Starts
from gpstudio.engine.threads import one_blas_thread, parallel_map
from gpstudio.engine.vecchia.space import Space
from gpstudio.gp.inference.base import Solution
from gpstudio.gp.inference.dense import Dense
from gpstudio.gp.likelihoods.base import Observed
from gpstudio.gp.optimizer import Optimizer

CLUSTER_ROWS = 320  # smaller ones save little more, and say less about long length scales
_FEWEST_ROWS = 2 * CLUSTER_ROWS
SITE_TOLERANCE_PER_ROW = 1e-3  # it leaves a typical marginal under 0.02 sds from its place


def clusters_under(term: Term, theta: Vector, X: Matrix) -> list[Indices]:
    """Of the rows that this kernel finds alike."""
    rows = Rows(X, theta)
    with one_blas_thread():
        return clusters(Space(term, rows).of(rows), CLUSTER_ROWS)


class StartedOnClusters(Dense):
    """Sites start from those of the clusters, which halves the sweeps over all the rows."""

    def learn(
        self, term: Term, observed: Observed, start: Vector, optimizer: Optimizer, sites: Starts
    ) -> Optimum[Solution]:
        sites = sites or self.first_sites(term, start, observed)
        return super().learn(term, observed, start, optimizer, sites)

    def condition(
        self, term: Term, theta: Vector, observed: Observed, sites: Starts
    ) -> Sequence[Latent]:
        sites = sites or self.first_sites(term, theta, observed)
        return super().condition(term, theta, observed, sites)

    def first_sites(self, term: Term, theta: Vector, observed: Observed) -> Starts:
        if not observed.outcomes or (rows := len(observed.rows)) <= _FEWEST_ROWS:
            return None
        with one_blas_thread():
            objective = self._on_clusters(term, observed, theta, SITE_TOLERANCE_PER_ROW * rows)
            return objective(theta).sites()

    def _on_clusters(
        self, term: Term, observed: Observed, near: Vector, tolerance: float
    ) -> "Objective[_ClusterValue]":
        members = clusters_under(term, near, observed.rows.X)
        objectives: list[Objective[Solution]] = [
            self._with_sites(term, part, None, tolerance / len(members))
            if part.outcomes
            else self.marginal_likelihood(term, part, near)
            for part in map(observed.subset, members)
        ]
        return lambda theta: _ClusterValue(
            observed, members, parallel_map(lambda objective: objective(theta), objectives)
        )


class Clustered(StartedOnClusters):
    """Hyperparameters are the clusters' too. The likelihood and leave-one-out there are exact.

    For a measured target they predict as well as the exact optimum. Labels say too little.
    """

    def learn(
        self, term: Term, observed: Observed, start: Vector, optimizer: Optimizer, sites: Starts
    ) -> Optimum[Solution]:
        if (rows := len(observed.rows)) <= _FEWEST_ROWS or not isinstance(optimizer.method, str):
            return super().learn(term, observed, start, optimizer, sites)
        objective = self._on_clusters(term, observed, start, optimizer.tolerance)
        rough = optimizer.maximize(objective, start)
        stay = optimizer.loosened(SITE_TOLERANCE_PER_ROW * rows, max_steps=0)
        exact = super().learn(term, observed, rough.theta, stay, rough.objective.sites())
        return replace(exact, curvature=rough.curvature, converged=rough.converged)


@dataclass(frozen=True)
class _ClusterValue:
    observed: Observed
    members: list[Indices]  # each cluster's rows
    parts: list[Solution]

    @property
    def value(self) -> float:
        return sum(part.value for part in self.parts)

    def derivatives(self) -> GradientAndHessian:
        return GradientAndHessian.total(parallel_map(lambda part: part.derivatives(), self.parts))

    def sites(self) -> Starts:
        """Of the whole table."""
        outcomes = self.observed.outcomes
        joined = [np.zeros((2, len(own.at))) for own in outcomes]
        for rows, part in zip(self.members, self.parts, strict=True):
            for own, sites, latent in zip(outcomes, joined, part.latents(False), strict=False):
                if latent.sites is not None:  # a cluster may hold no censored row
                    sites[:, np.isin(own.at, rows)] = latent.sites
        return [Sites(*sites) for sites in joined] or None
