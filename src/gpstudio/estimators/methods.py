"""The choice between exact inference and an approximation, behind one interface."""

from typing import Literal, Protocol

from gpstudio.engine import posterior
from gpstudio.engine.arrays import Gaussian, Observations, Vector
from gpstudio.engine.exact import ExactEvidence
from gpstudio.engine.optimize import Objective, Optimum, Trial
from gpstudio.engine.pairs import Term
from gpstudio.engine.posterior import Posterior
from gpstudio.estimators.optimizer import Climb

MethodName = Literal["exact", "vecchia"]


class GaussianTrial(Trial, Protocol):
    @property
    def posterior(self) -> Posterior: ...

    def leave_one_out(self) -> Gaussian: ...


class Method(Protocol):
    @property
    def name(self) -> MethodName: ...

    def evidence(self, term: Term, data: Observations, near: Vector) -> Objective[GaussianTrial]:
        """The log marginal likelihood, for theta about `near`."""

    def learn(
        self, term: Term, data: Observations, start: Vector, climb: Climb
    ) -> Optimum[GaussianTrial]: ...

    def condition(self, term: Term, theta: Vector, data: Observations) -> Posterior: ...


class Exact:
    name: MethodName = "exact"

    def evidence(self, term: Term, data: Observations, near: Vector) -> Objective[GaussianTrial]:
        return ExactEvidence(term, data)

    def learn(
        self, term: Term, data: Observations, start: Vector, climb: Climb
    ) -> Optimum[GaussianTrial]:
        return climb(self.evidence(term, data, start), start)

    def condition(self, term: Term, theta: Vector, data: Observations) -> Posterior:
        return posterior.condition(term, theta, data)


def choose_method(method: str, rows: int, columns: int, *, as_written: bool = False) -> Method:
    return Exact()


def method_named(name: MethodName) -> Method:
    return Exact()
