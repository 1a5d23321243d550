"""What the benchmarks share: tables, and a stopwatch."""

import time
from pathlib import Path

import numpy as np
import pandas as pd


def read_csv(path: Path) -> tuple[pd.DataFrame, pd.Series]:
    """A clean CSV with a header, and the target in its last column."""
    table = pd.read_csv(path)
    return table.iloc[:, :-1], table.iloc[:, -1]


def encode(X: pd.DataFrame) -> np.ndarray:
    """As an expert would prepare it for scikit-learn: imputed, one-hot and standardised."""
    X = pd.get_dummies(X).astype(float)
    X = X.loc[:, X.std() > 0]
    return ((X.fillna(X.median()) - X.mean()) / X.std()).to_numpy()


def simulate(rows: int, columns: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """A smooth function of the first five columns, plus noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    y = np.sin(X[:, 0] * X[:, 1]) + np.cos(X[:, 2:5]).sum(axis=1) + 0.2 * rng.normal(size=rows)
    return X, y


def timed(work, repeats: int = 1):
    """The shortest time in seconds, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result
