"""Borrow from related outputs, where a joint model predicts better than the target's own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Gaussian, Matrix, Vector, sample_rows
from gpstudio.engine.threads import one_blas_thread
from gpstudio.gp.data import Data
from gpstudio.gp.inference.choice import choose_inference
from gpstudio.gp.likelihoods.base import Observed
from gpstudio.gp.model import Model
from gpstudio.gp.process import FittedGP
from gpstudio.gp.related import of_output
from gpstudio.gp.summary import JointSummary, RelatedSummary, Structure
from gpstudio.gp.target import UNBOUNDED, TransformName
from gpstudio.preprocessing.groups import find_rows
from gpstudio.selection import thresholds
from gpstudio.selection.joint_rows import JointRows, Related, stack, thinned
from gpstudio.selection.kernels import Priors, first_loadings
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.outliers import discount_outliers, discounting_helps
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
    related = [each for each in related if np.ptp(each.y)]
    learned = options.priors and options.optimizer is not None and own.likelihood.target.spread
    if not (related and learned and (options.automatic or own.structure.correlation)):
        return own
    with one_blas_thread():
        rows = stack(options, X, own, related)
        task = _task(options, own, rows)
        try:
            learned_fit = _search(task, rows, own)
        except np.linalg.LinAlgError:
            return own
        return _better_of(own, task, rows, learned_fit)


def _task(options: ModelOptions, own: Model, rows: JointRows) -> RegressionTask:
    target, known = own.likelihood.target, own.structure.noise == "known"
    known_std = own.likelihood.target.unit * np.exp(own.gp.kernel.named["noise"][0] / 2) * known
    dense = choose_inference("exact", thresholds.JOINT_ROWS, 1, device=options.device)
    bounds = target.low, target.high
    return RegressionTask(options, rows.training, dense, rows.data, known_std, bounds)


def _search(task: RegressionTask, rows: JointRows, own: Model) -> RegressionFit:
    """On a sample. What few rows of the target chose is chosen again, by the evidence of all."""
    found, options = own.structure, task.options
    few = options.automatic and len(own.gp.data) < thresholds.ROWS_TO_TRUST_OWN
    first = options.first_structure if few or not found.correlation else found
    transform, *others = rows.transforms(found) if few else [found.transform]
    structure = Structure(
        first.family,
        first.nu,
        options.ard is not False and 1 < len(task.inputs.names) <= thresholds.ARD_COLUMNS,
        trend=few or found.carries_on,
        transform=transform,
        noise="constant" if found.noise == "varying" else found.noise,
        robust=bool(rows.data.outliers.any()),
        likelihood=found.likelihood,
        related=len(rows.names),
    )

    def fit(spec: Spec) -> RegressionFit:
        size = len(spec.data.X) + len(spec.data.related or ())
        return task.fit(
            spec, thresholds.JOINT_TOLERANCE_PER_ROW * size, steps=thresholds.JOINT_STEPS
        )

    def sample(transform: TransformName) -> Data:
        return thinned(rows.with_related(rows.data, transform), thresholds.JOINT_ROWS)

    def evidence(each: RegressionFit) -> float:
        return each.evidence + rows.log_jacobian(each.gp.data, each.structure.transform)

    def better(best: RegressionFit, **change: Any) -> RegressionFit:
        spec = best.spec.changed(**change)
        if "transform" in change:
            spec = spec.on(sample(change["transform"]))
        if "family" in change:  # a smoother kernel needs shorter scales for the same function
            lengths = {
                k: v - thresholds.SMOOTHER_SHRINK
                for k, v in spec.start.items()
                if k == "length_scale"
            }
            spec = replace(spec, start={**spec.start, **lengths})
        return max(best, fit(spec), key=evidence)

    noise = replace(own.likelihood.noise, curve=None)
    spec = Spec(structure, sample(transform), Priors(), noise)
    best = max((fit(each) for each in _starts(task, spec, rows.correlations)), key=evidence)
    for transform in others:
        best = better(best, transform=transform)
    if few and options.nu is None:
        middle, best = best, better(best, family="rbf", nu=None)
        best = better(best, nu=1.5) if best is middle else best
    if few:
        best = better(best, trend=False)
    if options.automatic and len(best.data) == len(rows.data):
        robust = discount_outliers(best, fit)
        added = (robust.data.outliers & ~best.data.outliers).any()
        best = robust if not added or discounting_helps(robust, best) else best
    return best


def _starts(task: RegressionTask, spec: Spec, correlations: Sequence[float]) -> Iterator[Spec]:
    """From a fit of the commonest output, lest a private part take the shared function's place."""
    gp = task.gp(spec)
    rows, outputs = gp.observe(spec.data).rows, 1 + len(correlations)
    numbers = rows.X[:, -1].astype(int)
    counts = np.bincount(numbers)
    counts[0] *= spec.structure.likelihood != "count"  # counts have no latent values yet
    most = rows.subset(np.flatnonzero(numbers == counts.argmax()))
    plain = Structure(spec.structure.family, spec.structure.nu, spec.structure.ard)
    pilot = replace(task, known_std=0.0, bounds=UNBOUNDED).fit(
        Spec(
            plain,
            Data.of_rows(most.X[:, :-1], most.y, 1 / np.full(len(most), most.noise_scale)),
            Priors(),
        ),
        thresholds.CANDIDATE_TOLERANCE,
    )
    pull = np.append(1.0, correlations)
    if counts[0] and counts.argmax():
        with np.errstate(all="ignore"):
            foreseen = np.corrcoef(pilot.gp.mean(rows.X[numbers == 0, :-1]), rows.y[numbers == 0])
        pull[counts.argmax()] = np.nan_to_num(foreseen[0, 1])
    pull = np.copysign(np.abs(pull).clip(0.6, 0.97), pull)
    noise, sample = pilot.spec.start["noise"], thinned(spec.data, thresholds.SCAN_ROWS)
    for sign in (1, -1) if len(spec.data) < thresholds.ROWS_TO_TRUST_SIGNS else (1,):
        signed = pull * np.where(np.arange(outputs), 1, sign)
        start = {
            **pilot.spec.start,
            **first_loadings(np.outer(signed, signed) + np.diag(1 - pull**2)),
        }
        # What looks like noise may be shared between the outputs, or be each one's own.
        splits = [(noise - 3, noise), (noise, noise - 3), (noise - 3, np.maximum(noise, -3))]
        starts = [{**start, "nugget_amplitude": shared, "noise": own} for shared, own in splits]
        best = gp.best_start(sample, [gp.kernel.starting_from(each).theta for each in starts])
        yield replace(spec, start=best.kernel.named)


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
        _correlations(joint.gp, rows),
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
    if inference.name != "exact":
        gp = (
            replace(task, inference=inference).fit(spec.on(data), thresholds.CANDIDATE_TOLERANCE).gp
        )
        gp = gp.finalized()
    elif size > len(gp.observed.rows) or data.blanks is not None:
        gp = gp.finalized(data)
    root = gp.theta_root if share > thresholds.DOUBT_SHARE * len(data) else None
    return RegressionFit(spec, replace(gp, fitted_parameters=share, theta_root=root), sample=sample)


