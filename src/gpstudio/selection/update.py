"""Change the rows of a model that was fitted without a kernel object."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gpstudio import registry
from gpstudio.engine.arrays import Indices, Matrix, Observations
from gpstudio.errors import GPStudioError
from gpstudio.gp.checks import require_same_length
from gpstudio.gp.inference.dense import Dense
from gpstudio.gp.likelihoods.base import RegressionLikelihood
from gpstudio.gp.likelihoods.censored import with_censoring
from gpstudio.gp.model import Model, row_map
from gpstudio.gp.process import FittedGP
from gpstudio.gp.related import Measured, of_output
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.regression import Target, pooled
from gpstudio.selection.shared_moves import with_input_noise
from gpstudio.selection.target_checks import read_range
from gpstudio.selection.thresholds import EXACT_SITE_ROWS


def with_more_rows(
    options: ModelOptions, model: Model, X: Any, given: Target, measured: Measured
) -> Model:
    """What was learned stays as it is, but an assumed range gives way to the new rows.

    `measured` holds their related values, which a joint model learns from too.
    """
    if given.noise_std is not None and model.structure.noise != "known":
        raise GPStudioError("model.update-known-noise")
    Z, blanks = model.inputs_and_blanks(X, measured)
    require_same_length(Z, given.y)
    companion = model.companion and with_more_rows(options, model.companion, X, given, measured)
    model = _with_related(model, Z, measured) if model.related and measured else model
    if not given.weights.any():  # one of several targets may be blank in all of them
        return replace(model, rows=np.append(model.rows, np.full(len(Z), -1)), companion=companion)
    gp, of_row = _with_rows(options, model.gp, Z, blanks, given)
    others = []
    for member in model.average.others if model.average else ():
        with suppress(GPStudioError):  # its own transform cannot hold them, so it leaves
            others.append(replace(member, gp=_with_rows(options, member.gp, Z, blanks, given)[0]))
    earlier = np.where(model.rows < 0, -1, of_row[model.rows])
    return replace(
        model,
        gp=gp,
        structure=replace(model.structure, likelihood=registry.name_of(gp.likelihood)),
        rows=np.append(earlier, row_map(given.weights > 0, of_row[len(model.gp.data) :])),
        average=replace(model.average, others=tuple(others)) if model.average and others else None,
        companion=companion,
    )


def _with_related(model: Model, Z: Matrix, measured: Measured) -> Model:
    gp, values = model.gp, model.outputs.samples(Z, measured)[1]
    assert gp.data.related is not None
    added = [
        Observations(of_output(Z[seen, :-1], t + 1), values[seen, t])
        for t, seen in enumerate(np.isfinite(values).T)
    ]
    related = Observations.joined([gp.data.related, *added])
    return replace(model, gp=gp.given(replace(gp.data, related=related)))


def with_fewer_rows(model: Model, rows: Indices) -> Model:
    """To predict from the inputs of these training rows alone, with all else as it was learned."""
    measurements = model.rows[rows]
    inputs = np.unique(model.gp.data.at[measurements[measurements >= 0]])

    def fewer(gp: FittedGP) -> FittedGP:
        if gp.observed.outcomes and len(inputs) <= EXACT_SITE_ROWS and gp.inference.name != "exact":
            gp = replace(gp, inference=Dense(**vars(gp.inference)))
        return gp.given(gp.data.subset(inputs))

    average = model.average
    if average is not None:
        average = replace(average, others=tuple(replace(m, gp=fewer(m.gp)) for m in average.others))
    companion = model.companion and with_fewer_rows(model.companion, rows)
    return replace(model, gp=fewer(model.gp), average=average, companion=companion)


def _with_rows(
    options: ModelOptions, gp: FittedGP, Z: Matrix, blanks: Matrix | None, given: Target
) -> tuple[FittedGP, Indices]:
    """Also the measurement that stands for each old one, and then for each new row."""
    assert isinstance(gp.likelihood, RegressionLikelihood)
    likelihood = _admitting(gp.likelihood, given, read_range(options.target_range) is None)
    gp, old, target, noise = (
        replace(gp, likelihood=likelihood),
        gp.data,
        likelihood.target,
        likelihood.noise,
    )
    y, weights, noise_std, used = given.y, given.weights, given.noise_std, given.weights > 0
    scale = noise.weight_unit * noise.factor(Z, gp.mean(Z)) * noise.typical_scale
    if noise_std is not None:
        level = gp.kernel.white_variance(Z)
        scale = np.maximum((noise_std / target.unit) ** 2 / level, 1e-10 * scale)
    data, of_row = pooled(
        np.vstack([old.X[old.at], Z[used]]),
        np.append(old.y, y[used]),
        np.append(1 / old.noise_scale, (weights / scale)[used]),
        np.append(np.full(len(old), old.censored), np.full(len(y), given.censored)[used]),
        noise_free=options.noise_free,
    )
    outlier_factor = np.ones(len(data))
    outlier_factor[of_row[: len(old)]] = old.outlier_factor
    # The old inputs come first, in their order.
    added = np.unique(data.at[of_row], return_index=True)[1][len(old.X) :] - len(old)
    groups = tuple(np.append(each, each.max() + 1 + added) for each in old.groups)
    data = replace(data, outlier_factor=outlier_factor, groups=groups, related=old.related)
    if blanks is not None or old.blanks is not None:
        masks = np.full(old.X.shape, old.blanks, bool), np.full(Z.shape, blanks, bool)[used][added]
        data = with_input_noise(replace(data, blanks=np.vstack(masks)), gp)
    return gp.given(data), of_row


def _admitting(old: RegressionLikelihood, new: Target, assumed_range: bool) -> RegressionLikelihood:
    y, target = new.used.y, old.target
    if assumed_range and target.function != "logit":
        low = target.low if y.min() >= target.low else -np.inf
        target = replace(target, low=low, high=target.high if y.max() <= target.high else np.inf)
    likelihood = replace(old, target=target)
    if not likelihood.admits(y).all() or (not target.spread and target.forward(y).any()):
        raise GPStudioError("model.update-needs-refit")
    return with_censoring(likelihood) if np.any(new.censored) else likelihood
