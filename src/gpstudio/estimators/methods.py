"""The choice between exact inference and an approximation, behind one interface."""

from collections.abc import Iterator
from typing import Literal, Protocol

import numpy as np
import psutil

from gpstudio.engine import linalg
from gpstudio.engine.arrays import Gaussian, Indices, Observations, Vector
from gpstudio.engine.exact import ExactEvidence
from gpstudio.engine.optimize import Objective, Optimum, Trial
from gpstudio.engine.pairs import Term
from gpstudio.engine.posterior import Posterior
from gpstudio.engine.terms import Opaque, Power, Product, Sum
from gpstudio.errors import GPStudioError
from gpstudio.estimators.optimizer import Climb
from gpstudio.locales import Message

MethodName = Literal["exact", "vecchia"]

# "auto" is exact up to so many distinct rows. Nothing about the machine enters, so results repeat.
EXACT_ROWS = 3000
EXACT_ROWS_IF_WIDE = 5000  # neighbours say less among many columns
WIDE_COLUMNS = 50
EXACT_ROWS_AS_WRITTEN = 20_000

_VECCHIA_BYTES_PER_ROW = 500
_VECCHIA_BYTES_PER_CELL = 64


class GaussianTrial(Trial, Protocol):
    @property
    def posterior(self) -> Posterior: ...

    def leave_one_out(self) -> Gaussian: ...


class Method(Protocol):
    @property
    def name(self) -> MethodName: ...

    @property
    def search_rows(self) -> int:
        """The kernel of a longer table is chosen on this many rows."""

    def evidence(self, term: Term, data: Observations, near: Vector) -> Objective[GaussianTrial]:
        """The log marginal likelihood, for theta about `near`."""

    def learn(
        self, term: Term, data: Observations, start: Vector, climb: Climb
    ) -> Optimum[GaussianTrial]: ...

    def settle(self, learned: Posterior) -> Posterior:
        """The posterior to predict with, from the one that a trial gave."""

    def checked_rows(self, posterior: Posterior) -> Indices:
        """Enough of its observations to calibrate it by."""

    def notes(self, posterior: Posterior) -> tuple[Message, ...]: ...


class Exact:
    name: MethodName = "exact"
    search_rows = 1200

    def evidence(self, term: Term, data: Observations, near: Vector) -> Objective[GaussianTrial]:
        return ExactEvidence(term, data)

    def learn(
        self, term: Term, data: Observations, start: Vector, climb: Climb
    ) -> Optimum[GaussianTrial]:
        return climb(self.evidence(term, data, start), start)

    def settle(self, learned: Posterior) -> Posterior:
        return learned

    def checked_rows(self, posterior: Posterior) -> Indices:
        return np.arange(len(posterior.data))

    def notes(self, posterior: Posterior) -> tuple[Message, ...]:
        return ()


def choose_method(
    method: str,
    rows: int,
    columns: int,
    *,
    as_written: bool = False,
    term: Term | None = None,
    work: float = 1.0,
) -> Method:
    """A table that the method cannot hold is refused here, before any work.

    `term` is a kernel object's: one that runs through its own code stays exact. `work` is how many
    times a regression's the exact method would take, which grows as the cube of the rows.
    """
    custom = [type(part.kernel).__name__ for part in _custom_parts(term)]
    if method == "vecchia" and custom:
        raise GPStudioError("large.custom-kernel", name=custom[0])
    most = EXACT_ROWS_IF_WIDE if columns > WIDE_COLUMNS else EXACT_ROWS
    short = work * rows**3 <= (EXACT_ROWS_AS_WRITTEN if as_written else most) ** 3
    if method == "exact" or custom or (method == "auto" and short):
        linalg.square_buffer(rows)
        return Exact()
    needed = rows * (_VECCHIA_BYTES_PER_ROW + _VECCHIA_BYTES_PER_CELL * columns)
    if needed > (free := psutil.virtual_memory().available):
        raise GPStudioError("large.memory", rows=rows, needed=needed / 1e9, free=free / 1e9)
    return method_named("vecchia")


def method_named(name: MethodName) -> Method:
    if name == "exact":
        return Exact()
    from gpstudio.estimators.large import Vecchia  # it loads Numba

    return Vecchia()


def _custom_parts(term: Term | None) -> Iterator[Opaque]:
    match term:
        case Opaque():
            yield term
        case Sum(first, second) | Product(first, second):
            yield from (*_custom_parts(first), *_custom_parts(second))
        case Power(base, _):
            yield from _custom_parts(base)
