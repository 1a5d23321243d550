"""Gaussian-process classification behind scikit-learn's interface."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.gaussian_process.kernels import Kernel

from gpstudio.engine.arrays import Array, Gaussian, Matrix, Vector
from gpstudio.errors import GPStudioError
from gpstudio.estimators import settings
from gpstudio.estimators.classification.learning import learn_classification
from gpstudio.estimators.classification.model import Classification
from gpstudio.estimators.classification.targets import read_targets
from gpstudio.estimators.classification.written import WrittenClassification, learn_as_written
from gpstudio.estimators.faces import TableEstimator
from gpstudio.preprocessing import Preprocessing


class GaussianProcessClassifier(ClassifierMixin, TableEstimator):
    """Gaussian-process classification with calibrated probabilities; it replaces scikit-learn's.

    Parameters
    ----------
    kernel
        "auto" (or None) chooses the model. "rbf", "matern", "rq", "dot" or "poly" fits that
        family, with scaling, an amplitude and weak priors. Both take DataFrames with text, dates
        and blanks, and calibrate their probabilities on leave-one-out predictions.
        A kernel object is fitted exactly as written, as scikit-learn would.
    optimizer, n_restarts_optimizer, random_state, ard, nu, method, preprocessing
        As for `GaussianProcessRegressor`.
    inference
        "ep" is expectation propagation with the probit link, and "laplace" is Laplace's method
        with the logistic link. "auto" means "laplace" with a kernel object, and "ep" without.
    priors
        False gives the textbook model of a named family: plain marginal likelihood, separate
        hyperparameters for each class, and no calibration.
    class_weight
        "balanced", or {class: weight}. It multiplies `sample_weight`, so the probabilities then
        refer to the reweighted classes.
    max_iter_predict
        The most Newton steps, or sweeps of expectation propagation, for one posterior.
    multi_class
        "one_vs_rest" or, with a kernel object, "one_vs_one", which gives no probabilities.
    n_jobs
        With a kernel object, 1 fits the classes in turn. Otherwise they share the threads that
        BLAS is allowed.
    warm_start, copy_X_train
        As in scikit-learn. Within one fit each posterior always starts from the one before, and
        nothing is carried between fits, so `warm_start` changes no result.

    Attributes
    ----------
    classes_, n_classes_, kernel_, log_marginal_likelihood_value_
        As in scikit-learn. Without a kernel object, `kernel_` acts on the preprocessed inputs.
    summary_, jitter_, method_, preprocessor_
        As for `GaussianProcessRegressor`.
    """

    _models: Classification | WrittenClassification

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
        method: str = "auto",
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
        self.method = method
        self.preprocessing = preprocessing

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A weight of 2 counts a row twice, and a weight of 0 drops it."""
        self._check_arguments()
        X = self._training_inputs(X)
        targets = read_targets(y, sample_weight, self.class_weight)
        settings.require_same_length(X, targets.codes)
        learn = learn_as_written if isinstance(self.kernel, Kernel) else learn_classification
        self._models = learn(self, X, targets)
        return self

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        model = self._fitted_models
        labels: Array = model.classes.modelled[model.decide(self._new_inputs(X))]
        return labels

    def predict_proba(self, X: Any) -> Matrix:
        """(rows, classes), in the order of `classes_`. Each row sums to 1."""
        latent, model = self._latent(X), self._models
        return model.classes.spread(model.calibration.probabilities(latent))

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[Matrix, Matrix]:
        """Bounds on each class's probability, from the doubt about the latent functions."""
        settings.require_share("level", level)
        latent, model = self._latent(X), self._models
        lower, upper = model.calibration.interval(latent, level)
        return model.classes.spread(lower), model.classes.spread(upper)

    def latent_mean_and_variance(self, X: Any) -> tuple[Vector, Vector]:
        """Of the function that favours the second of two classes, before any calibration."""
        if len(self._fitted_models.classes.modelled) > 2:
            raise GPStudioError("classification.latent-needs-two", count=self.n_classes_)
        latent = self._latent(X)
        return latent.mean[:, 0], latent.variance[:, 0]

    @property
    def classes_(self) -> Array:
        labels: Array = self._fitted_models.classes.labels
        return labels

    @property
    def n_classes_(self) -> int:
        return len(self.classes_)

    def _likelihood_at(self, theta: Vector, slope: bool, keep: bool) -> tuple[float, Vector]:
        assert isinstance(self._models, WrittenClassification)
        names, steps = self._feature_names, self.max_iter_predict
        return self._models.likelihood_at(theta, names, slope, keep, steps)

    def _latent(self, X: Any) -> Gaussian:
        model = self._fitted_models
        if isinstance(model, WrittenClassification) and model.pairwise:
            raise GPStudioError("classification.pairs-give-no-probabilities")
        latent: Gaussian = model.latent(self._new_inputs(X))
        return latent

    def _check_arguments(self) -> None:
        settings.check_shared_arguments(self)
        for name in ("warm_start", "copy_X_train"):
            settings.require_one_of(name, getattr(self, name), (True, False))
        settings.require_one_of("inference", self.inference, ("auto", "ep", "laplace"))
        settings.require_one_of("multi_class", self.multi_class, ("one_vs_rest", "one_vs_one"))
        steps, jobs = self.max_iter_predict, self.n_jobs
        counted = isinstance(steps, Integral) and steps > 0
        settings.require(counted, "max_iter_predict", steps, "1, 2, 3, ...")
        settings.require(isinstance(jobs, Integral | None), "n_jobs", jobs, "None, -1, 1, 2, ...")
        if self.multi_class == "one_vs_one" and not isinstance(self.kernel, Kernel):
            raise GPStudioError("classification.pairs-need-kernel-object")
