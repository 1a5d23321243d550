import pickle
import subprocess
import sys

import numpy as np
import psutil
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from gpstudio import GaussianProcessClassifier, GaussianProcessRegressor, load_model, save_model
from gpstudio.engine.arrays import sample_rows
from gpstudio.engine.terms import Linear
from gpstudio.errors import GPStudioError
from gpstudio.gp.inference import predictors
from gpstudio.gp.inference.choice import choose_inference
from gpstudio.kernels import RBF, Matern, WhiteKernel
from gpstudio.selection import thresholds

rng = np.random.default_rng(0)
X, NEW, NOISE = rng.random((2000, 3)), rng.random((1500, 3)), rng.normal(size=3500)


def rough(X):
    return np.abs(np.sin(9 * X[:, 0] + 5 * X[:, 1])) + X[:, 2]


def smooth(X):
    return np.sin(3 * X[:, 0]) + X[:, 1]


def rmse(ours, right):
    return np.sqrt(np.mean((ours - right) ** 2))


def fitted(y, kernel="matern", inputs=X, **arguments):
    return GaussianProcessRegressor(kernel, method="vecchia").fit(inputs, y, **arguments)


def notes(model):
    return [note.key for note in model.summary_.notes]


@pytest.fixture(scope="module", autouse=True)
def short_tables_count_as_large():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(predictors, "_ALWAYS_DENSE_ROWS", 500)
        patch.setattr(predictors, "_MOST_DENSE_ROWS", 500)
        patch.setattr(predictors, "_PREDICTING_NEIGHBOURS", (32, 64))
        patch.setattr(predictors, "_INDUCING_ROWS", (60, 150))
        patch.setattr(predictors, "_GAP_ROWS", 500)
        patch.setitem(thresholds.SEARCH_ROWS, "vecchia", 1000)
        yield


