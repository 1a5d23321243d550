"""New combinations of values that are each in range."""

import numpy as np
import pandas as pd
import pytest

from gpstudio.preprocessing import Preprocessing, fit_preprocessor


def fitted_on(X, settings=None):
    return fit_preprocessor(X, None, settings, classification=False)


def linked(seed, rows, columns=5):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.random((rows, columns))).add_prefix("c")
    return X.assign(c1=X["c0"] + random.normal(0, 0.03, rows))


@pytest.mark.parametrize(
    "settings", [None, Preprocessing(scaling="none"), Preprocessing(reduction="pca")]
)
def test_a_broken_correlation_is_flagged_and_named_in_any_units(settings):
    units = [1e-4, 1e3, 1, 50, 1e6]
    rows = pd.DataFrame(
        [[0.9, 0.1, 0.5, 0.5, 0.5], [0.9, 0.9, 0.5, 0.5, 0.5], [0.9, 0.1, 2, 0.5, 0.5]]
    )
    rows = rows.add_prefix("c")
    found = fitted_on(linked(0, 100) * units, settings).extrapolation(rows * units)
    assert found.flags.tolist() == [True, False, True]
    assert found.new_combination.tolist() == [True, False, False]
    assert found.inputs == [("c0", "c1"), (), ("c2",)]
    np.testing.assert_allclose(
        found.distance, fitted_on(linked(0, 100)).extrapolation(rows).distance
    )


def test_the_distance_is_mahalanobis_to_the_nearest_row():
    X, new = linked(1, 60).to_numpy(), linked(2, 20).to_numpy()
    covariance = np.cov(X.T, bias=True) + 0.005 * np.diag(X.var(axis=0))
    gaps = new[:, None] - X
    expected = np.sqrt(
        np.einsum("ijk,kl,ijl->ij", gaps, np.linalg.inv(covariance), gaps).min(axis=1)
    )
    fitted = fitted_on(X)
    np.testing.assert_allclose(
        fitted.extrapolation(new).distance * fitted.domain.boundary.threshold, expected
    )


def test_a_broken_sum_names_its_parts():
    random = np.random.default_rng(3)
    parts = random.dirichlet([1, 1, 1], 300) * random.uniform(400, 500, (300, 1))
    X = pd.DataFrame(parts, columns=["cement", "slag", "ash"]).assign(age=random.random(300))
    found = fitted_on(X).extrapolation(X[:1].assign(cement=280, slag=280, ash=280, age=0.5))
    assert found.inputs == [("cement", "slag", "ash")]


def test_a_hole_in_the_data_is_flagged():
    angle = np.random.default_rng(4).uniform(0, 2 * np.pi, 200)
    fitted = fitted_on(np.c_[np.cos(angle), np.sin(angle)])
    assert fitted.extrapolation([[0.0, 0.0], [0.6, 0.8]]).inputs == [("x0", "x1"), ()]


def test_a_number_that_its_category_never_had_is_flagged():
    random = np.random.default_rng(5)
    large = random.random(200) < 0.5
    X = pd.DataFrame({"kind": np.where(large, "ox", "cat"), "mass": 9 * large + random.random(200)})
    new = pd.DataFrame({"kind": ["cat", "cat"], "mass": [9.5, 0.5]})
    assert fitted_on(X).extrapolation(new).inputs == [("kind", "mass"), ()]


@pytest.mark.parametrize("shape", [(5, 2), (12, 2), (30, 8), (40, 40), (50, 600), (3000, 4)])
def test_few_ordinary_rows_are_flagged(shape):
    shares = [
        (
            fitted_on(linked(seed, *shape)).extrapolation(linked(99, 200, shape[1])).distance > 1
        ).mean()
        for seed in range(4)
    ]
    assert np.mean(shares) < 0.05


def test_near_copies_do_not_shrink_the_domain():
    X = linked(6, 60, 8)
    X = pd.concat([X, X * 1.001, X * 0.999])
    assert fitted_on(X).extrapolation(linked(7, 300, 8)).new_combination.mean() < 0.05


def test_blanks_neither_hide_nor_make_a_new_combination():
    X = linked(8, 200)
    fitted = fitted_on(X.mask(np.random.default_rng(8).random(X.shape) < 0.15))
    rows = [[0.9, 0.1, np.nan, 0.5, 0.5], [0.9, np.nan, 0.5, 0.5, 0.5], [np.nan] * 5]
    assert fitted.extrapolation(np.array(rows)).inputs == [("c0", "c1"), (), ()]


def test_a_row_has_the_same_distance_alone():
    fitted, new = fitted_on(linked(9, 80)), linked(10, 6)
    new.iloc[0, :3] = new.iloc[1, 1] = np.nan
    alone = [fitted.extrapolation(new[i : i + 1]).distance[0] for i in range(6)]
    np.testing.assert_allclose(alone, fitted.extrapolation(new).distance, rtol=1e-9)


def test_a_long_table_is_judged_block_by_block(monkeypatch):
    fitted, new = fitted_on(linked(11, 80)), linked(12, 50)
    new.loc[[3, 47], "c1"] = 1 - new["c0"].round()
    whole = fitted.extrapolation(new)
    monkeypatch.setattr("gpstudio.preprocessing.preprocessor._BLOCK_CELLS", 35)
    np.testing.assert_allclose(fitted.extrapolation(new).distance, whole.distance)
    assert fitted.extrapolation(new).inputs == whole.inputs
    assert whole.flags[[3, 47]].all()


def test_one_input_has_only_its_range():
    found = fitted_on(np.r_[:10, 90:100][:, None]).extrapolation([[50], [101]])
    assert found.flags.tolist() == [False, True]
    assert np.isnan(found.distance).all()
