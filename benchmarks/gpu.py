"""On a card: agreement with NumPy, one evaluation against bare linear algebra, and a whole fit.

    pip install ".[gpu]" gpytorch
    python benchmarks/gpu.py kin40k.csv

The CSV has a header, and the target in its last column; a tenth of its rows are held out. Without
one the table is simulated. GPyTorch is left out if it is not installed.
"""

import argparse
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from common import encode, read_csv, simulate, timed
from sklearn.gaussian_process.kernels import (
    RBF,
    DotProduct,
    Matern,
    RationalQuadratic,
    WhiteKernel,
)

from gpstudio import GaussianProcessClassifier, GaussianProcessRegressor
from gpstudio.engine.arrays import Observations
from gpstudio.engine.devices import device_named
from gpstudio.engine.exact import ExactMarginalLikelihood
from gpstudio.kernels import Periodic
from gpstudio.kernels.translation import translate

AGREEMENT = 1e-8
AGREEMENT_ROWS = 2500  # more than one strip, and than one row of tiles
RIVAL_STEPS, RIVAL_CHECKS = 200, 5  # Adam's, and how often its test error is looked at
SAME_ERROR = 1.01


def largest_difference(device: str, X: np.ndarray, y: np.ndarray) -> float:
    """Likelihood, gradient and predictions, relative to the largest entry of each or to 1."""
    X, y, new, scales = X[:-100], y[:-100], X[-100:], np.linspace(1, 3, X.shape[1])
    kernels = [RBF(scales), RationalQuadratic(), Periodic(3.0, 5.0) + 0.1 * DotProduct() ** 2]
    kernels += [Matern(scales, nu=nu) for nu in (0.5, 1.0, 1.5, 2.5)]

    def results(kernel, device):
        fixed = {"kernel": 1.0 * kernel + WhiteKernel(0.1), "optimizer": None, "device": device}
        regressor = GaussianProcessRegressor(**fixed).fit(X, y)
        classifier = GaussianProcessClassifier(inference="ep", **fixed).fit(X, y > 0)
        for model in regressor, classifier:
            yield from model.log_marginal_likelihood(model.kernel_.theta, eval_gradient=True)
        yield from regressor.predict(new, return_std=True)
        yield classifier.predict_proba(new)

    differences = [
        np.abs(found - expected).max() / max(1.0, np.abs(expected).max())
        for kernel in kernels
        for found, expected in zip(results(kernel, device), results(kernel, "cpu"), strict=True)
    ]
    return np.max(differences)


def evaluation_seconds(name: str, X: np.ndarray, y: np.ndarray) -> float:
    """The likelihood, its gradient and its curvature."""
    kernel, _ = translate(1.0 * Matern(np.full(X.shape[1], 2.0), nu=2.5) + WhiteKernel(0.1), X)
    objective = ExactMarginalLikelihood(kernel.term, Observations(X, y), device_named(name))
    return timed(lambda: objective(kernel.theta).derivatives(), repeats=3)[0]


def bare_seconds(place: str, n: int) -> float:
    """torch's own factorisation and inverse. Reading a number waits for the card."""
    K = torch.full((n, n), 0.5, dtype=torch.float64, device=place).fill_diagonal_(1.0)
    return timed(lambda: float(torch.cholesky_inverse(torch.linalg.cholesky(K))[0, 0]), 3)[0]


def gpytorch_seconds(place: str, train, test, goal: float) -> tuple[float, float]:
    """Its tutorial's exact model, in float32: the training time to reach the goal, and the RMSE."""
    import gpytorch

    X, y, new, truth = (torch.tensor(a, dtype=torch.float32, device=place) for a in (*train, *test))

    class Model(gpytorch.models.ExactGP):
        def __init__(self):
            super().__init__(X, y, gpytorch.likelihoods.GaussianLikelihood())
            matern = gpytorch.kernels.MaternKernel(2.5, ard_num_dims=X.shape[1])
            self.mean, self.kernel = gpytorch.means.ZeroMean(), gpytorch.kernels.ScaleKernel(matern)

        def forward(self, rows):
            return gpytorch.distributions.MultivariateNormal(self.mean(rows), self.kernel(rows))

    model, seconds = Model().to(place), 0.0
    adam = torch.optim.Adam(model.parameters(), lr=0.1)
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    for _ in range(RIVAL_STEPS // RIVAL_CHECKS):
        model.train()
        start = time.perf_counter()
        for _ in range(RIVAL_CHECKS):
            adam.zero_grad()
            (-likelihood(model(X), y)).backward()
            adam.step()
        model.likelihood.noise.item()  # waits for the card
        seconds += time.perf_counter() - start
        with torch.no_grad(), gpytorch.settings.skip_posterior_variances():
            error = float((model.eval()(new).mean - truth).square().mean().sqrt())
        if error <= goal:
            break
    return seconds, error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", nargs="?", type=Path)
    parser.add_argument("--device", default="cuda", choices=["cuda", "torch:cpu"])
    parser.add_argument("--rows", type=int, default=40_000, help="at most, test rows included")
    options = parser.parse_args()
    device_named(options.device)
    place = options.device.removeprefix("torch:")
    print(torch.cuda.get_device_name() if place == "cuda" else "CPU tensors", torch.__version__)

    if options.csv:
        frame, target = read_csv(options.csv)
        X, y = encode(frame), target.to_numpy()
    else:
        X, y = simulate(options.rows, 8)
    order = np.random.default_rng(0).permutation(len(y))[: options.rows]
    X, y, n = X[order], ((y - y.mean()) / y.std())[order], len(order) * 9 // 10
    train, test = (X[:n], y[:n]), (X[n:], y[n:])

    difference = largest_difference(options.device, X[:AGREEMENT_ROWS], y[:AGREEMENT_ROWS])
    print(f"Largest difference from NumPy: {difference:.1e} (aim: {AGREEMENT:.0e})")
    if not difference < AGREEMENT:
        raise SystemExit("The device does not agree with NumPy.")

    model = GaussianProcessRegressor("matern", method="exact", device=options.device)
    seconds, _ = timed(lambda: model.fit(*train))
    error = np.sqrt(np.mean((model.predict(test[0]) - test[1]) ** 2))
    print(f"Exact ARD fit of {n:,} rows: {seconds:.2f} s, RMSE {error:.4f} sd (aim: 10 s on H100)")
    ours = evaluation_seconds(options.device, *train)
    if place == "cuda":
        print(f"Peak memory: {torch.cuda.max_memory_allocated() / (8 * n * n):.2f} n×n (aim: 1.5)")
    bare = bare_seconds(place, n)
    print(f"One evaluation: {ours:.3f} s, {ours / bare:.2f}× the bare {bare:.3f} s (aim: 1.5×)")

    if not find_spec("gpytorch"):
        print("GPyTorch is not installed.")
        return
    theirs, reached = gpytorch_seconds(place, train, test, SAME_ERROR * error)
    outcome = "reached" if reached <= SAME_ERROR * error else "stopped short, at"
    print(f"GPyTorch {outcome} RMSE {reached:.4f} in {theirs:.2f} s: {theirs / seconds:.1f}× ours")


if __name__ == "__main__":
    main()
