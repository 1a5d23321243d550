"""`suggest` with a cheap level beside the costly one, against the costly level alone.

    python benchmarks/suggest_fidelity.py
    python benchmarks/suggest_fidelity.py --problems hartmann6-unrelated hartmann6-decoy
    python benchmarks/suggest_fidelity.py --pool cofs.csv

A cheap run costs 1 and a costly one 10. Both sides spend the same on their random first runs.
Regret is the true value at the best setting that was run at the costly level, less the minimum.
A pool is a table of inputs and the columns LF and HF, whose highest HF is sought.
"""

import argparse
import time

import numpy as np
import pandas as pd
from suggest import _CENTRES, _DEPTHS, _STEEPNESS, branin

from gpstudio import plan_experiments

COSTS = {"LF": 1, "HF": 10}
FIRST = {"alone": {"HF": 6}, "both": {"HF": 4, "LF": 20}}

_STEEPNESS_3 = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
_CENTRES_3 = 1e-4 * np.array(
    [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
)
_SHIFT = np.array([0.01, -0.01, -0.1, 0.1])  # of the depths, for each level below the top


def exponents(X):
    steepness, centres = (_STEEPNESS, _CENTRES) if X.shape[1] == 6 else (_STEEPNESS_3, _CENTRES_3)
    return -(steepness * (X[:, None] - centres) ** 2).sum(axis=2)


def hartmann(depths=_DEPTHS):
    return lambda X: -np.exp(exponents(X)) @ depths


def rough_hartmann(X):
    """Other depths, whose order misleads, and a polynomial in place of the exponential."""
    return -((np.exp(-4 / 9) * (1 + (exponents(X) + 4) / 9)) ** 9) @ [0.5, 0.5, 2.0, 4.0]


def unit_branin(X):
    return branin(15 * X - [5, 0])


def rough_branin(X):
    return 0.6 * unit_branin(X + 0.03) + 15 * X[:, 0] + 20


def currin(X):
    a, b = X.T
    ratio = np.polyval([2300, 1900, 2092, 60], a) / np.polyval([100, 500, 4, 20], a)
    return np.expm1(-1 / (2 * np.maximum(b, 1e-9))) * ratio


def blurred_currin(X):
    return np.mean([currin(X + np.array([a, b]) / 20) for a in (-1, 1) for b in (-1, 1)], axis=0)


H3, H6 = (hartmann(), 3, -3.862779787332663), (hartmann(), 6, -3.322368011415511)
# The costly function, its inputs and its minimum; the cheap one; the noise; and the budget.
PROBLEMS = {
    "hartmann3": (*H3, hartmann(_DEPTHS + 2 * _SHIFT), 0.0, 300),
    "hartmann6": (*H6, hartmann(_DEPTHS + 3 * _SHIFT), 0.0, 500),
    "hartmann6-rough": (*H6, rough_hartmann, 0.0, 500),
    "hartmann6-noisy": (*H6, hartmann(_DEPTHS + 3 * _SHIFT), 0.1, 500),
    "branin": (unit_branin, 2, 0.397887357729738, rough_branin, 0.0, 300),
    "currin": (currin, 2, -13.798722044728434, blurred_currin, 0.0, 200),
    "hartmann3-unrelated": (*H3, lambda X: np.cos(5 * X + 1).sum(axis=1), 0.0, 300),
    "hartmann3-decoy": (*H3, hartmann([3.2, 3.0, 1.0, 0.5]), 0.0, 300),
    "hartmann6-unrelated": (*H6, lambda X: np.cos(5 * X + 1).sum(axis=1), 0.0, 500),
    "hartmann6-decoy": (*H6, hartmann([3.2, 3.0, 1.0, 0.5]), 0.0, 500),
}


def campaign(measure, first, space, budget, enough, batch, seed):
    """The cost and the regret after each run. `measure` gives a run's result and its regret."""
    table = first.join(measure(first))
    levels = {"fidelity": "level", "costs": COSTS} if table["level"].nunique() > 1 else {}
    inputs = [name for name in first if name != "level"]
    while (spent := table["level"].map(COSTS).cumsum()).iloc[-1] < budget:
        if table["regret"].min() <= enough:
            break
        ask = {"features": inputs, "random_state": 1000 * seed + len(table), **space, **levels}
        new = plan_experiments(table.drop(columns="regret"), "y", "min", batch, **ask).settings
        new = new if levels else new.assign(level="HF")
        table = pd.concat([table, new.join(measure(new))], ignore_index=True)
    return spent.to_numpy(), table["regret"].cummin().to_numpy()


def on_function(name, side, seed, enough, batch):
    costly, d, minimum, cheap, noise, budget = PROBLEMS[name]
    rng, names = np.random.default_rng(seed), [f"x{j}" for j in range(d)]

    def measure(runs):
        X, top = runs[names].to_numpy(float), runs["level"] == "HF"
        y = np.where(top, costly(X), cheap(X)) + noise * rng.standard_normal(len(X))
        return pd.DataFrame({"y": y, "regret": np.where(top, costly(X) - minimum, np.inf)})

    levels = np.repeat(list(FIRST[side]), list(FIRST[side].values()))
    first = pd.DataFrame(rng.random((len(levels), d)), columns=names).assign(level=levels)
    space = {"bounds": dict.fromkeys(names, (0, 1)), "step": dict.fromkeys(names, 0)}
    return campaign(measure, first, space, budget, enough, batch, seed)


def on_pool(file, side, seed, enough, batch):
    pool = pd.read_csv(file)
    inputs = pool.drop(columns=list(COSTS))

    def measure(runs):
        gaps = np.abs(runs[inputs.columns].to_numpy(float)[:, None] - inputs.to_numpy()).sum(axis=2)
        rows, top = pool.iloc[gaps.argmin(axis=1)], runs["level"] == "HF"
        regret = np.where(top, pool["HF"].max() - rows["HF"], np.inf)
        return pd.DataFrame({"y": -np.where(top, rows["HF"], rows["LF"]), "regret": regret})

    levels = np.repeat(list(FIRST[side]), list(FIRST[side].values()))
    rows = np.random.default_rng(seed).permutation(len(pool))[: len(levels)]
    first = inputs.iloc[rows].reset_index(drop=True).assign(level=levels)
    return campaign(measure, first, {"candidates": inputs}, 600, enough, batch, seed)


def compare(run, name, arguments):
    """The cost of reaching each regret. A campaign that never does counts as infinite."""
    costs, regrets = {}, arguments.regrets
    for side in arguments.sides:
        began = time.process_time()
        runs = [run(name, side, seed, min(regrets), arguments.batch) for seed in arguments.seeds]
        costs[side] = np.array(
            [[spent[left <= r].min(initial=10**6) for r in regrets] for spent, left in runs]
        )
        costs[side] = np.where(costs[side] < 10**6, costs[side], np.inf)
        cells = [
            f"{r}: {np.median(each):.0f} ({np.isfinite(each).sum()} reach it)"
            for r, each in zip(regrets, costs[side].T, strict=True)
        ]
        last, seconds = np.median([left[-1] for _, left in runs]), time.process_time() - began
        print(
            f"{name} {side:5}  {'  '.join(cells)}  last regret {last:.3f}, {seconds:.0f} s",
            flush=True,
        )
    if len(costs) > 1:
        alone, both = (np.median(costs[side], axis=0) for side in FIRST)
        ratios = both / np.where(np.isfinite(alone), alone, np.nan)
        print(f"{name} ratio of the median costs: {ratios.round(2).tolist()}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS)[:2])
    parser.add_argument("--pool", metavar="FILE")
    parser.add_argument("--sides", nargs="+", choices=FIRST, default=list(FIRST))
    parser.add_argument("--regrets", nargs="+", type=float, default=[0.5, 0.2, 0.05])
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--seeds", nargs="+", type=int, default=list(range(10)))
    arguments = parser.parse_args()
    for name in [arguments.pool] if arguments.pool else arguments.problems:
        compare(on_pool if arguments.pool else on_function, name, arguments)
