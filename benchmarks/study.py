"""Whole studies from the command line, beside scikit-learn, on one numeric regression table.

    python benchmarks/study.py FILE.csv [default] [quick] [help]

The target is the last column. Each command is a new process, imports and writing included.

default  `gpstudio run`, in units of one scikit-learn ARD fit of the training rows (at most 8)
quick    `--quick --kernel matern`, against a plain script with the same outputs (at least 3x)
help     `gpstudio run --help` (at most 0.5 s)
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics, model_selection
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("parts", nargs="*", default=["default", "quick", "help"])
    parser.add_argument("--plain-into", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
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
