import numpy as np
import pytest
from scipy import integrate, special, stats

from gpstudio.engine.arrays import Gaussian, Observations
from gpstudio.engine.ep import ExpectationPropagation
from gpstudio.engine.laplace import Laplace
from gpstudio.engine.sites import Outcomes, SiteMarginalLikelihood
from gpstudio.gp.likelihoods.labels import Logistic, Probit
from gpstudio.kernels import RBF, DotProduct, Matern, RationalQuadratic, WhiteKernel
from gpstudio.kernels.translation import translate

EP = ExpectationPropagation(1e-8)
INFERENCES = pytest.mark.parametrize("inference", [EP, Laplace()], ids=["ep", "laplace"])


def pooled(X, at, signs, weights, inference=EP):
    likelihood = Logistic() if isinstance(inference, Laplace) else Probit()
    rows = Observations(X, np.zeros(len(X)), noise_scale=1 / np.bincount(at, weights))
    return Outcomes(likelihood, rows, at, np.asarray(signs, float), weights)


def one_each(signs, weights=1.0):
    return np.arange(len(signs)), signs, np.full(len(signs), weights)


def fitted(kernel, X, labels, inference):
    tree, _ = translate(kernel, X)
    outcomes = [pooled(X, *labels, inference)]
    return SiteMarginalLikelihood(tree.term, outcomes, inference).latents(tree.theta)[0]


def noisy_disc(rows=40):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 2))
    return X, np.sign((X**2).sum(axis=1) - 1.3 + 0.5 * rng.normal(size=rows))


def normal_average(function, mean, variance):
    sd = variance**0.5
    edges = np.unique(np.clip([-np.inf, -8, 0, 8, mean, np.inf], mean - 14 * sd, mean + 14 * sd))
    return sum(
        integrate.quad(lambda f: function(f) * np.exp(-0.5 * ((f - mean) / sd) ** 2), a, b)[0]
        for a, b in zip(edges, edges[1:], strict=False)  # noqa: RUF007
    ) / (sd * np.sqrt(2 * np.pi))


LATENTS = [(0.3, 0.01), (-2.0, 1.0), (1.5, 1.5), (4.0, 30.0), (-30.0, 2500.0)]


@pytest.mark.parametrize(("mean", "variance"), LATENTS)
@pytest.mark.parametrize(("link", "curve"), [(Probit(), special.ndtr), (Logistic(), special.expit)])
def test_probabilities_match_quadrature(link, curve, mean, variance):
    odds = link.log_odds(Gaussian(np.array([mean]), np.array([variance])))
    assert special.expit(odds[0]) == pytest.approx(normal_average(curve, mean, variance), abs=1e-8)


@pytest.mark.parametrize(("mean", "variance"), LATENTS)
@pytest.mark.parametrize("power", [0.01, 0.5, 1.0])
def test_probit_moments_match_quadrature(power, mean, variance):
    total, first, second = (
        normal_average(
            lambda f, k=k: np.exp(power * special.log_ndtr(f)) * (f - mean) ** k, mean, variance
        )
        for k in range(3)
    )
    latent = Gaussian(np.array([mean]), np.array([variance]))
    value, slope, curvature = Probit().tilted(np.ones(1), latent, np.array([power]))
    assert value[0] == pytest.approx(np.log(total), abs=2e-4)
    assert variance * slope[0] == pytest.approx(first / total, abs=5e-4 * variance**0.5)
    tilted_variance = second / total - (first / total) ** 2
    assert variance - variance**2 * curvature[0] == pytest.approx(tilted_variance, rel=2e-3)


def test_the_far_tails_stay_finite():
    latent = Gaussian(np.array([-1e4, 1e4]), np.ones(2))
    assert np.isfinite(Probit().tilted(np.ones(2), latent, np.ones(2))).all()
    for link in (Probit(), Logistic()):
        assert np.array_equal(np.sign(link.log_odds(latent)), [-1, 1])


def test_ep_agrees_with_brute_force_integration():
    X, signs, new = np.array([[-1.0], [0.2], [0.6], [2.0]]), [1, -1, 1, 1], np.array([[1.0]])
    kernel = 3.0 * RBF(1.2)
    nodes, weights = np.polynomial.hermite_e.hermegauss(24)
    grid = np.stack(np.meshgrid(*[nodes] * 4), axis=-1).reshape(-1, 4)
    f = grid @ np.linalg.cholesky(kernel(X)).T
    mass = np.prod(np.meshgrid(*[weights / weights.sum()] * 4), axis=0).ravel()
    mass *= special.ndtr(f * signs).prod(axis=1)
    gain = np.linalg.solve(kernel(X), kernel(X, new))[:, 0]
    unexplained = 3.0 - kernel(new, X)[0] @ gain
    chance = mass @ special.ndtr(f @ gain / np.sqrt(1 + unexplained)) / mass.sum()

    latent = fitted(kernel, X, one_each(signs), EP)
    assert latent.log_likelihood == pytest.approx(np.log(mass.sum()), abs=5e-3)
    assert latent.posterior.mean(X) == pytest.approx(mass @ f / mass.sum(), abs=5e-3)
    odds = Probit().log_odds(latent.posterior.latent(new))
    assert special.expit(odds[0]) == pytest.approx(chance, abs=2e-3)


