import json
import re
import shutil
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from gpstudio import GPStudioError, render_study, run_study
from gpstudio.api.styling import resolve, style_of
from gpstudio.cli import main
from gpstudio.locales import message
from gpstudio.options import StyleOptions
from gpstudio.report.drawing import save_chart
from gpstudio.report.names import split_unit
from gpstudio.report.stored import read_study
from gpstudio.report.stored.schema import RECORDS, attributes
from gpstudio.report.stored.values import Reader, Writer
from gpstudio.report.study_contents import contents
from gpstudio.report.style import Style

SAMPLES = Path(__file__).parent / "samples"  # written by earlier releases: never regenerate them
pytestmark = pytest.mark.usefixtures("undrawn")


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def record(folder):
    return json.loads((folder / "results.json").read_bytes())


def numbers(folder):
    """Each sheet's numbers, column by column. Sheets of settings and of figures are left out."""
    [path] = folder.glob("*.xlsx")
    sheets = pd.read_excel(path, None, header=1, engine="openpyxl")
    skipped = ("参数", "参数与配置（分组）", "Parameters", "Settings by stage")
    return [
        [
            [cell for cell in values if isinstance(cell, int | float) and cell == cell]
            for _, values in frame.items()
        ]
        for name, frame in sheets.items()
        if name not in skipped
    ]


@pytest.fixture
def no_fitting(monkeypatch):
    for estimator in ("regressor.GaussianProcessRegressor", "classifier.GaussianProcessClassifier"):
        monkeypatch.setattr(f"gpstudio.estimators.{estimator}.fit", None)


@pytest.mark.parametrize(("kind", "language"), [("regression", "zh"), ("multiclass", "en")])
def test_render_changes_no_number_and_leaves_its_source(folder, request, tmp_path, kind, language):
    source = shutil.copytree(folder(kind, language), tmp_path / "source")
    before = snapshot(source)
    request.getfixturevalue("no_fitting")
    made = render_study(source, lang="zh" if language == "en" else "en")
    assert (made.parent, snapshot(source)) == (tmp_path, before)
    assert numbers(made) == numbers(source)
    for key in record(source).keys() - {"findings", "options"}:
        assert record(made)[key] == record(source)[key]
    model = "gaussian_process_model.pkl"
    assert (made / model).read_bytes() == (source / model).read_bytes()


@pytest.mark.parametrize("sample", ["0.1.0-regression-zh", "0.1.0-multiclass-en"])
def test_a_folder_of_the_first_release_keeps_its_numbers(no_fitting, tmp_path, sample):
    source = SAMPLES / sample
    made = render_study(source, out=tmp_path, lang="en" if sample.endswith("zh") else "zh")
    old, new = record(source), record(made)
    for key in ("rows", "metrics", "test_intervals", "cross_validation", "learning_curve"):
        assert new[key] == old[key]
    assert new["uncertainty"] == old["uncertainty"]
    assert [{key: b[key] for key in old["baselines"][0]} for b in new["baselines"]] == old[
        "baselines"
    ]
    for measure, values in old["importance"].items():
        assert new["importance"][measure] == pytest.approx(values, rel=1e-12)
    # Every column of numbers in the old workbook is in the new one, sheet by sheet.
    for before, after in zip(numbers(source), numbers(made), strict=True):
        for column in filter(None, before):
            assert any(each == pytest.approx(column, rel=1e-9, abs=1e-12) for each in after)
    assert (made / "effect_surface.png").is_file()
    assert read_study(made).metrics == old["metrics"]


@pytest.mark.parametrize("sample", ["0.2.0-fidelity-en", "0.2.0-clinical-zh"])
def test_a_stored_study_is_drawn_again_with_all_its_results(no_fitting, tmp_path, sample):
    source = SAMPLES / sample
    old, new = record(source), record(render_study(source, out=tmp_path))
    assert [each["code"] for each in new["findings"]] == [each["code"] for each in old["findings"]]
    for key in old.keys() - {"findings", "notes", "version", "versions"}:  # their words may change
        assert new[key] == old[key]


def test_an_early_quick_study_of_a_dataframe_keeps_its_rows_and_folds(no_fitting, tmp_path):
    source = SAMPLES / "0.1.0-frame-quick-zh"
    made = render_study(source, out=tmp_path)
    assert record(made)["cross_validation"] == record(source)["cross_validation"]
    assert read_study(made).data.source_rows[0] == 1


