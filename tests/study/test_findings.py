"""Each finding fires on a table built to have its fault, and no warning on a clean one."""

from unittest.mock import ANY

import numpy as np
import pytest
from sklearn.metrics import r2_score

from gpstudio.report.charts.domain import applicability_domain
from gpstudio.report.headline import translator
from gpstudio.study.result import Finding


def noise(frame, seed=1):
    return np.random.default_rng(seed).normal(size=len(frame))


def found(study, code) -> Finding:
    (finding,) = (finding for finding in study.findings if finding.code == code)
    for language in ("en", "zh"):
        assert finding.message.render(language) != finding.remedy.render(language)
    return finding


def codes(study):
    return {finding.code for finding in study.findings}


@pytest.fixture(scope="module", params=[0, 2, 3], ids=["regression", "binary", "multiclass"])
def clean_study(request, clean_table, small_study):
    return small_study(clean_table(120, classes=request.param), quick=False)


def test_a_clean_table_gets_no_warning(clean_study):
    assert [f.code for f in clean_study.findings if f.severity != "note"] == []


def test_a_clean_study_beats_the_naive_baseline_on_all_held_out_rows(clean_study):
    comparison = clean_study.comparison
    naive, *_ = comparison.baselines
    assert len(comparison.baselines) == 5
    assert comparison.rows == 120
    assert naive.verdict == "gp-better"
    for rival in comparison.baselines[1:]:
        assert rival.cv[comparison.metric] < naive.cv[comparison.metric]


def test_a_clean_study_is_explained_by_its_real_inputs(clean_study):
    explained = clean_study.explanations
    assert explained.permutation.columns[-1] == explained.shap.columns[-1] == "c"
    shap = explained.shap
    assert shap.base + shap.values.sum(axis=1) == pytest.approx(shap.predictions, abs=1e-9)
    (rising,) = (effect for effect in explained.effects if effect.column == "a")
    assert (rising.lower <= rising.upper).all()
    change = rising.mean[-1] - rising.mean[0]
    if clean_study.data.task == "regression":
        assert change[0] == pytest.approx(2.0, abs=0.15)
    else:
        assert change[-1] > 0.3


def test_the_domain_figure_holds_every_held_out_row_once(clean_study):
    (chart,) = applicability_domain(clean_study, translator(clean_study, "en", None))
    assert sorted(chart.data.iloc[:, 0]) == list(range(1, 121))
    test = clean_study.data.inputs().loc[clean_study.split.test]
    expected = clean_study.model.preprocessor_.extrapolation(test).distance
    assert chart.data.iloc[-len(test) :, 2].to_numpy() == pytest.approx(expected)
    assert np.mean(chart.data.iloc[:, 2] > 1) < 0.05


def test_duplicate_rows(clean_table, small_study):
    frame = clean_table(50)
    study = small_study(frame.loc[[*range(50), *range(10)]])
    assert found(study, "duplicate-rows").evidence == {"copies": 10, "rows": 60, "crossing": 0}


def test_copies_across_the_users_own_split(clean_table, small_study):
    frame = clean_table(50).loc[[*range(50), 0, 1]].assign(part=["train"] * 45 + ["test"] * 7)
    finding = found(small_study(frame, split_column="part"), "duplicate-rows")
    assert (finding.severity, finding.evidence["crossing"]) == ("warning", 2)


@pytest.mark.parametrize(
    ("classes", "leak"),
    [
        (0, lambda frame: np.exp(frame["y"]) * (1 + 0.01 * noise(frame))),
        (2, lambda frame: frame["y"].map({"low": "kept", "mid": "scrapped"})),
        (3, lambda frame: frame["y"].map({"low": 0, "mid": 2, "top": 1}) + frame["c"] / 2),
    ],
)
def test_target_leak(clean_table, small_study, classes, leak):
    frame = clean_table(100, classes=classes).assign(later=leak)
    study = small_study(frame, features=["a", "b", "later"])
    assert found(study, "target-leak").evidence["columns"] == ["later"]
    assert study.findings[0].code == "target-leak"


