"""The default model as a weighted average, and `kernel_` as the covariance that a model uses."""

import copy
import pickle

import numpy as np
import pytest
from sklearn import gaussian_process

import gpstudio
from gpstudio import (
    GaussianProcessClassifier,
    GaussianProcessRegressor,
    GPStudioError,
    load_model,
    save_model,
)
from gpstudio.engine import tiles
from gpstudio.engine.pairs import Rows
from gpstudio.kernels import RBF, WhiteKernel
from gpstudio.kernels.export import kernel_object


def table(rows, seed):
    """A threshold, a skewed column and a diagonal wave: no one kernel suits them all."""
    rng = np.random.default_rng(seed)
    U = rng.random((rows, 4))
    f = 1.5 * (U[:, 0] > 0.6) + 2 * U[:, 1] + np.sin(4 * (U[:, 2] + U[:, 3]))
    U[:, 1] = np.exp(6 * U[:, 1])
    return U, 3 + f + 0.2 * rng.normal(size=rows)


(X, y), (NEW, TRUTH) = table(120, 0), table(800, 1)


@pytest.fixture(scope="module")
def model():
    return GaussianProcessRegressor().fit(X, y)


def test_the_average_beats_the_single_model_and_lists_its_members(model):
    single, summary = GaussianProcessRegressor(average=False).fit(X, y), model.summary_
    assert 1 - model.score(NEW, TRUTH) < 0.9 * (1 - single.score(NEW, TRUTH))
    lower, upper = model.predict_interval(NEW)
    assert 0.92 < np.mean((lower < TRUTH) & (upper > TRUTH)) < 0.985
    assert not single.summary_.members
    assert len(summary.members) > 1
    assert sum(each.weight for each in summary.members) == pytest.approx(1)
    assert (summary.members[0].structure, summary.members[0].kernel) == (
        summary.structure,
        str(model.kernel_),
    )
    assert {each.structure.family for each in summary.candidates} >= {"matern", "rbf", "rq", "dot"}
    assert all(
        each.scores["shortfall"] >= 0 and (each.scores["shortfall"] == 0) == each.chosen
        for each in summary.candidates
    )


def test_a_classifier_averages_too():
    average, single = (GaussianProcessClassifier(average=a).fit(X, y > 4.6) for a in (True, False))
    assert len(average.summary_.members) > 1
    assert not single.summary_.members
    assert average.score(NEW, TRUTH > 4.6) > single.score(NEW, TRUTH > 4.6) - 0.02


def test_everything_downstream_follows_the_average(model, tmp_path):
    rows = NEW[:6]
    mean, std = model.predict(rows, return_std=True)
    np.testing.assert_allclose(model.predict(rows), mean)
    np.testing.assert_allclose(model.predict(rows, return_cov=True)[1].diagonal(), std**2)
    np.testing.assert_allclose(model.sample_y(rows, 20_000).mean(axis=1), mean, atol=0.03)
    step = np.array([0, 0, 1e-5, 0])
    slope = (model.predict(rows + step) - model.predict(rows - step)) / 2e-5
    np.testing.assert_allclose(model.predict_gradient(rows)[:, 2], slope, rtol=1e-5, atol=1e-6)

    save_model(model, tmp_path / "model.pkl")
    updated = load_model(tmp_path / "model.pkl")
    assert updated.summary_ == model.summary_
    np.testing.assert_allclose(updated.predict(rows, True), (mean, std), rtol=1e-10)
    left_out = updated.update(rows[:1], TRUTH[:1]).leave_one_out()
    assert (left_out.mean[-1], left_out.std[-1]) == pytest.approx((mean[0], std[0]), rel=1e-6)


def test_each_members_kernel_object_is_its_covariance(model):
    fitted = model._models[0]
    for gp in (fitted.gp, *(each.gp for each in fitted.average.others)):
        used = tiles.symmetric(gp.kernel.term, Rows(gp.data.X, gp.kernel.theta), 1.0)
        np.testing.assert_allclose(kernel_object(gp.kernel)(gp.data.X), used, atol=1e-8)


def test_kernel_on_the_training_rows_is_the_covariance_with_its_warp():
    model = GaussianProcessRegressor().fit(
        X[:, 1:2], np.sin(np.log(X[:, 1])) + 0.02 * (y - y.mean())
    )
    assert model.summary_.structure.warped
    np.testing.assert_allclose(model.kernel_(model.X_train_), model.L_ @ model.L_.T, atol=1e-9)


def test_an_edit_of_a_kernel_object_takes_effect_as_in_scikit_learn():
    kernel = 2.0 * RBF([1, 100, 1, 1]) + WhiteKernel(0.3)
    kinds = GaussianProcessRegressor, gaussian_process.GaussianProcessRegressor
    ours, theirs = (kind(kernel, optimizer=None).fit(X, y) for kind in kinds)
    for edit in (
        lambda model: setattr(model.kernel_.k2, "noise_level", 1e-9),
        lambda model: model.kernel_.set_params(k1__k1__constant_value=1.9),
        lambda model: setattr(model, "kernel_", model.kernel_.k1),
    ):
        edit(ours), edit(theirs)
        for model in (ours, pickle.loads(pickle.dumps(ours))):
            np.testing.assert_allclose(
                model.predict(NEW, True), theirs.predict(NEW, True), atol=1e-8
            )
    with pytest.raises(GPStudioError, match="changed after the fit"):
        ours.update(NEW[:1], TRUTH[:1])


def test_an_edit_of_an_automatic_models_kernel_is_refused(model, tmp_path):
    edited = copy.deepcopy(model)
    edited.kernel_.theta += 1
    for use in (lambda: edited.predict(NEW), lambda: save_model(edited, tmp_path / "model.pkl")):
        with pytest.raises(GPStudioError, match="changed after the fit"):
            use()


def test_the_unfitted_default_predicts_from_scikit_learns_prior():
    ours, theirs = GaussianProcessRegressor(), gaussian_process.GaussianProcessRegressor()
    np.testing.assert_allclose(ours.sample_y(X[:5], 2), theirs.sample_y(X[:5], 2))
    assert type(ours.fit(X[:9], y[:9]).log_marginal_likelihood()) is np.float64
    assert gpstudio.__getattr__("kernels").RBF is RBF
