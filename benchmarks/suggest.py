"""`suggest` beside BoTorch on Branin and Hartmann-6: regret, and seconds per batch.

    python benchmarks/suggest.py regret
    python benchmarks/suggest.py speed
    python benchmarks/suggest.py forecasts
    python benchmarks/suggest.py stopping
    python benchmarks/suggest.py design
    python benchmarks/suggest.py replay --pools yields.csv:max losses.csv:min

BoTorch is not a dependency: install it first.
"""

import argparse
import itertools
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from common import timed
from scipy.optimize import differential_evolution
from scipy.spatial.distance import pdist
from scipy.stats import qmc

from gpstudio import design, plan_experiments

STARTING_POINTS, BATCHES, BATCH = 12, 8, 5

_DEPTHS = np.array([1.0, 1.2, 3.0, 3.2])
_STEEPNESS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def branin(X):
    a, b = X.T
    valley = b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def hartmann(X):
    return -np.exp(-(_STEEPNESS * (X[:, None] - _CENTRES) ** 2).sum(axis=2)) @ _DEPTHS


# The function, its bounds, its minimum and the noise's standard deviation.
PROBLEMS = {
    "branin": (branin, [(-5, 10), (0, 15)], 0.397887357729738, 0.0),
    "branin-noisy": (branin, [(-5, 10), (0, 15)], 0.397887357729738, 5.0),
    "hartmann": (hartmann, [(0, 1)] * 6, -3.322368011415511, 0.0),
    "hartmann-noisy": (hartmann, [(0, 1)] * 6, -3.322368011415511, 0.1),
}


def gpstudio_batch(X, y, bounds, seed, plans=None):
    names = [f"x{j}" for j in range(X.shape[1])]
    table = pd.DataFrame(X, columns=names).assign(y=y)
    limits = dict(zip(names, bounds, strict=True))
    plan = plan_experiments(table, "y", "min", BATCH, bounds=limits, random_state=seed)
    if plans is not None:
        plans.append(plan)
    return plan.settings.to_numpy(float)


def botorch_batch(X, y, bounds, seed):
    import torch
    from botorch.acquisition.logei import qLogNoisyExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.models.transforms import Normalize
    from botorch.optim import optimize_acqf
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    inputs, box = torch.tensor(X), torch.tensor(bounds, dtype=torch.double).T
    with warnings.catch_warnings(action="ignore"):
        scaling = Normalize(len(bounds), bounds=box)
        model = SingleTaskGP(inputs, torch.tensor(-y)[:, None], input_transform=scaling)
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        acquisition = qLogNoisyExpectedImprovement(model, inputs)
        batch, _ = optimize_acqf(acquisition, box, q=BATCH, num_restarts=10, raw_samples=512)
    return batch.numpy()


SIDES = {"gpstudio": gpstudio_batch, "botorch": botorch_batch}


def campaign(choose, problem, seed, batches=BATCHES):
    """The points tried and their measurements. Every side gets the same start and noise."""
    function, bounds, _, noise = problem
    rng = np.random.default_rng(seed)
    X = rng.uniform(*np.transpose(bounds), (STARTING_POINTS, len(bounds)))
    errors = noise * rng.standard_normal(STARTING_POINTS + BATCHES * BATCH)
    for number in range(batches):
        y = function(X) + errors[: len(X)]
        X = np.vstack([X, choose(X, y, bounds, BATCHES * seed + number)])
    return X, function(X) + errors[: len(X)]


def compare_regret(arguments):
    """Regret is the true value at the best point tried, less the function's minimum."""
    for name, side in itertools.product(arguments.problems, arguments.sides):
        function, _, minimum, _ = PROBLEMS[name]
        tried = (campaign(SIDES[side], PROBLEMS[name], seed)[0] for seed in arguments.seeds)
        values = [function(X).min() - minimum for X in tried]
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
        print(f"{name:15} {side:9} median {median:.3g}, quartiles {low:.3g} to {high:.3g}")


def compare_speed(arguments):
    """Both sides fit and choose on the same tables, from early, midway and late in a campaign."""
    for choose in SIDES.values():
        campaign(choose, PROBLEMS["branin"], seed=0, batches=1)  # imports are not timed
    for name in arguments.problems:
        X, y = campaign(gpstudio_batch, PROBLEMS[name], seed=0)
        seconds = dict.fromkeys(SIDES, 0.0)
        sizes = (12, 32, 47)
        for side, rows in itertools.product(SIDES, sizes):
            choose = partial(SIDES[side], X[:rows], y[:rows], PROBLEMS[name][1], rows)
            seconds[side] += timed(choose)[0] / len(sizes)
        ours, theirs = seconds.values()
        print(f"{name:15} gpstudio {ours:.3f} s, botorch {theirs:.2f} s: {theirs / ours:.1f}x")


def check_forecasts(arguments):
    """How often the intervals held, and the best was beaten, at the suggested points."""
    every = []
    for name in arguments.problems:
        rows = []
        for seed in arguments.seeds:
            plans = []
            _, y = campaign(partial(gpstudio_batch, plans=plans), PROBLEMS[name], seed)
            for plan in plans:
                n, (forecast,) = len(plan.table), plan.forecasts
                new = slice(n, n + BATCH)
                held = (forecast.lower <= y[new]) & (y[new] <= forecast.upper)
                beat = y[new] < y[:n].min()
                rows += zip(held, plan.chance_of_beating, beat, strict=True)
        held, said, beat = np.mean(rows, axis=0)
        print(f"{name:15} 95% intervals held {held:.1%}; beat the best {beat:.0%}, said {said:.0%}")
        every += rows
    every = pd.DataFrame(every, columns=["held", "said", "beat"])
    for band, rows in every.groupby(pd.cut(every["said"], np.arange(6) / 5, include_lowest=True)):
        said, beat = rows[["said", "beat"]].mean()
        print(f"chances to {band.right:.0%}: {len(rows)} said {said:.0%}, beat the best {beat:.0%}")


