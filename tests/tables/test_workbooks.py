"""What a workbook holds beside its values: number formats and formulas."""

from pathlib import Path

import openpyxl
import pytest
import xlsxwriter

from gpstudio.tables import read_table

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize("name", ["libreoffice.xlsx", "libreoffice.ods"])
def test_formulas_and_percentages_saved_by_libreoffice(name):
    table = read_table(SAMPLES / name)
    frame = table.frame
    assert (len(frame), table.percent) == (24, ("loading", "yield"))
    assert frame["loading"][:3].tolist() == [0.02, 0.05, 0.08]
    assert frame["kelvin"].tolist() == pytest.approx(frame["celsius"] + 273.15)
    assert frame["yield"].tolist() == pytest.approx(frame["product"] / 50)


def test_only_a_format_that_scales_is_a_percentage(tmp_path):
    formats = {"a": "0%", "b": "0.000%", "c": '0.0"%"', "d": r"0\%", "e": "0.00"}
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet()
        sheet = book.add_worksheet()
        for column, (name, code) in enumerate(formats.items()):
            sheet.write_column(0, column, [name, 0.5, 0.7], book.add_format({"num_format": code}))
        sheet.write(3, 0, "80%")
    table = read_table(tmp_path / "a.xlsx")
    assert (table.percent, table.frame["a"].tolist()) == (("a", "b"), [0.5, 0.7, 0.8])


def save_with_openpyxl(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def save_with_xlsxwriter(path, rows):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)


@pytest.mark.parametrize("save", [save_with_openpyxl, save_with_xlsxwriter])
def test_formulas_without_a_saved_value_are_named(tmp_path, stop, save):
    path = tmp_path / "a.xlsx"
    rows = [["a", 1, 2.5], ["b", 2, "=B3*2"], ["c", 4, "=B4*2"], ["Total", "=SUM(B2:B4)"]]
    save(path, [["g", "x", "y"], *rows])
    assert "cells: 2; the first is cell C3" in stop("problem.formula", read_table, path)
    assert list(read_table(path, strict=False).problems) == ["y"]
    assert read_table(path, missing="=?").frame["y"].isna().tolist() == [False, True, True]
