"""Fit a kernel object: exactly the model written, as in scikit-learn."""

import warnings
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from gpstudio import registry
from gpstudio.engine import terms
from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.engine.transforms import Scaled
from gpstudio.errors import GPStudioError
from gpstudio.gp.checks import per_row, require_same_length
from gpstudio.gp.data import Data
from gpstudio.gp.inference.choice import choose_inference
from gpstudio.gp.kernel import Kernel
from gpstudio.gp.likelihoods.base import RegressionLikelihood
from gpstudio.gp.likelihoods.censored import Censored
from gpstudio.gp.likelihoods.gaussian import GaussianLikelihood
from gpstudio.gp.model import Model, Provenance, row_map
from gpstudio.gp.noise import NoiseModel
from gpstudio.gp.process import GP, FittedGP
from gpstudio.gp.summary import Structure
from gpstudio.gp.target import UNBOUNDED, TargetTransform
from gpstudio.kernels.translation import translate
from gpstudio.locales import message
from gpstudio.selection.classification import label_model
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.regression import Target
from gpstudio.selection.target_checks import check_target, read_range

Names = Sequence[str] | None

_CHEAP_ROWS = 150  # up to here a step costs so little that the optimum is found to many digits
_SECOND_START_ROWS = 500
_REPLACEABLE = 10.0  # the variance inflation at which other columns can stand in for one
_DEMOTION = 2.5  # in log length scale


def fit_regression(
    options: ModelOptions, X: Any, names: Names, target: Target, alpha: Any
) -> Model:
    """The target's y may have several columns, which then share the kernel."""
    data = _rows(X, target, alpha)
    tree, free = translate(options.kernel, data.X, names)
    size = len(data), _width(X)
    inference = choose_inference(options.method, *size, tree.term, device=options.device)
    gp = GP(tree, _likelihood(options, data), inference)
    return _model(options, _learn(options, gp, data).finalized(), free, target.weights)


def fit_binary(options: ModelOptions, X: Any, names: Names, y: Vector, weights: Vector) -> Model:
    """`y` says which rows are of the second class."""
    used = weights > 0
    data = Data.of_rows(X if used.all() else X[used], y[used].astype(int), weights[used])
    tree, free = translate(options.kernel, data.X, names)
    gp = GP(tree, *label_model(options, len(data), _width(X), 2, tree.term))
    if options.optimizer is None or not len(free):
        fitted = gp.condition(data)
    else:  # every class draws the same restarts, whichever thread it runs on
        own = replace(options, random_state=deepcopy(options.random_state))
        fitted = _learn(own, gp, data, patient=True).finalized()
    if not fitted.latents[0].converged:
        _warn("classification.unsettled", ConvergenceWarning)
    return _model(options, fitted, free, weights)


def with_more_rows(options: ModelOptions, model: Model, X: Any, target: Target) -> Model:
    """Unless they bring their own, new rows get the median noise."""
    gp, old, weights = model.gp, model.gp.data, target.weights
    noise_std = np.median(old.noise_std) if target.noise_std is None else target.noise_std
    y = target.y.reshape(-1, *old.y.shape[1:])
    new = _rows(X, replace(target, y=y, noise_std=np.full(len(y), noise_std)), np.median(old.alpha))
    parts = [
        (d.X, d.alpha, d.y, d.weight, d.noise_std, np.full(len(d), d.censored)) for d in (old, new)
    ]
    X, alpha, *joined = map(np.concatenate, zip(*parts, strict=True))
    data = _rows(X, Target(*joined), alpha)
    fitted = GP(gp.kernel, _likelihood(options, data), gp.inference).condition(data)
    _warn_of_jitter(fitted)
    return replace(
        model,
        gp=fitted,
        rows=np.append(model.rows, row_map(weights > 0, len(old) + new.at)),
        provenance=replace(model.provenance, log_likelihood=fitted.log_likelihood),
    )


def _width(X: Any) -> int:
    return int(X.shape[1]) if X.ndim == 2 else 0


def _rows(X: Any, target: Target, alpha: Any) -> Data:
    require_same_length(X, target.y)
    data = replace(
        Data.of_rows(X, target.y, target.weights),
        censored=target.censored,
        alpha=per_row("alpha", alpha, len(X)),
        noise_std=np.zeros(len(X)) if target.noise_std is None else target.noise_std,
    )
    return data.subset(np.flatnonzero(target.weights))


def _likelihood(options: ModelOptions, data: Data) -> RegressionLikelihood:
    """Here "auto" means Gaussian and unbounded."""
    plain, bounds = (
        _gaussian(data, options.normalize_y),
        read_range(options.target_range) or UNBOUNDED,
    )
    gaussian = options.likelihood in ("auto", "gaussian")
    if gaussian and bounds == UNBOUNDED and not np.any(data.censored):
        return plain
    if data.y.ndim > 1:
        raise GPStudioError("model.one-target-only")
    check_target(data.y, options.likelihood, options.target_range, data.censored)
    if gaussian:
        return Censored(plain.noise, target=replace(plain.target, low=bounds[0], high=bounds[1]))
    other: RegressionLikelihood = registry.lookup(options.likelihood).of(
        data, "log", plain.noise, bounds
    )
    as_written = TargetTransform("log", low=bounds[0], high=bounds[1])
    return other if options.normalize_y else replace(other, target=as_written)


