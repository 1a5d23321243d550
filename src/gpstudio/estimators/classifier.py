"""Gaussian-process classification behind scikit-learn's interface."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.gaussian_process.kernels import CompoundKernel, Kernel

from gpstudio.engine.arrays import Array, Gaussian, Matrix, Vector
from gpstudio.engine.threads import parallel_map
from gpstudio.errors import GPStudioError
from gpstudio.estimators.base import BaseGaussianProcess
from gpstudio.estimators.description import summarize
from gpstudio.estimators.labels import Classes, Labels, class_notes, read_labels
from gpstudio.gp.checks import require, require_one_of, require_same_length, require_share
from gpstudio.gp.likelihoods.labels import LabelLikelihood, favoured
from gpstudio.gp.model import Model
from gpstudio.gp.predictive import ResidualShape
from gpstudio.gp.probabilities import ClassProbabilities
from gpstudio.gp.summary import ModelSummary
from gpstudio.preprocessing import Preprocessing
from gpstudio.selection.classification import fit_classification
from gpstudio.selection.fixed_kernel import fit_binary
from gpstudio.selection.options import ModelOptions


class GaussianProcessClassifier(ClassifierMixin, BaseGaussianProcess):
    """Gaussian-process classification with calibrated probabilities; it replaces scikit-learn's.

    Parameters
    ----------
    kernel : str, Kernel or None, default="auto"
        "auto" (or None) chooses the model. "rbf", "matern", "rq", "dot" or "poly" fits that
        family, with scaling, an amplitude and weak priors. Both take DataFrames with text, dates
        and blanks, and calibrate their probabilities on leave-one-out predictions.
        A kernel object is fitted exactly as written, as scikit-learn would.
    optimizer, n_restarts_optimizer, random_state, copy_X_train
        As for `GaussianProcessRegressor`.
    ard, nu, average, method, device, preprocessing
        As for `GaussianProcessRegressor`.
    max_iter_predict : int, default=100
        The most Newton steps, or sweeps of expectation propagation, for one posterior.
    warm_start : bool, default=False
        It changes no result. Within one fit each posterior always starts from the one before, and
        nothing is carried between fits.
    multi_class : {"one_vs_rest", "one_vs_one"}
        "one_vs_one" needs a kernel object, and gives no probabilities.
    n_jobs : int, optional
        With a kernel object, 1 fits the classes in turn. Otherwise they share the threads that
        BLAS is allowed.
    priors : bool, default=True
        False gives the textbook model of a named family: plain marginal likelihood, separate
        hyperparameters for each class, and no calibration.
    inference : {"auto", "ep", "laplace"}
        "ep" is expectation propagation with the probit link, and "laplace" is Laplace's method
        with the logistic link. "auto" means "laplace" with a kernel object, and "ep" without.
    class_weight : "balanced" or dict of {class: weight}, optional
        It multiplies `sample_weight`, so the probabilities then refer to the reweighted classes.

    Attributes
    ----------
    classes_, n_classes_, kernel_, log_marginal_likelihood_value_
        As in scikit-learn. Without a kernel object, `kernel_` acts on the preprocessed inputs.
    summary_, jitter_, method_, preprocessor_
        As for `GaussianProcessRegressor`.
    """

    _classes: Classes
    _pairwise: bool  # whether each model is of one pair of classes

    def __init__(
        self,
        kernel: str | Kernel | None = "auto",
        *,
        optimizer: str | Callable[..., Any] | None = "fmin_l_bfgs_b",
        n_restarts_optimizer: int = 0,
        max_iter_predict: int = 100,
        warm_start: bool = False,
        copy_X_train: bool = True,
        random_state: Any = None,
        multi_class: str = "one_vs_rest",
        n_jobs: int | None = None,
        ard: bool | None = None,
        nu: float | None = None,
        priors: bool = True,
        inference: str = "auto",
        class_weight: str | dict[Any, float] | None = None,
        average: bool = True,
        method: str = "auto",
        device: str = "cpu",
        preprocessing: Preprocessing | None = None,
    ) -> None:
        self.kernel = kernel
        self.optimizer = optimizer
        self.n_restarts_optimizer = n_restarts_optimizer
        self.max_iter_predict = max_iter_predict
        self.warm_start = warm_start
        self.copy_X_train = copy_X_train
        self.random_state = random_state
        self.multi_class = multi_class
        self.n_jobs = n_jobs
        self.ard = ard
        self.nu = nu
        self.priors = priors
        self.inference = inference
        self.class_weight = class_weight
        self.average = average
        self.method = method
        self.device = device
        self.preprocessing = preprocessing

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the model.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
        y : array-like of shape (rows,)
            Text, booleans, whole numbers or dates.
        sample_weight : array-like of shape (rows,), optional
            A weight of 2 counts a row twice, and a weight of 0 drops it.

        Returns
        -------
        self
        """
        self._check_arguments()
        (options, X), labels = self._begin_fit(X), read_labels(y, sample_weight, self.class_weight)
        require_same_length(X, labels.codes)
        self._classes = labels.classes
        self._pairwise = self.multi_class == "one_vs_one" and len(labels.classes.modelled) > 2
        if options.has_kernel_object:
            self._models = tuple(self._fit_each_problem(options, X, labels))
            return self
        first, *others = fit_classification(options, X, labels.codes, labels.weights)
        notes = (*class_notes(labels), *first.provenance.notes)
        self._models = (replace(first, provenance=replace(first.provenance, notes=notes)), *others)
        return self

    def predict(self, X: Any) -> Array:
        """Give each row's most probable class.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
        """
        if self._has_kernel_object and len(self._models) == 1:  # no variance is needed
            best = (self._predictors[0].gp.mean(self._new_inputs(X)) > 0).astype(int)
        else:
            score = self._votes if self._pairwise else self._link.log_probabilities
            best = score(self._latent(X)).argmax(axis=1)
        labels: Array = self._classes.modelled[best]
        return labels

    def predict_proba(self, X: Any) -> Matrix:
        """Give each class's probability.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`. Each row sums to 1.
        """
        latent = self._latent_for_probabilities(X)
        return self._classes.spread(self._link.probabilities(latent))

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[Matrix, Matrix]:
        """Bound each class's probability, from the doubt about the latent functions.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
        level : float, default=0.95

        Returns
        -------
        lower, upper : ndarray of shape (rows, classes)
        """
        require_share("level", level)
        latent = self._latent_for_probabilities(X)
        lower, upper = self._link.interval(latent, level)
        return self._classes.spread(lower), self._classes.spread(upper)

    def latent_mean_and_variance(self, X: Any) -> tuple[Vector, Vector]:
        """Give the latent function that favours the second of two classes, before calibration.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)

        Returns
        -------
        mean, variance : ndarray of shape (rows,)
        """
        self._require_fit()
        if len(self._classes.modelled) > 2:
            raise GPStudioError("classification.latent-needs-two", count=self.n_classes_)
        latent = self._latent(X)
        return latent.mean[:, 0], latent.variance[:, 0]

    @property
    def classes_(self) -> Array:
        self._require_fit()
        return self._classes.labels

    @property
    def n_classes_(self) -> int:
        return len(self.classes_)

    @property
    def log_marginal_likelihood_value_(self) -> np.float64:
        return np.float64(np.mean([model.provenance.log_likelihood for model in self._fitted]))

    @cached_property
    def summary_(self) -> ModelSummary:
        if len(self._fitted) == 1:
            return summarize(self._models)
        names = self._classes.modelled
        labels = [" / ".join(str(names[k]) for k in each) for each in self._binary_problems]
        return summarize(self._models, labels)

    def _join_kernels(self, kernels: list[Kernel]) -> Any:
        return kernels[0] if len(kernels) == 1 else CompoundKernel(kernels)

    @property
    def _binary_problems(self) -> list[tuple[int, ...]]:
        """Each one's class, followed by its one rival unless that is all the rest."""
        count = len(self._classes.modelled)
        if self._pairwise:
            return [(second, first) for first, second in combinations(range(count), 2)]
        return [(k,) for k in favoured(count)]

    def _fit_each_problem(self, options: ModelOptions, X: Any, labels: Labels) -> list[Model]:
        def fit(classes: tuple[int, ...]) -> Model:
            taking_part = np.isin(labels.codes, classes) if self._pairwise else True
            y, weights = labels.codes == classes[0], labels.weights * taking_part
            return fit_binary(options, X, self._feature_names, y, weights)

        if self.n_jobs == 1 or callable(self.optimizer):
            return list(map(fit, self._binary_problems))
        return parallel_map(fit, self._binary_problems)

    @property
    def _link(self) -> ClassProbabilities:
        likelihood, calibration = self._models[0].gp.likelihood, self._models[0].calibration
        assert isinstance(likelihood, LabelLikelihood)
        assert not isinstance(calibration, ResidualShape)
        return ClassProbabilities(likelihood, calibration)

    def _latent(self, X: Any) -> Gaussian:
        """As in scikit-learn, a `WhiteKernel` is part of the latent function."""
        X = self._new_inputs(X)
        return Gaussian.side_by_side([model.latent(X) for model in self._predictors])

    def _latent_for_probabilities(self, X: Any) -> Gaussian:
        self._require_fit()
        if self._pairwise:
            raise GPStudioError("classification.pairs-give-no-probabilities")
        return self._latent(X)

    def _votes(self, latent: Gaussian) -> Matrix:
        """Each pair of classes has one vote, and the summed probabilities break ties."""
        votes, support = np.zeros((2, len(latent.mean), len(self._classes.modelled)))
        for k, (first, second) in enumerate(self._binary_problems):
            one = Gaussian(latent.mean[:, [k]], latent.variance[:, [k]])
            won, chance = one.mean[:, 0] > 0, self._link.probabilities(one)[:, 1]
            votes[:, first] += won
            votes[:, second] += ~won
            support[:, first] += chance
            support[:, second] -= chance
        scores: Matrix = votes + support / (3 * (1 + np.abs(support)))
        return scores

    def _check_arguments(self) -> None:
        require_one_of("warm_start", self.warm_start, (True, False))
        require_one_of("multi_class", self.multi_class, ("one_vs_rest", "one_vs_one"))
        require(
            isinstance(self.n_jobs, Integral | None), "n_jobs", self.n_jobs, "None, -1, 1, 2, ..."
        )
        if self.multi_class == "one_vs_one" and not isinstance(self.kernel, Kernel):
            raise GPStudioError("classification.pairs-need-kernel-object")
