"""Related columns and fidelity levels on the page."""

import json
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

from .browsing import SMALL, drop, field, fill, from_menu, pick, press

DRAG = Path(__file__).parents[2] / "examples" / "simulated_drag.csv"


def test_the_page_asks_for_an_unclear_level_and_reports_the_gain(page, tmp_path):
    sites = pd.read_csv(DRAG).replace({"simulation": "north", "experiment": "south"})
    sites.assign(lift=sites["drag"] ** 0.5).to_csv(tmp_path / "sites.csv", index=False)
    drop(page, tmp_path / "sites.csv")
    pick(page, field(page, "target"), "drag")
    from_menu(page, "lift", "Use as a related result")
    from_menu(page, "source", "Use as the fidelity column")
    expect(page.get_by_role("alert").filter(has_text="levels are: north, south")).to_be_visible()
    pick(page, field(page, "fidelity_level"), "south")
    expect(page.get_by_text("Results at other levels (n = 80)")).to_be_visible()
    pick(page, field(page, "kernel"), "Matérn")
    fill(page, **SMALL)
    field(page, "quick").get_by_role("switch").click()
    press(page, "Run the study")
    folder = Path(page.get_by_text("Kept in ").inner_text().removeprefix("Kept in "))
    expect(page.get_by_text("Borrowing from lift and drag (north)")).to_be_visible()
    record = json.loads((folder / "results.json").read_bytes())
    assert (record["features"], record["rows"]["used"]) == (["angle", "mach"], 16)
    result = page.url
    page.get_by_role("tab", name="Predict a file").click()
    drop(page, tmp_path / "sites.csv")
    expect(page.get_by_role("columnheader", name="Measured values used")).to_be_visible()
    page.goto(result)
    page.get_by_role("button", name="Suggest").click()
    pick(page, field(page, "goal"), "As low as possible")
    expect(page.get_by_text("Inputs (2): angle, mach")).to_be_visible()
