import dataclasses
import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.decomposition import PCA, KernelPCA
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted, validate_data

from gpstudio.errors import GPStudioError
from gpstudio.locales import Message
from gpstudio.preprocessing import Preprocessing, fit_preprocessor
from gpstudio.preprocessing.columns import MAX_CATEGORIES

REDUCTIONS = [None, "pca", "kpca"]


def fit(X, y=None, classification=False, **settings):
    return fit_preprocessor(X, y, Preprocessing(**settings), classification=classification)


def column(cells, dtype=None):
    return pd.DataFrame({"c": pd.Series(cells, dtype=dtype)})


def notes(preprocessor):
    return {note.key.removeprefix("preprocessing."): note.values for note in preprocessor.notes}


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def plant(random):
    return pd.DataFrame(
        {
            "heat": random.uniform(300, 900, 60),
            "metal": random.choice(["Cu", "Ni", "铁"], 60),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 99, 60), "D"),
            "site": 7,
            "stirred": random.random(60) < 0.5,
            "pressure": random.uniform(1e5, 9e5, 60),
        }
    )


def test_describes_columns_and_groups(plant):
    fitted = fit(plant)
    kinds = [c.kind for c in fitted.columns]
    assert kinds == ["number", "category", "date", "number", "category", "number"]
    heat, metal, day = fitted.columns[:3]
    assert (heat.low, heat.high) == (plant.heat.min(), plant.heat.max())
    assert set(metal.categories) == {"Cu", "Ni", "铁"}
    assert day.low == (plant.day.min() - pd.Timestamp("1970-01-01")).days
    assert fitted.group_names == ("heat", "metal", "day", "stirred", "pressure")
    assert fitted.groups.tolist() == [0, 1, 1, 1, 2, 3, 4]
    assert fitted.numeric.tolist() == [True, False, True, False, True]
    assert_allclose(fitted.units[[0, 1, 4]], [np.std(plant.heat), np.nan, np.std(plant.pressure)])
    assert len(fitted.output_names) == fitted.transform(plant).shape[1] == 7
    assert notes(fitted) == {"constant": {"columns": ("site",)}}


@pytest.mark.parametrize("rows", [40, 41])
@pytest.mark.parametrize("impute", ["median", "mean", "most_frequent"])
@pytest.mark.parametrize(
    ("scaling", "scaler"),
    [
        ("zscore", StandardScaler()),
        ("minmax", MinMaxScaler()),
        ("none", StandardScaler(with_mean=False, with_std=False)),
    ],
)
def test_numbers_match_scikit_learn(random, rows, impute, scaling, scaler):
    X, new = random.normal(5, 3, (2, rows, 3)).round(1)
    X[::7, 0] = np.nan
    new[::3] = np.nan
    expected = scaler.fit(X).transform(SimpleImputer(strategy=impute).fit(X).transform(new))
    fitted = fit(X, impute=impute, scaling=scaling)
    assert_allclose(fitted.transform(new), expected, atol=1e-12)
    assert notes(fitted) == {f"blanks.{impute}": {"column": "x0", "count": 6}}


@pytest.mark.parametrize(("shift", "scale"), [(1.7e12, 1), (0, 1e-8), (0, 1e8), (0, 1e-200)])
@pytest.mark.parametrize("scaling", ["zscore", "minmax"])
def test_units_and_origin_change_nothing(random, shift, scale, scaling):
    X = random.integers(0, 9, (50, 2)).astype(float)
    X[3, 0] = np.nan
    moved = X * scale + shift
    expected = fit(X, scaling=scaling, impute="mean").transform(X)
    actual = fit(moved, scaling=scaling, impute="mean").transform(moved)
    assert_allclose(actual, expected, atol=1e-14)


def test_only_equal_values_are_constant():
    fitted = fit([[0.1, 1.0], [0.1, np.nextafter(1, 2)], [0.1, 1.0]])
    assert fitted.group_names == ("x1",)


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_nothing_varies(reduction):
    X = pd.DataFrame({"a": [1, None, 1], "b": "x", "c": None, "d": pd.NaT})
    fitted = fit(X, [1, 2, 3], reduction=reduction, k_best=1, variance_threshold=0)
    assert fitted.transform(X).shape == (3, 0)
    assert len(fitted.groups) == len(fitted.units) == len(fitted.numeric) == 0
    assert_array_equal(fitted.pull_back(X, np.empty((3, 0))), np.zeros((3, 4)))
    assert notes(fitted) == {
        "constant": {"columns": ("a", "b")},
        "all_blank": {"columns": ("c", "d")},
    }