def test_an_early_folder_without_its_workbook_is_run_again_and_says_so(tmp_path):
    source = shutil.copytree(SAMPLES / "0.1.0-regression-zh", tmp_path / "source")
    (source / "results.xlsx").unlink()
    remarks = []
    made = render_study(source, progress=lambda said, done, total: remarks.append(said.key))
    assert "render.refitting" in remarks
    assert record(made)["rows"] == record(source)["rows"]


def test_the_schema_lists_every_field_of_a_result():
    """A field that is missing here would be lost when a folder is rendered."""
    beside = {"study": {"model", "summary", "final_model"}, "source": {"content"}}
    for name, (kind, _) in RECORDS.items():
        names = {f.name for f in fields(kind)} if is_dataclass(kind) else set(kind._fields)
        assert names == {*attributes(name).values(), *beside.get(name, ())}


def round_trip(value):
    writer = Writer()
    text = json.dumps(writer.write(value), allow_nan=False)
    return Reader(bytes(writer.arrays)).read(json.loads(text))


def test_every_kind_of_column_is_stored_as_it_is():
    frame = pd.DataFrame(
        {
            "number": [0.1, np.nan, -np.inf],
            "whole": [1, 2, 2**60],
            "flag": [True, False, True],
            "text": ["=a", np.nan, "甲"],
            "mixed": [1.5, "x", np.nan],
            "day": pd.to_datetime(["2024-01-01", None, "2024-03-01"]),
            "zoned": pd.to_datetime(["2024-01-01"] * 3, utc=True),
        }
    )
    pd.testing.assert_frame_equal(round_trip(frame), frame)


def test_a_sentence_that_the_catalogue_has_lost_is_shown_as_stored():
    stored = Writer().write(message("study.note.no-target", count=3)) | {"key": "study.gone"}
    assert "有 3 个" in Reader(b"").read(stored).render("zh")


@pytest.mark.parametrize(
    ("change", "words"),
    [({"version": 99}, "newer gpstudio"), ({"study": {"is": "os.system"}}, "damaged")],
)
def test_a_stored_study_that_cannot_be_read_is_named(folder, tmp_path, change, words):
    source = shutil.copytree(folder("regression", "zh"), tmp_path / "source")
    with zipfile.ZipFile(source / "study_data.zip", "w") as archive:
        archive.writestr("study.json", json.dumps({"version": 1} | change))
        archive.writestr("arrays.bin", b"")
    with pytest.raises(GPStudioError, match=f"study_data.zip.*{words}"):
        render_study(source)


def test_no_array_of_objects_is_read():
    with pytest.raises(ValueError, match="OBJECT"):
        Reader(bytes(8)).read({"is": "array", "type": "O", "shape": [1], "start": 0})


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("style.toml", "font_sise = 9", "style.toml.*font-sise.*font-size"),
        ("style.toml", "width = 5", "style.toml.*--width cannot be"),
        ("style.toml", "font = ", "style.toml is not valid"),
        ("style.toml", 'font = "No Such Font"', "No Such Font"),
        ("names.csv", "column,name\nknid,Kind\n", "names.csv.*knid.*kind"),
        ("names.csv", "column,colour\nkind,red\n", "names.csv.*colour"),
        ("names.csv", "column,name\nkind,a\nkind,b\n", "names.csv.*twice"),
        ("names.csv", "column,name\nkind,=1+1\n", "names.csv.*two columns"),
        ("names.csv", "", "names.csv"),
    ],
)
def test_a_bad_style_or_names_file_is_named(folder, tmp_path, name, content, words):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(GPStudioError, match=words):
        render_study(
            folder("regression", "zh"), out=tmp_path / "out", **{Path(name).stem: tmp_path / name}
        )
    assert not (tmp_path / "out").exists()


def test_the_source_folder_is_never_written_to(folder, tmp_path):
    source = folder("regression", "zh")
    with pytest.raises(GPStudioError, match="lies within"):
        render_study(source, out=source / "inner")
    with pytest.raises(GPStudioError, match="not the result folder"):
        render_study(tmp_path)


def test_flags_override_the_style_file_and_that_the_preset(tmp_path):
    (tmp_path / "s.toml").write_text(
        'preset = "zh-core"\nwidth = 70\nfont_size = 7\nnames = "n.csv"'
    )
    found = resolve(StyleOptions(style=tmp_path / "s.toml", font_size=9, greyscale=False))
    assert (found.dpi, found.width, found.font_size, found.greyscale) == (600, 70, 9, False)
    assert (found.names, found.font[-1]) == (tmp_path / "n.csv", "Noto Serif SC")


