"""How the tests share the cores; and simulated tables and small studies, which many of them use."""

import os

import numpy as np
import pandas as pd
import pytest

from gpstudio import run_study

FEW_FITS = {"kernel": "matern", "cv_folds": 2, "curve_points": 2, "quick": True, "jobs": 1}


def pytest_xdist_auto_num_workers(config):
    """The whole suite runs on every core. Tests that are named run in one process, without `-n`."""
    return 0 if config.args_source == config.ArgsSource.ARGS else None


def pytest_configure(config):
    if config.option.numprocesses:
        # Idle threads would spin on the cores that the other workers need.
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


def pytest_collection_modifyitems(items):
    """The web page's tests take longest, so they start first and the workers end together."""
    items.sort(key=lambda item: item.path.parent.name != "web")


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
