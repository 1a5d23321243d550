"""Files as people save them, through the commands."""

import shutil
from pathlib import Path

import openpyxl
import pytest

from gpstudio import load_model
from gpstudio.cli import main

FEW_FITS = "--kernel=matern --cv-folds=2 --curve-points=2 --jobs=1 --dpi=50 --quick".split()  # noqa: SIM905
SAVED_BY_LIBREOFFICE = Path(__file__).parents[1] / "tables" / "samples" / "libreoffice.xlsx"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LC_ALL", "en_GB.UTF-8")


def test_a_workbook_with_formulas_and_percentages_is_studied_and_predicted():
    shutil.copy(SAVED_BY_LIBREOFFICE, "runs.xlsx")
    columns = ["--target", "yield", "--features", "kelvin", "loading"]
    assert main(["run", "runs.xlsx", *columns, "--lang", "en", *FEW_FITS]) == 0
    (folder,) = Path("results").iterdir()
    model = load_model(folder / "gaussian_process_model.pkl")
    assert model.annotations_["units"] == {"loading": "%", "yield": "%"}

    assert main(["predict", str(folder), "runs.xlsx", "--out", "out.xlsx"]) == 0
    header, *rows = openpyxl.load_workbook("out.xlsx").active.iter_rows()
    cells = {name.value: [row[place] for row in rows] for place, name in enumerate(header)}
    measured, predicted = ([c.value for c in cells[name]] for name in ("yield", "Predicted yield"))
    assert len(predicted) == 24
    assert predicted == pytest.approx(measured, abs=0.04)  # the noise is 0.008
    assert [cell.value for cell in cells["lot"][:2]] == ["001", "002"]
    shown_so = [name for name, column in cells.items() if "%" in column[0].number_format]
    assert shown_so[:3] == ["loading", "yield", "Predicted yield"]

    Path("new.csv").write_text("kelvin,loading\n350,5\n350,5%\n")
    assert main(["predict", str(folder), "new.csv", "--out", "new.xlsx"]) == 0
    _, bare, signed = openpyxl.load_workbook("new.xlsx").active.iter_rows()
    assert (bare[1].value, bare[1].number_format, signed[1].value) == (5, "General", "5%")
    assert bare[2].value == pytest.approx(signed[2].value)


def test_a_target_may_have_a_comma_in_its_name(clean_table, small_study, capsys):
    name = "Strength(MPa, megapascals)"
    clean_table(20).rename(columns={"y": name}).to_csv("data.csv", index=False)
    assert small_study("data.csv", name, exclude="b,c").data.features == ("a",)
    assert main(["inspect", "data.csv", "--target", f"{name},c"]) == 0
    assert "Inputs: a, b." in capsys.readouterr().out


def test_inspect_shows_both_encodings_and_each_question_once(capsys):
    Path("a.csv").write_bytes("水位,t,x,y\nA,5,1,2\n,,2,3\nB,7,1,4\n,,2,6\n".encode("gbk"))
    assert main(["inspect", "a.csv"]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert "gb18030 gives “水位”" in shown
    assert shown.count("--fill-down none") == 1
    assert main(["inspect", "a.csv", "--encoding", "gbk", "--fill-down", "水位", "t"]) == 0
    assert "--fill-down" not in capsys.readouterr().out
