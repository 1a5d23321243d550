"""What real campaigns hold: narrowed spaces, failures, conditions, batches and replicates."""

import numpy as np
import pandas as pd
import pytest

from gpstudio import GPStudioError, plan_experiments, suggest


def oven(rng, rows=25):
    return pd.DataFrame(
        {"temp": rng.uniform(60, 200, rows).round(1), "time": rng.uniform(1, 5, rows).round(2)}
    )


def peak(runs):
    return 60 - 0.003 * (runs["temp"] - 150) ** 2 - 2 * (runs["time"] - 3) ** 2


@pytest.mark.parametrize(
    ("options", "reachable"),
    [({"fix": {"catalyst": "A"}}, 60), ({"bounds": {"temp": (60, 110)}}, 75 - 4.8)],
)
def test_improvement_is_measured_within_the_allowed_space(rng, options, reachable):
    runs = oven(rng, 30).assign(catalyst=[*"AB"] * 15)

    def truth(runs):
        return peak(runs) + 15 * (runs["catalyst"] == "B")

    plan = plan_experiments(
        runs.assign(y=truth(runs) + rng.normal(0, 0.3, 30)), "y", "max", **options
    )
    assert truth(plan.settings).max() > reachable - 1
    assert truth(plan.best)[0] > reachable - 1
    assert truth(runs)[plan.best_row] <= reachable


def test_failures_are_modelled_and_the_search_closes_in_on_their_edge(rng):
    def measured(runs):
        y = runs["temp"] / 3 - (runs["time"] - 3) ** 2 + rng.normal(0, 0.3, len(runs))
        return runs.assign(y=y.round(2).astype(object).mask(runs["temp"] > 160, "failed"))

    table = measured(oven(rng, 16).assign(temp=np.linspace(60.5, 200, 16) - rng.uniform(0, 9)))
    for _ in range(4):
        plan = plan_experiments(table, "y", "max", 4)
        assert not plan.problem.pending.any()
        assert (plan.chance_of_beating <= 1 - plan.chance_of_failure).all()
        table = pd.concat([table, measured(plan.settings)], ignore_index=True)
    assert (table["y"][16:] == "failed").mean() <= 40 / 140  # as many as random choice would lose
    assert table["temp"][table["y"] != "failed"].max() > 155
    assert 150 < plan.best["temp"][0] < 162
    assert "Chance of failure" in plan.predictions("en")


def test_a_word_of_the_user_s_own_marks_a_failure(runs):
    runs["strength"] = runs["strength"].astype(object).mask(runs["temp"] > 165, "Gelled")
    plan = plan_experiments(runs, "strength", "max", 1, failed="gelled")
    assert plan.problem.failed.tolist() == (runs["temp"] > 165).tolist()


@pytest.mark.parametrize(("nothing", "off"), [("none", 0.0), ("neat", 0.0), ("none", np.nan)])
def test_a_conditional_input_keeps_its_condition(rng, nothing, off):
    runs = oven(rng, 24).assign(additive=[nothing, "P", "Q"] * 8)
    runs["dose"] = rng.uniform(1, 8, 24).round(1) * (runs["additive"] != nothing)
    runs["y"] = peak(runs) + runs["dose"] - 6 * (runs["additive"] != nothing)
    runs.loc[runs["additive"] == nothing, "dose"] = off
    for goal in ("max", "explore"):
        batch = suggest(runs, "y", goal, 8)
        assert ((batch["dose"] == 0) == (batch["additive"] == nothing)).all()
        assert not batch.duplicated().any()
    assert (batch["additive"] == nothing).any()


def test_at_most_some_ingredients_are_used(rng):
    shares = 100 * rng.dirichlet(np.ones(5), 25)
    runs = pd.DataFrame(shares, columns=[*"abcde"])
    runs["y"] = np.sqrt(runs["b"]) + np.sqrt(runs["d"]) + 0.3 * np.sqrt(runs["a"])
    bounds = dict.fromkeys("abcde", (0, 100))
    plan = plan_experiments(runs, "y", "max", at_most="2 of a, b, c, d, e", bounds=bounds)
    for settings in (plan.settings, plan.best[[*"abcde"]]):
        assert ((settings > 0).sum(axis=1) <= 2).all()
        np.testing.assert_allclose(settings.sum(axis=1), 100)
    assert plan.best.loc[0, ["b", "d"]].sum() == pytest.approx(100)


@pytest.mark.parametrize(
    ("column", "values", "following"),
    [
        ("batch", [1, 2, 3, 4], 5),
        ("批次", ["B01", "B02", "B03", "B04"], "B05"),
        ("date", pd.date_range("2024-03-01", periods=4, freq="7D"), None),
    ],
)
def test_a_batch_or_a_date_is_modelled_and_not_chosen(rng, column, values, following):
    runs = oven(rng, 32).assign(**{column: np.repeat(values, 8)})
    runs["y"] = peak(runs) + np.repeat([30, 20, 10, 0], 8) + rng.normal(0, 0.3, 32)
    plan = plan_experiments(runs, "y", "max")
    assert plan.settings.get(column, pd.Series([None])).unique().tolist() == [following]
    assert peak(plan.best)[0] > 59
    assert plan.best["y"][0] < 75  # not the 90 of the first batch


