import re
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gpstudio import plan_experiments, read_table
from gpstudio.cli import main
from gpstudio.report import drawing
from gpstudio.report.experiments import as_text, predictions
from gpstudio.report.workbook import write_frames

ASK = ["--target", "强度", "--goal", "max", "--batch", "3"]
read_excel = partial(pd.read_excel, engine="openpyxl")


def strength(runs):
    return (60 - (runs["temp"] - 140) ** 2 / 250 + 4 * (runs["=kind"] == "=1+1")).round(2)


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LC_ALL", "en_GB.UTF-8")
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(
        {
            "Run": np.arange(1, 13),
            "date": pd.date_range("2024-03-01", periods=12),
            "temp": rng.uniform(60, 180, 12).round(1),
            "=kind": ["=1+1", "@b"] * 6,
        }
    )
    runs["强度"] = strength(runs).mask(runs["Run"] == 12)
    runs["cost"] = (runs["temp"] / 10 + rng.normal(0, 0.5, 12)).round(2).mask(runs["Run"] == 12)
    runs["notes"] = ["cracked", None, "redo"] + [None] * 9
    write_frames(Path("runs.xlsx"), {"mine": runs})
    return runs


@pytest.mark.parametrize(
    ("language", "first", "second", "header"),
    [
        ("en", "runs_next", "runs_next_2", "Chance of cost ≤ 15"),
        ("zh", "runs_下一批", "runs_下一批_2", "cost ≤ 15 的概率"),
    ],
)
def test_the_workbook_is_filled_in_and_given_back(runs, language, first, second, header):
    flags = [*ASK, "--limit", "cost<=15", "--step", "temp=0.5", "--lang", language]
    original = Path("runs.xlsx").read_bytes()
    assert main(["suggest", "runs.xlsx", *flags]) == 0
    assert Path("runs.xlsx").read_bytes() == original
    assert Path(f"{first}.png").read_bytes().startswith(b"\x89PNG")

    written = read_excel(f"{first}.xlsx")
    pd.testing.assert_frame_equal(written[:12], runs, check_dtype=False)
    added = written[12:]
    assert added["Run"].tolist() == [13, 14, 15]
    assert added[["date", "强度", "cost", "notes"]].isna().all(axis=None)
    expected = read_excel(f"{first}.xlsx", sheet_name=1, header=1, nrows=3)
    assert expected["temp"].tolist() == added["temp"].tolist()
    assert expected.iloc[:, 1].tolist() == [14, 15, 16]
    assert expected[header].between(0, 1).all()
    assert expected.iloc[0, 4] == pytest.approx(strength(added).iloc[0], abs=1)

    book = openpyxl.load_workbook(f"{first}.xlsx")
    assert not any(cell.data_type == "f" for page in book for row in page.rows for cell in row)
    for row in (14, 15):  # the third is still under way
        book.worksheets[0].cell(row, 5, strength(added)[row - 2])
        book.worksheets[0].cell(row, 6, added["temp"][row - 2] / 10)
    book.active = 1
    book.save(f"{first}.xlsx")
    filled = Path(f"{first}.xlsx").read_bytes()
    assert main(["suggest", f"{first}.xlsx", "--lang", language]) == 0
    assert Path(f"{first}.xlsx").read_bytes() == filled

    again = read_table(f"{second}.xlsx", target="强度").frame
    assert list(again) == list(runs)
    assert (len(again), again["强度"].count()) == (18, 13)
    assert again["temp"][:15].tolist() == written["temp"].tolist()
    assert not again.duplicated(["temp", "=kind"]).any()


@pytest.mark.parametrize("sheet", ["new", "2"])
def test_the_first_file_s_layout_does_not_spoil_the_next_round(runs, sheet):
    with pd.ExcelWriter("book.xlsx") as book:
        runs[:5].to_excel(book, sheet_name="old", index=False)
        runs.drop(columns="=kind").to_excel(book, sheet_name="new", index=False, startrow=2)
    flags = [*ASK, "--sheet", sheet, "--header-row", "3", "--date-order", "dmy", "--lang", "en"]
    for file in ("book.xlsx", "book_next.xlsx"):
        assert main(["suggest", file, *flags]) == 0
    again = read_excel("book_next_2.xlsx")
    assert len(again) == 18
    pd.testing.assert_frame_equal(again[:12], runs.drop(columns="=kind"), check_dtype=False)


