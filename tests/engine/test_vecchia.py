import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal, norm
from sklearn.gaussian_process.kernels import RBF, DotProduct, Matern, WhiteKernel

from gpstudio.engine import ep, laplace, tiles
from gpstudio.engine.arrays import Observations
from gpstudio.engine.exact import ExactMarginalLikelihood
from gpstudio.engine.low_rank import Features
from gpstudio.engine.pairs import Rows
from gpstudio.engine.posterior import condition
from gpstudio.engine.sites import Outcomes, SiteMarginalLikelihood
from gpstudio.engine.vecchia import sites as local
from gpstudio.engine.vecchia.marginal_likelihood import SquaredError, VecchiaMarginalLikelihood
from gpstudio.engine.vecchia.posterior import VecchiaPosterior
from gpstudio.engine.vecchia.tree import Tree
from gpstudio.gp.likelihoods.labels import Logistic, Probit
from gpstudio.gp.summary import Structure
from gpstudio.kernels.translation import translate
from gpstudio.preprocessing import fit_preprocessor
from gpstudio.selection.inputs import Inputs
from gpstudio.selection.kernels import Priors, build_kernel

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(300, 3)), rng.normal(size=(21, 3))
Y = np.column_stack([np.sin(X[:, 0]) + X[:, 1], X[:, 2] ** 2]) + 0.2 * rng.normal(size=(300, 2))
FEW = 43
STRUCTURES = [
    Structure("matern", 2.5, ard=True, warped=True, trend=True, detail=True, periodic="x1"),
    Structure("matern", 0.5, warped=True),
    Structure("rq", ard=True),
    Structure("poly"),
]


def model_of(structure):
    inputs = Inputs.of(fit_preprocessor(X, Y[:, 0], None, classification=False), X)
    tree = build_kernel(structure, inputs, Priors(period=1.7))
    moved = 0.3 * np.random.default_rng(1).normal(size=len(tree.centre))
    return tree.term, tree.centre + moved


def observed(rows, targets=0):
    return Observations(X[:rows], Y[:rows, targets], 0.01, np.linspace(0.5, 2, rows))


def assert_same(ours, right, atol=1e-9):
    np.testing.assert_allclose(ours.mean, right.mean, atol=atol)
    np.testing.assert_allclose(ours.variance, right.variance, atol=atol)


@pytest.mark.parametrize("targets", [0, slice(None)], ids=["one", "two"])
@pytest.mark.parametrize("structure", STRUCTURES, ids=lambda structure: structure.family)
def test_with_all_neighbours_it_is_exact(structure, targets):
    (term, theta), data = model_of(structure), observed(FEW, targets)
    exact, ours = (
        ExactMarginalLikelihood(term, data)(theta),
        VecchiaMarginalLikelihood(term, data, theta, FEW)(theta),
    )
    assert ours.value == pytest.approx(exact.value, rel=1e-10)
    np.testing.assert_allclose(ours.derivatives().gradient, exact.derivatives().gradient, atol=1e-8)
    assert_same(ours.leave_one_out(), exact.posterior.leave_one_out())

    posterior = ours.posterior.with_neighbours(FEW)
    assert_same(posterior.latent(NEW), exact.posterior.latent(NEW))
    assert_same(posterior.leave_one_out(), exact.posterior.leave_one_out())
    assert_same(
        exact.posterior.left_out(np.array([7, 2])), exact.posterior.leave_one_out().at([7, 2])
    )
    np.testing.assert_allclose(posterior.joint(NEW)[1], exact.posterior.joint(NEW)[1], atol=1e-9)


def test_likelihood_is_the_product_of_densities_given_the_nearest_earlier_rows():
    scales = np.array([0.5, 1.0, 4.0])
    kernel, y = 2 * Matern(scales) + WhiteKernel(0.1), Y[:, 0]
    K, distances = kernel(X), cdist(X / scales, X / scales)
    ranks, expected = np.random.default_rng(0).permutation(len(X)), 0.0
    for row in range(len(X)):
        earlier = np.flatnonzero(ranks < ranks[row])
        near = earlier[distances[row, earlier].argsort()[:5]]
        weights = np.linalg.solve(K[np.ix_(near, near)], K[near, row])
        sd = np.sqrt(K[row, row] - weights @ K[near, row])
        expected += norm.logpdf(y[row], weights @ y[near], sd)
    model = translate(kernel, X)[0]
    evidence = VecchiaMarginalLikelihood(model.term, Observations(X, y), model.theta, 5)
    assert evidence(model.theta).value == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("by_error", [False, True])
@pytest.mark.parametrize("sample", [None, 100])
def test_gradient_matches_central_differences(by_error, sample):
    term, theta = model_of(STRUCTURES[0])
    evidence = VecchiaMarginalLikelihood(term, observed(300, slice(None)), theta, 7, sample)
    objective = SquaredError(evidence) if by_error else evidence
    moves = 1e-5 * np.eye(len(theta))
    expected = [(objective(theta + h).value - objective(theta - h).value) / 2e-5 for h in moves]
    gradient, curvature = objective(theta).derivatives()
    np.testing.assert_allclose(gradient, expected, rtol=1e-5, atol=1e-5)
    assert np.linalg.eigvalsh(curvature).min() > -1e-9


@pytest.mark.parametrize(("rows", "columns"), [(1, 2), (33, 1), (257, 3), (2100, 9)])
def test_tree_finds_what_brute_force_finds(rows, columns):
    rng = np.random.default_rng(rows)
    points, queries = rng.integers(9, size=(rows, columns)), rng.integers(9, size=(50, columns))
    ranks, before = rng.permutation(rows), rng.integers(rows + 1, size=50)
    queries = queries + 0.5  # whole numbers make ties, which go to the first row
    found = Tree(points.astype(float), ranks).nearest(queries, 11, before)
    distances = np.where(ranks < before[:, None], cdist(queries, points, "sqeuclidean"), np.inf)
    distances = np.hstack([distances, np.full((50, 11), np.inf)])
    expected = distances.argsort(kind="stable")[:, :11]
    expected[np.isinf(np.take_along_axis(distances, expected, 1))] = -1
    np.testing.assert_array_equal(found, expected)


