"""What every method of inference provides, for any kernel and any likelihood."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

import numpy as np

from gpstudio.engine.arrays import Indices, Vector
from gpstudio.engine.devices import CPU, Device
from gpstudio.engine.optimize import Objective, ObjectiveValue, Optimum
from gpstudio.engine.pairs import Term
from gpstudio.engine.posterior import Latent, Posterior
from gpstudio.engine.sites import Starts
from gpstudio.gp.likelihoods.base import Observed
from gpstudio.gp.optimizer import Optimizer
from gpstudio.gp.summary import MethodName
from gpstudio.locales import Message

Approximation = Literal["ep", "laplace"]


class Solution(ObjectiveValue, Protocol):
    """The log marginal likelihood at one theta, and the latent functions there."""

    def latents(self, left_out: bool) -> list[Latent]:
        """Their leave-one-out values are worked out only if `left_out`, or if they are free."""


@dataclass(frozen=True)
class Inference(ABC):
    name: ClassVar[MethodName]
    approximation: Approximation = "ep"  # for a likelihood that is not Gaussian
    max_steps: int = 100  # of that approximation
    tolerance: float = 0.0  # the error that it may leave in the final log likelihood
    device: Device = CPU  # for whole covariance matrices

    @abstractmethod
    def marginal_likelihood(
        self, term: Term, observed: Observed, near: Vector
    ) -> Objective[Solution]:
        """Its logarithm, for theta about `near`."""

    @abstractmethod
    def learn(
        self, term: Term, observed: Observed, start: Vector, optimizer: Optimizer, sites: Starts
    ) -> Optimum[Solution]: ...

    @abstractmethod
    def condition(
        self, term: Term, theta: Vector, observed: Observed, sites: Starts
    ) -> Sequence[Latent]:
        """The posteriors to predict with."""

    def finalize(self, learned: Latent) -> Latent:
        """The same for Gaussian rows, from the latent function that `learn` gave."""
        return learned

    def calibration_rows(self, posterior: Posterior) -> Indices:
        """Enough of its rows to calibrate it by."""
        return np.arange(len(posterior.data))

    def notes(self, posterior: Posterior) -> tuple[Message, ...]:
        return ()
