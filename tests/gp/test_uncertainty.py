"""Leaving groups out, and the doubt about the hyperparameters, against refits."""

import numpy as np
import pytest

from gpstudio import GaussianProcessRegressor
from gpstudio.engine.arrays import Observations
from gpstudio.engine.doubt import Doubt
from gpstudio.engine.groups import leave_groups_out
from gpstudio.engine.low_rank import Features
from gpstudio.engine.posterior import condition
from gpstudio.gp.summary import Structure
from gpstudio.preprocessing import fit_preprocessor
from gpstudio.selection.inputs import Inputs
from gpstudio.selection.kernels import Priors, build_kernel

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(30, 3)), rng.normal(size=(7, 3))
DATA = Observations(X, np.sin(X[:, 0]) + X[:, 1] + 0.2 * rng.normal(size=30))
INPUTS = Inputs.of(fit_preprocessor(X, None, None, classification=False), X)


@pytest.mark.parametrize(
    "structure",
    [
        Structure("matern", 0.5, ard=True, warped=True, trend=True, periodic="x1"),
        Structure("rq", ard=True, view="ranks", additive=True),
        Structure("matern", 2.5, ard=True, view="projection"),
    ],
    ids=lambda structure: structure.view,
)
def test_doubt_is_the_variance_of_the_mean_over_small_changes_of_theta(structure):
    kernel = build_kernel(structure, INPUTS, Priors(period=1.7))
    random = np.random.default_rng(1)
    theta, root = (
        kernel.theta + 0.3 * random.normal(size=len(kernel.theta)),
        random.normal(size=(len(kernel.theta), 4)),
    )
    rows = np.vstack([NEW, X[:2]])

    def mean(theta):
        return condition(kernel.term, theta, DATA).mean(rows)

    moves = [(mean(theta + 1e-5 * each) - mean(theta - 1e-5 * each)) / 2e-5 for each in root.T]
    doubt = Doubt(condition(kernel.term, theta, DATA), root)
    np.testing.assert_allclose(doubt.variance(rows), np.sum(np.square(moves), axis=0), rtol=1e-5)


@pytest.mark.parametrize("inducing", [False, True])
def test_leaving_groups_out_equals_refits(inducing):
    kernel = build_kernel(Structure("matern", 1.5), INPUTS, Priors(noise=0.1))
    posterior = condition(kernel.term, kernel.theta, DATA)
    if inducing:
        posterior = Features(kernel.term, kernel.theta, X).given(DATA)
    labels = np.random.default_rng(2).choice(5, 30, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    ours = leave_groups_out(posterior, [labels])
    for group in range(5):
        others = DATA.subset(np.flatnonzero(labels != group))
        refit = condition(kernel.term, kernel.theta, others).latent(X[labels == group])
        np.testing.assert_allclose(ours.mean[labels == group], refit.mean, atol=1e-6)
        np.testing.assert_allclose(ours.variance[labels == group], refit.variance + 0.1, atol=1e-6)


def test_intervals_allow_for_rounding_where_a_smooth_function_has_no_noise():
    def f(X):
        return np.sin(5 * X[:, 0]) + 2 * X[:, 1] * X[:, 2]

    held = []
    for seed in range(3):
        X, new = np.split(np.random.default_rng(seed).random((1300, 3)), [300])
        lower, upper = GaussianProcessRegressor().fit(X, f(X)).predict_interval(new)
        assert np.median(upper - lower) < 1e-3
        held.append(np.mean((lower <= f(new)) & (f(new) <= upper)))
    assert np.mean(held) > 0.8
