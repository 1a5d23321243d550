import itertools

import numpy as np
import pandas as pd
import pytest

from gpstudio import GPStudioError, plan_experiments, suggest
from gpstudio.tables.mixtures import find_mixtures

# These tables have inputs added after the target, and now and then a wild row.
pytestmark = pytest.mark.filterwarnings("ignore:.*(look like results|is far from)")


def random_problem(rng):
    """Rules of every kind, built around a point that meets them, and a check for each."""
    names = list("abcde")
    scales = 10.0 ** rng.integers(-2, 4, 5)
    steps = scales * rng.choice([0, 0, 0.25, 0.5], 5)
    lows = scales * rng.integers(-8, 8, 5)
    highs = lows + 10 * scales
    inside = lows + scales * rng.integers(3, 8, 5)
    table = pd.DataFrame(rng.uniform(lows, highs, (15, 5)), columns=names)
    signal = np.sin((table / scales).sum(axis=1) / 4)
    table = table.assign(n=rng.integers(1, 9, 15), held=rng.random(15), tool=list("pqr" * 5))
    table["y"] = (signal + rng.normal(0, 0.1, 15)).mask(table.index > 12)

    rules, checks = [], []
    for relation in [*rng.choice(["=", "<=", ">="], rng.integers(0, 3)), "<="]:
        weights = rng.permutation([0, 0, *rng.choice([-2, -1, 1, 1, 3], 3)]) / scales
        edge = weights @ inside + {"=": 0, "<=": 2, ">=": -2}[relation]
        terms = " + ".join(f"{w}*{name}" for w, name in zip(weights, names, strict=True))
        rules.append(f"{terms} {relation} {edge}")
        checks.append((weights, relation, edge))
    options = {
        "bounds": dict(zip(names, zip(lows, highs, strict=True), strict=True)),
        "step": dict(zip(names, steps, strict=True)),
        "integer": "n",
        "fix": {"held": 0.25},
        "levels": {"tool": ["p", "r"]},
        "constraint": rules,
    }
    return table, options, checks


@pytest.mark.parametrize("seed", range(12))
def test_every_suggestion_meets_every_constraint_and_none_repeats(seed):
    table, options, checks = random_problem(np.random.default_rng(seed))
    goal = ["max", "min", "explore", 0.3][seed % 4]
    batch = suggest(table, "y", goal, 3, random_state=seed, **options)

    assert len(batch) == 3
    assert not pd.concat([table.drop(columns="y"), batch]).duplicated().any()
    for name, (low, high) in options["bounds"].items():
        assert batch[name].between(low, high).all()
        if step := options["step"][name]:
            counts = (batch[name] - low) / step
            np.testing.assert_allclose(counts, counts.round(), rtol=0, atol=1e-9)
    for weights, relation, edge in checks:
        excess = batch[list("abcde")].to_numpy() @ weights - edge
        assert relation == ">=" or (excess <= 1e-8).all()
        assert relation == "<=" or (excess >= -1e-8).all()
    assert batch["n"].isin(range(table["n"].min(), table["n"].max() + 1)).all()
    assert (batch["held"] == 0.25).all()
    assert batch["tool"].isin(["p", "r"]).all()


def test_the_default_space_is_what_was_observed(runs):
    runs["layers"] = np.resize([1, 2, 4, 7], len(runs))
    runs["oven"], runs["remark"] = "old", ["cracked"] + [None] * (len(runs) - 1)
    batch = suggest(runs, "strength", "explore", 8)
    assert list(batch) == ["temp", "time", "catalyst", "layers", "oven"]
    for name in ("temp", "time", "layers"):
        assert batch[name].between(runs[name].min(), runs[name].max()).all()
    assert batch["layers"].dtype.kind == "i"
    assert (batch["oven"] == "old").all()
    assert (batch["temp"] == batch["temp"].round(1)).all()


def test_steps_count_from_a_given_bound_and_otherwise_from_zero(runs):
    batch = suggest(runs, "strength", "max", step=["temp=5", "time=0.4"], bounds="time=1.1:")
    assert (batch["temp"] % 5 == 0).all()
    assert batch["time"].isin([round(1.1 + 0.4 * k, 1) for k in range(10)]).all()


def test_rare_whole_number_solutions_are_found(runs):
    bounds = {"temp": (0, 400), "time": (0, 400)}
    rule = "97*temp + 101*time = 30011"
    solutions = {(a, b) for a, b in np.ndindex(401, 401) if 97 * a + 101 * b == 30011}
    options = {"bounds": bounds, "integer": list(bounds), "fix": "catalyst=B", "constraint": rule}
    batch = suggest(runs, "strength", "max", len(solutions), **options)
    assert set(zip(batch["temp"], batch["time"], strict=True)) == solutions


