import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from gpstudio import GaussianProcessRegressor, GPStudioError, load_model, save_model
from gpstudio.kernels import Matern, OnColumns, Projected, Ranked, Stationary, WhiteKernel

rng = np.random.default_rng(0)
X = np.exp(rng.normal(size=(200, 3)))
SCALES, LOADINGS = np.array([1.5, 2.0, 3.0]), rng.normal(size=(2, 3)) / 3


def test_projected_is_a_matern_kernel_on_the_columns_and_their_combinations():
    expected = Matern(nu=2.5)(np.hstack([X / SCALES, X @ LOADINGS.T]))
    np.testing.assert_allclose(Projected(LOADINGS, SCALES)(X), expected, atol=1e-10)


def test_ranked_follows_the_ranks_in_either_metric():
    ranks = rankdata(X, axis=0) / len(X)
    standard = ranks / ranks.std(axis=0) * X.std(axis=0)
    assert np.abs(Ranked(X, SCALES)(X) - Matern(SCALES)(standard)).mean() < 0.02
    exponent = -np.log(Ranked(X / X.std(axis=0), 3.0, np.inf, "manhattan")(X / X.std(axis=0)))
    assert np.corrcoef(exponent.ravel(), cdist(ranks, ranks, "cityblock").ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    "kernel",
    [
        Projected(LOADINGS, SCALES),
        2.0 * Projected(LOADINGS, 2.0, length_scale_bounds="fixed"),
        Ranked(X, SCALES, metric="manhattan"),
        OnColumns(Ranked(X[:, 2:], [1.0, 2.0], columns=[1]), [0, 2]),
        Stationary("rq", SCALES, [0.7]),
    ],
    ids=lambda kernel: type(kernel).__name__,
)
def test_gradients_match_differences_and_the_kernel_fits_and_saves(kernel, tmp_path):
    rows, theta = X[:25], kernel.theta
    differences = [
        (kernel.clone_with_theta(theta + step)(rows) - kernel.clone_with_theta(theta - step)(rows))
        / 2e-6
        for step in 1e-6 * np.eye(len(theta))
    ]
    np.testing.assert_allclose(
        kernel(rows, eval_gradient=True)[1], np.dstack(differences), atol=1e-6
    )
    y = np.log(X[:60, 0]) + np.random.default_rng(1).normal(0, 0.3, 60)
    model = GaussianProcessRegressor(kernel + WhiteKernel(0.1)).fit(X[:60], y)
    assert model.log_marginal_likelihood() == pytest.approx(
        model.log_marginal_likelihood(model.kernel_.theta)
    )
    save_model(model, tmp_path / "model.pkl")
    np.testing.assert_allclose(load_model(tmp_path / "model.pkl").predict(X), model.predict(X))


@pytest.mark.parametrize("kernel", [Ranked(X[:, :2]), Projected(LOADINGS[:, :2])], ids=str)
def test_the_wrong_width_is_named(kernel):
    with pytest.raises(GPStudioError, match=r"shape cannot be.*3\)"):
        kernel(X)
