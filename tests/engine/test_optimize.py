from dataclasses import dataclass

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from gpstudio.engine.optimize import GradientAndHessian, maximize


@dataclass
class ObjectiveValue:
    value: float
    gradient: np.ndarray
    curvature: np.ndarray

    def derivatives(self):
        return GradientAndHessian(self.gradient, self.curvature)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("misjudged", [1.0, 0.3, 4.0])
def test_bounded_least_squares_reaches_scipys_answer_despite_a_wrong_curvature(seed, misjudged):
    rng = np.random.default_rng(seed)
    A, b = rng.normal(size=(9, 6)), 4 * rng.normal(size=9)

    def objective(x):
        return ObjectiveValue(
            -0.5 * np.sum((A @ x - b) ** 2), A.T @ (b - A @ x), misjudged * A.T @ A
        )

    best = maximize(objective, np.zeros(6), np.tile([-1.0, 1.0], (6, 1)), tolerance=1e-13)
    assert best.converged
    np.testing.assert_allclose(best.theta, lsq_linear(A, b, (-1, 1), "bvls").x, atol=1e-4)


def test_fixed_parameters_stay_and_a_failed_evaluation_only_shortens_the_step():
    def objective(x):
        if x[0] > 1.2:
            raise np.linalg.LinAlgError
        return ObjectiveValue(-((x[0] - 1) ** 2), np.array([2 - 2 * x[0], 5.0]), 0.01 * np.eye(2))

    bounds = np.array([[-9.0, 9.0], [-np.inf, -np.inf]])
    best = maximize(objective, np.array([0.0, -np.inf]), bounds, tolerance=1e-12)
    np.testing.assert_allclose(best.theta, [1.0, -np.inf], atol=1e-4)