def test_only_the_constraints_in_conflict_are_named(runs):
    rules = ["temp >= 150", "time <= 4", "temp + time <= 120"]
    with pytest.raises(GPStudioError, match="No setting can meet") as caught:
        suggest(runs, "strength", "max", constraint=rules, bounds={"temp": (60, 200)})
    for language in ("en", "zh"):
        said = caught.value.message.render(language)
        assert [rule in said for rule in rules] == [True, False, True]


def test_a_conflict_with_steps_names_the_steps(runs):
    with pytest.raises(GPStudioError, match=r"temp = 102.*temp from 65 to 175 in steps of 5"):
        suggest(runs, "strength", "max", constraint="temp = 102", step={"temp": 5})


def test_a_small_space_is_used_up_without_repeats():
    grid = pd.DataFrame(itertools.product([1, 2, 3], "uvw"), columns=["n", "tool"])
    table = grid.drop([1, 8]).assign(y=[1, 2, 4, 3, np.nan, 6, 2])
    batch = suggest(table, "y", "max", 2)
    assert sorted(batch.itertuples(index=False)) == [(1, "v"), (3, "w")]
    with pytest.raises(GPStudioError, match="only 2 could be found"):
        suggest(table, "y", "max", 3)


@pytest.mark.parametrize(
    "options",
    [{}, {"step": {"resin": 5, "sand": 0.5}}, {"exclude": "water"}, {"fix": {"sand": 30}}],
)
def test_a_mixture_keeps_its_total_and_says_so(recipes, options):
    plan = plan_experiments(recipes, "strength", "max", **options)
    totals = plan.settings[["resin", "sand", "water"]].sum(axis=1)
    np.testing.assert_allclose(totals, 100, rtol=0, atol=1e-9)
    assert any("resin + sand + water = 100" in str(note) for note in plan.notes)


def test_a_mixture_gives_way_to_the_user(recipes):
    def totals(**options):
        return suggest(recipes, "strength", "explore", **options).iloc[:, :3].sum(axis=1)

    np.testing.assert_allclose(totals(constraint="resin + sand + water = 90"), 90)
    assert (totals(mixtures=False) - 100).abs().max() > 5
    with pytest.raises(GPStudioError, match="--no-mixtures"):
        totals(bounds={"resin": (60, 70), "sand": (50, 60)})


def test_a_blank_component_is_zero_where_the_rest_make_the_total(recipes):
    recipes.loc[:5, "sand"] += recipes.loc[:5, "water"]
    zeros, blanks = recipes.copy(), recipes.copy()
    zeros.loc[:5, "water"], blanks.loc[:5, "water"] = 0.0, np.nan
    pd.testing.assert_frame_equal(*(suggest(t, "strength", "max", 2) for t in (zeros, blanks)))


@pytest.mark.parametrize("bystanders", [2, 14])
def test_mixtures_are_found_among_other_columns_despite_rounding_and_a_typo(bystanders):
    rng = np.random.default_rng(bystanders)
    values = rng.uniform(0, 1, (60, 7 + bystanders)) * 10.0 ** rng.integers(-3, 3, 7 + bystanders)
    values[:, [0, 2, 5, 8]] = (100 * rng.dirichlet([5, 5, 5, 1], 60)).round(1)
    values[:, [3, 4, 7]] = rng.dirichlet([2, 2, 2], 60).round(3)
    values[7, 0] += 10
    found = {(mixture.columns, mixture.total) for mixture in find_mixtures(values)}
    assert found == {((0, 2, 5, 8), 100.0), ((3, 4, 7), 1.0)}


@pytest.mark.parametrize("used_in", [2, 40])
def test_a_minor_additive_belongs_to_the_mixture(used_in):
    rng = np.random.default_rng(0)
    main, additive = rng.uniform(20, 80, 40), rng.uniform(0, 0.3, 40) * (np.arange(40) < used_in)
    values = np.column_stack([main, 100 - main - additive, rng.random(40) / 100, additive])
    assert [(each.columns, each.total) for each in find_mixtures(values)] == [((0, 1, 3), 100)]


@pytest.mark.parametrize("rows", [3, 6, 12, 40])
def test_independent_columns_are_no_mixture(rows):
    rng = np.random.default_rng(rows)
    for _ in range(20):
        values = rng.uniform(1, 2, (rows, 8)) * 10.0 ** rng.integers(-1, 2, 8)
        assert find_mixtures(values) == []


