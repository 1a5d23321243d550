import numpy as np
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor as ScikitRegressor
from sklearn.metrics import confusion_matrix, root_mean_squared_error

from gpstudio import GaussianProcessRegressor
from gpstudio.study import comparison
from gpstudio.study.baselines import fit_baselines
from gpstudio.study.result import Estimate

EVERY_STEP = {"variance_threshold": 1e-6, "k_best": 3, "reduction": "pca", "n_components": 2}


def with_split(frame):
    frame = frame.assign(part=np.where(frame.index % 5 == 0, "test", "train"))
    frame["kind"] = np.where(frame.index % 3 == 0, "p", "q")
    frame.loc[[3, 11, 20], "a"] = np.nan
    return frame


@pytest.mark.parametrize(
    ("classes", "options"), [(0, {"kernel": "auto"}), (0, EVERY_STEP), (2, EVERY_STEP)]
)
def test_test_rows_change_nothing_that_is_fitted(clean_table, small_study, classes, options):
    frame = with_split(clean_table(50, classes=classes))
    altered, test = frame.copy(), frame["part"] == "test"
    altered.loc[test, ["a", "b"]] = 100 * frame.loc[test, ["b", "a"]].to_numpy()
    altered.loc[test, "kind"] = "new"
    altered.loc[test, "y"] = "low" if classes else 7 * frame.loc[test, "y"]
    first, second = (small_study(f, split_column="part", **options) for f in (frame, altered))
    assert first.metrics["test"] != second.metrics["test"]
    assert first.summary.hyperparameters == second.summary.hyperparameters
    assert first.processed[~test].equals(second.processed[~test])
    assert (first.metrics["train"], first.metrics["cv"]) == (second.train.metrics, second.cv.mean)
    assert (first.learning_curve.validation_mean == second.learning_curve.validation_mean).all()


@pytest.mark.parametrize("options", [{"kernel": "auto"}, EVERY_STEP])
def test_a_folds_own_targets_do_not_change_its_predictions(clean_table, small_study, options):
    frame = with_split(clean_table(50)).drop(columns="part")
    before = small_study(frame, **options).cv.folds
    frame.loc[before[0].evaluation.predictions.rows, "y"] = 50 * frame["c"]
    after = small_study(frame, **options).cv.folds
    same, other = (
        [fold.evaluation.predictions for fold in pair] for pair in zip(before, after, strict=True)
    )
    for field in ("rows", "mean", "std", "lower", "upper"):
        assert (getattr(same[0], field) == getattr(same[1], field)).all()
    assert (other[0].mean != other[1].mean).any()


def test_folds_and_the_curve_match_fits_made_by_hand(clean_table, small_study):
    frame = clean_table(60).assign(w=np.linspace(0.5, 2, 60), sd=np.linspace(0.05, 0.1, 60))
    study = small_study(frame, cv_folds=3, weight="w", noise_std="sd")
    scores = []
    for fold in study.cv.folds:
        held = frame.loc[fold.evaluation.predictions.rows]
        train = frame.loc[study.split.train].drop(held.index)
        model = GaussianProcessRegressor("matern", random_state=0)
        model.fit(train[["a", "b", "c"]], train["y"], train["w"], train["sd"])
        scores.append(root_mean_squared_error(held["y"], model.predict(held)))
    curve = study.learning_curve
    assert (study.cv.mean["rmse"], study.cv.std["rmse"]) == pytest.approx(
        (np.mean(scores), np.std(scores))
    )
    assert (curve.validation_mean[-1], curve.validation_std[-1]) == pytest.approx(
        (np.mean(scores), np.std(scores))
    )
    assert curve.sizes.tolist() == [5, 32]
    assert study.cv.pooled.predictions.rows.tolist() == study.split.train.tolist()


@pytest.mark.parametrize("classes", [0, 2])
def test_large_folds_search_a_sample_and_predict_from_every_row(clean_table, planned, classes):
    frame = clean_table(250, classes=classes)
    plan = planned(frame, kernel="auto", cv_folds=2, cv_search_rows=50, curve_points=5).validation
    task, (train, held), served = plan.jobs[0].args
    model = task.take(train).fit()
    assert (model.summary_.candidates[0].rows, model.summary_.rows) == (50, 100)
    assert [len(rows) for rows in served.values()] == [56, 100]
    assert "Above 50 rows" in str(plan.curve_description)
    fit = plan.jobs[0]()
    assert [score.train_rows for score in fit.scores] == [56, 100]
    task.y[held] = task.y[held][::-1]
    assert (plan.jobs[0]().predictions.points == fit.predictions.points).all()


