"""A verdict names the question that it answers, and claims no more than the rows show."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import recall_score, root_mean_squared_error

from gpstudio import GaussianProcessRegressor
from gpstudio.report.headline import headline
from gpstudio.study.regression import RegressionTask


def findings(study):
    for finding in study.findings:
        for language in ("en", "zh"):
            assert finding.message.render(language) != finding.remedy.render(language)
    return {finding.code: finding for finding in study.findings}


def summary(study):
    headline(study, "zh")
    return " ".join(line for verdict in headline(study, "en") for line in verdict.lines)


def sets_that_cross(study, labels):
    parts = [study.split.test, *(fold.evaluation.predictions.rows for fold in study.cv.folds)]
    return sum(len(set(labels[part])) for part in parts) - len(set(labels))


@pytest.fixture(scope="module")
def thrice(clean_table):
    """60 samples measured three times. The target is noise, shared by a sample's repeats."""
    random = np.random.default_rng(0)
    samples = clean_table(60).assign(y=random.normal(size=60))
    frame = samples.loc[samples.index.repeat(3)].reset_index(drop=True)
    return frame + random.normal(size=frame.shape) * [0.002, 0.002, 0.002, 0.05]


def test_near_copies_stay_together_and_noise_scores_nothing(thrice, small_study):
    study = small_study(thrice)
    assert sets_that_cross(study, np.arange(180) // 3) == 0
    assert study.test.metrics["r2"] < 0.2
    assert "nearly equal inputs" in str(study.split.description)
    assert "Repeats do agree" in str(findings(study)["no-signal"].message)
    assert findings(study)["related-rows"].severity == "note"
    assert "new combinations of the inputs" in summary(study)


def test_the_learning_curve_adds_whole_samples(thrice, planned):
    for job in planned(thrice).validation.jobs:
        task, (train, _), _ = job.args
        assert set(np.unique(task.rows[train] // 3, return_counts=True)[1]) == {3}


def test_an_option_parts_near_copies_and_the_study_says_what_it_then_measures(thrice, small_study):
    study = small_study(thrice, keep_together="copies")
    assert sets_that_cross(study, np.arange(180) // 3) > 30
    assert findings(study)["related-rows"].severity == "warning"
    assert "repeats of known samples" in summary(study)


@pytest.mark.parametrize("options", [{}, {"exclude": "patient"}, {"group": "ward"}])
def test_a_patients_visits_stay_together(clean_table, small_study, options):
    patient = np.arange(120) // 3
    frame = clean_table(120).assign(patient=[f"P{number}" for number in patient])
    if "group" in options:
        frame["ward"] = np.where(frame.index % 24 == 0, 20, patient // 2)  # five patients move
    study = small_study(frame, **options)
    assert sets_that_cross(study, patient) == 0
    assert findings(study)["related-rows"].evidence["columns"] == ["patient"]
    assert "patient" not in str(getattr(findings(study).get("extrapolation"), "message", ""))


@pytest.fixture(scope="module")
def pots():
    """2 soils × 15 treatments × 4 pots, where each combination has an effect of its own."""
    random = np.random.default_rng(0)
    cells = pd.DataFrame(product(["clay", "sand"], "ABCDEFGHIJKLMNO"), columns=["soil", "dressing"])
    frame = cells.assign(y=random.normal(size=30)).loc[cells.index.repeat(4)]
    return frame.assign(y=frame["y"] + random.normal(0, 0.4, 120)).reset_index(drop=True)


def test_a_design_whose_combinations_differ_is_not_called_signal_free(pots, small_study):
    study = small_study(pots)
    assert "no-signal" not in findings(study)
    assert "no usable signal" not in summary(study)
    expected = stats.f_oneway(*pots["y"].to_numpy().reshape(30, 4)).pvalue
    assert findings(study)["repeats-only"].evidence["p"] == pytest.approx(expected, rel=1e-6, abs=0)


def test_repeats_of_known_combinations_can_be_tested(pots, small_study):
    study = small_study(pots, keep_together="none")
    assert study.split.question == "repeats"
    assert not {"no-signal", "repeats-only", "too-few-to-say"} & set(findings(study))
    assert study.test.intervals["r2"].low > 0


def test_few_rows_are_too_few_to_say(clean_table, small_study):
    study = small_study(clean_table(15).assign(y=clean_table(15, seed=9)["y"]))
    assert findings(study)["too-few-to-say"].severity == "note"
    assert "no-signal" not in findings(study)
    assert "too few to rank" in summary(study)


def test_poor_recall_is_a_finding_and_leads_the_summary(clean_table, small_study):
    frame = clean_table(144)
    risk = frame["a"] + np.random.default_rng(1).normal(0, 0.5, 144)
    study = small_study(frame.assign(y=np.where(risk.rank() > 114, "died", "lived")))
    parts = (study.test.predictions, study.cv.pooled.predictions)
    truth, called = (np.concatenate([getattr(p, f) for p in parts]) for f in ("truth", "predicted"))
    finding = findings(study)["poor-recall"]
    (died,) = finding.evidence["classes"]
    assert (finding.severity, died["label"], died["rows"]) == ("warning", "died", 30)
    assert 1 - died["missed"] / 30 == pytest.approx(recall_score(truth, called, pos_label=0))
    assert summary(study).index("recall =") < summary(study).index("accuracy =")


def test_a_test_score_far_from_cross_validation_is_a_finding(clean_table, small_study):
    frame = clean_table(80).assign(part=["train"] * 60 + ["test"] * 20)
    frame.loc[60:, "y"] = frame["y"][60:].to_numpy()[::-1]
    study = small_study(frame, split_column="part")
    finding = findings(study)["test-cv-gap"]
    assert (finding.severity, finding.evidence["test"]) == ("warning", study.test.metrics["r2"])


@pytest.fixture(scope="module")
def grid():
    X = pd.DataFrame(product(np.linspace(0, 1, 6), np.linspace(0, 1, 5)), columns=["a", "b"])
    return X.assign(y=np.sin(9 * X["a"]) + X["b"] ** 2)


def test_a_grid_is_tested_between_its_levels(grid, small_study):
    study = small_study(grid)
    train, truth, predicted = grid.loc[study.split.train], [], []
    for column, left_out in [("a", [[0.2, 0.8], [0.4], [0.6]]), ("b", [[0.25], [0.5], [0.75]])]:
        for levels in left_out:
            held = train[column].round(9).isin(levels)
            model = GaussianProcessRegressor("matern", random_state=0)
            model.fit(train[~held][["a", "b"]], train[~held]["y"])
            truth += [*train[held]["y"]]
            predicted += [*model.predict(train[held][["a", "b"]])]
    between = study.diagnostics.interpolation
    assert between.metrics["rmse"] == pytest.approx(root_mean_squared_error(truth, predicted))
    assert between.columns == ("a", "b")
    assert "whole levels" in summary(study)
    assert small_study(grid, keep_together="copies").diagnostics.interpolation is None


def test_intervals_that_fail_only_between_levels_are_too_narrow(grid, small_study, monkeypatch):
    fit, predict = RegressionTask.fit, RegressionTask.predict

    def remembering(task):
        model = fit(task)
        model.levels = task.X.to_dict("list")
        return model

    def sure_everywhere(task, model):
        found = predict(task, model)
        found.covered[:] = task.X.isin(model.levels).all(axis=1).to_numpy()[:, None]
        return found

    monkeypatch.setattr(RegressionTask, "fit", remembering)
    monkeypatch.setattr(RegressionTask, "predict", sure_everywhere)
    study = small_study(grid, cv_folds=5)
    assert study.diagnostics.cv_coverage.verdict == "hold"
    assert "Between the levels" in str(findings(study)["intervals-too-narrow"].message)
