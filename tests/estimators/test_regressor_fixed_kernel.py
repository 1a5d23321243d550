"""With a kernel object, the regressor replaces scikit-learn's."""

import pickle

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor as Theirs
from sklearn.gaussian_process import kernels as k
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gpstudio import GaussianProcessRegressor as Ours

rng = np.random.default_rng(0)
X, NEW = rng.uniform(-2, 2, (130, 3)), rng.uniform(-2, 2, (9, 3))
y = 3 + np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + 0.2 * rng.normal(size=len(X))
ARD = [0.8, 1.5, 3.0]
NOISY = 1.0 * k.Matern([1.0, 1.0, 1.0], nu=2.5) + k.WhiteKernel(0.1)


class Doubled(k.RBF):
    def __call__(self, X, Y=None, eval_gradient=False):
        return super().__call__(2 * X, None if Y is None else 2 * Y, eval_gradient)


KERNELS = [
    k.RBF(1.2),
    k.RBF(ARD) + 2,
    *(2.0 * k.Matern(scale, nu=nu) for nu in (0.5, 1.5, 2.5, np.inf) for scale in (1.1, ARD)),
    k.RationalQuadratic(1.3, 0.7) + k.WhiteKernel(0.2),
    k.DotProduct(0.7),
    k.DotProduct(0.0, "fixed") + k.RBF(),
    0.3 * k.DotProduct(1.2) ** 3,
    k.ConstantKernel(2.0, "fixed") * k.RBF(ARD, "fixed") + k.WhiteKernel(0.1),
    (k.RBF(ARD) + k.WhiteKernel(0.3)) ** 2 * k.DotProduct() + k.Matern(2.0) * k.RBF(3.0),
    k.DotProduct() * k.WhiteKernel(0.2) + k.RBF() ** 0.5,
    2.0 * Doubled(ARD) + k.Matern() + k.WhiteKernel(0.1),
]


def close(ours, theirs, tolerance=1e-8):
    assert np.shape(ours) == np.shape(theirs)
    np.testing.assert_allclose(
        ours, theirs, rtol=tolerance, atol=1e-3 * tolerance * np.abs(theirs).max()
    )


def assert_same_model(kernel, X, y, new, **arguments):
    ours, theirs = (
        regressor(kernel, optimizer=None, **arguments).fit(X, y) for regressor in (Ours, Theirs)
    )
    close(ours.predict(new), theirs.predict(new))
    for flag in ("return_std", "return_cov"):
        for pair in zip(*(m.predict(new, **{flag: True}) for m in (ours, theirs)), strict=True):
            close(*pair)
    theta = kernel.theta + 0.1
    for pair in zip(*(m.log_marginal_likelihood(theta, True) for m in (ours, theirs)), strict=True):
        close(*pair)
    for name in ("log_marginal_likelihood_value_", "L_", "alpha_", "X_train_", "y_train_"):
        close(getattr(ours, name), getattr(theirs, name))
    assert repr(ours.kernel_) == repr(theirs.kernel_)
    close(ours.sample_y(new, 3, 5), theirs.sample_y(new, 3, 5), 1e-4)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_fixed_hyperparameters_give_scikit_learns_numbers(kernel):
    assert_same_model(kernel, X, y, NEW, alpha=0.05)


def test_a_seasonal_kernel_on_calendar_years_does_too():
    years = np.sort(rng.uniform(1958, 1998, (150, 1)), axis=0)
    kernel = (
        30.0**2 * k.RBF(40.0)
        + 3.0**2 * k.RBF(150.0) * k.ExpSineSquared(1.4, 1.0)
        + 0.4**2 * k.RationalQuadratic(1.0, 18.0)
        + k.WhiteKernel(0.5)
    )
    values = (years[:, 0] - 1978) + 3 * np.sin(2 * np.pi * years[:, 0])
    assert_same_model(kernel, years, values, years[:6] + 0.3)


@pytest.mark.parametrize("normalize_y", [False, True])
@pytest.mark.parametrize("targets", [y[:, None], np.column_stack([y, 5 * X[:, 2], y * 0 + 2])])
def test_several_targets_and_per_row_alpha_do_too(targets, normalize_y):
    alpha = np.linspace(0.01, 0.3, len(X))
    assert_same_model(NOISY, X, targets, NEW, alpha=alpha, normalize_y=normalize_y)


@pytest.mark.parametrize("nu", [0.3, 1.0, 4.2])
def test_general_nu_gives_their_predictions_and_a_true_gradient(nu):
    kernel = 1.5 * k.Matern(ARD, nu=nu) + k.WhiteKernel(0.1)
    ours, theirs = (regressor(kernel, optimizer=None).fit(X, y) for regressor in (Ours, Theirs))
    close(ours.predict(NEW, return_std=True), theirs.predict(NEW, return_std=True))
    value, theta = theirs.log_marginal_likelihood, kernel.theta
    expected = [(value(theta + h) - value(theta - h)) / 2e-5 for h in 1e-5 * np.eye(len(theta))]
    close(ours.log_marginal_likelihood(theta, eval_gradient=True)[1], expected, 1e-5)


