"""The classifier's speed against scikit-learn, its published accuracy, and its growth.

    python benchmarks/classification.py speed TABLE.csv ...
    python benchmarks/classification.py information TABLE.csv ...
    python benchmarks/classification.py growth

`speed` fits four fifths of each table. `information` follows Kuss & Rasmussen (2005), table 1.
"""

import sys
import warnings
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from common import encode, read_csv, simulate, timed
from sklearn import gaussian_process
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import RepeatedKFold, train_test_split

from gpstudio import GaussianProcessClassifier
from gpstudio.kernels import Matern

SAME_KERNEL_RATIO = 8
DEFAULT_RATIO = 10


def speed(paths: list[Path]) -> bool:
    same, default = zip(*map(speed_ratios, paths), strict=True)
    same, default = geometric_mean(same), geometric_mean(default)
    print(f"geometric means: same kernel {same:.1f}x, default model {default:.1f}x")
    return same >= SAME_KERNEL_RATIO and default >= DEFAULT_RATIO


def speed_ratios(path: Path) -> tuple[float, float]:
    table, y = read_csv(path)
    table, _, X, _, y, _ = train_test_split(table, encode(table), y, test_size=0.2, random_state=0)
    kernel = 1.0 * Matern(np.full(X.shape[1], X.shape[1] ** 0.5), nu=2.5)
    ours, model = timed(lambda: GaussianProcessClassifier(kernel).fit(X, y), repeats=2)
    default, _ = timed(lambda: GaussianProcessClassifier().fit(table, y), repeats=2)
    theirs, rival = timed(lambda: gaussian_process.GaussianProcessClassifier(kernel).fit(X, y))
    print(
        f"{path.stem}: scikit-learn {theirs:.2f} s, same kernel {ours:.3f} s, default "
        f"{default:.3f} s; log likelihood {rival.log_marginal_likelihood_value_:.2f} "
        f"against our {model.log_marginal_likelihood_value_:.2f}",
        flush=True,
    )
    return theirs / ours, theirs / default


def information(paths: list[Path]) -> bool:
    """Bits gained over the training rows' class shares, by five ten-fold cross-validations."""
    textbook = GaussianProcessClassifier("rbf", ard=False, priors=False, inference="ep")
    for path in paths:
        X, y = read_csv(path)
        for name, model in (("textbook EP", textbook), ("default", GaussianProcessClassifier())):
            gains = []
            for train, test in RepeatedKFold(n_splits=10, n_repeats=5, random_state=0).split(X):
                model.fit(X.iloc[train], y.iloc[train])
                truth = y.iloc[test].to_numpy()[:, None] == model.classes_
                shares = y.iloc[train].value_counts(normalize=True)
                entropy = -shares @ np.log2(shares)
                gains += list(entropy + np.log2(model.predict_proba(X.iloc[test])[truth]))
            each = np.reshape(gains, (5, -1)).mean(axis=1)
            print(f"{path.stem}: {name} {each.mean():.3f} bits {each.round(3)}", flush=True)
    return True


def growth(_: list[Path]) -> bool:
    for rows, classes in [(100, 2), (1000, 2), (3000, 2), (1000, 10), (1000, 26)]:
        X, values = simulate(rows + 1000, 10)
        y = np.digitize(values, np.quantile(values, np.linspace(0, 1, classes + 1)[1:-1]))
        model = GaussianProcessClassifier()
        fitting, _ = timed(lambda: model.fit(X[1000:], y[1000:]))  # noqa: B023
        predicting, probabilities = timed(lambda: model.predict_proba(X[:1000]))  # noqa: B023
        print(
            f"{rows} rows, {classes} classes ({model.method_}): fit {fitting:.2f} s, 1,000 "
            f"predictions {predicting:.2f} s, log loss {log_loss(y[:1000], probabilities):.3f}",
            flush=True,
        )
    return True


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    check = {"speed": speed, "information": information, "growth": growth}[sys.argv[1]]
    sys.exit(0 if check([Path(name) for name in sys.argv[2:]]) else 1)
