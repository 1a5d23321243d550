"""A weighted average of Gaussian processes, as changes to the leading one's latent values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gpstudio.engine.arrays import Array, Gaussian, Matrix
from gpstudio.gp.likelihoods.base import RegressionLikelihood
from gpstudio.gp.likelihoods.labels import Bernoulli
from gpstudio.gp.predictive import GAUSSIAN
from gpstudio.gp.process import FittedGP
from gpstudio.gp.summary import Structure


@dataclass(frozen=True)
class Member:
    gp: FittedGP
    structure: Structure
    weight: float


@dataclass(frozen=True)
class Average:
    """Its mean is the weighted mean; its variance the leading member's plus their disagreement."""

    others: tuple[Member, ...]  # the leading member has the rest of the weight
    # So far beyond the training rows, as a share of their range, it has nearly all of it.
    reach: float = np.inf

    @property
    def leading_weight(self) -> float:
        return 1 - sum(each.weight for each in self.others)

    def latent(self, lead: FittedGP, Z: Matrix, ours: Gaussian) -> Gaussian:
        """From the leading member's latent values at Z."""
        if isinstance(lead.likelihood, Bernoulli):
            return self._combined(lead, Z, ours, [each.gp.latent(Z) for each in self.others])
        means = [Gaussian(each.gp.mean(Z), ours.variance) for each in self.others]
        return self._combined(lead, Z, ours, means)

    def left_out(
        self, lead: FittedGP, of: Callable[[FittedGP], Gaussian] = FittedGP.left_out
    ) -> Gaussian:
        theirs = [of(each.gp) for each in self.others]
        return self._combined(lead, lead.data.X[lead.data.at], of(lead), theirs)

    def _combined(
        self, lead: FittedGP, Z: Matrix, ours: Gaussian, theirs: Sequence[Gaussian]
    ) -> Gaussian:
        shift, squares, trust = 0.0 * ours.mean, 0.0 * ours.mean, self._trust(lead, Z)
        for member, own in zip(self.others, theirs, strict=True):
            departure = _departure(lead, member.gp, Z, ours, own)
            shift += (member.weight * trust * departure.T).T
            squares += (member.weight * trust * departure.T**2).T
        return Gaussian(ours.mean + shift, ours.variance + np.maximum(squares - shift**2, 0))

    def _trust(self, lead: FittedGP, Z: Matrix) -> Array | float:
        if self.reach == np.inf:
            return 1.0
        low, high = lead.data.X.min(axis=0), lead.data.X.max(axis=0)
        beyond = (Z - Z.clip(low, high)) / (self.reach * (high - low) + 1e-12)
        return np.asarray(np.exp(-np.vecdot(beyond, beyond).clip(max=700)))


def _departure(lead: FittedGP, gp: FittedGP, Z: Matrix, ours: Gaussian, theirs: Gaussian) -> Array:
    """How far the leading member's latent mean must move to say what the other one says."""
    first, second = lead.likelihood, gp.likelihood
    if isinstance(first, Bernoulli):
        tempering = first.constants["tempering"]
        scale = np.sqrt((1 + tempering * ours.variance) / (1 + tempering * theirs.variance))
        return np.asarray(scale * theirs.mean - ours.mean)
    assert isinstance(first, RegressionLikelihood)
    assert isinstance(second, RegressionLikelihood)
    if first.target.function == second.target.function:
        return np.asarray(theirs.mean - ours.mean)

    def on_our_scale(process: FittedGP, likelihood: RegressionLikelihood, mean: Array) -> Array:
        noisy = Gaussian(mean, np.full(len(Z), process.noise(Z, mean)))
        expected = likelihood.predictive(noisy, GAUSSIAN, True).mean
        return first.target.forward(
            expected if first.target.function == "identity" else expected.clip(least)
        )

    least = lead.data.y.min()  # our transform may not reach below it
    return np.asarray(on_our_scale(gp, second, theirs.mean) - on_our_scale(lead, first, ours.mean))
