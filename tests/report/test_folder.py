import hashlib
import json
import re
import runpy
import shutil
import sys
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn import metrics

from gpstudio import load_model, run_study
from gpstudio.report.folder import write_folder

SHEETS = (
    "原始数据 处理后数据 训练集 测试集 指标 预测 混淆矩阵 分类报告 学习曲线 特征重要性 "
    "图表清单 参数 CV汇总 CV折1_预测 CV折2_预测 验证集 参数与配置（分组） 报告摘要"
)
FIGURES = {
    "regression": "feature_relevance_topN pred_vs_true true_vs_pred_line residuals_hist "
    "residuals_qq residuals_vs_pred learning_curve",
    "binary": "learning_curve confusion_matrix roc_curve pr_curve threshold_curve "
    "calibration_curve class_distribution",
}


def workbook(folder):
    return folder / f"{folder.name}.xlsx"


def record(folder, name="results"):
    return json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))


def run_script(path, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [str(path), *map(str, arguments)])
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(str(path), run_name="__main__")
    return stop.value.code


@pytest.mark.parametrize("kind", FIGURES)
def test_the_folder_has_the_promised_names(folder, kind):
    made = folder(kind, "zh")
    stamp = re.fullmatch(r"高斯过程（GP）- GaussianProcess分析结果_(\d{8}_\d{6})", made.name)[1]
    promised = {f"{name}.png" for name in FIGURES[kind].split()}
    promised |= {"gaussian_process_model.pkl", "model_metadata.json", "predict_template.py"}
    promised |= {f"repro_template_{stamp}.py", "results.json", "report.html", "report.docx"}
    assert promised <= {path.name for path in made.iterdir()}

    book = openpyxl.load_workbook(workbook(made))
    names = [n for n in SHEETS.split() if kind == "binary" or n not in ("混淆矩阵", "分类报告")]
    assert book.sheetnames[: len(names)] == names
    assert book.active.title == "报告摘要"
    assert book["指标"]["A1"].value == "表5 高斯过程性能指标表"
    assert book["CV折2_预测"]["A1"].value.endswith(" 高斯过程第2折预测结果表")


def test_every_figure_is_indexed_with_working_links_and_its_data(folder):
    made = folder("regression", "zh")
    rows = list(openpyxl.load_workbook(workbook(made))["图表清单"].iter_rows(min_row=3))
    assert {row[0].value for row in rows} == {path.name for path in made.glob("*.png")}
    for number, (file, caption, _, data) in enumerate(rows, 1):
        assert caption.value.startswith(f"图{number} 高斯过程")
        assert (made / file.hyperlink.target).is_file()
        assert len(pd.read_csv(made / data.hyperlink.target.replace("\\", "/"))) > 0


def test_sheets_model_and_metrics_agree(folder, study):
    made, result = folder("regression", "zh"), study("regression")
    sheets = pd.read_excel(
        workbook(made), ["预测", "测试集", "原始数据"], header=1, engine="openpyxl"
    )
    test = sheets["预测"].query("数据集 == '测试集'")
    truth = sheets["原始数据"].iloc[:, -1].to_numpy()[test["源行号"] - 2]
    np.testing.assert_allclose(test["真实值"], truth)
    scores = record(made)["metrics"]["test"]
    assert scores["rmse"] == pytest.approx(metrics.root_mean_squared_error(truth, test["预测值"]))
    assert scores["r2"] == pytest.approx(metrics.r2_score(truth, test["预测值"]))
    model = load_model(made / "gaussian_process_model.pkl")
    rows = result.source.frame.iloc[test["源行号"] - 2]
    np.testing.assert_allclose(model.predict(rows), test["预测值"], rtol=1e-9)


def test_class_probabilities_stand_under_their_own_class(folder):
    made = folder("multiclass", "en")
    test = pd.read_excel(workbook(made), "Predictions", header=1, engine="openpyxl").query(
        "Set == 'Test'"
    )
    given = [row[f"Probability of class {row['True class']}"] for _, row in test.iterrows()]
    assert record(made)["metrics"]["test"]["log_loss"] == pytest.approx(-np.log(given).mean())


