"""Borrow from related outputs, where a joint model predicts better than the target's own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gpstudio.engine.arrays import Gaussian, Vector, sample_rows
from gpstudio.engine.groups import leave_groups_out
from gpstudio.engine.threads import one_blas_thread
from gpstudio.gp.inference.choice import choose_inference
from gpstudio.gp.likelihoods.base import Observed
from gpstudio.gp.model import Model
from gpstudio.gp.process import FittedGP
from gpstudio.gp.related import Joint, as_new_samples
from gpstudio.gp.summary import JointSummary, RelatedSummary
from gpstudio.preprocessing.groups import distinct_rows, find_rows
from gpstudio.selection import thresholds
from gpstudio.selection.joint_rows import JointRows, Related, stack, without_slips
from gpstudio.selection.joint_search import learn_joint
from gpstudio.selection.kernels import Priors
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.regression_fit import RegressionFit, RegressionTask
from gpstudio.selection.search import Spec
from gpstudio.selection.shared_moves import with_input_noise


class _GivenRelated(RegressionFit):
    """Judged as if each row's related values were known."""

    @cached_property
    def latent(self) -> Gaussian:
        return self.gp.left_out(self.measurements, whole_rows=False)


def borrowing(options: ModelOptions, X: Any, own: Model, related: Sequence[Related]) -> Model:
    """`own` was fitted to the target alone, on X."""
    related = [without_slips(each) for each in related if len(each.y) and np.ptp(each.y)]
    allowed = options.borrow and options.priors and options.optimizer is not None
    stationary = options.automatic or own.structure.correlation
    if not (related and allowed and stationary and own.likelihood.target.spread):
        return own
    with one_blas_thread():
        rows = stack(options, X, own, related)
        task = _task(options, own, rows)
        try:
            learned = learn_joint(task, rows, own)
        except np.linalg.LinAlgError:
            return own
        return _better_of(own, task, rows, learned)


def _task(options: ModelOptions, own: Model, rows: JointRows) -> RegressionTask:
    target, known = own.likelihood.target, own.structure.noise == "known"
    known_std = own.likelihood.target.unit * np.exp(own.gp.kernel.named["noise"][0] / 2) * known
    dense = choose_inference("exact", thresholds.JOINT_ROWS, 1, device=options.device)
    bounds = target.low, target.high
    return RegressionTask(options, rows.training, dense, rows.data, known_std, bounds)


def _better_of(own: Model, task: RegressionTask, rows: JointRows, learned: RegressionFit) -> Model:
    without = RegressionFit(learned.spec, learned.gp.condition(replace(learned.data, related=None)))
    informative = _information(learned.gp, without.gp) > thresholds.JOINT_EVIDENCE + len(rows.names)
    if informative or len(learned.data) == len(rows.data):
        joint = _on_all_rows(task, rows, learned) if informative else learned
        alone = RegressionFit(_spec_of(own), own.gp, sample=joint.sample, average=own.average)
    else:  # the sample has shown enough
        joint, alone = learned, without
    given = _GivenRelated(joint.spec, joint.gp, sample=joint.sample)
    assert joint.data.related is not None
    paired = find_rows(joint.data.X[joint.data.at, :-1], joint.data.related.X[:, :-1]) >= 0
    enough = paired.sum() >= thresholds.FEWEST_ROWS

    expected = _expected_gain(learned, without) * len(paired)
    used = informative and _outdoes(joint, alone, np.ones_like(paired), expected)
    helps = informative and enough and _outdoes(given, alone, paired, 0.0)
    summary = JointSummary(
        bool(used),
        bool(used or helps),
        _correlations(joint.gp, learned.gp, rows, informative),
        _rmse(alone),
        _rmse(joint),
        _rmse(given, paired) if enough else None,
    )
    model = _model(own, rows, joint, given) if summary.uses_measured else None
    kept = model if model and used else replace(own, companion=model)
    return replace(kept, provenance=replace(kept.provenance, joint=summary))


def _information(gp: FittedGP, without: FittedGP) -> float:
    """How much likelier the related outputs make the target's values."""
    related = gp.data.related
    assert related is not None
    theirs = gp.inference.condition(
        gp.kernel.term, gp.kernel.theta, Observed(related, np.zeros(0)), None
    )
    return gp.log_likelihood - without.log_likelihood - theirs[0].log_likelihood