@pytest.mark.parametrize(
    "cells",
    [
        pd.Series([1, None, 4], dtype="Int64"),
        pd.Series([1, None, 4], dtype="Float32"),
        pd.Series([1, None, 4], dtype="Sparse[float]"),
        pd.Series([1, None, 4.0], dtype=object),
        pd.Series([1, pd.NA, 4], dtype=object),
        pd.Series([Decimal(1), " ", 4], dtype=object),
        pd.to_timedelta(pd.Series([1, None, 4]), unit="h"),
        pd.Series([dt.time(1), None, dt.timedelta(hours=4)]),
    ],
)
def test_every_kind_of_number(cells):
    X = column(cells)
    assert_array_equal(fit(X, scaling="none").transform(X), [[1], [2.5], [4]])


@pytest.mark.parametrize(
    "cells",
    [
        pd.to_datetime(["1970-01-02", None, "1970-01-05"]).as_unit("s"),
        pd.to_datetime(["1970-01-02", None, "1970-01-05"]).as_unit("ns"),
        pd.to_datetime(["1970-01-02", None, "1970-01-05"], utc=True).tz_convert("Asia/Shanghai"),
        pd.PeriodIndex(["1970-01-02", None, "1970-01-05"], freq="D"),
        [dt.date(1970, 1, 2), None, dt.datetime(1970, 1, 5)],
    ],
)
def test_every_kind_of_date(cells):
    fitted = fit(column(cells), scaling="none")
    assert fitted.columns[0].kind == "date"
    for X in column(cells), column(["1970-01-02", "", "1970-01-05"]), [[1], [np.nan], [4]]:
        assert_array_equal(fitted.transform(X), [[1], [2.5], [4]])
    assert fitted.transform(column([np.nan])) == 2.5


@pytest.mark.parametrize("count", [2, 3, 9])
@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_categories_are_evenly_apart(count, dtype):
    X = column([*"abcdefghi"[: count - 1], None], dtype)
    fitted = fit(X)
    known = fitted.transform(X)
    assert known.shape[1] == (1 if count == 2 else count)
    assert_allclose(pdist(known), np.sqrt(2))
    unseen = cdist(fitted.transform(column(["new"])), known)
    assert_allclose(unseen, np.sqrt(0.5 if count == 2 else 2))
    assert fitted.extrapolates(column(["a", "new", None, " "])).tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_renaming_categories_changes_nothing(plant, reduction):
    renamed = plant.replace({"metal": {"Cu": "z", "Ni": "y", "铁": "x"}})
    before, after = (fit(X, reduction=reduction).transform(X) for X in (plant, renamed))
    assert_array_equal(before, after)


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ([1, 2, 3], [1.0, "2", "3.0"]),
        (["1", "02", "3.5"], [1.0, 2, 3.5]),
        ([True, False, None], [1, "FALSE", np.nan]),
    ],
)
def test_a_category_is_found_however_it_is_stored(trained, given):
    fitted = fit(column(trained), categorical="c")
    assert_array_equal(fitted.transform(column(given, object)), fitted.transform(column(trained)))


def test_lookalike_categories_stay_apart():
    fitted = fit(column(["1.1", "1.10", "x"]))
    assert fitted.columns[0].categories == ("1.1", "1.10", "x")
    assert fitted.extrapolates(column(["1.10", "1.100", None])).tolist() == [0, 1, 1]


def test_text_among_numbers_is_noted():
    assert notes(fit(column([1.5, "<0.1", 2.5]))) == {"mixed": {"column": "c"}}


def test_frames_are_aligned_by_name(plant):
    fitted = fit(plant)
    shuffled = plant.iloc[:, ::-1].drop(columns="site").assign(extra="text")
    assert_array_equal(fitted.transform(shuffled), fitted.transform(plant))
    assert_array_equal(fitted.transform(plant.to_numpy()), fitted.transform(plant))
    with pytest.raises(GPStudioError, match=r"lacks: heat, pressure\."):
        fitted.transform(plant.drop(columns=["heat", "site", "pressure"]))


@pytest.mark.parametrize("labels", [[10, 20], [("a", 1), ("a", 2)], [0.5, None]])
def test_labels_need_not_be_text(labels):
    X = pd.DataFrame([[1, "a"], [2, "b"], [4, "c"]], columns=pd.Index(labels))
    assert_array_equal(fit(X).transform(X.iloc[:, ::-1]), fit(X.to_numpy()).transform(X))


