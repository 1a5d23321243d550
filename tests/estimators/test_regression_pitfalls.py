"""Ways in which Gaussian-process tools fail their users, each kept as a test."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from gpstudio import GaussianProcessRegressor, GPStudioError
from gpstudio.kernels import RBF, ExpSineSquared, Matern, Periodic, WhiteKernel

SEEDS = range(3)
GRID = np.linspace(0, 6, 300)[:, None]
WAVE = np.cos(1.3 * GRID[:, 0])
WRITTEN = GaussianProcessRegressor(2.0 * Matern(1.5, nu=2.5) + WhiteKernel(0.04), optimizer=None)


def fitted(X, y, **arguments):
    return GaussianProcessRegressor().fit(X, y, **arguments)


def plant(seed, rows=60):
    rng = np.random.default_rng(seed)
    X = rng.uniform([300, 1e5], [900, 9e5], (rows, 2))
    return X, 500 + 30 * np.sin(X[:, 0] / 120) + 4e-5 * X[:, 1] + rng.normal(0, 2, rows)


def wave(seed, rows=80):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 6, (rows, 1))
    return X, np.cos(1.3 * X[:, 0]) + rng.normal(0, 0.2, rows)


def rmse(predicted, expected):
    return np.sqrt(np.mean((predicted - expected) ** 2))


def coverage(model, X, y, **arguments):
    lower, upper = model.predict_interval(X, **arguments)
    return np.mean((lower <= y) & (y <= upper))


@pytest.mark.parametrize("seed", SEEDS)
def test_real_units_fit_and_no_unit_or_origin_matters(seed):
    (X, y), (new, y_new) = plant(seed), plant(99, 300)
    X, new = X.round(), new.round()  # so that the shift itself rounds nothing
    model = fitted(X, y)
    assert model.score(new, y_new) > 0.98
    moved = fitted(X * [1, 1e-9] + [1.7e12, 0], y).predict(new * [1, 1e-9] + [1.7e12, 0], True)
    np.testing.assert_allclose(moved, model.predict(new, True), rtol=1e-6)


def test_noise_is_learned():
    models = [fitted(*wave(seed)) for seed in range(30)]
    assert np.mean([rmse(model.predict(GRID), WAVE) for model in models]) < 0.07
    assert np.mean([0.15 < model.noise_std_ < 0.25 for model in models]) > 0.95


def test_an_idle_column_is_reported_without_a_warning():
    X, y = plant(0)
    frame = pd.DataFrame(X, columns=["temperature", "pressure"])
    frame["humidity"] = np.random.default_rng(1).uniform(size=len(y))
    [note] = fitted(frame, y).summary_.notes
    assert str(note) == "No effect on the target was detected for humidity."


@pytest.mark.parametrize("kernel", ["auto", "rbf", "poly"])
@pytest.mark.parametrize("noise_free", [False, True])
def test_repeated_and_nearly_repeated_rows_fit(kernel, noise_free):
    x = np.linspace(1e6, 2e6, 40)
    X = np.concatenate([x, x, x * (1 + 1e-15)])[:, None]
    model = GaussianProcessRegressor(kernel, noise_free=noise_free).fit(X, X[:, 0] ** 2)
    mean, std = model.predict(X[:39] + 1e4, return_std=True)
    np.testing.assert_allclose(mean, (X[:39, 0] + 1e4) ** 2, rtol=1e-3)
    assert np.isfinite(std).all()


def test_observation_intervals_cover_and_latent_ones_are_narrower():
    models, (new, y_new) = [fitted(*wave(seed)) for seed in range(10)], wave(99, 2000)
    assert 0.92 < np.mean([coverage(model, new, y_new) for model in models]) < 0.98
    assert np.mean([coverage(model, GRID, WAVE, kind="latent") for model in models]) > 0.88
    assert coverage(models[0], new, y_new, kind="latent") < 0.6


@pytest.mark.parametrize("unit", [1e-8, 1e8])
@pytest.mark.parametrize("positive", [False, True])
def test_the_targets_unit_scales_everything(unit, positive):
    X, y = wave(0)
    y = np.exp(2 * y) if positive else y
    plain, scaled = fitted(X, y), fitted(X, unit * y)
    expected = unit * np.array(plain.predict(GRID, True))
    np.testing.assert_allclose(scaled.predict(GRID, True), expected, rtol=1e-6)
    assert scaled.noise_std_ == pytest.approx(unit * plain.noise_std_)


def test_each_of_several_targets_equals_its_own_fit():
    X, y = wave(0)
    targets = np.column_stack([y, 1e3 * np.exp(X[:, 0] / 3) + wave(1)[1]])
    both = fitted(X, targets)
    for k, target in enumerate(targets.T):
        alone = fitted(X, target)
        np.testing.assert_array_equal(
            np.array(both.predict(GRID, True))[..., k], alone.predict(GRID, True)
        )
        np.testing.assert_array_equal(
            both.predict_interval(GRID)[1][:, k], alone.predict_interval(GRID)[1]
        )


@pytest.mark.parametrize(
    "model",
    [GaussianProcessRegressor(), GaussianProcessRegressor(RBF(2.0), alpha=1e-13, optimizer=None)],
)
def test_variances_are_never_negative_and_match_the_covariance(model):
    X = wave(0)[0]
    model = clone(model).fit(X, np.exp(np.sin(X[:, 0])))
    (_, std), (_, covariance) = model.predict(X, return_std=True), model.predict(X, return_cov=True)
    assert (std >= 0).all()
    np.testing.assert_allclose(std**2, covariance.diagonal(), rtol=1e-3, atol=1e-14)


@pytest.mark.parametrize("kernel", ["auto", "rbf", "matern"])
@pytest.mark.parametrize("seed", range(6))
def test_a_fast_wave_is_not_called_noise(seed, kernel):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 1, (100, 1))
    model = GaussianProcessRegressor(kernel).fit(X, np.sin(45 * X[:, 0]) + rng.normal(0, 0.1, 100))
    inside = np.linspace(X.min(), X.max(), 400)[:, None]
    assert model.score(inside, np.sin(45 * inside[:, 0])) > 0.95


@pytest.mark.parametrize("frequency", [1.0, 2.0, 3.5])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_trend_carries_on_and_is_flagged_beyond_the_data(seed, frequency):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 10, (60, 1))
    model = fitted(X, 20 + 3 * X[:, 0] + np.sin(frequency * X[:, 0]) + rng.normal(0, 0.2, 60))
    assert model.predict([[20.0]])[0] == pytest.approx(80, abs=5)
    assert model.preprocessor_.extrapolates([[5.0], [20.0]]).tolist() == [False, True]


def test_a_trend_with_strong_evidence_survives_a_slightly_worse_leave_one_out():
    rng = np.random.default_rng(910)
    X = rng.uniform(0, 10, (60, 1))
    model = fitted(X, 20 + 3 * X[:, 0] + np.sin(2 * X[:, 0]) + rng.normal(0, 0.3, 60))
    assert model.predict([[20.0]])[0] == pytest.approx(80, abs=5)


@pytest.mark.parametrize("seed", SEEDS)
def test_replicates_show_the_noise(seed):
    X = np.repeat(np.linspace(0, 6, 12), 4)[:, None]
    y = np.cos(1.3 * X[:, 0]) + np.random.default_rng(seed).normal(0, 0.2, 48)
    assert 0.15 < fitted(X, y).noise_std_ < 0.25


def test_copied_rows_do_not_drive_the_noise_to_zero():
    some, (new, y_new) = np.append(np.arange(200), np.arange(60)), wave(99, 2000)
    models = [fitted(X[some], y[some]) for X, y in (wave(seed, 200) for seed in SEEDS)]
    assert 0.92 < np.mean([coverage(model, new, y_new) for model in models]) < 0.98
    X, y = wave(0)
    thrice = fitted(np.tile(X, (3, 1)), np.tile(y, 3))
    np.testing.assert_allclose(thrice.predict_interval(new), fitted(X, y).predict_interval(new))


@pytest.mark.parametrize("model", [WRITTEN, GaussianProcessRegressor()], ids=["written", "auto"])
def test_weight_two_is_a_repeated_row_and_weight_zero_a_dropped_one(model):
    X, y = wave(0)
    weights = np.resize([1, 2, 0, 1, 1], len(y))
    weighted = clone(model).fit(X, y, sample_weight=weights)
    repeated = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_allclose(
        weighted.predict(GRID, True), repeated.predict(GRID, True), atol=1e-8
    )


@pytest.mark.parametrize("relevant", [15, 2])
def test_few_rows_and_many_columns_come_near_the_better_of_ard_and_one_scale(relevant):
    scores = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(435, 15))
        y = np.sin(0.8 * X[:, :relevant]).sum(axis=1) / relevant**0.5 + rng.normal(0, 0.15, 435)
        models = [GaussianProcessRegressor("matern", ard=ard) for ard in (True, False)]
        models.append(GaussianProcessRegressor())
        scores.append([model.fit(X[:35], y[:35]).score(X[35:], y[35:]) for model in models])
    *named, automatic = np.mean(scores, axis=0)
    assert automatic > max(named) - 0.06


def test_sixty_columns_do_not_stall_the_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(450, 60))
    y = np.sin(X[:, 0]) + X[:, 1] + rng.normal(0, 0.1, 450)
    assert fitted(X[:150], y[:150]).score(X[150:], y[150:]) > 0.95


def test_the_invalid_periodic_kernel_points_to_the_valid_one():
    X, y = plant(0)
    with pytest.raises(GPStudioError, match="Periodic"):
        GaussianProcessRegressor(ExpSineSquared()).fit(X, y)
    assert np.linalg.eigvalsh(ExpSineSquared()(X)).min() < -0.1
    assert np.linalg.eigvalsh(Periodic()(X)).min() > -1e-9


@pytest.mark.parametrize("seed", SEEDS)
def test_the_period_is_found_in_the_users_units(seed):
    rng = np.random.default_rng(seed)
    day = rng.uniform(0, 60, 90)
    y = np.sin(2 * np.pi * day / 7.3) + 0.02 * day + rng.normal(0, 0.2, 90)
    values = fitted(pd.DataFrame({"day": day}), y).summary_.hyperparameters
    [period] = [value for value in values if value.name == "period"]
    assert (period.column, period.in_user_units) == ("day", pytest.approx(7.3, rel=0.01))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_skewed_positive_target_gets_positive_bounds_and_its_true_mean(seed):
    X, y = wave(seed, 200)
    model = fitted(X, np.exp(3 * y))
    lower, upper = model.predict_interval(GRID)
    assert (lower > 0).all()
    assert np.median(model.predict(GRID) / np.exp(3 * WAVE + 0.18)) == pytest.approx(1, abs=0.12)
    assert np.median(upper / np.exp(3 * WAVE + 1.96 * 0.6)) == pytest.approx(1, abs=0.25)


def test_varying_noise_is_covered_at_both_ends():
    def sample(seed, rows):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 6, rows)
        return x[:, None], np.cos(1.3 * x) + rng.normal(0, np.interp(x, [1.5, 4], [0.03, 0.6]))

    models, (new, y_new) = [fitted(*sample(seed, 150)) for seed in range(5)], sample(99, 4000)
    for end in (new[:, 0] < 1.5, new[:, 0] > 4):
        assert 0.91 < np.mean([coverage(m, new[end], y_new[end]) for m in models]) < 0.99
    for model in models:
        quiet, noisy = np.diff(model.predict_interval([[0.8], [5.0]]), axis=0)[0]
        assert quiet < noisy / 6


@pytest.mark.parametrize("slip", [50, -4, 1e6])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_mistyped_cell_is_named_and_does_no_harm(seed, slip):
    X, y = wave(seed)
    y[17] += slip
    model = fitted(X, y)
    assert rmse(model.predict(GRID), WAVE) < 0.1
    assert (model.summary_.outliers, model.summary_.rows) == ((17,), 80)
    assert np.ptp(model.predict_interval([[3.0]])) < 1.3


def test_text_and_blanks_work_whatever_the_categories_are_called():
    X, y = wave(0, 120)
    frame = pd.DataFrame({"x": X[:, 0], "line": np.resize(["b", "a", "c"], 120)})
    y = y + frame["line"].map({"a": 0, "b": 2, "c": -1})
    frame.loc[:3, "x"] = frame.loc[4:5, "line"] = np.nan
    renamed = frame.replace({"a": "甲", "b": "z", "c": "a"})
    model = fitted(frame, y)
    assert model.score(frame[6:], y[6:]) > 0.95
    np.testing.assert_allclose(fitted(renamed, y).predict(renamed), model.predict(frame))
    unseen = pd.DataFrame({"x": [3.0, 3.0], "line": ["a", "new"]})
    assert model.preprocessor_.extrapolates(unseen).tolist() == [False, True]
    assert np.diff(model.predict(unseen, return_std=True)[1]) > 0


def test_constant_columns_constant_targets_and_too_few_rows():
    X, y = wave(0)
    padded = fitted(pd.DataFrame({"x": X[:, 0], "batch": 7}), y)
    assert "batch" in str(padded.summary_.notes[0])
    np.testing.assert_allclose(
        padded.predict(pd.DataFrame({"x": [1.0]})), fitted(X, y).predict([[1]])
    )
    assert fitted(np.ones((80, 1)), y).predict([[1.0]]) == pytest.approx(y.mean())
    mean, std = fitted(X, np.full(80, 0.3)).predict(GRID, return_std=True)
    assert (set(mean), set(std)) == ({0.3}, {0.0})
    with pytest.raises(GPStudioError, match="at least 3 training rows"):
        fitted(X[:2], y[:2])


@pytest.mark.parametrize("nu", [0.05, 30, 1000])
def test_every_smoothness_is_finite(nu):
    model = GaussianProcessRegressor("matern", nu=nu).fit(*wave(0))
    mean, std = model.predict(GRID, return_std=True)
    assert np.isfinite(std).all()
    assert rmse(mean, WAVE) < (0.08 if nu > 1 else 0.25)


def test_leave_one_out_equals_refits():
    X, y = wave(0, 30)
    left_out = clone(WRITTEN).fit(X, y).leave_one_out()
    for i in range(30):
        refit = clone(WRITTEN).fit(np.delete(X, i, 0), np.delete(y, i)).predict_distribution(X[[i]])
        expected = (refit.mean[0], refit.std[0])
        assert (left_out.mean[i], left_out.std[i]) == pytest.approx(expected, abs=1e-8)


def test_leave_one_out_and_update_hold_without_a_kernel_object_too():
    X, y = wave(0, 40)
    X[1] = X[0]
    model = GaussianProcessRegressor("rbf").fit(X[2:], y[2:])
    without = model.predict_distribution(X[:2])
    left_out = model.update(X[:2], y[:2]).leave_one_out()
    np.testing.assert_allclose(left_out.interval()[0][-2:], without.interval()[0], atol=1e-8)

    scaled, centre, spread = model.preprocessor_.transform, y[2:].mean(), y[2:].std()
    refit = GaussianProcessRegressor(model.kernel_, alpha=0, optimizer=None)
    expected = centre + spread * refit.fit(scaled(X), (y - centre) / spread).predict(scaled(GRID))
    np.testing.assert_allclose(model.predict(GRID), expected, atol=1e-8)


@pytest.mark.parametrize("normalize_y", [False, True])
def test_update_equals_a_refit(normalize_y):
    (X, y), model = wave(0), clone(WRITTEN).set_params(normalize_y=normalize_y)
    updated, refit = clone(model).fit(X[:50], y[:50]).update(X[50:], y[50:]), model.fit(X, y)
    np.testing.assert_allclose(updated.predict(GRID, True), refit.predict(GRID, True), atol=1e-8)
    assert updated.log_marginal_likelihood() == pytest.approx(refit.log_marginal_likelihood())


@pytest.mark.parametrize("length", [1.5, 0.01])
def test_slopes_equal_the_formula(length):
    X, y = wave(0)
    model = GaussianProcessRegressor(RBF(length), alpha=0.04, optimizer=None).fit(X, y)
    expected = (RBF(length)(GRID, X) * (X.T - GRID) / length**2) @ model.alpha_
    np.testing.assert_allclose(model.predict_gradient(GRID)[:, 0], expected, rtol=1e-8, atol=1e-8)


def test_slopes_are_in_the_users_units_through_any_transform():
    (X, y), (new, _) = plant(0), plant(1, 5)
    model = fitted(X, np.exp(y / 20))
    assert model.summary_.structure.transform != "identity"
    for j, step in enumerate(np.diag([0.01, 10.0])):
        expected = (model.predict(new + step) - model.predict(new - step)) / (2 * step[j])
        np.testing.assert_allclose(model.predict_gradient(new)[:, j], expected, rtol=1e-5)


def test_the_method_is_named_and_calls_repeat_alone_or_in_a_batch():
    (X, y), (new, _) = plant(0), plant(1, 6000)
    model = fitted(X, y)
    assert model.method_ == model.summary_.method == "exact"
    batch = np.array(model.predict(new, True))
    np.testing.assert_array_equal(fitted(X, y).predict(new, True), batch)
    np.testing.assert_allclose(model.predict(new[-1:], True), batch[:, -1:], rtol=1e-9)


def test_no_new_row_is_far_noisier_than_any_that_was_seen():
    rng = np.random.default_rng(0)
    line = np.resize(np.eye(4)[:, :3], (160, 3))  # each cause of noise is seen only alone
    X = np.column_stack([rng.uniform(0, 6, 160), line])
    y = np.cos(1.3 * X[:, 0]) + rng.normal(0, np.where(line.any(axis=1), 0.3, 0.005))
    model = fitted(X, y)
    assert model.summary_.structure.noise == "varying"
    assert model.predict([[3.0, 1, 1, 1]], return_std=True)[1] < 1


def test_a_log_target_does_not_explode_far_from_the_data():
    X, noise = wave(0)
    y = np.exp(X[:, 0] + 0.3 * noise)
    model = fitted(X, y)
    assert model.summary_.structure.transform == "log"
    assert model.predict_interval([[60.0]])[1] < 1000 * y.max()
