"""The page as a user meets it, in Chromium."""

import json
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

import docx
import pandas as pd
import pytest
from playwright.sync_api import expect

from gpstudio import load_model
from gpstudio.report.workbook import write_frames
from gpstudio.web.processes import is_alive

from .browsing import (
    MARKUP,
    SMALL,
    download,
    drop,
    field,
    fill,
    numbers,
    pick,
    press,
    read_sheet,
)


def listing(server):
    return {path.name for path in server.out.iterdir()}


@dataclass
class Study:
    source: Path
    frame: pd.DataFrame
    url: str = ""
    folder: Path = None

    @property
    def record(self):
        return json.loads((self.folder / "results.json").read_bytes())

    @property
    def model(self):
        return load_model(self.folder / "gaussian_process_model.pkl")


@pytest.fixture(scope="module")
def studies(new_tab, server, clean_table, tmp_path_factory):
    """A regression and a classification, run at once in two tabs, from files of one name."""
    amounts = clean_table(40).drop(columns="c").assign(**{MARKUP: ["plain", MARKUP] * 20})
    classes = clean_table(60, classes=2).drop(columns="c").replace({"y": {"mid": MARKUP}})
    both = [Study(tmp_path_factory.mktemp("in") / "数据 #1.xlsx", f) for f in (amounts, classes)]
    with new_tab(server.url) as first, new_tab(server.url) as second:
        tabs = list(zip((first, second), both, strict=True))
        for page, study in tabs:
            write_frames(study.source, {"data": study.frame})
            drop(page, study.source)
        for page, _ in tabs:
            page.bring_to_front()  # a hidden tab draws one frame a second
            pick(page, field(page, "target"), "y")
            pick(page, field(page, "kernel"), "Matérn")
            fill(page, **SMALL)
        field(second, "quick").get_by_role("switch").click()
        first.bring_to_front()
        pick(first, field(first, "compare"), "RBF")
        fill(first, repeats=2)
        for page, _ in tabs:
            page.bring_to_front()
            press(page, "Run the study")
        first.wait_for_url(re.compile("/job/|/result/"))
        for page, study in tabs:
            kept = page.get_by_text("Kept in ").inner_text()
            study.url, study.folder = page.url, Path(kept.removeprefix("Kept in "))
    return dict(zip(("regression", "classification"), both, strict=True))


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_each_tab_shows_and_downloads_its_own_study(blank, server, studies, task, tmp_path):
    page = blank
    study = studies[task]
    assert study.record["task"] == task
    assert study.record["options"].items() >= {"kernel": "matern", "dpi": 50}.items()
    page.goto(study.url)
    leading = study.record["metrics"]["test"]["r2" if task == "regression" else "accuracy"]
    assert numbers(page.locator(".scores .figure").first) == [pytest.approx(leading, abs=1e-3)]
    expect(page.locator(".verdict dt")).to_have_count(5)

    workbook = download(page, "Workbook", tmp_path)
    settings = read_sheet(workbook, sheet_name="Parameters", header=1, index_col=0)["Value"]
    assert (settings["Output folder"], settings["Scaling"]) == (str(server.out), "Z-score")
    pd.testing.assert_frame_equal(read_sheet(workbook, header=1), study.frame)
    with zipfile.ZipFile(download(page, "All files (zip)", tmp_path)) as archive:
        copy = f"{study.folder.name}/repro_inputs/{study.source.name}"
        assert archive.read(copy) == study.source.read_bytes()
    if task == "regression":
        report = docx.Document(download(page, "Word report", tmp_path))
        assert "regression of “y”" in report.paragraphs[0].text
    else:  # a quick study has none
        expect(page.get_by_role("link", name="Word report")).to_have_count(0)

    page.get_by_role("tab", name="Figures").click()
    expect(page.locator(".gallery img")).to_have_count(len([*study.folder.glob("*.png")]))
    page.wait_for_function("[...document.images].every(image => image.naturalWidth > 0)")
    page.get_by_role("tab", name="Tables").click()
    expect(page.locator("td", has_text=MARKUP).first).to_be_visible()
    if task == "regression":
        expect(page.locator("td", has_text="RBF").first).to_be_visible()
        assert study.record["options"]["repeats"] == 2


def test_what_if_follows_the_inputs(blank, studies):
    page = blank
    study, answer = studies["regression"], page.locator(".answer")
    page.goto(study.url)
    page.get_by_role("tab", name="What if").click()
    expect(answer).to_contain_text("within the training range")
    pick(page, page.locator(".setting", has_text=MARKUP), "plain")
    page.get_by_role("textbox", name="b", exact=True).fill("0.25")
    page.get_by_role("textbox", name="a", exact=True).fill("1.5")
    expect(answer).to_contain_text("Extrapolation")
    row = pd.DataFrame({"a": [1.5], "b": [0.25], MARKUP: ["plain"]})
    expected = [study.model.predict(row)[0], *(end[0] for end in study.model.predict_interval(row))]
    assert numbers(answer)[:3] == pytest.approx(expected, abs=0.006)

    page.get_by_role("textbox", name="a", exact=True).fill("warm")
    expect(answer.get_by_role("alert")).to_contain_text("“warm” is not a value for “a”")
    page.reload()
    page.locator(".q-slider").first.click()
    expect(answer).to_contain_text("within the training range")
    assert 0.3 < float(page.get_by_role("textbox", name="a", exact=True).input_value()) < 0.7


