import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.gaussian_process import GaussianProcessClassifier as Reference
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

from gpstudio import (
    GaussianProcessClassifier,
    GPStudioError,
    Preprocessing,
    load_model,
    save_model,
)
from gpstudio.kernels import RBF
from gpstudio.selection import thresholds

TEXTBOOK = {"kernel": "rbf", "priors": False, "inference": "laplace"}


def drawn(rows, classes=2, columns=2, seed=0):
    """Labels drawn from known probabilities, which depend on the first two columns."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    angles = 2 * np.pi * np.arange(classes) / classes + 0.7
    truth = softmax(1.5 * X[:, :2] @ [np.cos(angles), np.sin(angles)], axis=1)
    return X, (truth.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1), truth


def blobs(rows, classes=2, seed=0):
    y = np.arange(rows) % classes
    centres = 8 * np.array([[0, 0], [1, 0], [0.5, 0.87]])
    return centres[y] + np.random.default_rng(seed).normal(size=(rows, 2)), y


def plant(rows, seed):
    rng = np.random.default_rng(seed)
    temperature, pressure = rng.uniform(300, 900, rows), rng.uniform(1e5, 9e5, rows)
    value = 500 + 40 * np.sin(temperature / 200) + pressure / 3e4 + 2 * rng.normal(size=rows)
    return pd.DataFrame({"temperature": temperature, "pressure": pressure}), value


def mixed_table(rows=60):
    X, y, _ = drawn(rows, classes=3, columns=3)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "site": np.where(X[:, 2] > 0, "东", "西")})
    frame.loc[::9, "a"] = np.nan
    return frame, np.array(["high", "low", "中"])[y]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kernel", ["auto", 1.0 * RBF()], ids=str)
def test_check_estimator(kernel):
    results = check_estimator(GaussianProcessClassifier(kernel))
    assert sum(result["status"] == "passed" for result in results) > 55


@pytest.mark.parametrize("seed", range(3))
def test_inputs_in_real_units_are_learned(seed):
    (X, value), (new, new_value) = plant(60, seed), plant(500, 99)
    model = GaussianProcessClassifier().fit(X, value > np.median(value))
    assert model.score(new, new_value > np.median(value)) > 0.93


def test_units_do_not_matter():
    X, value = plant(60, 0)
    moved, y = X * [1e-6, 1.0] + [0, 1.7e12], value > np.median(value)
    plain, rescaled = (GaussianProcessClassifier().fit(A, y).predict_proba(A) for A in (X, moved))
    np.testing.assert_allclose(plain, rescaled, atol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("seed", range(2))
def test_clear_cases_get_bold_probabilities(classes, seed):
    model = GaussianProcessClassifier().fit(*blobs(40 * classes, classes, seed))
    X, y = blobs(600, classes, seed=99)
    assert log_loss(y, model.predict_proba(X)) < 0.03


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("arguments", [{}, {"inference": "laplace"}, {"kernel": "dot"}], ids=str)
def test_probabilities_are_near_the_true_ones(classes, arguments):
    (X, y, _), (new, _, truth) = drawn(300, classes), drawn(400, classes, seed=1)
    model = GaussianProcessClassifier(**arguments).fit(X, y)
    probabilities = model.predict_proba(new)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    missed, available = (entropy(truth, p, axis=1).mean() for p in (probabilities, truth.mean(0)))
    assert missed < 0.2 * available
    assert np.array_equal(model.predict(new), probabilities.argmax(axis=1))
    lower, upper = model.predict_interval(new)
    assert ((lower >= 0) & (lower <= probabilities) & (probabilities <= upper) & (upper <= 1)).all()
    inner = np.subtract(*model.predict_interval(new, 0.5)[::-1])
    assert inner.mean() < 0.5 * (upper - lower).mean() < 0.25


def test_labels_that_are_pure_noise_get_the_base_rate():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 10)), rng.random(400) < 0.2
    chances = GaussianProcessClassifier().fit(X[:150], y[:150]).predict_proba(X[150:])[:, 1]
    assert np.abs(chances - y[:150].mean()).mean() < 0.06


def test_fine_detail_is_not_called_noise():
    x = np.random.default_rng(0).random((650, 1))
    y = np.sin(45 * x[:, 0]) > 0
    assert GaussianProcessClassifier().fit(x[:150], y[:150]).score(x[150:], y[150:]) > 0.88


def test_the_columns_that_matter_are_found():
    X = np.random.default_rng(0).normal(size=(500, 12))
    y = X[:, 3] * X[:, 7] > 0
    model = GaussianProcessClassifier().fit(pd.DataFrame(X[:200]).add_prefix("x"), y[:200])
    summary = model.summary_
    assert model.score(X[200:], y[200:]) > 0.9
    assert summary.structure.ard
    assert set(summary.relevance.names[:2]) == {"x3", "x7"}
    (chosen,) = (each for each in summary.candidates if each.chosen)
    assert chosen.structure == summary.structure
    assert chosen is min(summary.candidates, key=lambda each: each.scores["penalised_log_loss"])
    assert len({each.structure for each in summary.candidates}) == len(summary.candidates)


@pytest.mark.parametrize("most_copies", [2, 1000])
def test_copies_and_weights_do_not_make_noise_look_certain(most_copies):
    (X, y, _), (new, new_y, _) = drawn(120, columns=4), drawn(1000, columns=4, seed=1)
    weights = np.random.default_rng(0).integers(most_copies // 2, most_copies + 1, 120)
    plain, copied = (
        log_loss(new_y, GaussianProcessClassifier().fit(X, y, w).predict_proba(new))
        for w in (None, weights)
    )
    assert copied < 1.05 * plain


def test_many_rows_of_next_to_no_weight_change_next_to_nothing():
    X, y, _ = drawn(150)
    y[50:] = 1 - y[50:]
    model = GaussianProcessClassifier("matern")
    weighted = model.fit(X, y, np.where(np.arange(150) < 50, 1.0, 1e-6)).predict_proba(X)
    np.testing.assert_allclose(weighted, model.fit(X[:50], y[:50]).predict_proba(X), atol=0.02)


def test_repeated_trials_count_in_full():
    doses, chances = np.linspace(0, 1, 6), np.array([0.1, 0.5, 0.3, 0.7, 0.8, 0.95])
    X = doses.repeat(400)[:, None]
    y = np.random.default_rng(0).random(len(X)) < chances.repeat(400)
    model = GaussianProcessClassifier().fit(X, y)
    np.testing.assert_allclose(model.predict_proba(doses[:, None])[:, 1], chances, atol=0.06)


@pytest.mark.parametrize("arguments", [{}, TEXTBOOK], ids=str)
def test_weight_two_is_a_repeated_row_and_zero_a_dropped_one(arguments):
    X, y, _ = drawn(60, classes=3)
    weights, model = np.resize([2, 0, 1], 60), GaussianProcessClassifier(**arguments)
    weighted = model.fit(X, y, weights).predict_proba(X)
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).predict_proba(X)
    np.testing.assert_allclose(weighted, repeated, atol=1e-8)


def test_class_weights_multiply_sample_weights_and_lift_a_rare_class():
    X, y, _ = drawn(250)
    X, y = X[(y == 0) | (np.arange(250) < 30)], y[(y == 0) | (np.arange(250) < 30)]

    def chances(sample_weight=None, **arguments):
        model = GaussianProcessClassifier("matern", **arguments)
        return model.fit(X, y, sample_weight).predict_proba(drawn(300, seed=1)[0])[:, 1]

    np.testing.assert_allclose(chances(class_weight={1: 3}), chances(1 + 2 * y))
    assert chances().mean() < 0.3
    assert chances(class_weight="balanced").mean() == pytest.approx(0.5, abs=0.1)


def test_the_textbook_model_is_scikit_learns_on_standardised_inputs():
    X, y, _ = drawn(70, classes=3)
    ours = GaussianProcessClassifier(**TEXTBOOK, ard=False).fit(X, y)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    theirs = Reference(1.0 * RBF(1.0)).fit(Z, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(Z), atol=5e-3)
    summary = ours.summary_
    assert summary.log_marginal_likelihood == pytest.approx(
        theirs.log_marginal_likelihood_value_, abs=1e-3
    )
    assert (summary.inference, summary.priors, summary.calibrated) == ("laplace", False, False)
    assert {each.label for each in summary.hyperparameters} == {"0", "1", "2"}


@pytest.mark.parametrize("classes", [2, 3])
def test_intervals_hold_the_true_probabilities(classes):
    shares = []
    for seed in range(8):
        (X, y, _), (new, _, truth) = drawn(150, classes, seed=seed), drawn(200, classes, seed=99)
        lower, upper = GaussianProcessClassifier("matern").fit(X, y).predict_interval(new)
        shares.append(((lower <= truth) & (truth <= upper)).mean())
    assert np.mean(shares) > 0.92


def test_a_long_table_is_searched_on_a_sample_that_keeps_rare_classes(monkeypatch):
    monkeypatch.setattr(thresholds, "LABEL_SEARCH_ROWS", 100)
    monkeypatch.setattr(thresholds, "LABEL_REFIT_ROWS", 200)
    X, y = blobs(300)
    X[:6, 1], y[:6] = X[:6, 1] + 9, 2
    model = GaussianProcessClassifier().fit(X, y)
    assert model.summary_.rows == 300
    assert all(each.rows < 80 for each in model.summary_.candidates)
    assert model.score(X, y) == 1
    assert "classification.sampled" in [note.key for note in model.summary_.notes]


@pytest.mark.parametrize("kernel", ["rbf", "matern", "rq", "dot", "poly"])
def test_named_families_share_hyperparameters_between_classes(kernel):
    X, y = mixed_table()
    model = GaussianProcessClassifier(kernel, n_restarts_optimizer=1).fit(X, y)
    summary = model.summary_
    new, _, truth = drawn(400, classes=3, columns=3, seed=1)
    rows = pd.DataFrame({"a": new[:, 0], "b": new[:, 1], "site": "东"})
    chosen = model.predict_proba(rows).argmax(axis=1)
    best_possible = truth.max(axis=1).mean()
    assert truth[np.arange(400), chosen].mean() > 0.9 * best_possible
    assert (summary.structure.family, summary.inference, summary.candidates) == (kernel, "ep", ())
    entries = [(each.name, each.column) for each in summary.hyperparameters]
    assert len(set(entries)) == len(entries)
    assert all(each.label is None for each in summary.hyperparameters)


@pytest.mark.parametrize(
    "arguments",
    [
        {"class_weight": {"low": 2.0}, "preprocessing": Preprocessing(k_best=2)},
        TEXTBOOK,
        {"kernel": 1.0 * RBF(), "inference": "ep"},
        {"kernel": 4.0 * RBF(), "optimizer": None, "multi_class": "one_vs_one"},
    ],
    ids=["auto", "textbook", "object", "pairs"],
)
def test_saved_and_pickled_models_predict_the_same(arguments, tmp_path):
    X, y = mixed_table()
    if not isinstance(arguments.get("kernel", ""), str):
        X = X[["a", "b"]].fillna(0)
    model = GaussianProcessClassifier(**arguments).fit(X, y)
    predict = "predict" if "multi_class" in arguments else "predict_proba"
    expected = getattr(model, predict)(X)
    save_model(model, tmp_path / "model.pkl")
    for copy in (load_model(tmp_path / "model.pkl"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(getattr(copy, predict)(X.iloc[:, ::-1]), expected)
        assert np.array_equal(copy.classes_, model.classes_)
        assert copy.summary_ == model.summary_
    assert len(pickle.dumps(model)) < 8 * 60 * 60 * 1.5  # no n×n matrix for any of three classes


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([-3.0, 0.5]),
        np.array([2, 10], dtype=object),
        pd.Series([1, 2], dtype="Int64"),
        pd.Series([False, True], dtype="boolean"),
        pd.Series(["不合格", "合格"], dtype="category"),
        pd.Series(pd.to_datetime(["2020-01-01", "2021-01-01"])),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_any_type_of_label_comes_back_as_it_went_in(labels, tmp_path):
    X, codes = blobs(12)
    y = labels.take(codes)
    save_model(GaussianProcessClassifier("rbf").fit(X, y), tmp_path / "model.pkl")
    predicted = load_model(tmp_path / "model.pkl").predict(X)
    assert list(predicted) == list(y)
    assert pd.api.types.infer_dtype(list(predicted)) == pd.api.types.infer_dtype(list(np.array(y)))


@pytest.mark.parametrize(
    ("y", "arguments", "key"),
    [
        (["a"] * 6, {}, "one-class"),
        (np.linspace(0, 1, 6), {}, "continuous"),
        (np.linspace(0, 1, 6), {"kernel": RBF()}, "continuous"),
        (["a", "b", None] * 2, {}, "blank-labels"),
        ([0, 1, np.nan] * 2, {}, "blank-labels"),
        (["a", "b", np.nan] * 2, {}, "blank-labels"),
        (np.array(["a", 1] * 3, dtype=object), {}, "mixed-labels"),
        ([0, 1] * 2, {}, "different-lengths"),
        ([0, 1] * 3, {"class_weight": {0: 0}}, "one-weighted-class"),
        ([0, 1] * 3, {"class_weight": {"1": 2}}, "unknown-class"),
        ([0, 1] * 3, {"class_weight": {1: -2}}, "negative-per-row"),
        ([0, 1] * 3, {"class_weight": "even"}, "bad-argument"),
        ([0, 1] * 3, {"inference": "mcmc"}, "bad-argument"),
        ([0, 1] * 3, {"max_iter_predict": 0}, "bad-argument"),
        ([0, 1] * 3, {"multi_class": "one_vs_one"}, "pairs-need-kernel-object"),
    ],
)
def test_bad_input_gets_one_clear_message(y, arguments, key):
    with pytest.raises(GPStudioError) as refusal:
        GaussianProcessClassifier(**arguments).fit(blobs(6)[0], y)
    assert refusal.value.message.key.endswith(key)
    assert refusal.value.message.render("zh")


def test_a_measurement_in_whole_numbers_is_refused_at_once():
    with pytest.raises(GPStudioError, match="use regression"):
        GaussianProcessClassifier().fit(blobs(500)[0], np.arange(500))


def test_rare_and_weightless_classes_are_kept_and_reported():
    X, codes = blobs(40)
    y = np.array(["a", "c"], dtype="U6")[codes]
    y[0], y[1], X[0] = "lonely", "b", [4, 12]
    model = GaussianProcessClassifier().fit(X, y, sample_weight=y != "b")
    probabilities = model.predict_proba(X)
    assert list(model.classes_) == ["a", "b", "c", "lonely"]
    assert not probabilities[:, 1].any()
    assert probabilities[0, 3] > 5 * probabilities[1:, 3].max()
    assert np.array_equal(model.predict(X)[2:], y[2:])
    notes = {note.key: note.values["classes"] for note in model.summary_.notes}
    assert notes == {
        "classification.unweighted-classes": ["b"],
        "classification.rare-classes": ["lonely"],
    }


def test_inputs_that_never_vary_give_the_class_shares():
    X, y = np.ones((100, 2)), np.repeat([0, 1, 2], [60, 30, 10])
    probabilities = GaussianProcessClassifier().fit(X, y).predict_proba(X[:1])
    np.testing.assert_allclose(probabilities[0], [0.6, 0.3, 0.1], atol=0.04)