def test_array_likes_go_by_position():
    rows = [[1.5, "a", 1], [np.nan, "b", 2], [4, "c", 1]]
    fitted = fit(rows, categorical=[2])
    assert [c.kind for c in fitted.columns] == ["number", "category", "category"]
    assert fitted.group_names == ("x0", "x1", "x2")
    assert_array_equal(fitted.transform(rows), fitted.transform(pd.DataFrame(rows)))


def test_masked_cells_are_blank():
    X = np.ma.masked_equal([[1], [-9], [4]], -9)
    assert_array_equal(fit(X, scaling="none").transform(X), [[1], [2.5], [4]])


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_output_is_a_fresh_c_array_whatever_the_batch(random, reduction):
    X = np.asfortranarray(random.normal(size=(200, 3)))
    X[0, 0] = np.nan
    X.flags.writeable = False
    fitted = fit(X, scaling="none", reduction=reduction)
    Z = fitted.transform(X)
    assert Z.flags.c_contiguous
    assert not np.shares_memory(X, Z)
    assert_allclose(fitted.transform(X[150:151]), Z[150:151], atol=1e-12)
    assert fitted.transform(pd.DataFrame(X[:0])).shape == (0, Z.shape[1])


def test_extrapolation(plant):
    fitted = fit(plant)
    assert not fitted.extrapolates(plant).any()
    new = plant.head(5).copy()
    new.loc[0, "heat"] = 901
    new.loc[1, "day"] = pd.Timestamp("2023-12-31")
    new.loc[2, "site"] = 8
    new.loc[3, "pressure"] = np.nan
    assert fitted.extrapolates(new).tolist() == [1, 1, 1, 0, 0]
    assert fitted.extrapolates(new.drop(columns="site")).tolist() == [1, 1, 0, 0, 0]


def test_variance_threshold_is_in_user_units(plant):
    fitted = fit(plant, variance_threshold=1e5)
    assert fitted.group_names == ("metal", "stirred", "pressure")
    assert notes(fitted)["low_variance"]["columns"] == ("heat", "day")
    with pytest.raises(GPStudioError, match="Lower the variance threshold"):
        fit(plant[["heat"]], variance_threshold=1e5)


@pytest.mark.parametrize("classification", [False, True])
@pytest.mark.parametrize("rows", [400, 6000])
def test_k_best_keeps_whole_informative_columns(random, classification, rows):
    X = pd.DataFrame(random.normal(size=(rows, 3)), columns=["idle", "curved", "spare"])
    X["batch"] = (np.arange(rows) % 300).astype(str)
    X["metal"] = random.choice(["Cu", "Ni", "Fe"], rows)
    y = X.curved**2 + 2 * (X.metal == "Ni")
    target = np.where(y > 1.5, "high", "low") if classification else y + 1.7e12
    fitted = fit(X, target, classification, k_best=2)
    assert fitted.group_names == ("curved", "metal")
    assert notes(fitted)["k_best"]["columns"] == ("idle", "spare", "batch")
    assert ("information_sampled" in notes(fitted)) == (rows > 5000)


def test_k_best_with_several_targets_or_few_rows(random):
    X = random.normal(size=(200, 4))
    assert fit(X, X[:, [1, 3]], k_best=2).used == (1, 3)
    assert len(fit([[1, "a"], [2, "b"]], [0.5, 2], k_best=1).used) == 1


@pytest.mark.parametrize("rows", [20, 200])
@pytest.mark.parametrize(
    ("reduction", "reference"),
    [("pca", PCA(3, svd_solver="full")), ("kpca", KernelPCA(3, kernel="rbf", random_state=0))],
)
def test_components_match_scikit_learn(random, rows, reduction, reference):
    X, new = random.normal(size=(2, rows, 4)) @ random.normal(size=(4, 4))
    scaler = StandardScaler().fit(X)
    expected = reference.fit(scaler.transform(X)).transform(scaler.transform(new))
    fitted = fit(X, reduction=reduction, n_components=3)
    assert_allclose(fitted.transform(new), expected, atol=1e-9)
    assert fitted.by_component
    assert fitted.groups.tolist() == [0, 1, 2]
    assert fitted.numeric.all()
    assert np.isnan(fitted.units).all()


def test_component_counts(random):
    X = random.normal(size=(100, 2)) @ random.normal(size=(2, 5))
    fitted = fit(X, reduction="pca", n_components=4)
    assert fitted.output_names == ("PC1", "PC2")
    assert notes(fitted)["fewer_components"] == {"wanted": 4, "count": 2}
    assert fit(X, reduction="pca", n_components=0.4).output_names == ("PC1",)