def test_what_if_gives_each_class_its_probability(blank, studies):
    page = blank
    study = studies["classification"]
    page.goto(study.url)
    page.get_by_role("tab", name="What if").click()
    page.get_by_role("textbox", name="b", exact=True).fill("0.25")
    page.get_by_role("textbox", name="a", exact=True).fill("1.1")
    expect(page.locator(".answer")).to_contain_text("Extrapolation")
    expect(page.locator(".answer .figure")).to_have_text(MARKUP)
    probabilities = study.model.predict_proba(pd.DataFrame({"a": [1.1], "b": [0.25]}))[0]
    assert numbers(page.locator(".answer"))[::3] == pytest.approx(100 * probabilities, abs=0.06)


def test_several_targets_share_one_report(page, clean_table, tmp_path):
    frame = clean_table(30).assign(w=[1, 2, 2] * 10, z=lambda f: f["c"] ** 2 + f["y"] / 50)
    write_frames(tmp_path / "two.xlsx", {"data": frame})
    drop(page, tmp_path / "two.xlsx")
    for name, option in {"target": "y", "weight": "w", "kernel": "Matérn"}.items():
        pick(page, field(page, name), option)
    press(page, "Add a target")
    pick(page, page.locator(".targets .target").nth(1), "z")
    field(page, "quick").get_by_role("switch").click()
    fill(page, **SMALL)
    press(page, "Run the study")
    expect(page.locator(".verdict dt")).to_have_text(["y", "z"])
    press(page, "Change the settings")
    expect(page.locator(".inputs")).to_contain_text("Rows used for “z”")
    page.go_back()
    page.get_by_role("link", name="regression of “y”").click()
    press(page, "Suggest the next experiments")
    pick(page, field(page, "goal"), "As high as possible")
    expect(page.locator(".inputs")).to_contain_text("Inputs (3): a, b, c")  # not the weights


def test_a_job_survives_a_reload_and_leaves_nothing_if_cancelled_or_killed(page, new_tab, server):
    def run_until_parallel():
        press(page, "Run the study")
        expect(page.locator(".current")).to_contain_text("Cross-validation")
        page.reload()
        expect(page.locator(".current")).to_contain_text(re.compile(r"\d\d / \d+"))
        family = server.workers()
        assert len(family) >= 3
        return family

    press(page, "Reaction yield (simulated)")
    pick(page, field(page, "kernel"), "Matérn")
    field(page, "quick").get_by_role("switch").click()
    fill(page, cv_folds=20, cv_repeats=100, jobs=3)
    before = listing(server)

    family = run_until_parallel()
    with new_tab(server.url) as home:
        running = home.locator("section", has_text="Running now")
        details = re.compile(r"Study: yield.*\d\d:\d\d:\d\d.*Kernel: Matérn.*folds: 20")
        expect(running).to_contain_text(details)
        page.bring_to_front()
        press(page, "Cancel")
        expect(running).to_have_count(0)
    expect(page.get_by_role("status")).to_contain_text("Cancelled")
    assert not any(map(is_alive, family))
    assert listing(server) == before

    back = page.get_by_role("link", name="Back to the settings")
    with new_tab(server.url + back.get_attribute("href")) as other:
        expect(field(other, "kernel")).to_contain_text("Matérn")
        pick(other, field(other, "kernel"), "RBF")
    page.bring_to_front()
    back.click()
    expect(field(page, "kernel")).to_contain_text("Matérn")
    family = run_until_parallel()
    family[0].kill()
    expect(page.get_by_role("alert")).to_contain_text("stopped without warning")
    assert not any(map(is_alive, family))
    assert listing(server) == before


def test_a_restart_keeps_results_and_a_closed_server_takes_its_jobs_along(
    new_tab, serving, server, studies, until
):
    before = listing(server)
    with serving(server.out) as later, new_tab(f"{later.url}/zh") as page:
        page.get_by_role("link", name=re.compile("高斯过程回归.*数据 #1")).click()
        expect(page.locator(".verdict")).to_contain_text("交叉验证")
        assert page.url.endswith(studies["regression"].url.rpartition("/")[2])
        page.get_by_role("link", name="English").click()
        press(page, "Change the settings")
        expect(field(page, "kernel")).to_contain_text("Matérn")
        fill(page, n_restarts_optimizer=100_000)
        press(page, "Run the study")
        family = until(later.workers)
        expect(page.locator(".current")).to_contain_text("Fitting the model")
        later.process.kill()
        later.process.wait()
        until(lambda: not any(map(is_alive, family)))
    assert listing(server) == before