def few_neighbours():
    return VecchiaPosterior(*model_of(STRUCTURES[0]), observed(300), 9, 0.0)


def few_inducing_rows():
    return Features(*model_of(STRUCTURES[0]), X[:15]).given(observed(300))


@pytest.mark.parametrize("make", [few_neighbours, few_inducing_rows])
def test_predictions_agree_with_each_other(make):
    posterior = make()
    each = posterior.latent(NEW)
    np.testing.assert_allclose(posterior.mean(NEW), each.mean, atol=1e-9)
    assert_same(posterior.latent(NEW[4:5]), each.at([4]), atol=1e-12)
    mean, covariance = posterior.joint(np.vstack([NEW, NEW[:1]]))
    np.testing.assert_allclose(mean[:-1], each.mean, atol=1e-12)
    np.testing.assert_allclose(covariance.diagonal()[:-1], each.variance, atol=1e-12)
    assert np.linalg.eigvalsh(covariance).min() > -1e-9
    assert covariance[0, -1] == pytest.approx(covariance[0, 0])


@pytest.mark.parametrize("make", [few_neighbours, few_inducing_rows])
def test_leave_one_out_is_a_prediction_without_that_row(make):
    posterior, row = make(), 123
    without = posterior.given(posterior.data.subset(np.delete(np.arange(300), row)))
    latent, left_out = without.latent(X[[row]]), posterior.leave_one_out().at([row])
    noise = 0.01 + np.exp(posterior.theta[-1]) * posterior.data.noise_scale[row]
    np.testing.assert_allclose(left_out.mean, latent.mean, atol=1e-9)
    np.testing.assert_allclose(left_out.variance, latent.variance + noise, atol=1e-9)


def test_around_keeps_its_neighbours():
    posterior = few_neighbours()
    path = NEW[0] + np.linspace(0, 0.5, 200)[:, None]
    held = posterior.around(np.tile(NEW[0], (200, 1)))(path).mean
    assert held[0] == pytest.approx(posterior.mean(NEW[:1])[0])
    assert np.abs(np.diff(held, 2)).max() < 0.05 * np.abs(np.diff(posterior.mean(path), 2)).max()


@pytest.mark.parametrize(
    ("kernel", "inducing"), [(Matern(), 300), (DotProduct(), 20)], ids=["every row", "linear"]
)
def test_inducing_rows_that_span_the_kernel_are_exact(kernel, inducing):
    model, data = translate(kernel + WhiteKernel(0.1), X)[0], observed(300, slice(None))
    ours = Features(model.term, model.theta, X[:inducing]).given(data)
    exact = condition(model.term, model.theta, data)
    assert_same(ours.latent(NEW), exact.latent(NEW), atol=1e-6)
    assert_same(ours.leave_one_out(), exact.leave_one_out(), atol=1e-6)
    np.testing.assert_allclose(ours.joint(NEW)[1], exact.joint(NEW)[1], atol=1e-6)


def test_copies_without_noise_get_jitter():
    model, copies = translate(RBF(), X)[0], Observations(X[:10].repeat(30, 0), Y[:10, 0].repeat(30))
    trial = VecchiaMarginalLikelihood(model.term, copies, model.theta, 20)(model.theta)
    assert 0 < trial.posterior.jitter < 1e-9
    assert np.isfinite(trial.value)
    np.testing.assert_allclose(trial.posterior.mean(X[:10]), Y[:10, 0], atol=1e-6)


def test_noise_alone_is_independent():
    model, y = translate(WhiteKernel(0.5), X)[0], Y[:, 0]
    trial = VecchiaMarginalLikelihood(model.term, Observations(X, y), model.theta, 4)(model.theta)
    assert trial.value == pytest.approx(multivariate_normal.logpdf(y, cov=0.5 * np.eye(300)))


@pytest.mark.parametrize(
    ("rule", "inference"),
    [(ep.sweep, ep.ExpectationPropagation()), (laplace.sweep, laplace.Laplace())],
    ids=["ep", "laplace"],
)
def test_sites_from_all_neighbours_are_the_exact_ones(rule, inference):
    model, inputs = translate(3 * Matern(1.5) + WhiteKernel(0.2), X)[0], X[:FEW]
    term, theta = model.term, model.theta
    weights, likelihood = (
        np.resize([1.0, 2.0, 0.5], FEW),
        Probit() if rule is ep.sweep else Logistic(),
    )
    rows = Observations(inputs, np.zeros(FEW), noise_scale=1 / weights)
    labels = Outcomes(likelihood, rows, np.arange(FEW), np.sign(Y[:FEW, 0]), weights)
    (exact,) = SiteMarginalLikelihood(term, [labels], inference).latents(theta)
    prior = tiles.diagonal(term, Rows(inputs, theta), rows.noise_scale)
    condition = local.on_neighbours(term, theta, inputs, FEW)
    ours = local.match(rule, condition, labels, ep.first_sites(labels, prior), prior, 1e-8, 200)
    assert_same(ours.posterior.latent(NEW), exact.posterior.latent(NEW), atol=1e-5)
    value = (
        VecchiaMarginalLikelihood(term, ours.posterior.data, theta, FEW)(theta).value
        + ours.log_scale
    )
    assert value == pytest.approx(exact.log_likelihood, abs=1e-5)
