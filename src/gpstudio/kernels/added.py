"""Kernels that scikit-learn lacks. They follow its interface, so they work in its classes too."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process import kernels as sklearn_kernels
from sklearn.gaussian_process.kernels import (
    Hyperparameter,
    NormalizedKernelMixin,
    StationaryKernelMixin,
)

from gpstudio import registry
from gpstudio.engine import families, terms
from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.engine.pairs import Term
from gpstudio.engine.transforms import Circular
from gpstudio.gp.checks import require_one_of
from gpstudio.kernels.translation import Translator, TreeKernel

Bounds = tuple[float, float] | Literal["fixed"]
WIDE: Bounds = (1e-5, 1e5)


class AddedKernel(TreeKernel):
    def _numeric(self, name: str) -> Hyperparameter:
        size = np.size(getattr(self, name))
        return Hyperparameter(name, "numeric", getattr(self, f"{name}_bounds"), size)

    def __repr__(self) -> str:
        values = (f"{h.name}={short(getattr(self, h.name))}" for h in self.hyperparameters)
        return f"{type(self).__name__}({', '.join(values)})"


def short(values: ArrayLike) -> str:
    text = ", ".join(f"{value:.3g}" for value in np.ravel(values))
    return text if np.size(values) == 1 else f"[{text}]"


class RationalQuadratic(AddedKernel, sklearn_kernels.RationalQuadratic):
    """(1 + r² / 2α)^−α. Unlike scikit-learn's, it takes one length scale per column too.

    Parameters
    ----------
    length_scale : float or array-like of shape (columns,)
    alpha : float
    length_scale_bounds, alpha_bounds : pair of floats, or "fixed"
    """

    def _term(self, translator: Translator, columns: Indices) -> Term:
        return translator.stationary(self, families.RationalQuadratic(), columns)

    @property
    def hyperparameter_length_scale(self) -> Hyperparameter:
        return self._numeric("length_scale")


class Periodic(StationaryKernelMixin, NormalizedKernelMixin, AddedKernel):
    """exp(−2 Σ sin²(π Δ / periodicity) / length_scale²), summed over columns.

    On one column it equals `ExpSineSquared`; on several it is still a valid covariance.

    Parameters
    ----------
    length_scale, periodicity : float or array-like of shape (columns,)
    length_scale_bounds, periodicity_bounds : pair of floats, or "fixed"
    """

    def __init__(
        self,
        length_scale: ArrayLike = 1.0,
        periodicity: ArrayLike = 1.0,
        length_scale_bounds: Bounds = WIDE,
        periodicity_bounds: Bounds = WIDE,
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

    def _term(self, translator: Translator, columns: Indices) -> Term:
        scale = translator.parameter(self, "length_scale", len(columns))
        period = translator.parameter(self, "periodicity", len(columns))
        return terms.Stationary(families.RBF(), Circular(columns, scale, period))


class Polynomial(AddedKernel):
    """(sigma_0² + x·x′)^degree.

    Parameters
    ----------
    degree : int
    sigma_0 : float
    sigma_0_bounds : pair of floats, or "fixed"
    """

    def __init__(
        self, degree: int = 2, sigma_0: float = 1.0, sigma_0_bounds: Bounds = WIDE
    ) -> None:
        self.degree = degree
        self.sigma_0 = sigma_0
        self.sigma_0_bounds = sigma_0_bounds

    @property
    def hyperparameter_sigma_0(self) -> Hyperparameter:
        return self._numeric("sigma_0")

    def _term(self, translator: Translator, columns: Indices) -> Term:
        return terms.Power(translator.dot_product(self, columns), self.degree)

    def diag(self, X: Matrix) -> Vector:
        variances: Vector = (sklearn_kernels.DotProduct(self.sigma_0) ** self.degree).diag(X)
        return variances

    def is_stationary(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"Polynomial(degree={self.degree}, sigma_0={self.sigma_0:.3g})"


class Stationary(StationaryKernelMixin, NormalizedKernelMixin, AddedKernel):
    """Any family in `gpstudio.registry`, as a kernel object.

    Parameters
    ----------
    family : str
    length_scale : float or array-like of shape (columns,)
    shape : sequence of float
        The family's own parameters, which are held fixed.
    length_scale_bounds : pair of floats, or "fixed"
    """

    def __init__(
        self,
        family: str,
        length_scale: ArrayLike = 1.0,
        shape: Sequence[float] = (),
        length_scale_bounds: Bounds = WIDE,
    ) -> None:
        self.family = family
        self.length_scale = length_scale
        self.shape = shape
        self.length_scale_bounds = length_scale_bounds

    @property
    def hyperparameter_length_scale(self) -> Hyperparameter:
        return self._numeric("length_scale")

    def _term(self, translator: Translator, columns: Indices) -> Term:
        require_one_of("family", self.family, tuple(registry.FAMILIES))
        shape = tuple(translator.add_next("shape", np.log([value]), None) for value in self.shape)
        scaled = translator.scaled(self, columns)
        return terms.Stationary(registry.lookup(self.family)(), scaled, shape)

    def __repr__(self) -> str:
        return f"Stationary({self.family!r}, length_scale={short(self.length_scale)})"