def random_surface(rng, d):
    """A bowl, one to three peaks, or a sum of waves, on the unit cube."""
    centres, steepness = rng.uniform(0.1, 0.9, (3, 1, d)), rng.lognormal(0, 0.7, d)
    waves, phases = rng.normal(0, 2, (d, 50)) * steepness[:, None], rng.uniform(0, 7, 50)
    heights = rng.uniform(0.5, 1, 3) * (np.arange(3) <= rng.integers(3))
    surfaces = [
        lambda X: ((X - centres[0]) ** 2) @ steepness,
        lambda X: -heights @ np.exp(-8 * (X - centres) ** 2 @ steepness),
        lambda X: np.cos(X @ waves + phases).sum(axis=1),
    ]
    return surfaces[rng.integers(3)]


def check_stopping(arguments):
    """Each seed is a campaign on a random surface, until it is told to stop, or for 12 rounds."""
    stops = []
    for seed in arguments.seeds:
        rng = np.random.default_rng(seed)
        d = int(rng.integers(2, 6))
        function, X = random_surface(rng, d), rng.random((2 * d + 2, d))
        noise = rng.choice([0, 0.03, 0.1, 0.3]) * function(rng.random((1000, d))).std()
        y, box, plans = function(X) + rng.normal(0, noise, len(X)), [(0, 1)] * d, []
        for _ in range(12):
            new = gpstudio_batch(X, y, box, seed, plans)
            if (answer := plans[-1].answer).stop:
                search = {"vectorized": True, "updating": "deferred", "popsize": 60, "rng": 0}
                lowest = differential_evolution(lambda X, f=function: f(X.T), box, **search).fun
                stops.append((function(answer.points)[0] - lowest <= answer.gain_bound, len(X)))
                break
            X, y = np.vstack([X, new]), np.append(y, function(new) + rng.normal(0, noise, BATCH))
    held, rows = np.transpose(stops)
    print(f"{len(stops)} of {len(arguments.seeds)} stopped, at a median of {np.median(rows)} runs")
    print(f"the true remaining gain was under the stated bound in {held.sum()}")


def compare_design(arguments):
    """The smallest distance between runs, beside that of SciPy's optimised Latin hypercubes."""
    for runs, d in [(8, 2), (12, 3), (30, 2), (20, 5), (50, 10)]:
        rows, bounds = [], {f"x{j}": (0, 1) for j in range(d)}
        for seed in arguments.seeds:
            began = time.process_time()
            points = [design(bounds=bounds, runs=runs, random_state=seed)]
            seconds = time.process_time() - began
            for method in ("random-cd", "lloyd")[: 1 + (d <= 5)]:  # Lloyd's needs a Voronoi diagram
                points.append(qmc.LatinHypercube(d, optimization=method, rng=seed).random(runs))
            rows.append([seconds, *(pdist(each).min() for each in points)])
        seconds, ours, *theirs = np.median(rows, axis=0).round(3).tolist()
        print(f"{runs} x {d}: {ours} in {seconds} s; SciPy {theirs}")


def replay_pools(arguments):
    """Real campaigns: 10 random settings of a table, then 8 batches of 4 from the rest.

    Hits count the table's top 5% among them. Regret is in the table's standard deviations.
    """
    for file, goal in (each.rsplit(":", 1) for each in arguments.pools):
        *inputs, target = table = pd.read_csv(file)
        pool = table.groupby(inputs, as_index=False).mean()
        y, outcomes, chances = pool[target].to_numpy() * (1 if goal == "max" else -1), [], []
        top, began = np.sort(y)[-int(np.ceil(0.05 * len(y)))], time.process_time()
        for seed in arguments.seeds:
            seen = np.random.default_rng(seed).choice(len(pool), 10, replace=False).tolist()
            for _ in range(8):
                rest = pool.drop(index=seen)[inputs]
                ask = {"candidates": rest, "random_state": seed}
                plan = plan_experiments(pool.loc[seen], target, goal, 4, **ask)
                new = plan.settings[inputs].merge(rest.reset_index())["index"].tolist()
                if plan.chance_of_beating is not None:
                    chances += zip(plan.chance_of_beating, y[new] > y[seen].max(), strict=True)
                seen += new
            outcomes.append([(y[seen] >= top).sum(), (y.max() - y[seen].max()) / y.std()])
        (hits, regret), (said, won) = np.mean(outcomes, axis=0), np.mean(chances, axis=0)
        seconds = (time.process_time() - began) / (8 * len(arguments.seeds))
        print(f"{file}: {hits:.1f} hits, regret {regret:.3f}, {seconds:.2f} s a batch")
        print(f"    beat the best {won:.0%}, said {said:.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    measures = {"regret": compare_regret, "speed": compare_speed, "forecasts": check_forecasts}
    measures |= {"stopping": check_stopping, "design": compare_design, "replay": replay_pools}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--pools", nargs="+", default=[], metavar="FILE:GOAL")
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=list(SIDES))
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--seeds", nargs="+", type=int, default=list(range(10)))
    arguments = parser.parse_args()
    measures[arguments.measure](arguments)
