"""What a notebook shows of a model, a study and a plan."""

import base64
import io
import subprocess
import sys

import lxml.html
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gpstudio import (
    GaussianProcessClassifier,
    GaussianProcessRegressor,
    plan_design,
    plan_experiments,
)

MARKUP = "<i>$x$</i>"


class Shown:
    """Whatever is shown must be short, and hold no markup of the user's."""

    def __init__(self, result):
        page = lxml.html.fromstring(result._repr_html_())
        self.text = page.text_content()
        self.tables = [
            [[cell.text_content() for cell in row] for row in table.iter("tr")]
            for table in page.iter("table")
        ]
        encoded = [image.get("src").partition(",")[2] for image in page.iter("img")]
        self.pictures = [Image.open(io.BytesIO(base64.b64decode(each))) for each in encoded]
        assert all(np.asarray(picture).std() > 5 for picture in self.pictures)
        assert not page.xpath("//i | //script | //style | //td/* | //th/*")
        assert len(self.text) < 3000
        assert len(repr(result)) < 400


def test_a_summary_shows_each_length_scale_and_the_relevance(clean_table):
    table = clean_table(40).rename(columns={"a": MARKUP})
    summary = GaussianProcessRegressor("rbf").fit(table.drop(columns="y"), table["y"]).summary_
    shown = Shown(summary)
    scales = {each.column: each.value for each in summary.hyperparameters if each.column}
    listed = {row[0]: float(row[1]) for row in shown.tables[-1][1:]}
    assert listed == pytest.approx(scales, rel=1e-3)
    assert len(shown.pictures) == 1
    assert repr(summary) == "<model of 40 rows: RBF kernel, ARD>"


def test_the_summary_of_a_wide_table_stays_short():
    X = np.random.default_rng(0).normal(size=(30, 40))
    rows = Shown(GaussianProcessClassifier("rbf").fit(X, X[:, 0] > 0).summary_).tables[-1]
    assert (len(rows), rows[-1][0]) == (12, "…")


@pytest.mark.parametrize(("kind", "metric"), [("regression", "rmse"), ("multiclass", "accuracy")])
def test_a_study_shows_its_scores_and_its_main_figure(study, awkward, kind, metric):
    shown = Shown(study(kind))
    [(header, first, *_)] = shown.tables
    expected = study(kind).metrics["test"][metric]
    assert float(first[header.index("测试集")]) == pytest.approx(expected, abs=1e-3)
    assert awkward[4] in shown.text
    assert len(shown.pictures) == 1


def test_several_studies_share_a_table(small_study, clean_table):
    table = clean_table(40).assign(**{MARKUP: clean_table(40, classes=2)["y"]})
    studies = small_study(table, ["y", MARKUP], lang="en")
    shown = Shown(studies)
    [(header, amounts, classes)] = shown.tables
    assert (amounts[0], classes[0], len(shown.pictures)) == ("y", MARKUP, 2)
    r2 = studies["y"].metrics["test"]["r2"]
    assert float(amounts[header.index("R²")]) == pytest.approx(r2, abs=1e-3)


def test_a_plan_shows_its_batch_its_answer_and_its_advice():
    x = np.arange(0, 48, 4)
    runs = pd.DataFrame({MARKUP: x, "y": np.sin(x / 15)})
    plan = plan_experiments(runs, target="y", goal="max", batch=2, lang="en")
    shown = Shown(plan)
    for (header, *rows), frame in zip(shown.tables, (plan.settings, plan.best), strict=True):
        assert [float(row[header.index(MARKUP)]) for row in rows] == frame[MARKUP].tolist()
    assert plan.advice[-1].render("en") in shown.text


def test_a_large_design_shows_its_corners():
    plan = plan_design(bounds={f"x{k}": (0, 1) for k in range(20)}, step={"x0": 0.5}, runs=14)
    [rows] = Shown(plan).tables
    assert (len(rows), len(rows[0]), rows[0][-1]) == (12, 17, "x19")


def test_a_repr_loads_no_matplotlib():
    program = (
        "import sys, gpstudio;"
        "repr(gpstudio.GaussianProcessRegressor('rbf').fit([[0], [1], [3]], [0, 1, 2]).summary_);"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
