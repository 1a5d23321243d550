import numpy as np
import pandas as pd
import pytest
from sklearn import gaussian_process
from sklearn.base import clone
from sklearn.gaussian_process import kernels as theirs

from gpstudio import GaussianProcessRegressor, GPStudioError
from gpstudio.kernels import RBF, OnColumns, Periodic, Polynomial, RationalQuadratic, WhiteKernel

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(25, 3)), rng.normal(size=(7, 3))
GAPS = X[:, None] - Y
SCALES, PERIODS = np.array([0.7, 1.3, 2.0]), np.array([1.1, 2.3, 0.6])

FORMULAS = [
    (RationalQuadratic(SCALES, 0.8), (1 + ((GAPS / SCALES) ** 2).sum(-1) / 1.6) ** -0.8),
    (Periodic(SCALES, PERIODS), np.exp(-2 * (np.sin(np.pi * GAPS / PERIODS) ** 2) @ SCALES**-2)),
    (Periodic(1.5, 2.0, "fixed"), np.exp(-2 * (np.sin(np.pi * GAPS / 2) ** 2).sum(-1) / 2.25)),
    (Polynomial(3, 0.5), (0.25 + X @ Y.T) ** 3),
    (OnColumns(RBF([1.0, 2.0]), [2, 0]), np.exp(-(GAPS[..., 2] ** 2) / 2 - GAPS[..., 0] ** 2 / 8)),
    (OnColumns(Periodic(1.2, 0.9), 1), theirs.ExpSineSquared(1.2, 0.9)(X[:, [1]], Y[:, [1]])),
]
KERNELS = [kernel for kernel, _ in FORMULAS]


@pytest.mark.parametrize(("kernel", "expected"), FORMULAS, ids=str)
def test_values_follow_the_formula(kernel, expected):
    np.testing.assert_allclose(kernel(X, Y), expected, rtol=1e-10, atol=1e-13)
    np.testing.assert_allclose(kernel(X), kernel(X, X), atol=1e-12)
    np.testing.assert_allclose(kernel.diag(X), kernel(X).diagonal())
    assert np.linalg.eigvalsh(kernel(X)).min() > -1e-10


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_gradient_matches_central_differences(kernel):
    _, gradient = kernel(X, eval_gradient=True)
    assert gradient.shape[2] == len(kernel.theta) == len(kernel.bounds)
    for k, step in enumerate(1e-6 * np.eye(len(kernel.theta))):
        up, down = (kernel.clone_with_theta(kernel.theta + h)(X) for h in (step, -step))
        np.testing.assert_allclose(gradient[..., k], (up - down) / 2e-6, atol=1e-6)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_they_work_in_scikit_learns_regressor_too(kernel):
    kernel = clone(2.0 * kernel + WhiteKernel(0.1))
    ours, other = (
        regressor(kernel, optimizer=None).fit(X, X[:, 0] ** 2)
        for regressor in (GaussianProcessRegressor, gaussian_process.GaussianProcessRegressor)
    )
    np.testing.assert_allclose(ours.predict(Y, True), other.predict(Y, True), rtol=1e-8)


def test_columns_may_be_named_when_fitted_on_a_frame():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    named, numbered = (
        GaussianProcessRegressor(OnColumns(RBF(), columns) + WhiteKernel(), optimizer=None)
        .fit(frame, X[:, 2])
        .predict(frame[["c", "a", "b"]])
        for columns in (["c"], [2])
    )
    np.testing.assert_array_equal(named, numbered)


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (OnColumns(RBF(), [3]), "column 3"),
        (OnColumns(RBF(), ["a"]), "column 'a'"),
        (RBF([1.0, 2.0]), "2 values of length_scale for 3 columns"),
        (theirs.RationalQuadratic([1.0, 1.0, 1.0]), "gpstudio.kernels.RationalQuadratic"),
        (theirs.Matern(nu=0), "above zero"),
    ],
)
def test_a_kernel_that_does_not_fit_the_data_is_explained(kernel, words):
    with pytest.raises(GPStudioError, match=words):
        GaussianProcessRegressor(kernel).fit(X, X[:, 0])
