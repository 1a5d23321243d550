import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import qmc

from gpstudio import GPStudioError, design, plan_experiments, suggest


@pytest.mark.parametrize(("runs", "inputs"), [(12, 2), (20, 4), (50, 10)])
def test_runs_lie_farther_apart_than_in_scipy_s_optimised_hypercube(runs, inputs):
    ours = design(bounds={f"x{j}": (0, 1) for j in range(inputs)}, runs=runs).to_numpy()
    theirs = qmc.LatinHypercube(inputs, optimization="random-cd", rng=0).random(runs)
    assert pdist(ours).min() >= pdist(theirs).min()
    strata = np.sort(np.rint(ours * (runs - 1)), axis=0)
    assert (np.arange(runs) == strata.T).all()


def test_categories_and_steps_are_balanced():
    levels = {"solvent": ["1,4-dioxane", "THF", "water"], "base": [1, 2.5]}
    runs = design(bounds=["60 <= T <= 90", "dose=0.001:10"], step={"T": 10}, levels=levels, runs=12)
    assert list(runs) == ["T", "dose", "solvent", "base"]
    assert runs["T"].value_counts().to_dict() == dict.fromkeys([60, 70, 80, 90], 3)
    assert runs["solvent"].value_counts().to_dict() == dict.fromkeys(levels["solvent"], 4)
    assert runs["base"].value_counts().to_dict() == {1: 6, 2.5: 6}
    assert (runs["dose"] < 0.1).sum() == 6  # half of the decades


def test_names_that_differ_only_in_case_are_two_columns():
    runs = design(bounds={"T": (60, 200), "t": (5, 60)}, runs=8)
    assert runs.min().to_dict() == {"T": 60, "t": 5}


def test_mixtures_conditions_and_counts_are_obeyed():
    runs = design(
        bounds=dict.fromkeys("abcd", (0, 80)) | {"dose": (1, 5)},
        levels={"additive": ["none", "P"]},
        step={"a": 5},
        constraint=["a + b + c + d = 100", "a <= 2*(b + c)"],
        condition="dose = 0 if additive = none",
        at_most="3 of a, b, c, d",
        runs=20,
    )
    shares = runs[[*"abcd"]]
    np.testing.assert_allclose(shares.sum(axis=1), 100)
    assert (runs["a"] <= 2 * (runs["b"] + runs["c"]) + 1e-9).all()
    assert (runs["a"] % 5 == 0).all()
    assert ((shares > 0).sum(axis=1) <= 3).all()
    assert (runs["additive"] == "none").sum() == 10
    assert ((runs["dose"] == 0) == (runs["additive"] == "none")).all()
    assert pdist(shares).min() > 15


def test_a_small_space_is_covered_without_repeats():
    levels = {"a": "p,q", "b": "r,s,t"}
    assert len(design(levels=levels).drop_duplicates()) == 6
    with pytest.raises(GPStudioError, match="only 6 could be found"):
        design(levels=levels, runs=7)


@pytest.mark.parametrize("results", [0, 1, 2])
def test_suggest_goes_on_from_too_few_results_to_model(results):
    table = pd.DataFrame({"a": [0.1, 0.9], "b": [0.2, 0.7], "y": [1.0, 2.0]})[:results]
    plan = plan_experiments(table, "y", "max", 6, bounds={"a": (0, 1), "b": (0, 1)})
    assert pdist(plan.settings).min() > 0.25
    assert cdist(plan.settings, table[["a", "b"]]).min(initial=1) > 0.2
    assert plan.best.empty


def test_a_first_batch_is_spread_over_candidates():
    listed = pd.DataFrame([(x, k) for x in range(10) for k in "pqr"], columns=["x", "kind"])
    batch = suggest(listed[:2].assign(y=[1.0, np.nan]), "y", "max", 7, candidates=listed)
    assert pd.concat([listed[:2], batch])["kind"].value_counts().tolist() == [3, 3, 3]
    assert batch["x"].max() == 9


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "--bounds or --levels"),
        ({"bounds": "T>=60"}, "both ends"),
        ({"bounds": "T"}, "column=low:high"),
        ({"bounds": "T=1:2", "constraint": "T + P <= 1"}, "no column “P”"),
        ({"bounds": "T=1:2", "constraint": "T >= 3"}, "No setting can meet"),
        ({"bounds": "T=1:2", "target": "T"}, "is measured"),
        ({"bounds": "T=0:2", "log": "T"}, "above zero"),
    ],
)
def test_a_bad_design_gets_one_clear_error(options, said):
    with pytest.raises(GPStudioError, match=said):
        design(**options)
