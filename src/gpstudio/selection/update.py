"""Add rows to a regression that was fitted without a kernel object."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpstudio import registry
from gpstudio.errors import GPStudioError
from gpstudio.gp.checks import require_same_length
from gpstudio.gp.likelihoods.base import RegressionLikelihood
from gpstudio.gp.likelihoods.censored import with_censoring
from gpstudio.gp.model import Model, row_map
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.regression import Target, pooled
from gpstudio.selection.shared_moves import with_input_noise
from gpstudio.selection.target_checks import read_range


def with_more_rows(options: ModelOptions, model: Model, X: Any, given: Target) -> Model:
    """What was learned stays as it is, but an assumed range gives way to the new rows."""
    y, weights, noise_std, known = given.y, given.weights, given.noise_std, model.structure.noise
    assumed_range = read_range(options.target_range) is None
    old, likelihood = model.gp.data, _admitting(model.likelihood, given, assumed_range)
    gp, target = replace(model.gp, likelihood=likelihood), likelihood.target
    if noise_std is not None and known != "known":
        raise GPStudioError("model.update-known-noise")
    (Z, blanks), used, noise = model.inputs_and_blanks(X), weights > 0, likelihood.noise
    require_same_length(Z, y)
    scale = noise.weight_unit * noise.factor(Z, gp.mean(Z)) * noise.typical_scale
    if noise_std is not None:
        level = gp.kernel.white_variance(Z)
        scale = np.maximum((noise_std / target.unit) ** 2 / level, 1e-10 * scale)
    data, of_row = pooled(
        np.vstack([old.X[old.at], Z[used]]),
        np.append(old.y, y[used]),
        np.append(1 / old.noise_scale, (weights / scale)[used]),
        np.append(np.full(len(old), old.censored), np.full(len(y), given.censored)[used]),
        noise_free=known == "none",
    )
    outlier_factor = np.ones(len(data))
    outlier_factor[of_row[: len(old)]] = old.outlier_factor
    # The old inputs come first, in their order.
    added = np.unique(data.at[of_row], return_index=True)[1][len(old.X) :] - len(old)
    groups = tuple(np.append(each, each.max() + 1 + added) for each in old.groups)
    data = replace(data, outlier_factor=outlier_factor, groups=groups)
    if blanks is not None or old.blanks is not None:
        masks = np.full(old.X.shape, old.blanks, bool), np.full(Z.shape, blanks, bool)[used][added]
        data = with_input_noise(replace(data, blanks=np.vstack(masks)), gp)
    earlier = np.where(model.rows < 0, -1, of_row[model.rows])
    rows = np.append(earlier, row_map(used, of_row[len(old) :]))
    structure = replace(model.structure, likelihood=registry.name_of(likelihood))
    return replace(model, gp=gp.given(data), structure=structure, rows=rows)


def _admitting(old: RegressionLikelihood, new: Target, assumed_range: bool) -> RegressionLikelihood:
    y, target = new.used.y, old.target
    if assumed_range and target.function != "logit":
        low = target.low if y.min() >= target.low else -np.inf
        target = replace(target, low=low, high=target.high if y.max() <= target.high else np.inf)
    likelihood = replace(old, target=target)
    if not likelihood.admits(y).all() or (not target.spread and target.forward(y).any()):
        raise GPStudioError("model.update-needs-refit")
    return with_censoring(likelihood) if np.any(new.censored) else likelihood
