"""Whole studies from the command line. Each command is a new process, imports and writing included.

    python benchmarks/study.py --against OTHER/src [--rows 300 3000 30000] [--tables A.csv B.csv]

Default studies, and the start of `predict` and `suggest`, beside another checkout's source. The
tables are simulated, or else sampled from each given file that has the rows. It takes five minutes,
and more if Numba has yet to compile. A ratio above 1 is in this checkout's favour.

    python benchmarks/study.py FILE.csv [default] [quick] [help]

Beside scikit-learn, on one numeric regression table. In every file the target is the last column.

default  `gpstudio run`, in units of one scikit-learn ARD fit of the training rows (at most 8)
quick    `--quick --kernel matern`, against a plain script with the same outputs (at least 3x)
help     `gpstudio run --help` (at most 0.5 s)
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from common import simulate, timed
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics, model_selection
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SOURCE = Path(__file__).resolve().parents[1] / "src"


def seconds(work, *arguments, **keywords):
    start = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - start


def python_seconds(*words):
    command = [sys.executable, *map(str, words)]
    return seconds(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)


def ard_model(columns):
    kernel = 1.0 * Matern(np.full(columns, columns**0.5), nu=2.5) + WhiteKernel(0.1)
    return make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))


def split(table):
    return model_selection.train_test_split(table, test_size=0.2, random_state=0)


def xy(rows):
    return rows.iloc[:, :-1], rows.iloc[:, -1]


def predictions(model, rows):
    X, y = xy(rows)
    mean, std = model.predict(X, return_std=True)
    bounds = {"lower": mean - 1.96 * std, "upper": mean + 1.96 * std}
    return pd.DataFrame({"truth": y, "predicted": mean, "residual": y - mean, "sd": std, **bounds})


def scores(predicted):
    chosen = (metrics.mean_absolute_error, metrics.root_mean_squared_error, metrics.r2_score)
    return {score.__name__: score(predicted["truth"], predicted["predicted"]) for score in chosen}


def plain_script(file, out):
    """What a scikit-learn user would write, with its folds on every core."""
    table = pd.read_csv(file)
    train, test = split(table)
    blank = ard_model(table.shape[1] - 1)
    folds = {"cv": model_selection.KFold(5, shuffle=True, random_state=0), "n_jobs": -1}
    cv = model_selection.cross_validate(
        blank, *xy(train), return_estimator=True, return_indices=True, **folds
    )
    sizes, *curve = model_selection.learning_curve(
        blank, *xy(train), scoring="neg_root_mean_squared_error", **folds
    )
    model = blank.fit(*xy(train))
    held_rows = zip(cv["estimator"], cv["indices"]["test"], strict=True)
    held = [predictions(fitted, train.iloc[rows]) for fitted, rows in held_rows]
    tested = predictions(model, test)
    relevance = pd.Series(model[-1].kernel_.k1.k2.length_scale ** -2.0, table.columns[:-1])
    curve = pd.DataFrame({"train": -curve[0].mean(1), "validation": -curve[1].mean(1)}, sizes)
    figures = plain_figures(out, tested, relevance / relevance.sum(), curve)
    settings = pd.Series(model.get_params()).astype(str)
    sheets = [
        table,
        pd.DataFrame(model[0].transform(xy(table)[0])),
        train,
        test,
        pd.DataFrame(
            [scores(part) for part in (predictions(model, train), pd.concat(held), tested)]
        ),
        tested,
        curve,
        relevance,
        pd.Series(figures),
        settings,
        pd.DataFrame([scores(part) for part in held]),
        *held,
        pd.concat(held),
        settings,
        pd.Series(scores(tested)),
    ]
    with pd.ExcelWriter(out / "plain.xlsx", engine="xlsxwriter") as book:
        for number, sheet in enumerate(sheets):
            sheet.to_excel(book, sheet_name=str(number))
    joblib.dump(model, out / "model.pkl")


def plain_figures(out, tested, relevance, curve):
    truth, mean, residual = tested["truth"], tested["predicted"], tested["residual"]
    drawings = {
        "relevance": lambda axes: axes.barh(relevance.index, relevance),
        "pred_vs_true": lambda axes: axes.errorbar(truth, mean, tested["sd"], fmt="o"),
        "true_vs_pred_line": lambda axes: axes.plot(np.column_stack([truth, mean])),
        "residuals_hist": lambda axes: axes.hist(residual),
        "residuals_qq": lambda axes: stats.probplot(residual, plot=axes),
        "residuals_vs_pred": lambda axes: axes.scatter(mean, residual),
        "learning_curve": lambda axes: axes.plot(curve),
    }
    for name, draw in drawings.items():
        draw((figure := Figure(layout="constrained")).subplots())
        figure.savefig(out / f"{name}.png", dpi=300)
    return list(drawings)


def command(source, folder, *words, code=0):
    """Wall and processor seconds. Both checkouts keep compiled Python, as an installed one does."""
    env = os.environ | {"PYTHONPATH": str(source)}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    line, before = [sys.executable, "-m", "gpstudio", *map(str, words)], sum(os.times()[2:4])
    wall, done = timed(lambda: subprocess.run(line, env=env, cwd=folder, capture_output=True))
    if done.returncode != code:
        sys.exit(done.stderr.decode())
    return wall, sum(os.times()[2:4]) - before


def simulated(rows):
    X, y = simulate(rows, 8, seed=rows)
    inputs = pd.DataFrame(X).add_prefix("x")
    labels = np.where(y > np.median(y), "high", "low")
    return {"regression": inputs.assign(y=y), "two classes": inputs.assign(y=labels)}


def sampled(files, rows):
    tables = {file.stem: pd.read_csv(file) for file in files}
    return {name: t.sample(rows, random_state=0) for name, t in tables.items() if len(t) >= rows}


def against(other, sizes, files, folder):
    sources = {"other": other.resolve(), "ours": SOURCE}

    def race(label, words, repeats=1, code=0):
        """They take turns, so that a change in the machine's load falls on both."""
        rounds = [
            [command(source, folder, *words(side), code=code) for side, source in sources.items()]
            for _ in range(repeats)
        ]
        (theirs, their_work), (ours, our_work) = np.min(rounds, axis=0)
        if label:
            times = (
                f"{theirs:8.2f}{ours:8.2f}{theirs / ours:7.2f}x{their_work:11.1f}{our_work:7.1f}"
            )
            print(f"{label:30}{times}", flush=True)

    def study(table, *options, out="results"):
        table.to_csv(folder / "table.csv", index=False)
        words = ("run", "table.csv", "--target", table.columns[-1], *options)
        return lambda side: (*words, "--out", f"{out}-{side}")

    def on_model(side):
        return "predict", max((folder / f"model-{side}").iterdir()), "new.csv", "--out", "out.csv"

    # Untimed, so that Python and Numba compile.
    small, few = simulated(60), ("--cv-folds", 2, "--curve-points", 2, "--dpi", 50, "--jobs", 1)
    race("", study(small["two classes"], *few, "--method", "vecchia"))
    race("", study(small["regression"], *few, "--method", "vecchia", "--quick"))
    race("", study(simulated(300)["regression"], *few, "--quick", out="model"))
    small["regression"][:20].to_csv(folder / "new.csv", index=False)
    print(f"{'seconds':30}{'other':>8}{'ours':>8}{'ratio':>8}{'CPU, other':>11}{'ours':>7}")
    race("predict, 20 rows", on_model, 3)
    wish = ("--target", "y", "--goal", "max", "--batch", 1, "--out", "next.xlsx")
    race("suggest, until it reads", lambda _: ("suggest", "absent.csv", *wish), 2, code=1)
    race("suggest, 1 after 20 runs", lambda _: ("suggest", "new.csv", *wish))
    for rows in sizes:
        for name, table in (sampled(files, rows) if files else simulated(rows)).items():
            race(f"run, {rows:,} rows, {name}", study(table), 2 if rows <= 300 else 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?")
    parser.add_argument("parts", nargs="*", default=["default", "quick", "help"])
    parser.add_argument("--plain-into", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--rows", type=int, nargs="*", default=[300, 3000, 30_000])
    parser.add_argument("--tables", type=Path, nargs="*", default=[])
    arguments = parser.parse_args()
    if arguments.against:
        with tempfile.TemporaryDirectory() as folder:
            against(arguments.against, arguments.rows, arguments.tables, Path(folder))
        return
    if arguments.file is None:
        parser.error("give a table, or --against")
    warnings.simplefilter("ignore")  # scikit-learn warns of length scales at their bounds
    if arguments.plain_into:
        plain_script(arguments.file, arguments.plain_into)
        return
    table = pd.read_csv(arguments.file)
    with tempfile.TemporaryDirectory() as out:
        run = ("-m", "gpstudio", "run", arguments.file, "--target", table.columns[-1], "--out", out)
        if "default" in arguments.parts:
            fit = seconds(ard_model(table.shape[1] - 1).fit, *xy(split(table)[0]))
            ours = python_seconds(*run)
            print(f"default  {ours:.1f} s = {ours / fit:.1f} scikit-learn fits of {fit:.1f} s")
        if "quick" in arguments.parts:
            ours = python_seconds(*run, "--quick", "--kernel", "matern")
            plain = python_seconds(__file__, arguments.file, "--plain-into", out)
            print(f"quick    {ours:.1f} s against {plain:.1f} s: {plain / ours:.1f}x")
        if "help" in arguments.parts:
            print(f"help     {python_seconds('-m', 'gpstudio', 'run', '--help'):.2f} s")


if __name__ == "__main__":
    main()
