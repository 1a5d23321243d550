"""Large tables: fit plus predict beside GPBoost, or the growth of time and memory with the rows.

    python benchmarks/large.py FOLDER NAME... [--no-rival]
    python benchmarks/large.py --rows 100000 1000000 [--kernel auto] [--classify]

FOLDER holds NAME.csv with the target last, and may hold splits/NAME.json with lists of test rows.
GPBoost is no dependency of gpstudio: install it to run the comparison. Compilation is not timed.
Over the tables, the geometric mean speed-up should be at least 30 with kernel="matern" and 12 with
"auto". A million rows should take about a minute, under 2 GB, and 13 times 100,000 rows at most.
"""

import argparse
import json
import threading
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import psutil
from common import encode, read_csv, simulate, timed

from gpstudio import GaussianProcessClassifier, GaussianProcessRegressor

KERNELS = ("matern", "auto")


def test_rows(folder: Path, name: str, rows: int) -> np.ndarray:
    published = folder / "splits" / f"{name}.json"
    if published.exists():
        return np.isin(np.arange(rows), json.loads(published.read_text())[0])
    return np.random.default_rng(0).permutation(rows) < rows // 5


def ours(kernel: str, X, y, X_test):
    distribution = GaussianProcessRegressor(kernel).fit(X, y).predict_distribution(X_test)
    return distribution.mean, *distribution.interval(0.95)


def rival(X, y, X_test):
    import gpboost

    model = gpboost.GPModel(
        gp_coords=X, cov_function="matern_ard", cov_fct_shape=1.5, gp_approx="vecchia"
    )
    model.fit(y=(y - y.mean()) / y.std())
    out = model.predict(gp_coords_pred=X_test, predict_var=True, predict_response=True)
    mean, reach = y.mean() + y.std() * out["mu"], 1.96 * y.std() * np.sqrt(out["var"])
    return mean, mean - reach, mean + reach


def compare(folder: Path, name: str, with_rival: bool) -> dict[str, float]:
    X, y = read_csv(folder / f"{name}.csv")
    y, test = y.to_numpy(float), test_rows(folder, name, len(y))
    runs = {kernel: partial(ours, kernel, X[~test], y[~test], X[test]) for kernel in KERNELS}
    if with_rival:
        runs["GPBoost"] = partial(rival, encode(X)[~test], y[~test], encode(X)[test])
    seconds = {}
    for label, run in runs.items():
        seconds[label], (mean, lower, upper) = timed(run)
        rmse = np.sqrt(np.mean((mean - y[test]) ** 2))
        covered = np.mean((lower <= y[test]) & (y[test] <= upper))
        line = f"{seconds[label]:7.2f} s  RMSE {rmse:.4g}  coverage {covered:.1%}"
        print(f"{name:10} {label:8} {line}", flush=True)
    return seconds


def with_peak_memory(work):
    """Its seconds, and the process's largest resident size meanwhile, in GB."""
    sizes, done = [], threading.Event()

    def watch():
        while not done.wait(0.02):
            sizes.append(psutil.Process().memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    seconds, _ = timed(work)
    done.set()
    return seconds, max(sizes) / 1e9


def grow(sizes: list[int], kernel: str, classify: bool) -> None:
    first = None
    for rows in sizes:
        X, y = simulate(rows, 8)
        kind = GaussianProcessClassifier if classify else GaussianProcessRegressor
        fit = partial(kind(kernel).fit, X, y > np.median(y) if classify else y)
        seconds, peak = with_peak_memory(fit)
        first = first or seconds
        print(f"{rows:>9,} × 8  {seconds:6.1f} s  {seconds / first:5.1f}x  {peak:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--no-rival", action="store_true")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--kernel", default="matern", help="for --rows")
    parser.add_argument("--classify", action="store_true", help="for --rows: two classes")
    arguments = parser.parse_args()
    GaussianProcessRegressor("rq", method="vecchia").fit(*simulate(100, 5))
    if not arguments.names:
        grow(arguments.rows, arguments.kernel, arguments.classify)
        return
    times = [compare(arguments.folder, name, not arguments.no_rival) for name in arguments.names]
    for kernel in () if arguments.no_rival else KERNELS:
        ratio = geometric_mean(each["GPBoost"] / each[kernel] for each in times)
        print(f"{kernel}: {ratio:.1f} times as fast as GPBoost")


if __name__ == "__main__":
    main()
