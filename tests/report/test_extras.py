"""The analyses that come on request, from the options to the report."""

import json
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

from gpstudio import GPStudioError, evaluate_model, load_model, render_study, run_study
from gpstudio.cli import main
from gpstudio.locales import message
from gpstudio.report.blocks import Paragraph
from gpstudio.report.drawing import journal_style
from gpstudio.report.prose.effects import shape
from gpstudio.report.stored import read_study
from gpstudio.report.study_contents import contents

pytestmark = pytest.mark.usefixtures("undrawn")
SMALL = {"kernel": "matern", "cv_folds": 2, "curve_points": 2, "jobs": 1, "lang": "en"}


def text(result, language="en"):
    blocks = contents(result, language).blocks
    return "".join(
        s for b in blocks if isinstance(b, Paragraph) for s in b.spans if isinstance(s, str)
    )


def drawn(result):
    charts = {chart.name: chart for chart in contents(result, "en").charts}
    with journal_style():
        for chart in charts.values():
            chart.draw(Figure())
    return charts


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(0, 1, (70, 4)).round(4), columns=["a", "b", "c", "idle"])
    y = 8 * (X["a"] - 0.5) * (X["c"] - 0.5) + 2 * X["a"] - 12 * (X["b"] - 0.6) ** 2
    return X.assign(y=(y + random.normal(0, 0.02, 70)).round(4))


@pytest.fixture(scope="module")
def compared(frame):
    return run_study(
        frame, "y", compare=["dot", ("Mine", LinearRegression())], repeats=2, explain=True, **SMALL
    )


def test_any_estimator_is_fitted_on_the_same_rows(frame, compared):
    train, test = (frame.iloc[rows] for rows in (compared.split.train, compared.split.test))
    model = LinearRegression().fit(train.iloc[:, :-1], train["y"])
    [mine] = (each for each in compared.comparison.baselines if each.name == "Mine")
    for part, scores in ((train, mine.train), (test, mine.test)):
        assert scores["r2"] == pytest.approx(r2_score(part["y"], model.predict(part.iloc[:, :-1])))
    [table] = (b for b in contents(compared, "en").blocks if getattr(b, "name", "") == "models")
    assert table.frame.shape == (2 * 8, 2 + 3)
    assert {"taylor_diagram", "repeated_splits", "shap_dependence", "shap_waterfall_2"} <= drawn(
        compared
    ).keys()


def test_a_repeat_is_the_study_of_the_next_seed(frame, compared, small_study):
    assert compared.repeats.metrics["gp"] == (
        compared.metrics["test"],
        small_study(frame, seed=1).metrics["test"],
    )


def test_what_was_asked_for_survives_storing(compared, tmp_path):
    assert text(read_study(compared.save(tmp_path)), "zh") == text(compared, "zh")


def test_interactions_effects_and_idle_inputs_are_told_as_they_are(frame, compared):
    found = compared.details.interactions
    assert set(found.pairs[0]) == {"a", "c"}
    assert found.strength[0] == pytest.approx(8 * frame["a"].std() * frame["c"].std(), rel=0.2)
    assert found.strength[1] < 0.1 * found.strength[0]
    assert "idle" not in [effect.column for effect in compared.explanations.effects]
    assert "hardly depended on idle" in text(compared)
    assert "first rose and then fell with b" in text(compared)
    assert float(
        text(compared).split("it peaked at ")[1].split()[2][:4].rstrip(",")
    ) == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: x, "rises"),
        (lambda x: -x + 0.02 * np.sin(40 * x), "falls"),
        (lambda x: 1 - np.exp(-8 * x), "rises-early"),
        (lambda x: -(x**6), "falls-late"),
        (lambda x: np.sin(3 * x), "peak"),
        (lambda x: (x - 0.4) ** 2, "trough"),
        (lambda x: np.sin(6 * x), "uneven"),
    ],
)
def test_the_shape_of_a_curve(function, expected):
    assert shape(function(np.linspace(0, 1, 49)))[0] == expected


def test_figure_data_hold_the_real_inputs_and_every_class(study):
    result = study("multiclass")
    data = drawn(result)["shap_beeswarm"].data
    assert set(data["Class"]) == set(result.data.classes)
    rows = result.source.frame.iloc[data["Source row"] - 2]
    assert data["kind (Value)"].tolist() == rows["kind"].tolist()
    probabilities = result.model.predict_proba(rows)
    columns = [list(result.model.classes_).index(label) for label in data["Class"]]
    assert data["Prediction"].to_numpy() == pytest.approx(
        probabilities[np.arange(len(data)), columns]
    )