def test_kernel_pca_samples_a_large_table():
    X = np.zeros((50_000, 1))
    X[17] = 1
    fitted = fit(X, reduction="kpca")
    assert notes(fitted)["kernel_pca_sampled"] == {"used": 1000, "rows": 50_000}
    assert pdist(fitted.transform(X[16:18])) > 1


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_pull_back_matches_central_differences(plant, random, reduction):
    fitted = fit(plant, reduction=reduction)
    gradient = random.normal(size=fitted.transform(plant).shape)
    slopes = fitted.pull_back(plant, gradient)
    steps = [("heat", 0.01, 0.01), ("day", pd.Timedelta(seconds=135), 1 / 640), ("pressure", 9, 9)]
    for name, step, size in steps:
        up, down = (
            fitted.transform(plant.assign(**{name: plant[name] + s})) for s in (step, -step)
        )
        expected = ((up - down) * gradient).sum(axis=1) / (2 * size)
        assert_allclose(slopes[:, plant.columns.get_loc(name)], expected, rtol=1e-4)
    assert np.isnan(slopes[:, [1, 4]]).all()
    assert not slopes[:, 3].any()


def assert_plain(value):
    if isinstance(value, Message):
        assert value.render("zh") != value.render("en")
        assert_plain(tuple(value.values.values()))
    elif dataclasses.is_dataclass(value):
        assert_plain(tuple(vars(value).values()))
    elif isinstance(value, tuple):
        for item in value:
            assert_plain(item)
    elif isinstance(value, np.ndarray):
        assert value.dtype in (np.float64, np.intp, bool)
    else:
        assert type(value) in (str, int, float, bool, type(None))


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_fitted_state_is_plain_data(plant, reduction):
    X = plant.mask(np.eye(*plant.shape, dtype=bool))
    settings = Preprocessing(k_best=np.int64(3), reduction=reduction, categorical=["site"])
    assert_plain((settings, fit_preprocessor(X, plant.heat, settings, classification=False)))


@pytest.mark.parametrize(
    "settings",
    [
        {"impute": "zero"},
        {"scaling": None},
        {"reduction": "ica"},
        {"variance_threshold": -1},
        {"variance_threshold": np.nan},
        {"k_best": 0},
        {"k_best": 2.5},
        {"k_best": True},
        {"n_components": 2},
        {"n_components": "2", "reduction": "pca"},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(GPStudioError, match=next(iter(settings))):
        Preprocessing(**settings)


@pytest.mark.parametrize(
    ("X", "error", "words"),
    [
        (column([1, np.inf]), GPStudioError, "infinity.*: c"),
        (column([1j, 2]), GPStudioError, "complex"),
        (column([[1], [2]]), GPStudioError, "holds a list"),
        (column([]), GPStudioError, "no rows"),
        (column(np.arange(MAX_CATEGORIES + 1).astype(str)), GPStudioError, "limit is 500"),
        (pd.DataFrame(index=[0, 1]), GPStudioError, "no columns"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), GPStudioError, "repeated: 1"),
        (np.ones(3), ValueError, "Reshape your data"),
        (sparse.eye_array(3), TypeError, "dense data is required"),
    ],
)
def test_bad_training_input(X, error, words):
    with pytest.raises(error, match=words):
        fit(X)


@pytest.mark.parametrize(
    ("name", "cell", "words"),
    [
        ("heat", "hot", "“heat” held numbers.*“hot”"),
        ("heat", pd.Timestamp("2024-01-01"), "held numbers"),
        ("heat", 1j, "complex"),
        ("pressure", -np.inf, "infinity.*: pressure"),
        ("day", "01/02/2024", "“day” held dates"),
        ("day", 2024, "held dates"),
    ],
)
def test_bad_cells_in_new_rows(plant, name, cell, words):
    with pytest.raises(GPStudioError, match=words):
        fit(plant).transform(plant.assign(**{name: cell}))


def test_unknown_categorical_column(plant):
    with pytest.raises(GPStudioError, match="not among the inputs: metl"):
        fit(plant, categorical=["metl"])


class LeastSquares(RegressorMixin, BaseEstimator):
    """Leaves every check on X to the preprocessor."""

    def fit(self, X, y):
        self.preprocessor_ = fit(X)
        self.n_features_in_ = len(self.preprocessor_.columns)
        y = validate_data(self, y=y, y_numeric=True)
        self.weights_ = np.linalg.lstsq(self.preprocessor_.transform(X), y - y.mean())[0]
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        check_is_fitted(self)
        return self.preprocessor_.transform(X) @ self.weights_ + self.mean_

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def test_input_checks_satisfy_scikit_learn():
    results = check_estimator(LeastSquares(), on_skip=None, on_fail=None)
    assert not [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"]
