"""The table and its settings, in Chromium. No job is run."""

import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

from gpstudio.report.workbook import write_frames
from gpstudio.web.guard import UPLOAD_BYTES

from .browsing import MARKUP, drag, drop, field, fill, from_menu, pick, press


@pytest.fixture
def opened(page, tmp_path):
    def opened(content, name="table.xlsx"):
        if isinstance(content, bytes):
            (tmp_path / name).write_bytes(content)
        else:
            write_frames(tmp_path / name, content if isinstance(content, dict) else {"a": content})
        drop(page, tmp_path / name)

    return opened


def choose_sheet(page, name):
    pick(page, page.locator(".bench > .stack"), name)


def test_settings_outlast_another_sheet_header_row_language_and_tab(
    page, new_tab, opened, clean_table
):
    coded = clean_table(30).assign(batch=[1, 2, 3] * 10).astype({"c": object})
    coded.loc[4, "c"] = "spilt"
    other = clean_table(50).add_prefix("other ")
    opened({MARKUP[:27]: coded, "second": other, "blank": pd.DataFrame()})
    inputs, batch = page.locator(".inputs"), page.locator("th", has_text="batch")
    from_menu(page, "y", "Make this the target")
    expect(page.locator(".side").get_by_role("alert")).to_contain_text("[Missing-value codes]")
    press(page, "Read “spilt” as blank")
    expect(inputs).to_contain_text("Inputs (4)")
    from_menu(page, "batch", "Read as categories")
    expect(batch).to_contain_text("category")
    from_menu(page, "a", "Leave out of the inputs")
    expect(inputs).to_contain_text("Inputs (3): b, c, batch")

    choose_sheet(page, "second")
    from_menu(page, "other y", "Make this the target")
    expect(inputs).to_contain_text("Inputs (3): other a, other b, other c")
    choose_sheet(page, "blank")
    expect(page.get_by_role("alert")).to_contain_text("“blank”")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("“blank”")
    choose_sheet(page, MARKUP[:27])
    expect(inputs).to_contain_text("Inputs (3): b, c, batch")

    fill(page, header_row=0)
    expect(inputs).to_contain_text("lacks as it is read now: y, a, batch")
    fill(page, header_row=1)
    expect(inputs).to_contain_text("Inputs (3): b, c, batch")
    expect(batch).to_contain_text("category")

    page.get_by_role("link", name="中文").click()
    expect(batch).to_contain_text("类别")
    with new_tab(page.url) as copy:
        expect(copy.locator(".inputs")).to_contain_text("输入变量（3 个）：b、c、batch")


def test_what_the_job_would_use_or_refuse_is_shown_before_run(page, server, opened, clean_table):
    frame = clean_table(60).assign(same=1.5, few=clean_table(15, seed=1)["y"])
    opened(frame.assign(ID=range(100, 220, 2)))
    inputs, error = page.locator(".inputs"), page.locator(".side").get_by_role("alert")
    press(page, "Run the study")
    expect(field(page, "target").get_by_role("alert")).to_have_text("[Target] is required.")
    pick(page, field(page, "target"), "same")
    expect(field(page, "target").get_by_role("alert")).to_contain_text("nothing to predict")
    from_menu(page, "a", "Leave out of the inputs")
    pick(page, field(page, "target"), "few")
    expect(inputs).to_contain_text("12 for training and 3 for the test. The table has 60.")

    expect(inputs).to_contain_text("Name it in [Inputs]")
    pick(page, field(page, "features"), "ID")
    expect(inputs).to_contain_text("Inputs (4): b, c, y, ID")

    fill(page, cv_folds="many")
    expect(field(page, "cv_folds").get_by_role("alert")).to_contain_text("cannot be “many”")
    page.get_by_text("Validation", exact=True).click()
    expect(error).to_be_hidden()
    press(page, "Run the study")
    expect(error).to_be_in_viewport()

    press(page, "Suggest experiments")
    pick(page, field(page, "goal"), "As high as possible")
    fill(page, bounds="b=0:1", constraint='"b + c >= 5"')
    expect(field(page, "constraint").get_by_role("alert")).to_contain_text("No setting can meet")
    press(page, "Suggest the next batch")
    expect(error).to_be_in_viewport()
    assert not server.workers()