def test_render_adds_any_class_rows_and_pairs_without_a_fit(folder, study, tmp_path):
    asked = {"explain_class": "=high", "explain_rows": [5], "pairs": [("kind", "=1+1")]}
    result = read_study(
        render_study(folder("multiclass", "en"), out=tmp_path, clinical=True, **asked)
    )
    row, model = result.source.frame.iloc[[3]], study("multiclass").model
    expected = model.predict_proba(row)[0, list(model.classes_).index("=high")]
    assert result.details.cases.predictions[0, 0] == pytest.approx(expected)
    assert [(s.columns, s.label) for s in result.details.surfaces] == [(("kind", "=1+1"), "=high")]
    assert {"effect_surface_2", "shap_waterfall_1"} <= drawn(result).keys()


def test_the_threshold_owes_nothing_to_the_test_rows(folder, study, tmp_path):
    made = render_study(folder("binary", "zh"), out=tmp_path, clinical=True)
    result = read_study(made)
    found, folds = result.clinical.decisions, result.cv.pooled.predictions
    assert not set(folds.rows) & set(result.split.test)
    p, actual = folds.probabilities[:, result.data.positive], folds.truth == result.data.positive
    merits = [(p[actual] >= t).mean() + (p[~actual] < t).mean() for t in (found.threshold, *p)]
    assert merits[0] == max(merits)
    assert [each.auc.value for each in found.aucs[1:]] == pytest.approx(
        [b.test["auc"] for b in result.comparison.baselines[1:]]
    )
    assert "decision_curve" in drawn(result)
    outside = evaluate_model(made, result.source.frame)
    assert outside.clinical.decisions.threshold == found.threshold


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"clinical": True}, "--clinical applies to classification"),
        ({"pairs": ["a"]}, "two by two"),
        ({"pairs": ["a", "bb"]}, "bb"),
        ({"explain_rows": [999]}, "row 999"),
        ({"compare": [LinearRegression]}, "not an estimator"),
        ({"compare": {"svm": LinearRegression()}}, "built-in"),
        ({"compare": "knn"}, "choose one of"),
        ({"repeats": 3, "time": "a"}, "cannot be used together"),
    ],
)
def test_a_vain_request_is_refused_before_any_fit(frame, monkeypatch, options, words):
    monkeypatch.setattr("gpstudio.api.study.run_plan", None)
    with pytest.raises(GPStudioError, match=words):
        run_study(frame, "y", **options)


def test_fifteen_columns_blanks_take_one_sentence(study):
    result = study("regression")
    notes = [message("preprocessing.blanks.median", column=f"c{k}", count=2) for k in range(15)]
    model = SimpleNamespace(preprocessor_=replace(result.model.preprocessor_, notes=tuple(notes)))
    prose = text(replace(result, model=model), "zh")
    assert prose.count("存在缺失值") == 1
    assert "共 30 个" in prose


def test_evaluate_on_the_test_rows_gives_the_studys_scores(folder, study, tmp_path):
    result = study("regression")
    result.data.frame.iloc[result.split.test, ::-1].to_csv(tmp_path / "outside.csv", index=False)
    words = [
        "evaluate",
        folder("regression", "zh"),
        tmp_path / "outside.csv",
        "--out",
        tmp_path / "out",
    ]
    assert main([*map(str, words)]) == 0
    [made] = (tmp_path / "out").iterdir()
    record = json.loads((made / "results.json").read_bytes())
    assert record["metrics"]["test"] == pytest.approx(result.metrics["test"])
    assert record["rows"]["seen_in_training"] == 0
    assert {"report.docx", "pred_vs_true.png", "interval_coverage.png"} <= {
        p.name for p in made.iterdir()
    }


def test_evaluate_keeps_the_models_classes_and_notices_training_rows(folder, study, tmp_path):
    result = study("multiclass")
    model = load_model(folder("multiclass", "en") / "gaussian_process_model.pkl")
    rows = result.data.frame.iloc[result.split.train]
    rows = rows[rows[result.data.target] != result.data.classes[0]]
    found = evaluate_model(model, rows, lang="en")
    assert found.metrics["accuracy"] == pytest.approx(model.score(rows, rows[result.data.target]))
    assert found.seen == len(rows)
    assert "same inputs as a training sample" in (found.save(tmp_path) / "report.html").read_text(
        "utf-8"
    )


def test_an_outside_table_that_does_not_fit_is_named(folder, study):
    result = study("multiclass")
    model, rows, target = folder("multiclass", "en"), result.source.frame, result.data.target
    for table, words in (
        (rows.drop(columns="kind"), "kind"),
        (rows.drop(columns=target), re.escape(target)),
        (rows.assign(**{target: "novel"}), "novel"),
        (rows.assign(**{target: np.nan}), "nothing can be scored"),
    ):
        with pytest.raises(GPStudioError, match=words):
            evaluate_model(model, table)
