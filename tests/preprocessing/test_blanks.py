"""Which outputs are guesses, and blanks that carry information."""

import numpy as np
import pandas as pd
import pytest

from gpstudio import GaussianProcessRegressor
from gpstudio.preprocessing import Preprocessing, fit_preprocessor


def patients(seed, rows=200):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"ward": random.choice(list("xyz"), rows)})
    X[["age", "test"]] = random.normal(size=(rows, 2))
    skipped = random.random(rows) < 0.3
    X.loc[skipped, "test"] = np.nan
    return X, skipped, random.normal(0, 0.1, rows)


def test_only_blank_numbers_are_guesses():
    X, skipped, noise = patients(0)
    X.loc[:4, "ward"] = None
    fitted = fit_preprocessor(X, noise, None, classification=False)
    mask = pd.DataFrame(fitted.transform_with_blanks(X)[1], columns=fitted.output_names)
    np.testing.assert_array_equal(mask.pop("test"), skipped)
    assert not mask.any(axis=None)


@pytest.mark.parametrize("reduction", ["pca", "kpca"])
def test_a_component_is_a_guess_if_it_leans_on_the_blank(reduction):
    a, b = np.random.default_rng(1).normal(size=(2, 300))
    X = np.c_[a, a, a, b]
    settings = Preprocessing(reduction=reduction, n_components=2)
    fitted = fit_preprocessor(X, None, settings, classification=False)
    mask = fitted.transform_with_blanks(
        np.array([[0, 0, 0, 0], [np.nan, np.nan, 0, 0], [0, 0, 0, np.nan]])
    )[1]
    assert mask[:, 0].tolist() == [False, True, False]
    assert reduction == "kpca" or mask[:, 1].tolist() == [False, False, True]


@pytest.mark.parametrize("classification", [False, True])
def test_a_telling_blank_gets_an_output_of_its_own(classification):
    X, skipped, noise = patients(2)
    X["panel"] = X["test"] ** 2  # blank in the same rows
    # For numbers, age hides the effect from a plain comparison of means.
    y = (
        np.where(skipped ^ (noise > 0.1), "well", "ill")
        if classification
        else 9 * X["age"] + skipped
    )
    fitted = fit_preprocessor(X, y, None, classification=classification)
    assert fitted.group_names == ("ward", "age", "test", "panel", "ISBLANK(test)")
    assert fitted.groups.tolist() == [0, 0, 0, 1, 2, 3, 4]
    assert fitted.numeric.tolist() == [False, True, True, True, False]
    np.testing.assert_array_equal(fitted.transform(X)[:, -1], np.sqrt(2) * skipped)
    assert not fitted.transform(X[~skipped])[:, -1].any()
    assert not fitted.transform_with_blanks(X)[1][:, -1].any()
    assert "ISBLANK(test)" in fitted.notes[-1].render("zh")


def test_blanks_at_random_get_none():
    marked = 0
    for seed in range(50):
        X, _, noise = patients(seed, rows=60)
        fitted = fit_preprocessor(X, X["age"] + noise, None, classification=False)
        marked += len(fitted.group_names) > 3
    assert marked <= 2


def test_the_model_learns_from_a_telling_blank():
    def measured(seed):
        X, skipped, noise = patients(seed)
        return X, X["age"] + X["test"].fillna(0) + 3 * skipped + noise

    assert GaussianProcessRegressor().fit(*measured(3)).score(*measured(4)) > 0.95


@pytest.mark.parametrize("unit", [1e-200, 1e80])
def test_a_telling_blank_is_found_in_any_units(unit):
    X, skipped, noise = patients(5)
    X["age"] *= unit
    y, settings = (skipped + noise) * unit, Preprocessing(scaling="none")
    assert fit_preprocessor(X, y, settings, classification=False).group_names[-1] == "ISBLANK(test)"
