"""Several targets with blanks, and cheaper measurements beside costly ones."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from gpstudio import GaussianProcessRegressor, load_model, save_model
from gpstudio.engine.arrays import Observations
from gpstudio.errors import GPStudioError
from gpstudio.gp.related import Joint, of_output
from gpstudio.kernels import RBF


def wave(X):
    return np.sin(7 * X[:, 0]) * np.cos(5 * X[:, 1]) + X[:, 0]


def rmse(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2))


@pytest.fixture(scope="module")
def lab():
    """Strength on every sample, and yield on fifteen."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((90, 2)), columns=["a", "b"])
    f = wave(X.to_numpy())
    Y = pd.DataFrame({"strength": 50 + 9 * f, "yield_mpa": 300 - 40 * f + 8 * X["b"]})
    Y += rng.normal(size=Y.shape) * [0.3, 1.0]
    Y.loc[15:, "yield_mpa"] = np.nan
    new = pd.DataFrame(rng.random((300, 2)), columns=["a", "b"])
    truth = 300 - 40 * wave(new.to_numpy()) + 8 * new["b"] + rng.normal(size=300)
    return X, Y, new, truth, GaussianProcessRegressor().fit(X, Y)


@pytest.fixture(scope="module")
def shared_scatter():
    """Two complete targets with different functions, whose noise is nearly the same."""
    rng = np.random.default_rng(1)
    X = rng.random((360, 2))
    scatter = 0.3 * rng.normal(size=(360, 1)) + 0.05 * rng.normal(size=(360, 2))
    Y = np.column_stack([np.sin(3 * X[:, 0]), 2 * X[:, 1] ** 2]) + scatter
    return X[60:], Y[60:], GaussianProcessRegressor().fit(X[:60], Y[:60])


def test_a_rare_target_borrows_from_a_common_one(lab):
    X, Y, new, truth, model = lab
    alone = GaussianProcessRegressor().fit(X[:15], Y["yield_mpa"][:15])
    assert rmse(model.predict(new)[:, 1], truth) < 0.4 * rmse(alone.predict(new), truth)
    lower, upper = model.predict_interval(new)
    assert np.mean((lower[:, 1] <= truth) & (truth <= upper[:, 1])) > 0.88
    joint = model.summary_[1].joint
    assert joint.used
    assert joint.rmse_joint < joint.rmse_alone
    assert [(each.name, each.rows) for each in joint.related] == [("strength", 90)]
    assert joint.related[0].correlation < -0.95


