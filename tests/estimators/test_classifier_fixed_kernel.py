"""With a kernel object, changing the import is the whole migration from scikit-learn."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessClassifier as Reference
from sklearn.gaussian_process.kernels import CompoundKernel, GenericKernelMixin, Kernel

from gpstudio import GaussianProcessClassifier, GPStudioError
from gpstudio.kernels import RBF, DotProduct, Matern, RationalQuadratic, WhiteKernel


class OwnRBF(RBF):
    """A subclass runs through its own code."""


KERNELS = [
    RBF(1.0),
    20.0 * RBF([1.0, 2.0, 3.0]) + WhiteKernel(0.3),
    1e4 * Matern([4.0, 5.0, 9.0], nu=1.5),
    2.0 * RationalQuadratic(1.0, 0.5) + DotProduct(1.0) ** 2,
    3.0 * Matern(2.0, "fixed", nu=0.5),
    3.0 * OwnRBF(1.5),
]


def table(classes=2, rows=50):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(rows + 20, 3))
    value = X[:, 0] + np.sin(2 * X[:, 1]) + 0.5 * rng.normal(size=len(X))
    codes = np.digitize(value, np.quantile(value, np.linspace(0, 1, classes + 1)[1:-1]))
    return X[:rows], np.array(list("abcd"))[codes[:rows]], X[rows:]


def both(kernel, X, y, **arguments):
    return (kind(kernel, **arguments).fit(X, y) for kind in (GaussianProcessClassifier, Reference))


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_fixed_hyperparameters_match_scikit_learn(kernel):
    X, y, new = table()
    ours, theirs = both(kernel, X, y, optimizer=None)
    assert ours.log_marginal_likelihood() == pytest.approx(
        theirs.log_marginal_likelihood(), abs=1e-6
    )
    pairs = [[model.log_marginal_likelihood(kernel.theta + 0.3, True) for model in (ours, theirs)]]
    if hasattr(theirs, "latent_mean_and_variance"):  # from scikit-learn 1.7
        pairs.append([model.latent_mean_and_variance(new) for model in (ours, theirs)])
    for mine, reference in pairs:
        np.testing.assert_allclose(np.hstack(mine), np.hstack(reference), rtol=1e-7, atol=1e-6)
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-3)
    assert np.array_equal(ours.predict(new), theirs.predict(new))
    assert ours.kernel_ == theirs.kernel_


@pytest.mark.parametrize("multi_class", ["one_vs_rest", "one_vs_one"])
def test_several_classes_match_scikit_learn(multi_class):
    X, y, new = table(classes=4)
    kernel = 4.0 * RBF(1.5)
    ours, theirs = both(kernel, X, y, optimizer=None, multi_class=multi_class)
    new = np.vstack([new, 2 * new])
    assert np.array_equal(ours.predict(new), theirs.predict(new))
    assert np.array_equal(ours.classes_, theirs.classes_)
    assert ours.n_classes_ == 4
    assert isinstance(ours.kernel_, CompoundKernel)
    assert np.array_equal(ours.kernel_.theta, theirs.kernel_.theta)
    for theta in (None, kernel.theta + 0.2):
        expected = theirs.log_marginal_likelihood(theta)
        assert ours.log_marginal_likelihood(theta) == pytest.approx(expected, abs=1e-6)
    with pytest.raises(ValueError, match="only supported for binary"):
        ours.latent_mean_and_variance(new)
    if multi_class == "one_vs_one":
        with pytest.raises(ValueError, match="does not support predicting probability"):
            ours.predict_proba(new)
    else:
        np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-3)


def test_each_class_may_have_its_own_theta():
    X, y, _ = table(classes=3)
    ours, theirs = both(4.0 * RBF(1.5), X, y, optimizer=None)
    theta = np.linspace(0, 1, 6)
    value, gradient = ours.log_marginal_likelihood(theta, eval_gradient=True)
    assert value == pytest.approx(theirs.log_marginal_likelihood(theta), abs=1e-6)
    ahead, behind = (theirs.log_marginal_likelihood(theta + h * theta) for h in (1e-4, -1e-4))
    assert gradient @ theta == pytest.approx((ahead - behind) / 2e-4, abs=1e-5)
    with pytest.raises(GPStudioError, match="Allowed: 2, 6"):
        ours.log_marginal_likelihood(theta[:5])


@pytest.mark.parametrize("classes", [2, 3])
def test_the_optimum_is_as_high_as_scikit_learns(classes):
    X, y, _ = table(classes)
    ours, theirs = both(1.0 * RBF(1.0), X, y)
    assert ours.log_marginal_likelihood_value_ >= theirs.log_marginal_likelihood_value_ - 1e-6
    np.testing.assert_allclose(ours.kernel_.theta, theirs.kernel_.theta, atol=0.01)


def test_a_callable_optimizer_is_used():
    def optimizer(loss, start, bounds):
        found = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 2})
        return found.x, found.fun

    ours, theirs = both(1.0 * RBF(1.0), *table()[:2], optimizer=optimizer)
    np.testing.assert_allclose(ours.kernel_.theta, theirs.kernel_.theta, atol=1e-5)


def test_results_depend_on_neither_threads_nor_earlier_calls():
    X, y, new = table(classes=3, rows=30)

    def model(**arguments):
        seed = np.random.RandomState(0)
        kernel = 1.0 * RBF(1.0, (0.1, 100))
        return GaussianProcessClassifier(
            kernel, n_restarts_optimizer=1, random_state=seed, **arguments
        )

    used = model(warm_start=True, n_jobs=2).fit(X[::-1], y).fit(X, y)
    used.log_marginal_likelihood([3.0, -1.0])
    assert np.array_equal(used.predict_proba(new), model(n_jobs=1).fit(X, y).predict_proba(new))


@pytest.mark.parametrize(
    ("inference", "kernel"), [("laplace", 5.0 * RBF() + WhiteKernel()), ("ep", 5.0 * RBF())]
)
def test_weight_two_is_a_repeated_row_and_zero_a_dropped_one(inference, kernel):
    X, y, new = table(classes=3)
    weights = np.resize([2, 0, 1, 3], len(y))
    model = GaussianProcessClassifier(kernel, optimizer=None, inference=inference)
    weighted = model.fit(X, y, weights).predict_proba(new)
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).predict_proba(new)
    np.testing.assert_allclose(weighted, repeated, atol=1e-6)


def test_too_few_steps_are_reported():
    with pytest.warns(ConvergenceWarning, match="max_iter_predict"):
        GaussianProcessClassifier(9.0 * RBF(), optimizer=None, max_iter_predict=1).fit(*table()[:2])


def test_the_training_rows_are_copied():
    X, y, new = table()
    model = GaussianProcessClassifier(RBF(), optimizer=None).fit(X, y)
    before = model.predict_proba(new)
    X[:] = 0
    assert np.array_equal(model.predict_proba(new), before)


class SharedLetters(GenericKernelMixin, Kernel):
    def __init__(self):
        pass

    def __call__(self, X, Y=None, eval_gradient=False):
        K = np.array([[len(set(a) & set(b)) for b in (X if Y is None else Y)] for a in X], float)
        return (K, np.empty((*K.shape, 0))) if eval_gradient else K

    def diag(self, X):
        return np.array([len(set(word)) for word in X], float)

    def is_stationary(self):
        return False


def test_a_kernel_on_text_works():
    words, y = ["ab", "abc", "a", "xy", "yz", "xyz"], [0, 0, 0, 1, 1, 1]
    ours, theirs = both(SharedLetters(), words, y)
    new = ["bc", "zx"]
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-3)


def test_a_compound_kernel_is_refused():
    with pytest.raises(GPStudioError, match="CompoundKernel"):
        GaussianProcessClassifier(CompoundKernel([RBF()])).fit(*table()[:2])
