"""`suggest` with several objectives, beside BoTorch's qLogNEHVI: hypervolume and CPU time.

    python benchmarks/pareto.py
    python benchmarks/pareto.py measured.csv --objectives 3

A table is a pool of measured settings, whose last columns are minimised. Its hypervolume is a share
of the pool's, above the pool's worst. BoTorch is not a dependency: install it first.
"""

import argparse
import itertools
import time
import warnings

import numpy as np
import pandas as pd
from suggest import branin

from gpstudio import suggest
from gpstudio.bayesopt.hypervolume import hypervolume


# Several objectives, all minimised: the function, its inputs and the reference point.
def branin_currin(X):
    a, b = X.T
    share = 1 - np.exp(-1 / (2 * np.maximum(b, 1e-300)))
    currin = share * np.polyval([2300, 1900, 2092, 60], a) / np.polyval([100, 500, 4, 20], a)
    return np.column_stack([branin(15 * X - [5, 0]), currin])


def dtlz2(X):
    radius, angle = 1 + ((X[:, 1:] - 0.5) ** 2).sum(axis=1), np.pi / 2 * X[:, 0]
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


FRONTS = {"branin-currin": (branin_currin, 2, [18, 6]), "dtlz2": (dtlz2, 6, [1.1, 1.1])}
BATCH, ROUNDS = 4, 8


def gpstudio_batch(table, targets, reference, listed, seed):
    """It is not told the reference point."""
    inputs = [name for name in table if name not in targets]
    space = {"bounds": dict.fromkeys(inputs, (0, 1))} if listed is None else {"candidates": listed}
    return suggest(table, targets, "min", BATCH, random_state=seed, **space)


def botorch_batch(table, targets, reference, listed, seed):
    import torch
    from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf, optimize_acqf_discrete
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    inputs = table.drop(columns=targets)
    every = torch.tensor(pd.get_dummies(pd.concat([inputs, listed])).to_numpy(float))
    X, choices = every[: len(table)], every[len(table) :]
    model = SingleTaskGP(X, -torch.tensor(table[targets].to_numpy()))
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    gain = qLogNoisyExpectedHypervolumeImprovement(model, [*-reference], X, prune_baseline=True)
    if listed is not None:
        batch, _ = optimize_acqf_discrete(gain, BATCH, choices, max_batch_size=256)
        return listed.iloc[torch.cdist(batch, choices).argmin(dim=1).numpy()]
    box = torch.tensor([[0.0], [1.0]], dtype=torch.double).expand(2, X.shape[1])
    batch, _ = optimize_acqf(gain, box, BATCH, num_restarts=10, raw_samples=512, sequential=True)
    return pd.DataFrame(batch.numpy(), columns=inputs.columns)


SIDES = {"gpstudio": gpstudio_batch, "botorch": botorch_batch}


def campaign(choose, name, seed, objectives):
    """The final hypervolume, and the CPU seconds of a batch. Every side gets the same start."""
    rng, pool = np.random.default_rng(seed), None
    if name in FRONTS:
        function, d, reference = FRONTS[name]
        targets, inputs = ["f1", "f2"], [f"x{j}" for j in range(d)]
        start = pd.DataFrame(rng.random((2 * d + 2, d)), columns=inputs)
    else:
        pool = pd.read_csv(name)
        inputs, targets = list(pool)[:-objectives], list(pool)[-objectives:]
        pool = pool.dropna().groupby(inputs, as_index=False).mean()
        start, reference = pool[inputs].sample(10, random_state=rng), pool[targets].max()

    def measured(runs):
        if pool is not None:
            return runs.merge(pool)
        return runs.assign(**dict(zip(targets, function(runs.to_numpy(float)).T, strict=True)))

    table, seconds, reference = measured(start), [], np.array(reference, dtype=float)
    for number in range(ROUNDS):
        listed = None
        if pool is not None:
            listed = pd.concat([pool[inputs], table[inputs]]).drop_duplicates(keep=False)
        began = time.process_time()
        batch = choose(table, targets, reference, listed, ROUNDS * seed + number)
        seconds.append(time.process_time() - began)
        table = pd.concat([table, measured(batch)], ignore_index=True)
    whole = 1.0 if pool is None else hypervolume(-pool[targets].to_numpy(), -reference)
    return hypervolume(-table[targets].to_numpy(), -reference) / whole, np.median(seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("problems", nargs="*", default=list(FRONTS))
    parser.add_argument("--objectives", type=int, default=2, help="of a table")
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=list(SIDES))
    parser.add_argument("--seeds", nargs="+", type=int, default=list(range(5)))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name, side in itertools.product(arguments.problems, arguments.sides):
        runs = [campaign(SIDES[side], name, s, arguments.objectives) for s in arguments.seeds]
        volumes, seconds = np.transpose(runs)
        each = " ".join(f"{volume:.4g}" for volume in volumes)
        print(f"{name} {side}: {volumes.mean():.4g} ({each}), {seconds.mean():.2f} s", flush=True)
