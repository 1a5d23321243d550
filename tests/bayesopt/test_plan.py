import numpy as np
import pandas as pd
import pytest

from gpstudio import plan_experiments, suggest
from gpstudio.errors import GPStudioError


def wave(x):
    return pd.DataFrame({"x": x, "y": np.sin(x) + 0.1 * np.asarray(x)})


def test_the_first_suggestion_is_near_the_peak(runs):
    first = suggest(runs, "strength", "max").iloc[0]
    assert first["catalyst"] == "B"
    assert first["temp"] == pytest.approx(140, abs=8)
    assert first["time"] == pytest.approx(3, abs=0.4)


def test_forecasts_promise_no_more_than_the_suggestions_deliver():
    def truth(runs):
        return np.sin(5 * runs["a"]) * runs["b"] + np.cos(4 * runs["c"]) - 3 * runs["b"] ** 4

    held, chances, wins = [], [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        runs = pd.DataFrame(rng.random((15, 3)), columns=list("abc"))
        plan = plan_experiments(runs.assign(y=truth(runs) + rng.normal(0, 0.1, 15)), "y", "max")
        values, (forecast,) = truth(plan.settings), plan.forecasts
        held += list((values + rng.normal(0, 0.1, 5)).between(forecast.lower, forecast.upper))
        wins += list(values + rng.normal(0, 0.1, 5) > plan.table["y"].max())
        chances += list(plan.chance_of_beating)
    assert np.mean(held) >= 0.88
    chances, wins = np.array(chances), np.array(wins)
    assert chances[wins].mean() > chances[~wins].mean()
    assert chances.mean() <= wins.mean() + 0.1


def random_problem(rng, d):
    """A bowl, a peak or a sum of waves. The model's own kernel drew none of them."""
    centre, steepness = rng.uniform(0.1, 0.9, d), rng.lognormal(0, 0.7, d)
    waves, phases = rng.normal(0, 2, (d, 50)) * steepness[:, None], rng.uniform(0, 7, 50)
    return rng.choice(
        [
            lambda X: -((X - centre) ** 2) @ steepness,
            lambda X: np.exp(-4 * (X - centre) ** 2 @ steepness),
            lambda X: np.cos(X @ waves + phases).sum(axis=1),
        ]
    )


def test_the_chance_of_beating_the_best_is_calibrated_across_problems():
    """No probability can be right on each function taken alone, so many are drawn."""
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(120):
        X = rng.random((rng.integers(10, 40), rng.integers(2, 5)))
        truth = random_problem(rng, X.shape[1])
        noise = rng.choice([0.02, 0.1, 0.3]) * truth(X).std()
        y = truth(X) + rng.normal(0, noise, len(X))
        plan = plan_experiments(pd.DataFrame(X).assign(y=y), "y", "max", 3)
        won = truth(plan.settings.to_numpy()) + rng.normal(0, noise, 3) > y.max()
        outcomes.append(pd.DataFrame({"said": plan.chance_of_beating, "won": won}))
    outcomes = pd.concat(outcomes, ignore_index=True)
    assert outcomes["said"].mean() == pytest.approx(outcomes["won"].mean(), abs=0.08)
    thirds = outcomes.groupby(pd.qcut(outcomes["said"], 3)).mean()
    np.testing.assert_allclose(thirds["said"], thirds["won"], atol=0.12)
    assert np.ptp(thirds["won"]) > 0.3


def test_a_campaign_finds_the_minimum_among_mixed_inputs():
    def measured(runs):
        bowl = (runs["a"] - 0.3) ** 2 + (runs["b"] - 0.8) ** 2 + (runs["n"] - 6) ** 2 / 50
        return runs.assign(y=bowl + 0.3 * (runs["tool"] != "v"))

    rng = np.random.default_rng(0)
    start = {"a": rng.random(9), "b": rng.random(9), "n": rng.permutation(9), "tool": [*"uvw"] * 3}
    table = measured(pd.DataFrame(start))
    for seed in range(5):
        batch = suggest(table, "y", "min", bounds={"a": (0, 1), "b": (0, 1)}, random_state=seed)
        table = pd.concat([table, measured(batch)])
    assert table["y"].min() < 1e-3


def test_a_value_is_hit():
    batch = suggest(wave(np.linspace(0.1, 7.6, 12)), "y", 0.5, 3)
    assert np.abs(wave(batch["x"])["y"] - 0.5).max() < 0.03


def test_exploring_fills_the_gap_in_the_data():
    batch = suggest(wave(np.r_[0.1:4:9j, 12:16:9j]), "y", "explore", 3)
    assert batch["x"].between(4.5, 11.5).all()
    assert np.diff(np.sort(batch["x"])).min() > 1


@pytest.mark.parametrize("goal", ["max", "explore"])
def test_rows_under_way_are_not_suggested_again(goal):
    table = wave([0.2, 1.1, 2.5, 4.0, 5.2, 6.1, 9.5])
    first = suggest(table, "y", goal, 1)
    plan = plan_experiments(pd.concat([table, first]), "y", goal, 1)
    assert abs(plan.settings["x"][0] - first["x"][0]) > 0.1
    assert "counted as under way: 1" in str(plan.notes[0])


def test_a_limit_on_another_response_steers_the_batch(runs):
    runs["cost"] = runs["temp"] / 10 + np.random.default_rng(1).normal(0, 0.1, len(runs))
    plan = plan_experiments(runs, "strength", "max", limit="cost <= 11")
    assert "cost" not in plan.settings
    assert plan.settings["temp"].between(100, 112).all()
    assert runs["cost"][plan.best_row] <= 11
    cost = plan.forecasts[1]
    np.testing.assert_allclose(cost.mean, plan.settings["temp"] / 10, atol=0.15)
    assert ((cost.chance_within > 0.5) == (cost.mean < 11)).all()


def test_a_limit_that_no_row_meets_is_reported(runs):
    runs["cost"] = runs["temp"] / 10 + np.random.default_rng(1).normal(0, 0.1, len(runs))
    plan = plan_experiments(runs, "strength", "max", 2, limit="cost <= 3")
    assert plan.best_row is None
    assert plan.forecasts[1].chance_within.max() < 0.01
    assert "out of reach" in str(plan.notes[-1])


def test_a_result_taken_for_an_input_is_pointed_out(runs):
    runs["hardness"] = np.random.default_rng(1).random(len(runs))
    notes = plan_experiments(runs, "strength", "max", 1).notes
    assert any("look like results: hardness" in str(note) for note in notes)


def test_a_result_that_rows_under_way_lack_is_no_input(runs):
    runs["hardness"] = np.random.default_rng(1).random(len(runs))
    first = suggest(runs, "strength", "max", 1, exclude="hardness")
    table = pd.concat([runs, first])
    plan = plan_experiments(table, "strength", "max", 1)
    assert list(plan.settings) == list(first)
    assert not plan.settings.equals(first)
    assert "“hardness” stands after the target" in str(plan.notes[0])
    assert "hardness" in suggest(table, "strength", "max", 1, features="temp,hardness")
    assert "hardness" in suggest(table, "strength", "max", 1, bounds={"hardness": (0, 1)})


def test_remarks_on_a_few_rows_are_not_suggested(runs):
    runs["seen"] = ["cracked", "bubbles", "cracked"] + [None] * 27
    assert list(suggest(runs, "strength", "max", 1)) == ["temp", "time", "catalyst"]


def test_an_input_that_spans_decades_is_searched_on_a_log_scale(tmp_path):
    def measured(runs):
        return runs.assign(y=-((np.log10(runs["dose"]) + 4.6) ** 2) - (runs["b"] - 0.5) ** 2)

    rng = np.random.default_rng(0)
    table = measured(pd.DataFrame({"dose": np.geomspace(1.23456e-6, 1, 10), "b": rng.random(10)}))
    for _ in range(3):
        plan = plan_experiments(table, "y", "max")
        assert str(plan.space.rules[0]) == "dose from 1.23456e-06 to 1 on a log scale"
        assert plan.settings["dose"].between(1.23456e-6, 1).all()
        table = pd.concat([table, measured(plan.settings)], ignore_index=True)
    assert not table.duplicated(["dose", "b"]).any()
    assert table["dose"][table["y"].idxmax()] == pytest.approx(10**-4.6, rel=0.1)
    assert all(path.exists() for path in plan.save(tmp_path / "next.xlsx"))
    edge = suggest(table, "y", "max", 1, bounds={"dose": (1.23444e-3, 1)})
    assert edge["dose"][0] == 1.23444e-3
    tied = suggest(table, "y", "max", constraint="dose + b = 0.9")
    np.testing.assert_allclose(tied["dose"] + tied["b"], 0.9)


def test_one_value_near_zero_makes_no_log_scale(runs):
    runs.loc[0, "time"] = 0.001
    assert "log" not in str(plan_experiments(runs, "strength", "max", 1).space.rules[1])


def test_measured_rows_with_a_blank_input_are_named(runs):
    runs.loc[0, "strength"] = runs.loc[2, "temp"] = runs.loc[6, "catalyst"] = np.nan
    notes = plan_experiments(runs, "strength", "max", 1).notes
    assert any("setting is not known: 3, 7." in str(note) for note in notes)


def test_a_fault_in_the_candidates_is_said_to_be_theirs(runs):
    with pytest.raises(GPStudioError, match=r"The candidates cannot be read.*time, catalyst"):
        suggest(runs, "strength", "max", candidates=runs[["temp"]])


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_random_state_may_be_a_generator(runs, generator):
    first, second = (suggest(runs, "strength", "max", 2, random_state=generator(1)) for _ in "12")
    pd.testing.assert_frame_equal(first, second)


def test_a_model_of_noise_is_called_weak(runs):
    runs["strength"] = np.random.default_rng(2).normal(size=len(runs))
    assert "rough" in str(plan_experiments(runs, "strength", "max", 1).notes[-1])


def test_a_skewed_positive_target_gets_positive_intervals(runs):
    runs["size"] = np.exp((66 - runs.pop("strength")) / 5)
    plan = plan_experiments(runs, "size", "min")
    assert (plan.forecasts[0].lower >= 0).all()
    assert plan.settings["temp"][0] == pytest.approx(140, abs=8)
    assert len(suggest(runs, "size", -1, 2)) == 2


def test_a_failed_run_is_discounted_but_a_find_is_not(runs):
    runs.loc[0, "strength"] = 0.0  # near the best temperature
    highest = plan_experiments(runs, "strength", "max", 1)
    assert "little weight: 1." in str(highest.notes[0])
    assert highest.forecasts[0].mean[0] == pytest.approx(65, abs=1)
    assert "input: 1. They may be a real find" in str(
        plan_experiments(runs, "strength", "min", 1).notes[0]
    )


def test_a_constant_target_is_explored(runs):
    plan = plan_experiments(runs.assign(strength=0.0), "strength", "max", 3)
    assert plan.chance_of_beating is None
    assert not plan.settings.duplicated().any()


def test_a_seed_repeats_the_batch_in_any_units(runs):
    first = suggest(runs, "strength", "max", random_state=3)
    pd.testing.assert_frame_equal(first, suggest(runs, "strength", "max", random_state=3))
    scaled = runs.assign(temp=runs["temp"] * 1e-6, strength=runs["strength"] * -1e8)
    second = suggest(scaled, "strength", "min", random_state=3)
    assert second["temp"][0] * 1e6 == pytest.approx(first["temp"][0], abs=0.5)


def test_a_frame_gets_its_own_names_and_labels_back(runs):
    runs = runs.rename(columns={"temp": " temp  (C)", "time": 7})
    runs["catalyst"] = runs["catalyst"].map({"A": 10, "B": 20, "C": 30})
    runs["stirred"] = np.resize([True, False], len(runs))
    runs["day"] = pd.date_range("2024-01-01", periods=len(runs))
    with pytest.warns(UserWarning, match="look like results: stirred"):
        batch = suggest(runs, "strength", "max", categorical="catalyst", fix={"stirred": True})
    assert list(batch) == [" temp  (C)", 7, "catalyst", "stirred"]
    assert batch["catalyst"][0] == 20
    assert batch["stirred"].tolist() == [True] * 5
