"""A fitted classifier with a kernel object: exactly the model written, as in scikit-learn."""

import warnings
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import CompoundKernel, Kernel

from gpstudio.engine.arrays import Gaussian, Indices, Matrix, Vector
from gpstudio.engine.posterior import Posterior, noise_variance
from gpstudio.engine.sites import Labels, Latent
from gpstudio.engine.threads import parallel_map
from gpstudio.errors import GPStudioError
from gpstudio.estimators.classification.calibration import Calibration, side_by_side
from gpstudio.estimators.classification.methods import (
    ExactLatents,
    InferenceName,
    choose_latent_method,
    link_of,
)
from gpstudio.estimators.classification.model import formula
from gpstudio.estimators.classification.targets import Classes, Targets
from gpstudio.estimators.kernel_objects import (
    fitted_kernel,
    kernel_parameters,
    likelihood_at,
    optimize_kernel,
    warn_of_jitter,
)
from gpstudio.estimators.methods import MethodName, method_named
from gpstudio.estimators.optimizer import Climb
from gpstudio.estimators.summary import Hyperparameter, ModelSummary, Structure
from gpstudio.kernels.translation import translate
from gpstudio.locales import message

Contest = tuple[int, int | None]  # a class, and its one rival or None for all the rest


@dataclass(frozen=True)
class LabelledRows:
    """The training rows of positive weight."""

    X: Any
    codes: Indices
    weights: Vector

    def of(self, contest: Contest) -> tuple[Any, Labels]:
        X, codes, weights = self.X, self.codes, self.weights
        if contest[1] is not None:
            kept = (codes == contest[0]) | (codes == contest[1])
            X, codes, weights = X[kept], codes[kept], weights[kept]
        return X, Labels(np.arange(len(X)), np.where(codes == contest[0], 1.0, -1.0), weights)


@dataclass(frozen=True)
class WrittenClassification:
    classes: Classes
    training: LabelledRows
    contests: tuple[Contest, ...]
    kernels: tuple[Kernel, ...]  # one per contest
    posteriors: tuple[Posterior, ...]
    inference: InferenceName
    method: MethodName
    log_likelihood: float  # the mean over the contests

    @property
    def pairwise(self) -> bool:
        return self.contests[0][1] is not None

    @property
    def calibration(self) -> Calibration:
        return Calibration(link_of(self.inference))

    def latent(self, X: Any) -> Gaussian:
        """As in scikit-learn, a `WhiteKernel` is part of the latent function."""
        parts = []
        for posterior in self.posteriors:
            smooth, white = posterior.latent(X), noise_variance(posterior.term, posterior.theta, X)
            parts.append(Gaussian(smooth.mean, smooth.variance + white))
        return side_by_side(parts)

    def decide(self, X: Any) -> Indices:
        if len(self.posteriors) == 1:
            return (self.posteriors[0].mean(X) > 0).astype(int)
        if self.pairwise:
            scores = self._votes(self.latent(X))
        else:
            scores = self.calibration.log_probabilities(self.latent(X))
        best: Indices = scores.argmax(axis=1)
        return best

    def _votes(self, latent: Gaussian) -> Matrix:
        """Each pair of classes has one vote, and the summed probabilities break ties."""
        votes, support = np.zeros((2, len(latent.mean), len(self.classes.modelled)))
        for k, (first, second) in enumerate(self.contests):
            one = Gaussian(latent.mean[:, [k]], latent.variance[:, [k]])
            won, chance = one.mean[:, 0] > 0, self.calibration.probabilities(one)[:, 1]
            votes[:, first] += won
            votes[:, second] += ~won
            support[:, first] += chance
            support[:, second] -= chance
        scores: Matrix = votes + support / (3 * (1 + np.abs(support)))
        return scores

    def likelihood_at(
        self, theta: Vector, names: Sequence[str] | None, slope: bool, keep: bool, max_steps: int
    ) -> tuple[float, Vector]:
        """The mean over the contests. theta is one kernel's for them all, or each one's in turn."""
        count, size = len(self.kernels), self.kernels[0].n_dims
        if len(theta) not in (sizes := sorted({size, count * size})):
            raise GPStudioError("model.wrong-theta", given=len(theta), sizes=sizes)
        method = ExactLatents(self.inference, max_steps)

        def one(contest: Contest, kernel: Kernel, own: Vector) -> tuple[float, Vector]:
            X, labels = self.training.of(contest)
            model = translate(kernel, X, names)
            if keep:
                kernel.theta = own
            evidence = method.evidence(model.term, X, [labels])
            return likelihood_at(model, own, lambda _: evidence, slope)

        each = map(one, self.contests, self.kernels, np.resize(theta, (count, size)))
        values, gradients = zip(*each, strict=True)
        gradient = np.sum(gradients, axis=0) if len(theta) == size else np.concatenate(gradients)
        return float(np.mean(values)), gradient / count

    @property
    def jitter(self) -> float:
        return max(posterior.jitter for posterior in self.posteriors)

    @property
    def kernel(self) -> Kernel:
        return self.kernels[0] if len(self.kernels) == 1 else CompoundKernel(list(self.kernels))

    def summary(self) -> ModelSummary:
        return ModelSummary(
            Structure("custom", noise="none"),
            formula(self.kernel),
            self.inference,
            self.method,
            priors=False,
            calibrated=False,
            rows=len(self.training.codes),
            log_marginal_likelihood=self.log_likelihood,
            jitter=self.jitter,
            hyperparameters=tuple(self._hyperparameters()),
            relevance=message("model.no-relevance-as-written"),
            notes=method_named(self.method).notes(self.posteriors[0]),
        )

    def _hyperparameters(self) -> Iterator[Hyperparameter]:
        names = self.classes.modelled
        for contest, kernel in zip(self.contests, self.kernels, strict=True):
            label = " / ".join(str(names[k]) for k in contest if k is not None)
            for value in kernel_parameters(kernel):
                yield value if len(self.kernels) == 1 else replace(value, label=label)


