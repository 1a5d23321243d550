"""A slip in one input cell does not set its column's scale."""

import numpy as np
import pandas as pd
import pytest

from gpstudio import GaussianProcessRegressor
from gpstudio.preprocessing import MistypedCell, fit_preprocessor, mistyped_cells


def table(seed=0, rows=150):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(1, 3, (rows, 3)), columns=["a", "b", "c"])
    return X, np.sin(2 * X["a"]) + X["b"] + random.normal(0, 0.05, rows)


@pytest.mark.parametrize("wrong", [2345.0, -2345.0, 1e200])
def test_a_slip_is_a_blank_and_is_named(wrong):
    X, y = table()
    X.loc[7, "a"] = np.nan
    blank = fit_preprocessor(X, y, None, classification=False)
    expected = blank.transform(X)
    X.loc[7, "a"] = wrong
    fitted = fit_preprocessor(X, y, None, classification=False)
    np.testing.assert_array_equal(fitted.transform(X), expected)
    assert np.argwhere(fitted.transform_with_blanks(X)[1]).tolist() == [[7, 0]]
    assert fitted.columns[0].high == blank.columns[0].high
    assert mistyped_cells(X, y) == [MistypedCell(7, "a", wrong)]
    (note,) = fitted.notes
    assert all(
        f"{wrong:g}" in note.render(lang) and "“a”" in note.render(lang) for lang in ("en", "zh")
    )


def test_another_far_value_is_an_extrapolation_and_no_blank():
    X, y = table()
    X.loc[7, "a"] = 2345.0
    fitted, new = fit_preprocessor(X, y, None, classification=False), X[:1].assign(a=50.0)
    assert fitted.extrapolates(new).all()
    assert fitted.transform_with_blanks(new)[1] is None


def test_several_slips_on_both_sides_and_in_a_date():
    X, _ = table()
    X["day"] = pd.date_range("2024-01-01", periods=len(X))
    X.loc[[3, 5, 9], "b"] = [1500.0, -2000.0, 290.0]
    X.loc[4, "day"] = pd.Timestamp("2204-01-05")
    found = [(cell.row, cell.value) for cell in mistyped_cells(X)]
    assert found == [(3, 1500.0), (5, -2000.0), (9, 290.0), (4, "2204-01-05")]


HONEST = {
    "skewed": lambda r, n: r.lognormal(0, 2, n),
    "power law": lambda r, n: r.pareto(1.5, n),
    "sparse": lambda r, n: np.r_[np.zeros(n - 3), 0.01, 0.1, 500],
    "decades": lambda r, n: np.r_[np.resize(10.0 ** np.arange(-3, 2), n - 1), 1000],
    "control": lambda r, n: np.r_[0, r.uniform(99, 101, n - 1)],
    "level": lambda r, n: np.r_[r.random(n - 2), 100, 100],
}


@pytest.mark.parametrize("kind", HONEST)
@pytest.mark.parametrize("rows", [15, 150, 1500])
def test_honest_far_values_stay(kind, rows):
    columns = [HONEST[kind](np.random.default_rng(seed), rows) for seed in range(10)]
    assert mistyped_cells(np.transpose(columns)) == []


def test_a_far_value_that_the_target_follows_is_real():
    X, _ = table()
    X.loc[7, "a"] = 200.0
    assert mistyped_cells(X, 3 * X["a"]) == []
    assert fit_preprocessor(X, 3 * X["a"], None, classification=False).columns[0].high == 200


def test_the_model_is_as_good_as_without_the_slip():
    X, y = table()
    X.loc[7, "a"] *= 1000
    assert GaussianProcessRegressor().fit(X, y).score(*table(1)) > 0.98
