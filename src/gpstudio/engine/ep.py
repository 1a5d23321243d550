"""Expectation propagation (Rasmussen & Williams, section 3.6).

All sites are updated at once, so a sweep costs one factorisation and one triangular inverse.
A weight w of 1 or more is w tied copies of one site. A smaller one is a single site for p(y|f)ʷ.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gpstudio.engine.arrays import Gaussian, Matrix, Values
from gpstudio.engine.dense import KernelMatrix
from gpstudio.engine.posterior import Sites
from gpstudio.engine.sites import Approximation, Conditioned, Outcomes, Sweep

_DAMPING = 0.8
_MEMORY = 5  # sweeps that the acceleration draws on
_LOCAL_REACH = 3  # the damped rounds at one input add up to this many whole steps


@dataclass(frozen=True)
class ExpectationPropagation:
    tolerance: float = 1e-6  # how far the sites would still move the marginals, in their sds
    max_steps: int = 100

    def __call__(
        self, kernel: KernelMatrix, outcomes: Outcomes, start: Sites | None
    ) -> Approximation:
        buffer = kernel.rows.device.square_buffer(len(kernel.rows))
        sites = start or first_sites(outcomes, kernel.diagonal.values)
        history: deque[tuple[Matrix, Matrix]] = deque(maxlen=_MEMORY + 1)
        for _ in range(self.max_steps):
            conditioned = Conditioned(kernel, outcomes, sites, buffer)
            match = _Match(outcomes, sites, conditioned.left_out)
            if converged := float(np.linalg.norm(match.moves(match.change))) < self.tolerance:
                break
            history.append((match.sites, match.change_with_copies()))
            sites = _accelerated(history, match)
        value = match.log_scale() + conditioned.log_integral
        return Approximation(value, sites, conditioned, converged)


def sweep(outcomes: Outcomes, sites: Sites, left_out: Gaussian) -> Sweep:
    match = _Match(outcomes, sites, left_out)
    distance = float(np.sqrt(np.sum(match.moves(match.change) ** 2) / len(outcomes.at)))
    return Sweep(Sites(*match.sites + match.change_with_copies()), distance, match.log_scale())


def first_sites(outcomes: Outcomes, prior: Values) -> Sites:
    """What each outcome would say if it were alone. `prior` is the kernel's variance."""
    prior = np.full(len(outcomes.rows), prior + outcomes.rows.known_noise)
    nothing = Sites(*np.zeros((2, len(outcomes.at))))
    return Sites(*_Match(outcomes, nothing, Gaussian(0 * prior, prior)).change_with_copies())


class _Match:
    """Each site's cavity, and the change that would match the moments there (eq. 3.59)."""

    def __init__(self, outcomes: Outcomes, sites: Sites, left_out: Gaussian) -> None:
        self._outcomes, self._left_out, self._copies = outcomes, left_out, outcomes.copies
        self.sites = np.array(sites)  # (2, N)
        self._one = Sites(*self.sites / self._copies)
        self._cavity = cavity = outcomes.cavities(sites, left_out)
        self._tilted = _, slope, curvature = outcomes.tilted(cavity)
        matched = np.array([curvature, slope + cavity.mean * curvature])
        self.change: Matrix = matched * (self._copies / (1 - cavity.variance * curvature)) - sites

    def change_with_copies(self) -> Matrix:
        """Sites at one input answer each other, which takes no factorisation to follow."""
        if self._copies.max() == 1:
            return self.change
        # w copies push the mean out to z² ≈ 2 log w, where the update overshoots by about z² / 2.
        damping, match = 1 / (1 + np.log(self._copies)), self
        for _ in range(int(_LOCAL_REACH / damping.min())):
            sites = Sites(*match.sites + damping * match.change)
            match = _Match(self._outcomes, sites, self._left_out)
        change: Matrix = match.sites + damping * match.change - self.sites
        return change

    def moves(self, changes: Matrix) -> Matrix:
        """What changes of shape (..., 2, N) in the sites do to each marginal, in its own sds."""
        tighter, pushed = changes[..., 0, :], changes[..., 1, :]
        marginal = self._one.times(self._cavity)
        shifted = (pushed - tighter * marginal.mean) * np.sqrt(marginal.variance)
        return np.concatenate([shifted, tighter * marginal.variance / np.sqrt(2)], axis=-1)

    def log_scale(self) -> float:
        """The sites' constant factors (eq. 3.65), arranged so that no precision is divided by."""
        m, v, (precision, shift) = self._cavity.mean, self._cavity.variance, self._one
        exponent = (2 * m * shift + v * shift**2 - precision * m**2) / (1 + v * precision)
        logs = self._tilted.value + 0.5 * (np.log1p(v * precision) - exponent)
        return float(self._copies @ logs)


def _accelerated(history: Iterable[tuple[Matrix, Matrix]], latest: _Match) -> Sites:
    """The blend of recent sweeps whose changes best cancel (Anderson 1965).

    Sites that overlap all answer the same error at once, so plain sweeps swing to and fro.
    """
    sites, changes = map(np.array, zip(*history, strict=True))
    damped, moves = sites + _DAMPING * changes, latest.moves(changes)
    shares = np.linalg.lstsq((moves[-1] - moves[:-1]).T, moves[-1], rcond=1e-6)[0]
    blend = damped[-1] + np.tensordot(shares, damped[:-1] - damped[-1], 1)
    return Sites(*np.where(blend[0] > 0, blend, damped[-1]))
