"""The uses of a study that was made outside the page, in Chromium."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from gpstudio.report.workbook import write_frames
from gpstudio.web.store import Store

from .browsing import download, drop, field, fill, numbers, pick, press, read_sheet


@pytest.fixture
def page(blank):
    return blank


@pytest.fixture(scope="module")
def saved(server, small_study):
    def saved(frame, **options):
        study = small_study(frame, lang="zh", dpi=50, **options)
        folder = study.save(server.out)
        [key] = [each.key for each in Store(server.out).results() if each.folder == folder]
        return study, f"{server.url}/en/result/{key}"

    return saved


@pytest.fixture(scope="module")
def training():
    random = np.random.default_rng(0)
    share, coats, dose = random.integers(20, 90, 40), random.integers(1, 6, 40), random.random(40)
    y = 1000.5 + 1e-4 * (share + 5 * coats + 20 * dose + random.normal(0, 1, 40))
    return pd.DataFrame({"share": [f"{n}%" for n in share], "coats": coats, "dose": dose, "y": y})


@pytest.fixture(scope="module")
def regression(saved, training):
    return saved(training, missing="-999")


def test_what_if_reads_values_as_the_study_did(page, regression):
    study, url = regression
    page.goto(url)
    expect(page.locator(".verdict")).to_contain_text("cross-validation", ignore_case=True)
    page.get_by_role("tab", name="What if").click()
    answer = page.locator(".answer")
    page.locator(".setting", has_text="coats").locator(".q-slider").click(
        position={"x": 90, "y": 9}
    )
    coats = page.get_by_role("textbox", name="coats")
    expect(coats).to_have_value("2")
    page.get_by_role("textbox", name="share").fill("70%")
    page.get_by_role("textbox", name="dose").fill("-999")
    expect(answer).to_contain_text("Treated as unknown: dose")
    row = pd.DataFrame({"share": [0.7], "coats": [2], "dose": [np.nan]})
    assert numbers(answer)[0] == pytest.approx(study.model.predict(row)[0], abs=1e-5)


def test_new_rows_are_predicted_from_the_right_sheet_in_both_languages(
    page, regression, training, tmp_path
):
    study, url = regression
    rows = pd.DataFrame({"share": ["30%", "50%", "70%"], "coats": [2, 3, 40], "dose": 0.5})
    new = rows.assign(dose=[0.5, 0.5, "spilt"])
    write_frames(tmp_path / "both.xlsx", {"training": training, "new": new})
    page.goto(url)
    page.get_by_role("tab", name="Predict a file").click()
    drop(page, tmp_path / "both.xlsx")
    expect(page.get_by_text("3 rows, 3 columns", exact=True)).to_be_visible()
    expect(page.locator(".side").get_by_role("alert")).not_to_contain_text("Categorical")
    press(page, "Read “spilt” as blank")
    press(page, "Predict")
    expect(page.locator(".verdict")).to_contain_text("高斯过程（GP）")  # the model's folder
    expected = study.model.predict(rows.assign(share=[0.3, 0.5, 0.7], dose=[0.5, 0.5, np.nan]))
    shown = page.locator("tbody td:first-child").all_inner_texts()
    assert [*map(float, shown)] == pytest.approx(expected, abs=1e-5, rel=0)
    predicted = read_sheet(download(page, "Workbook", tmp_path))
    assert predicted["Predicted y"].to_numpy() == pytest.approx(expected, abs=1e-9, rel=0)
    assert predicted["Extrapolation"].tolist() == ["no", "no", "yes"]

    page.get_by_role("link", name="中文").click()
    expect(page.locator("thead")).to_contain_text("标准差")
    expect(page.locator("tbody tr").last).to_contain_text("是")
    page.get_by_role("link", name="查看所用模型").click()
    page.wait_for_url(url.replace("/en/", "/zh/"))


def test_a_study_is_restyled_with_the_users_names(page, regression, tmp_path):
    page.goto(regression[1])
    scores = page.locator(".scores .figure")
    expect(scores).to_have_count(3)
    before = scores.all_inner_texts()
    page.get_by_role("tab", name="Restyle").click()
    names = pd.read_csv(download(page, "Table of names", tmp_path), dtype=str).set_index("column")
    names.loc["y", "name_en"] = "Hardness"
    for name, table in {"bad.csv": names.rename({"y": "why"}), "good.csv": names}.items():
        table.to_csv(tmp_path / name)
    error = field(page, "names").get_by_role("alert")
    drop(field(page, "names"), tmp_path / "bad.csv")
    expect(error).to_contain_text("“why”")
    drop(field(page, "names"), tmp_path / "good.csv")
    expect(error).to_have_count(0)
    pick(page, field(page, "lang"), "English")
    press(page, "Draw it again")
    expect(page.locator("h1")).to_contain_text("Hardness")
    expect(scores).to_have_text(before)
    settings = read_sheet(download(page, "Workbook", tmp_path), sheet_name="Parameters")
    assert ".job_" not in settings.to_csv()


def test_a_model_is_validated_on_outside_data(page, regression, training, tmp_path):
    study, url = regression
    outside = training.tail(12).assign(dose=0.5).rename(columns={"y": "measured"})
    outside.to_csv(tmp_path / "outside.csv", index=False)
    page.goto(url)
    page.get_by_role("tab", name="External validation").click()
    drop(page, tmp_path / "outside.csv")
    expect(page.locator(".side").get_by_role("alert")).to_contain_text("missing: y")
    pick(page, field(page, "target"), "measured")
    fill(page, dpi=50)
    press(page, "Validate the model")
    expect(page.locator(".verdict")).to_contain_text("12 external samples")
    shares = outside["share"].str.rstrip("%").astype(float) / 100
    errors = (
        study.model.predict(outside.drop(columns="measured").assign(share=shares))
        - outside["measured"]
    )
    r2 = 1 - np.mean(errors**2) / np.var(outside["measured"])
    assert numbers(page.locator(".scores .figure").first) == [pytest.approx(r2, abs=1e-3)]
    press(page, "Change the settings")
    expect(field(page, "target")).to_contain_text("measured")


@pytest.fixture(scope="module")
def many_classes(saved):
    a = np.linspace(0, 1, 84)
    return saved(pd.DataFrame({"a": a, "y": [f"kind {n // 6}" for n in range(84)]}))[1]


@pytest.mark.parametrize("width", [1280, 700])
def test_many_classes_hide_neither_the_inputs_nor_the_warning(page, many_classes, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(many_classes)
    page.get_by_role("tab", name="What if").click()
    page.get_by_role("textbox", name="a", exact=True).fill("3")
    page.get_by_role("textbox", name="a", exact=True).click()  # which nothing covers
    expect(page.locator(".answer .beyond")).to_be_in_viewport(ratio=1)