def _gaussian(data: Data, normalize: bool) -> GaussianLikelihood:
    y = data.y
    centre, spread = np.zeros(y.shape[1:]), np.ones(y.shape[1:])
    if normalize:
        centre, width = np.average(y, axis=0, weights=data.weight), np.ptp(y, axis=0)
        shares = (y - centre) / (width + (width == 0))  # their squares cannot overflow
        spread = width * np.sqrt(np.average(shares**2, axis=0, weights=data.weight)) + (width == 0)
    noise = NoiseModel(1.0 if (data.weight == 1).all() else float(np.median(1 / data.weight)))
    return GaussianLikelihood(noise, target=TargetTransform("identity", centre[()], spread[()]))


def _learn(options: ModelOptions, gp: GP, data: Data, patient: bool = False) -> FittedGP:
    """Without priors, labels leave long ridges that rise by very little at each step."""

    def tolerance(usual: float) -> float:
        return max(0.01 * usual, 1e-8) if patient else usual

    close = tolerance(1e-10 if len(data) <= _CHEAP_ROWS else 3e-3)
    best = gp.fit(data, options.optimizer_with(close, restarts=True))
    if isinstance(options.optimizer, str) and len(data) <= _SECOND_START_ROWS:
        for start in _without_stand_ins(best.kernel, data.X):
            rough = gp.starting_at(start).fit(data, options.optimizer_with(tolerance(0.1)))
            if rough.log_likelihood > best.log_likelihood - 0.5:
                rival = rough.fit(data, options.optimizer_with(close))
                best = max(best, rival, key=lambda each: each.log_likelihood)
    if not best.converged:
        _warn("model.not-converged", ConvergenceWarning)
    return best


def _model(options: ModelOptions, gp: FittedGP, free: Indices, weights: Vector) -> Model:
    """It warns of a bound that held the fit back, but not of a harmless one."""
    _warn_of_jitter(gp)
    kernel = clone(options.kernel)
    if options.optimizer is not None and len(free):
        kernel.theta = gp.kernel.theta[free]
        if held := _held_back(kernel, gp.kernel, free, gp.data.X):
            _warn("model.at-bound", ConvergenceWarning, names=held)
    structure = Structure("custom", noise="none")
    if isinstance(gp.likelihood, RegressionLikelihood):
        structure = Structure("custom", likelihood=registry.name_of(gp.likelihood))
    provenance = Provenance(False, gp.log_likelihood, kernel_object=kernel)
    return Model(gp, structure, None, None, row_map(weights > 0, gp.data.at), provenance)


def _length_scales(tree: Kernel) -> list[Scaled]:
    transforms = (getattr(leaf, "transform", None) for leaf in terms.leaves(tree.term))
    return [each for each in transforms if isinstance(each, Scaled)]


def _without_stand_ins(tree: Kernel, X: Matrix) -> Iterator[Vector]:
    """Where columns can stand in for each other, the likelihood has a peak for each choice.

    So start once more with the leading such column set aside and the idle ones revived.
    """
    for scaled in _length_scales(tree):
        if scaled.scales[0] == scaled.scales[-1]:  # one length scale for all the columns
            continue
        columns = X[:, scaled.columns]
        spread = columns.std(axis=0)
        if len(X) <= 2 * len(spread) or not spread.all():
            continue
        # The pseudo-inverse passes over exact copies, such as one-hot pairs, which do no harm.
        inverse = np.linalg.pinv(np.corrcoef(columns.T), rtol=1e-10, hermitian=True)
        replaceable = np.flatnonzero(inverse.diagonal() > _REPLACEABLE)
        if len(replaceable):
            lengths = tree.theta[scaled.scales] - np.log(spread)
            lengths = np.minimum(lengths, lengths.min() + _DEMOTION)
            lengths[replaceable[lengths[replaceable].argmin()]] += _DEMOTION
            start = tree.theta.copy()
            start[scaled.scales] = lengths + np.log(spread)
            yield np.clip(start, *tree.bounds.T)


def _held_back(kernel: Any, tree: Kernel, free: Indices, X: Matrix) -> list[str]:
    """A length scale beyond its column's range means an idle column, and a small variance an
    unneeded term."""
    at_lower, at_upper = np.abs(tree.theta[free] - tree.bounds[free].T) < 1e-6
    if not (at_lower.any() or at_upper.any()):
        return []
    short = np.zeros(len(tree.theta), dtype=bool)
    for scaled in _length_scales(tree):
        within = np.exp(tree.theta[scaled.scales]) < np.ptp(X[:, scaled.columns], axis=0)
        short[scaled.scales[within]] = True
    names = [
        h.name + (f"[{k}]" if h.n_elements > 1 else "")
        for h in kernel.hyperparameters
        if not h.fixed
        for k in range(h.n_elements)
    ]
    is_length = np.array(["length_scale" in name or name.endswith("alpha") for name in names])
    held = np.where(is_length, at_lower | (at_upper & short[free]), at_upper)
    return [names[k] for k in np.flatnonzero(held)]


def _warn_of_jitter(gp: FittedGP) -> None:
    if gp.jitter:
        _warn("model.jitter", RuntimeWarning, jitter=gp.jitter)


def _warn(key: str, category: type[Warning], **values: object) -> None:
    warnings.warn(str(message(key, **values)), category, stacklevel=5)