def test_a_size_that_keeps_its_folds_model_predicts_from_its_own_rows(clean_table):
    frame, rows = clean_table(80), np.arange(0, 80, 2)
    X, y = frame[["a", "b", "c"]], frame["y"]
    model = GaussianProcessRegressor("rbf", target_range=None).fit(X, y)
    Z, scaled = model.preprocessor_.transform(X), (y - y.mean()) / y.std(ddof=0)
    by_hand = ScikitRegressor(model.kernel_, optimizer=None).fit(Z[rows], scaled[rows])
    expected = y.mean() + y.std(ddof=0) * by_hand.predict(Z)
    assert model._on_fewer_rows(rows).predict(X) == pytest.approx(expected, abs=1e-5)


def test_a_sampled_search_is_disclosed(clean_table, small_study):
    study = small_study(clean_table(140), kernel="auto", average=False, cv_search_rows=50)
    assert "at most 50 of them" in str(study.cv.description)
    assert study.summary.candidates[0].rows == 112


def test_interval_scores_describe_the_written_intervals(clean_table, small_study):
    study = small_study(clean_table(150))
    rows, scores = study.test.predictions, study.test.metrics
    lower, upper = study.model.predict_interval(study.data.frame.loc[rows.rows])
    assert scores["coverage"] == pytest.approx(
        np.mean((lower <= rows.truth) & (rows.truth <= upper))
    )
    assert scores["width"] == pytest.approx(np.mean(upper - lower))
    coverage = study.diagnostics.coverage
    assert coverage.rows == 150
    assert coverage.observed == pytest.approx(coverage.levels, abs=0.15)


def test_leave_one_out_pools_one_prediction_for_each_training_row(clean_table, small_study):
    study = small_study(clean_table(15), cv_folds=5, leave_one_out=True, quick=True)
    assert study.cv.fold_numbers.tolist() == list(range(1, 13))
    assert study.metrics["cv"] == study.cv.pooled.metrics
    assert "r2" in study.metrics["cv"]


def test_caps_are_kept_and_disclosed(clean_table, small_study):
    study = small_study(clean_table(100), cv_max_rows=40, curve_max_rows=20)
    assert len(study.cv.pooled.predictions.rows) == 40
    assert study.learning_curve.sizes[-1] == 10
    assert study.summary.rows == 80
    assert "subset of 40 of the 80" in str(study.cv.description)
    assert "subset of 20 of the 80" in str(study.learning_curve.description)


def test_copied_noise_is_not_mistaken_for_signal(clean_table, small_study):
    frame = clean_table(100).assign(y=np.random.default_rng(5).normal(size=100))
    study = small_study(frame.loc[np.repeat(frame.index, 3)], kernel="auto")
    assert abs(study.metrics["test"]["r2"]) < 0.25
    assert {"no-signal", "duplicate-rows"} <= {finding.code for finding in study.findings}


def test_a_class_that_appears_late_is_scored_and_not_dropped(clean_table, small_study):
    frame = clean_table(60, classes=2).assign(day=np.arange(60) * 1.5)
    frame.loc[55:, "y"] = "late"
    study = small_study(frame, time="day", quick=False)
    predictions = study.test.predictions
    assert study.data.classes == ("late", "low", "mid")
    assert predictions.points.sum(axis=1) == pytest.approx(1)
    assert (
        study.diagnostics.confusion == confusion_matrix(predictions.truth, predictions.predicted)
    ).all()
    assert "cannot predict them: late" in str(study.notes[-1])


def test_a_handful_of_test_rows_get_no_bootstrap_interval(clean_table, small_study):
    study = small_study(clean_table(20))
    assert study.test.intervals == {}
    assert "rmse" in study.cv.pooled.intervals


def test_an_interval_from_few_units_is_as_wide_as_students():
    values = np.array([0.3, 1.1, -0.4, 2.0])
    normal = stats.norm.interval(0.95, values.mean(), values.std() / 2)  # what a bootstrap finds
    widened = comparison._widened(Estimate(values.mean(), *normal), len(values))
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (widened.low, widened.high) == pytest.approx(expected)


def test_baselines_get_the_class_weights(planned, clean_table):
    frame = clean_table(40).assign(y=["rare"] * 8 + ["usual"] * 32)
    plan = planned(frame, class_weight="balanced")
    points = fit_baselines(plan.prepared.task, (plan.split.train, plan.split.test))
    assert points["majority"] == pytest.approx(0.5)


@pytest.mark.parametrize("classes", [0, 2])
def test_averaging_can_be_turned_off(planned, clean_table, classes):
    frame = clean_table(30, classes=classes)
    assert planned(frame).prepared.task.estimator_arguments()["average"]
    model = planned(frame, average=False).prepared.task.fit()
    assert (model.average, model.summary_.members) == (False, ())
