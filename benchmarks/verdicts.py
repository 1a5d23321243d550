"""How often a study's verdict is the right one, on simulated tables whose truth is known.

python benchmarks/verdicts.py [CASE ...] [--seeds 20] [--first 100]
"""

import argparse
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd

from gpstudio import run_study


def study(frame, **options):
    return run_study(frame, "y", **({"quick": True, "curve_points": 2, "jobs": 1} | options))


def codes(result, *severities):
    return {f.code for f in result.findings if not severities or f.severity in severities}


def inputs(random, rows, columns=3):
    return pd.DataFrame(random.random((rows, columns))).add_prefix("x")


def clean_table(random, rows, noise=0.1):
    X = inputs(random, rows)
    return X.assign(y=2 * X["x0"] + np.sin(5 * X["x1"]) + random.normal(0, noise, rows))


def clean(rows, classes=False, **options):
    """No warning, and nothing graver."""

    def case(random):
        frame = clean_table(random, rows)
        if classes:
            frame["y"] = frame["y"] > frame["y"].median()
        result = study(frame, **options)
        return not codes(result, "warning", "serious"), result

    return case


def noise(rows, expected, classes=False):
    def case(random):
        y = random.normal(size=rows)
        result = study(inputs(random, rows).assign(y=y > 0 if classes else y))
        return bool(codes(result) & expected), result

    return case


def near_copies(random):
    """60 samples measured three times, with a target that is noise for each sample."""
    samples = (1 + inputs(random, 60)).assign(y=random.normal(size=60))
    frame = samples.loc[samples.index.repeat(3)].reset_index(drop=True)
    frame += random.normal(size=frame.shape) * [0.003, 0.003, 0.003, 0.1]
    result = study(frame)
    return result.test.metrics["r2"] < 0.25 and "related-rows" in codes(result), result


def patients(random):
    """The same, but the visits differ by 10% and only a code tells that they belong together."""
    people = inputs(random, 40).assign(y=random.normal(size=40))
    frame = people.loc[people.index.repeat(4)] + random.normal(0, 0.1, (160, 4))
    frame["patient"] = [f"P{number}" for number in frame.index]
    result = study(frame.reset_index(drop=True))
    names = result.data.frame["patient"]
    return not set(names[result.split.train]) & set(names[result.split.test]), result


def branin(X):
    a, b = 15 * X["x0"] - 5, 15 * X["x1"]
    bowl = (b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6) ** 2
    return bowl + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def grid(random):
    """Intervals that hold under 85% between the levels are called too narrow."""
    levels = np.linspace(0, 1, random.integers(5, 13))
    X = pd.DataFrame(product(levels, levels), columns=["x0", "x1"])
    result = study(X.assign(y=branin(X)), seed=int(random.integers(1000)))
    new = inputs(random, 500, 2)
    lower, upper = result.model.predict_interval(new)
    held = np.mean((lower <= branin(new)) & (branin(new) <= upper))
    return held >= 0.85 or "intervals-too-narrow" in codes(result), result


def noisy_grid(random):
    levels = np.linspace(0, 1, random.integers(4, 9))
    X = pd.DataFrame(product(levels, levels), columns=["x0", "x1"])
    result = study(X.assign(y=2 * X["x0"] + np.sin(3 * X["x1"]) + random.normal(0, 0.1, len(X))))
    return not codes(result, "warning", "serious"), result


def pots(random):
    """2 soils × 15 treatments × 4 pots, where each combination has an effect of its own."""
    cells = pd.DataFrame(
        product(["clay", "sand"], "ABCDEFGHIJKLMNO"), columns=["soil", "treatment"]
    )
    frame = cells.assign(y=random.normal(size=30)).loc[cells.index.repeat(4)]
    result = study(frame.assign(y=frame["y"] + random.normal(0, 0.5, 120)).reset_index(drop=True))
    return "no-signal" not in codes(result), result


def deaths(random):
    """A weak classifier at about 4:1. Where it misses most of the rare class, that is said."""
    X = inputs(random, 140)
    risk = X["x0"] + random.normal(0, 0.5, 140)
    result = study(X.assign(y=risk > risk.quantile(0.79)))
    return result.test.metrics["recall"] >= 0.5 or "poor-recall" in codes(result), result


def mistyped(random):
    """One input cell of 150 rows is 1,000 times too large."""
    frame = clean_table(random, 150)
    frame[["x0", "x1", "x2"]] += 1
    row, column = random.integers(150), f"x{random.integers(3)}"
    frame.loc[row, column] *= 1000
    result = study(frame)
    cells = [c for f in result.findings for c in f.evidence.get("cells", ())]
    named = [(cell["row"], cell["column"]) for cell in cells] == [(row + 1, column)]
    return named and result.test.metrics["r2"] > 0.95, result


def detection_limit(random):
    """Six wells in ten read <1. Nine in ten of such wells are predicted so, and intervals hold."""
    X = inputs(random, 1120, 2)
    truth = np.exp(4 * X["x0"] + np.sin(4 * X["x1"]) - 2.8 + random.normal(0, 0.2, 1120))
    result = study(X.assign(y=truth.round(3).astype(str).where(truth >= 1, "<1"))[:120])
    X, truth = X[120:], truth[120:]
    lower, upper = result.model.predict_interval(X)
    clean, held = result.model.predict(X[truth < 1]) < 1, (lower <= truth) & (truth <= upper)
    return clean.mean() >= 0.9 and held[truth >= 1].mean() >= 0.85, result


def in_range(draw, high):
    def case(random):
        X = inputs(random, 80)
        result = study(X.assign(y=draw(random, X["x0"] + 0.3 * X["x1"])))
        lower, upper = result.model.predict_interval(1.4 * inputs(random, 500) - 0.2)
        return result.data.task == "regression" and 0 <= lower.min() <= upper.max() <= high, result

    return case


def conversion(random, x):
    return (100 / (1 + np.exp(4 - 7 * x + random.normal(0, 0.4, len(x))))).map("{:.1f}%".format)


def count(random, x):
    return random.poisson(np.exp(2 * x - 0.7))


CASES = {
    "clean-15": clean(15),
    "clean-30": clean(30),
    "clean-100": clean(100),
    "clean-40-with-baselines": clean(40, quick=False),
    "clean-classes-30": clean(30, classes=True),
    "clean-classes-100": clean(100, classes=True),
    "noisy-grid": noisy_grid,
    "noise-15": noise(15, {"too-few-to-say"}),
    "noise-80": noise(80, {"no-signal"}),
    "noise-classes-80": noise(80, {"no-signal"}, classes=True),
    "near-copies": near_copies,
    "patients": patients,
    "grid": grid,
    "detection-limit": detection_limit,
    "percent": in_range(conversion, 1),
    "counts": in_range(count, np.inf),
    "mistyped": mistyped,
    "pots": pots,
    "deaths": deaths,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first", type=int, default=100)
    asked = parser.parse_args()
    for name in asked.cases:
        seeds = range(asked.first, asked.first + asked.seeds)
        runs = [CASES[name](np.random.default_rng(seed)) for seed in seeds]
        raised = Counter(code for _, run in runs for code in codes(run, "warning", "serious"))
        print(f"{name}: {sum(right for right, _ in runs)} of {len(runs)}", dict(raised), flush=True)


if __name__ == "__main__":
    main()
