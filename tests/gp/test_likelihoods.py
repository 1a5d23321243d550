"""Censored values and counts, against integration on a grid."""

import numpy as np
import pytest
from scipy import integrate, stats

from gpstudio import GaussianProcessRegressor, GPStudioError
from gpstudio.engine.arrays import Gaussian
from gpstudio.engine.optimize import gradient_of
from gpstudio.gp.data import Data
from gpstudio.gp.inference.dense import Dense
from gpstudio.gp.likelihoods.censored import Censored
from gpstudio.gp.likelihoods.count import Poisson
from gpstudio.gp.process import GP
from gpstudio.gp.target import TargetTransform
from gpstudio.kernels import RBF, Matern, WhiteKernel
from gpstudio.kernels.translation import translate

X, NEW = np.array([[0.0], [0.7], [1.8]]), np.array([[1.1]])
SIGNAL, NOISE = 1.5 * RBF(1.2), 0.2
KERNEL = SIGNAL + WhiteKernel(NOISE)
rng = np.random.default_rng(0)
MANY = rng.uniform(0, 5, (40, 2))
TRUTH = np.sin(MANY[:, 0]) + 0.3 * MANY[:, 1] + 0.2 * rng.normal(size=40)
SIDES = (TRUTH > 1.6).astype(int) - (TRUTH < 0.2)


