"""Three small studies, and result folders that the tests share."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gpstudio import run_study
from gpstudio.report.folder import write_folder

ROWS = 70
# Names that are markup to HTML, matplotlib, Excel, str.format and Python, and illegal in XML.
AWKWARD = ["<b>x</b>", r"a$\b$", "=1+1", "bell\x07", '{0}"""$x']


def table(kind):
    rng = np.random.default_rng(1)
    X = rng.uniform(0, 1, (ROWS, 4)).round(4)
    signal = 3 * X[:, 0] + np.sin(5 * X[:, 1]) + rng.normal(0, 0.2, ROWS)
    frame = pd.DataFrame(X, columns=AWKWARD[:4]).assign(kind=rng.choice(["=A1", "_b"], ROWS))
    if kind == "regression":
        return frame.assign(**{AWKWARD[4]: 20 + signal})
    labels = ["<i>low</i>", "=high", "$mid$"][: 2 if kind == "binary" else 3]
    return frame.assign(**{AWKWARD[4]: pd.qcut(signal, len(labels), labels).astype(str)})


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    @cache
    def study(kind):
        file = tmp_path_factory.mktemp(kind) / "data's.csv"
        table(kind).to_csv(file, index=False)
        small = {"cv_folds": 2, "curve_points": 2, "dpi": 50, "jobs": 1}
        return run_study(file, target=AWKWARD[4], refit_all=kind == "binary", **small)

    return study


@pytest.fixture(scope="session")
def folder(study, tmp_path_factory):
    @cache
    def folder(kind, language):
        return write_folder(study(kind), tmp_path_factory.mktemp("out"), language)

    return folder


@pytest.fixture
def undrawn(monkeypatch):
    """Most of a folder's cost is its figures, which some tests do not look at."""

    def blank(draw, paths, size, style):
        for path in paths:
            Image.new("L", (1, 1)).save(path, "png")

    monkeypatch.setattr("gpstudio.report.folder.save_chart", blank)
