"""Matérn kernels on other views of the inputs: their ranks, or learned combinations of them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process.kernels import Hyperparameter, NormalizedKernelMixin

from gpstudio.engine import families, ranks, terms, transforms
from gpstudio.engine.arrays import Indices, Vector
from gpstudio.engine.pairs import Term
from gpstudio.gp.checks import require, require_one_of
from gpstudio.kernels.added import WIDE, AddedKernel, Bounds, short
from gpstudio.kernels.translation import Translator


class Ranked(NormalizedKernelMixin, AddedKernel):
    """A Matérn kernel on each column's smoothed rank among some reference rows.

    Ranks suit skewed columns. Each is scaled to its column's standard deviation.

    Parameters
    ----------
    reference : array-like of shape (rows, columns)
        Usually the training rows. Only their quantiles are used.
    length_scale : float or array-like of shape (columns,)
    nu : float, default=1.5
    metric : {"euclidean", "manhattan"}
        With "manhattan" the squared distance sums absolute differences, which suits thresholds.
        With `nu=np.inf` too, it is a product of Laplace kernels: nearly additive, at long scales.
    columns : array-like of int, optional
        The columns to rank, if not all. `reference` then holds those alone.
    spread : array-like, optional
        The standard deviation of each ranked column, if not that of `reference`.
    length_scale_bounds : pair of floats, or "fixed"
    """

    def __init__(
        self,
        reference: ArrayLike,
        length_scale: ArrayLike = 1.0,
        nu: float = 1.5,
        metric: str = "euclidean",
        columns: ArrayLike | None = None,
        spread: ArrayLike | None = None,
        length_scale_bounds: Bounds = WIDE,
    ) -> None:
        self.reference = reference
        self.length_scale = length_scale
        self.nu = nu
        self.metric = metric
        self.columns = columns
        self.spread = spread
        self.length_scale_bounds = length_scale_bounds

    @property
    def hyperparameter_length_scale(self) -> Hyperparameter:
        return self._numeric("length_scale")

    def _term(self, translator: Translator, columns: Indices) -> Term:
        require_one_of("metric", self.metric, ("euclidean", "manhattan"))
        ranked = columns if self.columns is None else columns[np.asarray(self.columns, dtype=int)]
        reference = np.asarray(self.reference, dtype=float)
        shape = f"(rows, {len(ranked)})"
        require(reference.shape[1:] == ranked.shape, "reference.shape", reference.shape, shape)
        spread = reference.std(axis=0) if self.spread is None else np.asarray(self.spread)
        view = ranks.Ranks(
            ranked, ranks.quantiles_of(reference), spread, self.metric == "manhattan"
        )
        scaled, sources = translator.scaled(self, columns), view.sources(len(translator.names))
        outputs, entries = np.nonzero(sources[:, None] == columns)
        on_outputs = transforms.Scaled(outputs, scaled.length_scale, scaled.groups[entries])
        return terms.Stationary(families.Matern(self.nu), ranks.Ranked(view, on_outputs))

    def is_stationary(self) -> bool:
        return False

    def __repr__(self) -> str:
        values = f"{short(self.length_scale)}, nu={self.nu:g}, metric={self.metric!r}"
        return f"Ranked(length_scale={values})"


class Projected(NormalizedKernelMixin, AddedKernel):
    """A Matérn kernel whose squared distance is Σ (Δ / length_scale)² + ‖loadings @ Δ‖².

    The learned directions suit fields that are stretched along a diagonal, and spectra.

    Parameters
    ----------
    loadings : array-like of shape (directions, columns)
        Where they start, which must not be all zeros. `theta` holds them as they are, after the
        logarithms of the length scales.
    length_scale : float or array-like of shape (columns,)
    nu : float, default=2.5
    length_scale_bounds : pair of floats, or "fixed"
    """

    def __init__(
        self,
        loadings: ArrayLike,
        length_scale: ArrayLike = 1.0,
        nu: float = 2.5,
        length_scale_bounds: Bounds = WIDE,
    ) -> None:
        self.loadings = loadings
        self.length_scale = length_scale
        self.nu = nu
        self.length_scale_bounds = length_scale_bounds

    @property
    def hyperparameter_length_scale(self) -> Hyperparameter:
        return self._numeric("length_scale")

    @property
    def hyperparameter_loadings(self) -> Hyperparameter:
        # scikit-learn takes the logarithms of bounds.
        return Hyperparameter("loadings", "numeric", np.exp([[-100, 100]]), np.size(self.loadings))

    @property
    def theta(self) -> Any:
        fixed = self.hyperparameter_length_scale.fixed
        return np.append([] if fixed else np.log(self.length_scale), self.loadings)

    @theta.setter
    def theta(self, theta: Vector) -> None:
        lengths, loadings = np.split(np.asarray(theta), [len(theta) - np.size(self.loadings)])
        self.loadings = loadings.reshape(np.shape(self.loadings))
        if len(lengths):
            self.length_scale = np.exp(lengths).reshape(np.shape(self.length_scale))[()]

    def _term(self, translator: Translator, columns: Indices) -> Term:
        values, scaled = np.asarray(self.loadings, dtype=float), translator.scaled(self, columns)
        shape = f"(directions, {len(columns)})"
        require(values.shape[1:] == columns.shape, "loadings.shape", values.shape, shape)
        bounds = np.log(self.hyperparameter_loadings.bounds)
        loadings = translator.add_next("loadings", values.ravel(), bounds, signed=True)
        projected = transforms.Projected(scaled, loadings, np.ones(len(columns)))
        return terms.Stationary(families.Matern(self.nu), projected)

    def is_stationary(self) -> bool:
        return True

    def __repr__(self) -> str:
        values = f"nu={self.nu:g}, directions={len(np.asarray(self.loadings))}"
        return f"Projected(length_scale={short(self.length_scale)}, {values})"
