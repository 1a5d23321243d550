"""Fit a regression without a kernel object."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Indices, Values, Vector, sample_rows, values_at
from gpstudio.engine.posterior import DensePosterior
from gpstudio.engine.threads import one_blas_thread
from gpstudio.errors import GPStudioError
from gpstudio.gp.average import Average
from gpstudio.gp.data import Data
from gpstudio.gp.grid import GridError
from gpstudio.gp.inference.choice import choose_inference
from gpstudio.gp.inference.clustered import CLUSTER_ROWS, Clustered
from gpstudio.gp.model import Model, Provenance, row_map
from gpstudio.gp.noise import NoiseModel
from gpstudio.gp.predictive import ResidualShape
from gpstudio.gp.process import FittedGP
from gpstudio.gp.summary import Noise
from gpstudio.gp.target import UNBOUNDED, Bounds, TargetTransform
from gpstudio.locales import message
from gpstudio.selection import thresholds
from gpstudio.selection.averaging import (
    averaged,
    fit_members,
    may_average,
    regression_members,
    regression_weights,
)
from gpstudio.selection.kernels import NO_NOISE, Priors
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.preparation import prepare
from gpstudio.selection.regression_fit import RegressionFit, RegressionTask
from gpstudio.selection.regression_moves import BRIEF_MOVES, MOVES
from gpstudio.selection.search import Search, Spec
from gpstudio.selection.shared_moves import blank_inputs, with_input_noise
from gpstudio.selection.target_checks import check_target, natural_range, read_range


@dataclass(frozen=True)
class Target:
    """One target's values, and what the caller knows of them."""

    y: Vector
    weights: Vector
    noise_std: Vector | None = None  # in the user's units, if it is known
    censored: Values = 0
    name: Any = None  # or, for several columns, their names

    @property
    def used(self) -> "Target":
        rows = np.flatnonzero(self.weights)
        known = None if self.noise_std is None else self.noise_std[rows]
        return Target(
            self.y[rows], self.weights[rows], known, values_at(self.censored, rows), self.name
        )


def fit_regression(options: ModelOptions, X: Any, given: Target) -> Model:
    rows = prepare(X, given.y, given.weights, options, classification=False)
    target, known_std = given.used, 0.0
    y, weights, bounds = target.y, target.weights, _bounds(options, given)
    if target.noise_std is not None:
        floor = NO_NOISE**0.5 * TargetTransform.of(y, "identity", np.ones(len(y), bool)).unit
        noise_std = np.maximum(target.noise_std, floor)
        known_std = float(np.median(noise_std))
        weights = weights * (known_std / noise_std) ** 2
    data, of_row = pooled(rows.Z, y, weights, target.censored, options.noise_free)
    typical = float(np.median(1 / data.weight))
    noise = NoiseModel(typical) if known_std else NoiseModel(weight_unit=1 / typical)
    data = rows.described(replace(data, weight=data.weight / noise.weight_unit), of_row, 2.0)

    kind: Noise = "none" if options.noise_free else "known" if known_std else "constant"
    likelihood = "gaussian" if options.likelihood == "auto" else options.likelihood
    likelihood = "censored" if np.any(target.censored) else likelihood
    structure = replace(options.first_structure, noise=kind, likelihood=likelihood)
    first = Spec(structure, data, Priors(enabled=options.priors), noise)
    if constant := not np.ptp(y):
        options = replace(options, optimizer=None)
    inference = choose_inference(
        options.method,
        len(data.X),
        data.X.shape[1],
        device=options.device,
        automatic=options.automatic,
    )
    task = RegressionTask(options, rows, inference, data, known_std, bounds)
    learnable = options.optimizer is not None and len(data.X) > 1
    with one_blas_thread():
        if searched := learnable and options.automatic:
            most = min(thresholds.SEARCH_ROWS[inference.name], options.search_rows)
            sample = sample_rows(len(data.X), most)
            search = Search(
                task, first.on(data.subset(sample)), thresholds.CANDIDATE_TOLERANCE, restarts=False
            )
            search.run(BRIEF_MOVES if len(data.X) > options.search_rows else MOVES)
        else:
            search = Search(task, first, thresholds.NAMED_TOLERANCE, restarts=True)
            blank_inputs(search)
        best, average = search.best, None
        if searched and may_average(task, best):
            fits = [best, *_members(task, best, sample)]
            best, average = averaged(fits, regression_weights(fits), lambda each: each.gp)
        best = _finalized(task, best, average)
        shape, grid = _with_rounding(best), None
        if rows.grid and not constant:
            grid = GridError.of(best.gp.posterior, np.array(rows.grid), shape.std)

    notes = [message("model.constant-target", value=float(y[0]))] if constant else []
    if bounds != UNBOUNDED and read_range(options.target_range) is None:
        ends = "both" if np.isfinite(bounds[1]) else "low"
        notes.append(message(f"model.assumed-range-{ends}", low=bounds[0], high=bounds[1]))
    if searched and isinstance(inference, Clustered):
        notes.append(message("large.clustered", size=CLUSTER_ROWS))
    if not best.gp.converged:
        notes.append(message("model.not-converged"))
    provenance = Provenance(
        options.priors,
        best.gp.log_likelihood + best.likelihood.log_jacobian(best.gp.data),
        search.stretch() if learnable else None,
        search.candidates() if searched else (),
        tuple(notes),
    )
    used = row_map(given.weights > 0, of_row)
    return Model(
        best.gp,
        best.structure,
        rows.preprocessor,
        shape,
        used,
        provenance,
        rows.draws,
        grid,
        average,
    )


