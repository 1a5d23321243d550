"""The last step of a fit: the posterior that will predict, and its own calibration."""

from dataclasses import replace

import numpy as np

from gpstudio.engine.posterior import Posterior
from gpstudio.estimators.regression.fitting import Fit
from gpstudio.estimators.regression.predictive import ResidualShape


def settle(fitted: Fit) -> tuple[Posterior, ResidualShape]:
    """An approximation predicts from more rows than it learned with, so its residuals differ."""
    problem, recipe = fitted.problem, fitted.recipe
    posterior = problem.method.settle(fitted.posterior)
    if posterior is fitted.posterior or not problem.priors:
        return posterior, fitted.shape
    settings = problem.method.checked_rows(posterior)
    rows, kept = problem.rows.at(settings), np.isin(problem.rows.setting, settings)
    noise_factor, outlier_factor = (
        np.broadcast_to(factor, len(kept))[kept]
        for factor in (recipe.noise_factor, recipe.outlier_factor)
    )
    noise = fitted.noise_level * np.asarray(posterior.data.noise_scale)[settings]
    checked = replace(
        fitted,
        problem=replace(problem, rows=rows),
        recipe=replace(recipe, noise_factor=noise_factor, outlier_factor=outlier_factor),
        left_out=rows.latent_left_out(posterior.left_out(settings), noise),
        fitted_parameters=fitted.fitted_parameters * kept.mean(),
    )
    return posterior, checked.shape
