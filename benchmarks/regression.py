"""Exact regression beside scikit-learn and bare LAPACK.

python benchmarks/regression.py fit TABLE.csv...   whole fits, and the automatic choice
python benchmarks/regression.py evaluation         one likelihood and gradient, 4,000 × 10
python benchmarks/regression.py predict [ROWS]     one row, and 100,000 rows with std
python benchmarks/regression.py threads            all threads over one: idle, and with a core held
python benchmarks/regression.py memory COLUMNS     the peak of an exact fit of 10,000 rows
"""

import subprocess
import sys
import threading
import warnings
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import psutil
from common import encode, read_csv, simulate, timed
from scipy.linalg import lapack
from sklearn.gaussian_process import GaussianProcessRegressor as ScikitLearn
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from threadpoolctl import threadpool_limits

from gpstudio import GaussianProcessRegressor


def ard_kernel(columns):
    return 1.0 * Matern(np.full(columns, columns**0.5), nu=2.5) + WhiteKernel(0.1)


def fit_one(path):
    frame, y = read_csv(path)
    X = encode(frame)
    kernel = ard_kernel(X.shape[1])
    slow, theirs = timed(lambda: ScikitLearn(kernel, normalize_y=True).fit(X, y))
    fast, ours = timed(lambda: GaussianProcessRegressor(kernel, normalize_y=True).fit(X, y), 2)
    automatic, _ = timed(lambda: GaussianProcessRegressor().fit(frame, y))
    gap = ours.log_marginal_likelihood() - theirs.log_marginal_likelihood()
    print(
        f"{path.stem:12} {X.shape}  scikit-learn {slow:.2f} s  same kernel {fast:.3f} s "
        f"({slow / fast:.0f}x, log likelihood {gap:+.2f})  automatic {automatic:.2f} s "
        f"({automatic / slow:.2f} of scikit-learn's)",
        flush=True,
    )
    return slow / fast, automatic / slow


def fit(*paths):
    speedups, shares = zip(*(fit_one(Path(path)) for path in paths), strict=True)
    print(f"geometric means: {geometric_mean(speedups):.1f}x, {geometric_mean(shares):.2f}")
    seconds, _ = timed(lambda: GaussianProcessRegressor().fit(*simulate(300, 8)))
    print(f"automatic choice on a simulated 300 × 8 table: {seconds:.2f} s")


def evaluation():
    X, y = simulate(4000, 10)
    model = GaussianProcessRegressor(ard_kernel(10), optimizer=None).fit(X, y)
    K, ours, bare = model.kernel_(X), [], []
    for _ in range(4):
        ours.append(timed(lambda: model.log_marginal_likelihood(model.kernel_.theta, True))[0])
        bare.append(time_potrf_and_potri(K.copy(order="F")))
    ratio = min(ours) / min(bare)
    print(f"evaluation {min(ours):.3f} s, potrf + potri {min(bare):.3f} s: {ratio:.2f}x")


def time_potrf_and_potri(K):
    factorize, _ = timed(lambda: lapack.dpotrf(K, lower=1, overwrite_a=1, clean=0))
    return factorize + timed(lambda: lapack.dpotri(K, lower=1, overwrite_c=1))[0]


def predict(rows=1000):
    X, y = simulate(int(rows), 8)
    models = [
        m(ard_kernel(8), optimizer=None).fit(X, y) for m in (ScikitLearn, GaussianProcessRegressor)
    ]
    for rows, std, repeats in ((1, False, 300), (1, True, 300), (100_000, True, 1)):
        new, _ = simulate(rows, 8, seed=1)
        slow, fast = (timed(lambda m=m, X=new, s=std: m.predict(X, s), repeats)[0] for m in models)
        print(f"{rows} rows, std={std}: {1e3 * slow:.3f} ms, ours {slow / fast:.1f}x faster")


def threads():
    def fit_of(rows, **options):
        X, y = simulate(rows, 8)
        return lambda: GaussianProcessRegressor(ard_kernel(8), **options).fit(X, y)

    model, (new, _) = fit_of(1000, optimizer=None)(), simulate(100_000, 8, seed=1)
    jobs = {
        "100,000 means": lambda: model.predict(new),
        "100,000 rows with std": lambda: model.predict(new, return_std=True),
        **{f"a fit of {rows:,} rows": fit_of(rows) for rows in (500, 1000, 2500)},
    }

    def compare(state):
        for name, job in jobs.items():
            one, every = [], []
            for _ in range(3):
                with threadpool_limits(1):
                    one.append(timed(job)[0])
                every.append(timed(job)[0])
            ratio = np.median(every) / np.median(one)
            print(
                f"{state}, {name}: {np.median(one):.3f} s on one thread, {ratio:.2f}x that on all"
            )

    compare("idle")
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            compare("a core held")
        finally:
            spinner.kill()


def memory(columns):
    X, y = simulate(10_000, int(columns))
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    model = GaussianProcessRegressor(ard_kernel(X.shape[1]), normalize_y=True, method="exact")
    seconds, _ = timed(lambda: model.fit(X, y).predict(X[:1000], return_std=True))
    done.set()
    matrices = (max(sizes) - sizes[0]) / (8 * len(X) ** 2)
    print(f"{X.shape}: {seconds:.0f} s, {matrices:.2f} n×n matrices")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    runs = (fit, evaluation, predict, threads, memory)
    {run.__name__: run for run in runs}[sys.argv[1]](*sys.argv[2:])
