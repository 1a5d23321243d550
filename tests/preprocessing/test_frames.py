"""Data frames of other libraries are read as those of pandas are."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from gpstudio import GaussianProcessClassifier, GaussianProcessRegressor
from gpstudio.errors import GPStudioError
from gpstudio.preprocessing import fit_preprocessor

EAST = dt.timezone(dt.timedelta(hours=8))
CELLS = {
    "float": [0.5, None, 2.5, 4.0],
    "integer": [1, 2, None, 7],
    "decimal": [Decimal("1.5"), None, Decimal("2.5"), Decimal("0.5")],
    "text": ["a", None, "b", "c"],
    "flag": [True, False, None, True],
    "day": [dt.date(2024, 1, 1), None, dt.date(2024, 3, 1), dt.date(2024, 2, 1)],
    "moment": [None, *(dt.datetime(2024, 1, day, 3, tzinfo=EAST) for day in (1, 5, 6))],
    "time": [dt.time(8), dt.time(9, 30), None, dt.time(20)],
    "duration": [dt.timedelta(hours=1), dt.timedelta(days=2), None, dt.timedelta(0)],
    "empty": [None] * 4,
}


@pytest.fixture(params=["polars.DataFrame", "polars.LazyFrame", "pyarrow.table"])
def frame(request):
    library, maker = request.param.split(".")
    return getattr(pytest.importorskip(library), maker)


def test_every_kind_of_column_reads_as_in_pandas(frame):
    expected = fit_preprocessor(pd.DataFrame(CELLS), None, None, classification=False)
    fitted = fit_preprocessor(frame(CELLS), None, None, classification=False)
    assert repr(fitted.columns) == repr(expected.columns)
    reordered = frame(dict(reversed(CELLS.items())))
    np.testing.assert_allclose(fitted.transform(reordered), expected.transform(pd.DataFrame(CELLS)))


@pytest.mark.parametrize("estimator", [GaussianProcessRegressor, GaussianProcessClassifier])
def test_a_model_finds_its_columns_by_name(frame, estimator):
    a, b = np.random.default_rng(0).random((2, 40))
    model = estimator().fit(frame({"a": a, "b": b}), np.round(2 * a))
    assert model.feature_names_in_.tolist() == ["a", "b"]
    np.testing.assert_array_equal(
        model.predict(frame({"extra": a, "b": b, "a": a})), model.predict(np.c_[a, b])
    )
    with pytest.raises(GPStudioError, match="lacks: b"):
        model.predict(frame({"a": a, "c": b}))


def test_coded_categories_keep_their_labels_and_blanks():
    polars = pytest.importorskip("polars")
    X = polars.DataFrame({"kind": ["b", None, "a"]}, schema={"kind": polars.Enum(["a", "b"])})
    assert fit_preprocessor(X, None, None, classification=False).columns[0].levels == ("b", "a", "")


def test_repeated_names_are_refused():
    X = pytest.importorskip("pyarrow").table([[1, 2], [3, 4]], names=["a", "a"])
    with pytest.raises(GPStudioError, match="repeated: a"):
        fit_preprocessor(X, None, None, classification=False)