def test_a_curved_leak_shows_on_few_rows(clean_table, small_study):
    frame = clean_table(25).assign(later=lambda frame: np.exp(2 * frame["y"]))
    assert "target-leak" in codes(small_study(frame, features=["a", "b", "later"]))


def test_id_column(clean_table, small_study):
    frame = clean_table(40).assign(name=[f"S-{n}" for n in range(40)])
    assert found(small_study(frame), "id-column").severity == "note"
    assert found(small_study(frame, features=["a", "name"]), "id-column").severity == "warning"


@pytest.mark.parametrize("classes", [0, 2])
def test_no_signal(clean_table, small_study, classes):
    frame = clean_table(80).assign(y=clean_table(80, seed=9, classes=classes)["y"])
    assert found(small_study(frame), "no-signal").severity == "serious"


def test_a_baseline_that_ties(clean_table, small_study):
    frame = clean_table(60)
    study = small_study(frame.assign(y=frame["a"] + frame["b"] + 0.1 * noise(frame)), quick=False)
    assert found(study, "baseline-as-good").evidence["baseline"] == "linear"


def test_a_baseline_that_wins(clean_table, small_study):
    finding = found(small_study(clean_table(80), kernel="dot", quick=False), "baseline-as-good")
    assert finding.severity == "warning"
    assert finding.evidence["rival"] < finding.evidence["gp"]
    assert "does better" in str(finding.message)


def test_intervals_too_narrow(clean_table, small_study):
    frame = clean_table(100).assign(part=["train"] * 60 + ["test"] * 40)
    frame.loc[60:, "y"] += 0.4 * noise(frame)[60:]
    assert (
        found(small_study(frame, split_column="part"), "intervals-too-narrow").evidence["observed"]
        < 0.9
    )


def test_overconfident_probabilities(clean_table, small_study):
    frame = clean_table(120, classes=2).assign(part=["train"] * 80 + ["test"] * 40)
    frame.loc[80:, "y"] = frame["y"].map({"low": "mid", "mid": "low"})
    assert found(small_study(frame, split_column="part"), "overconfident").severity == "warning"


def test_an_outlier_is_named_by_its_source_row_and_stays_in_the_data(clean_table, small_study):
    frame = clean_table(100)
    frame.loc[3, "y"] = np.nan
    frame.loc[41, "y"] += 30
    study = small_study(frame, kernel="auto")
    assert found(study, "outliers").evidence["rows"][0] == 42
    assert len(study.data.frame) == 99
    assert study.data.rows_without_target == 1


def test_class_imbalance(clean_table, small_study):
    frame = clean_table(100)
    study = small_study(frame.assign(y=frame["y"] > frame["y"].quantile(0.9)))
    assert found(study, "class-imbalance").evidence["smallest_rows"] == 10


def test_correlated_inputs(clean_table, small_study):
    frame = clean_table(50).assign(twin=lambda frame: -frame["a"] + 0.03 * noise(frame))
    (pair,) = found(small_study(frame), "correlated-inputs").evidence["pairs"]
    assert (pair["first"], pair["second"]) == ("a", "twin")
    assert pair["r"] == pytest.approx(frame["a"].corr(frame["twin"]))


def test_extrapolation(clean_table, small_study):
    study = small_study(clean_table(60), time="a")
    finding = found(study, "extrapolation")
    assert (finding.severity, finding.evidence) == (
        "warning",
        {"count": 12, "rows": 12, "columns": ANY},
    )
    assert finding.evidence["columns"][0] == "a"


def test_a_new_combination_among_the_test_rows_is_found_and_its_inputs_named(
    clean_table, small_study
):
    frame = clean_table(100).assign(part=["train"] * 88 + ["test"] * 12)
    frame["c"] = frame["a"] + 0.02 * noise(frame)
    frame.loc[88:, ["a", "c"]] = np.column_stack([np.linspace(0.7, 0.9, 12), np.full(12, 0.2)])
    study = small_study(frame, split_column="part")
    finding = found(study, "extrapolation")
    assert (finding.severity, set(finding.evidence["columns"][:2])) == ("warning", {"a", "c"})
    assert (study.test.predictions.distance > 1).all()


