"""Tables as laboratories have them: repeats, grids, blanks, limits, ranges, few rows, spectra."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV

from gpstudio import GaussianProcessClassifier, GaussianProcessRegressor, load_model, save_model
from gpstudio.selection.target_checks import natural_range

SEEDS = pytest.mark.parametrize("seed", range(2))


def fitted(X, y, **arguments):
    return GaussianProcessRegressor().fit(X, y, **arguments)


def coverage(model, X, y):
    lower, upper = model.predict_interval(X)
    return np.mean((lower <= y) & (y <= upper))


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def smooth(X):
    return 3 * np.sin(3 * X[:, 0]) + 4 * X[:, 1] - 3.5


def test_near_copies_are_left_out_together_and_share_their_samples_effect():
    rng = np.random.default_rng(0)
    X, new, effects = rng.random((60, 4)), rng.random((1000, 4)), rng.normal(size=1060)
    repeats = X.repeat(3, axis=0) * (1 + 0.002 * rng.normal(size=(180, 4)))
    noise = effects[:60].repeat(3) + 0.05 * rng.normal(size=180)
    model = fitted(repeats, noise)
    assert np.mean((model.leave_one_out().mean - noise) ** 2) > 0.8 * noise.var()
    assert coverage(model, new, effects[60:]) > 0.88
    model, once = fitted(repeats, smooth(repeats) + noise), fitted(X, smooth(X) + effects[:60])
    assert model.summary_.structure.nugget
    assert rmse(model, new, smooth(new)) < 1.2 * rmse(once, new, smooth(new))


@pytest.mark.parametrize("levels", [5, 6, 8, 12])
def test_intervals_hold_between_the_levels_of_a_grid(levels):
    def branin(U):
        x, y = 15 * U[:, 0] - 5, 15 * U[:, 1]
        return (y - 0.1292 * x**2 + 1.5915 * x - 6) ** 2 + 9.602 * np.cos(x) + 10

    X = np.array(list(itertools.product(np.linspace(0, 1, levels), repeat=2)))
    new, model = np.random.default_rng(0).random((500, 2)), fitted(X, branin(X))
    assert coverage(model, new, branin(new)) > 0.9
    assert np.median(model.predict(X, return_std=True)[1]) < 0.01 * branin(X).std()


@pytest.mark.parametrize("rows", [10, 20])
def test_intervals_hold_on_few_rows(rows):
    shares = []
    for seed in range(24):
        rng = np.random.default_rng(seed)
        X = rng.random((rows + 300, 3))
        y = smooth(X) + 0.4 * rng.normal(size=len(X))
        shares.append(coverage(fitted(X[:rows], y[:rows]), X[rows:], y[rows:]))
    assert 0.92 < np.mean(shares) < 0.98


def test_a_noise_free_model_is_no_worse_than_the_default_on_a_simulator():
    X = np.random.default_rng(0).random((580, 6))
    y = np.exp(X[:, 0]) * (1 + X[:, 1]) / (1 + 0.1 * X[:, 2]) + 0.01 * np.sin(40 * X[:, 3:].sum(1))
    exact = GaussianProcessRegressor(noise_free=True).fit(X[:80], y[:80])
    single = GaussianProcessRegressor(average=False).fit(X[:80], y[:80])
    np.testing.assert_allclose(exact.predict(X[:80]), y[:80], atol=1e-6)
    assert rmse(exact, X[80:], y[80:]) < 1.05 * rmse(single, X[80:], y[80:])
    assert coverage(exact, X[80:], y[80:]) > 0.9


@SEEDS
def test_a_blank_input_is_an_unknown(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((600, 3))
    y, gaps = smooth(X) + 0.1 * rng.normal(size=600), np.where([True, False, False], np.nan, X)
    model, dropped = (
        fitted(np.vstack([gaps[:15], X[15:100]]), y[:100]),
        fitted(X[15:100], y[15:100]),
    )
    assert rmse(model, X[100:], y[100:]) < 1.2 * rmse(dropped, X[100:], y[100:])
    assert min(coverage(each, gaps[100:], y[100:]) for each in (model, dropped)) > 0.9
    np.testing.assert_allclose(
        model.predict(gaps[-1:], True), np.array(model.predict(gaps, True))[:, -1:]
    )
    before = rmse(dropped, X[100:], y[100:])
    assert rmse(dropped.update(gaps[:15], y[:15]), X[100:], y[100:]) < 1.1 * before


def test_a_blank_is_inferred_from_the_inputs_that_it_goes_with():
    rng = np.random.default_rng(0)
    a = rng.normal(size=400)
    X, y = np.column_stack([a, a + 0.3 * rng.normal(size=400)]), 2 * a + 0.05 * rng.normal(size=400)
    model, gaps = fitted(X[:100], y[:100]), X[100:] * [np.nan, 1]
    assert rmse(model, gaps, y[100:]) < 0.7
    assert 0.88 < coverage(model, gaps, y[100:]) < 0.995


def test_a_classifier_is_unsure_where_the_deciding_input_is_blank():
    X = np.random.default_rng(0).random((120, 2))
    model = GaussianProcessClassifier().fit(X, X[:, 0] > 0.3)
    assert model.predict_proba([[0.5, 0.5]])[0, 1] > 0.95
    assert model.predict_proba([[np.nan, 0.5]])[0, 1] == pytest.approx(0.7, abs=0.2)


@pytest.mark.parametrize(("method", "rows"), [("exact", 120), ("vecchia", 500)])
def test_values_below_a_detection_limit_are_censored(method, rows, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.random((rows + 1000, 2))
    y = np.exp(0.6 * smooth(X) - 0.5 + 0.2 * rng.normal(size=len(X)))
    new, truth, sides = X[rows:], y[rows:], -(y[:rows] < 1).astype(int)
    model = GaussianProcessRegressor(method=method).fit(X[:rows], y[:rows].clip(1), censored=sides)
    assert np.mean(model.predict(new)[truth < 1] < 1) > 0.9
    assert coverage(model, new, truth) > 0.9
    assert (model.summary_.censored, model.summary_.target_range) == ((-sides.sum(), 0), (0, None))
    save_model(model, tmp_path / "model.pkl")
    again = load_model(tmp_path / "model.pkl")
    np.testing.assert_allclose(again.predict_interval(new), model.predict_interval(new), rtol=1e-9)
    assert again.update(new[:1], [9.0], censored=[1]).summary_.censored[1] == 1


@pytest.mark.parametrize("limit", [1, 100])
def test_intervals_hold_beyond_an_upper_limit(limit):
    rng = np.random.default_rng(0)
    X = rng.random((1120, 2))
    y = pd.Series(limit * np.exp(0.6 * smooth(X) - 1 + 0.2 * rng.normal(size=1120)), name="gain %")
    model = fitted(X[:120], y[:120].clip(upper=limit), censored=(y[:120] > limit).astype(int))
    beyond = (y > limit) & (y.index >= 120)
    assert coverage(model, X[beyond], y[beyond]) > 0.9


def test_run_outs_are_known_to_lie_beyond_their_limit():
    rng = np.random.default_rng(0)
    stress = rng.uniform(200, 600, (560, 1))
    life = 10 ** (9.5 - stress[:, 0] / 120 + 0.15 * rng.normal(size=560))
    model = fitted(stress[:60], life[:60].clip(max=1e7), censored=(life[:60] > 1e7).astype(int))
    assert model.predict([[230.0]])[0] > 2e7
    assert coverage(model, stress[60:], life[60:]) > 0.9


@pytest.mark.parametrize(
    ("measure", "ends"),
    [
        (
            lambda f, rng: np.clip(100 / (1 + np.exp(-1.5 * f)) + rng.normal(0, 3, len(f)), 0, 100),
            (0, 100),
        ),
        (lambda f, rng: 1 / (1 + np.exp(-1.5 * f + rng.normal(0, 0.3, len(f)))), (0, 1)),
        (lambda f, rng: np.maximum(5 * f + rng.normal(0, 2, len(f)), 0), (0, None)),
        (lambda f, rng: rng.poisson(np.exp(0.5 * f)), (0, None)),
    ],
    ids=["percent", "share", "slump", "count"],
)
def test_predictions_stay_in_the_targets_natural_range(measure, ends):
    rng = np.random.default_rng(0)
    X = rng.random((900, 3))
    y = measure(smooth(X), rng)
    model = fitted(X[:100], y[:100])
    anywhere = np.vstack([X, 3 * X - 1])
    values = np.concatenate(
        [
            *model.predict_interval(anywhere),
            model.predict(anywhere),
            model.sample_y(X[:9], 50).ravel(),
        ]
    )
    assert model.summary_.target_range == ends
    assert ends[0] <= values.min() <= values.max() <= (ends[1] or np.inf)
    assert coverage(model, X[100:], y[100:]) > 0.9
    assert any("target_range" in str(note) for note in model.summary_.notes)
    assert (model.summary_.structure.likelihood == "count") == (y.dtype.kind == "i")


def test_the_range_can_be_set_or_lifted_and_gives_way_to_new_rows():
    X = np.linspace(0, 1, 30)[:, None]
    y = pd.Series(40 + 55 * X[:, 0] + np.sin(50 * X[:, 0]), name="conversion")
    ends = [
        GaussianProcessRegressor(target_range=r).fit(X, y).predict([[1.5]])[0]
        for r in ("auto", None, (None, 110))
    ]
    assert ends[0] <= 100 < ends[2] <= 110 < ends[1]
    model = GaussianProcessRegressor("matern").fit(X, y).update([[1.2]], [106.0])
    assert model.summary_.target_range == (0, None)


@pytest.mark.parametrize(
    ("name", "values", "ends"),
    [
        ("转化率", [20.5, 60, 81], (0, 100)),
        ("Moisture (%)", [0.2, 0.35, 0.4], (0, 100)),
        ("mole fraction", [0.2, 0.35, 0.4], (0, 1)),
        ("growth (%)", [-2.5, 3, 8], (-np.inf, np.inf)),
        ("Yield strength", [20.5, 60, 81], (-np.inf, np.inf)),
        ("yield (t/ha)", [2.5, 6, 8], (-np.inf, np.inf)),
        ("defects", [1, 4, 9], (0, np.inf)),
        ("temperature", [310, 350, 420], (-np.inf, np.inf)),
        ("rescaled", np.linspace(0, 1, 50), (-np.inf, np.inf)),
    ],
)
def test_a_range_is_assumed_only_where_the_name_or_the_values_show_one(name, values, ends):
    assert natural_range(np.array(values, float), name) == ends


@SEEDS
def test_neighbours_that_agree_are_signal(seed):
    rng = np.random.default_rng(seed)
    X = np.vstack([rng.uniform(0.82, 1, (5, 2)), rng.random((160, 2))])
    X = X[(np.arange(165) < 5) | (X.min(axis=1) < 0.8)]
    y = 0.5 * X[:, 0] + 5 * (X.min(axis=1) > 0.8) + 0.1 * rng.normal(size=len(X))
    assert np.median(fitted(X, y).predict(X[:5])) == pytest.approx(y[:5].mean(), abs=0.5)


@pytest.mark.parametrize("kernel", ["auto", "dot"])
def test_a_faint_analyte_in_a_spectrum_is_found_as_ridge_finds_it(kernel):
    rng = np.random.default_rng(0)
    bands = np.exp(-0.5 * ((np.linspace(0, 1, 300) - rng.random((6, 2, 1))) / 0.06) ** 2).sum(
        axis=1
    )
    amounts = rng.random((260, 6))
    X, y = (
        (amounts * [0.05, 1, 1, 1, 1, 1]) @ bands + 1e-4 * rng.normal(size=(260, 300)),
        amounts[:, 0],
    )
    ridge = RidgeCV(np.logspace(-8, 2, 20)).fit(X[:60], y[:60]).score(X[60:], y[60:])
    assert GaussianProcessRegressor(kernel).fit(X[:60], y[:60]).score(X[60:], y[60:]) > ridge - 0.02


def test_three_of_two_thousand_columns_are_found_and_none_is_invented():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(400, 2000)), rng.normal(size=400)
    y = X[:, 5] + np.sin(1.5 * X[:, 700]) + 0.5 * X[:, 1500] ** 2 + 0.2 * noise
    model = fitted(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.9
    assert set(model.summary_.relevance.names[:3]) == {"x5", "x700", "x1500"}
    assert fitted(X[:100], noise[:100]).score(X[100:], noise[100:]) > -0.1
    labels = X[:, 5] + X[:, 9] > 0
    assert (
        GaussianProcessClassifier().fit(X[:100], labels[:100]).score(X[100:], labels[100:]) > 0.85
    )


@SEEDS
def test_a_field_along_a_diagonal_is_as_easy_as_along_an_axis(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (650, 2))
    turned = X @ [[1, 1], [-1, 1]] / np.sqrt(2)
    f = np.sin(7 * turned[:, 0]) + np.sin(3 * turned[:, 0] * (1 + 0.3 * turned[:, 1]))
    y = f + 0.1 * rng.normal(size=650)
    diagonal, aligned = (rmse(fitted(A[:150], y[:150]), A[150:], f[150:]) for A in (X, turned))
    assert diagonal < 1.2 * aligned


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("known", [False, True])
def test_targets_of_any_size_scale_the_answer(unit, known):
    rng = np.random.default_rng(0)
    X = rng.random((40, 2))
    y = np.exp(0.5 * smooth(X) + 0.1 * rng.normal(size=40)) + 1.5
    plain, scaled = (fitted(X, a * y, noise_std=0.2 * a if known else None) for a in (1.0, unit))
    np.testing.assert_allclose(
        np.divide(scaled.predict(X, True), unit), plain.predict(X, True), rtol=1e-4
    )