def test_printed_numbers_line_up_and_keep_their_digits(runs):
    listed = pd.DataFrame({"temp": [130, 140.125, 150.5], "=kind": "@b"})
    plan = plan_experiments(runs, "强度", "max", 3, candidates=listed)
    header, *rows = as_text(predictions(plan, "en"))
    assert {row[header.index("temp")] for row in rows} == {"130.000", "140.125", "150.500"}


def test_a_sheet_that_was_added_to_the_workbook_can_be_chosen(runs):
    path, _ = plan_experiments("runs.xlsx", "强度", "max", 1).save()
    with pd.ExcelWriter(path, mode="a", engine="openpyxl") as book:
        runs[:8].drop(columns="=kind").to_excel(book, sheet_name="part", index=False)
    assert len(plan_experiments(path, "强度", "max", 1, sheet="part").table) == 8


def test_cells_that_are_read_as_blanks_keep_their_words(runs):
    runs = runs.astype({"强度": object})
    runs.loc[[1, 2], "强度"] = "failed", "N/A"
    runs.loc[3, "cost"] = -999
    write_frames(Path("runs.xlsx"), {"mine": runs})
    path = "runs.xlsx"
    for _ in range(2):
        plan = plan_experiments(path, "强度", "max", 1, exclude="cost", missing=["failed", -999])
        path, _ = plan.save()
        page = openpyxl.load_workbook(path).worksheets[0]
        assert [cell.value for cell in page["E"][1:5]] == runs["强度"][:4].tolist()
        assert page["F5"].value == -999
        assert plan.table["强度"].count() == 9


@pytest.mark.parametrize("out", ["runs.xlsx", "sub/../runs.xlsx", "list.xlsx", "next.csv"])
def test_an_input_is_never_the_output(runs, out, capsys):
    Path("sub").mkdir()
    write_frames(Path("list.xlsx"), {"list": runs})
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    assert main(["suggest", "runs.xlsx", *ASK, "--candidates", "list.xlsx", "--out", out]) == 1
    assert "--out" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_only_the_file_that_out_names_is_replaced():
    for name in ("next.xlsx", "next.png"):
        Path(name).write_text("mine")
    saved = plan_experiments("runs.xlsx", "强度", 55, 1, exclude="cost,notes").save("next.xlsx")
    assert saved == (Path("next.xlsx"), Path("next_2.png"))
    assert Path("next.png").read_text() == "mine"
    assert len(read_excel("next.xlsx")) == 13


def test_a_failed_write_leaves_nothing(monkeypatch, capsys):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(drawing, "save_chart", full_disk)
    assert main(["suggest", "runs.xlsx", *ASK]) == 1
    assert "No space left" in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["runs.xlsx"]


def test_the_design_space_and_the_candidates_come_from_toml(capsys):
    Path("plan").mkdir()
    listed = pd.DataFrame({"temp": np.arange(100, 200, 10).repeat(2), "=kind": ["=1+1", "@b"] * 10})
    write_frames(Path("plan/list.xlsx"), {"list": listed})
    Path("plan/space.toml").write_text(
        """
        target = "强度"
        goal = "explore"
        batch = 2
        exclude = ["cost"]
        candidates = "list.xlsx"
        bounds.temp = [175, 195]
        fix."=kind" = "@b"
        """,
        encoding="utf-8",
    )
    assert main(["suggest", "runs.xlsx", "--config", "plan/space.toml", "--out", "o.xlsx"]) == 0
    assert sorted(read_excel("o.xlsx")["temp"][12:]) == [180, 190]
    assert re.search(r"keep the rules: 2 of 20.*o\.xlsx", capsys.readouterr().out, re.DOTALL)