def on_a_grid(likelihood):
    """The evidence, and the latent function's mean and variance at NEW."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(50)
    grid = np.stack(np.meshgrid(*[nodes] * 3), axis=-1).reshape(-1, 3)
    mass = np.prod(np.meshgrid(*[weights / weights.sum()] * 3), axis=0).ravel()
    K, density = likelihood
    f = grid @ np.linalg.cholesky(K).T
    mass = mass * density(f).prod(axis=1)
    gain = np.linalg.solve(K, SIGNAL(X, NEW))[:, 0]
    mean = mass @ (f @ gain) / mass.sum()
    variance = mass @ (f @ gain - mean) ** 2 / mass.sum() + 1.5 - SIGNAL(NEW, X)[0] @ gain
    return np.log(mass.sum()), mean, variance


@pytest.mark.parametrize("sides", [(-1, 0, 0), (-1, 0, 1), (1, 1, 0)])
def test_censored_inference_agrees_with_quadrature(sides):
    y, sides = np.array([0.3, -0.4, 1.0]), np.array(sides)

    def density(f):
        z = (f - y) / NOISE**0.5
        return np.where(sides, stats.norm.cdf(sides * z), stats.norm.pdf(z) / NOISE**0.5)

    evidence, mean, variance = on_a_grid((SIGNAL(X), density))
    model = GaussianProcessRegressor(KERNEL, optimizer=None).fit(X, y, censored=sides)
    latent = model.predict_distribution(NEW, kind="latent")
    # Expectation propagation is exact only with one censored row.
    error = 0.01 if np.count_nonzero(sides) > 1 else 1e-5
    assert model.log_marginal_likelihood() == pytest.approx(evidence, abs=error)
    assert (latent.mean[0], latent.std[0] ** 2) == pytest.approx((mean, variance), abs=error)


@pytest.mark.parametrize("counts", [(0, 0, 1), (0, 3, 1), (6, 2, 4)])
def test_count_inference_agrees_with_quadrature(counts):
    evidence, mean, variance = on_a_grid(
        (KERNEL(X), lambda f: stats.poisson.pmf(counts, np.exp(f)))
    )
    model = GaussianProcessRegressor(KERNEL, optimizer=None, likelihood="count").fit(X, counts)
    assert model.log_marginal_likelihood() == pytest.approx(evidence, abs=3e-3)
    bounds = np.log(model.predict_interval(NEW, kind="latent")).ravel()
    assert bounds == pytest.approx(stats.norm.interval(0.95, mean, variance**0.5), abs=0.015)
    assert model.predict(NEW)[0] == pytest.approx(np.exp(mean + (variance + NOISE) / 2), rel=0.015)


@pytest.mark.parametrize("count", [0, 2, 40, 30_000])
@pytest.mark.parametrize(("mean", "variance"), [(0.0, 0.02), (1.0, 1.0), (-2.0, 9.0), (10.0, 1.0)])
def test_poisson_moments_match_quadrature(count, mean, variance):
    f = np.linspace(-25, 15, 400_001)
    logs = stats.poisson.logpmf(count, np.exp(f)) + stats.norm.logpdf(f, mean, variance**0.5)
    mass = np.exp(logs - logs.max())
    first = np.average(f, weights=mass)
    second = np.average((f - first) ** 2, weights=mass)
    cavity = Gaussian(np.array([mean]), np.array([variance]))
    tilted = Poisson(target=TargetTransform("log")).tilted(np.array([count]), cavity, np.ones(1))
    assert tilted.value[0] == pytest.approx(
        logs.max() + np.log(integrate.trapezoid(mass, f)), abs=2e-3
    )
    assert mean + variance * tilted.slope[0] == pytest.approx(first, abs=5e-3 * second**0.5)
    assert variance - variance**2 * tilted.curvature[0] == pytest.approx(second, rel=0.02)


@pytest.mark.parametrize("likelihood", ["censored", "count"])
def test_gradients_match_central_differences(likelihood):
    kernel = 1.3 * Matern([1.0, 2.0], nu=2.5) + WhiteKernel(0.1)
    if likelihood == "count":
        model = GaussianProcessRegressor(kernel, optimizer=None, likelihood="count")
        model.fit(MANY, np.random.default_rng(1).poisson(np.exp(TRUTH)))
    else:
        model = GaussianProcessRegressor(kernel, optimizer=None)
        model.fit(MANY, TRUTH.clip(0.2, 1.6), censored=SIDES)
    value, theta = model.log_marginal_likelihood, kernel.theta
    differences = [(value(theta + step) - value(theta - step)) / 2e-3 for step in 1e-3 * np.eye(4)]
    np.testing.assert_allclose(value(theta, eval_gradient=True)[1], differences, atol=3e-3)


@pytest.mark.parametrize("kernel", ["auto", "matern", KERNEL], ids=str)
def test_with_nothing_censored_the_model_is_the_gaussian_one(kernel):
    plain, marked = (
        GaussianProcessRegressor(kernel).fit(MANY, TRUTH, censored=sides)
        for sides in (None, 0 * SIDES)
    )
    np.testing.assert_array_equal(marked.predict_interval(MANY), plain.predict_interval(MANY))


def test_a_limit_that_says_nothing_is_a_dropped_row():
    tree, y = translate(KERNEL, MANY)[0], np.append(1e3, TRUTH[1:])
    data = Data(MANY, np.arange(40), y, np.ones(40), censored=-np.eye(40, dtype=int)[0])
    observed = Censored().observe(data)
    ours = Dense().marginal_likelihood(tree.term, observed, tree.theta)(tree.theta)
    expected = GP(tree, Censored(), Dense()).log_marginal_likelihood(
        data.subset(np.arange(1, 40)), True
    )
    assert ours.value == pytest.approx(expected[0], abs=1e-7)
    np.testing.assert_allclose(gradient_of(ours), expected[1], atol=1e-6)


def test_a_counts_distribution_agrees_with_itself():
    counts = np.random.default_rng(1).poisson(np.exp(TRUTH))
    model = GaussianProcessRegressor("matern", likelihood="count").fit(MANY, counts)
    one, values = model.predict_distribution(MANY[:1]), np.arange(200)
    chances = np.exp(one.log_density(values))
    assert chances.sum() == pytest.approx(1, abs=1e-3)
    assert one.mean[0] == pytest.approx(chances @ values, rel=0.01)
    assert one.std[0] ** 2 == pytest.approx(chances @ (values - one.mean) ** 2, rel=0.03)
    assert one.cdf(2)[0] == pytest.approx(chances[:3].sum(), abs=2e-3)
    assert one.quantile(0.8)[0] == np.searchsorted(chances.cumsum(), 0.8)
    assert one.crps(3)[0] == pytest.approx(
        np.sum((chances.cumsum() - (values >= 3)) ** 2), rel=0.05
    )
    draws = model.sample_y(MANY[:1], 20_000)[0].astype(int)
    np.testing.assert_allclose(np.bincount(draws, minlength=200) / 20_000, chances, atol=0.01)


@pytest.mark.parametrize(
    ("arguments", "given", "words"),
    [
        ({"likelihood": "count"}, {"y": [1, 2.5, 3]}, "2.5 at position 1.*whole number"),
        ({"likelihood": "count"}, {"y": [1, 2, -3]}, "-3 at position 2"),
        ({"target_range": (0, 2)}, {}, r"3 at position 2, outside target_range \(0 to 2\)"),
        ({"target_range": (2, 0)}, {}, "target_range cannot be"),
        ({"target_range": "percent"}, {}, "target_range cannot be"),
        ({"likelihood": "poisson"}, {}, "likelihood cannot be.*'count'"),
        ({}, {"censored": [0, 2, 0]}, "censored cannot be.*-1, 0, 1"),
        ({}, {"censored": [True, False, False]}, "censored cannot be"),
        ({}, {"censored": [0, 1]}, "one entry for each value"),
        ({}, {"censored": [-1, -1, -1]}, "only a limit"),
        ({"likelihood": "count"}, {"censored": [0, 1, 0]}, "censored needs the likelihood"),
        ({"likelihood": "count"}, {"noise_std": 1.0}, "noise_std needs the likelihood"),
    ],
)
def test_what_a_likelihood_or_range_rules_out_is_named(arguments, given, words):
    with pytest.raises(GPStudioError, match=words):
        GaussianProcessRegressor(**arguments).fit(X, **{"y": [1, 2, 3]} | given)