def test_the_filled_in_template_names_everything_and_stays_text(folder, study, tmp_path):
    source, target = folder("regression", "zh"), study("regression").data.target
    names = pd.read_csv(source / "names_template.csv", dtype=str)
    names["name_en"] = [f"=<u>${k}$</u>" for k in range(len(names))]
    names["unit"] = ["MPa" if original == target else None for original in names["column"]]
    names.to_csv(tmp_path / "names.csv", index=False)
    words = ["render", source, "--names", tmp_path / "names.csv", "--lang", "en", "--bilingual"]
    assert main([*map(str, words), "--out", str(tmp_path / "out")]) == 0
    [made] = (tmp_path / "out").iterdir()
    page = (made / "report.html").read_text(encoding="utf-8")
    assert "=&lt;u&gt;$0$&lt;/u&gt;" in page
    assert "<u>" not in page
    assert "=1+1" not in page
    assert "RMSE (MPa)" in page
    assert "Performance of the Gaussian process<br>表" in page
    assert record(made)["features"] == record(source)["features"]


def test_every_axis_of_a_quantity_has_its_unit(study):
    result = study("regression")
    names = pd.DataFrame(
        {"column": [result.data.target, "<b>x</b>"], "name": ["Y", "X"], "unit": ["m/s", "K"]}
    )
    style = style_of(StyleOptions(units="slash"), names, [result])
    labels = {}
    for chart in contents(result, "en", style.names).charts:
        chart.draw(figure := Figure())
        labels[chart.name] = {t for a in figure.axes for t in (a.get_xlabel(), a.get_ylabel())}
    assert labels["pred_vs_true"] == {"True Y/(m/s)", "Predicted Y/(m/s)"}
    assert "X/K" in labels["effect_curves"]
    for name in ("residuals_hist", "learning_curve", "shap_beeswarm", "baseline_comparison"):
        assert any(label.endswith("/(m/s)") for label in labels[name])


@pytest.mark.parametrize(
    ("header", "parts"),
    [
        ("温度（℃）", ("温度", "℃")),
        ("rate [mg/L]", ("rate", "mg/L")),
        ("强度/MPa", ("强度", "MPa")),
        ("速率/(m/s)", ("速率", "m/s")),
        ("Ca/K", ("Ca/K", "")),
        ("carbon (C)", ("carbon (C)", "")),
        ("size (D50)", ("size (D50)", "")),
    ],
)
def test_a_header_gives_up_its_unit_only_if_it_has_one(header, parts):
    assert split_unit(header) == parts


def test_a_grey_figure_in_every_format(study, tmp_path):
    chart = next(
        c for c in contents(study("regression"), "zh").charts if c.name == "prediction_interval"
    )
    style = Style(dpi=100, width=80 / 25.4, greyscale=True, font_size=9)
    paths = {suffix: tmp_path / f"a.{suffix}" for suffix in ("tiff", "eps", "pdf", "svg")}
    save_chart(chart.draw, paths.values(), style.size(chart.size), style)
    with Image.open(paths["tiff"]) as image:
        assert (image.mode, image.width, image.info["dpi"]) == ("L", 314, (100, 100))
    svg = paths["svg"].read_text(encoding="utf-8")
    assert ">真实值</text>" in svg
    assert all(c[:2] == c[2:4] == c[4:] for c in re.findall(r": #([0-9a-f]{6})", svg))
    pdf, eps = paths["pdf"].read_bytes(), paths["eps"].read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert b"/FontType 42" in eps


def test_several_targets_share_one_report_that_renders_too(clean_table, tmp_path):
    frame = clean_table(40).assign(z=lambda f: np.where(f["a"] > 0.5, "up", "down"))
    small = {"kernel": "matern", "cv_folds": 2, "curve_points": 2, "quick": True, "jobs": 1}
    studies = run_study(frame, ["y", "z"], lang="en", out=tmp_path, **small)
    joint = studies.save_joint()
    assert joint.parent == tmp_path
    table = pd.read_excel(next(joint.glob("*.xlsx")), "All targets", header=1, engine="openpyxl")
    assert table["R²"][2] == pytest.approx(studies["y"].metrics["test"]["r2"])
    assert table["Accuracy"][5] == pytest.approx(studies["z"].metrics["test"]["accuracy"])
    page = (joint / "report.html").read_text(encoding="utf-8")
    assert page.count("Every preprocessing step") == 1
    assert {"y1_pred_vs_true.png", "y2_roc_curve.png"} <= {path.name for path in joint.iterdir()}
    again = record(render_study(joint, lang="zh"))["targets"]
    assert {t: each["metrics"] for t, each in again.items()} == {
        t: s.metrics for t, s in studies.items()
    }
