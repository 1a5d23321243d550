"""A fitted model, described in the user's terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpstudio.engine import terms
from gpstudio.engine.transforms import Warped
from gpstudio.gp.average import Member
from gpstudio.gp.formula import formula
from gpstudio.gp.likelihoods.base import RegressionLikelihood
from gpstudio.gp.likelihoods.labels import ClassCodes
from gpstudio.gp.model import Model
from gpstudio.gp.summary import (
    Hyperparameter,
    InferenceName,
    MemberSummary,
    ModelSummary,
    Relevance,
)
from gpstudio.kernels import export
from gpstudio.locales import Message, message
from gpstudio.preprocessing import Preprocessor
from gpstudio.selection.thresholds import ARD_COLUMNS

_IDLE_ROWS = 48
_IDLE_SHARE = 0.25  # of the noise: a column that moves predictions less than this is idle
_VARIANCES = {
    "amplitude": "signal_sd",
    "detail_amplitude": "detail_sd",
    "periodic_amplitude": "periodic_sd",
    "nugget_amplitude": "nugget_sd",
    "additive_amplitude": "additive_sd",
    "trend": "trend_sd",
    "bias": "bias_sd",
    "noise": "noise_sd",
}
# With the covariance between outputs that gives the target's part of each.
_JOINT_VARIANCES = {
    "amplitude": ("shared_sd", "output_loadings"),
    "detail_amplitude": ("detail_sd", "output_loadings"),
    "private_variance": ("private_sd", "private_variance"),
    "nugget_amplitude": ("nugget_sd", "nugget_loadings"),
}
_LENGTH_SCALES = [f"{part}length_scale" for part in ("", "detail_", "additive_", "private_")]


def kernel_object(model: Model) -> Any:
    return model.provenance.kernel_object or export.kernel_object(model.gp.kernel)


def summarize(models: Sequence[Model], labels: Sequence[str | None] = (None,)) -> ModelSummary:
    """Of one model, or of a classifier's several, which `labels` then name."""
    first = models[0]
    gp, provenance, preprocessor = first.gp, first.provenance, first.preprocessor
    regression = isinstance(gp.likelihood, RegressionLikelihood)
    varies = not regression or bool(np.all(first.likelihood.target.spread))
    notes = [*(preprocessor.notes if preprocessor else ()), *provenance.notes]
    notes += [note for model in models[1:] for note in model.provenance.notes if note not in notes]
    sampled = any(note.key == "classification.sampled" for note in notes)
    how = gp.inference.notes(gp.posterior)  # these suppose that it learned from every row
    notes += [note for note in how if not (sampled and note.key == "large.learning")]
    gaussian = regression and not gp.observed.outcomes
    inference: InferenceName = "gaussian" if gaussian else gp.inference.approximation
    if isinstance(gp.likelihood, ClassCodes):
        inference = "label-regression"
        notes.append(message("large.by-error"))
    if regression and varies and preprocessor and (idle := _idle_columns(first, preprocessor)):
        notes.append(message("model.idle-columns", columns=idle))
    summary = ModelSummary(
        first.structure,
        "; ".join(str(kernel_object(model)) for model in models),
        *formula(gp.kernel),
        gp.likelihood.equations,
        inference,
        gp.inference.name,
        gp.posterior.form,
        provenance.priors,
        calibrated=provenance.priors and varies,
        rows=int(np.any([model.rows >= 0 for model in models], axis=0).sum()),
        log_marginal_likelihood=float(np.mean([m.provenance.log_likelihood for m in models])),
        jitter=max(model.gp.jitter for model in models),
        hyperparameters=tuple(
            replace(value, label=label)
            for model, label in zip(models, labels, strict=True)
            for value in _hyperparameters(model)
        ),
        relevance=_relevance(models),
        candidates=provenance.candidates,
        notes=tuple(notes),
        members=tuple(_members(first)),
        blanks_unknown=first.blank_draws > 0,
        hyperparameter_doubt=gp.theta_root is not None,
        joint=provenance.joint,
    )
    if not regression:
        return summary
    target, sides = first.likelihood.target, np.full(len(gp.data), gp.data.censored)
    low, high = (end if np.isfinite(end) else None for end in (target.low, target.high))
    return replace(
        summary,
        outliers=tuple(first.outliers.tolist()),
        target_range=(low, high) if target.bounded else None,
        censored=(int(np.sum(sides < 0)), int(np.sum(sides > 0))),
    )


def _members(model: Model) -> Iterator[MemberSummary]:
    if average := model.average:
        for each in (Member(model.gp, model.structure, average.leading_weight), *average.others):
            text = str(export.kernel_object(each.gp.kernel))
            yield MemberSummary(each.weight, each.structure, text, *formula(each.gp.kernel))