def test_ep_reaches_the_fixed_point_of_the_sequential_algorithm():
    (X, signs), kernel = noisy_disc(15), 8.0 * RBF(1.0)
    K, tau, nu = kernel(X), np.zeros(15), np.zeros(15)
    for i in list(range(15)) * 25:  # Rasmussen & Williams, algorithm 3.5
        covariance = np.linalg.solve(np.eye(15) + K * tau, K)
        v = 1 / (1 / covariance[i, i] - tau[i])
        m = v * (covariance[i] @ nu / covariance[i, i] - nu[i])
        z = signs[i] * m / np.sqrt(1 + v)
        ratio = np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / special.ndtr(z)
        tilted = v - v**2 * ratio * (z + ratio) / (1 + v)
        tau[i] = 1 / tilted - 1 / v
        nu[i] = (m + signs[i] * v * ratio / np.sqrt(1 + v)) / tilted - m / v
    latent = fitted(kernel, X, one_each(signs), EP)
    np.testing.assert_allclose(latent.sites, [tau, nu], atol=1e-7)


@INFERENCES
@pytest.mark.parametrize(
    "weights", [1.0, np.resize([0.3, 1.0, 2.5], 40)], ids=["plain", "weighted"]
)
@pytest.mark.parametrize(
    "kernel",
    [
        4.0 * Matern([1.0, 2.0], nu=0.5) + WhiteKernel(0.2),
        9.0 * RationalQuadratic([1.0, 2.0], 0.7) + DotProduct(0.5),
    ],
)
def test_gradient_matches_central_differences(inference, weights, kernel):
    X, signs = noisy_disc()
    model, _ = translate(kernel, X)
    labels = [one_each(signs, weights), one_each(np.sign(X[:, 0]))]
    evidence = SiteMarginalLikelihood(
        model.term, [pooled(X, *each, inference) for each in labels], inference
    )
    differences = [
        (evidence(model.theta + step).value - evidence(model.theta - step).value) / 2e-3
        for step in 1e-3 * np.eye(len(model.theta))
    ]
    np.testing.assert_allclose(evidence(model.theta).derivatives().gradient, differences, atol=2e-3)


@INFERENCES
def test_pooled_answers_equal_repeated_rows(inference):
    (X, signs), kernel = noisy_disc(12), 5.0 * RBF(1.0)
    rows, answers = np.r_[np.arange(12), 0, 0, 1], np.r_[signs, signs[0], signs[0], -signs[1]]
    together = (np.r_[np.arange(12), 1], np.r_[signs, -signs[1]], np.r_[3.0, np.ones(12)])
    ours = fitted(kernel, X, together, inference)
    repeated = fitted(kernel, X[rows], one_each(answers), inference)
    assert ours.log_likelihood == pytest.approx(repeated.log_likelihood, abs=1e-7)
    np.testing.assert_allclose(ours.posterior.mean(X), repeated.posterior.mean(X), atol=1e-6)


def test_left_out_values_are_close_to_refits():
    (X, signs), kernel = noisy_disc(), 5.0 * RBF(1.0)
    left_out = fitted(kernel, X, one_each(signs), EP).left_out
    for i in range(5):
        others = np.arange(40) != i
        refit = fitted(kernel, X[others], one_each(signs[others]), EP).posterior.latent(X[[i]])
        assert left_out.mean[i] == pytest.approx(refit.mean[0], abs=0.25 * refit.variance[0] ** 0.5)
        assert left_out.variance[i] == pytest.approx(refit.variance[0], rel=0.2)


@INFERENCES
@pytest.mark.parametrize(("amplitude", "weight"), [(1e3, 1.0), (1e5, 1.0), (1e2, 1e3), (1e3, 1e-3)])
def test_separable_classes_settle(inference, amplitude, weight):
    signs = np.resize([1.0, -1.0], 80)
    X = stats.norm.rvs(size=(80, 2), random_state=0) + 4 * signs[:, None]
    loose = type(inference)(1e-5)
    latent = fitted(amplitude * Matern(10.0, nu=2.5), X, one_each(signs, weight), loose)
    assert latent.converged
    assert np.array_equal(np.sign(latent.posterior.mean(X)), signs)