def test_the_records_have_the_same_keys_in_both_languages(folder, study):
    def keys(value):
        return {k: keys(v) for k, v in value.items()} if isinstance(value, dict) else None

    chinese, english = (record(folder("regression", language)) for language in ("zh", "en"))
    assert keys(chinese) == keys(english)
    assert chinese["rows"] == {"used": 70, "train": 56, "test": 14, "without_target": 0}
    assert chinese["features"] == list(study("regression").data.features)


def test_the_metadata_names_the_input_and_labels_each_model(folder, study):
    made = folder("binary", "zh")
    content, metadata = study("binary").source.content, record(made, "model_metadata")
    assert (made / "repro_inputs" / "data's.csv").read_bytes() == content
    assert metadata["input"]["sha256"] == hashlib.sha256(content).hexdigest()
    assert [column["type"] for column in metadata["columns"]] == [*["number"] * 4, "category"]
    rows = {name: load_model(made / name).summary_.rows for name in metadata["files"]}
    assert rows == {name: file["rows"] for name, file in metadata["files"].items()}
    assert sorted(rows.values()) == [56, 70]


def test_a_moved_folder_predicts_shuffled_and_extra_columns(folder, study, tmp_path, monkeypatch):
    moved = shutil.copytree(folder("regression", "en"), tmp_path / "别处")
    result = study("regression")
    new = result.source.frame.iloc[:5, -2::-1].assign(extra="x")
    new.to_csv(tmp_path / "new.csv", index=False)
    arguments = (tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    assert run_script(moved / "predict_template.py", monkeypatch, *arguments) == 0
    written = pd.read_csv(tmp_path / "out.csv").select_dtypes("number")
    assert any(np.allclose(values, result.model.predict(new)) for _, values in written.items())


def test_a_quick_study_of_a_frame_repeats_and_notices_a_change(tmp_path, monkeypatch, capsys):
    x = np.linspace(0, 6, 40)
    frame = pd.DataFrame({"x": x, "y": np.cos(x) + np.sin(40 * x) / 5})
    small = {"cv_folds": 2, "curve_points": 2, "dpi": 50, "jobs": 1, "kernel": "matern"}
    result = run_study(frame, target="y", quick=True, figure_format="svg", **small)
    made = write_folder(result, tmp_path, "en").rename(tmp_path / "moved")
    assert {"prediction_interval.png", "prediction_interval.svg"} <= {
        p.name for p in made.iterdir()
    }
    assert not [*made.glob("report.*"), *made.glob("figure_data")]

    [script] = made.glob("repro_template_*.py")
    assert "SRC_FILE = 'repro_inputs/data.csv'" in script.read_text(encoding="utf-8")
    assert run_script(script, monkeypatch) == 0
    assert "The numbers match" in capsys.readouterr().out
    frame.assign(y=2 * frame.y).to_csv(made / "repro_inputs" / "data.csv", index=False)
    assert run_script(script, monkeypatch) == 1
    assert "do NOT match" in capsys.readouterr().out


def test_scripts_hold_awkward_names_as_text(folder, study):
    for language in ("zh", "en"):
        made = folder("regression", language)
        [script] = made.glob("repro_template_*.py")
        names = runpy.run_path(str(script))
        assert names["OPTIONS"]["target"] == study("regression").data.target
        assert (made / names["SRC_FILE"]).is_file()
        assert runpy.run_path(str(made / "predict_template.py"))["MODEL_FILE"].is_file()


def test_an_interrupt_midway_leaves_nothing(study, tmp_path):
    def interrupt(done, total):
        assert list(tmp_path.glob("*/*.xlsx"))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_folder(replace(study("regression"), explanations=None), tmp_path, "zh", interrupt)
    assert not list(tmp_path.iterdir())
