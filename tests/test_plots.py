import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.metrics import r2_score

from gpstudio.errors import GPStudioError
from gpstudio.plots import plot_errorbar, plot_interval


@pytest.fixture
def axes():
    return Figure().add_subplot()


def test_errorbar_draws_the_points_their_bars_and_r2(axes):
    truth, mean, std = [1.0, 2.0, 4.0], np.array([1.5, 2.0, 3.0]), np.array([0.1, 0.2, 0.3])
    assert plot_errorbar(truth, mean, std, ax=axes) is axes
    np.testing.assert_array_equal(axes.lines[0].get_xydata(), np.c_[truth, mean])
    bars = np.array(axes.collections[0].get_segments())
    np.testing.assert_allclose(bars[:, :, 1], np.c_[mean - std, mean + std])
    assert axes.texts[0].get_text() == f"R² = {r2_score(truth, mean):.4f}"


def test_a_crowd_is_drawn_as_a_density_that_counts_every_point(axes):
    truth = np.random.default_rng(0).normal(size=5000)
    plot_errorbar(truth, truth + np.sin(50 * truth), np.ones(5000), ax=axes, lang="zh")
    assert axes.collections[0].get_array().sum() == 5000
    axes.figure.draw_without_rendering()  # a missing Chinese glyph would warn


def test_interval_sorts_its_input_and_takes_a_column(axes):
    x, mean = np.array([[3.0], [1.0], [2.0]]), np.array([30.0, 10.0, 20.0])
    plot_interval(x, mean, mean - 1, mean + 2, observed=([1], [11]), ax=axes, lang="zh")
    np.testing.assert_array_equal(axes.lines[0].get_xydata(), [[1, 10], [2, 20], [3, 30]])
    corners = {tuple(point) for point in axes.collections[0].get_paths()[0].vertices}
    assert corners == {(1, 9), (2, 19), (3, 29), (1, 12), (2, 22), (3, 32)}
    assert len(axes.get_legend().get_texts()) == 3
    axes.figure.draw_without_rendering()


def test_without_axes_a_figure_is_made():
    pyplot.switch_backend("agg")
    axes = plot_interval([1, 2], [1, 2], [0, 1], [2, 3])
    assert axes.figure is pyplot.gcf()
    pyplot.close(axes.figure)


@pytest.mark.parametrize(
    "arguments",
    [
        ([1, 2], [1], [1]),
        ([], [], []),
        (1, 1, 1),
        ([[1, 2]], [[1, 2]], [[1, 2]]),
        ([1], [np.nan], [1]),
        ([1], [1], [-1]),
    ],
)
def test_bad_arrays_get_one_clear_error(axes, arguments):
    with pytest.raises(GPStudioError):
        plot_errorbar(*arguments, ax=axes)
