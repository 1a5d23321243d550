"""Clusters only shorten the way: what is reported is the exact model's."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from gpstudio.engine.clusters import clusters
from gpstudio.gp.data import Data
from gpstudio.gp.inference.choice import choose_inference
from gpstudio.gp.inference.clustered import Clustered, StartedOnClusters
from gpstudio.gp.inference.dense import Dense
from gpstudio.gp.likelihoods.censored import Censored
from gpstudio.gp.likelihoods.gaussian import GaussianLikelihood
from gpstudio.gp.likelihoods.labels import Probit
from gpstudio.gp.optimizer import Optimizer
from gpstudio.gp.process import GP
from gpstudio.gp.target import TargetTransform
from gpstudio.kernels.translation import translate

ROWS = 700
KERNEL = 1.0 * RBF([1.0, 1.0]) + WhiteKernel(0.1)
AS_IT_IS = TargetTransform("identity")


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 8, size=(ROWS, 2))
    return X, np.sin(2 * X[:, 0]) * np.cos(X[:, 1]) + 0.2 * rng.normal(size=ROWS)


def test_clusters_are_equal_and_follow_the_gaps_between_points():
    rng = np.random.default_rng(0)
    blob = rng.permutation(np.arange(90) % 3)
    points = 10.0 * blob[:, None] * [1, -1] + rng.normal(size=(90, 2))
    found = sorted(each.tolist() for each in clusters(points, 35))
    assert found == sorted(np.flatnonzero(blob == k).tolist() for k in range(3))
    assert [len(each) for each in clusters(np.zeros((10, 2)), 3)] == [2, 3, 2, 3]


def test_the_likelihood_is_exact_and_near_its_optimum(table):
    X, y = table
    tree, data = translate(KERNEL, X, None)[0], Data.of_rows(X, y, np.ones(ROWS))
    best, quick = (
        GP(tree, GaussianLikelihood(target=AS_IT_IS), inference).fit(data, Optimizer(0.01))
        for inference in (Dense(), Clustered())
    )
    K = KERNEL.clone_with_theta(quick.kernel.theta)(X)
    assert quick.log_likelihood == pytest.approx(multivariate_normal(cov=K).logpdf(y))
    assert 0 < best.log_likelihood - quick.log_likelihood < len(tree.theta)


def test_clusters_with_no_censored_row_do_no_harm(table):
    X, y = table
    censored = ((X[:, 0] < 1) & (X[:, 1] < 1)).astype(int)
    data = replace(Data.of_rows(X, y - 0.1 * censored, np.ones(ROWS)), censored=censored)
    gp = GP(translate(KERNEL, X, None)[0], Censored(target=AS_IT_IS), Clustered())
    quick = gp.fit(data, Optimizer(0.1))
    exact = GP(quick.kernel, gp.likelihood, Dense()).condition(data)
    assert quick.log_likelihood == pytest.approx(exact.log_likelihood, abs=0.5)


def test_sites_that_start_on_clusters_end_where_cold_ones_do(table):
    X, y = table
    data, _ = Data.of_labels(X, np.digitize(y, [-0.3, 0.3]), np.ones(ROWS))
    tree = translate(4.0 * RBF(1.0), X, None)[0]
    cold, warm, cold_at_first, warm_at_first = (
        GP(tree, Probit(), kind(max_steps=sweeps)).condition(data).mean(X)
        for sweeps in (100, 1)
        for kind in (Dense, StartedOnClusters)
    )
    np.testing.assert_allclose(warm, cold, atol=1e-5)
    assert np.abs(warm_at_first - cold).mean() < np.abs(cold_at_first - cold).mean() / 4


@pytest.mark.parametrize(
    ("method", "rows", "automatic", "kind"),
    [
        ("auto", 1001, True, Clustered),
        ("auto", 1000, True, Dense),
        ("exact", 2000, True, Dense),
        ("auto", 2000, False, Dense),
    ],
)
def test_only_the_automatic_choice_on_a_long_table_uses_clusters(method, rows, automatic, kind):
    assert type(choose_inference(method, rows, 3, automatic=automatic)) is kind
