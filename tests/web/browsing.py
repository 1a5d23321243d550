"""What a user does on the page, for the browser tests."""

import re
from functools import partial

import pandas as pd
from playwright.sync_api import expect

read_sheet = partial(pd.read_excel, engine="openpyxl")

MARKUP = "<img src=x onerror=alert(1)> {{7*7}} `${a}`"
SMALL = {"cv_folds": 2, "curve_points": 2, "dpi": 50, "jobs": 1}


def drop(place, path):
    """Choose a file in the one upload area of a page, or of a part of one."""
    page = getattr(place, "page", place)
    page.wait_for_function("window.did_handshake")
    with page.expect_file_chooser() as chooser:
        place.locator(".drop:visible .chooser").click()
    chooser.value.set_files(path)


def field(page, name):
    """The field, with its fold open."""
    control = page.locator(f"[data-field={name}]")
    control.first.wait_for(state="attached")
    closed = page.locator(".fold", has=control).locator("[role=button][aria-expanded=false]")
    if closed.count():
        closed.first.click()
    return control


def drag(page, place, *paths):
    """Drop files or folders as the system's file manager does."""
    page.wait_for_function("window.did_handshake")
    area, session = place.bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [*map(str, paths)], "dragOperationsMask": 1}
    at = {"x": area["x"] + area["width"] / 2, "y": area["y"] + area["height"] / 2}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "data": data, **at})


def pick(page, select, option):
    select.locator(".q-select").first.click()
    page.get_by_role("option", name=option, exact=True).click()
    page.keyboard.press("Escape")  # a select of several stays open
    expect(page.get_by_role("listbox")).to_have_count(0)


def fill(page, **values):
    for name, value in values.items():
        field(page, name).locator("input, textarea").fill(str(value))


def from_menu(page, column, action):
    page.locator("th", has=page.get_by_text(column, exact=True)).click()
    page.get_by_text(action, exact=True).click()
    expect(page.locator(".q-menu")).to_have_count(0)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_role("link", name=name, exact=True).click()
    started.value.save_as(folder / started.value.suggested_filename)
    return folder / started.value.suggested_filename


def numbers(locator):
    return [float(each) for each in re.findall(r"\d+\.\d+", locator.inner_text())]