def learn_as_written(estimator: Any, X: Any, targets: Targets) -> WrittenClassification:
    used, count = targets.weights > 0, len(targets.classes.modelled)
    training = LabelledRows(
        X if used.all() else X[used], targets.codes[used], targets.weights[used]
    )
    model = translate(estimator.kernel, training.X, getattr(estimator, "feature_names_in_", None))
    method = choose_latent_method(estimator, training.X, count, as_written=True, term=model.term)

    def learn(contest: Contest) -> tuple[Vector, Latent]:
        X, labels = training.of(contest)
        if estimator.optimizer is None or not len(model.free):
            return model.theta, method.condition(model.term, model.theta, X, [labels])[0]
        best = optimize_kernel(
            estimator,
            model,
            X,
            # Every contest draws the same restarts, whichever thread it runs on.
            deepcopy(estimator.random_state),
            lambda start, climb: method.learn(model.term, X, [labels], start, _patient(climb)),
        )
        theta, sites = best.theta, [best.trial.latents()[0].sites]
        del best  # and with it an n×n matrix
        return theta, method.condition(model.term, theta, X, [labels], sites)[0]

    contests = _contests(count, estimator.multi_class)
    serial = estimator.n_jobs == 1 or callable(estimator.optimizer)
    fits = list(map(learn, contests)) if serial else parallel_map(learn, contests)
    optimized, latents = estimator.optimizer is not None, [latent for _, latent in fits]
    warn_of_jitter(max(latent.posterior.jitter for latent in latents))
    if not all(latent.converged for latent in latents):
        warnings.warn(str(message("classification.unsettled")), ConvergenceWarning, stacklevel=3)
    return WrittenClassification(
        targets.classes,
        training,
        contests,
        tuple(fitted_kernel(estimator.kernel, model, theta, X, optimized) for theta, _ in fits),
        tuple(latent.posterior for latent in latents),
        method.inference,
        method.name,
        float(np.mean([latent.log_likelihood for latent in latents])),
    )


def _patient(climb: Climb) -> Climb:
    """Without priors, labels leave long ridges that rise by very little at each step."""
    return replace(climb, tolerance=max(0.01 * climb.tolerance, 1e-8))


def _contests(classes: int, multi_class: str) -> tuple[Contest, ...]:
    if classes == 2:
        return ((1, None),)
    if multi_class == "one_vs_rest":
        return tuple((k, None) for k in range(classes))
    return tuple((second, first) for first, second in combinations(range(classes), 2))
