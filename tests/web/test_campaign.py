"""A campaign from an empty page, in Chromium."""

import numpy as np
import openpyxl
import pandas as pd
from playwright.sync_api import expect

from .browsing import download, drop, field, fill, pick, press, read_sheet


def run_experiments(workbook, slip=None):
    """Fill in the blank results as the laboratory would, and save a copy."""
    book = openpyxl.load_workbook(workbook)
    header, *rows = book.worksheets[0].iter_rows()
    for row in rows:
        cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
        if cells["strength"].value is None:
            heat, bonus = cells["T"].value, 5 * (cells["catalyst"].value == "copper")
            cells["strength"].value = 80 + bonus - (heat - 150) ** 2 / 200
            cells["cost"].value = heat / 10 + bonus
    if slip:
        cells["catalyst"].value = slip
    book.save(copy := workbook.with_stem(f"{workbook.stem} {slip or 'done'}"))
    return copy


def test_a_campaign_goes_from_an_empty_page_through_three_rounds(page, tmp_path):
    page.get_by_role("link", name="Plan the first experiments").click()
    fill(page, bounds="T=200:60")
    expect(field(page, "bounds").get_by_role("alert")).to_contain_text("no range")
    fill(page, bounds="T=60:200", levels="catalyst=copper,nickel", step="T=5", runs=8)
    press(page, "Add a target")
    for row, (name, goal) in enumerate([("strength", "high"), ("cost", "low")]):
        page.get_by_role("textbox", name="Target").nth(row).fill(name)
        pick(page, field(page, "goal").nth(row), f"As {goal} as possible")
    press(page, "Plan the experiments")
    expect(page.get_by_role("heading", name="Round 1")).to_contain_text("strength, cost")
    expect(page.locator("tbody tr")).to_have_count(8)
    first = run_experiments(download(page, "Workbook", tmp_path))

    drop(page, first)
    expect(field(page, "step").locator("textarea")).to_have_value("T=5")
    fill(page, batch=2)
    press(page, "Suggest the next batch")
    expect(page.get_by_role("heading", name="Round 2")).to_be_visible()
    expect(page.locator("figcaption", has_text="the Pareto set")).to_be_visible()
    second = download(page, "Workbook", tmp_path)

    drop(page, first)
    expect(page.get_by_text("from round 1, but the campaign has reached round 2")).to_be_visible()
    page.get_by_role("link", name="Another file").click()
    drop(page, run_experiments(second, slip="coper"))
    expect(page.get_by_role("alert")).to_contain_text("Did you mean “copper”?")
    page.get_by_role("link", name="Another file").click()
    drop(page, run_experiments(second))
    fill(page, weights="strength=1\ncost=0.001")
    press(page, "Suggest the next batch")
    expect(page.get_by_role("heading", name="Round 3")).to_be_visible()
    best = page.locator("figure", has_text="The best setting, by the model").locator("td")
    assert 140 <= float(best.nth(0).inner_text()) <= 160
    expect(best.nth(1)).to_have_text("copper")
    page.wait_for_function("[...document.images].every(image => image.naturalWidth > 0)")
    runs = read_sheet(download(page, "Workbook", tmp_path))
    assert runs["strength"].isna().tolist() == [False] * 10 + [True] * 2
    assert runs["T"].isin(range(60, 205, 5)).all()
    page.get_by_role("link", name="中文").click()
    expect(page.get_by_role("heading", name="第 3 轮")).to_be_visible()


def test_a_campaign_keeps_its_levels_and_their_costs(page, tmp_path):
    heat = np.random.default_rng(0).uniform(60, 200, 12).round(1)
    runs = pd.DataFrame({"T": heat, "scale": ["bench"] * 8 + ["plant"] * 4})
    runs.assign(strength=80 - (heat - 150) ** 2 / 200).to_csv(tmp_path / "runs.csv", index=False)
    drop(page, tmp_path / "runs.csv")
    press(page, "Suggest experiments")
    pick(page, field(page, "target"), "strength")
    pick(page, field(page, "goal"), "As high as possible")
    pick(page, field(page, "fidelity"), "scale")
    fill(page, costs="bench=1\nplant=0")
    expect(field(page, "costs").get_by_role("alert")).to_contain_text("above zero")
    fill(page, costs="bench=1\nplant=10")
    press(page, "Suggest the next batch")
    expect(page.get_by_text("about the level “plant” alone")).to_be_visible()
    drop(page, download(page, "Workbook", tmp_path))
    expect(field(page, "costs").locator("textarea")).to_have_value("bench=1\nplant=10")
    expect(field(page, "fidelity_level").get_by_role("combobox")).to_have_value("plant")
