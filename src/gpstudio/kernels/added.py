"""Kernels that scikit-learn lacks. They follow its interface, so they work in its classes too."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process import kernels as sklearn_kernels
from sklearn.gaussian_process.kernels import (
    Hyperparameter,
    Kernel,
    NormalizedKernelMixin,
    StationaryKernelMixin,
)

from gpstudio.engine import tiles
from gpstudio.engine.arrays import Matrix, Vector
from gpstudio.engine.pairs import Rows
from gpstudio.errors import GPStudioError

Bounds = tuple[float, float] | Literal["fixed"]
_WIDE: Bounds = (1e-5, 1e5)


class _EngineKernel(Kernel):
    """Evaluates itself through the engine, so that each formula is written once."""

    def __call__(
        self, X: ArrayLike, Y: ArrayLike | None = None, eval_gradient: bool = False
    ) -> Any:
        from gpstudio.kernels.translation import translate

        X = np.atleast_2d(np.asarray(X, dtype=float))
        model = translate(self, X)
        rows = Rows(X, model.theta)
        if Y is not None:
            if eval_gradient:
                raise ValueError("Gradient can only be evaluated when Y is None.")
            right = Rows(np.atleast_2d(np.asarray(Y, dtype=float)), model.theta)
            return tiles.cross(model.term, right.beside(X), right)
        K = tiles.symmetric(model.term, rows, noise_scale=1.0)
        return (K, tiles.jacobian(model.term, rows)[..., model.free]) if eval_gradient else K

    def _numeric(self, name: str) -> Hyperparameter:
        size = np.size(getattr(self, name))
        return Hyperparameter(name, "numeric", getattr(self, f"{name}_bounds"), size)

    def __repr__(self) -> str:
        values = (f"{h.name}={_short(getattr(self, h.name))}" for h in self.hyperparameters)
        return f"{type(self).__name__}({', '.join(values)})"


def _short(values: ArrayLike) -> str:
    text = ", ".join(f"{value:.3g}" for value in np.ravel(values))
    return text if np.size(values) == 1 else f"[{text}]"


def _position(column: object, names: Sequence[str]) -> int:
    if isinstance(column, str) and column and column in names:
        return names.index(column)
    # A mask of booleans would pass for the positions 0 and 1.
    if isinstance(column, int | np.integer) and not isinstance(column, bool):
        position = int(column)
        if -len(names) <= position < len(names):
            return position
    raise GPStudioError("model.no-such-kernel-column", column=repr(column), count=len(names))


class RationalQuadratic(_EngineKernel, sklearn_kernels.RationalQuadratic):
    """(1 + r² / 2α)^−α. Unlike scikit-learn's, it takes one length scale per column too."""

    @property
    def hyperparameter_length_scale(self) -> Hyperparameter:
        return self._numeric("length_scale")


class Periodic(StationaryKernelMixin, NormalizedKernelMixin, _EngineKernel):
    """exp(−2 Σ sin²(π Δ / periodicity) / length_scale²), summed over columns.

    On one column it equals `ExpSineSquared`; on several it is still a valid covariance.
    Both parameters take one value, or one per column.
    """

    def __init__(
        self,
        length_scale: ArrayLike = 1.0,
        periodicity: ArrayLike = 1.0,
        length_scale_bounds: Bounds = _WIDE,
        periodicity_bounds: Bounds = _WIDE,
    ) -> None:
        self.length_scale = length_scale
        self.periodicity = periodicity
        self.length_scale_bounds = length_scale_bounds
        self.periodicity_bounds = periodicity_bounds

    @property
    def hyperparameter_length_scale(self) -> Hyperparameter:
        return self._numeric("length_scale")

    @property
    def hyperparameter_periodicity(self) -> Hyperparameter:
        return self._numeric("periodicity")


class Polynomial(_EngineKernel):
    """(sigma_0² + x·x′)^degree."""

    def __init__(
        self, degree: int = 2, sigma_0: float = 1.0, sigma_0_bounds: Bounds = _WIDE
    ) -> None:
        self.degree = degree
        self.sigma_0 = sigma_0
        self.sigma_0_bounds = sigma_0_bounds

    @property
    def hyperparameter_sigma_0(self) -> Hyperparameter:
        return self._numeric("sigma_0")

    def diag(self, X: Matrix) -> Vector:
        variances: Vector = (sklearn_kernels.DotProduct(self.sigma_0) ** self.degree).diag(X)
        return variances

    def is_stationary(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"Polynomial(degree={self.degree}, sigma_0={self.sigma_0:.3g})"


class OnColumns(Kernel):
    """A kernel that sees only some columns, as in `OnColumns(Periodic(), [0]) * RBF()`.

    Columns are positions. gpstudio's estimators also take names, when fitted on a DataFrame.
    """

    def __init__(self, kernel: Kernel, columns: int | str | Sequence[int | str]) -> None:
        self.kernel = kernel
        self.columns = columns

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        inner = self.kernel.get_params() if deep else {}
        nested = {f"kernel__{name}": value for name, value in inner.items()}
        return {"kernel": self.kernel, "columns": self.columns, **nested}

    @property
    def hyperparameters(self) -> list[Hyperparameter]:
        return [h._replace(name=f"kernel__{h.name}") for h in self.kernel.hyperparameters]

    @property
    def theta(self) -> Any:
        return self.kernel.theta

    @theta.setter
    def theta(self, theta: Vector) -> None:
        self.kernel.theta = theta

    @property
    def bounds(self) -> Any:
        return self.kernel.bounds

    def __call__(
        self, X: ArrayLike, Y: ArrayLike | None = None, eval_gradient: bool = False
    ) -> Any:
        return self.kernel(self._select(X), None if Y is None else self._select(Y), eval_gradient)

    def diag(self, X: ArrayLike) -> Any:
        return self.kernel.diag(self._select(X))

    def is_stationary(self) -> bool:
        return bool(self.kernel.is_stationary())

    def positions(self, names: Sequence[str]) -> list[int]:
        """Where its columns stand among those with these names."""
        listed = np.ravel(np.array(self.columns, dtype=object))
        return [_position(column, names) for column in (listed if len(listed) else [self.columns])]

    def _select(self, X: Any) -> Matrix:
        values = np.atleast_2d(X)
        return values[:, self.positions(list(getattr(X, "columns", [""] * values.shape[1])))]

    def __repr__(self) -> str:
        return f"OnColumns({self.kernel!r}, {self.columns!r})"
