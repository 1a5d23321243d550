"""What the two estimators have in common: checking inputs, and the fitted attributes."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy, deepcopy
from dataclasses import fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process.kernels import RBF, CompoundKernel, Kernel
from sklearn.utils.validation import validate_data

from gpstudio.engine.devices import device_named
from gpstudio.errors import GPStudioError
from gpstudio.estimators.description import kernel_object
from gpstudio.estimators.edits import predicting_with, state_of
from gpstudio.gp.checks import require_one_of
from gpstudio.gp.inference.dense import Dense
from gpstudio.gp.model import Model
from gpstudio.gp.process import GP
from gpstudio.kernels.translation import translate, with_free
from gpstudio.preprocessing import Preprocessing, as_pandas, fit_preprocessor
from gpstudio.preprocessing.cells import RawTable
from gpstudio.selection.options import ModelOptions
from gpstudio.selection.update import with_fewer_rows

_OPTIONS = [field.name for field in fields(ModelOptions)]
_DERIVED = ("summary_", "preprocessor_", "noise_std_", "L_")
_HANDED_OUT = ("kernel_", "_kernel_state", "_edited")


def one_or_list(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else list(values)


class BaseGaussianProcess(BaseEstimator):
    """All that was learned is in `_models`: one, or one per target or per class."""

    _models: tuple[Model, ...]
    search_rows: int  # see `ModelOptions`
    _kernel_state: Any = None  # of `kernel_` as it was fitted
    _edited: tuple[Any, tuple[Model, ...]] = (None, ())

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False, clone_kernel: bool = True
    ) -> Any:
        """The log marginal likelihood of the training rows.

        Parameters
        ----------
        theta : array-like, optional
            Log hyperparameters, as in `kernel_.theta`; this needs a kernel object. By default the
            fitted ones. With more than two classes it holds either one kernel's values for them
            all, or each one's in turn.
        eval_gradient : bool
            Whether to return the gradient too.
        clone_kernel : bool
            If False, `kernel_` takes this theta.

        Returns
        -------
        value : float
            With more than two classes, the mean over the latent functions.
        gradient : ndarray shaped like theta
            Only with `eval_gradient`.
        """
        if theta is None:
            if eval_gradient:
                raise ValueError("Gradient can only be evaluated for theta!=None")
            return self.log_marginal_likelihood_value_
        if not self._has_kernel_object:
            raise GPStudioError("model.theta-needs-kernel-object")
        theta, kernels = np.ravel(theta).astype(float), self._kernels
        count, size = len(kernels), kernels[0].n_dims
        if len(theta) not in (sizes := sorted({size, count * size})):
            raise GPStudioError("model.wrong-theta", given=len(theta), sizes=sizes)
        values, gradients = [], []
        for model, kernel, own in zip(
            self._models, kernels, np.resize(theta, (count, size)), strict=True
        ):
            if not clone_kernel:
                kernel.theta = own
            gp, (tree, free) = model.gp, translate(kernel, model.gp.data.X, self._feature_names)
            inference = gp.inference
            if gp.observed.outcomes:  # sparse sites give no gradient of their own
                inference = Dense(inference.approximation, inference.max_steps, 0, inference.device)
            at_theta = GP(with_free(tree, free, own), gp.likelihood, inference)
            value, gradient = at_theta.log_marginal_likelihood(gp.data, eval_gradient)
            values.append(value)
            gradients.append(gradient[free] / count)
        gradient = np.sum(gradients, axis=0) if len(theta) == size else np.concatenate(gradients)
        return (np.mean(values), gradient) if eval_gradient else np.mean(values)

    def extrapolates(self, X: Any) -> NDArray[np.bool_]:
        """Whether each row lies outside what the training rows cover.

        That is a value beyond a column's range, an unseen category, or a combination of values
        that is far from every training row. With several targets, any one's rows decide.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)

        Returns
        -------
        ndarray of bool, shape (rows,)
        """
        each = {model.preprocessor or self.preprocessor_ for model in self._fitted}
        return np.asarray(np.any([preprocessor.extrapolates(X) for preprocessor in each], axis=0))

    @cached_property
    def kernel_(self) -> Any:
        return self._join_kernels([deepcopy(kernel_object(model)) for model in self._fitted])

    @abstractmethod
    def _join_kernels(self, kernels: list[Kernel]) -> Any: ...

    @property
    def _kernels(self) -> list[Kernel]:
        kernel = self.kernel_
        return kernel.kernels if isinstance(kernel, CompoundKernel) else [kernel]

    @property
    def X_train_(self) -> Any:
        return one_or_list([model.training_rows.X for model in self._fitted])

    @property
    def method_(self) -> str:
        return self._fitted[0].gp.inference.name

    @property
    def jitter_(self) -> float:
        return float(max(model.gp.jitter for model in self._fitted))

    @cached_property
    def preprocessor_(self) -> Any:
        if not self._has_kernel_object:
            return self._preprocessors()
        # Nothing is preprocessed, but the columns and their ranges are known.
        X = np.concatenate([model.gp.data.X for model in self._models])
        if hasattr(self, "feature_names_in_"):
            import pandas as pd

            X = pd.DataFrame(X, columns=self.feature_names_in_)
        return fit_preprocessor(X, None, Preprocessing(scaling="none"), classification=False)

    def _preprocessors(self) -> Any:
        return self._models[0].preprocessor

    def __sklearn_is_fitted__(self) -> bool:
        return "_models" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = not isinstance(self.kernel, Kernel)
        return tags

    def __getstate__(self) -> dict[str, Any]:
        dropped = (*_DERIVED, "_edited")
        return {
            name: value for name, value in super().__getstate__().items() if name not in dropped
        }

    def _forget(self, *names: str) -> None:
        for name in (*_DERIVED, *_HANDED_OUT, *names):
            self.__dict__.pop(name, None)

    def _on_fewer_rows(self, rows: NDArray[np.intp]) -> Self:
        """A copy for the learning curve, which predicts from some of the training rows."""
        other = copy(self)
        other._models = tuple(with_fewer_rows(model, rows) for model in self._fitted)
        return other

    def _require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")

    @property
    def _fitted(self) -> tuple[Model, ...]:
        self._require_fit()
        return self._models

    def _edits(self) -> Any:
        """The state of `kernel_` if the caller has changed or replaced it, and otherwise None."""
        if "kernel_" not in vars(self):
            return None
        if self._kernel_state is None:
            self._kernel_state = state_of(self._join_kernels([*map(kernel_object, self._fitted)]))
        state = state_of(self.kernel_)
        return None if state == self._kernel_state else state

    @property
    def _predictors(self) -> tuple[Model, ...]:
        if (state := self._edits()) is None:
            return self._fitted
        if self._edited[0] != state:
            names, pairs = self._feature_names, zip(self._models, self._kernels, strict=False)
            self._edited = state, tuple(predicting_with(*pair, names) for pair in pairs)
        return self._edited[1]

    @property
    def _unedited(self) -> tuple[Model, ...]:
        if self._edits() is not None:
            raise GPStudioError("model.kernel-edited")
        return self._fitted

    @property
    def _has_kernel_object(self) -> bool:
        return self._fitted[0].preprocessor is None

    @property
    def _feature_names(self) -> Any:
        return getattr(self, "feature_names_in_", None)

    def _options(self) -> ModelOptions:
        given = {name: vars(self)[name] for name in _OPTIONS if name in vars(self)}
        if self.kernel is None and self.optimizer is None:  # scikit-learn's kernel, as it stands
            given["kernel"] = 1.0 * RBF(1.0)
        return ModelOptions(**given)

    def _begin_fit(self, X: Any) -> tuple[ModelOptions, Any]:
        """The checked arguments and inputs."""
        options = self._options()
        require_one_of("copy_X_train", self.copy_X_train, (True, False))
        device_named(options.device)  # a machine that lacks it says so before any work
        self._forget("_models", "_related_names", "feature_names_in_")
        if options.has_kernel_object:
            return options, self._kernel_object_inputs(X, options.kernel, reset=True)
        table = RawTable.of(X)
        self.n_features_in_ = table.source.shape[1]
        if table.names is not None:
            self.feature_names_in_ = np.array(table.names, dtype=object)
        return options, table.source

    def _new_inputs(self, X: Any) -> Any:
        """Columns are found by name; a model with a preprocessor does that itself."""
        if not self._has_kernel_object:
            return X
        if self._is_plain_matrix(X) and X.shape[1] == getattr(self, "n_features_in_", None):
            return X
        if hasattr(X := as_pandas(X), "iloc") and hasattr(self, "feature_names_in_"):
            X = X.iloc[:, RawTable.of(X).find(list(self.feature_names_in_))]
        return self._kernel_object_inputs(X, self._models[0].provenance.kernel_object, reset=False)

    def _kernel_object_inputs(self, X: Any, kernel: Kernel, reset: bool) -> Any:
        """scikit-learn's own rules."""
        vectors, copied = kernel.requires_vector_input, reset and self.copy_X_train
        if reset and vectors and self._is_plain_matrix(X):
            self.n_features_in_ = X.shape[1]
            return X.copy() if copied else X
        dtype = np.float64 if vectors else None
        return validate_data(
            self, as_pandas(X), reset=reset, ensure_2d=vectors, dtype=dtype, copy=copied
        )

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
