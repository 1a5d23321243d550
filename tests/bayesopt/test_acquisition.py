import numpy as np
import pytest
from scipy import integrate, stats
from sklearn.gaussian_process import GaussianProcessRegressor as Reference

from gpstudio.bayesopt import acquisition
from gpstudio.bayesopt.acquisition import Improvement, Limit, Objective
from gpstudio.bayesopt.surrogate import Surrogate
from gpstudio.estimators.description import kernel_object
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.regression import Target, fit_regression

RNG = np.random.default_rng(0)
X = RNG.uniform(size=(14, 2))
NEW = np.array([[0.3, 0.9], [0.5, 0.1], [0.25, 0.55]])


def response(y):
    y = y + np.random.default_rng(1).normal(0, 0.15, len(y))
    model = fit_regression(ModelOptions("matern"), X, Target(y, np.ones(len(y))))
    return Surrogate("y", model, np.arange(2))


def by_scikit_learn(response, points, also_at=()):
    """The same model's mean and covariance, on its own scale, from code that is not ours."""
    kernel, data = kernel_object(response.model), response.posterior.data
    Z = np.vstack([data.X, *(response.place(point[None]) for point in also_at)])
    fitted = Reference(kernel.k1, alpha=kernel.k2.noise_level, optimizer=None)
    fitted.fit(Z, np.append(data.y, np.zeros(len(also_at))))
    return fitted.predict(response.place(points), return_cov=True)


@pytest.fixture(scope="module")
def target():
    return response(np.sin(5 * X[:, 0]) + X[:, 1])


@pytest.fixture(scope="module")
def limit():
    return Limit(response(X[:, 0] + X[:, 1]), 0.4, 1.15)


@pytest.mark.parametrize("z", [-3000, -40, -6, -1, 0, 0.3, 5, 50])
def test_log_improvement_matches_quadrature(z):
    # With the density at z factored out, the integral stays in range however far z is.
    if z <= 0:
        rate = max(-z, 1)
        area = integrate.quad(lambda u: u * np.exp(u * z / rate - (u / rate) ** 2 / 2), 0, np.inf)
        expected = np.log(area[0] / rate**2) + stats.norm.logpdf(z)
    else:
        expected = np.log(z * stats.norm.cdf(z) + stats.norm.pdf(z))
    assert acquisition.log_improvement(np.array([float(z)])) == pytest.approx(expected, abs=1e-6)


def test_log_between_keeps_its_digits_in_both_tails():
    low, high = np.array([-np.inf, 30.0, -31.0, -1.0]), np.array([-40.0, np.inf, -30.0, 2.0])
    middle = np.log(stats.norm.cdf(2) - stats.norm.cdf(-1))
    expected = [*stats.norm.logcdf([-40, -30, -30]), middle]
    np.testing.assert_allclose(acquisition.log_between(low, high), expected)


@pytest.mark.parametrize("limited", [False, True])
@pytest.mark.parametrize("aim", [{}, {"sign": -1.0}, {"value": 1.75}])
def test_gain_and_chance_match_plain_monte_carlo(target, limit, aim, limited):
    aim, limits, rng = Objective(target, **aim), [limit] * limited, np.random.default_rng(2)
    new = NEW + np.array([0.55 * (aim.sign < 0), 0]) * [[1], [0.8], [1.2]]
    anchors = np.vstack([X, [[0.35, 0.7]]])  # the last is under way

    def draws(response):
        moments = by_scikit_learn(response, np.vstack([anchors, new]))
        return response.model.likelihood.target.backward(rng.multivariate_normal(*moments, 200_000))

    values = draws(target)
    merit = aim.sign * values if aim.value is None else -np.abs(values - aim.value)
    if limited:
        other = draws(limit.response)
        merit[(other < limit.low) | (other > limit.high)] = -100
    gains = merit[:, len(anchors) :] - merit[:, : len(anchors)].max(axis=1, keepdims=True)

    normals = acquisition.normal_draws(1 + limited, len(anchors), 4096, rng)
    ours = Improvement(aim, limits, anchors, normals)
    gain = np.exp(ours.log_gain(new)) * target.model.likelihood.target.spread
    assert gain.max() > 0.002
    np.testing.assert_allclose(gain, gains.clip(0).mean(axis=0), rtol=0.05, atol=2e-4)
    np.testing.assert_allclose(ours.chance(new), (gains > 0).mean(axis=0), atol=0.01)


def test_information_is_the_fall_in_variance_after_refitting(target):
    reference, placed = np.random.default_rng(3).uniform(size=(20, 2)), np.array([[0.35, 0.7]])

    def variance(*also_at):
        return np.trace(by_scikit_learn(target, reference, [*placed, *also_at])[1])

    score = acquisition.information(target, [], placed, reference)
    expected = [variance() - variance(point) for point in NEW]
    np.testing.assert_allclose(np.exp(score(NEW)), expected, rtol=1e-6)
