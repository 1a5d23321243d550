"""A wave along one column among many idle ones leaves the likelihood level at the start."""

import numpy as np
import pytest

from gpstudio import GaussianProcessClassifier, GaussianProcessRegressor


def table(seed, rows):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows + 300, 30))
    y = np.sin(3.5 * X[:, 0]) + 0.7 * X[:, 1] + rng.normal(0, 0.15, len(X))
    return X[:rows], y[:rows], X[rows:], y[rows:]


@pytest.mark.parametrize("seed", range(4))
def test_the_regressor_finds_a_wave_among_idle_columns(seed):
    X, y, new, truth = table(seed, 100)
    assert GaussianProcessRegressor().fit(X, y).score(new, truth) > 0.85


@pytest.mark.parametrize("seed", range(4))
def test_the_classifier_finds_a_wave_among_idle_columns(seed):
    X, y, new, truth = table(seed, 140)
    assert GaussianProcessClassifier().fit(X, y > 0).score(new, truth > 0) > 0.85