@pytest.mark.parametrize("side", ["train", "test"])
def test_a_mistyped_input_is_named_and_costs_nothing(planned, clean_table, small_study, side):
    frame = clean_table(150)
    row = int(getattr(planned(frame).split, side)[5])
    frame.loc[row, "a"] = 1000 * frame.loc[row, "a"]
    study = small_study(frame)
    (cell,) = found(study, "mistyped-input").evidence["cells"]
    assert cell == {"row": row + 1, "column": "a", "value": frame.loc[row, "a"]}
    assert study.data.frame.loc[row, "a"] == cell["value"]
    assert study.test.metrics["r2"] > 0.93
    assert "outliers" not in codes(study)


def test_extrapolation_that_chance_explains_says_so(clean_table, small_study):
    wide = clean_table(30).assign(**{f"x{n}": noise(range(30), n) for n in range(9)})
    finding = found(small_study(wide), "extrapolation")
    assert finding.severity == "note"
    assert "chance" in str(finding.message)


def test_sampled_evaluation(clean_table, small_study):
    finding = found(small_study(clean_table(50), curve_max_rows=20), "sampled-evaluation")
    assert finding.evidence == {"cv_rows": 40, "curve_rows": 20, "rows": 40}


def test_repeats_that_chance_explains_are_no_warning(clean_table, small_study):
    frame = clean_table(80, classes=2)
    frame[["a", "b", "c"]] = (2 * frame[["a", "b", "c"]]).round()
    assert found(small_study(frame), "duplicate-rows").severity == "note"


def test_the_time_column_is_no_leak(clean_table, small_study):
    frame = clean_table(50).assign(
        day=np.arange(50) / 2, y=lambda f: np.sin(f["day"] / 8) + f["a"] / 100
    )
    assert "target-leak" in codes(small_study(frame))
    assert "target-leak" not in codes(small_study(frame, time="day"))


def test_a_model_without_signal_does_not_hide_a_baseline_with_one(clean_table, small_study):
    frame = clean_table(60).assign(y=lambda f: (f["a"] - 0.5) ** 2 + 0.005 * noise(f))
    study = small_study(frame, kernel="dot", quick=False)
    assert "The model predicts" in str(found(study, "no-signal").message)
    assert "(difference −" in str(found(study, "baseline-as-good").message)


@pytest.mark.parametrize(("classes", "code"), [(0, "intervals-too-narrow"), (2, "overconfident")])
def test_good_folds_do_not_hide_a_failed_test_set(clean_table, small_study, classes, code):
    frame = clean_table(260, classes=classes).assign(part=["train"] * 250 + ["test"] * 10)
    frame.loc[250:, "y"] = "low" if classes else frame["y"] + 0.3 * np.sign(noise(frame))
    assert found(small_study(frame, split_column="part"), code).severity == "warning"


def test_good_folds_do_not_hide_a_loss_on_the_test_set(clean_table, small_study):
    frame = clean_table(88).assign(part=["train"] * 80 + ["test"] * 8)
    frame.loc[80:, "y"] = frame["y"].mean()
    study = small_study(frame, split_column="part", quick=False)
    assert "does better" in str(found(study, "baseline-as-good").message)
    assert study.comparison.rows == 8
    assert "over the 8 test samples" in str(study.comparison.description)


@pytest.mark.parametrize(("option", "power"), [("noise_std", 1), ("weight", -2)])
def test_a_row_declared_imprecise_is_no_outlier(clean_table, small_study, option, power):
    frame = clean_table(60)
    sd = np.where(frame.index % 6 == 0, 3.0, 0.1)
    frame = frame.assign(y=frame["y"] + sd * noise(frame), known=sd**power)
    study = small_study(frame, **{option: "known"})
    assert "outliers" not in codes(study)
    assert "declared to be less precise" in str(found(study, "intervals-too-narrow").message)


def test_small_folds_give_the_pooled_r2(clean_table, small_study):
    study = small_study(clean_table(14), cv_folds=5)
    rows = study.cv.pooled.predictions
    pooled = found(study, "small-folds").evidence["pooled"]
    assert pooled == pytest.approx(r2_score(rows.truth, rows.mean))
