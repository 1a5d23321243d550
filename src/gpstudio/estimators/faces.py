"""What the two estimators have in common: checking inputs, and the fitted attributes."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils.validation import validate_data

from gpstudio.engine.arrays import Vector
from gpstudio.errors import GPStudioError
from gpstudio.preprocessing import Preprocessing, fit_preprocessor
from gpstudio.preprocessing.cells import RawTable


def one_or_list(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else list(values)


class TableEstimator(BaseEstimator):
    """All that was learned is in `_models`: one immutable model, or one per target in its `each`.

    A model has `kernel`, `method`, `log_likelihood`, `jitter` and `summary()`, and also
    `preprocessor` or, if it was fitted with a kernel object, `training.X`.
    """

    _models: Any

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False, clone_kernel: bool = True
    ) -> Any:
        """At the fitted hyperparameters or, with a kernel object, at any `kernel_.theta`.

        With more than two classes it is the mean over the latent functions, and theta holds
        either one kernel's values for them all, or each one's in turn.
        """
        if theta is None:
            if eval_gradient:
                raise ValueError("Gradient can only be evaluated for theta!=None")
            return self.log_marginal_likelihood_value_
        if not self._as_written:
            raise GPStudioError("model.theta-needs-kernel-object")
        theta = np.ravel(theta).astype(float)
        value, gradient = self._likelihood_at(theta, eval_gradient, keep=not clone_kernel)
        return (value, gradient) if eval_gradient else value

    @abstractmethod
    def _likelihood_at(self, theta: Vector, slope: bool, keep: bool) -> tuple[float, Vector]:
        """With a kernel object. If `keep`, `kernel_` takes this theta."""

    def __sklearn_is_fitted__(self) -> bool:
        return "_models" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        raw_tables = not isinstance(self.kernel, Kernel)
        tags.input_tags.allow_nan = tags.input_tags.string = raw_tables
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if self._kept(name)}

    def _kept(self, name: str) -> bool:
        return not isinstance(getattr(type(self), name, None), cached_property)

    def _forget_derived(self) -> None:
        for name in [name for name in vars(self) if not self._kept(name)]:
            delattr(self, name)

    @property
    def _fitted_models(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")
        return self._models

    @property
    def _each_model(self) -> tuple[Any, ...]:
        models = self._fitted_models
        return getattr(models, "each", None) or (models,)

    @property
    def _feature_names(self) -> Any:
        return getattr(self, "feature_names_in_", None)

    @cached_property
    def summary_(self) -> Any:
        return one_or_list([model.summary() for model in self._each_model])

    @cached_property
    def kernel_(self) -> Any:
        return one_or_list([model.kernel for model in self._each_model])

    @property
    def log_marginal_likelihood_value_(self) -> float:
        return float(sum(model.log_likelihood for model in self._each_model))

    @property
    def method_(self) -> str:
        return str(self._each_model[0].method)

    @property
    def jitter_(self) -> float:
        return float(max(model.jitter for model in self._each_model))

    @cached_property
    def preprocessor_(self) -> Any:
        if self._as_written:  # nothing is preprocessed, but the columns and their ranges are known
            X = self._each_model[0].training.X
            if hasattr(self, "feature_names_in_"):
                import pandas as pd

                X = pd.DataFrame(X, columns=self.feature_names_in_)
            return fit_preprocessor(X, None, Preprocessing(scaling="none"), classification=False)
        return one_or_list([model.preprocessor for model in self._each_model])

    def _training_inputs(self, X: Any) -> Any:
        """Check X, and begin a new fit."""
        self._forget_derived()
        self.__dict__.pop("_models", None)
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(self.kernel, Kernel):
            return self._kernel_object_inputs(X, self.kernel, reset=True)
        table = RawTable.of(X)
        self.n_features_in_ = table.source.shape[1]
        if table.names is not None:
            self.feature_names_in_ = np.array(table.names, dtype=object)
        return table.source

    @property
    def _as_written(self) -> bool:
        return not hasattr(self._each_model[0], "preprocessor")

    def _new_inputs(self, X: Any) -> Any:
        """Columns are found by name; a model with a preprocessor does that itself."""
        if not self._as_written:
            return X
        if self._is_plain_matrix(X) and X.shape[1] == getattr(self, "n_features_in_", None):
            return X
        if hasattr(X, "iloc") and hasattr(self, "feature_names_in_"):
            X = X.iloc[:, RawTable.of(X).find(list(self.feature_names_in_))]
        return self._kernel_object_inputs(X, self._models.kernel, reset=False)

    def _kernel_object_inputs(self, X: Any, kernel: Kernel, reset: bool) -> Any:
        """scikit-learn's own rules."""
        vectors, copy = kernel.requires_vector_input, reset and self.copy_X_train
        if reset and vectors and self._is_plain_matrix(X):
            self.n_features_in_ = X.shape[1]
            return X.copy() if copy else X
        dtype = np.float64 if vectors else None
        return validate_data(self, X, reset=reset, ensure_2d=vectors, dtype=dtype, copy=copy)

    def _is_plain_matrix(self, X: Any) -> bool:
        """Those rules take longer than predicting a row, and pass such an array unchanged."""
        return (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.ndim == 2
            and X.size > 0
            and "feature_names_in_" not in vars(self)
            and bool(np.isfinite(X).all())
        )
