"""The shorter ways of a large classifier, with their limits lowered to suit small tables."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from gpstudio import GaussianProcessClassifier, load_model, save_model
from gpstudio.gp.inference import choice, predictors, probed, sparse
from gpstudio.selection import classification, thresholds


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(choice, "EXACT_ROWS", 500)
    monkeypatch.setattr(predictors, "_INDUCING_ROWS", (50, 100))
    monkeypatch.setattr(predictors, "_GAP_ROWS", 300)
    monkeypatch.setattr(thresholds, "LABEL_SEARCH_ROWS", 300)
    monkeypatch.setitem(thresholds.SEARCH_ROWS, "vecchia", 600)
    monkeypatch.setattr(classification, "_WIDE_REFIT_ROWS", 500)


def test_sparse_skewed_columns_are_seen_by_rank(tmp_path):
    rng = np.random.default_rng(0)
    present = rng.random((3500, 24)) < 0.3
    X = present * np.exp(1.5 * rng.normal(size=present.shape))
    y = rng.random(len(X)) < expit(present[:, :6] @ [3, -3, 3, -3, 3, -3])
    (X, new), (y, y_new) = np.split(X, [1500]), np.split(y, [1500])

    model = GaussianProcessClassifier().fit(X, y)
    told_the_form = LogisticRegression().fit(X > 0, y).predict_proba(new > 0)
    assert (model.method_, model.summary_.structure.view) == ("vecchia", "steps")
    assert log_loss(y_new, model.predict_proba(new)) < 1.2 * log_loss(y_new, told_the_form)
    notes = [note.key for note in model.summary_.notes]
    assert "classification.sampled" in notes
    assert "large.learning" not in notes
    save_model(model, tmp_path / "model.pkl")
    again = load_model(tmp_path / "model.pkl")
    np.testing.assert_allclose(again.predict_proba(new), model.predict_proba(new), atol=1e-9)


@pytest.mark.parametrize(
    ("waves", "sharpness", "classes", "form"), [(1, 2, 3, "inducing"), (12, 8, 2, "neighbours")]
)
def test_a_very_long_table_takes_the_better_form(waves, sharpness, classes, form, monkeypatch):
    monkeypatch.setattr(classification, "_MOST_REFIT_ROWS", 5900)
    monkeypatch.setattr(sparse, "_SWEEP_PAIRS", 1)  # as few neighbours as a million rows get
    monkeypatch.setattr(probed, "_SAMPLE_ROWS", 2000)
    monkeypatch.setattr(probed, "_LONG_ROWS", 3000)
    rng = np.random.default_rng(0)
    X = rng.uniform(0, np.pi, size=(8000, 2))
    chance = expit(sharpness * np.sin(waves * X[:, 0]) * np.cos(waves * X[:, 1]))
    truth = np.column_stack([chance, *[(1 - chance) / (classes - 1)] * (classes - 1)])
    y = (rng.random((len(X), 1)) > truth.cumsum(axis=1)).sum(axis=1)
    (X, new), (y, y_new) = np.split(X, [6000]), np.split(y, [6000])

    model = GaussianProcessClassifier().fit(X, y)
    assert model.summary_.predictor == form
    assert "classification.unsettled" not in [note.key for note in model.summary_.notes]
    thorough = GaussianProcessClassifier(method="vecchia").fit(X, y)  # both forms, on every row
    ours, theirs = (log_loss(y_new, each.predict_proba(new)) for each in (model, thorough))
    assert ours < theirs + 0.005
