"""Gaussian-process regression behind scikit-learn's interface."""

from collections.abc import Callable
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, Self

from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import check_random_state

from gpstudio.engine import linalg
from gpstudio.engine.arrays import Array, Vector
from gpstudio.engine.posterior import DensePosterior
from gpstudio.errors import GPStudioError
from gpstudio.estimators import settings
from gpstudio.estimators.faces import TableEstimator, one_or_list
from gpstudio.estimators.regression.predictive import Predictive
from gpstudio.estimators.regression.separate import (
    DEFAULT_ALPHA,
    SeparateRegressions,
    learn_separately,
)
from gpstudio.estimators.regression.targets import read_targets, require_count, stacked
from gpstudio.estimators.regression.written import (
    TrainingSet,
    WrittenPrior,
    WrittenRegression,
    learn_as_written,
)
from gpstudio.preprocessing import Preprocessing


class GaussianProcessRegressor(MultiOutputMixin, RegressorMixin, TableEstimator):
    """Gaussian-process regression that is right by default, and replaces scikit-learn's.

    Parameters
    ----------
    kernel
        "auto" (or None) chooses the model. "rbf", "matern", "rq", "dot" or "poly" fits that
        family, with scaling, an amplitude, learned noise and weak priors. Both take DataFrames
        with text, dates and blanks, and predict a new observation in the target's units.
        A kernel object is fitted exactly as written, as scikit-learn would.
    alpha
        With a kernel object, variance added to the diagonal. Otherwise any value but the
        default is the known noise variance, in the target's units.
    optimizer
        "fmin_l_bfgs_b" means gpstudio's trust-region Newton method. A callable is used as in
        scikit-learn, and None keeps the starting values.
    n_restarts_optimizer, random_state
        Further starts, drawn within the bounds. Without a kernel object the seed defaults to 0.
    normalize_y, copy_X_train, n_targets
        As in scikit-learn. `normalize_y` matters only with a kernel object.
    ard, nu
        One length scale per column, and Matérn's smoothness. "auto" chooses them unless they
        are given; a named family has ARD, and ν = 2.5.
    priors
        False gives the textbook model of a named family: plain marginal likelihood, and
        Gaussian intervals without calibration.
    noise_free
        For a deterministic simulator: the model passes through the training rows.
    method
        "exact", "vecchia", or "auto" to choose by the table's size.
    preprocessing
        A `Preprocessing`: imputation, scaling, selection and components.

    Attributes
    ----------
    summary_
        The model, its hyperparameters in the user's units, relevance, candidates and notes.
    kernel_, log_marginal_likelihood_value_, X_train_, y_train_, alpha_, L_
        As in scikit-learn. Without a kernel object they describe the preprocessed, scaled data.
    noise_std_, jitter_, method_, preprocessor_
        A typical new row's noise; what was added to the diagonal so that it could be factorised;
        the method that ran; and the fitted preprocessing.

    Without a kernel object each of several targets has its own model, and these attributes are
    lists. With one, the targets share it.
    """

    _models: SeparateRegressions | WrittenRegression

    def __init__(
        self,
        kernel: str | Kernel | None = "auto",
        *,
        alpha: ArrayLike = DEFAULT_ALPHA,
        optimizer: str | Callable[..., Any] | None = "fmin_l_bfgs_b",
        n_restarts_optimizer: int = 0,
        normalize_y: bool = False,
        copy_X_train: bool = True,
        n_targets: int | None = None,
        random_state: Any = None,
        ard: bool | None = None,
        nu: float | None = None,
        priors: bool = True,
        noise_free: bool = False,
        method: str = "auto",
        preprocessing: Preprocessing | None = None,
    ) -> None:
        self.kernel = kernel
        self.alpha = alpha
        self.optimizer = optimizer
        self.n_restarts_optimizer = n_restarts_optimizer
        self.normalize_y = normalize_y
        self.copy_X_train = copy_X_train
        self.n_targets = n_targets
        self.random_state = random_state
        self.ard = ard
        self.nu = nu
        self.priors = priors
        self.noise_free = noise_free
        self.method = method
        self.preprocessing = preprocessing

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        noise_std: ArrayLike | None = None,
    ) -> Self:
        """A weight of 2 counts a row twice. `noise_std` is known noise, in the target's units."""
        self._check_arguments()
        X, targets = self._training_inputs(X), read_targets(y)
        if self.n_targets is not None:
            require_count(targets, self.n_targets)
        if isinstance(self.kernel, Kernel):
            training = TrainingSet.of(X, targets, self.alpha, sample_weight, noise_std)
            self._models = learn_as_written(self, training)
        else:
            self._models = learn_separately(self, X, targets, sample_weight, noise_std)
        return self

    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        """The mean, with the standard deviation or the covariance if asked."""
        if return_std and return_cov:
            raise RuntimeError("At most one of return_std or return_cov can be requested.")
        X, model = self._inputs_and_predictor(X)
        if return_cov:
            return model.mean_and_covariance(X)
        return model.mean_and_std(X) if return_std else model.mean(X)

    def predict_interval(
        self, X: Any, level: float = 0.95, kind: Literal["observation", "latent"] = "observation"
    ) -> tuple[Array, Array]:
        """Bounds on a new observation or, with `kind="latent"`, on the function without noise."""
        bounds = [part.interval(level) for part in self._distributions(X, kind)]
        return stacked([lower for lower, _ in bounds]), stacked([upper for _, upper in bounds])

    def predict_distribution(
        self, X: Any, kind: Literal["observation", "latent"] = "observation"
    ) -> Any:
        """Each row's whole distribution: mean, std, quantile, interval, log_density and crps."""
        return one_or_list(self._distributions(X, kind))

    def leave_one_out(self) -> Any:
        """The distribution of each training row, given the others and the same hyperparameters.

        Without a kernel object, rows with equal inputs are left out together.
        """
        return one_or_list(self._fitted_models.leave_one_out())

    def predict_gradient(self, X: Any) -> Array:
        """The slope of `predict` along each input column, in the user's units; NaN for text."""
        X = self._new_inputs(X)
        return self._models.gradient(X)

    def update(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        noise_std: ArrayLike | None = None,
    ) -> Self:
        """Add rows, keeping the hyperparameters, the preprocessing and the calibration."""
        X = self._new_inputs(X)
        self._models = self._models.updated(X, read_targets(y), sample_weight, noise_std)
        self._forget_derived()
        return self

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = 0) -> Array:
        """Joint draws: (rows, n_samples), or (rows, targets, n_samples)."""
        X, model = self._inputs_and_predictor(X)
        return model.sample(X, n_samples, check_random_state(random_state))

    @cached_property
    def noise_std_(self) -> Any:
        return one_or_list([model.noise_std for model in self._each_model])

    @property
    def X_train_(self) -> Any:
        return one_or_list([model.posterior.data.X for model in self._each_model])

    @property
    def y_train_(self) -> Any:
        return one_or_list([model.posterior.data.y for model in self._each_model])

    @property
    def alpha_(self) -> Any:
        return one_or_list([posterior.weights for posterior in self._dense_posteriors()])

    @cached_property
    def L_(self) -> Any:
        return one_or_list([linalg.lower_triangle(p.factor) for p in self._dense_posteriors()])

    def _dense_posteriors(self) -> list[DensePosterior]:
        posteriors = [model.posterior for model in self._each_model]
        if not all(isinstance(posterior, DensePosterior) for posterior in posteriors):
            raise AttributeError("Only the exact method has alpha_ and L_.")
        return posteriors

    def _check_arguments(self) -> None:
        settings.check_shared_arguments(self)
        for name in ("normalize_y", "copy_X_train", "noise_free"):
            settings.require_one_of(name, getattr(self, name), (True, False))
        count = self.n_targets
        counted = count is None or (isinstance(count, Integral) and count > 0)
        settings.require(counted, "n_targets", count, "None, 1, 2, ...")
        if self.noise_free and isinstance(self.kernel, Kernel):
            raise GPStudioError("model.not-with-kernel-object", name="noise_free")

    def _inputs_and_predictor(
        self, X: Any
    ) -> tuple[Any, SeparateRegressions | WrittenRegression | WrittenPrior]:
        """As in scikit-learn, a kernel object predicts from its prior until it is fitted."""
        if not self.__sklearn_is_fitted__() and isinstance(self.kernel, Kernel):
            X = self._kernel_object_inputs(X, self.kernel, reset=False)
            return X, WrittenPrior(self.kernel, self.n_targets or 1)
        return self._new_inputs(X), self._models

    def _distributions(self, X: Any, kind: str) -> list[Predictive]:
        settings.require_one_of("kind", kind, ("observation", "latent"))
        X = self._new_inputs(X)
        return self._models.distributions(X, noisy=kind == "observation")

    def _likelihood_at(self, theta: Vector, slope: bool, keep: bool) -> tuple[float, Vector]:
        assert isinstance(self._models, WrittenRegression)
        return self._models.likelihood_at(theta, self._feature_names, slope, keep)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = not isinstance(self.kernel, Kernel)
        return tags
