import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from sklearn.gaussian_process.kernels import Matern

from gpstudio import plan_experiments
from gpstudio.bayesopt import acquisition, objectives, surrogate_fit
from gpstudio.bayesopt.acquisition import Improvement
from gpstudio.bayesopt.fidelity import Runs
from gpstudio.bayesopt.hypervolume import hypervolume, pareto_front

RNG = np.random.default_rng(0)
X = RNG.uniform(size=(14, 2))
RUNS = pd.DataFrame(X, columns=["a", "b"]).assign(
    y=np.sin(5 * X[:, 0]) + X[:, 1] + RNG.normal(0, 0.15, 14),
    z=X[:, 0] + X[:, 1] - 2 + RNG.normal(0, 0.15, 14),
)
NEW = np.array([[0.3, 0.9], [0.9, 0.1], [0.25, 0.55]])
ANCHORS = np.vstack([X, [[0.35, 0.7]]])  # the last is under way


@pytest.fixture
def campaign(monkeypatch):
    """Always with the model of laboratory results, which `posterior` writes out again."""
    monkeypatch.setattr(surrogate_fit, "_SMOOTH", surrogate_fit._MEASURED)
    monkeypatch.setattr(surrogate_fit, "_ANALYTIC", surrogate_fit._MEASURED)
    return lambda *ask, **options: (
        plan_experiments(RUNS, *ask, 1, features="a,b", **options).campaign
    )


def posterior(model, points, also_at=()):
    """The mean and covariance by the textbook's formulas, from scikit-learn's kernels."""
    *scales, joint, additive, noise = np.exp(model.posterior.theta)

    def k(A, B):
        each = (Matern(scales[j], nu=1.5)(A[:, [j]], B[:, [j]]) for j in range(2))
        return joint * Matern(scales, nu=1.5)(A, B) + additive * sum(each)

    Z, new = model.encoding(np.vstack([X, *also_at])), model.encoding(points)
    y = np.append(model.forward(RUNS[model.name].to_numpy()), np.zeros(len(also_at)))
    weights = np.linalg.solve(k(Z, Z) + noise * np.eye(len(Z)), k(Z, new))
    return y @ weights, k(new, new) - k(new, Z) @ weights


def draws(campaign, name, count, rng):
    """(count, anchors and new points), in the user's units."""
    model = campaign.surrogates[name]
    mean, covariance = posterior(model, np.vstack([ANCHORS, NEW]))
    doubt = campaign.doubt_in_search(name)
    return model.target.backward(rng.multivariate_normal(mean, doubt**2 * covariance, count))


def our_gain(campaign, count, rng):
    normals = acquisition.normal_draws(len(campaign.surrogates), len(ANCHORS), count, rng)
    return np.exp(Improvement(campaign, ANCHORS, normals).log_gain(NEW))


@pytest.mark.parametrize("z", [-3000, -40, -6, -1, 0, 0.3, 5, 50])
def test_log_improvement_matches_quadrature(z):
    # With the density at z factored out, the integral stays in range however far z is.
    if z <= 0:
        rate = max(-z, 1)
        area = integrate.quad(lambda u: u * np.exp(u * z / rate - (u / rate) ** 2 / 2), 0, np.inf)
        expected = np.log(area[0] / rate**2) + stats.norm.logpdf(z)
    else:
        expected = np.log(z * stats.norm.cdf(z) + stats.norm.pdf(z))
    assert objectives.log_improvement(np.array([float(z)])) == pytest.approx(expected, abs=1e-6)


def test_log_between_keeps_its_digits_in_both_tails():
    low, high = np.array([-np.inf, 30.0, -31.0, -1.0]), np.array([-40.0, np.inf, -30.0, 2.0])
    middle = np.log(stats.norm.cdf(2) - stats.norm.cdf(-1))
    expected = [*stats.norm.logcdf([-40, -30, -30]), middle]
    np.testing.assert_allclose(objectives.log_between(low, high), expected)


