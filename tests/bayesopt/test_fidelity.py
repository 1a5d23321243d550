"""Campaigns with a cheap level beside the one that matters."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gpstudio import GPStudioError, plan_experiments, suggest
from gpstudio.bayesopt import acquisition
from gpstudio.bayesopt.fidelity import Runs
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.cli import main

COSTS = {"LF": 1, "HF": 10}
BOX = {"a": (0, 1), "b": (0, 1)}
PEAK = [0.72, 0.3]


def truth(runs):
    near = np.exp(-((runs["a"] - PEAK[0]) ** 2 + (runs["b"] - PEAK[1]) ** 2) / 0.08)
    return 10 * near + 4 * np.exp(-((runs["a"] - 0.15) ** 2 + (runs["b"] - 0.8) ** 2) / 0.05) - 5


def measure(runs):
    """The cheap level is in another unit, far higher than any true value, and a little askew."""
    return np.where(runs["level"] == "HF", truth(runs), 500 + 30 * truth(runs) + 8 * runs["a"])


def table(cheap=20, costly=5):
    X = np.random.default_rng(3).random((cheap + costly, 2)).round(3)
    runs = pd.DataFrame(X, columns=["a", "b"]).assign(level=["LF"] * cheap + ["HF"] * costly)
    return runs.assign(y=measure(runs))


def plan(runs, goal="max", batch=3, target="y", **options):
    space = {} if "candidates" in options else {"bounds": BOX}
    return plan_experiments(runs, target, goal, batch, **{"fidelity": "level"} | space | options)


def keys(plan):
    return {note.key.rpartition(".")[2] for note in plan.notes}


def test_cheap_rows_inform_the_level_that_matters_and_are_never_its_best():
    runs = table()
    found, costly = plan(runs), runs[runs["level"] == "HF"]
    assert found.settings["level"].tolist() == ["HF"] * 3
    assert np.abs(found.best[["a", "b"]].to_numpy() - PEAK).max() < 0.06
    assert found.best["y_lower"][0] < truth(found.best)[0] < found.best["y_upper"][0] < 20
    assert found.best_row == costly["y"].idxmax()
    assert found.chance_of_beating[0] > 0.5
    assert {"levels", "related", "no-costs"} <= keys(found)
    alone = plan_experiments(costly.drop(columns="level"), "y", "max", bounds=BOX)
    assert truth(found.best)[0] > truth(alone.best)[0] + 1


def test_a_column_that_only_describes_the_level_is_not_chosen():
    runs = table()
    runs.insert(2, "price", runs["level"].map(COSTS))
    found = plan(runs)
    assert "of-level" in keys(found)
    assert "price" not in found.settings


def test_with_costs_it_scouts_cheaply_and_confirms_the_peak():
    runs = table(8, 3).assign(a=lambda runs: runs["a"] / 2, y=measure)  # far from the peak
    while truth(runs[runs["level"] == "HF"]).max() < 4.9:
        new = suggest(runs, "y", "max", 3, fidelity="level", costs=COSTS, bounds=BOX)
        runs = pd.concat([runs, new.assign(y=measure(new))], ignore_index=True)
        assert runs["level"].map(COSTS).sum() < 110
    assert (runs["level"][11:] == "LF").mean() > 0.5


def test_the_price_decides_the_level():
    def cheap(cost):
        return plan(table(8), costs={"LF": cost, "HF": 10}, fidelity_level="HF").levels.sum()

    assert (cheap(0.001), cheap(11), cheap("none")) == (3, 0, 0)


@pytest.mark.parametrize("goal", ["max", "explore"])
def test_the_worth_of_a_cheap_run_is_the_fall_in_variance_after_refitting(goal):
    campaign, rng = plan(table(10), goal, 1).campaign, np.random.default_rng(0)
    placed, (new, reference) = Runs(rng.random((2, 2)), np.arange(2)), rng.random((2, 6, 2))
    model = campaign.surrogates["y"].assuming(*placed)

    def fall(point, level, at):
        after = model.assuming(point[None], level)
        return np.sum(model.normal(at)[1] ** 2 - after.normal(at)[1] ** 2)

    if goal == "explore":
        score = acquisition.information(campaign, placed, reference, 1)
        expected = [fall(point, 1, reference) for point in new]
    else:
        score = acquisition.log_share(campaign, placed, 1)
        expected = [min(fall(x, 1, x[None]) / fall(x, 0, x[None]), 1) for x in new]
    np.testing.assert_allclose(np.exp(score(new)), expected, rtol=1e-4)


def test_an_unrelated_level_changes_nothing_and_is_not_run():
    runs = table(25, 14)
    runs.loc[runs["level"] == "LF", "y"] = np.random.default_rng(0).normal(size=25)
    found = plan(runs, costs=COSTS)
    alone = plan_experiments(runs[25:].drop(columns="level"), "y", "max", 3, bounds=BOX)
    assert "unrelated" in keys(found)
    assert not found.levels.any()
    points = alone.points
    np.testing.assert_allclose(
        *(each.campaign.surrogates["y"].normal(points) for each in (found, alone)), atol=1e-6
    )


def test_a_candidate_is_run_once_at_each_level_and_keeps_its_name():
    runs = table(18, 0).assign(id=[f"m{k}" for k in range(18)])
    worst = runs.nsmallest(12, "y")[::3].assign(level="HF", y=truth)
    both, listed = pd.concat([runs, worst], ignore_index=True), runs[["id", "a", "b"]]
    new = plan(both, candidates=listed, costs=COSTS, batch=14).settings
    assert set(new["level"]) == {"HF"}
    assert plan(both).problem.inputs == ("a", "b")
    assert set(new["id"]) == set(runs["id"]) - set(worst["id"])
    assert new["id"][0] == runs["id"][truth(runs).idxmax()]


def test_rows_under_way_count_at_their_own_level():
    runs, ask = table(10), {"costs": COSTS, "step": {"a": 0.1, "b": 0.1}}
    first = plan(runs, **ask).settings
    second = plan(pd.concat([runs, first], ignore_index=True), **ask)
    assert second.problem.pending.sum() == 3
    assert second.settings.merge(first).empty


def test_several_objectives_with_rules_and_a_limit_that_only_the_costly_level_measures():
    runs = table(14, 8)
    runs["z"] = runs["a"] + runs["b"] ** 2 - 2 + (runs["level"] == "LF")
    runs["w"] = (runs["b"] - runs["a"] / 9 - 1).where(runs["level"] == "HF")
    rules = {"constraint": "a + b <= 1.1", "limit": "w <= -0.5", "costs": COSTS}
    found = plan(runs, ["max", "min"], 4, ["y", "z"], **rules)
    assert found.levels.any()
    assert (found.points.sum(axis=1) <= 1.1 + 1e-9).all()
    best = found.best
    assert len(best) > 3
    assert (best["b"] - best["a"] / 9 < 0.52).all()
    np.testing.assert_allclose(best["z"], best["a"] + best["b"] ** 2 - 2, atol=0.1)
    assert (runs["level"][found.best_rows] == "HF").all()
    assert "unused-level" in keys(found)


def test_a_level_with_too_few_rows_is_given_its_first_runs():
    assert plan(table(10, 1), batch=5, costs=COSTS).levels.tolist() == [0, 0, 1, 1, 1]
    assert plan(table(10, 1), batch=5).levels.tolist() == [0] * 5
    assert plan(table(1, 6), batch=4, costs=COSTS).levels.tolist() == [1, 1, 0, 0]


def test_failures_and_censored_values_at_either_level():
    runs = table(24, 8).astype({"y": object})
    runs.loc[(runs["level"] == "LF") & (runs["a"] < 0.3), "y"] = "failed"
    runs.loc[(runs["level"] == "HF") & (truth(runs) < -4), "y"] = "<-4"
    found = plan(runs, costs=COSTS)
    assert (found.points[found.levels == 1, 0] > 0.3).all()
    assert np.abs(found.best[["a", "b"]].to_numpy() - PEAK).max() < 0.1


def test_the_workbook_carries_the_levels_and_their_costs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table(10).replace({"LF": "pilot", "HF": "plant"}).to_csv("runs.csv", index=False)
    ask = "--target y --goal max --fidelity level --costs pilot=1 plant=10 --lang en"
    assert main(["suggest", "runs.csv", *ask.split()]) == 0
    assert "The runs so far have cost 60." in " ".join(capsys.readouterr().out.split())
    book = openpyxl.load_workbook("runs_next.xlsx")
    rows = list(book.worksheets[0].rows)
    assert all(row[3].value is not None for row in rows[:16])
    for a, b, level, y in rows[16:]:
        kind = "HF" if level.value == "plant" else "LF"
        y.value = float(measure({"a": a.value, "b": b.value, "level": kind}))
        level.value = level.value.upper()
    book.save("runs_next.xlsx")
    again = plan_experiments("runs_next.xlsx").problem
    assert again.inputs == ("a", "b")
    assert (again.fidelity.labels, [*again.fidelity.costs]) == (("plant", "pilot"), [10, 1])
    dearer = plan_experiments("runs_next.xlsx", costs="Pilot=20")
    assert (dearer.problem.fidelity.labels, [*dearer.levels]) == (("plant", "pilot"), [0] * 5)


def test_a_column_that_was_an_input_can_become_the_level(tmp_path):
    path, _ = plan_experiments(table(10), "y", "max", 1).save(tmp_path / "first.xlsx")
    with pytest.warns(UserWarning, match="No result has been added"):
        assert suggest(path, fidelity="level")["level"].tolist() == ["HF"]


def test_levels_may_be_numbers():
    runs = table().replace({"LF": 16, "HF": 64}).astype({"level": int})
    new = plan(runs, costs={16: 1, 64: 10}, fidelity_level=64).settings
    assert set(new["level"]) <= {16, 64}
    assert plan(runs).settings["level"].tolist() == [64] * 3


@pytest.mark.parametrize(
    ("given", "lines"),
    [
        ("LF=1,HF=10", ("LF=1", "HF=10")),
        ("LF=0,5 HF=10", ("LF=0,5", "HF=10")),
        ("16=1,64=10", ("16=1", "64=10")),
        (["site A=1, site B=2"], ("site A=1", "site B=2")),
        (["Re=100=1", "Re=200=2"], ("Re=100=1", "Re=200=2")),
    ],
)
def test_costs_as_people_write_them(given, lines):
    assert SuggestOptions.parse({"costs": given}).costs == lines


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fidelity_level": "MF"}, "No row has the level “MF”.*LF, HF"),
        ({"costs": COSTS | {"MF": 3}}, "--costs, line 3.*No row has the level “MF”"),
        ({"costs": {"HF": 10}}, "has none for: LF"),
        ({"costs": {"LF": 0, "HF": 10}}, "LF=0.*above zero"),
        ({"costs": {"LF": -1, "HF": 10}}, "above zero"),
        ({"costs": {"LF": "cheap", "HF": 10}}, "“cheap” is not a number"),
        ({"costs": ["1", "10"]}, "such as LF=1 HF=10"),
        ({"costs": ["LF=1", "lf=2", "HF=3"]}, "named twice"),
        ({"costs": {"LF": 1, "HF": "none"}}, "“HF” is the level that matters"),
        ({"fidelity": None, "costs": COSTS}, "--costs needs --fidelity"),
        ({"fidelity": None, "fidelity_level": "HF"}, "--fidelity-level needs --fidelity"),
        ({"fidelity": "levle"}, "--fidelity.*level"),
        ({"fidelity": "a"}, "at most 8 levels"),
        ({"fix": "level=LF"}, "is the --fidelity column"),
        ({"context": "level"}, "is the --fidelity column"),
    ],
)
def test_a_wrong_turn_gets_a_clear_message(options, words):
    with pytest.raises(GPStudioError, match=words):
        plan(table(), **options)


def test_every_row_needs_its_level():
    runs = table()
    runs.loc[4, "level"] = None
    with pytest.raises(GPStudioError, match="have no level in “level”"):
        plan(runs)


def test_the_detail_of_many_cheap_rows_reaches_the_level_that_matters():
    """They have a broad shape and a fine one, and five costly rows must get both."""

    def both_scales(runs):
        return 8 * np.sin(3 * runs["a"]) + np.sin(14 * runs["a"]) * np.cos(11 * runs["b"])

    runs = table(150).assign(y=both_scales)
    model, new = plan(runs, batch=1).campaign.surrogates["y"], table(200, 0)[160:]
    predicted = model.unscaled(model.normal(new[["a", "b"]].to_numpy())[0])
    assert np.abs(predicted - both_scales(new)).mean() < 0.1
