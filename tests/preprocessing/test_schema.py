"""The inputs of a saved model."""

import json

import numpy as np
import pandas as pd
import pytest

from gpstudio.locales import Message
from gpstudio.preprocessing import Preprocessing, fit_preprocessor, schema


def table(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(80, 3)), columns=["a", "b", "c"])
    X.loc[:19, "b"] = np.nan
    X.loc[30, "c"] = 5000.0
    days = pd.to_timedelta(random.integers(0, 300, 80), unit="D")
    extra = {"day": pd.Timestamp("2024-01-01") + days, "same": 1.0, "empty": np.nan}
    return X.assign(kind=random.choice(["x", "y", "z", None], 80), **extra)


def through_json(stored):
    leaves = []

    def put(leaf):
        assert isinstance(leaf, Message) or leaf.dtype.kind in "fiub"
        assert not isinstance(leaf, np.generic)
        leaves.append(leaf)
        return {"leaf": len(leaves) - 1}

    text = json.dumps(stored, default=put, allow_nan=False)
    return json.loads(text, object_hook=lambda d: leaves[d["leaf"]] if "leaf" in d else d)


@pytest.mark.parametrize(
    "settings",
    [
        Preprocessing(),
        Preprocessing(impute="mean", scaling="minmax", k_best=3, variance_threshold=0.01),
        Preprocessing(reduction="pca", n_components=0.9, categorical=["same"]),
        Preprocessing(reduction="kpca", n_components=3),
    ],
)
def test_what_is_read_is_what_was_written(settings):
    X, new = table(0), table(1)
    fitted = fit_preprocessor(X, X["a"] + 5 * X["b"].isna(), settings, classification=False)
    opened = schema.read(through_json(schema.write(fitted)))
    np.testing.assert_array_equal(opened.transform(new), fitted.transform(new))
    np.testing.assert_array_equal(opened.extrapolates(new), fitted.extrapolates(new))
    assert repr(opened.columns) == repr(fitted.columns)
    assert (opened.output_names, opened.notes) == (fitted.output_names, fitted.notes)
    assert schema.read_settings(through_json(schema.write_settings(settings))) == settings
