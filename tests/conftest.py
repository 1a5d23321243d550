"""Simulated tables and small studies, for the tests of the study, the API and the commands."""

import numpy as np
import pandas as pd
import pytest

from gpstudio import run_study

FEW_FITS = {"kernel": "matern", "cv_folds": 2, "curve_points": 2, "quick": True, "jobs": 1}


@pytest.fixture(scope="session")
def clean_table():
    """Three independent inputs, of which two act on y. Nothing is wrong with it."""

    def clean_table(rows=100, seed=0, classes=0):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.uniform(0, 1, (rows, 3)).round(5), columns=["a", "b", "c"])
        y = 10 + 2 * frame["a"] + np.sin(6 * frame["b"]) + random.normal(0, 0.1, rows)
        if classes:
            return frame.assign(y=pd.qcut(y, classes, ["low", "mid", "top"][:classes]).astype(str))
        return frame.assign(y=y.round(5))

    return clean_table


@pytest.fixture(scope="session")
def small_study():
    def small_study(data, target="y", **options):
        return run_study(data, target, **(FEW_FITS | options))

    return small_study
