"""The workbook is the campaign: what it carries between rounds, and the slips that it meets."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gpstudio import GPStudioError, plan_experiments, suggest
from gpstudio.cli import main
from gpstudio.report import drawing

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(autouse=True)
def without_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(drawing, "save_chart", lambda draw, paths, size: paths[0].touch())


def fill(path, **cells):
    """Type into the rows whose first named column is blank. Each value is a function of the row."""
    book = openpyxl.load_workbook(path)
    header, *rows = book.worksheets[0].rows
    names = [cell.value for cell in header]
    for row in (row for row in rows if row[names.index(next(iter(cells)))].value is None):
        for name, typed in cells.items():
            row[names.index(name)].value = typed(
                dict(zip(names, (c.value for c in row), strict=True))
            )
    book.save(path)
    return path


def rules(plan):
    return [str(rule) for rule in plan.space.rules]


def test_a_campaign_runs_from_a_design_with_no_further_options(capsys):
    space = "--bounds T=60:200 dose=1:5 --levels additive=none,NA rpm=100,200 --step T=5"
    goals = "--runs 10 --target yield cost --goal max min --lang en --out first.xlsx"
    condition = ["--condition", "dose = 0 if additive = none"]
    assert main(["design", *space.split(), *goals.split(), *condition]) == 0
    with pytest.warns(UserWarning, match="No result has been added"):
        assert len(suggest("first.xlsx")) == 5
    results = {
        "yield": lambda r: 90 - (r["T"] - 150) ** 2 / 200 + r["dose"],
        "cost": lambda r: r["T"] / 9,
    }
    for file in ("first.xlsx", "first_next.xlsx"):
        assert main(["suggest", str(fill(file, **results)), "--lang", "en"]) == 0
    assert "Pareto" in openpyxl.load_workbook("first_next_2.xlsx")["Best"]["A1"].value
    table = pd.read_excel("first_next_2.xlsx", engine="openpyxl", keep_default_na=False)
    assert len(table) == 20
    assert plan_experiments("first_next_2.xlsx").table["additive"].count() == 20
    assert (table["T"] % 5 == 0).all()
    assert ((table["dose"] == 0) == (table["additive"] == "none")).all()
    capsys.readouterr()
    assert main(["suggest", "first.xlsx", "--lang", "en"]) == 0
    assert (
        "from round 1, but first_next_2.xlsx beside it is from round 3" in capsys.readouterr().out
    )


def test_rules_and_roles_outlast_the_rows_that_showed_them(recipes):
    recipes = recipes[:8].assign(gloss=np.nan)
    first = plan_experiments(recipes, "strength", "max")
    weighed = {"strength": lambda r: r["temp"] / 20, "resin": lambda r: r["resin"] + 1.7}
    path = fill(first.save(lang="en")[0], **weighed, gloss=lambda r: r["sand"] ** 0.5)
    second = plan_experiments(path)
    assert rules(second) == rules(first)
    assert list(second.settings) == ["resin", "sand", "water", "temp"]
    np.testing.assert_allclose(second.settings.iloc[:, :3].sum(axis=1), 100)
    assert any("= 100" in str(w) and ": 10, 11, 12, 13, 14." in str(w) for w in second.warnings)
    assert len(plan_experiments(path, mixtures=False).space.constraints) == 0


def test_an_option_replaces_only_what_the_workbook_says_of_its_columns(runs):
    runs["cost"] = runs["temp"] / 10 + runs["time"]
    options = {"step": {"temp": 5}, "constraint": "temp + 10*time <= 200", "limit": "cost <= 20"}
    path, _ = plan_experiments(runs, "strength", "max", 2, **options).save()
    plan = plan_experiments(path, bounds="temp=100:150", fix="catalyst=A", constraint="time >= 2")
    assert rules(plan)[0] == "temp from 100 to 150 in steps of 5"
    assert rules(plan)[2:] == ["catalyst fixed at A", "“temp + 10*time <= 200”", "“time >= 2”"]
    assert (len(plan.settings), plan.problem.limits["cost"][1]) == (2, 20)
    assert list(plan_experiments(path, exclude="catalyst").settings) == ["temp", "time"]
    cheapest = plan_experiments(path, "cost", "min")
    assert (cheapest.problem.results, cheapest.problem.inputs) == (("cost",), (*runs.columns[:3],))
    with pytest.raises(GPStudioError, match="--target is required"):
        plan_experiments(path, resume=False)


def test_the_campaign_sheet_can_be_edited_but_names_no_files(runs):
    path, _ = plan_experiments(runs, "strength", "max", 1).save(lang="en")
    book = openpyxl.load_workbook(path)
    for row in (
        ["--step", "temp=10"],
        ["batch", 3],
        ["out", "other.xlsx"],
        ["candidates", "x.csv"],
    ):
        book["Campaign"].append(row)
    book.save(path)
    plan = plan_experiments(path)
    assert (plan.options.out, plan.options.candidates, len(plan.settings)) == (None, None, 3)
    assert plan.space.step[0] == 10


def test_the_candidates_travel_in_the_workbook(runs):
    listed = runs.drop(columns="strength").assign(time=(runs["time"] + 0.005).round(3))
    path, _ = plan_experiments(runs, "strength", "max", 2, candidates=listed).save()
    for _ in range(2):
        plan = plan_experiments(fill(path, strength=lambda r: 62))
        assert len(plan.settings.merge(listed)) == 2
        path, _ = plan.save()
    assert not plan.table.duplicated().any()


def test_percentages_and_units_keep_their_formats(runs):
    runs["strength"] = runs["strength"].map("{:.1f}%".format)
    runs["time"] = runs["time"].map("{} h".format)
    path, _ = plan_experiments(runs, "strength", "max", 2).save(lang="en")
    for _ in range(2):
        page = openpyxl.load_workbook(path).worksheets[0]
        assert all(cell.number_format.endswith("%") for cell in page["D"][1:])
        assert all(cell.number_format == 'General" h"' for cell in page["B"][1:])
        plan = plan_experiments(fill(path, strength=lambda r: 0.64))
        path, _ = plan.save(lang="en")
    assert "is expected to be 6" in str(plan.advice[1])
    with pytest.raises(GPStudioError, match="jumps in scale in these rows: 36, 37"):
        plan_experiments(fill(path, strength=lambda r: 9.1))


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_results_in_another_unit_stop_the_round(runs, factor):
    path, _ = plan_experiments(runs, "strength", "max", 2).save()
    with pytest.raises(GPStudioError, match="jumps in scale"):
        plan_experiments(fill(path, strength=lambda r: r["temp"] / 2.01 * factor))


def test_a_mistyped_label_in_a_returned_row_is_pointed_out(runs):
    runs["catalyst"] = runs["catalyst"].map({"A": "nickel", "B": "platinum", "C": "copper"})
    saved, _ = plan_experiments(runs, "strength", "max", 1).save()

    def typed(label):
        path = shutil.copy(saved, f"{label}.xlsx")
        return plan_experiments(fill(path, strength=lambda r: 63, catalyst=lambda r: label))

    with pytest.raises(GPStudioError, match=r"Row 32 has “platnum”.*“platinum”"):
        typed("platnum")
    assert typed("Platinum").table["catalyst"].nunique() == 3
    gold = typed("gold")
    assert "catalyst among (nickel, platinum, copper): 32." in str(gold.warnings[0])
    assert "gold" not in gold.settings["catalyst"].tolist()


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_another_spreadsheet_may_save_the_workbook(runs, tmp_path):
    runs["strength"] = runs["strength"].map("{:.1f}%".format)
    path, _ = plan_experiments(runs, "strength", "max", 2, step={"temp": 5}).save()
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--convert-to", "ods", path], check=True, capture_output=True
    )
    ours, theirs = plan_experiments(path), plan_experiments(path.with_suffix(".ods"))
    pd.testing.assert_frame_equal(ours.settings, theirs.settings)
    assert ours.record == theirs.record


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_workbook_of_version_0_1_continues(language):
    path = shutil.copy(SAMPLES / f"experiments_0.1_{language}.xlsx", "old.xlsx")
    fill(path, hardness=lambda r: 78, cost=lambda r: 7.4)
    with pytest.raises(GPStudioError, match=r"version 0\.1"):
        plan_experiments(path)
    options = {"limit": "cost <= 7.5", "step": "cure=5", "sheet": "mine", "header_row": 3}
    plan = plan_experiments(path, "hardness", "max", 3, **options)
    assert (len(plan.table), plan.table["hardness"].count()) == (27, 27)
    again = plan_experiments(plan.save()[0])
    assert rules(again) == rules(plan)
    assert again.table["run"].tolist() == [*range(1, 31)]


def test_small_values_of_both_signs_are_not_taken_for_fractions():
    runs = pd.DataFrame({"x": np.linspace(0, 1, 7), "y": [0.1, -0.2, 0.15, -0.1, 0.2, 0.1, -5.0]})
    assert plan_experiments(runs, "y", "min", 1).best_row == 6


def test_a_workbook_that_carries_its_campaign_continues_with_no_options():
    shutil.copy(SAMPLES / "experiments_0.2_en.xlsx", "runs.xlsx")  # never regenerate it
    fill("runs.xlsx", **{"yield": lambda row: 70.0, "cost": lambda row: row["T"] / 20})
    plan = plan_experiments("runs.xlsx")
    assert len(plan.table) == 13
    assert set(plan.settings["T"]) <= set(range(80, 161, 5))
    assert {"yield", "cost"} <= set(plan.best)
