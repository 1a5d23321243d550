"""Choose and learn a joint model, on a sample of every output's rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Observations
from gpstudio.gp.data import Data
from gpstudio.gp.model import Model
from gpstudio.gp.summary import Structure
from gpstudio.gp.target import UNBOUNDED, TransformName
from gpstudio.selection import regression_moves, thresholds
from gpstudio.selection.joint_rows import JointRows, thinned
from gpstudio.selection.kernels import Priors, first_loadings
from gpstudio.selection.outliers import discount_outliers, discounting_helps
from gpstudio.selection.regression_fit import RegressionFit, RegressionTask
from gpstudio.selection.search import Search, Spec

_PILOT_MOVES = (regression_moves.warp, regression_moves.smoothness, regression_moves.detail)


def learn_joint(task: RegressionTask, rows: JointRows, own: Model) -> RegressionFit:
    """What few rows of the target chose is chosen again, by the evidence of all the outputs."""
    found, options = own.structure, task.options
    few = options.automatic and len(own.gp.data) < thresholds.ROWS_TO_TRUST_OWN
    shared = options.first_structure if few or not found.correlation else found
    transform, *others = rows.transforms(found) if few else [found.transform]
    per_column = len(task.inputs.names) <= thresholds.ARD_COLUMNS
    structure = Structure(
        shared.family,
        shared.nu,
        ard=options.ard is not False and per_column and len(task.inputs.names) > 1,
        trend=few or found.carries_on,
        detail=shared.detail,
        warped=shared.warped and per_column,
        transform=transform,
        noise="constant" if found.noise == "varying" else found.noise,
        robust=bool(rows.data.outliers.any()),
        likelihood=found.likelihood,
        related=len(rows.names),
    )

    def fit(spec: Spec) -> RegressionFit:
        size = len(spec.data.X) + len(spec.data.related or ())
        tolerance = thresholds.JOINT_TOLERANCE_PER_ROW * size
        return task.fit(spec, tolerance, steps=thresholds.JOINT_STEPS)

    def sample(transform: TransformName) -> Data:
        return thinned(rows.with_related(rows.data, transform), thresholds.JOINT_ROWS)

    def evidence(each: RegressionFit) -> float:
        return each.evidence + rows.log_jacobian(each.gp.data, each.structure.transform)

    spec = Spec(structure, sample(transform), Priors(), replace(own.likelihood.noise, curve=None))
    best = max(map(fit, _starts(task, spec, rows.correlations, few)), key=evidence)
    for other in others:
        best = max(best, fit(best.spec.changed(transform=other).on(sample(other))), key=evidence)
    if few and options.nu is None and best.structure.nu == structure.nu:
        best = max(best, fit(_smoother(best.spec)), key=evidence)
    if few:
        best = max(best, fit(best.spec.changed(trend=False)), key=evidence)
    if options.automatic and len(best.data) == len(rows.data):
        robust = discount_outliers(best, fit)
        added = (robust.data.outliers & ~best.data.outliers).any()
        best = robust if not added or discounting_helps(robust, best) else best
    return best


def _smoother(spec: Spec) -> Spec:
    """An RBF kernel needs shorter length scales for the same function."""
    lengths = spec.start["length_scale"] - thresholds.SMOOTHER_SHRINK
    return replace(
        spec.changed(family="rbf", nu=None), start={**spec.start, "length_scale": lengths}
    )


def _starts(
    task: RegressionTask, spec: Spec, correlations: Sequence[float], search: bool
) -> Iterator[Spec]:
    """From a fit of the commonest output, lest a private part take the shared function's place."""
    rows = task.gp(spec).observe(spec.data).rows
    numbers, pull = rows.X[:, -1].astype(int), np.append(1.0, correlations)
    counts = np.bincount(numbers)
    counts[0] *= spec.structure.likelihood != "count"  # counts have no latent values yet
    commonest = counts.argmax()
    pilot = _pilot(task, spec.structure, rows.subset(np.flatnonzero(numbers == commonest)), search)
    if counts[0] and commonest:  # it foresees the target better than the target's own model does it
        ours = rows.subset(np.flatnonzero(numbers == 0))
        with np.errstate(all="ignore"):
            pull[commonest] = np.nan_to_num(
                np.corrcoef(pilot.gp.mean(ours.X[:, :-1]), ours.y)[0, 1]
            )

    spec = spec.changed(**_shared_form(pilot.structure))
    gp, scan = task.gp(spec), thinned(spec.data, thresholds.SCAN_ROWS)
    pull = np.copysign(np.abs(pull).clip(*thresholds.FIRST_CORRELATIONS), pull)
    # What looks like noise may be shared between the outputs, or be each one's own; and the target
    # may be far noisier than a simulation.
    noise = pilot.spec.start["noise"]
    splits = [(noise - 3, noise), (noise, noise - 3), (noise - 3, np.maximum(noise, -3))]
    for sign in (1, -1) if len(spec.data) < thresholds.ROWS_TO_TRUST_SIGNS else (1,):
        signed = np.append(sign * pull[0], pull[1:])
        loadings = first_loadings(np.outer(signed, signed) + np.diag(1 - pull**2))
        starts = (
            {**pilot.spec.start, **loadings, "nugget_amplitude": shared, "noise": own}
            for shared, own in splits
        )
        best = gp.best_start(scan, [gp.kernel.starting_from(each).theta for each in starts])
        yield replace(spec, start=best.kernel.named)


def _pilot(
    task: RegressionTask, form: Structure, rows: Observations, search: bool
) -> RegressionFit:
    data = Data.of_rows(rows.X[:, :-1], rows.y, 1 / np.full(len(rows), rows.noise_scale))
    first = Spec(Structure(**_shared_form(form)), data, Priors())
    task = replace(task, data=data, known_std=0.0, bounds=UNBOUNDED)
    pilot = Search(task, first, thresholds.CANDIDATE_TOLERANCE, restarts=False)
    pilot.run(_PILOT_MOVES if search and len(rows) >= thresholds.ROWS_TO_TRUST_OWN else ())
    return pilot.best


def _shared_form(structure: Structure) -> dict[str, Any]:
    return {name: getattr(structure, name) for name in ("family", "nu", "ard", "warped", "detail")}
