"""The regressor without a kernel object, and scikit-learn's contract."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from sklearn.gaussian_process import GaussianProcessRegressor as Theirs
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.utils.estimator_checks import check_estimator

from gpstudio import GaussianProcessRegressor, GPStudioError, Preprocessing
from gpstudio.gp.calibration import calibrate
from gpstudio.gp.predictive import Predictive
from gpstudio.gp.target import TargetTransform

rng = np.random.default_rng(0)
X, NEW = rng.uniform(0, 1, (90, 3)), rng.uniform(0, 1, (400, 3))


def truth(X):
    return 10 * np.sin(3 * X[:, 0]) + 5 * X[:, 1]


y = truth(X) + 0.5 * rng.normal(size=len(X))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kernel", ["auto", "matern", 1.0 * RBF() + WhiteKernel()], ids=str)
def test_check_estimator(kernel):
    # A weighted row and its repeats agree at fixed hyperparameters, but have different likelihoods.
    excused = {"check_sample_weight_equivalence_on_dense_data": "different likelihoods"}
    results = check_estimator(
        GaussianProcessRegressor(kernel),
        expected_failed_checks=None if isinstance(kernel, str) else excused,
    )
    assert sum(result["status"] == "passed" for result in results) > 45


@pytest.mark.parametrize("kernel", ["rbf", "matern", "rq", "dot", "poly"])
def test_the_textbook_model_is_scikit_learns_at_an_optimum(kernel):
    inputs = np.vstack([X, X[:10]])  # replicates are averaged, which must change nothing
    values = np.append(y, y[:10] + np.linspace(-1, 1, 10))
    model = GaussianProcessRegressor(kernel, priors=False).fit(inputs, values)
    scaled = model.preprocessor_.transform
    theirs = Theirs(model.kernel_, alpha=0, optimizer=None, normalize_y=True)
    theirs.fit(scaled(inputs), values)
    mean, std = theirs.predict(scaled(NEW), return_std=True)
    np.testing.assert_allclose(model.predict(NEW, return_std=True), (mean, std), rtol=1e-6)
    np.testing.assert_allclose(
        model.predict_interval(NEW), stats.norm.interval(0.95, mean, std), atol=1e-5
    )
    in_user_units = theirs.log_marginal_likelihood() - len(values) * np.log(values.std())
    assert model.log_marginal_likelihood() == pytest.approx(in_user_units)
    _, gradient = theirs.log_marginal_likelihood(model.kernel_.theta, eval_gradient=True)
    assert np.abs(gradient).max() < 0.3


def test_the_summary_states_one_model_in_the_users_units():
    frame = pd.DataFrame(X * [1, 1000, 1], columns=["a", "b", "idle"])
    frame["kind"] = np.resize(["p", "q", "r", "s"], len(frame))
    values = y + 4 * (frame["kind"] == "q")
    named = GaussianProcessRegressor("rbf").fit(frame, values).summary_
    scales = {h.column: h for h in named.hyperparameters if h.name == "length_scale"}
    assert list(scales) == ["a", "b", "idle", "kind"]
    assert scales["b"].in_user_units == pytest.approx(scales["b"].value * frame["b"].std(ddof=0))
    shares = dict(zip(named.relevance.names, named.relevance.shares, strict=True))
    assert shares["a"] / shares["b"] == pytest.approx((scales["b"].value / scales["a"].value) ** 2)
    assert not named.candidates

    chosen = GaussianProcessRegressor().fit(frame, values).summary_
    assert len(chosen.candidates) >= 6
    assert [c.structure for c in chosen.candidates if c.chosen] == [chosen.structure]
    assert chosen.relevance.names[-1] == "idle"


def test_a_plain_table_gets_no_extras():
    structures = []
    for seed in range(6):
        noisy = truth(X) - 20 + np.random.default_rng(seed).normal(size=len(X))
        structures.append(GaussianProcessRegressor().fit(X, noisy).summary_.structure)
    assert not any(s.robust or s.periodic or s.detail for s in structures)
    assert sum(s.noise == "varying" or s.warped for s in structures) <= 1


def test_a_logarithmic_input_is_warped():
    dose = np.exp(6 * X[:, :1])
    model = GaussianProcessRegressor().fit(dose, np.sin(5 * X[:, 0]) + 0.02 * (y - truth(X)))
    assert model.summary_.structure.warped


@pytest.mark.parametrize("kernel", ["auto", "matern"])
def test_known_noise_is_used_in_the_users_units(kernel):
    std = np.where(np.arange(len(X)) % 3, 0.1, 30.0)
    values = 1e4 * (truth(X) + std * np.random.default_rng(1).normal(size=len(X)))
    model = GaussianProcessRegressor(kernel).fit(X, values, noise_std=1e4 * std)
    assert np.sqrt(np.mean((model.predict(NEW) / 1e4 - truth(NEW)) ** 2)) < 0.12
    assert model.noise_std_ == pytest.approx(1e3)
    by_alpha = GaussianProcessRegressor(kernel, alpha=(1e4 * std) ** 2).fit(X, values)
    np.testing.assert_allclose(by_alpha.predict(NEW), model.predict(NEW))


def test_a_noise_free_model_passes_through_its_rows():
    model = GaussianProcessRegressor(noise_free=True).fit(X, truth(X))
    mean, std = model.predict(X, return_std=True)
    np.testing.assert_allclose(mean, truth(X), atol=1e-3)
    assert std.max() < 1e-3
    np.testing.assert_allclose(model.predict(NEW), truth(NEW), atol=0.05)


def test_samples_have_the_predicted_moments():
    model = GaussianProcessRegressor().fit(X, np.exp(y / 4))
    mean, covariance = model.predict(NEW[:3], return_cov=True)
    draws = model.sample_y(NEW[:3], 40_000)
    np.testing.assert_allclose(draws.mean(axis=1), mean, rtol=0.01)
    np.testing.assert_allclose(draws.var(axis=1), covariance.diagonal(), rtol=0.12)


def test_the_optimizers_arguments_are_honoured():
    def stay(loss, start, bounds):
        return start + 1, loss(start + 1, eval_gradient=False)

    fixed, moved = (GaussianProcessRegressor("rbf", optimizer=o).fit(X, y) for o in (None, stay))
    learned = GaussianProcessRegressor("rbf", n_restarts_optimizer=2).fit(X, y)
    assert fixed.kernel_.k1.k1.constant_value == 1
    assert moved.kernel_.k1.k1.constant_value == pytest.approx(np.e)
    assert learned.log_marginal_likelihood() > fixed.log_marginal_likelihood() + 10
    assert "no relevance" in str(fixed.summary_.relevance)


def test_components_are_labelled_as_such():
    steps = Preprocessing(reduction="pca", n_components=2)
    relevance = GaussianProcessRegressor("rbf", preprocessing=steps).fit(X, y).summary_.relevance
    assert relevance.by_component
    assert set(relevance.names) == {"PC1", "PC2"}


@pytest.mark.parametrize(
    "target",
    [
        *(TargetTransform(transform, 2.0, 0.5) for transform in ("identity", "sqrt", "log")),
        TargetTransform("sqrt", 2.0, 0.5, least_root=2.05),
        TargetTransform("log", 2.0, 0.5, knee=8.0),
    ],
)
def test_a_distributions_parts_agree_with_each_other(target):
    shape = calibrate(np.random.default_rng(0).gamma(6, size=500) / 2.5 - 2.4, 5)
    one = Predictive(np.array([0.2]), np.array([0.3]), shape, target)
    grid = np.linspace(one.quantile(1e-7)[0], one.quantile(1 - 1e-7)[0], 40_000)
    density = np.exp(one.log_density(grid))
    cdf = integrate.cumulative_trapezoid(density, grid, initial=0)
    assert np.interp(one.quantile(0.9), grid, cdf) == pytest.approx(0.9, abs=1e-3)
    mean = integrate.trapezoid(density * grid, grid)
    assert one.mean == pytest.approx(mean, abs=0.03 * one.std[0])
    assert one.std**2 == pytest.approx(
        integrate.trapezoid(density * (grid - mean) ** 2, grid), 0.06
    )
    seen = one.quantile(0.8)
    assert one.crps(seen) == pytest.approx(
        integrate.trapezoid((cdf - (grid > seen)) ** 2, grid), 2e-3
    )


@pytest.mark.parametrize(
    ("arguments", "fitted", "words"),
    [
        ({"kernel": "gauss"}, {}, "kernel cannot be 'gauss'.*'matern'"),
        ({"method": "fast"}, {}, "method cannot be"),
        ({"nu": -1}, {}, "nu cannot be"),
        ({"kernel": "rbf", "nu": 1.5}, {}, "Matérn"),
        ({"kernel": "dot", "ard": True}, {}, "no ARD"),
        ({"kernel": RBF(), "ard": True}, {}, "exactly as written"),
        ({"priors": False}, {}, "name a kernel"),
        ({"n_restarts_optimizer": 1.5}, {}, "n_restarts_optimizer"),
        ({"n_targets": 2}, {}, "number of targets"),
        ({"alpha": -1.0}, {}, "alpha must hold"),
        ({"noise_free": True}, {"noise_std": 1.0}, "one or the other"),
        ({}, {"noise_std": [1.0, 2.0]}, "each of the 90 rows"),
        ({}, {"sample_weight": np.nan}, "no blanks"),
    ],
)
def test_bad_arguments_are_explained(arguments, fitted, words):
    with pytest.raises(GPStudioError, match=words):
        GaussianProcessRegressor(**arguments).fit(X, y, **fitted)
