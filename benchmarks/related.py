"""Joint models of related outputs, beside separate fits and SMT's MFK.

related.py fidelity        the multi-fidelity test functions; needs `smt`
related.py pairs FILE      a table whose last two columns are a cheap and a costly value
related.py targets FILE:K  a table whose last K columns are targets
related.py harm            an unrelated target, and a misleading cheap level
related.py speed           five complete targets on 1,000 rows
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from common import timed
from scipy.stats import qmc
from sklearn.model_selection import KFold

from gpstudio import GaussianProcessRegressor


def forrester(X, high):
    x = X[:, 0]
    f = (6 * x - 2) ** 2 * np.sin(12 * x - 4)
    return f if high else 0.5 * f + 10 * (x - 0.5) - 5


def branin(X, high):
    """The cheap level has other coefficients."""
    a, b, off = 15 * X[:, 0] - 5, 15 * X[:, 1], 0 if high else 1
    valley = b - (5.1 / (4 * np.pi**2) - 0.01 * off) * a**2 + (5 / np.pi - 0.1 * off) * a - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi) - 0.05 * off) * np.cos(a) + 10


def borehole(X, high):
    low = np.array([0.05, 100, 63070, 990, 63.1, 700, 1120, 9855])
    top = np.array([0.15, 50000, 115600, 1110, 116, 820, 1680, 12045])
    rw, r, Tu, Hu, Tl, Hl, L, Kw = (low + X * (top - low)).T
    gain, base, reach = (2 * np.pi, 1, np.log(r / rw)) if high else (5, 1.5, np.log(r / rw))
    return gain * Tu * (Hu - Hl) / reach / (base + 2 * L * Tu / (reach * rw**2 * Kw) + Tu / Tl)


def surface(rng, columns):
    """A random smooth function on the unit cube, of about unit variance."""
    waves = 4 * rng.normal(size=(columns, 60)) * rng.gamma(2, 0.5, (columns, 1)) / columns**0.5
    phases, heights = rng.uniform(0, 2 * np.pi, 60), rng.normal(size=60) / 30**0.5
    return lambda X: np.cos(X @ waves + phases) @ heights


def rmse(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2, axis=0))


def coverage(bounds, truth):
    return np.mean((bounds[0] <= truth) & (truth <= bounds[1]))


def fidelity(seeds):
    from smt.applications.mfk import MFK

    def compared(function, columns, costly, cheap, seed):
        high = qmc.LatinHypercube(columns, rng=seed).random(costly)
        low = np.vstack([high, qmc.LatinHypercube(columns, rng=seed + 999).random(cheap - costly)])
        new = np.random.default_rng(seed).random((500, columns))
        y, related = function(high, True), {"cheap": (low, function(low, False))}
        truth, rival = function(new, True), MFK(theta0=[0.01] * columns, print_global=False)
        rival.set_training_values(*related["cheap"], name=0)
        rival.set_training_values(high, y)
        with warnings.catch_warnings(action="ignore"):
            theirs, _ = timed(rival.train)
        ours, model = timed(lambda: GaussianProcessRegressor().fit(high, y, related=related))
        errors = rmse(model.predict(new), truth), rmse(rival.predict_values(new)[:, 0], truth)
        return *errors, coverage(model.predict_interval(new), truth), ours, theirs

    sizes = [
        (forrester, 1, 4, 11),
        (forrester, 1, 6, 20),
        (branin, 2, 10, 40),
        (borehole, 8, 15, 80),
    ]
    for function, *size in sizes:
        runs = np.array([compared(function, *size, seed) for seed in seeds])
        (ours, theirs), (_, _, held, seconds, rivals) = np.median(runs[:, :2], axis=0), runs.mean(0)
        print(
            f"{function.__name__} {size[1]} + {size[2]}: median RMSE {ours:.3g}, MFK {theirs:.3g}; "
            f"coverage {held:.1%}; {seconds:.2f} s, {rivals / seconds:.1f}x MFK's speed"
        )


def pairs(path, seeds):
    table, runs = pd.read_csv(path), []
    X, cheap, y = table.iloc[:, :-2], table.iloc[:, -2], table.iloc[:, -1]
    for seed in seeds:
        known = np.random.default_rng(seed).permutation(len(table)) < 30
        alone = GaussianProcessRegressor().fit(X[known], y[known])
        joint = GaussianProcessRegressor().fit(X[known], y[known], related={"cheap": (X, cheap)})
        errors = [rmse(each.predict(X[~known]), y[~known]) for each in (joint, alone)]
        runs.append((np.divide(*errors), coverage(joint.predict_interval(X[~known]), y[~known])))
    print(
        "{}: RMSE {:.2f}x the costly values' alone; coverage {:.1%}".format(path, *np.mean(runs, 0))
    )


def targets(path, count):
    table = pd.read_csv(path)
    X, Y = table.iloc[:, :-count].to_numpy(), table.iloc[:, -count:].to_numpy()
    alone, joint, informed = np.empty((3, *Y.shape))
    for train, test in KFold(10, shuffle=True, random_state=0).split(X):
        model = GaussianProcessRegressor().fit(X[train], Y[train])
        joint[test], informed[test] = (
            model.predict(X[test]),
            model.predict(X[test], measured=Y[test]),
        )
        for t, y in enumerate(Y[train].T):
            alone[test, t] = GaussianProcessRegressor().fit(X[train], y).predict(X[test])
    ratios = [(rmse(each, Y) / rmse(alone, Y)).round(2) for each in (joint, informed)]
    print("{}: RMSE over separate fits' {}; given the other targets {}".format(path, *ratios))


def harm(seeds):
    for name, rows, others in [("unrelated target", 60, 60), ("misleading level", 15, 120)]:
        ratios = []
        for rng in map(np.random.default_rng, seeds):
            f, g, X, new = surface(rng, 3), surface(rng, 3), *rng.random((2, 500, 3))
            y, other = f(X) + 0.1 * rng.normal(size=500), g(X) + 0.1 * rng.normal(size=500)
            if (
                others > rows
            ):  # it follows the truth in one half of the space, and opposes it beyond
                other = f(X) * np.tanh(8 * (X[:, 0] - 0.5)) + 0.5 * other
            errors = [
                rmse(
                    GaussianProcessRegressor().fit(X[:rows], y[:rows], related=r).predict(new),
                    f(new),
                )
                for r in ({"other": (X[:others], other[:others])}, None)
            ]
            ratios.append(np.divide(*errors))
        print(
            f"{name}: RMSE {np.mean(ratios):.3f}x the separate fit's, at worst {max(ratios):.2f}x"
        )


def speed():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 6))
    F, noise = np.column_stack([surface(rng, 6)(X) for _ in range(7)]), rng.normal(size=(1000, 5))
    for name, Y in [
        ("unrelated", F[:, :5]),
        ("related", F[:, :2] @ rng.normal(size=(2, 5)) + 0.2 * F[:, 2:]),
    ]:
        Y = Y + 0.2 * noise
        apart, _ = timed(lambda Y=Y: [GaussianProcessRegressor().fit(X, y) for y in Y.T])
        together, _ = timed(lambda Y=Y: GaussianProcessRegressor().fit(X, Y))
        print(f"{name}: {together:.1f} s, {together / apart:.2f}x five separate fits")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("measure", choices=["fidelity", "pairs", "targets", "harm", "speed"])
    parser.add_argument("files", nargs="*")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    seeds = range(100, 100 + arguments.seeds)
    if arguments.measure == "speed":
        speed()
    elif arguments.measure in ("fidelity", "harm"):
        (fidelity if arguments.measure == "fidelity" else harm)(seeds)
    for file in arguments.files:
        if arguments.measure == "pairs":
            pairs(file, seeds)
        else:
            path, _, count = file.rpartition(":")
            targets(path, int(count))
