"""Kernels that apply another kernel to some columns, or to transformed ones."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process.kernels import Hyperparameter, Kernel

from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.engine.pairs import Term
from gpstudio.engine.transforms import BoxCox
from gpstudio.errors import GPStudioError
from gpstudio.kernels.translation import Translator


class _Wrapper(Kernel):
    """Its hyperparameters are those of the kernel inside."""

    kernel: Kernel

    @abstractmethod
    def _inputs(self, X: Any) -> Matrix: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        inner = self.kernel.get_params() if deep else {}
        nested = {f"kernel__{name}": value for name, value in inner.items()}
        return {**super().get_params(deep=False), **nested}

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
        return self.kernel(self._inputs(X), None if Y is None else self._inputs(Y), eval_gradient)

    def diag(self, X: ArrayLike) -> Any:
        return self.kernel.diag(self._inputs(X))

    def is_stationary(self) -> bool:
        return False


class OnColumns(_Wrapper):
    """A kernel that sees only some columns, as in `OnColumns(Periodic(), [0]) * RBF()`.

    Parameters
    ----------
    kernel : Kernel
    columns : int, str or a sequence of them
        Positions. gpstudio's estimators also take names, when fitted on a DataFrame.
    """

    def __init__(self, kernel: Kernel, columns: int | str | Sequence[int | str]) -> None:
        self.kernel = kernel
        self.columns = columns

    def is_stationary(self) -> bool:
        return bool(self.kernel.is_stationary())

    def _positions(self, names: Sequence[str]) -> list[int]:
        """Where its columns stand among those with these names."""
        listed = np.ravel(np.array(self.columns, dtype=object))
        return [_position(column, names) for column in (listed if len(listed) else [self.columns])]

    def _inputs(self, X: Any) -> Matrix:
        values = np.atleast_2d(X)
        return values[:, self._positions(list(getattr(X, "columns", [""] * values.shape[1])))]

    def _term(self, translator: Translator, columns: Indices) -> Term:
        chosen = self._positions([translator.names[column] for column in columns])
        return translator.term(self.kernel, columns[chosen])

    def __repr__(self) -> str:
        return f"OnColumns({self.kernel!r}, {self.columns!r})"


def _position(column: object, names: Sequence[str]) -> int:
    if isinstance(column, str) and column and column in names:
        return names.index(column)
    # A mask of booleans would pass for the positions 0 and 1.
    if isinstance(column, int | np.integer) and not isinstance(column, bool):
        position = int(column)
        if -len(names) <= position < len(names):
            return position
    raise GPStudioError("model.no-such-kernel-column", column=repr(column), count=len(names))


class Warped(_Wrapper):
    """A kernel on inputs of which some pass through fixed Box-Cox powers, within their ranges.

    Parameters
    ----------
    kernel : Kernel
    columns : array-like of shape (w,)
        The positions of the warped columns.
    powers : array-like of shape (w,)
        1 changes nothing, and 0 is a logarithm.
    ranges : array-like of shape (w, 2)
        Each range keeps its ends, and values outside it stay as they are.
    offset : float
        How far below a range the power's origin lies, as a share of that range.
    """

    def __init__(
        self,
        kernel: Kernel,
        columns: ArrayLike,
        powers: ArrayLike,
        ranges: ArrayLike,
        offset: float = 0.02,
    ) -> None:
        self.kernel = kernel
        self.columns = columns
        self.powers = powers
        self.ranges = ranges
        self.offset = offset

    def _inputs(self, X: Any) -> Matrix:
        X, (low, high) = np.array(X, dtype=float, ndmin=2), np.transpose(self.ranges)
        warp = BoxCox(np.asarray(self.columns), low, high - low, self.offset)
        X[:, warp.columns] += warp.moves(X, np.asarray(self.powers))[0]
        return np.asarray(X)

    def __repr__(self) -> str:
        powers = ", ".join(f"{power:.3g}" for power in np.ravel(self.powers))
        return f"Warped({self.kernel!r}, powers=[{powers}])"
