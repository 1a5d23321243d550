"""Fit a curve to noise that varies."""

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.gp.noise import NoiseCurve

_MOST_KNOTS = 9
_MOST_COLUMNS = 12
_FIT_ROWS = 10_000
_TAIL_FREEDOM = 8.0  # Student's t, so that one wild residual does not bend a curve
_ROUNDS = 12
_TRUSTED_QUANTILES = (0.1, 0.98)  # wrongly quiet does more harm than wrongly noisy
_REACH = 9.0  # the noise variance stays within e to this power of its level


def fit_noise_curve(
    Z: Matrix, predicted: Vector, residuals: Vector, latent: Vector, noise: Vector
) -> tuple[NoiseCurve, Vector]:
    """Fit leave-one-out `residuals`, whose variance is `latent` + `noise` · factor.

    Also returns each row's factor as the other rows would set it, so that no row is given the
    noise that excuses its own residual.
    """
    rows = slice(None, None, 1 + len(Z) // _FIT_ROWS)
    squares, latent, noise = residuals[rows] ** 2, latent[rows], noise[rows]
    columns = _telling_columns(Z[rows], squares / (latent + noise))
    features = (predicted[rows], *Z[rows].T[columns])
    count = int(np.clip(len(squares) // 12, 3, _MOST_KNOTS))
    knots = tuple(_knots(values, count) for values in features)
    basis, owner = _ramps(features, knots)

    # Each ramp is one step of a curve, which a normal prior keeps small: a random walk.
    steps, variances = np.zeros(len(owner)), np.full(len(knots) + 1, 0.3)
    for _ in range(_ROUNDS):
        variances[-1] = 25.0  # the level
        score, information = _fisher_terms(squares, latent, noise, basis @ steps)
        prior = 1 / variances[owner]
        covariance = np.linalg.inv((basis.T * information) @ basis + np.diag(prior))
        change = covariance @ (score @ basis - prior * steps)
        steps += change / max(1.0, np.abs(basis @ change).max() / 2)
        # MacKay's update of each curve's roughness; a curve that the data ignore fades out.
        determined = np.bincount(owner, 1 - prior * covariance.diagonal(), len(variances))
        variances = (np.bincount(owner, steps**2, len(variances)) + 1e-9) / (determined + 0.5)

    heights = [np.append(0.0, np.cumsum(steps[owner == k])) for k in range(len(knots))]
    heights[0] += steps[-1] - np.mean(sum(map(np.interp, features, knots, heights)))
    limits = np.clip(np.quantile(basis @ steps, _TRUSTED_QUANTILES), -_REACH, _REACH).tolist()
    curve = NoiseCurve(columns, knots, tuple(heights), float(determined[:-1].sum()), *limits)
    score, information = _fisher_terms(squares, latent, noise, basis @ steps)
    doubt = np.vecdot(basis @ covariance, basis)
    factor = curve.factor(Z, predicted)
    factor[rows] *= np.exp(-doubt * score / np.maximum(1 - doubt * information, 0.2))
    return curve, factor


def _fisher_terms(
    squares: Vector, latent: Vector, noise: Vector, log_factor: Vector
) -> tuple[Vector, Vector]:
    """Each row's score and expected information for its log factor."""
    noise = noise * np.exp(np.clip(log_factor, -_REACH, _REACH))
    share, ratio = noise / (latent + noise), squares / (latent + noise)
    nu = _TAIL_FREEDOM
    return 0.5 * share * ((nu + 1) * ratio / (nu - 2 + ratio) - 1), 0.5 * share**2 * nu / (nu + 3)


def _telling_columns(Z: Matrix, ratios: Vector) -> Indices:
    """The columns most correlated with the residuals' size."""
    size = np.log(ratios + 0.05)
    varying = np.flatnonzero(np.ptp(Z, axis=0) > 0)
    strength = np.abs((size - size.mean()) @ Z[:, varying]) / Z[:, varying].std(axis=0)
    return np.sort(varying[np.argsort(-strength, kind="stable")[:_MOST_COLUMNS]])


def _knots(values: Vector, count: int) -> Vector:
    knots = np.quantile(values, np.linspace(0.02, 0.98, count))
    knots = knots[np.diff(knots, prepend=-np.inf) > 1e-6 * np.ptp(values)]
    return knots if len(knots) > 1 else np.unique([values.min(), values.max()])


def _ramps(features: tuple[Vector, ...], knots: tuple[Vector, ...]) -> tuple[Matrix, Indices]:
    """A centred ramp from each knot to the next, then a constant; and the curve that owns each."""
    ramps = np.hstack(
        [
            np.clip((values[:, None] - at[:-1]) / np.diff(at), 0, 1)
            for values, at in zip(features, knots, strict=True)
        ]
    )
    owner = np.repeat(np.arange(len(knots) + 1), [*(len(at) - 1 for at in knots), 1])
    return np.column_stack([ramps - ramps.mean(axis=0), np.ones(len(ramps))]), owner