CASES = {
    "large.local-prediction": (rough, 0.01, 0.04),
    "large.low-rank-prediction": (smooth, 0.3, 0.04),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    function, sd, _ = CASES[request.param]
    y = function(X) + sd * NOISE[:2000]
    return request.param, y, fitted(y)


def test_it_is_accurate_calibrated_and_named(case):
    key, _, model = case
    function, sd, error = CASES[key]
    assert rmse(model.predict(NEW), function(NEW)) < error
    (lower, upper), y = model.predict_interval(NEW), function(NEW) + sd * NOISE[2000:]
    assert 0.93 < np.mean((lower < y) & (y < upper)) < 0.97
    assert model.method_ == model.summary_.method == "vecchia"
    assert model.summary_.predictor == ("neighbours" if "local" in key else "inducing")
    assert {"large.learning", key} <= set(notes(model))
    (gap,) = (note.values["gap"] for note in model.summary_.notes if note.key == key)
    assert 0.95 < gap.values["ratio"] < 1.15


def test_results_repeat_on_any_number_of_threads(case):
    _, y, model = case
    for threads in (1, 3):
        with threadpool_limits(threads):
            again = fitted(y).predict(NEW, return_std=True)
        np.testing.assert_allclose(again, model.predict(NEW, return_std=True), rtol=1e-9)


def test_sorted_and_repeated_rows_do_no_harm(case):
    key, y, model = case
    rows = X[:, 0].argsort().repeat(2)
    function, _, error = CASES[key]
    ours, (mean, std) = fitted(y[rows], inputs=X[rows]).predict(NEW), model.predict(NEW, True)
    assert rmse(ours, function(NEW)) < error
    assert rmse(ours / std, mean / std) < 0.1


def test_it_gives_every_output_of_the_exact_method(case):
    _, y, model = case
    mean, std = model.predict(NEW[:30], return_std=True)
    _, covariance = model.predict(NEW[:30], return_cov=True)
    np.testing.assert_allclose(covariance.diagonal(), std**2)
    draws = model.sample_y(NEW[:30], 2000)
    assert np.abs((draws.mean(axis=1) - mean) / std).max() < 0.2
    lower, upper = model.leave_one_out().interval()
    assert 0.94 < np.mean((lower < y) & (y < upper)) < 0.96
    step = np.array([1e-5, 0, 0])
    slope = (model.predict(NEW[:30] + step) - model.predict(NEW[:30] - step)) / 2e-5
    np.testing.assert_allclose(model.predict_gradient(NEW[:30])[:, 0], slope, atol=1e-3)


def test_it_is_saved_and_updated(case, tmp_path):
    _, y, model = case
    save_model(model, tmp_path / "model.pkl")
    expected = model.predict(NEW[:50], return_std=True)
    for copy in (load_model(tmp_path / "model.pkl"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(copy.predict(NEW[:50], return_std=True), expected, rtol=1e-10)
    copy.update(NEW[:1], expected[0][:1] + 1, sample_weight=1e6)
    assert copy.predict(NEW[:1])[0] > expected[0][0] + 0.5
    assert copy.summary_.rows == len(y) + 1


@pytest.mark.parametrize("kernel", ["matern", 1.0 * Matern([1, 1, 1]) + WhiteKernel(0.1)])
@pytest.mark.parametrize("argument", ["sample_weight", "noise_std"])
def test_weights_and_known_noise_discount_bad_rows(kernel, argument):
    sd = np.resize([0.02, 2.0], len(X))
    values = sd if argument == "noise_std" else (0.02 / sd) ** 2
    model = fitted(smooth(X) + sd * NOISE[:2000], kernel, **{argument: values})
    assert rmse(model.predict(NEW), smooth(NEW)) < 0.015


def test_targets_share_a_kernel_object():
    right = np.column_stack([smooth(X), smooth(1 - X)])
    model = fitted(right + 0.05 * NOISE[:2000, None], 1.0 * RBF() + WhiteKernel())
    assert rmse(model.predict(X), right) < 0.02
    value, gradient = model.log_marginal_likelihood(model.kernel_.theta, eval_gradient=True)
    assert value == pytest.approx(model.log_marginal_likelihood_value_)
    # The gradient's size depends on each parameter's curvature, so ask what it could still gain.
    theta, steps = (
        model.kernel_.theta,
        np.geomspace(1e-3, 1, 8)[:, None] * gradient / np.abs(gradient).max(),
    )
    assert max(model.log_marginal_likelihood(theta + step) for step in steps) < value + 0.1
    assert model.update(NEW[:5], right[:5]).summary_.rows == len(X) + 5


def test_a_short_table_is_conditioned_exactly():
    y, kernel = rough(X[:300]), Matern() + WhiteKernel(0.1)
    ours, exact = (
        GaussianProcessRegressor(kernel, optimizer=None, method=method).fit(X[:300], y)
        for method in ("vecchia", "exact")
    )
    np.testing.assert_allclose(ours.predict(NEW), exact.predict(NEW))
    assert "large.exact-prediction" in notes(ours)


def test_the_search_finds_varying_noise_and_a_mistyped_cell_outside_its_sample():
    y = smooth(X) + (0.02 + X[:, 2] ** 2) * NOISE[:2000]
    model = fitted(y, "auto")
    assert model.summary_.structure.noise == "varying"
    assert rmse(model.predict(NEW), smooth(NEW)) < 0.03
    row = int(np.setdiff1d(np.arange(2000), sample_rows(2000, 1000))[0])
    y = smooth(X) + 0.05 * NOISE[:2000] + 50 * (np.arange(2000) == row)
    model = fitted(y, "auto")
    assert row in model.summary_.outliers
    assert rmse(model.predict(NEW), smooth(NEW)) < 0.02


@pytest.mark.parametrize(
    ("rows", "columns", "kernel_object", "name"),
    [
        (3000, 8, False, "exact"),
        (3001, 8, False, "vecchia"),
        (5000, 51, False, "exact"),
        (5001, 51, False, "vecchia"),
        (20_000, 8, True, "exact"),
        (20_001, 8, True, "vecchia"),
    ],
)
def test_the_rule_for_auto(rows, columns, kernel_object, name, monkeypatch):
    monkeypatch.setattr("gpstudio.engine.linalg.square_buffer", lambda rows: None)
    assert (
        choose_inference("auto", rows, columns, Linear([0]) if kernel_object else None).name == name
    )


@pytest.mark.parametrize(("method", "key"), [("exact", "model.memory"), ("auto", "large.memory")])
def test_too_little_memory_is_refused_at_once(method, key):
    with pytest.raises(GPStudioError) as refusal:
        choose_inference(method, psutil.virtual_memory().total, 8)
    assert refusal.value.message.key == key


def test_a_custom_kernel_stays_exact(monkeypatch):
    class Mine(RBF):
        pass

    monkeypatch.setattr("gpstudio.gp.inference.choice.EXACT_ROWS_FOR_OBJECTS", 10)
    model = GaussianProcessRegressor(Mine() + WhiteKernel(), optimizer=None)
    assert model.fit(X[:20], rough(X[:20])).method_ == "exact"
    with pytest.raises(GPStudioError, match="Mine"):
        model.set_params(method="vecchia").fit(X[:20], rough(X[:20]))


def test_a_small_fit_does_not_load_numba():
    script = (
        "import sys, gpstudio; X, y = [[1], [2], [3], [4]], [1, 1, 2, 2];"
        "gpstudio.GaussianProcessRegressor().fit(X, y).summary_;"
        "gpstudio.GaussianProcessClassifier().fit(X, y).summary_;"
        "sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def chances(X, classes):
    if classes == 2:
        return expit(np.outer(8 * (smooth(X) - 1.2), [-1, 1]))
    odds = np.exp(-3 * (classes * smooth(X)[:, None] / 2 - np.arange(classes) - 0.5) ** 2)
    return odds / odds.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("classes", "arguments", "inference"),
    [
        (2, {}, "ep"),
        (3, {"kernel": "matern"}, "ep"),
        (2, {"kernel": "rbf", "priors": False, "inference": "laplace"}, "laplace"),
        (2, {"kernel": 9.0 * RBF([1, 1, 1])}, "laplace"),
        (6, {}, "label-regression"),
    ],
)
def test_classifier_comes_near_the_true_probabilities(classes, arguments, inference, tmp_path):
    def labels(X):
        draws = np.random.default_rng(1).random((len(X), 1))
        return (draws > chances(X, classes).cumsum(axis=1)).sum(axis=1)

    model = GaussianProcessClassifier(method="vecchia", **arguments).fit(X[:900], labels(X[:900]))
    probabilities, y = model.predict_proba(NEW), labels(NEW)
    assert log_loss(y, probabilities) < log_loss(y, chances(NEW, classes)) + 0.02 * classes
    assert (model.method_, model.summary_.inference) == ("vecchia", inference)
    assert "large.learning" in notes(model)
    lower, upper = model.predict_interval(NEW[:9])
    assert ((lower < probabilities[:9] + 1e-12) & (probabilities[:9] < upper + 1e-12)).all()
    save_model(model, tmp_path / "model.pkl")
    again = load_model(tmp_path / "model.pkl").predict_proba(NEW[:9])
    np.testing.assert_allclose(again, probabilities[:9], atol=1e-10)
