"""The nodes of a kernel tree, and the chain rule that joins them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpstudio.engine.arrays import Indices, Matrix, Vector
from gpstudio.engine.families import Family
from gpstudio.engine.pairs import Derivative, Diagonal, Evaluation, Pairs, Term
from gpstudio.engine.parameters import Parameter
from gpstudio.engine.transforms import InputTransform

EQUAL_R2 = 1e-14  # inputs that are closer differ only by rounding


@dataclass(frozen=True)
class Constant:
    variance: Parameter

    def evaluate(self, pairs: Pairs | Diagonal) -> Evaluation:
        value = math.exp(pairs.left.theta[self.variance.at])
        return Evaluation(value, lambda: [Derivative(self.variance.at, scale=value)])


@dataclass(frozen=True)
class White:
    variance: Parameter

    def evaluate(self, pairs: Pairs | Diagonal) -> Evaluation:
        if not isinstance(pairs, Diagonal):
            return Evaluation(0.0)
        values = math.exp(pairs.left.theta[self.variance.at]) * pairs.noise_scale
        return Evaluation(values, lambda: [Derivative(self.variance.at).times(values)])


@dataclass(frozen=True, eq=False)
class Linear:
    columns: Indices

    def evaluate(self, pairs: Pairs | Diagonal) -> Evaluation:
        return Evaluation(pairs.inner_products(self.columns))


@dataclass(frozen=True)
class Stationary:
    family: Family
    transform: InputTransform
    shape: tuple[Parameter, ...] = ()  # those that the family names

    def evaluate(self, pairs: Pairs | Diagonal) -> Evaluation:
        if isinstance(pairs, Diagonal):
            return Evaluation(1.0)
        r2 = pairs.squared_distances(self.transform, self.family.rough)
        shape = (np.exp(pairs.left.theta[each.at]) for each in self.shape)
        values, slope, by_shape = self.family.profile(r2, *shape)

        def derivatives() -> Iterator[Derivative]:
            yield Derivative(self.transform, (slope,))
            for parameter, derivative in zip(self.shape, by_shape, strict=True):
                yield Derivative(parameter.at, (derivative,))

        return Evaluation(values, derivatives)


@dataclass(frozen=True)
class Nugget:
    """1 between equal inputs: a part of the function that is too fine to interpolate."""

    transform: InputTransform

    def evaluate(self, pairs: Pairs | Diagonal) -> Evaluation:
        if isinstance(pairs, Diagonal):
            return Evaluation(1.0)
        r2 = pairs.squared_distances(self.transform, rough=True)
        r2[...] = r2 < EQUAL_R2
        return Evaluation(r2)


@dataclass(frozen=True)
class Coregion:
    """The covariance between outputs, W Wᵀ or a diagonal (Álvarez, Rosasco & Lawrence 2012)."""

    column: int  # of the inputs, which holds each row's output number
    outputs: int
    parameter: Parameter | None = None  # W by rows if signed, or else the variances; none for I

    def matrix(self, theta: Vector) -> Matrix:
        if self.parameter is None:
            return np.eye(self.outputs)
        values = self.parameter.values(theta).reshape(self.outputs, -1)
        return values @ values.T if self.parameter.signed else np.diag(values[:, 0])

    def evaluate(self, pairs: Pairs | Diagonal) -> Evaluation:
        parameter, theta = self.parameter, pairs.left.theta

        def derivatives() -> Iterator[Derivative]:
            if parameter is None:
                return
            W, units = parameter.values(theta).reshape(self.outputs, -1), np.eye(self.outputs)
            for at, (i, r) in zip(parameter.places, np.ndindex(W.shape), strict=True):
                half = np.outer(units[i], W[:, r] if parameter.signed else W[i] / 2 * units[i])
                yield Derivative(int(at), (pairs.between_outputs(half + half.T, self.column),))

        return Evaluation(pairs.between_outputs(self.matrix(theta), self.column), derivatives)


@dataclass(frozen=True)
class Sum:
    first: Term
    second: Term

    def evaluate(self, pairs: Pairs | Diagonal) -> Evaluation:
        (a, by_a), (b, by_b) = self.first.evaluate(pairs), self.second.evaluate(pairs)
        values = a if isinstance(b, float) and b == 0 else a + b  # White is 0 for most pairs
        return Evaluation(values, lambda: [*by_a(), *by_b()])


@dataclass(frozen=True)
class Product:
    first: Term
    second: Term

    def evaluate(self, pairs: Pairs | Diagonal) -> Evaluation:
        if isinstance(self.second, White) and not isinstance(pairs, Diagonal):
            return Evaluation(0.0)
        (a, by_a), (b, by_b) = self.first.evaluate(pairs), self.second.evaluate(pairs)
        return Evaluation(
            a * b, lambda: [d.times(b) for d in by_a()] + [d.times(a) for d in by_b()]
        )


@dataclass(frozen=True)
class Power:
    base: Term
    exponent: float

    def evaluate(self, pairs: Pairs | Diagonal) -> Evaluation:
        base, by_base = self.base.evaluate(pairs)

        def derivatives() -> list[Derivative]:
            # Where the base is zero so is its derivative, whatever the exponent.
            safe = base if self.exponent >= 1 else base + (base == 0)
            slope = self.exponent * safe ** (self.exponent - 1)
            return [derivative.times(slope) for derivative in by_base()]

        return Evaluation(base**self.exponent, derivatives)


@dataclass(frozen=True, eq=False)
class Opaque:
    """A kernel with scikit-learn's interface that runs through its own code, on whole matrices."""

    kernel: Any
    parameter: Parameter  # its free hyperparameters
    columns: Indices | None = None  # None for all, since its inputs need not be vectors

    def evaluate(self, pairs: Pairs | Diagonal) -> Evaluation:
        rows, places = pairs.left, self.parameter.places
        kernel = rows.keep(self, lambda: self.kernel.clone_with_theta(rows.theta[places]))
        X = self._select(rows.X)
        if isinstance(pairs, Diagonal):
            if rows.training is not None:
                return Evaluation(np.asarray(kernel.diag(X), dtype=float))
        elif pairs.right is not rows:
            cross = rows.keep((self, "cross"), lambda: kernel(X, self._select(pairs.right.X)))
            return Evaluation(pairs.pick(cross).astype(float))

        def derivatives() -> Iterator[Derivative]:
            for k, at in enumerate(places):
                jacobian = rows.keep((self, "jacobian"), lambda: kernel(X, eval_gradient=True)[1])
                yield Derivative(int(at), (pairs.pick(jacobian[..., k]).astype(float),))

        whole = rows.keep((self, "whole"), lambda: kernel(X))
        return Evaluation(pairs.pick(whole).astype(float), derivatives)

    def _select(self, X: Any) -> Any:
        return X if self.columns is None else X[:, self.columns]


def leaves(term: Term) -> Iterator[Term]:
    """From left to right."""
    match term:
        case Sum(first, second) | Product(first, second):
            yield from leaves(first)
            yield from leaves(second)
        case Power(base, _):
            yield from leaves(base)
        case _:
            yield term


def output_column(term: Term) -> int | None:
    """The column that tells a joint kernel's outputs apart."""
    return next((each.column for each in leaves(term) if isinstance(each, Coregion)), None)
