"""Which rows belong together."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from gpstudio.preprocessing import fit_preprocessor
from gpstudio.preprocessing.groups import distinct_rows, grid_levels, row_groups


def encoded(X):
    return fit_preprocessor(X, None, None, classification=False).transform(X)


def groups_of(X):
    return row_groups(encoded(X), X)


def repeated(random, samples, repeats, columns):
    sample = random.permutation(np.repeat(np.arange(samples), repeats))
    X = random.random((samples, columns))[sample]
    return X * random.normal(1, 0.002, X.shape), pd.factorize(sample)[0]


def test_copies_are_one_group():
    Z = np.array([[1.0, 0.0], [2.0, 1.0], [1.0, -0.0], [3.0, 1.0], [2.0, 1.0]])
    first, place = distinct_rows(Z)
    assert (first.tolist(), place.tolist()) == ([0, 1, 3], [0, 1, 0, 2, 1])
    groups = row_groups(Z)
    assert (groups.labels.tolist(), groups.count, groups.only_copies) == (place.tolist(), 3, True)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (5, 0), (4, 1)])
def test_tiny_tables_have_groups(shape):
    groups = row_groups(np.random.default_rng(0).random(shape))
    assert groups.count == (shape[0] if shape[1] else 1)


@pytest.mark.parametrize("design", [(60, 3, 5), (60, 2, 4), (12, 3, 6), (20, 10, 50), (2000, 3, 8)])
def test_near_copies_are_the_samples_in_any_units(design):
    X, sample = repeated(np.random.default_rng(1), *design)
    for units in (1.0, 10.0 ** np.linspace(-6, 6, X.shape[1])):
        groups = row_groups(X * units + 50 * units)
        np.testing.assert_array_equal(groups.labels, sample)
        assert groups.near_copies == len(X)


def test_near_copies_are_found_among_single_rows_and_copies():
    random = np.random.default_rng(2)
    X = random.random((150, 5))
    X = np.vstack([X, X[:20] + random.normal(0, 0.001, (20, 5)), X[15:25]])
    groups = row_groups(X)
    np.testing.assert_array_equal(groups.labels, np.r_[:150, :20, 15:25])
    assert groups.near_copies == 45


def test_a_factorial_with_one_measured_input_has_near_copies():
    runs = itertools.product([20.0, 40.0, 60.0], [1, 2, 5], "abcd", range(3))
    X = pd.DataFrame(runs, columns=["T", "dose", "kind", "repeat"]).drop(columns="repeat")
    X["T"] += np.random.default_rng(3).normal(0, 0.1, len(X))
    np.testing.assert_array_equal(groups_of(X).labels, np.arange(len(X)) // 3)


ORDINARY = {
    "line": lambda r, n: r.random((n, 1)),
    "plane": lambda r, n: r.random((n, 2)),
    "skewed": lambda r, n: r.lognormal(0, 2, (n, 2)),
    "clusters": lambda r, n: make_blobs(n, 4, centers=4, cluster_std=0.1, random_state=n)[0],
    "walk": lambda r, n: r.normal(size=(n, 3)).cumsum(axis=0),
    "seasons": lambda r, n: np.c_[np.arange(n), np.sin(np.arange(n) * np.pi / 6)],
    "doses": lambda r, n: np.c_[r.random((n, 3)).repeat(5, 0), np.tile(10.0 ** np.r_[:5], n)],
    "counts": lambda r, n: r.poisson(20, (n, 2)).astype(float),
    "categories": lambda r, n: np.c_[np.eye(n // 3)[r.integers(n // 3, size=n)], r.random(n)],
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_tables_have_no_near_copies(kind):
    for n, seed in itertools.product((30, 150, 600), range(3)):
        assert row_groups(ORDINARY[kind](np.random.default_rng(seed), n)).only_copies


def visits(name, labels):
    random = np.random.default_rng(4)
    return pd.DataFrame({name: labels, "a": random.random(len(labels))})


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("who", np.repeat([f"P{i}" for i in range(60)], 3)),
        ("PatientID", np.repeat(np.arange(12), 30)),
        ("样品编号", np.repeat([f"S-{i}" for i in range(25)], [1, 2, 3, 4, 9] * 5)),
        ("core_id", np.repeat(np.arange(25.0), [1, 2, 3, 4, 9] * 5)),
    ],
)
def test_rows_that_share_a_code_are_one_group(name, labels):
    X = visits(name, labels)
    for groups in (groups_of(X), row_groups(X[["a"]].to_numpy(), X)):
        np.testing.assert_array_equal(groups.labels, pd.factorize(labels)[0])
        assert groups.codes == (name,)


def test_uneven_codes_are_known_by_a_number_of_their_own_and_blanks_stay_single():
    random = np.random.default_rng(5)
    who = random.integers(50, size=200)
    X = visits("who", [f"P{i}" for i in who]).assign(age=random.uniform(20, 80, 50)[who])
    X.loc[:9, "who"] = None
    expected = pd.factorize(np.r_[100:110, who[10:]])[0]
    np.testing.assert_array_equal(groups_of(X).labels, expected)


def test_categories_are_no_codes():
    drawn = [f"c{i}" for i in np.random.default_rng(6).integers(40, size=200)]
    trial = pd.DataFrame(itertools.product(map(str, range(30)), range(4)), columns=["kind", "N"])
    few = visits("catalyst ID", np.repeat(list("abcdefghijkl"), 20))
    weighed = visits("sample", np.repeat(np.arange(12) / 8, 3))
    materials = visits("Sample", np.repeat(list("abcdefghij"), 20))
    for X in (visits("maker", drawn), trial, few, weighed, materials):
        assert groups_of(X).only_copies


def test_a_code_never_chains_the_table_together():
    X = pd.DataFrame(itertools.product(range(20), range(10)), columns=["patient", "week"])
    groups = row_groups(X[["week"]].to_numpy(float), X)
    assert (groups.count, groups.codes) == (10, ())


def test_a_grid_has_levels():
    runs = itertools.product([3.0, 1.0, 10.0, 2.0], [0.1, 0.2, 0.3], "abc", [0, 1])
    X = pd.DataFrame(runs, columns=["u", "v", "kind", "on"]).sample(frac=0.85, random_state=0)
    X.loc[X.index[::2], "v"] = X["v"][::2] * 3 / 3 + 1e-16
    levels = grid_levels(encoded(X.assign(square=X["u"] ** 2)))
    assert list(levels) == [0, 1]
    np.testing.assert_array_equal(levels[0], X["u"].rank(method="dense") - 1)
    np.testing.assert_array_equal(levels[1], (X["v"] * 10).round() - 1)


def test_other_tables_have_no_levels():
    random = np.random.default_rng(7)
    line = np.repeat(np.arange(10.0), 3)[:, None]
    mixed = np.c_[random.integers(2, size=200), random.random(200)]
    scattered = random.integers(6, size=(200, 4)).astype(float)
    for Z in (random.random((100, 2)), line, np.c_[line, line**2], mixed, scattered):
        assert grid_levels(Z) == {}