def _spec_of(model: Model) -> Spec:
    gp = model.gp
    return Spec(model.structure, gp.data, Priors(), gp.likelihood.noise, gp.kernel.named)


def _outdoes(joint: RegressionFit, alone: RegressionFit, counted: Vector, expected: float) -> bool:
    """By more than chance. On few rows leave-one-out is noisy, so the `expected` gain has a say."""
    gain, doubt = joint.gain(alone, counted)
    return gain + min(expected, thresholds.EVIDENCE_SAY * doubt) > doubt


def _expected_gain(fit: RegressionFit, without: RegressionFit) -> float:
    """In the log likelihood of a row that is left out, if the joint model is right."""
    return 0.5 * float(np.log(without.left_out.variance / fit.left_out.variance).mean())


def _rmse(fit: RegressionFit, counted: Vector | slice = slice(None)) -> float:
    return float(np.ptp(fit.data.y) * np.sqrt(fit.losses[0, counted].mean()))


def _correlations(gp: FittedGP, rows: JointRows) -> tuple[RelatedSummary, ...]:
    kernel, X = gp.kernel, gp.observed.rows.X
    Z, outputs = X[sample_rows(len(X), thresholds.SCAN_ROWS), :-1], range(1 + len(rows.names))
    means = np.array([gp.mean(of_output(Z, t)) for t in outputs])
    shared = kernel.parameters["nugget_loadings"].values(kernel.theta).reshape(len(outputs), -1)
    noise = kernel.white_variance(np.vstack([of_output(Z[:1], t) for t in outputs]))
    unexplained = np.exp(kernel.named["nugget_amplitude"]) * shared @ shared.T + np.diag(noise)

    def with_the_target(covariance: Matrix) -> list[float]:
        variances = covariance.diagonal() + 1e-300
        return list(map(float, (covariance[0] / np.sqrt(variances[0] * variances))[1:].clip(-1, 1)))

    each = rows.names, rows.sizes, with_the_target(np.cov(means)), with_the_target(unexplained)
    return tuple(RelatedSummary(*values) for values in zip(*each, strict=True))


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
        training.preprocessor,
        max(joint.shape, given.shape, key=lambda shape: shape.std),
        own.rows,
        provenance,
        training.draws,
        related=rows.outputs(structure.transform),
    )
