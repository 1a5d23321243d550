"""What a scikit-learn user does to an estimator, and the mistakes that they make."""

import copy

import numpy as np
import pandas as pd
import pytest
from sklearn import gaussian_process
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import kernels as sklearn_kernels

from gpstudio import GaussianProcessClassifier, GaussianProcessRegressor, GPStudioError, kernels
from gpstudio.kernels import RBF, OnColumns, WhiteKernel

rng = np.random.default_rng(0)
X = rng.uniform(0, 4, (40, 2))
y = np.sin(X[:, 0]) + X[:, 1] / 3 + rng.normal(0, 0.3, len(X))
LABELS = y + rng.normal(0, 0.4, len(X)) > 1
KERNEL = 1.0 * RBF() + WhiteKernel(0.1)


def answers(model):
    if hasattr(model, "predict_proba"):
        return [model.predict_proba(X.tolist())]
    return [*model.predict(X.tolist(), return_std=True), model.sample_y(X)]


EVERY_FORM = pytest.mark.parametrize(
    ("kind", "kernel", "target"),
    [
        (GaussianProcessRegressor, "auto", y),
        (GaussianProcessRegressor, KERNEL, y),
        (GaussianProcessClassifier, "auto", LABELS),
        (GaussianProcessClassifier, 1.0 * RBF(), LABELS),
    ],
)


@EVERY_FORM
def test_arguments_set_after_a_fit_wait_for_the_next(kind, kernel, target):
    model = kind(kernel).fit(X, target)
    before = answers(model)
    model.set_params(kernel=KERNEL if kernel == "auto" else "auto")
    np.testing.assert_equal(answers(model), before)


@EVERY_FORM
def test_a_model_keeps_none_of_the_callers_arrays(kind, kernel, target):
    given = X.copy(), target.copy(), np.linspace(1, 2, len(X))
    model = kind(kernel).fit(*given)
    untouched = copy.deepcopy(model)
    for array in given:
        array[:] = 0
    np.testing.assert_equal(answers(model), answers(untouched))


@EVERY_FORM
def test_a_refit_forgets_the_columns_of_the_last(kind, kernel, target):
    model = (
        kind(kernel).fit(pd.DataFrame(X, columns=["a", "b"]).assign(c=1.0), target).fit(X, target)
    )
    assert not hasattr(model, "feature_names_in_")
    np.testing.assert_equal(answers(model), answers(kind(kernel).fit(X, target)))


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (np.append(y[1:], np.nan), "in 1 of its cells"),
        (pd.array([None, None, *range(38)], "Int64"), "in 2 of its cells"),
        (pd.Series([pd.NA, *y[1:]], dtype=object), "in 1 of its cells"),
        (["low", "high"] * 20, "GaussianProcessClassifier"),
        (pd.Series(pd.date_range("2020", periods=40)), "dates"),
        (pd.Series(pd.date_range("2020", periods=40, tz="UTC")), "dates"),
        (y + 1j, "real numbers"),
        (y.reshape(10, 2, 2), "shape"),
    ],
)
def test_a_target_that_is_not_numbers_is_explained(target, words):
    with pytest.raises(GPStudioError, match=words):
        GaussianProcessRegressor().fit(X, target)


def test_a_distribution_pairs_values_with_rows_or_refuses():
    model = GaussianProcessRegressor("rbf").fit(X, y)
    three, one = model.predict_distribution(X[:3]), model.predict_distribution(X[:1])
    for score in ("crps", "log_density"):
        of_three, of_one = getattr(three, score), getattr(one, score)
        np.testing.assert_equal(of_three(y[:3, None]), of_three(y[:3]))
        np.testing.assert_equal(of_three(1.0), of_three(np.ones(3)))
        np.testing.assert_allclose(of_one(y[:2]), [of_one(y[0])[0], of_one(y[1])[0]])
        with pytest.raises(GPStudioError, match="each of the 3 rows"):
            of_three(y[:2])
    for ask in (three.quantile, three.interval):
        with pytest.raises(GPStudioError, match="cannot be 95"):
            ask(95)


def test_theta_must_be_whole_and_may_be_absurd():
    model = GaussianProcessRegressor(KERNEL).fit(X, y)
    with pytest.raises(GPStudioError, match="theta has 1 values"):
        model.log_marginal_likelihood([1.0])
    assert model.log_marginal_likelihood([900.0, 0.0, 0.0]) == -np.inf


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (RBF(1.0, (3, 2)), "length_scale_bounds"),
        (-1 * RBF(), "constant_value must not be negative"),
        (OnColumns(RBF(), [True, False]), "column True"),
        (OnColumns(RBF(), slice(0, 1)), "column slice"),
        (OnColumns(RBF(), []), r"column \[\]"),
        (kernels.CompoundKernel([RBF()]), "CompoundKernel"),
    ],
)
def test_a_kernel_that_cannot_mean_what_it_says_is_refused(kernel, words):
    with pytest.raises(GPStudioError, match=words):
        GaussianProcessRegressor(kernel).fit(X, y)


def test_an_open_lower_bound_leaves_a_hyperparameter_free():
    free = OnColumns(1.0 * RBF(), np.int64(0)) + WhiteKernel(1.0, (-np.inf, np.inf))
    assert GaussianProcessRegressor(free).fit(X, y).noise_std_ < 0.7
    with pytest.raises(GPStudioError, match="finite"):
        GaussianProcessRegressor(free, n_restarts_optimizer=1).fit(X, y)


def test_a_noise_free_model_refuses_a_second_answer_at_one_input():
    model = GaussianProcessRegressor("matern", noise_free=True).fit(X, y)
    with pytest.raises(GPStudioError, match="not noise-free"):
        model.update(X[:1], y[:1] + 1)


def test_an_input_too_large_to_square_is_named():
    with pytest.raises(GPStudioError, match="x0"):
        GaussianProcessRegressor("matern").fit(X, y).predict([[1e300, 1.0]])


def test_every_kernel_class_of_scikit_learn_can_be_imported_from_ours():
    theirs = {
        name
        for name, value in vars(sklearn_kernels).items()
        if isinstance(value, type) and value.__module__ == sklearn_kernels.__name__
    }
    assert theirs <= set(kernels.__all__)


def test_a_length_scale_at_its_upper_bound_warns_unless_its_column_is_idle():
    inputs = np.column_stack([X[:, 0], np.ones(len(X))])
    GaussianProcessRegressor(1.0 * RBF([1.0, 50.0], (0.1, 50)) + WhiteKernel()).fit(inputs, y)
    with pytest.warns(ConvergenceWarning, match="length_scale"):  # the default bound is 1e5
        GaussianProcessRegressor(1.0 * RBF(5e4) + WhiteKernel()).fit(2e5 * X, y)


def test_without_an_optimiser_values_beyond_the_bounds_are_used_as_written():
    kernel = 1e6 * RBF(0.05) + WhiteKernel(1e-8)
    for ours, theirs, target in (
        (GaussianProcessRegressor, gaussian_process.GaussianProcessRegressor, y),
        (GaussianProcessClassifier, gaussian_process.GaussianProcessClassifier, LABELS),
    ):
        a, b = (kind(kernel, optimizer=None).fit(X, target) for kind in (ours, theirs))
        assert a.log_marginal_likelihood() == pytest.approx(b.log_marginal_likelihood(), rel=1e-6)
