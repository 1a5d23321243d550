"""Gaussian-process regression behind scikit-learn's interface."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.gaussian_process.kernels import RBF, Kernel
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state

from gpstudio.engine import linalg
from gpstudio.engine.arrays import Array
from gpstudio.engine.posterior import DensePosterior
from gpstudio.errors import GPStudioError
from gpstudio.estimators.base import BaseGaussianProcess, one_or_list
from gpstudio.estimators.description import summarize
from gpstudio.estimators.related import as_measured, fit_each, read_measured
from gpstudio.estimators.targets import (
    as_numbers,
    by_target,
    read_targets,
    require_targets,
    separately,
    stacked,
)
from gpstudio.gp.checks import per_row, require_count, require_one_of, weights_per_row
from gpstudio.gp.model import Kind
from gpstudio.gp.predictive import Distribution
from gpstudio.preprocessing import Preprocessing
from gpstudio.selection import fixed_kernel, update

DEFAULT_ALPHA = 1e-10


class GaussianProcessRegressor(MultiOutputMixin, RegressorMixin, BaseGaussianProcess):
    """Gaussian-process regression that is right by default, and replaces scikit-learn's.

    Parameters
    ----------
    kernel : str, Kernel or None, default="auto"
        "auto" (or None) chooses the model. "rbf", "matern", "rq", "dot" or "poly" fits that
        family, with scaling, an amplitude, learned noise and weak priors. Both take DataFrames
        with text, dates and blanks, and predict a new observation in the target's units.
        A kernel object is fitted exactly as written, as scikit-learn would.
    alpha : float or array-like of shape (rows,), default=1e-10
        With a kernel object, variance added to the diagonal. Otherwise any value but the
        default is the known noise variance, in the target's units.
    optimizer : "fmin_l_bfgs_b", callable or None
        "fmin_l_bfgs_b" means gpstudio's trust-region Newton method. A callable is used as in
        scikit-learn, and None keeps the starting values.
    n_restarts_optimizer : int, default=0
        Further starts, drawn within the bounds.
    normalize_y : bool, default=False
        Whether to standardise the target for a kernel object. Other models always do.
    copy_X_train : bool, default=True
        Whether a model with a kernel object copies X.
    n_targets : int, optional
        The number of targets, for predictions from the prior.
    random_state : int or RandomState, optional
        For the restarts. Without a kernel object it defaults to 0.
    ard : bool, optional
        One length scale per column. By default "auto" chooses, and a named family has them.
    nu : float, optional
        Matérn's smoothness. By default "auto" chooses, and "matern" has 2.5.
    priors : bool, default=True
        False gives the textbook model of a named family: plain marginal likelihood, and
        Gaussian intervals without calibration.
    noise_free : bool, default=False
        For a deterministic simulator: the model passes through the training rows.
    likelihood : {"auto", "gaussian", "count"}, default="auto"
        "count" is Poisson with a log link and extra scatter. The automatic model tries it on
        whole numbers; for any other, "auto" means "gaussian".
    target_range : "auto", None or (low, high), default="auto"
        Predictions stay within it, and either end may be None. "auto" finds the range of a count,
        a percent, a share, or values that pile up at zero or at a ceiling; with a kernel object or
        without priors it means None.
    average : bool, default=True
        Whether the automatic model may be a weighted average of a few Gaussian processes.
        `kernel_` and the like then describe the leading one, and `summary_.members` lists them.
    borrow : bool, default=True
        Whether a target may borrow from the other targets, or from `related`, where a joint model
        predicts it better. False is quicker, and fits each alone.
    method : {"auto", "exact", "vecchia"}, default="auto"
        "auto" chooses by the table's size.
    device : {"cpu", "cuda", "torch:cpu"}, default="cpu"
        Where the exact method runs. "cuda" is a GPU through PyTorch, on which "auto" stays exact
        up to 40,000 rows. "torch:cpu" runs that same code on CPU tensors.
    preprocessing : Preprocessing, optional
        Imputation, scaling, selection and components.

    Attributes
    ----------
    summary_ : ModelSummary
        The model, its hyperparameters in the user's units, relevance, candidates and notes.
    kernel_, log_marginal_likelihood_value_, X_train_, y_train_, alpha_, L_
        As in scikit-learn. Without a kernel object they describe the preprocessed, scaled data.
    noise_std_ : float
        A typical new row's noise, in the target's units.
    jitter_ : float
        What was added to the diagonal so that it could be factorised.
    method_ : {"exact", "vecchia"}
        The method that ran.
    preprocessor_ : Preprocessor
        The fitted preprocessing.

    Notes
    -----
    Without a kernel object each of several targets has its own model, and the attributes are
    lists. With one, the targets share it. Where a target's model is joint, `kernel_` is its
    covariance with itself, and `alpha_` and `L_` cover every output's rows.
    """

    _related_names: Sequence[str] = ()  # of several targets, and then of `related`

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
        likelihood: str = "auto",
        target_range: str | tuple[float | None, float | None] | None = "auto",
        average: bool = True,
        borrow: bool = True,
        method: str = "auto",
        device: str = "cpu",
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
        self.likelihood = likelihood
        self.target_range = target_range
        self.average = average
        self.borrow = borrow
        self.method = method
        self.device = device
        self.preprocessing = preprocessing

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        noise_std: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        related: Mapping[str, tuple[Any, ArrayLike]] | None = None,
    ) -> Self:
        """Learn the model.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
        y : array-like of shape (rows,) or (rows, targets)
            Without a kernel object, several targets may hold blanks (NaN), and each borrows from
            the others where that predicts better.
        sample_weight : array-like of shape (rows,), optional
            A weight of 2 counts a row twice, and a weight of 0 drops it.
        noise_std : float or array-like of shape (rows,), optional
            Known noise, in the target's units.
        censored : array-like shaped like y, optional
            −1 where the truth is below y, +1 where it is above, and 0 where y is exact.
        related : dict of name to (X, y), optional
            More to borrow from, which is not itself predicted: cheaper measurements, simulations or
            another quantity, at any rows.

        Returns
        -------
        self
        """
        options, X = self._begin_fit(X)
        target = read_targets(y, sample_weight, noise_std, censored, not options.has_kernel_object)
        if self.n_targets is not None:
            require_count("n_targets", self.n_targets, 1)
            require_targets(target.y, self.n_targets)
        if options.has_kernel_object:
            if related is not None:
                raise GPStudioError("model.related-with-kernel-object", name="related")
            names = self._feature_names
            self._models = (fixed_kernel.fit_regression(options, X, names, target, self.alpha),)
            return self
        if np.ndim(self.alpha) or self.alpha != DEFAULT_ALPHA:
            known = np.sqrt(per_row("alpha", self.alpha, len(target.y)))
            both = known if target.noise_std is None else np.hypot(known, target.noise_std)
            target = replace(target, noise_std=both)
        self._models, self._related_names = fit_each(options, X, separately(target), related)
        return self

    def predict(
        self, X: Any, return_std: bool = False, return_cov: bool = False, *, measured: Any = None
    ) -> Any:
        """Predict new rows. Before a fit, a kernel object or the default predicts from its prior.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
        return_std, return_cov : bool, default=False
            Whether to return the standard deviation, or else the covariance, too.
        measured : DataFrame, dict or array-like, optional
            Other targets' or related values that these rows already have, with NaN for a blank.
            No target is predicted from its own. A value that lies further beyond the training
            values than they span is taken for a slip, and ignored.

        Returns
        -------
        mean : ndarray of shape (rows,) or (rows, targets)
        std : ndarray shaped like the mean
            Only with `return_std`.
        covariance : ndarray of shape (rows, rows) or (rows, rows, targets)
            Only with `return_cov`.
        """
        if return_std and return_cov:
            raise RuntimeError("At most one of return_std or return_cov can be requested.")
        if self._prior is not None:
            return self._predict_from_prior(self._prior, X, return_std, return_cov)
        if return_cov and measured is not None:
            raise GPStudioError("model.measured-with-covariance")
        if return_std or measured is not None:
            parts = self._distributions(X, "kernel", measured)
            mean = stacked([part.mean for part in parts])
            return (mean, stacked([part.std for part in parts])) if return_std else mean
        X = self._new_inputs(X)
        if not return_cov:
            return self._per_target([model.mean(X) for model in self._predictors])
        means, covariances = [], []
        for parts, correlation in (model.joint(X) for model in self._predictors):
            for part in parts:
                linked = part.std * part.correlation_share()
                means.append(part.mean)
                covariances.append(correlation * np.outer(linked, linked))
                np.fill_diagonal(covariances[-1], part.std**2)
        return stacked(means), stacked(covariances)

    def predict_interval(
        self,
        X: Any,
        level: float = 0.95,
        kind: Literal["observation", "latent"] = "observation",
        *,
        measured: Any = None,
    ) -> tuple[Array, Array]:
        """Bound new rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
        level : float, default=0.95
        kind : {"observation", "latent"}
            A new measurement, or the function without noise.
        measured : optional
            As for `predict`. It bears on a new measurement, and not on the latent function.

        Returns
        -------
        lower, upper : ndarray of shape (rows,) or (rows, targets)
        """
        require_one_of("kind", kind, ("observation", "latent"))
        bounds = [part.interval(level) for part in self._distributions(X, kind, measured)]
        return stacked([lower for lower, _ in bounds]), stacked([upper for _, upper in bounds])

    def predict_distribution(
        self,
        X: Any,
        kind: Literal["observation", "latent"] = "observation",
        *,
        measured: Any = None,
    ) -> Any:
        """Give each new row's whole distribution.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
        kind : {"observation", "latent"}
            A new measurement, or the function without noise.
        measured : optional
            As for `predict`. It bears on a new measurement, and not on the latent function.

        Returns
        -------
        Distribution, or a list with one per target
            It has `mean`, `std`, `quantile`, `interval`, `cdf`, `log_density` and `crps`.
        """
        require_one_of("kind", kind, ("observation", "latent"))
        return one_or_list(self._distributions(X, kind, measured))

    def leave_one_out(self) -> Any:
        """Predict each training row from the others, with the same hyperparameters.

        Without a kernel object, rows that belong together, such as copies, are left out together.

        Returns
        -------
        Distribution, or a list with one per target
            A row of zero weight gets NaN.
        """
        return one_or_list([part for model in self._unedited for part in model.leave_one_out()])

    def predict_gradient(self, X: Any) -> Array:
        """Give the slope of `predict` per unit of each input column.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, columns) or (rows, columns, targets)
            NaN for a text column.
        """
        X = self._new_inputs(X)
        return self._per_target([model.gradient(X) for model in self._predictors])

    def update(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        noise_std: ArrayLike | None = None,
        censored: ArrayLike | None = None,
    ) -> Self:
        """Add rows, keeping the hyperparameters, the preprocessing and the calibration.

        Parameters
        ----------
        X, y, sample_weight, noise_std, censored
            As for `fit`.

        Returns
        -------
        self
        """
        X, models, options = self._new_inputs(X), self._unedited, self._options()
        target = read_targets(y, sample_weight, noise_std, censored, not self._has_kernel_object)
        require_targets(target.y, sum(model.gp.data.y[0].size for model in models))
        if self._has_kernel_object:
            self._models = (fixed_kernel.with_more_rows(options, models[0], X, target),)
        else:
            targets = separately(target)
            measured = as_measured(targets, self._related_names)
            self._models = tuple(
                update.with_more_rows(options, model, X, each, measured)
                for model, each in zip(models, targets, strict=True)
            )
        self._forget()
        return self

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Give R², as a mean over the targets. Each of several is scored on the rows that have it.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        float
        """
        if np.ndim(y) < 2 or not np.isnan(values := as_numbers(y)).any():
            return float(super().score(X, y, sample_weight))
        weights = weights_per_row(sample_weight, len(values))
        each = zip(values.T, by_target(self.predict(X)), ~np.isnan(values.T), strict=True)
        scores = [r2_score(a[k], b[k], sample_weight=weights[k]) for a, b, k in each if k.sum() > 1]
        return float(np.mean(scores))

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = 0) -> Array:
        """Draw new observations jointly.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
        n_samples : int, default=1
        random_state : int, RandomState or None, default=0

        Returns
        -------
        ndarray of shape (rows, n_samples) or (rows, targets, n_samples)
        """
        rng, draws = check_random_state(random_state), []
        if self._prior is not None or self._has_kernel_object:  # scikit-learn's draws for a seed
            mean, covariance = self.predict(X, return_cov=True)
            for each in zip(by_target(mean), np.atleast_3d(covariance).T, strict=True):
                draws.append(rng.multivariate_normal(*each, n_samples, "ignore").T)
            return stacked(draws, axis=1)
        for (part,), correlation in (model.joint(X) for model in self._predictors):
            normal = rng.multivariate_normal(np.zeros(len(part)), correlation, n_samples, "ignore")
            draws.append(part.draws(normal.T, rng))
        return stacked(draws, axis=1)

    @cached_property
    def summary_(self) -> Any:
        return one_or_list([summarize([model]) for model in self._fitted])

    @property
    def log_marginal_likelihood_value_(self) -> np.float64:
        return np.float64(sum(model.provenance.log_likelihood for model in self._fitted))

    @cached_property
    def noise_std_(self) -> Any:
        each = one_or_list([std for model in self._fitted for std in model.noise_std()])
        return np.array(each)[()] if self._has_kernel_object else each

    @property
    def y_train_(self) -> Any:
        return one_or_list([model.training_rows.y for model in self._fitted])

    @property
    def alpha_(self) -> Any:
        return one_or_list([posterior.weights for posterior in self._dense_posteriors()])

    @cached_property
    def L_(self) -> Any:
        factors = (each.device.get(each.factor) for each in self._dense_posteriors())
        return one_or_list([linalg.lower_triangle(factor) for factor in factors])

    def _dense_posteriors(self) -> list[DensePosterior]:
        posteriors = [model.gp.posterior for model in self._fitted]
        dense = [each for each in posteriors if isinstance(each, DensePosterior)]
        if len(dense) < len(posteriors):
            raise AttributeError("Only the exact method has alpha_ and L_.")
        return dense

    def _join_kernels(self, kernels: list[Kernel]) -> Any:
        return one_or_list(kernels)

    def _preprocessors(self) -> Any:
        return one_or_list([model.preprocessor for model in self._models])

    def _distributions(self, X: Any, kind: Kind, measured: Any) -> list[Distribution]:
        X, models = self._new_inputs(X), self._predictors
        if measured is not None:
            if not self._related_names:
                raise GPStudioError("model.measured-without-related")
            measured = read_measured(measured, X, self._related_names)
        return [part for model in models for part in model.distributions(X, kind, measured)]

    def _per_target(self, values: list[Array]) -> Array:
        """A lone target loses its axis, even if y came as a column."""
        as_column = self._models[0].gp.data.y.shape[1:] == (1,)
        return values[0][..., 0] if as_column else stacked(values)

    @property
    def _prior(self) -> Kernel | None:
        """The kernel that predicts until there is a fit. The default is scikit-learn's."""
        if self.__sklearn_is_fitted__():
            return None
        return self.kernel if isinstance(self.kernel, Kernel) else self._default_prior

    @property
    def _default_prior(self) -> Kernel | None:
        return RBF(1.0, "fixed") if self.kernel is None or self.kernel == "auto" else None

    def _predict_from_prior(self, kernel: Kernel, X: Any, std: bool, covariance: bool) -> Any:
        X, targets = self._kernel_object_inputs(X, kernel, reset=False), self.n_targets or 1
        mean = stacked([np.zeros(len(X))] * targets)
        if not (std or covariance):
            return mean
        return mean, stacked([np.sqrt(kernel.diag(X)) if std else kernel(X)] * targets)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = not isinstance(self.kernel, Kernel) and self._default_prior is None
        return tags