def test_the_best_setting_is_found_for_today_s_context(rng):
    runs = oven(rng, 40).assign(humidity=rng.uniform(20, 80, 40))
    runs["y"] = -((runs["temp"] - 80 - runs["humidity"]) ** 2) / 100
    for humidity in (30, 70):
        plan = plan_experiments(runs, "y", "max", 1, context="humidity", fix={"humidity": humidity})
        assert plan.settings["humidity"][0] == humidity
        assert plan.best["temp"][0] == pytest.approx(80 + humidity, abs=6)


def test_the_best_run_is_not_the_luckiest_replicate(rng):
    x = np.repeat(np.linspace(0, 10, 9), 3)
    y = 30 - 0.5 * (x - 7.5) ** 2 + rng.normal(0, 2, 27)
    y[6:9] = 2.7, 18.9, 37.1
    plan = plan_experiments(pd.DataFrame({"x": x, "y": y}), "y", "max", 1)
    assert x[plan.best_row] >= 5
    (best,) = plan.best.itertuples()
    assert 5 < best.x <= 10
    assert best.y_lower < 30 - 0.5 * (best.x - 7.5) ** 2 < best.y_upper


def test_known_noise_is_believed(rng):
    x = np.linspace(0, 10, 21)
    runs = pd.DataFrame({"x": x, "y": -((x - 7) ** 2) / 10, "sd": 0.05})
    runs.loc[[3, 4], ["y", "sd"]] = 3.0, 10.0
    plan = plan_experiments(runs, "y", "max", 1, noise_std="sd")
    assert list(plan.settings) == ["x"]
    assert plan.best["x"][0] == pytest.approx(7, abs=0.4)
    noisy = plan_experiments(runs.drop([3, 4]), "y", "max", 1, noise_std={"y": 2}, exclude="sd")
    assert noisy.forecasts[0].upper[0] - noisy.forecasts[0].lower[0] > 2 * 1.95 * 2


def test_an_input_that_has_not_varied_is_explored(rng):
    runs = oven(rng, 12).assign(temp=90, oven="old")
    runs["y"] = peak(runs) + rng.normal(0, 0.3, 12)
    listed = pd.DataFrame(
        [
            (t, h / 2, o)
            for t in (90, 120, 150)
            for h in range(2, 11)
            for o in ("old", "new", "big")
        ],
        columns=["temp", "time", "oven"],
    )
    batch = suggest(runs, "y", "max", 8, candidates=listed)
    assert (batch["temp"] != 90).any()
    assert (batch["oven"] != "old").any()
    shuffled = suggest(runs, "y", "max", 8, candidates=listed.sample(frac=1, random_state=rng))
    pd.testing.assert_frame_equal(batch, shuffled)
    opened = suggest(runs, "y", "max", 8, bounds={"temp": (80, 160)}, levels={"oven": "old,new"})
    assert opened["temp"].max() > 100
    assert "new" in opened["oven"].tolist()


def test_a_limit_that_was_not_measured_is_not_broken(runs):
    runs["cost"] = (runs["temp"] / 10 + runs["time"] / 2).mask(
        runs.index == runs["strength"].idxmax()
    )
    plan = plan_experiments(runs, "strength", "max", 1, limit="cost <= 18.5")
    assert plan.problem.breaks_limits.tolist() == (runs["cost"] > 18.5).tolist()
    assert plan.best_row == runs["strength"].idxmax()


def test_a_limit_on_an_input_is_named(runs):
    with pytest.warns(UserWarning, match="“temp” has a --limit.*--bounds"):
        suggest(runs, "strength", "max", 1, limit="temp <= 150")
    runs.loc[0, "strength"] = np.nan
    with pytest.raises(GPStudioError, match=r"“temp”.*is an input. Use --bounds"):
        suggest(runs, "strength", "max", 1, limit="temp <= 150")


def test_a_jump_from_fractions_to_percentages_stops_the_round(runs):
    runs["strength"] /= 100
    runs.loc[[28, 29], "strength"] *= 100
    with pytest.raises(GPStudioError, match="jumps in scale in these rows: 29, 30"):
        suggest(runs, "strength", "max")
    assert len(plan_experiments(runs, "strength", "max", 1, scale_check=False).settings) == 1


def test_predictions_stay_in_the_natural_range(rng):
    runs = oven(rng, 15)
    runs["conversion"] = 100 - 100 * np.exp(-runs["time"] * np.exp((runs["temp"] - 170) / 40))
    plan = plan_experiments(runs, "conversion", "max", bounds={"temp": (60, 260), "time": (1, 9)})
    assert 95 < plan.best["conversion"][0] <= 100
    assert plan.forecasts[0].upper.max() == 100


def test_results_below_a_detection_limit_are_censored(rng):
    x = np.linspace(0, 10, 21)
    y = 0.3 * (x - 6.2) ** 2 + 0.2 + rng.normal(0, 0.05, 21)
    runs = pd.DataFrame({"x": x, "y": np.where(y < 2, "<2", y.round(2).astype(str))})
    (best,) = plan_experiments(runs, "y", "min", 1).best.itertuples()
    assert best.x == pytest.approx(6.2, abs=0.5)
    assert 0 <= best.y_lower <= best.y < 1.2


def test_a_new_combination_of_familiar_values_is_flagged(rng):
    a = rng.random(40)
    runs = pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.03, 40), "y": np.sin(3 * a)})
    listed = pd.DataFrame({"a": [0.5, 0.85], "b": [0.51, 0.15]})
    plan = plan_experiments(runs, "y", "max", 2, candidates=listed)
    assert dict(zip(plan.settings["a"], plan.unfamiliar, strict=True)) == {
        0.5: (),
        0.85: ("a", "b"),
    }