@pytest.mark.parametrize("targets", [y, np.column_stack([y, np.cos(X[:, 2]) + 0.1 * y])])
def test_the_optimum_is_scikit_learns(targets):
    kernel = 1.0 * k.RBF([1.0, 1.0]) + k.WhiteKernel(0.1)
    ours, theirs = (m(kernel, normalize_y=True).fit(X[:, :2], targets) for m in (Ours, Theirs))
    assert ours.log_marginal_likelihood() >= theirs.log_marginal_likelihood() - 1e-7
    np.testing.assert_allclose(ours.kernel_.theta, theirs.kernel_.theta, atol=2e-3)
    assert kernel.k2.noise_level == 0.1


def test_restarts_escape_a_start_that_calls_everything_noise():
    kernel = k.RBF(100.0, (0.1, 1e3)) + k.WhiteKernel(1.0, (1e-3, 10))
    wave = np.sin(6 * X[:, 0]) + 0.1 * X[:, 1]
    stuck, freed = (
        Ours(kernel, n_restarts_optimizer=count, random_state=0).fit(X[:, :1], wave)
        for count in (0, 10)
    )
    assert stuck.score(X[:, :1], wave) < 0.1 < 0.9 < freed.score(X[:, :1], wave)


def test_a_callable_optimizer_sees_what_scikit_learn_would_show_it():
    def few_steps(loss, start, bounds):
        assert loss(start, eval_gradient=False) == pytest.approx(loss(start)[0])
        result = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 3})
        return result.x, result.fun

    kernel = k.ConstantKernel(2.0, "fixed") * k.RBF(ARD) + k.WhiteKernel(0.1)
    ours, theirs = (m(kernel, optimizer=few_steps).fit(X, y) for m in (Ours, Theirs))
    close(ours.kernel_.theta, theirs.kernel_.theta, 1e-6)


@pytest.mark.parametrize("n_targets", [None, 2])
@pytest.mark.parametrize("flag", ["return_std", "return_cov"])
def test_before_fit_it_predicts_from_the_prior(n_targets, flag):
    ours, theirs = (m(NOISY, n_targets=n_targets) for m in (Ours, Theirs))
    for pair in zip(*(m.predict(NEW, **{flag: True}) for m in (ours, theirs)), strict=True):
        close(*pair)
    close(ours.sample_y(NEW, 2), theirs.sample_y(NEW, 2))


def test_a_kernel_on_strings_runs_through_its_own_code():
    class SharedLetters(k.GenericKernelMixin, k.Kernel):
        def __init__(self):
            pass

        def __call__(self, X, Y=None, eval_gradient=False):
            K = np.array(
                [[len(set(a) & set(b)) for b in (X if Y is None else Y)] for a in X], float
            )
            return (K, np.empty((*K.shape, 0))) if eval_gradient else K

        def diag(self, X):
            return self(X).diagonal()

        def is_stationary(self):
            return False

    words, values = ["cat", "cart", "dog", "god", "tar"], [1.0, 1.4, -2.0, -2.2, 0.9]
    ours, theirs = (m(1.0 * SharedLetters(), alpha=0.1).fit(words, values) for m in (Ours, Theirs))
    close(ours.predict(["cod", "rat"], True), theirs.predict(["cod", "rat"], True), 1e-4)


def test_jitter_replaces_scikit_learns_failure_and_is_recorded():
    twice = np.vstack([X[:20], X[:20]])
    arguments = {"kernel": 1e6 * k.RBF(50.0), "alpha": 0.0, "optimizer": None}
    with pytest.raises(np.linalg.LinAlgError):
        Theirs(**arguments).fit(twice, twice[:, 0])
    with pytest.warns(RuntimeWarning, match="added to its diagonal"):
        model = Ours(**arguments).fit(twice, twice[:, 0])
    assert 0 < model.jitter_ < 1e-4
    np.testing.assert_allclose(model.predict(NEW, return_std=True)[0], NEW[:, 0], atol=1e-3)


def test_only_a_bound_that_holds_the_fit_back_is_warned_of():
    idle_third = Ours(1.0 * k.RBF([1.0] * 3, (0.1, 20)) + k.WhiteKernel(0.1)).fit(X, y)
    assert idle_third.kernel_.k1.k2.length_scale[2] == pytest.approx(20)
    with pytest.warns(ConvergenceWarning, match=r"k1__length_scale\[0\]"):
        Ours(k.RBF([3.0] * 3, (3, 20)) + k.WhiteKernel(0.01, "fixed")).fit(X, y)


def test_latent_intervals_leave_out_both_kinds_of_noise():
    model = Ours(k.RBF(ARD) + k.WhiteKernel(0.3), alpha=0.2, optimizer=None).fit(X, y)
    mean, std = Theirs(k.RBF(ARD), alpha=0.5, optimizer=None).fit(X, y).predict(NEW, True)
    close(model.predict_interval(NEW, 0.9, "latent"), norm.interval(0.9, mean, std))
    close(model.predict_interval(NEW), norm.interval(0.95, mean, np.sqrt(std**2 + 0.5)))


def test_it_works_in_a_pipeline_and_a_grid_search_and_pickles_small():
    pipeline = make_pipeline(StandardScaler(), Ours(NOISY, normalize_y=True))
    grid = {"gaussianprocessregressor__kernel__k1__k2__nu": [0.5, 2.5]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(X, y)
    assert list(search.best_params_.values()) == [2.5]
    expected = search.best_estimator_.predict(NEW, return_std=True)
    stored = pickle.dumps(search.best_estimator_)
    assert len(stored) < 8 * len(X) ** 2 / 4
    close(pickle.loads(stored).predict(NEW, return_std=True), expected, 1e-12)
