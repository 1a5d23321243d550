"""Studies that borrow, from the table to the folder and on to new files."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpstudio import GPStudioError, evaluate_model, load_model, predict_file, render_study
from gpstudio.report.headline import headline
from gpstudio.report.records import MODEL_FILE
from gpstudio.study.related import RelatedRows

EXAMPLES = Path(__file__).parents[2] / "examples"
MAKE = runpy.run_path(str(EXAMPLES / "make_related_examples.py"))
ALLOYS, DRAG = EXAMPLES / "simulated_alloys.csv", EXAMPLES / "simulated_drag.csv"
LOOK = {"lang": "en", "dpi": 50}


def rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))


def predicted(model, frame, folder):
    remarks = []
    frame.to_csv(folder / "new.csv", index=False)
    out = predict_file(model, folder / "new.csv", progress=lambda m, *_: remarks.append(str(m)))
    return pd.read_csv(out), " ".join(remarks)


@pytest.fixture(scope="module")
def alloys(small_study):
    return small_study(ALLOYS, ["hardness", "yield_strength"], **LOOK)


@pytest.fixture(scope="module")
def strength_folder(alloys, tmp_path_factory):
    return alloys["yield_strength"].save(tmp_path_factory.mktemp("strength"))


@pytest.fixture(scope="module")
def drag(small_study, tmp_path_factory):
    study = small_study(DRAG, "drag", fidelity="source", **LOOK)
    return study, study.save(tmp_path_factory.mktemp("drag"))


def test_rows_without_the_target_improve_new_predictions(alloys, small_study):
    alone = small_study(ALLOYS, "yield_strength", related="hardness", borrow=False)
    new = MAKE["alloys"](np.random.default_rng(1), 200, 200)
    X, y = new[["temperature", "hours", "copper"]], new["yield_strength"]
    joint = alloys["yield_strength"]
    assert np.array_equal(joint.split.test, alone.split.test)
    assert rmse(joint.model.predict(X) - y) < 0.8 * rmse(alone.model.predict(X) - y)


def test_an_unrelated_column_changes_nothing_and_costs_one_joint_fit(
    small_study, clean_table, monkeypatch
):
    frame = clean_table(40).assign(z=np.random.default_rng(1).normal(size=40))
    alone, offers, for_fit = small_study(frame, exclude="z"), [], RelatedRows.for_fit
    monkeypatch.setattr(RelatedRows, "for_fit", lambda *both: offers.append(1) or for_fit(*both))
    study = small_study(frame, related="z")
    assert (study.metrics, len(offers)) == (alone.metrics, 1)
    assert "Borrowing from z was not kept" in str(headline(study, "en"))


def test_the_repro_script_of_one_target_repeats_its_joint_study(strength_folder, monkeypatch):
    monkeypatch.setattr("sys.argv", ["repro"])
    script = runpy.run_path(str(next(strength_folder.glob("repro_template_*.py"))))
    assert script["OPTIONS"]["related"] == ["hardness"]
    assert script["main"]() == 0
    assert "#   'hardness'" in (strength_folder / "predict_template.py").read_text("utf-8")


def test_the_record_gives_the_gain_and_the_correlations(alloys, strength_folder):
    study = alloys["yield_strength"]
    found = json.loads((strength_folder / "results.json").read_bytes())["related"]
    train, test = (study.data.frame.iloc[rows] for rows in (study.split.train, study.split.test))
    (hardness,) = found["quantities"]
    assert (found["used"], hardness["rows"], hardness["shared_rows"]) == (True, 56, 16)
    assert hardness["observed_correlation"] == pytest.approx(
        np.corrcoef(train["hardness"], train["yield_strength"])[0, 1]
    )
    given = study.model.predict(test[list(study.data.features)], measured=test[["hardness"]])
    assert found["given_measured"]["rmse"] == pytest.approx(rmse(given - test["yield_strength"]))
    assert not {"target-leak", "correlated-inputs"} & {each.code for each in study.findings}


def test_predict_uses_the_measured_values_and_says_where(strength_folder, tmp_path):
    new = MAKE["alloys"](np.random.default_rng(2), 4, 4)
    X, model = new[["temperature", "hours", "copper"]], load_model(strength_folder / MODEL_FILE)
    cells = [*new["hardness"][:2], None, "<200"]
    out, said = predicted(strength_folder, X.assign(HARDNESS=cells), tmp_path)
    expected = [*model.predict(X[:2], measured=new[["hardness"]][:2]), *model.predict(X[2:])]
    assert out["Predicted yield_strength"].to_numpy() == pytest.approx(expected)
    assert out["Measured values used"].fillna("").tolist() == ["hardness", "hardness", "", ""]
    assert "(hardness): 2 of 4" in said
    out, said = predicted(strength_folder, X, tmp_path)
    assert out["Predicted yield_strength"].to_numpy() == pytest.approx(model.predict(X))
    assert "Measured values used" not in out
    assert "no related values" in said


def test_the_joint_report_shows_the_correlations_again_in_another_language(alloys, tmp_path):
    folder = render_study(alloys.save_joint(tmp_path), lang="zh")
    assert (folder / "target_correlations.png").is_file()
    sheet = pd.read_excel(next(folder.glob("*.xlsx")), "相关数据", header=None, engine="openpyxl")
    line = sheet[sheet[0] == "yield_strength"].iloc[0].tolist()
    (fitted,) = alloys["yield_strength"].summary.joint.related
    assert line[1:4] == ["hardness", 56, 16]
    assert line[5:7] == pytest.approx([fitted.correlation, fitted.residual_correlation])


def test_a_fidelity_study_is_scored_on_its_level_and_gains_from_the_other(drag, small_study):
    study, folder = drag
    table = pd.read_csv(DRAG)
    alone = small_study(table[table["source"] == "experiment"], "drag")
    assert np.array_equal(study.data.y, alone.data.y)
    new = MAKE["drag"](np.random.default_rng(1), 0, 200)
    errors = [rmse(s.model.predict(new[["angle", "mach"]]) - new["drag"]) for s in (study, alone)]
    assert errors[0] < 0.6 * errors[1]
    record = json.loads((folder / "results.json").read_bytes())
    assert record["fidelity"] == {"column": "source", "level": "experiment"}
    assert record["rows"] == {"used": 16, "train": 12, "test": 4, "without_target": 0}


def test_new_cheap_results_inform_their_own_rows(drag, tmp_path):
    study, folder = drag
    new = MAKE["drag"](np.random.default_rng(3), 2, 2)
    X = new[["angle", "mach"]]
    out, said = predicted(folder, new, tmp_path)
    cheap = {"drag @ simulation": [*new["drag"][:2], np.nan, np.nan]}
    assert out["Predicted drag"].to_numpy() == pytest.approx(study.model.predict(X, measured=cheap))
    assert out["Measured values used"].notna().tolist() == [True, True, False, False]
    assert "the level “experiment”" in said
    # Without a level, a value of the target is never taken for a cheap result.
    out, _ = predicted(folder, new.drop(columns="source"), tmp_path)
    assert out["Predicted drag"].to_numpy() == pytest.approx(study.model.predict(X))


def test_evaluate_scores_only_the_level_that_the_model_predicts(drag):
    study, folder = drag
    new = MAKE["drag"](np.random.default_rng(4), 20, 10)
    expected = rmse(study.model.predict(new[["angle", "mach"]][20:]) - new["drag"][20:])
    assert evaluate_model(folder, new).metrics["rmse"] == pytest.approx(expected)
    assert evaluate_model(folder, DRAG).seen == 12
    with pytest.raises(GPStudioError, match="no row of this file has it"):
        evaluate_model(folder, new[:20])


def test_a_test_file_is_scored_on_the_level_alone(small_study, tmp_path):
    MAKE["drag"](np.random.default_rng(5), 7, 5).to_csv(tmp_path / "test.csv", index=False)
    study = small_study(DRAG, "drag", fidelity="source", test_file=tmp_path / "test.csv")
    assert (len(study.split.train), len(study.split.test)) == (16, 5)
    assert study.summary.joint.related[0].rows <= 80
