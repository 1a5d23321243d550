"""Labels on a table so wide or so long that only one sparse form is fitted. It loads Numba."""

from collections.abc import Sequence

import numpy as np

from gpstudio.engine import ep, tiles
from gpstudio.engine.arrays import Gaussian, Indices, Vector, sample_rows
from gpstudio.engine.exact import ExactMarginalLikelihood
from gpstudio.engine.pairs import Rows, Term
from gpstudio.engine.posterior import Latent, Sites
from gpstudio.engine.sites import Outcomes, PseudoObservations, Starts
from gpstudio.engine.threads import one_blas_thread, parallel_map
from gpstudio.engine.vecchia.posterior import VecchiaPosterior
from gpstudio.engine.vecchia.sites import Matched, through
from gpstudio.gp.inference import predictors
from gpstudio.gp.inference.clustered import StartedOnClusters, clusters_under
from gpstudio.gp.inference.sparse import UNSETTLED, Sparse, Sweeper
from gpstudio.gp.likelihoods.base import Observed

_SAMPLE_ROWS = 30_000  # enough for inducing rows to show what they can do
_PROBE_SHARE = 0.07  # of the sample
_LONG_ROWS = 200_000  # beyond it, half the neighbours and a single sweep through inducing rows
_NEIGHBOURS, _NEIGHBOUR_SWEEPS = 64, 8


class Probed(Sparse):
    """Neighbours are slow to find among many columns, and inducing rows to sweep among many rows.

    So inducing rows are fitted to a sample, neighbours are tried on a few of its rows, and only
    the better form meets the whole table.
    """

    def condition(
        self, term: Term, theta: Vector, observed: Observed, sites: Starts
    ) -> Sequence[Latent]:
        n = len(observed.rows)
        count, sweeps = (_NEIGHBOURS // 2, 1) if n > _LONG_ROWS else (_NEIGHBOURS, self.max_steps)
        rows = sample_rows(n, _SAMPLE_ROWS)
        sample, sweeper = observed.subset(rows), Sweeper(self, term, theta, observed)
        with one_blas_thread():
            features = predictors.inducing_features(term, theta, observed.rows.X)
            first = StartedOnClusters(self.approximation).first_sites(term, theta, sample)
            best = Sweeper(self, term, theta, sample).match(
                through(features), first, self.max_steps
            )
            pairs = list(zip(observed.outcomes, best, strict=True))
            found = [each.sites if n == len(rows) else _extended(own, each) for own, each in pairs]
            gain = sum(
                _gain_of_neighbours(*pair, own_sites, rows, count)
                for pair, own_sites in zip(pairs, found, strict=True)
            )
            if gain > 0:
                best = sweeper.on_neighbours(count, found, _NEIGHBOUR_SWEEPS)
            elif n > len(rows):
                best = sweeper.match(through(features), found, sweeps)
            members = clusters_under(term, theta, observed.rows.X)
            return [_latent(each, members) for each in best]


def _extended(outcomes: Outcomes, on_sample: Matched) -> Sites:
    """Sites for every row, from the sample's mean there and its typical variance."""
    mean = on_sample.posterior.mean(outcomes.rows.X)
    latent = Gaussian(mean, np.full(len(mean), on_sample.left_out.variance.mean()))
    return ep.sweep(outcomes, Sites(*np.zeros((2, len(outcomes.at)))), latent).sites


def _gain_of_neighbours(
    outcomes: Outcomes, on_sample: Matched, sites: Sites, sample: Indices, count: int
) -> float:
    """Over the sample's leave-one-out, in the log probability of a few of its outcomes."""
    term, theta = on_sample.posterior.term, on_sample.posterior.theta
    few = sample_rows(len(sample), int(_PROBE_SHARE * len(sample)) + 1)
    rows, prior = sample[few], tiles.diagonal(term, Rows(outcomes.rows.X, theta), 0.0)
    pseudo = PseudoObservations(outcomes, sites, prior)
    noisy = VecchiaPosterior(term, theta, pseudo.data, count, 0.0).left_out(rows)
    nearby = Gaussian(noisy.mean, np.maximum(noisy.variance - pseudo.variance[rows], 0.0))
    own = outcomes.subset(rows)
    new, old = (
        own.likelihood.tilted(own.y, latent.at(own.at), np.ones(len(own.at))).value
        for latent in (nearby, on_sample.left_out.at(few))
    )
    return float(own.weight @ (new - old))


def _latent(matched: Matched, members: list[Indices]) -> Latent:
    """Its log likelihood takes clusters of near rows as independent, which needs no neighbours."""
    posterior = matched.posterior

    def of_cluster(rows: Indices) -> float:
        objective = ExactMarginalLikelihood(posterior.term, posterior.data.subset(rows))
        return objective(posterior.theta).value

    value = sum(parallel_map(of_cluster, members)) + matched.log_scale
    settled = matched.sweep.distance < UNSETTLED
    return Latent(posterior, value, matched.left_out, matched.sites, settled)
