"""The seam between covariance terms and the methods that use them.

A term is evaluated on `Pairs` of rows and never learns how they are laid out: a tile of a dense
matrix, a batch of small blocks, or the diagonal. It describes its derivatives, and whoever made
the pairs sums them. So every method of inference shares the same kernel code.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from gpstudio.engine.arrays import Array, Indices, Matrix, Values, Vector
from gpstudio.engine.devices import CPU, Device
from gpstudio.engine.transforms import InputTransform, Jacobian

Kept = TypeVar("Kept")


@dataclass(frozen=True, eq=False)
class Rows:
    """Inputs at one theta. Whatever is worked out per row is kept here, for all their pairs."""

    X: Matrix
    theta: Vector
    device: Device = CPU  # where tiles of their pairs are made
    training: "Rows | None" = None  # for new rows, the rows that they will be paired with
    _kept: dict[object, Any] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.X)

    def beside(self, X: Matrix) -> "Rows":
        return Rows(X, self.theta, self.device, self)

    def keep(self, key: object, make: Callable[[], Kept]) -> Kept:
        if key not in self._kept:
            self._kept[key] = make()
        kept: Kept = self._kept[key]
        return kept

    @cached_property
    def origin(self) -> Vector:
        return self.X.sum(axis=0) / len(self.X) if self.training is None else self.training.origin

    def outputs(self, column: int) -> Indices:
        return self.keep(column, lambda: np.rint(self.X[:, column]).astype(np.intp))

    def transformed(self, transform: InputTransform) -> Matrix:
        return self.keep(transform, lambda: transform.of(self.X, self.origin, self.theta))

    def jacobian(self, transform: InputTransform) -> Jacobian:
        return self.keep(
            (transform, "jacobian"),
            lambda: transform.jacobian(
                self.X, self.origin, self.theta, self.transformed(transform)
            ),
        )


class Pairs(Protocol):
    """Pairs of different rows. Every array over them has the same shape."""

    @property
    def left(self) -> Rows: ...

    @property
    def right(self) -> Rows: ...

    def squared_distances(self, transform: InputTransform, rough: bool) -> Array: ...

    def inner_products(self, columns: Indices) -> Array: ...

    def between_outputs(self, table: Matrix, column: int) -> Array:
        """Each pair's entry of a table over the outputs, whose numbers that column holds."""

    def pick(self, matrix: Matrix) -> Array:
        """These pairs' entries of a matrix over all of `left` and `right`."""


@dataclass(frozen=True)
class Diagonal:
    """Each row paired with itself, which is the only place where noise acts."""

    left: Rows
    noise_scale: Values  # multiplies the White terms: 0 for the latent function

    def inner_products(self, columns: Indices) -> Array:
        X = self.left.X[:, columns]
        squares: Array = np.vecdot(X, X)
        return squares

    def between_outputs(self, table: Matrix, column: int) -> Array:
        variances: Array = table.diagonal()[self.left.outputs(column)]
        return variances

    def pick(self, matrix: Matrix) -> Array:
        return matrix.diagonal()


class Derivative(NamedTuple):
    """`scale` times the product of `factors` is ∂K/∂theta[by], or ∂K/∂r² under the transform `by`.

    The second form stands for all the length scales at once, so none needs a matrix of its own.
    """

    by: int | InputTransform
    factors: tuple[Array, ...] = ()
    scale: float = 1.0

    def times(self, values: Values) -> "Derivative":
        if isinstance(values, float):
            return Derivative(self.by, self.factors, self.scale * values)
        return Derivative(self.by, (*self.factors, values), self.scale)

    def product(self, shape: tuple[int, ...], device: Device = CPU) -> Array:
        """The product of the factors, without the scale. It may be the first factor itself."""
        product: Array = self.factors[0] if self.factors else device.ones(shape)
        for factor in self.factors[1:]:
            product = product * factor
        return product


class Evaluation(NamedTuple):
    values: Values
    derivatives: Callable[[], Iterable[Derivative]] = tuple


class Term(Protocol):
    """A covariance function. Its parameters hold places in theta, not values."""

    def evaluate(self, pairs: Pairs | Diagonal) -> Evaluation: ...