@pytest.mark.parametrize("limit", [None, "-1.6 <= z <= -0.85"])
@pytest.mark.parametrize("goal", ["max", "min", 1.75])
def test_expected_improvement_matches_plain_monte_carlo(campaign, goal, limit):
    campaign, rng = campaign("y", goal, limit=limit), np.random.default_rng(2)
    values = draws(campaign, "y", 400_000, rng)
    merit = {"max": values, "min": -values, 1.75: -np.abs(values - 1.75)}[goal]
    if limit:
        other = draws(campaign, "z", 400_000, rng)
        merit[(other < -1.6) | (other > -0.85)] = -100
    gains = merit[:, len(ANCHORS) :] - merit[:, : len(ANCHORS)].max(axis=1, keepdims=True)
    ours = our_gain(campaign, 16384, rng) * campaign.surrogates["y"].target.spread
    assert ours.max() > 0.002
    np.testing.assert_allclose(ours, gains.clip(0).mean(axis=0), rtol=0.05, atol=2e-4)


def test_weighted_improvement_matches_plain_monte_carlo(campaign):
    campaign, rng = campaign(["y", "z"], ["max", "min"], weights=[3, 1]), np.random.default_rng(2)
    y, z = (draws(campaign, name, 400_000, rng) / np.ptp(RUNS[name]) for name in "yz")
    score = 0.75 * y - 0.25 * z
    gains = score[:, len(ANCHORS) :] - score[:, : len(ANCHORS)].max(axis=1, keepdims=True)
    expected = gains.clip(0).mean(axis=0)
    assert expected.max() > 0.001
    np.testing.assert_allclose(our_gain(campaign, 4096, rng), expected, rtol=0.05, atol=1e-4)


def staircase(first, second):
    """(draws,) areas above the origin, for (draws, points) in two objectives."""
    order = np.argsort(-first, axis=1)
    first, second = (np.take_along_axis(a, order, axis=1).clip(0) for a in (first, second))
    return (first * np.diff(np.maximum.accumulate(second, axis=1), prepend=0)).sum(axis=1)


@pytest.mark.parametrize("goal", ["min", (-1.25, -1.1)])
def test_hypervolume_improvement_matches_plain_monte_carlo(campaign, goal):
    campaign, rng = campaign(["y", "z"], ["max", goal]), np.random.default_rng(2)
    y, z = (draws(campaign, name, 100_000, rng) for name in "yz")
    first, second = campaign.surrogates.values()
    if goal == "min":
        merits = first.forward(y), -second.forward(z)
    else:
        merits = first.forward(y), -(np.abs(z + 1.175) - 0.075).clip(0) / second.target.spread
    y, z = (merit - edge for merit, edge in zip(merits, campaign.reference, strict=True))
    old = [*range(len(ANCHORS))]
    areas = [staircase(y[:, [*old, len(old) + k]], z[:, [*old, len(old) + k]]) for k in range(3)]
    expected = np.mean(areas - staircase(y[:, old], z[:, old]), axis=1)
    assert expected.max() > 0.005
    np.testing.assert_allclose(our_gain(campaign, 512, rng), expected, rtol=0.07, atol=5e-4)


@pytest.mark.parametrize("objectives", [1, 2, 3, 4])
def test_hypervolume_and_front_match_brute_force(objectives):
    rng = np.random.default_rng(objectives)
    for merits in (rng.uniform(-0.2, 1, (9, objectives)), rng.integers(4, size=(9, objectives))):
        subsets = (s for size in range(1, 10) for s in itertools.combinations(merits, size))
        union = sum((-1) ** (len(s) + 1) * np.min(s, axis=0).clip(0).prod() for s in subsets)
        assert hypervolume(merits * 1.0, np.zeros(objectives)) == pytest.approx(union)
        front = {
            tuple(a) for a in merits if not any((b >= a).all() and (b > a).any() for b in merits)
        }
        assert sorted(map(tuple, merits[pareto_front(merits)])) == sorted(front)


def test_information_is_the_fall_in_variance_after_refitting(campaign):
    campaign, reference = campaign("y", "explore"), np.random.default_rng(3).uniform(size=(20, 2))

    def variance(*also_at):
        return np.trace(posterior(campaign.surrogates["y"], reference, [ANCHORS[-1], *also_at])[1])

    score = acquisition.information(campaign, Runs(ANCHORS[-1:], np.array([0])), reference)
    expected = [variance() - variance(point) for point in NEW]
    np.testing.assert_allclose(np.exp(score(NEW)), expected, rtol=1e-6)