def test_a_column_that_a_category_decides_follows_it(runs):
    area = {"A": 120.5, "B": 80.25, "C": 300.0}
    runs.insert(0, "area", runs["catalyst"].map(area))
    runs.insert(0, "metal", runs["catalyst"].map({"A": "Ni", "B": "Pt", "C": "Ni"}))
    batch = suggest(runs, "strength", "explore", 6)
    assert list(batch) == list(runs)[:-1]
    assert len(batch.merge(runs[["metal", "area", "catalyst"]].drop_duplicates())) == 6
    freed = suggest(runs, "strength", "explore", 2, bounds={"area": (90, 100)})
    assert freed["area"].between(90, 100).all()


def test_candidates_are_chosen_as_they_stand_and_within_the_rules(runs):
    rng = np.random.default_rng(0)
    listed = pd.DataFrame({"time": rng.uniform(1, 5, 3000), "temp": rng.uniform(60, 220, 3000)})
    listed["catalyst"] = rng.choice(["A", "B"], 3000)
    batch = suggest(runs, "strength", "max", candidates=listed, constraint="temp <= 130")
    assert len(batch.merge(listed).drop_duplicates()) == 5
    assert batch["temp"].between(115, 130).all()
    assert (batch["catalyst"] == "B").all()
    with pytest.raises(GPStudioError, match="No candidate"):
        suggest(runs, "strength", "max", candidates=listed, bounds={"temp": (0, 50)})


def test_a_candidate_beyond_the_data_is_allowed_and_flagged(runs):
    listed = pd.DataFrame({"temp": [140, 250, 140], "time": 3.0, "catalyst": ["B", "B", "new"]})
    runs["name"], listed["Name"] = [f"old{k}" for k in runs.index], ["first", "hot", "untried"]
    plan = plan_experiments(runs, "strength", "max", 3, candidates=listed)
    assert plan.settings.iloc[0].tolist() == [140, 3, "B", "first"]
    assert plan.settings.set_index("name")["temp"]["hot"] == 250
    assert plan.extrapolates.tolist() == [False, True, True]


def test_a_constant_that_is_given_a_new_value_is_flagged(runs):
    plan = plan_experiments(runs.assign(bar=1.0), "strength", "max", 1, fix={"bar": 2})
    assert (plan.settings["bar"][0], plan.extrapolates[0]) == (2, True)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"goal": "best"}, "--goal cannot be"),
        ({"goal": None}, "--goal is required"),
        ({"batch": 0}, "at least 1"),
        ({"target": "catalyst"}, "must hold numbers"),
        ({"bounds": {"temp": (9, 1)}}, "from 9 to 1"),
        ({"bounds": {"temp": (0, 1e300)}}, "Check their unit"),
        ({"bounds": "temp=1-9"}, "column=low:high"),
        ({"bounds": {"temp": (0, np.inf)}}, "column=low:high"),
        ({"bounds": {"tempp": (1, 9)}}, "Did you mean “temp”"),
        ({"bounds": {"catalyst": (1, 2)}}, "holds categories"),
        ({"bounds": {"strength": (1, 2)}}, "--limit"),
        ({"bounds": ["temp=1:2", "temp=3:4"]}, "twice"),
        ({"bounds": "temp=1:9", "exclude": "temp"}, "cannot be chosen"),
        ({"bounds": "time=1.2:1.8", "integer": "time"}, "no value from 1.2 to 1.8"),
        ({"step": {"temp": -1}}, "column=size"),
        ({"step": {"temp": 0.5}, "integer": "temp"}, "cannot be 0.5"),
        ({"fix": {"temp": "hot"}}, "column=value"),
        ({"fix": {"temp": 50}, "bounds": {"temp": (60, 90)}}, "cannot be used together"),
        ({"fix": {"catalyst": "D"}}, "no category “D”"),
        ({"levels": {"temp": [1, 2]}}, "holds numbers"),
        ({"constraint": "temp + catalyst <= 1"}, "holds categories"),
        ({"limit": "strength >= 1"}, "other than the target"),
        ({"limit": ["time >= 3", "time <= 2"]}, "time >= 3, time <= 2"),
    ],
)
def test_a_bad_request_gets_one_clear_error(runs, options, said):
    with pytest.raises(GPStudioError, match=said):
        suggest(runs, **({"target": "strength", "goal": "max"} | options))


@pytest.mark.parametrize(
    ("measured", "blank", "said"),
    [(3001, 0, "limited to 3000"), (9, 501, "--candidates")],
)
def test_tables_beyond_the_limits_are_refused(measured, blank, said):
    x = np.random.default_rng(0).random(measured + blank)
    table = pd.DataFrame({"x": x, "y": np.append(np.sin(9 * x[:measured]), [np.nan] * blank)})
    with pytest.raises(GPStudioError, match=said):
        suggest(table, "y", "max")