def _on_all_rows(task: RegressionTask, rows: JointRows, learned: RegressionFit) -> RegressionFit:
    spec, gp, options = learned.spec, learned.gp.with_doubt(), task.options
    # Most hyperparameters are learned from the other outputs, and flatter no row of this one.
    leverage = RegressionFit(spec, gp).leverage
    share = max(float(np.sum(leverage / (1 + leverage))), thresholds.JOINT_OWN_PARAMETERS)
    data = gp.data if len(gp.data) == len(rows.data) else rows.data
    data = with_input_noise(rows.with_related(data, spec.structure.transform), gp)
    size = len(data.X) + len(data.related or ())
    inference = choose_inference(options.method, size, data.X.shape[1], device=options.device)
    sample = None
    if len(data.X) > thresholds.JOINT_JUDGED_ROWS:
        sample = sample_rows(len(data.X), thresholds.JOINT_JUDGED_ROWS)
    if inference.name != "exact" and len(gp.data) < len(data):  # the sample lacked target rows
        sparse = replace(task, inference=inference)
        gp = sparse.fit(spec.on(data), thresholds.CANDIDATE_TOLERANCE).gp.finalized()
    elif inference.name != "exact" or size > len(gp.observed.rows) or data.blanks is not None:
        gp = replace(gp, inference=inference).finalized(data)
    root = gp.theta_root if share > thresholds.DOUBT_SHARE * len(data) else None
    return RegressionFit(spec, replace(gp, fitted_parameters=share, theta_root=root), sample=sample)


def _spec_of(model: Model) -> Spec:
    gp = model.gp
    return Spec(model.structure, gp.data, Priors(), gp.likelihood.noise, gp.kernel.named)


def _outdoes(joint: RegressionFit, alone: RegressionFit, counted: Vector, expected: float) -> bool:
    """By more than chance. On few rows leave-one-out is noisy, so the `expected` gain has a say."""
    gain, doubt = joint.gain(alone, counted)
    return gain + min(expected, thresholds.EVIDENCE_SAY * doubt) > thresholds.JOINT_MARGIN * doubt


def _expected_gain(fit: RegressionFit, without: RegressionFit) -> float:
    """In the log likelihood of a row that is left out, if the joint model is right."""
    return 0.5 * float(np.log(without.left_out.variance / fit.left_out.variance).mean())


def _rmse(fit: RegressionFit, counted: Vector | slice = slice(None)) -> float:
    return float(np.ptp(fit.data.y) * np.sqrt(fit.losses[0, counted].mean()))


def _correlations(
    gp: FittedGP, learned: FittedGP, rows: JointRows, informative: bool
) -> tuple[RelatedSummary, ...]:
    """Of the modelled functions; and of the errors where a whole row is left out of the sample."""
    X, sample, outputs = gp.observed.rows.X, learned.posterior.data, 1 + len(rows.names)
    joint = Joint(gp, rows.outputs("identity"), repeats=False)
    means, doubt = joint.moments(as_new_samples(X[sample_rows(len(X), thresholds.SCAN_ROWS)]))
    # What is unknown of a function counts too, or two nearly flat guesses would seem to agree.
    covariance = np.cov(means.T) + doubt.mean(axis=0) - joint.nugget
    # Where the other outputs tell nothing, their faint functions are measured against their noise.
    variances = np.maximum(covariance.diagonal(), thresholds.LEAST_SIGNAL if informative else 1.0)
    functions = (covariance[0] / np.sqrt(variances[0] * variances)).clip(-1, 1)
    inputs = distinct_rows(sample.X[:, :-1])[1]
    left_out = leave_groups_out(learned.posterior, [inputs])
    z_scores = (sample.y - left_out.mean) / left_out.variance**0.5
    errors = np.full((inputs.max() + 1, outputs), np.nan)
    errors[inputs, sample.X[:, -1].astype(int)] = z_scores
    residuals = pd.DataFrame(errors).corr(min_periods=thresholds.FEWEST_PAIRS)[0]
    return tuple(
        RelatedSummary(name, size, float(r), None if np.isnan(e) else float(e))
        for name, size, r, e in zip(
            rows.names, rows.sizes, functions[1:], residuals[1:], strict=True
        )
    )


def _model(own: Model, rows: JointRows, joint: RegressionFit, given: RegressionFit) -> Model:
    gp, structure, training = joint.gp, joint.structure, rows.training
    provenance = replace(
        own.provenance,
        log_likelihood=gp.log_likelihood + joint.likelihood.log_jacobian(gp.data),
        stretch=joint.stretch(training.inputs),
    )
    return Model(
        gp,
        structure,
        # Beyond the target's own rows, nothing shows how far the other outputs stray from it.
        replace(training.preprocessor, scope=own.preprocessor),
        max(joint.shape, given.shape, key=lambda shape: shape.std),
        own.rows,
        provenance,
        training.draws,
        related=rows.outputs(structure.transform),
    )
