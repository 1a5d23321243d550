"""Targets with detection limits, counts and a natural range, from a file with no options."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import integrate, optimize, stats
from sklearn.metrics import r2_score

from gpstudio import GPStudioError, read_table
from gpstudio.cli.arguments import parse
from gpstudio.cli.run import COMMAND
from gpstudio.gp.predictive import Predictive
from gpstudio.options import StudyOptions
from gpstudio.options.ranges import parse_range
from gpstudio.report.study_contents import contents
from gpstudio.study.censoring import with_censoring
from gpstudio.study.result import RegressionPredictions


def wells(rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.random((rows, 2)).round(4), columns=["a", "b"])
    return X, np.exp(4 * X["a"] + np.sin(4 * X["b"]) - 2.8 + random.normal(0, 0.2, rows))


@pytest.fixture(scope="module")
def censored_study(tmp_path_factory, small_study):
    X, truth = wells(120, 0)
    file = tmp_path_factory.mktemp("wells") / "wells.csv"
    X.assign(y=truth.round(3).where(truth >= 1, "<1")).to_csv(file, index=False)
    return small_study(file, kernel="auto")


def test_clean_wells_are_predicted_clean(censored_study):
    X, truth = wells(500, 1)
    assert 0.5 < np.mean(censored_study.data.censored == -1) < 0.7
    assert np.mean(censored_study.model.predict(X[truth < 1]) < 1) >= 0.9
    assert censored_study.diagnostics.coverage.verdict == "hold"
    assert "modelled as censored" in " ".join(map(str, censored_study.notes))


def test_a_censored_row_errs_only_on_the_wrong_side_of_its_limit(censored_study):
    rows, found = censored_study.cv.pooled.predictions, censored_study.cv.pooled.metrics
    below = rows.censored == -1

    def squared_error(predicted):
        return np.mean(np.where(below, np.maximum(predicted - 1, 0), predicted - rows.truth) ** 2)

    best_constant = optimize.minimize_scalar(squared_error).fun
    assert found["rmse"] == pytest.approx(squared_error(rows.mean) ** 0.5)
    assert found["r2"] == pytest.approx(1 - squared_error(rows.mean) / best_constant)
    assert found["beyond_limit"] == pytest.approx(np.mean(rows.mean[below] <= 1))


def test_the_spread_of_the_limits_is_not_explained_variation(planned, clean_table):
    random = np.random.default_rng(0)
    run_outs = [f">{limit:.2f}" for limit in random.uniform(0, 90, 30)]
    y = [*run_outs, *(f"{value:.2f}" for value in random.normal(100, 1, 30))]
    task = planned(clean_table(60).assign(y=y)).prepared.task
    assert task.point_metrics(np.full(60, task.y[30:].mean()))["r2"] == pytest.approx(0, abs=1e-9)


def rescored(y, sides, mean, std):
    blank = np.zeros(len(y))
    covered = (np.abs(y - mean) <= stats.norm.ppf(0.975) * std)[:, None].astype(float)
    plain = RegressionPredictions(
        blank, y, mean, *[blank] * 6, covered, blank, standardised=(y - mean) / std
    )
    return with_censoring(plain, Predictive(mean, std), sides, np.array([0.95]))


@pytest.mark.parametrize("side", [-1, 1])
def test_a_censored_rows_scores_match_quadrature(side):
    found = rescored(np.array([0.7]), np.array([side]), np.array([0.2]), np.array([1.5]))
    normal = stats.norm(0.2, 1.5)
    region = (-np.inf, 0.7) if side < 0 else (0.7, np.inf)
    chance = integrate.quad(normal.pdf, *region)[0]
    low, high = normal.interval(0.95)
    inside = integrate.quad(normal.pdf, max(low, region[0]), min(high, region[1]))[0]
    wrong_side = (normal.sf, 0.7, np.inf) if side < 0 else (normal.cdf, -np.inf, 0.7)
    crps = integrate.quad(lambda t: wrong_side[0](t) ** 2, *wrong_side[1:])[0]
    assert found.log_density[0] == pytest.approx(np.log(chance))
    assert found.covered[0, 0] == pytest.approx(inside / chance)
    assert found.crps[0] == pytest.approx(crps, rel=0.01)


def test_censoring_neither_flatters_nor_harms_a_sound_models_coverage():
    random = np.random.default_rng(0)
    mean = random.normal(size=20_000)
    truth = mean + random.normal(size=20_000)
    found = rescored(np.maximum(truth, 0.5), -1 * (truth < 0.5), mean, np.ones(20_000))
    assert found.covered.mean() == pytest.approx(0.95, abs=0.004)
    assert stats.kstest(found.standardised, "norm").statistic < 0.01


def test_the_saved_study_shows_limits_as_limits(censored_study, tmp_path):
    folder = censored_study.save(tmp_path, lang="en")
    (workbook,) = folder.glob("*.xlsx")
    sheets = pd.read_excel(workbook, sheet_name=None, header=None, engine="openpyxl")
    count = int(np.sum(censored_study.data.censored == -1))
    for name in ("Raw data", "Predictions"):
        assert (sheets[name] == "<1").sum(axis=None).sum() == count
    assert "beyond_limit" in json.loads((folder / "results.json").read_bytes())["metrics"]["test"]


def test_figures_mark_limits_and_plot_no_residual_for_them(censored_study):
    charts = {chart.name: chart for chart in contents(censored_study, "en").charts}
    below = censored_study.test.predictions.censored == -1
    figure = Figure()
    charts["pred_vs_true"].draw(figure)
    (triangles,) = (line for line in figure.axes[0].lines if line.get_marker() == "<")
    assert triangles.get_xdata().tolist() == [1] * below.sum()
    assert len(charts["residuals_vs_pred"].data) == (~below).sum()
    assert charts["residuals_hist"].data.iloc[:, -1].sum() == (~below).sum()


def test_a_few_levels_with_a_limit_are_classes(planned, clean_table):
    data = planned(clean_table(60).assign(y=["1", "2", "≥3"] * 20)).prepared.data
    assert [label[-1] for label in data.classes] == ["1", "2", "3"]
    assert data.classes[-1] != "3"


@pytest.fixture(scope="module")
def conversions(clean_table):
    frame = clean_table(60)
    logit = 9 * (frame["a"] - 0.4) + np.random.default_rng(0).normal(0, 0.4, 60)
    return frame.assign(y=(100 / (1 + np.exp(-logit))).round(1))


@pytest.mark.parametrize("given", ["auto", "0:100", "0%:100%", (0, 1)])
def test_percent_cells_are_a_range_of_their_own(conversions, small_study, tmp_path, given):
    conversions.assign(y=conversions["y"].map("{}%".format)).to_csv(tmp_path / "c.csv", index=False)
    assert read_table(tmp_path / "c.csv").percent == ("y",)
    study = small_study(tmp_path / "c.csv", target_range=given)
    lower, upper = study.model.predict_interval(conversions.assign(a=np.linspace(-1, 2, 60)))
    assert study.summary.target_range == (0, 1)
    assert 0 <= lower.min() < upper.max() <= 1
    assert ("between 0 and 1." in " ".join(map(str, study.notes))) == (given == "auto")


def test_the_range_can_be_lifted(conversions, small_study):
    assert small_study(conversions).summary.target_range == (0, 100)
    assert small_study(conversions, priors=False).summary.target_range is None
    assert small_study(conversions, target_range=None).summary.target_range is None


def test_small_counts_are_a_quantity_that_is_never_negative(clean_table, small_study):
    frame = clean_table(100)
    frame["y"] = np.random.default_rng(0).poisson(np.exp(2.5 * frame["a"] - 1))
    study = small_study(frame, kernel="auto")
    assert study.data.task == "regression"
    assert study.test.predictions.lower.min() >= 0


@pytest.mark.parametrize(
    ("value", "options", "words"),
    [
        (2.5, {"likelihood": "count"}, "“y” is 2.5 in row 9, but --likelihood count"),
        (124, {"target_range": "0:100"}, "“y” is 124 in row 9, which is outside"),
        ("<1", {"likelihood": "count"}, "holds limits"),
    ],
)
def test_a_cell_that_contradicts_the_model_is_named(
    clean_table, small_study, tmp_path, value, options, words
):
    y = [None, *range(1, 7), value, *range(20, 42)]
    clean_table(30).assign(y=pd.Series(y, dtype=object)).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(GPStudioError, match=words) as caught:
        small_study(tmp_path / "t.csv", **options)
    assert "y" in caught.value.message.render("zh")


@pytest.mark.parametrize(
    ("typed", "ends"),
    [
        ("0：100", (0, 100)),
        ("0-100", (0, 100)),
        ("1e-3~", (1e-3, np.inf)),
        ("-5:-1", (-5, -1)),
        (":1", (-np.inf, 1)),
        ("None", (-np.inf, np.inf)),
    ],
)
def test_a_range_is_read_as_people_type_it(typed, ends):
    _, options = parse(COMMAND, ["f.csv", "--target", "y", "--target-range", typed])
    assert parse_range(options.target_range) == ends


@pytest.mark.parametrize("typed", ["100", "5:1", "a:b", "0:1:2", "nan:1", [1]])
def test_what_is_no_range_is_refused(typed):
    with pytest.raises(GPStudioError, match="LOW:HIGH"):
        StudyOptions.parse({"target": "y", "target_range": typed})


def test_a_target_of_any_size_gives_the_same_study(clean_table, small_study):
    frame, sizes = clean_table(30), (1e200, 1e-200)
    huge, tiny = (
        small_study(frame.assign(y=frame["y"] * size), kernel="auto", quick=False) for size in sizes
    )
    rows = huge.test.predictions
    assert huge.test.metrics["r2"] == pytest.approx(r2_score(rows.truth / 1e200, rows.mean / 1e200))
    assert huge.test.metrics["r2"] == pytest.approx(tiny.test.metrics["r2"], rel=1e-4)
    assert huge.cv.std["rmse"] / 1e200 == pytest.approx(tiny.cv.std["rmse"] / 1e-200, rel=1e-3)
    assert huge.explanations.sobol.total == pytest.approx(tiny.explanations.sobol.total, abs=1e-3)
    assert [f.code for f in huge.findings] == [f.code for f in tiny.findings]
