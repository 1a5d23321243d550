"""The joint kernel, against Kronecker products written out by hand."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import Matern

from gpstudio.engine.arrays import Observations
from gpstudio.engine.devices import device_named
from gpstudio.gp.data import Data
from gpstudio.gp.inference.dense import Dense
from gpstudio.gp.likelihoods.gaussian import GaussianLikelihood
from gpstudio.gp.process import GP
from gpstudio.gp.summary import Structure
from gpstudio.selection.inputs import Inputs
from gpstudio.selection.kernels import Priors, build_kernel

ROWS, OUTPUTS = 7, 3


def stacked(X, outputs=range(OUTPUTS)):
    return np.vstack([np.column_stack([X, np.full(len(X), t)]) for t in outputs])


@pytest.fixture
def case():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(ROWS, 2)), rng.normal(size=ROWS * OUTPUTS)
    inputs = Inputs(("a", "b"), np.arange(2), np.ones(2, bool), np.ones(2), np.full(2, ROWS), X)
    kernel = build_kernel(Structure("matern", 2.5, True, related=OUTPUTS - 1), inputs, Priors())
    theta = np.clip(kernel.theta + 0.6 * rng.normal(size=len(kernel.theta)), *kernel.bounds.T)
    return X, y, kernel.at(theta)


def data_of(X, y, kept):
    others = Observations(stacked(X)[kept][ROWS:], y[kept][ROWS:])
    return Data(stacked(X, [0]), np.arange(ROWS), y[:ROWS], np.ones(ROWS), related=others)


def by_hand(kernel, A, B):
    """The covariance of the functions, and each output's noise."""
    value = {name: each.values(kernel.theta) for name, each in kernel.parameters.items()}
    W, U = (value[name].reshape(OUTPUTS, -1) for name in ("output_loadings", "nugget_loadings"))
    shared, private = (Matern(value[p + "length_scale"], nu=2.5)(A, B) for p in ("", "private_"))
    K = (
        np.kron(value["amplitude"] * W @ W.T, shared)
        + np.kron(np.diag(value["private_variance"]), private)
        + np.kron(np.eye(OUTPUTS), np.ones_like(shared))
        + np.kron(value["nugget_amplitude"] * U @ U.T, (A[:, None] == B).all(axis=2))
    )
    return K, value["noise"] * value["noise_ratio"]


def inference_named(name):
    if name == "vecchia":  # with so few rows, all are neighbours
        from gpstudio.gp.inference.sparse import Sparse

        return Sparse()
    if name != "cpu":
        pytest.importorskip("torch")
    return Dense(device=device_named(name))


@pytest.mark.parametrize("name", ["cpu", "torch:cpu", "vecchia"])
@pytest.mark.parametrize("blanks", [[], [8, 9, 16]])
def test_likelihood_and_predictions_match_kronecker_products(case, name, blanks):
    X, y, kernel = case
    kept = np.delete(np.arange(len(y)), blanks)
    new = np.vstack([np.random.default_rng(1).normal(size=(4, 2)), X[:2]])
    K, noise = by_hand(kernel, X, X)
    K = (K + np.kron(np.diag(noise), np.eye(ROWS)))[np.ix_(kept, kept)]
    cross = by_hand(kernel, new, X)[0][:, kept]

    fitted = GP(kernel, GaussianLikelihood(), inference_named(name)).condition(data_of(X, y, kept))

    assert fitted.log_likelihood == pytest.approx(
        multivariate_normal(cov=K).logpdf(y[kept]), abs=1e-8
    )
    mean, covariance = fitted.posterior.joint(stacked(new))
    np.testing.assert_allclose(mean, cross @ np.linalg.solve(K, y[kept]), atol=1e-8)
    expected = by_hand(kernel, new, new)[0] - cross @ np.linalg.solve(K, cross.T)
    np.testing.assert_allclose(covariance, expected, atol=1e-8)
    np.testing.assert_allclose(kernel.white_variance(stacked(new[:1])), noise)


@pytest.mark.parametrize("name", ["cpu", "torch:cpu", "vecchia"])
def test_gradient_matches_central_differences(case, name):
    X, y, kernel = case
    gp, data = GP(kernel, GaussianLikelihood(), inference_named(name)), data_of(X, y, slice(None))

    def value(step):
        return gp.starting_at(kernel.theta + step).log_marginal_likelihood(data, False)[0]

    differences = [(value(h) - value(-h)) / 2e-6 for h in 1e-6 * np.eye(len(kernel.theta))]
    gradient = gp.log_marginal_likelihood(data, True)[1]
    np.testing.assert_allclose(gradient[kernel.free], np.take(differences, kernel.free), atol=1e-6)
