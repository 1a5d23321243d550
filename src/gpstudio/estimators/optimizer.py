"""The estimators' `optimizer`, `n_restarts_optimizer` and `random_state`, put to work."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.engine.optimize import AnyTrial, Objective, Optimum, Penalty, maximize, no_penalty
from gpstudio.errors import GPStudioError


@dataclass(frozen=True)
class Climb:
    """How to maximise an objective: everything but the objective and the start."""

    bounds: Matrix  # (p, 2)
    tolerance: float  # in units of log likelihood
    penalty: Penalty = no_penalty
    optimizer: str | Callable[..., Any] | None = "fmin_l_bfgs_b"
    max_steps: int = 200

    def __call__(self, objective: Objective[AnyTrial], start: Vector) -> Optimum[AnyTrial]:
        steps = self.max_steps if isinstance(self.optimizer, str) else 0
        if callable(self.optimizer) and len(self._free):
            start = self._with_users_optimizer(self.optimizer, objective, start)
        return maximize(
            objective,
            start,
            self.bounds,
            penalty=self.penalty,
            tolerance=self.tolerance,
            max_steps=steps,
        )

    def loosened(self, tolerance: float, max_steps: int = 200) -> "Climb":
        return replace(self, tolerance=max(tolerance, self.tolerance), max_steps=max_steps)

    def random_starts(self, start: Vector, count: int, rng: np.random.RandomState) -> list[Vector]:
        """Uniform within the bounds, as scikit-learn draws them."""
        if self.optimizer is None or not count:
            return []
        if not np.isfinite(self.bounds[self._free]).all():
            raise GPStudioError("model.restarts-need-bounds")
        lower, upper = self.bounds[self._free].T
        return [self._filled(start, row) for row in rng.uniform(lower, upper, (count, len(lower)))]

    @property
    def _free(self) -> Vector:
        return np.flatnonzero(self.bounds[:, 0] < self.bounds[:, 1])

    def _filled(self, theta: Vector, free_values: Vector) -> Vector:
        filled = theta.copy()
        filled[self._free] = free_values
        return filled

    def _with_users_optimizer(
        self, optimizer: Callable[..., Any], objective: Objective[AnyTrial], start: Vector
    ) -> Vector:
        def loss(free_values: Vector, eval_gradient: bool = True) -> Any:
            theta = self._filled(start, free_values)
            try:
                trial = objective(theta)
            except np.linalg.LinAlgError:
                return (np.inf, np.zeros(len(free_values))) if eval_gradient else np.inf
            offset, extra = self.penalty(theta)
            value = -(trial.value + offset)
            if not eval_gradient:
                return value
            return value, -(trial.slope().gradient + extra.gradient)[self._free]

        best, _ = optimizer(loss, start[self._free], bounds=self.bounds[self._free])
        return self._filled(start, best)


def best_of(
    learn: Callable[[Vector], Optimum[AnyTrial]], starts: Iterable[Vector]
) -> Optimum[AnyTrial]:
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
