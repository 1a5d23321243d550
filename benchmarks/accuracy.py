"""The default models' held-out scores, beside scikit-learn's hand-set GP and two tree ensembles.

    python benchmarks/accuracy.py regression|classification TABLE.csv... [--rows N]

Each table gets three random 80/20 splits, or one above 3,000 rows, where the GP rival is left out.
`--rows` trains on that many rows only. Ratios are ours over the rival's: lower is better.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import encode, read_csv
from sklearn import ensemble, gaussian_process, metrics
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

from gpstudio import GaussianProcessClassifier, GaussianProcessRegressor

EXACT_RIVAL_ROWS = 3000


def interval_score(y, lower, upper):
    return np.mean(upper - lower + 40 * (np.maximum(lower - y, 0) + np.maximum(y - upper, 0)))


def regression(frame, X, y, train, test):
    def rmse(predicted):
        return metrics.root_mean_squared_error(y[test], predicted)

    ours = GaussianProcessRegressor().fit(frame.iloc[train], y[train])
    predicted = ours.predict_distribution(frame.iloc[test])
    lower, upper = predicted.interval(0.95)
    trees = (
        ensemble.HistGradientBoostingRegressor(max_iter=500, random_state=0),
        ensemble.ExtraTreesRegressor(200, random_state=0, n_jobs=-1),
    )
    boosting, extra = (rmse(model.fit(X[train], y[train]).predict(X[test])) for model in trees)
    scores = {"ours": rmse(predicted.mean), "boosting": boosting, "extra trees": extra}
    if len(y) <= EXACT_RIVAL_ROWS:
        columns = X.shape[1]
        kernel = 1.0 * Matern(np.full(columns, columns**0.5), nu=2.5) + WhiteKernel(0.1)
        rival = gaussian_process.GaussianProcessRegressor(kernel, normalize_y=True)
        mean, std = rival.fit(X[train], y[train]).predict(X[test], return_std=True)
        scores["GP"] = rmse(mean)
        scores["GP's intervals"] = interval_score(y[test], mean - 1.96 * std, mean + 1.96 * std)
        scores["our intervals"] = interval_score(y[test], lower, upper)
    return scores | {"coverage": np.mean((lower <= y[test]) & (y[test] <= upper))}


def classification(frame, X, y, train, test):
    def loss(model, inputs):
        probabilities = model.fit(inputs.iloc[train], y[train]).predict_proba(inputs.iloc[test])
        of_truth = (probabilities * (y[test][:, None] == model.classes_)).sum(axis=1)
        return -np.log(np.maximum(of_truth, 1e-6)).mean()

    rivals = {
        "boosting": ensemble.HistGradientBoostingClassifier(random_state=0),
        "extra trees": ensemble.ExtraTreesClassifier(300, random_state=0, n_jobs=-1),
    }
    if len(y) <= EXACT_RIVAL_ROWS:
        kernel = 1.0 * Matern(X.shape[1] ** 0.5, nu=2.5)
        rivals["GP"] = gaussian_process.GaussianProcessClassifier(kernel)
    scores = {name: loss(model, pd.DataFrame(X)) for name, model in rivals.items()}
    return scores | {"ours": loss(GaussianProcessClassifier(), frame)}


def compare(task, path, rows):
    frame, target = read_csv(path)
    X, y, runs = encode(frame), target.to_numpy(), []
    for seed in range(3 if len(y) <= EXACT_RIVAL_ROWS else 1):
        test, train = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 5])
        runs.append(task(frame, X, y, train[:rows], test))
    mean = pd.DataFrame(runs).mean()
    ratios = mean["ours"] / mean.filter(["GP", "boosting", "extra trees"])
    if "our intervals" in mean:
        ratios["interval score / GP"] = mean["our intervals"] / mean["GP's intervals"]
    return pd.concat([ratios, mean.filter(["coverage"])])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("task", choices=["regression", "classification"])
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--rows", type=int)
    arguments = parser.parse_args()
    task = regression if arguments.task == "regression" else classification
    table = pd.DataFrame({p.stem: compare(task, p, arguments.rows) for p in arguments.tables}).T
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    print(table.round(3).to_string())