def test_related_is_the_same_as_blanks(lab):
    X, Y, new, _, model = lab
    related = {"strength": (X[["b", "a"]], Y["strength"])}
    single = GaussianProcessRegressor().fit(X[:15], Y["yield_mpa"][:15], related=related)
    np.testing.assert_allclose(single.predict(new), model.predict(new)[:, 1], rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_an_unrelated_target_leaves_each_equal_to_its_own_fit(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((80, 3))
    Y = np.column_stack([wave(X), np.cos(9 * X[:, 2])]) + 0.1 * rng.normal(size=(80, 2))
    Y[50:, 0] = np.nan
    model = GaussianProcessRegressor().fit(X, Y)
    for t, rows in enumerate([slice(50), slice(None)]):
        own = GaussianProcessRegressor().fit(X[rows], Y[rows, t]).predict(X, return_std=True)
        np.testing.assert_allclose(np.array(model.predict(X, return_std=True))[..., t], own)


def test_values_measured_in_a_new_row_sharpen_the_other_targets(shared_scatter):
    X, Y, model = shared_scatter
    plain, informed = model.predict(X), model.predict(X, measured=Y)
    assert rmse(plain, Y) > 0.29
    assert 0.06 < rmse(informed, Y) < 0.15  # the best possible is 0.07: none sees its own value
    lower, upper = model.predict_interval(X, measured=Y)
    assert 0.9 < np.mean((lower <= Y) & (upper >= Y)) < 0.995
    assert all(each.joint.related[0].residual_correlation > 0.85 for each in model.summary_)
    some = np.where(np.arange(len(Y))[:, None] < 10, Y, np.nan)
    np.testing.assert_allclose(model.predict(X, measured=some), np.r_[informed[:10], plain[10:]])


def test_blanks_are_filled_from_their_own_rows(shared_scatter):
    X, Y, _ = shared_scatter
    given = np.where((np.arange(100)[:, None] >= 60) & [True, False], np.nan, Y[:100])
    model = GaussianProcessRegressor().fit(X[:100], given)
    filled = model.predict(X[60:100])[:, 0]
    assert rmse(filled, Y[60:100, 0]) < 0.15
    np.testing.assert_allclose(model.predict(X[60:100], measured=given[60:])[:, 0], filled)
    np.testing.assert_allclose(model.predict(X[60:100], return_cov=True)[0][:, 0], filled)


def test_a_measured_value_counts_as_one_more_training_row_would(lab):
    *_, new, _, model = lab
    gp, Z = replace(model._models[1].gp, theta_root=None), model._models[1].inputs(new[:1])
    more = Observations(of_output(Z[:, :-1], 1), np.array([0.7]))
    expected = gp.condition(replace(gp.data, related=Observations.joined([gp.data.related, more])))
    ours, theirs = (
        Joint(gp, ["strength"], False).given(Z, np.array([[0.7]]), None, None),
        expected.latent(Z),
    )
    np.testing.assert_allclose(
        [ours.mean, ours.variance], [theirs.mean, theirs.variance], rtol=1e-6
    )


def test_leave_one_out_holds_out_whole_rows(shared_scatter):
    X, Y, _ = shared_scatter
    copy = Y[:60, 0] + 1e-3 * Y[:60, 1]
    joint = GaussianProcessRegressor().fit(X[:60], np.c_[Y[:60, 0], copy]).summary_[0].joint
    assert joint.rmse_joint > 0.25  # the noise, which the copy would give away
    assert joint.rmse_measured < 0.02


def test_everything_else_works_on_a_joint_model(lab, shared_scatter, tmp_path):
    _, Y, new, _, model = lab
    for fitted, rows, measured in [
        (model, new[:5], {"strength": np.full(5, 55.0)}),
        (shared_scatter[2], shared_scatter[0][:5], shared_scatter[1][:5]),
    ]:
        save_model(fitted, tmp_path / "model.pkl")
        loaded = load_model(tmp_path / "model.pkl")
        for given in (None, measured):
            np.testing.assert_allclose(
                loaded.predict_interval(rows, measured=given),
                fitted.predict_interval(rows, measured=given),
            )
        assert loaded.summary_[1].joint == fitted.summary_[1].joint
        before = loaded.predict(rows, return_std=True)[1]
        loaded.update(rows, loaded.predict(rows) * [np.nan, 1])
        after = loaded.predict(rows, return_std=True)[1]
        assert after[:, 1].mean() < before[:, 1].mean()

    step = pd.DataFrame({"a": [1e-5] * 5, "b": 0.0})
    slopes = (model.predict(new[:5] + step) - model.predict(new[:5] - step)) / 2e-5
    np.testing.assert_allclose(model.predict_gradient(new[:5])[:, 0], slopes, rtol=1e-3)
    assert np.isnan(model.leave_one_out()[1].mean).tolist() == Y["yield_mpa"].isna().tolist()
    assert model.sample_y(new[:4], 3).shape == (4, 2, 3)
    assert "W W" in model.summary_[1].kernel_equations[0].latex
    assert model.kernel_[1](model.X_train_[1]).shape == (15, 15)


@pytest.mark.parametrize("method", ["exact", "vecchia"])
@pytest.mark.parametrize("kind", ["plain", "messy", "censored", "counts", "known", "noise-free"])
def test_every_kind_of_target_can_borrow(kind, method):
    rng = np.random.default_rng(2)
    X = rng.random((400, 2))
    truth, arguments, extra = np.exp(wave(X) + 3), {}, {}
    y, cheap = truth + 0.3 * rng.normal(size=400), 0.2 * truth + X[:, 1]
    table = pd.DataFrame(X, columns=["a", "b"])
    if kind == "messy":
        table["line"] = rng.choice(["p", "q"], 400)
        table.loc[[3, 50], "a"], table.loc[5] = np.nan, table.loc[6]
        y[5], cheap[5] = y[6] + 0.2, cheap[6]
    elif kind == "censored":
        limit = np.quantile(y[:20], 0.2)
        y, extra = np.maximum(y, limit), {"censored": -1 * (y[:20] < limit)}
    elif kind == "counts":
        y, arguments = rng.poisson(truth).astype(float), {"likelihood": "count"}
    elif kind == "known":
        extra = {"noise_std": 0.3}
    elif kind == "noise-free":
        y, arguments = truth, {"noise_free": True}
    alone = GaussianProcessRegressor(**arguments).fit(table[:20], y[:20], **extra)
    model = GaussianProcessRegressor(method=method, **arguments)
    model.fit(table[:20], y[:20], related={"cheap": (table[:120], cheap[:120])}, **extra)
    errors = [rmse(each.predict(table[120:]), truth[120:]) for each in (model, alone)]
    assert model.method_ == method
    assert errors[0] < 0.8 * errors[1]
    if kind == "noise-free":
        np.testing.assert_allclose(model.predict(table[:20]), y[:20], rtol=1e-4)


def twins(X, rng):
    """Two results of one specimen, with a scatter of 0.3 that they share."""
    first = np.sin(5 * X[:, 0]) + np.cos(4 * X[:, 1]) + 0.3 * rng.normal(size=len(X))
    return np.column_stack([first, first + 0.05 * rng.normal(size=len(X))])


@pytest.fixture(scope="module")
def specimens():
    rng = np.random.default_rng(3)
    X = rng.random((70, 2))
    Y = twins(X, rng)
    Y[25:, 1] = np.nan
    return X, Y, GaussianProcessRegressor().fit(X, Y)


def held(bounds, truth):
    return np.mean((bounds[0][:, 1] <= truth) & (truth <= bounds[1][:, 1]))


def test_a_new_specimen_at_a_training_setting_has_its_own_scatter(specimens):
    X, _, model = specimens
    again = np.tile(X, (6, 1))
    fresh, measured_before = twins(again, np.random.default_rng(4)), np.arange(420) % 70 < 25
    assert held(model.predict_interval(again[measured_before]), fresh[measured_before, 1]) > 0.9
    assert held(model.predict_interval(again, measured={0: fresh[:, 0]}), fresh[:, 1]) > 0.9
    function = np.sin(5 * X[:, 0]) + np.cos(4 * X[:, 1])
    assert held(model.predict_interval(X, kind="latent"), function) > 0.85
    assert model.noise_std_[1] == pytest.approx(0.3, rel=0.3)


def test_a_slip_in_a_related_value_is_not_believed(specimens):
    X, Y, model = specimens
    row = [[0.5, 0.5]]
    np.testing.assert_allclose(model.predict(row, measured={0: [1000]}), model.predict(row))
    mistyped = Y.copy()
    mistyped[40, 0] += 100
    assert abs(GaussianProcessRegressor().fit(X, mistyped).predict(X[40:41])[0, 1] - Y[40, 0]) < 1


def test_update_learns_from_the_other_targets_of_new_rows(specimens):
    rng = np.random.default_rng(5)
    new = rng.random((30, 2))
    Y = twins(new, rng)
    model = deepcopy(specimens[2]).update(new, Y * [1, np.nan])
    assert rmse(model.predict(new)[:, 1], Y[:, 1]) < 0.1


def test_a_measured_value_makes_up_for_a_blank_input(specimens):
    rng = np.random.default_rng(6)
    new = rng.random((100, 2))
    Y = twins(new, rng)
    assert rmse(specimens[2].predict(new * [np.nan, 1], measured=Y)[:, 1], Y[:, 1]) < 0.12


def test_a_row_beyond_any_targets_own_rows_is_an_extrapolation():
    X = np.linspace(0, 10, 60)[:, None]
    Y = np.sin(X) * [1, 2] + 0.02 * np.random.default_rng(0).normal(size=(60, 2))
    Y[~np.isin(np.arange(60), [0, 7, 13, 22, 30, 36]), 1] = np.nan
    model = GaussianProcessRegressor().fit(X, Y)
    assert model.summary_[1].joint.used
    assert model.extrapolates([[2.0], [8.0]]).tolist() == [False, True]


def test_noise_is_not_reported_as_a_correlated_function(specimens):
    X, Y, _ = specimens
    for noise in np.random.default_rng(7).normal(size=(4, len(X))):
        model = GaussianProcessRegressor("matern").fit(X, Y[:, 0], related={"z": (X, noise)})
        assert abs(model.summary_.joint.related[0].correlation) < 0.5


def test_blanks_are_not_scored_and_borrowing_can_be_refused(specimens):
    X, Y, model = specimens
    predicted = model.predict(X)
    each = r2_score(Y[:, 0], predicted[:, 0]), r2_score(Y[:25, 1], predicted[:25, 1])
    assert model.score(X, Y) == pytest.approx(np.mean(each))
    apart = GaussianProcessRegressor(borrow=False).fit(X, Y).predict(X)[:, 1]
    np.testing.assert_allclose(apart, GaussianProcessRegressor().fit(X[:25], Y[:25, 1]).predict(X))


def test_wrong_turns_get_a_message(lab):
    X, Y, new, _, model = lab
    y, plain = Y["strength"], GaussianProcessRegressor("rbf")
    with pytest.raises(GPStudioError, match="“yield_mpa” has a value in 2 of its rows"):
        plain.fit(X[13:], Y[13:])
    with pytest.raises(GPStudioError, match="“cheap” has a value in 0 of its rows"):
        plain.fit(X, y, related={"cheap": (X, y * np.nan)})
    with pytest.raises(GPStudioError, match="related"):
        plain.fit(X, y, related=[(X, y)])
    with pytest.raises(GPStudioError, match="“cheap” have 1 columns"):
        plain.fit(X, y, related={"cheap": (X.to_numpy()[:, :1], y)})
    with pytest.raises(GPStudioError, match="blank"):
        GaussianProcessRegressor(RBF()).fit(X, Y)
    with pytest.raises(GPStudioError, match="kernel object"):
        GaussianProcessRegressor(RBF()).fit(X, y, related={"cheap": (X, y)})
    with pytest.raises(GPStudioError, match="strength, yield_mpa"):
        model.predict(new, measured={"strenght": new["a"], "yield_mpa": new["a"]})
    with pytest.raises(GPStudioError, match="several targets"):
        plain.fit(X, y).predict(X, measured=Y)
