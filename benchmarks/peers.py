"""One ARD Matérn 5/2 model with learned noise, fitted by each library with its own optimiser.

    pip install botorch GPy pylibkriging
    python benchmarks/peers.py TABLE.csv...

Four fifths of the rows train, and the rest give the RMSE. Only the fit is timed.
"""

import sys
import warnings
from pathlib import Path
from statistics import geometric_mean

import GPy
import numpy as np
import pylibkriging
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.models.transforms import Normalize
from botorch.models.utils.gpytorch_modules import get_covar_module_with_dim_scaled_prior
from common import encode, read_csv, timed
from gpytorch.mlls import ExactMarginalLogLikelihood

from gpstudio import GaussianProcessRegressor


def fit_gpstudio(X, y):
    return GaussianProcessRegressor("matern").fit(X, y).predict


def fit_botorch(X, y):
    columns = X.shape[1]
    model = SingleTaskGP(
        torch.tensor(X),
        torch.tensor(y[:, None]),
        covar_module=get_covar_module_with_dim_scaled_prior(columns, use_rbf_kernel=False),
        input_transform=Normalize(columns),
    )
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return lambda new: model.posterior(torch.tensor(new)).mean.detach().numpy()


def fit_gpy(X, y):
    columns = X.shape[1]
    kernel = GPy.kern.Matern52(columns, lengthscale=np.full(columns, columns**0.5), ARD=True)
    model = GPy.models.GPRegression(X, y[:, None], kernel, noise_var=0.1)
    model.optimize()
    return lambda new: model.predict(new)[0]


def fit_libkriging(X, y):
    model = pylibkriging.Kriging(y, X, "matern5_2", noise="nugget")
    return lambda new: model.predict(new, False, False, False)[0]


def compare(path):
    frame, target = read_csv(path)
    X, y = encode(frame), ((target - target.mean()) / target.std()).to_numpy()
    test, train = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) // 5])
    times = {}
    for fit in (fit_gpstudio, fit_botorch, fit_gpy, fit_libkriging):
        name = fit.__name__.removeprefix("fit_")
        fit(X[train[:60]], y[train[:60]])  # first calls load libraries
        times[name], predict = timed(lambda fit=fit: fit(X[train], y[train]))
        rmse = target.std() * np.sqrt(np.mean((np.ravel(predict(X[test])) - y[test]) ** 2))
        print(f"{path.stem:12}{name:12}{times[name]:8.3f} s  RMSE {rmse:.4g}", flush=True)
    ours = times.pop("gpstudio")
    return min(times.values()) / ours


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    speedups = [compare(Path(path)) for path in sys.argv[1:] or sys.exit(__doc__)]
    print("against the fastest peer:", *(f"{speedup:.1f}x" for speedup in speedups))
    print(f"geometric mean: {geometric_mean(speedups):.1f}x")
