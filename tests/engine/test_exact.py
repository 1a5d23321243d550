import tracemalloc

import numpy as np
import pytest
from scipy.special import gamma, kv
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel

from gpstudio.engine import dense, families, tiles
from gpstudio.engine.arrays import Observations
from gpstudio.engine.devices import Device
from gpstudio.engine.exact import ExactMarginalLikelihood
from gpstudio.engine.pairs import Rows
from gpstudio.gp.summary import Structure
from gpstudio.kernels.translation import translate
from gpstudio.preprocessing import fit_preprocessor
from gpstudio.selection.inputs import Inputs
from gpstudio.selection.kernels import Priors, build_kernel

rng = np.random.default_rng(0)
X = rng.normal(size=(230, 3))
y = np.sin(X[:, 0]) + X[:, 1] + 0.2 * rng.normal(size=len(X))


def central_differences(function, theta, step=1e-5):
    moves = step * np.eye(len(theta))
    return np.array([(function(theta + h) - function(theta - h)) / (2 * step) for h in moves])


@pytest.mark.parametrize(
    "structure",
    [
        Structure("matern", 2.5, ard=True, warped=True, trend=True, detail=True, periodic="x1"),
        Structure("matern", 0.5, warped=True),
        Structure("rq", ard=True),
        Structure("matern", 1.5, ard=True, view="ranks", additive=True),
        Structure("matern", 0.5, ard=True, view="projection"),
        Structure("poly"),
        Structure("dot"),
    ],
    ids=lambda structure: structure.family,
)
@pytest.mark.parametrize("remembered", [0, 1000])
def test_slope_matches_differences_of_whole_matrices(structure, remembered, monkeypatch):
    monkeypatch.setattr(dense, "_REMEMBERED_ROWS", remembered)
    device = Device(tile_entries=96 * 110)  # several tiles across, too
    inputs = Inputs.of(fit_preprocessor(X, y, None, classification=False), X)
    kernel = build_kernel(structure, inputs, Priors(period=1.7))
    theta = kernel.centre + 0.3 * np.random.default_rng(1).normal(size=len(kernel.centre))
    scale = np.linspace(0.5, 2, len(y))
    data = Observations(X, y, 0.01, scale)
    gradient, curvature = ExactMarginalLikelihood(kernel.term, data, device)(theta).derivatives()

    def covariance(theta):
        return tiles.symmetric(kernel.term, Rows(X, theta), scale) + 0.01 * np.eye(len(y))

    inverse, changes = np.linalg.inv(covariance(theta)), central_differences(covariance, theta)
    dK_alpha = changes @ inverse @ y
    expected = 0.5 * (dK_alpha @ inverse @ y - np.einsum("ij,pij->p", inverse, changes))
    np.testing.assert_allclose(gradient, expected, rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(
        curvature, 0.5 * dK_alpha @ inverse @ dK_alpha.T, rtol=1e-5, atol=1e-5
    )


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5, np.inf])
@pytest.mark.parametrize("scales", [[1e-5, 1.0, 1.0], [1e-5] * 3, [1.0] * 3])
def test_tiny_length_scales_and_repeated_rows_keep_their_digits(nu, scales):
    near = np.vstack([X[:40], X[:40], X[:40] + 3e-6 * X[40:80]])
    kernel = Matern(scales, nu=nu) + WhiteKernel(1e-2)
    K, changes = kernel(near, eval_gradient=True)
    model, _ = translate(kernel, near)
    np.testing.assert_allclose(
        tiles.symmetric(model.term, Rows(near, model.theta), 1), K, atol=1e-9
    )

    inverse = np.linalg.inv(K)
    weights = inverse @ y[:120]
    expected = 0.5 * np.einsum("ij,ijp->p", np.outer(weights, weights) - inverse, changes)
    gradient = (
        ExactMarginalLikelihood(model.term, Observations(near, y[:120]))(model.theta)
        .derivatives()
        .gradient
    )
    np.testing.assert_allclose(gradient, expected, rtol=1e-7, atol=1e-6)


@pytest.mark.parametrize("nu", [0.01, 0.3, 1.0, 2.0, 3.7, 12.0])
def test_general_matern_matches_the_bessel_function(nu):
    r = np.geomspace(1e-8, 60, 400)
    s = np.sqrt(2 * nu) * r
    values, slope, _ = families.Matern(nu).profile(r**2)
    np.testing.assert_allclose(values, 2 ** (1 - nu) / gamma(nu) * s**nu * kv(nu, s), atol=1e-12)
    by_log = -(2**-nu) / gamma(nu) * s ** (nu + 1) * kv(nu - 1, s)
    np.testing.assert_allclose(slope * r**2, by_log, atol=1e-10)


@pytest.mark.parametrize("nu", [30.0, 500.0, 1e7])
def test_matern_tends_to_the_rbf_kernel(nu):
    r2 = np.append(0, np.geomspace(1e-30, 1e6, 300))
    values = families.Matern(nu).profile(r2).values
    np.testing.assert_allclose(values, np.exp(-r2 / 2), atol=0.3 / nu)


@pytest.mark.parametrize("columns", [2, 30])
def test_one_evaluation_holds_one_matrix_however_many_columns(columns):
    n = 1700
    X = np.random.default_rng(0).normal(size=(n, columns))
    model, _ = translate(1.0 * RBF(np.full(columns, 3.0)) + WhiteKernel(), X)
    tracemalloc.start()
    ExactMarginalLikelihood(model.term, Observations(X, X[:, 0].copy()))(model.theta).derivatives()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * 8 * n * n