def _hyperparameters(model: Model) -> Iterator[Hyperparameter]:
    if model.preprocessor is not None:
        yield from _in_user_units(model, model.preprocessor)
        return
    kernel = model.provenance.kernel_object
    for described in kernel.hyperparameters:
        for value in np.ravel(kernel.get_params()[described.name]):
            yield Hyperparameter("kernel_parameter", float(value), column=described.name)


def _in_user_units(model: Model, preprocessor: Preprocessor) -> Iterator[Hyperparameter]:
    kernel, likelihood, structure = model.gp.kernel, model.gp.likelihood, model.structure
    units = dict(zip(preprocessor.group_names, preprocessor.units, strict=True))
    target_unit, noise_scale = np.nan, 1.0
    if isinstance(likelihood, RegressionLikelihood):
        target, noise_scale = likelihood.target, likelihood.noise.typical_scale
        target_unit = target.spread if target.function == "identity" else np.nan

    stationary = [t for t in terms.leaves(kernel.term) if isinstance(t, terms.Stationary)]
    transforms: list[Any] = [each.transform for each in stationary]

    def entry(name: str, value: float, unit: float, column: str | None = None) -> Hyperparameter:
        converted = float(value * unit) if np.isfinite(unit) else None
        return Hyperparameter(name, float(value), converted, column)

    for name, parameter in kernel.parameters.items():
        values = parameter.values(kernel.theta)
        if name == "noise":
            yield entry("noise_sd", (values[0] * noise_scale) ** 0.5, target_unit)
        elif structure.related and name in _JOINT_VARIANCES:
            weights = kernel.parameters[_JOINT_VARIANCES[name][1]]
            share = terms.Coregion(0, 1 + structure.related, weights).matrix(kernel.theta)[0, 0]
            variance = share * (1 if weights is parameter else values[0])
            yield entry(_JOINT_VARIANCES[name][0], variance**0.5, target_unit)
        elif name in _VARIANCES:
            in_target_units = name != "trend" and structure.correlation
            yield entry(
                _VARIANCES[name], values[0] ** 0.5, target_unit if in_target_units else np.nan
            )
        elif name == "power":
            warp = next(each.warp for each in transforms if isinstance(each, Warped))
            for group, value in zip(preprocessor.groups[warp.columns], values, strict=True):
                yield entry(name, value, np.nan, preprocessor.group_names[group])
        elif name == "period":
            yield entry(name, values[0], units[structure.periodic or ""], structure.periodic)
        elif name in _LENGTH_SCALES:
            # A shared length scale is a different length in each column's own units.
            by_rank = name.startswith("additive") or structure.view in ("ranks", "steps")
            own = dict(zip(structure.screened or units, values, strict=False))
            for column, unit in units.items():
                yield entry(name, own.get(column, values[-1]), np.nan if by_rank else unit, column)
        elif name not in ("nugget_length_scale", "noise_ratio") and not parameter.signed:
            yield entry(name, values[0], np.nan)


def _relevance(models: Sequence[Model]) -> Relevance | Message:
    """Where classes have their own length scales, each class has an equal say."""
    preprocessor, structure = models[0].preprocessor, models[0].structure
    if preprocessor is None:
        return message("model.no-relevance-as-written")
    stretches = [model.provenance.stretch for model in models]
    each = [one / one.sum() for one in stretches if one is not None and one.sum() > 0]
    if not each or not (names := preprocessor.group_names):
        return message("model.no-relevance")
    shares = np.mean(each, axis=0)
    order = np.argsort(-shares, kind="stable")
    borrowed = not structure.plain_ard and len(names) > 1
    ranked = tuple(names[j] for j in order), tuple(shares[order].tolist())
    return Relevance(*ranked, preprocessor.by_component, borrowed)


def _idle_columns(model: Model, preprocessor: Preprocessor) -> list[str]:
    """Those that hardly move the predictions when shuffled."""
    if len(preprocessor.group_names) > ARD_COLUMNS:  # a list of thousands would tell nothing
        return []
    gp, rng = model.gp, np.random.default_rng(0)
    Z, donors = gp.data.X[rng.integers(len(gp.data.X), size=(2, _IDLE_ROWS))]
    mean = gp.mean(Z)
    error = max(float(np.median(gp.noise(Z, mean))) ** 0.5, 0.004)
    idle = []
    for group, name in enumerate(preprocessor.group_names):
        own = np.isin(np.arange(Z.shape[1]), np.flatnonzero(preprocessor.groups == group))
        moved = gp.mean(np.where(own, donors, Z)) - mean
        shuffled = (donors != Z)[:, own].any(axis=1)
        if shuffled.sum() > 4 and np.mean(moved[shuffled] ** 2) < 2 * (_IDLE_SHARE * error) ** 2:
            idle.append(name)
    return idle
