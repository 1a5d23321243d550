"""The other members of the default model's average, and their weights.

Each sees the inputs in its own way, so that their errors differ. None wins often alone.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import nnls

from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.gp.average import Average, Member
from gpstudio.gp.process import FittedGP
from gpstudio.gp.target import TransformName
from gpstudio.selection import thresholds
from gpstudio.selection.classification_fit import ClassificationFit
from gpstudio.selection.inputs import Inputs
from gpstudio.selection.kernels import projection_rank
from gpstudio.selection.regression_fit import RegressionFit, flattery
from gpstudio.selection.search import AnyFit, Fit, Spec, Task

_SLOPE_ROWS = 100
_SLOPE_STEP = 0.15  # in standard deviations: wide enough to step over fine detail


def may_average(task: Task[Any], best: Fit) -> bool:
    """`ard` and `nu` ask for one form. One input, or a screened few, leave no other view."""
    options, width = task.options, len(task.inputs.names)
    asked = (
        options.average and options.ard is None and options.nu is None and not options.noise_free
    )
    views = 1 < width <= thresholds.ARD_COLUMNS and not best.structure.screened
    rows = len(best.gp.data.X) >= thresholds.ROWS_FOR_AVERAGE
    return asked and views and rows and task.inference.name == "exact"


def regression_members(inputs: Inputs, best: RegressionFit) -> list[Spec]:
    specs = [_member(inputs, best, nu=1.5, additive=True)]
    if len(inputs.warpable):
        specs.append(_steady(_member(inputs, best, nu=1.5, view="ranks", additive=True)))
    hedge = specs[0]
    if rank := projection_rank(len(inputs.groups)):
        spec, loadings = (
            _member(inputs, best, nu=2.5, view="projection"),
            _steepest(inputs, best.gp, rank),
        )
        hedge = replace(spec, start={**spec.start, "loadings": loadings.ravel()})
        specs.append(hedge)
    if transform := _other_transform(best):
        specs.append(_steady(hedge.changed(transform=transform)))
    return specs


def classification_members(inputs: Inputs, best: ClassificationFit) -> list[Spec]:
    views = ("steps", "columns") if len(inputs.warpable) else ("columns",)
    specs = (_member(inputs, best, nu=1.5, view=view) for view in views)
    return [spec.with_priors(scale_sd=thresholds.MEMBER_SCALES) for spec in specs]


def _member(inputs: Inputs, best: Fit, **form: Any) -> Spec:
    """It keeps what the search found out about the target, and starts from its relevance."""
    found, learned = best.structure, best.spec.start
    plain = replace(found, family="matern", ard=True, trend=False, detail=False, warped=False)
    start = {name: learned[name] for name in ("bias", "nugget_amplitude") if name in learned}
    if "noise" in learned:
        start["noise"] = np.maximum(learned["noise"], np.log(thresholds.MEMBER_LEAST_NOISE))
    if found.ard:
        logs = learned["length_scale"] - np.log(inputs.spread)
        logs = 0.5 * np.log(len(logs)) + 0.4 + np.clip(0.7 * (logs - np.median(logs)), -2, 2)
        start["length_scale"] = (
            logs + np.log(inputs.spread) + 0.5 * (form.get("view") == "projection")
        )
        start["additive_length_scale"] = start["length_scale"] + 1
    return replace(best.spec, structure=replace(plain, periodic=None, **form), start=start)


def _steady(spec: Spec) -> Spec:
    """With constant noise, since a noise curve makes every member neglect the same rows."""
    if spec.structure.noise != "varying":
        return spec
    data, noise = replace(spec.data, noise_factor=1.0), replace(spec.noise, curve=None)
    return replace(spec.changed(noise="constant"), data=data, noise=noise)


def _other_transform(best: RegressionFit) -> TransformName | None:
    """The search's choice of transform often rests on a few rows, so one member hedges it."""
    y, found = best.data.y, best.structure
    fixed = found.likelihood != "gaussian" or found.noise == "known"
    if fixed or y.min() < 0 or y.max() < thresholds.TRANSFORM_SPAN * y.min():
        return None
    return "sqrt" if found.transform == "identity" else "identity"


def _steepest(inputs: Inputs, gp: FittedGP, rank: int) -> Matrix:
    """The directions in which the mean changes most (its active subspace), as first loadings."""
    X = gp.data.X[:: 1 + len(gp.data.X) // _SLOPE_ROWS]
    spread, mean = inputs.spread[inputs.groups], gp.mean(X)
    changes = [gp.mean(X + step) - mean for step in np.diag(_SLOPE_STEP * spread)]
    _, sizes, directions = np.linalg.svd(np.transpose(changes), full_matrices=False)
    loadings: Matrix = 0.6 * directions[:rank] * (sizes[:rank, None] / (sizes[0] + 1e-300))
    return loadings


def fit_members(task: Task[AnyFit], specs: Iterable[Spec]) -> list[AnyFit]:
    fits = []
    for spec in specs:
        try:
            fits.append(task.fit(spec, thresholds.MEMBER_TOLERANCE, steps=thresholds.MEMBER_STEPS))
        except np.linalg.LinAlgError:
            continue
    return [
        each
        for each in fits
        if each.gp.fitted_parameters < thresholds.MOST_FITTED_SHARE * len(each.gp.data)
    ]


def regression_weights(fits: Sequence[RegressionFit]) -> Vector:
    """Stacking (Breiman 1996) on leave-one-out errors, drawn towards equal weights."""
    counted, rows = ~fits[0].data.outliers, len(fits[0].data)
    errors = np.column_stack([each.errors[counted] * flattery(each.gp) for each in fits])
    sizes = np.abs(errors).mean(axis=1, keepdims=True) + 1e-300
    errors *= np.minimum(1, np.quantile(sizes, thresholds.STACKING_QUANTILE) / sizes)
    errors /= np.linalg.norm(errors, axis=0).min() + 1e-300
    pull, count = np.sqrt(thresholds.EQUAL_WEIGHT_ROWS / rows), len(fits)
    # The last row, weighted heavily, makes the weights add up to 1.
    system = np.vstack([errors, pull * np.eye(count), np.full(count, 30.0)])
    weights: Vector = nnls(system, np.r_[np.zeros(len(errors)), np.full(count, pull / count), 30])[
        0
    ]
    return weights


def classification_weights(fits: Sequence[ClassificationFit]) -> Vector:
    """By charged leave-one-out loss, in units of about its standard error."""
    losses = np.array([each.charged_loss for each in fits])
    weights: Vector = np.exp((losses.min() - losses) / np.sqrt(losses.min()))
    return weights


def averaged(
    fits: Sequence[AnyFit], weights: Vector, final: Callable[[AnyFit], FittedGP]
) -> tuple[AnyFit, Average | None]:
    """The leading fit, and the rest. The first leads unless the average has no use for it."""
    weights = np.where(weights >= thresholds.LEAST_WEIGHT * weights.sum(), weights, 0.0)
    weights, first = weights / weights.sum(), 0 if weights[0] else int(weights.argmax())
    lead = fits[first]
    others = tuple(
        Member(final(each), each.structure, float(weight))
        for each, weight in zip(fits, weights, strict=True)
        if weight and each is not lead
    )
    # Only these carry on beyond the data, where no weight was tested.
    reach = thresholds.AVERAGE_REACH if lead.structure.carries_on else np.inf
    return lead, Average(others, reach) if others else None
