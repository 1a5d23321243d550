import json
import os
import pickle
import re
import subprocess
import sys
import zlib

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from gpstudio import (
    GaussianProcessClassifier,
    GaussianProcessRegressor,
    GPStudioError,
    Preprocessing,
    load_model,
    model_file,
    save_model,
)
from gpstudio import kernels as k
from gpstudio.persistence import envelope, schema

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(rng.uniform(0, 5, (300, 2)), columns=["温度", "b"])
y = np.exp(np.sin(4 * FRAME["温度"]) + 0.2 * FRAME["b"] * rng.normal(size=300))
MIXED = FRAME.assign(kind=np.resize(["x", "y", None], 300), day=pd.date_range("2020", periods=300))
COMPOSITE = (
    k.OnColumns(k.Periodic(), ["温度"]) * k.RationalQuadratic([1.0, 2.0])
    + k.Polynomial()
    + k.Matern(nu=0.7) ** 2
    + k.WhiteKernel(0.1, "fixed")
)


@pytest.fixture
def saved(tmp_path):
    save_model(GaussianProcessRegressor("rbf").fit(FRAME[:30], y[:30]), tmp_path / "model.pkl")
    return tmp_path / "model.pkl"


@pytest.mark.parametrize(
    ("model", "X", "target"),
    [
        (GaussianProcessRegressor(), MIXED, y),
        (GaussianProcessRegressor("rq", preprocessing=Preprocessing(reduction="kpca")), MIXED, y),
        (GaussianProcessRegressor("poly"), FRAME.to_numpy(), np.column_stack([y, -y])),
        (GaussianProcessRegressor(COMPOSITE, optimizer=None, normalize_y=True), FRAME, y),
    ],
)
def test_a_model_opens_whole_by_any_loader(model, X, target, tmp_path):
    path = tmp_path / "model.pkl"
    model.fit(X, target).annotations_ = {"missing": ["-200"]}
    expected = model.predict_interval(X[:20])
    save_model(model, path)
    for opened in (load_model(path), pickle.loads(path.read_bytes()), joblib.load(path)):
        np.testing.assert_allclose(opened.predict_interval(X[:20]), expected, rtol=1e-10)
        assert (opened.summary_, opened.annotations_) == (model.summary_, model.annotations_)
        assert repr(opened) == repr(model)


def test_the_file_is_small_and_a_new_process_predicts_the_same(tmp_path):
    model, path = GaussianProcessRegressor().fit(FRAME.to_numpy(), y), tmp_path / "model.pkl"
    expected = model.predict([[1.0, 2.0]], return_std=True)
    save_model(model, path)
    assert path.stat().st_size < 8 * len(y) ** 2 / 10
    script = (
        "import pickle, sys; model = pickle.load(open(sys.argv[1], 'rb'));"
        "print([part.tolist() for part in model.predict([[1.0, 2.0]], return_std=True)]);"
        "assert not {'numba', 'matplotlib', 'xlsxwriter'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, path])
    np.testing.assert_allclose(json.loads(printed), expected, rtol=1e-10)


def test_a_foreign_pickle_is_refused_without_being_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content in (pickle.dumps(MakesAFolder()), pickle.dumps([1, 2]), b"a,b\n1,2\n", b""):
        (tmp_path / "foreign.pkl").write_bytes(content)
        with pytest.raises(GPStudioError, match="not a model that gpstudio saved"):
            load_model(tmp_path / "foreign.pkl")
    assert not (tmp_path / "ran").exists()


def test_a_truncated_or_altered_file_is_refused(saved):
    whole = saved.read_bytes()
    at = whole.index(y[:1].to_numpy().tobytes())
    for content in (
        whole[:-1],
        whole[: len(whole) // 2],
        whole[:at] + b"12345678" + whole[at + 8 :],
    ):
        saved.write_bytes(content)
        with pytest.raises(GPStudioError, match="damaged"):
            load_model(saved)


def test_a_newer_format_or_a_missing_file_is_explained(saved, monkeypatch):
    with pytest.raises(GPStudioError, match="no model file"):
        load_model(saved.with_name("other.pkl"))
    monkeypatch.setattr(model_file, "FORMAT_VERSION", 0)
    with pytest.raises(GPStudioError, match="Upgrade gpstudio"):
        load_model(saved)


class Mine(k.RBF):
    pass


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (GaussianProcessRegressor(Mine(), alpha=1, optimizer=None).fit(FRAME, y), "holds a Mine"),
        (GaussianProcessRegressor(), "not fitted"),
        (Ridge().fit(FRAME, y), "not a Ridge"),
    ],
)
def test_what_cannot_be_saved_is_named_and_the_old_file_stays(model, words, saved):
    before = saved.read_bytes()
    with pytest.raises(GPStudioError, match=words):
        save_model(model, saved)
    assert saved.read_bytes() == before
    assert type(pickle.loads(pickle.dumps(model))) is type(model)


def test_the_file_names_no_internal_class_and_holds_its_own_constants(tmp_path, monkeypatch):
    X, path = np.exp(FRAME[:80]), tmp_path / "model.pkl"
    regressor = GaussianProcessRegressor(average=False).fit(
        X, np.sin(FRAME["b"][:80]) + 0.02 * y[:80]
    )
    classifier = GaussianProcessClassifier("rbf").fit(X, y[:80] > 1)
    assert regressor.summary_.structure.warped
    for model in (regressor, classifier):
        save_model(model, path)
        text = zlib.decompress(envelope.pack(schema.write(model))[0]).decode()
        assert not re.search(r"[A-Z][a-z]+|gpstudio", text.replace("Infinity", ""))
        with monkeypatch.context() as patch:
            patch.setattr("gpstudio.selection.kernels.WARP_OFFSET", 0.5)
            patch.setattr("gpstudio.gp.likelihoods.labels.Probit.defaults", {"gain": 9})
            bounds = load_model(path).predict_interval(X)
        np.testing.assert_allclose(bounds, model.predict_interval(X), rtol=1e-9)