def test_the_readers_questions_are_answered_with_a_click(page, opened):
    rows = [f"{'' if n % 10 else '甲乙丙丁'[n // 10]},{n * 7 % 13},{n * 5 % 11}" for n in range(40)]
    opened("\n".join(["defect,x,y", *rows]).encode(), "sparse.csv")
    press(page, "A blank means the same as above")
    expect(page.locator("tbody td", has_text="甲")).to_have_count(10)
    page.get_by_role("link", name="Another file").click()
    opened(
        "\n".join(
            ["site,x,y", *(f"s{n},{n % 7},{n % 5}" for n in range(40)), "Total,115,80"]
        ).encode(),
        "sum.csv",
    )
    press(page, "Keep these rows as data")
    expect(page.get_by_text("41 rows, 3 columns", exact=True)).to_be_visible()


def test_two_encodings_are_offered_and_a_type_outlasts_the_choice(page, opened):
    rows = [f"{n % 3},{n * 7 % 13}" for n in range(20)]
    opened("\n".join(["lot,水位", *rows]).encode("gbk"), "levels.csv")
    from_menu(page, "lot", "Read as categories")
    for name in ("ˮλ", "水位"):
        page.locator(".notice").get_by_role("button", name=name).click()
        expect(page.locator("th").last).to_contain_text(name)
    expect(page.locator("th", has_text="lot")).to_contain_text("category")


def test_what_is_no_table_gets_advice_and_a_way_on(page, opened, tmp_path):
    error, zone = page.locator(".page").get_by_role("alert"), page.locator(".drop")
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(UPLOAD_BYTES + 1)
    drop(page, tmp_path / "huge.csv")
    expect(error).to_contain_text("limit of 200 MB")
    drag(page, zone, tmp_path)
    expect(error).to_contain_text("That is a folder")
    with zipfile.ZipFile(tmp_path / "packed.zip", "w") as packed:
        packed.writestr("table.csv", "a,b\n1,2")
    drag(page, zone, tmp_path / "packed.zip", tmp_path / "huge.csv")
    expect(error).to_contain_text("one file at a time")
    drag(page, page.locator("h1"), tmp_path / "packed.zip")
    expect(page.get_by_text("an area with a dashed border")).to_be_visible()

    drag(page, zone, tmp_path / "packed.zip")
    expect(error).to_contain_text("npack")
    opened(b"", "nothing.csv")
    expect(error).to_contain_text("nothing.csv is empty. ")
    opened(b"no workbook", "broken.xlsx")
    expect(error).to_contain_text("broken.xlsx is damaged")
    opened(b"a,b\n1,2\n3,5\n", "small.csv")
    expect(page.get_by_text("2 rows, 2 columns")).to_be_visible()


def test_limits_counts_and_ranges_are_checked_before_run(page, opened, clean_table):
    frame = clean_table(30)
    opened(frame.assign(y=frame["y"].astype(object).mask(frame["y"] < 10.5, "<10.5")))
    from_menu(page, "y", "Make this the target")
    below = int((frame["y"] < 10.5).sum())
    expect(page.locator("td", has_text="<10.5")).to_have_count(below)
    expect(page.locator(".inputs")).to_contain_text(f"{below} are known only to lie below")
    fill(page, target_range="0:11")
    expect(field(page, "target_range").get_by_role("alert")).to_contain_text("row ")
    fill(page, target_range="0:20")
    from_menu(page, "a", "Make this the target")
    pick(page, field(page, "likelihood"), "Counts")
    expect(field(page, "likelihood").get_by_role("alert")).to_contain_text("row 2")
