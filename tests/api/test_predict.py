import numpy as np
import openpyxl
import pandas as pd
import pytest

from gpstudio import GaussianProcessRegressor, GPStudioError, predict_file, save_model
from gpstudio.api import predict


@pytest.fixture(scope="module")
def model(clean_table, small_study):
    frame = clean_table(40).assign(lot=["007", "A"] * 20)
    frame["y"] += frame["lot"] == "A"
    return small_study(frame, missing="-200").model


@pytest.fixture
def files(model, clean_table, tmp_path):
    save_model(model, tmp_path / "model.pkl")
    new = 0.25 + clean_table(7, seed=1).drop(columns="y") / 2
    new.assign(lot="007", note="=1+1").iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    return tmp_path / "model.pkl", tmp_path / "new.csv"


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_blocks_give_the_models_own_numbers(model, files, tmp_path, monkeypatch, name):
    monkeypatch.setattr(predict, "BLOCK_ROWS", 3)
    out = predict_file(*files, out=tmp_path / name, level=0.8, lang="en")
    written = pd.read_csv(out) if name.endswith("csv") else pd.read_excel(out, engine="openpyxl")
    new = pd.read_csv(files[1], dtype={"lot": str})
    expected = [*model.predict(new, return_std=True), *model.predict_interval(new, level=0.8)]
    columns = ["Predicted y", "Standard deviation", "80% lower", "80% upper"]
    assert pytest.approx(np.array(expected), rel=1e-10) == written[columns].to_numpy().T
    assert written["Extrapolation"].tolist() == ["no"] * 7
    assert set(written["note"]) == {"'=1+1" if name.endswith("csv") else "=1+1"}


def test_far_rows_new_labels_and_the_studys_missing_code_are_marked(model, files):
    files[1].write_text("a,b,c,lot\n9,.5,.5,A\n.5,.5,.5,B\n-200,.5,.5,A\n")
    written = pd.read_csv(predict_file(*files))
    assert written["是否外推"].tolist() == ["是", "是", "否"]
    assert written["空白输入个数"].tolist() == [0, 0, 1]
    blank = pd.DataFrame({"a": [np.nan], "b": 0.5, "c": 0.5, "lot": "A"})
    assert written["y（预测）"][2] == pytest.approx(model.predict(blank)[0])


def test_a_classifier_writes_labels_and_probabilities(clean_table, small_study, files):
    model = small_study(clean_table(45, classes=3)).model
    save_model(model, files[0])
    written = pd.read_csv(predict_file(*files, lang="en"))
    assert written["Predicted y"].tolist() == model.predict(written).tolist()
    probabilities = written[["P(low)", "P(mid)", "P(top)"]].to_numpy()
    assert probabilities == pytest.approx(model.predict_proba(written))


def test_the_files_own_cells_come_back_as_written(files, tmp_path):
    lines = ["code,serial,a,b,c,lot", "1.10,007,0.50,-200,-0.5,007", "1.1,,5e-1,NA,0.25,A"]
    files[1].write_text("\n".join([*lines, ""]))
    written = predict_file(*files).read_text("utf-8-sig").splitlines()
    assert [",".join(line.split(",")[:6]) for line in written] == lines
    sheet = openpyxl.load_workbook(predict_file(*files, out=tmp_path / "out.xlsx")).active
    assert [cell.value for cell in sheet[2][:6]] == ["1.10", "007", 0.5, -200, -0.5, "007"]


def test_the_saved_model_remembers_units(clean_table, small_study, files):
    frame = clean_table(20)
    model = small_study(frame.assign(a=frame["a"].map("{:.4f} g".format))).model
    save_model(model, files[0])
    files[1].write_text("a,b,c\n200 mg,.5,.5\n0.2 g,.5,.5\n")
    written = pd.read_csv(predict_file(*files, lang="en"))
    expected = model.predict(pd.DataFrame({"a": [0.2], "b": 0.5, "c": 0.5}))[0]
    assert written["Predicted y"].tolist() == pytest.approx([expected] * 2)
    assert written["a"].tolist() == ["200 mg", "0.2 g"]


def test_no_file_or_column_is_replaced_unasked(files):
    first, second = (predict_file(*files, lang="en") for _ in range(2))
    assert (first.name, second.name) == ("new_predictions.csv", "new_predictions_2.csv")
    again = pd.read_csv(predict_file(files[0], first, lang="en"))
    assert again["Predicted y (2)"].tolist() == pytest.approx(again["Predicted y"].tolist())
    with pytest.raises(GPStudioError, match="is an input"):
        predict_file(*files, out=files[1])


def test_missing_columns_are_named_and_nothing_is_written(files, tmp_path):
    files[1].write_text("a,c\n1,2\n")
    with pytest.raises(GPStudioError, match=r"b.*lot"):
        predict_file(*files)
    assert sorted(tmp_path.iterdir()) == sorted(files)


def test_added_columns_are_in_the_language_of_the_study(clean_table, small_study, files):
    save_model(small_study(clean_table(20), lang="en").model, files[0])
    assert "Predicted y" in pd.read_csv(predict_file(*files))
    assert "y（预测）" in pd.read_csv(predict_file(*files, lang="zh"))


def test_a_new_combination_is_flagged_with_its_inputs(tmp_path):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.random((60, 2)), columns=["a", "c"])
    X["b"] = X["a"] + random.normal(0, 0.03, 60)
    save_model(GaussianProcessRegressor("rbf").fit(X, X["a"] + X["c"]), tmp_path / "model.pkl")
    (tmp_path / "new.csv").write_text("a,b,c\n0.9,0.1,0.5\n0.5,0.5,0.5\n0.5,0.5,7\n")
    written = pd.read_csv(predict_file(tmp_path / "model.pkl", tmp_path / "new.csv", lang="en"))
    assert written["Extrapolation"].tolist() == ["yes", "no", "yes"]
    assert written["Unfamiliar inputs"].fillna("").tolist() == ["a, b", "", "c"]
