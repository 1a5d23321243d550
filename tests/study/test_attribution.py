from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from gpstudio.study import attribution, effects
from gpstudio.study.prediction_sampler import PredictionSampler


def sampler_of(planned, frame, function):
    """A sampler of a known function in place of a model."""
    task = planned(frame.assign(y=function(frame))).prepared.task
    return PredictionSampler(SimpleNamespace(predict=function), task, (), 50_000)


def uniform(rows, columns):
    values = np.random.default_rng(0).uniform(-1, 1, (rows, len(columns)))
    return pd.DataFrame(values, columns=list(columns))


def brute_force_shapley(function, row, background):
    values = dict.fromkeys(row.index, 0.0)
    orders = list(permutations(row.index))
    for order in orders:
        mixed = background.copy()
        for name in order:
            before = function(mixed).mean()
            mixed[name] = row[name]
            values[name] += (function(mixed).mean() - before) / len(orders)
    return values


def test_shap_values_of_a_fitted_model_match_brute_force(planned, clean_table, small_study):
    frame = clean_table(40).assign(c=["p", "q"] * 20)
    frame["y"] += (frame["c"] == "p") * frame["a"] * frame["b"] * 3
    model = small_study(frame).model
    sampler = PredictionSampler(model, planned(frame).prepared.task, (), 50_000)
    found = attribution.shap(sampler, np.arange(2), np.arange(10, 16))
    X = frame.drop(columns="y")
    for row, values in zip(found.rows, found.values[..., 0], strict=True):
        expected = brute_force_shapley(model.predict, X.loc[row], X[10:16])
        assert dict(zip(found.columns, values, strict=True)) == pytest.approx(expected, abs=1e-9)
    assert found.predictions[:, 0] == pytest.approx(model.predict(X[:2]), abs=1e-9)


def test_sampled_shap_values_sum_to_the_prediction_and_share_interactions(planned):
    def function(X):
        return (X["a"] * X["b"] + np.exp(X["c"]) + X["d"] * X["e"] * X["f"]).to_numpy()

    X = uniform(60, "abcdefg")
    background = np.tile(np.arange(20, 52), 40)  # the same rows, with more orders each
    found = attribution.shap(sampler_of(planned, X, function), np.arange(5), background)
    assert not found.exact
    assert found.predictions[:, 0] == pytest.approx(function(X[:5]), abs=1e-12)
    values = pd.DataFrame(found.values[..., 0], columns=found.columns)
    pair = brute_force_shapley(lambda X: X["a"] * X["b"], X.loc[0, ["a", "b"]], X[20:52])
    triple = brute_force_shapley(
        lambda X: X["d"] * X["e"] * X["f"], X.loc[0, list("def")], X[20:52]
    )
    assert values.loc[0, ["a", "b"]].to_dict() == pytest.approx(pair, abs=1e-12)
    assert values.loc[0, list("def")].to_dict() == pytest.approx(triple, abs=0.025)
    assert (values["g"] == 0).all()


def test_sobol_indices_of_a_model_of_the_ishigami_function(planned, small_study):
    design = np.random.default_rng(0).random((320, 3))
    X = pd.DataFrame(np.pi * (2 * design - 1), columns=["a", "b", "c"])
    frame = X.assign(y=np.sin(X["a"]) * (1 + 0.1 * X["c"] ** 4) + 7 * np.sin(X["b"]) ** 2)
    study = small_study(frame, test_size=0.05, cv_max_rows=20, curve_max_rows=20)
    sampler = PredictionSampler(study.model, planned(frame).prepared.task, (), 50_000)
    found = attribution.sobol(sampler, study.split.train, ("c", "b", "a"))
    assert found.columns == ("a", "b", "c")
    assert found.first == pytest.approx([0.3139, 0.4424, 0.0], abs=0.03)
    assert found.total == pytest.approx([0.5576, 0.4424, 0.2437], abs=0.03)


def test_permutation_importance_of_a_linear_function(planned):
    X = uniform(400, "abc")
    sampler = sampler_of(planned, X, lambda X: (X["a"] + 3 * X["b"]).to_numpy())
    found = attribution.permutation(sampler, np.arange(400))
    assert found.columns == ("b", "a", "c")
    # Shuffling adds an error of slope × (x − x′), whose sd is slope × sd(x) × √2.
    assert found.mean == pytest.approx(
        np.array([3, 1, 0]) * X[["b", "a", "c"]].std() * 2**0.5, rel=0.03
    )


def test_the_surface_is_laid_out_for_contourf(planned):
    X = uniform(50, "abc")
    sampler = sampler_of(planned, X, lambda X: (X["a"] + 10 * X["b"] + X["c"]).to_numpy())
    found = effects.surface(sampler, X, ("a", "b"), np.arange(8))
    assert found.mean == pytest.approx(found.x + 10 * found.y[:, None] + X["c"][:8].mean())


def test_sobol_indices_follow_an_input_that_is_not_uniform(planned):
    X = uniform(1000, "ab").assign(b=lambda X: X["b"] ** 5, kind=["p", "q", "q", "q"] * 250)
    sampler = sampler_of(
        planned, X, lambda X: (X["a"] + 2 * X["b"] + (X["kind"] == "p")).to_numpy()
    )
    found = attribution.sobol(sampler, np.arange(1000), ("a", "b", "kind"))
    variances = pd.Series({"a": 1 / 3, "b": 4 * X["b"].var(), "kind": 3 / 16})
    expected = (variances / variances.sum()).to_dict()
    assert dict(zip(found.columns, found.first, strict=True)) == pytest.approx(expected, abs=0.01)
