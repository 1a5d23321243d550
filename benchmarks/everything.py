"""Every feature through every interface, on simulated tables that nothing was tuned to.

    python benchmarks/everything.py [estimators] [kernels] [studies] [commands] [web]

It looks for gaps: a case that costs far more than its neighbours, or more than scikit-learn does.
A ratio above 1 is in gpstudio's favour.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import simulate, timed
from sklearn import gaussian_process as scikit_learn

import gpstudio
from gpstudio.kernels import RBF, DotProduct, Matern, RationalQuadratic, WhiteKernel

# name: rows, numeric columns, categories of a text column, classes (0 for regression)
SHAPES = {
    "tiny": (20, 5, 0, 0),
    "usual": (300, 8, 3, 0),
    "ten times usual": (3000, 8, 3, 0),
    "tall": (30_000, 8, 3, 0),
    "wide": (300, 200, 0, 0),
    "many categories": (600, 5, 100, 0),
    "tiny, 2 classes": (20, 5, 0, 2),
    "usual, 2 classes": (300, 8, 3, 2),
    "ten times usual, 2 classes": (3000, 8, 3, 2),
    "wide, 2 classes": (300, 200, 0, 2),
    "many classes": (600, 8, 0, 20),
}


def table(rows, columns, categories, classes):
    X, y = simulate(rows, columns)
    frame = pd.DataFrame(X).add_prefix("x")
    if categories:
        codes = np.random.default_rng(1).integers(categories, size=rows)
        frame["kind"], y = [f"k{code}" for code in codes], y + np.sin(codes)
    return frame.assign(y=[f"c{k}" for k in pd.qcut(y, classes, labels=False)] if classes else y)


def estimators():
    print(f"{'default model':28}{'fit, s':>9}{'1 row, ms':>12}{'10,000 rows, s':>16}")
    for name, shape in SHAPES.items():
        X = table(*shape)
        y, many = X.pop("y"), X.sample(10_000, replace=True, random_state=0)
        kind = gpstudio.GaussianProcessClassifier if shape[3] else gpstudio.GaussianProcessRegressor
        fit, model = timed(lambda kind=kind, X=X, y=y: kind().fit(X, y))
        one, batch = (
            timed(lambda model=model, rows=rows: model.predict_interval(rows), repeats)[0]
            for rows, repeats in ((X[:1], 5), (many, 1))
        )
        print(f"{name:28}{fit:9.2f}{1e3 * one:12.2f}{batch:16.2f}", flush=True)


def kernels():
    ard = np.full(5, 2.0)
    choices = {
        "RBF": RBF(2.0),
        "ARD RBF": RBF(ard),
        "ARD Matérn 1/2": Matern(ard, nu=0.5),
        "ARD Matérn 5/2": Matern(ard, nu=2.5),
        "Matérn, ν = 2": Matern(2.0, nu=2.0),
        "rational quadratic": scikit_learn.kernels.RationalQuadratic(2.0),
        "polynomial": DotProduct() ** 2,
        "composite": RBF(ard) * DotProduct() + RationalQuadratic(2.0),
    }
    print(f"{'against scikit-learn':28}{'rows':>6}{'fit':>8}{'1 row':>8}{'1,000 with std':>16}")
    for name, kernel in choices.items():
        for rows in (20, 300):
            costs = [
                kernel_costs(library.GaussianProcessRegressor, kernel, rows)
                for library in (scikit_learn, gpstudio)
            ]
            fit, one, batch = np.divide(*costs)
            print(f"{name:28}{rows:6}{fit:8.1f}{one:8.1f}{batch:16.1f}", flush=True)


def kernel_costs(regressor, kernel, rows):
    (X, y), (new, _) = simulate(rows, 5), simulate(1000, 5, seed=1)
    model = regressor(1.0 * kernel + WhiteKernel(0.1), normalize_y=True)
    costs = []
    for work, repeats in (
        (lambda: model.fit(X, y), 5 if rows < 100 else 1),
        (lambda: model.predict(new[:1]), 50),
        (lambda: model.predict(new, return_std=True), 10),
    ):
        time.sleep(0.3)  # BLAS threads spin for a while after their last call
        costs.append(timed(work, repeats)[0])
    return costs


def studies():
    print(f"{'run_study':28}{'compute, s':>12}{'save, s':>9}")
    for name, shape in SHAPES.items():
        compute, study = timed(lambda shape=shape: gpstudio.run_study(table(*shape), target="y"))
        with tempfile.TemporaryDirectory() as folder:
            save, _ = timed(lambda study=study: study.save(folder))
        print(f"{name:28}{compute:12.1f}{save:9.1f}", flush=True)


def commands():
    run, goal = ("run", "t.csv", "--target", "y"), ("--target", "y", "--goal", "max")
    design = ("design", "--bounds", "a=0:1", "b=0:1", "c=0:1", "--target", "y", "--runs")
    print(f"{'commands, s':20}{'usual':>9}{'ten times':>11}")
    times = {}
    for name in ("usual", "ten times usual"):
        with tempfile.TemporaryDirectory() as folder:
            table(*SHAPES[name]).to_csv(Path(folder, "t.csv"), index=False)
            times.setdefault("run", []).append(command(folder, *run))
            study = next(Path(folder).glob("results/*"))
            for label, words in {
                "inspect": ("inspect", "t.csv", "--target", "y"),
                "predict": ("predict", study, "t.csv"),
                "evaluate": ("evaluate", study, "t.csv"),
                "render": ("render", study),
                "render --explain": ("render", study, "--explain"),
                "run --compare all": (*run, "--compare", "all"),
                "run --repeats 5": (*run, "--repeats", "5"),
                "suggest": ("suggest", "t.csv", *goal),
                "design": (*design, str(SHAPES[name][0] // 25)),
            }.items():
                times.setdefault(label, []).append(command(folder, *words))
    for label, (usual, larger) in times.items():
        print(f"{label:20}{usual:9.1f}{larger:11.1f}")
    print(f"{'--help':20}{command('.', '--help'):9.2f}")


def command(folder, *words):
    line = [sys.executable, "-m", "gpstudio", *words]
    return timed(lambda: subprocess.run(line, cwd=folder, check=True, capture_output=True))[0]


def web():
    subprocess.run([sys.executable, Path(__file__).with_name("web.py")], check=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (estimators, kernels, studies, commands, web):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
