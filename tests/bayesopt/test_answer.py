import numpy as np
import pandas as pd
import pytest

from gpstudio import GPStudioError, design, plan_experiments, suggest

SQUARE = {"a": (0, 1), "b": (0, 1)}


def traded(runs):
    """The best trade-offs have b = 0.5, and a anywhere from 0.2 to 0.8."""
    off = (runs["b"] - 0.5) ** 2
    return runs.assign(gain=-((runs["a"] - 0.8) ** 2) - off, cost=(runs["a"] - 0.2) ** 2 + off)


def test_two_objectives_give_their_pareto_set(tmp_path):
    table = traded(design(bounds=SQUARE, runs=10))
    for _ in range(2):
        plan = plan_experiments(table, ["gain", "cost"], ["max", "min"], 4)
        table = pd.concat([table, traded(plan.settings)], ignore_index=True)
    assert (table["b"][14:] - 0.5).abs().max() < 0.1
    best, truth = plan.best, traded(plan.best[["a", "b"]])
    assert len(best) >= 10
    assert (best["b"] - 0.5).abs().max() < 0.08
    assert (best["a"].min(), best["a"].max()) == pytest.approx((0.2, 0.8), abs=0.08)
    assert truth["cost"].between(best["cost_lower"], best["cost_upper"]).mean() > 0.7
    _, figure = plan.save(tmp_path / "next.xlsx")
    assert [path.name for path in plan.figures(figure) if path.exists()] == [
        "next.png",
        "next_progress.png",
        "next_pareto.png",
    ]


def test_weights_give_one_answer():
    table = traded(design(bounds=SQUARE, runs=16))
    weights = np.array([3 / np.ptp(table["gain"]), 1 / np.ptp(table["cost"])])
    plan = plan_experiments(table, "gain,cost", "max,min", 1, weights={"gain": 3})
    expected = [weights @ [0.8, 0.2] / weights.sum(), 0.5]
    np.testing.assert_allclose(plan.best[["a", "b"]], [expected], atol=0.03)
    np.testing.assert_allclose(plan.settings, [expected], atol=0.08)


def test_a_range_is_met_and_a_limit_may_bound_one_of_several_targets():
    table = traded(design(bounds=SQUARE, runs=16))
    assert (
        traded(suggest(table, "cost", (0.2, 0.3), 2, exclude="gain"))["cost"]
        .between(0.2, 0.3)
        .all()
    )
    ranged = plan_experiments(table, ["gain", "cost"], ["max", (0.05, 0.09)], 1).best
    assert traded(ranged[["a", "b"]])["cost"].min() == pytest.approx(0.09, abs=0.015)
    capped = plan_experiments(table, ["gain", "cost"], ["max", "min"], 1, limit="cost <= 0.09").best
    assert capped["a"].max() == pytest.approx(0.5, abs=0.03)


def test_a_tolerance_prefers_the_broad_peak_to_the_sharp_one():
    x = np.linspace(0, 10, 61)
    y = 10 * np.exp(-((x - 2) ** 2) / 0.18) + 8 * np.exp(-((x - 7) ** 2) / 4.5)
    table = pd.DataFrame({"x": x, "y": y})
    assert plan_experiments(table, "y", "max", 1).best["x"][0] == pytest.approx(2, abs=0.05)
    (robust,) = plan_experiments(table, "y", "max", 1, tolerance={"x": 0.5}).best.itertuples()
    assert robust.x == pytest.approx(7, abs=0.1)
    assert robust.y == pytest.approx(8 * 1.5 / np.hypot(1.5, 0.5), abs=0.05)


def test_the_advice_is_to_stop_only_once_little_is_left(rng):
    def truth(runs):
        return np.sin(6 * runs["a"]) - 3 * (runs["b"] - 0.3) ** 2  # at most 1

    table, stops = design(bounds=SQUARE, runs=6), []
    table["y"] = truth(table) + rng.normal(0, 0.02, 6)
    for _ in range(7):
        plan = plan_experiments(table, "y", "max", 4)
        stops.append(plan.answer.stop)
        if stops[-1]:
            break
        batch = plan.settings.assign(y=truth(plan.settings) + rng.normal(0, 0.02, 4))
        table = pd.concat([table, batch], ignore_index=True)
    assert (stops[0], stops[-1]) == (False, True)
    assert 1 - truth(plan.best)[0] < plan.answer.gain_bound < 0.1
    assert "You can stop" in str(plan.advice[-1])


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"goal": ["max", "min", "max"]}, "one goal for all targets or one for each"),
        ({"goal": ["max", "explore"]}, "cannot be mixed"),
        ({"target": ["gain", "GAIN"]}, "twice"),
        ({"weights": {"gain": 0}}, "above zero"),
        ({"weights": {"a": 1}}, "“a” is not among the targets"),
        ({"tolerance": {"gain": 1}}, "numeric input"),
        ({"noise_std": {"cost": -1}}, "cannot be negative"),
        ({"at_most": "2 of a, b"}, "less than the 2 columns"),
        ({"condition": "a = 0 unless b = 1"}, "dose = 0 if"),
    ],
)
def test_a_bad_goal_or_rule_gets_one_clear_error(options, said):
    table = traded(pd.DataFrame({"a": [0.1, 0.5, 0.9], "b": [0.3, 0.8, 0.1]}))
    with pytest.raises(GPStudioError, match=said):
        suggest(table, **({"target": ["gain", "cost"], "goal": "max"} | options))
