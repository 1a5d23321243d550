"""How latent functions are fitted to labels, behind one interface."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.engine.ep import ExpectationPropagation
from gpstudio.engine.laplace import Laplace
from gpstudio.engine.links import Link
from gpstudio.engine.optimize import Optimum, Trial
from gpstudio.engine.pairs import Term
from gpstudio.engine.sites import Inference, LabelEvidence, Labels, Latent, Sites
from gpstudio.estimators.methods import MethodName, choose_method
from gpstudio.estimators.optimizer import Climb

InferenceName = Literal["ep", "laplace", "label-regression"]
Starts = Sequence[Sites | None] | None

_SEARCH_ROWS = 900
_REFIT_ROWS = 1800
_ROWS_PER_CLASS = 12
_FEW_CLASSES = 4
_FINAL_TOLERANCE = 0.004


def link_of(inference: InferenceName) -> Link:
    links: dict[str, Link] = {"ep": "probit", "laplace": "logistic", "label-regression": "share"}
    return links[inference]


class LatentTrial(Trial, Protocol):
    def latents(self) -> list[Latent]: ...


class LatentMethod(Protocol):
    """`labels` has one entry per latent function; they share the inputs X and one theta."""

    @property
    def name(self) -> MethodName: ...

    @property
    def inference(self) -> InferenceName: ...

    def learning_rows(self, latents: int) -> tuple[int, int]:
        """The most rows to choose the model on, and to refit its hyperparameters on."""

    def learn(
        self,
        term: Term,
        X: Matrix,
        labels: Sequence[Labels],
        start: Vector,
        climb: Climb,
        sites: Starts = None,
    ) -> Optimum[LatentTrial]: ...

    def condition(
        self, term: Term, theta: Vector, X: Matrix, labels: Sequence[Labels], sites: Starts = None
    ) -> list[Latent]: ...


@dataclass(frozen=True)
class ExactLatents:
    inference: InferenceName
    max_steps: int
    name: MethodName = "exact"
    final_tolerance: float = 0.0  # of the posterior that predicts; see `evidence`

    def learning_rows(self, latents: int) -> tuple[int, int]:
        """The work grows as latents · rows³."""
        search, refit = (round(rows / latents ** (1 / 3)) for rows in (_SEARCH_ROWS, _REFIT_ROWS))
        return max(search, min(_ROWS_PER_CLASS * latents, _SEARCH_ROWS // 2)), refit

    def evidence(
        self,
        term: Term,
        X: Matrix,
        labels: Sequence[Labels],
        sites: Starts = None,
        tolerance: float = 0.0,
    ) -> LabelEvidence:
        """`tolerance` is the error allowed in the log likelihood."""
        approximate: Inference
        if self.inference == "laplace":
            approximate = Laplace(max(0.01 * tolerance, 1e-9), self.max_steps)
        else:  # the likelihood is stationary in the sites, so its error is of second order
            approximate = ExpectationPropagation(max(0.5 * tolerance**0.5, 1e-6), self.max_steps)
        return LabelEvidence(term, X, labels, approximate, sites)

    def learn(
        self,
        term: Term,
        X: Matrix,
        labels: Sequence[Labels],
        start: Vector,
        climb: Climb,
        sites: Starts = None,
    ) -> Optimum[LatentTrial]:
        tolerance = 0.0 if callable(climb.optimizer) else climb.tolerance
        return climb(self.evidence(term, X, labels, sites, tolerance), start)

    def condition(
        self, term: Term, theta: Vector, X: Matrix, labels: Sequence[Labels], sites: Starts = None
    ) -> list[Latent]:
        return self.evidence(term, X, labels, sites, self.final_tolerance).latents(theta)


def choose_latent_method(
    estimator: Any, X: Matrix, classes: int, as_written: bool, term: Term | None = None
) -> LatentMethod:
    inference, steps = estimator.inference, estimator.max_iter_predict
    if inference == "auto":
        inference = "laplace" if as_written else "ep"
    columns = X.shape[1] if X.ndim == 2 else 0
    work = 1.0 if as_written else max(1.0, classes / _FEW_CLASSES)
    method = choose_method(
        estimator.method, len(X), columns, as_written=as_written, term=term, work=work
    )
    if method.name == "exact":
        tolerance = 0.0 if as_written or not estimator.priors else _FINAL_TOLERANCE
        return ExactLatents(inference, steps, "exact", tolerance)
    from gpstudio.estimators.classification import large  # it loads Numba

    free = estimator.inference == "auto" and estimator.priors and not as_written
    if free and classes > _FEW_CLASSES:
        return large.LabelRegression()
    return large.LocalLatents(inference, steps)
