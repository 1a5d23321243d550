"""Expectation propagation with the probit link (Rasmussen & Williams, section 3.6).

All sites are updated at once, so a sweep costs one factorisation and one triangular inverse.
A weight w of 1 or more is w tied copies of one site. A smaller one is a single site for Φ(f)ʷ.
"""

from dataclasses import dataclass

import numpy as np

from gpstudio.engine import linalg, links
from gpstudio.engine.arrays import Gaussian, Matrix, Vector
from gpstudio.engine.dense import KernelMatrix
from gpstudio.engine.sites import Approximation, Conditioned, Labels, Sites

_DAMPING = 0.8


@dataclass(frozen=True)
class ExpectationPropagation:
    tolerance: float = 1e-6  # how far the sites would still move the marginals, in their sds
    max_steps: int = 100

    def __call__(self, kernel: KernelMatrix, labels: Labels, start: Sites | None) -> Approximation:
        buffer = linalg.square_buffer(len(kernel.rows))
        sites = start or _first_sites(kernel, labels)
        for _ in range(self.max_steps):
            sweep = _Sweep(kernel, labels, sites, buffer)
            if converged := sweep.distance < self.tolerance:
                break
            sites = Sites(*(np.array(sites) + _DAMPING * (np.array(sweep.matched) - sites)))
        return Approximation(sweep.log_likelihood(), sites, sweep.conditioned, converged)


def _first_sites(kernel: KernelMatrix, labels: Labels) -> Sites:
    """What each answer would say if it were alone."""
    prior = np.broadcast_to(kernel.diagonal.values, len(kernel.rows))[labels.at]
    alone = Gaussian(np.zeros(len(prior)), prior)
    precision, shift = _match(alone, links.averaged_probit(alone), 1.0)
    return Sites(labels.weight * precision, labels.weight * labels.sign * shift)


class _Sweep:
    """Each site's cavity, and the site that would match the moments there."""

    def __init__(self, kernel: KernelMatrix, labels: Labels, sites: Sites, buffer: Matrix) -> None:
        self.conditioned = whole = Conditioned(kernel, labels, sites, buffer)
        self._copies = copies = np.maximum(labels.weight, 1.0)
        self._one = one = Sites(sites.precision / copies, sites.shift / copies)
        at, apart = labels.at, whole.left_out
        others = Sites(whole.precision[at] - one.precision, whole.shift[at] - one.shift)
        self._cavity = cavity = _times(Gaussian(apart.mean[at], apart.variance[at]), others)
        self._tilted = _tilted(cavity, labels)
        precision, shift = _match(cavity, self._tilted, labels.sign)
        self.matched = Sites(copies * precision, copies * shift)

        marginal = _times(cavity, one)
        tighter, pushed = self.matched.precision - sites.precision, self.matched.shift - sites.shift
        moves = (pushed - tighter * marginal.mean) ** 2 + 0.5 * tighter**2 * marginal.variance
        self.distance = float(moves @ marginal.variance) ** 0.5

    def log_likelihood(self) -> float:
        """Eq. 3.65, arranged so that a site of no precision does no harm."""
        m, v, (precision, shift) = self._cavity.mean, self._cavity.variance, self._one
        exponent = (2 * m * shift + v * shift**2 - precision * m**2) / (1 + v * precision)
        log_scales = self._tilted.value + 0.5 * (np.log1p(v * precision) - exponent)
        whole = self.conditioned
        fit = whole.shift @ whole.mean - whole.log_shrinkage
        return float(self._copies @ log_scales + 0.5 * fit)


def _times(latent: Gaussian, sites: Sites) -> Gaussian:
    shrink = 1 / (1 + latent.variance * sites.precision)
    mean = latent.mean + latent.variance * sites.shift
    return Gaussian(shrink * mean, shrink * latent.variance)


def _tilted(cavity: Gaussian, labels: Labels) -> links.Expansion:
    """Along sign·f."""
    mean, light = labels.sign * cavity.mean, labels.weight < 1
    tilted = links.averaged_probit(Gaussian(mean, cavity.variance))
    if light.any():
        latent = Gaussian(mean[light], cavity.variance[light])
        powered = links.averaged_probit_power(latent, labels.weight[light])
        for values, replacement in zip(tilted, powered, strict=True):
            values[light] = replacement
    return tilted


def _match(cavity: Gaussian, tilted: links.Expansion, sign: Vector | float) -> Sites:
    """Eq. 3.59."""
    kept = 1 - cavity.variance * tilted.curvature
    shift = sign * tilted.slope + cavity.mean * tilted.curvature
    return Sites(tilted.curvature / kept, shift / kept)
