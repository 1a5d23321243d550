"""The estimators' `optimizer`, `n_restarts_optimizer` and `random_state`, put to work."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.engine.optimize import AnyValue, Objective, Optimum, Penalty, maximize, no_penalty
from gpstudio.errors import GPStudioError

Method = str | Callable[..., Any] | None  # ours, the caller's, or none


@dataclass(frozen=True)
class Optimizer:
    tolerance: float = 1e-3  # in units of log likelihood
    method: Method = "fmin_l_bfgs_b"
    restarts: int = 0
    rng: np.random.RandomState | None = None
    max_steps: int = 200
    # A Gaussian process fills these in from its kernel.
    bounds: Matrix = field(default_factory=lambda: np.empty((0, 2)))
    penalty: Penalty = no_penalty

    @property
    def free(self) -> Indices:
        return np.flatnonzero(self.bounds[:, 0] < self.bounds[:, 1])

    def maximize(self, objective: Objective[AnyValue], start: Vector) -> Optimum[AnyValue]:
        if callable(self.method) and len(self.free):
            start = self._with_callers_method(self.method, objective, start)
        return maximize(
            objective,
            start,
            self.bounds,
            penalty=self.penalty,
            tolerance=self.tolerance,
            max_steps=self.max_steps if isinstance(self.method, str) else 0,
        )

    def loosened(self, tolerance: float, max_steps: int = 200) -> Self:
        return replace(self, tolerance=max(tolerance, self.tolerance), max_steps=max_steps)

    def starts(self, first: Vector) -> list[Vector]:
        """The restarts are uniform within the bounds, as scikit-learn draws them."""
        if self.method is None or not self.restarts or self.rng is None:
            return [first]
        if not np.isfinite(self.bounds[self.free]).all():
            raise GPStudioError("model.restarts-need-bounds")
        lower, upper = self.bounds[self.free].T
        drawn = self.rng.uniform(lower, upper, (self.restarts, len(lower)))
        return [first, *(self._filled(first, row) for row in drawn)]

    def _filled(self, theta: Vector, free_values: Vector) -> Vector:
        filled = theta.copy()
        filled[self.free] = free_values
        return filled

    def _with_callers_method(
        self, method: Callable[..., Any], objective: Objective[AnyValue], start: Vector
    ) -> Vector:
        def loss(free_values: Vector, eval_gradient: bool = True) -> Any:
            theta = self._filled(start, free_values)
            try:
                current = objective(theta)
            except np.linalg.LinAlgError:
                return (np.inf, np.zeros(len(free_values))) if eval_gradient else np.inf
            offset, extra = self.penalty(theta)
            value = -(current.value + offset)
            if not eval_gradient:
                return value
            return value, -(current.derivatives().gradient + extra.gradient)[self.free]

        best, _ = method(loss, start[self.free], bounds=self.bounds[self.free])
        return self._filled(start, best)


def best_of(
    learn: Callable[[Vector], Optimum[AnyValue]], starts: Iterable[Vector]
) -> Optimum[AnyValue]:
    """The highest optimum from these starts. A start that fails ends nothing, unless all do."""
    best = None
    for start in starts:
        try:
            optimum = learn(start)
        except np.linalg.LinAlgError as error:
            failure = error
            continue
        if best is None or optimum.value > best.value:
            best = optimum
        del optimum  # a loser's n×n buffer is freed before the next start makes one
    if best is None:
        raise failure
    return best
