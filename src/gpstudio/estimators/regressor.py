"""Gaussian-process regression behind scikit-learn's interface."""

from collections.abc import Callable, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import check_array, check_random_state

from gpstudio.engine import linalg
from gpstudio.engine.arrays import Array, Matrix, Vector
from gpstudio.engine.posterior import DensePosterior
from gpstudio.engine.threads import one_blas_thread
from gpstudio.errors import GPStudioError
from gpstudio.estimators import settings
from gpstudio.estimators.faces import TableEstimator, one_or_list
from gpstudio.estimators.methods import method_named
from gpstudio.estimators.preprocessing import Preprocessing
from gpstudio.estimators.regression.learning import learn_regression
from gpstudio.estimators.regression.model import Regression
from gpstudio.estimators.regression.predictive import Predictive
from gpstudio.estimators.regression.written import TrainingSet, WrittenRegression, learn_as_written
from gpstudio.kernels.translation import translate

_DEFAULT_ALPHA = 1e-10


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

    _models: tuple[Regression, ...] | WrittenRegression

    def __init__(
        self,
        kernel: str | Kernel | None = "auto",
        *,
        alpha: ArrayLike = _DEFAULT_ALPHA,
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
        X = self._training_inputs(X)
        targets = _targets(y)
        count = 1 if targets.ndim == 1 else targets.shape[1]
        if self.n_targets not in (None, count):
            raise GPStudioError("model.wrong-target-count", given=count, expected=self.n_targets)
        if isinstance(self.kernel, Kernel):
            training = self._training_set(X, targets, self.alpha, sample_weight, noise_std)
            self._models = learn_as_written(self, training)
            return self
        weights = settings.weights_per_row(sample_weight, len(targets))
        known = _known_noise(self.alpha, noise_std, len(targets))
        if self.noise_free and known is not None:
            raise GPStudioError("model.noise-free-and-known")
        self._models = tuple(
            learn_regression(self, X, column, weights, known) for column in _columns(targets)
        )
        return self

    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        """The mean, with the standard deviation or the covariance if asked."""
        if return_std and return_cov:
            raise RuntimeError("At most one of return_std or return_cov can be requested.")
        if isinstance(self.kernel, Kernel) and not self.__sklearn_is_fitted__():
            return self._predict_prior(self.kernel, X, return_std, return_cov)
        X, models = self._new_inputs(X), self._models
        if return_cov:
            return self._mean_and_covariance(X)
        if isinstance(models, WrittenRegression):
            if not return_std:
                return _without_lone_target(models.mean(X), 1)
            parts = models.distributions(X, alpha=False)
        elif return_std:
            parts = [model.distribution(X) for model in models]
        else:
            return _stacked([model.mean(X) for model in models])
        return _stacked([part.mean for part in parts]), _stacked([part.std for part in parts])

    def predict_interval(
        self, X: Any, level: float = 0.95, kind: Literal["observation", "latent"] = "observation"
    ) -> tuple[Array, Array]:
        """Bounds on a new observation or, with `kind="latent"`, on the function without noise."""
        settings.require(0 < level < 1, "level", level, "0 < level < 1")
        bounds = [part.interval(level) for part in self._distributions(X, kind)]
        return _stacked([lower for lower, _ in bounds]), _stacked([upper for _, upper in bounds])

    def predict_distribution(
        self, X: Any, kind: Literal["observation", "latent"] = "observation"
    ) -> Any:
        """Each row's whole distribution: mean, std, quantile, interval, log_density and crps."""
        return one_or_list(self._distributions(X, kind))

    def leave_one_out(self) -> Any:
        """The distribution of each training row, given the others and the same hyperparameters.

        Without a kernel object, rows with equal inputs are left out together.
        """
        models = self._fitted_models
        if isinstance(models, WrittenRegression):
            return one_or_list(models.leave_one_out())
        return one_or_list([model.leave_one_out() for model in models])

    def predict_gradient(self, X: Any) -> Array:
        """The slope of `predict` along each input column, in the user's units; NaN for text."""
        X, models = self._new_inputs(X), self._models
        if isinstance(models, WrittenRegression):
            return _without_lone_target(models.gradient(X), 2)
        return _stacked([model.gradient(X) for model in models])

    def update(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        noise_std: ArrayLike | None = None,
    ) -> Self:
        """Add rows, keeping the hyperparameters, the preprocessing and the calibration."""
        X, models, targets = self._new_inputs(X), self._models, _targets(y)
        expected = models.centre.size if isinstance(models, WrittenRegression) else len(models)
        if (count := len(_columns(targets))) != expected:
            raise GPStudioError("model.wrong-target-count", given=count, expected=expected)
        if isinstance(models, WrittenRegression):
            targets = targets.reshape(-1, *models.centre.shape)
            old = models.training
            if noise_std is None:
                noise_std = np.median(old.known) ** 0.5
            more = self._training_set(X, targets, np.median(old.alpha), sample_weight, noise_std)
            updated: Any = models.updated(more)
        else:
            weights = settings.weights_per_row(sample_weight, len(targets))
            known = _known_noise(_DEFAULT_ALPHA, noise_std, len(targets))
            updated = tuple(
                model.updated(X, column, weights, known)
                for model, column in zip(models, _columns(targets), strict=True)
            )
        self._forget_derived()
        self._models = updated
        return self

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = 0) -> Array:
        """Joint draws: (rows, n_samples), or (rows, targets, n_samples)."""
        rng = check_random_state(random_state)
        if isinstance(self.kernel, Kernel):
            mean, covariance = self.predict(X, return_cov=True)
            means, covariances = _columns(np.atleast_1d(mean)), np.atleast_3d(covariance).T
            draws = [
                rng.multivariate_normal(*moments, n_samples, check_valid="ignore").T
                for moments in zip(means, covariances, strict=True)
            ]
        else:
            X = self._new_inputs(X)
            draws = [model.sample(X, n_samples, rng) for model in self._each_model]
        return draws[0] if len(draws) == 1 else np.stack(draws, axis=1)

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False, clone_kernel: bool = True
    ) -> Any:
        """At the fitted hyperparameters or, with a kernel object, at any `kernel_.theta`."""
        if theta is None:
            if eval_gradient:
                raise ValueError("Gradient can only be evaluated for theta!=None")
            return self.log_marginal_likelihood_value_
        fitted = self._fitted_models
        if not isinstance(fitted, WrittenRegression):
            raise GPStudioError("model.theta-needs-kernel-object")
        data = fitted.posterior.data
        model = translate(fitted.kernel, data.X, getattr(self, "feature_names_in_", None))
        whole = model.with_free(np.asarray(theta, dtype=float))
        if not clone_kernel:
            fitted.kernel.theta = whole[model.free]
        with one_blas_thread():
            try:
                trial = method_named(fitted.method).evidence(model.term, data, whole)(whole)
            except np.linalg.LinAlgError:
                return (-np.inf, np.zeros(len(model.free))) if eval_gradient else -np.inf
            return (
                (trial.value, trial.slope().gradient[model.free]) if eval_gradient else trial.value
            )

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

    def _training_set(
        self, X: Any, y: Array, alpha: Any, sample_weight: Any, noise_std: Any
    ) -> TrainingSet:
        if len(X) != len(y):
            raise GPStudioError("model.different-lengths", inputs=len(X), targets=len(y))
        return TrainingSet(
            X,
            y,
            settings.per_row("alpha", alpha, len(y)),
            settings.per_row("noise_std", 0.0 if noise_std is None else noise_std, len(y)) ** 2,
            settings.weights_per_row(sample_weight, len(y)),
        )

    def _distributions(self, X: Any, kind: str) -> list[Predictive]:
        settings.require_one_of("kind", kind, ("observation", "latent"))
        X, models, noisy = self._new_inputs(X), self._models, kind == "observation"
        if isinstance(models, WrittenRegression):
            return models.distributions(X, noisy)
        return [model.distribution(X, noisy) for model in models]

    def _mean_and_covariance(self, X: Any) -> tuple[Array, Array]:
        if isinstance(self._models, WrittenRegression):
            mean, covariance = self._models.covariance(X)
            return _without_lone_target(mean, 1), _without_lone_target(covariance, 2)
        joints = [model.joint(X) for model in self._models]
        covariances = [matrix * np.outer(each.std, each.std) for each, matrix in joints]
        return _stacked([each.mean for each, _ in joints]), _stacked(covariances)

    def _predict_prior(self, kernel: Kernel, X: Any, return_std: bool, return_cov: bool) -> Any:
        X, count = self._kernel_object_inputs(X, reset=False), self.n_targets or 1
        mean = _stacked([np.zeros(len(X))] * count)
        if not (return_std or return_cov):
            return mean
        return mean, _stacked([kernel(X) if return_cov else np.sqrt(kernel.diag(X))] * count)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = not isinstance(self.kernel, Kernel)
        return tags


def _targets(y: Any) -> Array:
    if y is None:
        raise ValueError(
            "GaussianProcessRegressor requires y to be passed, but the target y is None"
        )
    targets: Array = check_array(y, ensure_2d=False, dtype=np.float64, copy=True, input_name="y")
    return targets


def _known_noise(alpha: Any, noise_std: Any, rows: int) -> Vector | None:
    variances = []
    if np.ndim(alpha) or alpha != _DEFAULT_ALPHA:
        variances.append(settings.per_row("alpha", alpha, rows))
    if noise_std is not None:
        variances.append(settings.per_row("noise_std", noise_std, rows) ** 2)
    return np.sum(variances, axis=0) if variances else None


def _columns(targets: Array) -> Matrix:
    return targets.reshape(len(targets), -1).T


def _stacked(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.stack(arrays, axis=-1)


def _without_lone_target(array: Array, axis: int) -> Array:
    return array[..., 0] if array.shape[axis:] == (1,) else array
