"""Fit a regression without a kernel object, and add rows to one."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Vector, sample_rows
from gpstudio.engine.threads import one_blas_thread
from gpstudio.errors import GPStudioError
from gpstudio.gp.checks import require_same_length
from gpstudio.gp.data import Data
from gpstudio.gp.inference.choice import choose_inference
from gpstudio.gp.model import Model, Provenance, row_map
from gpstudio.gp.noise import NoiseModel
from gpstudio.gp.summary import Noise
from gpstudio.gp.target import TargetTransform
from gpstudio.locales import message
from gpstudio.selection import thresholds
from gpstudio.selection.kernels import NO_NOISE, Priors
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.preparation import prepare
from gpstudio.selection.regression_fit import RegressionFit, RegressionTask
from gpstudio.selection.regression_moves import MOVES
from gpstudio.selection.search import Search, Spec


def fit_regression(
    options: ModelOptions, X: Any, y: Vector, weights: Vector, noise_std: Vector | None = None
) -> Model:
    """`noise_std` is each row's noise in the user's units, if it is known."""
    if options.noise_free and noise_std is not None:
        raise GPStudioError("model.noise-free-and-known")
    used = weights > 0
    preprocessor, inputs, Z = prepare(X, y, weights, options.preprocessing, classification=False)
    y, weights, known_std = y[used], weights[used], 0.0
    if noise_std is not None:
        floor = NO_NOISE**0.5 * TargetTransform.of(y, "identity", np.ones(len(y), bool)).unit
        noise_std = np.maximum(noise_std[used], floor)
        known_std = float(np.median(noise_std))
        weights = weights * (known_std / noise_std) ** 2
    data, of_row = _pooled(Z, y, weights, options.noise_free)
    typical = float(np.median(1 / data.weight))
    noise = NoiseModel(typical) if known_std else NoiseModel(weight_unit=1 / typical)
    data = replace(data, weight=data.weight / noise.weight_unit)

    kind: Noise = "none" if options.noise_free else "known" if known_std else "constant"
    likelihood = "gaussian" if options.likelihood == "auto" else options.likelihood
    structure = replace(options.first_structure, noise=kind, likelihood=likelihood)
    first = Spec(structure, data, Priors(enabled=options.priors), noise)
    if constant := not np.ptp(y):
        options = replace(options, optimizer=None)
    inference = choose_inference(options.method, *data.X.shape)()
    task = RegressionTask(options, inputs, inference, data, known_std)
    learnable = options.optimizer is not None and len(data.X) > 1
    with one_blas_thread():
        if searched := learnable and options.automatic:
            sample = data.subset(sample_rows(len(data.X), thresholds.SEARCH_ROWS[inference.name]))
            search = Search(task, first.on(sample), thresholds.CANDIDATE_TOLERANCE, restarts=False)
            search.run(MOVES)
        else:
            search = Search(task, first, thresholds.NAMED_TOLERANCE, restarts=True)
        best = _finalized(search.best)
        shape = best.shape

    notes = [message("model.constant-target", value=float(y[0]))] if constant else []
    if not best.gp.converged:
        notes.append(message("model.not-converged"))
    provenance = Provenance(
        options.priors,
        best.gp.log_likelihood + best.likelihood.log_jacobian(best.gp.data),
        search.stretch() if learnable else None,
        search.candidates() if searched else (),
        tuple(notes),
    )
    return Model(best.gp, best.structure, preprocessor, shape, row_map(used, of_row), provenance)


def _pooled(Z: Any, y: Vector, weights: Vector, noise_free: bool) -> tuple[Data, Vector]:
    data, of_row = Data.of_measurements(Z, y, weights)
    if noise_free and len(data) > len(data.X):
        raise GPStudioError("model.noise-free-replicates")
    return data, of_row


def _finalized(fit: RegressionFit) -> RegressionFit:
    """An approximation predicts from more rows than it learned with, so its residuals differ."""
    gp = fit.gp.finalized()
    if gp.posterior is fit.gp.posterior:
        return fit
    rows = np.isin(gp.observed.at, gp.inference.calibration_rows(gp.posterior))
    return RegressionFit(fit.spec, gp, np.unique(gp.data.at[rows]))


def with_more_rows(
    model: Model, X: Any, y: Vector, weights: Vector, noise_std: Vector | None = None
) -> Model:
    """Everything that was learned stays as it is."""
    gp, old, target, known = model.gp, model.gp.data, model.likelihood.target, model.structure.noise
    if not model.likelihood.admits(y).all() or (not target.spread and target.forward(y).any()):
        raise GPStudioError("model.update-needs-refit")
    if noise_std is not None and known != "known":
        raise GPStudioError("model.update-known-noise")
    Z, used, noise = model.inputs(X), weights > 0, gp.likelihood.noise
    require_same_length(Z, y)
    scale = noise.weight_unit * noise.factor(Z, gp.mean(Z)) * noise.typical_scale
    if noise_std is not None:
        level = gp.kernel.white_variance(Z)
        scale = np.maximum((noise_std / target.unit) ** 2 / level, 1e-10 * scale)
    data, of_row = _pooled(
        np.vstack([old.X[old.at], Z[used]]),
        np.append(old.y, y[used]),
        np.append(1 / old.noise_scale, (weights / scale)[used]),
        noise_free=known == "none",
    )
    outlier_factor = np.ones(len(data))
    outlier_factor[of_row[: len(old)]] = old.outlier_factor
    earlier = np.where(model.rows < 0, -1, of_row[model.rows])
    return replace(
        model,
        gp=gp.given(replace(data, outlier_factor=outlier_factor)),
        rows=np.append(earlier, row_map(used, of_row[len(old) :])),
    )