def _bounds(options: ModelOptions, given: Target) -> Bounds:
    """It also refuses what the options rule out."""
    known, gaussian = given.noise_std is not None, options.likelihood in ("auto", "gaussian")
    if options.noise_free and known:
        raise GPStudioError("model.noise-free-and-known")
    if not gaussian and (known or options.noise_free):
        name = "noise_std" if known else "noise_free"
        raise GPStudioError("model.needs-gaussian", name=name, likelihood=options.likelihood)
    target = given.used
    counted = np.where(given.weights > 0, given.y, target.y[0])  # rows keep their positions
    check_target(counted, options.likelihood, options.target_range, given.censored)
    if (bounds := read_range(options.target_range)) is not None:
        return bounds
    assumed = options.priors and gaussian
    return natural_range(target.y, target.name, target.censored) if assumed else UNBOUNDED


def pooled(
    Z: Any, y: Vector, weights: Vector, censored: Values, noise_free: bool
) -> tuple[Data, Vector]:
    data, of_row = Data.of_measurements(Z, y, weights, censored)
    if noise_free and len(data) > len(data.X):
        raise GPStudioError("model.noise-free-replicates")
    return data, of_row


def _members(task: RegressionTask, best: RegressionFit, sample: Indices) -> list[RegressionFit]:
    """Unless on clusters, they learn from as many rows as the search did. They predict from all."""
    specs = regression_members(task.inputs, best)
    if len(sample) == len(best.data.X) or isinstance(task.inference, Clustered):
        return fit_members(task, specs)
    fits = []
    for spec in specs:
        for fit in fit_members(task, [spec.on(spec.data.subset(sample))]):
            # Unlike conditioning, a fit of no steps keeps its leave-one-out, which is used twice.
            whole = task.fit(fit.spec.on(spec.data), thresholds.MEMBER_TOLERANCE, steps=0)
            learned = ("fitted_parameters", "curvature", "converged")
            gp = replace(whole.gp, **{name: getattr(fit.gp, name) for name in learned})
            fits.append(RegressionFit(whole.spec, gp))
    return fits


def _finalized(task: RegressionTask, fit: RegressionFit, average: Average | None) -> RegressionFit:
    """The model that will predict, with its own leave-one-out."""
    spec, gp = fit.spec, fit.gp
    data = with_input_noise(gp.data, gp)
    gp = gp.finalized(None if data is gp.data else data)
    if gp.inference.name != "exact":  # it predicts from more rows than it learned with
        rows = np.isin(gp.observed.at, gp.inference.calibration_rows(gp.posterior))
        return RegressionFit(spec, gp, sample=np.unique(gp.data.at[rows]))
    if gp.fitted_parameters > thresholds.DOUBT_SHARE * len(gp.data):
        gp = gp.with_doubt()
    if spec.structure.noise == "none" and spec.priors.enabled:
        spec, gp = _through_the_rows(task, spec, gp)
    return RegressionFit(spec, gp, average=average)


def _with_rounding(fit: RegressionFit) -> ResidualShape:
    """On a smooth function without noise, a prediction's rounding may outweigh its other errors.

    Leave-one-out takes another route and misses it, so it is measured at the training rows.
    """
    gp, posterior, shape = fit.gp, fit.gp.posterior, fit.shape
    tiny = fit.noise_level < thresholds.ROUNDING_NOISE and fit.spec.priors.enabled
    if not tiny or not isinstance(posterior, DensePosterior) or gp.observed.outcomes:
        return shape
    rows = posterior.data
    noise = gp.kernel.white_variance(rows.X) * rows.noise_scale + rows.known_noise + gp.jitter
    rounding = posterior.mean(np.nextafter(rows.X, np.inf)) + noise * posterior.weights - rows.y
    # Twice over, since the weights were fitted to a part of those rows' own rounding.
    added = np.mean((2 * rounding) ** 2) / np.median(fit.left_out.variance)
    return replace(shape, residual=shape.residual * np.sqrt(1 + added / shape.std**2))


def _through_the_rows(task: RegressionTask, spec: Spec, gp: FittedGP) -> tuple[Spec, FittedGP]:
    """What was learned as noise becomes detail too fine to model: a nugget, which is part of the
    function. With no noise at all, that detail would have set the length scales."""
    start = {**spec.start, "nugget_amplitude": spec.start["noise"], "noise": np.log([NO_NOISE])}
    spec = replace(
        spec.changed(nugget=True).with_priors(nugget_reach=thresholds.POINT_NUGGET), start=start
    )
    kernel, root = task.gp(spec).kernel.starting_from(start), gp.theta_root
    # The nugget's amplitude stands where the noise did, before two constants.
    root = None if root is None else np.pad(root, ((0, 2), (0, 0)))
    return spec, replace(gp, kernel=kernel, theta_root=root).finalized(gp.data)
